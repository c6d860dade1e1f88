"""The keywords of `plan`, checked and turned into a design and what is assumed about the truth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy import special

from likelier.analyses.planning import limits
from likelier.analyses.planning.claims import Claim
from likelier.analyses.planning.design import Design, split
from likelier.analyses.planning.enumeration import NOBODY, known_risks
from likelier.analyses.planning.laws import Arms, BetaRisk, Law, ShiftedRisk
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import SCALES, Threshold
from likelier.analyses.twoarm.models import TrialPriors
from likelier.core.errors import LimitError, OptionError, PriorError
from likelier.core.priors import Point, Prior, RiskPrior, effect_prior, risk_prior
from likelier.results.outputs import OutputOptions
from likelier.tables.options import flag

Numbers = float | str | Sequence[float] | None
Given = Mapping[str, Any]

DEFAULT_SUCCESS = 0.975
MOST_UNEQUAL = 100


class PlanOptions(OutputOptions, total=False):
    """Each is the command-line option of the same name; None means not given."""

    patients: int | None
    power: float | None
    assurance: float | None
    allocation: float | str | None
    risk_treatment: Numbers
    risk_control: Numbers
    design_treatment: Prior | str | None
    design_control: Prior | str | None
    design_effect: Prior | str | None
    event_is: Literal["good", "bad"] | None
    threshold: str | None
    success: float | None
    alpha: float | None
    looks: Numbers
    interim_success: Numbers
    futility: Numbers
    futility_predictive: Numbers
    prior_risk: Prior | str | None
    prior_control: Prior | str | None


@dataclass(frozen=True)
class Truth:
    """The true risks to try, the first of each being assumed, and any design priors on them."""

    risks: Arms[tuple[float, ...]]
    priors: Arms[RiskPrior | None]
    effect: Prior | None

    @classmethod
    def of(cls, given: Given) -> "Truth":
        priors = Arms(*(_beta(given, f"design_{arm}") for arm in Arms._fields))
        treatment, control = (
            proportions(given, f"risk_{arm}") or _median(prior)
            for arm, prior in zip(Arms._fields, priors, strict=True)
        )
        effect = _effect(given, control) if "design_effect" in given else None
        if effect is not None and not treatment:
            log_odds = special.logit(control[0]) + effect.quantile(0.5)
            treatment = (float(special.expit(np.clip(log_odds, -30, 30))),)
        if (treatment and not control) or (priors.control and not treatment):
            lacking = "treatment" if control else "control"
            raise OptionError(f"give the {lacking} arm's true risk too, with --risk-{lacking}")
        return cls(Arms(treatment, control), priors, effect)

    @property
    def assumed(self) -> Arms[float] | None:
        return Arms(*(risks[0] for risks in self.risks)) if all(self.risks) else None

    @property
    def design_priors(self) -> dict[str, Prior]:
        named = {**self.priors._asdict(), "effect": self.effect}
        return {name: prior for name, prior in named.items() if prior is not None}

    def laws(self, design: Design) -> Arms[Law]:
        """The design priors; an arm without one has its assumed risk."""
        assert self.assumed is not None
        sign, known = design.claim.sign, known_risks(design, *self.assumed)
        if self.effect is not None:
            n = design.sizes.treatment
            return Arms(ShiftedRisk.of(self.assumed.control, self.effect, sign, n), known.control)
        pairs = zip(self.priors, known, strict=True)
        return Arms(*(law if prior is None else BetaRisk(prior, sign) for prior, law in pairs))


def read_design(given: Given, questions: Questions, truth: Truth) -> Design:
    """Its sizes are zero if they are still to be found."""
    for first, second in (("success", "alpha"), ("futility", "futility_predictive")):
        if first in given and second in given:
            raise OptionError(f"give {flag(first)} or {flag(second)}, not both")
    claim = _claim(questions, truth)
    priors = TrialPriors.of(given.get("prior_risk"), given.get("prior_control"), None, None)
    _check_beta(priors.treatment, "--prior-risk")
    _check_beta(priors.control, "--prior-control")
    fractions = _fractions(given)
    predictive = "futility_predictive" in given
    design = Design(
        claim,
        Arms(BetaRisk(priors.treatment, claim.sign), BetaRisk(priors.control, claim.sign)),
        _sizes(given) if "patients" in given else NOBODY,
        proportion(given, "success") or DEFAULT_SUCCESS,
        fractions,
        _per_look(given, "interim_success", len(fractions), never=1),
        _per_look(given, "futility_predictive" if predictive else "futility", len(fractions), 0),
        predictive,
    )
    _check_looks(design)
    return design


def allocation_of(given: Given) -> float:
    text = given.get("allocation", 1)
    treatment, _, control = str(text).partition(":")
    try:
        ratio = float(treatment) / float(control or 1)
    except (ValueError, ZeroDivisionError):
        ratio = math.nan
    if not 1 / MOST_UNEQUAL <= ratio <= MOST_UNEQUAL:
        raise OptionError(
            f"--allocation {text}: give treatment to control, such as 2:1, "
            f"from 1:{MOST_UNEQUAL} to {MOST_UNEQUAL}:1"
        )
    return ratio


def proportions(given: Given, name: str, also: float | None = None) -> tuple[float, ...]:
    """Numbers strictly between 0 and 1, or equal to `also`."""
    values = _numbers(given, name)
    if not all(0 < value < 1 or value == also for value in values):
        raise OptionError(f"{flag(name)} {given[name]}: give a proportion; 30% is 0.3")
    return values


def proportion(given: Given, name: str) -> float | None:
    values = proportions(given, name)
    if len(values) > 1:
        raise OptionError(f"{flag(name)} takes one number")
    return values[0] if values else None


def _numbers(given: Given, name: str) -> tuple[float, ...]:
    value = given.get(name, ())
    try:
        parts = value.split(",") if isinstance(value, str) else np.ravel(value).tolist()
        values = tuple(map(float, parts))
    except (TypeError, ValueError):
        raise OptionError(f"{flag(name)} {value}: give numbers, with commas between") from None
    if len(values) > limits.MAX_RISKS:
        raise LimitError(f"{flag(name)} is limited to {limits.MAX_RISKS} numbers")
    return values


def _sizes(given: Given) -> Arms[int]:
    values = _numbers(given, "patients")
    if len(values) != 1 or not values[0].is_integer():
        raise OptionError("--patients takes one whole number: the total in both arms")
    sizes = split(int(values[0]), allocation_of(given))
    if min(sizes) < 1:
        raise OptionError(f"--patients {given['patients']} leaves an arm empty; give the total")
    if max(sizes) > limits.MAX_PER_ARM:
        raise LimitError(f"--patients is limited to {limits.MAX_PER_ARM:,} in each arm")
    return sizes


def _claim(questions: Questions, truth: Truth) -> Claim:
    thresholds = questions.directed(questions.event_is).thresholds
    threshold, *others = thresholds or [Threshold(SCALES["rd"], 0.0)]
    if others or threshold.scale.key not in ("rd", "rr", "or"):
        raise OptionError("a plan takes one --threshold, on the scale rd, rr or or")
    claim = Claim(threshold, questions.event_is != "bad", questions.event_is)
    for risk in truth.risks.control:
        if not 0 < claim.null_risk(risk) < 1:
            raise OptionError(
                f"--threshold: no treatment risk gives that {threshold.scale.name} when the "
                f"control risk is {risk:g}; change the threshold or --risk-control"
            )
    if questions.event_is:
        return claim
    if truth.assumed is None or truth.assumed.treatment == claim.null_risk(truth.assumed.control):
        raise OptionError("say which way the trial must go: --event-is good or --event-is bad")
    return replace(claim, above=claim.holds(*truth.assumed))


def _fractions(given: Given) -> tuple[float, ...]:
    values = _numbers(given, "looks")
    counted = len(values) == 1 and values[0].is_integer() and values[0] >= 0
    count = int(values[0]) if counted else len(values)
    if count > limits.MAX_LOOKS:
        raise LimitError(f"--looks is limited to {limits.MAX_LOOKS} interim looks")
    if counted:
        return tuple(look / (count + 1) for look in range(1, count + 1))
    if not all(earlier < later for earlier, later in pairwise([0, *values, 1])):
        raise OptionError(
            f"--looks {given['looks']}: give the number of interim looks, "
            "or rising shares of the patients, such as 0.5,0.75"
        )
    return values


def _per_look(given: Given, name: str, looks: int, never: float) -> tuple[float, ...]:
    values = proportions(given, name, also=never)
    if values and not looks:
        raise OptionError(f"{flag(name)} is a rule for interim looks; add --looks")
    if len(values) not in (0, 1, looks):
        raise OptionError(f"{flag(name)}: give one cutoff, or one for each of the {looks} looks")
    return values * looks if len(values) == 1 else values


def _check_looks(design: Design) -> None:
    totals = [sum(look.sizes) for look in design.looks]
    if design.patients and len({0, *totals}) <= len(totals):
        raise OptionError("--looks: some look adds no patient; take fewer, or raise --patients")
    pairs = zip(design.futility, design.looks, strict=False)
    if not design.predictive and any(futility >= look.cutoff for futility, look in pairs):
        raise OptionError("--futility must be below the cutoff for success, such as 0.2")


def _beta(given: Given, name: str) -> RiskPrior | None:
    if name not in given:
        return None
    prior = risk_prior(given[name], flag(name))
    _check_beta(prior, flag(name))
    return prior


def _check_beta(prior: RiskPrior, option: str) -> None:
    if not prior.proper:
        raise PriorError(
            f"{option}: {prior} is improper, and a trial with no events would leave it so; "
            "give shapes above zero, such as beta(0.5, 0.5)"
        )
    if max(beta.a + beta.b for _, beta in prior.components) > limits.MAX_PRIOR_WEIGHT:
        raise LimitError(
            f"{option}: a beta's shapes may sum to {limits.MAX_PRIOR_WEIGHT:,} at most"
        )


def _median(prior: RiskPrior | None) -> tuple[float, ...]:
    return () if prior is None else (float(np.clip(prior.quantile(0.5), 1e-12, 1 - 1e-12)),)


def _effect(given: Given, control: tuple[float, ...]) -> Prior:
    if "design_treatment" in given or "design_control" in given or not control:
        raise OptionError(
            "--design-effect acts on a known control risk: give --risk-control, "
            "and leave out --design-treatment and --design-control"
        )
    effect = effect_prior(given["design_effect"], "--design-effect", control[0])
    if isinstance(effect, Point) or not effect.proper:
        raise PriorError(f"--design-effect {effect}: give a spread, as in normal(-0.4, 0.2)")
    return effect
