"""Between slots and the names that JAGS gives them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from weakref import WeakKeyDictionary

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import OptionError
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.engine.graph.buffer import element_names, elements_at
from likelier.engine.graph.ir import HOLE, FlatGraph
from likelier.engine.kernels.catalogue import Shape
from likelier.engine.kernels.catalogue.checks import describe
from likelier.engine.language.syntax import closest

_NAME = re.compile(r"(?:[^\s,\[]| ?\[[^\]]*\]?)+")
_PART = re.compile(r"([^\[\]]+?)\s*(?:\[([^\[\]]*)\])?")
_SUBSCRIPT = re.compile(r"([0-9]{1,18})(?:\s*:\s*([0-9]{1,18}))?")

_owners: WeakKeyDictionary[FlatGraph, tuple[Ints, Ints]] = WeakKeyDictionary()


def label(graph: FlatGraph, slot: int) -> str:
    """Such as "b[2]", or "" for a slot with no name. A `~` node's own name beats any alias."""
    return labels(graph, np.array([slot]))[0]


def labels(graph: FlatGraph, slots: Ints) -> list[str]:
    if graph not in _owners:
        _owners[graph] = _index(graph)
    owners, elements = (column[np.ravel(slots)] for column in _owners[graph])
    found = np.full(len(owners), "", dtype=object)
    variables = list(graph.variables.items())
    for owner in np.unique(owners[owners >= 0]):
        name, own = variables[owner]
        found[owners == owner] = element_names(name, own.shape, elements[owners == owner])
    return found.tolist()


def _index(graph: FlatGraph) -> tuple[Ints, Ints]:
    """For each slot, the number of the variable that names it, and the element."""
    owners, elements = np.full(len(graph.values), -1), np.zeros(len(graph.values), dtype=np.int64)
    numbers = {name: number for number, name in enumerate(graph.variables)}
    defined = [(name, slots != HOLE) for name, slots in reversed(list(graph.variables.items()))]
    for name, mask in [*defined, *graph.drawn.items()]:
        own = np.flatnonzero(mask.ravel(order="F"))
        slots = graph.variables[name].ravel(order="F")[own]
        owners[slots], elements[slots] = numbers[name], own
    return owners, elements


def resolve(graph: FlatGraph, text: str) -> tuple[list[str], Ints]:
    """The names and slots of the defined elements in `x`, `x[2:3]` or `S[,1]`, column-major."""
    name, elements = find_elements({n: s.shape for n, s in graph.variables.items()}, text)
    variable = graph.variables[name]
    slots = variable.ravel(order="F")[elements]
    defined = slots != HOLE
    if not defined.any():
        raise OptionError(f"{text.strip()} is never defined in the model.")
    return element_names(name, variable.shape, elements[defined]), slots[defined]


def unobserved(graph: FlatGraph) -> dict[str, Ints]:
    """The slots of each variable's `~` nodes that have no data: what is monitored by default."""
    drawn = {name: graph.drawn_slots(name) for name in graph.drawn}
    latent = {name: slots[~graph.fixed[slots]] for name, slots in drawn.items()}
    return {name: slots for name, slots in latent.items() if len(slots)}


def variable_of(node: str) -> str:
    return node.partition("[")[0]


def scalars_first(nodes: Collection[str]) -> list[str]:
    """The nodes of the shortest arrays first, for wherever there is no room to show all."""
    sizes = Counter(map(variable_of, nodes))
    return sorted(nodes, key=lambda node: sizes[variable_of(node)])


def split_names(texts: str | Iterable[str]) -> list[str]:
    """`a, S[1,2] b` as three names: commas and spaces separate, except inside brackets."""
    each = [texts] if isinstance(texts, str) else map(str, texts)
    return [name for text in each for name in _NAME.findall(text)]


def find_elements(shapes: dict[str, Shape], text: str) -> tuple[str, Ints]:
    """The variable that a user's `x[2:3]` names, and the flat positions within it."""
    match = _PART.fullmatch(text.strip()[:1000])
    name = match[1] if match else text
    if not match or name not in shapes:
        guess = closest(name, shapes)
        known = f"Did you mean {guess}?" if guess else f"It has {listed(sorted(shapes), 40)}."
        raise OptionError(f"The model has no node {quoted(name)}. {known}")
    shape = shapes[name]
    given = [""] * len(shape) if match[2] is None else match[2].split(",")
    indices = [_index_of(part.strip(), extent) for part, extent in zip(given, shape, strict=False)]
    if len(given) != len(shape) or any(index.size == 0 for index in indices):
        raise OptionError(
            f"{quoted(text)} is not part of {name}, which is {describe(shape)}. "
            "Each subscript is a number, a range such as 1:3, or empty."
        )
    return name, elements_at(shape, indices)[0]


def _index_of(text: str, extent: int) -> Ints:
    """A subscript's values; none if it is malformed or out of range."""
    match = _SUBSCRIPT.fullmatch(text or f"1:{extent}")
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    inside = 1 <= first <= last <= extent
    return np.arange(first, last + 1)[None] if inside else np.empty((1, 0), dtype=np.int64)
