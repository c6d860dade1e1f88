"""What `analyses` can be asked."""

from likelier.core.options import argument
from likelier.core.requests import Request
from likelier.core.values import Input
from likelier.data.options import FileOptions


class ListingRequest(Request, FileOptions):
    name = "analyses"
    examples = ("review.zip",)

    source: Input = argument("The review's file.", kw_only=False)
