"""Updates of sites that have many values: slice sampling, and a guided walk that it tunes."""

from math import floor

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper
from likelier.engine.kernels.random import exponential, uniform
from likelier.engine.kernels.special import INF, choose
from likelier.engine.machine.runtime import ADAPTING, follow, run
from likelier.engine.samplers.steps.sites import FUNCTIONS, LOWER, NODES, SITES, UPPER, conditionals

DISCRETE, WIDTHS, WALKS = 9, 10, 11

SLICE_ARRAYS = 9
# Any limit on stepping out is valid, and a tuned width seldom needs more than two steps.
MAX_STEPS_OUT = 20
# Each shrinkage about halves the interval, so by now it is far narrower than a double can tell.
MAX_PASSES = 300
# A guided walk takes over once this many slices have measured the widths, but for a share of the
# updates: slicing follows a long tail or a narrow neck, which steps of one size would not.
_MEASURED, _SLICED = 30, 0.1
# On a normal, two steps of about 1.75 sd (a third of a tuned width) beat an independent draw.
_STEPS, _STRIDE = 2, 0.33
# Such steps are taken this often. Tuning nudges the widths to that, forgetting in some 25 updates.
_TAKEN, _NUDGE = 0.4, 0.06
_LEFT, _RIGHT, _SHRINKING, _DONE = 0.0, 1.0, 2.0, 3.0


def slice_sample(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Stepping out and shrinkage (Neal 2003), with all sites sharing each pass.

    A discrete node is the floor of a continuous one. The slot after the widths counts updates.
    """
    n, nodes, widths = op[SITES], follow(op, NODES), shift(v, op[WIDTHS])
    if op[WALKS] and widths[n] > _MEASURED and uniform(rng) > _SLICED:
        _guided_walk(op, v, g, work, rng)
        return 0.0
    lower, upper, whole = follow(op, LOWER), follow(op, UPPER), op[DISCRETE]
    f, level, start, left = work, shift(work, n), shift(work, 2 * n), shift(work, 3 * n)
    right, phase, trial = shift(work, 4 * n), shift(work, 5 * n), shift(work, 6 * n)
    left_steps, right_steps = shift(work, 7 * n), shift(work, 8 * n)
    rest = shift(work, SLICE_ARRAYS * n)

    conditionals(op, v, g, rest, rng, f)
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
        conditionals(op, v, g, rest, rng, f)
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


@helper
def _guided_walk(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """Metropolis steps that keep their direction until one is refused (Gustafson 1998).

    They take three passes over the terms, where slicing takes seven for one site and a dozen for
    many. Each site's direction is the sign of a slot, after that which counts updates.
    """
    n, nodes, widths = op[SITES], follow(op, NODES), shift(v, op[WIDTHS])
    lower, upper, whole = follow(op, LOWER), follow(op, UPPER), op[DISCRETE]
    f, height, start, heading = work, shift(work, n), shift(work, 2 * n), shift(widths, n + 1)
    rest, refused = shift(work, 3 * n), False
    conditionals(op, v, g, rest, rng, height)
    for _ in range(_STEPS):
        for i in range(n):
            start[i], length = v[nodes[i]], _STRIDE * widths[i] * (0.5 + uniform(rng))
            if whole:
                length = choose(length < 1.0, 1.0, length // 1.0)
            trial = start[i] + choose(heading[i] > 0.0, length, -length)
            v[nodes[i]] = choose(v[lower[i]] <= trial <= v[upper[i]], trial, start[i])
        run(follow(op, FUNCTIONS), v, g, rest, rng)
        conditionals(op, v, g, rest, rng, f)
        refused = False
        for i in range(n):
            taken = f[i] > height[i] - exponential(rng) and v[nodes[i]] != start[i]
            if taken:
                height[i] = f[i]
            else:
                v[nodes[i]], heading[i], refused = start[i], -heading[i], True
            if v[ADAPTING] and (taken or widths[i] > 2 * whole):
                widths[i] *= 1.0 + _NUDGE * (taken - _TAKEN)
    if refused:
        run(follow(op, FUNCTIONS), v, g, rest, rng)
