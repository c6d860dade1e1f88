"""The gamma function's relatives: log beta, digamma, and the tails of gamma and beta variates.

`digamma` and `log_beta` have no branch and no call, so a loop over them uses vector instructions.
"""

import numpy as np
from scipy.special import gammaln

from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.native import from_scipy
from likelier.engine.kernels.special import (
    EPSILON,
    INF,
    LOG_ROOT_2PI,
    TINY,
    as_integer,
    choose,
    eight_terms,
    log,
    log1mexp,
    log1p,
    log_ndtr,
    times,
)

lgamma = from_scipy("gammaln", 1)
_betaln = from_scipy("betaln", 2)
_gammainc = from_scipy("gammainc", 2)
_gammaincc = from_scipy("gammaincc", 2)
_betainc = from_scipy("betainc", 3)
_betaincc = from_scipy("betaincc", 3)

# Stirling's series is good to 1e-15 from here on. A smaller argument is raised by this much.
_LARGE = 8.0
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_LGAMMA = tuple(b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1))
_DIGAMMA = tuple(b / (2 * k) for k, b in enumerate(_BERNOULLI, 1))

# Latent counts ask for these at every trial value. Their differences keep twelve decimals.
_TABULATED = 1024
_LOG_FACTORIALS = gammaln(np.arange(_TABULATED) + 1.0)

# SciPy's tail probabilities underflow below this, and a continued fraction takes over.
_FAR = 1e-280
# A bound on the time; that far out, the fractions converge in a hundred terms or fewer.
_MAX_TERMS = 1000
# Taking a tail below this from 1 loses at most two digits, and betaincc is many times slower.
_SUBTRACTABLE = 0.99
# From this shape on the saddlepoint approximation is good to 1e-9. SciPy's series take ever more
# terms, and its gamma tail, which stops at 2,000, loses digits.
_SADDLEPOINT = 1e5
# A beta's tail differs from a gamma's by about a^3 / b^2, which from this b on is below rounding.
_GAMMA_LIMIT = 1e16
_ODD_RECIPROCALS = tuple(1 / (2 * k + 3) for k in range(8))


@inline
def _recurrence(x: float) -> tuple[float, float, float]:
    """How far x is raised, the product x (x + 1) ... that it passes, and that product's slope."""
    # The eight factors pair up as u, u + 6, u + 10 and u + 12.
    u = x * (x + 7.0)
    left, right = u * (u + 6.0), (u + 10.0) * (u + 12.0)
    slope = (2.0 * x + 7.0) * ((2.0 * u + 6.0) * right + left * (2.0 * u + 22.0))
    small = x < _LARGE
    return choose(small, _LARGE, 0.0), choose(small, left * right, 1.0), choose(small, slope, 0.0)


@inline
def _stirling(x: float) -> float:
    """What Stirling's formula leaves out of lgamma(x)."""
    inverse = 1.0 / x
    return inverse * eight_terms(_LGAMMA, inverse * inverse)


@inline
def digamma(x: float) -> float:
    """For positive x, to within 1e-15 or as many significant digits."""
    rise, product, slope = _recurrence(x)
    inverse = 1.0 / (x + rise)
    square = inverse * inverse
    return log(x + rise) - 0.5 * inverse - square * eight_terms(_DIGAMMA, square) - slope / product


@inline
def log_beta(a: float, b: float) -> float:
    """For positive a and b. The large terms of Stirling's formula are cancelled beforehand."""
    a, b = choose(a < b, a, b), choose(a < b, b, a)
    (rise_a, past_a, _), (rise_b, past_b, _) = _recurrence(a), _recurrence(b)
    rise_sum, past_sum, _ = _recurrence(a + b)
    low, high, both = a + rise_a, b + rise_b, a + b + rise_sum
    gap = a + (rise_sum - rise_b)
    value = (low - 0.5) * log(low) - gap * log(both) - (high - 0.5) * log1p(gap / high)
    value += log(past_sum / past_b) - log(past_a) + (rise_sum - rise_a - rise_b)
    return value + LOG_ROOT_2PI + _stirling(low) + _stirling(high) - _stirling(both)


@helper
def log_factorial(n: float) -> float:
    whole = as_integer(n)
    return _LOG_FACTORIALS[whole] if 0.0 <= n < _TABULATED and whole == n else lgamma(n + 1.0)


@helper
def log_choose(n: float, k: float) -> float:
    """The log binomial coefficient; -inf outside 0..n."""
    if k == 0.0 or k == n:
        return 0.0
    if k < 0.0 or k > n:
        return -INF
    whole, part = as_integer(n), as_integer(k)
    if n < _TABULATED and whole == n and part == k:
        return _LOG_FACTORIALS[whole] - _LOG_FACTORIALS[part] - _LOG_FACTORIALS[whole - part]
    return -np.log1p(n) - _betaln(k + 1.0, n - k + 1.0)


@inline
def half_deviance(x: float, mean: float, gap: float) -> float:
    """x log(x / mean) + mean - x, given also the gap mean - x, which may have more digits.

    Where those terms would cancel, by the series of Loader (2000, Fast and accurate computation of
    binomial probabilities).
    """
    v = 0.5 * gap / (0.5 * x + 0.5 * mean)
    if abs(v) < 0.1:
        return v * (gap - 2.0 * (x * v * v) * eight_terms(_ODD_RECIPROCALS, v * v))
    return gap + times(x, np.log(x) - np.log(mean)) if mean < INF else INF


@helper
def log_poisson(x: float, mean: float, gap: float) -> float:
    """The log probability of x, whole or not, at any size. The gap is mean - x."""
    if x < _LARGE:
        return times(x, np.log(mean)) - mean - lgamma(x + 1.0)
    return -half_deviance(x, mean, gap) - _stirling(x) - 0.5 * np.log(x) - LOG_ROOT_2PI


@helper
def log_binomial(x: float, others: float, p: float, rest: float) -> float:
    """The log probability of x events and `others` non-events, likewise. `rest` is 1 - p, and only
    the smaller of the two is trusted."""
    n = x + others
    gap = n * p - x if p < rest else others - n * rest
    both = log_poisson(x, n * p, gap) + log_poisson(others, n * rest, -gap)
    return both - log_poisson(n, n, 0.0)


@inline
def log_beta_density(x: float, rest: float, a: float, b: float) -> float:
    """Likewise, for the density of logit x."""
    return log_binomial(a, b, x, rest) + np.log(a) + np.log(b / (a + b))


@inline
def log_gamma_density(x: float, shape: float) -> float:
    """Likewise, for the density of log x under a rate of 1."""
    return log_poisson(shape, x, x - shape) + np.log(shape)


@helper
def saddlepoint_tail(upper: bool, half: float, wald: float, skewness: float) -> float:
    """The log of either tail by the r* of Barndorff-Nielsen (1986), from half the deviance and
    the Wald statistic at the saddlepoint. Near the mean, its correction has the limit below."""
    root = choose(wald < 0.0, -1.0, 1.0) * np.sqrt(2.0 * half)
    if abs(root) < 1e-3:
        root += skewness / 6.0
    elif abs(root) < INF:
        root += np.log(wald / root) / root
    return log_ndtr(-root if upper else root)


@inline
def _lentz(c: float, d: float, numerator: float, denominator: float) -> tuple[float, float]:
    """Take in one more level of a continued fraction, which multiplies its value by c d."""
    return denominator + numerator / c, 1.0 / (denominator + numerator * d)


@helper
def gamma_tail(upper: bool, x: float, shape: float) -> float:
    """The log of either tail of a gamma of rate 1. Far out, by DLMF 8.9.1 and 8.9.2 (even part)."""
    if shape >= _SADDLEPOINT:
        gap, sd = x - shape, np.sqrt(shape)
        return saddlepoint_tail(upper, half_deviance(shape, x, gap), gap / sd, 2.0 / sd)
    p = _gammaincc(shape, x) if upper else _gammainc(shape, x)
    if not (p < _FAR and 0.0 < x < INF and (x > shape + 1.0) == upper):
        return np.log(p)
    fraction = c = x + 1.0 - shape if upper else shape
    d = 0.0
    for level in range(1, _MAX_TERMS):
        if upper:
            c, d = _lentz(c, d, level * (shape - level), x + 1.0 - shape + 2.0 * level)
        else:
            factor = -(shape + 0.5 * (level - 1)) if level & 1 else 0.5 * level
            c, d = _lentz(c, d, factor * x, shape + level)
        fraction *= c * d
        if abs(c * d - 1.0) <= EPSILON:
            break
    return shape * np.log(x) - x - lgamma(shape) - np.log(fraction)


@inline
def gamma_tail_of_log(upper: bool, x: float, log_x: float, shape: float) -> float:
    """Given log x too: under a small shape, much of the distribution lies where x underflows."""
    if x >= TINY:
        return gamma_tail(upper, x, shape)
    below = shape * log_x - lgamma(shape + 1.0)
    return log1mexp(below) if upper else below


@inline
def _logs(x: float, rest: float) -> tuple[float, float]:
    return (np.log(x), np.log1p(-x)) if x < rest else (np.log1p(-rest), np.log(rest))


@helper
def beta_tail(upper: bool, x: float, rest: float, a: float, b: float) -> float:
    """The log of either tail of a beta. Far out, by DLMF 8.17.22.

    `rest` is 1 - x. Only the smaller of the two is trusted, since the other may have rounded to 1.
    """
    if upper:
        x, rest, a, b = rest, x, b, a
    if a >= _SADDLEPOINT and b >= _SADDLEPOINT:
        n = a + b
        gap, sd = (n * x - a if x < rest else b - n * rest), np.sqrt(a * (b / n))
        half = half_deviance(a, n * x, gap) + half_deviance(b, n * rest, -gap)
        return saddlepoint_tail(False, half, gap / sd, 2.0 * ((b - a) / n) / sd)
    if a >= _GAMMA_LIMIT or b >= _GAMMA_LIMIT:
        log_x, log_rest = _logs(x, rest)
        small, large, log_share = (a, b, log_rest) if a < b else (b, a, log_x)
        return gamma_tail(a > b, -(large + 0.5 * (small - 1.0)) * log_share, small)
    if x < rest:
        p = _betainc(a, b, x)
    else:
        other = _betainc(b, a, rest)
        if other < _SUBTRACTABLE:
            return np.log1p(-other)
        p = _betaincc(b, a, rest)
    if not (p < _FAR and x > 0.0 and x * (b + 1.0) < rest * (a + 1.0)):
        return np.log(p)
    fraction, c, d = 1.0, 1.0, 0.0
    for level in range(1, _MAX_TERMS):
        m = level >> 1
        factor = -(a + m) * (a + b + m) if level & 1 else m * (b - m)
        c, d = _lentz(c, d, factor * x / ((a + level - 1.0) * (a + level)), 1.0)
        fraction *= c * d
        if level & 1 and abs(c * d - 1.0) <= EPSILON:
            break
    log_x, log_rest = _logs(x, rest)
    return a * log_x + b * log_rest - log_beta(a, b) - np.log(a * fraction)
