"""Densities tabulated on a grid that is dense at their centre and sparse in their tails."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from likelier.core.arrays import Floats
from likelier.core.logs import softmax
from likelier.inference.quadrature.chebyshev import DEPTH

_WIDENING = 0.6  # in t, which nearly doubles the reach
_MOST_WIDENINGS = 80  # a factor of 1e20 in all
_MOST_HALVINGS = 5  # a density that 32 times the nodes do not resolve has a cliff, which none will
_LONGEST_GRID = 1000  # nodes, to bound the cost of such a density
_ROUGHNESS = 1e-2  # that is allowed; see `_roughness`
_PARTS = 8  # that each step is cut into, for quantiles to about 1e-5 in probability


@dataclass(frozen=True)
class SinhGrid:
    """The trapezoid rule in t = i·step, for x = centre + scale·sinh(t) and first ≤ i ≤ last.

    It converges geometrically on smooth densities, and halving the step keeps every old node.
    """

    centre: float
    scale: float
    step: float
    first: int
    last: int

    @classmethod
    def over(cls, lower: float, centre: float, scale: float, upper: float, step: float) -> Self:
        first, last = (math.asinh((end - centre) / scale) / step for end in (lower, upper))
        return cls(centre, scale, step, math.ceil(first), math.floor(last))

    @classmethod
    def single(cls) -> Self:
        """One node of weight 1, for a parameter that is fixed."""
        return cls(0.0, 1.0, 1.0, 0, 0)

    def __len__(self) -> int:
        return self.last - self.first + 1

    @cached_property
    def t(self) -> Floats:
        return np.arange(self.first, self.last + 1, dtype=np.float64) * self.step

    @cached_property
    def x(self) -> Floats:
        return self.at(self.t)

    @cached_property
    def log_weights(self) -> Floats:
        return np.log(self.step * self.scale * np.cosh(self.t))

    def at(self, t: Floats) -> Floats:
        return self.centre + self.scale * np.sinh(t)

    def spacing(self, x: Floats) -> Floats:
        return self.step * np.hypot(self.scale, x - self.centre)

    def halved(self) -> Self:
        return replace(self, step=self.step / 2, first=2 * self.first, last=2 * self.last)

    def resized(self, below: int, above: int) -> Self:
        """With this many nodes added at each end, or removed if negative."""
        return replace(self, first=self.first - below, last=self.last + above)


def tabulate(
    log_densities: Callable[[Floats], Floats], grid: SinhGrid, limits: tuple[float, float]
) -> tuple[SinhGrid, Floats]:
    """Widen and refine a grid until it holds and resolves some densities: (density, node)."""
    y = log_densities(grid.x)
    for _ in range(_MOST_WIDENINGS):
        has_room = grid.x[[0, -1]] * [-1, 1] < np.abs(limits)
        is_open = has_room & (_envelope(y, grid)[[0, -1]] > 3 - DEPTH)
        if not is_open.any():
            break
        below, above = (math.ceil(_WIDENING / grid.step) if side else 0 for side in is_open)
        grid = grid.resized(below, above)
        new = log_densities(np.concatenate([grid.x[:below], grid.x[below + y.shape[1] :]]))
        y = np.hstack([new[:, :below], y, new[:, below:]])
    for _ in range(_MOST_HALVINGS):
        held = held_range(_envelope(y, grid))
        grid, known = grid.resized(-held.start, held.stop - len(grid)), y[:, held]
        if len(grid) > _LONGEST_GRID or _roughness(known, grid) < _ROUGHNESS:
            return grid, known
        grid = grid.halved()
        y = np.empty((len(known), len(grid)))
        y[:, ::2], y[:, 1::2] = known, log_densities(grid.x[1::2])
    return grid, y


def held_range(log_mass: Floats, depth: float = DEPTH) -> slice:
    """The nodes from just before the first that has mass to just after the last."""
    (held,) = (log_mass > log_mass.max() - depth).nonzero()
    return slice(max(int(held[0]) - 1, 0), min(int(held[-1]) + 2, log_mass.size))


def quantiles(grid: SinhGrid, y: Floats, p: Floats) -> Floats:
    """The quantiles of many tabulated densities at once, shaped (density, p)."""
    y = y + grid.log_weights
    y = np.maximum(y - y.max(axis=1, keepdims=True), -5 * DEPTH)
    padded = np.hstack(
        [y[:, :1] + np.diff(y[:, :2]) * [-2, -1], y, y[:, -1:] + np.diff(y[:, -2:]) * [1, 2]]
    )
    stencils = sliding_window_view(padded, 6, axis=1)
    # Beside a cliff a polynomial can overshoot.
    fine = np.minimum(stencils @ _quintic(), stencils[..., 2:4].max(axis=2, keepdims=True) + 1)
    density = np.exp(fine.reshape(len(y), -1))
    # The trapezoid rule, with Euler and Maclaurin's correction at its upper end.
    below = density.cumsum(axis=1) - density / 2 - np.gradient(density, axis=1) / 12
    below = np.clip(below / density.sum(axis=1, keepdims=True), 1e-15, 1 - 1e-15)
    after = (below[:, None] < p[:, None]).sum(axis=2).clip(1, below.shape[1] - 1)
    low, high = (ndtri(np.take_along_axis(below, i, axis=1)) for i in (after - 1, after))
    position = after - (high - ndtri(p)) / np.maximum(high - low, 1e-12)
    return grid.at(grid.t[0] + position * grid.step / _PARTS)


@cache
def _quintic() -> Floats:
    """From six evenly spaced values to their polynomial across the middle step."""
    at = np.vander(np.arange(_PARTS) / _PARTS, 6)
    return (at @ np.linalg.inv(np.vander(np.arange(-2.0, 4), 6))).T


def _envelope(y: Floats, grid: SinhGrid) -> Floats:
    """At each node, the largest log mass of any density, relative to its own heaviest node."""
    mass = y + grid.log_weights
    top = mass.max(axis=1, keepdims=True)
    is_found = top[:, 0] > -1e299
    return (mass - top)[is_found].max(axis=0) if is_found.any() else -DEPTH - np.abs(grid.t)


def _roughness(y: Floats, grid: SinhGrid) -> float:
    """The mean size of the sixth differences, 200 times the error of interpolating by quintics."""
    if len(grid) < 16:
        return math.inf
    y = np.maximum(y - y.max(axis=1, keepdims=True), -10 * DEPTH)
    mass = softmax(y + grid.log_weights, axis=1)
    return float((np.abs(np.diff(y, 6)) * mass[:, 3:-3]).sum(axis=1).max())
