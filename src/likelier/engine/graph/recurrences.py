"""`<-` relations that read results not yet evaluated, such as `s[t] <- s[t - 1] + x[t]`.

They are evaluated on stand-in slots. Once every stand-in has its relation, the real slots take
their place, and the steps are split into levels and folded.
"""

from dataclasses import replace

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import ModelError
from likelier.engine.graph.faults import CycleError, FaultError
from likelier.engine.graph.frames import spread, unspread
from likelier.engine.graph.ir import Step
from likelier.engine.graph.levels import in_levels
from likelier.engine.graph.operations import fold_step
from likelier.engine.graph.scope import Scope
from likelier.engine.graph.variables import Variable


class Recurrence:
    """Everything made since a moment at which no stand-in was waiting."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.first_slot, self.first_step = scope.buffer.size, len(scope.buffer.steps)
        self._assigned: list[tuple[Variable, Ints]] = []
        self._replacements: list[tuple[Ints, Ints]] = []

    def assign(self, variable: Variable, elements: Ints, slots: Ints) -> None:
        before = variable.slots[elements]
        if (read := before >= 0).any():
            self._replacements.append((before[read], spread(slots, len(elements))[read]))
            self.scope.stand_ins -= int(read.sum())
        variable.slots[elements] = slots
        self._assigned.append((variable, elements))

    def settle(self) -> None:
        if not self._replacements:
            return
        buffer, real = self.scope.buffer, self._real_slots()
        for variable, elements in self._assigned:
            variable.slots[elements] = self._replaced(variable.slots[elements], real)
        steps = [
            (self._rewired(step, real), kind) for step, kind in buffer.steps[self.first_step :]
        ]
        del buffer.steps[self.first_step :]
        for step in in_levels([step for step, density in steps if not density]):
            try:
                rest = fold_step(buffer.values, step)
            except FaultError as fault:
                raise ModelError(step.span.show(fault.message)) from None
            if rest is not None:
                buffer.steps.append((rest, False))
        buffer.steps += [(step, True) for step, density in steps if density]
        # Nothing reads a stand-in now, but every slot must be either fixed or written by a step.
        for stand_ins, _ in self._replacements:
            buffer.values[stand_ins] = 0.0

    def _real_slots(self) -> Ints:
        """The real slot for each one since the first. A stand-in may stand for another."""
        real = np.arange(self.first_slot, self.scope.buffer.size)
        for stand_ins, slots in self._replacements:
            real[stand_ins - self.first_slot] = slots
        for _ in range(len(real).bit_length()):
            real = self._replaced(real, real)
        if np.isin(real, np.concatenate([pair[0] for pair in self._replacements])).any():
            raise CycleError
        return real

    def _replaced(self, slots: Ints, real: Ints) -> Ints:
        offsets = slots - self.first_slot
        return np.where(offsets < 0, slots, real.take(offsets, mode="clip"))

    def _rewired(self, step: Step, real: Ints) -> Step:
        inputs = [spread(self._replaced(unspread(slots), real), len(step)) for slots in step.inputs]
        count = len(step.args)
        lower, upper = inputs[count:] or (None, None)
        return replace(step, args=tuple(inputs[:count]), lower=lower, upper=upper)
