"""Models run by the engine, against answers that do not go through it."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import comb, expit, log_expit

import likelier as lk

EXAMPLES = Path(__file__).parents[2] / "examples"
NARROW = {"prior_intercept": "normal(0, 1)", "prior_slope": "normal(0, 1)"}
TINY = {
    "y": np.array([0, 2, 1, 3, 3, 1, 0, 0]),
    "n": np.full(8, 3),
    "x": np.array([0, 1, 0, 1, 0, 1, 0, 1]),
    "z": np.array([0, 0, 1, 1, 1, 0, 0, 1]),
    "site": np.array([0, 0, 0, 1, 1, 1, 2, 2]),
    "doctor": np.array([0, 1, 1, 1, 1, 0, 0, 0]),
}
PRIOR_DRAWS = 600_000


def uniform_correlations(rng, size):
    """By rejection from the cube, which shares nothing with the model's own construction."""
    upper = np.triu(rng.uniform(-1, 1, (2 * PRIOR_DRAWS, size, size)), 1)
    matrices = upper + upper.mT + np.eye(size)
    return matrices[np.linalg.det(matrices) > 1e-9][:PRIOR_DRAWS]


def assert_matches_weighted_prior(fit, logits, draws):
    """With so few data, prior draws weighted by the likelihood are a good posterior."""
    y, n = TINY["y"], TINY["n"]
    weights = comb(n, y).prod() * np.exp(logits @ y + log_expit(-logits) @ n)
    error = weights.std() / weights.mean() / math.sqrt(len(weights))
    allowed = 4 * math.hypot(error, fit.log_evidence_error)
    assert allowed < 0.2
    assert fit.log_evidence == pytest.approx(math.log(weights.mean()), abs=allowed)
    weights /= weights.sum()
    for name, values in draws.items():
        mean = weights @ values
        found = fit.derive(lambda p, name=name: p[name])
        error = math.hypot(np.linalg.norm(weights * (values - mean)), found.diagnostics["mcse"])
        assert error < 0.06 * found.sd
        assert found.mean == pytest.approx(mean, abs=4 * error), name
        assert found.sd == pytest.approx(math.sqrt(weights @ (values - mean) ** 2), rel=0.1), name


def test_three_correlated_effects():
    fit = lk.logistic("prop(y, n) ~ x + (1 + x + z|site)", TINY, draws=1000, **NARROW)
    rng, x = np.random.default_rng(1), TINY["x"]
    intercept, slope = rng.standard_normal((2, PRIOR_DRAWS, 1))
    sd, correlation = np.abs(rng.standard_normal((PRIOR_DRAWS, 3, 1))), uniform_correlations(rng, 3)
    effects = sd * (np.linalg.cholesky(correlation) @ rng.standard_normal((PRIOR_DRAWS, 3, 4)))
    varying = (effects[:, :, TINY["site"]] * [np.ones(8), x, TINY["z"]]).sum(axis=1)
    draws = {
        "x": slope[:, 0],
        "sd[Intercept|site]": sd[:, 0, 0],
        "sd[z|site]": sd[:, 2, 0],
        "correlation[Intercept,z|site]": correlation[:, 0, 2],
        "correlation[x,z|site]": correlation[:, 1, 2],
        "z|site[1]": effects[:, 2, 1],
    }
    assert_matches_weighted_prior(fit, intercept + slope * (x - 0.5) + varying, draws)
    squared_score = fit.derive(
        lambda p: ((np.log(p["odds_ratio_new[x|site]"]) - p["x"]) / p["sd[x|site]"]) ** 2
    )
    error = math.sqrt(2 / squared_score.diagnostics["ess_bulk"])  # of a chi-squared's mean
    assert squared_score.mean == pytest.approx(1, abs=4 * error)


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_crossed_groups_with_an_offset(method):
    formula = "prop(y, n) ~ offset(x/2) + (1|site) + (1|doctor)"
    options = {"prior_intercept": "t(5, 0.5, 1)", "prior_group": "lognormal(-0.5, 0.5)"}
    fit = lk.logistic(formula, TINY, draws=1000, method=method, **options)
    rng = np.random.default_rng(2)
    intercept, sd = (
        0.5 + rng.standard_t(5, (PRIOR_DRAWS, 1)),
        rng.lognormal(-0.5, 0.5, (2, PRIOR_DRAWS, 1)),
    )
    sites, doctors = sd * rng.standard_normal((2, PRIOR_DRAWS, 3))
    logits = intercept + TINY["x"] / 2 + sites[:, TINY["site"]] + doctors[:, TINY["doctor"]]
    draws = {
        "Intercept": intercept[:, 0],
        "sd[Intercept|doctor]": sd[1, :, 0],
        "Intercept|site[2]": sites[:, 2],
    }
    assert_matches_weighted_prior(fit, logits, draws)


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_predictions_use_a_known_group_and_draw_an_unknown_one(method):
    data = TINY | {"site": ["a; b", "a; b", "a; b", "}", "}", "}", "[j]", "[j]"]}
    fit = pickle.loads(
        pickle.dumps(
            lk.logistic("prop(y, n) ~ x + (1|site)", data, draws=1000, arm="x", method=method)
        )
    )
    known = fit.derive(lambda p: expit(p["Intercept"] + p["x"] + p["Intercept|site[}]"]))
    assert fit.risk(x=1, site="}").estimate() == pytest.approx(known.estimate())
    assert fit.risk(x=1, site="new").estimate() == fit.risk(x=1).estimate()
    assert fit.risk(x=1).sd > known.sd
    assert list(fit.group_effects().index.get_level_values("group")) == sorted(set(data["site"]))
    names = {chart.name for chart in fit.charts()}
    assert {"risk", "calibration"} <= names
    assert ("trace" in names) == (method == "nuts")
    assert "few-groups" in [note.code for note in fit.notes]


@pytest.mark.parametrize("sets", ["stratum", "pooled.stratum"])
def test_matched_sets_by_nuts_agree_with_importance_sampling(sets):
    arguments = ("case ~ spontaneous + induced", EXAMPLES / "infert.csv")
    exact = lk.logistic(*arguments, matched=sets)["spontaneous"]
    found = lk.logistic(*arguments, matched=sets, method="nuts", draws=500)["spontaneous"]
    error = math.hypot(found.diagnostics["mcse"], exact.diagnostics["mcse"])
    assert found.mean == pytest.approx(exact.mean, abs=4 * error)
    assert found.sd == pytest.approx(exact.sd, rel=0.1)


def test_nuts_takes_over_when_importance_sampling_fails():
    """Each column has one subject, so its posterior is a prior cut in half: far from any t."""
    count = 80
    data = {f"x{k}": np.arange(count) == k for k in range(count)} | {"y": np.ones(count)}
    data = {name: 1 * values for name, values in data.items()}
    fit = lk.logistic("y ~ 0 + .", data, prior_slope="normal(0, 10)", draws=300, chains=4)
    assert fit.method == "nuts"
    assert "importance-failed" in [note.code for note in fit.notes]
    grid = np.linspace(-60, 60, 2401)
    mean = np.average(grid, weights=expit(grid) * stats.norm(0, 10).pdf(grid))
    overall = fit.derive(lambda p: sum(p[f"x{k}"] for k in range(count)) / count)
    assert overall.mean == pytest.approx(mean, abs=4 * overall.diagnostics["mcse"])


def test_results_do_not_depend_on_threads():
    options = {"draws": 200, "method": "nuts"}
    one, two = (lk.logistic("prop(y, n) ~ (1|site)", TINY, threads=k, **options) for k in (1, 2))
    assert one.to_dict() == two.to_dict()


@pytest.mark.parametrize(("method", "used"), [("auto", "importance"), ("nuts", "nuts")])
def test_a_t_prior_under_separation_keeps_its_long_tail(method, used):
    data = {"x": [1], "y": [0], "n": [4]}
    options = {"prior_slope": "t(2, 0, 2.5)", "draws": 5000, "method": method}
    fit = lk.logistic("prop(y, n) ~ 0 + x", data, **options)
    grid = stats.t(2, 0, 2.5).ppf(np.linspace(0, 1, 200_001)[1:-1])
    mass = expit(-grid) ** 4
    lower = np.interp(0.025, mass.cumsum() / mass.sum(), grid)
    assert fit.method == used
    error = math.sqrt(0.025 * 0.975 / fit["x"].diagnostics["ess_tail"])
    assert fit["x"].cdf(lower) == pytest.approx(0.025, abs=4 * error)
    assert fit.log_evidence == pytest.approx(math.log(mass.mean()), abs=4 * fit.log_evidence_error)
    assert (math.isfinite(fit["x"].mean), math.isfinite(fit["x"].sd)) == (True, False)
    assert math.isfinite(fit["odds_ratio[x]"].sd)
