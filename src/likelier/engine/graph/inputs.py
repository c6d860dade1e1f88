"""What went into a model and what did not, for the account of a run: its data and its priors."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.notes import Note
from likelier.core.words import listed
from likelier.data.cells import name_key
from likelier.engine.graph.ir import FlatGraph
from likelier.engine.graph.scope import Scope
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.language import syntax
from likelier.engine.language.syntax import Draw, Loop, mentioned, relations

_AXES = ("rows", "columns", "layers")


def data_read(graph: FlatGraph) -> dict[str, dict[str, Any]]:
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


def priors(graph: FlatGraph) -> dict[str, str]:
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


def signed_variables(graph: FlatGraph) -> set[str]:
    """The variables whose distributions allow either sign."""
    return {
        draw.target.name
        for draw, _ in _draws(graph)
        if DISTRIBUTIONS[draw.distribution.name].lower == -math.inf and not draw.bounds
    }


def _draws(graph: FlatGraph) -> Iterator[tuple[Draw, tuple[Loop, ...]]]:
    for relation, loops in relations(graph.recipe.program.model if graph.recipe else ()):
        # A relation in a loop with no iterations is neither built nor checked.
        drawn = relation.target.name in graph.drawn
        if drawn and isinstance(relation, Draw) and relation.distribution.name in DISTRIBUTIONS:
            yield relation, loops


def remarks(scope: Scope) -> tuple[Note, ...]:
    """Notes on data that the model does not use, which is how a misspelt name shows itself."""
    recipe = scope.recipe
    program = recipe.program
    used = {*scope.variables, *syntax.mentioned(program.data)}
    used |= {reference.name for reference in syntax.references(*program.declarations)}
    unused = [name for name in recipe.data if name not in used and name not in recipe.data.implied]
    return (
        *_nothing_observed(scope),
        *scope.notes,
        *_unused(scope, unused),
        *_left_over(scope),
        *recipe.data.notes,
    )


def _nothing_observed(scope: Scope) -> Iterator[Note]:
    buffer = scope.buffer
    firsts = [step.out[0, 0] for step, density in buffer.steps if density]
    if firsts and np.isnan(buffer.values[firsts]).all():
        message = "Nothing is observed: no node with ~ has data, so these results are the prior."
        yield Note("nothing-observed", message, urgent=bool(scope.recipe.data))


def _unused(scope: Scope, unused: list[str]) -> Iterator[Note]:
    if not unused:
        return
    without_data = {
        name_key(definition.name): definition.name
        for definition in scope.definitions
        if definition.drawn and definition.name not in scope.recipe.supplied
    }
    slips = [
        f" The model has {without_data[name_key(name)]}, not {name}: names must match exactly."
        for name in unused
        if name_key(name) in without_data
    ]
    message = f"The model does not use these data: {listed(unused)}.{''.join(slips[:5])}"
    yield Note("unused-data", message, urgent=bool(slips))


def _left_over(scope: Scope) -> Iterator[Note]:
    """A loop that stops short of the data drops observations without a word in JAGS."""
    reached: dict[str, Ints] = {}
    for definition in scope.definitions:
        if definition.drawn and definition.name in scope.recipe.supplied:
            shape = scope.variables[definition.name].shape
            indices = np.unravel_index(definition.elements.ravel(), shape, order="F")
            ends = [index.max() + 1 for index in indices]
            reached[definition.name] = np.maximum(reached.get(definition.name, 0), ends)
    for name, extents in reached.items():
        array = scope.recipe.data[name].reshape(scope.variables[name].shape, order="F")
        for axis, extent in enumerate(extents):
            if not np.isnan(np.moveaxis(array, axis, 0)[extent:]).all():
                given = f"{array.shape[axis]:,} {_AXES[min(axis, 2)]} of {name}"
                message = f"The data give {given}, but the model stops at {extent:,}."
                yield Note("data-left-over", f"{message} Check the loop's upper bound.")
