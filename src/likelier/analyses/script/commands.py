"""The text of a JAGS command script, as a list of commands. Nothing is run here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from likelier.core.errors import ModelError
from likelier.core.values import FilePath
from likelier.core.words import listed
from likelier.data.text import source_name
from likelier.engine.graph.build import read_model
from likelier.engine.graph.ir import Span
from likelier.engine.language.parser import checked_source
from likelier.engine.language.syntax import closest

_QUOTED = r'"[^"\n]*"'
_FILE, _NODE, _COUNT = rf'{_QUOTED}|[^\s,"]+', r"[A-Za-z][\w.]*(?:\s*\[[\d\s,:]*\])?", r"\d{1,12}"
# Each command's argument, as a pattern and in words, and the options that it takes.
_GRAMMAR: dict[str, tuple[str, str, tuple[str, ...]]] = {
    **dict.fromkeys(
        ("model in", "data in", "data to", "samplers to", "run", "cd"), (_FILE, "FILE", ())
    ),
    **dict.fromkeys(("parameters in", "parameters to"), (_FILE, "FILE", ("chain",))),
    **dict.fromkeys(("update", "adapt"), (_COUNT, "N", ("by",))),
    **dict.fromkeys(("load", "unload"), (_FILE, "MODULE", ())),
    **dict.fromkeys(
        ("initialize", "model clear", "data clear", "list modules", "pwd", "dir", "exit"),
        ("", "", ()),
    ),
    "compile": ("", "", ("nchains",)),
    "monitor clear": (_NODE, "NODE", ("type",)),
    "monitor": (_NODE, "NODE", ("thin", "type")),
    "coda": (rf"\*|{_NODE}", "NODE or *", ("stem",)),
    "set seed": (_COUNT, "N", ()),
    "set factory": (rf"(?:{_FILE})\s+(?:on|off)", '"NAME" on or off', ("type",)),
    "list factories": ("", "", ("type",)),
}
_SYNONYMS = {
    "inits in": "parameters in",
    "inits to": "parameters to",
    "monitor set": "monitor",
    "forceadapt": "adapt",
    "autoadapt": "adapt",
}
_POSITIVE = r"0*[1-9]\d{0,11}"
_OPTIONS = {"stem": rf'{_QUOTED}|[^\s()"]+', "type": r'\w+|"\w+"', "by": _COUNT}

_COMMENT = re.compile(rf"({_QUOTED})|#[^\n]*|/\*.*?\*/", re.DOTALL)
_STATEMENT = re.compile(rf"(?=[^\s;])(?:{_QUOTED}|[^;\n])+")
_WORDS = re.compile(r"(\w+)(?:\s+(\w+)(?![\w.\[]))?")
_OPTION = re.compile(rf"[\s,]*+(\w+)\s*\(\s*+({_QUOTED}|[^\s()]*)\s*\)")


@dataclass(frozen=True)
class Command:
    """Such as `monitor`, with the argument `b[1:2]` and the options `{"thin": "10"}`."""

    name: str
    argument: str
    options: Mapping[str, str]
    span: Span

    def number(self, option: str, default: int = 1) -> int:
        return int(self.options.get(option, default))


def read_script(path: FilePath) -> list[Command]:
    source = checked_source(read_model(path), source_name(path))
    code = _COMMENT.sub(lambda match: match[1] or " " * len(match[0]), source.text)
    if not _STATEMENT.search(code):
        raise ModelError(f"{source.name} has no commands.")
    return [
        _command(
            text := match[0].rstrip(), Span(source, (match.start(), match.start() + len(text)))
        )
        for match in _STATEMENT.finditer(code)
    ]


def _command(text: str, span: Span) -> Command:
    name, rest = _name(text, span)
    pattern, argument_words, allowed = _GRAMMAR[name]
    usage = " ".join(filter(None, [name, argument_words]))
    usage += "".join(f" [, {option}(...)]" for option in allowed)
    if not (argument := re.match(pattern, rest)):
        raise ModelError(span.show(f"{name} lacks its {argument_words}", f"Write: {usage}"))
    options, position = {}, argument.end()
    while position < len(rest):
        option = _OPTION.match(rest, position)
        if not option or option[1] not in allowed or option[1] in options:
            message = f"{name} cannot take {rest[position:].strip(', ')[:40]}"
            quotes = " Put a name that has spaces in double quotes." * (pattern == _FILE)
            raise ModelError(span.show(message, f"Write: {usage}.{quotes}"))
        if not re.fullmatch(_OPTIONS.get(option[1], _POSITIVE), option[2]):
            fix = None if option[1] in _OPTIONS else "It is a whole number, 1 or more."
            raise ModelError(span.show(f"{option[1]} cannot be {option[2] or 'empty'}", fix))
        options[option[1]], position = option[2].strip('"'), option.end()
    return Command(name, argument[0].strip('"'), options, span)


def _name(text: str, span: Span) -> tuple[str, str]:
    """The command's one or two words, and what follows them."""
    if words := _WORDS.match(text):
        for name, end in ((f"{words[1]} {words[2]}", words.end()), (words[1], words.end(1))):
            if (name := _SYNONYMS.get(name, name)) in _GRAMMAR:
                return name, text[end:].lstrip()
    said = " ".join(filter(None, words.groups())) if words else text[:20]
    fix = f"The commands are {listed(sorted(_GRAMMAR), len(_GRAMMAR))}."
    if said.startswith("system"):
        fix = "likelier runs no other program from a script: run that command yourself."
    elif "/*" in text:
        fix = "A comment that starts with /* ends with */."
    elif "{" in span.source.text and "~" in span.source.text:
        fix = "This looks like a model. `likelier run` takes a model without any script."
    elif guess := closest(said, _GRAMMAR) or closest(said.split()[0], _GRAMMAR):
        fix = f"Did you mean {guess}?"
    raise ModelError(span.show(f"there is no command {said}", fix))
