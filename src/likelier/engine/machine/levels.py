"""Run instructions a few rows at a time, as a statement that refers to itself needs.

A series has a level for each step, so the pieces are made by whole arrays and never one by one.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.kernels import abi
from likelier.engine.kernels.compile import compiled
from likelier.engine.machine import runtime
from likelier.engine.machine.tape import Instruction, address_of

_PIECE = 20.0  # counted work


def by_depth(stages: Iterable[tuple[Ints, Sequence[Instruction]]]) -> Instruction:
    """Each stage is the rising depths of some rows, and instructions over those rows.

    Shallower rows run first, and rows of one depth in the order given.
    """
    made, ops = [], []
    calls: list[Ints] = [np.empty((0, 2), dtype=np.int64)]
    depths: list[Ints] = [np.empty(0, dtype=np.int64)]
    for rising, instructions in stages:
        levels, first_rows, counts = np.unique(rising, return_index=True, return_counts=True)
        for each in instructions:
            op, offsets = _pieces(each.op, first_rows, counts)
            addresses = address_of(op) + op.itemsize * offsets
            calls.append(np.column_stack([np.full(len(levels), each.kernel), addresses]))
            made.append(each)
            ops.append(op)
            depths.append(levels)
    ordered = np.concatenate(calls)[np.argsort(np.concatenate(depths), kind="stable")]
    cost = sum(each.cost for each in made) + _PIECE * len(ordered)
    code = np.concatenate([[len(ordered), 0], ordered.ravel()], dtype=np.int64)
    scratch = max((each.scratch for each in made), default=0)
    return Instruction(compiled(runtime.play), code, cost, scratch, tuple(ops))


def _pieces(op: Ints, first_rows: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """A header for each run of rows, then the whole instruction, into whose slots they point.

    Also returns where the headers begin.
    """
    if len(counts) == 1:
        return op, np.zeros(1, dtype=np.int64)
    size = abi.HEADER + abi.RECORD * op[abi.OPERANDS]
    headers, offsets = np.tile(op[:size], (len(counts), 1)), size * np.arange(len(counts))
    start, stride, first = (
        headers[:, abi.HEADER + field :: abi.RECORD] for field in (abi.START, abi.STRIDE, abi.FIRST)
    )
    skipped = first_rows[:, None] * stride
    headers[:, abi.ROWS] = counts
    start += (headers.size - offsets)[:, None] + skipped
    first += np.where(first >= 0, skipped, 0)
    return np.concatenate([headers.ravel(), op]), offsets
