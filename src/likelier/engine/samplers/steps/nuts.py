"""The No-U-Turn sampler (Hoffman and Gelman 2014), and short trajectories in its place.

The point is chosen along the trajectory by its weight (Betancourt 2017). The tree is built in a
loop, and each leaf is written straight to the one buffer that will keep it for as long as a U-turn
check can need it.
"""

from math import sqrt

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper, inline, reduction
from likelier.engine.kernels.random import exponential, uniform
from likelier.engine.kernels.special import INF, exp, log
from likelier.engine.machine.runtime import ADAPTING, DIVERGED, REFUSED, STRAINED, WALLED, located
from likelier.engine.samplers.steps.leapfrog import (
    BACK,
    CANDIDATE,
    CHOSEN,
    DEPTH,
    DIVERGENCE,
    FRONT,
    LOG_DENSITY,
    MAX_DEPTH,
    MEAN_LOG_STEP,
    SCHEDULE,
    SIZE,
    STAGES,
    STATE,
    STEP,
    STRAIN,
    TARGET,
    UPDATES,
    begin,
    copy,
    end,
    energy,
    faces_wall,
    leapfrog,
    point,
)

# Where trajectories are short, this share is still left to NUTS, which can follow a long tail.
_TREE_SHARE = 0.1
# Only a chain that is still far from the posterior gains so much that its weight would overflow.
_MOST_GAIN = 600.0
# What a step into a wall counts for in tuning. Shorter steps would get there too, so it is not 0;
# at 1, the step size could grow until the chain stood still.
_AT_WALL = 0.5

# Durations are drawn at random, so that no direction can return to where it began each time.
# They go past the quarter period, which makes up for the trajectories that are refused.
_SHORTEST, _LONGEST = 1.6, 2.5
# An error in energy above this is all but unknown where the steps suit the posterior. It earns a
# second try, in steps that are this many times shorter.
_RETRIED, _FINER = 3.0, 3


@reduction
def _turned(first: Pointer, last: Pointer, size: int, step: float) -> bool:
    """Whether either end of a stretch, built with this signed step, heads back to the other."""
    at_first, at_last = 0.0, 0.0
    for i in range(size):
        gap = last[i] - first[i]
        at_first += gap * first[size + i]
        at_last += gap * last[size + i]
    return at_first * step < 0.0 or at_last * step < 0.0


@helper
def _leaf(op: Pointer, work: Pointer, leaf: int) -> Pointer:
    """Even leaves are kept by their count of trailing zeros, and odd ones by trailing ones."""
    odd, count = leaf & 1, 0
    while count < MAX_DEPTH and (leaf >> count) & 1 == odd:
        count += 1
    return point(op, work, 2 * count + odd)


@inline
def _subtree_turned(op: Pointer, work: Pointer, leaf: int, step: float) -> bool:
    """Check each subtree that ends at this leaf, and each half with the other's nearest leaf."""
    size, last, half = op[SIZE], _leaf(op, work, leaf), 1
    while leaf & half:
        first = _leaf(op, work, leaf + 1 - 2 * half)
        if _turned(first, last, size, step):
            return True
        if half > 1 and (
            _turned(first, _leaf(op, work, leaf + 1 - half), size, step)
            or _turned(_leaf(op, work, leaf - half), last, size, step)
        ):
            return True
        half *= 2
    return False


@inline
def _adapt_step_size(state: Pointer, acceptance: float) -> None:
    """A Robbins-Monro move of the log step size, and a mean that forgets its early values.

    It does the job of Hoffman and Gelman's (2014) dual averaging, but goes on from the last step
    size, which suits windows as short as ten iterations. The first moves can change the step
    threefold; later ones shrink as the root of their number.
    """
    state[UPDATES] += 1.0
    log_step = log(state[STEP]) + 3.0 * (acceptance - state[TARGET]) / sqrt(state[UPDATES] + 3.0)
    state[STEP] = exp(log_step)
    state[MEAN_LOG_STEP] += (log_step - state[MEAN_LOG_STEP]) * 2.0 / (state[UPDATES] + 1.0)


def transition(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    if op[STAGES] and uniform(rng) > _TREE_SHARE:
        _short_trajectory(op, v, g, work, rng)
    else:
        _tree(op, v, g, work, rng)
    return 0.0


@helper
def _tree(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """A trajectory that cannot get past a wall stops there, and that is no divergence."""
    size, state = op[SIZE], shift(v, op[STATE])
    initial = begin(op, v, g, work, rng)
    candidate, chosen = point(op, work, CANDIDATE), point(op, work, CHOSEN)
    copy(chosen, point(op, work, BACK), 3 * size)
    copy(chosen, point(op, work, FRONT), 3 * size)
    weight, acceptance, leaves = 1.0, 0.0, 0
    troubled, walled = False, False

    for depth in range(op[DEPTH]):
        step = state[STEP] if uniform(rng) < 0.5 else -state[STEP]
        near = point(op, work, FRONT if step > 0 else BACK)
        far = point(op, work, BACK if step > 0 else FRONT)
        last, added, candidate_density, going = near, 0.0, 0.0, True
        for leaf in range(1 << depth):
            previous, last = last, _leaf(op, work, leaf)
            log_density = leapfrog(op, previous, last, (step / 2, step, step / 2), v, g, work, rng)
            error = energy(op, last, log_density) - initial
            leaves += 1
            if not (troubled or error < STRAIN):
                troubled = True
                # A wall's steep slope kicks in two halves: into the point beside it, and out.
                walled = (
                    not log_density > -INF
                    or faces_wall(op, last, v, g, work, rng)
                    or faces_wall(op, previous, v, g, work, rng)
                )
                v[WALLED if walled else STRAINED] += 1.0
            if not -INF < error < DIVERGENCE:
                if walled:
                    acceptance += _AT_WALL
                else:
                    v[DIVERGED] += 1.0
                going = False
                break
            share = exp(-error if error > -_MOST_GAIN else _MOST_GAIN)
            acceptance += share if share < 1.0 else 1.0
            added += share
            if leaf == 0 or uniform(rng) * added < share:
                copy(last, candidate, 3 * size)
                candidate_density = log_density
            if _subtree_turned(op, work, leaf, step):
                going = False
                break
        if not going:
            break
        if added >= weight or uniform(rng) * weight < added:
            candidate, chosen = chosen, candidate
            state[LOG_DENSITY] = candidate_density
        weight += added
        if _turned(far, last, size, step) or _turned(far, _leaf(op, work, 0), size, step):
            break
        if _turned(near, last, size, step):
            break
        copy(last, near, 3 * size)

    end(op, chosen, v, g, work, rng)
    if v[ADAPTING]:
        _adapt_step_size(state, acceptance / leaves)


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
        log_density = leapfrog(op, previous, last, lengths, v, g, work, rng)
        if not log_density > -INF:
            break
    return log_density


@helper
def _chance_of_retry(error: float) -> float:
    if error <= _RETRIED:
        return 0.0
    return 1.0 - exp(-error) if error < INF else 1.0


@helper
def _short_trajectory(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """Hamiltonian Monte Carlo along a set number of stages.

    In whitened coordinates a normal posterior is an oscillator of period 2 pi, and a quarter of
    that reaches an independent point. NUTS must go twice as far or more to see that it has turned.

    A tail can curve too sharply for steps that suit the bulk, and a chain would stick there.
    So a bad trajectory is followed again in finer steps, by delayed rejection (Tierney and Mira
    1999). That is balanced by the chance that the way back would have been retried too.
    """
    initial = begin(op, v, g, work, rng)
    duration = _SHORTEST + (_LONGEST - _SHORTEST) * uniform(rng)
    chosen, arrival = point(op, work, CHOSEN), point(op, work, 0)
    log_density = _integrate(op, chosen, duration, 1, v, g, work, rng)
    error = energy(op, arrival, log_density) - initial
    accepted = -INF < error < exponential(rng)
    v[REFUSED] += 0.0 if accepted else 1.0
    retry = _chance_of_retry(error)
    if not accepted and retry > 0.0:
        log_density = _integrate(op, chosen, duration, _FINER, v, g, work, rng)
        reached, ghost = energy(op, arrival, log_density), arrival
        # The first try is coarse on purpose, so only the second tells of trouble.
        if reached - initial > STRAIN and log_density > -INF:
            v[STRAINED] += 1.0
            v[DIVERGED] += 1.0 if reached - initial > DIVERGENCE else 0.0
        if abs(reached) < INF:
            arrival = point(op, work, CANDIDATE)
            copy(ghost, arrival, 3 * op[SIZE])
            behind = _integrate(op, arrival, -duration, 1, v, g, work, rng)
            back = _chance_of_retry(energy(op, ghost, behind) - reached)
            accepted = uniform(rng) * retry < back * exp(initial - reached)
    if accepted:
        chosen, v[op[STATE] + LOG_DENSITY] = arrival, log_density
    end(op, chosen, v, g, work, rng)
