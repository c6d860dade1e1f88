"""Importance sampling of a logistic model with one normal intercept for each group, as in (1|site).

Given the coefficients and the sd between groups, the groups are independent, so their intercepts
are integrated out one by one. That is done in two ways, which must differ.

The proposal needs a smooth function with derivatives, and gets it by adaptive Gauss-Hermite
quadrature (Liu and Pierce 1994). Its errors cost draws, never accuracy.

The weights need no bias. Each integral is estimated on a few evenly spaced quantiles of a wide
distribution, all shifted by one random amount. That is unbiased, as plain Monte Carlo is, and
converges as fast as the trapezoid rule does on a smooth bump. One of the nodes, picked by its share
of the integral, is the draw of the intercept. So the weights are valid for all the parameters
together however few the nodes are, and too few show as a loss of effective draws.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import HALF_LOG_TWO_PI, log_normal_density, log_sum_exp
from likelier.core.priors import Prior
from likelier.inference.glm.draws import GroupDraws, RegressionDraws
from likelier.inference.glm.posterior import CoefficientPosterior, CoefficientPriors
from likelier.inference.importance import StudentProposal, WeightedDraws, sample_until_accurate
from likelier.inference.likelihood import Binomials, LogisticLikelihood
from likelier.inference.newton import (
    Expansion,
    LaplaceApproximation,
    find_scalar_modes,
    laplace_approximation,
)
from likelier.inference.quadrature.gauss_hermite import gauss_hermite

# Of the Gauss-Hermite rule: enough for a proposal, even from a group with no events.
HERMITE_NODES = 11

# Falls in log density from the highest knot: the most to its neighbours, and the least to the ends.
NEAR, FAR = 2.0, 14.0
# Beyond this a normal probability rounds to 1.
MAX_SCORE = 8
# Room for every whole score, and for halving the gaps at the top some twenty times.
MAX_KNOTS = 60
# Near the top, the density then changes by about an eighth from cell to cell.
CELLS_BETWEEN_KNOTS = 16
# Keeps 1 / sd^2 finite under priors that pile up at 0, and is no different from 0.
SMALLEST_SD = 1e-50
# A last Newton step of half a posterior sd is close enough for a proposal.
KNOT_TOLERANCE = 0.25

# Each about half as many again as the last.
NODE_COUNTS = (2, 3, 4, 6, 9, 14, 20)
# The variance that the nodes may add to a log weight, which is about the share of draws it costs.
MAX_NOISE = 0.05
TRIAL_SHIFTS = np.array([0.05, 0.3, 0.55, 0.8])


def sample_random_intercepts(
    posterior: CoefficientPosterior,
    codes: Ints,
    sd_prior: Prior,
    rng: np.random.Generator,
    count: int | None,
) -> tuple[WeightedDraws, RegressionDraws]:
    """The weighted coordinates, which may not be `reliable`, and the draws that they stand for."""
    assert isinstance(posterior.likelihood, LogisticLikelihood)
    data = GroupedRows.of(posterior.likelihood, codes)
    whitening = Whitening.fitted_to(data, posterior, sd_prior)
    weigher = _Weigher(data, posterior.priors, whitening, _node_count(data, whitening), rng)
    size = len(posterior.priors.centre) + 1
    proposal = StudentProposal.like_normal(np.zeros(size), np.eye(size))
    weighted = sample_until_accurate(proposal, weigher.weigh, rng, count, size + len(data.groups))
    coefficients, sds, _ = whitening.place(weighted.draws)
    effects = np.vstack([weighted.placed, sds * rng.standard_normal(len(sds))])
    group = GroupDraws(effects[None], sds[None], np.zeros((0, len(sds))))
    return weighted, RegressionDraws(coefficients, weighted.weights, 0, (group,))


@dataclass(frozen=True)
class GroupNormals:
    """A normal stand-in for each group's likelihood of its intercept u, whose log is

    u * (pull - coupling @ coefficients) - information * u^2 / 2.
    """

    information: Floats
    pull: Floats
    coupling: Floats

    def posterior(self, coefficients: Floats, sd: Floats | float, groups: int | slice) -> Floats:
        """The mean and sd of the intercepts of `groups`."""
        variance = 1 / (self.information[groups] + sd**-2)
        mean = (self.pull[groups] - self.coupling[groups] @ coefficients) * variance
        return np.array([mean, np.sqrt(variance)])


@dataclass(frozen=True)
class _InterceptDensities:
    """The log density of each group's intercept. The groups' rows lie in runs of `sizes`."""

    counts: Binomials
    logits: Floats
    sizes: Ints
    precision: float
    bend: ClassVar[float] = 1.0

    def take(self, index: Ints) -> "_InterceptDensities":
        rows = np.flatnonzero(np.repeat(np.bincount(index, minlength=len(self.sizes)), self.sizes))
        return _InterceptDensities(
            self.counts.take(rows), self.logits[rows], self.sizes[index], self.precision
        )

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        rows = self.counts.derivatives(self.logits + np.repeat(x, self.sizes))
        value, score, information = np.add.reduceat(rows, self.sizes.cumsum() - self.sizes, axis=1)
        pull = self.precision * x
        return value - pull * x / 2, score - pull, information + self.precision


@dataclass(frozen=True)
class GroupedRows:
    """Rows in order of their groups, which are numbered from 0 by `codes`."""

    data: LogisticLikelihood
    codes: Ints

    @classmethod
    def of(cls, data: LogisticLikelihood, codes: Ints) -> "GroupedRows":
        order = np.argsort(codes, kind="stable")
        return cls(replace(data.of_rows(order), constant=data.constant), codes[order])

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.codes, prepend=-1))

    @cached_property
    def groups(self) -> list[LogisticLikelihood]:
        limits = pairwise([*self.starts, len(self.codes)])
        return [self.data.of_rows(slice(*limit)) for limit in limits]

    def log_joint(self, coefficients: Floats, sd: float, nodes: Floats) -> Floats:
        """Each group's log likelihood and log prior, at intercepts shaped (node, group).

        The normal's constant, log(2 pi) / 2, is left out.
        """
        logits = self.data.x @ coefficients + self.data.offset + nodes[:, self.codes]
        return self._totals(self.data.counts.value(logits)) - np.square(nodes / sd) / 2 - np.log(sd)

    def expand(
        self, coefficients: Floats, sd: float, near: GroupNormals | None
    ) -> tuple[Expansion, GroupNormals]:
        """By adaptive Gauss-Hermite quadrature. `near` is from a point nearby, if there is one.

        The information is that of the normal stand-ins: a little too high, but never negative.
        """
        x, counts = self.data.x, self.data.counts
        logits = x @ coefficients + self.data.offset
        sizes = np.bincount(self.codes)
        densities = _InterceptDensities(counts, logits, sizes, sd**-2)
        start = near.posterior(coefficients, sd, slice(None))[0] if near else np.zeros(len(sizes))
        modes, spreads = find_scalar_modes(densities, start)
        nodes, log_weights = gauss_hermite(modes, spreads, HERMITE_NODES)
        terms = self.log_joint(coefficients, sd, nodes)
        terms += log_weights - HALF_LOG_TWO_PI
        integrals = log_sum_exp(terms, axis=0)
        shares = np.exp(terms - integrals)

        at_nodes = counts.slopes(logits + nodes[:, self.codes])
        by_row = shares[:, self.codes]
        residuals, weights = ((by_row * each).sum(axis=0) for each in at_nodes)
        information, coupling = self._totals(weights), self._totals(x.T * weights).T
        means, precisions = (shares * nodes).sum(axis=0), information + sd**-2
        follow = coupling / precisions[:, None]
        # Exact integrals would leave no slope in an intercept; what is left is quadrature's error.
        slopes = self._totals(residuals) - means / sd**2
        expansion = Expansion(
            self.data.constant + float(integrals.sum()),
            residuals @ x - slopes @ follow,
            (x.T * weights) @ x - coupling.T @ follow,
        )
        pull = means * precisions + coupling @ coefficients
        return expansion, GroupNormals(information, pull, coupling)

    def _totals(self, rows: Floats) -> Floats:
        """Sums within each group, along the last axis."""
        return np.add.reduceat(rows, self.starts, axis=-1)


def sd_at(prior: Prior, score: Floats | float) -> Floats:
    return np.maximum(prior.quantile(ndtr(score)), SMALLEST_SD)


@dataclass(frozen=True)
class Knot:
    """The posterior of the coefficients, and of the groups' intercepts, at one sd."""

    score: float
    laplace: LaplaceApproximation
    normals: GroupNormals

    @property
    def log_density(self) -> float:
        return self.laplace.log_evidence - self.score**2 / 2


@dataclass(frozen=True)
class Whitening:
    """Coordinates in which the coefficients and the sd between groups are nearly standard normal.

    The sd is measured by its normal score under its prior, so that every prior looks the same. At a
    few scores, the `knots`, which are in order, Laplace's approximation gives the coefficients'
    centre, spread and evidence. Between knots these are interpolated, which follows the funnel that
    few groups make.
    """

    knots: list[Knot]
    sd_prior: Prior

    @classmethod
    def fitted_to(
        cls, data: GroupedRows, posterior: CoefficientPosterior, sd_prior: Prior
    ) -> "Whitening":
        def knot_at(score: float, nearest: Knot | None) -> Knot:
            sd, normals = float(sd_at(sd_prior, score)), [nearest.normals] if nearest else []

            def expand(point: Floats) -> Expansion:
                likelihood, found = data.expand(point, sd, normals[-1] if normals else None)
                normals.append(found)
                return posterior.priors.add_to(likelihood, point)

            laplace = laplace_approximation(
                expand,
                (nearest or posterior).laplace.mode,
                reach=lambda step: np.abs(data.data.x @ step).max(),
                tolerance=KNOT_TOLERANCE,
                failure=f"no peak was found at an sd between groups of {sd:.2g}",
            )
            return Knot(score, laplace, normals[-1])

        knots = [knot_at(0.0, None)]
        while (score := _next_score(knots)) is not None:
            if abs(score) > MAX_SCORE or len(knots) > MAX_KNOTS:
                raise NumericalError("the sd between groups lies far out in its prior")
            nearest = min(knots, key=lambda knot: abs(knot.score - score))
            knots = sorted([*knots, knot_at(score, nearest)], key=lambda k: k.score)
        return cls(knots, sd_prior)

    @property
    def highest(self) -> Knot:
        return max(self.knots, key=lambda knot: knot.log_density)

    def place(self, white: Floats) -> tuple[Floats, Floats, Floats]:
        """Coefficients and sds, from rows of coordinates with that of the sd last.

        Also the log of the sd's prior density times the Jacobian.
        """
        edges, below = self._cells
        shares = ndtr(white[:, -1])
        scores = np.interp(shares, below, edges)
        cells = np.searchsorted(below[1:-1], shares)
        log_factor = log_normal_density(scores) + log_normal_density(white[:, -1])
        log_factor += np.log(np.diff(edges)[cells] / np.diff(below)[cells])

        coefficients, diagonals = np.zeros((2, *white[:, :-1].T.shape))
        for knot, only in zip(self.knots, np.eye(len(self.knots)), strict=True):
            nearness = np.interp(scores, [each.score for each in self.knots], only)
            (near,), normal = np.nonzero(nearness), knot.laplace
            moved = normal.mode[:, None] + normal.root @ white[near, :-1].T
            coefficients[:, near] += nearness[near] * moved
            diagonals[:, near] += nearness[near] * np.diag(normal.root)[:, None]
        log_factor += np.log(diagonals).sum(axis=0)
        return coefficients, sd_at(self.sd_prior, scores), log_factor

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        """A histogram of the score's posterior: the edges, and the probability below each."""
        scores = [knot.score for knot in self.knots]
        edges = np.unique(
            [np.linspace(*ends, CELLS_BETWEEN_KNOTS + 1) for ends in pairwise(scores)]
        )
        middles = (edges[:-1] + edges[1:]) / 2
        evidence = np.interp(middles, scores, [knot.laplace.log_evidence for knot in self.knots])
        log_density = evidence - middles**2 / 2
        mass = np.exp(log_density - log_density.max()) * np.diff(edges)
        below = np.r_[0, np.cumsum(mass + 1e-12 * mass.sum())]  # so that no cell rounds to empty
        return edges, below / below[-1]


def _next_score(knots: list[Knot]) -> float | None:
    """Where a knot is still needed: outwards until both ends are negligible, then round the top."""
    top = max(range(len(knots)), key=lambda k: knots[k].log_density)
    falls = [knots[top].log_density - knot.log_density for knot in knots]
    if falls[0] < FAR:
        return knots[0].score - 1
    if falls[-1] < FAR:
        return knots[-1].score + 1
    for neighbour in (top - 1, top + 1):
        if falls[neighbour] > NEAR:
            return (knots[top].score + knots[neighbour].score) / 2
    return None


def _nodes(count: int, shifts: Floats) -> tuple[Floats, Floats]:
    """Logistic quantiles shaped (node, shift), and their log weights, for a bump of sd 1."""
    scale = 0.9 * count ** (1 / 3)  # near the best for a normal bump, from 2 to 20 nodes
    below, above = np.arange(count)[:, None] + shifts, np.arange(count, 0, -1)[:, None] - shifts
    log_below, log_above = np.log(below, dtype=np.float32), np.log(above, dtype=np.float32)
    return scale * (log_below - log_above), float(np.log(scale * count)) - log_below - log_above


def _node_count(data: GroupedRows, whitening: Whitening) -> int:
    """The fewest nodes whose result hardly depends on the shift, at the top of the posterior."""
    knot = whitening.highest
    sd = sd_at(whitening.sd_prior, knot.score)
    means, spreads = knot.normals.posterior(knot.laplace.mode, sd, slice(None))
    for count in NODE_COUNTS:
        nodes, log_weights = _nodes(count, TRIAL_SHIFTS)
        estimates = [
            log_sum_exp(
                data.log_joint(knot.laplace.mode, float(sd), means + spreads * z) + w, axis=0
            )
            for z, w in zip(nodes.T[..., None], log_weights.T[..., None], strict=True)
        ]
        if np.var(estimates, axis=0).sum() < MAX_NOISE:
            break
    return count


@dataclass(frozen=True)
class _Weigher:
    data: GroupedRows
    priors: CoefficientPriors
    whitening: Whitening
    nodes: int
    rng: np.random.Generator

    def weigh(self, white: Floats, log_proposal: Floats) -> WeightedDraws:
        coefficients, sds, log_factor = self.whitening.place(white)
        log_weights = self.priors.logpdf(coefficients.T) + log_factor - log_proposal
        log_weights += self.data.data.constant
        log_weights -= len(self.data.groups) * (np.log(sds) + HALF_LOG_TWO_PI)
        normals, draws = self.whitening.highest.normals, np.arange(len(sds))
        effects = np.empty((len(self.data.groups), len(sds)))
        with_offset = np.vstack([coefficients, np.ones(len(sds))])
        for j, group in enumerate(self.data.groups):
            means, spreads = normals.posterior(coefficients, sds, j)
            standard, terms = _nodes(self.nodes, self.rng.random(len(sds)))
            nodes = means + spreads * standard
            terms = terms + group.at_intercepts(with_offset, nodes) - np.square(nodes / sds) / 2
            top = terms.max(axis=0)
            running = np.exp(terms - top, dtype=np.float32)
            for k in range(1, self.nodes):  # NumPy's cumsum is slow along the first axis
                running[k] += running[k - 1]
            log_weights += top + np.log(spreads * running[-1])
            picked = (running < self.rng.random(len(sds)) * running[-1]).sum(axis=0)
            effects[j] = nodes[picked, draws]
        return WeightedDraws(white, log_weights, log_weights, effects)
