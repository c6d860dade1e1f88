"""A posterior known by its log density on a grid."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import log_sum_exp
from likelier.core.marginals.smooth import SmoothMarginal

STENCIL = 6
_nodes, _weights = np.polynomial.legendre.leggauss(8)
_FRACTIONS, _LOG_WEIGHTS = (_nodes + 1) / 2, np.log(_weights / 2)


class GridMarginal(SmoothMarginal):
    """Interpolates the log density, which is nearly a parabola, with local quintics.

    The nodes increase, need not be evenly spaced, and the density need not be normalised:
    `log_mass` is its integral. Towards an infinite end of `support` the log density goes on in
    a straight line; towards a finite end it stops at the last node.
    """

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
        self._fit_cells()

        x, cells = self.nodes, np.arange(y.size - 1)
        self._points, terms = self._gauss_terms(cells, x[:-1], x[1:])
        falls = (self._heights[[1, -2]] - self._heights[[0, -1]]) / np.abs(x[[1, -2]] - x[[0, -1]])
        self._falls = np.where(np.isinf(support) & (falls > 0), falls, np.inf)
        beyond = self._heights[[0, -1]] - np.log(self._falls)
        masses = np.concatenate([beyond[:1], log_sum_exp(terms), beyond[1:]])
        below = np.logaddexp.accumulate(masses)
        self._log_total = below[-1]
        self._below, self._above = below[:-1], np.logaddexp.accumulate(masses[::-1])[-2::-1]
        self._weights = np.exp(terms - self._log_total)
        self.log_mass = float(self._log_total + peak)

    def _fit_cells(self) -> None:
        """Newton's divided differences through the nodes nearest to each cell."""
        x, size = self.nodes, self.nodes.size
        first = np.clip(np.arange(size - 1) - (STENCIL // 2 - 1), 0, size - STENCIL)
        differences = [self._heights]
        for order in range(1, STENCIL):
            last = differences[-1]
            differences.append((last[1:] - last[:-1]) / (x[order:] - x[:-order]))
        self._coefficients = np.array([difference[first] for difference in differences])
        self._knots = x[first + np.arange(STENCIL)[:, None]]
        # Beside a cliff a polynomial can overshoot enough to invent a second mode.
        self._ceilings = np.maximum(self._heights[:-1], self._heights[1:]) + 1

    def _interpolate(self, cells: Ints, x: Floats) -> Floats:
        coefficients, knots = self._coefficients[:, cells], self._knots[:, cells]
        value = coefficients[-1]
        for order in range(STENCIL - 2, -1, -1):
            value = value * (x - knots[order]) + coefficients[order]
        return np.minimum(value, self._ceilings[cells])

    def _gauss_terms(self, cells: Ints, start: Floats, end: Floats) -> tuple[Floats, Floats]:
        width = (end - start)[..., None]
        x = start[..., None] + width * _FRACTIONS
        return x, self._interpolate(cells[..., None], x) + np.log(np.abs(width)) + _LOG_WEIGHTS

    def log_density(self, x: Floats) -> Floats:
        held = self._held(x)
        heights = self._interpolate(self.nodes[1:-1].searchsorted(held), held)
        return heights - self._fall(x, held) - self._log_total

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        held = self._held(x)
        cells = self.nodes[1:-1].searchsorted(held)
        edges = cells + upper
        whole = np.where(upper, self._above[edges], self._below[edges])
        part = np.logaddexp.reduce(self._gauss_terms(cells, self.nodes[edges], held)[1], axis=-1)
        inside = np.logaddexp(whole, part) - self._log_total
        if (x == held).all():
            return inside
        right, fall = x > held, self._fall(x, held)
        outer = np.where(right, self._above[-1], self._below[0]) - fall - self._log_total
        return np.where(fall > 0, np.where(right == upper, outer, np.log1p(-np.exp(outer))), inside)

    def _held(self, x: Floats) -> Floats:
        """The nearest points on the grid."""
        return np.minimum(np.maximum(x, self.nodes[0]), self.nodes[-1])

    def _fall(self, x: Floats, held: Floats) -> Floats:
        """How far the log density has fallen beyond the grid."""
        return np.where(x == held, 0.0, np.abs(x - held) * np.where(x < held, *self._falls))

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        """Interpolated in normal scores, in which the nodes lie nearly on a line."""
        smaller = special.ndtri_exp(np.minimum(self._below, self._above) - self._log_total)
        scores = np.copysign(np.maximum(smaller, -40), self._below - self._above)
        found = np.interp(np.append(special.ndtri(p), (-1, 1)), scores, self.nodes)
        start = np.minimum(np.maximum(found[:-2], self._points[0, 0]), self._points[-1, -1])
        return start, (found[-1] - found[-2]) / 2

    def points(self) -> tuple[Floats, Floats]:
        return self._points.ravel(), self._weights.ravel() / self._weights.sum()
