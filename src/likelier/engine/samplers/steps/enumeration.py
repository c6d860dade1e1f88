"""Updates of sites that have few values, from the weight of each."""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.operands import LANES, whole_lanes
from likelier.engine.kernels.random import uniform
from likelier.engine.kernels.special import HUGE, INF, NAN, as_integer, choose, exp
from likelier.engine.machine.runtime import REJECTED, follow, run
from likelier.engine.samplers.steps.sites import FUNCTIONS, LOWER, NODES, SITES, conditionals

# FRESH asks for draws that owe nothing to the current values.
STATES, FRESH = 9, 10
# A table from slot TABLE on has a row of STATES weights for each state of some NEIGHBOURS. Their
# values times their STRIDES add up to the row's place.
TABLE, NEIGHBOURS, STRIDES, NEIGHBOUR_COUNT = range(11, 15)
# A tape that brings all functions up to date, and gives -inf if a constraint is broken.
CONSTRAINTS = 11
# Each site in turn has its count of rows of FACTORS: for each state, the slot of a probability, or
# ~slot for 1 minus it.
FACTORS, FACTOR_COUNTS = 11, 12

# The share of plain draws. Without them, a node with two equal weights would only alternate.
_PLAIN = 0.2
_FAINT = 1e-50  # weights are scaled up from here, long before they could underflow


def enumerate_states(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Move each site among its STATES values, which count up from its lower limit."""
    sites, states, nodes, lower = op[SITES], op[STATES], follow(op, NODES), follow(op, LOWER)
    rest, moved = shift(work, sites * (states + 1) + LANES), False
    _weigh(op, v, g, work, rng)
    plain = op[FRESH] != 0 or uniform(rng) < _PLAIN
    for site in range(sites):
        state = _pick(shift(work, site), sites, states, states - 1, plain, rng)
        v[nodes[site]] = _wrapped(v[nodes[site]] + state + 1, v[lower[site]], states)
        moved |= state != states - 1
    if moved:
        run(follow(op, FUNCTIONS), v, g, rest, rng)
    return 0.0


def look_up_states(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """The same for one site whose neighbours are discrete too, as in a Bayesian network. Each row
    of the table is worked out when it is first needed, and until then starts with NaN."""
    states, node, lowest = op[STATES], follow(op, NODES)[0], v[follow(op, LOWER)[0]]
    neighbours, strides, place = follow(op, NEIGHBOURS), follow(op, STRIDES), op[TABLE]
    for k in range(op[NEIGHBOUR_COUNT]):
        place += strides[k] * as_integer(v[neighbours[k]])
    weights, current = shift(v, place), as_integer(v[node] - lowest)
    rejected = v[REJECTED]
    if weights[0] != weights[0]:
        _weigh(op, v, g, work, rng)
        for k in range(states):
            weights[(current + 1 + k) % states] = work[k]
    state = _pick(weights, 1, states, current, op[FRESH] != 0 or uniform(rng) < _PLAIN, rng)
    if v[REJECTED] != rejected:
        weights[0] = NAN  # so that an invalid parameter is counted each time
    if state != current:
        v[node] = lowest + state
        run(follow(op, FUNCTIONS), v, g, work, rng)
    return 0.0


def enumerate_classes(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """The same for sites that count from 1, and whose weights are products of FACTORS."""
    states, nodes, counts = op[STATES], follow(op, NODES), follow(op, FACTOR_COUNTS)
    factors, plain, moved = follow(op, FACTORS), op[FRESH] != 0 or uniform(rng) < _PLAIN, False
    for site in range(op[SITES]):
        for k in range(states):
            work[k] = 1.0
        for _ in range(counts[site]):
            total = 0.0
            for k in range(states):
                place = factors[k]
                chance = v[place if place >= 0 else ~place]
                work[k] *= choose(place >= 0, chance, 1.0 - chance)
                total += work[k]
            if total < _FAINT:
                for k in range(states):
                    work[k] /= total
            factors = shift(factors, states)
        current = as_integer(v[nodes[site]]) - 1
        state = _pick(work, 1, states, current, plain, rng)
        v[nodes[site]] = state + 1
        moved |= state != current
    if moved:
        run(follow(op, FUNCTIONS), v, g, work, rng)
    return 0.0


def enumerate_constrained(
    op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer
) -> float:
    """Sites that are tied only by constraints, such as that no class be empty.

    All are drawn as if free. If that breaks a constraint, they go back and are moved one by one.
    The chance of this does not depend on where they were, so the mixture of the two is exact.
    """
    sites, states, nodes, lower = op[SITES], op[STATES], follow(op, NODES), follow(op, LOWER)
    before, rest = shift(work, sites * states), shift(work, sites * (states + 1) + LANES)
    _weigh(op, v, g, work, rng)
    for site in range(sites):
        before[site] = v[nodes[site]]
    for singly in range(2):
        for site in range(sites):
            state = _pick(shift(work, site), sites, states, states - 1, True, rng)
            v[nodes[site]] = _wrapped(before[site] + state + 1, v[lower[site]], states)
            moved = singly and state != states - 1
            if moved and not run(follow(op, CONSTRAINTS), v, g, rest, rng) > -INF:
                v[nodes[site]] = before[site]
        if run(follow(op, CONSTRAINTS), v, g, rest, rng) > -INF:
            break
        for site in range(sites):
            v[nodes[site]] = before[site]
    return 0.0


@helper
def _weigh(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """Put in `work` the weight of each site's next value, then of the one after, and so on round.

    The current value comes last, so that the functions are left right.
    """
    sites, states, nodes, lower = op[SITES], op[STATES], follow(op, NODES), follow(op, LOWER)
    size = sites * states
    top, rest = shift(work, size), shift(work, size + sites + LANES)
    for site in range(sites):
        top[site] = -HUGE
    for start in range(0, size, sites):
        for site in range(sites):
            v[nodes[site]] = _wrapped(v[nodes[site]] + 1, v[lower[site]], states)
        run(follow(op, FUNCTIONS), v, g, rest, rng)
        logs = shift(work, start)
        conditionals(op, v, g, rest, rng, logs)
        for site in range(sites):
            top[site] = choose(logs[site] > top[site], logs[site], top[site])
    for start in range(0, size, sites):
        for site in range(sites):
            work[start + site] -= top[site]
    for k in range(whole_lanes(size)):
        work[k] = exp(work[k])


@inline
def _wrapped(value: float, lowest: float, count: int) -> float:
    return choose(value >= lowest + count, value - count, value)


@inline
def _pick(
    weights: Pointer, stride: int, count: int, current: int, plain: bool, rng: Pointer
) -> int:
    """A `plain` draw by the weights, or else Liu's (1996) Metropolised one, which stays put less
    often: it enters a value with its weight over the total less the smaller of the two weights."""
    own, total = weights[current * stride], 0.0
    for k in range(count):
        total += weights[k * stride]
    left, passed = uniform(rng), 0
    for k in range(count):
        weight = choose(k == current, 0.0, weights[k * stride])
        left -= weight / (total - choose(plain, 0.0, choose(weight < own, weight, own)))
        passed += not left < 0.0
    return passed if passed < count else current
