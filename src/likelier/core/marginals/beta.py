"""The log odds of a beta-distributed risk.

On this scale a risk and its complement both keep their digits, and no density is infinite.
"""

import math
from functools import cached_property

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats
from likelier.core.logs import HALF_LOG_TWO_PI, log_sum_exp
from likelier.core.marginals.base import Moments
from likelier.core.marginals.smooth import SmoothMarginal
from likelier.core.transforms import EXP, EXPIT, RECIPROCAL_ODDS, ScalarFunction

_LARGEST_EXPONENT = 600.0
_SMALLEST_TRUSTED = 1e-200
_LAGUERRE = np.polynomial.laguerre.laggauss(6)


class LogitBeta(SmoothMarginal):
    """logit(θ) for θ ~ Beta(a, b); `.transform(EXPIT)` is the risk itself."""

    def __init__(self, a: float, b: float) -> None:
        self.a, self.b = float(a), float(b)
        self.tail_rates = self.a, self.b
        self.mode = math.log(a) - math.log(b)
        # Stirling's series gives the height at the mode; betaln loses six digits at 1e9.
        self.log_height = (
            0.5 * math.log(a * b / (a + b))
            - HALF_LOG_TWO_PI
            + _stirling_error(a + b)
            - _stirling_error(a)
            - _stirling_error(b)
        )

    def log_density(self, x: Floats) -> Floats:
        # Measured from the mode, towards the rarer outcome, so no huge terms have to cancel.
        rarer, total = min(self.a, self.b), self.a + self.b
        offset = x - self.mode if self.a <= self.b else self.mode - x
        held = np.minimum(offset, _LARGEST_EXPONENT)
        growth = np.log1p(rarer / total * np.expm1(held)) + (offset - held)
        return self.log_height + rarer * offset - total * growth

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        right = x > self.mode
        a, b = np.where(right, self.b, self.a), np.where(right, self.a, self.b)
        log_odds = np.where(right, -x, x)
        risk = special.expit(log_odds)
        outer = special.betainc(a, b, risk)
        # A risk near 1 has lost the digits that matter; its complement has not.
        if (rounded := log_odds > 10).any():
            complement = special.expit(-log_odds[rounded])
            outer[rounded] = special.betaincc(b[rounded], a[rounded], complement)
        log_outer = np.log(outer)
        if (far := np.minimum(outer, risk) < _SMALLEST_TRUSTED).any():
            log_outer[far] = self._log_far_tail(x[far])
            outer[far] = np.exp(log_outer[far])
        return np.where(right == upper, log_outer, np.log1p(-outer))

    def _log_far_tail(self, x: Floats) -> Floats:
        """Where doubles underflow the density is nearly exponential, which suits Gauss-Laguerre."""
        slope = self.a * special.expit(-x) - self.b * special.expit(x)
        nodes, weights = _LAGUERRE
        terms = self.log_density(x[:, None] - nodes / slope[:, None]) + nodes + np.log(weights)
        return log_sum_exp(terms) - np.log(np.abs(slope))

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        # SciPy's inverse is only a first guess: at some shapes it is badly wrong.
        guess = special.logit(special.betaincinv(self.a, self.b, p))
        spread = math.sqrt(sum(1 / shape + 1 / shape**2 for shape in (self.a, self.b)))
        return np.where(np.abs(guess - self.mode) < 40 * spread, guess, self.mode), spread

    @cached_property
    def moments(self) -> Moments:
        mean = special.psi(self.a) - special.psi(self.b)
        return Moments(float(mean), _trigamma(self.a) + _trigamma(self.b))

    def moments_of(self, function: ScalarFunction) -> Moments:
        a, b = self.a, self.b
        if function == EXPIT:
            return Moments(a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1)))
        if function == EXP:
            return _odds_moments(a, b)
        if function == RECIPROCAL_ODDS:
            return _odds_moments(b, a)
        return super().moments_of(function)


def _odds_moments(a: float, b: float) -> Moments:
    mean = a / (b - 1) if b > 1 else math.inf
    return Moments(mean, mean * (a + b - 1) / ((b - 1) * (b - 2)) if b > 2 else math.inf)


def _stirling_error(x: float) -> float:
    """log Γ(x) less Stirling's approximation to it."""
    if x < 30:
        return math.lgamma(x) - ((x - 0.5) * math.log(x) - x + HALF_LOG_TWO_PI)
    r = 1 / (x * x)
    return (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r / 1680))) / x


def _trigamma(x: float) -> float:
    """By recurrence and the asymptotic series (Abramowitz and Stegun 6.4.6 and 6.4.12). SciPy's is
    not a ufunc, and so would cost a short command the import of all its special functions."""
    r = 1 / (x + 30)
    series = r + r**2 / 2 + r**3 / 6 - r**5 / 30 + r**7 / 42 - r**9 / 30
    return math.fsum((x + k) ** -2 for k in range(30)) + series
