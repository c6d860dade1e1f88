"""Places for the nodes, edges and plates of a directed graph, in inches, with y running down.

The method is Sugiyama's: put the nodes in layers, order each layer to avoid crossings, and then
let a linear program straighten the edges. A plate keeps a left and a right wall through every
layer that it spans, so that no other node can stray into it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

from likelier.results.charts import Plate

Point = tuple[float, float]

NODE_GAP = 0.2
LAYER_GAP = 0.36
PLATE_PAD = 0.09
LABEL_RIM = 0.2
SWEEPS = 4
STARTS = 8  # for a small graph that still has crossings
LARGE = 300  # nodes and bends, beyond which tidying takes seconds and is cut short


@dataclass(eq=False)
class Box:
    """A plate, or the whole graph, with the nodes and plates directly within it."""

    label: str
    members: frozenset[str]
    parent: "Box | None" = None
    boxes: list["Box"] = field(default_factory=list)
    nodes: list[Hashable] = field(default_factory=list)
    layers: range = range(0)
    label_on_top: bool = False

    def lineage(self) -> list["Box"]:
        return [*(self.parent.lineage() if self.parent else []), self]

    def walk(self) -> Iterator["Box"]:
        yield self
        for box in self.boxes:
            yield from box.walk()


def nest(names: Sequence[str], plates: Sequence[Plate]) -> Box:
    """Plates as a tree. One that crosses another's wall is drawn as a part on each side of it."""
    root = Box("", frozenset(names))

    def insert(box: Box, label: str, members: frozenset[str]) -> None:
        for inner in list(box.boxes):
            if shared := members & inner.members:
                insert(inner, label, shared)
                members -= shared
        if members:
            box.boxes.append(Box(label, members, box))

    for plate in sorted(plates, key=lambda plate: -len(plate.nodes)):
        insert(root, plate.label, root.members & frozenset(plate.nodes))
    for box in root.walk():
        own = box.members.difference(*(inner.members for inner in box.boxes))
        box.nodes = [name for name in names if name in own]
    return root


class Frame(NamedTuple):
    """Where a plate is drawn."""

    label: str
    label_on_top: bool
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Placement:
    """Each node's centre, each edge's path, and each plate's frame."""

    centres: dict[str, Point]
    paths: dict[tuple[str, str], list[Point]]
    plates: list[Frame]

    def moved(self, dx: float, dy: float) -> "Placement":
        return Placement(
            {name: (x + dx, y + dy) for name, (x, y) in self.centres.items()},
            {edge: [(x + dx, y + dy) for x, y in path] for edge, path in self.paths.items()},
            [
                Frame(label, on_top, left + dx, top + dy, right + dx, bottom + dy)
                for label, on_top, left, top, right, bottom in self.plates
            ],
        )


def lay_out(
    sizes: Mapping[str, Point],
    edges: Sequence[tuple[str, str]],
    plates: Sequence[Plate],
    label_widths: Mapping[str, float],
) -> Placement:
    """Place nodes of the given widths and heights. Edges from a node to itself get no path."""
    return _Layout(sizes, edges, plates, label_widths).placement()


def _layers(names: Sequence[str], edges: Sequence[tuple[str, str]]) -> dict[Hashable, int]:
    """Parents above children, and close to them; an edge that would close a loop runs upward."""
    parents: dict[Hashable, list[Hashable]] = {name: [] for name in names}
    children: dict[Hashable, list[Hashable]] = {name: [] for name in names}
    for above, below in edges:
        if above in _depth_first([below], children):
            above, below = below, above
        parents[below].append(above)
        children[above].append(below)
    order = list(TopologicalSorter(parents).static_order())
    layer: dict[Hashable, int] = {}
    for node in order:
        layer[node] = max((layer[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(order):
        if len(children[node]) >= max(len(parents[node]), 1):
            layer[node] = min(layer[child] for child in children[node]) - 1
    return layer


def _depth_first(
    starts: Iterable[Hashable], neighbours: Mapping[Hashable, Sequence[Hashable]]
) -> Iterator[Hashable]:
    """All that can be reached. Importing networkx for this would take longer than the layout."""
    waiting, seen = list(starts)[::-1], set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            waiting += reversed(neighbours[node])


class _Layout:
    def __init__(
        self,
        sizes: Mapping[str, Point],
        edges: Sequence[tuple[str, str]],
        plates: Sequence[Plate],
        label_widths: Mapping[str, float],
    ) -> None:
        self.sizes, self.label_widths = sizes, label_widths
        edges = [(parent, child) for parent, child in dict.fromkeys(edges) if parent != child]
        self.layer = _layers(list(sizes), edges)
        self.depth = max(self.layer.values()) + 1
        self.root = nest(list(sizes), plates)
        for box in self.root.walk():
            spanned = [self.layer[name] for name in box.members]
            box.layers = range(min(spanned), max(spanned) + 1)
            # The label goes along whichever edge fewer arrows cross.
            leaving = sum((a in box.members) - (b in box.members) for a, b in edges)
            box.label_on_top = leaving > 0
        self.home = {node: box for box in self.root.walk() for node in box.nodes}
        self.routes = {edge: self._route(*edge) for edge in edges}
        self.links = [
            (a, b) if self.layer[a] < self.layer[b] else (b, a)
            for route in self.routes.values()
            for a, b in pairwise(route)
        ]

    def _route(self, parent: str, child: str) -> list[Hashable]:
        """The edge's ends, with a bend that holds a place for it in each layer between them."""
        step = 1 if self.layer[child] > self.layer[parent] else -1
        around = [box for box in self.home[parent].lineage() if child in box.members]
        boxes = [*around, *self.home[child].lineage()[len(around) :]]
        bends: list[Hashable] = []
        for layer in range(self.layer[parent] + step, self.layer[child], step):
            bend = (parent, child, layer)
            self.layer[bend] = layer
            [box for box in boxes if layer in box.layers][-1].nodes.append(bend)
            bends.append(bend)
        return [parent, *bends, child]

    def placement(self) -> Placement:
        x = self._untangle()
        y, tops, bottoms = self._heights(x)
        at = {node: (x[node], y[layer]) for node, layer in self.layer.items()}

        def path(route: list[Hashable]) -> list[Point]:
            """Upright through each layer on the way, so as to miss the nodes there."""
            way = 1 if at[route[-1]][1] > at[route[0]][1] else -1
            bends = [
                (x[bend], at[bend][1] + side * way * (self._tallest(self.layer[bend]) / 2 + 0.04))
                for bend in route[1:-1]
                for side in (-1, 1)
            ]
            return [at[route[0]], *bends, at[route[-1]]]

        return Placement(
            {name: at[name] for name in self.sizes},
            {edge: path(route) for edge, route in self.routes.items()},
            [
                Frame(
                    box.label,
                    box.label_on_top,
                    x[box, "left"],
                    tops[box],
                    x[box, "right"],
                    bottoms[box],
                )
                for box in list(self.root.walk())[1:]
            ],
        )

    def _untangle(self) -> dict[Hashable, float]:
        """The tidiest result from a few starting orders, which are the same every time."""
        neighbours = defaultdict(list)
        for above, below in self.links:
            neighbours[above].append(below)
            neighbours[below].append(above)
        walk = _depth_first(self.layer, neighbours)
        best = self._sweep({node: float(i) for i, node in enumerate(walk)})
        rng = np.random.default_rng(0)
        for _ in range(min(STARTS, LARGE // len(self.layer))):
            if self._untidiness(best)[0]:
                shuffled = self._sweep({node: rng.random() for node in self.layer})
                best = min(best, shuffled, key=self._untidiness)
        return best

    def _sweep(self, start: dict[Hashable, float]) -> dict[Hashable, float]:
        """Go up and down the layers, pulling each node toward its neighbours."""
        tries = [self._straighten(start)]
        for sweep in range(SWEEPS if len(self.layer) <= LARGE else 1):
            upward, wish = sweep % 2 == 0, dict(tries[-1])
            pulls = defaultdict(list)
            for above, below in self.links:
                pulls[above if upward else below].append(below if upward else above)
            for node in sorted(pulls, key=self.layer.__getitem__, reverse=upward):
                wish[node] = 0.01 * wish[node] + 0.99 * fmean(wish[n] for n in pulls[node])
            tries.append(self._straighten(wish))
        return min(tries, key=self._untidiness)

    def _untidiness(self, x: Mapping[Hashable, float]) -> tuple[int, float]:
        spans = defaultdict(list)
        for above, below in self.links:
            spans[self.layer[above]].append((x[above], x[below]))
        pairs = (pair for level in spans.values() for pair in combinations(level, 2))
        crossings = sum((a - c) * (b - d) < -1e-9 for (a, b), (c, d) in pairs)
        return crossings, sum(abs(x[a] - x[b]) for a, b in self.links)

    def _row(self, box: Box, layer: int, wish: Mapping[Hashable, float]) -> Iterator[Hashable]:
        """The walls, nodes and bends that a layer crosses inside a box, from left to right."""
        nodes = [node for node in box.nodes if self.layer[node] == layer]
        yield box, "left"
        for item in sorted(
            [*nodes, *(b for b in box.boxes if layer in b.layers)], key=wish.__getitem__
        ):
            yield from self._row(item, layer, wish) if isinstance(item, Box) else [item]
        yield box, "right"

    def _separation(self, left: Hashable, right: Hashable) -> float:
        widths = [self.sizes[item][0] for item in (left, right) if isinstance(item, str)]
        return sum(widths) / 2 + (NODE_GAP if len(widths) == 2 else 1.3 * PLATE_PAD)

    def _straighten(self, wish: dict[Hashable, float]) -> dict[Hashable, float]:
        """The places, in the order wished for, that make edges most upright and plates narrow."""
        boxes = list(self.root.walk())
        wish |= {box: fmean(wish[name] for name in sorted(box.members)) for box in boxes}
        walls = [((box, "left"), (box, "right")) for box in boxes]
        items = [*self.layer, *(wall for pair in walls for wall in pair)]
        index = {item: i for i, item in enumerate(items)}
        cost = np.zeros(len(items) + len(self.links))
        limits: list[tuple[dict[int, float], float]] = []  # each sum is at least its number
        for layer in range(self.depth):
            for a, b in pairwise(self._row(self.root, layer, wish)):
                limits.append(({index[b]: 1, index[a]: -1}, self._separation(a, b)))
        for box, (a, b) in zip(boxes, walls, strict=True):
            room = self.label_widths.get(box.label, 0) + 2 * PLATE_PAD
            limits.append(({index[b]: 1, index[a]: -1}, room))
            cost[index[a]], cost[index[b]] = -0.3, 0.3
        for slant, (a, b) in enumerate(self.links, len(items)):
            # The cost of a slant grows as its square, by tangents, which centres a parent.
            cost[slant] = 1
            for tangent in (0.02, 0.1, 0.25, 0.5, 1, 2, -0.02, -0.1, -0.25, -0.5, -1, -2):
                terms = {slant: 1, index[a]: -2 * tangent, index[b]: 2 * tangent}
                limits.append((terms, -(tangent**2)))
        entries = [(r, c, -v) for r, (terms, _) in enumerate(limits) for c, v in terms.items()]
        rows, columns, values = zip(*entries, strict=True)
        matrix = coo_array((values, (rows, columns)), shape=(len(limits), len(cost)))
        solution = linprog(cost, matrix, [-least for _, least in limits]).x
        return {item: float(solution[i]) for item, i in index.items()}

    def _tallest(self, layer: int) -> float:
        return max((h for n, (_, h) in self.sizes.items() if self.layer[n] == layer), default=0)

    def _heights(
        self, x: Mapping[Hashable, float]
    ) -> tuple[list[float], dict[Box, float], dict[Box, float]]:
        """The middle of each layer, and the top and bottom of each plate."""
        plates = list(self.root.walk())[1:]
        tops: dict[Box, float] = {}
        bottoms: dict[Box, float] = {}
        middles, y = [], 0.0
        for layer in range(self.depth):
            opening = [box for box in plates if box.layers[0] == layer]
            closing = [box for box in plates if box.layers[-1] == layer]
            above = {box: _rim(box, opening, top=True) for box in opening}
            below = {box: _rim(box, closing, top=False) for box in closing}
            y += max(above.values(), default=0)
            tops |= {box: y - rim for box, rim in above.items()}
            tall = self._tallest(layer)
            middles.append(y + tall / 2)
            y += tall
            bottoms |= {box: y + rim for box, rim in below.items()}
            y += max(below.values(), default=0)
            slants = [abs(x[a] - x[b]) for a, b in self.links if self.layer[a] == layer]
            y += max(LAYER_GAP, max(slants, default=0) / 4)
        return middles, tops, bottoms


def _rim(box: Box, among: list[Box], *, top: bool) -> float:
    """From a layer's nodes to a plate's edge, past those plates within it that also end there."""
    inner = max((_rim(each, among, top=top) for each in box.boxes if each in among), default=0)
    return inner + (LABEL_RIM if top == box.label_on_top else PLATE_PAD)
