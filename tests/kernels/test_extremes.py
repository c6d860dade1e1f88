"""Far tails, tiny shapes and huge counts, against mpmath and SciPy."""

import mpmath
import numpy as np
import pytest
from kernel_runs import Run, log_density, result
from scipy import special, stats

from likelier.engine.kernels import gammas

INF = np.inf
SIZES = np.array([1e-30, 0.001, 0.5, 1, 1.4616, 7.999, 8, 33, 1e4, 1e9, 1e15])


def gamma_between(shape, low, high):
    return mpmath.gammainc(shape, low, high, regularized=True)


def beta_below(a, b, x):
    return mpmath.betainc(a, b, 0, x, regularized=True)


def test_digamma_and_log_beta_at_every_size():
    with mpmath.workdps(80):
        for a in SIZES:
            assert gammas.digamma(a) == pytest.approx(float(mpmath.digamma(a)), 1e-15, 1e-15)
            wanted = [float(mpmath.log(mpmath.beta(a, b))) for b in SIZES]
            assert [gammas.log_beta(a, b) for b in SIZES] == pytest.approx(wanted, 1e-14, 1e-14)


@pytest.mark.parametrize(
    ("name", "theta", "bounds", "probability"),
    [
        ("dgamma", (2.5, 1), (900, INF), lambda: gamma_between(2.5, 900, INF)),
        ("dgamma", (0.001, 0.001), (1e6, INF), lambda: gamma_between(0.001, 1000, INF)),
        ("dchisqr", (800,), (-INF, 2), lambda: gamma_between(400, 0, 1)),
        ("dgen.gamma", (0.001, 1, 20), (0, 1e-20), lambda: gamma_between(0.001, 0, "1e-400")),
        ("dpois", (1000,), (0, 5), lambda: gamma_between(6, 1000, INF)),
        ("dpois", (2,), (300, INF), lambda: gamma_between(300, 0, 2)),
        ("dbeta", (400, 30), (0, 0.01), lambda: beta_below(400, 30, 0.01)),
        ("dbeta", (3, 400), (0.875, 1), lambda: beta_below(400, 3, 0.125)),
        ("dbeta", (0.001, 1), (1e-20, 1), lambda: 1 - beta_below(0.001, 1, 1e-20)),
        ("dbin", (0.5, 2000), (0, 9), lambda: beta_below(1991, 10, 0.5)),
        ("dnegbin", (0.5, 2000), (0, 3), lambda: beta_below(2000, 4, 0.5)),
        ("dt", (0, 1, 400), (180, INF), lambda: beta_below(200, 0.5, 1 / 82) / 2),
    ],
)
def test_truncation_at_any_distance(name, theta, bounds, probability):
    wanted = float(mpmath.log(probability()))
    assert log_density(f"mass.{name}", 0, *theta, *bounds) == pytest.approx(wanted, rel=1e-11)
    (draw,) = result(f"mass.{name}", *theta, *bounds, role="draw")
    assert bounds[0] <= draw <= bounds[1]
    assert np.isfinite(log_density(name, draw, *theta))


@pytest.mark.parametrize(
    ("stem", "theta", "x"),
    [("pois", (1e-12,), 0), ("pois", (1000,), 1208), ("bin", (0.5, 3000), 1674)],
)
def test_a_probability_near_one_leads_back_to_its_count(stem, theta, x):
    assert result(f"q{stem}", result(f"p{stem}", x, *theta), *theta) == x


@pytest.mark.parametrize(("name", "theta"), [("dweib", (0.001, 3)), ("dpar", (0.0005, 1))])
def test_a_median_beyond_the_doubles_still_gives_a_start(name, theta):
    assert np.isfinite(log_density(name, result(name, *theta, role="typical"), *theta))


@pytest.mark.parametrize(("p", "n"), [(2e-12, 1e12), (1 - 1e-3, 5000), (0.6, 300), (0.4, 7)])
def test_binomial_draws(p, n):
    draws, reference = result("dbin", p, n, role="draw", rows=1500), stats.binom(int(n), p)
    x = np.unique(draws)
    # A false alarm once in 100,000 tests, by the inequality of Dvoretzky, Kiefer and Wolfowitz.
    band = np.sqrt(np.log(2e5) / (2 * len(draws)))
    assert np.abs((draws[:, None] <= x).mean(axis=0) - reference.cdf(x)).max() < band


def test_a_hypergeometric_with_wide_margins_or_an_extreme_odds_ratio():
    x = np.array([249_000, 250_000, 250_300])
    wanted = stats.hypergeom.logpmf(x, 1_000_000, 500_000, 500_000)
    assert log_density("dhyper", x, 5e5, 5e5, 5e5, 1) == pytest.approx(wanted, abs=1e-7)
    assert log_density("dhyper", 10, 12, 9, 10, 1e170) == pytest.approx(0, abs=1e-10)


def test_the_logit_binomial_checks_its_counts_and_skips_rows_of_no_weight():
    found = log_density("dbin_logit", [-1, 0.5, 4, 1, 1], [0, 0, 0, 0, np.nan], [3, 3, 3, 2.5, 3])
    np.testing.assert_array_equal(found, [-INF, -INF, -INF, np.nan, np.nan])
    run = Run([0, 0], [0, 2], [9, 1], [np.nan, 40.0], 1)
    assert run("dbin_logit", "score") == pytest.approx(2 * special.log_expit(40), 1e-14, 0)
    assert run.g[run.slots[3]].ravel() == pytest.approx([0, 2 * special.expit(-40)], 1e-14, 0)
