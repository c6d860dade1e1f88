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
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.operands import at, column
from likelier.engine.kernels.special import NAN, choose, log

Pair = tuple[float, float]

_LOG_TWO_PI = float(log(2 * pi))


@inline
def placed(u: float, mu: float, tau: float, seen: float, pull: float) -> tuple[float, float, float]:
    """x - mu, 1 / sqrt(P) and the prior's share of P."""
    variance = 1.0 / (tau + seen)
    sd = sqrt(variance)
    return (pull - seen * mu) * variance + u * sd, sd, tau * variance


@inline
def slopes(
    by_x: float, u: float, mu: float, tau: float, seen: float, pull: float, sd: float
) -> tuple[float, float, float]:
    """The adjoints of u, mu and tau."""
    variance = sd * sd
    drawn, noise = (pull - seen * mu) * variance, u * sd
    gap = drawn + noise
    slope = by_x - tau * gap
    by_tau = variance * (0.5 * seen / tau - slope * (drawn + 0.5 * noise)) - 0.5 * gap * gap
    return slope * sd, tau * (slope * variance + gap), by_tau


@inline
def accumulated(total: float, product: float, tau: float, gap: float, share: float) -> Pair:
    """Twice the log density so far is `total` + log(`product`): one logarithm serves many rows."""
    total, product = choose(tau > 0.0, total - tau * gap * gap - _LOG_TWO_PI, NAN), product * share
    return (total + log(product), 1.0) if product < 1e-150 else (total, product)


def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    x, u, mean, precision = column(op, 0), column(op, 1), column(op, 2), column(op, 3)
    information, pull, spread = column(op, 4), column(op, 5), column(op, 6)
    total, product = 0.0, 1.0
    for row in range(op[ROWS]):
        mu, tau, seen = v[at(mean, row)], v[at(precision, row)], v[at(information, row)]
        gap, sd, share = placed(v[at(u, row)], mu, tau, seen, v[at(pull, row)])
        v[at(x, row)], v[at(spread, row)] = mu + gap, sd
        total, product = accumulated(total, product, tau, gap, share)
    return 0.5 * (total + log(product))


def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    x, u, mean, precision = column(op, 0), column(op, 1), column(op, 2), column(op, 3)
    information, pull, spread = column(op, 4), column(op, 5), column(op, 6)
    by_means, by_precisions = 0.0, 0.0
    for row in range(op[ROWS]):
        mu, tau, seen = v[at(mean, row)], v[at(precision, row)], v[at(information, row)]
        by_u, by_mean, by_precision = slopes(
            g[at(x, row)], v[at(u, row)], mu, tau, seen, v[at(pull, row)], v[at(spread, row)]
        )
        g[at(u, row)] += by_u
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
