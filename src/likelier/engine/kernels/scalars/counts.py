"""Distributions of a count."""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import (
    beta_tail,
    digamma,
    gamma_tail,
    lgamma,
    log_beta,
    log_choose,
)
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, half_line, is_count, positive
from likelier.engine.kernels.special import INF, NAN, NEGLIGIBLE, choose, clip, log, log1p, times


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
    constant=lambda x, mean: (-lgamma(x + 1.0),),
    uses=(0,),
    support=half_line,
    log_tail=lambda upper, x, mean: gamma_tail(not upper, mean, x + 1.0),
    draw=random.poisson,
    typical=lambda mean: np.floor(mean),
    divergence=lambda mean, other: times(mean, np.log(mean / other)) + other - mean,
    discrete=True,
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
    log_tail=lambda upper, x, p, r: beta_tail(upper, p, 1.0 - p, r, x + 1.0),
    draw=_negative_binomial_draw,
    typical=lambda p, r: np.floor(r * (1.0 - p) / p),
    discrete=True,
    vector=True,
)


@inline
def _tables(n1: float, n2: float, m1: float, psi: float) -> tuple[float, float]:
    return clip(m1 - n2, 0.0, INF), clip(n1, 0.0, m1)


@inline
def _are_margins(n1: float, n2: float, m1: float, psi: float) -> bool:
    return is_count(n1) & is_count(n2) & is_count(m1) & (m1 <= n1 + n2) & positive(psi)


@inline
def _next_table(x: float, theta: Values) -> float:
    """The weight of the table x + 1 over that of the table x."""
    n1, n2, m1, psi = theta
    return psi * ((n1 - x) * (m1 - x) / ((x + 1.0) * (n2 - m1 + x + 1.0)))


@helper
def _table_sum(low: float, high: float, theta: Values) -> tuple[float, float]:
    """The log of the total weight of the tables from `low` to `high`, and their mean."""
    n1, n2, m1, psi = theta
    if not _are_margins(*theta):
        return NAN, NAN
    # The weights fall away on both sides of the likeliest table, so only those near it count.
    peak, above = low, high
    while peak < above:
        middle = np.floor(0.5 * (peak + above))
        peak, above = (middle + 1.0, above) if _next_table(middle, theta) > 1.0 else (peak, middle)
    total, moment = 1.0, peak
    for step in (1.0, -1.0):
        x, weight = peak, 1.0
        while low <= x + step <= high and weight > NEGLIGIBLE:
            weight *= _next_table(x, theta) if step > 0.0 else 1.0 / _next_table(x - 1.0, theta)
            x += step
            total, moment = total + weight, moment + weight * x
    return _hypergeometric(peak, n1, n2, m1, psi)[0] + np.log(total), moment / total


def _hypergeometric(x: float, n1: float, n2: float, m1: float, psi: float) -> Values:
    value = log_choose(n1, x) + log_choose(n2, m1 - x) + x * np.log(psi)
    return value, 0.0, 0.0, 0.0, 0.0, x / psi


def _hypergeometric_constant(x: float, n1: float, n2: float, m1: float, psi: float) -> Values:
    low, high = _tables(n1, n2, m1, psi)
    log_total, mean = _table_sum(low, high, (n1, n2, m1, psi))
    return -log_total, 0.0, 0.0, 0.0, 0.0, -mean / psi


def _hypergeometric_tail(upper: bool, x: float, *theta: float) -> float:
    low, high = _tables(*theta)
    part = _table_sum(x + 1.0, high, theta) if upper else _table_sum(low, x, theta)
    return part[0] - _table_sum(low, high, theta)[0]


HYPERGEOMETRIC = Family(
    "dhyper",
    4,
    _are_margins,
    _hypergeometric,
    constant=_hypergeometric_constant,
    uses=(1, 2, 3, 4),
    support=_tables,
    log_tail=_hypergeometric_tail,
    discrete=True,
)

KERNELS = kernels(BERNOULLI, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, HYPERGEOMETRIC)
