"""Far tails, tiny shapes and huge counts, against mpmath and SciPy."""

from itertools import product

import mpmath
import numpy as np
import pytest
from kernel_runs import Run, check_score, log_density, result
from scipy import special, stats

from likelier.core.errors import ModelError
from likelier.engine.graph.build import graph_of
from likelier.engine.kernels import gammas
from likelier.engine.kernels.catalogue import DISTRIBUTIONS

INF = np.inf
SIZES = np.array([1e-30, 0.001, 0.5, 1, 1.4616, 7.999, 8, 33, 1e4, 1e9, 1e15])
AROUND = 0, 0.0999, 0.1, 0.1001


def gamma_between(shape, low, high):
    return mpmath.gammainc(shape, low, high, regularized=True)


def beta_below(a, b, x):
    return mpmath.betainc(a, b, 0, x, regularized=True)


def integral(function, *points):
    """Scaled, since mpmath judges its error in absolute terms."""
    scale = max(map(function, points))
    return scale * mpmath.quad(lambda x: function(x) / scale, points, method="gauss-legendre")


def noncentral_chi_square(k, delta, low, high):
    weights = stats.poisson.pmf(range(150), delta / 2)
    return sum(w * gamma_between(k / 2 + j, low / 2, high / 2) for j, w in enumerate(weights))


def noncentral_t_above(t, delta, k, *points):
    """Over the values of the denominator, which matter only between the points."""
    half = mpmath.mpf(k) / 2
    constant = 2 * half**half / mpmath.gamma(half)
    return constant * integral(
        lambda s: s ** (k - 1) * mpmath.exp(-half * s * s) * mpmath.ncdf(delta - t * s), *points
    )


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
        ("dnchisqr", (3, 2), (400, INF), lambda: noncentral_chi_square(3, 2, 400, INF)),
        ("dnchisqr", (300, 9), (0, 0.1), lambda: noncentral_chi_square(300, 9, 0, 0.1)),
        ("dnt", (2, 1, 3), (1e6, INF), lambda: noncentral_t_above(1e6, 2, 3, 0, 4e-6, 15e-6)),
        ("dnt", (30, 1, 50), (-INF, -1), lambda: noncentral_t_above(1, -30, 50, 0, 0.7, 1.2, 3)),
        ("dnt", (1e4, 1, 3), (1e5, INF), lambda: noncentral_t_above(1e5, 1e4, 3, *AROUND)),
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


def gamma_density(x, shape, rate):
    return mpmath.exp((shape - 1) * mpmath.log(rate * x) - rate * x - mpmath.loggamma(shape)) * rate


def beta_density(x, a, b):
    constant = mpmath.loggamma(a + b) - mpmath.loggamma(a) - mpmath.loggamma(b)
    return mpmath.exp(constant + (a - 1) * mpmath.log(x) + (b - 1) * mpmath.log1p(-x))


def noncentral_chi_square_density(x, k, delta):
    bessel = mpmath.besseli(k / 2 - 1, mpmath.sqrt(delta * x))
    return mpmath.exp(-(x + delta) / 2) * (x / delta) ** (k / 4 - 0.5) * bessel / 2


@pytest.mark.parametrize(
    ("name", "theta", "density", "mean", "sd"),
    [
        ("dgamma", (1e5, 1), gamma_density, 1e5, 316),
        ("dgamma", (1e14, 1), gamma_density, 1e14, 1e7),
        ("dbeta", (1e5, 3e5), beta_density, 0.25, 7e-4),
        ("dbeta", (1e15, 3e15), beta_density, 0.25, 7e-9),
        ("dbeta", (1e4, 1e18), beta_density, 1e-14, 1e-16),
        ("dnchisqr", (3, 1e5), noncentral_chi_square_density, 1e5, 632),
        ("dnchisqr", (3, 1e14), noncentral_chi_square_density, 1e14, 2e7),
    ],
)
@pytest.mark.parametrize("z", [-30, -5, 0, 2])
def test_tails_under_huge_parameters(name, theta, density, mean, sd, z):
    x, reach = mean + z * sd, np.copysign(sd / max(1, abs(z)), z)
    with mpmath.workdps(35):
        exact = [mpmath.mpf(each) for each in theta]
        points = sorted(mpmath.mpf(x) + reach * k for k in (0, 10, 30))
        wanted = float(mpmath.log(integral(lambda y: density(y, *exact), *points)))
    bounds = (-INF, x) if z < 0 else (x, INF)
    assert log_density(f"mass.{name}", 0, *theta, *bounds) == pytest.approx(wanted, rel=1e-8)


@pytest.mark.parametrize(
    ("stem", "x", "theta", "density"),
    [
        ("pois", 1e15 + 4e7, (1e15,), lambda x, mean: gamma_density(mean, x + 1, 1)),
        (
            "bin",
            25e13 + 1e7,
            (0.25, 1e15),
            lambda x, p, n: beta_density(p, x + 1, n - x + 1) / (n + 1),
        ),
        ("negbin", 3e15, (0.25, 1e15), lambda x, p, r: beta_density(p, r, x + 1) * p / (r + x)),
        ("gamma", 5e14 + 1e7, (1e15, 2), gamma_density),
        ("gen.gamma", 1e7, (1e14, 1, 2), lambda x, r, *_: gamma_density(x * x, r, 1) * 2 * x),
        ("chisqr", 1e15, (1e15,), lambda x, k: gamma_density(x, k / 2, 0.5)),
        ("beta", 0.25 + 1e-8, (1e15, 3e15), beta_density),
        ("f", 1, (2e15, 2e15), lambda x, n, m: beta_density(0.5, n / 2, m / 2) / 4),
        ("nchisqr", 1e15 + 1e8, (1.5, 1e15), noncentral_chi_square_density),
        ("nt", 3, (2, 1, 1e15), lambda x, mu, *_: mpmath.npdf(x, mu)),
        ("nt", 3, (2, 1, 1e300), lambda x, mu, *_: mpmath.npdf(x, mu)),
    ],
)
def test_densities_under_huge_parameters(stem, x, theta, density):
    with mpmath.workdps(40):
        wanted = float(density(*map(mpmath.mpf, (x, *theta))))
    assert result(f"density.{stem}", x, *theta) == pytest.approx(wanted, 1e-7, 0)


@pytest.mark.parametrize("delta", [9e8, 2e9, 1e200])
def test_a_t_of_huge_noncentrality_is_an_inverse_chi(delta):
    ratios = np.array([0.3, 1, 40])
    wanted = stats.chi2.sf(3 / ratios**2, 3)
    assert result("pnt", delta * ratios, delta, 1, 3) == pytest.approx(wanted, 1e-7, 0)


def test_a_noncentral_chi_square_with_too_many_terms_to_add():
    x = 1e5 + np.array([-3000, 0, 900])
    with mpmath.workdps(30):
        wanted = [float(mpmath.log(noncentral_chi_square_density(each, 7, 1e5))) for each in x]
    assert log_density("dnchisqr", x, 7, 1e5) == pytest.approx(wanted, rel=1e-10)
    check_score("dnchisqr", (x, 70, 1e5), [0, 2])


@pytest.mark.parametrize("theta", [(1e9, 1e9, 1e9, 2), (21e3, 21e3, 21e3, 1), (3e3, 1e12, 9e11, 3)])
def test_a_hypergeometric_of_any_size_against_the_sum_of_its_terms(theta):
    n1, n2, m1, psi = theta
    (mode,) = result("dhyper", *theta, role="typical")
    x = np.arange(max(0, mode - 2e5), min(n1, mode + 2e5) + 1)
    ratios = psi * (n1 - x) * (m1 - x) / ((x + 1) * (n2 - m1 + x + 1))
    chances = special.softmax(np.r_[0, np.cumsum(np.log(ratios[:-1]))])
    below = np.cumsum(chances)
    levels = [1e-30, 1e-3, 0.02, 0.45, 0.9]
    at = np.searchsorted(below, levels)
    assert result("density.hyper", x[at], *theta) == pytest.approx(chances[at], 1e-8, 0)
    assert result("phyper", x[at], *theta) == pytest.approx(below[at], 1e-8, 0)
    assert result("qhyper", 0.9, *theta) == x[at[-1]]
    run = Run(0, 1, mode, *theta)
    run("dhyper", "score")
    assert run.g[run.slots[6]] == pytest.approx(chances @ (mode - x) / psi, abs=1e-5)
    draws = np.sort(result("dhyper", *theta, role="draw", rows=5000, compiled=True))
    # A false alarm once in 100,000 tests, as above.
    assert np.abs(np.searchsorted(draws, x, "right") / 5000 - below).max() < np.sqrt(12.2 / 10_000)


@pytest.mark.parametrize(
    "name",
    [n for n, d in DISTRIBUTIONS.items() if n == d.name and not (any(d.ranks) or d.observes)],
)
def test_no_size_of_parameter_makes_a_kernel_slow(name):
    """As plain Python, a sum over all the terms that matter would not end."""
    sizes = [1e-300, 0.5, 1e9, 1e14, 1e300]
    grid = np.array(list(product(sizes, repeat=len(DISTRIBUTIONS[name].parameters))))
    theta = grid[np.random.default_rng(0).permutation(len(grid))[:25]].T
    if name == "dhyper":
        theta = np.array([(n, n, n, psi) for n in sizes for psi in sizes]).T
    draws = result(name, *theta, role="draw", compiled=False)
    p = result(f"p{name[1:]}", draws, *theta, compiled=False)
    log_density(name, draws, *theta, compiled=False)
    assert not np.isnan(p).all()
    assert not ((p < 0) | (p > 1)).any()


def test_margins_that_doubles_cannot_add_up_are_refused():
    with pytest.raises(ModelError, match="n1 \\+ n2 must not exceed 1e\\+15"):
        graph_of("model { z ~ dhyper(1e16, 1e16, 1e16, 2) }", None, 1)


def test_the_logit_binomial_checks_its_counts_and_skips_rows_of_no_weight():
    found = log_density("dbin_logit", [-1, 0.5, 4, 1, 1], [0, 0, 0, 0, np.nan], [3, 3, 3, 2.5, 3])
    np.testing.assert_array_equal(found, [-INF, -INF, -INF, np.nan, np.nan])
    run = Run([0, 0], [0, 2], [9, 1], [np.nan, 40.0], 1)
    assert run("dbin_logit", "score") == pytest.approx(2 * special.log_expit(40), 1e-14, 0)
    assert run.g[run.slots[3]].ravel() == pytest.approx([0, 2 * special.expit(-40)], 1e-14, 0)
