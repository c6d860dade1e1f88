"""Runs the examples on a page of the manual, in the current folder.

A `python` block is executed, and shares its names with the page's later ones. In a `console` block,
each line that starts with `$ likelier` is run, and what follows it is what it must print, with
`...` for anything.
"""

import doctest
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
from click.testing import CliRunner

import likelier as lk
from likelier.interfaces.cli.main import likelier

ROOT = Path(__file__).parent.parent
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


def unknown_names(page: str) -> set[str]:
    """The `--options` that its prose gives and no command or script has, and each `lk.name`."""
    context = click.Context(likelier)
    commands = [likelier.get_command(context, name) for name in likelier.list_commands(context)]
    flags = {
        flag for each in (likelier, *commands) for x in each.get_params(context) for flag in x.opts
    }
    for script in (*ROOT.glob("validation/*.py"), *ROOT.glob("benchmarks/*.py")):
        flags.update(re.findall(r'"(--[\w-]+)"', script.read_text("utf-8")))
    prose = re.sub(r"^```.*?^```$", "", page, flags=re.MULTILINE | re.DOTALL)
    ours = [
        code for code in re.findall(r"`([^`]+)`", prose) if code.startswith(("--", "likelier "))
    ]
    named = re.findall(r"(?<!\S)--\w[\w-]*\w(?![\w-])", " ".join(ours))
    functions = {
        f"lk.{name}" for name in re.findall(r"\blk\.(\w+)", page) if name not in lk.__all__
    }
    return (set(named) - flags) | functions
