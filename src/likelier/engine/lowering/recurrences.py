"""Fuse the levels of a recurrence into one step.

A recurrence has a step or more for each time, with a row or two in each. Run as instructions they
would be nearly all overhead, and every pass over the model would visit them one by one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.recurrence import OPERATIONS
from likelier.engine.lowering.slots import Slots

# Wider levels fill vector instructions, and their rows may be independent, which Gibbs can use.
_MOST_ROWS = 4
_LEAST_LEVELS = 8
_CODES = {name: code for code, name in enumerate(OPERATIONS)}


@dataclass(frozen=True, eq=False, kw_only=True)
class FusedRecurrence(Step):
    """Many scalar operations as one function, of all that they read from outside.

    A row of the `program` is a code, then the positions of a result and of two arguments among
    the results followed by the arguments.
    """

    program: Ints

    def encoded(self) -> Ints:
        """The instruction that its kernels take."""
        operations = np.hstack([self.out, *self.args])[:, self.program]
        operations[..., 0] = self.program[:, 0]
        return np.concatenate([[operations.size // 4], operations.ravel()], dtype=np.int64)


def fuse_recurrences(slots: Slots, functions: Sequence[Step]) -> list[Step]:
    fused: list[Step] = []
    for narrow, steps in groupby(functions, _is_narrow):
        run = list(steps)
        if not narrow or len(run) < _LEAST_LEVELS:
            fused += run
            continue
        for stretch, operations in _stretches(slots, run):
            suits = _repeats(stretch) and not _is_linear(slots, operations)
            fused += [_fused(slots, operations, stretch[0])] if suits else stretch
    return fused


def _is_narrow(step: Step) -> bool:
    return step.op in _CODES and len(step) <= _MOST_ROWS


def _stretches(slots: Slots, run: Sequence[Step]) -> Iterator[tuple[Sequence[Step], Ints]]:
    """Stretches whose inputs all lie above their results, and their operations on slots.

    A step has one depth, so it cannot both feed a node and read it, as at a missing observation.
    """
    sizes = [len(step) for step in run]
    columns = zip(*((step.out, step.args[0], step.args[-1]) for step in run), strict=True)
    codes = np.repeat([_CODES[step.op] for step in run], sizes)
    operations = np.column_stack([codes, *map(np.concatenate, columns)])
    rows, depths = operations[:, 1:].tolist(), slots.depth[operations[:, 1:]].tolist()
    edges, first = np.cumsum([0, *sizes]).tolist(), 0
    made, deepest_input, shallowest_result = set[int](), -np.inf, np.inf
    for k in range(len(run)):
        own = range(edges[k], edges[k + 1])
        outside = [depths[i][j] for i in own for j in (1, 2) if rows[i][j] not in made]
        results = [depths[i][0] for i in own]
        if max([deepest_input, *outside]) >= min(shallowest_result, *results):
            yield run[first:k], operations[edges[first] : edges[k]]
            first, made, deepest_input, shallowest_result = k, set(), -np.inf, np.inf
            outside = [depths[i][j] for i in own for j in (1, 2)]
        made.update(rows[i][0] for i in own)
        deepest_input = max([deepest_input, *outside])
        shallowest_result = min(shallowest_result, *results)
    yield run[first:], operations[edges[first] :]


def _repeats(steps: Sequence[Step]) -> bool:
    return len(steps) >= _LEAST_LEVELS * max(len({step.span.offsets for step in steps}), 1)


def _is_linear(slots: Slots, operations: Ints) -> bool:
    """Such a recurrence is left as it is, since it may let normal nodes be drawn exactly."""
    code, (first, second) = operations[:, 0], slots.fixed[operations[:, 2:]].T
    linear = np.isin(code, [_CODES["add"], _CODES["subtract"], _CODES["negate"]])
    linear |= (code == _CODES["multiply"]) & (first | second) | (code == _CODES["divide"]) & second
    return bool(linear.all())


def _fused(slots: Slots, operations: Ints, first: Step) -> FusedRecurrence:
    results = operations[np.argsort(slots.depth[operations[:, 1]], kind="stable"), 1]
    inputs = np.setdiff1d(operations[:, 2:], results)
    every = np.concatenate([results, inputs])
    order = np.argsort(every)
    positions = order[np.searchsorted(every, operations[:, 1:], sorter=order)]
    program, shapes = np.column_stack([operations[:, 0], positions]), (inputs.shape,)
    return FusedRecurrence(
        "recurrence", results[None], (inputs[None],), shapes, first.span, program=program
    )
