"""`plan`: what will this two-arm design do, and how large must it be?"""

from likelier.analyses.planning.design import Design
from likelier.analyses.planning.fit import PlanFit
from likelier.analyses.planning.laws import Arms
from likelier.analyses.planning.options import PlanRequest
from likelier.analyses.planning.running import RunningFit
from likelier.analyses.planning.search import Target, find_both, find_cutoff, find_size
from likelier.analyses.planning.specification import check_looks, read_design
from likelier.analyses.planning.truth import Truth
from likelier.analyses.registry import analysis
from likelier.core.errors import DataError, OptionError
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.data.counts import Counts, parse_counts

CountsSoFar = tuple[int, int] | str | None


@analysis(PlanRequest)
def plan(request: PlanRequest) -> PlanFit | RunningFit:
    """Find a two-arm design's chances, by enumerating its possible results.

    The trial succeeds when the probability that treatment is better, or past `threshold`, exceeds
    `success`. Give the true risks, and either the `patients` in all or the `power` or `assurance`
    to reach. Given each arm's (events, total) so far, it finds instead the predictive probability
    that the running trial will succeed.
    """
    so_far = request.treatment_so_far, request.control_so_far
    running, alpha = any(arm is not None for arm in so_far), request.alpha
    if running and request.patients is None:
        raise OptionError(
            f"give the running trial's final size, in both arms, with {mention('patients')}"
        )
    if sum(map(request.has, sizes := ("patients", "power", "assurance"))) != 1:
        choices = either([mention(name) for name in sizes], "and")
        raise OptionError(f"give one of {choices}, such as {mention('power', 0.8)}")
    truth = Truth.of(request)
    if not truth.risks.control and (not running or alpha):
        raise OptionError(
            f"give the control arm's true risk, such as {mention('risk_control', 0.3)}"
        )

    design = read_design(request, truth)
    target, allocation = _target(request, design, truth), float(request.allocation)
    if target and alpha:
        design = find_both(design, target, allocation, alpha, truth.risks.control[0])
    elif target:
        design = find_size(design, target, allocation)
    elif alpha:
        design = find_cutoff(design, alpha, truth.risks.control[0])
    check_looks(design)
    if running:
        return RunningFit.of(design, truth, _so_far(*so_far, design))
    return PlanFit.of(design, truth, target, alpha)


def _target(request: PlanRequest, design: Design, truth: Truth) -> Target | None:
    if request.assurance:
        return Target("assurance", request.assurance, truth)
    if not request.power:
        return None
    if truth.assumed is None:
        raise OptionError(
            f"{mention('power')} needs the treatment's true risk; add {mention('risk_treatment')}"
        )
    if not design.claim.holds(*truth.assumed):
        raise OptionError(
            f"{mention('power')}: at these true risks it is not so that {design.claim}, and no "
            f"size helps; check {mention('event_is')}, {mention('threshold')} and the risks' order"
        )
    return Target("power", request.power, truth)


def _so_far(treatment: CountsSoFar, control: CountsSoFar, design: Design) -> Arms[Counts]:
    if treatment is None or control is None:
        raise DataError("give both arms' counts so far, treatment first, such as 18/100 27/100")
    seen = Arms(parse_counts(treatment, "Treatment"), parse_counts(control, "Control"))
    for arm, counts, size in zip(Arms._fields, seen, design.sizes, strict=True):
        if counts.n > size:
            raise OptionError(
                f"the {arm} arm already has {counts.n:,} patients, and the plan gives it "
                f"{size:,}; --patients is the final total of both arms, split by --allocation"
            )
    return seen
