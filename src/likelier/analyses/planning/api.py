"""`plan`: what will this design do, and how large must it be?"""

from dataclasses import replace
from itertools import pairwise

from likelier.analyses.compare.models import TrialPriors
from likelier.analyses.compare.options import TrialOptions
from likelier.analyses.planning.arm_models import Arms, BetaRisk
from likelier.analyses.planning.claims import Claim
from likelier.analyses.planning.design import TrialDesign, split
from likelier.analyses.planning.enumeration import NOBODY
from likelier.analyses.planning.fit import PlanFit, RunningFit
from likelier.analyses.planning.options import MAX_LOOKS, MAX_PER_ARM, PlanRequest
from likelier.analyses.planning.search import PowerTarget, find_both, find_cutoff, find_size
from likelier.analyses.planning.truth import Truth, check_beta, numbers
from likelier.analyses.questions.thresholds import Threshold
from likelier.analyses.running import analysis
from likelier.core.errors import DataError, LimitError, OptionError
from likelier.core.measures import RISK
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.data.counts import Counts, parse_counts

CountsSoFar = tuple[int, int] | str | None

_OF_TWO_ARMS = ("allocation", "risk_control", "prior_control", "design_control", "design_effect")


@analysis(PlanRequest)
def plan(request: PlanRequest) -> PlanFit | RunningFit:
    """Find a design's chances, by enumerating its possible results.

    The trial succeeds when the probability that treatment is better, or past `threshold`, exceeds
    `success`. Give the true risks, and either the `patients` in all or the `power` or `assurance`
    to reach. Given each arm's (events, total) so far, it finds instead the predictive probability
    that the running trial will succeed. A threshold such as "risk:0.2" makes a single-arm trial.
    """
    so_far = request.treatment_so_far, request.control_so_far
    running, alpha = any(arm is not None for arm in so_far), request.alpha
    if running and request.patients is None:
        raise OptionError(
            f"give the running trial's final size, in all, with {mention('patients')}"
        )
    if running:
        remedy = f"use {mention('design_treatment')} in its place"
        request.refuse(["design_effect"], f"is not for a running trial; {remedy}")
        request.refuse(["dropout"], "is not for a running trial; count only patients with outcomes")
    if sum(map(request.has, sizes := ("patients", "power", "assurance"))) != 1:
        choices = either([mention(name) for name in sizes], "and")
        raise OptionError(f"give one of {choices}, such as {mention('power', 0.8)}")
    threshold = Threshold.parse(request.threshold or "rd:0").directed(request.event_is)
    if is_single_arm := threshold.scale == RISK:
        reason = (
            f"needs a control arm, and {mention('threshold', request.threshold)} plans for none"
        )
        request.refuse(_OF_TWO_ARMS, reason)
    truth = Truth.of(request, threshold.value if is_single_arm else None)
    if not truth.risks.control and (not running or alpha):
        raise OptionError(
            f"give the control arm's true risk, such as {mention('risk_control', 0.3)}, or for a "
            f"single-arm trial the risk to beat, such as {mention('threshold', 'risk:0.2')}"
        )
    if request.power and truth.assumed is None:
        raise OptionError(
            f"{mention('power')} needs the treatment's true risk; add {mention('risk_treatment')}"
        )

    priors = TrialPriors.of(request.part(TrialOptions))
    design = read_design(request, priors, _claim(threshold, request.event_is, truth))
    target, allocation = _target(request, design, truth), float(request.allocation)
    if target and alpha:
        design = find_both(design, target, allocation, alpha, truth.risks.control[0])
    elif target:
        design = find_size(design, target, allocation)
    elif alpha:
        design = find_cutoff(design, alpha, truth.risks.control[0])
    check_looks(design)
    fit = (
        RunningFit.of(design, truth, _so_far(*so_far, design))
        if running
        else PlanFit.of(design, truth, target, alpha, request.dropout)
    )
    fit.remarks += [*priors.notes, *truth.notes]
    return fit


def _target(request: PlanRequest, design: TrialDesign, truth: Truth) -> PowerTarget | None:
    if request.assurance:
        return PowerTarget("assurance", request.assurance, truth)
    if not (request.power and truth.assumed):
        return None
    if not design.claim.holds(*truth.assumed):
        raise OptionError(
            f"{mention('power')}: at these true risks it is not so that {design.claim}, and no "
            f"size helps; check {mention('event_is')}, {mention('threshold')} and the risks' order"
        )
    return PowerTarget("power", request.power, truth)


def _so_far(treatment: CountsSoFar, control: CountsSoFar, design: TrialDesign) -> Arms[Counts]:
    if design.claim.is_single_arm:
        if control is not None:
            raise DataError(
                f"a {mention('threshold')} on the risk plans a single-arm trial; give one arm's "
                "counts so far, such as 8/20"
            )
        control = 0, 0
    if treatment is None or control is None:
        raise DataError(
            "give both arms' counts so far, treatment first, such as 18/100 27/100, or for a "
            f"single-arm trial the risk to beat, such as {mention('threshold', 'risk:0.2')}"
        )
    seen = Arms(parse_counts(treatment, "Treatment"), parse_counts(control, "Control"))
    for arm, counts, size in zip(Arms._fields, seen, design.sizes, strict=True):
        if counts.n > size:
            split_by = f" of both arms, split by {mention('allocation')}" * all(design.sizes)
            raise OptionError(
                f"the {arm} arm already has {counts.n:,} patients, and the plan gives it "
                f"{size:,}; {mention('patients')} is the final total{split_by}"
            )
    return seen


def read_design(request: PlanRequest, priors: TrialPriors, claim: Claim) -> TrialDesign:
    """If they are still to be found, its sizes are zero and its cutoff is a first guess."""
    check_beta(priors.treatment, "prior_risk")
    check_beta(priors.control, "prior_control")
    fractions = _fractions(request)
    predictive = request.has("futility_predictive")
    futility = "futility_predictive" if predictive else "futility"
    return TrialDesign(
        claim=claim,
        priors=Arms(BetaRisk(priors.treatment, claim.sign), BetaRisk(priors.control, claim.sign)),
        sizes=_sizes(request, claim),
        success=1 - request.alpha if request.alpha else request.success,
        fractions=fractions,
        interim_success=_per_look(request, "interim_success", len(fractions)),
        futility=_per_look(request, futility, len(fractions)),
        predictive=predictive,
    )


def check_looks(design: TrialDesign) -> None:
    """For a design whose size and cutoff are settled."""
    totals = [0, *(sum(look.sizes) for look in design.looks)]
    if any(earlier == later for earlier, later in pairwise(totals)):
        raise OptionError(
            f"{mention('looks')}: in a trial of {design.patients:,} patients, some look adds no "
            "patient; take fewer looks, or space them further apart"
        )
    for futility, look in zip(design.futility, design.looks, strict=False):
        if not design.predictive and futility >= look.cutoff:
            raise OptionError(
                f"{mention('futility')} must be below the cutoff for success, which is "
                f"{look.cutoff:g}"
            )


def _sizes(request: PlanRequest, claim: Claim) -> Arms[int]:
    if not (patients := request.patients):
        return NOBODY
    if claim.is_single_arm:
        sizes = Arms(patients, 0)
    elif min(sizes := split(patients, float(request.allocation))) < 1:
        raise OptionError(f"{mention('patients', patients)} leaves an arm empty; give the total")
    if max(sizes) > MAX_PER_ARM:
        raise LimitError(f"{mention('patients')} is limited to {MAX_PER_ARM:,} in each arm")
    return sizes


def _claim(threshold: Threshold, event_is: str | None, truth: Truth) -> Claim:
    if threshold.scale.key not in ("rd", "rr", "or", "risk"):
        raise OptionError(f"a plan takes a {mention('threshold')} on the scale rd, rr, or or risk")
    claim = Claim(threshold, event_is != "bad", event_is)
    for risk in truth.risks.control:
        if not 0 < claim.null_risk(risk) < 1:
            raise OptionError(
                f"{mention('threshold')}: no treatment risk gives that {threshold.scale.name} when "
                f"the control risk is {risk:g}; change the threshold or {mention('risk_control')}"
            )
    if event_is:
        return claim
    for candidate in (claim, replace(claim, above=False)):
        if truth.assumed and candidate.holds(*truth.assumed):
            return candidate
    raise OptionError(
        f"say which way the trial must go: {mention('event_is', 'good')} or "
        f"{mention('event_is', 'bad')}"
    )


def _fractions(request: PlanRequest) -> tuple[float, ...]:
    values = numbers(request, "looks")
    if request.patients and (totals := numbers(request, "looks_at")):
        values = tuple(total / request.patients for total in totals)
        if any(total % 1 for total in totals) or not _rise(values):
            raise OptionError(
                f"{mention('looks_at')}: give rising numbers of patients, below the final "
                f"{request.patients:,}"
            )
    counted = len(values) == 1 and values[0].is_integer() and values[0] >= 0
    count = int(values[0]) if counted else len(values)
    if count > MAX_LOOKS:
        raise LimitError(f"{mention('looks')} is limited to {MAX_LOOKS} interim looks")
    if counted:
        return tuple(look / (count + 1) for look in range(1, count + 1))
    if not _rise(values):
        raise OptionError(
            f"{mention('looks')}: give the number of interim looks, "
            "or rising shares of the patients, such as 0.5,0.75"
        )
    return values


def _rise(shares: tuple[float, ...]) -> bool:
    return all(earlier < later for earlier, later in pairwise([0, *shares, 1]))


def _per_look(request: PlanRequest, name: str, looks: int) -> tuple[float, ...]:
    values = numbers(request, name)
    if len(values) not in (0, 1, looks) or (values and not looks):
        raise OptionError(f"{mention(name)}: give one cutoff, or one for each of the {looks} looks")
    return values * looks if len(values) == 1 else values
