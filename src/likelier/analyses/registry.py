"""The analyses that there are. Listing the commands loads only this, so it imports little.

An analysis is a folder: its docstring is the command's help, `options.py` declares its request, and
`api.py` holds its function. A `form.py` may say how the app is to put it to a newcomer. Its line in
the package's `__init__.pyi`, which type checkers need in any case, is what registers it.
"""

import ast
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import likelier

if TYPE_CHECKING:
    from likelier.core.forms import Form
    from likelier.core.requests import Request
    from likelier.results.result import Result


class Analysis(NamedTuple):
    function: str
    package: str

    @property
    def command(self) -> str:
        """The function's name, unless the folder gives another."""
        return getattr(import_module(self.package), "COMMAND", self.function)

    @property
    def help(self) -> str:
        return str(import_module(self.package).__doc__).strip()

    @property
    def request(self) -> type["Request"]:
        declared = vars(import_module(f"{self.package}.options")).values()
        classes = (each for each in declared if isinstance(each, type))
        return next(each for each in classes if vars(each).get("name") == self.command)

    @property
    def form(self) -> "Form":
        from likelier.core.forms import Form

        if find_spec(f"{self.package}.form"):
            return import_module(f"{self.package}.form").FORM
        return Form(*self.help.split("\n\n")[:2])

    def run(self, request: "Request", show: Callable[["Result"], None]) -> "Result":
        """`show` is given the result as soon as there is one, before any file is written."""
        from likelier.analyses.running import perform

        public = getattr(import_module(f"{self.package}.api"), self.function)
        return perform(public.analyse, request, show)


@cache
def analyses() -> dict[str, Analysis]:
    """By their commands, in the order in which they are offered."""
    with open(f"{likelier.__file__}i", "rb") as stub:  # noqa: PTH123 (pathlib is slow to import)
        lines = ast.parse(stub.read()).body
    found = [
        Analysis(line.names[0].name, f"likelier.{package[1]}")
        for line in lines
        if isinstance(line, ast.ImportFrom)
        and (package := re.fullmatch(r"(analyses\.\w+)\.api", str(line.module)))
    ]
    return {each.command: each for each in found}
