"""Runs the examples on a page of the manual, in the current folder.

A `python` block is executed, and shares its names with the page's later ones. In a `console` block,
each line that starts with `$ likelier` is run, and what follows it is what it must print, with
`...` for anything.
"""

import doctest
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from click.testing import CliRunner

from likelier.interfaces.cli.main import likelier

BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class Example(NamedTuple):
    language: str
    code: str
    shown: str = ""

    def run(self, names: dict) -> str:
        """What a command prints. An example that fails raises."""
        if self.language == "python":
            exec(compile(self.code, "example", "exec"), names)
            return ""
        arguments = shlex.split(self.code, comments=True)[1:]
        result = CliRunner().invoke(likelier, arguments, catch_exceptions=False)
        status = 2 if "Error:" in self.shown else 0
        assert result.exit_code == status, f"{self.code}\n{result.output}"
        return result.stderr if self.shown.startswith("Error:") else result.stdout

    def shows(self, printed: str) -> bool:
        checker = doctest.OutputChecker()
        return not self.shown.strip() or checker.check_output(self.shown, printed, LOOSE)


def examples(page: str) -> Iterator[Example]:
    for language, block in BLOCK.findall(page):
        if language == "python":
            yield Example(language, block)
            continue
        for step in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            if command.startswith("likelier "):
                yield Example(language, command, shown)
