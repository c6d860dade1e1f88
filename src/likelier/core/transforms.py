"""Increasing maps from one scale of an effect to another."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from likelier.core.arrays import Floats


@dataclass(frozen=True)
class ScalarFunction:
    """A function whose mean and variance can be asked of a marginal."""

    # It grows like exp(r|x|) to the left and to the right, which decides whether moments exist.
    growth: ClassVar[tuple[float, float]] = (0.0, 0.0)

    def forward(self, x: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class Transform(ScalarFunction):
    """A strictly increasing function, so quantiles and tail probabilities carry over."""

    def inverse(self, y: Floats) -> Floats:
        raise NotImplementedError

    def log_slope(self, x: Floats) -> Floats:
        raise NotImplementedError

    def log_forward(self, x: Floats) -> Floats:
        return np.log(self.forward(x))


@dataclass(frozen=True)
class Affine(Transform):
    shift: float = 0.0
    slope: float = 1.0

    def forward(self, x: Floats) -> Floats:
        return self.shift + self.slope * x

    def inverse(self, y: Floats) -> Floats:
        return (y - self.shift) / self.slope

    def log_slope(self, x: Floats) -> Floats:
        return np.full_like(x, math.log(self.slope))


@dataclass(frozen=True)
class Exp(Transform):
    """From a log ratio to the ratio, or from log odds to odds."""

    growth = (0.0, 1.0)

    def forward(self, x: Floats) -> Floats:
        return np.exp(x)

    def inverse(self, y: Floats) -> Floats:
        return np.log(y)

    def log_slope(self, x: Floats) -> Floats:
        return x

    def log_forward(self, x: Floats) -> Floats:
        return x


@dataclass(frozen=True)
class Expit(Transform):
    """From log odds to risk."""

    def forward(self, x: Floats) -> Floats:
        return special.expit(x)

    def inverse(self, y: Floats) -> Floats:
        return special.logit(y)

    def log_slope(self, x: Floats) -> Floats:
        return special.log_expit(x) + special.log_expit(-x)

    def log_forward(self, x: Floats) -> Floats:
        return special.log_expit(x)


@dataclass(frozen=True)
class RiskRatioAt(Transform):
    """From a log odds ratio to the risk ratio at a given control risk."""

    control_risk: float

    def forward(self, x: Floats) -> Floats:
        return np.exp(self.log_forward(x))

    def inverse(self, y: Floats) -> Floats:
        treated = np.minimum(y * self.control_risk, 1.0)
        return special.logit(treated) - special.logit(self.control_risk)

    def log_slope(self, x: Floats) -> Floats:
        return EXPIT.log_slope(x + special.logit(self.control_risk)) - math.log(self.control_risk)

    def log_forward(self, x: Floats) -> Floats:
        return special.log_expit(x + special.logit(self.control_risk)) - math.log(self.control_risk)


@dataclass(frozen=True)
class RiskDifferenceAt(Transform):
    """From a log odds ratio to the risk difference at a given control risk."""

    control_risk: float

    def forward(self, x: Floats) -> Floats:
        return special.expit(x + special.logit(self.control_risk)) - self.control_risk

    def inverse(self, y: Floats) -> Floats:
        treated = np.clip(y + self.control_risk, 0.0, 1.0)
        return special.logit(treated) - special.logit(self.control_risk)

    def log_slope(self, x: Floats) -> Floats:
        return EXPIT.log_slope(x + special.logit(self.control_risk))


@dataclass(frozen=True)
class RiskDifferenceOfRatio(Transform):
    """From a log risk ratio to the risk difference at a given control risk.

    A ratio that would take the treated risk past 1 counts as one that takes it to 1.
    """

    control_risk: float

    def forward(self, x: Floats) -> Floats:
        return self.control_risk * np.expm1(np.minimum(x, -math.log(self.control_risk)))

    def inverse(self, y: Floats) -> Floats:
        return np.log1p(np.maximum(y / self.control_risk, -1.0))

    def log_slope(self, x: Floats) -> Floats:
        return x + math.log(self.control_risk)


@dataclass(frozen=True)
class RiskDifferenceOfHazards(Transform):
    """From a log hazard ratio to the difference in risk by the time of a given control risk."""

    control_risk: float

    @property
    def _hazard(self) -> float:
        return -math.log1p(-self.control_risk)

    def forward(self, x: Floats) -> Floats:
        return -np.expm1(-self._hazard * np.exp(np.minimum(x, 700))) - self.control_risk

    @np.errstate(divide="ignore")
    def inverse(self, y: Floats) -> Floats:
        return np.log(-np.log1p(-np.clip(y + self.control_risk, 0.0, 1.0)) / self._hazard)

    def log_slope(self, x: Floats) -> Floats:
        return x + math.log(self._hazard) - self._hazard * np.exp(np.minimum(x, 700))


@dataclass(frozen=True)
class ReciprocalOdds(ScalarFunction):
    """From log odds to 1 / odds, which is also 1 / risk - 1."""

    growth = (1.0, 0.0)

    def forward(self, x: Floats) -> Floats:
        return np.exp(-x)


IDENTITY, EXP, EXPIT, RECIPROCAL_ODDS = Affine(), Exp(), Expit(), ReciprocalOdds()
