"""Odds, losses, thresholds and the number needed to treat."""

import pytest
from scipy import stats

import likelier as lk


def test_odds_probabilities_and_losses():
    test = lk.decide(2.9, prior_odds=0.5, loss=(4, 1)).to_dict()["test"]
    assert test["posterior_odds"] == pytest.approx(1.45)
    assert test["posterior_probability_h1"] == pytest.approx(1.45 / 2.45)
    assert test["expected_loss_h1"] == pytest.approx(4 / 2.45)
    assert test["expected_loss_h0"] == pytest.approx(1.45 / 2.45)
    assert (test["decision"], test["decision_zero_one_loss"]) == ("H0", "H1")


def test_the_decision_turns_at_the_stated_prior_odds():
    turn = lk.decide(2.9, loss="4,1").to_dict()["test"]["turning_prior_odds"]
    choices = [
        lk.decide(2.9, prior_odds=turn * k, loss="4,1").decision.choice for k in (0.99, 1.01)
    ]
    assert choices == ["H0", "H1"]


@pytest.mark.parametrize(
    "options", [{"loss": "4"}, {"loss": "0,1"}, {"loss": "a,b"}, {"prior_odds": 0}]
)
def test_impossible_stakes_are_refused(options):
    with pytest.raises(lk.OptionError, match=next(iter(options))):
        lk.decide(2.0, **options)


def test_expected_losses_have_a_closed_form_for_one_patient_each():
    # With densities 2x and 2(1 - y), E[max(y - x, 0)] is 1/30, and the means differ by 1/3.
    losses = lk.compare("1/1", "0/1", event_is="good").to_dict()["expected_loss"]
    assert losses == pytest.approx({"treatment": 1 / 30, "control": 11 / 30})
    losses = lk.compare("1/1", "0/1", event_is="bad").to_dict()["expected_loss"]
    assert losses == pytest.approx({"treatment": 11 / 30, "control": 1 / 30})


@pytest.mark.parametrize(
    "table", [("252/304", "238/303"), ("0/20", "5/20"), ("0/1", "176296/22013139"), ("3/3", "9/9")]
)
def test_the_two_expected_excesses_differ_by_the_mean(table):
    difference = lk.compare(*table, prior_risk="beta(0.5, 0.5)")["risk_difference"]
    above, below = difference.expected_excess(1), difference.expected_excess(-1)
    assert above - below == pytest.approx(difference.mean, abs=1e-6 * (above + below))


def test_the_number_needed_to_treat_passes_through_infinity():
    fit = lk.compare("5/35", "12/40", event_is="bad")
    needed = fit.to_dict()["number_needed_to_treat"]
    assert needed["through_infinity"]
    expected = 1 / 0.147987, 1 / 0.327002, -1 / 0.0362038
    assert (needed["median"], needed["best"], needed["worst"]) == pytest.approx(expected, rel=1e-5)
    said = " ".join(str(fit).split())
    assert "benefits for every 3.1 treated, and at worst one more is harmed for every 28." in said


def test_both_sides_of_a_threshold_and_a_range():
    # Against a control risk known almost exactly, each question is about one beta.
    asked = {"threshold": ["rd:0.1", "rr:2"], "rope": "rd:-0.05,0.05"}
    result = lk.compare("12/40", (200_000_000, 10**9), **asked).to_dict()
    treated = stats.beta(13, 29)
    difference, ratio = result["thresholds"]
    assert difference["p_above"] == pytest.approx(treated.sf(0.3), rel=1e-6)
    assert ratio["p_below"] == pytest.approx(treated.cdf(0.4), rel=1e-6)
    assert result["rope"]["p_within"] == pytest.approx(treated.cdf(0.25) - treated.cdf(0.15), 1e-6)


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"threshold": "0.02"}, "rd:0.02"),
        ({"threshold": "rd:2"}, "proportion"),
        ({"threshold": "or:-0.2"}, "not its log"),
        ({"rope": "or:1.1,0.9"}, "lower limit"),
        ({"level": 95}, "0.95"),
        ({"event_is": "yes"}, "good or bad"),
        ({"treshold": "rd:0.02"}, "Did you mean `threshold`"),
        ({"prevalence": 0.01}, "`case_control`"),
    ],
)
def test_a_bad_option_names_its_remedy(options, hint):
    with pytest.raises(lk.OptionError, match=hint):
        lk.compare("12/40", "5/35", **options)
