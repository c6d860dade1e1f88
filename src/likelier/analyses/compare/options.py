"""What `compare` can be asked."""

from likelier.analyses.options import (
    EffectPriorOptions,
    QuestionOptions,
    RiskPriorOptions,
    WorkerOptions,
)
from likelier.core.options import amended, argument
from likelier.core.requests import Request
from likelier.core.values import Input
from likelier.data.options import CountOptions
from likelier.results.outputs import OutputOptions


class CompareRequest(
    Request,
    RiskPriorOptions,
    EffectPriorOptions,
    QuestionOptions,
    OutputOptions,
    CountOptions,
    WorkerOptions,
):
    name = "compare"
    examples = (
        "252/304 238/303 --event-is good",
        "patients.csv --response died --arm group --control placebo",
    )

    data: Input = argument(
        "The treatment arm's events and total, or a table.", kw_only=False, metavar="TREATMENT|FILE"
    )
    control_counts: Input = argument(
        "The control arm's events and total.", kw_only=False, default=None, metavar="CONTROL"
    )
    prior_effect = amended(
        usual="none: the priors are on the risks", excludes=("prior_risk", "prior_control")
    )
    prior_baseline = amended(
        needs=("prior_effect", "test", "sensitivity"), excludes=("prior_control",)
    )
