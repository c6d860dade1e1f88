"""A graph with one node for each variable: of a model, with plates, or typed as `A -> B`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from likelier.analyses.dag.network import Network, NodeKind
from likelier.core.errors import ModelError
from likelier.engine.graph.faults import show_cycle
from likelier.engine.graph.ordering import find_cycle
from likelier.engine.language import syntax
from likelier.engine.language.parser import checked_source
from likelier.engine.language.syntax import Draw, Loop, Program, Reference, Source
from likelier.results.charts import Digraph, Node, Plate

_DOT_STYLES = {
    NodeKind.STOCHASTIC: "",
    NodeKind.OBSERVED: ", style=filled, fillcolor=lightgray",
    NodeKind.DETERMINISTIC: ", style=dashed",
    NodeKind.CONSTANT: ", shape=box",
}

Plates = tuple[str, ...]
"""The loops round a variable, outermost first."""

_TOKEN = re.compile(
    r"(?P<name>[\w.']+(?:\[[\w,]*\])?)|(?P<forward>--?>|→)|(?P<backward><--?(?![->])|←)"
    r"|(?P<both><--?>|↔)|(?P<end>[;,\n])|(?P<blank>[^\S\n]+|#.*)|(?P<other>.)"
)
_EDGES_FIX = (
    "Write edges as A -> B; B -> C, with no spaces inside a name. Every edge needs a direction, "
    "or <-> for an unobserved cause of both."
)


@dataclass(frozen=True)
class Outline:
    """`labels` shows a variable with its subscripts, as in `y[i]`.

    A causal diagram has `roles`: the nodes that its text marks as "exposure", "outcome", "given"
    or "unobserved". Those of a model are None.
    """

    kinds: Mapping[str, NodeKind]
    edges: list[tuple[str, str]]
    labels: Mapping[str, str] = field(default_factory=dict)
    plates: Mapping[str, Plates] = field(default_factory=dict)
    roles: Mapping[str, list[str]] | None = None

    def network(self) -> Network:
        """Each array as one node, which hides any edges among its own elements."""
        return Network.of_names(self.kinds, [(a, b) for a, b in self.edges if a != b])

    def role(self, name: str) -> list[str]:
        return (self.roles or {}).get(name, [])

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def chart(
        self, marks: Mapping[str, Any], marked_label: str, hidden: Iterable[str] = ()
    ) -> Digraph:
        members: dict[Plates, list[str]] = {}
        for name, plates in self.plates.items():
            for depth in range(len(plates)):
                members.setdefault(plates[: depth + 1], []).append(self.label(name))
        kinds: dict[str, Any] = {name: kind.name.lower() for name, kind in self.kinds.items()}
        kinds |= dict.fromkeys([*self.role("unobserved"), *hidden], "hidden")
        return Digraph(
            name="graph",
            title="",
            nodes=[Node(self.label(name), kind, marks.get(name)) for name, kind in kinds.items()],
            edges=[(self.label(parent), self.label(child)) for parent, child in self.edges],
            plates=[Plate(plates[-1], nodes) for plates, nodes in members.items()],
            marked_label=marked_label,
        )

    def dot(self) -> str:
        edges = [f"  {_quoted(parent)} -> {_quoted(child)};" for parent, child in self.edges]
        return "\n".join(["digraph model {", *self._cluster((), list(self.kinds)), *edges, "}"])

    def _cluster(self, plates: Plates, names: list[str]) -> Iterator[str]:
        indent = "  " * (len(plates) + 1)
        inner: dict[Plates, list[str]] = {}
        for name in names:
            own = self.plates.get(name, ())
            if own == plates:
                style = ", style=dotted" * (name in self.role("unobserved"))
                style = style or _DOT_STYLES[self.kinds[name]]
                yield f"{indent}{_quoted(name)} [label={_quoted(self.label(name))}{style}];"
            else:
                inner.setdefault(own[: len(plates) + 1], []).append(name)
        for nested, members in inner.items():
            yield f"{indent}subgraph {_quoted('cluster ' + ', '.join(nested))} {{"
            yield f"{indent}  label={_quoted(nested[-1])}; labeljust=r; labelloc=b;"
            yield from self._cluster(nested, members)
            yield f"{indent}}}"


def _quoted(text: str) -> str:
    escaped = " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def outline_of_program(program: Program, observed: set[str]) -> Outline:
    """Whatever the model block reads but does not define is a constant."""
    kinds: dict[str, NodeKind] = {}
    edges: dict[tuple[str, str], None] = {}
    defined: dict[str, list[tuple[Reference, tuple[Loop, ...]]]] = {}
    read: dict[str, list[tuple[Reference, tuple[Loop, ...]]]] = {}
    for relation, loops in syntax.relations(program.model):
        name, counters = relation.target.name, {loop.counter for loop in loops}
        kinds[name] = max(kinds.get(name, NodeKind.NAMELESS), _kind(relation, name in observed))
        defined.setdefault(name, []).append((relation.target, loops))
        for reference in syntax.references(*syntax.right_side(relation)):
            if reference.name not in counters:
                edges[reference.name, name] = None
                read.setdefault(reference.name, []).append((reference, loops))
    kinds |= {name: NodeKind.CONSTANT for name in read if name not in defined}
    labels, plates = {}, {}
    for name, uses in (read | defined).items():
        reference, loops = max(
            ((r, _loops_used(r, own)) for r, own in uses), key=lambda u: len(u[1])
        )
        labels[name] = program.source.quote(reference.span).strip("( )") if loops else name
        plates[name] = tuple(f"{s.counter} in {program.source.quote(s.values.span)}" for s in loops)
    return Outline(kinds, list(edges), labels, plates)


def _kind(relation: syntax.Relation, observed: bool) -> NodeKind:
    if not isinstance(relation, Draw):
        return NodeKind.DETERMINISTIC
    return NodeKind.OBSERVED if observed else NodeKind.STOCHASTIC


def _loops_used(reference: Reference, loops: tuple[Loop, ...]) -> tuple[Loop, ...]:
    names = {found.name for found in syntax.references(*syntax.parts(reference))}
    return tuple(loop for loop in loops if loop.counter in names)


def parse_edges(text: str, name: str | None = None) -> Outline:
    """Edges or chains of them, in either direction, and nodes that stand alone."""
    source = checked_source(text, name)
    nodes: dict[str, None] = {}
    edges: list[tuple[str, str]] = []
    hidden: dict[str, None] = {}
    statement: list[re.Match[str]] = []
    after_comma = False
    for token in _TOKEN.finditer(source.text + "\n"):
        if token.lastgroup == "end":
            _check_statement(source, statement, beside_comma=after_comma or token[0] == ",")
            names = [part[0] for part in statement[::2]]
            nodes |= dict.fromkeys(names)
            for (left, right), arrow in zip(pairwise(names), statement[1::2], strict=True):
                if arrow.lastgroup == "both":
                    hidden[cause := common_cause(left, right)] = None
                    edges += [(cause, left), (cause, right)]
                else:
                    edges.append((left, right) if arrow.lastgroup == "forward" else (right, left))
            statement, after_comma = [], token[0] == ","
        elif token.lastgroup != "blank":
            statement.append(token)
    return replace(outline_of_edges(edges, nodes), roles={"unobserved": list(hidden)})


def common_cause(a: str, b: str) -> str:
    """The name of the unobserved node for which a two-headed arrow stands."""
    return "(cause of {} and {})".format(*sorted((a, b)))


def _check_statement(source: Source, statement: list[re.Match[str]], beside_comma: bool) -> None:
    for place, token in enumerate(statement):
        if token.lastgroup not in (("forward", "backward", "both") if place % 2 else ("name",)):
            expected = "an arrow or ;" if place % 2 else "a name"
            raise source.error(token.span(), f"expected {expected} here", _EDGES_FIX)
    if statement and len(statement) % 2 == 0:
        raise source.error(statement[-1].span(), "this arrow has no name after it", _EDGES_FIX)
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
    kinds = dict.fromkeys([*nodes, *(name for pair in pairs for name in pair)], NodeKind.STOCHASTIC)
    if not kinds:
        raise ModelError(f"the graph is empty. {_EDGES_FIX}")
    network = Network.of_names(kinds, pairs)
    if cycle := find_cycle(network.size, network.tails, network.heads):
        names = list(kinds)
        path = show_cycle([names[vertex] for vertex in cycle])
        raise ModelError(f"the edges form a cycle: {path}. Remove or reverse one of them.")
    return Outline(kinds, list(dict.fromkeys(pairs)), roles={})
