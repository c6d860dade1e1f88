"""Losses, extreme cases and tipping points against analyses of tables completed by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likelier as lk

ARMS = {"arm": "arm", "control": "0", "missing": "drop"}


def patients(treated, control):
    """From the events, non-events and losses of each arm."""
    outcomes = np.repeat([1, 0, np.nan] * 2, [*treated, *control])
    return pd.DataFrame({"y": outcomes, "arm": np.repeat([1, 0], [sum(treated), sum(control)])})


def conclusion(treated, control):
    """Under uniform priors, from the probability that the treated risk is the higher."""
    p = (np.arange(4000) + 0.5) / 4000
    first, second = (stats.beta(events + 1, n - events + 1) for events, n in (treated, control))
    higher = np.mean(first.pdf(p) * second.cdf(p))
    return int(higher > 0.975) - int(higher < 0.025)


@pytest.mark.parametrize(
    ("treated", "control"),
    [
        ((10, 70, 12), (24, 56, 9)),
        ((24, 56, 9), (10, 70, 12)),
        ((15, 35, 25), (16, 34, 30)),
        ((5, 45, 0), (14, 36, 20)),
        ((2, 78, 2), (40, 40, 3)),
    ],
)
def test_compares_tipping_points_are_those_of_trying_every_count(treated, control):
    found = lk.compare(patients(treated, control), response="y", **ARMS).to_dict()["missing"]
    assert (found["treatment"]["lost"], found["control"]["lost"]) == (treated[2], control[2])
    own = conclusion(*((arm[0], arm[0] + arm[1]) for arm in (treated, control)))
    assert len(found["tipping"]) == bool(treated[2]) + bool(control[2])
    for point in found["tipping"]:
        kept, side = [], point["arm"] == "control"
        for count in range((treated, control)[side][2] + 1):
            more = [count, point["events_in_other_arm"]][:: -1 if side else 1]
            arms = [(x[0] + k, sum(x)) for x, k in zip((treated, control), more, strict=True)]
            kept += [count] * (conclusion(*arms) == own)
        assert point["conclusion_stands"] == ([kept[0], kept[-1]] if kept else None)


def test_a_conclusion_that_only_both_arms_together_can_change_is_said_to_change():
    fit = lk.compare(patients((10, 70, 4), (24, 56, 8)), response="y", **ARMS)
    assert [x["conclusion_stands"] for x in fit.to_dict()["missing"]["tipping"]] == [[0, 4], [0, 8]]
    least = next(k for k in range(5) if conclusion((10 + k, 84), (24, 88)) == 0)
    said = " ".join(str(fit).split())
    assert "But if none of the 8 lost with" in said
    assert f"the conclusion changes if at least {least} (" in said


@pytest.mark.parametrize(("event_is", "counts"), [("bad", (22, 24)), ("good", (10, 33))])
def test_the_worst_case_is_the_same_analysis_of_the_completed_counts(event_is, counts):
    options = {"event_is": event_is, "prior_effect": "rr:normal(0, 0.3)"}
    fit = lk.compare(patients((10, 70, 12), (24, 56, 9)), response="y", **ARMS, **options)
    cases = {each["name"]: each for each in fit.to_dict()["missing"]["extremes"]}
    by_hand = lk.compare((counts[0], 92), (counts[1], 89), **options)
    assert cases["worst case"]["risk_ratio"] == by_hand.to_dict()["parameters"]["risk_ratio"]


def test_rows_of_frequencies_lose_as_many_as_rows_of_patients():
    each = patients((10, 70, 12), (24, 56, 9))
    table = each.value_counts(dropna=False).rename("times").reset_index()
    for fit in (
        lk.compare(table, response="y", n="times", **ARMS),
        lk.logistic("y ~ arm", table, weights="times", draws=1000, **ARMS),
    ):
        found = fit.to_dict()["missing"]
        assert (found["treatment"]["patients"], found["control"]["lost"]) == (92, 9)
        assert found["extremes"][1]["events"] == [12, 9]


def test_nothing_is_said_if_nobody_is_lost():
    table = patients((10, 70, 0), (24, 56, 0))
    assert "missing" not in lk.compare(table, response="y", **ARMS).to_dict()
    assert "missing" not in lk.logistic("y ~ arm", table, draws=500, **ARMS).to_dict()
    blanks = patients((10, 0, 70), (24, 0, 56))
    assert "missing" not in lk.logistic("y ~ arm", blanks, blank="no", **ARMS).to_dict()


@pytest.mark.parametrize(("measure", "ratio"), [("or", "odds_ratio"), ("rr", "risk_ratio")])
def test_a_regressions_extreme_cases_are_fits_of_the_completed_rows(colon, measure, ratio):
    colon, options = colon.iloc[:250].copy(), {"measure": measure, **ARMS}
    colon.loc[:5, "died"] = None
    fit = lk.logistic("died ~ arm + age", colon, **options)
    for case in pickle.loads(pickle.dumps(fit)).to_dict()["missing"]["extremes"]:
        given = colon.arm.map({1: case["events"][0], 0: case["events"][1]})
        filled = colon.assign(died=colon.died.fillna((given > 0).map({True: "yes", False: "no"})))
        by_hand = lk.logistic("died ~ arm + age", filled, **options).to_dict()["parameters"]
        for ours, theirs in ((ratio, f"{ratio}[arm]"), ("risk_difference",) * 2):
            error = np.hypot(case[ours]["mcse"], by_hand[theirs]["mcse"])
            assert abs(case[ours]["mean"] - by_hand[theirs]["mean"]) < 4 * error


def test_a_regression_on_the_arm_alone_tips_where_compare_does():
    table = patients((30, 170, 40), (60, 140, 30))
    exact = lk.compare(table, response="y", prior_effect="rr:normal(0, 2.5)", **ARMS)
    fit = lk.logistic("y ~ arm", table, measure="rr", **ARMS)
    for ours, theirs in zip(
        *(x.to_dict()["missing"]["tipping"] for x in (fit, exact)), strict=True
    ):
        assert ours["conclusion_stands"] == pytest.approx(theirs["conclusion_stands"], abs=1)


def test_filling_the_baseline_is_the_missing_indicator_method(colon):
    options = {"method": "asymptotic", "draws": 200, **ARMS}
    fit = lk.logistic("died ~ arm + nodes + grade", colon, fill_baseline=True, **options)
    by_hand = colon.assign(
        gap=1 * colon.nodes.isna(), nodes=colon.nodes.fillna(0), grade=colon.grade.fillna("blank")
    )
    expected = lk.logistic("died ~ arm + nodes + gap + grade", by_hand, **options)
    assert fit.data["subjects"] == colon.died.notna().sum()
    for name in ("arm", "nodes"):
        assert fit[name].estimate() == pytest.approx(expected[name].estimate())
    new = {"arm": 1, "nodes": 3, "grade": "poor"}
    assert fit.risk(new).median == pytest.approx(expected.risk(new, gap=0).median, abs=0.02)


def test_covariates_missing_together_share_a_term_and_interactions_get_theirs(colon):
    colon = colon.dropna().copy()
    colon.iloc[:60, colon.columns.get_indexer(["age", "sex"])] = None
    fit = lk.logistic("died ~ arm * sex + log(age)", colon, arm="arm", fill_baseline=True)
    marks = [name for name in fit.reported.coefficients if "missing" in name]
    assert marks == ["sex and age missing", "arm:sex and age missing"]


def test_patients_dropped_for_a_covariate_are_counted_and_the_remedy_is_named(colon):
    with pytest.raises(lk.DataError, match="fill_baseline"):
        lk.logistic("died ~ arm + nodes", colon, arm="arm")
    fit = lk.logistic("died ~ arm + nodes", colon, draws=500, **ARMS)
    treated = fit.to_dict()["missing"]["treatment"]
    assert treated["incomplete"] == colon.nodes[colon.arm == 1].isna().sum()
    assert treated["patients"] == colon.arm.sum()


def test_a_bad_cell_of_a_lost_patient_does_not_stop_the_analysis(colon):
    colon.loc[colon.died.isna(), "age"] = 0
    fit = lk.logistic("died ~ arm + log(age)", colon, draws=500, **ARMS)
    assert "extreme cases could not be found" in fit.text(200)
