"""Tests and sensitivity keep every prior that the user gave, and read it as it was meant."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk

EXAMPLES = Path(__file__).parents[2] / "examples"
HISTORY = "0.8*beta(9, 31) + 0.2*beta(0.5, 1)"


def words(result):
    return " ".join(str(result).split())


def under_history(treated, control, d):
    """On a plain grid of log odds ratio by control log odds: likelihood times the control prior."""
    x = np.linspace(-45, 12, 2851)
    risk, treated_risk = special.expit(x), special.expit(x + d[:, None])
    prior = 0.8 * stats.beta.pdf(risk, 9, 31) + 0.2 * stats.beta.pdf(risk, 0.5, 1)
    weights = prior * risk * (1 - risk) * stats.binom.pmf(*control, risk)
    return weights * stats.binom.pmf(*treated, treated_risk), treated_risk - risk


@pytest.mark.parametrize("control", [(1, 6), (0, 9)])
def test_a_historical_control_prior_is_kept_by_tests_and_sensitivity(control):
    options = {"prior_control": HISTORY, "test": True, "sensitivity": True, "threshold": "rd:0.1"}
    fit = lk.compare((14, 24), control, **options)
    found, d = fit.to_dict(), np.arange(-5.995, 7, 0.01)
    joint, difference = under_history((14, 24), control, d)
    null = under_history((14, 24), control, np.zeros(1))[0].sum()
    bayes_factor = 0.01 * stats.norm.pdf(d) @ joint.sum(axis=1) / null
    assert found["test"]["bayes_factor_10"] == pytest.approx(bayes_factor, rel=1e-4)

    posterior = joint * stats.norm.pdf(d, 0, 0.355)[:, None]
    posterior /= posterior.sum()
    sceptical = found["sensitivity"][2]
    assert sceptical["odds_ratio"]["p_above"] == pytest.approx(posterior[d > 0].sum(), abs=1e-4)
    beyond = posterior[difference > 0.1].sum()
    assert sceptical["thresholds"][0]["p_above"] == pytest.approx(beyond, abs=1e-3)
    assert f"Both hypotheses have the prior {HISTORY} on the control risk" in words(fit)


def test_a_shared_risk_has_the_control_prior():
    # Otherwise history that fits the controls counts as evidence that the arms differ.
    test = lk.compare("22/100", "22/100", prior_control="beta(22, 78)", test_prior="independent")
    treated_under_h0 = stats.betabinom.pmf(22, 100, 44, 156)
    assert test.to_dict()["test"]["bayes_factor_10"] == pytest.approx(1 / 101 / treated_under_h0)


def test_the_baseline_prior_is_stated_or_refused_but_never_ignored():
    assert "normal(0, 10) on the mean" in words(lk.compare("14/24", "1/6", test=True))
    with pytest.raises(lk.OptionError, match="`prior_baseline` applies only"):
        lk.compare("14/24", "1/6", prior_baseline="normal(0, 1)")


def test_an_improper_prior_gives_no_evidence():
    assert lk.compare("14/24", "1/6", prior_effect="flat").log_evidence is None
    with pytest.raises(lk.PriorError, match="proper"):
        lk.compare("14/24", "1/6", prior_baseline="flat", test=True)


def test_a_range_far_in_the_prior_tail_counts_both_sides():
    # With no patients the data say nothing, so every Bayes factor is 1.
    fit = lk.compare("0/0", "0/0", test_prior="normal(0, 0.3)", rope="or:0.5,2")
    factors = [row["bayes_factor_10"] for row in fit.to_dict()["test"]["by_prior_width"]]
    assert factors == pytest.approx([1] * 5, rel=1e-2)


def test_a_narrower_prior_inside_the_range_does_not_stop_the_test():
    fit = lk.compare("14/24", "1/6", test_prior="uniform(-0.4, 0.4)", rope="or:0.8,1.25")
    assert [row["width"] for row in fit.to_dict()["test"]["by_prior_width"]] == [1, 2, 4]


def test_a_one_sided_prior_stays_one_sided_and_is_called_so():
    test = lk.compare("0/20", "5/20", test_prior="uniform(-2, 0)").to_dict()["test"]
    assert test["h1"] == "the odds ratio is below 1"
    assert test["by_prior_width"][-1]["prior"] == "log odds ratio uniform(-8, 0)"
    fit = lk.meta(EXAMPLES / "lidocaine.csv", model="common", prior_effect="halfnormal(1)")
    assert "assumed, not found in the data" in words(fit)


@pytest.mark.parametrize(
    ("measure", "given", "expected"),
    [
        ("rd", "95% between 0.01 and 0.05", "risk difference normal(0.03, 0.0102"),
        ("rr", "rr:normal(0, 0.5)", "log risk ratio normal(0, 0.5)"),
    ],
)
def test_a_test_prior_is_read_on_the_scale_of_the_analysis(measure, given, expected):
    fit = lk.meta(EXAMPLES / "lidocaine.csv", measure=measure, model="common", test_prior=given)
    assert fit.to_dict()["test"]["prior"].startswith(expected)


def test_the_averaged_effect_follows_the_level():
    found = [
        lk.meta(EXAMPLES / "lidocaine.csv", test=True, level=level).to_dict()["test"]["averaging"]
        for level in (0.5, 0.95)
    ]
    assert found[0]["given_effect"]["lower"] > found[1]["given_effect"]["lower"]


@pytest.mark.parametrize(("event_is", "sign"), [("good", 1), ("bad", -1)])
def test_the_optimistic_prior_hopes_for_benefit(event_is, sign):
    fit = lk.compare("12/304", "16/303", event_is=event_is, planned_odds_ratio=1.5)
    optimistic = lk.parse_prior(fit.to_dict()["sensitivity"][3]["prior"])
    assert optimistic.mean == pytest.approx(sign * math.log(1.5), abs=1e-3)


def test_a_case_control_sample_never_passes_for_risks():
    fit = lk.compare("40/60", "60/140", case_control=True, prevalence=0.01)
    assert "exposure 40 of 60; no exposure 60 of 140." in words(fit)
    assert "prevalence of 0.01" in fit.describe().methods
    with pytest.raises(lk.OptionError, match="no risk ratio"):
        lk.compare("40/60", "60/140", case_control=True, prior_effect="rr:normal(0, 1)")


def test_each_term_is_shown_with_its_own_hypotheses_and_losses():
    options = {"rope": "or:0.9,1.1", "loss": "4,1"}
    text = words(lk.logistic("low ~ smoke + C(race)", EXAMPLES / "birthwt.csv", **options))
    assert "For smoke, H0: the odds ratio is between 0.9 and 1.1" in text
    assert "For race, H0: the odds ratio is exactly 1" in text
    assert "of accepting H1" in text


def test_many_outcomes_share_one_table_of_thresholds():
    fits = lk.compare(EXAMPLES / "cosgod3.csv", threshold="rd:0.02")
    (table,) = fits.section_overviews()
    assert table.rows[0] == ("Survival without cerebral injury", "76.6%", "23.4%")
    assert (len(table.rows), str(fits).count("Thresholds")) == (11, 1)
    assert all("76.6%" in result.to_markdown() for result in (fits, fits[0]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("priors", [{"prior_effect": "normal(0, 10)"}, {"prior_control": HISTORY}])
def test_a_prevalence_corrects_an_arm_of_nothing_but_cases(priors):
    fit = lk.compare("4000/100000", "1/1", case_control=True, prevalence=0.01, **priors)
    assert -1 < fit["risk_difference"].mean < 0
    lower = fit["odds_ratio"].prob_below(1)
    assert fit["risk_difference"].prob_below(0) == pytest.approx(lower, abs=1e-3)
