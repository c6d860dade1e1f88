"""The `pooled` and `hierarchical` models: each arm on its own, across studies, then contrasted."""

from dataclasses import replace
from functools import partial

import numpy as np

from likelier.analyses.compare.arms import BetaArms
from likelier.analyses.compare.fit import risk_parameters
from likelier.analyses.compare.linked import LinkedArms, refit_of
from likelier.analyses.meta.arms_fit import ArmsFit
from likelier.analyses.meta.cautions import accuracy_notes
from likelier.analyses.meta.hierarchical import DEFAULT_SIGMA, HierarchicalArms
from likelier.analyses.meta.options import Settings
from likelier.analyses.meta.sections.risk_priors import hierarchical_sensitivity
from likelier.analyses.meta.study_data import data_fingerprint, data_values
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.effect import Effect, SeparateRisks
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import contrasts_in
from likelier.analyses.questions.wording import Wording
from likelier.core.contrasts import contrasts, independent_joint
from likelier.core.errors import PriorError
from likelier.core.notes import Note
from likelier.core.priors import Beta, Point, Prior, RiskPrior, risk_prior, spread_prior
from likelier.core.priors.roles import DEFAULT_BASELINE
from likelier.data.counts import Counts
from likelier.data.studies import TwoArms
from likelier.inference.hierarchical.curves import Binomials
from likelier.results.fit import EvidenceBasis

_ACROSS = (
    "This model compares the arms across studies, not within them, which can mislead when studies "
    "differ in risk or in allocation. --model random does not."
)


def fit_arms(data: TwoArms, settings: Settings, questions: Questions, wording: Wording) -> ArmsFit:
    each = risk_prior(settings.prior_risk or Beta(1, 1), "--prior-risk")
    own = risk_prior(settings.prior_control or each, "--prior-control")
    priors: dict[str, Prior] = {"risk_treatment": each, "risk_control": own}
    sigma: Prior = Point(0)
    if settings.model == "hierarchical":
        priors["sigma"] = sigma = _sigma_prior(settings)
    make_fit = partial(
        ArmsFit,
        analysis="meta",
        model=settings.model,
        method="quadrature",
        studies_read=data,
        wording=wording,
        priors=priors,
        data=data_values(data),
        outcome=data.outcome,
        event_is=wording.event_is,
        level=questions.level,
        lead="odds_ratio",
        evidence_basis=EvidenceBasis(data_fingerprint(data)),
        remarks=[*data.notes, Note("across-studies", _ACROSS)],
    )
    if sigma == Point(0):
        return _pooled(make_fit, data, each, own, questions)
    return _hierarchical(
        make_fit, HierarchicalArms.of(data, each, own, sigma), each, own, questions
    )


def _sigma_prior(settings: Settings) -> Prior:
    if settings.sigma is not None:
        return Point(settings.sigma)
    prior = spread_prior(settings.prior_sigma or DEFAULT_SIGMA, "--prior-sigma")
    if not prior.proper:
        raise PriorError(f"--prior-sigma {prior} has no posterior; use one like halfnormal(0.1)")
    return prior


def _pooled(
    make_fit: partial[ArmsFit], data: TwoArms, each: RiskPrior, own: RiskPrior, questions: Questions
) -> ArmsFit:
    events = np.array([data.events_treatment, data.events_control], dtype=float)
    n = np.array([data.n_treatment, data.n_control], dtype=float)
    sums = [Counts(int(e), int(total)) for e, total in zip(events.sum(1), n.sum(1), strict=True)]
    arms = BetaArms(sums[0], sums[1])
    treatment, control, log_evidence = arms.posterior(each, own)
    if log_evidence is not None:  # of the counts as given, not of their sums
        summed = Binomials(events.sum(axis=1), n.sum(axis=1)).log_coefficient().sum()
        log_evidence += float(Binomials(events, n).log_coefficient().sum() - summed)
    marginals = contrasts(treatment, control)
    linked = LinkedArms(sums[0], sums[1], DEFAULT_BASELINE, 0.0, questions.has_risk_threshold)
    refit, keeps = refit_of(linked, each, own)
    effect = Effect(
        contrasts=contrasts_in(marginals),
        refit=refit,
        refit_keeps=keeps,
        risks=replace(arms.separate_risks(each, own), by_default=True),
        control_risk=(sums[1].events + 1) / (sums[1].n + 2),
    )
    fit = make_fit(
        log_evidence=log_evidence, build_joint=partial(independent_joint, treatment, control)
    )
    fit.parameters = risk_parameters(marginals, fit.wording)
    answer(fit, effect, questions, fit.wording)
    return fit


def _hierarchical(
    make_fit: partial[ArmsFit],
    arms: HierarchicalArms,
    each: RiskPrior,
    own: RiskPrior,
    questions: Questions,
) -> ArmsFit:
    error = sum(posterior.error for posterior in arms.posteriors)
    fit = make_fit(
        log_evidence=arms.log_evidence,
        numerical_error=error,
        build_joint=arms.joint,
        posteriors=arms.posteriors,
    )
    fit.parameters = arms.parameters(fit.wording)
    fit.remarks[:0] = accuracy_notes(error)
    effect = Effect(
        contrasts=contrasts_in({name: p.marginal for name, p in fit.parameters.items()}),
        refit=None,
        risks=SeparateRisks(each, own, arms.separate, arms.shared, by_default=True),
    )
    answer(fit, effect, replace(questions, sensitivity=False), fit.wording)
    sensitivity = partial(hierarchical_sensitivity, arms, questions.level)
    fit.offer(sensitivity, asked=questions.sensitivity)
    return fit
