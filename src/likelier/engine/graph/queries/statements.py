"""Answers about a graph, as data that print in the usual notation."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from likelier.engine.graph.names import variable_of

Item = TypeVar("Item")

_ELEMENT = re.compile(r"(.+)\[([0-9]{1,18}(?:[:,][0-9]{1,18})*)\]")
_MOST_IN_FULL = 4


@dataclass(frozen=True)
class Factor:
    """The density of one random node, given its random parents."""

    node: str
    given: list[str]

    def __str__(self) -> str:
        return f"p({self.node} | {brief(self.given)})" if self.given else f"p({self.node})"


class Product(tuple[Factor, ...]):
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
    boxes: list[tuple[str, list[list[int]]]] = []
    for node in nodes:
        match = _ELEMENT.fullmatch(node)
        parts = [part.split(":") for part in match[2].split(",")] if match else []
        box = (match[1] if match else node, [[int(part[0]), int(part[-1])] for part in parts])
        while boxes and _extend(boxes[-1], box):
            box = boxes.pop()
        boxes.append(box)
    return ", ".join(
        f"{name}[{','.join(f'{a}:{b}' if a < b else str(a) for a, b in ranges)}]"
        if ranges
        else name
        for name, ranges in boxes
    )


def _extend(box: tuple[str, list[list[int]]], by: tuple[str, list[list[int]]]) -> bool:
    """Stretch a block of elements over the next, if together they make a block."""
    if box[0] != by[0] or len(box[1]) != len(by[1]):
        return False
    unequal = [(a, b) for a, b in zip(box[1], by[1], strict=True) if a != b]
    if len(unequal) != 1 or unequal[0][0][1] + 1 != unequal[0][1][0]:
        return False
    unequal[0][0][1] = unequal[0][1][1]
    return True
