"""Priors stated in terms of risks."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.marginals import LogitBeta, Marginal, mixture
from likelier.core.measures import ODDS_RATIO, RISK_DIFFERENCE, RISK_RATIO, RiskContrast
from likelier.core.priors.base import Prior, Truncated
from likelier.core.priors.mixture import MixedPrior


@dataclass(frozen=True)
class RiskPrior(Prior):
    """A beta distribution or a mixture of them, which binomial counts update in closed form."""

    @property
    def components(self) -> tuple[tuple[float, "Beta"], ...]:
        """Each beta with its weight."""
        raise NotImplementedError

    def widened(self, factor: float) -> "RiskPrior":
        """The same means, from 1 / factor² times as many imagined patients."""
        raise NotImplementedError

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def proper(self) -> bool:
        return all(beta.a > 0 and beta.b > 0 for _, beta in self.components)

    @cached_property
    def log_odds(self) -> Marginal:
        """The same prior on the log odds of the risk."""
        if not self.proper:
            raise PriorError(f"{self} is improper; give shapes above zero, such as beta(0.5, 0.5)")
        weights, betas = zip(*self.components, strict=True)
        return mixture(np.log(weights), [LogitBeta(beta.a, beta.b) for beta in betas])

    def _logpdf(self, x: Floats) -> Floats:
        terms = [
            math.log(weight)
            + special.xlogy(beta.a - 1, x)
            + special.xlog1py(beta.b - 1, -x)
            - (special.betaln(beta.a, beta.b) if beta.proper else 0.0)
            for weight, beta in self.components
        ]
        return np.logaddexp.reduce(terms)

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(self.log_odds.cdf(special.logit(x)))

    def _quantile(self, p: Floats) -> Floats:
        return special.expit(self.log_odds.quantile(p))


@dataclass(frozen=True)
class Beta(RiskPrior):
    """As if `a` events and `b` non-events had been seen. A shape of zero is improper."""

    a: float
    b: float
    name = "beta"

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.a, self.b) < 0:
            raise PriorError(f"{self}: a shape cannot be negative; beta(1, 1) is uniform")
        if any(0 < shape < 1e-6 for shape in (self.a, self.b)):
            raise PriorError(f"{self}: a shape must be 0, or at least 1e-6")

    @property
    def components(self) -> tuple[tuple[float, "Beta"], ...]:
        return ((1.0, self),)

    def widened(self, factor: float) -> "Beta":
        return Beta(self.a / factor**2, self.b / factor**2)


@dataclass(frozen=True)
class BetaMixture(MixedPrior, RiskPrior):
    """Such as a historical prior with a vague part."""

    betas: tuple[Beta, ...]
    family = Beta


@dataclass(frozen=True)
class OnMeasure(Prior):
    """`prior`, marked as being on the linear scale of one effect measure, which it selects."""

    prior: Prior
    measure: ClassVar[RiskContrast]

    def text(self, exact: bool = False) -> str:
        return f"{self.measure.key}:{self.prior.text(exact)}"


class OnLogRiskRatio(OnMeasure):
    """A prior on the log risk ratio."""

    measure = RISK_RATIO


class OnRiskDifference(OnMeasure):
    """A prior on the risk difference, as a proportion. Any part beyond -1 or 1 is cut off."""

    measure = RISK_DIFFERENCE


@dataclass(frozen=True)
class AtControlRisk(Prior):
    """The prior on the log odds ratio that `stated` amounts to when the control risk is known.

    Effects that would take the treated risk past 0 or 1 are cut off.
    """

    stated: OnMeasure
    control_risk: float

    def text(self, exact: bool = False) -> str:
        return self.stated.text(exact)

    def _effect(self, log_odds_ratio: Floats) -> Floats:
        control = special.logit(self.control_risk)
        return self.stated.measure.between(control + log_odds_ratio, control)

    def _log_odds_ratio(self, effect: Floats) -> Floats:
        measure = self.stated.measure
        through = ODDS_RATIO.at_control_risk(self.control_risk)[measure.key]
        return through.inverse(measure.transform.forward(effect))

    @cached_property
    def _possible(self) -> Truncated:
        return Truncated(self.stated.prior, *self._effect(np.array([-math.inf, math.inf])).tolist())

    @property
    def support(self) -> tuple[float, float]:
        (low, high), possible = self.stated.prior.support, self._possible
        with np.errstate(divide="ignore"):
            ends = self._log_odds_ratio(np.array(possible.support))
        return (
            ends[0] if low > possible.low else -math.inf,
            ends[1] if high < possible.high else math.inf,
        )

    @property
    def proper(self) -> bool:
        return self.stated.prior.proper

    @property
    def tail_rate(self) -> float:
        # The treated risk nears 1 exponentially fast, which gives a tail of rate 1.
        return min(self.stated.prior.tail_rate, 1.0)

    def widened(self, factor: float) -> Prior:
        wider = replace(self.stated, prior=self.stated.prior.widened(factor))
        return replace(self, stated=wider)

    def mass(self, low: float, high: float) -> float:
        return self._possible.mass(*self._effect(np.array([low, high])))

    def _logpdf(self, x: Floats) -> Floats:
        log_slope = self.stated.measure.log_link_slope(special.logit(self.control_risk) + x)
        return self._possible.logpdf(self._effect(x)) + log_slope

    def _cdf(self, x: Floats) -> Floats:
        return self._possible.cdf(self._effect(x))

    def _quantile(self, p: Floats) -> Floats:
        return self._log_odds_ratio(self._possible.quantile(p))


@dataclass(frozen=True)
class OnLogOdds(Prior):
    """A beta prior for a risk, as a prior for its log odds."""

    risk: RiskPrior

    def __post_init__(self) -> None:
        if not self.risk.proper:
            raise PriorError(
                f"{self.risk} is improper; give shapes above zero, like beta(0.5, 0.5)"
            )

    def text(self, exact: bool = False) -> str:
        return self.risk.text(exact)

    @property
    def components(self) -> tuple[tuple[float, Prior], ...]:
        return tuple((weight, OnLogOdds(beta)) for weight, beta in self.risk.components)

    def widened(self, factor: float) -> Prior:
        return OnLogOdds(self.risk.widened(factor))

    @property
    def tail_rate(self) -> float:
        return min(self.risk.log_odds.tail_rates)

    def _logpdf(self, x: Floats) -> Floats:
        return self.risk.log_odds.log_density(x)

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(self.risk.log_odds.cdf(x))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.risk.log_odds.quantile(p))
