"""`script`: a JAGS command script, from its file to its CODA files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from likelier.analyses.jags.fit import ModelFit
from likelier.analyses.running import analysis
from likelier.analyses.script.interpreter import Interpreter
from likelier.analyses.script.options import ScriptRequest
from likelier.core.errors import OptionError
from likelier.core.words import listed
from likelier.results import terminal
from likelier.results.charts import Chart
from likelier.results.report.contents import Page
from likelier.results.result import DEFAULT_WIDTH, Result


@dataclass(eq=False, repr=False)
class ScriptResult(Result):
    """`fits` has one for each set of traces that cover the same iterations."""

    fits: list[ModelFit]
    written: list[str]
    remarks: list[str]

    def entries(self) -> list[dict[str, Any]]:
        return [fit.to_dict() for fit in self.fits]

    def beside_entries(self) -> dict[str, Any]:
        return {"written": self.written, "remarks": self.remarks}

    def charts(self) -> Sequence[Chart]:
        return self.fits[-1].charts() if self.fits else ()

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        ending = [line for each in self._ending() for line in terminal.paragraph(each, width)]
        return "\n\n".join([*(fit.text(width) for fit in self.fits), "\n".join(ending)])

    def page(self) -> Page:
        if len(self.fits) != 1:
            return super().page()
        page = self.fits[0].page()
        return replace(page, main=replace(page.main, read=[*page.main.read, *self._ending()]))

    def _ending(self) -> list[str]:
        files = (
            f"Wrote {listed(self.written, 20)}." if self.written else "The script wrote no file."
        )
        return [*self.remarks, files]


@analysis(ScriptRequest)
def script(request: ScriptRequest) -> ScriptResult:
    """Carry out a JAGS command script, and summarise the traces that it recorded."""
    if not isinstance(request.file, str | os.PathLike):
        raise OptionError("Give the script as the name of its file.")
    interpreter = Interpreter(request)
    interpreter.perform(os.fspath(request.file))
    interpreter.summarise()
    return ScriptResult(interpreter.fits, list(interpreter.written), list(interpreter.said))
