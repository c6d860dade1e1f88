"""A graph with one node for each variable, and plates for the loops: what is drawn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from likelier.analyses.dag.network import Kind, Network
from likelier.engine.language import syntax
from likelier.engine.language.syntax import Draw, Loop, Program, Reference
from likelier.results.charts import Digraph, Node, Plate

_DOT_STYLES = {
    Kind.STOCHASTIC: "",
    Kind.OBSERVED: ", style=filled, fillcolor=lightgray",
    Kind.DETERMINISTIC: ", style=dashed",
    Kind.CONSTANT: ", shape=box",
}

Plates = tuple[str, ...]
"""The loops round a variable, outermost first."""


@dataclass(frozen=True)
class Outline:
    """`labels` shows a variable with its subscripts, as in `y[i]`."""

    kinds: Mapping[str, Kind]
    edges: list[tuple[str, str]]
    labels: Mapping[str, str] = field(default_factory=dict)
    plates: Mapping[str, Plates] = field(default_factory=dict)

    def network(self) -> Network:
        """Each array as one node, which hides any edges among its own elements."""
        return Network.of_names(self.kinds, [(a, b) for a, b in self.edges if a != b])

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def chart(self, marks: Mapping[str, Any], marked_label: str) -> Digraph:
        members: dict[Plates, list[str]] = {}
        for name, plates in self.plates.items():
            for depth in range(len(plates)):
                members.setdefault(plates[: depth + 1], []).append(self.label(name))
        kinds: Mapping[str, Any] = {name: kind.name.lower() for name, kind in self.kinds.items()}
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
                style = _DOT_STYLES[self.kinds[name]]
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
    kinds: dict[str, Kind] = {}
    edges: dict[tuple[str, str], None] = {}
    defined: dict[str, list[tuple[Reference, tuple[Loop, ...]]]] = {}
    read: dict[str, list[tuple[Reference, tuple[Loop, ...]]]] = {}
    for relation, loops in syntax.relations(program.model):
        name, counters = relation.target.name, {loop.counter for loop in loops}
        kinds[name] = max(kinds.get(name, Kind.NAMELESS), _kind(relation, name in observed))
        defined.setdefault(name, []).append((relation.target, loops))
        for reference in syntax.references(*syntax.right_side(relation)):
            if reference.name not in counters:
                edges[reference.name, name] = None
                read.setdefault(reference.name, []).append((reference, loops))
    kinds |= {name: Kind.CONSTANT for name in read if name not in defined}
    labels, plates = {}, {}
    for name, uses in (read | defined).items():
        reference, loops = max(
            ((r, _loops_used(r, own)) for r, own in uses), key=lambda u: len(u[1])
        )
        labels[name] = program.source.quote(reference.span).strip("( )") if loops else name
        plates[name] = tuple(f"{s.counter} in {program.source.quote(s.values.span)}" for s in loops)
    return Outline(kinds, list(edges), labels, plates)


def _kind(relation: syntax.Relation, observed: bool) -> Kind:
    if not isinstance(relation, Draw):
        return Kind.DETERMINISTIC
    return Kind.OBSERVED if observed else Kind.STOCHASTIC


def _loops_used(reference: Reference, loops: tuple[Loop, ...]) -> tuple[Loop, ...]:
    names = {found.name for found in syntax.references(*syntax.parts(reference))}
    return tuple(loop for loop in loops if loop.counter in names)
