"""Single-site updates, by slice sampling or enumeration, of many nodes at once.

Each node is a *site*. No term depends on two of the sites, so one pass over the terms gives the
full conditional of every one.
"""

from math import floor

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.random import exponential, uniform
from likelier.engine.kernels.special import INF, exp
from likelier.engine.machine.runtime import ADAPTING, follow, reject, run

# FUNCTIONS and TERMS are tapes. TERMS writes ROWS slots from FIRST_ROW on; OWNERS has their sites.
SITES, NODES, LOWER, UPPER, FUNCTIONS, TERMS, ROWS, FIRST_ROW, OWNERS = range(9)
STATES = PARTS = 9
DISCRETE, WIDTHS = 9, 10

SLICE_ARRAYS = 9
# Any limit on stepping out is valid, and a tuned width seldom needs more than two steps.
MAX_STEPS_OUT = 20
# Each shrinkage about halves the interval, so by now it is far narrower than a double can tell.
MAX_PASSES = 300
_LEFT, _RIGHT, _SHRINKING, _DONE = 0.0, 1.0, 2.0, 3.0


@helper
def _conditionals(
    op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer, f: Pointer
) -> None:
    """Each site's log full conditional; -inf wherever it is not finite."""
    total = run(follow(op, TERMS), v, g, work, rng)
    if op[SITES] == 1 and abs(total) < INF:
        f[0] = total
        return
    owners, rows = follow(op, OWNERS), shift(v, op[FIRST_ROW])
    add_up(rows, owners, op[ROWS], f, op[SITES])
    if not total < INF:
        for _ in range(rule_out(rows, owners, op[ROWS], f, op[SITES])):
            reject(follow(op, TERMS), v, g, work, rng)


def enumerate_states(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Draw each site from its STATES values, counting up from its lower limit.

    The current value is tried last, so that the functions are already right if none moves.
    """
    sites, states, nodes, lower = op[SITES], op[STATES], follow(op, NODES), follow(op, LOWER)
    rest, moved = shift(work, sites * states), False
    for state in range(states):
        for site in range(sites):
            v[nodes[site]] = _wrapped(v[nodes[site]] + 1, v[lower[site]], states)
        run(follow(op, FUNCTIONS), v, g, rest, rng)
        _conditionals(op, v, g, rest, rng, shift(work, state * sites))
    for site in range(sites):
        state = _pick(shift(work, site), sites, states, rng)
        v[nodes[site]] = _wrapped(v[nodes[site]] + state + 1, v[lower[site]], states)
        moved |= state != states - 1
    if moved:
        run(follow(op, FUNCTIONS), v, g, rest, rng)
    return 0.0


@inline
def _wrapped(value: float, lowest: float, count: int) -> float:
    return value - count if value >= lowest + count else value


@inline
def _pick(logs: Pointer, stride: int, count: int, rng: Pointer) -> int:
    """An index drawn by log weights, or the last if all are 0."""
    top, total = -INF, 0.0
    for k in range(count):
        top = logs[k * stride] if logs[k * stride] > top else top
    if top == -INF:
        return count - 1
    for k in range(count):
        total += exp(logs[k * stride] - top)
        logs[k * stride] = total
    target, chosen = uniform(rng) * total, 0
    for k in range(count - 1):
        chosen += logs[k * stride] < target
    return chosen


def exchange(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """A Metropolis move of one unit between two of the PARTS counts of one site."""
    nodes, count, rest = follow(op, NODES), op[PARTS], shift(work, 2)
    first = floor(uniform(rng) * count) % count
    giver, taker = nodes[first], nodes[(first + 1 + floor(uniform(rng) * (count - 1))) % count]
    _conditionals(op, v, g, rest, rng, work)
    v[giver], v[taker] = v[giver] - 1, v[taker] + 1
    run(follow(op, FUNCTIONS), v, g, rest, rng)
    _conditionals(op, v, g, rest, rng, shift(work, 1))
    if not work[1] > work[0] - exponential(rng):
        v[giver], v[taker] = v[giver] + 1, v[taker] - 1
        run(follow(op, FUNCTIONS), v, g, rest, rng)
    return 0.0


def slice_sample(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Stepping out and shrinkage (Neal 2003), with all sites sharing each pass.

    A discrete node is the floor of a continuous one. The slot after the widths counts updates.
    """
    n, nodes, widths = op[SITES], follow(op, NODES), shift(v, op[WIDTHS])
    lower, upper, whole = follow(op, LOWER), follow(op, UPPER), op[DISCRETE]
    f, level, start, left = work, shift(work, n), shift(work, 2 * n), shift(work, 3 * n)
    right, phase, trial = shift(work, 4 * n), shift(work, 5 * n), shift(work, 6 * n)
    left_steps, right_steps = shift(work, 7 * n), shift(work, 8 * n)
    rest = shift(work, SLICE_ARRAYS * n)

    _conditionals(op, v, g, rest, rng, f)
    for i in range(n):
        level[i], phase[i] = f[i] - exponential(rng), _LEFT
        start[i] = v[nodes[i]] + (uniform(rng) if whole else 0.0)
        left[i] = start[i] - uniform(rng) * widths[i]
        right[i] = left[i] + widths[i]
        left_steps[i] = floor(uniform(rng) * MAX_STEPS_OUT)
        right_steps[i] = MAX_STEPS_OUT - 1 - left_steps[i]

    active, passes = n, 0
    while active:
        passes += 1
        for i in range(n):
            if phase[i] == _DONE:
                continue
            low, high = v[lower[i]], v[upper[i]] + whole
            if phase[i] == _LEFT and (left[i] <= low or left_steps[i] == 0):
                left[i], phase[i] = (left[i] if left[i] > low else low), _RIGHT
            if phase[i] == _RIGHT and (right[i] >= high or right_steps[i] == 0):
                right[i], phase[i] = (right[i] if right[i] < high else high), _SHRINKING
            if phase[i] != _SHRINKING:
                trial[i] = left[i] if phase[i] == _LEFT else right[i]
            elif passes < MAX_PASSES:
                trial[i] = left[i] + uniform(rng) * (right[i] - left[i])
            else:
                trial[i] = start[i]
            v[nodes[i]] = trial[i] // 1.0 if whole else trial[i]
        run(follow(op, FUNCTIONS), v, g, rest, rng)
        _conditionals(op, v, g, rest, rng, f)
        for i in range(n):
            inside = f[i] >= level[i] and f[i] > -INF
            if phase[i] == _LEFT and inside:
                left[i], left_steps[i] = left[i] - widths[i], left_steps[i] - 1
            elif phase[i] == _RIGHT and inside:
                right[i], right_steps[i] = right[i] + widths[i], right_steps[i] - 1
            elif phase[i] < _SHRINKING:
                phase[i] += 1
            elif phase[i] == _SHRINKING and (inside or passes >= MAX_PASSES):
                phase[i], active = _DONE, active - 1
            elif phase[i] == _SHRINKING and trial[i] < start[i]:
                left[i] = trial[i]
            elif phase[i] == _SHRINKING:
                right[i] = trial[i]

    if v[ADAPTING]:
        # A move is about a third of its slice, and a width that errs on the large side costs less.
        # The running mean forgets in some fifty updates, so that a poor start does not linger.
        widths[n] += 1
        rate = 0.02 + 0.5 / widths[n]
        for i in range(n):
            widths[i] += rate * (5 * abs(trial[i] - start[i]) + whole - widths[i])
    return 0.0


@inline
def add_up(rows: Pointer, owners: Pointer, count: int, sums: Pointer, size: int) -> None:
    """Fill `size` sums from `count` rows."""
    for owner in range(size):
        sums[owner] = 0.0
    for row in range(count):
        sums[owners[row]] += rows[row]


@helper
def rule_out(rows: Pointer, owners: Pointer, count: int, sums: Pointer, size: int) -> int:
    """Make each sum that is not finite -inf, and return how many had an invalid parameter."""
    # A value outside its own support is no surprise, whatever it does to its children.
    for row in range(count):
        if rows[row] == -INF:
            sums[owners[row]] = -INF
    invalid = 0
    for owner in range(size):
        if sums[owner] != sums[owner]:
            invalid += 1
        if not sums[owner] < INF:
            sums[owner] = -INF
    return invalid
