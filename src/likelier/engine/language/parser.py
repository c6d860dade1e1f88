"""Model text to a syntax tree."""

import re
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from likelier.core.errors import LimitError
from likelier.engine import limits
from likelier.engine.language import syntax
from likelier.engine.language.mistakes import explain
from likelier.engine.language.syntax import Expression, Program, Source, Span, Statement, closest

INVERSE_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}

# From the loosest to the tightest. Unary minus and then powers are tighter still.
PRECEDENCE = ("||", "&&", "< <= > >= == !=", "+ -", "* /", "%*%", ":")
_LEVELS = {symbol: level for level, symbols in enumerate(PRECEDENCE) for symbol in symbols.split()}
_UNCHAINED = {
    "< <= > >= == !=": "Join two comparisons with &&: a < b && b < c.",
    ":": "A range has two ends, a:b, and steps by 1.",
}

_COMMENT = re.compile(r"#[^\n]*|/\*.*?(?:\*/|(?P<unclosed>\Z))", re.DOTALL)


def checked_source(text: str, name: str | None) -> Source:
    """Text within the limit, without a byte-order mark, and with one kind of line end."""
    if len(text) > limits.MAX_MODEL_CHARACTERS:
        raise LimitError(
            f"{name or 'the model'} has {len(text):,} characters, past the limit of "
            f"{limits.MAX_MODEL_CHARACTERS:,}: write repeated lines as a loop, and numbers as data"
        )
    return Source(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), name)


def parse(text: str, name: str | None = None) -> Program:
    """Parse a model; `name` is that of its file, for error messages."""
    source = checked_source(text, name)
    code = _without_comments(source)
    try:
        blocks: Any = _parser().parse(code)
    except UnexpectedInput as error:
        raise explain(error, code, source) from None
    except _RefusedTokenError as error:
        token, message, fix = error.args
        raise source.error(_span(token, token), message, fix) from None
    declarations, data, model = blocks
    program = Program(declarations, data or (), model, source)
    _check_nesting(program)
    if next(syntax.relations(program.model), None) is None:
        end = code.rindex("}")
        raise source.error((end, end + 1), "the model is empty", "Add a line with ~ or <-.")
    return program


def _without_comments(source: Source) -> str:
    """The text with spaces in place of its comments, so that every offset still holds."""

    def blank(comment: re.Match[str]) -> str:
        if comment["unclosed"] is not None:
            span = (comment.start(), comment.start() + 2)
            raise source.error(span, "this comment is never closed", "End it with */.")
        return "\n".join(" " * len(line) for line in comment[0].split("\n"))

    return _COMMENT.sub(blank, source.text)


@cache
def _parser() -> Lark:
    grammar = resources.files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, start="program", parser="lalr", lexer="basic", transformer=_TreeBuilder())


class _RefusedTokenError(Exception):
    """Carries a token, a message and a fix out of the parser, which does not know the source."""


def _span(first: Any, last: Any) -> Span:
    start: Any = first.start_pos if isinstance(first, Token) else first.span[0]
    end: Any = last.end_pos if isinstance(last, Token) else last.span[1]
    return start, end


class _TreeBuilder(Transformer):
    """A method for each rule of the grammar, called as the rule is matched."""

    def program(self, items: list) -> tuple:
        return tuple(items)

    declarations = block = program

    def loop(self, items: list) -> syntax.Loop:
        keyword, _, counter, values, close, body = items
        body = body if isinstance(body, tuple) else (body,)
        return syntax.Loop(str(counter), values, body, _span(keyword, close))

    def assignment(self, items: list) -> syntax.Assignment:
        target, value = items
        return syntax.Assignment(target, value, _span(target, value))

    def linked(self, items: list) -> syntax.Assignment:
        link, _, target, _, value = items
        if link not in INVERSE_LINKS:
            guess = closest(link, INVERSE_LINKS)
            raise _RefusedTokenError(
                link,
                f"{link} cannot stand on the left: the links are {', '.join(INVERSE_LINKS)}",
                f"Did you mean {guess}?" if guess else "Put the inverse function on the right.",
            )
        inverse = syntax.Call(INVERSE_LINKS[link], (value,), value.span)
        return syntax.Assignment(target, inverse, _span(link, value))

    def draw(self, items: list) -> syntax.Draw:
        target, distribution, bounds = items
        return syntax.Draw(target, distribution, bounds, _span(target, bounds or distribution))

    def bounds(self, items: list) -> syntax.Bounds:
        letter, _, lower, upper, close = items
        return syntax.Bounds(str(letter), lower, upper, _span(letter, close))

    def operators(self, items: list) -> Expression:
        """Operands with operators between them, split at the loosest operators first."""
        if len(items) == 1:
            return items[0]
        levels = [_LEVELS[operator.value] for operator in items[1::2]]
        loosest = min(levels)
        cuts = [2 * k + 1 for k, level in enumerate(levels) if level == loosest]
        ends = pairwise([-1, *cuts, len(items)])
        operands = tuple(self.operators(items[first + 1 : last]) for first, last in ends)
        symbols, span = tuple(items[cut].value for cut in cuts), _span(items[0], items[-1])
        if PRECEDENCE[loosest] not in _UNCHAINED:
            return syntax.OperatorChain(symbols, operands, span)
        if len(cuts) > 1:
            message = f"{symbols[1]} cannot follow {symbols[0]} without brackets"
            raise _RefusedTokenError(items[cuts[1]], message, _UNCHAINED[PRECEDENCE[loosest]])
        return syntax.Call(symbols[0], operands, span)

    def power(self, items: list) -> syntax.Call:
        base, _, exponent = items
        return syntax.Call("^", (base, exponent), _span(base, exponent))

    def negative(self, items: list) -> Expression:
        minus, value = items
        if isinstance(value, syntax.Number):
            return syntax.Number(-value.value, _span(minus, value))
        return syntax.Call("neg", (value,), _span(minus, value))

    def number(self, items: list) -> syntax.Number:
        return syntax.Number(float(items[0]), _span(items[0], items[0]))

    def group(self, items: list) -> Expression:
        return replace(items[1], span=_span(items[0], items[2]))

    def call(self, items: list) -> syntax.Call:
        name, _, *arguments, close = items
        given = tuple(argument for argument in arguments if argument is not None)
        return syntax.Call(str(name), given, _span(name, close))

    def reference(self, items: list) -> syntax.Reference:
        return syntax.Reference(str(items[0]), tuple(items[1:-1]), _span(items[0], items[-1]))


def _check_nesting(program: Program) -> None:
    """Later passes recurse over the tree, so its depth is bounded here, without recursion."""
    level: list[Statement | Expression] = [*program.declarations, *program.data, *program.model]
    for _ in range(limits.MAX_NESTING):
        level = [part for whole in level for part in _inside(whole)]
        if not level:
            return
    raise LimitError(
        program.source.point(
            level[0].span,
            f"loops and brackets are nested past the limit of {limits.MAX_NESTING}",
            "Give the inner parts names of their own.",
        )
    )


def _inside(whole: Statement | Expression) -> tuple[Statement | Expression, ...]:
    if isinstance(whole, syntax.Loop):
        return (whole.values, *whole.body)
    if isinstance(whole, syntax.Relation):
        return (whole.target, *syntax.right_side(whole))
    return syntax.parts(whole)
