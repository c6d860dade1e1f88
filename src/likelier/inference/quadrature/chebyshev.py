"""Chebyshev interpolation of log densities, on intervals that are moved to hold their mass.

A log density is nearly a parabola, so its values at a few Chebyshev points fix it (Trefethen 2013,
Approximation Theory and Approximation Practice), and the last coefficients measure the error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import NumericalError

DEPTH = 20.0  # a density this many log units below its mode (2e-9 of it) is left out
SCALE_IN_SDS = 3.5  # nodes are evenly spread to this far from the mode, where the bulk ends
_AIM = 28.0  # where a moved end is put: deep enough that a slightly different prior still fits
_TOO_DEEP = 150.0  # an interval that reaches this depth is over twice as long as it need be
_MOST_MOVES = 80  # each widens by a growing factor, so that these span all of floating point


@dataclass(frozen=True)
class ChebyshevIntervals:
    """Intervals, each with nodes evenly spread near its centre and ever sparser away from it."""

    lower: Floats
    centre: Floats
    scale: Floats
    upper: Floats

    def take(self, index: Ints | Bools | slice) -> "ChebyshevIntervals":
        return ChebyshevIntervals(
            self.lower[index], self.centre[index], self.scale[index], self.upper[index]
        )

    def as_array(self) -> Floats:
        return np.array([self.lower, self.centre, self.scale, self.upper])

    def nodes(self, size: int) -> Floats:
        """Chebyshev's extreme points, shaped (interval, node)."""
        return self.at(chebyshev_points(size))

    def at(self, z: Floats) -> Floats:
        """Map z in [-1, 1] to each interval."""
        middle, half = self._span
        return self.centre[:, None] + self.scale[:, None] * np.sinh(middle + half * z)

    def position(self, x: Floats, rows: Ints | slice) -> Floats:
        """The inverse of `at`, for these intervals."""
        middle, half = self._span
        t = np.arcsinh((x - self.centre[rows, None]) / self.scale[rows, None])
        return (t - middle[rows]) / half[rows]

    @cached_property
    def _span(self) -> tuple[Floats, Floats]:
        first, last = np.arcsinh((np.array([self.lower, self.upper]) - self.centre) / self.scale)
        return (last + first)[:, None] / 2, (last - first)[:, None] / 2


@cache
def chebyshev_points(size: int) -> Floats:
    return -np.cos(np.linspace(0, np.pi, size)) if size > 1 else np.zeros(1)


@cache
def chebyshev_transform(size: int) -> Floats:
    """The matrix that takes values at the Chebyshev points to coefficients."""
    ends_halved = np.ones(size)
    ends_halved[[0, -1]] = 0.5
    basis = chebvander(chebyshev_points(size), size - 1)
    return basis * np.outer(ends_halved, ends_halved) * 2 / (size - 1)


def enclose_mass(
    log_density: Callable[[Ints, Floats], Floats],
    intervals: ChebyshevIntervals,
    size: int,
    limits: tuple[float, float],
    known: tuple[Floats, Floats] | None = None,
    recentre: Callable[[Ints, ChebyshevIntervals], ChebyshevIntervals] = lambda _, moved: moved,
) -> tuple[ChebyshevIntervals, Floats, Floats]:
    """Move, widen and narrow intervals until each just holds the mass of its density.

    `log_density(index, x)` evaluates the densities `index` at x, shaped (interval, node). Returns
    the intervals (the same object, if none moved), their nodes, and the log densities there.
    `known` gives those two for the first intervals, and `recentre` may adjust any that are moved.
    """
    active = np.arange(intervals.lower.size)
    if known is None:
        x = intervals.nodes(size)
        known = x, log_density(active, x)
    x, y = known
    for attempt in range(_MOST_MOVES):
        is_short, moved = _faults(x[active], y[active], limits)
        if not moved.size:
            return intervals, x, y
        active, least_growth = active[moved], 1.25 + 0.25 * attempt
        better = _better_intervals(x[active], y[active], is_short[moved], limits, least_growth)
        better = recentre(active, better)
        table, x, y = intervals.as_array(), x.copy(), y.copy()
        table[:, active], x[active] = better.as_array(), better.nodes(size)
        intervals, y[active] = ChebyshevIntervals(*table), log_density(active, x[active])
    raise NumericalError(_NO_MASS)


_NO_MASS = (
    "The posterior is too diffuse to integrate, and may be improper: these data cannot make up "
    "for so vague a prior. Choose a proper, narrower one."
)


def mode_and_width(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Each row's highest node, and the sd of a normal that falls as fast as its steeper side."""
    rows, top = np.arange(len(x)), y.argmax(axis=1)
    centre, drop = x[rows, top], y[rows, top, None] - y
    width = np.abs(x - centre[:, None]) / np.sqrt(2 * np.minimum(np.maximum(drop, 1), _AIM))
    return centre, np.where(drop > 2, width, x[:, -1:] - x[:, :1]).min(axis=1)


def _faults(x: Floats, y: Floats, limits: tuple[float, float]) -> tuple[Bools, Ints]:
    """Which ends stop short, shaped (interval, end), and which intervals need to move."""
    drop = y.max(axis=1, keepdims=True) - y
    last = x.shape[1] - 1
    edge_drop, inner_drop = drop[:, ::last], drop[:, 1 :: last - 2]
    is_short = edge_drop < DEPTH
    if is_short.any():
        is_short &= ~np.isclose(x[:, ::last], limits, rtol=1e-6, atol=0)
    is_long = (edge_drop > _TOO_DEEP) & (inner_drop > _AIM)
    (faulty,) = (is_short | is_long).any(axis=1).nonzero()
    if not faulty.size and edge_drop.min() < DEPTH / 2:
        raise NumericalError(_NO_MASS)
    return is_short, faulty


def _better_intervals(
    x: Floats, y: Floats, is_short: Bools, limits: tuple[float, float], least_growth: float
) -> ChebyshevIntervals:
    """With each end that stops short moved out, and every other trimmed."""
    drop = y.max(axis=1, keepdims=True) - y
    rows, last = np.arange(len(x))[:, None], x.shape[1] - 1
    holds_mass = drop < _AIM
    outside = np.stack([holds_mass.argmax(axis=1) - 1, last + 1 - holds_mass[:, ::-1].argmax(1)], 1)
    trimmed = x[rows, np.clip(outside, 0, last)]

    (centre, width), edges = mode_and_width(x, y), x[:, ::last]
    # A concave log density falls at least linearly, so in proportion is far enough.
    growth = np.clip(_AIM / np.maximum(drop[:, ::last], 1e-3), least_growth, 3 * least_growth)
    distance = np.maximum(np.abs(edges - centre[:, None]), np.diff(edges) / 4)
    grown = centre[:, None] + np.array([-1, 1]) * growth * distance
    lower, upper = np.clip(np.where(is_short, grown, trimmed), *limits).T
    return ChebyshevIntervals(lower, centre, SCALE_IN_SDS * width, upper)
