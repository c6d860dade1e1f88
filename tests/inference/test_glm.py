"""Each fast path against a slow and plain one."""

from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, log_expit, logsumexp

from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import DesignRows, GroupDraws, Membership, RegressionDraws
from likelier.inference.glm.identification import collinear_columns, recession_direction
from likelier.inference.glm.posterior import (
    CoefficientPosterior,
    CoefficientPriors,
    QuadraticSurrogate,
    importance_sample,
    variational_proposal,
)
from likelier.inference.importance import WeightedDraws
from likelier.inference.likelihood import LogisticLikelihood


def simulated(rng, rows, columns, most_trials=1):
    x = np.column_stack([np.ones(rows), rng.standard_normal((rows, columns - 1))])
    trials = rng.integers(1, most_trials + 1, rows)
    events = rng.binomial(trials, expit(x @ rng.normal(0, 0.7, columns)))
    return LogisticLikelihood(x, np.zeros(rows), 1.0 * events, 1.0 * trials)


def plain(data, draws):
    eta = draws @ data.x.T + data.offset
    return log_expit(eta) @ data.events + log_expit(-eta) @ (data.trials - data.events)


def normal_priors(size):
    return CoefficientPriors(np.zeros(size), np.full(size, 2.5), np.full(size, np.inf))


def weighted_both_ways(data, rng):
    """The same draws by the stand-in and exactly, and the largest gap in a mean, in sds."""
    posterior = CoefficientPosterior(data, normal_priors(data.x.shape[1]))
    proposal = variational_proposal(posterior)
    draws, log_density = proposal.draw(rng, 4000)
    ratio = posterior.priors.logpdf(draws) - log_density
    quick = WeightedDraws(draws, *QuadraticSurrogate.of(data, proposal).weigh(draws, ratio))
    exact = WeightedDraws(draws, *[data.at(draws, proposal.centre) + ratio] * 2)
    return (
        quick,
        exact,
        np.abs((quick.weights - exact.weights) @ draws / posterior.laplace.sd).max(),
    )


def assert_derivatives(expand, point):
    at, steps = expand(point), 1e-5 * np.eye(len(point))
    pairs = [(expand(point + step), expand(point - step)) for step in steps]
    assert at.gradient == pytest.approx([(a.value - b.value) / 2e-5 for a, b in pairs], abs=1e-6)
    curvature = np.array([(b.gradient - a.gradient) / 2e-5 for a, b in pairs])
    assert at.information == pytest.approx(curvature, abs=1e-6)


@pytest.mark.parametrize("spread", [0.1, 3, 30, 1000])
def test_single_precision_likelihood_is_right_far_into_the_tails(spread):
    rng = np.random.default_rng(1)
    data, centre = simulated(rng, 501, 4, most_trials=10), rng.standard_normal(4)
    draws = centre + spread * rng.standard_normal((600, 4))
    assert data.at(draws, centre) == pytest.approx(plain(data, draws), rel=1e-6)


def test_posterior_matches_scipy_and_differences():
    rng = np.random.default_rng(2)
    data, point = simulated(rng, 50, 3, most_trials=5), np.array([0.3, -1.5, 0.4])
    priors = CoefficientPriors(
        np.array([1.0, 0.5, 0]), np.array([2, 0.7, np.inf]), np.array([np.inf, 3, np.inf])
    )
    expected = plain(data, point) + stats.norm(1, 2).logpdf(0.3) + stats.t(3, 0.5, 0.7).logpdf(-1.5)
    assert CoefficientPosterior(data, priors).expand(point).value == pytest.approx(expected)
    assert_derivatives(CoefficientPosterior(data, priors).expand, point)


def test_conditional_likelihood_matches_listing_every_choice_of_cases():
    rng = np.random.default_rng(3)
    sets = rng.permutation(np.repeat(np.arange(20), rng.integers(1, 8, 20)))
    x, offset = rng.standard_normal((len(sets), 2)), rng.standard_normal(len(sets))
    case, point = rng.random(len(sets)) < 0.5, np.array([0.8, -2.0])
    eta, expected = x @ point + offset, 0.0
    for members in (sets == s for s in range(20)):
        choices = [sum(c) for c in combinations(eta[members], case[members].sum())]
        expected += eta[members & case].sum() - logsumexp(choices)
    likelihood = ConditionalLikelihood.of(x, offset, case, sets)
    assert likelihood.expand(point).value == pytest.approx(expected)
    assert likelihood.at(point[None], point) == pytest.approx([expected])
    assert_derivatives(likelihood.expand, point)
    far = 500 * point  # where odds overflow
    assert likelihood.at(far[None], far) == pytest.approx([likelihood.expand(far).value])


def test_separation_is_found_exactly_when_a_linear_program_finds_it():
    rng, verdicts = np.random.default_rng(4), []
    for _ in range(150):
        data = simulated(rng, rng.integers(6, 14), 3)
        data.x[:, 2] = data.x[:, 2].round()  # ties make for quasi-separation
        if collinear_columns(data.x):
            continue
        signed = data.x * (2 * data.events - 1)[:, None]
        best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), bounds=(-1, 1))
        verdicts.append(best.fun < -1e-7)
        assert (recession_direction(data, np.zeros(3)) is not None) == verdicts[-1]
    assert 30 < sum(verdicts) < len(verdicts) - 30


def test_dependent_columns_are_traced_to_their_sources():
    x = np.random.default_rng(5).standard_normal((30, 5))
    x[:, 3] = x[:, 0] - 2 * x[:, 2]
    x[:, 4] = x[:, 1] + 1e-4 * x[:, 4]
    assert collinear_columns(x) == {3: [0, 2]}


@pytest.mark.parametrize("rare", [False, True])
def test_large_data_weights_agree_with_exact_weights_of_the_same_draws(rare):
    rng = np.random.default_rng(6)
    data = simulated(rng, 12_000, 4)
    if rare:
        data.x[:, 3] = np.arange(12_000) < 8
    quick, exact, gap = weighted_both_ways(data, rng)
    assert len(quick.checked) < 1500
    # Far inside the Monte Carlo error of 4,000 draws, which is 0.016 sd.
    assert gap < 0.005
    assert quick.log_evidence == pytest.approx(exact.log_evidence, abs=0.003)


def test_many_matched_sets_get_the_weights_that_the_exact_likelihood_gives():
    rng = np.random.default_rng(10)
    x, case = rng.standard_normal((1200, 3)), np.arange(1200) % 4 == 0
    x[:, 0] += case
    x[:, 2] = np.arange(1200) < 23
    x[4:23:5, 2] = 0  # so that six sets alone inform this column
    data = ConditionalLikelihood.of(x, np.zeros(1200), case, np.arange(1200) // 4)
    quick, exact, gap = weighted_both_ways(data, rng)
    assert len(quick.checked) < 4000
    assert gap < 0.008
    assert quick.log_evidence == pytest.approx(exact.log_evidence, abs=0.008)


def test_a_poor_stand_in_is_checked_against_every_draw():
    rng = np.random.default_rng(7)
    data = LogisticLikelihood(np.ones((9, 1)), np.zeros(9), np.zeros(9), np.ones(9))
    posterior = CoefficientPosterior(data, normal_priors(1))
    proposal = variational_proposal(posterior)
    draws, log_density = proposal.draw(rng, 4000)
    ratio = posterior.priors.logpdf(draws) - log_density
    weights, _ = QuadraticSurrogate.of(data, proposal).weigh(draws, ratio)
    assert weights == pytest.approx(plain(data, draws) + ratio, abs=1e-4)


def test_both_peaks_count_when_a_t_prior_disagrees_with_the_data():
    data = LogisticLikelihood(np.ones((1, 1)), np.zeros(1), np.array([33.0]), np.array([40.0]))
    posterior = CoefficientPosterior(
        data, CoefficientPriors(np.zeros(1), np.full(1, 0.1), np.full(1, 3.0))
    )
    grid = np.linspace(-2, 6, 8001)
    mass = np.exp(plain(data, grid[:, None]) + stats.t(3, 0, 0.1).logpdf(grid))
    mean = np.average(grid, weights=mass)
    sd = np.average((grid - mean) ** 2, weights=mass) ** 0.5
    sample = importance_sample(posterior, np.random.default_rng(8))
    assert len(posterior.peaks) == 2
    assert sample.reliable
    assert sample.weights @ sample.draws[:, 0] == pytest.approx(mean, abs=0.04 * sd)


@pytest.mark.parametrize("centre", [-40, -12, 0, 12])
@pytest.mark.parametrize("has_interaction", [False, True])
def test_average_risk_under_a_risk_ratio_matches_the_plain_average(centre, has_interaction):
    rng = np.random.default_rng(9)
    arm = rng.choice([-1, 1], 50) if has_interaction else np.ones(50)
    x = np.column_stack([np.ones(50), rng.normal(size=50), arm])
    rows = DesignRows(x, np.zeros(50), (), np.array([False, False, True]))
    sample = RegressionDraws(rng.normal([[centre], [0], [0]], 1.5, (3, 200)), np.full(200, 0.005))
    exact = expit(sample.logits(rows)).mean(axis=0)
    assert sample.average_risk(rows, np.ones(50)) == pytest.approx(exact, rel=1e-5, abs=0)


def test_average_risk_over_many_rows_matches_the_plain_average():
    rng = np.random.default_rng(9)
    x, subjects = simulated(rng, 6000, 3).x, rng.integers(1, 4, 6000).astype(float)
    rows = DesignRows(
        x, np.zeros(6000), (Membership(rng.integers(0, 200, 6000), x[:, :1], 200, True),)
    )
    effects = rng.normal(rng.normal(0, 0.7, (1, 201, 1)), 0.3, (1, 201, 500))
    group = GroupDraws(effects, np.ones((1, 500)), np.zeros((0, 500)))
    sample = RegressionDraws(
        rng.normal([[-1], [0.5], [1]], 0.04, (3, 500)), np.full(500, 0.002), 0, (group,)
    )
    exact = subjects @ expit(sample.logits(rows)) / subjects.sum()
    found = sample.average_risk(rows, subjects)
    assert abs(found.mean() - exact.mean()) < 0.02 * exact.std()
    assert found.std() == pytest.approx(exact.std(), rel=0.01)
