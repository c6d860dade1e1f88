"""`plan`: what will this two-arm design do, and how large must it be?"""

from typing import Unpack

from likelier.analyses.planning.design import Design
from likelier.analyses.planning.fit import PlanFit
from likelier.analyses.planning.laws import Arms
from likelier.analyses.planning.options import (
    Given,
    PlanOptions,
    allocation_of,
    alpha_of,
    proportion,
)
from likelier.analyses.planning.running import RunningFit
from likelier.analyses.planning.search import Target, find_both, find_cutoff, find_size
from likelier.analyses.planning.specification import check_looks, read_design
from likelier.analyses.planning.truth import Truth
from likelier.analyses.questions.options import QuestionOptions, Questions
from likelier.core.errors import DataError, OptionError
from likelier.data.counts import Counts, parse_counts
from likelier.data.options import flag
from likelier.results.outputs import public_analysis

CountsSoFar = tuple[int, int] | str | None


@public_analysis
def plan(
    treatment_so_far: CountsSoFar = None,
    control_so_far: CountsSoFar = None,
    /,
    **options: Unpack[PlanOptions],
) -> PlanFit | RunningFit:
    """Find a two-arm design's chances, by enumerating its possible results.

    The trial succeeds when the probability that treatment is better, or past `threshold`, exceeds
    `success`. Give the true risks, and either the `patients` in all or the `power` or `assurance`
    to reach. Given each arm's (events, total) so far, it finds instead the predictive probability
    that the running trial will succeed.
    """
    questions, given = Questions.split(options, PlanOptions.__annotations__)
    for name in QuestionOptions.__annotations__.keys() - PlanOptions.__annotations__.keys():
        if options.get(name) is not None:
            raise OptionError(f"{flag(name)} does not apply to a plan")
    running = treatment_so_far is not None or control_so_far is not None
    if running and "patients" not in given:
        raise OptionError("give the running trial's final size, in both arms, with --patients")
    if running and "design_effect" in given:
        raise OptionError("for a running trial, use --design-treatment in place of --design-effect")
    if sum(name in given for name in ("patients", "power", "assurance")) != 1:
        raise OptionError("give one of --patients, --power and --assurance, such as --power 0.8")
    truth = Truth.of(given)
    if not truth.risks.control and (not running or "alpha" in given):
        raise OptionError("give the control arm's true risk, such as --risk-control 0.3")

    design = read_design(given, questions, truth)
    target, alpha, allocation = _target(given, design, truth), alpha_of(given), allocation_of(given)
    if target and alpha:
        design = find_both(design, target, allocation, alpha, truth.risks.control[0])
    elif target:
        design = find_size(design, target, allocation)
    elif alpha:
        design = find_cutoff(design, alpha, truth.risks.control[0])
    check_looks(design)
    if running:
        return RunningFit.of(design, truth, _so_far(treatment_so_far, control_so_far, design))
    return PlanFit.of(design, truth, target, alpha)


def _target(given: Given, design: Design, truth: Truth) -> Target | None:
    if level := proportion(given, "assurance"):
        if not truth.design_priors:
            raise OptionError(
                "--assurance averages over a design prior; "
                "add --design-effect, --design-treatment or --design-control"
            )
        return Target("assurance", level, truth)
    if not (level := proportion(given, "power")):
        return None
    if truth.assumed is None:
        raise OptionError("--power needs the treatment arm's true risk; add --risk-treatment")
    if not design.claim.holds(*truth.assumed):
        raise OptionError(
            f"--power: at these true risks it is not so that {design.claim}, and no size helps; "
            "check --event-is, --threshold and the order of the risks"
        )
    return Target("power", level, truth)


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
