"""A prior on the risk ratio or the risk difference is exactly that."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import likelier as lk

LINKS = {"or": lambda x: x, "rr": special.log_expit, "rd": special.expit}


def brute_force(counts, key, sd, shift=0.0):
    """The posterior on a grid of the two log odds: every quantity, and the mass at each point."""
    (r1, n1), (r0, n0) = counts
    x1, x0 = (
        np.log((r + 0.5) / (n - r + 0.5)) + 0.3 * np.sinh(np.linspace(-6.8, 6.81, size))
        for (r, n), size in zip(counts, (700, 701), strict=True)
    )
    weights, x1 = np.outer(np.gradient(x1), np.gradient(x0)), x1[:, None]
    link = LINKS[key]
    # The Jacobian of (m, effect) is the mean of the link's slopes.
    slopes = sum((link(x + shift + 1e-5) - link(x + shift - 1e-5)) / 4e-5 for x in (x1, x0))
    mass = weights * slopes * stats.norm.pdf(link(x1 + shift) - link(x0 + shift), 0, sd)
    mass *= stats.norm.pdf((x1 + x0) / 2, 0, 10)
    mass *= stats.binom.pmf(r1, n1, special.expit(x1)) * stats.binom.pmf(r0, n0, special.expit(x0))
    p1, p0 = np.broadcast_arrays(special.expit(x1 + shift), special.expit(x0 + shift))
    values = {"risk_treatment": p1, "risk_control": p0, "risk_difference": p1 - p0}
    return values | {"log_odds_ratio": x1 - x0}, mass


def test_a_sceptical_prior_on_the_risk_ratio():
    fit = lk.compare("30/50", "42/50", prior_effect="rr:normal(0, 0.1)")
    assert fit["risk_ratio"].prob_below(1) == approx(0.95751, abs=1e-5)
    assert fit["risk_ratio"].estimate() == approx([0.7518, 0.8742, 1.0191], abs=1e-4)
    assert "The log risk ratio had the prior normal(0, 0.1)" in fit.describe().methods
    same = lk.compare("30/50", "42/50", prior_effect=lk.OnLogRiskRatio(lk.Normal(0, 0.1)))
    assert same.to_dict()["parameters"] == fit.to_dict()["parameters"]


@pytest.mark.parametrize(("key", "sd"), [("rr", 0.3), ("rd", 0.1)])
@pytest.mark.parametrize("counts", [((30, 50), (42, 50)), ((0, 20), (2, 20)), ((9, 9), (8, 8))])
def test_every_quantity_agrees_with_a_dense_grid(counts, key, sd):
    fit = lk.compare(*counts, prior_effect=f"{key}:normal(0, {sd})")
    values, mass = brute_force(counts, key, sd)
    assert fit.log_evidence == approx(np.log(mass.sum()), abs=5e-4)
    for name, value in values.items():
        mean = np.average(value, weights=mass)
        assert fit[name].mean == approx(mean, abs=2e-4 * fit[name].sd)
        assert fit[name].variance == approx(np.average((value - mean) ** 2, weights=mass), rel=1e-3)


def test_with_a_prevalence_the_prior_is_on_the_populations_risk_ratio():
    counts = (40, 60), (60, 140)
    fit = lk.compare(*counts, prior_effect="rr:normal(0, 0.3)", case_control=True, prevalence=0.2)
    values, mass = brute_force(counts, "rr", 0.3, shift=special.logit(0.2))
    for name, value in values.items():
        assert fit[name].mean == approx(np.average(value, weights=mass), rel=2e-4)


@pytest.mark.parametrize(("key", "sd"), [("rr", 0.3), ("rd", 0.1)])
def test_a_bayes_factor_is_on_the_measure_of_its_prior(key, sd):
    counts = (30, 50), (42, 50)
    test = lk.compare(*counts, test_prior=f"{key}:normal(0, {sd})").to_dict()["test"]
    m = np.arange(-4, 4, 0.01)
    null = stats.binom.pmf([[30], [42]], 50, special.expit(m)).prod(axis=0) @ stats.norm.pdf(
        m, 0, 10
    )
    expected = brute_force(counts, key, sd)[1].sum() / (0.01 * null)
    assert test["bayes_factor_10"] == approx(expected, rel=5e-4)


def test_a_far_tail_of_the_risk_difference_keeps_its_digits():
    fit = lk.compare("100/1000", "300/1000", prior_effect="rd:normal(0, 0.2)")
    d, p0 = (np.arange(400)[:, None] + 0.5) * 1e-4, np.arange(0.1, 0.3, 5e-4)
    p1 = p0 + d
    slope = (1 / (p1 * (1 - p1)) + 1 / (p0 * (1 - p0))) / 2
    mass = (
        stats.binom.pmf(100, 1000, p1) * stats.binom.pmf(300, 1000, p0) * stats.norm.pdf(d, 0, 0.2)
    )
    mass *= slope * stats.norm.pdf((special.logit(p1) + special.logit(p0)) / 2, 0, 10)
    expected = np.log(mass.sum() * 5e-8) - fit.log_evidence
    assert fit["risk_difference"].log_prob_above(0) == approx(expected, abs=0.02)


@pytest.mark.parametrize("key", LINKS)
def test_the_stated_error_covers_the_points_that_a_bounded_prior_needs(key):
    exact, cut = (
        lk.compare("3/40", "9/42", prior_effect=f"{key}:normal(0, 0.1){limits}")
        for limits in ("", "[-0.9, 0.9]")
    )
    p = np.linspace(0.01, 0.99, 25)
    for name in exact.parameters:
        assert cut[name].cdf(exact[name].quantile(p)) == approx(p, abs=cut.numerical_error)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (
            {"prior_control": "beta(4, 16)", "test_prior": "rr:normal(0, 1)"},
            "on the log odds ratio",
        ),
        ({"case_control": True, "prior_effect": "rd:normal(0, 1)"}, "gives no risk difference"),
        ({"prior_effect": "rd:95% between 2 and 5"}, "give a proportion"),
    ],
)
def test_a_prior_without_an_exact_model_is_refused(options, reason):
    with pytest.raises(lk.PriorError, match=reason):
        lk.compare("30/50", "42/50", **options)


@pytest.mark.parametrize("n", [3, 10])
def test_wholly_separated_arms_keep_the_long_tail_of_their_prior(n):
    edges, m = np.sinh(np.linspace(-4, 16, 2001)), np.arange(-70, 70, 0.4)[:, None]
    half = (edges[1:] + edges[:-1]) / 4
    log_likelihood = n * (special.log_expit(m + half) + special.log_expit(half - m))
    mass = 0.4 * np.exp(log_likelihood + stats.norm.logpdf(m, 0, 10)).sum(axis=0)
    mass *= np.diff(stats.cauchy.cdf(edges, 0, 0.7))
    fit = lk.compare((n, n), (0, n), prior_effect="cauchy(0, 0.7)")
    below = np.interp(fit["log_odds_ratio"].estimate(), edges[1:], mass.cumsum() / mass.sum())
    assert below == approx([0.025, 0.5, 0.975], abs=1e-4)
    assert fit.log_evidence == approx(np.log(mass.sum()), abs=1e-4)
