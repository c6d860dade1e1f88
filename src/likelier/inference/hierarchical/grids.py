"""Where to put nodes: free coordinates, and windows that hold a density's mass."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import expit, log_expit, logit

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.priors import Prior, RiskPrior
from likelier.core.transforms import Transform

DEPTH = 20.0  # a density this many log units below its peak is left out
_AIM = 28.0  # the depth at which the end of a window is put when it has to move
_TOO_DEEP = 150.0  # a window that reaches this depth wastes its nodes
_EPSILON = 2.3e-16
_MAX_HUNTS = 80


@dataclass(frozen=True)
class Coordinate(Transform):
    """A parameter with its prior, on a scale without bounds: itself, a log or a logit."""

    prior: Prior
    lower: float
    upper: float

    @classmethod
    def of(cls, prior: Prior) -> Self:
        return cls(prior, *prior.support)

    @property
    def is_fixed(self) -> bool:
        return self.lower == self.upper

    @property
    def is_bounded(self) -> bool:
        return self.lower > -np.inf or self.upper < np.inf

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range in which values can be told from the bounds, and have finite squares."""
        if isinstance(self.prior, RiskPrior):  # whose density is known in the log odds itself
            return -1e9, 1e9
        width = self.upper - self.lower
        unit = width if math.isfinite(width) else 1.0
        near = [math.log(max(abs(b) * _EPSILON / unit, 1e-87)) for b in (self.lower, self.upper)]
        if math.isfinite(self.lower):
            return near[0], -near[1] if math.isfinite(self.upper) else 60.0
        return (-60.0, -near[1]) if math.isfinite(self.upper) else (-1e30, 1e30)

    def forward(self, x: Floats) -> Floats:
        if self.is_fixed:
            return np.full_like(x, self.lower)
        if math.isfinite(self.lower) and math.isfinite(self.upper):
            return self.lower + (self.upper - self.lower) * expit(x)
        if math.isfinite(self.lower):
            return self.lower + np.exp(x)
        return self.upper - np.exp(-x) if math.isfinite(self.upper) else x

    def inverse(self, y: Floats) -> Floats:
        """Infinite at the bounds and beyond them."""
        if not self.is_bounded:
            return y
        value = np.clip(y, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            if math.isfinite(self.lower) and math.isfinite(self.upper):
                return logit((value - self.lower) / (self.upper - self.lower))
            if math.isfinite(self.lower):
                return np.log(value - self.lower)
            return -np.log(self.upper - value)

    def log_slope(self, x: Floats) -> Floats:
        if self.is_fixed:
            return np.zeros_like(x)
        if math.isfinite(self.lower) and math.isfinite(self.upper):
            return np.log(self.upper - self.lower) + log_expit(x) + log_expit(-x)
        if math.isfinite(self.lower):
            return x
        return -x if math.isfinite(self.upper) else np.zeros_like(x)

    def log_prior(self, x: Floats) -> Floats:
        if self.is_fixed:
            return np.zeros_like(x)
        if isinstance(self.prior, RiskPrior):
            return self.prior.log_odds.log_density(x)
        log_prior = np.maximum(self.prior.logpdf(self.forward(x)), -1e200)
        return log_prior + self.log_slope(x) if self.is_bounded else log_prior


@dataclass(frozen=True)
class Windows:
    """Intervals, each with nodes evenly spread near its centre and ever sparser away from it."""

    lower: Floats
    centre: Floats
    scale: Floats
    upper: Floats

    def take(self, index: Ints | Bools | slice) -> "Windows":
        return Windows(self.lower[index], self.centre[index], self.scale[index], self.upper[index])

    def as_array(self) -> Floats:
        return np.array([self.lower, self.centre, self.scale, self.upper])

    def nodes(self, size: int) -> Floats:
        """Chebyshev's extreme points, shaped (window, node)."""
        return self.at(chebyshev_points(size))

    def at(self, z: Floats) -> Floats:
        """Map z in [-1, 1] to each window."""
        middle, half = self._span
        return self.centre[:, None] + self.scale[:, None] * np.sinh(middle + half * z)

    def position(self, x: Floats, rows: Ints | slice) -> Floats:
        """The inverse of `at`, for these windows."""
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


def hunt(
    log_density: Callable[[Ints, Floats], Floats],
    windows: Windows,
    size: int,
    limits: tuple[float, float],
    known: tuple[Floats, Floats] | None = None,
) -> tuple[Windows, Floats, Floats]:
    """Move, widen and narrow windows until each just holds the mass of its density.

    `log_density(index, x)` evaluates the densities `index` at x, shaped (window, node). Returns the
    windows (the same object, if none moved), their nodes, and the log densities there; `known`
    gives those two for the first windows.
    """
    active = np.arange(windows.lower.size)
    if known is None:
        x = windows.nodes(size)
        known = x, log_density(active, x)
    x, y = known
    for attempt in range(_MAX_HUNTS):
        is_short, moved = _faults(x[active], y[active], limits)
        if not moved.size:
            return windows, x, y
        active, least_growth = active[moved], 1.25 + 0.25 * attempt
        better = _better_windows(x[active], y[active], is_short[moved], limits, least_growth)
        table, x, y = windows.as_array(), x.copy(), y.copy()
        table[:, active], x[active] = better.as_array(), better.nodes(size)
        windows, y[active] = Windows(*table), log_density(active, x[active])
    raise NumericalError(_NO_MASS)


_NO_MASS = (
    "The posterior is too diffuse to integrate, and may be improper: these data cannot make up "
    "for so vague a prior. Choose a proper, narrower one."
)


def peak_shape(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Each row's highest node, and the sd of a normal that falls as fast as its steeper side."""
    rows, top = np.arange(len(x)), y.argmax(axis=1)
    centre, drop = x[rows, top], y[rows, top, None] - y
    width = np.abs(x - centre[:, None]) / np.sqrt(2 * np.minimum(np.maximum(drop, 1), _AIM))
    return centre, np.where(drop > 2, width, x[:, -1:] - x[:, :1]).min(axis=1)


def _faults(x: Floats, y: Floats, limits: tuple[float, float]) -> tuple[Bools, Ints]:
    """Which ends stop short, shaped (window, end); and which windows are too short or too long."""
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


def _better_windows(
    x: Floats, y: Floats, is_short: Bools, limits: tuple[float, float], least_growth: float
) -> Windows:
    """With each end that stops short moved out, and every other trimmed."""
    drop = y.max(axis=1, keepdims=True) - y
    rows, last = np.arange(len(x))[:, None], x.shape[1] - 1
    holds_mass = drop < _AIM
    outside = np.stack([holds_mass.argmax(axis=1) - 1, last + 1 - holds_mass[:, ::-1].argmax(1)], 1)
    trimmed = x[rows, np.clip(outside, 0, last)]

    (centre, width), edges = peak_shape(x, y), x[:, ::last]
    # A concave log density falls at least linearly, so in proportion is far enough.
    growth = np.clip(_AIM / np.maximum(drop[:, ::last], 1e-3), least_growth, 3 * least_growth)
    distance = np.maximum(np.abs(edges - centre[:, None]), np.diff(edges) / 4)
    grown = centre[:, None] + np.array([-1, 1]) * growth * distance
    lower, upper = np.clip(np.where(is_short, grown, trimmed), *limits).T
    return Windows(lower, centre, 3.5 * width, upper)
