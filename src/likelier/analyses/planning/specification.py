"""Turns the keywords of `plan` into a design."""

from dataclasses import replace
from itertools import pairwise

from likelier.analyses.compare.models import TrialPriors
from likelier.analyses.planning import limits
from likelier.analyses.planning.claims import Claim
from likelier.analyses.planning.design import Design, split
from likelier.analyses.planning.enumeration import NOBODY
from likelier.analyses.planning.laws import Arms, BetaRisk
from likelier.analyses.planning.options import (
    Given,
    allocation_of,
    alpha_of,
    check_beta,
    numbers,
    proportion,
    proportions,
)
from likelier.analyses.planning.truth import Truth
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import SCALES, Threshold
from likelier.core.errors import LimitError, OptionError
from likelier.data.options import flag

DEFAULT_SUCCESS = 0.975


def read_design(given: Given, questions: Questions, truth: Truth) -> Design:
    """If they are still to be found, its sizes are zero and its cutoff is a first guess."""
    for first, second in (("success", "alpha"), ("futility", "futility_predictive")):
        if first in given and second in given:
            raise OptionError(f"give {flag(first)} or {flag(second)}, not both")
    claim = _claim(questions, truth)
    priors = TrialPriors.of(given.get("prior_risk"), given.get("prior_control"), None, None)
    check_beta(priors.treatment, "--prior-risk")
    check_beta(priors.control, "--prior-control")
    fractions = _fractions(given)
    predictive = "futility_predictive" in given
    futility = "futility_predictive" if predictive else "futility"
    alpha = alpha_of(given)
    return Design(
        claim=claim,
        priors=Arms(BetaRisk(priors.treatment, claim.sign), BetaRisk(priors.control, claim.sign)),
        sizes=_sizes(given) if "patients" in given else NOBODY,
        success=1 - alpha if alpha else proportion(given, "success") or DEFAULT_SUCCESS,
        fractions=fractions,
        interim_success=_per_look(given, "interim_success", len(fractions), never=1),
        futility=_per_look(given, futility, len(fractions), never=0),
        predictive=predictive,
    )


def check_looks(design: Design) -> None:
    """For a design whose size and cutoff are settled."""
    totals = [0, *(sum(look.sizes) for look in design.looks)]
    if any(earlier == later for earlier, later in pairwise(totals)):
        raise OptionError(
            f"--looks: in a trial of {design.patients:,} patients, some look adds no patient; "
            "take fewer looks, or space them further apart"
        )
    for futility, look in zip(design.futility, design.looks, strict=False):
        if not design.predictive and futility >= look.cutoff:
            raise OptionError(
                f"--futility must be below the cutoff for success, which is {look.cutoff:g}"
            )


def _sizes(given: Given) -> Arms[int]:
    values = numbers(given, "patients")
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
    for candidate in (claim, replace(claim, above=False)):
        if truth.assumed and candidate.holds(*truth.assumed):
            return candidate
    raise OptionError("say which way the trial must go: --event-is good or --event-is bad")


def _fractions(given: Given) -> tuple[float, ...]:
    values = numbers(given, "looks")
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
