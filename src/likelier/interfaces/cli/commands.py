"""A request as a command line, in both directions: click's command for it, and its rerun."""

import os
import re
import shlex
from collections.abc import Callable
from typing import Any

import click

from likelier.core.errors import OptionError
from likelier.core.options import Heading, Option, by_heading
from likelier.core.requests import Request
from likelier.core.spelling import as_flag, mention, spelled
from likelier.core.values import NUMBERS, SWITCH

_WORDS, _JSON = "words", "json"
_UNKNOWN_FLAG = re.compile(r"--?[A-Za-z]")


class RequestCommand(click.Command):
    """Click only splits the words. Every value reaches the request as text, and is checked there.

    `action` is given the request, and whether to print JSON.
    """

    def __init__(
        self, request: type[Request], help: str, action: Callable[[Any, bool], None]
    ) -> None:
        self.request, self.action = request, action
        declared = [each for each in request.declared.values() if not each.is_python_only]
        self.arguments = [each for each in declared if not each.flag]
        self.options = [each for each in declared if each.flag]
        usage = [a.placeholder if a.required else f"[{a.placeholder}]" for a in self.arguments]
        examples = "\n".join(f"  likelier {request.name} {line}" for line in request.examples)
        super().__init__(
            request.name,
            # Unknown options reach the arguments, so that -1/10 is reported as a bad count.
            context_settings={"ignore_unknown_options": True},
            params=[
                click.Argument([_WORDS], nargs=-1, metavar=" ".join(usage)),
                *map(_flag, self.options),
                click.Option([as_flag(_JSON)], is_flag=True, help="Print only one JSON object."),
            ],
            help=f"{help}\n\n\b\n{examples}",
        )

    def invoke(self, ctx: click.Context) -> None:
        given = {each.name: _value(each, ctx.params[each.name]) for each in self.options}
        words = ctx.params[_WORDS]
        for word in filter(_UNKNOWN_FLAG.match, words):
            flags = [flag for parameter in self.params[1:] for flag in parameter.opts]
            raise click.NoSuchOption(word.partition("=")[0], possibilities=flags, ctx=ctx)
        if self.arguments and self.arguments[-1].spare and words[len(self.arguments) :]:
            last = len(self.arguments) - 1
            words = (*words[:last], " ".join(words[last:]))
        given |= {each.name: word for each, word in zip(self.arguments, words, strict=False)}
        for each in self.arguments[len(words) :]:
            if each.required:
                ctx.fail(f"Missing {each.placeholder}. {each.help}")
        if spare := words[len(self.arguments) :]:
            taker = next((o.name for o in self.options if o.spare and given[o.name]), None)
            if taker is None:
                ctx.fail(f"Got an extra argument ({spare[0]}). Put text with spaces in quotes.")
            given[taker] += spare
        self.action(self.request(**given), ctx.params[_JSON])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = self.get_params(ctx)[1:]
        records = {each.name: record for each in shown if (record := each.get_help_record(ctx))}
        groups = {
            heading: [records.pop(each.name) for each in members]
            for heading, members in by_heading(self.options).items()
        }
        groups.setdefault(Heading.OUTPUT, []).extend(records.values())
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _flag(declared: Option) -> click.Option:
    names = [declared.name, *map(as_flag, (declared.name, *declared.aliases))]
    default = f"  [default: {declared.shown_default}]" if declared.shown_default else ""
    text = spelled(declared.help) + " May be repeated." * declared.kind.repeats + default
    if declared.kind is SWITCH:
        return click.Option(names, is_flag=True, help=text)
    # All may be repeated as far as click knows, or it would keep the last and say nothing.
    return click.Option(
        names, multiple=True, nargs=declared.words, metavar=declared.placeholder, help=text
    )


def _value(declared: Option, typed: Any) -> Any:
    if declared.kind is SWITCH or declared.kind.repeats:
        return typed
    if len(set(typed)) > 1:
        first, second, *_ = dict.fromkeys(typed)
        remedy = "Put commas between them." if declared.kind is NUMBERS else "Give it once."
        raise OptionError(
            f"{mention(declared.name)} is given as both {first!r} and {second!r}. {remedy}"
        )
    return typed[0] if typed else None


def command_line(request: Request) -> str:
    """The command that gives the same result, quoted for this computer's shell."""
    arguments, flags = [], []
    for name, value in request.stated.items():
        declared = request.declared[name]
        if not declared.flag:
            arguments.append(str(value))
        elif declared.kind is SWITCH:
            flags.append(as_flag(name))
        else:
            for each in value if declared.kind.repeats else [value]:
                flags += [as_flag(name), *map(_word, each if declared.words > 1 else [each])]
    return " ".join(map(quoted, ["likelier", request.name, *arguments, *flags]))


def _word(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_word, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def quoted(word: str, is_windows: bool = os.name == "nt") -> str:
    """Windows's Command Prompt knows only double quotes, and PowerShell needs them round commas."""
    if not is_windows:
        # shlex would write each apostrophe, as in C(race, ref='white'), as five marks.
        is_plain = "'" in word and not re.search(r'["$`!\\]', word)
        return f'"{word}"' if is_plain else shlex.quote(word)
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # A backslash is doubled only where a quote follows it.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + m[2] * 2, word) + '"'
