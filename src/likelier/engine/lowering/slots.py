"""The buffer of values, which grows as rewrites and samplers ask for room."""

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.ir import Graph

# Depths are spread this far apart, so that a rewrite can put steps between a node and its parents.
ROOM = 160


class Slots:
    """A graph's `values`, `fixed` and `depth`, extended. Each chain copies `values` once."""

    def __init__(self, graph: Graph) -> None:
        self.size = len(graph.values)
        depth = ROOM * graph.depth.astype(np.int64)
        self._stores: list[np.ndarray] = [graph.values, graph.fixed, depth]
        self._scalars: dict[float, Ints] = {}
        self._reserve()
        self.new(0)

    def new(self, rows: int, width: int = 1, value: float = 0.0, depth: Ints | int = 0) -> Ints:
        """Consecutive slots, shaped (rows, width), for values that change."""
        start, self.size = self.size, self.size + rows * width
        if self.size > len(self._stores[0]):
            self._reserve()
        self.values, self.fixed, self.depth = (store[: self.size] for store in self._stores)
        self.values[start:] = value
        self.depth[start:].reshape(rows, width)[:] = depth
        return np.arange(start, self.size).reshape(rows, width)

    def constants(self, values: Floats) -> Ints:
        """Slots that hold a (rows, width) array. Rows that are all equal share theirs."""
        rows, width = values.shape
        if rows > 1 and values[0, 0] == values[-1, 0] and (values == values[0]).all():
            return repeated(self.constants(values[:1]), rows)
        made = self.new(rows, width)
        start = self.size - made.size
        self.values[start:] = values.ravel()
        self.fixed[start:] = True
        return made

    def constant(self, value: float, rows: int = 1) -> Ints:
        """An operand of width 1 that holds one number in every row."""
        if value not in self._scalars:
            self._scalars[value] = self.constants(np.array([[value]], dtype=float))
        return repeated(self._scalars[value], rows)

    def holds(self, operand: Ints, value: float) -> bool:
        """Whether the operand is that constant throughout."""
        return bool((self.fixed[operand] & (self.values[operand] == value)).all())

    def mask(self, *operands: Ints) -> Bools:
        """A flag for each slot so far, set on those of the operands."""
        flags = np.zeros(self.size, dtype=bool)
        for operand in operands:
            flags[distinct(operand)] = True
        return flags

    def _reserve(self) -> None:
        for k, old in enumerate(self._stores):
            self._stores[k] = np.zeros(with_headroom(self.size), dtype=old.dtype)
            self._stores[k][: len(old)] = old


def with_headroom(size: int) -> int:
    """Zeros take no memory until they are written, and spare most copying as a buffer grows."""
    return size + size // 2 + 1024


def repeated(row: Ints, rows: int) -> Ints:
    """One row as a view of many; several times cheaper than `np.broadcast_to`."""
    if rows == 1:
        return row
    row = np.ascontiguousarray(row)
    return np.ndarray((rows, row.shape[1]), row.dtype, row, strides=(0, row.itemsize))


def distinct(operand: Ints) -> Ints:
    """The operand, or its first row where it is a view that repeats it."""
    return operand[:1] if operand.strides[0] == 0 else operand
