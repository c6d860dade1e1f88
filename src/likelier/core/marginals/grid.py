"""A posterior known by its log density on a grid."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density, log_sum_exp
from likelier.core.marginals.smooth import SmoothMarginal

STENCIL = 6
_nodes, _weights = np.polynomial.legendre.leggauss(8)
_FRACTIONS, _LOG_WEIGHTS = (_nodes + 1) / 2, np.log(_weights / 2)
_FRACTIONS_AND_END = np.append(_FRACTIONS, 1.0)


class GridMarginal(SmoothMarginal):
    """Interpolates the log density, which is nearly a parabola, with local quintics.

    The nodes increase, need not be evenly spaced, and the density need not be normalised:
    `log_mass` is its integral. Towards an infinite end of `support` the log density goes on in
    a straight line; towards a finite end it stops at the last node.
    """

    # The last Newton step squares this, which leaves far less than the interpolation's own error.
    close_enough = 2e-4

    def __init__(
        self,
        nodes: ArrayLike,
        log_density: ArrayLike,
        *,
        support: tuple[float, float] = (-math.inf, math.inf),
        tail_rates: tuple[float, float] = (math.inf, math.inf),
    ) -> None:
        x, y = np.asarray(nodes, dtype=float), np.asarray(log_density, dtype=float)
        finite = np.isfinite(y)
        self.nodes, y = x[finite], y[finite]
        if y.size < STENCIL:
            raise NumericalError("the posterior is too narrow for its grid")
        self.support, self.tail_rates = support, tail_rates
        peak = y.max()
        self._heights = y - peak

        widths = self.nodes[1:] - self.nodes[:-1]
        falls = (self._heights[[1, -2]] - self._heights[[0, -1]]) / widths[[0, -1]]
        self._falls = np.where(np.isinf(support) & (falls > 0), falls, np.inf)
        beyond = self._heights[[0, -1]] - np.log(self._falls)
        masses = np.concatenate([beyond[:1], log_sum_exp(self._terms), beyond[1:]])
        below = np.logaddexp.accumulate(masses)
        self._log_total = below[-1]
        self._below, self._above = below[:-1], np.logaddexp.accumulate(masses[::-1])[-2::-1]
        self.log_mass = float(self._log_total + peak)

    def __getstate__(self) -> dict[str, object]:
        """Without what is large and quickly made again."""
        return {k: value for k, value in vars(self).items() if k not in ("_cells", "_terms")}

    @cached_property
    def _terms(self) -> Floats:
        """The log mass of each of the `_points`."""
        widths = self.nodes[1:, None] - self.nodes[:-1, None]
        return _evaluate(self._cells[..., None], self._points) + (np.log(widths) + _LOG_WEIGHTS)

    @property
    def _points(self) -> Floats:
        """Gauss-Legendre nodes, shaped (cell, node)."""
        left = self.nodes[:-1, None]
        return left + (self.nodes[1:, None] - left) * _FRACTIONS

    @cached_property
    def _cells(self) -> Floats:
        """Newton's divided differences through the nodes nearest to each cell."""
        x, size = self.nodes, self.nodes.size
        first = np.minimum(np.maximum(np.arange(size - 1) - (STENCIL // 2 - 1), 0), size - STENCIL)
        differences = [self._heights]
        for order in range(1, STENCIL):
            last = differences[-1]
            differences.append((last[1:] - last[:-1]) / (x[order:] - x[:-order]))
        coefficients = [difference[first] for difference in differences]
        knots = x[first + np.arange(STENCIL - 1)[:, None]]
        # Beside a cliff a polynomial can overshoot enough to invent a second mode.
        ceilings = np.maximum(self._heights[:-1], self._heights[1:]) + 1
        return np.concatenate([coefficients, knots, [ceilings]])

    def log_density(self, x: Floats) -> Floats:
        held = self._held(x)
        cells = self._cells.take(self.nodes[1:-1].searchsorted(held), axis=1)
        return _evaluate(cells, held) - self._fall(x, held) - self._log_total

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        return self.log_tail_and_density(x, upper)[0]

    def log_tail_and_density(self, x: Floats, upper: Bools) -> tuple[Floats, Floats]:
        held = self._held(x)
        cells = self.nodes[1:-1].searchsorted(held)
        edges = cells + upper
        # The tail is the whole cells beyond an edge, and the part from that edge to the point.
        start = self.nodes[edges]
        width = held - start
        points = start[:, None] + width[:, None] * _FRACTIONS_AND_END
        heights = _evaluate(self._cells.take(cells, axis=1)[..., None], points)
        part = np.logaddexp.reduce(heights[:, :-1] + _LOG_WEIGHTS, axis=1) + np.log(np.abs(width))
        whole = np.where(upper, self._above[edges], self._below[edges])
        tail = np.logaddexp(whole, part) - self._log_total
        density = heights[:, -1] - self._log_total
        if (x == held).all():
            return tail, density
        right, fall = x > held, self._fall(x, held)
        outer = np.where(right, self._above[-1], self._below[0]) - fall - self._log_total
        beyond = np.where(right == upper, outer, np.log1p(-np.exp(outer)))
        return np.where(fall > 0, beyond, tail), density - fall

    def _held(self, x: Floats) -> Floats:
        """The nearest points on the grid."""
        return np.minimum(np.maximum(x, self.nodes[0]), self.nodes[-1])

    def _fall(self, x: Floats, held: Floats) -> Floats:
        """How far the log density has fallen beyond the grid."""
        return np.where(x == held, 0.0, np.abs(x - held) * np.where(x < held, *self._falls))

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        """Hermite's cubic in normal scores, in which the nodes lie nearly on a line."""
        smaller = special.ndtri_exp(np.minimum(self._below, self._above) - self._log_total)
        scores = np.copysign(np.maximum(smaller, -40), self._below - self._above)
        slopes = np.exp(log_normal_density(scores) - self._heights + self._log_total)
        goal = special.ndtri(p)
        cells = scores[1:-1].searchsorted(goal)
        ends = np.array([cells, cells + 1])
        (left, right), (below, above) = self.nodes[ends], scores[ends]
        width, rise = right - left, np.maximum(above - below, 1e-300)
        across = np.minimum(np.maximum((goal - below) / rise, 0), 1)
        # A slope of more than three times the chord's would take the cubic out of its cell.
        first, last = np.minimum(slopes[ends] * rise, 3 * width) - width
        start = left + across * (width + (1 - across) * ((1 - across) * first - across * last))
        low, high = np.interp((-1, 1), scores, self.nodes)
        points = self._points
        return np.minimum(np.maximum(start, points[0, 0]), points[-1, -1]), (high - low) / 2

    def points(self) -> tuple[Floats, Floats]:
        weights = np.exp(self._terms.ravel() - self._log_total)
        return self._points.ravel(), weights / weights.sum()


def interpolation_error(nodes: Floats, log_density: Floats) -> float:
    """The estimated error in any probability of a `GridMarginal` on these nodes, without making it.

    A cell's log density is out by about the next term of Newton's series, which a further node on
    either side measures. The worse side is taken, and doubled, which covers the terms after it.
    """
    if nodes.size <= STENCIL + 1:
        return 0.0
    # Deeper than this there is no mass, and there may be a cliff.
    heights = differences = np.maximum(log_density - log_density.max(), -100)
    for order in range(1, STENCIL + 1):
        differences = (differences[1:] - differences[:-1]) / (nodes[order:] - nodes[:-order])
    cells = np.arange(STENCIL // 2, nodes.size - 1 - STENCIL // 2)
    left, right = nodes[cells], nodes[cells + 1]
    stencils = nodes[cells + np.arange(1 - STENCIL // 2, 1 + STENCIL // 2)[:, None]]
    # Over a cell that term averages about two thirds of its value in the middle.
    shape = ((left + right) / 2 - stencils).prod(axis=0) * 2 / 3
    mass = np.exp((heights[cells] + heights[cells + 1]) / 2) * (right - left)
    mass /= mass.sum()
    below = (np.array([differences[:-1], differences[1:]]) * (shape * mass)).cumsum(axis=1)
    return 2 * float(np.abs(below - mass.cumsum() * below[:, -1:]).max())


def _evaluate(cells: Floats, x: Floats) -> Floats:
    """`cells` has a row for each coefficient, then for each knot, and last for the ceiling."""
    offsets = x - cells[STENCIL:-1]
    value = cells[STENCIL - 1]
    for order in range(STENCIL - 2, -1, -1):
        value = value * offsets[order] + cells[order]
    return np.minimum(value, cells[-1])
