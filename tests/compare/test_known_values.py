"""Inputs on which other tools go wrong. Values are from 50-digit quadrature or closed forms."""

import json
import math
import os
from decimal import Decimal

import pytest

import likelier as lk

RD, RR, OR = "risk_difference", "risk_ratio", "odds_ratio"
UNIFORM, JEFFREYS, HALDANE = "beta(1, 1)", "beta(0.5, 0.5)", "beta(0.001, 0.001)"
BILLION = "1000000000"


def printed(text):
    """The value, to one unit in its last digit."""
    return pytest.approx(float(text), rel=0, abs=10.0 ** Decimal(text).as_tuple().exponent)


def codes(fit):
    return {note.code for note in fit.notes}


@pytest.mark.parametrize(
    ("treatment", "control", "prior", "p_higher"),
    [
        ("0/20", "5/20", UNIFORM, "0.0103443"),
        ("0/10", "0/1000", UNIFORM, "0.989130"),
        ("0/10", "0/10", UNIFORM, "0.500000000"),
        ("30/30", "28/30", UNIFORM, "0.881148"),
        ("1/1", "0/1", UNIFORM, "0.833333333"),
        ("0/0", "3/10", UNIFORM, "0.666666667"),
        (f"500030000/{BILLION}", f"500000000/{BILLION}", UNIFORM, "0.910144"),
        # Windows gets the last of these digits wrong, well beyond the six that are promised.
        (f"3/{BILLION}", f"10/{BILLION}", UNIFORM, "0.028686523" + "0" * (os.name != "nt")),
        ("2/5", f"300000000/{BILLION}", UNIFORM, "0.744310"),
        ("100/1000", "300/1000", UNIFORM, "2.806425e-30"),
        ("0/500", "500/500", UNIFORM, "9.258625e-301"),
        ("0/10", "0/20", JEFFREYS, "0.606292"),
        ("0/5", "5/5", JEFFREYS, "0.000220825"),
        ("0/10", "0/20", HALDANE, "0.500359"),
        ("999/10112", "950/10112", UNIFORM, "0.878464"),
        ("12/40", "5/35", UNIFORM, "0.943479"),
        ("252/304", "238/303", UNIFORM, "0.91200"),
    ],
)
def test_probability_that_the_risk_is_higher(treatment, control, prior, p_higher):
    fit = lk.compare(treatment, control, prior_risk=prior)
    for name, null in ((RD, 0), (RR, 1), (OR, 1)):
        assert fit[name].prob_above(null) == printed(p_higher)
        assert fit[name].prob_above(null) + fit[name].prob_below(null) == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize(
    ("treatment", "control", "prior", "name", "expected"),
    [
        ("0/20", "5/20", UNIFORM, RD, "-0.438242 -0.223144 -0.0367409"),
        ("0/20", "5/20", UNIFORM, RR, "0.00442410 0.123911 0.762808"),
        ("0/10", "0/1000", UNIFORM, RR, "2.33030 87.0012 3259.61"),
        ("0/10", "0/10", UNIFORM, RR, "0.0278592 1.000000 35.8948"),
        ("30/30", "28/30", UNIFORM, RR, "0.950953 1.063016 1.241953"),
        ("30/30", "28/30", UNIFORM, OR, "0.416047 4.14057 130.482"),
        ("1/1", "0/1", UNIFORM, RD, "-0.377667 0.357844 0.883662"),
        (
            f"500030000/{BILLION}",
            f"5e8/{BILLION}",
            UNIFORM,
            RD,
            "-1.38261e-5 3.00000e-5 7.38261e-5",
        ),
        # Windows gets the last of these digits wrong, well beyond the six that are promised.
        (f"3/{BILLION}", f"10/{BILLION}", UNIFORM, RR, "0.0915712 0.344238 1.032420"),
        ("0/10", "0/20", JEFFREYS, RR, "0.00312404 1.951254 1220.14"),
        ("0/5", "5/5", JEFFREYS, OR, "3.72897e-7 0.00129562 0.0967109"),
        ("5/20", "0/20", UNIFORM, RR, "1.310946 8.07028 226.035"),
        ("999/10112", "950/10112", UNIFORM, RR, "0.966455 1.051542 1.144203"),
        ("12/40", "5/35", UNIFORM, RD, "-0.0362038 0.147987 0.327002"),
        ("12/40", "5/35", UNIFORM, OR, "0.816485 2.39858 7.78100"),
        ("252/304", "238/303", UNIFORM, RD, "-0.0194 0.0432 0.1059"),
    ],
)
def test_median_and_interval(treatment, control, prior, name, expected):
    fit = lk.compare(treatment, control, prior_risk=prior)
    assert list(fit[name].estimate()) == [printed(value) for value in expected.split()]


def test_a_tail_below_any_double_is_kept_as_a_log():
    fit = lk.compare("0/1000", "1000/1000")
    assert fit.to_dict()["parameters"][RD]["log10_p_above"] == printed("-600.913205")
    assert "1.2e-601" in str(fit)
    assert "100%" not in str(fit).split("The probability")[1].split("\n\n")[0]


def test_no_events_at_all_is_put_down_to_the_prior():
    fit = lk.compare("0/10", "0/1000")
    assert "prior-dominates" in codes(fit)
    assert "unequal arm sizes" in " ".join(str(fit).split("\n\n")[0].split())


def test_a_difference_of_zero_is_never_negative_zero():
    assert "difference is 0.0 percentage" in " ".join(str(lk.compare("0/10", "0/10")).split())


def test_an_empty_arm_is_said_to_be_all_prior():
    assert "all prior" in lk.compare("0/0", "3/10").notes[0].message


def test_moments_of_one_patient_each():
    difference = lk.compare("1/1", "0/1")[RD]
    assert (difference.mean, difference.sd) == pytest.approx((1 / 3, 1 / 3))


def test_enough_digits_to_tell_a_ratio_from_one():
    assert "1.00006" in str(lk.compare((500_030_000, 10**9), (500_000_000, 10**9)))


def test_a_limit_beyond_floating_point_is_given_in_a_note():
    fit = lk.compare("0/10", "0/20", prior_risk=HALDANE)
    assert any("5.14863e-1604" in note.message for note in fit.notes)


def test_improper_priors():
    with pytest.raises(lk.PriorError, match="negative"):
        lk.compare("1/10", "2/10", prior_risk="beta(-1, 1)")
    with pytest.raises(lk.PriorError, match="improper"):
        lk.compare("0/10", "2/10", prior_risk="beta(0, 0)")
    fit = lk.compare("1/10", "2/10", prior_risk="beta(0, 0)")
    assert fit["risk_control"].mean == pytest.approx(0.2)
    assert fit.log_evidence is None


def test_means_that_do_not_exist_are_null_with_a_reason():
    (entry,) = json.loads(lk.compare("5/20", "0/20").to_json())["results"]
    assert entry["parameters"][RR]["mean"] is None
    assert "infinite-moment" in {note["code"] for note in entry["notes"]}

    fit = lk.compare("5/20", "1/20")
    assert (fit[RR].mean, fit[OR].mean) == pytest.approx((63 / 11, 8))
    assert fit[RR].sd == fit[OR].sd == math.inf


def test_the_shape_at_which_scipy_inverts_the_beta_wrongly():
    assert lk.compare("999/10112", "1/2")["risk_treatment"].quantile(0.975) == printed(
        "0.1047644584"
    )


def test_a_mixture_prior_gives_the_result_published_for_rbest():
    historical = (
        "0.493397 Beta(19.191639, 57.777932) + 0.306603 Beta(3.527875, 9.373598) + 0.2 Beta(1, 1)"
    )
    fit = lk.compare("14/24", "1/6", prior_risk="beta(0.5, 1)", prior_control=historical)
    assert fit[RD].prob_above(0) == printed("0.9913233")


@pytest.mark.parametrize("n", [1, 40, 10**9])
def test_under_a_uniform_prior_every_count_is_equally_likely(n):
    fit = lk.compare((n // 3, n), (0, 7))
    assert fit.log_evidence == pytest.approx(-math.log((n + 1) * 8), abs=1e-9)


LOADED = ("better", "worse", "benefit", "harm", "favours", "winner", "expected loss", "needed")


def test_no_word_of_better_until_the_direction_is_known():
    asked = {"threshold": "rd:0.02", "sensitivity": True}
    neutral = lk.compare("12/40", "5/35", **asked)
    assert not [word for word in LOADED if word in (str(neutral) + neutral.to_json()).lower()]
    assert "higher with treatment than with control is 94.3%" in " ".join(str(neutral).split())
    bad = " ".join(str(lk.compare("12/40", "5/35", event_is="bad")).split())
    assert "better than control (less of the event) is 5.7%" in bad
