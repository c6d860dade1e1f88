"""Risk ratios and risk differences from counts have all that the odds ratio has."""

import math

import numpy as np
import pytest
from meta.reviews import UNEVEN, WITH_ZEROS, codes, example, meta_of, table
from pytest import approx
from scipy import special, stats

import likelier as lk

NAMES = {"rr": "risk_ratio", "rd": "risk_difference"}


def common_effect_on_a_grid(rows, measure):
    """Effects and their log likelihood, integrated over each study's control risk."""
    effects = np.linspace(-6, 3, 361) if measure == "rr" else np.linspace(-0.2, 0.1, 301)
    u = np.linspace(-25, 25, 251)[:, None]  # the control risk's place in its possible range
    if measure == "rr":
        low, width, gain = 0, np.minimum(np.exp(-effects), 1), np.exp(effects)
    else:
        low, width, gain = np.maximum(-effects, 0), 1 - np.abs(effects), 1
    control = low + width * special.expit(u)
    treated = control * gain + (effects if measure == "rd" else 0)
    baseline = (special.logit(control) + special.logit(treated)) / 2
    slope = (1 / (control * (1 - control)) + gain / (treated * (1 - treated))) / 2
    weights = stats.norm.pdf(baseline, 0, 10) * slope * width * stats.logistic.pdf(u) * 0.2
    total = sum(
        np.log((weights * stats.binom.pmf(a, n, treated) * stats.binom.pmf(c, m, control)).sum(0))
        for a, n, c, m in rows
    )
    return effects, total


def test_catheters_have_the_exact_risk_ratio_and_keep_every_trial():
    fit = example("catheters", measure="rr", event_is="bad")
    assert fit["risk_ratio"].estimate() == approx((0.158, 0.294, 0.499), abs=6e-4)
    result, overall = fit.to_dict(), fit.charts()[0].rows[-2]
    assert overall.cells == ("27/2,495", "87/2,495")
    assert "18 studies. Events: treatment 27 of 2,495; control 87 of 2,495" in str(fit)
    assert fit.describe().overview["Studies"] == "18"
    assert all(study["risk_ratio"] for study in result["studies"])
    difference = 88 / 2497 * (fit["risk_ratio"].median - 1)
    assert result["parameters"]["risk_difference"]["median"] == approx(difference)
    assert result["number_needed_to_treat"]["median"] == approx(-1 / difference)


@pytest.mark.parametrize(("measure", "unit"), [("rr", 1.0), ("rd", 0.2)])
def test_the_estimate_and_the_bayes_factor_agree_with_a_grid(measure, unit):
    rows = [(2, 50, 6, 50), (1, 100, 4, 100)]
    effects, log_likelihood = common_effect_on_a_grid(rows, measure)
    fit = meta_of(rows, measure=measure, model="common", test=True)
    linear = fit["log_risk_ratio" if measure == "rr" else "risk_difference"]
    mass = np.exp(log_likelihood) * stats.norm.pdf(effects, 0, 2.5 * unit)
    assert linear.mean == approx(np.average(effects, weights=mass), abs=1e-3 * unit)
    h1 = np.trapezoid(np.exp(log_likelihood) * stats.norm.pdf(effects, 0, unit), effects)
    h0 = math.exp(np.interp(0, effects, log_likelihood))
    assert fit.to_dict()["test"]["bayes_factor_10"] == approx(h1 / h0, rel=2e-3)


@pytest.mark.parametrize("option", ["prior_effect", "test_prior"])
@pytest.mark.parametrize("measure", NAMES)
def test_a_prior_on_a_measure_means_that_model(option, measure):
    stated = meta_of(WITH_ZEROS, model="common", **{option: f"{measure}:normal(0, 0.1)"})
    named = meta_of(WITH_ZEROS, model="common", measure=measure, **{option: "normal(0, 0.1)"})
    assert stated.to_dict() == named.to_dict()
    with pytest.raises(lk.PriorError, match="this model's effect is the odds ratio"):
        meta_of(WITH_ZEROS, measure="or", **{option: f"{measure}:normal(0, 0.1)"})


@pytest.mark.parametrize("measure", NAMES)
def test_a_regression_on_a_group_is_the_difference_of_the_subgroups(measure):
    data = table([*UNEVEN, (1, 40, 4, 40), (2, 45, 3, 41)], group=list("aaaaabb"))
    tau = "point(0.3)" if measure == "rr" else "point(0.03)"
    priors = {"prior_tau": tau, "prior_effect": "flat", "prior_slope": "flat"}
    fit = lk.meta(data, measure=measure, covariates="group", subgroup="group", **priors)
    limits = fit["subgroup_difference[b vs a]"].estimate()
    limits = np.log(limits) if measure == "rr" else limits
    assert fit["slope[group: b]"].cdf(limits) == approx([0.025, 0.5, 0.975], abs=1e-3)


@pytest.mark.parametrize(("measure", "name"), NAMES.items())
def test_leaving_out_and_sensitivity_are_fresh_fits(measure, name):
    asked = {"leave_one_out": True, "planned_odds_ratio": 0.5, "baseline_risk": 0.2}
    result = meta_of(UNEVEN, measure=measure, **asked).to_dict()
    rest = meta_of(UNEVEN[1:], measure=measure)[name]
    assert rest.cdf(result["leave_one_out"][0][name]["upper"]) == approx(0.975, abs=2e-4)
    (hopeful,) = (row for row in result["sensitivity"] if row["name"] == "optimistic")
    # An odds ratio of 0.5 takes a risk of 1/5 to 1/9.
    assert hopeful["prior"].startswith("normal(-0.588," if measure == "rr" else "normal(-0.0889,")
    fresh = meta_of(UNEVEN, measure=measure, prior_effect=hopeful["prior"])[name]
    assert fresh.cdf(hopeful[name]["upper"]) == approx(0.975, abs=2e-4)


def test_a_range_of_differences_is_tested_as_the_risk_ratios_that_it_means():
    def factor(rope):
        fit = meta_of(UNEVEN, measure="rr", model="common", baseline_risk=0.2, rope=rope, test=True)
        return fit.to_dict()["test"]["bayes_factor_10"]

    assert factor("rd:-0.02,0.04") == approx(factor("rr:0.9,1.2"))


@pytest.mark.parametrize(("measure", "name"), NAMES.items())
def test_the_joint_posterior_has_the_same_marginals(measure, name):
    fit = meta_of(UNEVEN, measure=measure)
    for key in (name, f"{name}_new_study", "risk_difference", "tau"):
        assert (fit.joint.columns[key] < fit[key].quantile(0.8)).mean() == approx(0.8, abs=2e-3)


@pytest.mark.parametrize(("measure", "name"), NAMES.items())
def test_without_any_events_neither_arm_is_favoured_and_the_row_says_why(measure, name):
    fit = meta_of([(0, 100, 0, 100)] * 3, measure=measure)
    assert fit.to_dict()["parameters"][name]["p_below"] == approx(0.5, abs=1e-4)
    assert "prior-dominates" in codes(fit)
    assert "no events" in [note.caution for note in fit.notes]


def test_revman_takes_a_study_where_all_had_the_event_for_a_risk_ratio_of_one():
    found = meta_of([(10, 10, 30, 30), (5, 10, 8, 10)], measure="rr").to_dict()["frequentist"]
    weights = 30.5 * 11 / 42, 8 * 10 / 20
    expected = np.average([1, 5 / 8], weights=weights)
    assert found["mantel_haenszel_revman"]["estimate"] == approx(expected)
