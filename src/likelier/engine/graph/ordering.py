"""Orders and levels in a directed graph whose vertices are numbers."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

import numpy as np

from likelier.core.arrays import Ints

Item = TypeVar("Item", bound=Hashable)

STUCK = -1
_NARROW = 32  # below this many vertices or edges, a Python loop beats NumPy's overhead


def needs_first(
    items: Iterable[Item], needs: Callable[[Item], Iterable[Item]]
) -> tuple[list[Item], list[Item]]:
    """Items after what they need as far as possible, and those found to need themselves."""
    order: list[Item] = []
    circular: list[Item] = []
    finished: dict[Item, bool] = {}
    for root in items:
        if root in finished:
            continue
        finished[root] = False
        stack = [(root, iter(needs(root)))]
        while stack:
            for item in stack[-1][1]:
                if item not in finished:
                    finished[item] = False
                    stack.append((item, iter(needs(item))))
                    break
                if not finished[item]:
                    circular.append(item)
            else:
                order.append(stack.pop()[0])
                finished[order[-1]] = True
    return order, circular


class Adjacency:
    """The heads of the edges that leave each vertex."""

    def __init__(self, size: int, tails: Ints, heads: Ints) -> None:
        self.size = size
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(tails, minlength=size))])
        self.heads = heads[np.argsort(tails, kind="stable")]

    def of(self, vertex: int) -> Ints:
        return self.heads[self.starts[vertex] : self.starts[vertex + 1]]

    def degrees(self, vertices: Ints) -> Ints:
        return self.starts[vertices + 1] - self.starts[vertices]

    def of_all(self, vertices: Ints) -> Ints:
        """The heads for several vertices, with repeats."""
        if len(vertices) == 1:
            return self.of(vertices[0])
        return self.heads[runs(self.starts[vertices], self.degrees(vertices))]


def union(*vertices: Ints) -> Ints:
    """Sorted, without repeats. On a million numbers, np.unique's hashing is many times slower."""
    ordered = np.sort(np.concatenate(vertices), kind="stable")
    first = np.ones(len(ordered), dtype=bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first]


def without(vertices: Ints, others: Ints) -> Ints:
    return vertices[~np.isin(vertices, others)]


def runs(first: Ints, lengths: Ints) -> Ints:
    """Runs of consecutive numbers, end to end."""
    return np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def levels(size: int, tails: Ints, heads: Ints) -> Ints:
    """The longest path into each vertex (Kahn's algorithm); `STUCK` on or below a cycle."""
    children = Adjacency(size, tails, heads)
    waiting = np.bincount(heads, minlength=size)
    level = np.zeros(size, dtype=np.int64)
    # A time series is a million levels of one vertex each, which are taken one by one through
    # memory views, since those index far faster than arrays do.
    starts, targets = children.starts.data, children.heads.data
    waiting_at, level_at = waiting.data, level.data
    ready = deque(np.flatnonzero(waiting == 0).tolist())
    while ready:
        first, last = starts[ready[0]], starts[ready[0] + 1]
        if len(ready) > _NARROW or last - first > _NARROW:
            vertices = np.array(ready)
            reached = children.of_all(vertices)
            offered = np.repeat(level[vertices] + 1, children.degrees(vertices))
            np.maximum.at(level, reached, offered)
            np.subtract.at(waiting, reached, 1)
            ready = deque(union(reached[waiting[reached] == 0]).tolist())
            continue
        below = level_at[ready.popleft()] + 1
        for child in targets[first:last]:
            if level_at[child] < below:
                level_at[child] = below
            waiting_at[child] -= 1
            if not waiting_at[child]:
                ready.append(child)
    return np.where(waiting > 0, STUCK, level)


def find_cycle(size: int, tails: Ints, heads: Ints) -> list[int]:
    """The vertices of one cycle, each a parent of the next; empty if there is none."""
    stuck = levels(size, tails, heads) == STUCK
    if not stuck.any():
        return []
    among = stuck[tails] & stuck[heads]
    parent = np.empty(size, dtype=np.int64)
    parent[heads[among]] = tails[among]
    visited: dict[int, int] = {}
    vertex = int(stuck.argmax())
    while vertex not in visited:
        visited[vertex] = len(visited)
        vertex = int(parent[vertex])
    return list(visited)[visited[vertex] :][::-1]
