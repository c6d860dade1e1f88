"""The studies' log likelihood of the population mean, at each of several spreads.

Each row is one spread. It has a window of its own, because the mean is known far better when the
spread is small; there the log likelihood is nearly a parabola, so a few Chebyshev nodes fix it.
Every study's share is kept, so that leaving one out, or a change of prior, needs no new integrals.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from likelier.analyses.integration.curves import Curves
from likelier.analyses.integration.grids import Coordinate, Windows, chebyshev_points, hunt
from likelier.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Surface:
    curves: Curves
    studies: Ints
    mean: Coordinate
    spreads: Floats
    windows: Windows
    values: Floats  # (study, row, node)

    @classmethod
    def build(
        cls,
        curves: Curves,
        studies: Ints,
        mean: Coordinate,
        spreads: Floats,
        windows: Windows,
        size: int,
    ) -> Self:
        """Tabulate at `size` nodes a row, starting from a guess at the windows."""
        means = mean.forward(windows.nodes(size))
        values = curves.log_marginal(studies[:, None, None], means, spreads[:, None])
        return cls(curves, studies, mean, spreads, windows, values).under(mean)

    @property
    def size(self) -> int:
        return self.values.shape[2]

    def under(self, mean: Coordinate) -> Self:
        """With each window moved, where it must be, to hold the posterior under this prior."""
        if mean.is_fixed:
            return self
        values = self.values.copy()

        def log_density(rows: Ints, x: Floats) -> Floats:
            values[:, rows] = self._evaluate(x, self.spreads[rows])
            return values[:, rows].sum(axis=0) + mean.log_prior(x)

        known = self.total + mean.log_prior(self.windows.nodes(self.size))
        windows, _ = hunt(log_density, self.windows, self.size, mean.limits, known)
        return replace(self, mean=mean, windows=windows, values=values)

    def keeping(self, positions: Ints) -> Self:
        return replace(self, studies=self.studies[positions], values=self.values[positions])

    def rows(self, index: Ints | slice) -> Self:
        spreads, windows = self.spreads[index], self.windows.take(index)
        return replace(self, spreads=spreads, windows=windows, values=self.values[:, index])

    def joined(self, other: Self, order: Ints) -> Self:
        """The rows of both, arranged in this order."""
        return replace(
            self,
            spreads=np.concatenate([self.spreads, other.spreads]),
            windows=Windows(*np.hstack([self.windows.as_array(), other.windows.as_array()])),
            values=np.concatenate([self.values, other.values], axis=1),
        ).rows(order)

    def with_more_nodes(self) -> Self:
        size = 2 * self.size - 1
        values = np.empty((*self.values.shape[:2], size))
        values[..., ::2] = self.values
        values[..., 1::2] = self._evaluate(self.windows.nodes(size)[:, 1::2], self.spreads)
        return replace(self, values=values)

    def with_finer_curves(self) -> Self:
        finer = replace(self, curves=self.curves.refined())
        return replace(finer, values=finer._evaluate(self.windows.nodes(self.size), self.spreads))

    @cached_property
    def total(self) -> Floats:
        """The log likelihood of all the studies, shaped (row, node)."""
        return self.values.sum(axis=0)

    def interpolate(self, table: Floats, x: Floats, rows: Ints | slice) -> Floats:
        """The polynomials through `table` (..., row, node) at x (row, point); -inf off a window."""
        if self.mean.is_fixed:
            return table[..., rows, :]
        z = self.windows.take(rows).position(x)
        inside = np.abs(z) <= 1
        basis = chebvander(np.where(inside, z, 0), self.size - 1).swapaxes(1, 2)
        stack = table[..., rows, :] @ _transform(self.size)
        values = (stack.reshape(-1, *stack.shape[-2:]).swapaxes(0, 1) @ basis).swapaxes(0, 1)
        return np.where(inside, values.reshape(*stack.shape[:-1], -1), -np.inf)

    def interpolation_errors(self) -> Floats:
        """For each row, the size of the last two terms of its Chebyshev series."""
        if self.mean.is_fixed:
            return np.zeros(self.spreads.size)
        centred = self.total - self.total.max(axis=1, keepdims=True)
        return np.abs(centred @ _transform(self.size)[:, -2:]).sum(axis=1)

    def _evaluate(self, x: Floats, spreads: Floats) -> Floats:
        studies = self.studies[:, None, None]
        return self.curves.log_marginal(studies, self.mean.forward(x), spreads[:, None])


@cache
def _transform(size: int) -> Floats:
    """The matrix that takes values at the Chebyshev points to coefficients."""
    ends_halved = np.ones(size)
    ends_halved[[0, -1]] = 0.5
    basis = chebvander(chebyshev_points(size), size - 1)
    return basis * np.outer(ends_halved, ends_halved) * 2 / (size - 1)
