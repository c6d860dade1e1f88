"""Two arms whose study risks are each normal round a location θ, truncated to [0, 1]."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from likelier.analyses.compare.fit import risk_parameters
from likelier.analyses.questions.effect import Refit, contrasts_in
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.joint import LATTICE_SIZE, Joint
from likelier.core.logs import log_normal_density
from likelier.core.marginals import GridMarginal, Marginal, PointsMarginal, Transformed
from likelier.core.priors import Prior, RiskPrior
from likelier.data.studies import TwoArms
from likelier.inference.contrasts import contrasts, independent_joint, risk_columns
from likelier.inference.hierarchical import (
    TOLERANCE,
    RandomEffectsPosterior,
    RiskLikelihoods,
    SharedMean,
    free_mean_marginal,
    integrate,
    mean_and_spread,
    new_study_marginal,
    spread_marginal,
)
from likelier.inference.importance import even_points
from likelier.results.parameter import Parameter

ARMS = ("treatment", "control")

_AVERAGE_POINTS = 28_657  # enough for the average risks' probabilities to about 1e-3
_NEEDLE = 2000  # of the grid's finest steps, across the 95% interval
_RESOLUTION = 1e-8  # each arm's grid stops where its density is this small


@dataclass(frozen=True, eq=False)
class HierarchicalArms:
    posteriors: tuple[RandomEffectsPosterior, ...]

    @classmethod
    def of(cls, data: TwoArms, treatment: RiskPrior, control: RiskPrior, sigma: Prior) -> Self:
        if not (treatment.proper and control.proper):
            raise PriorError("this model has no posterior under a beta prior with a shape of 0")
        arms = (
            (RiskLikelihoods.of(data.events_treatment, data.n_treatment), treatment),
            (RiskLikelihoods.of(data.events_control, data.n_control), control),
        )
        # The two arms' errors add up.
        return cls(tuple(integrate(*arm, sigma, tolerance=TOLERANCE / 2) for arm in arms))

    @property
    def log_evidence(self) -> float:
        return sum(posterior.log_evidence for posterior in self.posteriors)

    def contrasts(self) -> dict[str, Marginal]:
        return _contrasts(*map(_location, self.posteriors))

    def parameters(self, wording: Wording) -> dict[str, Parameter]:
        parameters = risk_parameters(self.contrasts(), wording)
        # Each arm's points come from the same unit square, and then are paired off evenly.
        square = even_points(_AVERAGE_POINTS, 2)
        averages = [np.sort(_average(*mean_and_spread(p, *square))) for p in self.posteriors]
        gaps = averages[0] - np.interp(square[1], square[0], averages[1])
        new = [new_study_marginal(posterior) for posterior in self.posteriors]
        for i, name in enumerate((wording.treatment, wording.control)):
            arm, posterior = ARMS[i], self.posteriors[i]
            risks = {
                f"risk_{arm}": (parameters[f"risk_{arm}"].marginal, "Location θ"),
                f"average_risk_{arm}": (PointsMarginal(averages[i], bounds=(0, 1)), "Average risk"),
                f"risk_{arm}_new_study": (new[i], "New study"),
            }
            if not posterior.spread.is_fixed:
                risks[f"sigma_{arm}"] = spread_marginal(posterior), "Spread σ"
            for key, (marginal, label) in risks.items():
                parameters[key] = Parameter(marginal, f"{label}, {name}", "risk")
        differences = {
            "risk_difference": (parameters["risk_difference"].marginal, "Difference in θ"),
            "average_risk_difference": (PointsMarginal(gaps, bounds=(-1, 1)), "Average difference"),
            "risk_difference_new_study": (difference(*new), "New study's difference"),
        }
        for key, (marginal, label) in differences.items():
            parameters[key] = Parameter(marginal, f"{label} (% points)", "difference", 0.0)
        return parameters

    def joint(self) -> Joint:
        cube = even_points(LATTICE_SIZE, 6)
        columns, log_odds = {}, []
        for i, (arm, posterior) in enumerate(zip(ARMS, self.posteriors, strict=True)):
            location, sigma = mean_and_spread(posterior, cube[2 + i], cube[i])
            log_odds.append(special.logit(location))
            below, above = special.ndtr(-location / sigma), special.ndtr((1 - location) / sigma)
            z = special.ndtri(below + cube[4 + i] * (above - below))
            columns[f"risk_{arm}_new_study"] = location + sigma * z
            columns[f"average_risk_{arm}"] = _average(location, sigma)
            columns[f"sigma_{arm}"] = sigma
        for name in ("average_risk_{}", "risk_{}_new_study"):
            first, second = (columns[name.format(arm)] for arm in ARMS)
            columns[name.format("difference")] = first - second
        return Joint(risk_columns(*log_odds) | columns, sampled=False)

    def separate(self, treatment: RiskPrior, control: RiskPrior) -> Refit:
        first, second = self.posteriors
        arms = HierarchicalArms((first.refit(treatment), second.refit(control)))
        return Refit(arms.log_evidence, contrasts_in(arms.contrasts()))

    def shared(self, prior: RiskPrior) -> float:
        """The log evidence when both arms have one location, and each its own spread."""
        return self._shared_mean.log_evidence(prior)

    @cached_property
    def _shared_mean(self) -> SharedMean:
        return SharedMean(self.posteriors)


def difference(treatment: Marginal, control: Marginal) -> Marginal:
    """The difference of two independent risks that were tabulated as log odds."""
    assert isinstance(treatment, Transformed) and isinstance(control, Transformed)
    return _contrasts(treatment.base, control.base)["risk_difference"]


def _contrasts(treatment: Marginal, control: Marginal) -> dict[str, Marginal]:
    marginals = contrasts(treatment, control)
    names = ("risk_difference", "risk_ratio", "odds_ratio")
    for name in names:
        marginals[name].resolution = _RESOLUTION
    # A few huge studies that agree leave a needle on a broad base, which defeats quadrature along
    # a curve. Points placed by each arm's quantiles do not mind it.
    if _has_needle(treatment) or _has_needle(control):
        columns = independent_joint(treatment, control).columns
        for name in names:
            marginals[name] = PointsMarginal(columns[name], moments=marginals[name].moments)
    return marginals


def _has_needle(log_odds: Marginal) -> bool:
    assert isinstance(log_odds, GridMarginal)
    return bool(np.ptp(log_odds.interval()) > _NEEDLE * np.diff(log_odds.nodes).min())


def _location(posterior: RandomEffectsPosterior) -> Marginal:
    """The log odds of θ."""
    log_odds, prior = free_mean_marginal(posterior), posterior.mean.prior
    # With any spread the likelihood stays positive as θ nears 0 or 1, so the prior sets the tails.
    assert isinstance(prior, RiskPrior)
    log_odds.tail_rates = prior.log_odds.tail_rates
    return log_odds


def _average(location: Floats, sigma: Floats) -> Floats:
    """The mean of the truncated normal."""
    ends = np.array([-location, 1 - location]) / sigma
    heights = np.exp(log_normal_density(ends))
    return location + sigma * (heights[0] - heights[1]) / np.diff(special.ndtr(ends), axis=0)[0]
