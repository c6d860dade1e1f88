"""The studies' log likelihood of the population mean, at each of several spreads.

Each row is one spread. It has a window of its own, because the mean is known far better when the
spread is small; there the log likelihood is nearly a parabola, so a few Chebyshev nodes fix it.
The priors are no part of it, so another prior needs new integrals only where a window must move.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from likelier.core.arrays import Floats, Ints
from likelier.inference.hierarchical.convolution import log_marginals
from likelier.inference.hierarchical.curves import Curves
from likelier.inference.hierarchical.grids import Coordinate, Windows, chebyshev_transform, hunt


@dataclass(frozen=True, eq=False)
class Surface:
    """`nodes` and the log likelihood there, `total`, are shaped (row, node)."""

    curves: Curves
    studies: Ints
    mean: Coordinate
    spreads: Floats
    windows: Windows
    nodes: Floats
    total: Floats

    def __getstate__(self) -> dict[str, object]:
        """Without the studies' shares, which are large and quickly made again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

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
        nodes = windows.nodes(size)
        shares = log_marginals(curves, studies, mean.forward(nodes), spreads)
        surface = cls(curves, studies, mean, spreads, windows, nodes, shares.sum(axis=0))
        vars(surface)["shares"] = shares  # what that cached property would work out again
        return surface.under(mean)

    @property
    def size(self) -> int:
        return self.nodes.shape[1]

    @cached_property
    def shares(self) -> Floats:
        """Each study's part of `total`, shaped (study, row, node)."""
        return self._shares_at(self.nodes, self.spreads)

    @cached_property
    def log_density(self) -> Floats:
        """`total`, with the prior of the mean."""
        return self.total + self.mean.log_prior(self.nodes)

    def under(self, mean: Coordinate) -> Self:
        """With each window moved, where it must be, to hold the posterior under this prior."""
        surface = self if mean is self.mean else replace(self, mean=mean)
        if mean.is_fixed:
            return surface
        total = self.total.copy()

        def log_density(rows: Ints, x: Floats) -> Floats:
            total[rows] = self._shares_at(x, self.spreads[rows]).sum(axis=0)
            return total[rows] + mean.log_prior(x)

        known = self.nodes, surface.log_density
        windows, nodes, _ = hunt(log_density, self.windows, self.size, mean.limits, known)
        if windows is self.windows:
            return surface
        return replace(surface, windows=windows, nodes=nodes, total=total)

    def without(self, positions: Ints) -> Self:
        """Without the studies at these positions."""
        total = self.total - self.shares[positions].sum(axis=0)
        rest = replace(self, studies=np.delete(self.studies, positions), total=total)
        return rest.under(self.mean)

    def rows(self, index: Ints | slice) -> Self:
        return replace(
            self,
            spreads=self.spreads[index],
            windows=self.windows.take(index),
            nodes=self.nodes[index],
            total=self.total[index],
        )

    def joined(self, other: Self, order: Ints) -> Self:
        """The rows of both, arranged in this order."""
        return replace(
            self,
            spreads=np.concatenate([self.spreads, other.spreads]),
            windows=Windows(*np.hstack([self.windows.as_array(), other.windows.as_array()])),
            nodes=np.concatenate([self.nodes, other.nodes]),
            total=np.concatenate([self.total, other.total]),
        ).rows(order)

    def with_more_nodes(self) -> Self:
        nodes = self.windows.nodes(2 * self.size - 1)
        total = np.empty_like(nodes)
        total[:, ::2] = self.total
        total[:, 1::2] = self._shares_at(nodes[:, 1::2], self.spreads).sum(axis=0)
        return replace(self, nodes=nodes, total=total)

    def with_finer_curves(self) -> Self:
        finer = replace(self, curves=self.curves.refined())
        return replace(finer, total=finer.shares.sum(axis=0))

    def interpolate(self, table: Floats, x: Floats, rows: Ints | slice) -> Floats:
        """The polynomials through `table` (..., row, node) at x (row, point); -inf off a window."""
        if self.mean.is_fixed:
            return table[..., rows, :]
        z = self.windows.position(x, rows)
        inside = np.abs(z) <= 1
        basis = chebvander(np.where(inside, z, 0), self.size - 1).swapaxes(1, 2)
        stack = table[..., rows, :] @ chebyshev_transform(self.size)
        values = (stack.reshape(-1, *stack.shape[-2:]).swapaxes(0, 1) @ basis).swapaxes(0, 1)
        return np.where(inside, values.reshape(*stack.shape[:-1], -1), -np.inf)

    def interpolation_errors(self) -> Floats:
        """For each row, the size of the last two terms of its Chebyshev series."""
        if self.mean.is_fixed:
            return np.zeros(self.spreads.size)
        centred = self.total - self.total.max(axis=1, keepdims=True)
        return np.abs(centred @ chebyshev_transform(self.size)[:, -2:]).sum(axis=1)

    def _shares_at(self, x: Floats, spreads: Floats) -> Floats:
        return log_marginals(self.curves, self.studies, self.mean.forward(x), spreads)
