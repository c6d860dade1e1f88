"""The noncentral chi-square and t, whose formulas are series and integrals.

The number of terms that matter grows with the parameters. Past a fixed number, each sum here gives
way to an asymptotic formula or to quadrature, so that no parameter can make a kernel slow.
"""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import (
    digamma,
    gamma_tail,
    gamma_tail_of_log,
    half_deviance,
    lgamma,
    log_gamma_density,
    log_poisson,
    saddlepoint_tail,
)
from likelier.engine.kernels.loops import Formula
from likelier.engine.kernels.native import from_scipy
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, half_line, positive
from likelier.engine.kernels.scalars.real import STUDENT, student_divisor
from likelier.engine.kernels.special import (
    INF,
    LOG_2,
    LOG_ROOT_2PI,
    NAN,
    NEGLIGIBLE,
    choose,
    clip,
    log1mexp,
    log_add,
    log_ndtr,
    times,
)

_chndtr = from_scipy("chndtr", 3)
_nctdtr = from_scipy("nctdtr", 3)

# Terms that fall like a normal density of this variance are negligible after 450 of them.
WIDE = 2500.0
_LOG_NEGLIGIBLE = float(np.log(NEGLIGIBLE))
# No sum on one side of a peak needs more terms than this, unless rounding has made them all alike.
_MAX_TERMS = 1000
# SciPy's noncentral tails have an absolute error of 1e-16 or so, and so few digits below this.
_SMALL_TAIL = 1e-6


def _summed_outwards(log_term: Formula) -> Formula:
    """(upper, theta) -> the log of the sum of exp(log_term(j, upper, theta)) over whole j.

    The terms must have one peak, near j = 0.
    """
    log_term = inline(log_term)

    @helper
    def log_sum(upper: bool, theta: Values) -> float:
        total = -INF
        for side in range(2):
            for j in range(side, _MAX_TERMS):
                term = log_term(choose(side == 0, -1.0, 1.0) * j, upper, theta)
                total = log_add(total, term)
                if not term > total + _LOG_NEGLIGIBLE:
                    break
        return total

    return log_sum


# The chi-square, a Poisson mixture of central ones.


@inline
def _bessel_radius(shape: float, z: float) -> float:
    """The root of order^2 + 4 z. The terms of the series below have a variance of at most a
    quarter of this."""
    order = shape - 1.0
    # Past there, the square would overflow.
    return np.sqrt(order * order + 4.0 * z) if order < 1e150 else order


@inline
def _bessel_peak(shape: float, z: float) -> float:
    return np.floor(0.5 * (_bessel_radius(shape, z) - shape + 1.0))


@inline
def _debye_factor(order: float, radius: float) -> float:
    """The log of all but the exponential in Debye's expansion (DLMF 10.41.3), to its third term."""
    p2 = (order / radius) ** 2
    first, second = (3.0 - 5.0 * p2) / 24.0, (81.0 - 462.0 * p2 + 385.0 * p2 * p2) / 1152.0
    return np.log1p((first + second / radius) / radius) - 0.5 * np.log(radius) - LOG_ROOT_2PI


@inline
def _saddlepoint(x: float, k: float, delta: float, radius: float) -> tuple[float, float]:
    """Half the deviance and the Wald statistic, given the radius at the order k / 2."""
    # At the saddlepoint t, the ratio is 1 / (1 - 2 t), and the excess is 1 less.
    ratio = x / (0.5 * k + radius)
    excess = (x - k - delta) / (k + delta * (ratio + 1.0))
    half = 0.5 * (k * half_deviance(1.0, ratio, excess) + delta * excess * excess)
    return half, excess * np.sqrt(radius)


@helper
def _bessel_series(shape: float, z: float) -> Values:
    """The log of the sum of z^j / (j! Gamma(shape + j)), and its slopes in shape and z.

    That is the Bessel function I of order shape - 1, but for a power of z. Where the terms are
    many, it is taken from Debye's expansion, which is then good to 1e-13.
    """
    if not (positive(shape) and z >= 0.0):
        return NAN, NAN, NAN
    order, radius = shape - 1.0, _bessel_radius(shape, z)
    if radius > 4.0 * WIDE:
        middle = 0.5 * (order + radius)
        value = radius - order * np.log(middle) + _debye_factor(order, radius)
        return value, -np.log(middle) - 0.5 * order / radius / radius, 1 / middle - 1 / radius**2
    peak = clip(_bessel_peak(shape, z), 0.0, INF)
    total, by_shape, by_z = 1.0, -digamma(shape + peak), 1.0 / (shape + peak)
    for side in range(2):
        j, term = peak, 1.0
        while NEGLIGIBLE < term < INF and (side or j > 0.0):
            term *= z / ((j + 1.0) * (shape + j)) if side else j * (shape + (j - 1.0)) / z
            j += 1.0 if side else -1.0
            total += term
            by_shape -= term * digamma(shape + j)
            by_z += term / (shape + j)
    value = times(peak, np.log(z)) - lgamma(peak + 1.0) - lgamma(shape + peak) + np.log(total)
    return value, by_shape / total, by_z / total


def _chi_square(x: float, k: float, delta: float) -> Values:
    series, by_shape, by_z = _bessel_series(0.5 * k, 0.25 * x * delta)
    y = np.log(0.5 * x)
    return (
        choose(series == INF, -INF, series + times(0.5 * k - 1.0, y) - 0.5 * (x + delta) - LOG_2),
        0.25 * delta * by_z + (0.5 * k - 1.0) / x - 0.5,
        0.5 * (by_shape + y),
        0.25 * x * by_z - 0.5,
    )


def _precise_chi_square(x: float, k: float, delta: float) -> float:
    radius = _bessel_radius(0.5 * k, 0.25 * x * delta)
    half = _saddlepoint(x, k - 2.0, delta, radius)[0]
    return _debye_factor(0.5 * k - 1.0, radius) - half - LOG_2 if radius > 4.0 * WIDE else NAN


@_summed_outwards
def _poisson_mixture(j: float, upper: bool, theta: Values) -> float:
    peak, x, shape, mean = theta
    j += peak
    return log_poisson(j, mean, mean - j) + gamma_tail(upper, x, shape + j) if j >= 0.0 else -INF


def _chi_square_tail(upper: bool, x: float, k: float, delta: float) -> float:
    shape, z = 0.5 * k, 0.25 * x * delta
    radius = _bessel_radius(shape + 1.0, z)
    if radius > 4.0 * WIDE:
        if radius == INF:
            return choose(upper == (x < k + delta), 0.0, -INF) if x != k + delta else -LOG_2
        skewness = 2.0 * (k + 3.0 * delta) / (k + 2.0 * delta) / np.sqrt(shape + delta)
        half, wald = _saddlepoint(x, k, delta, radius)
        return saddlepoint_tail(upper, half, wald, skewness)
    # Beyond this, x lies far below the mean, and SciPy would be slow to say so.
    below = _chndtr(x, k, delta) if delta < 8.0 * WIDE else 0.0
    if _SMALL_TAIL < below < 1.0 - _SMALL_TAIL:
        return np.log1p(-below) if upper else np.log(below)
    side = below > 0.5 or (below != below and x > k + delta)
    peak = clip(_bessel_peak(shape, z), 0.0, INF)
    tail = _poisson_mixture(side, (peak, 0.5 * x, shape, 0.5 * delta))
    return tail if side == upper else log1mexp(tail)


def _chi_square_draw(rng: Pointer, k: float, delta: float) -> float:
    return 2.0 * random.gamma(rng, 0.5 * k + random.poisson(rng, 0.5 * delta))


NONCENTRAL_CHI_SQUARE = Family(
    "dnchisqr",
    2,
    lambda k, delta: positive(k) & (0.0 <= delta < INF),
    _chi_square,
    support=half_line,
    precise=_precise_chi_square,
    log_tail=_chi_square_tail,
    draw=_chi_square_draw,
    typical=lambda k, delta: k + delta,
)


# The t: Y / S, for a normal Y of mean delta and the root S of a chi-square over its freedom.

# SciPy's series takes time in proportion to the noncentrality, and here as long as quadrature.
_SLOW_SERIES = 200.0
# Past this noncentrality, or this freedom, the nodes of the quadrature would round to one another.
# By then log Y is as good as normal, and S as good as 1.
_MAX_NONCENTRALITY, _MAX_FREEDOM = 1e9, 1e24


@inline
def _tilted_peak(k: float, a: float) -> tuple[float, float]:
    """The peak in log y of the integrand below, and a step in log y that resolves it.

    The step is half a standard deviation, or less where the integrand is far from normal.
    """
    root = np.sqrt(a * a + 4.0 * (k + 1.0))
    peak = 0.5 * (a + root) if a > 0.0 else 2.0 * (k + 1.0) / (root - a)
    return peak, 1.0 / np.sqrt(64.0 + 4.0 * (peak * peak + k + 1.0))


@helper
def _tilted_integral(k: float, a: float) -> Values:
    """The integral of y^k exp(-(y - a)^2 / 2) over y > 0: the log of its ratio to the height of
    its peak in log y, and the slopes of its own log in k and a.

    The trapezoid rule in log y, outwards from the peak, converges geometrically.
    """
    peak, step = _tilted_peak(k, a)
    total, mean_u, mean_y = 1.0, 0.0, peak
    for side in range(2):
        for node in range(1, _MAX_TERMS):
            u = node * (step if side else -step)
            rise = np.expm1(u)
            fall = rise - u if abs(u) > 1e-4 else u * u * (0.5 + u * (1 / 6 + u / 24.0))
            height = np.exp(-(k + 1.0) * fall - 0.5 * (peak * rise) ** 2)
            if not height > NEGLIGIBLE:
                break
            total, mean_u = total + height, mean_u + height * u
            mean_y += height * peak * (1.0 + rise)
    return np.log(step * total), np.log(peak) + mean_u / total, mean_y / total - a


def _student(x: float, mu: float, tau: float, k: float) -> Values:
    root, k = np.sqrt(tau), clip(k, 0.0, _MAX_FREEDOM)
    t, delta = x * root, mu * root
    q = t * t + k
    a, penalty = delta * t / np.sqrt(q), 0.5 * k * delta * delta / q
    log_width, by_k, by_a = _tilted_integral(k, a)
    # The joint density of x and log S at that peak.
    s = _tilted_peak(k, a)[0] / np.sqrt(q)
    value = log_gamma_density(0.5 * k * s * s, 0.5 * k) - 0.5 * (t * s - delta) ** 2
    value += np.log(2.0 * s * root) - LOG_ROOT_2PI
    by_q = (penalty - 0.5 * (k + 1.0) - 0.5 * a * by_a) / q
    by_t = 2.0 * t * by_q + by_a * delta / np.sqrt(q)
    by_delta = by_a * t / np.sqrt(q) - k * delta / q
    by_k += by_q - penalty / k + 0.5 * (np.log(0.5 * k / q) + 1.0 - digamma(0.5 * k))
    by_tau = 0.5 * (1.0 + t * by_t + delta * by_delta) / tau
    return value + log_width, root * by_t, root * by_delta, by_tau, by_k


@_summed_outwards
def _over_numerator(j: float, upper: bool, theta: Values) -> float:
    """The density of log Y, times the probability that S then puts the ratio in the tail."""
    start, step, t, delta, k = theta
    rise = start * np.expm1(j * step)
    log_y, gap = np.log(start) + j * step, (start - delta) + rise
    log_square = np.log(0.5 * k) + 2.0 * (log_y - np.log(t))
    square = 0.5 * k * (start / t) ** 2 * np.exp(2.0 * j * step)
    chance = gamma_tail_of_log(not upper, square, log_square, 0.5 * k)
    return log_y - 0.5 * gap * gap - LOG_ROOT_2PI + chance


@_summed_outwards
def _over_denominator(j: float, upper: bool, theta: Values) -> float:
    """The density of log S, times the probability that Y then puts the ratio in the tail."""
    start, step, t, delta, k = theta
    u, shape = np.log(start) + j * step, 0.5 * k
    fall = half_deviance(shape, shape * np.exp(2.0 * u), shape * np.expm1(2.0 * u))
    gap = (t - delta) + t * np.expm1(u)
    return np.log(k) + log_poisson(shape, shape, 0.0) - fall + log_ndtr(-gap if upper else gap)


@helper
def _student_quadrature(upper: bool, t: float, delta: float, k: float) -> float:
    """The log of a tail at a positive t, by the trapezoid rule over the narrower of Y and S."""
    norm = t * np.sqrt(1.0 + k / t / t) if t > 1.0 else np.sqrt(t * t + k)
    peak, step = _tilted_peak(k, delta * (t / norm))
    if k > t * t and k >= 1.0:
        return np.log(step) + _over_denominator(upper, (peak / norm, step, t, delta, k))
    part = np.log(step) + _over_numerator(upper, (peak * (t / norm), step, t, delta, k))
    return part if upper else log_add(part, log_ndtr(-delta))


def _student_tail(upper: bool, x: float, mu: float, tau: float, k: float) -> float:
    # By symmetry, t is made positive.
    root, upper = choose(x < 0.0, -1.0, 1.0) * np.sqrt(tau), upper != (x < 0.0)
    t, delta = x * root, mu * root
    if t == 0.0:
        return log_ndtr(delta if upper else -delta)
    if t == INF:
        return -INF if upper else 0.0
    if delta > _MAX_NONCENTRALITY:
        # As if Y were fixed, and log S had the variance of both.
        shape, ratio = 0.5 / (1.0 / k + 2.0 / delta / delta), delta / t
        log_square = np.log(shape) + 2.0 * (np.log(delta) - np.log(t))
        return gamma_tail_of_log(not upper, shape * ratio * ratio, log_square, shape)
    k = clip(k, 0.0, _MAX_FREEDOM)
    below = _nctdtr(k, delta, t) if abs(delta) < _SLOW_SERIES else NAN
    if _SMALL_TAIL < below < 1.0 - _SMALL_TAIL:
        return np.log1p(-below) if upper else np.log(below)
    side = below > 0.5 if below == below else t > delta
    tail = clip(_student_quadrature(side, t, delta, k), -INF, 0.0)
    return tail if side == upper else log1mexp(tail)


NONCENTRAL_STUDENT = Family(
    "dnt",
    3,
    STUDENT.valid,
    _student,
    log_tail=_student_tail,
    draw=lambda rng, mu, tau, k: (mu + random.normal(rng) / np.sqrt(tau)) / student_divisor(rng, k),
    typical=STUDENT.typical,
)

KERNELS = kernels(NONCENTRAL_CHI_SQUARE, NONCENTRAL_STUDENT)
