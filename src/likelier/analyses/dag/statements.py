"""Answers about a graph, as data that print in the usual notation."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TypeVar

from likelier.engine.graph.names import variable_of

Item = TypeVar("Item")

_ELEMENT = re.compile(r"(.+)\[([0-9]{1,18}(?:[:,][0-9]{1,18})*)\]")
_MOST_IN_FULL = 4


@dataclass(frozen=True)
class DensityFactor:
    """The density of one random node, given its random parents."""

    node: str
    given: list[str]

    def __str__(self) -> str:
        return f"p({self.node} | {brief(self.given)})" if self.given else f"p({self.node})"


class Product(tuple[DensityFactor, ...]):
    """Factors. In print, a long run for one array shows only its first and last."""

    def __str__(self) -> str:
        return " ".join(elided(self, lambda factor: factor.node))


@dataclass(frozen=True)
class Independence:
    """`node` is independent of the nodes in `of`, once those in `given` are known."""

    node: str
    of: list[str]
    given: list[str]

    def __str__(self) -> str:
        given = f" given {as_set(self.given)}" if self.given else ""
        return f"{self.node} is independent of {as_set(self.of)}{given}"


@dataclass(frozen=True)
class Path:
    """Nodes, and between each two the direction of the edge: "->" or "<-"."""

    nodes: list[str]
    arrows: list[str]

    @classmethod
    def along(cls, nodes: list[str], entered: Sequence[bool]) -> "Path":
        """`entered` says of each node whether an arrow from the one before points at it."""
        return cls(nodes, ["->" if forward else "<-" for forward in entered[1:]])

    @property
    def edges(self) -> list[tuple[str, str]]:
        steps = zip(pairwise(self.nodes), self.arrows, strict=True)
        return [(a, b) if arrow == "->" else (b, a) for (a, b), arrow in steps]

    @property
    def colliders(self) -> list[str]:
        turns = zip(self.nodes[1:], pairwise(self.arrows), strict=False)
        return [node for node, arrows in turns if arrows == ("->", "<-")]

    def __str__(self) -> str:
        steps = (
            f" {arrow} {node}" for arrow, node in zip(self.arrows, self.nodes[1:], strict=True)
        )
        return self.nodes[0] + "".join(steps)


def elided(items: Iterable[Item], node: Callable[[Item], str]) -> list[str]:
    """Each item as text, with "..." for the middle of a long run about one array."""
    shown: list[str] = []
    for _, group in groupby(items, lambda item: variable_of(node(item))):
        run = list(group)
        shown += map(str, run if len(run) <= _MOST_IN_FULL else [run[0], "...", run[-1]])
    return shown


def as_set(nodes: Sequence[str]) -> str:
    return f"{{{brief(nodes)}}}"


def brief(nodes: Sequence[str]) -> str:
    """Names with commas between them, and ranges for runs: `y[1:331]`."""
    blocks: list[_Block] = []
    for node in nodes:
        if blocks and blocks[-1].takes_next(node):
            continue
        block = _Block.of(node)
        while blocks and blocks[-1].absorbs(block):
            block = blocks.pop()
        blocks.append(block)
    return ", ".join(map(str, blocks))


@dataclass
class _Block:
    """Part of an array, with the first and last subscript on each axis; none for a plain name."""

    name: str
    ranges: list[list[int]]

    @classmethod
    def of(cls, node: str) -> "_Block":
        if not (match := _ELEMENT.fullmatch(node)):
            return cls(node, [])
        ends = [part.split(":") for part in match[2].split(",")]
        return cls(match[1], [[int(end[0]), int(end[-1])] for end in ends])

    def takes_next(self, node: str) -> bool:
        """Stretch a vector over its next element: the usual case, which needs no parsing."""
        follows = len(self.ranges) == 1 and node == f"{self.name}[{self.ranges[0][1] + 1}]"
        if follows:
            self.ranges[0][1] += 1
        return follows

    def absorbs(self, other: "_Block") -> bool:
        """Stretch this block over the other, if together they make a block."""
        if self.name != other.name or len(self.ranges) != len(other.ranges):
            return False
        unequal = [(a, b) for a, b in zip(self.ranges, other.ranges, strict=True) if a != b]
        if len(unequal) != 1:
            return False
        ((ours, theirs),) = unequal
        adjoins = ours[1] + 1 == theirs[0]
        if adjoins:
            ours[1] = theirs[1]
        return adjoins

    def __str__(self) -> str:
        subscripts = ",".join(f"{a}:{b}" if a < b else str(a) for a, b in self.ranges)
        return f"{self.name}[{subscripts}]" if subscripts else self.name
