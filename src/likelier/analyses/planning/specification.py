"""Turns the keywords of `plan` into a design."""

from dataclasses import replace
from itertools import pairwise

from likelier.analyses.compare.models import TrialPriors
from likelier.analyses.planning import limits
from likelier.analyses.planning.claims import Claim
from likelier.analyses.planning.design import Design, split
from likelier.analyses.planning.enumeration import NOBODY
from likelier.analyses.planning.laws import Arms, BetaRisk
from likelier.analyses.planning.options import PlanRequest
from likelier.analyses.planning.truth import Truth, check_beta, numbers
from likelier.analyses.questions.scales import Threshold
from likelier.core.errors import LimitError, OptionError
from likelier.core.spelling import mention


def read_design(request: PlanRequest, truth: Truth) -> Design:
    """If they are still to be found, its sizes are zero and its cutoff is a first guess."""
    claim = _claim(request, truth)
    priors = TrialPriors.of(request.prior_risk, request.prior_control, None, None)
    check_beta(priors.treatment, "prior_risk")
    check_beta(priors.control, "prior_control")
    fractions = _fractions(request)
    predictive = request.has("futility_predictive")
    futility = "futility_predictive" if predictive else "futility"
    return Design(
        claim=claim,
        priors=Arms(BetaRisk(priors.treatment, claim.sign), BetaRisk(priors.control, claim.sign)),
        sizes=_sizes(request.patients, float(request.allocation)) if request.patients else NOBODY,
        success=1 - request.alpha if request.alpha else request.success,
        fractions=fractions,
        interim_success=_per_look(request, "interim_success", len(fractions)),
        futility=_per_look(request, futility, len(fractions)),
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


def _sizes(patients: int, allocation: float) -> Arms[int]:
    sizes = split(patients, allocation)
    if min(sizes) < 1:
        raise OptionError(f"{mention('patients', patients)} leaves an arm empty; give the total")
    if max(sizes) > limits.MAX_PER_ARM:
        raise LimitError(f"--patients is limited to {limits.MAX_PER_ARM:,} in each arm")
    return sizes


def _claim(request: PlanRequest, truth: Truth) -> Claim:
    threshold = Threshold.parse(request.threshold or "rd:0").directed(request.event_is)
    if threshold.scale.key not in ("rd", "rr", "or"):
        raise OptionError("a plan takes a --threshold on the scale rd, rr or or")
    claim = Claim(threshold, request.event_is != "bad", request.event_is)
    for risk in truth.risks.control:
        if not 0 < claim.null_risk(risk) < 1:
            raise OptionError(
                f"--threshold: no treatment risk gives that {threshold.scale.name} when the "
                f"control risk is {risk:g}; change the threshold or --risk-control"
            )
    if request.event_is:
        return claim
    for candidate in (claim, replace(claim, above=False)):
        if truth.assumed and candidate.holds(*truth.assumed):
            return candidate
    raise OptionError("say which way the trial must go: --event-is good or --event-is bad")


def _fractions(request: PlanRequest) -> tuple[float, ...]:
    values = numbers(request, "looks")
    counted = len(values) == 1 and values[0].is_integer() and values[0] >= 0
    count = int(values[0]) if counted else len(values)
    if count > limits.MAX_LOOKS:
        raise LimitError(f"--looks is limited to {limits.MAX_LOOKS} interim looks")
    if counted:
        return tuple(look / (count + 1) for look in range(1, count + 1))
    if not all(earlier < later for earlier, later in pairwise([0, *values, 1])):
        raise OptionError(
            "--looks: give the number of interim looks, "
            "or rising shares of the patients, such as 0.5,0.75"
        )
    return values


def _per_look(request: PlanRequest, name: str, looks: int) -> tuple[float, ...]:
    values = numbers(request, name)
    if len(values) not in (0, 1, looks) or (values and not looks):
        raise OptionError(f"{mention(name)}: give one cutoff, or one for each of the {looks} looks")
    return values * looks if len(values) == 1 else values
