"""Model text, and errors that point into it."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from likelier.core.errors import ModelError

Span = tuple[int, int]
"""Offsets of the first character and of the one after the last."""

_SHOWN_WIDTH = 100


@dataclass(frozen=True)
class Source:
    """The text of a model, with the name of its file if it has one."""

    text: str
    name: str | None = None

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self.text)]

    def line(self, span: Span) -> int:
        return bisect_left(self._line_ends, span[0]) + 1

    def line_span(self, offset: int) -> Span:
        end = self.text.find("\n", offset)
        return self.text.rfind("\n", 0, offset) + 1, len(self.text) if end < 0 else end

    def quote(self, span: Span) -> str:
        """The text of a span, on one line."""
        return " ".join(self.text[span[0] : span[1]].split())

    def point(self, span: Span, message: str, fix: str | None = None) -> str:
        """A message above its line of the model, with carets under the span and a likely fix."""
        where = f"line {self.line(span)}"
        lines = [f"{self.name}, {where}: {message}" if self.name else f"{where}: {message}"]
        lines += self._excerpt(span)
        lines += fix.split("\n") if fix else []
        return "\n".join(_printable(line) for line in lines)

    def error(self, span: Span, message: str, fix: str | None = None) -> ModelError:
        return ModelError(self.point(span, message, fix))

    def _excerpt(self, span: Span) -> list[str]:
        first, last = self.line_span(span[0])
        first = max(first, span[0] - _SHOWN_WIDTH * 2 // 3)
        last = min(last, first + _SHOWN_WIDTH)
        before = self.text[first : span[0]].lstrip()
        carets = "^" * max(1, min(span[1], last) - span[0])
        shown = (before + self.text[span[0] : last]).rstrip()
        return [f"    {shown}", f"    {' ' * len(before)}{carets}"]


def _printable(line: str) -> str:
    """One visible character for each, so that the carets line up and the terminal is left alone.

    The noncharacters that mark an option stay, for the interface to spell.
    """
    return "".join(
        c if c.isprintable() or "\ufdd0" <= c <= "\ufdef" else " " if c.isspace() else "\ufffd"
        for c in line
    )


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    by_lower_case = {candidate.lower(): candidate for candidate in known if candidate != name}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None
