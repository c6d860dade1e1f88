"""Causal diagrams in the text that dagitty writes: `dag { x [exposure]  x -> y  x <-> z }`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import cast
from urllib.parse import unquote

from lark import Lark, Token, Tree, UnexpectedInput

from likelier.analyses.dag.outline import Outline, common_cause, outline_of_edges
from likelier.core.errors import LimitError
from likelier.engine.language.parser import checked_source
from likelier.engine.language.syntax import Source

# Braces multiply: {a b c} -> {d e f} is nine edges.
MOST_EDGES = 100_000
MOST_DEPTH = 20

# Comments may come first, and so may the call in which dagitty's site wraps the text for R.
OPENING = re.compile(
    r"""\ufeff?(?:\s|#.*)*+(?:[\w. <=:-]*dagitty\(\s*['"]\s*)?(dag|pdag|mag|pag)\s*\{""", re.I
)
# The first line of dagitty's older text, which many papers' supplements hold: "smoking E @0.2,1.4".
OLDER_OPENING = re.compile(r"\ufeff?\s*+[^\s#]++[ \t]++\w++[ \t]++@-?[0-9.]++,")
GRAMMAR = r"""
start: _CALL? NAME group _CALL_END?
group: "{" (chain | setting | ";" | ",")* "}"
setting: NAME "=" (NAME | QUOTED | NEGATIVE)
chain: _end (ARROW _end)* ("[" (mark | setting | ";" | ",")* "]")?
_end: NAME | QUOTED | group
mark: NAME

_CALL.3: /([\w.]+ *(<-|=) *)?(dagitty::)?dagitty\(\s*['"]/
_CALL_END.3: /['"]\s*\)\s*$/
ARROW: /[→←↔]|<->|->|<-(?![-@])|[<@]?--?[>@]?/
NEGATIVE.2: /-[0-9.]+/
NAME: /[\w.]+/
QUOTED: /"(?:[^"\\]|\\.)+"|""|“[^”\n]+”/
%ignore /#.*/
%ignore /@-?[0-9.]+,-?[0-9.]+/
%ignore /\s+/
"""
# As a word processor rewrites them.
ARROWS = {"→": "->", "←": "<-", "↔": "<->"}
ROLES = {
    **dict.fromkeys(("exposure", "source", "e"), "exposure"),
    **dict.fromkeys(("outcome", "target", "o"), "outcome"),
    **dict.fromkeys(("latent", "unobserved", "l", "u"), "unobserved"),
    # To study only those who were selected is to condition on their selection.
    **dict.fromkeys(("adjusted", "selected", "a", "s"), "given"),
}
_FIX = 'Copy the whole of the "model code". A name with spaces or signs goes in double quotes.'


def parse_dagitty(text: str, name: str | None = None) -> Outline:
    """A two-headed arrow becomes an unobserved cause of both its ends. Positions are not used."""
    source = checked_source(text, name)
    try:
        kind, body = _parser().parse(source.text).children
    except UnexpectedInput as error:
        at = min(error.pos_in_stream or 0, len(source.text) - 1)
        raise source.error((at, at + 1), "the diagram cannot be read from here", _FIX) from None
    assert isinstance(kind, Token) and isinstance(body, Tree)
    if kind.lower() != "dag":
        fix = "Give every edge a direction, and start the text with dag."
        raise source.error(_span(kind), f"only a dag can be read, not a {kind}", fix)
    reader = _Reader(source)
    nodes = reader.group(body, 0)
    roles = {role: list(names) for role, names in reader.roles.items()}
    return replace(outline_of_edges(reader.edges, nodes), roles=roles)


def parse_older_dagitty(text: str, name: str | None = None) -> Outline:
    """A line for each node with its mark and position, then one for each parent and its children.

    A line is a node's if its name is new and it ends in a position, so the blank line between the
    two parts, which copying often loses, is not needed.
    """
    source = checked_source(text, name)
    nodes: dict[str, None] = {}
    edges: list[tuple[str, str]] = []
    roles: dict[str, list[str]] = {}
    for line in re.finditer(r"\S.*", source.text):
        words = line[0].split()
        first, *rest = [unquote(word) for word in words if word[0] != "@"] or [""]
        if first not in nodes and len(rest) == 1 and words[-1][0] == "@" and not edges:
            nodes[first] = None
            for mark in rest[0].lower().replace("1", ""):
                if mark not in ROLES:
                    fix = "Mark a node as E, O, A, U or, if it is none of those, 1."
                    raise source.error(line.span(), f"{rest[0]} means nothing here", fix)
                roles.setdefault(ROLES[mark], []).append(first)
        elif unknown := [node for node in (first, *rest) if node not in nodes]:
            fix = "Each node needs a line of its own before the edges, such as: age 1 @0.5,0.2"
            raise source.error(line.span(), f"{unknown[0]} is not among the nodes", fix)
        else:
            edges += [(first, child) for child in rest]
    return replace(outline_of_edges(edges, nodes), roles=roles)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.edges: list[tuple[str, str]] = []
        self.roles: dict[str, dict[str, None]] = {}

    def group(self, tree: Tree, depth: int) -> list[str]:
        """The nodes within its braces."""
        if depth > MOST_DEPTH:
            raise LimitError(f"The diagram's braces are nested more than {MOST_DEPTH} deep.")
        chains = (x for x in tree.children if isinstance(x, Tree) and x.data == "chain")
        return list(dict.fromkeys(node for chain in chains for node in self._chain(chain, depth)))

    def _chain(self, chain: Tree, depth: int) -> Iterator[str]:
        before: list[str] = []
        arrow = None
        for part in chain.children:
            if isinstance(part, Token) and part.type == "ARROW":
                arrow = part
            elif isinstance(part, Token) or part.data == "group":
                nodes = [_name(part)] if isinstance(part, Token) else self.group(part, depth + 1)
                if arrow:
                    self._join(before, arrow, nodes)
                yield from (before := nodes)
            elif part.data == "mark":
                self._mark(cast(Token, part.children[0]), [] if arrow else before)

    def _join(self, left: list[str], arrow: Token, right: list[str]) -> None:
        if (way := ARROWS.get(arrow, arrow)) not in ARROWS.values():
            fix = (
                "Write ->, <- or, for an unobserved cause of both, <->. A name with a hyphen goes "
                "in double quotes."
            )
            raise self.source.error(_span(arrow), "this edge has no direction", fix)
        if len(self.edges) + len(left) * len(right) > MOST_EDGES:
            raise LimitError(f"The diagram has more than {MOST_EDGES:,} edges.")
        for a, b in product(left, right):
            if way == "<->":
                cause = common_cause(a, b)
                self.roles.setdefault("unobserved", {})[cause] = None
                self.edges += [(cause, a), (cause, b)]
            else:
                self.edges.append((a, b) if way == "->" else (b, a))

    def _mark(self, mark: Token, nodes: list[str]) -> None:
        """To pass over a misspelt [latent] would change the answer."""
        if mark.lower() not in ROLES or not nodes:
            fix = "Mark a node on its own, as exposure, outcome, latent, adjusted or selected."
            raise self.source.error(_span(mark), f"[{mark}] means nothing here", fix)
        self.roles.setdefault(ROLES[mark.lower()], {}).update(dict.fromkeys(nodes))


def _name(token: Token) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token.type == "QUOTED" else str(token)


def _span(token: Token) -> tuple[int, int]:
    return token.start_pos or 0, token.end_pos or 0


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr")
