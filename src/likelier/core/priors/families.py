"""The families of prior for effects and coefficients, and then those for spreads."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.logs import log_normal_density
from likelier.core.priors.base import Prior, number_text


class _Symmetric(Prior):
    def mass(self, low: float, high: float) -> float:
        # Far above the centre both cdfs round to 1; their mirror images keep their digits.
        centre = float(self.quantile(0.5))
        if low > centre:
            low, high = 2 * centre - high, 2 * centre - low
        return super().mass(low, high)


@dataclass(frozen=True)
class Normal(_Symmetric):
    """Given by its standard deviation, never a precision."""

    mean: float
    sd: float
    name = "normal"
    positive = ("sd",)
    width = "sd"

    def _logpdf(self, x: Floats) -> Floats:
        return log_normal_density((x - self.mean) / self.sd) - math.log(self.sd)

    def _cdf(self, x: Floats) -> Floats:
        return special.ndtr((x - self.mean) / self.sd)

    def _quantile(self, p: Floats) -> Floats:
        return self.mean + self.sd * special.ndtri(p)


@dataclass(frozen=True)
class StudentT(_Symmetric):
    df: float
    location: float
    scale: float
    name = "t"
    positive = ("df", "scale")
    width = "scale"

    def half_text(self, exact: bool) -> str | None:
        if self.location != 0:
            return None
        start = "halfcauchy(" if self.df == 1 else f"halft({number_text(self.df, exact)}, "
        return f"{start}{number_text(self.scale, exact)})"

    @property
    def tail_rate(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        z = (x - self.location) / self.scale
        constant = special.betaln(0.5, self.df / 2) + math.log(math.sqrt(self.df) * self.scale)
        return -(self.df + 1) / 2 * np.log1p(z * z / self.df) - constant

    def _cdf(self, x: Floats) -> Floats:
        return special.stdtr(self.df, (x - self.location) / self.scale)

    def _quantile(self, p: Floats) -> Floats:
        return self.location + self.scale * special.stdtrit(self.df, p)


@dataclass(frozen=True)
class Logistic(_Symmetric):
    """`Logistic(0, 1)` on a log odds is a uniform prior on the risk."""

    location: float
    scale: float
    name = "logistic"
    positive = ("scale",)
    width = "scale"

    @property
    def tail_rate(self) -> float:
        return 1 / self.scale

    def _logpdf(self, x: Floats) -> Floats:
        z = (x - self.location) / self.scale
        return special.log_expit(z) + special.log_expit(-z) - math.log(self.scale)

    def _cdf(self, x: Floats) -> Floats:
        return special.expit((x - self.location) / self.scale)

    def _quantile(self, p: Floats) -> Floats:
        return self.location + self.scale * special.logit(p)


@dataclass(frozen=True)
class Uniform(Prior):
    low: float
    high: float
    name = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise PriorError(f"{self}: put the lower limit first")

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def widened(self, factor: float) -> Prior:
        # A prior that starts at no effect is one-sided, and stays so.
        fixed = 0.0 if 0 in self.support else (self.low + self.high) / 2
        return Uniform(*(fixed + factor * (limit - fixed) for limit in self.support))

    def _logpdf(self, x: Floats) -> Floats:
        return np.full_like(x, -math.log(self.high - self.low))

    def _cdf(self, x: Floats) -> Floats:
        return (x - self.low) / (self.high - self.low)

    def _quantile(self, p: Floats) -> Floats:
        return self.low + p * (self.high - self.low)


@dataclass(frozen=True)
class PositivePrior(Prior):
    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf


@dataclass(frozen=True)
class HalfNormal(PositivePrior):
    """The size of a normal with mean 0 and standard deviation `scale`."""

    scale: float
    name = "halfnormal"
    positive = ("scale",)
    width = "scale"

    def mass(self, low: float, high: float) -> float:
        # Far out both cdfs round to 1; the upper tails keep their digits.
        beyond = special.erfc(np.maximum([low, high], 0) / (self.scale * math.sqrt(2)))
        return float(beyond[0] - beyond[1])

    def _logpdf(self, x: Floats) -> Floats:
        return log_normal_density(x / self.scale) + math.log(2 / self.scale)

    def _cdf(self, x: Floats) -> Floats:
        return special.erf(x / (self.scale * math.sqrt(2)))

    def _quantile(self, p: Floats) -> Floats:
        return self.scale * math.sqrt(2) * special.erfinv(p)


@dataclass(frozen=True)
class LogNormal(PositivePrior):
    """Given by the mean and standard deviation of the logarithm."""

    log_mean: float
    log_sd: float
    name = "lognormal"
    positive = ("log_sd",)

    @property
    def tail_rate(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        z = (np.log(x) - self.log_mean) / self.log_sd
        return np.where(x > 0, log_normal_density(z) - np.log(x * self.log_sd), -np.inf)

    def _cdf(self, x: Floats) -> Floats:
        return special.ndtr((np.log(x) - self.log_mean) / self.log_sd)

    def _quantile(self, p: Floats) -> Floats:
        return np.exp(self.log_mean + self.log_sd * special.ndtri(p))


@dataclass(frozen=True)
class Exponential(PositivePrior):
    rate: float
    name = "exponential"
    positive = ("rate",)

    @property
    def tail_rate(self) -> float:
        return self.rate

    def _logpdf(self, x: Floats) -> Floats:
        return math.log(self.rate) - self.rate * x

    def _cdf(self, x: Floats) -> Floats:
        return -np.expm1(-self.rate * x)

    def _quantile(self, p: Floats) -> Floats:
        return -np.log1p(-p) / self.rate


@dataclass(frozen=True)
class Gamma(PositivePrior):
    shape: float
    rate: float
    name = "gamma"
    positive = ("shape", "rate")

    @property
    def tail_rate(self) -> float:
        return self.rate

    def _logpdf(self, x: Floats) -> Floats:
        constant = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        return constant + special.xlogy(self.shape - 1, x) - self.rate * x

    def _cdf(self, x: Floats) -> Floats:
        return special.gammainc(self.shape, self.rate * x)

    def _quantile(self, p: Floats) -> Floats:
        return special.gammaincinv(self.shape, p) / self.rate


@dataclass(frozen=True)
class InvGamma(PositivePrior):
    """The reciprocal of a gamma with this shape and with rate `scale`."""

    shape: float
    scale: float
    name = "invgamma"
    positive = ("shape", "scale")
    width = "scale"

    @property
    def tail_rate(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        constant = self.shape * math.log(self.scale) - math.lgamma(self.shape)
        return np.where(x > 0, constant - (self.shape + 1) * np.log(x) - self.scale / x, -np.inf)

    def _cdf(self, x: Floats) -> Floats:
        return special.gammaincc(self.shape, self.scale / x)

    def _quantile(self, p: Floats) -> Floats:
        return self.scale / special.gammainccinv(self.shape, p)
