"""Distributions of a count."""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.gammas import (
    beta_tail,
    digamma,
    gamma_tail,
    log_beta,
    log_binomial,
    log_choose,
    log_factorial,
    log_poisson,
)
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, half_line, is_count
from likelier.engine.kernels.special import INF, choose, log, log1p, times


@inline
def _is_probability(p: float) -> bool:
    return (p >= 0.0) & (p <= 1.0)


@inline
def binomial_divergence(
    log_p: float, log_q: float, n: float, other_log_p: float, other_log_q: float, other_n: float
) -> float:
    """From the logs of p and 1 - p. Infinite if the sizes differ, as it is one way round."""
    each = times(np.exp(log_p), log_p - other_log_p) + times(np.exp(log_q), log_q - other_log_q)
    return times(n, each) if n == other_n else INF


@inline
def _divergence(p: float, n: float, other: float, other_n: float) -> float:
    return binomial_divergence(np.log(p), np.log1p(-p), n, np.log(other), np.log1p(-other), other_n)


def _bernoulli(x: float, p: float) -> Values:
    chance = choose(x == 1.0, p, 1.0 - p)
    return log(chance), 0.0, (2.0 * x - 1.0) / chance


BERNOULLI = Family(
    "dbern",
    1,
    _is_probability,
    _bernoulli,
    support=lambda p: (0.0, 1.0),
    log_tail=lambda upper, x, p: np.log(p) if upper else np.log1p(-p),
    draw=lambda rng, p: choose(random.uniform(rng) < p, 1.0, 0.0),
    typical=lambda p: choose(p > 0.5, 1.0, 0.0),
    divergence=lambda p, other: _divergence(p, 1.0, other, 1.0),
    discrete=True,
    truncatable=False,
    vector=True,
)


def _binomial(x: float, p: float, n: float) -> Values:
    value = times(x, log(p)) + times(n - x, log1p(-p))
    return value, 0.0, times(x, 1.0 / p) - times(n - x, 1.0 / (1.0 - p))


BINOMIAL = Family(
    "dbin",
    2,
    lambda p, n: _is_probability(p) & is_count(n),
    _binomial,
    constant=lambda x, p, n: (log_choose(n, x),),
    uses=(0, 2),
    support=lambda p, n: (0.0, n),
    precise=lambda x, p, n: log_binomial(x, n - x, p, 1.0 - p),
    log_tail=lambda upper, x, p, n: beta_tail(not upper, p, 1.0 - p, x + 1.0, n - x),
    draw=random.binomial,
    typical=lambda p, n: np.rint(n * p),
    divergence=_divergence,
    discrete=True,
    vector=True,
)

POISSON = Family(
    "dpois",
    1,
    lambda mean: (mean >= 0.0) & (mean < INF),
    lambda x, mean: (times(x, log(mean)) - mean, 0.0, times(x, 1.0 / mean) - 1.0),
    constant=lambda x, mean: (-log_factorial(x),),
    uses=(0,),
    support=half_line,
    precise=lambda x, mean: log_poisson(x, mean, mean - x),
    log_tail=lambda upper, x, mean: gamma_tail(not upper, mean, x + 1.0),
    draw=random.poisson,
    typical=lambda mean: np.floor(mean),
    divergence=lambda mean, other: times(mean, np.log(mean / other)) + other - mean,
    discrete=True,
    fractional=True,
    vector=True,
)


def _negative_binomial(x: float, p: float, r: float) -> Values:
    log_p = log(p)
    return r * log_p + times(x, log1p(-p)), 0.0, r / p - times(x, 1.0 / (1.0 - p)), log_p


def _negative_binomial_constant(x: float, p: float, r: float) -> Values:
    value = -log(x) - log_beta(x, r)
    # For a large r the digammas cancel, but each is then log(r - 1/2) to all the digits needed.
    by_r = choose(r < 1e5, digamma(x + r) - digamma(r), log1p(x / (r - 0.5)))
    return choose(x > 0.0, value, 0.0), 0.0, 0.0, choose(x > 0.0, by_r, 0.0)


def _negative_binomial_draw(rng: Pointer, p: float, r: float) -> float:
    return random.poisson(rng, random.gamma(rng, r) * (1.0 - p) / p) if r > 0.0 else 0.0


NEGATIVE_BINOMIAL = Family(
    "dnegbin",
    2,
    lambda p, r: (p > 0.0) & (p <= 1.0) & (r >= 0.0) & (r < INF),
    _negative_binomial,
    constant=_negative_binomial_constant,
    uses=(0, 2),
    support=lambda p, r: (0.0, choose(r > 0.0, INF, 0.0)),
    precise=lambda x, p, r: log_binomial(r, x, p, 1.0 - p) + np.log(r / (r + x)),
    log_tail=lambda upper, x, p, r: beta_tail(upper, p, 1.0 - p, r, x + 1.0),
    draw=_negative_binomial_draw,
    typical=lambda p, r: np.floor(r * (1.0 - p) / p),
    discrete=True,
    vector=True,
)


KERNELS = kernels(BERNOULLI, BINOMIAL, POISSON, NEGATIVE_BINOMIAL)
