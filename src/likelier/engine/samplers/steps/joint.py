"""Metropolis moves of several nodes together. Their record has one site, with PARTS nodes."""

from math import floor, sqrt

import numpy as np

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper
from likelier.engine.kernels.random import exponential, normal, uniform
from likelier.engine.kernels.special import choose
from likelier.engine.machine.runtime import ADAPTING, follow, located, run
from likelier.engine.samplers.steps.sites import FUNCTIONS, NODES, conditionals

PARTS = 9
# For `rescale`: each node's power of the factor, the slot of the step, and how many of the nodes
# may change sign.
POWERS, STEP, FLIPS = 10, 11, 12

_TAKEN, _NUDGE = 0.4, 0.1  # the rate of acceptance that tuning aims at, and its pace
_FLIPPING = 0.2  # of proposals


def exchange(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """A Metropolis move of one unit between two of the PARTS counts of one site."""
    nodes, count, rest = follow(op, NODES), op[PARTS], shift(work, 2)
    first = floor(uniform(rng) * count) % count
    giver, taker = nodes[first], nodes[(first + 1 + floor(uniform(rng) * (count - 1))) % count]
    conditionals(op, v, g, rest, rng, work)
    v[giver], v[taker] = v[giver] - 1, v[taker] + 1
    run(follow(op, FUNCTIONS), v, g, rest, rng)
    conditionals(op, v, g, rest, rng, shift(work, 1))
    if not work[1] > work[0] - exponential(rng):
        v[giver], v[taker] = v[giver] + 1, v[taker] - 1
        run(follow(op, FUNCTIONS), v, g, rest, rng)
    return 0.0


def rotate(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Turn each pair of nodes, as a point in the plane, through one uniform angle. Half the time
    the plane is turned over first: no turn leads from a set of loadings to its mirror image."""
    nodes, count = follow(op, NODES), op[PARTS]
    before, rest = shift(work, 2), shift(work, 2 + count)
    conditionals(op, v, g, rest, rng, work)
    across, up = normal(rng), normal(rng)
    radius = sqrt(across * across + up * up)
    cosine, sine, mirror = across / radius, up / radius, choose(uniform(rng) < 0.5, 1.0, -1.0)
    for k in range(0, count, 2):
        before[k], before[k + 1] = v[nodes[k]], v[nodes[k + 1]]
        x, y = before[k], mirror * before[k + 1]
        v[nodes[k]], v[nodes[k + 1]] = cosine * x - sine * y, sine * x + cosine * y
    _settle(op, v, g, work, rng, 0.0)
    return 0.0


def rescale(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Multiply each node by its power of one factor. Or else flip their signs."""
    nodes, count, powers = follow(op, NODES), op[PARTS], located(v, op[POWERS])
    before, rest = shift(work, 2), shift(work, 2 + count)
    conditionals(op, v, g, rest, rng, work)
    flipping = op[FLIPS] != 0 and uniform(rng) < _FLIPPING
    size = 0.0 if flipping else v[op[STEP]] * (0.5 + uniform(rng))
    size, jacobian, last, factor = choose(uniform(rng) < 0.5, size, -size), 0.0, 0.0, 1.0
    for k in range(count):
        if powers[k] != last:
            last, factor = powers[k], np.exp(size * powers[k])
        before[k] = v[nodes[k]]
        v[nodes[k]] *= -1.0 if flipping and k < op[FLIPS] else factor
        jacobian += size * powers[k]
    taken = _settle(op, v, g, work, rng, jacobian)
    if v[ADAPTING] and not flipping:
        v[op[STEP]] *= 1.0 + _NUDGE * (taken - _TAKEN)
    return 0.0


@helper
def _settle(
    op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer, log_jacobian: float
) -> bool:
    """Keep a proposal or undo it. `work` has the log density before, a gap, and the old values."""
    nodes, count = follow(op, NODES), op[PARTS]
    rest = shift(work, 2 + count)
    run(follow(op, FUNCTIONS), v, g, rest, rng)
    conditionals(op, v, g, rest, rng, shift(work, 1))
    if work[1] + log_jacobian > work[0] - exponential(rng):
        return True
    for k in range(count):
        v[nodes[k]] = work[2 + k]
    run(follow(op, FUNCTIONS), v, g, rest, rng)
    return False
