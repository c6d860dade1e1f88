"""The posterior and the evidence of a model with a handful of parameters, without random numbers.

Each parameter gets a coordinate in which its posterior is close to normal. Newton's method finds
the mode, a fixed lattice of points is spread round it and weighted by the exact posterior, and
shifted copies of those points measure the error. To refine, the proposal is fitted to the weighted
points and more are laid down: adaptive importance sampling (Oh and Berger 1992).
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from likelier.core.arrays import Floats
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density, log_sum_exp, softmax
from likelier.core.marginals import PointsMarginal
from likelier.core.priors import Prior
from likelier.inference.importance import SHIFTS, StudentProposal, lattice_points, shifted_proposal
from likelier.inference.newton import Expansion, covariance_root, log_volume, newton_iterates

LogLikelihood = Callable[[Floats], Floats]
"""At each column of values shaped (parameter, point)."""

COPIES = SHIFTS.size
FIRST_SIZE = 64  # points in each copy: enough to fit the next proposal in five dimensions
_DIFFERENCE = 1e-3  # of a coordinate: short beside any bend, and long beside rounding
_SETTLED = 0.3**2  # a Newton step of 0.3 sd is left untaken: the mode only centres a proposal
_FLATTEST = 0.1  # the least curvature believed, since a coordinate's own scale is about 1
_FARTHEST = 30.0  # a normal's tail beyond this would round a parameter onto its bound
_HEAVIEST = 0.02  # of all the weight, on one point
PROBES = np.array([0.025, 0.15, 0.5, 0.85, 0.975])  # where the copies' probabilities are compared


@dataclass(frozen=True)
class Coordinate:
    """A parameter as a function of an unbounded u. `scale` is a rough size for it.

    A bound is approached as Φ(u) approaches 0. A posterior that is piled against the bound, as τ's
    often is, then has a normal's tail there, where a logarithm would give it a long one.

    Without bounds, u may be standardised by `conditional`: a rough mean and sd, given the earlier
    parameters. That straightens the funnel in which a mean's sd depends on a spread.
    """

    prior: Prior
    scale: float = 1.0
    conditional: Callable[[Floats], tuple[Floats, Floats]] | None = None

    @property
    def is_fixed(self) -> bool:
        return self.prior.support[0] == self.prior.support[1]

    def at(self, u: Floats, earlier: Floats) -> tuple[Floats, Floats]:
        """The parameter, and the log of the prior's density in u."""
        low, high = self.prior.support
        if math.isfinite(high - low):
            value = low + (high - low) * ndtr(u)
            log_slope = math.log(high - low) + log_normal_density(u)
        elif math.isfinite(low) or math.isfinite(high):
            depth = -log_ndtr(-np.maximum(u, -_FARTHEST))
            value = low + self.scale * depth if math.isfinite(low) else high - self.scale * depth
            log_slope = math.log(self.scale) + log_normal_density(u) + depth
        else:
            centre, sd = self.conditional(earlier) if self.conditional else (0.0, self.scale)
            value, log_slope = centre + sd * u, np.log(sd)
        return value, self.prior.logpdf(value) + log_slope

    def start(self, guess: float) -> float:
        """The coordinate of this value, or of one that is comfortably within the bounds."""
        low, high = self.prior.support
        if math.isfinite(high - low):
            return float(ndtri(np.clip((guess - low) / (high - low), 0.02, 0.98)))
        if math.isfinite(low) or math.isfinite(high):
            depth = (guess - low if math.isfinite(low) else high - guess) / self.scale
            return float(-ndtri(math.exp(-np.clip(depth, 0.1, _FARTHEST))))
        return 0.0 if self.conditional else guess / self.scale


@dataclass(frozen=True, eq=False)
class SmallModel:
    """A likelihood, and independent priors. A point prior fixes its parameter."""

    log_likelihood: LogLikelihood
    coordinates: Sequence[Coordinate]

    def integrate(self, guess: Sequence[float]) -> "QuasiPosterior":
        """A first, rough posterior, from a guess at each parameter."""
        centre, root = self.peak(guess)
        return self.weigh(centre, root, FIRST_SIZE if centre.size else 1)

    def peak(self, guess: Sequence[float] | Floats) -> tuple[Floats, Floats]:
        """The coordinates near the mode, and the root of their covariance there."""
        pairs = zip(self.coordinates, guess, strict=True)
        point = np.array([each.start(value) for each, value in pairs if not each.is_fixed])
        if not point.size:
            return point, np.zeros((0, 0))
        root = None
        for centre, here in newton_iterates(self._expand, point):
            point, root = centre, covariance_root(here.information)
            if here.decrement < _SETTLED:
                break
        if root is None:
            raise NumericalError("the data contradict a prior's bounds; use a prior without them")
        return point, root

    def weigh(self, centre: Floats, root: Floats, size: int) -> "QuasiPosterior":
        """With `size` points in each copy, spread like normal(centre, root @ root.T)."""
        z, log_proposal = _standard_points(size, centre.size)
        points = centre[:, None] + root @ z
        values, log_density = self._density(points)
        log_weights = log_density - log_proposal + log_volume(root)
        return QuasiPosterior(self, centre, root, points, values, log_weights.reshape(COPIES, size))

    def values(self, points: Floats) -> tuple[Floats, Floats]:
        """The parameters at these coordinates, and the log of the prior's density there."""
        rows, total = iter(points), np.zeros(points.shape[1])
        values = np.empty((len(self.coordinates), total.size))
        for index, each in enumerate(self.coordinates):
            if each.is_fixed:
                values[index] = each.prior.support[0]
                continue
            values[index], log_prior = each.at(next(rows), values[:index])
            total += log_prior
        return values, total

    def _density(self, points: Floats) -> tuple[Floats, Floats]:
        """The parameters at these coordinates, and the log of prior times likelihood."""
        with np.errstate(all="ignore"):  # far in the proposal's tails, where the density is 0
            values, log_prior = self.values(points)
            log_density = log_prior + self.log_likelihood(values)
        return values, np.where(np.isfinite(log_density), log_density, -np.inf)

    def _expand(self, point: Floats) -> Expansion:
        """By differences, with the curvature made positive so that every step is uphill."""
        offsets, to_gradient, to_hessian = _stencil(point.size)
        heights = self._density(point[:, None] + _DIFFERENCE * offsets)[1]
        if not np.isfinite(heights).all():
            return Expansion(-np.inf, np.full(point.size, np.nan), np.eye(point.size))
        rises = heights - heights[0]
        curvatures, axes = np.linalg.eigh(to_hessian @ rises / _DIFFERENCE**2)
        information = axes * np.maximum(np.abs(curvatures), _FLATTEST) @ axes.T
        return Expansion(heights[0], to_gradient @ rises / _DIFFERENCE, information)


@dataclass(frozen=True, eq=False)
class QuasiPosterior:
    """`points` and `values` have a column for each of `log_weights`, shaped (copy, point)."""

    model: SmallModel
    centre: Floats
    root: Floats
    points: Floats
    values: Floats
    log_weights: Floats

    @property
    def size(self) -> int:
        return self.log_weights.shape[1]

    @cached_property
    def weights(self) -> Floats:
        return softmax(self.log_weights.ravel())

    @cached_property
    def log_evidences(self) -> Floats:
        """Each copy's own estimate."""
        return log_sum_exp(self.log_weights) - math.log(self.size)

    @cached_property
    def log_evidence(self) -> float:
        return float(log_sum_exp(self.log_evidences)) - math.log(COPIES)

    @property
    def efficiency(self) -> float:
        """The share of the points that count."""
        return float(1 / (self.weights @ self.weights) / self.weights.size)

    @cached_property
    def evidence_error(self) -> float:
        """Its relative standard error."""
        return standard_error(np.exp(self.log_evidences - self.log_evidence))

    def refined(self, growth: int) -> "QuasiPosterior":
        """With this many times the points, spread as the present ones show the posterior to be."""
        better = StudentProposal.like_normal(self.centre, self.root).refitted(
            self.points.T, self.weights
        )
        return self.model.weigh(better.centre, better.root, growth * self.size)


def standard_error(by_copy: Floats) -> float:
    """Of the mean of the copies' estimates; of several quantities, on further axes, the largest."""
    return float(by_copy.std(axis=0, ddof=1).max() / math.sqrt(COPIES))


def probability_error(values: Floats, weights: Floats) -> float:
    """The largest standard error of a cumulative probability, from arrays shaped (copy, point)."""
    if (largest := float(weights.max() / weights.sum())) > _HEAVIEST:
        return largest  # the copies would agree for want of points that count
    cuts = PointsMarginal(values.ravel(), weights.ravel()).quantile(PROBES)
    shares = weights * (COPIES / weights.sum())
    below = np.column_stack([np.vecdot(shares, values < cut) for cut in cuts])
    # A copy that found more mass has more of it below each cut too, which is no error.
    return standard_error(below - np.outer(shares.sum(axis=1), below.mean(axis=0)))


def weighted_marginal(values: Floats, weights: Floats) -> PointsMarginal:
    """That claims no probability smaller than three of its effective points."""
    marginal = PointsMarginal(values.ravel(), weights.ravel())
    marginal.resolution = 3 * float(np.square(weights / weights.sum()).sum())
    return marginal


@cache
def _standard_points(size: int, dimension: int) -> tuple[Floats, Floats]:
    z, log_density = shifted_proposal(lattice_points(size, dimension))
    return z.reshape(dimension, COPIES * size), log_density.ravel()


@cache
def _stencil(dimension: int) -> tuple[Floats, Floats, Floats]:
    """Offsets, the first of them 0, and the maps from the rises there to the two derivatives."""
    units = np.eye(dimension)
    pairs = list(itertools.combinations(range(dimension), 2))
    offsets = np.array([0 * units[0], *units, *-units, *(units[i] + units[j] for i, j in pairs)])
    picks = np.eye(len(offsets))
    ahead, behind, across = np.split(picks[1:], [dimension, 2 * dimension])
    hessian = units[:, :, None] * (ahead + behind)
    for (i, j), both in zip(pairs, across, strict=True):
        hessian[i, j] = hessian[j, i] = both - ahead[i] - ahead[j]
    return offsets.T, (ahead - behind) / 2, hessian
