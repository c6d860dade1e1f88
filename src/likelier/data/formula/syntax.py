"""The text of a formula as a tree. Operators bind as they do in R."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from likelier.core.errors import LimitError, ModelError

# Far beyond any real formula, and well within Python's recursion limit.
MAX_CHARACTERS = 50_000
MAX_DEPTH = 40

GRAMMAR = r"""
start: comparison "~" comparison
?either: both (BAR both)*
?both: denied (AND denied)*
?denied: comparison | "!" denied -> denial
?comparison: sum (COMPARE sum)?
?sum: product ((PLUS | MINUS) product)*
?product: interaction (TIMES interaction)*
?interaction: signed (COLON signed)*
?signed: power | MINUS signed -> negation
?power: atom (POWER signed)?
?atom: NUMBER -> number
     | STRING -> string
     | NAME -> name
     | QUOTED -> quoted
     | "." -> everything
     | NAME "(" (argument ("," argument)*)? ")" -> call
     | "[" comparison ("," comparison)* "]" -> vector
     | "(" either ")" -> parentheses
?argument: either | NAME "=" either -> keyword

COMPARE: /[<>]=?|[=!]=/
PLUS: "+"
MINUS: "-"
TIMES: /\*(?!\*)|\//
COLON: ":"
POWER: "^" | "**"
AND: /&&?/
BAR: /\|\|?/
NAME: /[^\W\d][\w.]*/
QUOTED: /`[^`]+`/
STRING: /"[^"]*"|'[^']*'/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
%ignore /\s+/
"""


@dataclass(frozen=True)
class Expression:
    """One piece of a formula; `text` is its standard spelling, which names its columns.

    By `kind`, the `value` is a column's name, a constant, a function's name, an argument's
    keyword, or the operators that stand between the children of an "operation".
    """

    kind: str
    text: str
    value: Any = None
    children: tuple["Expression", ...] = ()
    depth: int = 0

    def names(self) -> Iterator[str]:
        """The data columns that this piece reads."""
        if self.kind == "name":
            yield self.value
        if self.kind == "keyword" and self.value != "x":
            return  # a setting, such as ref=placebo
        for child in self.children:
            yield from child.names()

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions


def named(name: str) -> Expression:
    return Expression("name", name, name)


def parse(text: str) -> tuple[Expression, Expression]:
    """The two sides of a formula."""
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"The formula is longer than {MAX_CHARACTERS:,} characters.")
    if "~" not in text:
        raise ModelError(
            f"The formula '{text}' has no '~'. Write the outcome, '~', then the predictors, "
            'all in quotes: "died ~ age + smoke".'
        )
    try:
        sides: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise ModelError(_complaint(text, error)) from None
    return sides


def parse_expression(text: str) -> Expression:
    """Arithmetic that stands alone."""
    return parse(f"0 ~ {text}")[1]


def _complaint(text: str, error: UnexpectedInput) -> str:
    ended = getattr(getattr(error, "token", None), "type", None) == "$END"
    at = len(text) if ended else error.pos_in_stream or 0
    start = max(0, at - 60)
    line = "".join(" " if c.isspace() else c for c in text[start : at + 20])
    problem = "ends too early" if ended else "cannot be read from here"
    return (
        f"The formula {problem}:\n  {line}\n  {' ' * (at - start)}^\n"
        "Join predictors with +, put group effects in brackets, as in (1|study), "
        "and put a name with spaces or signs between backticks."
    )


def _branch(kind: str, text: str, value: Any, *children: Expression) -> Expression:
    depth = 1 + max((child.depth for child in children), default=0)
    if depth > MAX_DEPTH:
        raise LimitError(f"The formula is nested more than {MAX_DEPTH} deep.")
    return Expression(kind, text, value, children, depth)


@v_args(inline=True)
class _ExpressionBuilder(Transformer):
    def start(self, left: Expression, right: Expression) -> tuple[Expression, Expression]:
        return left, right

    def operation(self, *parts: Any) -> Expression:
        operators = tuple(str(sign).replace("**", "^") for sign in parts[1::2])
        text = parts[0].text + "".join(
            (sign if sign in "*/:^" else f" {sign} ") + operand.text
            for sign, operand in zip(operators, parts[2::2], strict=True)
        )
        return _branch("operation", text, operators, *parts[::2])

    either = both = comparison = sum = product = interaction = power = operation

    def negation(self, _: Token, operand: Expression) -> Expression:
        return _branch("negation", f"-{operand.text}", None, operand)

    def denial(self, operand: Expression) -> Expression:
        return _branch("denial", f"!{operand.text}", None, operand)

    def number(self, token: Token) -> Expression:
        return Expression("constant", str(token), float(token))

    def string(self, token: Token) -> Expression:
        return Expression("constant", f"'{token[1:-1]}'", token[1:-1])

    def name(self, token: Token) -> Expression:
        if token in ("TRUE", "True", "FALSE", "False"):
            return Expression("constant", str(token), float(token[0] == "T"))
        if token == "Inf":
            return Expression("constant", "Inf", math.inf)
        return named(str(token))

    def quoted(self, token: Token) -> Expression:
        return named(token[1:-1])

    def everything(self) -> Expression:
        return Expression("everything", ".")

    def call(self, function: str, *arguments: Expression) -> Expression:
        text = f"{function}({', '.join(argument.text for argument in arguments)})"
        return _branch("call", text, str(function), *arguments)

    def vector(self, *items: Expression) -> Expression:
        return self.call("c", *items)

    def keyword(self, name: Token, value: Expression) -> Expression:
        return _branch("keyword", f"{name}={value.text}", str(name), value)

    def parentheses(self, inner: Expression) -> Expression:
        if inner.kind == "operation" and inner.value in (("|",), ("||",)):
            # As a term this is a group effect; inside a function it means "or".
            (effects, group), (bar,) = inner.children, inner.value
            return _branch("grouped", f"({effects.text}{bar}{group.text})", bar, effects, group)
        return _branch("parentheses", f"({inner.text})", None, inner)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=_ExpressionBuilder())
