"""Loops, unrolled into a frame of counter values for each relation."""

from collections.abc import Iterator

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.expressions import Evaluator
from likelier.engine.graph.faults import FaultError, limited
from likelier.engine.graph.frames import Frame, by_shape, spread
from likelier.engine.graph.ordering import runs
from likelier.engine.graph.rearranging import check_iterations, range_ends, whole_numbers
from likelier.engine.kernels.catalogue import ShapeError
from likelier.engine.language.syntax import Call, Loop, Relation, Statement


def unroll(
    evaluator: Evaluator, block: tuple[Statement, ...], frame: Frame
) -> Iterator[tuple[Relation, Frame]]:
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
            inner = Frame(len(outer), counters | {statement.counter: values})
            yield from unroll(evaluator, statement.body, inner)


def _iterations(evaluator: Evaluator, loop: Loop, frame: Frame) -> tuple[Ints, Ints]:
    """For each iteration, the row of the enclosing loops and the counter's value."""
    buffer, over = evaluator.scope.buffer, loop.values
    # A range is not evaluated as a value, which would make a piece of each different length.
    ends = over.arguments if isinstance(over, Call) and over.name == ":" else ()
    results = [evaluator.evaluate(part, frame) for part in ends or (over,)]
    outer, values = [], []
    for rows, piece, parts in by_shape(frame, results):
        try:
            if ends:
                first, lengths = (np.broadcast_to(a, piece.size) for a in range_ends(buffer, parts))
                check_iterations(lengths.sum(dtype=float))
                values.append(runs(first, lengths))
            else:
                numbers = whole_numbers(buffer, parts[0], "a loop's counter")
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
