"""Where to put nodes: free coordinates, and windows that hold a density's mass."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.priors import Prior, RiskPrior
from likelier.core.transforms import Transform

DEPTH = 20.0  # a density this many log units below its peak is left out
_AIM = 28.0
_TOO_DEEP = 150.0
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

    @property
    def limits(self) -> tuple[float, float]:
        """The range in which values can be told from the bounds, and have finite squares."""
        if isinstance(self.prior, RiskPrior):  # whose density is known in the log odds itself
            return -1e9, 1e9
        width = self.upper - self.lower
        unit = width if np.isfinite(width) else 1.0
        near = [np.log(max(abs(b) * 2.3e-16 / unit, 1e-87)) for b in (self.lower, self.upper)]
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
        value = np.clip(y, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            if math.isfinite(self.lower) and math.isfinite(self.upper):
                return logit((value - self.lower) / (self.upper - self.lower))
            if math.isfinite(self.lower):
                return np.log(value - self.lower)
            return -np.log(self.upper - value) if math.isfinite(self.upper) else value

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
        return np.maximum(self.prior.logpdf(self.forward(x)), -1e200) + self.log_slope(x)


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
        return np.stack([self.lower, self.centre, self.scale, self.upper])

    def nodes(self, size: int) -> Floats:
        """Chebyshev's extreme points, shaped (window, node)."""
        return self.at(chebyshev_points(size))

    def at(self, z: Floats) -> Floats:
        """Map z in [-1, 1] to each window."""
        middle, half = self._span
        return self.centre[:, None] + self.scale[:, None] * np.sinh(middle + half * z)

    def position(self, x: Floats) -> Floats:
        """The inverse of `at`."""
        middle, half = self._span
        return (np.arcsinh((x - self.centre[:, None]) / self.scale[:, None]) - middle) / half

    @cached_property
    def _span(self) -> tuple[Floats, Floats]:
        first, last = np.arcsinh((np.stack([self.lower, self.upper]) - self.centre) / self.scale)
        return (last + first)[:, None] / 2, (last - first)[:, None] / 2


@cache
def chebyshev_points(size: int) -> Floats:
    return -np.cos(np.linspace(0, np.pi, size)) if size > 1 else np.zeros(1)


def hunt(
    log_density: Callable[[Ints, Floats], Floats],
    windows: Windows,
    size: int,
    limits: tuple[float, float],
    known: Floats | None = None,
) -> tuple[Windows, Floats]:
    """Move, widen and narrow windows until each just holds the mass of its density.

    `log_density(index, x)` evaluates the densities `index` at x, shaped (window, node); `known`
    saves the first call. Returns the windows, and the log densities at their nodes.
    """
    table, active = windows.as_array(), np.arange(windows.lower.size)
    x = windows.nodes(size)
    found = y = log_density(active, x) if known is None else known
    for attempt in range(_MAX_HUNTS):
        moved, better = _better_windows(x, y, limits, least_growth=1.25 + 0.25 * attempt)
        if not moved.size:
            return Windows(*table), found
        active = active[moved]
        table[:, active] = better.as_array()
        x = better.nodes(size)
        found[active] = y = log_density(active, x)
    raise NumericalError(_NO_MASS)


_NO_MASS = (
    "The posterior is too diffuse to integrate, and may be improper: these data cannot make up "
    "for so vague a prior. Choose a proper, narrower one."
)


def peak_shape(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Each row's highest node, and the sd of a normal that falls as fast as its steeper side."""
    rows, top = np.arange(len(x)), y.argmax(axis=1)
    centre, drop = x[rows, top], y[rows, top, None] - y
    width = np.abs(x - centre[:, None]) / np.sqrt(2 * np.clip(drop, 1, _AIM))
    return centre, np.where(drop > 2, width, x[:, -1:] - x[:, :1]).min(axis=1)


def _better_windows(
    x: Floats, y: Floats, limits: tuple[float, float], least_growth: float
) -> tuple[Ints, Windows]:
    """Which windows are too narrow or too wide at either end, and what to try in their place."""
    drop = y.max(axis=1, keepdims=True) - y
    edges, edge_drop = x[:, [0, -1]], drop[:, [0, -1]]
    at_limit = np.isclose(edges, limits, rtol=1e-6, atol=0)
    short = (edge_drop < DEPTH) & ~at_limit
    long = (edge_drop > _TOO_DEEP) & (drop[:, [1, -2]] > _AIM)
    moved = np.flatnonzero((short | long).any(axis=1))
    if not moved.size:
        if (edge_drop < DEPTH / 2).any():
            raise NumericalError(_NO_MASS)
        return moved, Windows(*np.empty((4, 0)))

    x, drop, edges, short = x[moved], drop[moved], edges[moved], short[moved]
    rows, last = np.arange(moved.size)[:, None], x.shape[1] - 1
    holds_mass = drop < _AIM
    outside = np.stack([holds_mass.argmax(axis=1) - 1, last + 1 - holds_mass[:, ::-1].argmax(1)], 1)
    trimmed = x[rows, np.clip(outside, 0, last)]

    centre, width = peak_shape(x, y[moved])
    # A concave log density falls at least linearly, so in proportion is far enough.
    growth = np.clip(_AIM / np.maximum(edge_drop[moved], 1e-3), least_growth, 3 * least_growth)
    distance = np.maximum(np.abs(edges - centre[:, None]), np.diff(edges) / 4)
    grown = centre[:, None] + np.array([-1, 1]) * growth * distance
    lower, upper = np.clip(np.where(short, grown, trimmed), *limits).T
    return moved, Windows(lower, centre, 3.5 * width, upper)
