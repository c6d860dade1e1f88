"""Scalar operands as runs of numbers side by side, for loops that use vector instructions."""

from likelier.engine.kernels.abi import FIRST, STRIDE, Pointer, field, shift
from likelier.engine.kernels.compilable import helper, inline, reduction
from likelier.engine.kernels.operands import at, column, gather, slots
from likelier.engine.kernels.special import times

# Rows at a time, and the room that they take in `work`.
SPAN = 1024
PITCH = SPAN + 8


@inline
def shared(op: Pointer, k: int) -> bool:
    return field(op, k, STRIDE) == 0


@inline
def dense(op: Pointer, k: int, start: int, count: int, v: Pointer, buffer: Pointer) -> Pointer:
    """An operand's values side by side: in place if they already are, else in `buffer`."""
    if field(op, k, FIRST) >= 0 and not shared(op, k):
        return shift(v, field(op, k, FIRST) + start)
    gather(op, k, start, count, v, buffer)
    return buffer


@reduction
def add_up(values: Pointer, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total


@inline
def scatter(op: Pointer, k: int, start: int, count: int, buffer: Pointer, v: Pointer) -> None:
    """Write `count` rows of a scalar operand."""
    first = field(op, k, FIRST)
    if first >= 0 and not shared(op, k):
        for i in range(count):
            v[first + start + i] = buffer[i]
    else:
        out = column(op, k)
        for i in range(count):
            v[at(out, start + i)] = buffer[i]


@helper
def spread(
    op: Pointer, k: int, start: int, count: int, adjoints: Pointer, factor: float, g: Pointer
) -> None:
    """Add `factor * adjoints` to operand k's."""
    first = field(op, k, FIRST)
    if shared(op, k):
        g[first] += times(factor, add_up(adjoints, count))
    elif first >= 0:
        for i in range(count):
            g[first + start + i] += times(factor, adjoints[i])
    else:
        places = slots(op, k, start)
        for i in range(count):
            g[places[i]] += times(factor, adjoints[i])
