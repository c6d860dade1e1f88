"""The posterior's mean and spread: their marginals, and evenly spread points of both."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from likelier.core.arrays import Bools, Floats
from likelier.core.joint import many_quantiles
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import GridMarginal, Marginal, Moments
from likelier.core.priors import Point, Prior, RiskPrior
from likelier.core.transforms import EXP, ScalarFunction
from likelier.inference.hierarchical.posterior import ROUGH, RandomEffectsPosterior, integrate
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.quadrature.chebyshev import (
    DEPTH,
    ChebyshevIntervals,
    enclose_mass,
    mode_and_width,
)
from likelier.inference.quadrature.sinh_grid import SinhGrid, held_range, tabulate

_FAR_TAIL = math.log(1e-6)  # the grid ends at about 1e-9, so a smaller tail would lose digits
_LARGEST_LOG = 700.0  # of a floating-point number, nearly
_MOMENTS = 5e-4  # the tolerance for one that lies in the far tail, which three digits describe
EDGE_SHARE = 1e-4  # of a moment, that the last nodes may hold for it to count as converged

_SCORES = np.linspace(-5, 5, 201)  # further out than any of 200,000 points
_FINE = np.linspace(-1, 1, 513) * (1 - 1e-9)  # for the trapezoid rule to give 1e-5


def mean_marginal(posterior: RandomEffectsPosterior) -> Marginal:
    free = free_mean_marginal(posterior)
    return free.transform(posterior.mean) if posterior.mean.is_bounded else free


def free_mean_marginal(posterior: RandomEffectsPosterior) -> Marginal:
    """The mean on its unconstrained scale, which for a risk is the log odds."""
    columns, log_mass = posterior.columns, posterior.log_marginal_mass(axis=0)
    held = held_range(log_mass, DEPTH + 1)
    nodes, log_density = columns.x[held], (log_mass - columns.log_weights)[held]
    if isinstance(posterior.mean.prior, RiskPrior):
        return GridMarginal(nodes, log_density)
    return _Mean(nodes, log_density, posterior)


def spread_marginal(posterior: RandomEffectsPosterior) -> Marginal:
    degrees = len(posterior.studies) - (0 if posterior.mean.prior.proper else 1)
    log_mass = posterior.log_marginal_mass(axis=1)
    return tabulated_spread(posterior.spread, posterior.rows, log_mass, degrees)


def tabulated_spread(
    spread: Unconstrained, rows: SinhGrid, log_mass: Floats, degrees: int
) -> Marginal:
    """Far out, the likelihood falls as the spread to the power -`degrees`.

    That is the number of studies, less one for each mean or slope with a flat prior.
    """
    held = held_range(log_mass, 2 * DEPTH)
    free = GridMarginal(rows.x[held], (log_mass - rows.log_weights)[held])
    if spread.upper == math.inf and not spread.prior.tail_rate:
        prior_power = -np.diff(spread.prior.logpdf([1e8, 1e9]))[0] / math.log(10)
        free.tail_rates = math.inf, round(degrees + prior_power - 1, 3)
    return free.transform(EXP if (spread.lower, spread.upper) == (0, math.inf) else spread)


class TabulatedMarginal(GridMarginal):
    """Gives a moment only where the grid is wide enough to hold it."""

    def __init__(
        self,
        nodes: Floats,
        log_density: Floats,
        tail_rates: tuple[float, float] = (math.inf, math.inf),
    ) -> None:
        super().__init__(nodes, log_density, tail_rates=tail_rates)
        steps = np.array([nodes[1] - nodes[0], nodes[-1] - nodes[-2]])
        self._ends = nodes[[0, -1]]
        self._end_masses = log_density[[0, -1]] + np.log(steps) - self.log_mass

    def moments_of(self, function: ScalarFunction) -> Moments:
        mean, variance = moments = super().moments_of(function)
        if not any(function.growth):
            return moments
        with np.errstate(all="ignore"):
            log_ends = np.log(function.forward(self._ends))
            limits = np.log(EDGE_SHARE * np.array([mean, variance + mean * mean]))
        if not (self._end_masses + log_ends).max() < limits[0]:
            return Moments(math.inf, math.inf)
        holds_variance = (self._end_masses + 2 * log_ends).max() < limits[1]
        return moments if holds_variance else Moments(mean, math.inf)


class _Mean(TabulatedMarginal):
    """What lies beyond the grid, a far tail or a ratio's moment, gets an integral of its own."""

    def __init__(
        self, nodes: Floats, log_density: Floats, posterior: RandomEffectsPosterior
    ) -> None:
        prior = posterior.mean.prior
        # The likelihood falls faster than exponentially only if large spreads are ruled out.
        rate = math.inf if posterior.spread.prior.tail_rate == math.inf else prior.tail_rate
        super().__init__(nodes, log_density, (rate, rate))
        self.posterior = posterior

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        tails = super().log_tail(x, upper)
        if x.size <= 2:  # a question about one value; a curve of many takes the grid's estimate
            for i in np.flatnonzero(tails < _FAR_TAIL):
                tails[i] = self._log_far_tail(float(x[i]), bool(upper[i]), tails[i])
        return tails

    def moments_of(self, function: ScalarFunction) -> Moments:
        moments = super().moments_of(function)
        if function != EXP or moments.variance < math.inf:
            return moments
        first = math.log(moments.mean) if 0 < moments.mean < math.inf else self._log_ratio_moment(1)
        return from_log_moments(first, self._log_ratio_moment(2)) if first < math.inf else moments

    def _log_ratio_moment(self, order: int) -> float:
        whole, prior = self.posterior, self.posterior.mean.prior
        # With a vague prior and room for any spread, the moment is astronomical if it exists.
        is_vague = prior.logpdf(60.0) + 60 * order > 0
        if prior.tail_rate <= order or (is_vague and whole.spread.prior.tail_rate < math.inf):
            return math.inf
        # So it is if ratios too large to hold have a share in it, and they are slow to integrate.
        if prior.logpdf(_LARGEST_LOG) + _LARGEST_LOG * order > 0:
            beyond = self._log_far_tail(_LARGEST_LOG, True, -math.inf)
            if beyond + _LARGEST_LOG * order > -DEPTH:
                return math.inf
        tilted = whole.refit(_Reweighted(prior, tilt=order), only_mean=True, tolerance=_MOMENTS)
        return tilted.log_evidence - whole.log_evidence

    def _log_far_tail(self, x: float, upper: bool, estimate: float) -> float:
        if abs(x - self.nodes[0]) > 1e6 * np.ptp(self.nodes):
            return estimate  # too remote to tell its neighbours apart; the answer is 0 either way
        whole = self.posterior
        cut, (lowest, highest) = float(whole.mean.forward(np.asarray(x))), whole.mean.prior.support
        if not lowest < cut < highest:
            return estimate
        limits = (cut, highest) if upper else (lowest, cut)
        table, prior = (
            whole.table,
            _Reweighted(whole.mean.prior, limits),
        )
        part = integrate(
            table.likelihoods,
            prior,
            whole.spread.prior,
            table.studies,
            ROUGH,
        )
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

    @property
    def components(self) -> tuple[tuple[float, Prior], ...]:
        return tuple((weight, replace(self, prior=part)) for weight, part in self.prior.components)

    def _logpdf(self, x: Floats) -> Floats:
        return self.prior.logpdf(x) + self.tilt * x

    def _quantile(self, p: Floats) -> Floats:
        return self.prior.quantile(p)


def from_log_moments(first: float, second: float) -> Moments:
    with np.errstate(over="ignore"):
        mean = float(np.exp(first))
        if math.inf in (mean, second):
            return Moments(mean, math.inf)
        return Moments(mean, float(mean * mean * np.expm1(second - 2 * first)))


@dataclass(frozen=True, eq=False)
class SharedMean:
    """Several sets of studies that have one mean risk between them, and each its own spread."""

    posteriors: tuple[RandomEffectsPosterior, ...]
    _log_likelihoods: dict[float, float] = field(default_factory=dict)

    def log_evidence(self, prior: RiskPrior) -> float:
        mean = Unconstrained.of(prior)
        grid, (y,) = tabulate(partial(self._log_density, mean), self._grid, mean.limits)
        return float(log_sum_exp(y + grid.log_weights))

    @cached_property
    def _grid(self) -> SinhGrid:
        """One start for every prior, so that they share their nodes."""
        mean = self.posteriors[0].mean
        ends = np.array([free_mean_marginal(posterior).interval() for posterior in self.posteriors])
        centre, reach = ends.mean(keepdims=True)[0], np.ptp(ends, keepdims=True)[0]
        start = ChebyshevIntervals(centre - 2 * reach, centre, reach / 2, centre + 2 * reach)
        held, x, y = enclose_mass(
            lambda _, x: self._log_density(mean, x[0]), start, 15, mean.limits
        )
        (mode,), (width,) = mode_and_width(x, y)
        return SinhGrid.over(held.lower[0], mode, 3 * width, held.upper[0], 0.17)

    def _log_density(self, mean: Unconstrained, x: Floats) -> Floats:
        # Nearer to 0 or 1 than this, no count can tell one risk from another.
        risks = mean.forward(np.clip(x, -40, 36)).tolist()
        return (np.array([*map(self._log_likelihood, risks)]) + mean.log_prior(x))[None]

    def _log_likelihood(self, risk: float) -> float:
        if risk not in self._log_likelihoods:
            fixed = (posterior.refit(Point(risk)) for posterior in self.posteriors)
            self._log_likelihoods[risk] = sum(each.log_evidence for each in fixed)
        return self._log_likelihoods[risk]


def mean_and_spread(
    posterior: RandomEffectsPosterior, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """The posterior's points that correspond to these points of the unit square."""
    if posterior.spread.is_fixed:
        means = many_quantiles(mean_marginal(posterior), first)
        return means, np.full_like(means, posterior.spreads[0])
    spreads = many_quantiles(spread_marginal(posterior), first)
    x = fine_nodes(posterior.table.intervals)
    table = posterior.mean.forward(quantile_table(x, posterior.log_rows(posterior.table.total, x)))
    return conditional_quantiles(posterior.spreads, table, spreads, second), spreads


def fine_nodes(intervals: ChebyshevIntervals) -> Floats:
    return intervals.at(_FINE)


def quantile_table(x: Floats, log_density: Floats) -> Floats:
    """The quantiles of each row's density, at fixed normal scores."""
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    cumulative = (np.diff(x) * (density[:, 1:] + density[:, :-1])).cumsum(axis=1)
    scores = ndtri(np.clip(cumulative / cumulative[:, -1:], 1e-15, 1 - 1e-15))
    return np.array([np.interp(_SCORES, row, at) for row, at in zip(scores, x[:, 1:], strict=True)])


def conditional_quantiles(nodes: Floats, table: Floats, given: Floats, p: Floats) -> Floats:
    """Interpolate a quantile table, whose rows stand for `nodes`, at each value `given` and p."""
    row = np.interp(given, nodes, np.arange(nodes.size)).clip(max=nodes.size - 1 - 1e-9)
    column = np.interp(ndtri(p), _SCORES[[0, -1]], [0, _SCORES.size - 1 - 1e-9])
    i, j = row.astype(np.int64), column.astype(np.int64)
    down, across = row - i, column - j
    before, after = ((1 - across) * table[r, j] + across * table[r, j + 1] for r in (i, i + 1))
    return (1 - down) * before + down * after
