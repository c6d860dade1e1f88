"""Model text and data to a checked graph, one block at a time: `data`, then `model`."""

import os
import re
from typing import Any

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import ModelError
from likelier.data.modeldata import ModelData, read_model_data
from likelier.data.text import read_text, source_name
from likelier.engine import limits
from likelier.engine.graph.buffer import PENDING, LoopFrame, Result, Value, Variable, by_shape
from likelier.engine.graph.densities import add_density, check_density
from likelier.engine.graph.expressions import BlockEvaluator
from likelier.engine.graph.faults import (
    MOST_ON_CYCLE,
    CycleError,
    FaultError,
    TooLargeError,
    limited,
    show_cycle,
)
from likelier.engine.graph.inputs import remarks
from likelier.engine.graph.ir import HOLE, FlatGraph, Recipe, Span, Step
from likelier.engine.graph.operations import batch, fold_step, whole_numbers
from likelier.engine.graph.schedule import CYCLE_FIX, Recurrence, depths, in_levels, schedule
from likelier.engine.graph.scope import Definition, Scope, Wiring
from likelier.engine.graph.targets import define_targets
from likelier.engine.graph.unknowns import distribution_of
from likelier.engine.kernels.catalogue import (
    DISTRIBUTIONS,
    FUNCTIONS,
    Distribution,
    Shape,
    ShapeError,
)
from likelier.engine.kernels.catalogue.checks import describe, dropped
from likelier.engine.language import syntax
from likelier.engine.language.parser import parse
from likelier.engine.language.syntax import Draw, Program, Reference, Statement

_ONLY_IN_TEXT = re.compile(r"model[\s;]*\{|\n|<-|~\s*\w+\s*\(")


def read_model(path: str | os.PathLike[str]) -> str:
    """The text of a model file."""
    return read_text(path, limit=4 * limits.MAX_MODEL_CHARACTERS)


def graph_of(model: str | os.PathLike[str], data: Any = None, seed: int = 0) -> FlatGraph:
    """Build a model that is given as its text, or as the name of its file."""
    if not isinstance(model, str | os.PathLike):
        raise ModelError(f"give the model as its text or its file, not as {type(model).__name__}")
    if isinstance(model, str) and _ONLY_IN_TEXT.search(model):
        return build_graph(model, data, seed=seed)
    return build_graph(read_model(model), data, source=source_name(model), seed=seed)


def build_graph(text: str, data: Any = None, *, source: str = "model", seed: int = 0) -> FlatGraph:
    """Build a model on anything that `read_model_data` takes.

    `source` names the text in messages, and `seed` serves any `~` in a data block.
    """
    recipe = prepare(parse(text, source), read_model_data(data), seed)
    scope = build_block(recipe, recipe.program.model)
    values = scope.buffer.values[: scope.buffer.size]
    fixed = ~np.isnan(values)
    steps = scope.buffer.steps
    return FlatGraph(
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
                _simulate(values, step, rng)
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


def _simulate(values: Floats, step: Step, rng: np.random.Generator) -> None:
    from likelier.engine.kernels.table import draw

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


def build_block(recipe: Recipe, block: tuple[Statement, ...], *, wired: bool = False) -> Scope:
    """Evaluate and check a block. With `wired`, the scope's wiring follows every variable."""
    scope = Scope(recipe)
    evaluator = BlockEvaluator(scope)
    _load(evaluator, block)
    define_targets(evaluator, block)
    if block is recipe.program.model and not scope.definitions:
        message = "the model defines nothing, because its loops have no iterations"
        raise scope.source.error(block[0].span, message, "Check their bounds.")
    plan = schedule(scope)
    scope.wiring = Wiring({*scope.variables, *scope.targets} if wired else plan.circular)
    recurrence = Recurrence(scope)
    try:
        for definition in plan.order:
            with limited(scope.source, definition.relation.span):
                _define(evaluator, definition, recurrence)
                if not scope.stand_ins:
                    recurrence.settle()
                    recurrence = Recurrence(scope)
    except CycleError:
        _check_acyclic(scope)
        raise
    if plan.circular:
        _check_acyclic(scope)
    for step, density in scope.buffer.steps.copy():
        if density:
            check_density(evaluator, step)
    _check_censoring(scope)
    return scope


def _load(evaluator: BlockEvaluator, block: tuple[Statement, ...]) -> None:
    """Make variables of the data that the block mentions, then of its declarations."""
    scope, recipe = evaluator.scope, evaluator.scope.recipe
    scope.targets = syntax.targets(block)
    mentioned = syntax.mentioned(block)
    declared = [item for item in recipe.program.declarations if item.name in mentioned]
    mentioned = {found.name: found for found in syntax.references(*declared)} | mentioned
    for name, reference in mentioned.items():
        if name in recipe.computed or name in recipe.supplied:
            array = recipe.computed[name] if name in recipe.computed else recipe.data[name]
            with limited(scope.source, reference.span):
                if array.ndim > limits.MAX_DIMENSIONS:
                    raise TooLargeError(f"{limits.MAX_DIMENSIONS} dimensions")
                scope.variables[name] = Variable.of_data(name, array, scope.buffer)
    for declaration in declared:
        with limited(scope.source, declaration.span):
            _declare(evaluator, declaration)


def _declare(evaluator: BlockEvaluator, declaration: Reference) -> None:
    scope, name = evaluator.scope, declaration.name
    shape = tuple(_extent(evaluator, declaration, part) for part in declaration.subscripts) or (1,)
    if len(shape) > limits.MAX_DIMENSIONS:
        raise TooLargeError(f"{limits.MAX_DIMENSIONS} dimensions")
    variable = scope.variables.get(name)
    if variable is None:
        scope.variables[name] = Variable.empty(name, shape, "its declaration", scope.buffer)
    elif dropped(*variable.shape) == dropped(*shape):
        variable.shape = shape
    else:
        raise scope.source.error(
            declaration.span,
            f"{name} is declared as {describe(dropped(*shape))}, "
            f"but is {describe(dropped(*variable.shape))} in {variable.shaped_by}",
            "Correct one of them; an array that is given as data needs no declaration.",
        )


def _extent(
    evaluator: BlockEvaluator, declaration: Reference, part: syntax.Expression | None
) -> int:
    value = None if part is None else evaluator.evaluate(part, LoopFrame())
    try:
        if isinstance(value, Value) and not value.shape:
            extent = int(whole_numbers(evaluator.scope.buffer, value, "a declared size")[0, 0])
            if extent > 0:
                return extent
        hint = evaluator.scope.recipe.data.hint({r.name for r in syntax.references(declaration)})
        raise FaultError("each declared size must be a single number, 1 or more", hint, row=0)
    except FaultError as fault:
        raise evaluator.error(
            fault, declaration.span, syntax.parts(declaration), LoopFrame()
        ) from None


def _define(evaluator: BlockEvaluator, definition: Definition, recurrence: Recurrence) -> None:
    scope, relation, frame = evaluator.scope, definition.relation, definition.frame
    scope.wiring.begin(definition.name, frame)
    if not isinstance(relation, Draw):
        _assign(evaluator, definition, evaluator.evaluate(relation.value, frame), recurrence)
    else:
        call = relation.distribution
        distribution = distribution_of(scope.source, call)
        results = [evaluator.evaluate(argument, frame) for argument in call.arguments]
        results += _bounds(evaluator, relation, distribution, frame)
        if distribution.chances:
            results = [evaluator.chances(distribution, call, frame, results)]
            distribution = DISTRIBUTIONS["dcat"]
        if distribution.observes and (definition.shapeless or not definition.drawn):
            definition.drawn = False
            operation = evaluator.function(FUNCTIONS[distribution.observes], call)
            result = evaluator.combine(call, frame, results, operation)
            _assign(evaluator, definition, result, recurrence)
        else:
            _draw(evaluator, definition, relation, distribution, results)
    scope.wiring.end(scope.variables[definition.name], definition.elements, frame)


def _bounds(
    evaluator: BlockEvaluator, relation: Draw, distribution: Distribution, frame: LoopFrame
) -> list[Result]:
    bounds = relation.bounds
    if bounds is None or (bounds.lower is None and bounds.upper is None):
        return []
    if not distribution.truncatable:
        fix = "Put the bounds in its own parameters." if distribution.name == "dunif" else None
        raise evaluator.scope.source.error(
            bounds.span, f"{distribution.name} cannot be truncated", fix
        )
    return [
        Value(np.array([[default]])) if bound is None else evaluator.evaluate(bound, frame)
        for bound, default in ((bounds.lower, -np.inf), (bounds.upper, np.inf))
    ]


def _assign(
    evaluator: BlockEvaluator, definition: Definition, result: Result, recurrence: Recurrence
) -> None:
    scope = evaluator.scope
    for rows, piece, (value,) in by_shape(definition.frame, [result]):
        variable = _variable_for(scope, definition, value.shape, piece)
        elements = definition.elements if rows is None else definition.elements[rows]
        recurrence.assign(variable, elements, scope.buffer.slots(value))


def _draw(
    evaluator: BlockEvaluator,
    definition: Definition,
    relation: Draw,
    distribution: Distribution,
    results: list[Result],
) -> None:
    scope, call = evaluator.scope, relation.distribution
    for rows, piece, values in by_shape(definition.frame, results):
        try:
            if any(value.cells.size == 0 for value in values):
                raise ShapeError(f"{call.name} is given an empty vector")
            shape = distribution.shape(*(value.shape for value in values[: len(call.arguments)]))
            variable = _variable_for(scope, definition, shape, piece)
            out = variable.slots[definition.elements if rows is None else definition.elements[rows]]
            add_density(scope.buffer, distribution, out, values, Span(scope.source, relation.span))
        except ShapeError as fault:
            raise evaluator.error(fault, call.span, call.arguments, piece) from None


def _variable_for(scope: Scope, definition: Definition, shape: Shape, frame: LoopFrame) -> Variable:
    """The variable on the left, which must have the right side's shape, or else takes it."""
    name, target = definition.name, definition.relation.target
    if definition.shapeless and 0 not in shape:
        shaped_by = f"its definition on line {scope.source.line(target.span)}"
        variable = scope.variables[name] = Variable.empty(name, shape, shaped_by, scope.buffer)
        size = len(variable.slots)
        variable.slots[:] = scope.buffer.allocate(size) if definition.drawn else PENDING
        definition.elements, definition.shape = np.arange(size)[None], shape
    if definition.shape != shape:
        raise scope.source.error(
            definition.relation.span,
            f"{frame.where(0)}the left side is {describe(definition.shape)}, "
            f"but the right side gives {describe(shape)}",
            "Check for a missing subscript; to define an array one element at a time, use a loop.",
        )
    return scope.variables[name]


def _check_censoring(scope: Scope) -> None:
    """`I(,)` censors in WinBUGS. That is the same as truncating only under fixed parameters."""
    bounds = {
        relation.span: relation.bounds.span
        for relation in (definition.relation for definition in scope.definitions)
        if isinstance(relation, Draw) and relation.bounds and relation.bounds.letter == "I"
    }
    for step, _ in scope.buffer.steps:
        censored = step.lower is not None and step.span.offsets in bounds
        if censored and any(np.isnan(scope.buffer.values[slots]).any() for slots in step.args):
            raise scope.source.error(
                bounds[step.span.offsets],
                "I(,) is ambiguous when the distribution has random parameters",
                "For truncation write T(,); for censoring use dinterval.",
            )


def _check_acyclic(scope: Scope) -> None:
    cycle = scope.wiring.cycle()
    if not cycle:
        return
    labels = [variable.label(element) for variable, element in cycle[: MOST_ON_CYCLE + 1]]
    found = scope.definition_of(cycle[0][0].name, cycle[0][1])
    assert found is not None
    fix = CYCLE_FIX
    if len(cycle) == 1 and found[0].drawn and found[0].name in scope.recipe.supplied:
        fix = "To use a total or a mean of the data here, compute it in a data { } block."
    message = f"{labels[0]} depends on itself: {show_cycle(labels)}"
    raise scope.source.error(found[0].relation.span, message, fix)
