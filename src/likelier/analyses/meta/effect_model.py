"""The `random` and `common` models: each study has its own effect, or all share one."""

from dataclasses import dataclass, field, replace

import numpy as np

from likelier.analyses.meta.cautions import accuracy_notes, data_notes
from likelier.analyses.meta.effect_fit import EffectFit
from likelier.analyses.meta.frequentist import typical_variance
from likelier.analyses.meta.review import Review
from likelier.analyses.meta.study_data import data_fingerprint, data_values
from likelier.analyses.questions.effect import Effect, Refit
from likelier.analyses.questions.scales import SCALES
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.core.marginals import Marginal
from likelier.core.measures import MEASURES
from likelier.core.priors import Point, Prior
from likelier.core.transforms import EXP, RiskDifferenceAt, RiskRatioAt, Transform
from likelier.inference.hierarchical.marginals import mean_marginal, spread_marginal
from likelier.inference.hierarchical.posterior import Posterior, integrate
from likelier.inference.hierarchical.prediction import (
    new_study_marginal,
    new_study_ratio_moments,
)
from likelier.results.fit import EvidenceBasis, fingerprint
from likelier.results.parameter import Parameter


def fit_effects(review: Review, model: str, wording: Wording, level: float) -> EffectFit:
    posterior = integrate(review.curves, review.prior_effect, review.prior_tau)
    parameters = _effect_parameters(review, posterior) | _spread_parameters(review, posterior)
    data, risk = review.data, review.control_risk
    return EffectFit(
        analysis="meta",
        model=model,
        method="quadrature",
        review=review,
        posterior=posterior,
        wording=wording,
        parameters=parameters,
        priors=review.priors,
        data=data_values(data)
        | {
            "measure": review.measure.name,
            "likelihood": "binomial" if review.is_exact else "normal",
        }
        | ({} if risk is None else {"baseline_risk": risk}),
        outcome=data.outcome,
        event_is=wording.event_is,
        level=level,
        lead=review.measure.key,
        log_evidence=log_evidence(review, posterior),
        evidence_basis=_evidence_basis(review),
        numerical_error=posterior.error,
        remarks=[
            *accuracy_notes(posterior.error),
            *data.notes,
            *review.notes,
            *data_notes(review, wording),
        ],
    )


def effect_of(fit: EffectFit) -> Effect:
    """What tests and sensitivity analyses need."""
    review, measure = fit.review, fit.review.measure
    assert measure.scale is not None  # single arms have no effect to ask about
    return Effect(
        contrasts={key: fit[SCALES[key].parameter] for key in _contrast_transforms(review)},
        refit=_Refits(review, fit.posterior),
        measure=replace(MEASURES[measure.scale.key], prior_unit=measure.prior_unit),
        prior=review.prior_effect,
        tau_prior=review.prior_tau,
        control_risk=review.control_risk,
    )


def log_evidence(review: Review, posterior: Posterior) -> float | None:
    """None under an improper prior, whose arbitrary height it would carry."""
    priors = posterior.mean.prior, posterior.spread.prior, review.prior_baseline
    return posterior.log_evidence if all(prior.proper for prior in priors if prior) else None


@dataclass
class _Refits:
    """The posterior under other priors. A new prior on the effect reuses the rows already made."""

    review: Review
    first: Posterior
    by_tau: dict[Prior, Posterior] = field(default_factory=dict)

    def __call__(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        tau_prior = tau_prior or self.review.prior_tau
        posterior = self.by_tau.get(tau_prior, self.first).refit(prior, tau_prior)
        evidence = log_evidence(self.review, posterior)
        if isinstance(prior, Point):
            return Refit(evidence)
        if tau_prior != self.review.prior_tau:
            self.by_tau.setdefault(tau_prior, posterior)
        return Refit(evidence, _contrasts(self.review, mean_marginal(posterior)))


def _contrast_transforms(review: Review) -> dict[str, Transform]:
    """By scale, the map from the model's mean to each way of stating the effect."""
    measure, risk = review.measure, review.control_risk
    transforms = {measure.scale.key: measure.transform} if measure.scale else {}
    if risk is not None:
        transforms |= {"rd": RiskDifferenceAt(risk), "rr": RiskRatioAt(risk)}
    return transforms


def _contrasts(review: Review, mean: Marginal) -> dict[str, Marginal]:
    return {key: mean.transform(to) for key, to in _contrast_transforms(review).items()}


def _effect_parameters(review: Review, posterior: Posterior) -> dict[str, Parameter]:
    measure, mean = review.measure, mean_marginal(posterior)
    parameters = {
        SCALES[key].parameter: SCALES[key].parameter_of(marginal)
        for key, marginal in _contrasts(review, mean).items()
    }
    parameters[measure.key] = measure.parameter(measure.natural(mean))
    linear = Parameter(mean, measure.linear_name.capitalize(), null=measure.linear_null)
    return parameters | ({} if measure.linear in parameters else {measure.linear: linear})


def _spread_parameters(review: Review, posterior: Posterior) -> dict[str, Parameter]:
    if review.prior_tau == Point(0):
        return {}
    measure, new = review.measure, new_study_marginal(posterior)
    natural = measure.natural(new)
    if measure.transform == EXP:
        natural = new.transform(EXP, new_study_ratio_moments(posterior))
    points = " (% points)" if measure.unit == "difference" else ""
    label = f"{measure.name.capitalize()} in a new study{points}"
    parameters = {f"{measure.key}_new_study": measure.parameter(natural, label)}
    if measure.linear == "effect" and measure.key != "effect":
        label = f"{measure.linear_name.capitalize()} in a new study"
        parameters["effect_new_study"] = Parameter(new, label, null=0.0)
    if posterior.spread.is_fixed:
        return parameters
    tau = spread_marginal(posterior)
    unit = measure.unit if measure.unit == "difference" else "plain"
    parameters["tau"] = Parameter(tau, f"Heterogeneity τ{points}", unit)
    if variance := typical_variance(review.observed):
        parameters["i_squared"] = Parameter(tau.transform(ISquared(variance)), "I²", "risk")
    return parameters


def _evidence_basis(review: Review) -> EvidenceBasis:
    if not review.is_exact:  # the likelihood is of the estimates, whatever they came from
        return EvidenceBasis(fingerprint(review.curves.estimate, review.curves.error))
    vague = {"baseline": str(review.prior_baseline)} if review.prior_baseline else {}
    return EvidenceBasis(data_fingerprint(review.data), vague)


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
