"""Every distribution of one number, against SciPy."""

import numpy as np
import pytest
from kernel_runs import Run, check_reverse, check_score, log_density, result
from scipy import integrate, special, stats

from likelier.engine.kernels.catalogue import DISTRIBUTIONS

INF = np.inf
# Name: parameters, other parameters, and the same distribution in SciPy.
CASES = {
    "dnorm": ((0.7, 4.0), (0.2, 3.0), lambda mu, tau: stats.norm(mu, tau**-0.5)),
    "dlnorm": ((0.3, 2.0), (0.1, 3), lambda mu, tau: stats.lognorm(tau**-0.5, scale=np.exp(mu))),
    "dt": ((0.7, 4.0, 3.5), (0, 1, 1), lambda mu, tau, k: stats.t(k, mu, tau**-0.5)),
    "dnt": (
        (0.7, 4.0, 3.5),
        (-0.4, 2, 30),
        lambda mu, tau, k: stats.nct(k, mu * tau**0.5, scale=tau**-0.5),
    ),
    "dlogis": ((0.7, 4.0), (-3, 0.1), lambda mu, tau: stats.logistic(mu, 1 / tau)),
    "ddexp": ((0.7, 4.0), (-3, 0.1), lambda mu, tau: stats.laplace(mu, 1 / tau)),
    "dunif": ((-1.0, 2.5), (3, 4), lambda a, b: stats.uniform(a, b - a)),
    "dbeta": ((2.5, 4.0), (0.6, 0.8), stats.beta),
    "dgamma": ((2.5, 4.0), (0.6, 0.3), lambda r, rate: stats.gamma(r, scale=1 / rate)),
    "dexp": ((2.5,), (0.4,), lambda rate: stats.expon(scale=1 / rate)),
    "dweib": ((1.7, 0.4), (0.8, 2), lambda v, rate: stats.weibull_min(v, scale=rate ** (-1 / v))),
    "dgen.gamma": (
        (2.5, 0.8, 1.4),
        (0.7, 2, 0.9),
        lambda r, rate, b: stats.gengamma(r, b, scale=1 / rate),
    ),
    "dchisqr": ((4.5,), (1.5,), stats.chi2),
    "dnchisqr": ((4.5, 2.0), (1.5, 80), stats.ncx2),
    "df": ((4.5, 7.0), (1.5, 3), stats.f),
    "dscaled.gamma": ((0.5, 3.0), (2, 1), lambda s, k: stats.f(k, 1, scale=s**-2)),
    "dbetabin": ((0.7, 2.5, 70), (30, 0.6, 70), lambda a, b, n: stats.betabinom(n, a, b)),
    "dpar": ((2.5, 0.8), (0.7, 3), lambda alpha, c: stats.pareto(alpha, scale=c)),
    "dbern": ((0.3,), (0.85,), stats.bernoulli),
    "dbin": ((0.3, 70), (0.45, 70), lambda p, n: stats.binom(n, p)),
    "dpois": ((6.5,), (40,), stats.poisson),
    "dnegbin": ((0.3, 2.5), (0.1, 0.7), lambda p, r: stats.nbinom(r, p)),
    "dhyper": (
        (12, 9, 10, 1.7),
        (300, 400, 500, 9),
        lambda n1, n2, m1, psi: stats.nchypergeom_fisher(n1 + n2, n1, m1, psi),
    ),
}
LEVELS = np.array([1e-5, 0.03, 0.31, 0.52, 0.83, 0.9999])
TRUNCATABLE = [name for name in CASES if DISTRIBUTIONS[name].truncatable]
# A false alarm once in 100,000 tests, by the inequality of Dvoretzky, Kiefer and Wolfowitz.
DRAWS = 3000
BAND = np.sqrt(np.log(2e5) / (2 * DRAWS))


def continuous_parameters(name, first):
    signature = DISTRIBUTIONS[name]
    return [first + k for k, each in enumerate(signature.parameters) if each not in signature.whole]


def continuous_arguments(name):
    return [0] * (not DISTRIBUTIONS[name].discrete) + continuous_parameters(name, 1)


def reference_log_density(reference, x):
    return reference.logpmf(x) if hasattr(reference, "pmf") else reference.logpdf(x)


def test_no_distribution_of_scalars_is_left_out():
    scalar = {d.name for d in DISTRIBUTIONS.values() if not any(d.ranks) and not d.observes}
    assert scalar == set(CASES)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("which", [0, 1])
def test_density_distribution_function_and_quantile(name, which):
    theta, stem = CASES[name][which], name[1:]
    reference = CASES[name][2](*theta)
    x = reference.ppf(LEVELS)
    wanted = reference_log_density(reference, x)
    assert log_density(name, x, *theta) == pytest.approx(wanted, rel=1e-8, abs=1e-10)
    assert result(f"logdensity.{stem}", x, *theta) == pytest.approx(wanted, rel=1e-8, abs=1e-10)
    assert result(f"density.{stem}", x, *theta) == pytest.approx(np.exp(wanted), rel=1e-8)
    assert result(f"p{stem}", x, *theta) == pytest.approx(reference.cdf(x), rel=1e-7)
    assert result(f"q{stem}", LEVELS, *theta) == pytest.approx(x, rel=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_gradients(name):
    theta, other, family = CASES[name]
    x, stem = family(*theta).ppf(LEVELS[1:5]), name[1:]
    check_score(name, (x, *theta), continuous_arguments(name))
    # Now with parameters that change from row to row, so that nothing may be reused.
    mixed = np.array([theta, theta, other]).T
    check_score(name, ([*x[:2], family(*other).ppf(0.4)], *mixed), continuous_arguments(name))
    for function in (f"logdensity.{stem}", f"density.{stem}", f"p{stem}"):
        check_reverse(function, (x, *theta), continuous_arguments(name))
    if not DISTRIBUTIONS[name].discrete:
        check_reverse(f"q{stem}", (LEVELS[1:5], *theta), continuous_arguments(name))


@pytest.mark.parametrize("name", CASES)
def test_draws_follow_the_distribution_function(name):
    theta, _, family = CASES[name]
    draws = result(name, *theta, role="draw", rows=DRAWS)
    x = family(*theta).ppf(np.linspace(0.02, 0.98, 25))
    assert np.abs((draws[:, None] <= x).mean(axis=0) - family(*theta).cdf(x)).max() < BAND
    assert np.isfinite(log_density(name, result(name, *theta, role="typical"), *theta))


@pytest.mark.parametrize("name", CASES)
def test_impossible_values_and_invalid_parameters(name):
    theta, _, family = CASES[name]
    low, high = family(*theta).support()
    outside = [low - 1, high + 1, low + 0.5 if DISTRIBUTIONS[name].discrete else -INF]
    assert (result(f"logdensity.{name[1:]}", outside, *theta) == -INF).all()
    assert (log_density(name, outside[: 2 if name == "dpois" else 3], *theta) == -INF).all()
    invalid = (*theta[:-1], -2.0)
    assert np.isnan(log_density(name, family(*theta).ppf(0.5), *invalid))
    assert np.isnan(result(name, *invalid, role="draw"))
    assert np.isnan(result(f"p{name[1:]}", 1.0, *invalid))


@pytest.mark.parametrize("name", TRUNCATABLE)
def test_truncation(name):
    theta, _, family = CASES[name]
    reference, discrete, mass = family(*theta), DISTRIBUTIONS[name].discrete, f"mass.{name}"
    a, b, c, d = reference.ppf([0.1, 0.4, 0.9, 0.97])
    lower, upper = np.array([a, c, -INF, b]), np.array([b, d, c, INF])
    wanted = reference.cdf(upper) - reference.cdf(lower - discrete)
    assert log_density(mass, 0.0, *theta, lower, upper) == pytest.approx(np.log(wanted), rel=1e-7)
    moving = continuous_parameters(name, 1)
    check_score(mass, (0.0, *theta, lower, upper), moving)
    if not discrete:
        check_score(mass, (0.0, *theta, lower[:2], upper[:2]), [len(theta) + 1, len(theta) + 2])

    draws = result(mass, *theta, c, d, role="draw", rows=DRAWS // 25)
    assert c <= draws.min() and draws.max() <= d
    assert c <= result(mass, *theta, c, d, role="typical") <= d
    shares = (reference.cdf(draws) - reference.cdf(c - discrete)) / wanted[1]
    assert np.abs((draws[:, None] <= draws).mean(axis=0) - shares).max() < 5 * BAND


def test_truncation_far_in_a_tail():
    assert log_density("mass.dnorm", 0, 0, 1, [50, -INF], [INF, -50]) == pytest.approx(
        special.log_ndtr(-50), rel=1e-13
    )
    draws = result("mass.dnorm", 0, 1, 50, INF, role="draw", rows=500)
    reference = stats.truncnorm(50, INF)
    assert abs(draws.mean() - reference.mean()) < 4.5 * reference.std() / 500**0.5


@pytest.mark.parametrize(
    "name",
    ["dnorm", "dlnorm", "dbeta", "dgamma", "dexp", "dweib", "dchisqr", "dbern", "dbin", "dpois"],
)
def test_divergence(name):
    theta, other, family = CASES[name]
    ours, theirs = family(*theta), family(*other)

    def log_ratio(x):
        return reference_log_density(ours, x) - reference_log_density(theirs, x)

    if DISTRIBUTIONS[name].discrete:
        wanted = ours.expect(log_ratio)
    else:
        wanted = integrate.tanhsinh(lambda p: log_ratio(ours.ppf(p)), 1e-14, 1 - 1e-14).integral
    assert result(name, *theta, *other, role="divergence") == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(
    ("link", "inverse"),
    [
        ("logit", special.expit),
        ("probit", special.ndtr),
        ("cloglog", lambda e: -np.expm1(-np.exp(e))),
    ],
)
def test_binomial_on_the_link_scale(link, inverse):
    x, eta, n = [0, 3, 7, 1, 0], np.array([-2, 0.1, 1.3, -0.7, 0.4]), [4, 9, 7, 1, 0]
    assert log_density(f"dbin_{link}", x, eta, n) == pytest.approx(
        stats.binom.logpmf(x, n, inverse(eta))
    )
    check_score(f"dbin_{link}", (x, eta, n), [1])
    assert result(f"dbin_{link}", eta, n, 0.3, n, role="divergence") == pytest.approx(
        result("dbin", inverse(eta), n, inverse(0.3), n, role="divergence")
    )


def test_links_stay_exact_where_the_probability_saturates():
    assert log_density("dbin_logit", [0, 1, 1, 0], [800, -800, INF, INF], 1).tolist() == [
        *(-800, -800, 0, -INF)
    ]
    assert log_density("dbin_probit", 0, 50, 1) == pytest.approx(special.log_ndtr(-50))
    assert log_density("dbin_cloglog", [1, 0], [-800, 6], 1) == pytest.approx([-800, -np.exp(6)])
    assert log_density("dpois_log", [2, 0], [-800, -INF]) == pytest.approx([-1600 - np.log(2), 0])


def test_the_probit_keeps_its_digits_in_both_tails():
    eta = np.linspace(-30, 30, 601)
    np.testing.assert_allclose(
        log_density("dbin_probit", 1, eta, 1), special.log_ndtr(eta), rtol=3e-13
    )
    near = eta / 10
    np.testing.assert_allclose(result("phi", near), special.ndtr(near), rtol=1e-14)
    assert log_density("dbin_probit", 1, [INF, -INF], 1).tolist() == [0, -INF]


def test_poisson_gamma_and_beta_on_the_link_scale():
    u, counts = np.array([-1.5, 0.2, 2.0]), [0, 4, 9]
    x, p = np.exp(u), special.expit(u)
    assert log_density("dpois_log", counts, u) == pytest.approx(stats.poisson.logpmf(counts, x))
    assert log_density("dgamma_log", u, 2.5, 4) == pytest.approx(
        stats.gamma.logpdf(x, 2.5, scale=0.25) + u
    )
    assert log_density("dbeta_logit", u, 2.5, 4) == pytest.approx(
        stats.beta.logpdf(p, 2.5, 4) + np.log(p * (1 - p))
    )
    assert result("dpois_log", u, 0.3, role="divergence") == pytest.approx(
        result("dpois", x, np.exp(0.3), role="divergence")
    )
    assert log_density("dnegbin_odds", counts, x, 2.5) == pytest.approx(
        stats.nbinom.logpmf(counts, 2.5, 1 - p)
    )
    check_score("dnegbin_odds", (counts, x, 2.5), [1, 2])
    check_score("dpois_log", (counts, u), [1])
    check_score("dgamma_log", (u, 2.5, 4), [0, 1, 2])
    check_score("dbeta_logit", (u, 2.5, 4), [0, 1, 2])


@pytest.mark.parametrize(
    ("name", "certain"),
    [("dbin", (0, 0, 5)), ("dbin", (5, 1, 5)), ("dbin", (0, 0.3, 0)), ("dpois", (0, 0)),
     ("dnegbin", (0, 0.4, 0)), ("dnegbin", (0, 1, 3)), ("dbern", (1, 1))],
)  # fmt: skip
def test_degenerate_counts(name, certain):
    x, *theta = certain
    assert log_density(name, [x, x + 1], *theta).tolist() == [0, -INF]
    assert result(name, *theta, role="draw") == x


@pytest.mark.parametrize("name", ["dgamma", "dbeta"])
def test_draws_with_tiny_shapes_stay_off_the_boundary(name):
    draws = result(name, 0.001, 0.001, role="draw", rows=300)
    assert np.isfinite(log_density(name, draws, 0.001, 0.001)).all()


@pytest.mark.parametrize("mu", [0.3, np.linspace(-1, 1, 20)])
@pytest.mark.parametrize("scatter", [False, True])
def test_normal_rows_that_share_their_weight_and_precision(mu, scatter):
    x = np.cos(np.arange(20))
    run = Run(x, 1.5, x, mu, 4.0, scatter=scatter)
    assert run("dnorm", "score") == pytest.approx(1.5 * stats.norm.logpdf(x, mu, 0.5).sum())
    for k in (2, 3, 4):
        assert run.g[run.slots[k]] == pytest.approx(
            run.differences(lambda: run("dnorm", "logp"), k), abs=1e-5
        )


def test_a_row_of_no_weight_counts_for_nothing():
    run = Run([9, 9], [0, 2], [0.5, 1.0], 0.0, [-1.0, 1.0])
    assert run("dnorm", "logp") == pytest.approx(2 * stats.norm.logpdf(1))
    assert run[0][0] == 0
    run("dnorm", "score")
    assert np.isfinite(run.g).all()


def test_bounds_are_inclusive():
    assert log_density("within", [0, 1, 2, 3], 1, 2).tolist() == [-INF, 0, 0, -INF]
