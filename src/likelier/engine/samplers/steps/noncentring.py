"""Partial non-centring: a normal node as a standard deviate of its approximate full conditional.

Say the children of x ~ dnorm(mu, tau) amount to one observation of precision `information`, whose
value times that precision is `pull`. Then, with P = tau + information,

    x = (tau mu + pull) / P + u / sqrt(P)

leaves u nearly standard normal whatever mu and tau are. This is the non-centred form where the
prior dominates and the centred form where the data do, even within one posterior. The two numbers
affect only how well the chain mixes. The prior's density is included with the Jacobian.

Operands: x, u, mu, tau, information, pull, and a slot that keeps 1 / sqrt(P).
"""

from math import pi, sqrt

from likelier.engine.kernels.abi import ROWS, Pointer
from likelier.engine.kernels.operands import at, column
from likelier.engine.kernels.special import NAN, log

_HALF_LOG_TWO_PI = float(0.5 * log(2 * pi))


def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    x, u, mean, precision = column(op, 0), column(op, 1), column(op, 2), column(op, 3)
    information, pull, spread = column(op, 4), column(op, 5), column(op, 6)
    total, product, valid = 0.0, 1.0, True
    for row in range(op[ROWS]):
        mu, tau, seen = v[at(mean, row)], v[at(precision, row)], v[at(information, row)]
        variance = 1.0 / (tau + seen)
        sd = sqrt(variance)
        gap = (v[at(pull, row)] - seen * mu) * variance + v[at(u, row)] * sd
        v[at(x, row)], v[at(spread, row)] = mu + gap, sd
        total -= tau * gap * gap
        valid &= tau > 0.0
        # One logarithm serves many rows.
        product *= tau * variance
        if product < 1e-150:
            total, product = total + log(product), 1.0
    return 0.5 * (total + log(product)) - op[ROWS] * _HALF_LOG_TWO_PI if valid else NAN


def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    x, u, mean, precision = column(op, 0), column(op, 1), column(op, 2), column(op, 3)
    information, pull, spread = column(op, 4), column(op, 5), column(op, 6)
    by_means, by_precisions = 0.0, 0.0
    for row in range(op[ROWS]):
        tau, seen, sd = v[at(precision, row)], v[at(information, row)], v[at(spread, row)]
        variance = sd * sd
        drawn = (v[at(pull, row)] - seen * v[at(mean, row)]) * variance
        noise = v[at(u, row)] * sd
        gap = drawn + noise
        slope = g[at(x, row)] - tau * gap
        g[at(u, row)] += slope * sd
        by_mean = tau * (slope * variance + gap)
        by_precision = (
            variance * (0.5 * seen / tau - slope * (drawn + 0.5 * noise)) - 0.5 * gap * gap
        )
        if mean[1]:
            g[at(mean, row)] += by_mean
        else:
            by_means += by_mean
        if precision[1]:
            g[at(precision, row)] += by_precision
        else:
            by_precisions += by_precision
    g[at(mean, 0)] += by_means
    g[at(precision, 0)] += by_precisions
    return 0.0


def inverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    x, u, mean, precision = column(op, 0), column(op, 1), column(op, 2), column(op, 3)
    information, pull = column(op, 4), column(op, 5)
    for row in range(op[ROWS]):
        mu, seen = v[at(mean, row)], v[at(information, row)]
        both = v[at(precision, row)] + seen
        v[at(u, row)] = (v[at(x, row)] - mu - (v[at(pull, row)] - seen * mu) / both) * sqrt(both)
    return 0.0
