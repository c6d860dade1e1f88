"""Model text and data to a checked graph."""

import os
import re
from typing import Any

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import ModelError
from likelier.data.modeldata import ModelData, read_model_data
from likelier.data.text import read_text, source_name
from likelier.engine import limits
from likelier.engine.graph.block import build_block
from likelier.engine.graph.faults import FaultError, limited
from likelier.engine.graph.ir import HOLE, Graph, Step
from likelier.engine.graph.levels import depths, in_levels
from likelier.engine.graph.operations import batch, fold_step
from likelier.engine.graph.remarks import remarks
from likelier.engine.graph.scope import Recipe, Scope
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.language.parser import parse
from likelier.engine.language.syntax import Program

_ONLY_IN_TEXT = re.compile(r"model[\s;]*\{|\n|<-|~\s*\w+\s*\(")


def read_model(path: str | os.PathLike[str]) -> str:
    """The text of a model file."""
    return read_text(path, limit=4 * limits.MAX_MODEL_CHARACTERS)


def graph_of(model: str | os.PathLike[str], data: Any = None, seed: int = 0) -> Graph:
    """Build a model that is given as its text, or as the name of its file."""
    if not isinstance(model, str | os.PathLike):
        raise ModelError(f"give the model as its text or its file, not as {type(model).__name__}")
    if isinstance(model, str) and _ONLY_IN_TEXT.search(model):
        return build_graph(model, data, seed=seed)
    return build_graph(read_model(model), data, source=source_name(model), seed=seed)


def build_graph(text: str, data: Any = None, *, source: str = "model", seed: int = 0) -> Graph:
    """Build a model on anything that `read_model_data` takes.

    `source` names the text in messages, and `seed` serves any `~` in a data block.
    """
    recipe = prepare(parse(text, source), read_model_data(data), seed)
    scope = build_block(recipe, recipe.program.model)
    values = scope.buffer.values[: scope.buffer.size]
    fixed = ~np.isnan(values)
    steps = scope.buffer.steps
    return Graph(
        values=values,
        fixed=fixed,
        functions=tuple(step for step, density in steps if not density),
        densities=tuple(step for step, density in steps if density),
        depth=depths(values, [step for step, _ in steps if not fixed[step.out[0, 0]]]),
        variables={
            name: variable.slots.reshape(variable.shape, order="F")
            for name, variable in scope.variables.items()
        },
        notes=remarks(scope),
        drawn=_drawn(scope),
        recipe=recipe,
    )


def prepare(program: Program, data: ModelData, seed: int = 0) -> Recipe:
    """Run the data block, if there is one, forward."""
    if not program.data:
        return Recipe(program, data)
    scope = build_block(Recipe(program, data), program.data)
    values, rng = scope.buffer.values, np.random.default_rng(seed)
    densities = {step.span.offsets for step, density in scope.buffer.steps if density}
    with limited(program.source, program.data[0].span):
        steps = in_levels([step for step, _ in scope.buffer.steps])
    for step in steps:
        try:
            if step.span.offsets in densities:
                _draw(values, step, rng)
            else:
                fold_step(values, step)
        except FaultError as fault:
            raise ModelError(step.span.show(fault.message, fault.fix)) from None
    computed = {
        name: np.where(found.slots == HOLE, np.nan, values[found.slots]).reshape(
            found.shape, order="F"
        )
        for name, found in scope.variables.items()
        if name in scope.targets
    }
    return Recipe(program, data, computed)


def _draw(values: Floats, step: Step, rng: np.random.Generator) -> None:
    from likelier.engine.kernels.batches import draw

    if not np.isnan(values[step.out]).any():
        return  # supplied as data
    parameters = [
        batch(values[slots], shape) for slots, shape in zip(step.args, step.shapes, strict=True)
    ]
    lower, upper = [values[slots[:, 0]] for slots in step.inputs[len(step.args) :]] or (None, None)
    shape = DISTRIBUTIONS[step.op].shape(*step.shapes)
    drawn = draw(step.op, rng, shape, *parameters, lower=lower, upper=upper)
    if np.isnan(drawn).any():
        raise FaultError(f"a parameter of {step.op} is out of its range")
    values[step.out] = drawn.reshape(step.out.shape, order="F")


def _drawn(scope: Scope) -> dict[str, Bools]:
    masks: dict[str, Bools] = {}
    for definition in scope.definitions:
        if definition.drawn:
            variable = scope.variables[definition.name]
            if definition.name not in masks:
                masks[definition.name] = np.zeros(variable.shape, dtype=bool, order="F")
            masks[definition.name].reshape(-1, order="F")[definition.elements] = True
    return masks
