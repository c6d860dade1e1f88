"""`where`: conditions as people type them, in every analysis that reads a table."""

import numpy as np
import pandas as pd
import pytest

import likelier as lk
from likelier.data.reading import read_table

TABLE = {
    "study": ["Ash 2011", "ISIS-2", "O'Brien", "Head and neck", "Elm"],
    "Risk of bias": ["Low", "high", "LOW", "Some concerns", ""],
    "Age (years)": [40, 55, 65, 70, 30],
    "OR": [0.5, 1.2, 1, 2, 3],
    "Included in review": ["yes", "no", "yes", "yes", "no"],
    "dose": ["5", "10", "placebo", "5.0", "10"],
    "seen": ["2020-01-01", "2021-05-01", "2019-01-01", "2022-01-01", "2020-01-01"],
    "band": ["<65", "<65", ">=65", ">=65", "<65"],
    "a": [1, 2, 3, 4, None],
    "b": [1, 0, 3, 1, 2],
    "ab": [9, 9, 9, 9, 9],
    "placebo": [1, 1, 1, 1, 1],
}
HEADER = "study,rob,rt,nt,rc,nc\n"
ARMS = """study,rob,arm,events,n
Ash,low,drug,12,50
,,control,20,50
Box,high,drug,5,40
,,control,9,80
Elm,low,drug,7,90
,,control,8,70
"""


def said(result):
    return {note.code: note.message for note in result.notes}


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("study != Ash 2011", [2, 3, 4, 5]),
        ("study=isis-2 or study == O'Brien", [2, 3]),
        ("study = 'Head and neck'", [4]),
        ("risk_of_bias = low or risk of bias is missing", [1, 3, 5]),
        ("Risk of bias in (low, some concerns, NA)", [1, 3, 4, 5]),
        ("`Risk of bias` <> “high” and b != 2", [1, 3, 4]),
        ("Age (years) > 50 AND OR > 1", [2, 4]),
        ("OR>1 or OR < 0,6", [1, 2, 4, 5]),
        ("40 <= age years < 65", [1, 2]),
        ("Age (years)/10 ≥ 6", [3, 4]),
        ("not included in review", [2, 5]),
        ("included in review = 1", [1, 3, 4]),
        ("dose = placebo", [3]),
        ("dose = 5", [1, 4]),
        ("dose != placebo and dose > 5", [2, 5]),
        ("seen >= 2020-01-01", [1, 2, 4, 5]),
        ("band = >=65", [3, 4]),
        ("a - b > 0 and a is not missing", [2, 4]),
        ("!is.na(a) & a == b", [1, 3]),
        ("b %in% c(1, 2)", [1, 4, 5]),
        ("b not in [1, 2]", [2, 3]),
        ("not (b = 1 or b = 2)", [2, 3]),
        ("b = 0 or b = 1 and OR > 1", [2, 4]),
        (["b = 0 or b = 1", "OR > 1.5"], [4]),
    ],
)
def test_as_people_type_them(condition, rows):
    assert read_table(TABLE, where=condition).rows.tolist() == rows


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("risk of bias != high", "lack of 'Risk of bias' in row 5.*or Risk of bias is missing"),
        ("not a > 2", "lack of 'a' in row 5"),
        ("risk of bias = lo", "no level 'lo'.*'Low' \\(2\\)"),
        ("b != 7", "no level '7'"),
        ("b > 100", "leaves none of the 5 rows. 'b' runs from 0 to 3"),
        ("bias = low", "no column 'bias'"),
        ("study > 3", "holds words"),
        ("dose > 5", "row 3: 'placebo' is not a number"),
        ("seen > 2020", "only with a date"),
        ("sqrt(b - 1) > 0", "row 2.*undefined"),
        ("open(b) > 0", "cannot call open"),
        ("1 = 1", "names no column"),
        ("b = 1 or 2", "'2' names no column"),
        ("b != 1 and 2", "'2' names no column"),
        (["b > 0", "1"], "'1' names no column"),
        ("b not in (1-2)", "written as 1 <= b <= 2"),
        ("b > 1 and", "something is missing"),
        ("(b > 1", "brackets"),
        ("(" * 500 + "b > 1" + ")" * 500, "brackets"),
    ],
)
def test_what_cannot_be_decided_stops(condition, words):
    with pytest.raises(lk.LikelierError, match=words):
        read_table(TABLE, where=condition)


def test_a_wrong_level_offers_the_right_ones():
    with pytest.raises(lk.DataError) as caught:
        read_table(TABLE, where="risk of bias = lo")
    assert (caught.value.option, caught.value.candidates) == (
        "where",
        ("high", "Low", "Some concerns"),
    )


def test_a_code_for_missing_is_not_taken_for_old_age():
    table = {"age": [*range(30, 80), 999]}
    with pytest.raises(lk.DataError, match=r"row 51.*missing value"):
        read_table(table, where="age > 65")
    assert len(read_table(table, where="age != 999 and age > 65")) == 14


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_filtering_by_hand(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "region": rng.choice(list("ABCD"), 400),
            "arm": rng.choice(["drug", "control"], 400),
            "age": rng.integers(20, 90, 400),
            "sex": rng.choice(["F", "M"], 400),
            "died": rng.binomial(1, 0.3, 400),
        }
    )
    where = "not (age > 70 and sex = f) and region in (A, B, D)"
    kept = rows[~((rows.age > 70) & (rows.sex == "F")) & (rows.region != "C")]
    for analyse, name in (
        (lambda data, **x: lk.meta(data, response="died", study="region", **x), "odds_ratio"),
        (lambda data, **x: lk.compare(data, response="died", **x), "odds_ratio"),
        (lambda data, **x: lk.logistic("died ~ age", data, method="laplace", **x), "age"),
        (
            lambda data, **x: lk.each(
                lk.logistic, data, "arm", formula="died ~ age", method="laplace", **x
            )["drug"],
            "age",
        ),
    ):
        assert analyse(rows, where=where)[name].median == pytest.approx(analyse(kept)[name].median)


def test_rows_to_predict_are_not_selected():
    rows = {"y": [0, 1] * 10, "x": range(20)}
    fit = lk.logistic("y ~ x", rows, where="x > 5", predict={"x": [1, 2]}, method="laplace")
    assert said(fit)["where"] == "Kept 14 of 20 rows, where x > 5."
    assert len(fit.to_dict()["predictions"]) == 2


def test_a_models_data(saved):
    model = "model { for (i in 1:N) { y[i] ~ dbern(p) }  p ~ dbeta(1, 1) }"
    path = saved("y,sex\n1,F\n1,F\n0,M\n1,F\n0,M\n")
    fit = lk.run(model, path, where="sex = F", draws=2000)
    assert fit["p"].mean == pytest.approx(4 / 5, abs=0.01)  # five standard errors
    assert "Kept 3 of 5 rows" in said(fit)["where"]
    for beside in ({"N": 5}, {"x": [1, 2, 3, 4, 5]}):
        with pytest.raises(lk.DataError, match="go with all 5 rows"):
            lk.run(model, [path, beside], where="sex = F")
    with pytest.raises(lk.OptionError, match="one table"):
        lk.run(model, {"y": [1], "N": 1}, where="y = 1")


def test_rows_left_out_stop_nothing(saved):
    bad = "Bad,high,50,10,x,\nAsh 2011a,high,1,30,4,20\nAsh 2011b,high,2,30,4,20\n"
    (studies,) = lk.read_studies(saved(f"{HEADER}A,low,3,20,5,20\n{bad}"), where="rob = low")
    assert studies.labels == ("A",)


def test_a_missing_value_is_dropped_only_on_request(saved):
    path = saved(f"{HEADER}A,low,3,20,5,20\nB,,4,30,5,30\n")
    with pytest.raises(lk.DataError, match="'rob' in row 3"):
        lk.read_studies(path, where="rob = low")
    (studies,) = lk.read_studies(path, where="rob = low", missing="drop")
    assert "'rob' in row 3" in said(studies)["rows-dropped"]


def test_a_total_is_found_before_its_rows_go(saved):
    rows = "A,low,3,20,5,20\nB,low,4,60,6,60\n,,7,80,11,80\nC,low,9,70,2,70\n"
    (studies,) = lk.read_studies(saved(HEADER + rows), where="nt > 50")
    assert studies.labels == ("B", "C")


def test_a_trait_on_one_row_decides_for_the_study(saved):
    (studies,) = lk.read_studies(saved(ARMS), where="rob = low")
    assert (studies.labels, studies.n_control.tolist()) == (("Ash", "Elm"), [50, 70])
    assert "study-divided" not in said(studies)


def test_a_study_cut_in_half_is_named(saved):
    (studies,) = lk.read_studies(saved(ARMS), where="n >= 50")
    assert studies.labels == ("Ash", "Elm")
    assert "row 4 ('Box')" in said(studies)["study-divided"]
    assert "'Box'" in said(studies)["other-comparisons"]
    rows = "Ash 2011 low,low,1,30,2,10\nAsh 2011 high,high,2,30,3,10\n"
    (studies,) = lk.read_studies(saved(HEADER + rows), where="rob = low")
    assert "row 3" in said(studies)["study-divided"]


def test_an_outcome_with_no_row_left_is_named(saved):
    rows = "death,A,low,3,20,5,20\npain,B,high,4,30,5,30\n"
    (studies,) = lk.read_studies(saved(f"outcome,{HEADER}{rows}"), where="rob = low")
    assert "'pain'" in said(studies)["outcomes-left-out"]


def test_one_condition_serves_a_sheet_of_several_kinds(saved):
    path = saved(
        "outcome,study,arm,events,mean,sd,n\n"
        "death,Ash,drug,3,,,20\ndeath,Ash,control,5,,,21\n"
        "death,Box,drug,4,,,30\ndeath,Box,control,6,,,31\n"
        "pain,Ash,drug,,4.5,1.5,20\npain,Ash,control,,5.5,1.25,21\n"
        "stay,Elm,drug,,7.5,2.5,40\nstay,Elm,control,,8.5,2.25,41\n"
    )
    for where, labels in (
        ("study != Box", [("Ash",), ("Ash",), ("Elm",)]),
        ("study = Box", [("Box",)]),
        ("mean is missing or mean > 6", [("Ash", "Box"), ("Elm",)]),
    ):
        found = lk.read_studies(path, where=where)
        assert [each.labels for each in found] == labels
    assert "'pain'" in said(found[1])["outcomes-left-out"]
    with pytest.raises(lk.DataError, match="no level 'Fir'"):
        lk.read_studies(path, where="study != Fir")


def test_a_selection_finds_its_outcome_under_any_spelling():
    arms = {
        "study": list("AABBCC"),
        "outcome": ["Death"] * 4 + ["death"] * 2,
        "arm": ["drug", "control"] * 3,
        "events": [1, 2, 3, 4, 5, 6],
        "n": [20, 21, 22, 23, 24, 25],
    }
    (deaths,) = lk.read_studies(arms, also_where="study = C")
    assert deaths.subsets[-1].studies.labels == ("C",)


@pytest.mark.parametrize("index", [[3, 2, 1, 0], [0, 1, 0, 1]])
def test_a_frame_of_several_kinds_of_outcome_may_have_any_index(index):
    nan = np.nan
    rows = [
        ("A", "death", 1, 20, 4, 21, nan, nan, nan, nan),
        ("B", "death", 2, 31, 5, 33, nan, nan, nan, nan),
        ("A", "pain", nan, 20, nan, 21, 1.5, 1, 2.5, 1),
        ("B", "pain", nan, 31, nan, 33, 1.5, 2, 3.5, 2),
    ]
    names = ["study", "outcome", "rt", "nt", "rc", "nc", "mean_t", "sd_t", "mean_c", "sd_c"]
    found = lk.read_studies(pd.DataFrame(rows, index, names), where="rt = 2 or rt is missing")
    assert [each.labels for each in found] == [("B",), ("A", "B")]
