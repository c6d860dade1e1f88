"""The order in which rows can be computed, where a statement depends on its own results."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine import limits
from likelier.engine.graph.faults import CycleError, TooLargeError
from likelier.engine.graph.frames import groups, spread, unspread
from likelier.engine.graph.ir import Step
from likelier.engine.graph.ordering import STUCK, levels, union

_UNKNOWN = np.iinfo(np.int32).max


def in_levels(steps: Sequence[Step]) -> Iterator[Step]:
    """The steps, split up and reordered so that each reads only what earlier ones write."""
    pieces: list[tuple[int, Step, Ints]] = []
    for step, level in zip(steps, _row_levels(steps), strict=True):
        if len(pieces) + len(union(level)) > limits.MAX_LEVELS:
            raise TooLargeError(f"{limits.MAX_LEVELS:,} operations that each wait for the last")
        pieces += [(level[rows[0]], step, rows) for rows in groups(level)]
    pieces.sort(key=lambda piece: piece[0])
    return (step if len(rows) == len(step) else step.take(rows) for _, step, rows in pieces)


def depths(values: Floats, steps: Sequence[Step]) -> Ints:
    """0 for a fixed slot, and otherwise more than for any input of its row.

    `steps` write the slots that are not fixed. Those that come after their inputs cost one pass.
    """
    depth = np.where(np.isnan(values), np.int32(_UNKNOWN), np.int32(0))
    waiting, deepest = [], 0
    for step in steps:
        each = (depth[unspread(slots)] for slots in step.inputs)
        below = reduce(np.maximum, (d[:, 0] if d.shape[1] == 1 else d.max(axis=1) for d in each))
        highest = int(below.max())
        if highest == _UNKNOWN:
            waiting.append(step)
        else:
            depth[step.out] = below[:, None] + 1
            deepest = max(deepest, highest + 1)
    for step, level in zip(waiting, _row_levels(waiting), strict=True):
        depth[step.out] = deepest + 1 + level[:, None]
    return depth


def _row_levels(steps: Sequence[Step]) -> list[Ints]:
    """For each row of each step, the longest chain of these steps' rows that leads to it."""
    if not steps:
        return []
    ends = np.cumsum([len(step) for step in steps])
    rows = [np.arange(end - len(step), end)[:, None] for step, end in zip(steps, ends, strict=True)]
    low = min(int(step.out.min()) for step in steps) - 1
    high = max(int(step.out.max()) for step in steps) + 1
    writer = np.full(high - low + 1, -1)  # with an entry at each end for every slot outside
    for step, own in zip(steps, rows, strict=True):
        writer[step.out - low] = own
    tails, heads = [np.empty(0, dtype=np.int64)], [np.empty(0, dtype=np.int64)]
    for step, own in zip(steps, rows, strict=True):
        for slots in step.inputs:
            parents = writer.take(unspread(slots) - low, mode="clip")
            if parents.max() >= 0:
                parents = spread(parents, len(step))
                tails.append(parents[parents >= 0])
                heads.append(spread(own, *parents.shape)[parents >= 0])
    level = levels(int(ends[-1]), np.concatenate(tails), np.concatenate(heads))
    if (level == STUCK).any():
        raise CycleError
    return np.split(level, ends[:-1])
