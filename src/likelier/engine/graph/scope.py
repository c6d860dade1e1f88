"""What the relations of one block can see and change while it is built."""

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.notes import Note
from likelier.engine.graph.buffer import PENDING, Buffer, LoopFrame, Variable, spread
from likelier.engine.graph.ir import Recipe
from likelier.engine.graph.ordering import find_cycle, union
from likelier.engine.kernels.catalogue import Shape
from likelier.engine.language.syntax import Relation


class Wiring:
    """Which elements each relation reads and writes, before any constant is folded away.

    This is the graph as the user thinks of it, which serves to find cycles and to answer questions.
    Each element of the `followed` variables has a vertex. A nameless vertex stands for one row of a
    relation, or for a set of elements that many rows read, so that N readers of `mean(x[])` need
    2N edges and not N².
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

    def begin(self, name: str, frame: LoopFrame) -> None:
        """What is read from now on goes into the relation for `name`."""
        rows = frame.served[0].max() + 1 if name in self.followed else None
        self._rows = None if rows is None else self._add(int(rows))

    def read(self, variable: Variable, elements: Ints, frame: LoopFrame) -> None:
        if self._rows is None or variable.name not in self.followed:
            return
        vertices = self.vertices(variable, elements)
        if vertices.shape[1] > 1:
            hubs = self._add(len(vertices)) + np.arange(len(vertices))[:, None]
            self._join(vertices, spread(hubs, *vertices.shape))
            vertices = hubs
        rows, here = frame.served
        self._join(spread(vertices, frame.size)[here], self._rows + rows)

    def end(self, variable: Variable, elements: Ints, frame: LoopFrame) -> None:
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


@dataclass(eq=False)
class Definition:
    """A relation on the rows where its target has one shape.

    `elements`, (rows, width), is empty for a bare name until the right side has given it a shape.
    An observable function without data is written with `~`, but is not `drawn`.
    """

    relation: Relation
    frame: LoopFrame
    drawn: bool
    elements: Ints = field(default_factory=lambda: np.empty((0, 0), dtype=np.int64))
    shape: Shape = ()

    @property
    def name(self) -> str:
        return self.relation.target.name

    @property
    def shapeless(self) -> bool:
        return not self.elements.size


class Scope:
    """A read that comes before its `<-` relation gets a stand-in slot, to be replaced later.

    targets: the names on the left of the block's relations.
    stand_ins: how many of them still await their relation.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.source = recipe.program.source
        self.buffer = Buffer()
        self.variables: dict[str, Variable] = {}
        self.definitions: list[Definition] = []
        self.targets: set[str] = set()
        self.wiring = Wiring(())
        self.stand_ins = 0
        self.notes: list[Note] = []

    def read(self, variable: Variable, elements: Ints, frame: LoopFrame) -> Ints:
        self.wiring.read(variable, elements, frame)
        slots = variable.slots[elements]
        if slots.min() > PENDING:
            return slots
        early = union(elements[slots == PENDING])
        variable.slots[early] = self.buffer.allocate(len(early))
        self.stand_ins += len(early)
        return variable.slots[elements]

    def definition_of(self, name: str, element: int) -> tuple[Definition, int] | None:
        """The relation that defines an element, and on which of its rows."""
        for definition in self.definitions:
            if definition.name == name:
                rows = np.flatnonzero((definition.elements == element).any(axis=1))
                if len(rows):
                    return definition, int(rows[0])
        return None
