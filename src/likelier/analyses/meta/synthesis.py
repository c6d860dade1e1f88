"""What a model finds from its studies: the posteriors that are reported, drawn and questioned."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from likelier.analyses.meta.model import NO_HETEROGENEITY, MetaModel
from likelier.analyses.questions.effect import Effect, Refit, parameter_of
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.core.joint import LATTICE_SIZE, Joint
from likelier.core.marginals import Marginal
from likelier.core.measures import MEASURES, EffectMeasure, RiskContrast
from likelier.core.notes import Note
from likelier.core.priors import OnLogOdds, Point, Prior
from likelier.core.transforms import EXP, Transform
from likelier.data.studies import Studies
from likelier.inference.frequentist import typical_variance
from likelier.inference.hierarchical import (
    RandomEffectsPosterior,
    mean_and_spread,
    mean_marginal,
    new_study_marginal,
    new_study_ratio_moments,
    spread_marginal,
    study_estimates,
    study_marginals,
)
from likelier.results.charts import Forest, Interval
from likelier.results.parameter import Parameter
from likelier.results.sections import Section


@dataclass(frozen=True, eq=False)
class Synthesis:
    model: MetaModel
    posterior: RandomEffectsPosterior
    wording: Wording
    level: float

    @property
    def measure(self) -> EffectMeasure:
        return self.model.measure

    @property
    def studies(self) -> Studies:
        return self.model.studies

    @property
    def prior_tau(self) -> Prior:
        """The one used, which for a single study need not be the model's."""
        return self.posterior.spread.prior

    @property
    def has_spread(self) -> bool:
        return self.prior_tau != NO_HETEROGENEITY

    @property
    def priors(self) -> dict[str, Prior]:
        effect = self.model.prior_effect
        priors = {
            "risk" if isinstance(effect, OnLogOdds) else "effect": effect,
            "tau": self.prior_tau if self.has_spread else None,
            "baseline": self.model.prior_baseline,
        }
        return {name: prior for name, prior in priors.items() if prior}

    @cached_property
    def mean(self) -> Marginal:
        """On the linear scale."""
        return mean_marginal(self.posterior)

    @property
    def overall(self) -> Parameter:
        return self.parameters[self.measure.parameter]

    @property
    def new_study(self) -> Parameter | None:
        return self.parameters.get(f"{self.measure.parameter}_new_study")

    @property
    def tau(self) -> Parameter | None:
        """None where it is fixed."""
        return self.parameters.get("tau")

    @property
    def typical_tau(self) -> float:
        return self.tau.marginal.median if self.tau else float(self.posterior.spreads[0])

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        measure = self.measure
        found: dict[str, Parameter] = {}
        for key, marginal in self._contrasts.items():
            stated = measure if key == measure.key else MEASURES[key]
            found.setdefault(stated.parameter, parameter_of(stated, marginal))
        found.setdefault(measure.linear_parameter, linear_parameter(measure, self.mean))
        return found | (self._spread_parameters() if self.has_spread else {})

    def _spread_parameters(self) -> dict[str, Parameter]:
        measure, new = self.measure, new_study_marginal(self.posterior)
        natural = measure.natural(new)
        if measure.transform == EXP:
            natural = new.transform(EXP, new_study_ratio_moments(self.posterior))
        points = " (% points)" if measure.unit == "difference" else ""
        label = f"{measure.name.capitalize()} in a new study{points}"
        found = {f"{measure.parameter}_new_study": parameter_of(measure, natural, label)}
        if measure.linear_parameter == "effect":
            found.setdefault("effect_new_study", linear_parameter(measure, new, " in a new study"))
        if self.posterior.spread.is_fixed:
            return found
        tau = spread_marginal(self.posterior)
        found["tau"] = on_linear_scale(measure, tau, "Heterogeneity τ")
        if self._i_squared:
            found["i_squared"] = Parameter(tau.transform(self._i_squared), "I²", "risk")
        return found

    @cached_property
    def _i_squared(self) -> Transform | None:
        variance = typical_variance(self.model.observed)
        return ISquared(variance) if variance else None

    @cached_property
    def study_posteriors(self) -> dict[str, Marginal]:
        """Each study's own true value, shrunk towards the others'; the common one without τ."""
        if not self.has_spread:
            return dict.fromkeys(self.studies.labels, self.overall.marginal)
        found = zip(self.studies.labels, study_marginals(self.posterior), strict=True)
        return {label: self.measure.natural(linear) for label, linear in found if linear}

    @cached_property
    def study_intervals(self) -> list[Interval | None]:
        """Their medians and intervals, found far more quickly."""
        if not self.has_spread:
            return [interval_of(self.overall.marginal, self.level)] * len(self.studies)
        with np.errstate(over="ignore"):
            values = self.measure.transform.forward(study_estimates(self.posterior, self.level))
        return intervals_in(values)

    def effect(self) -> Effect:
        """What tests and sensitivity analyses need."""
        model, observed = self.model, self.model.observed
        information = float((observed.error[observed.exists] ** -2).sum())
        patients = self.studies.participants
        spreads = ", with the same prior on τ for either ratio and otherwise the default"
        spreads *= self.has_spread
        # Sampling by outcome changes every measure but the odds ratio.
        has_others = self.studies.as_two_arms is not None and model.prevalence is None
        return Effect(
            contrasts=self._contrasts,
            refit=_Refits(model, self.posterior),
            measure=self.measure,
            on=self._on if has_others else None,
            other_measures="For a prior on another measure, the studies were combined on that "
            f"measure{spreads}. A ratio was restated on other scales at the control risk.",
            prior=model.prior_effect,
            is_prior_chosen=bool(model.given & {"prior_effect", "prior_risk"}),
            tau_prior=self.prior_tau,
            control_risk=model.control_risk,
            outcome=self.studies.outcome,
            patient_variance=patients / information if patients and information else None,
        )

    def _on(self, measure: RiskContrast) -> Effect:
        model = self.model.on(measure)
        return replace(self, model=model, posterior=model.posterior()).effect()

    @cached_property
    def _contrasts(self) -> dict[str, Marginal]:
        return _contrasts(self.model, self.mean)

    @np.errstate(over="ignore")
    def joint(self) -> Joint:
        from likelier.inference.importance import even_points  # imports numpy.random

        measure = self.measure
        first, second, third = even_points(LATTICE_SIZE, 3)
        mean, tau = mean_and_spread(self.posterior, first, second)
        columns = {measure.parameter: measure.transform.forward(mean)}
        columns[measure.linear_parameter] = mean
        for key, restated in self.model.restatements.items():
            columns[MEASURES[key].parameter] = restated.forward(mean)
        if self.has_spread:
            new = self.model.likelihoods.population_quantile(mean, tau, third)
            columns |= {"tau": tau, "effect_new_study": new}
            columns[f"{measure.parameter}_new_study"] = measure.transform.forward(new)
        if self._i_squared:
            columns["i_squared"] = self._i_squared.forward(tau)
        return Joint({name: columns[name] for name in self.parameters}, sampled=False)


@dataclass(frozen=True)
class FurtherAnalysis:
    """A section such as the subgroups, with what else it brings to the fit."""

    section: Section | None
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    priors: Mapping[str, Prior] = field(default_factory=dict)
    notes: Sequence[Note] = ()
    forest: Callable[[], Forest] | None = None


@dataclass
class _Refits:
    """The posterior under other priors. A new prior on the effect reuses the rows already made."""

    model: MetaModel
    first: RandomEffectsPosterior
    by_tau: dict[Prior, RandomEffectsPosterior] = field(default_factory=dict)

    def __call__(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        tau_prior = tau_prior or self.first.spread.prior
        posterior = self.by_tau.get(tau_prior, self.first).refit(prior, tau_prior)
        evidence = self.model.log_evidence(posterior)
        if isinstance(prior, Point):
            return Refit(evidence)
        if tau_prior != self.first.spread.prior:
            self.by_tau.setdefault(tau_prior, posterior)
        return Refit(evidence, _contrasts(self.model, mean_marginal(posterior)))


def _keys(measure: EffectMeasure) -> list[str]:
    """A hazard ratio can also be asked about as `ratio`, and a mean difference as `effect`."""
    return list(dict.fromkeys([measure.key, *MEASURES.keys() & {measure.parameter}]))


def _contrasts(model: MetaModel, mean: Marginal) -> dict[str, Marginal]:
    """By key, the model's own measure and each that follows from it."""
    restated = {key: mean.transform(to) for key, to in model.restatements.items()}
    return dict.fromkeys(_keys(model.measure), model.measure.natural(mean)) | restated


@dataclass(frozen=True)
class ISquared(Transform):
    """From τ to its share of the variance of a typical study's estimate."""

    within: float

    def forward(self, x: Floats) -> Floats:
        return 1 - self.within / (x * x + self.within)

    def inverse(self, y: Floats) -> Floats:
        return np.sqrt(self.within * y / (1 - y))

    def log_slope(self, x: Floats) -> Floats:
        return np.log(2 * x * self.within) - 2 * np.log(x * x + self.within)


def linear_parameter(measure: EffectMeasure, linear: Marginal, where: str = "") -> Parameter:
    null = 0.0 if measure.has_null else None
    return on_linear_scale(measure, linear, measure.linear_name.capitalize() + where, null)


def on_linear_scale(
    measure: EffectMeasure, marginal: Marginal, label: str, null: float | None = None
) -> Parameter:
    """Such as τ or a slope. Beside risk differences, it is in percentage points as they are."""
    if measure.unit == "difference":
        return Parameter(marginal, f"{label} (% points)", measure.unit, null)
    return Parameter(marginal, label, null=null)


def normal_score(level: float) -> float:
    """How many standard errors an interval of this coverage reaches to each side."""
    return float(-ndtri((1 - level) / 2))


def interval_of(marginal: Marginal, level: float) -> Interval:
    lower, median, upper = marginal.estimate(level)
    return Interval(median, lower, upper)


def intervals_in(rows: Floats) -> list[Interval | None]:
    """From rows of centre, lower and upper limit, which are NaN where there is none."""
    return [None if math.isnan(row[0]) else Interval(*row) for row in rows.tolist()]


def observed_intervals(
    studies: Studies, measure: EffectMeasure, level: float
) -> list[Interval | None]:
    """Each study's own estimate and confidence interval."""
    return intervals_in(studies.confidence_intervals(measure, normal_score(level)))


def interval_values(interval: Interval | None, centre: str = "median") -> dict[str, float] | None:
    """An interval's JSON."""
    return dict(zip((centre, "lower", "upper"), interval, strict=True)) if interval else None
