"""Priors stated in terms of risks."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.marginals import LogitBeta, Marginal, mixture
from likelier.core.priors.base import Prior, Truncated
from likelier.core.transforms import RiskRatioAt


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
class BetaMixture(RiskPrior):
    """Betas with weights that sum to 1, such as a historical prior with a vague part."""

    weights: tuple[float, ...]
    betas: tuple[Beta, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(map(float, self.weights)))
        object.__setattr__(self, "betas", tuple(self.betas))
        if len(self.weights) != len(self.betas) or not 1 <= len(self.betas) <= 20:
            raise PriorError("a mixture needs 1 to 20 betas, and one weight for each")
        if not all(isinstance(beta, Beta) and beta.proper for beta in self.betas):
            raise PriorError(f"{self}: only betas with shapes above zero can be mixed")
        # Published weights are rounded, so 0.33 three times has to pass.
        if not (min(self.weights) > 0 and abs(sum(self.weights) - 1) <= 0.015):
            raise PriorError(f"{self}: the weights must be above zero and sum to 1")

    def __str__(self) -> str:
        return " + ".join(f"{w:.10g}*{b}" for w, b in zip(self.weights, self.betas, strict=True))

    @property
    def components(self) -> tuple[tuple[float, Beta], ...]:
        total = sum(self.weights)
        return tuple((w / total, b) for w, b in zip(self.weights, self.betas, strict=True))

    def widened(self, factor: float) -> "BetaMixture":
        return replace(self, betas=tuple(beta.widened(factor) for beta in self.betas))


@dataclass(frozen=True)
class OnLogRiskRatio(Prior):
    """A prior on the log odds ratio, stated as `prior` on the log risk ratio.

    The two are tied at one control risk, which the analysis supplies through `at`.
    Risk ratios that would take the treated risk past 1 are cut off.
    """

    prior: Prior
    control_risk: float | None = None

    def __str__(self) -> str:
        return f"rr:{self.prior}"

    def at(self, control_risk: float) -> "OnLogRiskRatio":
        return replace(self, control_risk=control_risk)

    @cached_property
    def _link(self) -> tuple[RiskRatioAt, Prior]:
        if self.control_risk is None:
            raise PriorError(f"{self} needs a control risk; state this prior on the log odds ratio")
        possible = Truncated(self.prior, high=-math.log(self.control_risk))
        return RiskRatioAt(self.control_risk), possible

    @property
    def support(self) -> tuple[float, float]:
        ratio, possible = self._link
        low, high = ratio.inverse(np.exp(possible.support))
        return low, high if possible.support[1] == self.prior.support[1] else math.inf

    @property
    def proper(self) -> bool:
        return self.prior.proper

    @property
    def tail_rate(self) -> float:
        # The risk ratio nears its ceiling exponentially fast, which gives a tail of rate 1.
        return min(self.prior.tail_rate, 1.0)

    def widened(self, factor: float) -> Prior:
        return replace(self, prior=self.prior.widened(factor))

    def mass(self, low: float, high: float) -> float:
        ratio, possible = self._link
        return possible.mass(*ratio.log_forward(np.array([low, high])))

    def _logpdf(self, x: Floats) -> Floats:
        ratio, possible = self._link
        log_ratio = ratio.log_forward(x)
        return possible.logpdf(log_ratio) + ratio.log_slope(x) - log_ratio

    def _cdf(self, x: Floats) -> Floats:
        ratio, possible = self._link
        return possible.cdf(ratio.log_forward(x))

    def _quantile(self, p: Floats) -> Floats:
        ratio, possible = self._link
        return ratio.inverse(np.exp(possible.quantile(p)))
