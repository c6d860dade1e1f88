"""Over-relaxed draws of conjugate gamma nodes (Adler 1981).

A precision and the effects or residuals that it governs hold each other back. A draw that lands on
the far side of the conditional mode goes up to twice as far for the same work.
"""

from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import Slots
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, Update
from likelier.engine.samplers.plans import SamplingPlan
from likelier.engine.samplers.steps.conjugate import overrelax_gamma

# Autocorrelations. Below the first there is little to gain, and past the second a draw would keep
# too little noise of its own.
_LEAST, _MOST = 0.15, 0.47


def overrelaxed(
    slots: Slots, plan: SamplingPlan, watched: Ints, autocorrelations: Floats
) -> SamplingPlan:
    """The plan, with each statement pushed just far enough to leave none of its watched nodes a
    negative autocorrelation, which would help their means at the cost of their intervals."""

    def relaxed(update: Update) -> Update:
        if update.name != "conjugate gamma":
            return update
        own = autocorrelations[np.isin(watched, update.nodes)]
        if not len(own) or own.min() < _LEAST:
            return update
        rho = min(own.min(), _MOST)
        pull = slots.constant(-rho / (1 - rho))
        return replace(update, instructions=[_draw(each, pull) for each in update.instructions])

    updates = [*map(relaxed, plan.updates)]
    return plan if updates == list(plan.updates) else replace(plan, updates=updates)


def _draw(made: Instruction, pull: Ints) -> Instruction:
    if made.step is None or made.step.op != "dgamma":
        return made
    operands = made.step.out, *made.step.args, pull
    return assembly.instruction(compiled(overrelax_gamma), operands, formula=50, step=made.step)
