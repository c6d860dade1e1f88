"""The two models of one trial: a prior on each risk, or a prior on the effect."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from scipy import special

from likelier.analyses.compare.arms import BetaArms
from likelier.analyses.compare.fit import CompareFit, risk_parameters
from likelier.analyses.compare.linked import LinkedArms, refit_of
from likelier.analyses.compare.trials import Trial
from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import contrasts_in
from likelier.core.errors import OptionError, PriorError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Beta, Point, Prior, RiskPrior, effect_prior, risk_prior
from likelier.core.priors.roles import DEFAULT_BASELINE
from likelier.inference.contrasts import contrasts, independent_joint
from likelier.results.fit import EvidenceBasis, fingerprint

UNIFORM = Beta(1, 1)

Given = Prior | str | None


@dataclass(frozen=True)
class TrialPriors:
    """`effect` and `baseline` stay as given, since reading them can depend on the counts."""

    treatment: RiskPrior
    control: RiskPrior
    effect: Given
    baseline: Prior | str

    @classmethod
    def of(cls, risk: Given, control: Given, effect: Given, baseline: Given) -> "TrialPriors":
        if effect is not None and (risk is not None or control is not None):
            raise OptionError(
                "--prior-effect replaces the priors on the two risks; "
                "leave out --prior-risk and --prior-control, or use --prior-baseline"
            )
        if baseline is not None and control is not None:
            raise OptionError("--prior-control takes the place of --prior-baseline; give only one")
        each = UNIFORM if risk is None else risk_prior(risk, "--prior-risk")
        own = each if control is None else risk_prior(control, "--prior-control")
        return cls(each, own, effect, DEFAULT_BASELINE if baseline is None else baseline)


@dataclass(frozen=True)
class _Posterior:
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
    with_risks = questions.has_risk_threshold
    linked = LinkedArms(trial.treatment, trial.control, priors.baseline, shift, with_risks)
    if priors.effect is None:
        found = _independent(arms, priors)
    else:
        found = _common(linked, effect_prior(priors.effect, "--prior-effect", control_risk))

    refit, keeps = refit_of(linked, priors.treatment, priors.control)
    effect = Effect(
        contrasts=contrasts_in(found.marginals),
        refit=refit,
        refit_keeps=keeps if priors.effect is None else None,  # or the fit itself shows it
        prior=found.priors.get("effect"),
        risks=arms.separate_risks(priors.treatment, priors.control),
        control_risk=control_risk,
    )
    return _fit(trial, found, questions), effect


def _control_risk(trial: Trial, shift: float) -> float:
    sample_risk = (trial.control.events + 1) / (trial.control.n + 2)
    return float(special.expit(special.logit(sample_risk) + shift))


def _independent(arms: BetaArms, priors: TrialPriors) -> _Posterior:
    treatment, control, log_evidence = arms.posterior(priors.treatment, priors.control)
    used: dict[str, Prior] = {"risk": priors.treatment}
    if priors.control != priors.treatment:
        used["control"] = priors.control
    joint = partial(independent_joint, treatment, control)
    return _Posterior("independent", used, contrasts(treatment, control), log_evidence, joint)


def _common(linked: LinkedArms, prior: Prior) -> _Posterior:
    if isinstance(prior, Point):
        raise PriorError(f"--prior-effect {prior} leaves nothing to estimate; use --test")
    joined = linked.trial(prior)
    return _Posterior(
        model="common",
        priors={"effect": prior, "baseline": linked.baseline},
        marginals=linked.marginals(joined),
        log_evidence=linked.log_evidence(joined, prior),
        build_joint=partial(linked.joint, joined),
        error=joined.error,
        vague={"baseline": str(linked.baseline)},
    )


def _fit(trial: Trial, found: _Posterior, questions: Questions) -> CompareFit:
    return CompareFit(
        analysis="compare",
        model=found.model,
        method="quadrature",
        trial=trial,
        sampling=_sampling_sentence(questions),
        parameters=risk_parameters(found.marginals, trial.wording),
        priors=found.priors,
        data=trial.to_dict(),
        outcome=trial.outcome,
        event_is=trial.wording.event_is,
        level=questions.level,
        lead="odds_ratio" if questions.withholds_risks else "risk_ratio",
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
