"""The posteriors against JAGS, closed forms and dense sums, and their properties."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import likelier as lk
from likelier.analyses.accuracy.roc import region

STUDIES = pd.read_csv(Path(__file__).parents[2] / "examples" / "ultrasound.csv")
JAGS = json.loads(Path(__file__).with_name("jags_reference.json").read_text())
LEVELS = np.array([0.025, 0.5, 0.975])
SIGMAS = 4


def assert_quantiles(marginal, reference):
    """The probability below each of JAGS's quantiles, within the two runs' Monte Carlo errors."""
    values, weights = marginal.points()
    below = values < np.array(reference["quantiles"])[:, None]
    ours = (below - LEVELS[:, None]) ** 2 @ weights**2
    theirs = LEVELS * (1 - LEVELS) / reference["ess"]
    assert (np.abs(below @ weights - LEVELS) < SIGMAS * np.sqrt(ours + theirs)).all()
    assert marginal.diagnostics["ess_bulk"] > 5_000


def assert_same_mean(first, second, sign=1):
    error = np.hypot(first.diagnostics["mcse"], second.diagnostics["mcse"])
    assert abs(first.mean - sign * second.mean) < SIGMAS * error


@pytest.mark.parametrize(("case", "rows"), [("all", slice(None)), ("three", slice(2, 5))])
def test_the_bivariate_model_agrees_with_jags(case, rows):
    fit = lk.accuracy(STUDIES[rows], prevalence=0.1)
    third = fit.to_dict()["studies"][2]
    for name, reference in JAGS[case].items():
        if name in fit:
            assert_quantiles(fit[name], reference)
            continue
        # On the log odds, a limit from 2,000 effective draws errs by about 0.015 of the width.
        own = third[name.removeprefix("third_study_")]
        found = special.logit([own["lower"], own["median"], own["upper"]])
        expected = special.logit(reference["quantiles"])
        assert found == pytest.approx(expected, abs=SIGMAS * 0.015 * np.ptp(expected))


def test_a_meta_regression_agrees_with_jags():
    fit = lk.accuracy(STUDIES, covariates="patients")
    for name, reference in JAGS["regression"].items():
        suffix = "[patients: symptomatic]" * name.startswith("slope")
        assert_quantiles(fit[name + suffix], reference)
    predicted = fit.to_dict()["regression"]["predicted"].values()
    without, with_symptoms = (special.logit(each["sensitivity"]["median"]) for each in predicted)
    slope = fit["slope_sensitivity[patients: symptomatic]"]
    assert with_symptoms - without == pytest.approx(slope.median, abs=0.1 * slope.sd)


@pytest.mark.parametrize("seed", range(3))
def test_swapping_diseased_and_healthy_swaps_sensitivity_and_specificity(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 80, (2, rng.integers(2, 12)))
    tp, tn = rng.binomial(sizes, rng.beta([[3], [12]], 1, sizes.shape))
    fn, fp = sizes - (tp, tn)
    fit = lk.accuracy({"tp": tp, "fp": fp, "fn": fn, "tn": tn}, prevalence=0.2)
    swapped = lk.accuracy({"tp": tn, "fp": fn, "fn": fp, "tn": tp}, prevalence=0.8, seed=2)
    pairs = [
        *(
            (x.format("sensitivity"), x.format("specificity"))
            for x in ("{}", "{}_new_study", "tau_{}")
        ),
        ("positive_predictive_value", "negative_predictive_value"),
        ("correlation", "correlation"),
    ]
    for first, second in pairs:
        assert_same_mean(fit[first], swapped[second])
        assert_same_mean(fit[second], swapped[first])


def test_a_side_with_no_data_keeps_its_prior_and_the_other_is_a_single_arm_meta_analysis():
    events, n = np.array([8, 20, 3, 41]), np.array([10, 20, 9, 50])
    fit = lk.accuracy({"tp": 0 * n, "fn": 0 * n, "tn": events, "fp": n - events})
    alone = lk.meta({"events": events, "n": n}, prior_tau="halfnormal(1)")
    expected = {"specificity": alone["risk"].mean, "tau_specificity": alone["tau"].mean}
    expected |= {"sensitivity": 0.5, "tau_sensitivity": np.sqrt(2 / np.pi), "correlation": 0}
    for name, mean in expected.items():
        assert abs(fit[name].mean - mean) < SIGMAS * fit[name].diagnostics["mcse"]
    notes = {note.code: note for note in fit.notes}
    assert notes["no-data"].urgent
    assert "heterogeneity of sensitivity" in notes["mostly-prior"].message


def test_many_studies_are_not_said_to_be_mostly_prior():
    assert "mostly-prior" not in {note.code for note in lk.accuracy(STUDIES).notes}


@pytest.mark.parametrize("counts", [(45, 10, 5, 90), (7, 0, 0, 12), (0, 3, 4, 0)])
def test_one_study_is_exact(counts):
    tp, fp, fn, tn = counts
    fit = lk.accuracy(counts, prevalence=0.3, prior_sensitivity="beta(3, 2)")
    first, second = stats.beta(3 + tp, 2 + fn), stats.beta(1 + tn, 1 + fp)
    assert fit["sensitivity"].interval() == pytest.approx(first.interval(0.95))
    assert fit["specificity"].interval() == pytest.approx(second.interval(0.95))
    # At each specificity, the sensitivity at which the quantity is x.
    edges = {
        "positive_likelihood_ratio": lambda x, sp: x * (1 - sp),
        "negative_likelihood_ratio": lambda x, sp: 1 - x * sp,
        "diagnostic_odds_ratio": lambda x, sp: special.expit(np.log(x) - special.logit(sp)),
        "positive_predictive_value": lambda x, sp: x / (1 - x) * 0.7 / 0.3 * (1 - sp),
        "negative_predictive_value": lambda x, sp: 1 - (1 - x) / x * 0.7 / 0.3 * sp,
    }
    grid = np.linspace(0, 1, 20_001)
    for name, edge in edges.items():
        x = fit[name].quantile(0.2)
        below = integrate.simpson(first.cdf(edge(x, grid)) * second.pdf(grid), x=grid)
        assert below == pytest.approx(0.8 if name == "negative_likelihood_ratio" else 0.2, abs=1e-5)


def test_a_ratio_has_no_mean_when_no_study_has_a_false_positive():
    fit = lk.accuracy({"tp": [9, 14, 20], "fn": [1, 3, 2], "fp": [0, 0, 0], "tn": [30, 12, 44]})
    assert fit["positive_likelihood_ratio"].mean == np.inf
    assert np.isfinite(fit["negative_likelihood_ratio"].sd)


def test_thresholds_of_one_study_multiply():
    fit = lk.accuracy("45/50 90/100", threshold=["sensitivity:0.9", "specificity:0.85"])
    expected = stats.beta(46, 6).sf(0.9) * stats.beta(91, 11).sf(0.85)
    assert fit.to_dict()["thresholds_together"]["probability"] == pytest.approx(expected, abs=1e-4)


def test_thresholds_together_follow_the_joint_posterior():
    fit = lk.accuracy(STUDIES, threshold=["sensitivity:0.75", "specificity:0.97"])
    found = fit.to_dict()
    for suffix in ("", "_new_study"):
        first, second = (f"{side}{suffix}" for side in ("sensitivity", "specificity"))
        both = fit.derive(lambda p: (p[first] > 0.75) & (p[second] > 0.97))  # noqa: B023
        assert found["thresholds_together"][f"probability{suffix}"] == pytest.approx(both.mean)
        assert found["thresholds"][0][f"p_above{suffix}"] == pytest.approx(
            fit[first].prob_above(0.75)
        )


def test_a_thousand_people_add_up():
    fit = lk.accuracy(STUDIES, prevalence=[0.1, 0.4])
    people = fit.to_dict()["at_prevalence"][1]["per_1000"]
    assert sum(each["median"] for each in people.values()) == pytest.approx(1000)
    assert people["false_positives"]["upper"] == pytest.approx(
        600 * (1 - fit["specificity"].interval()[0])
    )


def test_a_region_of_normal_points_is_the_chi_squared_ellipse():
    mean, covariance = np.array([1.0, 2.0]), np.array([[0.5, -0.3], [-0.3, 0.4]])
    points = np.random.default_rng(1).multivariate_normal(mean, covariance, 200_000).T
    offsets = special.logit(region(points, np.full(200_000, 1 / 200_000), 0.9)).T - mean
    squares = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
    assert squares == pytest.approx(stats.chi2(2).ppf(0.9), rel=0.03)


def test_the_summary_curve_passes_through_the_summary_point_at_the_ratio_of_the_sds():
    fit = lk.accuracy(STUDIES)
    (series,) = fit.charts()[1].layers
    y, x = special.logit(series.curve)[:, :-1]
    slope, intercept = np.polyfit(x, y, 1)
    assert slope == pytest.approx(-fit["tau_sensitivity"].median / fit["tau_specificity"].median)
    at_summary = intercept + slope * special.logit(fit["specificity"].median)
    assert special.expit(at_summary) == pytest.approx(fit["sensitivity"].median)


def test_each_studys_own_interval_is_clopper_and_pearsons():
    own = lk.accuracy(STUDIES[2:5], level=0.9).to_dict()["studies"][0]
    for side, (right, n) in {"sensitivity": (20, 25), "specificity": (29, 29)}.items():
        limits = stats.binomtest(right, n).proportion_ci(0.9)
        assert list(own[f"observed_{side}"].values()) == pytest.approx([right / n, *limits])


def test_a_ratio_has_no_moment_that_a_large_tau_would_set():
    data = {"tp": [25, 17, 88], "fp": [0, 0, 16], "fn": [8, 4, 16], "tn": [25, 11, 31]}
    ratio = lk.accuracy(data)["positive_likelihood_ratio"]
    assert ratio.mean < ratio.sd == np.inf
    assert lk.accuracy(data, prior_tau="halfcauchy(1)")["negative_likelihood_ratio"].mean == np.inf
