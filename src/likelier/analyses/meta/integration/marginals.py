"""The marginals of a grid posterior: its mean, its spread, and one study's true value."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from likelier.analyses.meta.integration.grids import (
    DEPTH,
    Coordinate,
    Lattice,
    held_range,
    tabulate,
)
from likelier.analyses.meta.integration.posterior import Posterior, integrate
from likelier.core.arrays import Bools, Floats
from likelier.core.logs import HALF_LOG_TWO_PI, log_sum_exp
from likelier.core.marginals import GridMarginal, Marginal, Moments
from likelier.core.priors import Flat, Prior
from likelier.core.transforms import EXP, Function

_FAR_TAIL = math.log(1e-6)
_EDGE_SHARE = 1e-4  # of a moment, that the last nodes may hold for it to count as converged
_Z, _Z_WEIGHTS = hermegauss(5)
_Z_WEIGHTS /= _Z_WEIGHTS.sum()


def mean_marginal(posterior: Posterior) -> Marginal:
    free = free_mean_marginal(posterior)
    return free.transform(posterior.mean) if posterior.mean.is_bounded else free


def free_mean_marginal(posterior: Posterior) -> Marginal:
    """The mean in its free coordinate, which for a risk is the log odds."""
    columns, log_mass = posterior.columns, log_sum_exp(posterior.log_mass, axis=0)
    held = held_range(log_mass, DEPTH + 1)
    nodes, log_density = columns.x[held], (log_mass - columns.log_weights)[held]
    if posterior.mean.is_bounded:
        return GridMarginal(nodes, log_density)
    return _Mean(nodes, log_density, posterior)


def spread_marginal(posterior: Posterior) -> Marginal:
    rows, spread = posterior.rows, posterior.spread
    log_mass = log_sum_exp(posterior.log_mass, axis=1)
    held = held_range(log_mass, 2 * DEPTH)
    free = GridMarginal(rows.x[held], (log_mass - rows.log_weights)[held])
    # Far out, each study divides the likelihood by the spread, and integrating the mean undoes one.
    far = np.array([1e8, 1e9])
    power = len(posterior.surface.studies) - (not posterior.mean.prior.proper)
    if spread.upper == math.inf and not spread.prior.tail_rate:
        power -= np.diff(spread.prior.logpdf(far))[0] / math.log(10) + 1
        free.tail_rates = math.inf, round(power, 3)
    return free.transform(EXP if (spread.lower, spread.upper) == (0, math.inf) else spread)


def new_study_marginal(posterior: Posterior) -> Marginal:
    """The true value in a further study from the same population."""
    return _true_value(posterior, None)


def study_marginal(posterior: Posterior, position: int) -> Marginal:
    """One study's true value, shrunk towards the others'."""
    return _true_value(posterior, position)


def new_study_ratio_moments(posterior: Posterior) -> Moments:
    """The moments of exp(a new study's value); infinite if the far tail of the prior sets them."""
    raw = []
    for order in (1, 2):
        terms = posterior.log_mass + order * posterior.means
        terms += (order * posterior.spreads[:, None]) ** 2 / 2 - posterior.log_evidence
        by_row, by_column = log_sum_exp(terms, axis=1), log_sum_exp(terms, axis=0)
        total = float(log_sum_exp(by_row))
        edge = max(by_column[-1], -math.inf if posterior.spread.is_fixed else by_row[-1])
        far = 1e4
        diverges = not posterior.spread.is_fixed and (
            posterior.spread.prior.logpdf(far) + (order * far) ** 2 / 2 > 1e3
        )
        raw.append(math.inf if diverges or edge > total + math.log(10 * _EDGE_SHARE) else total)
    return _from_log_moments(*raw)


class Contained(GridMarginal):
    """Gives a moment only where the grid is wide enough to hold it."""

    def moments_of(self, function: Function) -> Moments:
        moments = super().moments_of(function)
        if not any(function.growth):
            return moments
        with np.errstate(all="ignore"):
            log_values = np.log(function.forward(self.nodes))
            log_mass = self.log_density(self.nodes) + np.log(np.gradient(self.nodes))
            terms = log_mass + np.array([[1], [2]]) * log_values
            edges = terms[:, [0, -1]].max(axis=1) - log_sum_exp(terms)
        held = np.logical_and.accumulate(edges < math.log(_EDGE_SHARE))
        return Moments(*np.where(held, moments, math.inf).tolist())


class _Mean(Contained):
    """What lies beyond the grid, a far tail or a ratio's moment, gets an integral of its own."""

    def __init__(self, nodes: Floats, log_density: Floats, posterior: Posterior) -> None:
        prior = posterior.mean.prior
        # The likelihood falls faster than exponentially only if large spreads are ruled out.
        rate = math.inf if posterior.spread.prior.tail_rate == math.inf else prior.tail_rate
        super().__init__(nodes, log_density, tail_rates=(rate, rate))
        self.posterior = posterior

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        tails = super().log_tail(x, upper)
        if x.size <= 2:  # a question about one value; a curve of many takes the grid's estimate
            for i in np.flatnonzero(tails < _FAR_TAIL):
                tails[i] = self._log_far_tail(float(x[i]), bool(upper[i]), tails[i])
        return tails

    def log_tail_and_density(self, x: Floats, upper: Bools) -> tuple[Floats, Floats]:
        return super().log_tail(x, upper), self.log_density(x)

    def moments_of(self, function: Function) -> Moments:
        moments, posterior = super().moments_of(function), self.posterior
        prior = posterior.mean.prior
        if function != EXP or moments.variance < math.inf:
            return moments
        raw = [
            posterior.refit(_Reweighted(prior, tilt=order)).log_evidence - posterior.log_evidence
            if prior.tail_rate > order
            else math.inf
            for order in (1, 2)
        ]
        return _from_log_moments(*raw) if raw[0] < math.inf else moments

    def _log_far_tail(self, x: float, upper: bool, estimate: float) -> float:
        if abs(x - self.nodes[0]) > 1e6 * np.ptp(self.nodes):
            return estimate  # too remote to tell its neighbours apart; the answer is 0 either way
        whole = self.posterior
        limits = (x, math.inf) if upper else (-math.inf, x)
        surface, prior = whole.surface, _Reweighted(whole.mean.prior, limits)
        part = integrate(surface.curves, prior, whole.spread.prior, surface.studies, tolerance=1e-3)
        return part.log_evidence - whole.log_evidence


@dataclass(frozen=True)
class _Reweighted(Prior):
    """A prior times exp(tilt·x), kept within limits, and not renormalised."""

    prior: Prior
    limits: tuple[float, float] = (-math.inf, math.inf)
    tilt: int = 0

    @property
    def support(self) -> tuple[float, float]:
        return self.limits

    @property
    def proper(self) -> bool:
        return self.prior.proper

    def _logpdf(self, x: Floats) -> Floats:
        return self.prior.logpdf(x) + self.tilt * x

    def _quantile(self, p: Floats) -> Floats:
        return self.prior.quantile(p)


def _from_log_moments(first: float, second: float) -> Moments:
    with np.errstate(over="ignore"):
        mean = float(np.exp(first))
        if math.inf in (mean, second):
            return Moments(mean, math.inf)
        return Moments(mean, float(mean * mean * np.expm1(second - 2 * first)))


def _true_value(posterior: Posterior, position: int | None) -> Marginal:
    surface = posterior.surface
    scale = Coordinate(Flat(), *surface.curves.support)
    table = surface.total if position is None else surface.total - surface.values[position]
    population = partial(_log_population, posterior, table, _node_mass(posterior, table))

    def log_density(x: Floats) -> Floats:
        values = scale.forward(x)
        result = population(values) + scale.log_slope(x)
        if position is None:
            return result
        return result + surface.curves.log_likelihood(surface.studies[position], values)

    start = _first_lattice(posterior, position, scale)
    lattice, y = tabulate(log_density, start, scale.limits)
    free = Contained(lattice.x, y)
    return free.transform(scale) if scale.is_bounded else free


def _node_mass(posterior: Posterior, table: Floats) -> Floats:
    """The log mass of each node, over the normal's share within the support."""
    columns = posterior.columns
    share = posterior.surface.curves.log_share_inside(posterior.means, posterior.spreads[:, None])
    return posterior.log_rows(table, columns.x) + columns.log_weights - share


def _log_population(posterior: Posterior, table: Floats, log_mass: Floats, x: Floats) -> Floats:
    """The log density at x of mean + spread·z, where the likelihood in `table` weights the grid.

    Where a normal is wider than the columns' spacing, it is summed over them. Where it is not,
    it is the row's density that is smooth, and is averaged over z instead.
    """
    mean, spreads, top = posterior.mean, posterior.spreads, log_mass.max()
    free = np.clip(mean.inverse(x), *mean.limits)
    spacing = posterior.columns.spacing(free) * np.exp(mean.log_slope(free))
    is_narrow = spreads[:, None] < 0.8 * spacing
    density = np.zeros(x.size)

    rows = np.flatnonzero(is_narrow.any(axis=1))
    shifted = x[:, None] + spreads[rows, None, None] * _Z
    shifted = shifted.reshape(rows.size, x.size * _Z.size)
    points = np.clip(mean.inverse(shifted), *mean.limits)
    heights = posterior.log_rows(table, points, rows) - mean.log_slope(points) - top
    heights -= posterior.surface.curves.log_share_inside(mean.forward(points), spreads[rows, None])
    averages = np.exp(heights).reshape(rows.size, x.size, _Z.size) @ _Z_WEIGHTS
    density += (averages * is_narrow[rows]).sum(axis=0)

    half_squares = (x[:, None] - posterior.means) ** 2 / 2
    mass = np.exp(log_mass - top - HALF_LOG_TWO_PI)
    for row in np.flatnonzero(~is_narrow.all(axis=1)):
        wide, spread = ~is_narrow[row], spreads[row]
        kernel = np.exp(np.maximum(half_squares[wide] / -(spread**2), -700))
        density[wide] += kernel @ mass[row] / spread
    return np.log(density + 1e-310) + top


def _first_lattice(posterior: Posterior, position: int | None, scale: Coordinate) -> Lattice:
    """Dense where the true value lies under the smallest spread that matters."""
    weights = posterior.mass.sum(axis=1)
    rows = weights > 1e-5
    given_spread, spreads = posterior.mass[rows] / weights[rows, None], posterior.spreads[rows]
    centres = given_spread @ posterior.means
    variances = (given_spread * (posterior.means - centres[:, None]) ** 2).sum(axis=1)
    if position is None:
        variances = variances + spreads**2
    else:
        curves, study = posterior.surface.curves, posterior.surface.studies[position]
        own = spreads**2 / (spreads**2 + curves.error[study] ** 2)
        centres = centres + own * (curves.estimate[study] - centres)
        variances = (1 - own) ** 2 * variances + own * curves.error[study] ** 2
    centres = scale.inverse(centres)
    widths = np.sqrt(variances) / np.exp(scale.log_slope(centres))
    widths = np.minimum(widths, 1) if scale.is_bounded else widths
    narrowest = widths.argmin()
    lower, upper = (centres - 7 * widths).min(), (centres + 7 * widths).max()
    return Lattice.over(lower, centres[narrowest], 3 * widths[narrowest], upper, 0.14)
