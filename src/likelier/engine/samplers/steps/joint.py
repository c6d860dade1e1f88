"""Metropolis moves of several nodes together. Their record has one site, with PARTS nodes."""

from math import floor, sqrt

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.random import exponential, normal, uniform
from likelier.engine.machine.runtime import follow, run
from likelier.engine.samplers.steps.sites import FUNCTIONS, NODES, conditionals

PARTS = 9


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
    """Turn each pair of nodes, as a point in the plane, through one uniform angle."""
    nodes, count = follow(op, NODES), op[PARTS]
    before, rest = shift(work, 2), shift(work, 2 + count)
    conditionals(op, v, g, rest, rng, work)
    across, up = normal(rng), normal(rng)
    radius = sqrt(across * across + up * up)
    cosine, sine = across / radius, up / radius
    for k in range(0, count, 2):
        x, y = v[nodes[k]], v[nodes[k + 1]]
        before[k], before[k + 1] = x, y
        v[nodes[k]], v[nodes[k + 1]] = cosine * x - sine * y, sine * x + cosine * y
    run(follow(op, FUNCTIONS), v, g, rest, rng)
    conditionals(op, v, g, rest, rng, shift(work, 1))
    if not work[1] > work[0] - exponential(rng):
        for k in range(count):
            v[nodes[k]] = before[k]
        run(follow(op, FUNCTIONS), v, g, rest, rng)
    return 0.0
