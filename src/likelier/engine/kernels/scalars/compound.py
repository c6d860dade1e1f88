"""Distributions that mix one family over another: the beta-binomial and the scaled gamma."""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.gammas import beta_tail, digamma, log_beta
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, half_line, is_count, positive
from likelier.engine.kernels.scalars.real import BETA
from likelier.engine.kernels.special import (
    HUGE,
    INF,
    TINY,
    choose,
    clip,
    log,
    log_add,
    logistic_parts,
    softplus,
)

_MOST_TERMS = 1e5


@inline
def _rising(a: float, count: float) -> tuple[float, float]:
    """The log of a (a + 1) ... (a + count - 1) / count!, and its slope in a."""
    # For a large a the digammas cancel, but each is then log(a - 1/2) to all the digits needed.
    slope = choose(a < 1e5, digamma(a + count) - digamma(a), np.log1p(count / (a - 0.5)))
    return choose(count > 0.0, -log(count) - log_beta(a, count), 0.0), slope


@inline
def _beta_binomial(x: float, a: float, b: float, n: float) -> Values:
    events, by_a = _rising(a, x)
    others, by_b = _rising(b, n - x)
    trials, by_both = _rising(a + b, n)
    return events + others - trials, 0.0, by_a - by_both, by_b - by_both


def _beta_binomial_tail(upper: bool, x: float, a: float, b: float, n: float) -> float:
    first, last = (x + 1.0, n) if upper else (0.0, x)
    if last - first > _MOST_TERMS:
        # The beta distribution that has the same mean and variance.
        shrink, share = (n - 1.0) / (a + b + n), (x + 0.5) / n
        return beta_tail(upper, share, 1.0 - share, a * shrink, b * shrink)
    total = term = _beta_binomial(first, a, b, n)[0]
    while first < last and first + 1.0 > first:
        term += np.log((n - first) / (first + 1.0)) + np.log((a + first) / (b + (n - first - 1.0)))
        total, first = log_add(total, term), first + 1.0
    return total


BETA_BINOMIAL = Family(
    "dbetabin",
    3,
    lambda a, b, n: positive(a) & positive(b) & is_count(n),
    _beta_binomial,
    support=lambda a, b, n: (0.0, n),
    log_tail=_beta_binomial_tail,
    draw=lambda rng, a, b, n: random.binomial(rng, random.beta(rng, a, b), n),
    typical=lambda a, b, n: np.rint(n * (a / (a + b))),
    discrete=True,
)

# If 1 / sqrt(x) is s times a half-t on k degrees of freedom, k s^2 x is the odds of a beta variate.


@inline
def _log_scaled_gamma(u: float, s: float, k: float) -> Values:
    """The density of u = log x."""
    log_odds = u + 2.0 * log(s) + log(k)
    (p, q, _), log_p = logistic_parts(log_odds), -softplus(-log_odds)
    slope = 0.5 * (k * q - p)
    return 0.5 * (k * log_p - softplus(log_odds)), slope, 2.0 * slope / s, slope / k + 0.5 * log_p


def _scaled_gamma(x: float, s: float, k: float) -> Values:
    value, by_u, by_s, by_k = _log_scaled_gamma(log(x), s, k)
    return choose(x > 0.0, value - log(x), -INF), (by_u - 1.0) / x, by_s, by_k


def _scaled_gamma_constant(x: float, s: float, k: float) -> Values:
    return -log_beta(0.5 * k, 0.5), 0.0, 0.0, 0.5 * (digamma(0.5 * k + 0.5) - digamma(0.5 * k))


def _scaled_gamma_tail(upper: bool, x: float, s: float, k: float) -> float:
    odds = x * k * s * s
    return beta_tail(upper, 1.0 / (1.0 + 1.0 / odds), 1.0 / (1.0 + odds), 0.5 * k, 0.5)


def _scaled_gamma_draw(rng: Pointer, s: float, k: float) -> float:
    log_odds = random.log_gamma(rng, 0.5 * k) - random.log_gamma(rng, 0.5)
    return clip(np.exp(log_odds - 2.0 * np.log(s) - np.log(k)), TINY, HUGE)


SCALED_GAMMA = Family(
    "dscaled.gamma",
    2,
    BETA.valid,
    _scaled_gamma,
    constant=_scaled_gamma_constant,
    uses=(2,),
    support=half_line,
    log_tail=_scaled_gamma_tail,
    draw=_scaled_gamma_draw,
    typical=lambda s, k: clip(1.0 / (s * s), TINY, HUGE),
)

KERNELS = kernels(
    BETA_BINOMIAL,
    SCALED_GAMMA,
    Family("dscaled.gamma_log", 2, BETA.valid, _log_scaled_gamma, SCALED_GAMMA.constant, (2,)),
)
