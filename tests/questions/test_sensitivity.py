"""The panel of priors, and the tipping point."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk

BCG = Path(__file__).parents[2] / "examples" / "bcg.csv"


def test_each_row_is_the_fit_under_its_prior():
    asked = {"planned_odds_ratio": 0.66, "threshold": "rd:-0.05"}
    rows = lk.compare("40/200", "60/200", **asked).to_dict()["sensitivity"]
    assert {row["name"]: row["prior"] for row in rows[2:]} == {
        "sceptical": "normal(0, 0.355)",
        "optimistic": "normal(-0.416, 0.401)",
        "pessimistic": "normal(0.416, 0.792)",
    }
    for row in rows:
        fit = lk.compare("40/200", "60/200", prior_effect=row["prior"])
        assert row["odds_ratio"]["median"] == pytest.approx(fit["odds_ratio"].median, rel=1e-4)
        beyond = fit["risk_difference"].prob_below(-0.05)
        assert row["thresholds"][0]["p_below"] == pytest.approx(beyond, abs=1e-4)


def test_a_meta_analysis_varies_the_heterogeneity_prior_too():
    rows = lk.meta(BCG, sensitivity=True).to_dict()["sensitivity"]
    assert len({row["prior_tau"] for row in rows}) == 4
    for row in rows:
        fit = lk.meta(BCG, prior_effect=row["prior"], prior_tau=row["prior_tau"])
        assert row["odds_ratio"]["upper"] == pytest.approx(fit["odds_ratio"].interval()[1], 2e-4)


def test_under_the_tipping_prior_the_interval_just_reaches_no_effect():
    sd = lk.compare("40/200", "60/200", sensitivity=True).to_dict()["tipping_point"]["prior_sd"]
    tipped = lk.compare("40/200", "60/200", prior_effect=lk.Normal(0, sd))
    assert tipped["odds_ratio"].interval()[1] == pytest.approx(1, abs=2e-4)


def test_there_is_no_tipping_point_without_a_conclusion():
    fit = lk.compare("252/304", "238/303", sensitivity=True)
    assert fit.to_dict()["tipping_point"]["prior_sd"] is None


def test_with_no_treated_patients_an_interval_prior_comes_back():
    fit = lk.compare("0/0", (200_000, 10**6), prior_effect="95% between 0.5 and 2")
    assert np.log2(fit["odds_ratio"].interval()) == pytest.approx([-1, 1], abs=0.01)


def test_a_known_control_risk_tilts_a_prior_on_the_risk_ratio_as_the_baseline_implies():
    fit = lk.compare("0/0", (200_000, 10**6), prior_effect="rr: 95% between 0.5 and 2")
    treated = np.linspace(-8, 30, 200_001)  # log odds, beside the control arm's logit(0.2)
    ratio, baseline = special.expit(treated) / 0.2, (treated + special.logit(0.2)) / 2
    # The Jacobian of (log ratio, baseline) in the two log odds is the mean of 1 - risk.
    mass = stats.norm.pdf(np.log(ratio), 0, math.log(2) / stats.norm.ppf(0.975))
    mass *= stats.norm.pdf(baseline, 0, 10) * (0.8 + special.expit(-treated))
    limits = np.interp([0.025, 0.975], mass.cumsum() / mass.sum(), ratio)
    assert fit["risk_ratio"].interval() == pytest.approx(limits, rel=1e-3)
