"""What `decide` can be asked."""

from likelier.analyses.options import DecisionOptions
from likelier.core.options import POSITIVE, argument
from likelier.core.requests import Request
from likelier.results.outputs import SaveOptions


class DecideRequest(Request, DecisionOptions, SaveOptions):
    name = "decide"
    examples = ("--bayes-factor 2.9 --prior-odds 1 --loss 4,1",)

    bayes_factor: float = argument(
        "The Bayes factor, H1 over H0.", kw_only=False, flag=True, within=POSITIVE
    )
