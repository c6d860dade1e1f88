"""The left sides of a block, with its loops unrolled: the elements that each relation defines."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import ModelError
from likelier.engine import limits
from likelier.engine.graph.buffer import PENDING, LoopFrame, Value, Variable, by_shape, spread
from likelier.engine.graph.expressions import BlockEvaluator
from likelier.engine.graph.faults import FaultError, TooLargeError, limited
from likelier.engine.graph.operations import check_iterations, range_ends, whole_numbers
from likelier.engine.graph.ordering import runs
from likelier.engine.graph.scope import Definition, Scope
from likelier.engine.graph.subscripts import check_extent, check_rank, fixed_index, spent_elements
from likelier.engine.graph.unknowns import NeedsDataError, distribution_of
from likelier.engine.kernels.catalogue import ShapeError
from likelier.engine.kernels.catalogue.checks import dropped
from likelier.engine.language.syntax import Call, Draw, Loop, Reference, Relation, Statement, parts


@dataclass(frozen=True)
class _Target:
    """A relation's left-hand subscripts on rows where they have one shape; None where empty."""

    relation: Relation
    frame: LoopFrame
    indices: list[Ints | None]

    @property
    def reference(self) -> Reference:
        return self.relation.target


def define_targets(evaluator: BlockEvaluator, block: tuple[Statement, ...]) -> None:
    """Add the block's variables and definitions to the scope, with slots for the `~` nodes."""
    scope = evaluator.scope
    by_name: dict[str, list[_Target]] = {}
    for relation, frame in _unroll(evaluator, block, LoopFrame()):
        with limited(scope.source, relation.span):
            by_name.setdefault(relation.target.name, []).extend(
                _targets(evaluator, relation, frame)
            )
    definitions = []
    for name, targets in by_name.items():
        with limited(scope.source, targets[0].relation.span):
            if name in scope.variables or _infer_shape(scope, targets):
                definitions += _claim(evaluator, scope.variables[name], targets)
            else:
                relation = targets[0].relation
                definitions.append(
                    Definition(relation, targets[0].frame, isinstance(relation, Draw))
                )
    scope.definitions = sorted(definitions, key=lambda definition: definition.relation.span)


def _targets(evaluator: BlockEvaluator, relation: Relation, frame: LoopFrame) -> Iterator[_Target]:
    reference = relation.target
    given = [evaluator.evaluate(subscript, frame) for subscript in parts(reference)]
    for _, piece, values in by_shape(frame, given):
        try:
            found = iter([fixed_index(evaluator.scope, value) for value in values])
        except FaultError as fault:
            raise evaluator.error(fault, reference.span, parts(reference), piece) from None
        indices = [None if part is None else next(found) for part in reference.subscripts]
        yield _Target(relation, piece, indices)


def _infer_shape(scope: Scope, targets: list[_Target]) -> bool:
    """Make the variable as large as its largest subscripts. False: its right side must say."""
    name, relation = targets[0].reference.name, targets[0].relation
    indexed = [target for target in targets if target.indices]
    if not indexed and len(targets) == 1 and targets[0].frame.size == 1:
        if not isinstance(relation, Draw):
            return False
        distribution = distribution_of(scope.source, relation.distribution)
        if distribution.rank or distribution.observes:
            return False
    extents = [0] * (len(indexed[0].indices) if indexed else 0)
    if len(extents) > limits.MAX_DIMENSIONS:
        raise TooLargeError(f"{limits.MAX_DIMENSIONS} dimensions")
    for target in indexed:
        for axis, index in enumerate(target.indices[: len(extents)]):
            if index is None:
                message = f"the size of {name} is not known, so its subscript cannot be empty here"
                fix = f"Write the range, as in 1:K, or declare it first: var {name}[...]."
                raise NeedsDataError(scope.source.point(target.reference.span, message, fix))
            extents[axis] = max(extents[axis], int(index.max()))
    shaped_by = f"its definition on line {scope.source.line(relation.span)}"
    scope.variables[name] = Variable.empty(name, tuple(extents), shaped_by, scope.buffer)
    return True


def _claim(
    evaluator: BlockEvaluator, variable: Variable, targets: list[_Target]
) -> list[Definition]:
    """Definitions of one variable, checked against each other and against its data."""
    scope = evaluator.scope
    claims = np.full(len(variable.slots), -1)
    claimed: list[Definition] = []
    for target in targets:
        definition = _definition(evaluator, variable, target)
        elements = definition.elements
        places = np.arange(elements.size).reshape(elements.shape)
        clashes = claims[elements] >= 0
        claims[elements] = places
        if (clashes := clashes | (claims[elements] != places)).any():
            raise _redefinition(scope, variable, int(elements[clashes][0]), claimed, definition)
        claimed.append(definition)
    return [part for definition in claimed for part in _reserve(scope, variable, definition)]


def _definition(evaluator: BlockEvaluator, variable: Variable, target: _Target) -> Definition:
    given = target.indices or [None] * len(variable.shape)
    try:
        check_rank(variable.name, variable.shape, len(given))
        indices = [
            fixed_index(evaluator.scope, Value(np.arange(1, n + 1)[None]))
            if index is None
            else index
            for index, n in zip(given, variable.shape, strict=True)
        ]
        for axis, index in enumerate(indices):
            check_extent(variable, axis, index)
    except FaultError as fault:
        reference = target.reference
        raise evaluator.error(fault, reference.span, parts(reference), target.frame) from None
    elements = spent_elements(evaluator.scope, variable.shape, indices)
    # Rows that share a target define it twice, and two of them are enough to show that.
    elements = spread(elements, max(len(elements), min(target.frame.size, 2)))
    shape = dropped(*(index.shape[1] for index in indices))
    return Definition(
        target.relation, target.frame, isinstance(target.relation, Draw), elements, shape
    )


def _redefinition(
    scope: Scope, variable: Variable, element: int, earlier: list[Definition], last: Definition
) -> ModelError:
    first = next((d for d in earlier if np.any(d.elements == element)), last)
    message = f"{variable.label(element)} is defined more than once"
    if first.relation is last.relation:
        fix = "Give it a subscript for each loop round it, or move it out of the loop."
    else:
        message += f": here and on line {scope.source.line(first.relation.span)}"
        fix = "A model is a set of definitions, not a sequence of steps: give one a new name."
        if first.drawn != last.drawn:
            fix = "To observe a computed value, compute it in a data { } block before the model."
    return scope.source.error(last.relation.target.span, message, fix)


def _reserve(scope: Scope, variable: Variable, definition: Definition) -> Iterator[Definition]:
    """Give slots to latent nodes, and mark computed ones as pending."""
    relation, elements = definition.relation, definition.elements
    given = variable.slots[elements] >= 0
    if not isinstance(relation, Draw):
        if given.any():
            raise _computed_data(scope, variable, relation, int(elements[given][0]))
        variable.slots[elements] = PENDING
        yield definition
        return
    observed = given.all(axis=1)
    if (partly := given.any(axis=1) & ~observed).any():
        element = int(elements[partly][~given[partly]][0])
        raise scope.source.error(
            relation.target.span,
            f"{variable.label(element)} is missing ({scope.recipe.origin(variable.name, element)}),"
            " but other elements of the same multivariate node are observed",
            "Fill it in, or write the node as a chain of conditional distributions.",
        )
    latent = elements[~observed]
    if not distribution_of(scope.source, relation.distribution).observes:
        variable.slots[latent] = scope.buffer.allocate(latent.size).reshape(latent.shape)
        yield definition
        return
    variable.slots[latent] = PENDING
    for drawn in (True, False):
        if len(rows := np.flatnonzero(observed == drawn)):
            frame = definition.frame.take(rows)
            yield Definition(relation, frame, drawn, elements[rows], definition.shape)


def _computed_data(
    scope: Scope, variable: Variable, relation: Relation, element: int
) -> ModelError:
    origin = scope.recipe.origin(variable.name, element)
    return scope.source.error(
        relation.target.span,
        f"{variable.label(element)} is computed here, but also has a value from {origin}",
        "Take it out of the data or rename it; to observe it, give it a distribution with ~.",
    )


def _unroll(
    evaluator: BlockEvaluator, block: tuple[Statement, ...], frame: LoopFrame
) -> Iterator[tuple[Relation, LoopFrame]]:
    """Each relation that is reached at all, with a row for each time that it is."""
    for statement in block:
        if not isinstance(statement, Loop):
            yield statement, frame
            continue
        with limited(evaluator.scope.source, statement.span):
            outer, values = _iterations(evaluator, statement, frame)
            evaluator.scope.buffer.spend(len(outer) * (len(frame.counters) + 1))
        if len(outer):
            counters = {name: column[outer] for name, column in frame.counters.items()}
            inner = LoopFrame(len(outer), counters | {statement.counter: values})
            yield from _unroll(evaluator, statement.body, inner)


def _iterations(evaluator: BlockEvaluator, loop: Loop, frame: LoopFrame) -> tuple[Ints, Ints]:
    """For each iteration, the row of the enclosing loops and the counter's value."""
    buffer, over = evaluator.scope.buffer, loop.values
    # A range is not evaluated as a value, which would make a piece of each different length.
    ends = over.arguments if isinstance(over, Call) and over.name == ":" else ()
    results = [evaluator.evaluate(part, frame) for part in ends or (over,)]
    outer, values = [], []
    for rows, piece, given in by_shape(frame, results):
        try:
            if ends:
                first, lengths = (np.broadcast_to(a, piece.size) for a in range_ends(buffer, given))
                check_iterations(lengths.sum(dtype=float))
                values.append(runs(first, lengths))
            else:
                numbers = whole_numbers(buffer, given[0], "a loop's counter")
                lengths = numbers.shape[1]
                check_iterations(sum(map(len, values)) + piece.size * lengths)
                values.append(spread(numbers, piece.size).ravel())
        except (FaultError, ShapeError) as fault:
            raise evaluator.error(fault, over.span, [over], piece) from None
        outer.append(np.repeat(np.arange(frame.size) if rows is None else rows, lengths))
    if len(outer) == 1:
        return outer[0], values[0]
    order = np.argsort(np.concatenate(outer), kind="stable")
    return np.concatenate(outer)[order], np.concatenate(values)[order]
