"""What `compare` can be asked."""

from typing import Literal

from likelier.analyses.options import (
    EffectPriorOptions,
    QuestionOptions,
    RiskPriorOptions,
    WorkerOptions,
)
from likelier.core.options import PROPORTION, Heading, amended, argument, option
from likelier.core.requests import Request
from likelier.core.values import Input
from likelier.data.options import CountOptions
from likelier.results.outputs import OutputOptions

TWO_ARM_OPTIONS = ("measure", "prior_control", "prior_effect", "prior_baseline")


class TrialOptions(RiskPriorOptions, EffectPriorOptions):
    """The priors, which are read once the outcome is known, and what they are on."""

    measure: Literal["or", "rr", "rd"] | None = option(
        "The effect that leads the answer, and that priors on an effect are on: odds ratio, risk "
        "ratio or risk difference.",
        usual="the difference leads, and priors are on the odds ratio",
        excludes=("prior_control",),
    )
    null_risk: float | None = option(
        "One arm: the risk under H0, such as that of usual care.",
        within=PROPORTION,
        implies="test",
        heading=Heading.TESTS,
    )
    prior_risk = amended(help="Prior on each arm's risk; or from:FILE, of earlier single arms.")
    prior_control = amended(
        help="Prior on the control arm's risk alone; or from:FILE, of earlier control arms."
    )


class CompareRequest(
    Request,
    TrialOptions,
    QuestionOptions,
    OutputOptions,
    CountOptions,
    WorkerOptions,
):
    name = "compare"
    examples = (
        "252/304 238/303 --event-is good",
        "patients.csv --response died --arm group --control placebo",
        '30/50 42/50 --under "Sceptic=rr:normal(0, 0.1)" --under "Earlier=from:trials.csv"',
        "14/40 --threshold risk:0.2",
    )

    data: Input = argument(
        "The treatment arm's events and total, or a table.", kw_only=False, metavar="TREATMENT|FILE"
    )
    control_counts: Input = argument(
        "The control arm's events and total, if there is one.",
        kw_only=False,
        default=None,
        metavar="CONTROL",
    )
    prior_effect = amended(
        usual="none: the priors are on the risks", excludes=("prior_risk", "prior_control")
    )
    prior_baseline = amended(
        needs=("prior_effect", "test", "sensitivity", "under"), excludes=("prior_control",)
    )
