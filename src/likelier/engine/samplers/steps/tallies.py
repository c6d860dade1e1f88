"""Sufficient statistics for conjugate draws, added up in the adjoints.

A child's statistic is added to the adjoint of its parameter. The ordinary reverse pass then carries
it to whichever node that parameter currently comes from, times any coefficient on the way.
"""

from likelier.engine.kernels.abi import ROWS, VARYING, Pointer
from likelier.engine.kernels.compile import inline
from likelier.engine.kernels.operands import at, column, slots, width
from likelier.engine.kernels.special import exp, log

# Statistics of two operands a and b. The instruction's VARYING field says which.
VALUE, DIFFERENCE, HALF_SQUARE, ABSOLUTE, HALF_LOG_SQUARE, POWER, CATEGORY, COUNTS, OUTER = range(9)
# Added to a statistic: divide it by the parameter.
RELATIVE = 16


@inline
def _statistic(kind: int, a: float, b: float) -> float:
    if kind == VALUE:
        return a
    if kind == DIFFERENCE:
        return a - b
    if kind == ABSOLUTE:
        return abs(a - b)
    if kind == POWER:
        return exp(b * log(a))
    gap = a - b if kind == HALF_SQUARE else log(a) - b
    return 0.5 * gap * gap


def tally(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Operands: parameter, weight, a, b."""
    kind, relative = op[VARYING] & (RELATIVE - 1), op[VARYING] & RELATIVE
    target, weight, a, b = column(op, 0), column(op, 1), column(op, 2), column(op, 3)
    total = 0.0
    for row in range(op[ROWS]):
        amount = v[at(weight, row)] * _statistic(kind, v[at(a, row)], v[at(b, row)])
        if relative and amount != 0.0:
            amount /= v[at(target, row)]
        if target[1]:
            g[at(target, row)] += amount
        else:
            total += amount
    g[at(target, 0)] += total
    return 0.0


def tally_arrays(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """The same, for a parameter that is a vector or a matrix."""
    kind, size, weights = op[VARYING], width(op, 2), column(op, 1)
    for row in range(op[ROWS]):
        target, a, b = slots(op, 0, row), slots(op, 2, row), slots(op, 3, row)
        weight = v[at(weights, row)]
        if kind == CATEGORY:
            g[target[int(v[a[0]]) - 1]] += weight
        elif kind == COUNTS:
            for i in range(size):
                g[target[i]] += weight * v[a[i]]
        else:
            for i in range(size):
                work[i] = v[a[i]] - v[b[i]]
            for j in range(size):
                for i in range(size):
                    g[target[j * size + i]] += weight * (work[i] * work[j])
    return 0.0


def collect(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Operands: a parameter of the full conditional, that of the prior, and the node."""
    for row in range(op[ROWS]):
        out, prior, node = slots(op, 0, row), slots(op, 1, row), slots(op, 2, row)
        for i in range(width(op, 0)):
            v[out[i]] = v[prior[i]] + g[node[i]] * (v[node[i]] if op[VARYING] else 1.0)
    return 0.0
