"""What went into a model, for the account of a run: its data, its priors and their supports."""

import math
from collections.abc import Iterator
from typing import Any

from likelier.engine.graph.ir import Graph
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.language.syntax import Draw, Loop, mentioned, relations


def data_read(graph: Graph) -> dict[str, dict[str, Any]]:
    """For each variable taken from the data, its size and role, but none of its values.

    `observed` and `imputed` count the elements of a `~` variable with and without data, and
    `rows` is the value of an `N` that was taken from the length of a table.
    """
    if graph.recipe is None:
        return {}
    data, program = graph.recipe.data, graph.recipe.program
    read: dict[str, dict[str, Any]] = {}
    for name in mentioned(program.data + program.model):
        if name not in graph.recipe.supplied:
            continue
        read[name] = {"source": data.source(name), "shape": list(data[name].shape)}
        if name in data.implied:
            read[name]["rows"] = int(data[name][0])
        if name in graph.drawn:
            fixed = graph.fixed[graph.drawn_slots(name)]
            read[name] |= {"observed": int(fixed.sum()), "imputed": int((~fixed).sum())}
    return read


def priors(graph: Graph) -> dict[str, str]:
    """The distribution of each `~` relation that has no data, as it is written."""
    if graph.recipe is None:
        return {}
    quote = graph.recipe.program.source.quote
    by_target: dict[str, list[tuple[str, tuple[Loop, ...]]]] = {}
    for draw, loops in _draws(graph):
        if not graph.fixed[graph.drawn_slots(draw.target.name)].any():
            prior = quote((draw.distribution.span[0], draw.span[1]))
            by_target.setdefault(quote(draw.target.span), []).append((prior, loops))
    found = {}
    for target, written in by_target.items():
        # b[j] may have one prior in one loop, and another in the next.
        differ = len({prior for prior, _ in written}) > 1
        for prior, loops in written:
            ranges = ", ".join(f"{loop.counter} in {quote(loop.values.span)}" for loop in loops)
            found[f"{target} ({ranges})" if differ else target] = prior
    return found


def signed_variables(graph: Graph) -> set[str]:
    """The variables whose distributions allow either sign."""
    return {
        draw.target.name
        for draw, _ in _draws(graph)
        if DISTRIBUTIONS[draw.distribution.name].lower == -math.inf and not draw.bounds
    }


def _draws(graph: Graph) -> Iterator[tuple[Draw, tuple[Loop, ...]]]:
    for relation, loops in relations(graph.recipe.program.model if graph.recipe else ()):
        # A relation in a loop with no iterations is neither built nor checked.
        drawn = relation.target.name in graph.drawn
        if drawn and isinstance(relation, Draw) and relation.distribution.name in DISTRIBUTIONS:
            yield relation, loops
