"""The syntax tree of a model. Every part knows where it stands in the text."""

from collections.abc import Iterator
from dataclasses import dataclass

from likelier.engine.language.source import Source, Span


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
class Chain:
    """Operands joined from the left, as in `a + b - c`; flat, so that a long sum is not deep."""

    operators: tuple[str, ...]
    arguments: "tuple[Expression, ...]"
    span: Span


Expression = Number | Reference | Call | Chain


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
