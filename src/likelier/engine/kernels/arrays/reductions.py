"""Functions from vectors to one number, and the observable functions."""

from collections.abc import Callable

import numpy as np

from likelier.engine.kernels.abi import ROWS, Pointer, Roles
from likelier.engine.kernels.arrays.rows import density
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.elementwise import round_to
from likelier.engine.kernels.operands import (
    add_to,
    at,
    column,
    scalar,
    slots,
    width,
)
from likelier.engine.kernels.special import INF, NAN, as_integer, choose

P = Pointer


# How far an observed category or rounded value may lie from the computed one.
_ABSOLUTE_GAP, _RELATIVE_GAP = 1e-8, 1e-12


def reducing(
    value: Callable[[P, int, int, P], float],
    pull_back: Callable[[P, int, P, P, float, float], None] | None = None,
) -> Roles:
    """`value(op, k, row, v)` has its arguments from operand k on.

    `pull_back(op, row, v, g, y, adjoint)` adds to their adjoints, given the result y.
    """
    value = inline(value)

    def forward(op: P, v: P, g: P, work: P, rng: P) -> float:
        out = column(op, 0)
        for row in range(op[ROWS]):
            v[at(out, row)] = value(op, 1, row, v)
        return 0.0

    if pull_back is None:
        return {"forward": forward}
    add_adjoints = inline(pull_back)

    def reverse(op: P, v: P, g: P, work: P, rng: P) -> float:
        out = column(op, 0)
        for row in range(op[ROWS]):
            place = at(out, row)
            if g[place] != 0.0:
                add_adjoints(op, row, v, g, v[place], g[place])
        return 0.0

    return {"forward": forward, "reverse": reverse}


def _fold(combine: Callable[[float, float], float]) -> Callable[[P, int, int, P], float]:
    combine = inline(combine)

    @inline
    def fold(op: P, k: int, row: int, v: P) -> float:
        places = slots(op, k, row)
        result = v[places[0]]
        for j in range(1, width(op, k)):
            result = combine(result, v[places[j]])
        return result

    return fold


_sum = _fold(lambda a, b: a + b)


@inline
def _reverse_sum(op: P, row: int, v: P, g: P, y: float, adjoint: float) -> None:
    places = slots(op, 1, row)
    for j in range(width(op, 1)):
        g[places[j]] += adjoint


def _reverse_product(op: P, row: int, v: P, g: P, y: float, adjoint: float) -> None:
    places, zeros, rest = slots(op, 1, row), 0, adjoint
    for j in range(width(op, 1)):
        if v[places[j]] == 0.0:
            zeros += 1
        else:
            rest *= v[places[j]]
    for j in range(width(op, 1)):
        if zeros == 0:
            g[places[j]] += rest / v[places[j]]
        elif zeros == 1 and v[places[j]] == 0.0:
            g[places[j]] += rest


def _reverse_extreme(op: P, row: int, v: P, g: P, y: float, adjoint: float) -> None:
    places = slots(op, 1, row)
    for j in range(width(op, 1)):
        if v[places[j]] == y:
            g[places[j]] += adjoint
            return


@inline
def _mean(op: P, k: int, row: int, v: P) -> float:
    return _sum(op, k, row, v) / width(op, k)


def _sd(op: P, k: int, row: int, v: P) -> float:
    places, mean, squares = slots(op, k, row), _mean(op, k, row, v), 0.0
    for j in range(width(op, k)):
        squares += (v[places[j]] - mean) ** 2
    return np.sqrt(squares / (width(op, k) - 1))


def _reverse_sd(op: P, row: int, v: P, g: P, y: float, adjoint: float) -> None:
    places, mean = slots(op, 1, row), _mean(op, 1, row, v)
    for j in range(width(op, 1)):
        g[places[j]] += adjoint * (v[places[j]] - mean) / (y * (width(op, 1) - 1))


def _inner_product(op: P, k: int, row: int, v: P) -> float:
    a, b, total = slots(op, k, row), slots(op, k + 1, row), 0.0
    for j in range(width(op, k)):
        total += v[a[j]] * v[b[j]]
    return total


def _reverse_inner_product(op: P, row: int, v: P, g: P, y: float, adjoint: float) -> None:
    a, b = slots(op, 1, row), slots(op, 2, row)
    for j in range(width(op, 1)):
        add_to(op, 1, row, j, g, adjoint * v[b[j]])
        add_to(op, 2, row, j, g, adjoint * v[a[j]])


@inline
def _count_below(op: P, k: int, row: int, v: P) -> float:
    """How many of operand k + 1's increasing values lie strictly below operand k."""
    x, cuts, count, last = scalar(op, k, row, v), slots(op, k + 1, row), 0.0, -INF
    for j in range(width(op, k + 1)):
        cut = v[cuts[j]]
        count += choose((cut >= last) & (x == x), choose(cut < x, 1.0, 0.0), NAN)
        last = cut
    return count


@inline
def _segment(op: P, k: int, row: int, v: P) -> tuple[int, int, float]:
    """The knots on either side of x, and x's share of the way between them."""
    count, knots = _count_below(op, k, row, v), slots(op, k + 1, row)
    if not count > 0.0:
        return 0, 0, count
    left = as_integer(count) - 1
    if count == width(op, k + 1):
        return left, left, 0.0
    share = (scalar(op, k, row, v) - v[knots[left]]) / (v[knots[left + 1]] - v[knots[left]])
    return left, left + 1, share


def _interpolate(op: P, k: int, row: int, v: P) -> float:
    (left, right, share), heights = _segment(op, k, row, v), slots(op, k + 2, row)
    return v[heights[left]] + share * (v[heights[right]] - v[heights[left]])


def _reverse_interpolation(op: P, row: int, v: P, g: P, y: float, adjoint: float) -> None:
    left, right, share = _segment(op, 1, row, v)
    add_to(op, 3, row, left, g, adjoint * (1.0 - share))
    add_to(op, 3, row, right, g, adjoint * share)
    if right > left:
        knots, heights = slots(op, 2, row), slots(op, 3, row)
        rise = adjoint * (v[heights[right]] - v[heights[left]]) / (v[knots[right]] - v[knots[left]])
        add_to(op, 1, row, 0, g, rise)
        add_to(op, 2, row, left, g, rise * (share - 1.0))
        add_to(op, 2, row, right, g, -rise * share)


@inline
def _matches(x: float, computed: float) -> float:
    near = abs(x - computed) <= _ABSOLUTE_GAP + _RELATIVE_GAP * abs(x)
    return choose(computed == computed, choose(near, 0.0, -INF), NAN)


def _in_interval(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    return _matches(scalar(op, k, row, v), _count_below(op, k + 1, row, v))


def _rounds_to(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    places = scalar(op, k + 2, row, v)
    rounded = round_to(scalar(op, k + 1, row, v), places)
    return _matches((scalar(op, k, row, v) - rounded) * 10.0**places, 0.0)


KERNELS = {
    "sum": reducing(_sum, _reverse_sum),
    "prod": reducing(_fold(lambda a, b: a * b), _reverse_product),
    "min": reducing(_fold(lambda a, b: choose((a < b) | (a != a), a, b)), _reverse_extreme),
    "max": reducing(_fold(lambda a, b: choose((a > b) | (a != a), a, b)), _reverse_extreme),
    "mean": reducing(
        _mean,
        lambda op, row, v, g, y, adjoint: _reverse_sum(op, row, v, g, y, adjoint / width(op, 1)),
    ),
    "sd": reducing(_sd, _reverse_sd),
    "inprod": reducing(_inner_product, _reverse_inner_product),
    "interp.lin": reducing(_interpolate, _reverse_interpolation),
    "dinterval": reducing(_count_below) | density(_in_interval),
    "dround": density(_rounds_to),
}
