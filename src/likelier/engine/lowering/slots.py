"""The buffer of values, and which rows depend on which of its slots, a whole step at a time."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import FlatGraph, Step

# Depths are spread this far apart, so that a rewrite can put steps between a node and its parents.
ROOM = 160

S = TypeVar("S", bound=Step)


class Slots:
    """A graph's `values`, `fixed` and `depth`, extended. Each chain copies `values` once."""

    def __init__(self, graph: FlatGraph) -> None:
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
            flags[unspread(operand)] = True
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


class Setter(Step):
    """A step that sets a node, as opposed to a function that follows from nodes."""


def touches(marked: Bools, operand: Ints) -> Bools:
    """For each row, whether any of the operand's slots is marked."""
    if operand.shape[1] == 1:
        return marked[operand[:, 0]]
    if operand.strides[0] == 0:
        return np.full(len(operand), marked[operand[0]].any())
    return np.logical_or.reduce(marked[operand], axis=1)


def reaches(marked: Bools, operand: Ints) -> bool:
    """Whether any slot of any row is marked."""
    return bool(np.count_nonzero(marked[unspread(operand)]))


def where(step: S, rows: Bools) -> list[S]:
    """The step on the flagged rows, as a list that is empty if there are none."""
    count = np.count_nonzero(rows)
    if count == len(rows):
        return [step]
    return [step.take(rows)] if count else []  # type: ignore[list-item]


def reading(steps: Iterable[S], marked: Bools) -> list[S]:
    """The rows that read a marked slot."""
    return [part for step in steps for part in where(step, _reads(step, marked))]


def without(steps: Iterable[S], marked: Bools) -> list[S]:
    """The rows that read no marked slot."""
    return [part for step in steps for part in where(step, ~_reads(step, marked))]


def _reads(step: Step, marked: Bools) -> Bools:
    first, *others = step.inputs
    rows = touches(marked, first)
    for operand in others:
        rows |= touches(marked, operand)
    return rows


def writing(steps: Iterable[S], marked: Bools) -> list[S]:
    """The rows whose result is marked."""
    return [part for step in steps for part in where(step, touches(marked, step.out))]


def mark_inputs(steps: Iterable[Step], marked: Bools) -> Bools:
    for step in steps:
        for operand in step.inputs:
            marked[unspread(operand)] = True
    return marked


def read_once(steps: Iterable[Step], size: int) -> Bools:
    """Which slots have just one reader."""
    reads = np.zeros(size, dtype=np.int64)
    for operand in (operand for step in steps for operand in step.inputs):
        once = unspread(operand)
        np.add.at(reads, once.ravel(), len(operand) // len(once))
    return reads == 1


def downstream(functions: Sequence[Step], marked: Bools) -> list[Step]:
    """The rows that change with the marked slots, in order. Their results become marked."""
    found = []
    for step in functions:
        for part in reading([step], marked):
            marked[part.out] = True
            found.append(part)
    return found


def upstream(functions: Sequence[Step], marked: Bools) -> list[Step]:
    """The rows needed to compute the marked slots, in order. Their inputs become marked."""
    found = []
    for step in reversed(functions):
        parts = writing([step], marked)
        mark_inputs(parts, marked)
        found += parts
    return found[::-1]


def ancestry(functions: Sequence[Step], latent: Sequence[Step], marked: Bools) -> None:
    """Mark every ancestor of the marked slots, through functions and latent nodes alike."""
    while True:
        before = np.count_nonzero(marked)
        upstream(functions, marked)
        mark_inputs(writing(latent, marked), marked)
        if np.count_nonzero(marked) == before:
            return


def interleave(sources: Sequence[Step], functions: Sequence[Step], depth: Ints) -> list[Step]:
    """An order in which to run steps that set nodes, and the functions between and after them.

    The former come back as instances of `Setter`.
    """
    sources = [Setter(**vars(step)) for step in sources]
    early = mark_inputs(sources, np.zeros(len(depth), dtype=bool))
    levels = [
        level for step in (*sources, *upstream(functions, early)) for level in _levels(step, depth)
    ]
    levels.sort(key=lambda level: level[0])
    late = [part for step in functions for part in where(step, ~touches(early, step.out))]
    return [step for _, step in levels] + late


def _levels(step: Step, depth: Ints) -> list[tuple[int, Step]]:
    depths = depth[step.out[:, 0]]
    if len(step) == 1 or not np.count_nonzero(depths != depths[0]):
        return [(depths[0], step)]
    order = np.argsort(depths, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(depths[order])) + 1)
    return [(depths[rows[0]], step.take(rows)) for rows in groups]
