"""What `script` can be asked."""

from typing import Literal

from likelier.analyses.jags.options import RunRequest
from likelier.analyses.options import SeedOptions
from likelier.core.options import argument
from likelier.core.requests import Request
from likelier.core.values import Input


class ScriptRequest(Request, SeedOptions):
    name = "script"
    examples = ("job.cmd",)

    file: Input = argument("The script.", kw_only=False)
    method: Literal["auto", "gibbs", "nuts"] = RunRequest.method
    threads: int | None = RunRequest.threads
