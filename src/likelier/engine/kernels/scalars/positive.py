"""Distributions of a positive number."""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.gammas import (
    beta_tail,
    digamma,
    gamma_tail,
    gamma_tail_of_log,
    lgamma,
    log_beta,
    log_beta_density,
    log_gamma_density,
)
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars.derive import from_survival, kernels
from likelier.engine.kernels.scalars.family import Family, half_line, positive
from likelier.engine.kernels.scalars.real import (
    BETA,
    NORMAL,
    is_location_scale,
    normal_quantile,
    normal_tail,
    normal_terms,
)
from likelier.engine.kernels.special import (
    HUGE,
    INF,
    LOG_2,
    NAN,
    TINY,
    choose,
    clip,
    exp,
    log,
    times,
)


@inline
def _representable(x: float) -> float:
    """A draw that has underflowed or overflowed would have no density."""
    return clip(x, TINY, HUGE)


def _lognormal(x: float, mu: float, tau: float) -> Values:
    y = log(x)
    value, by_y, by_mu, by_tau = normal_terms(y, mu, tau)
    return choose(x > 0.0, value - y, -INF), (by_y - 1.0) / x, by_mu, by_tau


LOGNORMAL = Family(
    "dlnorm",
    2,
    is_location_scale,
    _lognormal,
    constant=NORMAL.constant,
    uses=(2,),
    support=half_line,
    log_tail=lambda upper, x, mu, tau: normal_tail(upper, np.log(x), mu, tau),
    quantile=lambda upper, log_p, mu, tau: np.exp(normal_quantile(upper, log_p, mu, tau)),
    quantile_slopes=lambda x, mu, tau: (x, 0.5 * x * (mu - np.log(x)) / tau),
    draw=lambda rng, mu, tau: _representable(np.exp(mu + random.normal(rng) / np.sqrt(tau))),
    typical=lambda mu, tau: _representable(np.exp(mu)),
    divergence=NORMAL.divergence,
    vector=True,
)


@inline
def _gamma(x: float, r: float, rate: float) -> Values:
    log_x, log_rate = log(x), log(rate)
    value = r * log_rate + times(r - 1.0, log_x) - rate * x
    return value, times(r - 1.0, 1.0 / x) - rate, log_x + log_rate, r / rate - x


def _gamma_constant(x: float, r: float, *others: float) -> Values:
    return -lgamma(r), 0.0, -digamma(r)


def _gamma_divergence(r: float, rate: float, other_r: float, other_rate: float) -> float:
    shapes = (r - other_r) * digamma(r) - lgamma(r) + lgamma(other_r)
    return shapes + other_r * np.log(rate / other_rate) + r * (other_rate / rate - 1.0)


GAMMA = Family(
    "dgamma",
    2,
    BETA.valid,
    _gamma,
    constant=_gamma_constant,
    uses=(1,),
    support=half_line,
    precise=lambda x, r, rate: log_gamma_density(rate * x, r) - np.log(x),
    log_tail=lambda upper, x, r, rate: gamma_tail(upper, rate * x, r),
    quantile_slopes=lambda x, r, rate: (NAN, -x / rate),
    draw=lambda rng, r, rate: _representable(random.gamma(rng, r) / rate),
    typical=lambda r, rate: _representable(r / rate),
    divergence=_gamma_divergence,
)

EXPONENTIAL = Family(
    "dexp",
    1,
    positive,
    lambda x, rate: (log(rate) - rate * x, -rate, 1.0 / rate - x),
    support=half_line,
    log_tail=lambda upper, x, rate: from_survival(upper, -rate * x),
    quantile=lambda upper, log_p, rate: -from_survival(upper, log_p) / rate,
    quantile_slopes=lambda x, rate: (-x / rate,),
    draw=lambda rng, rate: _representable(random.exponential(rng) / rate),
    divergence=lambda rate, other: np.log(rate / other) + other / rate - 1.0,
    vector=True,
)


def _weibull(x: float, v: float, rate: float) -> Values:
    log_x = log(x)
    power = exp(v * log_x)
    return (
        log(v * rate) + times(v - 1.0, log_x) - rate * power,
        (v - 1.0 - v * rate * power) / x,
        1.0 / v + log_x * (1.0 - rate * power),
        1.0 / rate - power,
    )


def _weibull_divergence(v: float, rate: float, other_v: float, other_rate: float) -> float:
    ratio, log_rate = other_v / v, np.log(rate)
    mean_hazard = other_rate * np.exp(lgamma(1.0 + ratio) - ratio * log_rate)
    mean_log = (ratio - 1.0) * (np.euler_gamma + log_rate)
    return log_rate - np.log(ratio * other_rate) + mean_log + mean_hazard - 1.0


WEIBULL = Family(
    "dweib",
    2,
    BETA.valid,
    _weibull,
    support=half_line,
    log_tail=lambda upper, x, v, rate: from_survival(upper, -rate * x**v),
    quantile=lambda upper, log_p, v, rate: (-from_survival(upper, log_p) / rate) ** (1.0 / v),
    quantile_slopes=lambda x, v, rate: (-x * np.log(x) / v, -x / (v * rate)),
    draw=lambda rng, v, rate: _representable((random.exponential(rng) / rate) ** (1.0 / v)),
    typical=lambda v, rate: _representable((LOG_2 / rate) ** (1.0 / v)),
    divergence=_weibull_divergence,
    vector=True,
)


def _generalised(x: float, r: float, rate: float, b: float) -> Values:
    y = np.log(rate * x)
    power = np.exp(b * y)
    return (
        np.log(b * rate) + times(b * r - 1.0, y) - power,
        (b * (r - power) - 1.0) / x,
        b * y,
        b * (r - power) / rate,
        1.0 / b + y * (r - power),
    )


def _generalised_tail(upper: bool, x: float, r: float, rate: float, b: float) -> float:
    return gamma_tail_of_log(upper, (rate * x) ** b, b * np.log(rate * x), r)


GENERALISED_GAMMA = Family(
    "dgen.gamma",
    3,
    lambda r, rate, b: positive(r) & positive(rate) & positive(b),
    _generalised,
    constant=_gamma_constant,
    uses=(1,),
    support=half_line,
    precise=lambda x, r, rate, b: log_gamma_density((rate * x) ** b, r) + np.log(b / x),
    log_tail=_generalised_tail,
    quantile_slopes=lambda x, r, rate, b: (NAN, -x / rate, -x * np.log(rate * x) / b),
    draw=lambda rng, r, rate, b: _representable(np.exp(random.log_gamma(rng, r) / b) / rate),
    typical=lambda r, rate, b: _representable(r ** (1.0 / b) / rate),
)


@inline
def _by_freedom(terms: Values) -> Values:
    """A gamma's terms as those of the chi-square with twice its shape."""
    return terms[0], terms[1], 0.5 * terms[2]


CHI_SQUARE = Family(
    "dchisqr",
    1,
    positive,
    lambda x, k: _by_freedom(_gamma(x, 0.5 * k, 0.5)),
    constant=lambda x, k: _by_freedom(_gamma_constant(x, 0.5 * k)),
    uses=(1,),
    support=half_line,
    precise=lambda x, k: log_gamma_density(0.5 * x, 0.5 * k) - np.log(x),
    log_tail=lambda upper, x, k: gamma_tail(upper, 0.5 * x, 0.5 * k),
    draw=lambda rng, k: 2.0 * random.gamma(rng, 0.5 * k),
    typical=lambda k: k,
    divergence=lambda k, other: _gamma_divergence(0.5 * k, 0.5, 0.5 * other, 0.5),
)


def _snedecor(x: float, n: float, m: float) -> Values:
    logged, pull = np.log1p(n * x / m), (n + m) / (m + n * x)
    return (
        times(0.5 * n - 1.0, np.log(x)) - 0.5 * (n + m) * logged,
        (0.5 * n - 1.0) / x - 0.5 * n * pull,
        0.5 * (np.log(x) - logged - x * pull),
        0.5 * (n * x * pull / m - logged),
    )


def _snedecor_constant(x: float, n: float, m: float) -> Values:
    both = digamma(0.5 * (n + m))
    by_n = 0.5 * (np.log(n / m) + 1.0 + both - digamma(0.5 * n))
    by_m = 0.5 * (both - digamma(0.5 * m) - n / m)
    return 0.5 * n * np.log(n / m) - log_beta(0.5 * n, 0.5 * m), 0.0, by_n, by_m


@inline
def _shares(x: float, n: float, m: float) -> tuple[float, float]:
    """The beta variate behind an F, and 1 less it."""
    odds = x * (n / m)
    return 1.0 / (1.0 + 1.0 / odds), 1.0 / (1.0 + odds)


def _precise_snedecor(x: float, n: float, m: float) -> float:
    share, rest = _shares(x, n, m)
    return log_beta_density(share, rest, 0.5 * n, 0.5 * m) - np.log(x)


def _snedecor_tail(upper: bool, x: float, n: float, m: float) -> float:
    share, rest = _shares(x, n, m)
    return beta_tail(upper, share, rest, 0.5 * n, 0.5 * m)


def _snedecor_draw(rng: Pointer, n: float, m: float) -> float:
    log_ratio = random.log_gamma(rng, 0.5 * n) - random.log_gamma(rng, 0.5 * m)
    return _representable(np.exp(log_ratio) * m / n)


SNEDECOR = Family(
    "df",
    2,
    BETA.valid,
    _snedecor,
    constant=_snedecor_constant,
    uses=(1, 2),
    support=half_line,
    precise=_precise_snedecor,
    log_tail=_snedecor_tail,
    draw=_snedecor_draw,
    typical=lambda n, m: 1.0,
)


def _pareto(x: float, alpha: float, c: float) -> Values:
    y = np.log(x / c)
    return np.log(alpha / x) - alpha * y, -(alpha + 1.0) / x, 1.0 / alpha - y, alpha / c


PARETO = Family(
    "dpar",
    2,
    BETA.valid,
    _pareto,
    support=lambda alpha, c: (c, INF),
    log_tail=lambda upper, x, alpha, c: from_survival(upper, alpha * np.log(c / x)),
    quantile=lambda upper, log_p, alpha, c: c * np.exp(-from_survival(upper, log_p) / alpha),
    quantile_slopes=lambda x, alpha, c: (x * np.log(c / x) / alpha, x / c),
    draw=lambda rng, alpha, c: _representable(c * np.exp(random.exponential(rng) / alpha)),
    typical=lambda alpha, c: _representable(c * np.exp(LOG_2 / alpha)),
)

KERNELS = kernels(
    LOGNORMAL,
    GAMMA,
    EXPONENTIAL,
    WEIBULL,
    GENERALISED_GAMMA,
    CHI_SQUARE,
    SNEDECOR,
    PARETO,
)
