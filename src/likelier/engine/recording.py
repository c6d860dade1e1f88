"""The draws of one run, gathered in batches so that wide extras can be thinned as they come."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.engine.draws import Extra, ExtraDraws
from likelier.engine.graph.ir import FlatGraph
from likelier.engine.graph.names import labels
from likelier.engine.lowering.system import flat
from likelier.engine.machine.chains import Run
from likelier.engine.monitors import Monitor

_BATCH = 4_000_000  # numbers of extras that are held before they are thinned
# Unmonitored nodes need only show that they are worth some hundreds of draws.
_CHECKED_DRAWS = 2_000
# Of the observations: 200 MB, but never so few draws that a tail cannot be fitted to them.
_MOST_NUMBERS, _FEWEST_DRAWS = 25_000_000, 400


class Recording:
    """Keep the `slots` in a run for each of the `batches`, and `add` it."""

    def __init__(self, monitor: Monitor, chains: int, draws: int) -> None:
        self._monitor, self._chains, self.count = monitor, chains, 0
        parts = [monitor.slots, *(each.out for each in monitor.extras.values())]
        self.slots, self._ends = flat(parts), np.cumsum([len(part) for part in parts])
        self._steps = [1] + [
            ceil(chains * draws / _draws_wanted(extra, len(each.out)))
            for extra, each in monitor.extras.items()
        ]
        self._pieces: list[list[Floats]] = [[] for _ in parts]
        self._divergences: list[Floats] = []

    def batches(self, iterations: int, thin: int) -> Iterator[int]:
        """The iterations of each."""
        width = len(self.slots) - len(self._monitor.slots)
        size = thin * ceil(_BATCH / (self._chains * width)) if width else iterations
        return (min(size, iterations - done) for done in range(0, iterations, size))

    def add(self, run: Run) -> None:
        parts = np.split(run.values, self._ends[:-1], axis=2)
        for pieces, part, step in zip(self._pieces, parts, self._steps, strict=True):
            # A view would keep the whole batch alive.
            pieces.append(part[:, -self.count % step :: step].copy() if len(parts) > 1 else part)
        self._divergences.append(run.divergences)
        self.count += run.values.shape[1]

    def values(self) -> Floats:
        return _joined(self._pieces[0])

    def diverging(self) -> Bools:
        return _joined(self._divergences) > 0

    def extras(self, graph: FlatGraph) -> dict[Extra, ExtraDraws]:
        parts = zip(self._monitor.extras.items(), self._pieces[1:], self._steps[1:], strict=True)
        return {
            extra: ExtraDraws(
                labels(graph, each.nodes), _joined(pieces), step, graph.values[each.nodes]
            )
            for (extra, each), pieces, step in parts
        }


def _draws_wanted(extra: Extra, columns: int) -> int:
    if extra is Extra.UNMONITORED:
        return _CHECKED_DRAWS
    return max(_MOST_NUMBERS // columns, _FEWEST_DRAWS)


def _joined(pieces: list[Floats]) -> Floats:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
