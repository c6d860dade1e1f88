"""Hamiltonian Monte Carlo along short trajectories of a set number of stages.

In whitened coordinates a normal posterior is an oscillator of period 2 pi, and a quarter of that
reaches an independent point. NUTS has to go twice as far or more to see that it has turned.
"""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compile import helper
from likelier.engine.kernels.random import exponential, uniform
from likelier.engine.kernels.special import INF
from likelier.engine.machine.runtime import DIVERGED, REFUSED, STRAINED, located
from likelier.engine.samplers.steps.dynamics import (
    CHOSEN,
    DIVERGENCE,
    LOG_DENSITY,
    SCHEDULE,
    STAGES,
    STATE,
    STRAIN,
    begin,
    end,
    energy,
    leap,
    point,
)

# Durations are drawn at random, so that no direction can return to where it began each time.
# They go past the quarter period, which makes up for the trajectories that are refused.
_SHORTEST, _LONGEST = 1.6, 2.5


@helper
def short_trajectory(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    initial, schedule = begin(op, v, g, work, rng), located(v, op[SCHEDULE])
    duration = _SHORTEST + (_LONGEST - _SHORTEST) * uniform(rng)
    chosen = point(op, work, CHOSEN)
    last, log_density = chosen, 0.0
    for stage in range(op[STAGES]):
        shares = shift(schedule, 3 * stage)
        lengths = duration * shares[0], duration * shares[1], duration * shares[2]
        previous, last = last, point(op, work, stage % 2)
        log_density = leap(op, previous, last, lengths, v, g, work, rng)
        if not log_density > -INF:
            break
    error = energy(op, last, log_density) - initial
    if -INF < error < exponential(rng):
        chosen, v[op[STATE] + LOG_DENSITY] = last, log_density
    else:
        v[REFUSED] += 1.0
    if error > STRAIN and log_density > -INF:
        v[STRAINED] += 1.0
        v[DIVERGED] += 1.0 if error > DIVERGENCE else 0.0
    end(op, chosen, v, g, work, rng)
