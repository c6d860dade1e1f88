"""Integrals over the real line of many single-peaked functions at once.

Each function is the exponential of a curve with one maximum, such as a binomial likelihood on the
logit scale times a normal density. A narrow peak is close to normal, and gets a Gauss-Hermite rule.
A wide one may be a plateau that ends in a wall (no events), and gets the trapezoid rule, with a
step that resolves the wall. `level` raises the accuracy of both.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from likelier.core.arrays import Floats, Ints

_WALL_STEP = 0.7  # trapezoid step that integrates exp(-exp(x)) to about 1e-6
_LONGEST_EVEN_RULE = 128
_LONGEST_RULE = 8192
_GROUP_COST = 6000  # nodes that take as long as the fixed cost of one more group
_MAX_STEPS = 200


class Peaks(Protocol):
    """A batch of log integrands. The last axis of `x` runs over the batch."""

    @property
    def bend(self) -> float:
        """The shortest distance over which the curvature changes by a factor of e."""

    @property
    def narrow(self) -> float:
        """The width below which a peak is close enough to normal for Gauss-Hermite."""

    def take(self, index: Ints) -> Self: ...

    def value(self, x: Floats) -> Floats: ...

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The value, the slope, and a positive approximation to minus the second derivative."""


P = TypeVar("P", bound=Peaks)


@dataclass(frozen=True)
class Rule(Generic[P]):
    """The quadrature of part of a batch; `nodes` and `weights` are shaped (node, function)."""

    index: Ints
    peaks: P
    nodes: Floats
    weights: Floats  # of the normalised integrand, so each column sums to 1
    log_integral: Floats


def integrate_peaks(peaks: Peaks, start: Floats, level: float) -> Floats:
    """The log of each integral, given a rough position of each peak."""
    result = np.empty(start.size)
    for rule in rules(peaks, *find_modes(peaks, start), level):
        result[rule.index] = rule.log_integral
    return result


def find_modes(peaks: Peaks, start: Floats) -> tuple[Floats, Floats]:
    """Each peak's position and width, by Newton's method inside a shrinking bracket."""
    mode, width = np.empty(start.size), np.empty(start.size)
    active, x = np.arange(start.size), start
    lower, upper = np.full(x.size, -np.inf), np.full(x.size, np.inf)
    reach = 2.0
    for _ in range(_MAX_STEPS):
        _, slope, precision = peaks.derivatives(x)
        step, sd = slope / precision, 1 / np.sqrt(precision)
        mode[active], width[active] = x + np.clip(step, -reach, reach), sd
        going = np.flatnonzero(np.abs(step) > 0.25 * np.minimum(sd, peaks.bend))
        if not going.size:
            break
        active, peaks, x, step = active[going], peaks.take(going), x[going], step[going]
        lower = np.where(step > 0, x, lower[going])
        upper = np.where(step < 0, x, upper[going])
        # Going at most part of the way to the bracket's far end rules out cycles.
        x = np.clip(mode[active], x + 0.7 * (lower - x), x + 0.7 * (upper - x))
        reach *= 1.5
    return mode, width


def rules(peaks: P, mode: Floats, width: Floats, level: float) -> Iterator[Rule[P]]:
    """Quadrature rules that between them cover the batch."""
    is_narrow = width < peaks.narrow * 0.75**level
    narrow, wide = np.flatnonzero(is_narrow), np.flatnonzero(~is_narrow)
    if narrow.size:
        z, log_weights = _hermite(round(5 + 3 * level))
        nodes = mode[narrow] + width[narrow] * z
        yield _rule(peaks, narrow, nodes, log_weights + np.log(width[narrow]))
    if wide.size:
        for part, nodes, log_weights in _trapezoids(
            peaks.take(wide), mode[wide], width[wide], level
        ):
            yield _rule(peaks, wide[part], nodes, log_weights)


def _rule(peaks: P, index: Ints, nodes: Floats, log_weights: Floats) -> Rule[P]:
    part = peaks.take(index)
    terms = part.value(nodes)
    terms += log_weights
    top = terms.max(axis=0)
    terms -= top
    weights = np.exp(np.maximum(terms, -500, out=terms), out=terms)  # underflow is slow
    total = weights.sum(axis=0)
    weights /= total
    return Rule(index, part, nodes, weights, top + np.log(total))


@cache
def _hermite(size: int) -> tuple[Floats, Floats]:
    """Nodes and log weights, as columns, for a function that is close to exp(-z²/2)."""
    z, weights = hermegauss(size)
    return z[:, None], (np.log(weights) + z**2 / 2)[:, None]


def _trapezoids(
    peaks: Peaks, mode: Floats, width: Floats, level: float
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Index, nodes and log weights, for each group of functions that need about as many nodes."""
    ends = _ends(peaks, mode, width, depth=13.0 + 2 * level)
    step = 0.88**level / np.hypot(1 / (1.1 * width), 1 / (_WALL_STEP * peaks.bend))
    # Past this distance from the mode, steps may grow: there are no walls so far out that matter.
    stretch = 60.0 * 1.4**level
    is_long = ends[1] - ends[0] > _LONGEST_EVEN_RULE * 1.4**level * step
    ends = np.where(is_long, stretch * np.arcsinh(ends / stretch), ends)
    length = ends[1] - ends[0]
    sizes = np.clip(12 * 2 ** np.ceil(np.log2(length / step / 12)), 12, _LONGEST_RULE).astype(int)
    if level and sizes.max() * sizes.size - sizes.sum() < _GROUP_COST:
        sizes[:] = sizes.max()
    groups = np.where(is_long, -sizes, sizes)
    for group in np.unique(groups):
        part, size = np.flatnonzero(groups == group), abs(group)
        spacing = length[part] / size
        offsets = ends[0, part] + spacing * (np.arange(size)[:, None] + 0.5)
        log_weights = np.log(spacing)
        if group < 0:
            log_weights = log_weights + np.log(np.cosh(offsets / stretch))
            offsets = stretch * np.sinh(offsets / stretch)
        yield part, mode[part] + offsets, log_weights


def _ends(peaks: Peaks, mode: Floats, width: Floats, depth: float) -> Floats:
    """Offsets from the mode, below and above, at which the curve has fallen by `depth` or more.

    The tangent of a concave curve lies above it, so one Newton step lands on the safe side.
    """
    floor = peaks.value(mode) - depth
    sides = np.array([[-1.0], [1.0]])
    distance = np.sqrt(2 * depth) * np.stack([width, width])
    for _ in range(_MAX_STEPS):
        value, slope, _ = peaks.derivatives(mode + sides * distance)
        excess = value - floor
        step = excess / np.maximum(-sides * slope, 1e-300 + np.abs(excess) / (3 * distance))
        distance = np.maximum(distance + step, distance / 2)
        if excess.max() < 2:
            break
    return sides * distance
