"""One arm, against the beta distribution and sums over a grid of risks."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import likelier as lk

RISKS = (np.arange(20_000) + 0.5) / 20_000


@pytest.mark.parametrize(("events", "n"), [(14, 40), (0, 25), (25, 25), (3, 10**7)])
def test_the_risk_is_its_beta_posterior(events, n):
    fit = lk.compare(f"{events}/{n}", threshold="risk:0.2", prior_risk="beta(0.5, 2)")
    exact = stats.beta(0.5 + events, 2 + n - events)
    assert fit["risk"].estimate() == approx(exact.ppf([0.025, 0.5, 0.975]), rel=1e-6)
    assert fit.to_dict()["thresholds"][0]["p_above"] == approx(exact.sf(0.2), abs=1e-9)
    assert fit.log_evidence == approx(stats.betabinom.logpmf(events, n, 0.5, 2), abs=1e-6)


@pytest.mark.parametrize(
    ("alternative", "side"),
    [("two-sided", RISKS > 0), ("higher", RISKS > 0.2), ("lower", RISKS < 0.2)],
)
def test_the_test_against_a_stated_risk(alternative, side):
    fit = lk.compare("14/40", null_risk=0.2, alternative=alternative, test_prior="beta(2, 3)")
    under_h1 = np.average(
        stats.binom.pmf(14, 40, RISKS), weights=side * stats.beta.pdf(RISKS, 2, 3)
    )
    expected = under_h1 / stats.binom.pmf(14, 40, 0.2)
    assert fit.to_dict()["test"]["bayes_factor_10"] == approx(expected, rel=1e-5)


@pytest.mark.parametrize("events", [10, 32])
def test_a_prior_from_history_yields_to_data_that_conflict_with_it(events):
    fit = lk.compare((events, 40), prior_risk="from:examples/spondylitis.csv")
    parts = fit.priors["risk"].risk.components
    density = sum(weight * stats.beta.pdf(RISKS, beta.a, beta.b) for weight, beta in parts)
    predicted = lk.meta("examples/spondylitis.csv")["risk_new_study"].cdf(RISKS)
    assert density.cumsum() / RISKS.size == approx(0.8 * predicted + 0.2 * RISKS, abs=0.004)
    mean = np.average(RISKS, weights=density * stats.binom.pmf(events, 40, RISKS))
    assert fit["risk"].mean == approx(mean, abs=1e-6)
    assert mean == approx(events / 40, abs=0.03)


def test_a_panel_of_priors_on_the_risk():
    under = ["Doubt=beta(4, 16)", "Range=90% between 0.1 and 0.3"]
    fit = lk.compare("14/40", under=under, threshold="risk:0.2")
    _, doubt, ranged = fit.to_dict()["sensitivity"]
    assert doubt["prior_patients"] == approx(20)
    assert doubt["thresholds"][0]["p_above"] == approx(stats.beta.sf(0.2, 18, 42))
    assert lk.parse_prior(ranged["prior"]).cdf([0.1, 0.3]) == approx([0.05, 0.95])


def test_each_row_of_a_file_of_single_arms_is_its_own_result():
    fits = lk.compare("examples/spondylitis.csv")
    assert fits.fits[0]["risk"].mean == approx(24 / 109)
    assert len(fits) == 8


def test_patients_who_are_all_in_one_arm_are_one_arm():
    asked = {"response": "died", "where": "arm == 'chemotherapy'", "missing": "drop"}
    assert lk.compare("examples/colon.csv", **asked)["risk"].mean == approx(112 / 300)
    with pytest.raises(lk.DataError, match="needs two"):
        lk.compare("examples/colon.csv", arm="arm", **asked)
    with pytest.raises(lk.DataError):  # the blanks may be the controls
        lk.compare({"arm": ["drug", "drug", ""], "died": [1, 0, 1]}, response="died")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": "rd:0.1"}, "risk:0.2"),
        ({"prior_effect": "normal(0, 1)"}, "compares two arms"),
        ({"test": True}, "null_risk"),
        ({"under": "rr:normal(0, 1)"}, "risk ratio"),
        ({"prior_risk": "from:examples/bcg.csv"}, "needs single arms"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.compare("14/40", **options)
