"""Fuse the levels of a non-centred series, which as instructions would be nearly all overhead."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from likelier.engine.graph.ir import Step
from likelier.engine.kernels.compile import compiled
from likelier.engine.kernels.recurrence import OPERATIONS
from likelier.engine.machine.tape import Instruction
from likelier.engine.samplers.steps import series as kernels

# A wider level is as quick on vector instructions, and a shorter run is not worth compiling for.
_MOST_ROWS, _LEAST_LEVELS = 6, 8
_OPERATION = 7.0  # counted work


def fused(steps: Sequence[Step], encode: Callable[[Step], Instruction]) -> list[Instruction]:
    """The forward pass. An instruction with no `step` is a series."""
    made = []
    for narrow, group in groupby(steps, _is_narrow):
        run = list(group)
        if narrow and sum(step.op == "noncentred" for step in run) >= _LEAST_LEVELS:
            program = [each for step in run for each in _operations(step)]
            op = np.concatenate([[len(program)], np.ravel(program)], dtype=np.int64)
            made.append(Instruction(compiled(kernels.forward), op, _OPERATION * len(program)))
        else:
            made += map(encode, run)
    return made


def reverse(series: Instruction) -> Instruction:
    return Instruction(compiled(kernels.reverse), series.op, series.cost)


def _is_narrow(step: Step) -> bool:
    sums = step.op == "linear" and len(step.args) > 1
    return len(step) <= _MOST_ROWS and (sums or step.op in ("noncentred", *OPERATIONS))


def _operations(step: Step) -> Iterator[list[int]]:
    for out, *args in np.hstack([step.out, *step.args]).tolist():
        if step.op == "noncentred":
            yield [kernels.NONCENTRED, out, *args]
        elif step.op == "linear":
            for k in range(1, len(args), 2):
                yield _padded(kernels.PRODUCT, out, out if k > 1 else args[0], *args[k : k + 2])
        else:
            yield _padded(OPERATIONS.index(step.op), out, *args)


def _padded(*numbers: int) -> list[int]:
    return [*numbers, *numbers[-1:] * (kernels.WIDTH - len(numbers))]
