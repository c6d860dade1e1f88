"""What a syntax error most likely means, and how to mend it."""

import re
import unicodedata
from dataclasses import dataclass

from lark import UnexpectedInput, UnexpectedToken

from likelier.core.errors import ModelError
from likelier.core.spelling import mention
from likelier.engine.language.syntax import Source, Span

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_WORD = r"[^\W\d][\w.'’]*"
_PROSE = re.compile(rf"[-*/%\d.)\s]*{_WORD}(?:[,:]?[ \t]+{_WORD}[^~{{}}]*|[:.!?]?)")
_RELATION_OR_LOOP = re.compile(r"<-|^for\s*\(|^(?:var|data|model)\b(?!\s+\w+\s+\w)")

_QUOTES = "Give the model alone, from the word model to its last }, with no quotes or R round it."
_RETYPED = {
    "−–—‐‑": "-",
    "∼˜～": "~",
    "←": "<-",
    "×∗·": "*",
    "ˆ": "^",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
}
_CHARACTER_FIXES = {
    "\"'`“”‘’„": f"The language has no quotes. {_QUOTES}",
    "!": "There is no !: write (x == 0).",
    "&": "Write && for 'and'.",
    "|": "Write || for 'or'.",
    "%": "The only operator with % is %*%; for a remainder write a - b * trunc(a / b).",
    "$": "Pass each column as data under its own name.",
    "_.": "A name must start with a letter.",
} | {
    lookalikes: f"Word processors put it in place of {plain}, so type {plain} again."
    for lookalikes, plain in _RETYPED.items()
}

# A pattern for the line's text before the offending token, one for the text from it on, the fix.
_TOKEN_FIXES = [
    (r"\b(?:if|else|while)\b.*", "", "There is no if: write x <- ifelse(condition, a, b)."),
    (r"\bfor\b\s*", "", "Write a loop as for (i in 1:N) { ... }."),
    (r"\bfor\s*\(\s*\w+\s*", "", "Write a loop as for (i in 1:N) { ... }."),
    (r"\b(?:log|logit|probit|cloglog)\s*\([^()]*\)\s*", "~", "A link goes only with <-."),
    (r"~\s*[\w.]+\s*\([^()]*\)\s*", r"[-+*/]", "Name the draw first, then compute with it."),
    (r"\)\s*C\s*\([^()]*", ",", "For censoring use dinterval; for truncation, T(lower, upper)."),
    (r"[(,]\s*[\w.]+\s*", r"=", "Arguments go by position, not by name; to compare, write ==."),
    (r"[(\[][^)\]]*", "<-", "To compare with a negative number, leave a space: a < -1."),
    (r"\]\s*", r"\[", "Put all the subscripts in one pair of brackets: x[i, j]."),
    (r"\)\s*", r"\[", "Only a variable takes subscripts: give the result a name first."),
    (r"(?<![\w.])\d+", r"L\b", "Write the number without the L."),
    (r"(?<![\w.])[\d.]+", r"[A-Za-z(]", "Write the multiplication out, with *."),
    (r"(?<![\w.])[\d.]+[A-Za-z][A-Za-z._]*\s*", "", "Write the multiplication out, with *."),
    (r"<\s+", "-", "Write the arrow <- without a space."),
    (r"", r"<\s+-", "Write the arrow <- without a space."),
    (r"\b[TI]\s*\([^(),]*", r"\)", "Give both bounds, or leave one empty: T(0, )."),
    (r"~\s*(?:[\w.]+\s*)?", "", "A distribution follows ~, as in dnorm(0, 1); to compute, use <-."),
    (r"", r"(?:var|data|model|in)\s*(?:\[|<-|~|[-+*/,)])", "This word is reserved: rename it."),
    (r"[-+*/^(,=]\s*", r"\+", "There is no unary +: leave it out."),
]


@dataclass(frozen=True)
class _Failure:
    """Where the parser stopped. `code` is the text without comments; `span` is empty at its end."""

    code: str
    source: Source
    span: Span

    @property
    def token(self) -> str:
        return self.code[self.span[0] : self.span[1]]


def explain(error: UnexpectedInput, code: str, source: Source) -> ModelError:
    """The error to show for the parser's complaint about `code`."""
    start = error.pos_in_stream or 0
    if not isinstance(error, UnexpectedToken):
        span = (start, start + 1)
    elif error.token.type == "$END":
        span = (len(code.rstrip()),) * 2
    else:
        span = (start, start + len(error.token))
    failure = _Failure(code, source, span)
    return (
        _prose(failure)
        or (None if isinstance(error, UnexpectedToken) else _character(failure))
        or _outside_model(failure)
        or _known_slip(failure)
        or _unbalanced(failure)
        or source.error(
            span,
            f"did not expect {failure.token or 'the text to end'} here",
            "Check for a missing operator, comma or value just before it.",
        )
    )


def _prose(failure: _Failure) -> ModelError | None:
    """A line of words. One word alone reads as a name, so the parser stops on the next line."""
    code, source = failure.code, failure.source
    previous = len(code[: failure.span[0]].rstrip())
    for offset in (previous, failure.span[0]):
        first, last = source.line_span(offset)
        line = code[first:last].strip()
        continued = code[:first].rstrip().endswith(tuple("+-*/^,([~="))
        if _PROSE.fullmatch(line[:200]) and not (continued or _RELATION_OR_LOOP.search(line)):
            start = code.index(line, first)
            return source.error(
                (start, start + len(line)),
                "this line looks like prose, not part of the model",
                "Put # in front of it to make it a comment.",
            )
    return None


def _character(failure: _Failure) -> ModelError:
    character = failure.token
    fix = next(
        (fix for characters, fix in _CHARACTER_FIXES.items() if character in characters),
        "Names are made of the letters A to Z, digits, . and _; comments start with #.",
    )
    name = unicodedata.name(character, f"U+{ord(character):04X}").lower()
    message = f"the character {character} ({name}) is not part of the language"
    return failure.source.error(failure.span, message, fix)


def _outside_model(failure: _Failure) -> ModelError | None:
    code, source, span = failure.code, failure.source, failure.span
    before = code[: span[0]]
    if _open_brackets(before):
        return None
    if re.search(r"\bmodel[\s;]*\{", before):
        fixes = {
            "}": "There is one } too many.",
            "data": "The data block goes before the model block.",
            "list": f"Move the data to a file of their own, and pass it with {mention('data')}.",
        }
        fix = fixes.get(failure.token, "Remove it, or look above for a } that comes too early.")
        return source.error(span, "text follows the end of the model", fix)
    if re.search(r"\bmodel\s*$", before):
        return source.error(span, "a { must follow the word model", "Write model { ... }.")
    if not re.search(r"\bmodel[\s;]*\{", code):
        return source.error(span, "there is no model block", "Write the model as model { ... }.")
    if not re.match(r"\s*var\b", code):
        return source.error(span, "text comes before the model block", _QUOTES)
    return None


def _known_slip(failure: _Failure) -> ModelError | None:
    if not failure.token:
        return None
    first, last = failure.source.line_span(failure.span[0])
    before = failure.code[first : failure.span[0]][-200:]
    after = failure.code[failure.span[0] : last][:200]
    for ending, beginning, fix in _TOKEN_FIXES:
        if re.search(f"(?:{ending})$", before) and re.match(beginning, after):
            return failure.source.error(failure.span, f"did not expect {failure.token} here", fix)
    return None


def _unbalanced(failure: _Failure) -> ModelError | None:
    code, token = failure.code, failure.token
    opened = _open_brackets(code[: failure.span[0]])
    if not opened:
        return None
    start = opened[-1]
    bracket, closer = code[start], _CLOSERS[code[start]]
    if bracket == "{" and token in (")", "]"):
        return failure.source.error(failure.span, f"this {token} closes nothing", "Remove it.")
    if code.count(bracket) > code.count(closer) and (bracket != "{" or not token):
        message = f"this {bracket} is never closed"
        return failure.source.error((start, start + 1), message, f"Add the missing {closer}.")
    return None


def _open_brackets(code: str) -> list[int]:
    """Offsets of the brackets still open at the end of text that the parser has accepted."""
    opened: list[int] = []
    for bracket in re.finditer(r"[][(){}]", code):
        if bracket[0] in _CLOSERS:
            opened.append(bracket.start())
        else:
            opened.pop()
    return opened
