"""Importance sampling where only a t prior bounds some coefficients, as under separation.

Their posterior has the prior's tail, which no normal or t at the mode would reach. So each is drawn
as the normal score of its prior. The prior is then standard normal and the likelihood is bounded,
so their weights are too. The other coefficients lie along a ridge that bends, and are drawn from
the normal approximation at the nearest of a few anchors on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_normal_density
from likelier.inference.glm.posterior import (
    CoefficientPosterior,
    CoefficientPriors,
    variational_proposal,
)
from likelier.inference.importance import (
    StudentProposal,
    WeightedDraws,
    even_normal_points,
    sample_until_accurate,
)
from likelier.inference.newton import log_volume

# Anchors for each such coefficient and in all, and the sd of their scores: past most of the draws.
ANCHORS, MAX_ANCHORS, ANCHOR_SD = 12, 96, 1.5
# The sd of the prior that holds a coefficient at an anchor: little beside any likelihood's.
PINNED = 1e-3
# The prior has a millionth of a millionth beyond this score, where logits would lose their digits.
MAX_SCORE = 7.0
# Anchors lie no further out than this, in log odds. Beyond it the ridge is straight.
FURTHEST_ANCHOR = 300.0
# Under priors of the first sd, what the data bound has an sd of a few at most, and the rest tens.
VAGUE_SD, LOOSE_SD = 100.0, 10.0


def long_tailed(posterior: CoefficientPosterior) -> Ints:
    """The coefficients that have a t prior, and that the data leave unbounded."""
    student = posterior.priors.student
    if not student.any():
        return np.flatnonzero(student)
    vague = CoefficientPriors(*np.tile([[0.0], [VAGUE_SD], [np.inf]], len(student)))
    sds = CoefficientPosterior(posterior.likelihood, vague).laplace.sd
    return np.flatnonzero(student & (sds > LOOSE_SD))


def sample_long_tails(
    posterior: CoefficientPosterior, loose: Ints, rng: np.random.Generator, count: int | None
) -> WeightedDraws:
    """`loose` are those coefficients. The draws are coordinates, and `placed` the coefficients."""
    priors, size, first = posterior.priors, len(posterior.priors.centre), len(loose)
    own, rest = priors.of_columns(loose), np.setdiff1d(np.arange(size), loose)
    peak = _scores(own, posterior.laplace.mode[loose])
    points = peak + ANCHOR_SD * even_normal_points(min(ANCHORS * first, MAX_ANCHORS), first).T
    held = _quantiles(own, points).clip(-FURTHEST_ANCHOR, FURTHEST_ANCHOR)
    anchors, points = [_Anchor.at(posterior, loose, rest, x) for x in held], _scores(own, held)

    def weigh(white: Floats, log_proposal: Floats) -> WeightedDraws:
        scores, draws = white[:, :first], np.empty_like(white)
        far = _quantiles(own, scores)
        logs = log_normal_density(scores).sum(axis=1) - own.logpdf(far) - log_proposal
        nearest = (scores @ points.T - np.square(points).sum(axis=1) / 2).argmax(axis=1)
        for k in np.unique(nearest):
            anchor, near = anchors[k], nearest == k
            steps = (far[near] - anchor.centre[loose]) @ anchor.ridge.T
            steps += white[near, first:] @ anchor.across.T
            draws[np.ix_(near, loose)] = far[near]
            draws[np.ix_(near, rest)] = anchor.centre[rest] + steps
            logs[near] += log_volume(anchor.across)
            logs[near] += posterior.likelihood.at(draws[near], anchor.centre)
        logs += priors.logpdf(draws)
        return WeightedDraws(white, logs, logs, draws.T)

    start = StudentProposal.like_normal(np.r_[peak, np.zeros(len(rest))], np.eye(size))
    return sample_until_accurate(start, weigh, rng, count, 2 * size)


@dataclass(frozen=True)
class _Anchor:
    """The other coefficients' regression on the loose ones, and the root of what that leaves."""

    centre: Floats
    ridge: Floats
    across: Floats

    @classmethod
    def at(
        cls, posterior: CoefficientPosterior, loose: Ints, rest: Ints, values: Floats
    ) -> "_Anchor":
        pinned = posterior.priors.of_columns(np.arange(len(loose) + len(rest)))  # a copy
        pinned.centre[loose], pinned.scale[loose], pinned.df[loose] = values, PINNED, np.inf
        normal = variational_proposal(CoefficientPosterior(posterior.likelihood, pinned))
        # With the loose ones first, a triangular root holds the regression.
        first = len(loose)
        root = np.transpose(np.linalg.qr(normal.root[np.r_[loose, rest]].T, mode="r"))
        root *= np.sign(np.diag(root))
        ridge = root[first:, :first] @ np.linalg.inv(root[:first, :first])
        return cls(normal.centre, ridge, root[first:, first:])


def _scores(priors: CoefficientPriors, values: Floats) -> Floats:
    gaps = (values - priors.centre) / priors.scale
    return -np.sign(gaps) * np.maximum(ndtri(stdtr(priors.df, -np.abs(gaps))), -MAX_SCORE)


def _quantiles(priors: CoefficientPriors, scores: Floats) -> Floats:
    tails = ndtr(-np.minimum(np.abs(scores), MAX_SCORE))
    return priors.centre - priors.scale * np.sign(scores) * stdtrit(priors.df, tails)
