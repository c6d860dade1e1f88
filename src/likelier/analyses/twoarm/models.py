"""The two models of one trial: a prior on each risk, or a prior on the effect."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from scipy import special

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import contrasts_in
from likelier.analyses.twoarm.arms import BetaArms
from likelier.analyses.twoarm.fit import CompareFit, risk_parameters
from likelier.analyses.twoarm.linked import AnchoredArms, LinkedArms
from likelier.analyses.twoarm.trials import Trial
from likelier.core.contrasts import contrasts, independent_joint
from likelier.core.errors import OptionError, PriorError
from likelier.core.notes import Note
from likelier.core.priors import Beta, Normal, Point, Prior, RiskPrior, effect_prior, risk_prior
from likelier.results.fit import EvidenceBasis, fingerprint

UNIFORM = Beta(1, 1)
WIDE_BASELINE = Normal(0, 10)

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
        return cls(each, own, effect, WIDE_BASELINE if baseline is None else baseline)


def fit_trial(trial: Trial, priors: TrialPriors, questions: Questions) -> tuple[CompareFit, Effect]:
    shift = questions.log_odds_shift(*trial.total)
    sample_risk = (trial.control.events + 1) / (trial.control.n + 2)
    corrected = float(special.expit(special.logit(sample_risk) + shift))
    control_risk = None if questions.withholds_risks else corrected
    arms = BetaArms(trial.treatment, trial.control, shift)
    with_risks = any(threshold.scale.key != "or" for threshold in questions.thresholds)
    linked = LinkedArms(trial.treatment, trial.control, priors.baseline, shift, with_risks)

    prior = None
    vague: dict[str, str] = {}
    used: dict[str, Prior | str]
    if priors.effect is None:
        treatment, control, log_evidence = arms.posterior(priors.treatment, priors.control)
        marginals = contrasts(treatment, control)
        used = {"risk": priors.treatment}
        if priors.control != priors.treatment:
            used["control"] = priors.control
        found: dict[str, Any] = {
            "model": "independent",
            "log_evidence": log_evidence,
            "build_joint": partial(independent_joint, treatment, control),
        }
    else:
        prior = effect_prior(priors.effect, "--prior-effect", control_risk)
        if isinstance(prior, Point):
            raise PriorError(f"--prior-effect {prior} leaves nothing to estimate; use --test")
        joined = linked.trial(prior)
        marginals = linked.marginals(joined)
        used = {"effect": prior, "baseline": linked.baseline}
        vague = {"baseline": str(linked.baseline)}
        found = {
            "model": "common",
            "log_evidence": linked.log_evidence(joined, prior),
            "numerical_error": joined.error,
            "build_joint": partial(linked.joint, joined),
        }

    fit = CompareFit(
        analysis="compare",
        method="quadrature",
        trial=trial,
        sampling=_sampling_sentence(questions),
        parameters=risk_parameters(marginals, trial.wording),
        priors=used,
        data=trial.to_dict(),
        outcome=trial.outcome,
        event_is=trial.wording.event_is,
        level=questions.level,
        lead="odds_ratio" if questions.withholds_risks else "risk_ratio",
        evidence_basis=EvidenceBasis(fingerprint(*trial.treatment, *trial.control), vague),
        remarks=[*trial.notes, *_prior_notes(trial)],
        **found,
    )
    effect = Effect(
        contrasts=contrasts_in(marginals),
        refit=linked.refit,
        prior=prior,
        risks=arms.separate_risks(priors.treatment, priors.control),
        control_risk=control_risk,
    )
    if priors.control != priors.treatment:
        refit = AnchoredArms(linked, priors.control).refit
        keeps = f"the prior {priors.control} on the control risk"
        return fit, replace(effect, refit=refit, refit_keeps=keeps)
    if prior is None:
        keeps = f"the prior {priors.baseline} on the mean of the arms' log odds"
        return fit, replace(effect, refit_keeps=keeps)
    return fit, effect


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
    cause = "the prior" + (" and the unequal arm sizes" * (trial.treatment.n != trial.control.n))
    message = f"{who} had the event, so this comparison comes from {cause}, not from the outcomes."
    return [Note("prior-dominates", message, urgent=trial.treatment.n != trial.control.n)]
