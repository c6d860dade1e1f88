"""Which way is back, from a point where a value has left its range."""

from likelier.engine.kernels.abi import ROWS, Pointer
from likelier.engine.kernels.operands import at, column

# The reverse pass that follows also adds the slopes of Jacobians, which this drowns.
_PUSH = 1e30


def push_back(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Operands: two values, of which the first should not exceed the second.

    Wherever it does, the adjoints are made to point to the remedy. Returns how often that is.
    """
    smaller, larger, count = column(op, 0), column(op, 1), 0.0
    for row in range(op[ROWS]):
        if v[at(smaller, row)] > v[at(larger, row)]:
            g[at(smaller, row)] -= _PUSH
            g[at(larger, row)] += _PUSH
            count += 1.0
    return count
