"""Which elements each relation reads and writes, before any constant is folded away.

This is the graph as the user thinks of it. It serves to find cycles and to answer questions.
"""

from collections.abc import Container

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.frames import Frame, spread
from likelier.engine.graph.ordering import find_cycle
from likelier.engine.graph.variables import Variable


class Wiring:
    """Edges among a vertex for each element of the `followed` variables, and nameless vertices.

    A nameless vertex stands for one row of a relation, or for a set of elements that many rows
    read, so that N readers of `mean(x[])` need 2N edges and not N².
    """

    def __init__(self, followed: Container[str]) -> None:
        self.followed = followed
        self.size = 0
        self.first: dict[Variable, int] = {}
        self._tails: list[Ints] = [np.empty(0, dtype=np.int64)]
        self._heads: list[Ints] = [np.empty(0, dtype=np.int64)]
        self._rows: int | None = None

    @property
    def edges(self) -> tuple[Ints, Ints]:
        return np.concatenate(self._tails), np.concatenate(self._heads)

    def begin(self, name: str, frame: Frame) -> None:
        """What is read from now on goes into the relation for `name`."""
        rows = frame.served[0].max() + 1 if name in self.followed else None
        self._rows = None if rows is None else self._add(int(rows))

    def read(self, variable: Variable, elements: Ints, frame: Frame) -> None:
        if self._rows is None or variable.name not in self.followed:
            return
        vertices = self.vertices(variable, elements)
        if vertices.shape[1] > 1:
            hubs = self._add(len(vertices)) + np.arange(len(vertices))[:, None]
            self._join(vertices, spread(hubs, *vertices.shape))
            vertices = hubs
        rows, here = frame.served
        self._join(spread(vertices, frame.size)[here], self._rows + rows)

    def end(self, variable: Variable, elements: Ints, frame: Frame) -> None:
        if self._rows is not None:
            rows, here = frame.served
            vertices = self.vertices(variable, elements[here])
            self._join(spread(self._rows + rows[:, None], *vertices.shape), vertices)
        self._rows = None

    def vertices(self, variable: Variable, elements: Ints) -> Ints:
        if variable not in self.first:
            self.first[variable] = self._add(len(variable.slots))
        return self.first[variable] + elements

    def cycle(self) -> list[tuple[Variable, int]]:
        """The elements on one cycle, each a parent of the next; empty if there is none."""
        cycle = np.array(find_cycle(self.size, *self.edges), dtype=np.int64)
        found = {
            place: (variable, int(cycle[place] - first))
            for variable, first in self.first.items()
            for place in np.flatnonzero((cycle >= first) & (cycle < first + len(variable.slots)))
        }
        return [found[place] for place in sorted(found)]

    def _add(self, count: int) -> int:
        self.size += count
        return self.size - count

    def _join(self, tails: Ints, heads: Ints) -> None:
        self._tails.append(tails.ravel())
        self._heads.append(heads.ravel())
