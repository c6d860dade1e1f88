"""A graph typed as its edges: `A -> B; B -> C`."""

import re
from collections.abc import Iterable
from itertools import pairwise

from likelier.analyses.dag.network import Kind, Network
from likelier.analyses.dag.outline import Outline
from likelier.core.errors import ModelError
from likelier.engine.graph.faults import show_cycle
from likelier.engine.graph.ordering import find_cycle
from likelier.engine.language.parser import checked_source
from likelier.engine.language.source import Source

_TOKEN = re.compile(
    r"(?P<name>[\w.']+(?:\[[\w,]*\])?)|(?P<forward>--?>|→)|(?P<backward><--?(?![->])|←)"
    r"|(?P<end>[;,\n])|(?P<blank>[^\S\n]+|#.*)|(?P<other>.)"
)
_FIX = (
    "Write edges as A -> B; B -> C, with no spaces inside a name. Every edge needs one direction."
)


def parse_edges(text: str, name: str | None = None) -> Outline:
    """Edges or chains of them, in either direction, and nodes that stand alone."""
    source = checked_source(text, name)
    nodes: dict[str, None] = {}
    edges: list[tuple[str, str]] = []
    statement: list[re.Match[str]] = []
    after_comma = False
    for token in _TOKEN.finditer(source.text + "\n"):
        if token.lastgroup == "end":
            _check(source, statement, beside_comma=after_comma or token[0] == ",")
            names = [part[0] for part in statement[::2]]
            nodes |= dict.fromkeys(names)
            for (left, right), arrow in zip(pairwise(names), statement[1::2], strict=True):
                edges.append((left, right) if arrow.lastgroup == "forward" else (right, left))
            statement, after_comma = [], token[0] == ","
        elif token.lastgroup != "blank":
            statement.append(token)
    return outline_of_edges(edges, nodes)


def _check(source: Source, statement: list[re.Match[str]], beside_comma: bool) -> None:
    for place, token in enumerate(statement):
        if token.lastgroup not in (("forward", "backward") if place % 2 else ("name",)):
            expected = "an arrow or ;" if place % 2 else "a name"
            raise source.error(token.span(), f"expected {expected} here", _FIX)
    if statement and len(statement) % 2 == 0:
        raise source.error(statement[-1].span(), "this arrow has no name after it", _FIX)
    if len(statement) == 1 and beside_comma:
        fix = "Write each edge in full, as in A -> C, B -> C; put ; round a node with no edges."
        raise source.error(statement[0].span(), f"{statement[0][0]} is not part of an edge", fix)


def outline_of_edges(edges: Iterable[tuple[str, str]], nodes: Iterable[str] = ()) -> Outline:
    """Pairs of parent and child, which must not form a cycle."""
    pairs = []
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) != 2:
            raise ModelError(f"each edge must be a pair, (parent, child), not {edge!r}")
        pairs.append((str(edge[0]), str(edge[1])))
    kinds = dict.fromkeys([*nodes, *(name for pair in pairs for name in pair)], Kind.STOCHASTIC)
    if not kinds:
        raise ModelError(f"the graph is empty. {_FIX}")
    network = Network.of_names(kinds, pairs)
    if cycle := find_cycle(network.size, network.tails, network.heads):
        names = list(kinds)
        path = show_cycle([names[vertex] for vertex in cycle])
        raise ModelError(f"the edges form a cycle: {path}. Remove or reverse one of them.")
    return Outline(kinds, list(dict.fromkeys(pairs)))
