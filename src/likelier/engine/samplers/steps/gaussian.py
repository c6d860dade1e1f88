"""A joint draw of normal nodes, through a sparse Cholesky factor of their precision matrix."""

from math import sqrt

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.random import normal
from likelier.engine.machine.runtime import follow, located

# The factor is stored by rows, which start at STARTS and end with their diagonal. Entry e of the
# precision matrix is the sum, from SUMS[e] to SUMS[e + 1], of scale * precision * factor.
SIZE, NODES, STARTS, COLUMNS, SUMS, SCALES, PRECISIONS, FACTORS = range(8)

_RESOLUTION = 1e-14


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
