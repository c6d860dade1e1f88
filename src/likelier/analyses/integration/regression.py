"""The posterior when the population's mean is linear in study-level covariates.

A grid cannot hold three or more dimensions. A fixed, evenly spread set of points is mapped through
an approximation to the posterior, and weighted by the exact posterior over that approximation.
Nothing is random. Interleaved subsets of the points estimate the error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.analyses.integration.curves import Curves
from likelier.analyses.integration.grids import Coordinate, Windows, hunt
from likelier.analyses.integration.guess import like_normal
from likelier.analyses.integration.points import even_points
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import log_sum_exp
from likelier.core.priors import Prior

TOLERANCE = 1e-3

_SETS = 8
_FIRST_SIZE, _LAST_SIZE = 2**11, 2**15  # points in each set
_MOST_INTEGRALS = 2**26
_CELLS = 64
_TAIL = 0.25  # how much heavier than a normal's the tails of the approximation are


@dataclass(frozen=True, eq=False)
class Regression:
    """Weighted points; `coefficients` is shaped (column of the design, point)."""

    coefficients: Floats
    spreads: Floats
    weights: Floats
    log_evidence: float
    error: float


def regress(
    curves: Curves, studies: Ints, design: Floats, priors: Sequence[Prior], prior_spread: Prior
) -> Regression:
    """`design` has a row for each of `studies`, and a column for each of `priors`."""
    model = _Model(curves, studies, design, tuple(priors), Coordinate.of(prior_spread))
    cells = model.cells()
    size, dimension = _FIRST_SIZE, len(priors) + 1
    shifts = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])[:, None] * np.arange(1, dimension + 1) ** 1.5
    while True:
        cube = (even_points(size, dimension) + shifts[:, :, None]) % 1
        result = _weighted(*zip(*(model.weigh(cells, points) for points in cube), strict=True))
        is_last = size == _LAST_SIZE or 4 * size * _SETS * studies.size > _MOST_INTEGRALS
        if result.error < TOLERANCE or is_last:
            return result
        size *= 4


@dataclass(frozen=True)
class _Cells:
    """Intervals of the spread's free coordinate, each with a normal for the coefficients."""

    edges: Floats
    probabilities: Floats
    centres: Floats
    factors: Floats  # Cholesky factors of the covariances


@dataclass(frozen=True)
class _Model:
    curves: Curves
    studies: Ints
    design: Floats
    priors: tuple[Prior, ...]
    spread: Coordinate

    def cells(self) -> _Cells:
        edges = np.array([-0.5, 0.5]) if self.spread.is_fixed else self._edges()
        middles = (edges[1:] + edges[:-1]) / 2
        centres, factors, log_height = self._laplace(middles)
        # Flattened a little, so that the tails get more than their share of points.
        probabilities = special.softmax(0.75 * log_height + np.log(np.diff(edges)))
        return _Cells(edges, probabilities, centres, factors)

    def weigh(self, cells: _Cells, cube: Floats) -> tuple[Floats, Floats, Floats]:
        """The coefficients, spreads and log weights for points of the unit cube."""
        cumulative = np.concatenate([[0], cells.probabilities.cumsum()])
        cell = np.searchsorted(cumulative[1:-1], cube[0])
        x = np.interp(cube[0], cumulative, cells.edges)
        normal = special.ndtri(cube[1:].clip(1e-12, 1 - 1e-12))
        z = np.sinh(np.sqrt(_TAIL) * normal) / np.sqrt(_TAIL)
        coefficients = cells.centres[cell].T + np.einsum("nij,jn->in", cells.factors[cell], z)

        log_scale = np.log(np.diagonal(cells.factors, axis1=1, axis2=2)).sum(axis=1)
        log_proposal = (np.log(cells.probabilities / np.diff(cells.edges)) - log_scale)[cell]
        log_proposal -= (normal**2 + np.log(2 * np.pi) + np.log1p(_TAIL * z * z)).sum(axis=0) / 2
        spreads = self.spread.forward(x)
        log_prior = self.spread.log_prior(x) + sum(
            prior.logpdf(row) for prior, row in zip(self.priors, coefficients, strict=True)
        )
        log_likelihood = sum(
            self._log_marginals(coefficients, spreads, part).sum(axis=0)
            for part in np.array_split(np.arange(self.studies.size), -(-self.studies.size // 64))
        )
        return coefficients, spreads, log_likelihood + log_prior - log_proposal

    def _log_marginals(self, coefficients: Floats, spreads: Floats, part: Ints) -> Floats:
        means = self.design[part] @ coefficients
        return self.curves.log_marginal(self.studies[part, None], means, spreads)

    def _edges(self) -> Floats:
        def log_density(_: Ints, x: Floats) -> Floats:
            return self._laplace(x[0])[2][None]

        start = np.clip(self.spread.inverse(np.median(self.curves.error, keepdims=True)), -20, 20)
        lower, upper = np.clip([start - 22, start + 3], *self.spread.limits)
        window, *_ = hunt(
            log_density, Windows(lower, start, np.ones(1), upper), 33, self.spread.limits
        )
        return window.at(np.linspace(-1, 1, _CELLS + 1))[0]

    def _laplace(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """At each spread: the coefficients' mode, a factor of their covariance, the log mass."""
        spreads, design, studies = self.spread.forward(x), self.design, self.studies[:, None]
        prior_centre, prior_precision = np.array([like_normal(prior) for prior in self.priors]).T
        variances = self.curves.error[studies] ** 2 + spreads**2
        step = 0.05 * np.sqrt(variances) * np.array([-1, 0, 1])[:, None, None]
        weights, means = 1 / variances, self.curves.estimate[studies] + 0 * variances
        slopes, previous = np.zeros_like(means), None
        for _ in range(100):  # iteratively reweighted least squares
            precision = np.einsum("si,sr,sj->rij", design, weights, design) + np.diag(
                prior_precision
            )
            target = (weights * means + slopes).T @ design + prior_precision * prior_centre
            centres = np.linalg.solve(precision, target[..., None])[..., 0]
            move = np.inf if previous is None else (design @ centres.T - means) / np.sqrt(variances)
            if previous is not None:
                damping = 1 / np.maximum(np.abs(move).max(axis=0) / 2, 1)
                centres = previous + damping[:, None] * (centres - previous)
            previous, means = centres, design @ centres.T
            below, at, above = self.curves.log_marginal(studies, means + step, spreads)
            if np.abs(move).max() < 0.02:
                break
            slopes = (above - below) / (2 * step[2])
            weights = np.maximum((2 * at - above - below) / step[2] ** 2, 1e-6 / variances)
        factors = np.linalg.cholesky(np.linalg.inv(precision))
        log_mass = at.sum(axis=0) - (centres - prior_centre) ** 2 @ prior_precision / 2
        log_mass += np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        return centres, factors, log_mass + self.spread.log_prior(x)


def _weighted(
    coefficients: Sequence[Floats], spreads: Sequence[Floats], log_weights: Sequence[Floats]
) -> Regression:
    """Pool the sets; the error is the largest standard error of a probability, among quantiles."""
    logs = np.array(log_weights)
    log_total = float(log_sum_exp(logs.ravel()))
    weights = np.exp(logs - log_total)
    if not 1 / (weights**2).sum() > 500:
        raise NumericalError(
            "The meta-regression could not be integrated: the data say too little about so many "
            "coefficients under these priors. Use fewer covariates, or a narrower --prior-slope."
        )
    values = np.concatenate([np.stack(coefficients, axis=1), [spreads]])
    cuts = np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9], axis=(1, 2))
    below = np.einsum("qpsn,sn->qps", values < cuts[..., None, None], weights) / weights.sum(axis=1)
    error = float(below.std(axis=-1, ddof=1).max() / np.sqrt(_SETS))
    flat = values.reshape(len(values), -1)
    return Regression(flat[:-1], flat[-1], weights.ravel(), log_total - np.log(logs.size), error)
