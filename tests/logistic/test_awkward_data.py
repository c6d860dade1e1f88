"""Small data on which regression tools go wrong. Expected values are from dense quadrature."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import digamma, expit, logit

import likelier as lk

SEPARATED = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]}
X, Y = np.arange(1.0, 9), [0, 0, 1, 0, 1, 0, 1, 1]
EXPOSURE = {"x": [1, 0], "cases": [40, 60], "controls": [20, 80]}


def fit(formula, data, **options):
    return lk.logistic(formula, data, **{"prior_intercept": "normal(0, 2.5)"} | options)


def notes(fit):
    return {note.code: note.message for note in fit.notes}


def assert_quantiles(marginal, lower, median, upper):
    """Each holds the right share of the draws, within four standard errors."""
    for p, value in ((0.025, lower), (0.5, median), (0.975, upper)):
        assert_probability(marginal.cdf(value), p)


def assert_probability(found, exact):
    assert found == pytest.approx(exact, abs=4 * math.sqrt(exact * (1 - exact) / 10_000))


def test_complete_separation_is_named_and_answered_exactly():
    result = fit("y ~ x", SEPARATED)
    assert_quantiles(result["x"], 0.341202, 1.747907, 3.711562)
    assert result["x"].mean == pytest.approx(1.822069, abs=0.04 * result["x"].sd)
    assert_probability(result["x"].prob_below(0), 0.00523356)
    assert "x separates" in notes(result)["separation"]
    assert "prior sets the outer limit" in notes(result)["separation"]


def test_evidence_has_its_method_and_error_and_repeats():
    result = fit("y ~ x", SEPARATED)
    assert 0 < result.log_evidence_error < 0.01
    assert result.log_evidence == pytest.approx(-2.904990, abs=4 * result.log_evidence_error)
    assert result.to_dict()["computation"]["evidence_by"] == "importance sampling"
    assert result.to_dict() == fit("y ~ x", SEPARATED).to_dict()
    assert result.log_evidence != fit("y ~ x", SEPARATED, seed=2).log_evidence


def test_laplace_says_when_it_is_far_from_exact():
    result = fit("y ~ x", SEPARATED, method="laplace")
    assert result["x"].estimate() == pytest.approx((-0.216, 1.414902, 3.046), abs=1e-3)
    assert result.log_evidence == pytest.approx(-2.953092, abs=1e-6)
    assert result.log_evidence_error == pytest.approx(0.048, abs=0.01)
    assert result.computation["distance_from_exact"] > 0.6
    assert "poor-approximation" in notes(result)


def test_separation_stops_methods_that_have_no_prior():
    with pytest.raises(lk.PriorError, match=r"x separates .* no posterior"):
        fit("y ~ x", SEPARATED, prior_slope="flat", prior_intercept="flat")
    with pytest.raises(lk.PriorError, match=r"x separates .* no posterior"):
        fit("y ~ x", SEPARATED, prior_slope="flat")
    with pytest.raises(lk.DataError, match="no maximum-likelihood estimate"):
        fit("y ~ x", SEPARATED, method="asymptotic")


def test_a_large_offset_is_not_mistaken_for_separation():
    assert "separation" not in notes(fit("y ~ x + offset(100*x^2)", {"x": X, "y": Y}))


def test_quasi_separation_as_counts_rows_or_weights():
    counts = fit("prop(y, n) ~ x", {"x": [0, 1], "y": [6, 0], "n": [20, 20]})
    assert_quantiles(counts["x"], -5.809597, -2.850191, -0.727916)
    assert_probability(counts["x"].prob_above(0), 0.00299150)
    assert "x separates" in notes(counts)["separation"]
    rows = fit("y ~ x", {"x": [0] * 20 + [1] * 20, "y": [1] * 6 + [0] * 34})
    weighted = fit(
        "y ~ x", {"x": [0, 0, 1, 1], "y": [1, 0, 0, 1], "w": [6, 14, 20, 0]}, weights="w"
    )
    for other in (rows, weighted):
        assert other["x"].estimate() == pytest.approx(counts["x"].estimate(), rel=1e-5)
        assert counts.log_evidence - other.log_evidence == pytest.approx(math.log(math.comb(20, 6)))


def test_expanded_rows_give_the_posterior_of_their_counts_under_transforms():
    counts = pd.DataFrame({"x": [1, 2, 4, 7, 9], "y": [1, 2, 6, 3, 9], "n": [9, 4, 15, 5, 11]})
    rows = counts.loc[counts.index.repeat(counts.n)]
    rows = rows.assign(y=rows.groupby(level=0).cumcount() < rows.y)
    for term in ("ns(x, 2)", "poly(x, 2)"):
        a, b = fit(f"cbind(y, n - y) ~ {term}", counts), fit(f"y ~ {term}", rows)
        assert a[f"{term}[2]"].estimate() == pytest.approx(b[f"{term}[2]"].estimate(), rel=1e-4)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, 1e9)])
def test_units_change_only_the_scale_of_a_slope(factor, shift):
    result = fit("y ~ x", {"x": X * factor + shift, "y": Y})
    assert_quantiles(result["x"], *np.array([-0.0774833, 0.633699, 1.604339]) / factor)
    assert_probability(result["x"].prob_above(0), 0.958045)
    row = next(line for line in str(result).split("Coefficients")[1].splitlines() if " x " in line)
    assert float(row.split()[1]) == pytest.approx(result["x"].median, rel=0.02)
    assert json.loads(result.to_json())["results"][0]["parameters"]["x"]["mean"] > 0


def test_huge_and_tiny_columns_share_a_model():
    z = np.array([3.0, 1, 4, 1, 5, 9, 2, 6])
    plain, mixed = (fit("y ~ x + z", {"x": X * k, "z": z / k, "y": Y}) for k in (1, 1e6))
    assert mixed["x"].median * 1e6 == pytest.approx(plain["x"].median, rel=1e-4)
    assert mixed["z"].median / 1e6 == pytest.approx(plain["z"].median, rel=1e-4)


def test_collinear_columns_are_named_and_only_their_sum_is_informed():
    data = {"x": X, "x2": X, "y": Y}
    result = fit("y ~ x + x2", data)
    total = result.derive(lambda p: p["x"] + p["x2"])
    assert total.mean == pytest.approx(0.748460, abs=0.04 * total.sd)
    assert_probability(total.cdf(-0.0548081), 0.025)
    assert_probability(total.cdf(1.810804), 0.975)
    assert result.derive(lambda p: p["x"] - p["x2"]).sd == pytest.approx(1.443376, rel=0.03)
    assert "x2 is fixed by x" in notes(result)["collinear"]
    assert "x2" not in fit("y ~ x + x2", data, method="asymptotic")
    with pytest.raises(lk.PriorError, match="collinear"):
        fit("y ~ x + x2", data, prior_slope="flat")


def test_a_column_that_is_constant_in_the_rows_used_is_left_out():
    data = {"x": [*X, None], "c": [0.1 + 0.2, *[0.3] * 7, 5], "y": [*Y, 1]}
    result = fit("y ~ x + c", data, missing="drop")
    assert "Left out c" in notes(result)["constant-predictor"]
    assert_quantiles(result["x"], -0.0774833, 0.633699, 1.604339)


def test_a_constant_outcome_is_fitted_with_a_warning():
    result = fit("y ~ x", {"x": [0] * 20 + [1] * 20, "y": [0] * 40})
    assert_quantiles(result["x"], -3.702298, 0, 3.702298)
    assert "No subject has the event" in notes(result)["constant-outcome"]
    assert result["Intercept"].median < 0
    assert not fit("prop(y, n) ~ x", {"x": [0, 1], "y": [39, 39], "n": [674, 674]}).notes


def test_rare_events():
    data = {"y": [5], "n": [100_000]}
    flat = fit("prop(y, n) ~ 1", data, prior_intercept="flat")
    assert flat["Intercept"].mean == pytest.approx(digamma(5) - digamma(99_995), abs=0.04 * 0.47)
    assert flat["Intercept"].sd == pytest.approx(0.470460, rel=0.03)
    assert_quantiles(flat["Intercept"], *logit(stats.beta(5, 99_995).ppf([0.025, 0.5, 0.975])))
    assert flat.log_evidence is None
    assert fit("prop(y, n) ~ 1", data)["Intercept"].mean == pytest.approx(-9.708997, abs=0.017)


def test_too_few_draws_are_marked_unreliable():
    assert str(fit("y ~ x", {"x": X, "y": Y}, draws=200)).startswith("WARNING")


def test_the_event_is_never_guessed_and_the_other_level_negates_everything():
    data = {"x": X, "y": ["dead" if y else "alive" for y in Y], "g": list("abababba")}
    with pytest.raises(lk.DataError, match=r"'alive' \(4\), 'dead' \(4\).*`event`"):
        fit("y ~ x + g", data)
    dead, alive = (fit("y ~ x + g", data, event=e, method="laplace") for e in ("dead", "alive"))
    for name in ("Intercept", "x", "g[b]"):
        assert dead[name].mean == pytest.approx(-alive[name].mean)
    assert "4 with the event (y = dead)" in str(dead)
    assert "Reference levels: g = a" in str(dead)


def test_missing_values_stop_unless_dropped_and_models_share_their_rows(tmp_path):
    path = tmp_path / "gaps.csv"
    path.write_text("y,x,dose,notes\n1,2,None,\n0,NA,Low,\n,3,High,\n1,4,None,\n0,5,Low,\n")
    with pytest.raises(lk.DataError, match='missing="drop"'):
        fit("y ~ x + dose", path)
    result = fit("y ~ x + dose", path, missing="drop")
    assert "Used 3 of 5 rows" in notes(result)["rows-dropped"]
    assert "dose[None]" in result
    assert fit("y ~ dose", path, missing="drop", versus="y ~ x").data["rows"] == 3
    with pytest.raises(lk.DataError, match="same rows"):
        result.loo().difference(fit("y ~ dose", path, missing="drop").loo())


def test_case_control_data_give_only_odds_ratios():
    result = fit(
        "cbind(cases, controls) ~ x", EXPOSURE, case_control=True, arm="x", method="asymptotic"
    )
    assert result["odds_ratio[x]"].median == pytest.approx(8 / 3)
    assert not [name for name in result.parameters if "risk" in name]
    assert "Intercept (not interpretable)" in str(result)
    assert "risk" not in [chart.name for chart in result.charts()]
    with pytest.raises(lk.OptionError, match="`prevalence`"):
        result.predict({"x": [1]})


def test_a_prevalence_corrects_the_intercept_and_reweights_averages():
    options = {"case_control": True, "prevalence": 0.01, "method": "asymptotic"}
    result = fit("cbind(cases, controls) ~ x", EXPOSURE, **options)
    intercept, slope = result["Intercept"].mean, result["x"].mean
    assert intercept == pytest.approx(math.log(60 / 80) - 4.595120)
    assert expit([intercept + slope, intercept]) == pytest.approx([0.0198020, 0.00751880], rel=1e-5)
    assert result.risk(x=1).median == pytest.approx(0.0198020, rel=0.02)

    # A population with odds 1:99, 1:49, 1:19 and 1:9, of whose controls one in ten is sampled.
    cases, odds = np.array([1, 2, 5, 10]) * 10**5, np.array([99, 49, 19, 9])
    data = {"x": [0, 1, 0, 1], "old": [0, 0, 1, 1], "cases": cases, "controls": cases * odds // 10}
    sizes = cases * (odds + 1)
    options["prevalence"] = cases.sum() / sizes.sum()
    result = fit("cbind(cases, controls) ~ x*old", data, arm="x", **options)
    old = sizes[2:].sum() / sizes.sum()
    assert result["risk_treatment"].median == pytest.approx((1 - old) / 50 + old / 10, rel=1e-3)
    assert result["risk_control"].median == pytest.approx((1 - old) / 100 + old / 20, rel=1e-3)


@pytest.mark.parametrize(("events", "has_mean", "has_sd"), [(1, 0, 0), (2, 1, 0), (3, 1, 1)])
def test_an_odds_ratio_has_only_the_moments_that_its_tails_allow(events, has_mean, has_sd):
    """Under flat priors the control's risk is beta(events, 20 - events)."""
    data = {"x": [1, 0], "y": [5, events], "n": [20, 20]}
    result = fit("prop(y, n) ~ x", data, prior_slope="flat", prior_intercept="flat")
    ratio = result.to_dict()["parameters"]["odds_ratio[x]"]
    assert (ratio["mean"] is not None, ratio["sd"] is not None) == (has_mean, has_sd)
    assert math.isfinite(fit("prop(y, n) ~ x", data)["odds_ratio[x]"].sd)
