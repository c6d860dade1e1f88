"""Priors for standard deviations and other quantities that cannot be negative."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.logs import log_normal_density
from likelier.core.priors.base import Prior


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
