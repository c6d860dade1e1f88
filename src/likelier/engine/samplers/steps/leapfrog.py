"""What Hamiltonian updates share: their record, their coordinates and the leapfrog integrator.

They move in whitened coordinates y, measured from the current point: the nodes are
`origin + scale * (y + sum of stretch[k] * (direction[k] . y) * direction[k])`. A point is y, its
momentum and its gradient, side by side in `work`.
"""

from math import sqrt

from likelier.engine.kernels.abi import ROWS, Pointer, shift
from likelier.engine.kernels.compilable import helper, inline, reduction
from likelier.engine.kernels.operands import at, column
from likelier.engine.kernels.random import normal
from likelier.engine.kernels.special import INF
from likelier.engine.machine.runtime import SPENT, WALLED, follow, located, reject, run

# ENTER, GRADIENT, NORMAL and LEAVE are tapes. ALONE says that no other update moves the chain.
SIZE, FREE, ENTER, GRADIENT, NORMAL, LEAVE, ALONE, STATE = range(8)
SCALE, RANK, DIRECTIONS, STRETCH, DEPTH = range(8, 13)
# A short trajectory is STAGES triples of a kick, a drift and a kick.
STAGES, SCHEDULE = 13, 14
# A chain's state, from slot STATE on. KNOWN says that the log density and gradient are current.
STEP, TARGET, UPDATES, MEAN_LOG_STEP, KNOWN, LOG_DENSITY, SLOPES = range(7)

MAX_DEPTH = 10  # 1,023 steps, as in Stan
_MOST_BOUNCES = 4  # in one step: enough for a corner where a few walls meet
# Errors in energy. The second is Hoffman and Gelman's (2014) mark of a divergence. The first
# already leaves a point no weight, and comes often enough for a short trial to see it.
STRAIN, DIVERGENCE = 25.0, 1000.0
# The points in `work`. Those before BACK are the leaves of a tree.
BACK, FRONT, CANDIDATE, CHOSEN, _SPARE = range(2 * MAX_DEPTH + 2, 2 * MAX_DEPTH + 7)
VECTORS = 3 * (_SPARE + 1)

# The reverse pass that follows also adds the slopes of Jacobians, which this drowns.
_PUSH = 1e30


@reduction
def dot(a: Pointer, b: Pointer, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


@helper
def copy(source: Pointer, target: Pointer, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@helper
def _stretch(op: Pointer, x: Pointer, out: Pointer) -> None:
    size, stretch = op[SIZE], located(x, op[STRETCH])
    copy(x, out, size)
    for k in range(op[RANK]):
        direction = shift(located(x, op[DIRECTIONS]), k * size)
        amount = stretch[k] * dot(direction, x, size)
        for i in range(size):
            out[i] += amount * direction[i]


@inline
def point(op: Pointer, work: Pointer, index: int) -> Pointer:
    return shift(work, 3 * op[SIZE] * index)


@helper
def _place(op: Pointer, y: Pointer, v: Pointer, work: Pointer) -> None:
    """Set the free slots to the position y."""
    size, free, scale = op[SIZE], follow(op, FREE), located(v, op[SCALE])
    origin, moved = point(op, work, _SPARE), y
    if op[RANK]:
        moved = shift(origin, size)
        _stretch(op, y, moved)
    for i in range(size):
        v[free[i]] = origin[i] + scale[i] * moved[i]


@helper
def _evaluate(
    op: Pointer, tape: int, out: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer
) -> float:
    """The total of GRADIENT or NORMAL at the free slots, and in `out` its whitened gradient."""
    size, free, scale = op[SIZE], follow(op, FREE), located(v, op[SCALE])
    total = run(follow(op, tape), v, g, shift(work, VECTORS * size), rng)
    scaled = shift(point(op, work, _SPARE), size) if op[RANK] else out
    for i in range(size):
        scaled[i] = scale[i] * g[free[i]]
    if op[RANK]:
        _stretch(op, scaled, out)
    v[SPENT] += 60 + 2 * size + op[RANK] * (10 + 0.4 * size)
    return total


@helper
def _bounce(op: Pointer, at: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> bool:
    """Reflect the momentum of a point that lies beyond a wall, if the wall's normal is known."""
    size = op[SIZE]
    momentum, inward = shift(at, size), shift(at, 2 * size)
    crossed = _evaluate(op, NORMAL, inward, v, g, work, rng)
    square = dot(inward, inward, size)
    if not (crossed > 0.0 and 0.0 < square < INF):
        return False
    amount = 2.0 * dot(momentum, inward, size) / square
    for i in range(size):
        momentum[i] -= amount * inward[i]
    return True


@inline
def energy(op: Pointer, at: Pointer, log_density: float) -> float:
    momentum = shift(at, op[SIZE])
    return 0.5 * dot(momentum, momentum, op[SIZE]) - log_density


@helper
def leapfrog(
    op: Pointer,
    old: Pointer,
    new: Pointer,
    lengths: tuple[float, float, float],
    v: Pointer,
    g: Pointer,
    work: Pointer,
    rng: Pointer,
) -> float:
    """A leapfrog step: the momentum is kicked, the position drifts, and the momentum is kicked
    again, by these lengths. Returns the log density at the new point.

    A drift that ends beyond a wall is reflected there and made again. That is reversible and keeps
    volume, whatever the normal.
    """
    size, (first_kick, drift, last_kick) = op[SIZE], lengths
    for i in range(size):
        new[size + i] = old[size + i] + first_kick * old[2 * size + i]
    for i in range(size):
        new[i] = old[i] + drift * new[size + i]
    for bounces in range(_MOST_BOUNCES + 1):
        _place(op, new, v, work)
        log_density = _evaluate(op, GRADIENT, shift(new, 2 * size), v, g, work, rng)
        if log_density > -INF:
            break
        if log_density != log_density:
            reject(follow(op, GRADIENT), v, g, shift(work, VECTORS * size), rng)
        v[WALLED] += 1.0
        if bounces == _MOST_BOUNCES or not _bounce(op, new, v, g, work, rng):
            break
        for i in range(size):
            new[i] += drift * new[size + i]
    for i in range(size):
        new[size + i] += last_kick * new[2 * size + i]
    return log_density


@helper
def faces_wall(
    op: Pointer, at: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer
) -> bool:
    """Whether the posterior ends within one step downhill of a point.

    A density that falls to 0 at a wall, as 1 - p does, is infinitely steep there. No step size
    copes with that, but nothing lies beyond for the chain to miss.
    """
    size = op[SIZE]
    slopes, probe = shift(at, 2 * size), shift(point(op, work, _SPARE), 2 * size)
    length = v[op[STATE] + STEP] / sqrt(dot(slopes, slopes, size))
    if not 0.0 < length < INF:
        return False
    for i in range(size):
        probe[i] = at[i] - length * slopes[i]
    _place(op, probe, v, work)
    return not _evaluate(op, GRADIENT, probe, v, g, work, rng) > -INF


@helper
def begin(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Put the current point, with a fresh momentum, in CHOSEN, and return its energy."""
    size, free, state = op[SIZE], follow(op, FREE), shift(v, op[STATE])
    if not (op[ALONE] and state[KNOWN]):
        run(follow(op, ENTER), v, g, work, rng)
        state[LOG_DENSITY] = _evaluate(op, GRADIENT, shift(state, SLOPES), v, g, work, rng)
        state[KNOWN] = 1.0
    origin, start = point(op, work, _SPARE), point(op, work, CHOSEN)
    for i in range(size):
        origin[i], start[i] = v[free[i]], 0.0
        start[size + i], start[2 * size + i] = normal(rng), state[SLOPES + i]
    return energy(op, start, state[LOG_DENSITY])


@helper
def end(op: Pointer, chosen: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """Move the chain to a point, whose log density the caller has put in the state."""
    copy(shift(chosen, 2 * op[SIZE]), shift(v, op[STATE] + SLOPES), op[SIZE])
    _place(op, chosen, v, work)
    run(follow(op, LEAVE), v, g, work, rng)


def push_back(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Operands: two values, of which the first should not exceed the second.

    Wherever it does, the adjoints are made to point to the remedy. Returns how often that is.
    """
    smaller, larger, count = column(op, 0), column(op, 1), 0.0
    for row in range(op[ROWS]):
        if v[at(smaller, row)] > v[at(larger, row)]:
            g[at(smaller, row)] -= _PUSH
            g[at(larger, row)] += _PUSH
            count += 1.0
    return count
