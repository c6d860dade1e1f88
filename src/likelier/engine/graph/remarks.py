"""Notes on data that the model does not use, which is how a misspelt name shows itself."""

from collections.abc import Iterator

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.notes import Note
from likelier.core.words import listed
from likelier.data.cells import name_key
from likelier.engine.graph.scope import Scope
from likelier.engine.language import syntax

_AXES = ("rows", "columns", "layers")


def remarks(scope: Scope) -> tuple[Note, ...]:
    recipe = scope.recipe
    program = recipe.program
    used = {*scope.variables, *syntax.mentioned(program.data)}
    used |= {reference.name for reference in syntax.references(*program.declarations)}
    unused = [name for name in recipe.data if name not in used and name not in recipe.data.implied]
    return (
        *_nothing_observed(scope),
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
