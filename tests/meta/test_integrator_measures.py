"""The exact risk-ratio and risk-difference likelihoods, against brute force written afresh."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import likelier as lk
from likelier.core.measures import RISK_CONTRASTS, RISK_DIFFERENCE, RISK_RATIO
from likelier.inference.hierarchical import (
    NormalLikelihoods,
    integrate,
    mean_marginal,
    new_study_marginal,
    spread_marginal,
    study_estimates,
    two_arm_likelihoods,
)
from likelier.inference.hierarchical.likelihoods import log_marginals
from likelier.inference.hierarchical.regression import meta_regression

EXAMPLES = Path(__file__).parents[2] / "examples"
FIRST = np.zeros(1, dtype=int)
AWKWARD = [
    ((0, 100), (0, 50)),
    ((30, 30), (31, 31)),
    ((0, 20), (5, 20)),
    ((30, 30), (28, 30)),
    ((12, 12), (0, 12)),
    ((0, 4), (300, 3000)),
    ((60, 200), (40, 200)),
]
SPARSE = ([0, 0, 1, 4, 9], [60, 50, 48, 90, 9]), ([0, 0, 0, 7, 8], [60, 50, 48, 85, 8])
each_measure = pytest.mark.parametrize("measure", [RISK_RATIO, RISK_DIFFERENCE], ids=["rr", "rd"])


@pytest.mark.parametrize("measure", RISK_CONTRASTS.values(), ids=RISK_CONTRASTS)
def test_any_baseline_and_effect_give_two_risks_with_that_effect(measure):
    rng = np.random.default_rng(1)
    m, y, step = rng.normal(0, 4, 200), rng.normal(0, 2, 200), 1e-5
    h = measure.expand(m, y)
    assert measure.between(m + h.h, m - h.h) == approx(measure.from_unbounded(y)[0], rel=1e-9)
    for (dm, dy), slopes in {(step, 0): (h.m, h.mm, h.my), (0, step): (h.y, h.my, h.yy)}.items():
        above, below = (np.array(measure.expand(m + s * dm, y + s * dy)[:3]) for s in (1, -1))
        assert (above - below) / (2 * step) == approx(np.array(slopes), rel=1e-4, abs=1e-7)


@each_measure
@pytest.mark.parametrize(("treatment", "control"), AWKWARD)
def test_a_likelihood_is_the_integral_over_the_baseline(measure, treatment, control):
    size = np.array([1e-3, 0.01, 0.05, 0.13, 0.4, 0.9])[:, None]
    # Over the lower risk's share of its range, which shares no formula with the product.
    u = np.arange(-150, 150, 0.02)
    p, q = special.expit(u), special.expit(-u)
    room = np.exp(-size) if measure is RISK_RATIO else 1 - size
    low = np.log(room * p / (1 - room + room * q))
    high = u if measure is RISK_RATIO else np.log((size + room * p) / (room * q))
    m = (low + high) / 2
    weights = np.log(np.gradient(m, axis=1)) + stats.norm.logpdf(m, 0, 10)

    def binomial(arm, x):
        (events, n), log_choose = arm, np.log(special.binom(arm[1], arm[0]))
        return events * special.log_expit(x) + (n - events) * special.log_expit(-x) + log_choose

    likelihoods = two_arm_likelihoods(measure, treatment, control)
    for sign, (x1, x0) in {1: (high, low), -1: (low, high)}.items():
        if control[1] > 1000:  # whose binomial coefficient overflows
            terms = binomial(treatment, x1) + stats.binom.logpmf(*control, special.expit(x0))
        else:
            terms = binomial(treatment, x1) + binomial(control, x0)
        exact = special.logsumexp(terms + weights, axis=1)
        assert likelihoods.log_likelihood(FIRST, sign * size[:, 0]) == approx(
            exact, abs=5e-5, rel=1e-5
        )


@each_measure
@pytest.mark.parametrize(("treatment", "control"), AWKWARD)
def test_the_average_over_a_population_minds_cusps_walls_and_bounds(measure, treatment, control):
    likelihoods = two_arm_likelihoods(measure, treatment, control)
    means, spreads = np.array([-0.1, -0.003, 0.02, 0.8]), np.array([0.004, 0.05, 0.6])
    found = log_marginals(likelihoods, FIRST, np.tile(means, (3, 1)), spreads)[0]
    end = min(measure.support[1], 6)
    t = (np.arange(40_000) + 0.5) / 20_000 - 1
    x, weights = end * t**3, end * 3 * t**2 / 20_000
    population = stats.norm.logpdf(x, means[:, None], spreads[:, None, None]) + np.log(weights)
    exact = special.logsumexp(population + likelihoods.log_likelihood(FIRST, x), axis=2)
    assert found == approx(exact - special.logsumexp(population, axis=2), abs=5e-5, rel=1e-6)


def test_the_risk_ratio_of_the_catheter_trials_is_the_reference_value():
    """Niel-Weise et al. (2007); the values are from a separate dense quadrature."""
    (data,) = lk.read_studies(EXAMPLES / "catheters.csv")
    arms = (data.events_treatment, data.n_treatment), (data.events_control, data.n_control)
    likelihoods = two_arm_likelihoods(RISK_RATIO, *arms)
    random = integrate(likelihoods, lk.Normal(0, 2.5), lk.HalfNormal(0.5))
    assert mean_marginal(random).estimate() == approx([-1.8436, -1.22437, -0.695839], abs=1e-4)
    assert spread_marginal(random).estimate() == approx([0.048294, 0.559071, 1.159432], abs=1e-4)
    assert random.log_evidence == approx(-112.23708, abs=1e-4)
    common = random.refit(prior_spread=lk.Point(0))
    assert mean_marginal(common).estimate() == approx([-1.61287, -1.173454, -0.766698], abs=1e-4)


def test_a_risk_difference_changes_sign_when_events_and_non_events_are_swapped():
    swapped = [(np.subtract(n, events), n) for events, n in SPARSE]
    first, second = (
        integrate(
            two_arm_likelihoods(RISK_DIFFERENCE, *arms), lk.Normal(0, 0.5), lk.HalfNormal(0.1)
        )
        for arms in (SPARSE, swapped)
    )
    assert first.log_evidence == approx(second.log_evidence, abs=1e-4)
    for marginal in (mean_marginal, new_study_marginal):
        limits = -np.array(marginal(first).estimate())
        assert marginal(second).cdf(limits) == approx([0.975, 0.5, 0.025], abs=1e-4)
        assert marginal(first).support == (-1, 1)


@each_measure
def test_a_regression_on_a_constant_is_the_meta_analysis(measure):
    likelihoods, priors = two_arm_likelihoods(measure, *SPARSE), [lk.Normal(0, 0.1)]
    whole = integrate(likelihoods, *priors, lk.HalfNormal(0.1))
    found = meta_regression(likelihoods, whole.studies, np.ones((5, 1)), priors, lk.HalfNormal(0.1))
    assert found.log_evidence == approx(whole.log_evidence, abs=1e-3)
    below = found.marginal(np.ones(1)).cdf(mean_marginal(whole).estimate())
    assert below == approx([0.025, 0.5, 0.975], abs=4 * found.error + whole.error)


@each_measure
def test_a_flat_baseline_is_refused_where_one_arm_leaves_it_improper(measure):
    with pytest.raises(lk.PriorError, match=r"`prior_baseline`.*an arm in which"):
        two_arm_likelihoods(measure, (10, 10), (4, 10), "flat")


@pytest.mark.parametrize("prior", ["halfnormal(0.5)", "halfcauchy(0.5)", "uniform(0, 2)"])
@pytest.mark.parametrize("seed", range(6))
def test_the_stated_error_covers_probabilities_about_the_spread(prior, seed):
    rng = np.random.default_rng(seed)
    errors = 10 ** rng.uniform(-1.5, 0, rng.integers(2, 30))
    estimates = rng.normal(0, np.hypot(errors, rng.uniform(0, 0.5)))
    prior = lk.parse_prior(prior)
    posterior = integrate(NormalLikelihoods.of(estimates, errors), lk.Flat(), prior)
    # Given the spread everything is normal; sum that over the prior's own probability.
    edges = np.linspace(0, 1, 40_001)
    w = 1 / (errors[:, None] ** 2 + prior.quantile((edges[1:] + edges[:-1]) / 2) ** 2)
    misfit = estimates**2 @ w - (estimates @ w) ** 2 / w.sum(axis=0)
    below = special.softmax((np.log(w).sum(axis=0) - np.log(w.sum(axis=0)) - misfit) / 2).cumsum()
    found = spread_marginal(posterior).cdf(prior.quantile(edges[100::100]))
    assert found == approx(below[99::100], abs=posterior.error)


def test_a_regression_settles_though_its_mode_is_on_a_cusp():
    likelihoods = two_arm_likelihoods(RISK_DIFFERENCE, ([0] * 3, [37] * 3), ([0, 1, 2], [37] * 3))
    design = np.column_stack([np.ones(3), [-0.1536, 0.3224, -0.1688]])
    priors = [lk.Normal(0, 0.5), lk.Normal(0, 0.9)]
    found = meta_regression(likelihoods, np.arange(3), design, priors, lk.HalfNormal(0.1))
    assert found.error < 1e-3


def test_a_wall_far_out_in_the_baselines_prior_is_resolved():
    # So large a risk ratio leaves no control events, and only asks that m + δ/2 be high.
    effect, m = np.linspace(44, 56, 25), np.arange(-60, 60, 0.05)[:, None]
    half = RISK_RATIO.half_log_odds_ratio(m, effect)
    terms = 20 * (special.log_expit(m + half) + special.log_expit(half - m))
    exact = special.logsumexp(terms + stats.norm.logpdf(m, 0, 10), axis=0) + np.log(0.05)
    baseline = two_arm_likelihoods(RISK_RATIO, (20, 20), (0, 20)).baseline
    assert baseline.at(np.zeros(25, dtype=int), effect).integrate(0)[0] == approx(exact, abs=2e-5)


@each_measure
def test_each_studys_own_effect_is_its_likelihood_times_the_others_prediction(measure):
    likelihoods, spread = two_arm_likelihoods(measure, *SPARSE), 0.03
    limits = study_estimates(integrate(likelihoods, lk.Normal(0, 0.05), lk.Point(spread)), 0.95)
    edges, means = 0.5 * np.linspace(-1, 1, 4001) ** 3, np.linspace(-0.25, 0.25, 201)
    x = (edges[1:] + edges[:-1]) / 2
    own = np.exp(likelihoods.log_likelihood(np.arange(5)[:, None], x)) * np.diff(edges)
    population = stats.norm.pdf(x[:, None], means, spread)
    averages = own @ population
    others = averages.prod(axis=0) / averages * stats.norm.pdf(means, 0, 0.05)
    for study, mass in enumerate(own * (others @ population.T)):
        below = np.interp(limits[study], edges[1:], mass.cumsum() / mass.sum())
        assert below == approx([0.5, 0.025, 0.975], abs=1e-4)
