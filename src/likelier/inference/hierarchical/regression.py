"""Meta-regression: the population's mean is linear in study-level covariates.

The spread has a grid of rows, but a grid cannot hold the coefficients too. In each row they get
Laplace's approximation, and then quasi-Monte Carlo importance sampling: a fixed, evenly spread set
of points is mapped through that approximation, with heavier tails, and weighted by the exact
posterior. What the same points get wrong about the approximation itself is known, and is taken out,
as with a control variate. Nothing is random. Shifted copies of the points estimate the error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy import special

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density, softmax
from likelier.core.marginals import Marginal, NormalMixtureMarginal, PointsMarginal
from likelier.core.marginals.grid import interpolation_error
from likelier.core.priors import Prior
from likelier.inference.hierarchical.likelihoods import StudyLikelihoods
from likelier.inference.hierarchical.marginal_likelihood import CUSP_SCALE, like_normal, spread_grid
from likelier.inference.hierarchical.marginals import tabulated_spread
from likelier.inference.hierarchical.posterior import TOLERANCE
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.importance import SHIFTS, quasi_random_proposal
from likelier.inference.newton import Expansion, LaplaceApproximation, laplace_approximation
from likelier.inference.quadrature.chebyshev import chebyshev_points, chebyshev_transform
from likelier.inference.quadrature.sinh_grid import SinhGrid
from likelier.inference.quasi_monte_carlo import PROBES, standard_error

_SIZES = (2**11, 2**13, 2**15)  # points in each copy, tried in turn until the error is small
_FEWEST_IN_ROW = 8  # so that even an improbable row has a mass to interpolate
_MOST_PAIRS = 2**26  # of a study and a point: about a second's work
_FEWEST_EFFECTIVE = 500  # points; with fewer, the copies could not even measure the error
_SCORES = np.linspace(-4.5, 4.5, 361)  # as far out as 2**18 points reach
_FAILED = (
    "The meta-regression could not be integrated: the data say too little about some coefficient, "
    "or contradict a prior's bound. Use fewer covariates, or a narrower prior without bounds."
)

_SCAN_NODES = 33  # half of a grid posterior's, since each costs a search for the mode
_COARSENESS = 0.75  # these rows are never refined, so they start closer than a grid posterior's
_SETTLED = 0.1**2  # a last Newton step of a tenth of an sd: the mode only centres a proposal
_SETTLED_AT_CUSP = 0.7**2  # round which the steps can circle at up to 0.4 of an sd
_REACH = 7.0  # of a series, in sds of the study's mean; the few points beyond are done directly
_SERIES_SIZES = (9, 17, 33)  # tried in turn; a longer one would cost as much as it saves
_CUSP_SERIES_SIZES = (33, 65, 129)  # there a direct integral costs a hundred times as much
_SERIES_ERROR = 1e-5  # in a row's log likelihood, times that row's probability
_LEAST_PROBABILITY = 1e-3  # so that even an improbable row is right to 1%
_BATCH = 12_000  # pairs of a study and a point at a time, to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class _LinearModel:
    """The posterior density of the coefficients, at each of a grid of spreads.

    Near the mode a study's likelihood depends on them only through its own mean, so a Chebyshev
    series in that mean stands in for it.
    """

    likelihoods: StudyLikelihoods
    studies: Ints
    design: Floats
    priors: tuple[Prior, ...]
    spread: Unconstrained

    @cached_property
    def rows(self) -> SinhGrid:
        def log_likelihood(spreads: Floats) -> Floats:
            return self._laplace(spreads).log_evidence

        errors = self.likelihoods.error
        return spread_grid(log_likelihood, self.spread, errors, _SCAN_NODES, _COARSENESS)

    @cached_property
    def spreads(self) -> Floats:
        return self.spread.forward(self.rows.x)

    @cached_property
    def log_row_priors(self) -> Floats:
        return self.spread.log_prior(self.rows.x) + self.rows.log_weights

    @cached_property
    def laplace(self) -> LaplaceApproximation:
        return self._laplace(self.spreads)

    @cached_property
    def rough_mass(self) -> Floats:
        """Each row's probability, if the normal approximations were exact."""
        return np.maximum(softmax(self.laplace.log_evidence + self.log_row_priors), 1e-100)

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
            return self.likelihoods.log_marginal(self.studies[:, None], means, spread)
        centres, reaches, scales = self._intervals[:, row, :, None]
        z = (self._stretched(means, scales) - centres) / reaches
        values: Floats = chebval(z, self._series[row][..., None], tensor=False)
        study, point = np.nonzero(np.abs(z) > 1)
        if study.size:
            beyond = self.likelihoods.log_marginal(self.studies[study], means[study, point], spread)
            values[study, point] = beyond
        return values

    @cached_property
    def _has_cusp(self) -> bool:
        return bool(self.likelihoods.has_cusp[self.studies].any())

    def _stretched(self, means: Floats, scales: Floats) -> Floats:
        """The variable of the series, which closes in on any cusp."""
        return np.arcsinh(means / scales) if self._has_cusp else means

    @cached_property
    def _intervals(self) -> Floats:
        """Each series's centre and reach, and its scale of stretching: (3, row, study)."""
        sds = np.linalg.norm(self.design @ self.laplace.root, axis=2)
        scales = np.hypot(self.spreads[:, None], CUSP_SCALE * sds)
        # Beside a cusp the tails are exponential, so the points that count lie further out.
        reach = _REACH * (1 + self._has_cusp) * sds
        centres = self.laplace.mode @ self.design.T
        lower, upper = (self._stretched(centres + side * reach, scales) for side in (-1, 1))
        return np.array([(lower + upper) / 2, (upper - lower) / 2, scales])

    @cached_property
    def _series(self) -> dict[int, Floats]:
        """Coefficients shaped (term, study), for the rows in which a short series is accurate."""
        found: dict[int, Floats] = {}
        rows = np.arange(self.spreads.size)
        for size in _CUSP_SERIES_SIZES if self._has_cusp else _SERIES_SIZES:
            centres, reaches, scales = self._intervals[:, rows, :, None]
            means, spreads = centres + reaches * chebyshev_points(size), self.spreads[rows]
            means = scales * np.sinh(means) if self._has_cusp else means
            values = self.likelihoods.log_marginal(
                self.studies[:, None], means, spreads[:, None, None]
            )
            series = values @ chebyshev_transform(size)
            errors = np.linalg.norm(series[..., -2:], axis=(1, 2))
            errors *= np.maximum(self.rough_mass[rows], _LEAST_PROBABILITY)
            # The last terms of the longest series measure the noise in the integrals themselves.
            is_good = errors < (TOLERANCE if size == _CUSP_SERIES_SIZES[-1] else _SERIES_ERROR)
            found |= {int(rows[i]): series[i].T.copy() for i in np.flatnonzero(is_good)}
            rows = rows[~is_good]
            if not rows.size:
                break
        return found

    def _laplace(self, spreads: Floats) -> LaplaceApproximation:
        """At each spread, starting from weighted least squares on the studies' usual estimates."""
        design, studies, likelihoods = self.design, self.studies[:, None], self.likelihoods
        prior_centre, prior_precision = np.array([like_normal(prior) for prior in self.priors]).T
        variances = likelihoods.error[studies] ** 2 + spreads**2
        has_cusp, sds = likelihoods.has_cusp[studies], np.sqrt(variances)
        step = np.where(has_cusp, 1.0, 0.05) * sds  # a long difference rounds a cusp off

        def chained(point: Floats, values: Floats, slopes: Floats, weights: Floats) -> Expansion:
            pull = (point - prior_centre) * prior_precision
            return Expansion(
                values.sum(axis=0) - np.vecdot(pull, point - prior_centre) / 2,
                slopes.T @ design - pull,
                (design.T * weights.T[:, None]) @ design + np.diag(prior_precision),
            )

        def expand(point: Floats) -> Expansion:
            means = design @ point.T
            around = np.array([means - step, means, means + step])
            below, at, above = likelihoods.log_marginal(studies, around, spreads)
            slopes = (above - below) / (2 * step)
            # Beside a cusp the curvature is that of a parabola with its top there, not none.
            least = (
                np.where(has_cusp, np.abs(slopes) / (np.abs(means) + step), 0) + 1e-6 / variances
            )
            return chained(point, at, slopes, np.maximum((2 * at - above - below) / step**2, least))

        origin = np.zeros((spreads.size, len(self.priors)))
        pulls = likelihoods.estimate[studies] / variances
        try:
            start = chained(origin, 0 * pulls, pulls, 1 / variances).step
        except np.linalg.LinAlgError:
            raise NumericalError(_FAILED) from None
        return laplace_approximation(
            expand,
            start,
            reach=lambda move: np.abs(design @ move.T / sds).max(axis=0) / 2,
            tolerance=_SETTLED_AT_CUSP if has_cusp.any() else _SETTLED,
            failure=_FAILED,
        )


@dataclass(frozen=True, eq=False)
class MetaRegression:
    """Points shaped (coefficient, point), with their weights under the posterior.

    `normal_weights` are those under the approximation: `laplace` mixed by `rough_mass`.
    """

    coefficients: Floats
    weights: Floats
    normal_weights: Floats
    laplace: LaplaceApproximation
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

    def thinned(self) -> "MetaRegression":
        """With only the first copy of the points, which is plenty for a figure."""
        first = slice(self.weights.size // SHIFTS.size)
        return replace(
            self,
            coefficients=self.coefficients[:, first],
            weights=self.weights[first],
            normal_weights=self.normal_weights[first] / self.normal_weights[first].sum(),
        )

    def _calibrated(self, combination: Floats, values: Floats, weights: Floats) -> Floats:
        """The sorted points, each moved so that under the approximation its quantile is exact."""
        sds = np.linalg.norm(combination @ self.laplace.root, axis=1)
        normal = NormalMixtureMarginal(self.rough_mass, self.laplace.mode @ combination, sds)
        scores = special.ndtri((weights.cumsum() - weights / 2).clip(1e-15, 1 - 1e-15))
        knots = np.interp(_SCORES, scores, values)
        exact = special.ndtri(normal.cdf(knots).clip(1e-15, 1 - 1e-15))
        is_covered = (scores > exact[0]) & (scores < exact[-1])
        return np.where(is_covered, np.interp(scores, exact, knots), values)


class _WeightedPoints(NamedTuple):
    """The last axis runs over the points, and the one before it over any copies."""

    coefficients: Floats
    log_weights: Floats
    normal_weights: Floats

    def copy(self, index: int) -> "_WeightedPoints":
        return _WeightedPoints(*(array[..., index, :] for array in self))


def meta_regression(
    likelihoods: StudyLikelihoods,
    studies: Ints,
    design: Floats,
    priors: Sequence[Prior],
    prior_spread: Prior,
) -> MetaRegression:
    """`design` has a row for each of `studies`, and a column for each of `priors`."""
    model = _LinearModel(
        likelihoods, studies, design, tuple(priors), Unconstrained.of(prior_spread)
    )
    for size in _SIZES:
        rows, points = _place(model, size)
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
        log_mass = np.log(result.row_mass)
    spread = tabulated_spread(model.spread, model.rows, log_mass, degrees)
    # The rows' sampled masses are too noisy for sixth differences; their approximations are not.
    error += interpolation_error(model.rows.x, np.log(model.rough_mass) - model.rows.log_weights)
    return replace(result, spread=spread, error=error)


def _place(model: _LinearModel, size: int) -> tuple[Ints, _WeightedPoints]:
    """About `size` points, in order of row, and their shifted copies."""
    shares = model.rough_mass**0.75  # flattened, so that the tails get more than their share
    counts = np.maximum(np.round(size * shares / shares.sum()).astype(int), _FEWEST_IN_ROW)
    dimension = len(model.priors)
    z, log_density = quasi_random_proposal(counts.sum(), dimension)

    coefficients, log_weights = np.empty(z.shape), -log_density
    centres, factors = model.laplace.mode, model.laplace.root
    for row, (end, count) in enumerate(zip(counts.cumsum(), counts, strict=True)):
        part = slice(end - count, end)
        found = centres[row, :, None] + factors[row] @ z[..., part].reshape(dimension, -1)
        coefficients[..., part] = found.reshape(dimension, -1, count)
        log_heights = model.log_density(row, found) + np.log(factors[row].diagonal()).sum()
        log_weights[:, part] += log_heights.reshape(-1, count)
    normal_weights = np.exp(log_normal_density(z).sum(axis=0) - log_density)
    rows = np.repeat(np.arange(counts.size), counts)
    return rows, _WeightedPoints(coefficients, log_weights, normal_weights)


def _pool(model: _LinearModel, rows: Ints, points: _WeightedPoints) -> MetaRegression:
    """Each row's weights are scaled so that its normal approximation integrates to 1."""
    rows = np.broadcast_to(rows, points.log_weights.shape).ravel()
    scales = 1 / np.bincount(rows, points.normal_weights.ravel())[rows]
    top = points.log_weights.max()
    weights = np.exp(points.log_weights.ravel() - top) * scales
    total = weights.sum()
    return MetaRegression(
        coefficients=points.coefficients.reshape(len(model.priors), -1),
        weights=weights / total,
        normal_weights=points.normal_weights.ravel() * scales * model.rough_mass[rows],
        laplace=model.laplace,
        rough_mass=model.rough_mass,
        row_mass=np.bincount(rows, weights) / total,
        log_evidence=float(top + np.log(total)),
    )


def _error(model: _LinearModel, rows: Ints, points: _WeightedPoints) -> float:
    """The largest standard error of a cumulative probability, of a coefficient or the spread."""
    copies = [_pool(model, rows, points.copy(index)) for index in range(SHIFTS.size)]
    below = [np.array([copy.row_mass.cumsum() for copy in copies])]
    for unit in np.eye(len(model.priors)):
        marginals = [copy.marginal(unit) for copy in copies]
        cuts = marginals[0].quantile(PROBES)
        below.append(np.array([marginal.cdf(cuts) for marginal in marginals]))
    return standard_error(np.hstack(below))
