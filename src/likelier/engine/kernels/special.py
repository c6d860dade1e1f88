"""Elementary and special functions for kernels.

`exp`, `log` and those built on them have no branch and no call, so a loop over them runs on vector
instructions. They are good to 2 units in the last place.
"""

import math

import numpy as np
from scipy.special import erfcx

from likelier.engine.kernels.compilable import helper, inline, primitive
from likelier.engine.kernels.native import from_scipy

INF = math.inf
NAN = math.nan
TINY = float(np.finfo(float).tiny)
HUGE = float(np.finfo(float).max)
EPSILON = float(np.finfo(float).eps)
BELOW_ONE = 1 - EPSILON / 2
# A term this small beside the largest adds nothing to a sum.
NEGLIGIBLE = 1e-17
LOG_2 = math.log(2)
LOG_PI = math.log(math.pi)
LOG_ROOT_2PI = math.log(2 * math.pi) / 2

log_ndtr = from_scipy("log_ndtr", 1)
ndtri = from_scipy("ndtri", 1)
ndtri_exp = from_scipy("ndtri_exp", 1)

# log 2 in two parts, the first so short that its product with any exponent is exact.
_LOG_2_HIGH = math.floor(LOG_2 * 2**32) / 2**32
_LOG_2_LOW = 1.9082149292705877e-10
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_2 = math.sqrt(2)
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_EXP = tuple(1 / math.factorial(k) for k in range(14))
_ATANH = tuple(2 / (2 * k + 3) for k in range(10))

# The point that the interpolation's variable takes to 0. Any from 3 to 7 leaves only rounding.
_MILLS_CENTRE = 5.3


def _mills_coefficients(count: int) -> tuple[float, ...]:
    """Interpolate (1 + a) times Mills's ratio, in a variable that takes a >= 0 to [-1, 1).

    In that variable it is smooth throughout (Shepherd and Laframboise 1981).
    """
    t = np.cos(np.pi * (np.arange(count) + 0.5) / count)
    a = _MILLS_CENTRE * (1 + t) / (1 - t)
    heights = (1 + a) * math.sqrt(math.pi / 2) * erfcx(a / math.sqrt(2))
    return tuple(np.linalg.solve(np.vander(t, increasing=True), heights).tolist())


_MILLS = _mills_coefficients(24)


@primitive
def as_bits(x: float) -> int:
    return np.float64(x).view(np.int64)  # type: ignore[return-value]


@primitive
def from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@inline
def as_integer(x: float) -> int:
    """As `int`, which numba is slow to compile."""
    return np.int64(x)  # type: ignore[return-value]


@primitive
def choose(test: bool, a: float, b: float) -> float:
    """`a if test else b`, without a branch."""
    return np.float64(a if test else b)


@inline
def exp(x: float) -> float:
    """2^k exp(r), with |r| at most log(2) / 2 and a Taylor series in Estrin's order."""
    x = choose(x > 710.0, 710.0, choose(x < -746.0, -746.0, x))
    rounded = x * (1 / LOG_2) + _ROUNDER
    k = rounded - _ROUNDER
    r = (x - k * _LOG_2_HIGH) - k * _LOG_2_LOW
    c, r2 = _EXP, r * r
    r4 = r2 * r2
    low = (c[2] + c[3] * r) + (c[4] + c[5] * r) * r2
    middle = (c[6] + c[7] * r) + (c[8] + c[9] * r) * r2
    high = (c[10] + c[11] * r) + (c[12] + c[13] * r) * r2
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    # Two factors, so that overflow and gradual underflow come out right.
    biased = as_bits(rounded) - (_ROUNDER_BITS - 2046)
    half = (biased & 4095) >> 1
    return series * from_bits(half << 52) * from_bits((biased - half) << 52)


@inline
def _log_near_one(f: float) -> float:
    """log(1 + f) for 1 + f between the roots of 1/2 and 2, from the series of atanh."""
    s = f / (2.0 + f)
    c, z = _ATANH, s * s
    z2 = z * z
    z4 = z2 * z2
    low = (c[0] + c[1] * z) + (c[2] + c[3] * z) * z2
    middle = (c[4] + c[5] * z) + (c[6] + c[7] * z) * z2
    return f - s * (f - z * (low + z4 * (middle + z4 * (c[8] + c[9] * z))))


@inline
def log(x: float) -> float:
    subnormal = x < TINY
    bits = as_bits(choose(subnormal, x * 2.0**54, x)) + ((1023 << 52) - _ROOT_HALF_BITS)
    k = from_bits(((bits >> 52) & 4095) + _ROUNDER_BITS) - _ROUNDER
    k -= choose(subnormal, 1077.0, 1023.0)
    mantissa = from_bits((bits & ((1 << 52) - 1)) + _ROOT_HALF_BITS)
    value = k * _LOG_2_HIGH + (_log_near_one(mantissa - 1.0) + k * _LOG_2_LOW)
    return choose(x > 0.0, choose(x < INF, value, x), choose(x == 0.0, -INF, NAN))


@inline
def log1p(x: float) -> float:
    u = 1.0 + x
    # The second term restores what rounding took from u.
    return log(u) + choose((u > 0.0) & (u < INF), (x - (u - 1.0)) / u, 0.0)


@inline
def log1p_of_fraction(x: float) -> float:
    """log(1 + x) for x from 0 to 1."""
    halved = x > _ROOT_2 - 1.0
    return _log_near_one(choose(halved, 0.5 * x - 0.5, x)) + choose(halved, LOG_2, 0.0)


@inline
def logistic_parts(eta: float) -> tuple[float, float, float]:
    """ilogit(eta), ilogit(-eta) and log(1 + exp(-|eta|)), from one exponential."""
    e = exp(-abs(eta))
    larger = 1.0 / (1.0 + e)
    smaller = e * larger
    excess = log1p_of_fraction(e)
    return choose(eta > 0.0, larger, smaller), choose(eta > 0.0, smaller, larger), excess


@inline
def ilogit(eta: float) -> float:
    return logistic_parts(eta)[0]


@inline
def softplus(eta: float) -> float:
    """log(1 + exp(eta)), which is -log ilogit(-eta)."""
    return choose(eta > 0.0, eta, 0.0) + logistic_parts(eta)[2]


@inline
def logit(p: float) -> float:
    return log(p / (1.0 - p))


@inline
def eight_terms(c: tuple[float, ...], t: float) -> float:
    """The polynomial c[0] + c[1] t + ... + c[7] t^7."""
    t2 = t * t
    low, high = (
        (c[0] + c[1] * t) + (c[2] + c[3] * t) * t2,
        (c[4] + c[5] * t) + (c[6] + c[7] * t) * t2,
    )
    return low + high * (t2 * t2)


@inline
def normal_parts(x: float) -> tuple[float, float]:
    """The standard normal's log density at x, and its tail beyond x over that density."""
    a = abs(x)
    t = 1.0 - 2.0 * _MILLS_CENTRE / (a + _MILLS_CENTRE)
    t4 = (t * t) * (t * t)
    t8, c = t4 * t4, _MILLS
    series = eight_terms(c[:8], t) + t8 * (eight_terms(c[8:16], t) + t8 * eight_terms(c[16:], t))
    return -0.5 * a * a - LOG_ROOT_2PI, series / (1.0 + a)


@inline
def times(a: float, b: float) -> float:
    """The product in which zero wins, even against infinity or NaN."""
    return choose((a == 0.0) | (b == 0.0), 0.0, a * b)


@inline
def clip(x: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    return choose(x < low, low, choose(x > high, high, x))


@helper
def log1mexp(x: float) -> float:
    """log(1 - exp(x)) for x at most 0 (Maechler 2012)."""
    return np.log(-np.expm1(x)) if x > -LOG_2 else np.log1p(-np.exp(x))


@helper
def log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    return a + LOG_2 if a == b else choose(a > b, a, b) + np.log1p(np.exp(-abs(a - b)))
