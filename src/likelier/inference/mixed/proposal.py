"""Coordinates in which a mixed model's coefficients and spreads are nearly standard normal.

Under the stand-ins, the sds and correlations have a posterior that a small lattice can explore. It
is copied by a normal copula with the right quantiles. The coefficients are normal given those, and
take their centre and spread from the nearest of a few anchors, which follows the funnel that few
groups make.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from likelier.core.arrays import Floats
from likelier.core.errors import NumericalError
from likelier.core.marginals import PointsMarginal
from likelier.inference.importance import even_normal_points
from likelier.inference.mixed.covariance import Spreads
from likelier.inference.mixed.model import MixedModel
from likelier.inference.mixed.stand_ins import StandIns
from likelier.inference.newton import LaplaceApproximation, log_volume
from likelier.inference.quasi_monte_carlo import QuasiPosterior, SmallModel

# The stand-ins need not converge, as the weights correct whatever error is left.
MAX_ROUNDS = 40
# The last move of any coefficient or log odds, in its own sds.
SETTLED = 0.1
# The normal scores at which quantiles are matched. A few hundred points reach no further.
SCORES = np.array([-2.0, -1.0, 0.0, 1.0, 2.0])
# The next two scores are so many times as far apart. They cover the shoulder that an sd has at 0.
TAILS = np.array([2.0, 6.0])
# The peak's own curvature understates such a posterior's width.
WIDENING = 1.5
# For each sd or correlation: the points in each copy of the lattice, and the anchors.
LATTICE, ANCHORS = 16, 32


@dataclass(frozen=True)
class Proposal:
    """`quantiles` of each free coordinate at whole scores, and the root of their correlation."""

    stand_ins: StandIns
    spreads: SmallModel
    quantiles: Floats
    copula: Floats
    anchors: Floats
    normals: LaplaceApproximation

    @classmethod
    def of(cls, model: MixedModel) -> "Proposal":
        stand_ins, spreads, centre, root = _settled(model)
        quantiles, copula, size = np.zeros((0, 2)), root, len(centre)
        if size:
            lattice = LATTICE << min(size - 1, 3)
            explored = spreads.weigh(centre, WIDENING * root, lattice).refined(1)
            quantiles, copula = _copula(explored)
        anchors = even_normal_points(max(ANCHORS * min(size, 8), 1), size)
        values = spreads.values(_skewed(copula @ anchors, quantiles)[0])[0]
        normals = stand_ins.given(Spreads(model, values))
        return cls(stand_ins, spreads, quantiles, copula, anchors, normals)

    @property
    def size(self) -> int:
        return len(self.anchors) + self.normals.mode.shape[1]

    def place(self, white: Floats) -> tuple[Floats, Spreads, Floats]:
        """Coefficients and spreads, from coordinates shaped (coordinate, draw).

        Also the log of the spreads' prior density times the Jacobian.
        """
        outer, inner = np.split(white, [len(self.anchors)])
        spreads, log_factor = self._spreads(outer)
        anchors = self.anchors.astype(np.float32)
        closeness = outer.T.astype(np.float32) @ anchors
        closeness -= np.square(anchors).sum(axis=0) / 2
        nearest = closeness.argmax(axis=1).astype(np.int16)
        order, ends = nearest.argsort(kind="stable"), np.bincount(nearest).cumsum()
        moved = inner.T[order]
        for k, (start, end) in enumerate(pairwise([0, *ends])):
            moved[start:end] = moved[start:end] @ self.normals.root[k].T
        coefficients = self.normals.mode[nearest]
        coefficients[order] += moved
        log_factor += log_volume(self.normals.root)[nearest]

        # Near an sd of 0, the nearest anchor's is many times larger or smaller.
        for scale, columns in self.stand_ins.model.shrunken.items():
            anchored = self._spreads(self.anchors)[0].of(scale)[:, None] ** -2
            precision = np.square(np.linalg.inv(self.normals.root)[..., columns]).sum(axis=1)
            from_data = np.maximum(precision - anchored, 0)[nearest]
            ratio = (from_data + anchored[nearest]) / (from_data + spreads.of(scale)[:, None] ** -2)
            coefficients[:, columns] *= np.sqrt(ratio)
            log_factor += np.log(ratio).sum(axis=1) / 2
        return np.ascontiguousarray(coefficients.T), spreads, log_factor

    def _spreads(self, white: Floats) -> tuple[Spreads, Floats]:
        points, log_slope = _skewed(self.copula @ white, self.quantiles)
        values, log_prior = self.spreads.values(points)
        spreads = Spreads(self.stand_ins.model, values)
        log_prior += spreads.log_correlation_prior
        return spreads, log_prior + log_slope + log_volume(self.copula)


def _settled(model: MixedModel) -> tuple[StandIns, SmallModel, Floats, Floats]:
    """The stand-ins are improved at the spreads' peak, and that peak is sought again, in turn."""
    guesses = [x.guess for x in model.scales]
    at = Spreads(model, np.r_[guesses, np.zeros(len(model.pairs))][:, None])
    stand_ins, before = StandIns.first(model, at), None
    for _ in range(MAX_ROUNDS):
        moments = stand_ins.moments(at)
        stand_ins = stand_ins.improved(moments)
        spreads = _posterior_of_spreads(stand_ins, at.values[:, 0])
        centre, root = spreads.peak(at.values[:, 0])
        at = Spreads(model, spreads.values(centre[:, None])[0])
        now = np.r_[moments.coefficients.mode, moments.rows, moments.row_sds]
        sds = np.r_[moments.coefficients.sd, moments.row_sds, moments.row_sds]
        if not np.isfinite(now).all():
            raise NumericalError("no normal approximation to the posterior was found")
        if before is not None and np.abs((now - before) / sds).max() < SETTLED:
            break
        before = now
    return stand_ins, spreads, centre, root


def _posterior_of_spreads(stand_ins: StandIns, sizes: Floats) -> SmallModel:
    def log_likelihood(values: Floats) -> Floats:
        spreads = Spreads(stand_ins.model, values)
        return stand_ins.given(spreads).log_evidence + spreads.log_correlation_prior

    return SmallModel(log_likelihood, Spreads.coordinates(stand_ins.model, sizes))


def _copula(explored: QuasiPosterior) -> tuple[Floats, Floats]:
    points, weights = explored.points, explored.weights
    if weights.max() > 0.1:
        raise NumericalError("the sds between groups have no clear peak")
    quantiles = np.array([PointsMarginal(x, weights).quantiles(ndtr(SCORES)) for x in points])
    scores = np.array([np.interp(x, at, SCORES) for x, at in zip(points, quantiles, strict=True)])
    covariance = np.atleast_2d(np.cov(scores, aweights=weights))
    below, above = (
        quantiles[:, [end]] + (quantiles[:, [end]] - quantiles[:, [inner]]) * TAILS.cumsum()
        for end, inner in ((0, 1), (-1, -2))
    )
    root = np.linalg.cholesky(covariance) / np.sqrt(np.diag(covariance))[:, None]
    return np.hstack([below[:, ::-1], quantiles, above]), root


def _skewed(scores: Floats, quantiles: Floats) -> tuple[Floats, Floats]:
    """A broken line through each coordinate's quantiles, and the log of the slopes' product."""
    reach = quantiles.shape[1] // 2
    piece = np.clip(np.floor(scores) + reach, 0, 2 * reach - 1).astype(int)
    slopes = np.take_along_axis(np.diff(quantiles), piece, axis=1)
    starts = np.take_along_axis(quantiles, piece, axis=1)
    return starts + slopes * (scores + reach - piece), np.log(slopes).sum(axis=0)
