"""Against dense quadrature, published analyses, JAGS and metafor."""

import csv
import json
import math

import pytest
from meta.reviews import REFERENCE, example, meta_of
from pytest import approx

import likelier as lk

POSTERIORS = json.loads((REFERENCE / "posteriors.json").read_text())


def rows_of(name):
    with (REFERENCE / name).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "model"), [(name, model) for name in POSTERIORS for model in POSTERIORS[name]]
)
def test_agrees_with_dense_quadrature(name, model):
    fit, expected = example(name.removesuffix(".csv"), model=model), dict(POSTERIORS[name][model])
    tolerance = 3e-4 if model == "hierarchical" else 5e-5
    if "log_evidence" in expected:
        assert fit.log_evidence == approx(expected.pop("log_evidence"), abs=2e-4)
    for key, values in expected.items():
        found = fit.parameters[key].summary(0.95)
        assert {field: found[field] for field in values} == approx(values, abs=tolerance)
    assert (fit.numerical_error or 0) < 1e-4


def test_reproduces_bayesmeta_on_liver_transplants():
    fit = example("transplant", prior_effect="normal(0, 4)")
    effect = fit["effect"]
    assert (effect.median, effect.sd) == approx((-1.57348, 0.32953), abs=1e-3)
    assert effect.interval() == approx((-2.2379, -0.9335), abs=1e-4)
    assert fit["tau"].median == approx(0.344502, abs=2e-5)
    assert fit["tau"].prob_above(1) == approx(0.021, abs=5e-4)


def test_reproduces_rbest_on_historical_controls():
    fit = example("spondylitis", prior_effect="normal(0, 2)", prior_tau="halfnormal(1)")
    new = fit["risk_new_study"]
    assert (new.mean, new.sd) == approx((0.2583, 0.0874), abs=1e-4)
    assert (*new.interval(), fit["tau"].median) == approx((0.111, 0.471, 0.353), abs=6e-4)


def test_reproduces_robma_inclusion_bayes_factors():
    fit = meta_of(
        [(5, 35, 0, 39), (2, 40, 0, 40)],
        prior_baseline="logistic(0, 1)",
        prior_tau="invgamma(1.67, 0.45)",
        test_prior="t(3, 0, 0.48)",
    )
    averaged = fit.to_dict()["test"]["averaging"]
    assert averaged["inclusion_bayes_factor_effect"] == approx(2.619, abs=2e-3)
    assert averaged["inclusion_bayes_factor_heterogeneity"] == approx(1.308, abs=2e-3)


def test_reproduces_metastan_on_bcg():
    fit = example("bcg", prior_effect=lk.Normal(0, 100))
    assert fit["log_odds_ratio"].estimate() == approx((-1.16, -0.76, -0.38), abs=0.015)
    assert fit["tau"].median == approx(0.58, abs=0.005)


def test_reproduces_multinma_on_beta_blockers():
    vague = {"prior_effect": "normal(0, 100)", "prior_baseline": "normal(0, 100)"}
    common = example("blockers", model="common", **vague)["log_odds_ratio"]
    assert common.estimate() == approx((-0.36, -0.26, -0.16), abs=0.005)
    fit = example("blockers", prior_tau="halfnormal(5)", **vague)
    assert fit["log_odds_ratio"].estimate() == approx((-0.38, -0.25, -0.12), abs=0.006)
    assert fit["tau"].mean == approx(0.13, abs=0.006)


def assert_within_monte_carlo_error(marginal, row, transform=float):
    for key, p in (("lower", 0.025), ("median", 0.5), ("upper", 0.975)):
        error = math.sqrt(p * (1 - p) / float(row["ess"]))
        assert marginal.cdf(transform(float(row[key]))) == approx(p, abs=4 * error + 5e-4), row


def test_regression_on_latitude_agrees_with_jags():
    fit = example("bcg-covariates", covariates="latitude")
    assert fit.priors["slope[latitude]"] == lk.Normal(0, 0.173)
    names = {"intercept": "intercept", "slope": "slope[latitude]", "tau": "residual_tau"}
    rows = [row for row in rows_of("jags.csv") if row["model"] == "latitude"]
    assert len(rows) == 3
    for row in rows:
        assert_within_monte_carlo_error(fit[names[row["parameter"]]], row)


def test_shrunken_studies_and_the_prediction_agree_with_jags():
    fit = example("bcg")
    rows = [row for row in rows_of("jags.csv") if row["model"] == "plain"]
    for marginal, row in zip(
        [fit["odds_ratio_new_study"], *fit.studies.values()], rows, strict=True
    ):
        assert_within_monte_carlo_error(marginal, row, math.exp)


def test_revmans_difference_adds_a_half_only_in_the_numerator_of_its_variance():
    fit = meta_of([(0, 20, 0, 20), (4, 10, 2, 10)], measure="rd", model="common")
    found = fit.to_dict()["frequentist"]["mantel_haenszel_revman"]
    # The weights are 10 and 5; the first study's variance and weight become those of 0.5/21.
    variance = (10.5**2 * 2 * 0.5 * 20.5 / 21**3 + 5**2 * (0.024 + 0.016)) / 15**2
    assert (found["estimate"], found["se"]) == approx((1 / 15, math.sqrt(variance)))


@pytest.mark.parametrize("name", ["bcg", "catheters", "magnesium"])
@pytest.mark.parametrize("measure", ["or", "rr", "rd"])
def test_frequentist_line_agrees_with_metafor(name, measure):
    found = example(name, measure=measure, model="common").to_dict()["frequentist"]
    rows = [
        row for row in rows_of("metafor.csv") if (row["data"], row["measure"]) == (name, measure)
    ]
    assert len(rows) >= 3
    for row in rows:
        ours = found[row["method"]]
        estimate = ours["estimate"] if measure == "rd" else math.log(ours["estimate"])
        assert (estimate, ours["se"]) == approx((float(row["estimate"]), float(row["se"])))
        if row["method"] == "dersimonian_laird":
            assert ours["tau_squared"] == approx(float(row["tau_squared"]))
            assert ours["i_squared"] == approx(float(row["i_squared"]))
