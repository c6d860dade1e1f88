"""A directed graph with a node for each element, and the walks over it that answer questions.

The walks advance a whole wave of vertices at once, as a model may have millions.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.core.errors import OptionError
from likelier.engine.graph.buffer import element_names, node_name
from likelier.engine.graph.build import build_block
from likelier.engine.graph.ir import HOLE, Recipe
from likelier.engine.graph.names import find_elements
from likelier.engine.graph.ordering import Adjacency, levels, union
from likelier.engine.kernels.catalogue import Shape


class NodeKind(IntEnum):
    """A nameless vertex is part of an expression, or an element that nothing defines."""

    NAMELESS = 0
    CONSTANT = 1
    DETERMINISTIC = 2
    STOCHASTIC = 3
    OBSERVED = 4


class Network:
    """Vertices are numbers; those of a variable's elements run on from `first[name]`.

    The elements of a multivariate node all have the first of them as their `node`.
    """

    def __init__(
        self,
        shapes: Mapping[str, Shape],
        first: Mapping[str, int],
        kinds: Ints,
        edges: tuple[Ints, Ints],
        node: Ints | None = None,
    ) -> None:
        self.shapes, self.first, self.kinds = dict(shapes), first, kinds
        self.size = len(kinds)
        self.node = np.arange(self.size) if node is None else node
        self.tails, self.heads = self.node[edges[0]], self.node[edges[1]]
        self.named: Bools = (kinds != NodeKind.NAMELESS) & (self.node == np.arange(self.size))
        self.random: Bools = self.named & (kinds >= NodeKind.STOCHASTIC)

    @classmethod
    def of_names(cls, kinds: Mapping[str, NodeKind], edges: Sequence[tuple[str, str]]) -> "Network":
        first = {name: vertex for vertex, name in enumerate(kinds)}
        pairs = np.array([(first[a], first[b]) for a, b in edges], dtype=np.int64).reshape(-1, 2)
        codes = np.array(list(kinds.values()), dtype=np.int64)
        return cls(dict.fromkeys(kinds, (1,)), first, codes, (pairs[:, 0], pairs[:, 1]))

    @cached_property
    def down(self) -> Adjacency:
        return Adjacency(self.size, self.tails, self.heads)

    @cached_property
    def up(self) -> Adjacency:
        return Adjacency(self.size, self.heads, self.tails)

    @cached_property
    def levels(self) -> Ints:
        return levels(self.size, self.tails, self.heads)

    @cached_property
    def _extent(self) -> tuple[Ints, Ints]:
        """The number of elements in each node, and the last of them."""
        last = np.zeros(self.size, dtype=np.int64)
        np.maximum.at(last, self.node, np.arange(self.size))
        return np.bincount(self.node, minlength=self.size), last

    @cached_property
    def _starts(self) -> tuple[list[str], Ints]:
        names = sorted(self.first, key=self.first.__getitem__)
        return names, np.array([self.first[name] for name in names])

    def find(self, text: str, *, whole: bool = False) -> Ints:
        """The nodes in `x` or `x[2:3]`. With `whole`, part of a multivariate node will not do."""
        name, elements = (text, None) if text in self.shapes else find_elements(self.shapes, text)
        if elements is None:
            elements = np.arange(np.prod(self.shapes[name]))
        nodes, counts = np.unique(self.node[self.first[name] + elements], return_counts=True)
        if whole and len(partial := nodes[counts < self._extent[0][nodes]]):
            raise OptionError(
                f"{text} is only part of the node {self.labels(partial)[0]}: name it all."
            )
        if not self.named[nodes].any():
            raise OptionError(f"{text} is never defined in the model.")
        return nodes[self.named[nodes]]

    def variables(self, nodes: Ints) -> list[str]:
        names, starts = self._starts
        return [names[owner - 1] for owner in np.searchsorted(starts, nodes, side="right")]

    def labels(self, nodes: Ints) -> list[str]:
        names, starts = self._starts
        owners = np.searchsorted(starts, nodes, side="right") - 1
        found = np.empty(len(nodes), dtype=object)
        for owner in np.unique(owners):
            name, own = names[owner], owners == owner
            found[own] = element_names(name, self.shapes[name], nodes[own] - starts[owner])
        counts, last = self._extent
        for place in np.flatnonzero(counts[nodes] > 1):
            name = names[owners[place]]
            ends = np.array([nodes[place], last[nodes[place]]]) - self.first[name]
            found[place] = node_name(name, self.shapes[name], ends)
        return found.tolist()

    def nearest(self, direction: Adjacency, nodes: Ints, among: Bools) -> Ints:
        """The first vertices `among` those marked that each path from the nodes comes to."""
        found = _reached(direction, direction.of_all(nodes), stop=among)
        return found[among[found]]

    def beyond(self, direction: Adjacency, nodes: Ints) -> Ints:
        """All the named descendants, or ancestors."""
        found = _reached(direction, direction.of_all(nodes))
        return found[self.named[found]]

    def open_path(self, x: Ints, y: Ints, given: Ints) -> list[tuple[int, bool]] | None:
        """A shortest path that `given` does not block: vertices, and whether an arrow enters each.

        This is d-separation, with a computed node blocking like a given one once everything random
        that it is computed from is given (Geiger, Verma and Pearl 1990).
        """
        size, tails, heads = self.size, self.tails, self.heads
        free, informed = self._free(given), np.zeros(size, dtype=bool)
        informed[_reached(self.up, given)] = True
        # A state is a vertex entered against an arrow, or `size` plus one entered along an arrow.
        moves = [
            (heads, tails, free[heads]),
            (tails, heads + size, free[tails]),
            (tails + size, heads + size, free[tails]),
            (heads + size, tails, (informed & self.named)[heads]),
        ]
        sources = np.concatenate([source[allowed] for source, _, allowed in moves])
        targets = np.concatenate([target[allowed] for _, target, allowed in moves])
        goal = np.zeros(2 * size, dtype=bool)
        goal[y] = goal[y + size] = free[y]
        distance = np.full(2 * size, -1)
        for steps, wave in enumerate(_waves(Adjacency(2 * size, sources, targets), x[free[x]])):
            distance[wave] = steps
            if goal[wave].any():
                back = Adjacency(2 * size, targets, sources)
                path = _way_back(back, distance, int(wave[goal[wave]][0]))
                return [(state % size, state >= size) for state in reversed(path)]
        return None

    def _free(self, given: Ints) -> Bools:
        """The vertices that can still vary once `given` is known."""
        known = np.zeros(self.size, dtype=bool)
        known[given] = True
        free = np.zeros(self.size, dtype=bool)
        free[_reached(self.down, np.flatnonzero(self.random & ~known), stop=known)] = True
        return free & ~known


def _waves(direction: Adjacency, start: Ints, stop: Bools | None = None) -> Iterator[Ints]:
    """Breadth first from `start`. A vertex marked `stop` is reached, but not passed."""
    seen = np.zeros(direction.size, dtype=bool)
    wave = union(start)
    while len(wave):
        seen[wave] = True
        yield wave
        following = direction.of_all(wave if stop is None else wave[~stop[wave]])
        wave = union(following[~seen[following]])


def _way_back(back: Adjacency, distance: Ints, end: int) -> list[int]:
    """From `end` to a vertex at distance 0, one step nearer each time."""
    path = [end]
    for nearer in reversed(range(distance[end])):
        before = back.of(path[-1])
        path.append(int(before[distance[before] == nearer].min()))
    return path


def _reached(direction: Adjacency, start: Ints, stop: Bools | None = None) -> Ints:
    return np.sort(np.concatenate([start[:0], *_waves(direction, start, stop)]))


def network_of(recipe: Recipe) -> Network:
    """Build the model again, this time keeping every edge that folding constants would hide."""
    scope = build_block(recipe, recipe.program.model, wired=True)
    wiring = scope.wiring
    # Number the variables in the order of the text, so that answers come out in that order.
    in_order = dict.fromkeys([*(d.name for d in scope.definitions), *scope.variables])
    variables = [scope.variables[name] for name in in_order]
    old = np.concatenate([wiring.vertices(v, np.arange(len(v.slots))) for v in variables])
    nameless = np.setdiff1d(np.arange(wiring.size), old, assume_unique=True)
    new = np.empty(wiring.size, dtype=np.int64)
    new[np.concatenate([old, nameless])] = np.arange(wiring.size)
    starts = np.cumsum([0, *(len(variable.slots) for variable in variables)]).tolist()
    first = dict(zip(in_order, starts, strict=False))

    kinds, node = np.full(wiring.size, NodeKind.NAMELESS), np.arange(wiring.size)
    kinds[np.flatnonzero(np.concatenate([v.slots for v in variables]) != HOLE)] = NodeKind.CONSTANT
    for definition in scope.definitions:
        vertices = first[definition.name] + definition.elements
        kinds[vertices] = NodeKind.DETERMINISTIC
        if definition.drawn:
            slots = scope.variables[definition.name].slots[definition.elements]
            latent = np.isnan(scope.buffer.values[slots])
            kinds[vertices] = np.where(latent, NodeKind.STOCHASTIC, NodeKind.OBSERVED)
            node[vertices] = vertices.min(axis=1, keepdims=True)
    tails, heads = wiring.edges
    shapes = {variable.name: variable.shape for variable in variables}
    return Network(shapes, first, kinds, (new[tails], new[heads]), node)
