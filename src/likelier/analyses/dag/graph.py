"""The graph of a model, or of a list of edges, open to questions."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from likelier.analyses.dag.adjustment import Adjustment, find_adjustment
from likelier.analyses.dag.dagitty import OLDER_OPENING, OPENING, parse_dagitty, parse_older_dagitty
from likelier.analyses.dag.network import Network, NodeKind, network_of
from likelier.analyses.dag.outline import Outline, outline_of_edges, outline_of_program, parse_edges
from likelier.analyses.dag.statements import DensityFactor, Independence, Path, Product
from likelier.core.arrays import Ints
from likelier.core.errors import LimitError, OptionError
from likelier.core.spelling import mention
from likelier.data.modeldata import read_model_data
from likelier.data.text import source_name
from likelier.engine import limits
from likelier.engine.graph import ir
from likelier.engine.graph.build import prepare, read_model
from likelier.engine.graph.names import split_names, variable_of
from likelier.engine.graph.ordering import STUCK, union, without
from likelier.engine.graph.unknowns import NeedsDataError, check_names
from likelier.engine.language.parser import parse
from likelier.engine.language.syntax import Program, targets
from likelier.results.outputs import figure_call
from likelier.results.result import plot_chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Nodes = str | Iterable[str]
"""Such as "b", "b[2]", "y[1:10], tau" or a list of those."""

GraphSource = str | os.PathLike[str] | Iterable[tuple[str, str]]
"""A model, dagitty's text or edges such as "A -> B", typed or in a file; or pairs of names."""


class Graph:
    """A directed acyclic graph, with a node for each element of a model's arrays.

    A model that needs data but is given none has a node for each whole array: it is `collapsed`.
    """

    outline: Outline
    network: Network
    collapsed = False

    def __init__(self, source: GraphSource, data: Any = None) -> None:
        parsed = _read(source)
        if isinstance(parsed, Outline):
            if data is not None:
                raise OptionError(f"{mention('data')} goes with a model, not with a list of edges.")
            self.outline, self.network = parsed, parsed.network()
            return
        try:
            recipe = prepare(parsed, read_model_data(data))
            self.network = network_of(recipe)
            self.outline = outline_of_program(parsed, recipe.known)
        except NeedsDataError:
            if data is not None:
                raise
            check_names(parsed)
            self.outline = outline_of_program(parsed, targets(parsed.data))
            self.network, self.collapsed = self.outline.network(), True

    @property
    def nodes(self) -> list[str]:
        """Every random or computed node."""
        return self.network.labels(self._nodes())

    @property
    def latent_variables(self) -> list[str]:
        """The variables with `~` and no data."""
        return [name for name, kind in self.outline.kinds.items() if kind == NodeKind.STOCHASTIC]

    def nodes_of(self, kind: NodeKind) -> list[str]:
        return self.network.labels(
            np.flatnonzero(self.network.named & (self.network.kinds == kind))
        )

    def parents(self, nodes: Nodes) -> list[str]:
        """What the nodes' own relations read: random nodes, computed nodes and data."""
        net = self.network
        return net.labels(net.nearest(net.up, self._find(nodes), net.named))

    def children(self, nodes: Nodes) -> list[str]:
        net = self.network
        return net.labels(net.nearest(net.down, self._find(nodes), net.named))

    def ancestors(self, nodes: Nodes) -> list[str]:
        return self.network.labels(self.network.beyond(self.network.up, self._find(nodes)))

    def descendants(self, nodes: Nodes) -> list[str]:
        return self.network.labels(self.network.beyond(self.network.down, self._find(nodes)))

    def non_descendants(self, nodes: Nodes) -> list[str]:
        return self.network.labels(self._not_below(self._find(nodes), self._nodes()))

    def markov_blanket(self, nodes: Nodes) -> list[str]:
        """Random parents, children and children's other parents, through any computed nodes."""
        net, own = self.network, self._random(nodes)
        family = union(own, net.nearest(net.down, own, net.random))
        blanket = union(family, net.nearest(net.up, family, net.random))
        return net.labels(without(blanket, own))

    def full_conditional(self, nodes: Nodes) -> Product:
        """The factors to which the nodes' density, given all others, is proportional."""
        net, own = self.network, self._random(nodes)
        children = without(net.nearest(net.down, own, net.random), own)
        return self._product(np.concatenate([own, children]))

    def factorisation(self) -> Product:
        """The joint density as a factor for each random node, parents first."""
        return self._product(self._in_order())

    def local_markov(self) -> list[Independence]:
        """Each random node is independent of its other non-descendants, given its parents."""
        net, statements = self.network, []
        random = _listed(self._in_order(), limits.MAX_MARKOV_STATEMENTS)
        names = np.empty(net.size, dtype=object)
        names[random] = net.labels(random)
        for node in random[:, None]:
            parents = net.nearest(net.up, node, net.random)
            others = without(self._not_below(node, np.sort(random)), parents)
            if len(others):
                statements.append(
                    Independence(names[node[0]], list(names[others]), list(names[parents]))
                )
        return statements

    def independent(self, x: Nodes, y: Nodes, given: Nodes = ()) -> bool:
        """Whether the graph makes x and y independent, whatever the distributions are."""
        return self.open_path(x, y, given) is None

    def open_path(self, x: Nodes, y: Nodes, given: Nodes = ()) -> Path | None:
        """A shortest path along which x and y can inform each other, if there is one."""
        net = self.network
        self._require_acyclic()
        first, second, known = self._find(x), self._find(y), self._find(given, whole=True)
        if not len(first) or not len(second):
            raise OptionError(f"{mention('independent')} needs a node on each side.")
        if len(twice := known[np.isin(known, union(first, second))]):
            raise OptionError(
                f"{net.labels(twice[:1])[0]} is both asked about and in {mention('given')}."
            )
        steps = net.open_path(first, second, known)
        if steps is None:
            return None
        # Where the path turns inside an expression, that expression is shown as "(...)".
        turns = [a[1] != b[1] for a, b in pairwise(steps)] + [False]
        kept = [step for step, turn in zip(steps, turns, strict=True) if net.named[step[0]] or turn]
        labels = iter(net.labels(np.array([v for v, _ in kept if net.named[v]])))
        names = [next(labels) if net.named[v] else "(...)" for v, _ in kept]
        return Path.along(names, [entered for _, entered in kept])

    def adjustment(
        self, x: Nodes = (), y: Nodes = (), given: Nodes = (), unobserved: Nodes = ()
    ) -> Adjustment:
        """The minimal sets to adjust for, for the total effect of x on y, or why there is none.

        Each set holds what is `given`. The marks in dagitty's text add to that and to `unobserved`,
        and stand in for an x or a y that is left out.
        """
        outline = self.outline
        if outline.roles is None:
            raise OptionError(
                f"{mention('adjust')} is for a causal diagram, as edges or dagitty's text. "
                "A model's arrows need not be causes."
            )
        exposure, outcome, known, hidden = (
            self.network.labels(self._find(nodes)) for nodes in (x, y, given, unobserved)
        )
        return find_adjustment(
            outline,
            exposure or outline.role("exposure"),
            outcome or outline.role("outcome"),
            [*dict.fromkeys([*outline.role("given"), *known])],
            [*dict.fromkeys([*outline.role("unobserved"), *hidden])],
        )

    def split(self, nodes: Nodes) -> list[str]:
        """The names one by one. Commas and spaces part them, unless they are in a node's name."""
        known, names = self.network.shapes, []
        for text in map(str, [nodes] if isinstance(nodes, str | int) else nodes):
            parts = [text] if text in known else [part.strip() for part in text.split(",")]
            names += parts if all(part in known for part in parts) else split_names(text)
        return names

    def dot(self) -> str:
        """Graphviz text, with a node for each variable and a plate for each loop."""
        return self.outline.dot()

    def plot(self, path: str | os.PathLike[str] | None = None, **options: Any) -> "Figure":
        """The same graph as a figure, saved if a path is given. `options` are those for figures."""
        return plot_chart(self.outline.chart({}, ""), figure_call(options, plot=path or ""))

    def __repr__(self) -> str:
        return f"<Graph of {', '.join(list(self.outline.kinds)[:20])}>"

    def _nodes(self) -> Ints:
        return np.flatnonzero(self.network.named & (self.network.kinds != NodeKind.CONSTANT))

    def _find(self, nodes: Nodes, *, whole: bool = False) -> Ints:
        found = [np.empty(0, dtype=np.int64)]
        for name in self.split(nodes):
            if self.collapsed and variable_of(name) in self.network.shapes and "[" in name:
                raise OptionError(
                    f"To ask about {name}, not the whole array, give {mention('data')}."
                )
            found.append(self.network.find(name, whole=whole))
        return union(*found)

    def _random(self, nodes: Nodes) -> Ints:
        found = self._find(nodes)
        if not self.network.random[found].any():
            name = ", ".join(self.network.labels(found[:1])) or "an empty name"
            raise OptionError(f"{name} has no distribution of its own: ask about a node with ~.")
        return found[self.network.random[found]]

    def _not_below(self, nodes: Ints, among: Ints) -> Ints:
        return without(among, union(nodes, self.network.beyond(self.network.down, nodes)))

    def _require_acyclic(self) -> None:
        if self.collapsed and (self.network.levels == STUCK).any():
            raise OptionError(
                "Some arrays of this model depend on each other, so the answer turns on "
                f"their single elements: give the model's {mention('data')}."
            )

    def _in_order(self) -> Ints:
        """The random nodes, parents first, with each array's together where that allows."""
        self._require_acyclic()
        net, arrays = self.network, self.outline.network()
        random = np.flatnonzero(net.random)
        if STUCK in arrays.levels:
            return random[np.argsort(net.levels[random], kind="stable")]
        owners = np.array([arrays.first[name] for name in net.variables(random)], dtype=np.int64)
        return random[np.lexsort((net.levels[random], owners, arrays.levels[owners]))]

    def _product(self, nodes: Ints) -> Product:
        net = self.network
        each = _listed(nodes, limits.MAX_FACTORS)[:, None]
        parents = [net.nearest(net.up, node, net.random) for node in each]
        mentioned = union(nodes, *parents)
        names = dict(zip(mentioned.tolist(), net.labels(mentioned), strict=True))
        return Product(
            DensityFactor(names[node], [names[parent] for parent in own.tolist() if parent != node])
            for node, own in zip(nodes.tolist(), parents, strict=True)
        )


class ModelGraph(Graph):
    """The graph of a model that has been built already. It costs nothing until it is asked."""

    def __init__(self, built: ir.FlatGraph) -> None:
        assert built.recipe is not None
        self._recipe = built.recipe
        self.outline = outline_of_program(built.recipe.program, built.recipe.known)

    @cached_property
    def network(self) -> Network:  # type: ignore[override]
        return network_of(self._recipe)


def _listed(nodes: Ints, limit: int) -> Ints:
    if len(nodes) > limit:
        raise LimitError(
            f"This answer would list {len(nodes):,} nodes, past the limit of {limit:,}. "
            f"Leave out {mention('data')} to treat each array as one node."
        )
    return nodes


def _read(source: GraphSource) -> Program | Outline:
    if not isinstance(source, str | os.PathLike):
        if not isinstance(source, Iterable):
            raise OptionError(f"A graph needs a model, a file or a list of edges, not {source!r}.")
        return outline_of_edges(source)
    name = None
    if not isinstance(source, str) or not re.search(r"->|<-|[→←↔{;\n]", source):
        source, name = read_model(source), source_name(source)
    if OPENING.match(source):
        return parse_dagitty(source, name)
    if OLDER_OPENING.match(source):
        return parse_older_dagitty(source, name)
    is_model = re.search(r"~|\bmodel[\s;]*\{", source)
    return parse(source, name or "model") if is_model else parse_edges(source, name)
