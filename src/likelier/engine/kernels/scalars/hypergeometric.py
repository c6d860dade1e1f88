"""Fisher's noncentral hypergeometric: the first cell x of a 2 by 2 table, given its margins.

The number of terms that matter grows with the margins. Past a fixed number, their sum gives way to
quadrature, so that no parameter can make a kernel slow.
"""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import LARGEST_TABLE, Pointer
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import log_poisson
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, is_count, positive
from likelier.engine.kernels.scalars.noncentral import WIDE
from likelier.engine.kernels.special import (
    INF,
    NAN,
    NEGLIGIBLE,
    choose,
    clip,
    log1mexp,
)

# Terms that fall by this much a step, on the log scale, are negligible after 800 of them.
_STEEP = 0.05
_nodes, _weights = np.polynomial.legendre.leggauss(32)
_LEGENDRE = tuple(zip(((_nodes + 1) / 2).tolist(), (_weights / 2).tolist(), strict=True))
# A sum from 0 on, less the integral from -1/2 on, in terms of those at -2, -1, 0 and 1: Euler and
# Maclaurin's midpoint formula with central differences. It is good to 1e-11 unless they are steep.
_END_WEIGHTS = (17 / 5760, -291 / 5760, 291 / 5760, -17 / 5760)


@inline
def _first_cells(n1: float, n2: float, m1: float, psi: float) -> tuple[float, float]:
    return clip(m1 - n2, 0.0, INF), clip(n1, 0.0, m1)


@inline
def _are_margins(n1: float, n2: float, m1: float, psi: float) -> bool:
    counts = is_count(n1) & is_count(n2) & is_count(m1)
    return counts & (m1 <= n1 + n2) & (n1 + n2 <= LARGEST_TABLE) & positive(psi)


@inline
def _cells(x: float, theta: Values) -> Values:
    n1, n2, m1, _ = theta
    return x, n1 - x, m1 - x, n2 - m1 + x


@inline
def _ratio(x: float, step: float, theta: Values) -> float:
    """The probability of x + step over that of x, for a step of 1 or -1."""
    (a, b, c, d), psi = _cells(x, theta), theta[3]
    if step > 0.0:
        return psi * (b * c / ((a + 1.0) * (d + 1.0)))
    return a * d / ((b + 1.0) * (c + 1.0)) / psi


@helper
def _mode(theta: Values) -> float:
    low, high = _first_cells(*theta)
    while low < high:
        middle = np.floor(0.5 * (low + high))
        low, high = (middle + 1.0, high) if _ratio(middle, 1.0, theta) > 1.0 else (low, middle)
    return low


@helper
def _log_weight(shift: float, origin: float, theta: Values) -> float:
    """The log probability of origin + shift, but for a term that does not depend on the shift.

    The cells are taken as Poisson, about those at the origin, so that no large terms cancel.
    """
    a, b, c, d = _cells(origin, theta)
    value = _log_cell(a, shift) + _log_cell(b, -shift) + _log_cell(c, -shift) + _log_cell(d, shift)
    odds_ratio = (a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5))
    return value + shift * (np.log(theta[3]) - np.log(odds_ratio))


@helper
def _log_cell(count: float, shift: float) -> float:
    return log_poisson(count + shift, count + 0.5, 0.5 - shift)


@helper
def _falling_sum(start: float, step: float, theta: Values) -> tuple[float, float]:
    """The probabilities from `start` on, away from the mode, over the first: their sum, and that
    of their products with the distance from `start`."""
    a, b, c, d = _cells(start, theta)
    curvature = 1.0 / (a + 1.0) + 1.0 / (b + 1.0) + 1.0 / (c + 1.0) + 1.0 / (d + 1.0)
    slope = -np.log(_ratio(start, step, theta))
    total, moment = 0.0, 0.0
    if curvature * WIDE > 1.0 or slope > _STEEP:
        distance, weight = 0.0, 1.0
        while weight > NEGLIGIBLE:
            total, moment = total + weight, moment + weight * distance
            weight *= _ratio(start + step * distance, step, theta)
            distance += 1.0
        return total, moment
    # By here the parabola with that slope and curvature has fallen by 45, to well past negligible.
    length = 90.0 / (slope + np.sqrt(slope * slope + 90.0 * curvature))
    first = _log_weight(0.0, start, theta)
    for k in range(len(_LEGENDRE) + len(_END_WEIGHTS)):
        if k < len(_LEGENDRE):
            distance, weight = length * _LEGENDRE[k][0] - 0.5, length * _LEGENDRE[k][1]
        else:
            distance, weight = k - len(_LEGENDRE) - 2.0, _END_WEIGHTS[k - len(_LEGENDRE)]
        weight *= np.exp(_log_weight(step * distance, start, theta) - first)
        total, moment = total + weight, moment + weight * distance
    return total, moment


@helper
def _normaliser(mode: float, theta: Values) -> tuple[float, float]:
    """The log of the total of `_log_weight` about the mode, and the mean less the mode."""
    above, rise = _falling_sum(mode, 1.0, theta)
    below, fall = _falling_sum(mode, -1.0, theta)
    total = above + below - 1.0
    return _log_weight(0.0, mode, theta) + np.log(total), (rise - fall) / total


def _hypergeometric(x: float, *theta: float) -> Values:
    if not _are_margins(*theta):
        return NAN, 0.0, 0.0, 0.0, 0.0, NAN
    mode = _mode(theta)
    return _log_weight(x - mode, mode, theta), 0.0, 0.0, 0.0, 0.0, (x - mode) / theta[3]


def _hypergeometric_constant(x: float, *theta: float) -> Values:
    if not _are_margins(*theta):
        return NAN, 0.0, 0.0, 0.0, 0.0, NAN
    log_total, shift = _normaliser(_mode(theta), theta)
    return -log_total, 0.0, 0.0, 0.0, 0.0, -shift / theta[3]


def _hypergeometric_tail(upper: bool, x: float, *theta: float) -> float:
    mode = _mode(theta)
    side = x >= mode
    start, step = (x + 1.0, 1.0) if side else (x, -1.0)
    tail = _log_weight(start - mode, mode, theta) - _normaliser(mode, theta)[0]
    tail += np.log(_falling_sum(start, step, theta)[0])
    return tail if side == upper else log1mexp(tail)


def _hypergeometric_draw(rng: Pointer, *theta: float) -> float:
    """By rejection, in at most five tries on average, as for any log-concave distribution of
    whole numbers (Devroye 1987, A simple generator for discrete log-concave distributions)."""
    mode, (low, high) = _mode(theta), _first_cells(*theta)
    top = _log_weight(0.0, mode, theta)
    chance = np.exp(top - _normaliser(mode, theta)[0])
    flat = 1.0 + 0.5 * chance
    while chance > 0.0:
        y = random.uniform(rng) * (1.0 + flat)
        excess = random.exponential(rng) if y > flat else 0.0
        distance = np.rint((clip(y, 0.0, flat) + excess) / chance)
        x = mode + choose(random.uniform(rng) < 0.5, -distance, distance)
        level = top - excess - random.exponential(rng)
        if low <= x <= high and level <= _log_weight(x - mode, mode, theta):
            return x
    return NAN


HYPERGEOMETRIC = Family(
    "dhyper",
    4,
    _are_margins,
    _hypergeometric,
    constant=_hypergeometric_constant,
    uses=(1, 2, 3, 4),
    support=_first_cells,
    log_tail=_hypergeometric_tail,
    draw=_hypergeometric_draw,
    typical=lambda *theta: _mode(theta),
    discrete=True,
    truncatable=False,
)

KERNELS = kernels(HYPERGEOMETRIC)
