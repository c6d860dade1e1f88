"""What `batch` can be asked."""

from likelier.analyses.options import WorkerOptions
from likelier.core.options import argument, option
from likelier.core.requests import Request
from likelier.core.values import Input
from likelier.results.outputs import DocumentOptions


class BatchRequest(Request, DocumentOptions, WorkerOptions):
    name = "batch"
    examples = ("review.toml", "review.toml --report review.docx")

    file: Input = argument("The analysis file.", kw_only=False, metavar="FILE.toml")
    record_data: bool = option(
        "Record the data's digests in the file, so that any later change to them is noticed.", False
    )
    write_anywhere: bool = option("Let the file's outputs go outside its own folder.", False)
