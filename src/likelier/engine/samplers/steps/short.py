"""Hamiltonian Monte Carlo along short trajectories of a set number of stages.

In whitened coordinates a normal posterior is an oscillator of period 2 pi, and a quarter of that
reaches an independent point. NUTS has to go twice as far or more to see that it has turned.
"""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compile import helper
from likelier.engine.kernels.random import exponential, uniform
from likelier.engine.kernels.special import INF, exp
from likelier.engine.machine.runtime import DIVERGED, REFUSED, STRAINED, located
from likelier.engine.samplers.steps.dynamics import (
    CANDIDATE,
    CHOSEN,
    DIVERGENCE,
    LOG_DENSITY,
    SCHEDULE,
    SIZE,
    STAGES,
    STATE,
    STRAIN,
    begin,
    copy,
    end,
    energy,
    leap,
    point,
)

# Durations are drawn at random, so that no direction can return to where it began each time.
# They go past the quarter period, which makes up for the trajectories that are refused.
_SHORTEST, _LONGEST = 1.6, 2.5
# An error in energy above this is all but unknown where the steps suit the posterior. It earns a
# second try, in steps that are this many times shorter.
_RETRIED, _FINER = 3.0, 3


@helper
def _integrate(
    op: Pointer,
    start: Pointer,
    duration: float,
    laps: int,
    v: Pointer,
    g: Pointer,
    work: Pointer,
    rng: Pointer,
) -> float:
    """Go through the stages `laps` times, ending in point 0. Returns the log density there."""
    schedule, lap = located(v, op[SCHEDULE]), duration / laps
    last, log_density, count = start, 0.0, laps * op[STAGES]
    for stage in range(count):
        shares = shift(schedule, 3 * (stage % op[STAGES]))
        lengths = lap * shares[0], lap * shares[1], lap * shares[2]
        previous, last = last, point(op, work, (count - 1 - stage) % 2)
        log_density = leap(op, previous, last, lengths, v, g, work, rng)
        if not log_density > -INF:
            break
    return log_density


@helper
def _chance_of_retry(error: float) -> float:
    if error <= _RETRIED:
        return 0.0
    return 1.0 - exp(-error) if error < INF else 1.0


@helper
def short_trajectory(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """A tail can curve too sharply for steps that suit the bulk, and a chain would stick there.
    So a bad trajectory is followed again in finer steps, by delayed rejection (Tierney and Mira
    1999). That is balanced by the chance that the way back would have been retried too."""
    initial = begin(op, v, g, work, rng)
    duration = _SHORTEST + (_LONGEST - _SHORTEST) * uniform(rng)
    chosen, arrival = point(op, work, CHOSEN), point(op, work, 0)
    log_density = _integrate(op, chosen, duration, 1, v, g, work, rng)
    error = energy(op, arrival, log_density) - initial
    if error > STRAIN and log_density > -INF:
        v[STRAINED] += 1.0
        v[DIVERGED] += 1.0 if error > DIVERGENCE else 0.0
    accepted = -INF < error < exponential(rng)
    v[REFUSED] += 0.0 if accepted else 1.0
    retry = _chance_of_retry(error)
    if not accepted and retry > 0.0:
        log_density = _integrate(op, chosen, duration, _FINER, v, g, work, rng)
        reached, ghost = energy(op, arrival, log_density), arrival
        if abs(reached) < INF:
            arrival = point(op, work, CANDIDATE)
            copy(ghost, arrival, 3 * op[SIZE])
            behind = _integrate(op, arrival, -duration, 1, v, g, work, rng)
            back = _chance_of_retry(energy(op, ghost, behind) - reached)
            accepted = uniform(rng) * retry < back * exp(initial - reached)
    if accepted:
        chosen, v[op[STATE] + LOG_DENSITY] = arrival, log_density
    end(op, chosen, v, g, work, rng)
