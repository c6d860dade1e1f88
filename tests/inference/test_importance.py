"""Importance sampling of densities whose integrals are known, and of one that it must refuse."""

import numpy as np
import pytest
from scipy import stats

from likelier.inference.importance import (
    TARGET_ESS,
    StudentProposal,
    WeightedDraws,
    quasi_random_proposal,
    sample_until_accurate,
)


def sampled(log_density, dimension):
    def weigh(draws, log_proposal):
        return WeightedDraws.exact(draws, log_density(draws) - log_proposal)

    proposal = StudentProposal.like_normal(np.zeros(dimension), np.eye(dimension))
    return sample_until_accurate(proposal, weigh, np.random.default_rng(1), None, dimension)


def test_a_poor_proposal_is_refitted_until_the_error_is_as_promised():
    target = stats.multivariate_normal([2, -1], [[1, 1.2], [1.2, 2]])
    found = sampled(lambda draws: target.logpdf(draws) + 7, 2)
    assert found.reliable
    assert found.worst_ess >= TARGET_ESS
    assert found.weights @ found.draws == pytest.approx(target.mean, abs=4 * 2**0.5 / 100)
    assert found.log_evidence == pytest.approx(7, abs=4 * found.log_evidence_error)


def test_a_target_that_no_t_resembles_fails_the_check():
    assert not sampled(lambda draws: stats.cauchy.logpdf(draws, 0, 50).sum(axis=1), 20).reliable


def test_quasi_random_points_are_far_more_accurate_than_as_many_random_ones():
    z, log_proposal = quasi_random_proposal(2048, 2)
    weights = np.exp(stats.logistic.logpdf(z, 0.3, 0.6).sum(axis=0) - log_proposal)
    assert abs(weights.mean() - 1) < weights.std() / np.sqrt(weights.size) / 5
