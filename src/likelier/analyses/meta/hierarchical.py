"""Two arms whose study risks are each normal round a location θ, truncated to [0, 1]."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import special

from likelier.analyses.compare.fit import risk_parameters
from likelier.analyses.questions.effect import Refit
from likelier.analyses.questions.scales import contrasts_in
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats, Ints
from likelier.core.contrasts import contrasts, independent_joint, risk_columns
from likelier.core.errors import PriorError
from likelier.core.joint import LATTICE_SIZE, Joint
from likelier.core.logs import log_normal_density, log_sum_exp
from likelier.core.marginals import GridMarginal, Marginal, PointsMarginal, Transformed
from likelier.core.priors import HalfNormal, Point, Prior, RiskPrior
from likelier.data.studies import TwoArms
from likelier.inference.hierarchical.curves import RiskCurves
from likelier.inference.hierarchical.grids import Coordinate, Windows, hunt, peak_shape
from likelier.inference.hierarchical.lattices import Lattice, tabulate
from likelier.inference.hierarchical.marginals import free_mean_marginal, spread_marginal
from likelier.inference.hierarchical.points import even_points, mean_and_spread
from likelier.inference.hierarchical.posterior import TOLERANCE, Posterior, integrate
from likelier.inference.hierarchical.prediction import new_study_marginal
from likelier.results.parameter import Parameter

ARMS = ("treatment", "control")

DEFAULT_SIGMA = HalfNormal(0.1)

_AVERAGE_POINTS = 28_657
_NEEDLE = 2000  # of the grid's finest steps, across the 95% interval
_RESOLUTION = 1e-8  # each arm's grid stops where its density is this small


@dataclass(frozen=True, eq=False)
class HierarchicalArms:
    posteriors: tuple[Posterior, ...]
    _shared_likelihood: dict[float, float] = field(default_factory=dict)

    @classmethod
    def of(cls, data: TwoArms, treatment: RiskPrior, control: RiskPrior, sigma: Prior) -> Self:
        if not (treatment.proper and control.proper):
            raise PriorError("this model has no posterior under a beta prior with a shape of 0")
        arms = (
            (RiskCurves.of(data.events_treatment, data.n_treatment), treatment),
            (RiskCurves.of(data.events_control, data.n_control), control),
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
        location = Coordinate.of(prior)
        log_density = partial(self._log_shared_density, location)
        lattice, (y,) = tabulate(log_density, self._shared_lattice, location.limits)
        return float(log_sum_exp(y + lattice.log_weights))

    @cached_property
    def _shared_lattice(self) -> Lattice:
        """One start for every prior, so that they share their nodes."""
        location = self.posteriors[0].mean
        ends = np.array([_location(posterior).interval() for posterior in self.posteriors])
        centre, reach = ends.mean(keepdims=True)[0], np.ptp(ends, keepdims=True)[0]
        start = Windows(centre - 2 * reach, centre, reach / 2, centre + 2 * reach)

        def log_density(_: Ints, x: Floats) -> Floats:
            return self._log_shared_density(location, x[0])

        window, x, y = hunt(log_density, start, 15, location.limits)
        (peak,), (width,) = peak_shape(x, y)
        return Lattice.over(window.lower[0], peak, 3 * width, window.upper[0], 0.17)

    def _log_shared_density(self, location: Coordinate, x: Floats) -> Floats:
        # Nearer to 0 or 1 than this, no count can tell one location from another.
        risks = location.forward(np.clip(x, -40, 36)).tolist()
        return (np.array([*map(self._log_likelihood, risks)]) + location.log_prior(x))[None]

    def _log_likelihood(self, location: float) -> float:
        if location not in self._shared_likelihood:
            arms = [posterior.refit(Point(location)) for posterior in self.posteriors]
            self._shared_likelihood[location] = sum(arm.log_evidence for arm in arms)
        return self._shared_likelihood[location]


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


def _location(posterior: Posterior) -> Marginal:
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
