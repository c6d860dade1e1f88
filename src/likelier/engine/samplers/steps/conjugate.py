"""Conjugate draws, which find their sufficient statistics in the adjoints.

A child's statistic is added to the adjoint of its parameter. The ordinary reverse pass then carries
it to whichever node that parameter currently comes from, times any coefficient on the way. Normal
nodes are drawn together, through a sparse Cholesky factor of their precision matrix (Rue 2001).
"""

from math import sqrt

import numpy as np

from likelier.engine.kernels.abi import ROWS, VARYING, Pointer, shift
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.operands import at, column, scalar, slots, width
from likelier.engine.kernels.random import exponential, gamma, normal, uniform
from likelier.engine.kernels.special import HUGE, TINY, clip, exp, log
from likelier.engine.machine.runtime import follow, located

# Statistics of two operands a and b. The instruction's VARYING field says which.
VALUE, DIFFERENCE, HALF_SQUARE, ABSOLUTE, HALF_LOG_SQUARE, POWER, CATEGORY, COUNTS, OUTER = range(9)
# Added to a statistic: divide it by the parameter.
RELATIVE = 16

# The factor is stored by rows, which start at STARTS and end with their diagonal. Entry e of the
# precision matrix is the sum, from SUMS[e] to SUMS[e + 1], of scale * precision * factor.
SIZE, NODES, STARTS, COLUMNS, SUMS, SCALES, PRECISIONS, FACTORS = range(8)

_AFRESH = 0.05  # of over-relaxed draws, which alone would be slow to leave a far tail
_RESOLUTION = 1e-14  # a pivot below this share of its diagonal is rounding error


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
    """Add up a sufficient statistic. Operands: parameter, weight, a, b."""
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


def overrelax_gamma(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Operands: the node, its shape and rate, and the correlation to give the new value.

    The cube root of a gamma variate is nearly normal, and a Metropolis test makes up the rest, with
    the ratio of Marsaglia and Tsang (2000). A shape below 2 is too skewed, and is drawn afresh.
    """
    for row in range(op[ROWS]):
        node, pull = slots(op, 0, row)[0], scalar(op, 3, row, v)
        shape, rate = scalar(op, 1, row, v), scalar(op, 2, row, v)
        if shape < 2.0 or uniform(rng) < _AFRESH:
            v[node] = clip(gamma(rng, shape) / rate, TINY, HUGE)
            continue
        d = shape - 1 / 3
        sd, old = 1.0 / sqrt(9.0 * d), v[node] * rate / d
        log_old = np.log(old)
        z = (np.exp(log_old / 3.0) - 1.0) / sd
        moved = pull * z + sqrt(1.0 - pull * pull) * normal(rng)
        root = 1.0 + sd * moved
        new = root * root * root
        gain = 0.5 * (moved * moved - z * z) + d * (np.log(new) - log_old - new + old)
        if gain > -exponential(rng):
            v[node] = clip(new * d / rate, TINY, HUGE)
    return 0.0


def draw_block(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Given the gradient in `g`: a Newton step lands on the mean, and noise is added to it."""
    size, nodes = op[SIZE], follow(op, NODES)
    starts, columns, sums = follow(op, STARTS), follow(op, COLUMNS), follow(op, SUMS)
    scales, precisions, factors = (
        located(v, op[SCALES]),
        follow(op, PRECISIONS),
        follow(op, FACTORS),
    )
    row, step, factor = work, shift(work, size), shift(work, 2 * size)

    for entry in range(starts[size]):
        total = 0.0
        for k in range(sums[entry], sums[entry + 1]):
            total += scales[k] * v[precisions[k]] * v[factors[k]]
        factor[entry] = total

    # Diagonals are kept inverted. The forward solve goes along with the factorisation.
    for i in range(size):
        row[i], last = 0.0, starts[i + 1] - 1
        pivot, solved = factor[last], g[nodes[i]]
        for entry in range(starts[i], last):
            j, total = columns[entry], factor[entry]
            for k in range(starts[j], starts[j + 1] - 1):
                total -= factor[k] * row[columns[k]]
            total *= factor[starts[j + 1] - 1]
            row[j], factor[entry] = total, total
            pivot -= total * total
            solved -= total * step[j]
        # A node whose pivot is lost in rounding stays put, and the rest are drawn given it.
        factor[last] = 1.0 / sqrt(pivot) if pivot > _RESOLUTION * factor[last] else 0.0
        step[i] = solved * factor[last]
        for entry in range(starts[i], last):
            row[columns[entry]] = 0.0

    for i in range(size):
        step[i] += normal(rng)
    for i in range(size - 1, -1, -1):
        last = starts[i + 1] - 1
        move = step[i] * factor[last]
        v[nodes[i]] += move
        for entry in range(starts[i], last):
            step[columns[entry]] -= factor[entry] * move
    return 0.0
