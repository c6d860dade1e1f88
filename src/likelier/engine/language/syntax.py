"""A model's text and its syntax tree, each part of which knows where it stands in the text."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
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


@dataclass(frozen=True, slots=True)
class Number:
    value: float
    span: Span


@dataclass(frozen=True, slots=True)
class Reference:
    """`x`, `x[i]` or `x[i, ]`. A bare name has no subscripts, and an empty subscript is None."""

    name: str
    subscripts: "tuple[Expression | None, ...]"
    span: Span


@dataclass(frozen=True, slots=True)
class Call:
    """A function, a distribution, or an operator by its symbol (`neg` for unary minus)."""

    name: str
    arguments: "tuple[Expression, ...]"
    span: Span


@dataclass(frozen=True, slots=True)
class OperatorChain:
    """Operands joined from the left, as in `a + b - c`; flat, so that a long sum is not deep."""

    operators: tuple[str, ...]
    arguments: "tuple[Expression, ...]"
    span: Span


Expression = Number | Reference | Call | OperatorChain


@dataclass(frozen=True, slots=True)
class Bounds:
    """`T(lower, upper)` or `I(lower, upper)`."""

    letter: str
    lower: Expression | None
    upper: Expression | None
    span: Span


@dataclass(frozen=True, slots=True)
class Assignment:
    """`target <- value`. A link on the left has become its inverse on the right."""

    target: Reference
    value: Expression
    span: Span


@dataclass(frozen=True, slots=True)
class Draw:
    """`target ~ distribution(...)`."""

    target: Reference
    distribution: Call
    bounds: Bounds | None
    span: Span


Relation = Assignment | Draw


@dataclass(frozen=True, slots=True)
class Loop:
    counter: str
    values: Expression
    body: "tuple[Statement, ...]"
    span: Span


Statement = Relation | Loop


@dataclass(frozen=True, slots=True)
class Program:
    """A whole model file: what `var` declares, the `data` block and the `model` block."""

    declarations: tuple[Reference, ...]
    data: tuple[Statement, ...]
    model: tuple[Statement, ...]
    source: Source


def parts(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly inside one."""
    if isinstance(expression, Number):
        return ()
    if isinstance(expression, Reference):
        return tuple(part for part in expression.subscripts if part is not None)
    return expression.arguments


def right_side(relation: Relation) -> tuple[Expression, ...]:
    """The expressions that a relation reads."""
    if isinstance(relation, Assignment):
        return (relation.value,)
    limits = (relation.bounds.lower, relation.bounds.upper) if relation.bounds else ()
    return (*relation.distribution.arguments, *(limit for limit in limits if limit is not None))


def references(*expressions: Expression) -> Iterator[Reference]:
    """Every reference in the expressions, from left to right, those in subscripts included."""
    pending = list(reversed(expressions))
    while pending:
        expression = pending.pop()
        if isinstance(expression, Reference):
            yield expression
        pending.extend(reversed(parts(expression)))


def relations(
    block: tuple[Statement, ...], loops: tuple[Loop, ...] = ()
) -> Iterator[tuple[Relation, tuple[Loop, ...]]]:
    """Every relation of a block, with the loops round it, outermost first."""
    for statement in block:
        if isinstance(statement, Loop):
            yield from relations(statement.body, (*loops, statement))
        else:
            yield statement, loops


def targets(block: tuple[Statement, ...]) -> set[str]:
    """The names on the left of a block's relations."""
    return {relation.target.name for relation, _ in relations(block)}


def mentioned(block: tuple[Statement, ...]) -> dict[str, Reference]:
    """A reference to each variable that a block reads or defines. Loop counters are left out."""
    found: dict[str, Reference] = {}
    for statement in block:
        if isinstance(statement, Loop):
            inner = mentioned(statement.body)
            if statement.counter not in targets(statement.body):
                inner.pop(statement.counter, None)
            seen = [*references(statement.values), *inner.values()]
        else:
            seen = list(references(statement.target, *right_side(statement)))
        for reference in seen:
            found.setdefault(reference.name, reference)
    return found
