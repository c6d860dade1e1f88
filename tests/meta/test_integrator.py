"""The integrator against closed forms and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import integrate as quadpack, special, stats

import likelier as lk
from likelier.analyses.compare.single_trial import SingleTrial
from likelier.core.measures import ODDS_RATIO
from likelier.core.priors import log_odds_prior
from likelier.core.transforms import EXP
from likelier.inference.hierarchical.likelihoods import (
    LogOddsLikelihoods,
    NormalLikelihoods,
    RiskLikelihoods,
    log_marginals,
)
from likelier.inference.hierarchical.marginals import mean_marginal, spread_marginal
from likelier.inference.hierarchical.posterior import integrate
from likelier.inference.hierarchical.prediction import new_study_marginal, study_marginals
from likelier.inference.hierarchical.two_arms import two_arm_likelihoods

Y, SE = np.array([-0.9, -0.4, -1.3, -0.6, -0.8]), np.array([0.05, 0.3, 0.5, 0.1, 0.2])
NORMAL = NormalLikelihoods.of(Y, SE)
FIRST = np.zeros(1, dtype=int)


def given_tau(tau, sd=2.5):
    """The mean's normal posterior, and the log evidence."""
    weights = 1 / (SE**2 + tau**2)
    precision = weights.sum() + sd**-2
    evidence = stats.multivariate_normal(cov=np.diag(1 / weights) + sd**2).logpdf(Y)
    return stats.norm(weights @ Y / precision, precision**-0.5), evidence


@pytest.mark.parametrize("tau", [0, 1e-9, 0.02, 0.4, 30])
def test_a_known_spread_gives_the_closed_form(tau):
    posterior = integrate(NORMAL, lk.Normal(0, 2.5), lk.Point(tau))
    (exact, evidence), mean = given_tau(tau), mean_marginal(posterior)
    assert posterior.log_evidence == approx(evidence, abs=1e-5)
    assert mean.interval() == approx(exact.interval(0.95), abs=1e-5 * exact.std())
    assert mean.log_prob_above(0) == approx(exact.logsf(0), abs=1e-3)
    if tau:
        predicted = stats.norm(exact.mean(), np.hypot(exact.std(), tau))
        assert new_study_marginal(posterior).cdf(predicted.ppf(0.1)) == approx(0.1, abs=2e-5)
        own = tau**2 / (tau**2 + SE**2)
        found = [study.mean for study in study_marginals(posterior)]
        assert found == approx(own * Y + (1 - own) * exact.mean(), abs=2e-5)


@pytest.mark.parametrize(
    "text",
    ["halfnormal(0.5)", "halfnormal(0.0001)", "halfcauchy(1)", "uniform(0, 2)", "gamma(0.5, 1)"],
)
def test_any_prior_on_the_spread_agrees_with_adaptive_quadrature(text):
    prior = lk.parse_prior(text)
    posterior = integrate(NORMAL, lk.Normal(0, 2.5), prior)
    # Over the prior's own probability, which takes care of bounds, poles and long tails.
    u = np.linspace(-25, 25, 2001)
    weights = special.expit(u) * special.expit(-u) * (u[1] - u[0])
    tau = prior.quantile(special.expit(u))
    w = 1 / (SE[:, None] ** 2 + tau**2)
    precision = w.sum(axis=0) + 0.16
    centre = Y @ w / precision
    misfit = Y**2 @ w - centre**2 * precision
    mass = (
        weights * np.sqrt(np.prod(w / (2 * np.pi), axis=0) * 0.16 / precision) * np.exp(-misfit / 2)
    )
    assert posterior.log_evidence == approx(np.log(mass.sum()), abs=5e-5)
    above = mass @ special.ndtr(centre * np.sqrt(precision)) / mass.sum()
    assert mean_marginal(posterior).prob_above(0) == approx(above, rel=2e-3, abs=0)
    median = np.interp(0.5, (mass.cumsum() - mass / 2) / mass.sum(), tau)
    assert spread_marginal(posterior).cdf(median) == approx(0.5, abs=1e-4)


@pytest.mark.parametrize("text", ["cauchy(0, 0.05)", "uniform(-0.8, 1)", "normal(0, 1)[0, inf]"])
def test_any_prior_on_the_mean_agrees_with_adaptive_quadrature(text):
    prior = lk.parse_prior(text)
    posterior = integrate(NORMAL, lk.Normal(0, 2.5), lk.Point(0.5)).refit(prior)

    def density(x):
        return np.exp(prior.logpdf(x) + stats.norm.logpdf(Y, x, np.hypot(SE, 0.5)).sum())

    low, high = np.clip(prior.support, -4, 3)
    total = quadpack.quad(density, low, high, points=[0.01], epsabs=0)[0]
    assert posterior.log_evidence == approx(np.log(total), abs=1e-4)
    below = quadpack.quad(density, low, mean_marginal(posterior).median, epsabs=0)[0]
    assert below / total == approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    "counts", [(0, 100, 0, 50), (0, 20, 5, 20), (30, 30, 28, 30), (60, 200, 40, 200)]
)
def test_the_odds_ratio_curve_is_the_integral_over_the_baseline(counts):
    r1, n1, r0, n0 = np.array(counts, dtype=float)[:, None]
    likelihoods = two_arm_likelihoods(ODDS_RATIO, (r1, n1), (r0, n0))
    effect, m = np.linspace(-4, 4, 23)[:, None], np.arange(-80, 80, 0.04)
    terms = stats.binom.logpmf(r1, n1, special.expit(m + effect / 2)) + stats.norm.logpdf(m, 0, 10)
    terms += stats.binom.logpmf(r0, n0, special.expit(m - effect / 2))
    exact = special.logsumexp(terms, axis=1) + np.log(0.04)
    assert likelihoods.log_likelihood(FIRST, effect[:, 0]) == approx(exact, abs=1e-4, rel=2e-5)


@pytest.mark.parametrize(("events", "n"), [(0, 40), (1, 3), (17, 60), (25, 25)])
@pytest.mark.parametrize("spread", [0.01, 0.08, 0.6])
def test_single_arms_average_over_their_population(events, n, spread):
    counts, risk = (np.array([events]), np.array([n])), np.linspace(0, 1, 20_001)
    population = stats.truncnorm(-0.2 / spread, 0.8 / spread, 0.2, spread)
    exact = quadpack.simpson(stats.binom.pmf(events, n, risk) * population.pdf(risk), x=risk)
    found = RiskLikelihoods.of(*counts).log_marginal(FIRST, np.array([0.2]), np.array([spread]))
    assert found == approx([np.log(exact)], abs=5e-5)

    z = np.linspace(-12, 12, 4001)
    terms = stats.binom.pmf(events, n, special.expit(-1 + 10 * spread * z)) * stats.norm.pdf(z)
    likelihoods, at = (
        LogOddsLikelihoods.of(*counts),
        (FIRST, np.array([-1.0]), np.array([10 * spread])),
    )
    error = likelihoods.log_marginal(*at) - np.log(np.trapezoid(terms, z))
    assert abs(error) < 2e-4
    assert likelihoods.finer_log_marginal(*at) == approx(
        likelihoods.log_marginal(*at) - error, abs=3e-6
    )


@pytest.mark.parametrize("text", ["halfnormal(1)", "halfcauchy(0.5)", "lognormal(-5, 0.1)"])
def test_a_refit_under_another_spread_prior_is_a_fresh_fit(text):
    prior = lk.parse_prior(text)
    refit = integrate(NORMAL, lk.Normal(0, 2.5), lk.HalfNormal(0.5)).refit(prior_spread=prior)
    fresh = integrate(NORMAL, lk.Normal(0, 2.5), prior)
    assert refit.log_evidence == approx(fresh.log_evidence, abs=5e-5)
    below = mean_marginal(refit).cdf(mean_marginal(fresh).estimate())
    assert below == approx([0.025, 0.5, 0.975], abs=5e-5)


@pytest.mark.parametrize("kind", [LogOddsLikelihoods, RiskLikelihoods])
def test_shared_nodes_give_each_studys_own_integral(kind):
    """Empty, full and huge arms: those that the nodes cannot resolve must be noticed."""
    events, n = np.array([(0, 40), (1, 3), (17, 60), (25, 25), (10**6, 10**7), (900, 4000)]).T
    likelihoods, studies = kind.of(events, n).refined(), np.arange(6)
    spreads = np.geomspace(1e-3, 2, 9)
    means = np.tile(likelihoods.scale.forward(np.linspace(-4, 2, 7)), (9, 1))
    own = likelihoods.refined().finer_log_marginal(studies[:, None, None], means, spreads[:, None])
    assert log_marginals(likelihoods, studies, means, spreads) == approx(own, abs=5e-6)


def test_a_bounded_prior_leaves_no_density_beyond_its_bound_and_no_false_mean():
    found = SingleTrial.of(
        two_arm_likelihoods(ODDS_RATIO, (5, 20), (0, 20)), lk.parse_prior("halfcauchy(1)")
    ).marginals
    assert found["risk_difference"].pdf(-0.001) == 0
    assert found["risk_ratio"].mean == np.inf


def test_a_ratios_moments_are_found_beyond_the_grid_or_declared_infinite():
    wide = NormalLikelihoods.of(np.zeros(1), np.array([4.0]))
    ratio = mean_marginal(integrate(wide, lk.Normal(0, 3), lk.Point(0))).transform(EXP)
    exact = stats.lognorm(2.4)
    assert (ratio.mean, ratio.sd) == approx((exact.mean(), exact.std()), rel=1e-3)
    long_tailed = integrate(NORMAL, lk.StudentT(3, 0, 1), lk.parse_prior("halfcauchy(1)"))
    assert mean_marginal(long_tailed).transform(EXP).mean == np.inf


def test_the_stated_error_covers_the_distance_to_a_far_finer_grid():
    rng = np.random.default_rng(3)
    for _ in range(4):
        n = rng.integers(5, 400, (2, rng.integers(1, 8))).astype(float)
        arms = [(rng.binomial(size.astype(int), 0.04), size) for size in n]
        likelihoods = two_arm_likelihoods(ODDS_RATIO, *arms)
        usual, fine = (
            integrate(likelihoods, lk.Normal(0, 2.5), lk.HalfNormal(0.5), tolerance=t)
            for t in (1e-4, 1e-6)
        )
        x = np.array(mean_marginal(fine).estimate(0.8))
        assert mean_marginal(usual).cdf(x) == approx([0.1, 0.5, 0.9], abs=usual.error + 2e-6)


@pytest.mark.parametrize(
    "counts", [((0, 20), (5, 20)), ((60, 200), (40, 200)), ((30, 30), (28, 30))]
)
@pytest.mark.parametrize("prior", [lk.Normal(0, 1), lk.HalfNormal(1)])
def test_one_trials_risks_agree_with_a_dense_grid(counts, prior):
    trial = SingleTrial.of(two_arm_likelihoods(ODDS_RATIO, *counts), prior)
    rng = np.random.default_rng(1)
    low, high = special.logit(trial.marginals["risk_control"].interval(0.9999))
    m, d = (
        np.linspace(1.5 * low - high / 2, 1.5 * high - low / 2 + 0.5, 900),
        np.linspace(-6, 5, 700),
    )
    # Jittered, so that no contour follows the grid.
    m, d = (
        grid + rng.uniform(-0.5, 0.5, grid.shape) * (axis[1] - axis[0])
        for grid, axis in zip(np.meshgrid(m, d), (m, d), strict=True)
    )
    p1, p0 = special.expit(m + d / 2), special.expit(m - d / 2)
    (r1, n1), (r0, n0) = counts
    mass = p1**r1 * (1 - p1) ** (n1 - r1) * p0**r0 * (1 - p0) ** (n0 - r0)
    mass *= np.exp(prior.logpdf(d) - m * m / 200)
    values = {
        "risk_treatment": p1,
        "risk_control": p0,
        "risk_difference": p1 - p0,
        "risk_ratio": p1 / p0,
    }
    for name, value in values.items():
        marginal = trial.marginals[name]
        assert marginal.mean == approx(np.average(value, weights=mass), abs=0.005 * marginal.sd)
        assert np.average(value < marginal.quantile(0.9), weights=mass) == approx(0.9, abs=2e-3)
    assert trial.marginals["risk_difference"].prob_above(0) == approx(trial.effect.prob_above(0))


@pytest.mark.parametrize(
    ("prior_mean", "prior_spread", "count"),
    [("cauchy(0, 0.707)", "halfnormal(1)", 3), ("beta(1, 1)", "halfcauchy(0.5)", 1)],
)
def test_long_tails_without_events_leave_predictions_right(prior_mean, prior_spread, count):
    likelihoods = LogOddsLikelihoods.of(np.zeros(count, dtype=int), np.full(count, 52))
    posterior = integrate(
        likelihoods, log_odds_prior(prior_mean, "prior_effect"), lk.parse_prior(prior_spread)
    )
    dense, p = replace(posterior, column_step=1e-3), np.array([0.2, 0.5, 0.975])
    limits = new_study_marginal(posterior).quantile(p)[:, None, None]
    below = dense.mass * special.ndtr((limits - dense.means) / dense.spreads[:, None])
    assert below.sum(axis=(1, 2)) == approx(p, abs=1e-4)
    assert all(study_marginals(posterior))


def test_a_moment_that_rests_on_ratios_beyond_floating_point_is_infinite():
    likelihoods = NormalLikelihoods.of(np.array([-0.5]), np.array([0.4]))
    posterior = integrate(likelihoods, lk.Normal(0, 1000), lk.HalfNormal(0.5))
    ratio = mean_marginal(posterior).transform(EXP)
    # Under a flat prior the mean is exp(y + se²/2)·E[exp(τ²/2)], and the variance just diverges.
    assert ratio.mean == approx(np.exp(-0.5 + 0.08) / np.sqrt(0.75), rel=1e-3)
    assert ratio.variance == np.inf


def test_leaving_out_each_study_shares_denser_rows_and_matches_new_fits():
    likelihoods = NormalLikelihoods.of(
        np.array([0, 0.1, -0.1, -0.3]), np.array([0.01, 0.01, 0.01, 0.3])
    )
    priors = lk.Normal(0, 2.5), lk.HalfNormal(0.5)
    whole = integrate(likelihoods, *priors)
    for left_out, rest in enumerate(whole.without_each()):
        assert rest.rows.step < whole.rows.step
        anew = integrate(likelihoods, *priors, np.delete(np.arange(4), left_out))
        for marginal in (mean_marginal, spread_marginal):
            limits = marginal(anew).interval()
            assert marginal(rest).cdf(limits) == approx([0.025, 0.975], abs=1e-4)
