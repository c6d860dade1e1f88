"""A first guess at where the posterior lies, treating each curve and the mean's prior as normal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from likelier.core.arrays import Floats, Ints
from likelier.core.priors import Normal, Prior
from likelier.inference.hierarchical.curves import Curves, LogitCurves
from likelier.inference.hierarchical.grids import DEPTH, Coordinate, Windows, hunt, peak_shape
from likelier.inference.hierarchical.lattices import Lattice, held_range

_MANY = 10
_SCAN_NODES = 65
_ROW_STEP = 0.17
_REACH = 8.5  # standard deviations on either side of a row's centre


@dataclass(frozen=True, eq=False)
class Guess:
    estimate: Floats
    error: Floats
    mean: Coordinate

    @classmethod
    def of(cls, curves: Curves, studies: Ints, mean: Coordinate, spread: Coordinate) -> "Guess":
        """With many studies, the small bias of each one's usual estimate would add up to a miss.

        So each is replaced by the normal whose likelihood has the same slope and curvature in the
        mean, near the posterior. The slope in the spread then agrees as well.
        """
        usual = cls(curves.estimate[studies], curves.error[studies], mean)
        if studies.size < _MANY or not isinstance(curves, LogitCurves):
            return usual
        tau = np.sqrt(np.maximum([usual.estimate.var() - np.median(usual.error) ** 2], 0))
        if spread.prior.proper:
            tau = np.clip(tau, *spread.prior.quantile([0.01, 0.999]))
        centre = np.clip(usual._given(tau)[0], mean.lower, mean.upper)
        step = 0.3 * np.hypot(usual.error, tau)
        points = centre + np.array([[-1], [0], [1]]) * step
        below, at, above = curves.log_marginal(studies, points, tau)
        variance = step**2 / np.maximum(2 * at - below - above, 1e-4)
        error = np.sqrt(np.maximum(variance - tau**2, usual.error**2 / 4))
        return cls(centre + variance * (above - below) / (2 * step), error, mean)

    def spreads(self, spread: Coordinate, coarseness: int = 1) -> Lattice:
        """Nodes for the spread, in its free coordinate."""

        def log_likelihood(spreads: Floats) -> Floats:
            return self._given(spreads)[2]

        return spread_lattice(log_likelihood, spread, self.error, _SCAN_NODES, coarseness)

    def windows(self, spreads: Floats) -> Windows:
        """A window for the mean at each spread, in its free coordinate."""
        mean = self.mean
        if mean.is_fixed:
            zeros = np.zeros(spreads.size)
            return Windows(zeros - 1, zeros, zeros + 1, zeros + 1)
        centre, sd, _ = self._given(spreads)
        if not mean.is_bounded:
            return Windows(centre - _REACH * sd, centre, 3.5 * sd, centre + _REACH * sd)
        # Against a bound the density is exponential, and the narrower the further out its centre.
        outside = np.maximum(np.maximum(mean.lower - centre, centre - mean.upper), 0)
        reach = np.hypot(outside, _REACH * sd) - outside
        sd = sd * sd / (sd + outside)
        margin = np.minimum(sd, (mean.upper - mean.lower) / 3)
        centre = np.clip(centre, mean.lower + margin, mean.upper - margin)
        lower, middle, upper = mean.inverse(centre + np.array([[-1], [0], [1]]) * reach)
        scale = np.minimum(3.5 * sd * np.exp(-mean.log_slope(middle)), 2)
        lower, upper = np.maximum(lower, middle - 26), np.minimum(upper, middle + 26)
        lower, middle, upper = np.clip([lower, middle, upper], *mean.limits)
        return Windows(lower, middle, scale, upper)

    @cached_property
    def _prior(self) -> tuple[float, float]:
        return like_normal(self.mean.prior)

    def _given(self, spreads: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean's centre and sd, and the log likelihood, at each spread."""
        mean = self.mean
        weights = 1 / (self.error[:, None] ** 2 + spreads**2)
        if mean.is_fixed:
            misfit = (self.estimate - mean.lower) ** 2 @ weights
            return spreads, spreads, (np.log(weights).sum(axis=0) - misfit) / 2
        prior_centre, prior_precision = self._prior
        precision = weights.sum(axis=0) + prior_precision
        centre = (self.estimate @ weights + prior_precision * prior_centre) / precision
        misfit = (weights * (self.estimate[:, None] - centre) ** 2).sum(axis=0)
        misfit += prior_precision * (centre - prior_centre) ** 2
        sd = precision**-0.5
        log_likelihood = (np.log(weights).sum(axis=0) - misfit) / 2 + np.log(sd)
        if mean.is_bounded:
            log_likelihood += log_ndtr((centre - mean.lower) / sd)
            log_likelihood += log_ndtr((mean.upper - centre) / sd)
        return centre, sd, log_likelihood


def spread_lattice(
    log_likelihood: Callable[[Floats], Floats],
    spread: Coordinate,
    errors: Floats,
    scan_nodes: int,
    coarseness: float = 1,
) -> Lattice:
    """Nodes that hold the spread's posterior, given a rough likelihood and the studies' errors."""
    if spread.is_fixed:
        return Lattice.single()

    def log_density(_: Ints, x: Floats) -> Floats:
        return (log_likelihood(spread.forward(x[0])) + spread.log_prior(x[0]))[None]

    middle = spread.prior.quantile(0.5) if spread.prior.proper else np.median(errors)
    start = min(max(float(spread.inverse(np.asarray(middle))), -50.0), 50.0)
    # A density that is level near a spread of 0 falls only as fast as the log of the spread.
    lower, upper = max(start - 24, spread.limits[0]), min(start + 3, spread.limits[1])
    first = Windows(*np.array([[lower], [start], [1.0], [upper]]))
    _, x, y = hunt(log_density, first, scan_nodes, spread.limits)
    (centre,), (width,) = peak_shape(x, y)
    held = x[0, held_range(y[0], DEPTH + 3)]
    return Lattice.over(held[0], centre, min(3 * width, 1.5), held[-1], _ROW_STEP * coarseness)


def like_normal(prior: Prior) -> tuple[float, float]:
    """The centre and precision of a normal with the same quartiles."""
    if not prior.proper:
        return 0.0, 0.0
    if isinstance(prior, Normal):
        return prior.mean, prior.sd**-2
    first, centre, third = prior.quantile(np.array([0.25, 0.5, 0.75]))
    return centre, (1.349 / (third - first)) ** 2
