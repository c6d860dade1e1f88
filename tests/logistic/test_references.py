"""Against other programs. r_reference.R says how the values from R were made.

reference_posteriors.json holds posteriors under the default priors from a million importance draws
by a separate program, good to about 0.005 sd. The data sets are credited in examples/README.md.
"""

import json
import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import likelier as lk

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
R = json.loads((HERE / "r_reference.json").read_text())
POSTERIORS = json.loads((HERE / "reference_posteriors.json").read_text())


def coefficients(fit):
    return [p for name, p in fit.to_dict()["parameters"].items() if "odds_ratio" not in name]


def assert_wald(fit, expected):
    for key, theirs in (("mean", "estimate"), ("sd", "se"), ("p_value", "p")):
        assert [c[key] for c in coefficients(fit)] == pytest.approx(expected[theirs], rel=1e-5)
    assert fit.computation["log_likelihood"] == pytest.approx(expected["log_likelihood"])


@pytest.mark.parametrize("method", ["auto", "gibbs", "nuts"])
@pytest.mark.parametrize("case", POSTERIORS, ids=lambda case: case["file"])
def test_posteriors_agree_within_monte_carlo_error(case, method):
    short = {} if method == "auto" else {"draws": 600, "chains": 2, "burn_in": 50}
    fit = lk.logistic(case["formula"], EXAMPLES / case["file"], method=method, **short)
    assert fit.method == method.replace("auto", "importance")
    assert fit.log_evidence == pytest.approx(case["log_evidence"], abs=0.02)
    for name, exact in case["parameters"].items():
        found, sd = fit[name], exact["sd"]
        bulk, tail, mcse = (found.diagnostics[key] for key in ("ess_bulk", "ess_tail", "mcse"))
        assert (bulk > 10_000 and mcse < 0.0101 * sd) if method == "auto" else bulk > 400
        assert found.mean == pytest.approx(exact["mean"], abs=4 * math.hypot(mcse, 0.002 * sd))
        assert found.sd == pytest.approx(sd, rel=4 / math.sqrt(min(bulk, tail)))
        for key, p in (("lower", 0.025), ("median", 0.5), ("upper", 0.975)):
            error = math.sqrt(p * (1 - p) / min(bulk, tail))
            assert found.cdf(exact[key]) == pytest.approx(p, abs=4 * error)


@pytest.mark.parametrize("case", R["glm"], ids=lambda case: case["formula"])
def test_asymptotic_equals_glm(case):
    path = EXAMPLES / f"{case['file']}.csv"
    assert_wald(
        lk.logistic(case["formula"], path, weights=case["weights"], method="asymptotic"), case
    )


@pytest.mark.parametrize("case", R["clogit"], ids=lambda case: case["matched"])
def test_matched_sets_equal_clogit(case):
    options = {"matched": case["matched"], "method": "asymptotic", "draws": 200}
    assert_wald(
        lk.logistic("case ~ spontaneous + induced", EXAMPLES / "infert.csv", **options), case
    )


def test_leave_one_out_agrees_with_rstanarm():
    loo = lk.logistic("low ~ smoke + ht + ui", EXAMPLES / "birthwt.csv").loo()
    # Each side's Monte Carlo error is about 0.03.
    assert loo.elpd == pytest.approx(R["loo"]["elpd_loo"], abs=0.15)
    assert loo.p_loo == pytest.approx(R["loo"]["p_loo"], abs=0.15)


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_group_effects_agree_with_rstanarm(method):
    formula = "prop(incidence, size) ~ C(period) + (1|herd)"
    options = {"prior_group": "exponential(1)", "method": method}
    fit_herds = partial(lk.logistic, formula, EXAMPLES / "cbpp.csv", **options)
    fit = fit_herds()
    ours, theirs = coefficients(fit), R["stan_glmer"]
    assert fit.method == method.replace("auto", "importance")
    assert all(each["mcse"] < 0.0101 * each["sd"] and (each["rhat"] or 1) < 1.01 for each in ours)
    errors = np.hypot([each["mcse"] for each in ours], theirs["mcse"])
    assert (np.abs(np.subtract([each["mean"] for each in ours], theirs["mean"])) < 4 * errors).all()
    # Antithetic chains fix an sd less well than a mean: 4% is four errors only with more draws.
    longer = coefficients(fit_herds(draws=20_000))
    assert [each["sd"] for each in longer] == pytest.approx(theirs["sd"], rel=0.04)
