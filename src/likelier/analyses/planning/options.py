"""What `plan` can be asked."""

from typing import Annotated, Any

from likelier.analyses.options import DirectionOptions, RiskPriorOptions
from likelier.core.options import PROPORTION, Heading, Range, argument, option
from likelier.core.requests import Request
from likelier.core.values import Input, Kind, Numbers, PriorText
from likelier.results.outputs import ReportOptions

# The largest designs that are enumerated. Each lies above what real trials bring.
MAX_PER_ARM = 200_000
MAX_LOOKS = 50
MAX_RISKS = 100
# The shapes of a beta prior, added together.
MAX_PRIOR_WEIGHT = 1_000_000
# Pairs of event counts that are possible at one interim look; they are all held in memory.
MAX_STATES = 40_000_000


MOST_UNEQUAL = 100
_LOOKS = "Interim looks"


def _ratio(given: Any) -> float:
    treatment, _, control = str(given).partition(":")
    if not 0 < float(control or 1) / MOST_UNEQUAL <= float(treatment):
        raise ValueError
    if (ratio := float(treatment) / float(control or 1)) > MOST_UNEQUAL:
        raise ValueError
    return ratio


_RATIO = Kind(
    "ratio", _ratio, f"treatment to control, from 1:{MOST_UNEQUAL} to {MOST_UNEQUAL}:1", "T:C"
)


class PlanRequest(Request, DirectionOptions, RiskPriorOptions, ReportOptions):
    name = "plan"
    examples = (
        "--risk-control 0.3 --risk-treatment 0.2 --power 0.8",
        "--risk-control 0.3 --risk-treatment 0.2 --patients 700 --looks 2",
        "--threshold risk:0.2 --risk-treatment 0.4 --patients 40 --looks 3 --futility 0.3",
        "31/150 42/150 --patients 600 --event-is bad",
    )

    treatment_so_far: Input = argument(
        "A running trial's events and total under treatment.",
        kw_only=False,
        default=None,
        metavar="TREATMENT",
    )
    control_so_far: Input = argument(
        "The same under control.", kw_only=False, default=None, metavar="CONTROL"
    )
    patients: int | None = option("Patients in all.", within=Range(2))
    power: float | None = option(
        "Or find the size that gives this power.", within=PROPORTION, metavar="P"
    )
    assurance: float | None = option(
        "Or the size with this assurance.",
        within=PROPORTION,
        metavar="P",
        needs=("design_effect", "design_treatment", "design_control"),
    )
    dropout: float = option(
        "Share of patients expected to give no outcome, from which the number to recruit is found.",
        0.0,
        within=Range(0, 1, "[)", PROPORTION.hint),
        metavar="P",
    )
    allocation: Annotated[float | str, _RATIO] = option("Treatment to control.", 1.0, usual="1:1")
    risk_treatment: Numbers = option(
        "True risk under treatment; any more join the table.", within=PROPORTION, metavar="RISK,.."
    )
    risk_control: Numbers = option("The same for control.", within=PROPORTION, metavar="RISK,..")
    threshold: str | None = option(
        "A margin to pass, such as rr:0.9, benefit:rd:0.02 or, for non-inferiority, harm:rd:0.05. "
        "A risk to beat, such as risk:0.2, makes it a single-arm trial.",
        metavar="SCALE:X",
    )
    success: float = option(
        "Probability to exceed.", 0.975, within=PROPORTION, metavar="P", excludes=("alpha",)
    )
    alpha: float | None = option(
        "Or find it, from a false-positive rate.", within=Range(1e-6, 0.5, "[)"), metavar="P"
    )
    looks: Numbers = option(
        "How many, or their shares of the patients, such as 0.5,0.75.",
        metavar="N|SHARE,..",
        heading=_LOOKS,
    )
    looks_at: Numbers = option(
        "Or the patients in all at each look, such as 15,30.",
        within=Range(1),
        metavar="N,..",
        needs=("patients",),
        excludes=("looks",),
        heading=_LOOKS,
    )
    interim_success: Numbers = option(
        "Probability to exceed at a look; 1 for never.",
        usual="as at the end",
        within=Range(0, 1, "(]", PROPORTION.hint),
        metavar="P,..",
        needs=("looks", "looks_at"),
        heading=_LOOKS,
    )
    futility: Numbers = option(
        "Stop at a look if the probability is below this.",
        within=Range(0, 1, "[)", PROPORTION.hint),
        metavar="P,..",
        needs=("looks", "looks_at"),
        excludes=("futility_predictive",),
        heading=_LOOKS,
    )
    futility_predictive: Numbers = option(
        "Or if the predictive probability of final success is below this.",
        within=Range(0, 1, "[)", PROPORTION.hint),
        metavar="P,..",
        needs=("looks", "looks_at"),
        heading=_LOOKS,
    )
    design_treatment: PriorText = option(
        "For assurance: a beta prior on the true risk under treatment.", heading=Heading.PRIORS
    )
    design_control: PriorText = option("The same for control.", heading=Heading.PRIORS)
    design_effect: PriorText = option(
        "Or a prior on the true log odds ratio, at a known control risk; or from:FILE, of earlier "
        "trials.",
        needs=("risk_control",),
        excludes=("design_treatment", "design_control"),
        heading=Heading.PRIORS,
    )
