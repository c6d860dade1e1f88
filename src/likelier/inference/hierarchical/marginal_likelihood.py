"""The studies' log marginal likelihood of the population's mean, at each of several spreads.

Each row is one spread. It has an interval of its own, because the mean is known far better when the
spread is small; there the log likelihood is nearly a parabola, so a few Chebyshev nodes fix it.
The priors are no part of it, so another prior needs new integrals only where an interval must move.
A normal approximation to every study says where to begin.
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import log_ndtr, ndtr

from likelier.core.arrays import Floats, Ints, middle_value
from likelier.core.priors import Normal, Prior
from likelier.inference.hierarchical.likelihoods import (
    NormalLikelihoods,
    RiskLikelihoods,
    StudyLikelihoods,
    log_marginals,
)
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.quadrature.chebyshev import (
    DEPTH,
    SCALE_IN_SDS,
    ChebyshevIntervals,
    chebyshev_transform,
    enclose_mass,
    mode_and_width,
)
from likelier.inference.quadrature.sinh_grid import SinhGrid, held_range

_MANY = 10  # studies, from which the biases of their usual estimates outgrow the pooled error
_SCAN_NODES = 65  # over 27 log units of the spread: no gap is much over one unit
_ROW_STEP = 0.17  # gives about 30 rows, which most posteriors never need to refine
_REACH = 8.5  # sds on either side of a row's centre: 6.3 reach DEPTH, and the rest allow for a miss
# The nearest that nodes close in on a cusp, in sds of the posterior. What they round off holds
# about 1e-6 of the probability.
CUSP_SCALE = 3e-3
_TAIL_SCAN = 3 * np.sinh(np.linspace(-3.2, 3.2, 65))  # sds, to 37 in steps of a tenth
_OWN_NODES = ndtr(np.arange(-7.0, 8))  # quantiles of a prior, one sd apart


@dataclass(frozen=True, eq=False)
class MarginalLikelihood:
    """`nodes` and the log likelihood there, `total`, are shaped (row, node)."""

    likelihoods: StudyLikelihoods
    studies: Ints
    mean: Unconstrained
    spreads: Floats
    intervals: ChebyshevIntervals
    nodes: Floats
    total: Floats

    def _with(self, shares: Floats | None, **changes: Any) -> Self:
        """A changed table, which need not work out its `shares` again if they are given."""
        table = replace(self, **changes)
        if shares is not None:
            vars(table)["shares"] = shares
        return table

    @property
    def _known_shares(self) -> Floats | None:
        return vars(self).get("shares")

    @classmethod
    def build(
        cls,
        likelihoods: StudyLikelihoods,
        studies: Ints,
        mean: Unconstrained,
        spreads: Floats,
        intervals: ChebyshevIntervals,
        size: int,
    ) -> Self:
        """Tabulate at `size` nodes a row, starting from a guess at the intervals."""
        intervals = _on_cusp(intervals, spreads, cusp_of(likelihoods, studies, mean), mean)
        nodes = intervals.nodes(size)
        shares = log_marginals(likelihoods, studies, mean.forward(nodes), spreads)
        table = cls(likelihoods, studies, mean, spreads, intervals, nodes, shares.sum(axis=0))
        return table._with(shares).under(mean)

    @property
    def size(self) -> int:
        return self.nodes.shape[1]

    @property
    def cusp(self) -> float:
        return cusp_of(self.likelihoods, self.studies, self.mean)

    @cached_property
    def shares(self) -> Floats:
        """Each study's part of `total`, shaped (study, row, node)."""
        return self._shares_at(self.nodes, self.spreads)

    @cached_property
    def log_density(self) -> Floats:
        """`total`, with the prior of the mean."""
        return self.total + self.mean.log_prior(self.nodes)

    def under(self, mean: Unconstrained) -> Self:
        """With each interval moved, where it must be, to hold the posterior under this prior."""
        table = self if mean is self.mean else self._with(self._known_shares, mean=mean)
        if mean.is_fixed:
            return table
        if len(components := mean.prior.components) > 1:
            return table._spanning([self.under(replace(mean, prior=p)) for _, p in components])
        moves: list[tuple[Ints, Floats]] = []

        def log_density(rows: Ints, x: Floats) -> Floats:
            moves.append((rows, self._shares_at(x, self.spreads[rows])))
            return moves[-1][1].sum(axis=0) + mean.log_prior(x)

        def recentre(rows: Ints, moved: ChebyshevIntervals) -> ChebyshevIntervals:
            return _on_cusp(moved, self.spreads[rows], self.cusp, mean)

        known = self.nodes, table.log_density
        intervals, nodes, _ = enclose_mass(
            log_density, self.intervals, self.size, mean.limits, known, recentre
        )
        if not moves:
            return table
        total, shares = self.total.copy(), copy(self._known_shares)
        for rows, moved in moves:
            total[rows] = moved.sum(axis=0)
            if shares is not None:
                shares[:, rows] = moved
        return table._with(shares, intervals=intervals, nodes=nodes, total=total)

    def _spanning(self, parts: list[Self]) -> Self:
        """For a mixture prior, whose posterior may have a peak for each of these tables."""
        lower, centre, scale, upper = np.stack([p.intervals.as_array() for p in parts], axis=1)
        lower, upper = lower.min(axis=0), upper.max(axis=0)
        if (lower == self.intervals.lower).all() and (upper == self.intervals.upper).all():
            return self
        widest = scale.argmax(axis=0), np.arange(self.spreads.size)
        intervals = ChebyshevIntervals(lower, centre[widest], scale[widest], upper)
        intervals = _on_cusp(intervals, self.spreads, self.cusp, self.mean)
        nodes = intervals.nodes(self.size)
        shares = self._shares_at(nodes, self.spreads)
        return self._with(shares, intervals=intervals, nodes=nodes, total=shares.sum(axis=0))

    def peaks(self) -> Floats:
        """Roughly, the centre, width and log mass in each row under each part of the prior.

        They are shaped (3, part, row). A narrow part may lie between two nodes, so it adds its own.
        """
        components, found = self.mean.prior.components, []
        for weight, prior in components:
            x, y = self.nodes, self.log_density
            if len(components) > 1:
                own = self.mean.inverse(prior.quantile(_OWN_NODES))
                x = np.hstack([x, np.clip(own, x[:, 1:2], x[:, -2:-1])])
                y = np.hstack(
                    [self.total, self.interpolate(self.total, x[:, self.size :], np.s_[:])]
                )
                y += replace(self.mean, prior=prior).log_prior(x) + math.log(weight)
                x, y = (np.take_along_axis(each, x.argsort(axis=1), 1) for each in (x, y))
            centre, width = (
                (x[:, 0], np.ones(len(x))) if self.mean.is_fixed else mode_and_width(x, y)
            )
            found.append([centre, width, y.max(axis=1) + np.log(width)])
        return np.array(found).swapaxes(0, 1)

    def without(self, positions: Ints) -> Self:
        """Without the studies at these positions."""
        total = self.total - self.shares[positions].sum(axis=0)
        rest = replace(self, studies=np.delete(self.studies, positions), total=total)
        return rest.under(self.mean)

    def rows(self, index: Ints | slice) -> Self:
        return self._with(
            None if self._known_shares is None else self.shares[:, index],
            spreads=self.spreads[index],
            intervals=self.intervals.take(index),
            nodes=self.nodes[index],
            total=self.total[index],
        )

    def joined(self, other: Self, order: Ints) -> Self:
        """The rows of both, arranged in this order."""
        return self._with(
            None if self._known_shares is None else np.hstack([self.shares, other.shares]),
            spreads=np.concatenate([self.spreads, other.spreads]),
            intervals=ChebyshevIntervals(
                *np.hstack([self.intervals.as_array(), other.intervals.as_array()])
            ),
            nodes=np.concatenate([self.nodes, other.nodes]),
            total=np.concatenate([self.total, other.total]),
        ).rows(order)

    def with_more_nodes(self) -> Self:
        nodes = self.intervals.nodes(2 * self.size - 1)
        added = self._shares_at(nodes[:, 1::2], self.spreads)
        return self._with(
            None if self._known_shares is None else _interleaved(self.shares, added),
            nodes=nodes,
            total=_interleaved(self.total, added.sum(axis=0)),
        )

    def with_finer_likelihoods(self) -> Self:
        finer = replace(self, likelihoods=self.likelihoods.refined())
        return finer._with(finer.shares, total=finer.shares.sum(axis=0))

    def interpolate(self, table: Floats, x: Floats, rows: Ints | slice) -> Floats:
        """The polynomials through `table` (..., row, node) at x (row, point); -inf beyond them."""
        if self.mean.is_fixed:
            return table[..., rows, :]
        z = self.intervals.position(x, rows)
        inside = np.abs(z) <= 1
        basis = chebvander(np.where(inside, z, 0), self.size - 1).swapaxes(1, 2)
        stack = table[..., rows, :] @ chebyshev_transform(self.size)
        values = (stack.reshape(-1, *stack.shape[-2:]).swapaxes(0, 1) @ basis).swapaxes(0, 1)
        values += np.where(inside, 0, -np.inf)
        return values.reshape(*stack.shape[:-1], -1)

    def interpolation_errors(self) -> Floats:
        """For each row, the size of the last terms of its Chebyshev series."""
        if self.mean.is_fixed:
            return np.zeros(self.spreads.size)
        centred = self.total - self.total.max(axis=1, keepdims=True)
        # Beside a cusp or a cliff the terms fall slowly, and two would say too little of the rest.
        last = max(self.size // 12, 2) if self.likelihoods.may_have_cliffs else 2
        return np.abs(centred @ chebyshev_transform(self.size)[:, -last:]).sum(axis=1)

    def _shares_at(self, x: Floats, spreads: Floats) -> Floats:
        return log_marginals(self.likelihoods, self.studies, self.mean.forward(x), spreads)


def _interleaved(even: Floats, odd: Floats) -> Floats:
    both = np.empty((*even.shape[:-1], even.shape[-1] + odd.shape[-1]))
    both[..., ::2], both[..., 1::2] = even, odd
    return both


def cusp_of(likelihoods: StudyLikelihoods, studies: Ints, scale: Unconstrained) -> float:
    """Where on this scale any of these studies has a cusp; not finite if there is none."""
    has_cusp = likelihoods.has_cusp[studies].any() and not scale.is_fixed
    return float(scale.inverse(np.zeros(1))[0]) if has_cusp else math.inf


def _on_cusp(
    intervals: ChebyshevIntervals, spreads: Floats, cusp: float, mean: Unconstrained
) -> ChebyshevIntervals:
    """With nodes that close in on the cusp, in the rows whose spread does not smooth it away."""
    if not math.isfinite(cusp):
        return intervals
    blur = spreads / np.exp(mean.log_slope(np.asarray(cusp)))
    scale = np.hypot(1.5 * blur, CUSP_SCALE * intervals.scale / SCALE_IN_SDS)
    is_sharp = (intervals.lower < cusp) & (cusp < intervals.upper) & (scale < intervals.scale)
    return replace(
        intervals,
        centre=np.where(is_sharp, cusp, intervals.centre),
        scale=np.where(is_sharp, scale, intervals.scale),
    )


@dataclass(frozen=True, eq=False)
class NormalApproximation:
    """Every study and the mean's prior taken as normal: a first guess at the posterior."""

    estimate: Floats
    error: Floats
    mean: Unconstrained
    tails: tuple[float, float] = (math.inf, -math.inf)  # where any longer than a normal's end
    length: float = 0.0  # of the range that holds the mean when there is no spread, if known

    @classmethod
    def of(
        cls,
        likelihoods: StudyLikelihoods,
        studies: Ints,
        mean: Unconstrained,
        spread: Unconstrained,
    ) -> "NormalApproximation":
        """With many studies, the small bias of each one's usual estimate would add up to a miss.

        So each is replaced by the normal whose likelihood has the same slope and curvature in the
        mean, near the posterior. The slope in the spread then agrees as well.
        """
        usual = cls(likelihoods.estimate[studies], likelihoods.error[studies], mean)
        if isinstance(likelihoods, NormalLikelihoods | RiskLikelihoods):
            return usual
        if studies.size < _MANY:
            return usual._with_tails(likelihoods, studies)
        tau = np.sqrt(np.maximum([usual.estimate.var() - middle_value(usual.error) ** 2], 0))
        if spread.prior.proper:
            tau = np.clip(tau, *spread.prior.quantile([0.01, 0.999]))
        centre = np.clip(usual._given(tau)[0], mean.lower, mean.upper)
        step = 0.3 * np.hypot(usual.error, tau)
        points = centre + np.array([[-1], [0], [1]]) * step
        below, at, above = likelihoods.log_marginal(studies, points, tau)
        variance = step**2 / np.maximum(2 * at - below - above, 1e-4)
        error = np.sqrt(np.maximum(variance - tau**2, usual.error**2 / 4))
        matched = cls(centre + variance * (above - below) / (2 * step), error, mean)
        return matched._with_tails(likelihoods, studies)

    def _with_tails(self, likelihoods: StudyLikelihoods, studies: Ints) -> "NormalApproximation":
        """Few events give longer tails than a normal's. With no spread they are cheap to find."""
        if self.mean.is_bounded:
            return self
        centre, sd, _ = self._given(np.zeros(1))
        x = centre + sd * _TAIL_SCAN
        y = likelihoods.log_likelihood(studies[:, None], x).sum(axis=0) + self.mean.log_prior(x)
        first, last = _TAIL_SCAN[held_range(y, DEPTH + 5)][[0, -1]]
        lower = centre[0] + sd[0] * first if first < -_REACH else math.inf
        upper = centre[0] + sd[0] * last if last > _REACH else -math.inf
        return replace(self, tails=(lower, upper), length=sd[0] * (last - first))

    def spreads(self, spread: Unconstrained, coarseness: int = 1) -> SinhGrid:
        """Nodes for the spread, on its unconstrained scale."""

        def log_likelihood(spreads: Floats) -> Floats:
            return self._given(spreads)[2]

        return spread_grid(log_likelihood, spread, self.error, _SCAN_NODES, coarseness)

    def intervals(self, spreads: Floats) -> ChebyshevIntervals:
        """An interval for the mean at each spread, on its unconstrained scale."""
        mean = self.mean
        if mean.is_fixed:
            zeros = np.zeros(spreads.size)
            return ChebyshevIntervals(zeros - 1, zeros, zeros + 1, zeros + 1)
        centre, sd, _ = self._given(spreads)
        if not mean.is_bounded:
            lower = np.minimum(centre - _REACH * sd, self.tails[0])
            upper = np.maximum(centre + _REACH * sd, self.tails[1])
            return ChebyshevIntervals(lower, centre, SCALE_IN_SDS * sd, upper)
        # Against a bound the density is exponential, and the narrower the further out its centre.
        outside = np.maximum(np.maximum(mean.lower - centre, centre - mean.upper), 0)
        reach = np.hypot(outside, _REACH * sd) - outside
        sd = sd * sd / (sd + outside)
        margin = np.minimum(sd, (mean.upper - mean.lower) / 3)
        centre = np.clip(centre, mean.lower + margin, mean.upper - margin)
        lower, middle, upper = mean.inverse(centre + np.array([[-1], [0], [1]]) * reach)
        scale = np.minimum(SCALE_IN_SDS * sd * np.exp(-mean.log_slope(middle)), 2)
        lower, upper = np.maximum(lower, middle - 26), np.minimum(upper, middle + 26)
        lower, middle, upper = np.clip([lower, middle, upper], *mean.limits)
        return ChebyshevIntervals(lower, middle, scale, upper)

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


def spread_grid(
    log_likelihood: Callable[[Floats], Floats],
    spread: Unconstrained,
    errors: Floats,
    scan_nodes: int,
    coarseness: float = 1,
) -> SinhGrid:
    """Nodes that hold the spread's posterior, given a rough likelihood and the studies' errors."""
    if spread.is_fixed:
        return SinhGrid.single()

    def log_density(_: Ints, x: Floats) -> Floats:
        return (log_likelihood(spread.forward(x[0])) + spread.log_prior(x[0]))[None]

    middle = spread.prior.quantile(0.5) if spread.prior.proper else np.median(errors)
    start = min(max(float(spread.inverse(np.asarray(middle))), -50.0), 50.0)
    # A density that is level near a spread of 0 falls only as fast as the log of the spread.
    lower, upper = max(start - 24, spread.limits[0]), min(start + 3, spread.limits[1])
    first = ChebyshevIntervals(*np.array([[lower], [start], [1.0], [upper]]))
    _, x, y = enclose_mass(log_density, first, scan_nodes, spread.limits)
    (centre,), (width,) = mode_and_width(x, y)
    held = x[0, held_range(y[0], DEPTH + 3)]
    grid = SinhGrid.over(held[0], centre, min(3 * width, 1.5), held[-1], _ROW_STEP * coarseness)
    # The density can fall by ten log units in the last step, which may then stop well short.
    is_short = np.interp(grid.x[-1], x[0], y[0]) > y.max() - DEPTH
    longer = grid.resized(0, 1)
    return longer if is_short and longer.x[-1] < spread.limits[1] else grid


def like_normal(prior: Prior) -> tuple[float, float]:
    """The centre and precision of a normal with the same quartiles; or one that spans a mixture."""
    if not prior.proper:
        return 0.0, 0.0
    if isinstance(prior, Normal):
        return prior.mean, prior.sd**-2
    if len(prior.components) > 1:
        centres, precisions = np.array([like_normal(part) for _, part in prior.components]).T
        return centres[precisions.argmin()], 1 / (1 / precisions.min() + np.ptp(centres) ** 2)
    first, centre, third = prior.quantile(np.array([0.25, 0.5, 0.75]))
    return centre, (1.349 / (third - first)) ** 2
