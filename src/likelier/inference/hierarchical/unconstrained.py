"""A parameter and its prior on a scale without bounds, where its posterior is smooth."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from likelier.core.arrays import Floats
from likelier.core.priors import Prior, RiskPrior
from likelier.core.transforms import Transform

_EPSILON = 2.3e-16  # just over the spacing of floating-point numbers at 1


@dataclass(frozen=True)
class Unconstrained(Transform):
    """A parameter with its prior, on a scale without bounds: itself, a log or a logit."""

    prior: Prior
    lower: float
    upper: float

    @classmethod
    def of(cls, prior: Prior) -> Self:
        return cls(prior, *prior.support)

    @property
    def is_fixed(self) -> bool:
        return self.lower == self.upper

    @property
    def is_bounded(self) -> bool:
        return self.lower > -np.inf or self.upper < np.inf

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range in which values can be told from the bounds, and have finite squares."""
        if isinstance(self.prior, RiskPrior):  # whose density is known in the log odds itself
            return -1e9, 1e9
        width = self.upper - self.lower
        unit = width if math.isfinite(width) else 1.0
        near = [math.log(max(abs(b) * _EPSILON / unit, 1e-87)) for b in (self.lower, self.upper)]
        if math.isfinite(self.lower):
            return near[0], -near[1] if math.isfinite(self.upper) else 60.0
        return (-60.0, -near[1]) if math.isfinite(self.upper) else (-1e30, 1e30)

    def forward(self, x: Floats) -> Floats:
        if self.is_fixed:
            return np.full_like(x, self.lower)
        if math.isfinite(self.lower) and math.isfinite(self.upper):
            return self.lower + (self.upper - self.lower) * expit(x)
        if math.isfinite(self.lower):
            return self.lower + np.exp(x)
        return self.upper - np.exp(-x) if math.isfinite(self.upper) else x

    def inverse(self, y: Floats) -> Floats:
        """Infinite at the bounds and beyond them."""
        if not self.is_bounded:
            return y
        value = np.clip(y, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            if math.isfinite(self.lower) and math.isfinite(self.upper):
                return logit((value - self.lower) / (self.upper - self.lower))
            if math.isfinite(self.lower):
                return np.log(value - self.lower)
            return -np.log(self.upper - value)

    def log_slope(self, x: Floats) -> Floats:
        if self.is_fixed:
            return np.zeros_like(x)
        if math.isfinite(self.lower) and math.isfinite(self.upper):
            return np.log(self.upper - self.lower) + log_expit(x) + log_expit(-x)
        if math.isfinite(self.lower):
            return x
        return -x if math.isfinite(self.upper) else np.zeros_like(x)

    def log_prior(self, x: Floats) -> Floats:
        if self.is_fixed:
            return np.zeros_like(x)
        if isinstance(self.prior, RiskPrior):
            return self.prior.log_odds.log_density(x)
        log_prior = np.maximum(self.prior.logpdf(self.forward(x)), -1e200)
        return log_prior + self.log_slope(x) if self.is_bounded else log_prior
