"""The posterior when the population's mean is linear in study-level covariates.

The spread has a lattice of rows, but a grid cannot hold the coefficients too. In each row a fixed,
evenly spread set of points is mapped through a normal approximation, with heavier tails, and
weighted by the exact posterior. What the same points get wrong about the approximation itself is
known, and is taken out. Nothing is random. Shifted copies of the points estimate the error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density
from likelier.core.marginals import Marginal, NormalMixture, PointsMarginal
from likelier.core.priors import Prior
from likelier.inference.hierarchical.curves import Curves
from likelier.inference.hierarchical.grids import Coordinate
from likelier.inference.hierarchical.linear_means import LinearMeans, Normals
from likelier.inference.hierarchical.marginals import tabulated_spread
from likelier.inference.hierarchical.points import even_points
from likelier.inference.hierarchical.posterior import TOLERANCE

_SHIFTS = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])  # one for each copy of the points
_SIZES = (2**11, 2**13, 2**15)  # points in each copy
_FEWEST_IN_ROW = 8
_MOST_PAIRS = 2**26  # of a study and a point
_FEWEST_EFFECTIVE = 500
_TAIL = 0.25  # how much heavier than a normal's the tails of the points are
_SCORES = np.linspace(-4.5, 4.5, 361)
_PROBES = np.array([0.025, 0.15, 0.5, 0.85, 0.975])
_FAILED = (
    "The meta-regression could not be integrated: the data say too little about some coefficient, "
    "or contradict a prior's bound. Use fewer covariates, or a narrower prior without bounds."
)


@dataclass(frozen=True, eq=False)
class Regression:
    """Points shaped (coefficient, point), with their weights under the posterior.

    `normal_weights` are those under the approximation: `normals` mixed by `rough_mass`.
    """

    coefficients: Floats
    weights: Floats
    normal_weights: Floats
    normals: Normals
    rough_mass: Floats
    row_mass: Floats
    log_evidence: float
    spread: Marginal | None = None
    error: float = 0.0

    def marginal(self, combination: Floats) -> Marginal:
        """The posterior of this linear combination of the coefficients."""
        values = combination @ self.coefficients
        order = values.argsort()
        values, weights = values[order], self.weights[order]
        moved = self._calibrated(combination, values, self.normal_weights[order])
        possible = values[weights > 0]  # no point may be moved across a prior's bound
        return PointsMarginal(moved.clip(possible[0], possible[-1]), weights)

    def thinned(self) -> "Regression":
        """With only the first copy of the points, which is plenty for a figure."""
        first = slice(self.weights.size // _SHIFTS.size)
        return replace(
            self,
            coefficients=self.coefficients[:, first],
            weights=self.weights[first],
            normal_weights=self.normal_weights[first] / self.normal_weights[first].sum(),
        )

    def _calibrated(self, combination: Floats, values: Floats, weights: Floats) -> Floats:
        """The sorted points, each moved so that under the approximation its quantile is exact."""
        sds = np.linalg.norm(combination @ self.normals.factors, axis=1)
        normal = NormalMixture(self.rough_mass, self.normals.centres @ combination, sds)
        scores = special.ndtri((weights.cumsum() - weights / 2).clip(1e-15, 1 - 1e-15))
        knots = np.interp(_SCORES, scores, values)
        exact = special.ndtri(normal.cdf(knots).clip(1e-15, 1 - 1e-15))
        is_covered = (scores > exact[0]) & (scores < exact[-1])
        return np.where(is_covered, np.interp(scores, exact, knots), values)


class _Points(NamedTuple):
    """The last axis runs over the points, and the one before it over any copies."""

    coefficients: Floats
    log_weights: Floats
    normal_weights: Floats

    def copy(self, index: int) -> "_Points":
        return _Points(*(array[..., index, :] for array in self))


def regress(
    curves: Curves, studies: Ints, design: Floats, priors: Sequence[Prior], prior_spread: Prior
) -> Regression:
    """`design` has a row for each of `studies`, and a column for each of `priors`."""
    model = LinearMeans(curves, studies, design, tuple(priors), Coordinate.of(prior_spread))
    for size in _SIZES:
        try:
            rows, points = _place(model, size)
        except np.linalg.LinAlgError:
            raise NumericalError(_FAILED) from None
        result = _pool(model, rows, points)
        is_usable = 1 / (result.weights @ result.weights) > _FEWEST_EFFECTIVE
        error = _error(model, rows, points) if is_usable else np.inf
        if error < TOLERANCE or 4 * result.weights.size * studies.size > _MOST_PAIRS:
            break
    if not is_usable:
        raise NumericalError(_FAILED)
    if model.spread.is_fixed:
        return replace(result, error=error)
    degrees = studies.size - sum(not prior.proper for prior in priors)
    with np.errstate(divide="ignore"):
        spread = tabulated_spread(model.spread, model.rows, np.log(result.row_mass), degrees)
    return replace(result, spread=spread, error=error)


def _place(model: LinearMeans, size: int) -> tuple[Ints, _Points]:
    """About `size` points, in order of row, and their shifted copies."""
    shares = model.rough_mass**0.75  # flattened, so that the tails get more than their share
    counts = np.maximum(np.round(size * shares / shares.sum()).astype(int), _FEWEST_IN_ROW)
    dimension = len(model.priors)
    # The first coordinate is regular; it is the one that runs through the rows.
    cube = even_points(counts.sum(), dimension + 1)[1:, None]
    cube = (cube + np.outer(np.arange(2, dimension + 2) ** 1.5, _SHIFTS)[..., None]) % 1
    scores = special.ndtri(cube.clip(1e-12, 1 - 1e-12))
    z = np.sinh(np.sqrt(_TAIL) * scores) / np.sqrt(_TAIL)
    log_density = (log_normal_density(scores) - np.log1p(_TAIL * z * z) / 2).sum(axis=0)

    coefficients, log_weights = np.empty(z.shape), -log_density
    centres, factors, _ = model.normals
    for row, (end, count) in enumerate(zip(counts.cumsum(), counts, strict=True)):
        part = slice(end - count, end)
        found = centres[row, :, None] + factors[row] @ z[..., part].reshape(dimension, -1)
        coefficients[..., part] = found.reshape(dimension, -1, count)
        log_heights = model.log_density(row, found) + np.log(factors[row].diagonal()).sum()
        log_weights[:, part] += log_heights.reshape(-1, count)
    normal_weights = np.exp(log_normal_density(z).sum(axis=0) - log_density)
    rows = np.repeat(np.arange(counts.size), counts)
    return rows, _Points(coefficients, log_weights, normal_weights)


def _pool(model: LinearMeans, rows: Ints, points: _Points) -> Regression:
    """Each row's weights are scaled so that its normal approximation integrates to 1."""
    rows = np.broadcast_to(rows, points.log_weights.shape).ravel()
    scales = 1 / np.bincount(rows, points.normal_weights.ravel())[rows]
    top = points.log_weights.max()
    weights = np.exp(points.log_weights.ravel() - top) * scales
    total = weights.sum()
    return Regression(
        coefficients=points.coefficients.reshape(len(model.priors), -1),
        weights=weights / total,
        normal_weights=points.normal_weights.ravel() * scales * model.rough_mass[rows],
        normals=model.normals,
        rough_mass=model.rough_mass,
        row_mass=np.bincount(rows, weights) / total,
        log_evidence=float(top + np.log(total)),
    )


def _error(model: LinearMeans, rows: Ints, points: _Points) -> float:
    """The largest standard error of a cumulative probability, of a coefficient or the spread."""
    copies = [_pool(model, rows, points.copy(index)) for index in range(_SHIFTS.size)]
    below = [np.array([copy.row_mass.cumsum() for copy in copies])]
    for unit in np.eye(len(model.priors)):
        marginals = [copy.marginal(unit) for copy in copies]
        cuts = marginals[0].quantile(_PROBES)
        below.append(np.array([marginal.cdf(cuts) for marginal in marginals]))
    return float(np.hstack(below).std(axis=0, ddof=1).max() / np.sqrt(len(copies)))
