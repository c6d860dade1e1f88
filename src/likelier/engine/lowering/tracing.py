"""Which rows depend on which slots, followed a whole step at a time."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import distinct

S = TypeVar("S", bound=Step)


class Source(Step):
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
    return bool(np.count_nonzero(marked[distinct(operand)]))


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
            marked[distinct(operand)] = True
    return marked


def read_once(steps: Iterable[Step], size: int) -> Bools:
    """Which slots have just one reader."""
    reads = np.zeros(size, dtype=np.int64)
    for operand in (operand for step in steps for operand in step.inputs):
        once = distinct(operand)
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

    The former come back as instances of `Source`.
    """
    sources = [Source(**vars(step)) for step in sources]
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
