"""Studies whose population means are linear in some coefficients, at each of several spreads.

At each spread the coefficients have a normal approximation. Near its centre a study's likelihood
depends on them only through its own mean, so a Chebyshev series in that mean stands in for it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy.special import softmax

from likelier.core.arrays import Floats, Ints
from likelier.core.priors import Prior
from likelier.inference.hierarchical.curves import Curves
from likelier.inference.hierarchical.grids import Coordinate, chebyshev_points, chebyshev_transform
from likelier.inference.hierarchical.guess import like_normal, spread_lattice
from likelier.inference.hierarchical.lattices import Lattice

_SCAN_NODES = 33
_COARSENESS = 0.75  # these rows are never refined, so they start closer than a grid's
_MOST_STEPS = 100
_SETTLED = 0.02  # a step of Newton's method, in any study's standard deviations
_REACH = 7.0  # of a series, in standard deviations of the study's mean
_SERIES_SIZES = (9, 17, 33)
_SERIES_ERROR = 1e-5  # in a row's log likelihood, times that row's probability
_LEAST_PROBABILITY = 1e-3  # so that even an improbable row is right to 1%
_BATCH = 12_000  # pairs of a study and a point at a time, to stay in the processor's cache


class Normals(NamedTuple):
    """For each spread: the mode, a Cholesky factor of the covariance, and the log likelihood."""

    centres: Floats
    factors: Floats
    log_likelihood: Floats


@dataclass(frozen=True, eq=False)
class LinearMeans:
    """`design` has a row for each of `studies`, and a column for each of `priors`."""

    curves: Curves
    studies: Ints
    design: Floats
    priors: tuple[Prior, ...]
    spread: Coordinate

    @cached_property
    def rows(self) -> Lattice:
        def log_likelihood(spreads: Floats) -> Floats:
            return self._laplace(spreads).log_likelihood

        errors = self.curves.error
        return spread_lattice(log_likelihood, self.spread, errors, _SCAN_NODES, _COARSENESS)

    @cached_property
    def spreads(self) -> Floats:
        return self.spread.forward(self.rows.x)

    @cached_property
    def log_row_priors(self) -> Floats:
        return self.spread.log_prior(self.rows.x) + self.rows.log_weights

    @cached_property
    def normals(self) -> Normals:
        return self._laplace(self.spreads)

    @cached_property
    def rough_mass(self) -> Floats:
        """Each row's probability, if the normal approximations were exact."""
        return np.maximum(softmax(self.normals.log_likelihood + self.log_row_priors), 1e-100)

    def log_density(self, row: int, coefficients: Floats) -> Floats:
        """The log of prior times likelihood in one row, at points shaped (coefficient, point)."""
        priors = zip(self.priors, coefficients, strict=True)
        total = self.log_row_priors[row] + sum(prior.logpdf(values) for prior, values in priors)
        size = max(_BATCH // self.studies.size, 16)
        for start in range(0, total.size, size):
            part = slice(start, start + size)
            total[part] += self._log_marginals(row, self.design @ coefficients[:, part]).sum(axis=0)
        return total

    def _log_marginals(self, row: int, means: Floats) -> Floats:
        spread = self.spreads[row, None]
        if row not in self._series:
            return self.curves.log_marginal(self.studies[:, None], means, spread)
        centres, reaches = self._windows[:, row, :, None]
        z = (means - centres) / reaches
        values: Floats = chebval(z, self._series[row][..., None], tensor=False)
        study, point = np.nonzero(np.abs(z) > 1)
        if study.size:
            beyond = self.curves.log_marginal(self.studies[study], means[study, point], spread)
            values[study, point] = beyond
        return values

    @cached_property
    def _windows(self) -> Floats:
        """The centre and the reach of each study's mean, shaped (2, row, study)."""
        sds = np.linalg.norm(self.design @ self.normals.factors, axis=2)
        return np.array([self.normals.centres @ self.design.T, _REACH * sds])

    @cached_property
    def _series(self) -> dict[int, Floats]:
        """Coefficients shaped (term, study), for the rows in which a short series is accurate."""
        found: dict[int, Floats] = {}
        rows = np.arange(self.spreads.size)
        for size in _SERIES_SIZES:
            centres, reaches = self._windows[:, rows, :, None]
            means, spreads = centres + reaches * chebyshev_points(size), self.spreads[rows]
            values = self.curves.log_marginal(self.studies[:, None], means, spreads[:, None, None])
            series = values @ chebyshev_transform(size)
            errors = np.linalg.norm(series[..., -2:], axis=(1, 2))
            is_good = errors * np.maximum(self.rough_mass[rows], _LEAST_PROBABILITY) < _SERIES_ERROR
            found |= {int(rows[i]): series[i].T.copy() for i in np.flatnonzero(is_good)}
            rows = rows[~is_good]
            if not rows.size:
                break
        return found

    def _laplace(self, spreads: Floats) -> Normals:
        """By iteratively reweighted least squares, from each study's usual estimate."""
        design, studies = self.design, self.studies[:, None]
        prior_centre, prior_precision = np.array([like_normal(prior) for prior in self.priors]).T
        variances = self.curves.error[studies] ** 2 + spreads**2

        def solve(weights: Floats, pulls: Floats) -> tuple[Floats, Floats]:
            precision = (design.T * weights.T[:, None]) @ design + np.diag(prior_precision)
            target = pulls.T @ design + prior_precision * prior_centre
            return np.linalg.solve(precision, target[..., None])[..., 0], precision

        centres, _ = solve(1 / variances, self.curves.estimate[studies] / variances)
        step = 0.05 * np.sqrt(variances)
        for _ in range(_MOST_STEPS):
            means = design @ centres.T
            points = np.array([means - step, means, means + step])
            below, at, above = self.curves.log_marginal(studies, points, spreads)
            slopes = (above - below) / (2 * step)
            weights = np.maximum((2 * at - above - below) / step**2, 1e-6 / variances)
            log_height = at.sum(axis=0) - (centres - prior_centre) ** 2 @ prior_precision / 2
            better, precision = solve(weights, weights * means + slopes)
            change = better - centres
            move = np.abs(design @ change.T / np.sqrt(variances)).max(axis=0)
            centres = centres + change / np.maximum(move / 2, 1)[:, None]
            if move.max() < _SETTLED:
                break
        last_gain = np.einsum("ri,rij,rj->r", change, precision, change) / 2
        factors = np.linalg.cholesky(np.linalg.inv(precision))
        log_volume = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        return Normals(centres, factors, log_height + last_gain + log_volume)
