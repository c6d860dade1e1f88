"""Functions that give each category its chance: ordered responses, and multi-state models."""

from collections.abc import Callable

import numpy as np

from likelier.engine.kernels.abi import INTENSITY_TOLERANCE, Pointer, Roles, shift
from likelier.engine.kernels.arrays.functions import reversing
from likelier.engine.kernels.arrays.rows import side, writing
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.operands import add_to, load, save, scalar, slots, width
from likelier.engine.kernels.special import INF, as_integer, choose, exp, normal_parts

P = Pointer

# Taylor's series of this order is exact to rounding for a matrix of at most this norm.
_ORDER, _SMALL_NORM = 12, 0.25


def _logistic(z: float) -> tuple[float, float]:
    odds = exp(-abs(z))
    tail = odds / (1.0 + odds)
    return tail, tail * (1.0 - tail)


def _normal(z: float) -> tuple[float, float]:
    log_height, ratio = normal_parts(z)
    height = exp(log_height)
    return height * ratio, height


def _ordered(parts: Callable[[float], tuple[float, float]]) -> Roles:
    """The chances that a variate round mu falls below, between and above the cut points.

    `parts` gives the smaller tail at a point, and the density there. Differences are taken between
    the smaller tails, so they keep their digits far out on either side.
    """
    parts = inline(parts)

    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        out, mu, cuts = slots(op, 0, row), scalar(op, 1, row, v), slots(op, 2, row)
        # The distribution function so far is `passed + signed`, of which the first is 0 or 1.
        passed, signed = 0.0, 0.0
        for j in range(width(op, 2)):
            z = v[cuts[j]] - mu
            now, tail = choose(z > 0.0, 1.0, 0.0), parts(z)[0]
            tail = choose(z > 0.0, -tail, tail)
            v[out[j]] = (now - passed) + (tail - signed)
            passed, signed = now, tail
        v[out[width(op, 2)]] = (1.0 - passed) - signed
        return True

    def pull_back(op: P, row: int, v: P, g: P, work: P) -> None:
        out, mu, cuts = slots(op, 0, row), scalar(op, 1, row, v), slots(op, 2, row)
        total = 0.0
        for j in range(width(op, 2)):
            amount = (g[out[j]] - g[out[j + 1]]) * parts(v[cuts[j]] - mu)[1]
            add_to(op, 2, row, j, g, amount)
            total += amount
        add_to(op, 1, row, 0, g, -total)

    return {"forward": writing(write), "reverse": reversing(pull_back)}


@helper
def _add_product(a: P, b: P, factor: float, n: int, out: P) -> None:
    for j in range(n):
        for k in range(n):
            scaled = factor * b[k + j * n]
            for i in range(n):
                out[i + j * n] += a[i + k * n] * scaled


@helper
def _exponentiate(work: P, n: int, with_slope: bool) -> bool:
    """By scaling and squaring. False unless the matrix is finite.

    `work` holds six matrices. Given A and a direction in the first two, exp(A) and its derivative
    in that direction are left in the next two.
    """
    size = n * n
    a, direction, value, slope = (
        work,
        shift(work, size),
        shift(work, 2 * size),
        shift(work, 3 * size),
    )
    new, new_slope = shift(work, 4 * size), shift(work, 5 * size)
    norm, scale, squarings = 0.0, 1.0, 0
    for i in range(size):
        norm += a[i] * a[i]
        value[i], slope[i] = 0.0, 0.0
    if not norm < INF:
        return False
    while scale * np.sqrt(norm) > _SMALL_NORM:
        scale, squarings = 0.5 * scale, squarings + 1
    for k in range(_ORDER + 1, -squarings, -1):
        for i in range(size):
            new[i], new_slope[i] = 0.0, 0.0
        # Horner's rule while k counts down to 1, and then the squarings.
        left, left_slope, factor = (a, direction, scale / k) if k > 0 else (value, slope, 1.0)
        _add_product(left, value, factor, n, new)
        if with_slope:
            _add_product(left, slope, factor, n, new_slope)
            _add_product(left_slope, value, factor, n, new_slope)
        for i in range(size):
            value[i], slope[i] = new[i], new_slope[i]
        for i in range(n if k > 0 else 0):
            value[i + i * n] += 1.0
    return True


@inline
def _load_transposed(op: P, k: int, row: int, v: P, factor: float, work: P) -> None:
    """The adjoint of exp's derivative at A is its derivative at the transpose of A."""
    places, n = slots(op, k, row), side(op, k)
    for j in range(n):
        for i in range(n):
            work[j + i * n] = factor * v[places[i + j * n]]


def _matrix_exponential(op: P, row: int, v: P, work: P, rng: P) -> bool:
    load(op, 1, row, v, work)
    valid = _exponentiate(work, side(op, 1), False)
    save(op, 0, row, v, shift(work, 2 * width(op, 1)))
    return valid


def _reverse_matrix_exponential(op: P, row: int, v: P, g: P, work: P) -> None:
    size = width(op, 1)
    _load_transposed(op, 1, row, v, 1.0, work)
    load(op, 0, row, g, shift(work, size))
    _exponentiate(work, side(op, 1), True)
    for i in range(size):
        add_to(op, 1, row, i, g, work[3 * size + i])


def _transitions(op: P, row: int, v: P, work: P, rng: P) -> bool:
    """(state, time, Q): the chance of each state after that time, which is a row of exp(time Q)."""
    out, state, time = slots(op, 0, row), scalar(op, 1, row, v), scalar(op, 2, row, v)
    n = width(op, 0)
    valid = 1.0 <= state <= n and time >= 0.0
    _load_transposed(op, 3, row, v, time, work)
    for j in range(n):
        total = 0.0
        for i in range(n):
            total += work[i + j * n]
            valid &= (i == j) | (work[i + j * n] >= 0.0)
        valid &= abs(total) <= -INTENSITY_TOLERANCE * work[j + j * n]
    if not (valid and _exponentiate(work, n, False)):
        return False
    for i in range(n):
        v[out[i]] = work[(2 * n + as_integer(state) - 1) * n + i]
    return True


def _reverse_transitions(op: P, row: int, v: P, g: P, work: P) -> None:
    out, state, time = slots(op, 0, row), scalar(op, 1, row, v), scalar(op, 2, row, v)
    q, n, size, by_time = slots(op, 3, row), width(op, 0), width(op, 3), 0.0
    _load_transposed(op, 3, row, v, time, work)
    for j in range(n):
        for i in range(n):
            work[size + i + j * n] = choose(i + 1.0 == state, g[out[j]], 0.0)
    _exponentiate(work, n, True)
    for i in range(size):
        add_to(op, 3, row, i, g, time * work[3 * size + i])
        by_time += v[q[i]] * work[3 * size + i]
    add_to(op, 2, row, 0, g, by_time)


KERNELS = {
    "ordered.logit": _ordered(_logistic),
    "ordered.probit": _ordered(_normal),
    "mexp": {
        "forward": writing(_matrix_exponential),
        "reverse": reversing(_reverse_matrix_exponential),
    },
    "mstate": {"forward": writing(_transitions), "reverse": reversing(_reverse_transitions)},
}
