"""Notes on data that the model does not use, which is how a misspelt name shows itself."""

from collections.abc import Iterator

import numpy as np

from likelier.core.notes import Note
from likelier.engine.graph.scope import Scope
from likelier.engine.language import syntax
from likelier.tables.cells import listed, name_key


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
        if definition.drawn and definition.name not in scope.recipe.data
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
    last: dict[str, int] = {}
    for definition in scope.definitions:
        variable = scope.variables[definition.name]
        if definition.drawn and definition.name in scope.recipe.data:
            assert definition.elements is not None
            row = int((definition.elements % variable.shape[0]).max()) + 1
            last[variable.name] = max(last.get(variable.name, 0), row)
    for name, row in last.items():
        array = scope.recipe.data[name].reshape(scope.variables[name].shape, order="F")
        if not np.isnan(array[row:]).all():
            message = (
                f"The data give {len(array):,} rows of {name}, but the model stops at {row:,}."
            )
            yield Note("data-left-over", f"{message} Check the loop's upper bound.")
