"""Several questions about a graph at once, answered as text, JSON or a figure."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any

from likelier.analyses.dag.adjustment import Adjustment
from likelier.analyses.dag.graph import Graph, Nodes
from likelier.analyses.dag.network import NodeKind
from likelier.analyses.dag.options import GraphRequest
from likelier.analyses.dag.statements import as_set, brief, elided
from likelier.analyses.running import analysis
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention, spelled
from likelier.data.modeldata import read_model_data
from likelier.data.options import TableOptions
from likelier.engine.graph.names import variable_of
from likelier.results.charts import Chart
from likelier.results.report.contents import Article, Page, Part
from likelier.results.result import Result
from likelier.results.terminal import paragraph, printable

# For each question whose answer is a set of nodes: its heading, and the method that answers it.
_SETS = {
    "parents": ("Parents", Graph.parents),
    "children": ("Children", Graph.children),
    "ancestors": ("Ancestors", Graph.ancestors),
    "descendants": ("Descendants", Graph.descendants),
    "non_descendants": ("Non-descendants", Graph.non_descendants),
    "blanket": ("Markov blanket", Graph.markov_blanket),
}
_KINDS = {
    NodeKind.STOCHASTIC: ("random", "Random"),
    NodeKind.OBSERVED: ("observed", "Observed"),
    NodeKind.DETERMINISTIC: ("computed", "Computed"),
    NodeKind.CONSTANT: ("constant", "Constant"),
}
_COLLAPSED = (
    f"Without data, each array counts as one node; give {mention('data')} to ask about elements."
)


class Answers(Result):
    """`values` holds each answer under the name of its question."""

    def __init__(self, graph: Graph, notes: Sequence[Note] = ()) -> None:
        self.graph = graph
        collapsed = [Note("no-data", _COLLAPSED)] if graph.collapsed else []
        self.notes = [replace(note, message=spelled(note.message)) for note in (*notes, *collapsed)]
        self.values: dict[str, Any] = {}
        self._blocks: list[list[str]] = []
        self._marks: dict[str, str] = {}
        self._marked_label = ""
        self._adjustment: Adjustment | None = None

    def to_dict(self) -> dict[str, Any]:
        notes = [{"code": note.code, "message": note.message} for note in self.notes]
        return {"analysis": "graph", **self.values, "notes": notes}

    def entries(self) -> list[dict[str, Any]]:
        return [self.to_dict()]

    def charts(self) -> Sequence[Chart]:
        outline, found = self.graph.outline, self._adjustment
        if found is None:
            return [outline.chart(self._marks, self._marked_label)]
        shown, label = found.given, "Adjusted for"
        if found.sets:
            shown, label = found.sets[0], "Adjust for" + " (first set)" * (len(found.sets) > 1)
        elif found.open_path and found.open_path.colliders:
            shown = found.fullest
        roles = {"marked": shown, "exposure": found.exposure, "outcome": found.outcome}
        marks = {name: mark for mark, names in roles.items() for name in names}
        chart = outline.chart(marks, label, found.unobserved)
        biasing = found.open_path.edges if found.open_path else []
        return [replace(chart, causal_edges=found.causal_edges, biasing_edges=biasing)]

    def text(self, width: int = 88) -> str:
        if "dot" in self.values:
            return "\n".join(map(printable, self.values["dot"].split("\n")))
        blocks = [*self._blocks, *([note.message] for note in self.notes)]
        return "\n\n".join(
            "\n".join(row for line in block for row in _folded(line, width)) for block in blocks
        )

    def page(self) -> Page:
        if "dot" in self.values:
            return super().page()
        first, *rest = [line for block in self._blocks for line in block] or [""]
        if self._adjustment and first.endswith(":"):
            sets = list(takewhile(lambda line: line.startswith("{"), rest))
            first, rest = f"{first} {'; '.join(sets)}", rest[len(sets) :]
        parts = [Part("", [*rest, *self.charts()])]
        notes = [note.message for note in self.notes]
        return Page(Article(title="What the graph implies", answer=first, parts=parts, notes=notes))

    def _repr_html_(self) -> Any:
        return None  # a notebook then shows the text

    def add_set(self, question: str, nodes: Nodes) -> None:
        heading, method = _SETS[question]
        found = self.values[question] = method(self.graph, nodes)
        self._blocks.append([f"{heading} of {brief(self.graph.split(nodes))}: {as_set(found)}"])
        self._mark(self.graph.split(nodes), found, heading)

    def add_factorisation(self) -> None:
        product = self.graph.factorisation()
        self.values["factorisation"] = [asdict(factor) for factor in product]
        self._blocks.append([f"Joint density = {product}"])

    def add_local_markov(self) -> None:
        statements = self.graph.local_markov()
        self.values["local_markov"] = [dict(vars(statement)) for statement in statements]
        lines = elided(statements, lambda statement: statement.node)
        self._blocks.append(lines or ["The graph implies no independence."])

    def add_full_conditionals(self, nodes: Sequence[str]) -> None:
        products = {node: self.graph.full_conditional(node) for node in nodes}
        self.values["full_conditionals"] = {
            node: [asdict(factor) for factor in product] for node, product in products.items()
        }
        self._blocks.append([f"p({node} | rest) ∝ {product}" for node, product in products.items()])

    def add_independence(self, x: Nodes, y: Nodes, given: Nodes) -> None:
        path = self.graph.open_path(x, y, given)
        self.values |= {"independent": path is None, "open_path": path and path.nodes}
        pair = " and ".join(
            n[0] if len(n) == 1 else as_set(n) for n in (self.graph.split(x), self.graph.split(y))
        )
        condition = (
            f"given {as_set(self.graph.split(given))}" if self.graph.split(given) else "marginally"
        )
        if path is None:
            self._blocks.append([f"{pair} are independent {condition}."])
        else:
            self._blocks.append([f"{pair} are dependent {condition}.", f"Open path: {path}"])
        self._mark(
            self.graph.split(x) + self.graph.split(y), path.nodes if path else [], "Open path"
        )

    def add_adjustment(self, found: Adjustment) -> None:
        self._adjustment = found
        self._blocks.append(found.lines())
        self.values |= found.to_dict()

    def add_overview(self) -> None:
        found = {kind: self.graph.nodes_of(kind) for kind in _KINDS}
        self.values["nodes"] = {_KINDS[kind][0]: nodes for kind, nodes in found.items()}
        self.values["edges"] = [list(edge) for edge in self.graph.outline.edges]
        self._blocks.append(
            [f"{_KINDS[k][1]}: {brief(nodes)}" for k, nodes in found.items() if nodes]
        )
        parents: dict[str, list[str]] = {}
        for parent, child in self.graph.outline.edges:
            parents.setdefault(child, []).append(parent)
        if parents:
            self._blocks.append([f"{', '.join(own)} -> {child}" for child, own in parents.items()])

    def _mark(self, focus: list[str], marked: list[str], label: str) -> None:
        """The figure shows the last answer, on whole variables."""
        known = self.graph.outline.kinds
        self._marked_label = label
        self._marks = {
            name if name in known else variable_of(name): mark
            for names, mark in ((marked, "marked"), (focus, "focus"))
            for name in names
        }


def _folded(line: str, width: int) -> list[str]:
    first, *rest = paragraph(line, width - 2) or [""]
    return [first, *(f"  {row}" for row in rest)]


@analysis(GraphRequest)
def graph(request: GraphRequest) -> Answers:
    """Answer any of these questions; with none, list the nodes and edges."""
    source, data = request.source, request.data
    if data is not None:
        data = read_model_data(data, **request.part(TableOptions).stated)
    built = source if isinstance(source, Graph) else Graph(source, data)
    answers = Answers(built, () if data is None else data.notes)
    for question in filter(request.has, _SETS):
        answers.add_set(question, getattr(request, question))
    if request.factorise:
        answers.add_factorisation()
    if request.local_markov:
        answers.add_local_markov()
    if request.full_conditional or request.full_conditionals:
        answers.add_full_conditionals(
            answers.graph.split(request.full_conditional or ()) or answers.graph.latent_variables
        )
    if request.independent:
        answers.add_independence(*request.independent, request.given or ())
    roles = built.outline.role
    is_marked = roles("exposure") and roles("outcome") and not (answers.values or request.dot)
    if request.adjust or is_marked:
        x, y = request.adjust or ((), ())
        given, unobserved = request.given or (), request.unobserved or ()
        answers.add_adjustment(built.adjustment(x, y, given, unobserved))
    else:
        request.refuse(["unobserved"], f"needs {mention('adjust')}.")
        if not request.independent:
            request.refuse(["given"], f"needs {mention('independent')} or {mention('adjust')}.")
    if request.dot and answers.values:
        raise OptionError(
            f"{mention('dot')} prints the whole graph and nothing else: ask the rest separately."
        )
    if request.dot:
        answers.values["dot"] = answers.graph.dot()
    if not answers.values:
        answers.add_overview()
    return answers
