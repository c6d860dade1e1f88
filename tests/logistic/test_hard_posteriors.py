"""Posteriors that one normal cannot cover, and that still need no chains."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, log_expit, logsumexp

import likelier as lk
from likelier.analyses.logistic import many_levels


def assert_cdf(marginal, grid, mass, chances=(0.025, 0.5, 0.975)):
    quantiles = np.interp(chances, (mass.cumsum() - mass / 2) / mass.sum(), grid)
    for chance, quantile in zip(chances, quantiles, strict=True):
        error = math.sqrt(chance * (1 - chance) / marginal.effective_size)
        assert marginal.cdf(quantile) == pytest.approx(chance, abs=4 * error)


def test_bayes_factors_under_cauchy_priors_on_ten_rows_match_draws_from_the_prior():
    t, g = np.array([0, 1, 0, 1, 1, 1, 0, 1, 0, 1]), np.array([*"cdacaabdbd"])
    y = (np.arange(10) >= 7) * t
    fit = lk.logistic("y ~ t*g", {"y": y, "t": t, "g": g}, test_prior="cauchy(0, 0.7)")
    x = np.column_stack([t, g == "b", g == "c", g == "d", t * (g == "c"), t * (g == "d")])
    rng, count = np.random.default_rng(0), 100_000
    intercept, slopes = rng.normal(0, 10, count), rng.normal(0, 2.5, (6, count))

    def likelihood(columns, scale):
        own = slopes.copy()
        own[columns] = scale * rng.standard_cauchy((len(columns), count))
        logits = intercept + (x - x.mean(axis=0)) @ own
        return np.exp(log_expit((2 * y[:, None] - 1) * logits).sum(axis=0))

    for term, columns in {"t": [0], "g": [1, 2, 3], "t:g": [4, 5]}.items():
        both, test = [likelihood(columns, s) for s in (0.7, 0)], fit.to_dict()["tests"][term]
        errors = [each.std() / each.mean() / math.sqrt(count) for each in both]
        error = math.hypot(*errors, test["log_bayes_factor_error"])
        expected = both[0].mean() / both[1].mean()
        assert test["bayes_factor_10"] == pytest.approx(expected, rel=4 * error)
        assert len(test["by_prior_width"]) == 5


def test_a_small_level_without_events_keeps_the_tail_of_its_cauchy_prior():
    data = {"x": [0, 1], "y": [600, 0], "n": [2000, 12]}
    fit = lk.logistic("prop(y, n) ~ x", data, prior_slope="cauchy(0, 2.5)")
    slope = stats.cauchy(0, 2.5).ppf((np.arange(20_000) + 0.5) / 20_000)
    base, step = np.linspace(-1.15, -0.55, 61, retstep=True)
    logits = base[:, None] + slope
    density = stats.binom.pmf(600, 2000, expit(base))[:, None] * expit(-logits) ** 12
    mass = step * (density * stats.norm.pdf(base[:, None] + slope * 12 / 2012, 0, 10)).sum(axis=0)
    assert fit.method == "importance"
    assert_cdf(fit["x"], slope, mass, (0.005, 0.025, 0.5, 0.975))
    assert fit.log_evidence == pytest.approx(math.log(mass.mean()), abs=4 * fit.log_evidence_error)


def sites(count, size, seed=1):
    rng = np.random.default_rng(seed)
    site, t = np.arange(2 * count) // 2, np.arange(2 * count) % 2
    y = rng.binomial(size, expit(rng.normal(-1.5, 0.7, count)[site] + 0.4 * t))
    return pd.DataFrame({"y": y, "n": size, "t": t, "site": [f"s{k:03}" for k in site]})


def test_many_sparse_sites_match_quadrature():
    data = sites(60, 5)
    fit = lk.logistic("prop(y, n) ~ t + site", data, prior_intercept="flat")
    y = data.y.to_numpy().reshape(-1, 2)
    a, b, u = np.meshgrid(*map(np.linspace, (-4, -1, -14), (1, 2, 10), (41, 31, 161)), sparse=True)

    def log_likelihood(counts, u):
        logits = a + u, a + b + u
        return sum(k * x + 5 * log_expit(-x) for k, x in zip(counts, logits, strict=True))

    each = [log_likelihood(counts, u) + stats.norm.logpdf(u, 0, 2.5) for counts in y[1:]]
    totals = [logsumexp(x, axis=2, keepdims=True) for x in each]
    logs = sum(totals) + log_likelihood(y[0], 0) + stats.norm.logpdf(b, 0, 2.5)
    mass = np.exp(logs - logsumexp(logs))
    for name, values in {"Intercept": a, "t": b}.items():
        assert abs(fit[name].mean - (mass * values).sum()) < 4 * fit[name].diagnostics["mcse"]
    k = int(np.flatnonzero(y[1:].sum(axis=1) == 0)[0])  # a site with no events
    own = (mass * np.exp(each[k] - totals[k])).sum(axis=(0, 1))
    assert_cdf(fit[f"site[s{k + 1:03}]"], u.ravel(), own)


@pytest.mark.parametrize(
    "options", [{}, {"arm": "t", "measure": "rr"}, {"prior_intercept": "normal(-1, 0.1)"}]
)
def test_integrating_the_levels_out_changes_no_result(options, monkeypatch):
    fits = [lk.logistic("prop(y, n) ~ t + site", sites(32, 60), **options)]
    monkeypatch.setattr(many_levels, "FEWEST_COLUMNS", 100)
    fits.append(lk.logistic("prop(y, n) ~ t + site", sites(32, 60), **options))
    error = math.hypot(*(fit.log_evidence_error for fit in fits))
    assert fits[0].log_evidence == pytest.approx(fits[1].log_evidence, abs=4 * error)
    for name in ("Intercept", "t", "site[s007]"):
        error = math.hypot(*(fit[name].diagnostics["mcse"] for fit in fits))
        assert fits[0][name].mean == pytest.approx(fits[1][name].mean, abs=4 * error)


def test_a_hundred_sites_take_little_memory():
    data = sites(100, 15)
    lk.logistic("prop(y, n) ~ t", data)  # imports are not counted
    tracemalloc.start()
    try:
        str(lk.logistic("prop(y, n) ~ t + site", data))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 80e6
