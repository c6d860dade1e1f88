"""The two models of one trial: a prior on each risk, or a prior on the effect."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from scipy import special

from likelier.analyses.compare.arms import BetaArms, LinkedArms, with_linked_arms
from likelier.analyses.compare.fit import CompareFit, risk_parameters
from likelier.analyses.compare.options import TrialOptions
from likelier.analyses.compare.trials import Trial
from likelier.analyses.questions.beliefs import Belief
from likelier.analyses.questions.effect import Effect, contrasts_in
from likelier.analyses.questions.options import Questions
from likelier.core.errors import PriorError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, RISK, RISK_CONTRASTS, RiskContrast
from likelier.core.notes import Note
from likelier.core.priors import (
    DEFAULT_BASELINE,
    Beta,
    OnLogOdds,
    Point,
    Prior,
    RiskPrior,
    marked,
    risk_prior,
)
from likelier.core.spelling import mention
from likelier.core.values import FROM_FILE
from likelier.inference.contrasts import contrasts, independent_joint
from likelier.results.records import EvidenceBasis, fingerprint

UNIFORM = Beta(1, 1)


@dataclass(frozen=True)
class TrialPriors:
    """`effect` is on `measure`. `baseline` stays as given: reading it depends on the counts."""

    treatment: RiskPrior
    control: RiskPrior
    measure: RiskContrast
    effect: Prior | None
    baseline: Prior | str
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, options: TrialOptions, outcome: str | None = None) -> "TrialPriors":
        """`outcome` chooses among those of a file of earlier studies."""
        notes: list[Note] = []

        def on_risk(option: str, role: str, usual: RiskPrior) -> RiskPrior:
            given = options.stated.get(option, usual)
            if not (isinstance(given, str) and FROM_FILE.fullmatch(given)):
                return risk_prior(given, option)
            belief = Belief.read(given, option, RISK, outcome)
            notes.extend(belief.notes(role))
            return cast(OnLogOdds, belief.prior).risk

        each = on_risk("prior_risk", "The prior on each risk", UNIFORM)
        own = on_risk("prior_control", "The prior on the control risk", each)
        measure, effect = RISK_CONTRASTS[options.measure or ODDS_RATIO.key], None
        if options.prior_effect is not None:
            is_free = options.measure is None
            belief = Belief.read(
                options.prior_effect, "prior_effect", measure, outcome, is_free=is_free
            )
            measure, effect = RISK_CONTRASTS[belief.measure.key], belief.prior
            notes += belief.notes("The prior on the effect")
        baseline = options.prior_baseline or DEFAULT_BASELINE
        return cls(each, own, measure, effect, baseline, tuple(notes))


@dataclass(frozen=True)
class _TrialPosterior:
    """What either model finds. `vague` holds the priors that are there only to be wide."""

    model: str
    priors: dict[str, Prior]
    marginals: dict[str, Marginal]
    log_evidence: float | None
    build_joint: Callable[[], Joint]
    error: float | None = None
    vague: dict[str, str] = field(default_factory=dict)


def fit_trial(trial: Trial, priors: TrialPriors, questions: Questions) -> tuple[CompareFit, Effect]:
    shift = questions.log_odds_shift(*trial.total)
    control_risk = None if questions.withholds_risks else _control_risk(trial, shift)
    arms = BetaArms(trial.treatment, trial.control, shift)
    measure, prior = priors.measure, priors.effect
    if questions.withholds_risks and measure is not ODDS_RATIO:
        raise PriorError(
            f"{mention('measure' if prior is None else 'prior_effect')}: a case-control study "
            f"gives no {measure.name}; use the odds ratio, or add {mention('prevalence')}"
        )
    linked = LinkedArms(
        trial.treatment,
        trial.control,
        priors.baseline,
        shift,
        not questions.withholds_risks,
        measure,
    )
    found = _independent(arms, priors) if prior is None else _common(linked, prior)
    effect = Effect(
        contrasts=contrasts_in(found.marginals),
        refit=None,
        prior=prior,
        is_prior_chosen=prior is not None,
        outcome=trial.outcome,
        risks=arms.separate_risks(priors.treatment, priors.control),
        control_risk=control_risk,
    )
    fit = _fit(trial, found, questions)
    fit.remarks += priors.notes
    return fit, with_linked_arms(effect, linked)


def _control_risk(trial: Trial, shift: float) -> float:
    sample_risk = (trial.control.events + 1) / (trial.control.n + 2)
    return float(special.expit(special.logit(sample_risk) + shift))


def _independent(arms: BetaArms, priors: TrialPriors) -> _TrialPosterior:
    treatment, control, log_evidence = arms.posterior(priors.treatment, priors.control)
    used: dict[str, Prior] = {"risk": priors.treatment}
    if priors.control != priors.treatment:
        used["control"] = priors.control
    joint = partial(independent_joint, treatment, control)
    return _TrialPosterior("independent", used, contrasts(treatment, control), log_evidence, joint)


def _common(linked: LinkedArms, prior: Prior) -> _TrialPosterior:
    if isinstance(prior, Point):
        raise PriorError(
            f"{mention('prior_effect', prior)} leaves nothing to estimate; "
            f"use {mention('test', True)}"
        )
    joined = linked.trial(prior)
    return _TrialPosterior(
        model="common",
        priors={"effect": marked(prior, linked.measure.key), "baseline": linked.baseline},
        marginals=joined.marginals,
        log_evidence=linked.log_evidence(joined, prior),
        build_joint=joined.joint,
        error=joined.error,
        vague={"baseline": str(linked.baseline)},
    )


def _fit(trial: Trial, found: _TrialPosterior, questions: Questions) -> CompareFit:
    parameters = risk_parameters(found.marginals, trial.wording)
    if questions.withholds_risks:
        parameters = {name: each for name, each in parameters.items() if "odds" in name}
    asked = questions.measure and RISK_CONTRASTS[questions.measure].parameter
    return CompareFit(
        analysis="compare",
        model=found.model,
        method="quadrature",
        trial=trial,
        sampling=_sampling_sentence(questions),
        parameters=parameters,
        priors=found.priors,
        data=trial.to_dict(),
        outcome=trial.outcome,
        event_is=trial.wording.event_is,
        level=questions.level,
        main=asked or ("odds_ratio" if questions.withholds_risks else "risk_difference"),
        lead=asked or ("odds_ratio" if questions.withholds_risks else "risk_ratio"),
        log_evidence=found.log_evidence,
        evidence_basis=EvidenceBasis(fingerprint(*trial.treatment, *trial.control), found.vague),
        numerical_error=found.error,
        remarks=[*trial.notes, *_prior_notes(trial)],
        build_joint=found.build_joint,
    )


def _sampling_sentence(questions: Questions) -> str:
    if not questions.case_control:
        return ""
    if questions.prevalence is None:
        return "Subjects were sampled by their outcome, so only the odds ratio was estimated."
    return (
        "Subjects were sampled by their outcome, so both log odds were shifted to a prevalence "
        f"of {questions.prevalence:g}, taken as exact."
    )


def _prior_notes(trial: Trial) -> list[Note]:
    """Where the answer comes from the prior rather than the data."""
    arms = {trial.wording.treatment: trial.treatment, trial.wording.control: trial.control}
    notes = [
        Note("prior-dominates", f"There are no patients with {name}, so that arm is all prior.")
        for name, arm in arms.items()
        if arm.n == 0
    ]
    events, n = trial.total
    if notes or 0 < events < n:
        return notes
    who = "Nobody" if events == 0 else "Everybody"
    unequal = trial.treatment.n != trial.control.n
    cause = "the prior and the unequal arm sizes" if unequal else "the prior"
    message = f"{who} had the event, so this comparison comes from {cause}, not from the outcomes."
    return [Note("prior-dominates", message, urgent=unequal)]
