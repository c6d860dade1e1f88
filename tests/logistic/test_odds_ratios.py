"""Interactions and curves: each odds ratio says where it holds, and is the one that holds there."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import logit

import likelier as lk

BIRTHS = pd.read_csv(Path(__file__).parents[2] / "examples" / "birthwt.csv")
BIRTHS["set"] = BIRTHS.index % 30


def mle(formula, data=BIRTHS, **options):
    return lk.logistic(f"low ~ {formula}", data, method="asymptotic", **options)


def cross_product(rows, column):
    (a, b), (c, d) = pd.crosstab(rows[column], rows.low).to_numpy()
    return a * d / (b * c)


def conditions(fit):
    parameters = fit.to_dict()["parameters"]
    return {name: p.get("where") for name, p in parameters.items() if name.startswith("odds")}


@pytest.mark.parametrize(
    "formula",
    ["smoke*ui", "smoke + ui + I(smoke*ui)", "smoke + ui + I(smoke > 0 & ui)", "ui/smoke + smoke"],
)
def test_however_an_interaction_is_written_each_stratum_gets_its_own_odds_ratio(formula):
    fit = mle(formula)
    for name, ui in (("odds_ratio[smoke]", 0), ("odds_ratio[smoke | ui = 1]", 1)):
        assert conditions(fit)[name] == f"ui = {ui}"
        assert fit[name].median == pytest.approx(cross_product(BIRTHS[BIRTHS.ui == ui], "smoke"))


def test_the_condition_reaches_the_headline_tables_figure_and_files(tmp_path):
    table, report = tmp_path / "t.csv", tmp_path / "r.html"
    options = {"threshold": "or:2", "test": True, "sensitivity": True}
    fit = lk.logistic("low ~ smoke*ui", BIRTHS, table=table, report=report, **options)
    words = fit.describe()
    assert "where ui = 0" in words.answer and "where ui = 1" in words.answer
    labels = [row.label for row in fit.charts()[0].rows]
    assert labels[:2] == ["smoke, where ui = 0", "smoke, where ui = 1"]
    assert labels[-1] == "smoke × ui (ratio of odds ratios)"
    for each in (*words.tables, *fit.sections[0].content):
        assert not {"smoke", "ui"} & {row[0] for row in each.rows}
    assert "smoke only where ui = 0" in " ".join(note.message for note in fit.notes)
    assert "smoke, where ui = 0" in report.read_text(encoding="utf-8")
    rows = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    assert {row["parameter"]: row["where"] for row in rows}["odds_ratio[smoke]"] == "ui = 0"


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("smoke + age", None),
        ("smoke*C(race, ref=2)", "race = 2"),
        ("smoke*age", "age = 0"),
        ("smoke*center(age)", "age is at its mean"),
        ("smoke*ns(age, 2)", "age = 14"),
        ("smoke*cut(age, c(22))", "age is <22"),
        ("smoke*I(age > 22)", "age > 22 is false"),
        ("smoke*ui + smoke:lwt", "ui = 0 and lwt = 0"),
        ("smoke + ui*age", None),
        ("smoke + I(smoke/age)", "I(smoke/age) is held fixed"),
        ("0 + I(2) + smoke*ui", "ui = 0"),
    ],
)
def test_where_a_main_effect_holds(formula, where):
    assert conditions(mle(formula))["odds_ratio[smoke]"] == where


def test_an_effect_beyond_the_data_says_so_and_is_not_the_headline():
    fit = mle("smoke*age")
    assert fit.parameters["odds_ratio[smoke]"].label.endswith("(beyond the data)")
    assert "age = 0" not in fit.describe().answer
    theirs = smf.logit("low ~ smoke*I(age - 26)", BIRTHS).fit(disp=0)
    expected = np.exp(theirs.conf_int().loc["smoke"]).tolist()
    assert fit["odds_ratio[smoke | age = 26]"].interval() == pytest.approx(expected)


def test_a_nested_effect_is_an_odds_ratio_within_its_level():
    fit = mle("C(race)/smoke")
    assert fit.parameters["odds_ratio[C(race)[3]:smoke]"].label == "smoke, where race = 3"
    expected = cross_product(BIRTHS[BIRTHS.race == 3], "smoke")
    assert fit["odds_ratio[C(race)[3]:smoke]"].median == pytest.approx(expected)


@pytest.mark.parametrize("curve", ["poly(age, 2)", "age + I(age^2)", "bs(age, df=2, degree=2)"])
def test_every_basis_of_one_parabola_gives_the_same_curve_and_no_other_odds_ratio(curve):
    fit = mle(f"{curve} + smoke", crude=True, case_control=True)
    (found,) = fit.to_dict()["odds_ratio_curves"]
    assert found["reference"] == BIRTHS.age.median()
    names = {point["parameter"] for point in found["points"]}
    assert set(conditions(fit)) == set(fit.crude) == names | {"odds_ratio[smoke]"}
    for others, ours in (("+ smoke", fit.parameters), ("", fit.crude)):
        theirs = smf.logit(f"low ~ age + I(age**2) {others}", BIRTHS).fit(disp=0)
        for point in found["points"]:
            weights = np.zeros(len(theirs.params))
            weights[1:3] = point["value"] - 23, point["value"] ** 2 - 23**2
            expected = np.exp(theirs.t_test(weights).conf_int()[0])
            assert ours[point["parameter"]].marginal.interval() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("formula", ["smoke*ns(lwt, 3)", "smoke*(lwt + log(lwt))"])
def test_each_curve_of_an_interaction_is_the_ratio_of_its_predicted_odds(formula):
    fit = mle(formula)
    curves = fit.to_dict()["odds_ratio_curves"]
    assert [curve["where"] for curve in curves] == ["smoke = 0", "smoke = 1"]
    for smoke, curve in enumerate(curves):
        point = curve["points"][0]
        there, here = (
            fit.risk(smoke=smoke, lwt=x).points()[0] for x in (point["value"], curve["reference"])
        )
        drawn = logit(there) - logit(here)
        assert np.log(point["median"]) == pytest.approx(drawn.mean(), abs=4 * drawn.std() / 100)
        derived = fit.joint.columns[point["parameter"]]
        assert np.log(derived) == pytest.approx(drawn, abs=1e-6)


@pytest.mark.parametrize("design", [{}, {"case_control": True}, {"matched": "set"}])
def test_the_figure_that_is_recommended_is_drawn(design, tmp_path):
    fit = lk.logistic("low ~ ns(I(lwt/age), 2)", BIRTHS, crude=True, **design)
    assert "--figure curves" in " ".join(str(fit).split())
    fit.plot("curves", tmp_path / "curve.svg")
    adjusted = fit.charts()[0].panels[0].layers[0]
    (curve,) = fit.to_dict()["odds_ratio_curves"]
    for point in curve["points"]:
        assert np.interp(point["value"], adjusted.x, adjusted.y) == pytest.approx(
            point["median"], rel=0.01
        )


def test_a_curve_is_tabulated_only_where_it_is_defined():
    data = BIRTHS.assign(x=np.where(BIRTHS.age == 23, 0.4, BIRTHS.age - 23))
    (curve,) = mle("x + I(1/x)", data).to_dict()["odds_ratio_curves"]
    assert curve["reference"] == 0.4


def test_a_curve_in_a_ratio_is_that_of_the_ratio_as_a_column():
    (given,) = mle("poly(x, 2)", BIRTHS.assign(x=BIRTHS.lwt / BIRTHS.age)).to_dict()[
        "odds_ratio_curves"
    ]
    (worked_out,) = mle("I(lwt/age) + I((lwt/age)^2)").to_dict()["odds_ratio_curves"]
    assert worked_out["predictor"] == "lwt/age"
    assert [p["upper"] for p in worked_out["points"]] == pytest.approx(
        [p["upper"] for p in given["points"]]
    )


def test_a_step_beside_a_line_is_no_curve():
    assert list(conditions(mle("age + I(age > 25)"))) == [
        "odds_ratio[age]",
        "odds_ratio[I(age > 25)]",
    ]
