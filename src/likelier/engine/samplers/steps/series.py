"""The levels of a non-centred series, and the functions between them, as one instruction.

The instruction is the number of operations, and then WIDTH numbers for each: a code, the slot of
its result, and those of its arguments. The codes go on from those of `kernels/recurrence.py`.
"""

from likelier.engine.kernels import recurrence
from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.special import log, times
from likelier.engine.samplers.steps.noncentring import accumulated, placed, slopes

WIDTH = 8
# PRODUCT is a + b * c, where a may be the result itself.
PRODUCT, NONCENTRED = len(recurrence.OPERATIONS), len(recurrence.OPERATIONS) + 1


def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    total, product = 0.0, 1.0
    for k in range(op[0]):
        at = shift(op, 1 + WIDTH * k)
        if at[0] == NONCENTRED:
            mu, tau = v[at[3]], v[at[4]]
            gap, sd, share = placed(v[at[2]], mu, tau, v[at[5]], v[at[6]])
            v[at[1]], v[at[7]] = mu + gap, sd
            total, product = accumulated(total, product, tau, gap, share)
        elif at[0] == PRODUCT:
            v[at[1]] = v[at[2]] + times(v[at[3]], v[at[4]])
        else:
            v[at[1]] = recurrence.value(at[0], v[at[2]], v[at[3]])
    return 0.5 * (total + log(product))


def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Constants get adjoints too, which nothing reads."""
    for k in range(op[0] - 1, -1, -1):
        at = shift(op, 1 + WIDTH * k)
        adjoint, a, b, c = g[at[1]], v[at[2]], v[at[3]], v[at[4]]
        if at[0] == NONCENTRED:
            by_a, by_b, by_c = slopes(adjoint, a, b, c, v[at[5]], v[at[6]], v[at[7]])
        elif adjoint == 0.0:
            continue
        elif at[0] == PRODUCT:
            by_a, by_b, by_c = (0.0 if at[2] == at[1] else adjoint), adjoint * c, adjoint * b
        else:
            by_a, by_b = recurrence.slopes(at[0], v[at[1]], a, b)
            by_a, by_b, by_c = adjoint * by_a, adjoint * by_b, 0.0
        g[at[2]] += by_a
        g[at[3]] += by_b
        g[at[4]] += by_c
    return 0.0
