"""The manual's page of options, written to the path that is given on the command line."""

import sys
from collections.abc import Iterator

from likelier.analyses.registry import Analysis, analyses
from likelier.core.options import Option, by_heading, conditions
from likelier.core.spelling import as_flag, mention, spelled
from likelier.core.values import SWITCH
from likelier.results.files import write_text

_INTRODUCTION = """\
# Options

Every option of every command. In Python, `--event-is good` is `event_is="good"`, a switch such as
`--test` is `test=True`, and an option that may be repeated takes a list. An option that could have
no effect is refused, and so is one that is given twice, unless it may be repeated. Every command
also takes `--json`.

<!-- Written by: python -m likelier.interfaces.reference docs/reference/options.md -->
"""


def page() -> str:
    contents = " · ".join(f"[{name}](#{name})" for name in analyses())
    first_in: dict[str, str] = {}
    sections = ("\n".join(_section(analysis, first_in)) for analysis in analyses().values())
    return "\n".join([_INTRODUCTION, contents, "", *sections])


def _section(analysis: Analysis, first_in: dict[str, str]) -> Iterator[str]:
    """Each row stands once, under the command that it is `first_in`. Later ones point to that."""
    request = analysis.request
    yield f"## {request.name}\n\n{analysis.help} In Python: `lk.{analysis.function}`."
    yield "\n```text"
    yield from (f"likelier {request.name} {example}" for example in request.examples)
    yield "```\n"
    hidden = {name for name, each in request.declared.items() if each.is_python_only}
    offered = (each for name, each in request.declared.items() if name not in hidden)
    shared = []
    for heading, members in by_heading(offered).items():
        rows: list[str] = []
        elsewhere: dict[str, list[str]] = {}
        for each in members:
            command = first_in.setdefault(row := _row(each, hidden), request.name)
            if command == request.name or not each.flag:
                rows.append(row)
            else:
                elsewhere.setdefault(command, []).append(f"`{as_flag(each.name)}`")
        if rows:
            yield from (f"| {heading} | Meaning | Default |\n|---|---|---|", *rows, "")
        shared += [f"| {heading} | {', '.join(x)} | [{to}](#{to}) |" for to, x in elsewhere.items()]
    if shared:
        yield from ("| It also takes | Options | As in |\n|---|---|---|", *shared, "")


def _row(option: Option, hidden: set[str]) -> str:
    meaning = spelled(_meaning(option, hidden), _as_code)
    cells = (f"`{_usage(option)}`", meaning, option.shown_default)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _usage(option: Option) -> str:
    if not option.flag:
        return option.placeholder
    return as_flag(option.name) + ("" if option.kind is SWITCH else f" {option.placeholder}")


def _meaning(option: Option, hidden: set[str]) -> str:
    excludes = [each for each in option.excludes if each not in hidden]
    sentences = [
        option.help,
        option.within and f"It must be {option.within}.",
        option.kind.repeats and "It may be repeated.",
        option.needs and f"Only with {conditions(option.needs)}.",
        excludes and f"Not with {conditions(excludes)}.",
        option.implies and f"It turns on {mention(option.implies)}.",
    ]
    return " ".join(each for each in sentences if isinstance(each, str) and each)


def _as_code(option: str, value: object) -> str:
    return f"`{as_flag(option, value)}`"


if __name__ == "__main__":
    write_text(sys.argv[1], page())
