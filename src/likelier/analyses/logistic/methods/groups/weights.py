"""Importance weights for the coefficients and the sd, with a draw of each group's intercept.

Each group's integral is estimated on a few evenly spaced quantiles of a wide distribution, all
shifted by one random amount. That is unbiased, as plain Monte Carlo is, and converges as fast as
the trapezoid rule does on a smooth bump. One of the nodes, picked by its share of the integral, is
the draw of the intercept. So the weights are valid for all the parameters together however few the
nodes are, and too few show as a loss of effective draws.
"""

from dataclasses import dataclass

import numpy as np

from likelier.analyses.logistic.methods.groups.coordinates import Coordinates, sd_at
from likelier.analyses.logistic.methods.groups.quadrature import Intercepts
from likelier.analyses.logistic.methods.importance import WeightedDraws, sample_until_accurate
from likelier.analyses.logistic.methods.proposal import Proposal
from likelier.analyses.logistic.methods.sample import GroupDraws, Sample
from likelier.analyses.logistic.model.likelihood import (
    FOLD,
    MAX_QUICK_STEP,
    MAX_REPEATS,
    TILE,
    Binomial,
    blocks,
    softplus,
)
from likelier.analyses.logistic.model.posterior import CoefficientPriors, Posterior
from likelier.core.arrays import Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI, log_sum_exp
from likelier.core.priors import Prior

NODE_COUNTS = (2, 3, 4, 6, 9, 14, 20)
# The variance that the nodes may add to a log weight, which is about the share of draws it costs.
MAX_NOISE = 0.05
TRIAL_SHIFTS = np.array([0.05, 0.3, 0.55, 0.8])


def sample_groups(
    posterior: Posterior, codes: Ints, sd_prior: Prior, rng: np.random.Generator, count: int | None
) -> tuple[WeightedDraws, Sample]:
    """The weighted coordinates, which may not be `reliable`, and the draws that they stand for."""
    assert isinstance(posterior.likelihood, Binomial)
    data = Intercepts.of(posterior.likelihood, codes)
    coordinates = Coordinates.fitted_to(data, posterior, sd_prior)
    weigher = _Weigher(data, posterior.priors, coordinates, _node_count(data, coordinates), rng)
    size = len(posterior.priors.centre) + 1
    proposal = Proposal.like_normal(np.zeros(size), np.eye(size))
    weighted = sample_until_accurate(proposal, weigher.weigh, rng, count, size + len(data.groups))
    coefficients, sds, _ = coordinates.place(weighted.draws)
    effects = np.vstack([weighted.effects, sds * rng.standard_normal(len(sds))])
    group = GroupDraws(effects[None], sds[None], np.zeros((0, len(sds))))
    return weighted, Sample(coefficients, weighted.weights, 0, (group,))


def _nodes(count: int, shifts: Floats) -> tuple[Floats, Floats]:
    """Logistic quantiles shaped (node, shift), and their log weights, for a bump of sd 1."""
    scale = 0.9 * count ** (1 / 3)  # near the best for a normal bump, from 2 to 20 nodes
    below, above = np.arange(count)[:, None] + shifts, np.arange(count, 0, -1)[:, None] - shifts
    log_below, log_above = np.log(below, dtype=np.float32), np.log(above, dtype=np.float32)
    return scale * (log_below - log_above), float(np.log(scale * count)) - log_below - log_above


def _node_count(data: Intercepts, coordinates: Coordinates) -> int:
    """The fewest nodes whose result hardly depends on the shift, at the top of the posterior."""
    knot = coordinates.highest
    sd = sd_at(coordinates.sd_prior, knot.score)
    means, spreads = knot.normals.posterior(knot.mode.point, sd, slice(None))
    for count in NODE_COUNTS:
        nodes, log_weights = _nodes(count, TRIAL_SHIFTS)
        estimates = [
            log_sum_exp(data.log_joint(knot.mode.point, float(sd), means + spreads * z) + w, axis=0)
            for z, w in zip(nodes.T[..., None], log_weights.T[..., None], strict=True)
        ]
        if np.var(estimates, axis=0).sum() < MAX_NOISE:
            break
    return count


@dataclass(frozen=True)
class _Weigher:
    data: Intercepts
    priors: CoefficientPriors
    coordinates: Coordinates
    nodes: int
    rng: np.random.Generator

    def weigh(self, white: Floats, log_proposal: Floats) -> WeightedDraws:
        coefficients, sds, log_factor = self.coordinates.place(white)
        log_weights = self.priors.logpdf(coefficients.T) + log_factor - log_proposal
        log_weights += self.data.data.constant
        log_weights -= len(self.data.groups) * (np.log(sds) + HALF_LOG_TWO_PI)
        normals, draws = self.coordinates.highest.normals, np.arange(len(sds))
        effects = np.empty((len(self.data.groups), len(sds)))
        with_offset = np.vstack([coefficients, np.ones(len(sds))])
        for j, group in enumerate(self.data.groups):
            means, spreads = normals.posterior(coefficients, sds, j)
            standard, terms = _nodes(self.nodes, self.rng.random(len(sds)))
            nodes = means + spreads * standard
            terms = terms + _log_likelihood(group, with_offset, nodes) - np.square(nodes / sds) / 2
            top = terms.max(axis=0)
            running = np.exp(terms - top, dtype=np.float32)
            for k in range(1, self.nodes):  # NumPy's cumsum is slow along the first axis
                running[k] += running[k - 1]
            log_weights += top + np.log(spreads * running[-1])
            picked = (running < self.rng.random(len(sds)) * running[-1]).sum(axis=0)
            effects[j] = nodes[picked, draws]
        return WeightedDraws(white, log_weights, log_weights, effects)


def _log_likelihood(group: Binomial, coefficients: Floats, intercepts: Floats) -> Floats:
    """Of one group, shaped like `intercepts`: (node, draw). The offset's coefficient is last."""
    x, few = np.column_stack([group.x, group.offset]), group.trials <= MAX_REPEATS
    subjects = np.repeat(x[few], group.trials[few].astype(int), axis=0)
    quick = _quick_softplus_sum(subjects, coefficients, intercepts)
    if (redo := ~np.isfinite(quick).all(axis=0)).any():
        slopes, levels = coefficients[:, redo], intercepts[:, redo]
        quick[:, redo] = sum(softplus(row @ slopes + levels) for row in subjects)
    total = group.events @ x @ coefficients + group.events.sum() * intercepts - quick
    for row, trials in zip(x[~few], group.trials[~few], strict=True):
        total -= trials * softplus(row @ coefficients + intercepts)
    return total


def _quick_softplus_sum(x: Floats, coefficients: Floats, intercepts: Floats) -> Floats:
    """In single precision, with one exp for all the nodes and one log for FOLD rows.

    The rare draw that this precision cannot serve comes out infinite.
    """
    total, single = np.zeros(intercepts.shape), x.astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for draws in blocks(intercepts.shape[1], 2 * TILE // (FOLD * len(intercepts))):
            columns = coefficients[:, draws].astype(np.float32)
            factors = np.exp(intercepts[:, draws], dtype=np.float32)
            factors[:, np.abs(columns).max(axis=0) > MAX_QUICK_STEP] = np.inf
            for rows in blocks(len(x), FOLD):
                terms = np.exp(single[rows] @ columns)[:, None] * factors
                terms += 1
                total[:, draws] += np.log(terms.prod(axis=0))
    return total
