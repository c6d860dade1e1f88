"""The No-U-Turn sampler, with multinomial choice along the trajectory (Betancourt 2017).

It moves in whitened coordinates y, measured from the current point: the nodes are
`origin + scale * (y + sum of stretch[k] * (direction[k] . y) * direction[k])`. A point is y, its
momentum and its gradient, side by side. The tree is built in a loop, and each leaf is written
straight to the one buffer that will keep it for as long as a U-turn check can need it.
"""

from math import sqrt

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compile import helper, inline, reduction
from likelier.engine.kernels.random import normal, uniform
from likelier.engine.kernels.special import exp, log
from likelier.engine.machine.runtime import (
    ADAPTING,
    DIVERGED,
    SPENT,
    STRAINED,
    follow,
    located,
    reject,
    run,
)

# ENTER, GRADIENT and LEAVE are tapes. ALONE says that no other update moves the chain.
SIZE, FREE, ENTER, GRADIENT, LEAVE, ALONE, SCALE, RANK, DIRECTIONS, STRETCH, DEPTH, STATE = range(
    12
)
# A chain's state, from slot STATE on. KNOWN says that the log density and gradient are current.
STEP, TARGET, UPDATES, MEAN_LOG_STEP, KNOWN, LOG_DENSITY, SLOPES = range(7)

MAX_DEPTH = 10
STRAIN, DIVERGENCE = 25.0, 1000.0
_BACK, _FRONT, _CANDIDATE, _CHOSEN, _SPARE = range(2 * MAX_DEPTH + 2, 2 * MAX_DEPTH + 7)
VECTORS = 3 * (_SPARE + 1)


@reduction
def _dot(a: Pointer, b: Pointer, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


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
def _copy(source: Pointer, target: Pointer, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@helper
def _stretch(op: Pointer, x: Pointer, out: Pointer) -> None:
    size, stretch = op[SIZE], located(x, op[STRETCH])
    _copy(x, out, size)
    for k in range(op[RANK]):
        direction = shift(located(x, op[DIRECTIONS]), k * size)
        amount = stretch[k] * _dot(direction, x, size)
        for i in range(size):
            out[i] += amount * direction[i]


@inline
def _point(op: Pointer, work: Pointer, index: int) -> Pointer:
    return shift(work, 3 * op[SIZE] * index)


@helper
def _place(op: Pointer, y: Pointer, v: Pointer, work: Pointer) -> None:
    """Set the free slots to the position y."""
    size, free, scale = op[SIZE], follow(op, FREE), located(v, op[SCALE])
    origin, moved = _point(op, work, _SPARE), y
    if op[RANK]:
        moved = shift(origin, size)
        _stretch(op, y, moved)
    for i in range(size):
        v[free[i]] = origin[i] + scale[i] * moved[i]


@helper
def _evaluate(
    op: Pointer, out: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer
) -> float:
    """The log density at the free slots, and in `out` its whitened gradient."""
    size, free, scale = op[SIZE], follow(op, FREE), located(v, op[SCALE])
    total = run(follow(op, GRADIENT), v, g, shift(work, VECTORS * size), rng)
    scaled = shift(_point(op, work, _SPARE), size) if op[RANK] else out
    for i in range(size):
        scaled[i] = scale[i] * g[free[i]]
    if op[RANK]:
        _stretch(op, scaled, out)
    v[SPENT] += 60 + 2 * size + op[RANK] * (10 + 0.4 * size)
    return total


@inline
def _leapfrog(
    op: Pointer,
    old: Pointer,
    new: Pointer,
    step: float,
    v: Pointer,
    g: Pointer,
    work: Pointer,
    rng: Pointer,
) -> float:
    size = op[SIZE]
    for i in range(size):
        new[size + i] = old[size + i] + 0.5 * step * old[2 * size + i]
    for i in range(size):
        new[i] = old[i] + step * new[size + i]
    _place(op, new, v, work)
    log_density = _evaluate(op, shift(new, 2 * size), v, g, work, rng)
    for i in range(size):
        new[size + i] += 0.5 * step * new[2 * size + i]
    return log_density


@helper
def _leaf(op: Pointer, work: Pointer, leaf: int) -> Pointer:
    """Even leaves are kept by their count of trailing zeros, and odd ones by trailing ones."""
    odd, count = leaf & 1, 0
    while count < MAX_DEPTH and (leaf >> count) & 1 == odd:
        count += 1
    return _point(op, work, 2 * count + odd)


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
def _tune(state: Pointer, acceptance: float) -> None:
    """A Robbins-Monro move of the log step size, and a mean that forgets its early values."""
    state[UPDATES] += 1.0
    log_step = log(state[STEP]) + 3.0 * (acceptance - state[TARGET]) / sqrt(state[UPDATES] + 3.0)
    state[STEP] = exp(log_step)
    state[MEAN_LOG_STEP] += (log_step - state[MEAN_LOG_STEP]) * 2.0 / (state[UPDATES] + 1.0)


@inline
def _begin(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Set up a trajectory of one point, and return its energy."""
    size, free, state = op[SIZE], follow(op, FREE), shift(v, op[STATE])
    if not (op[ALONE] and state[KNOWN]):
        run(follow(op, ENTER), v, g, work, rng)
        state[LOG_DENSITY] = _evaluate(op, shift(state, SLOPES), v, g, work, rng)
        state[KNOWN] = 1.0
    origin, back = _point(op, work, _SPARE), _point(op, work, _BACK)
    for i in range(size):
        origin[i], back[i] = v[free[i]], 0.0
        back[size + i], back[2 * size + i] = normal(rng), state[SLOPES + i]
    _copy(back, _point(op, work, _FRONT), 3 * size)
    _copy(back, _point(op, work, _CHOSEN), 3 * size)
    return 0.5 * _dot(shift(back, size), shift(back, size), size) - state[LOG_DENSITY]


def transition(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    size, state = op[SIZE], shift(v, op[STATE])
    energy = _begin(op, v, g, work, rng)
    candidate, chosen = _point(op, work, _CANDIDATE), _point(op, work, _CHOSEN)
    weight, acceptance, leaves = 1.0, 0.0, 0

    for depth in range(op[DEPTH]):
        step = state[STEP] if uniform(rng) < 0.5 else -state[STEP]
        near = _point(op, work, _FRONT if step > 0 else _BACK)
        far = _point(op, work, _BACK if step > 0 else _FRONT)
        last, added, candidate_density, going = near, 0.0, 0.0, True
        for leaf in range(1 << depth):
            previous, last = last, _leaf(op, work, leaf)
            log_density = _leapfrog(op, previous, last, step, v, g, work, rng)
            error = 0.5 * _dot(shift(last, size), shift(last, size), size) - log_density - energy
            leaves += 1
            v[STRAINED] += error > STRAIN
            if not -1e300 < error < DIVERGENCE:
                if log_density != log_density:
                    reject(follow(op, GRADIENT), v, g, shift(work, VECTORS * size), rng)
                v[DIVERGED] += 1.0
                going = False
                break
            # Only a chain that is still far from the posterior gains so much as to be capped.
            share = exp(-error if error > -600.0 else 600.0)
            acceptance += share if share < 1.0 else 1.0
            added += share
            if leaf == 0 or uniform(rng) * added < share:
                _copy(last, candidate, 3 * size)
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
        _copy(last, near, 3 * size)

    _copy(shift(chosen, 2 * size), shift(state, SLOPES), size)
    _place(op, chosen, v, work)
    run(follow(op, LEAVE), v, g, work, rng)
    if v[ADAPTING]:
        _tune(state, acceptance / leaves)
    return 0.0
