"""Which columns enter a model, as what, and against which level."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import likelier as lk

BIRTHS = pd.read_csv(Path(__file__).parents[2] / "examples" / "birthwt.csv")


def mle(formula, data=BIRTHS, **options):
    return lk.logistic(formula, data, method="asymptotic", **options)


def odds(rows):
    return BIRTHS.low[rows].mean() / (1 - BIRTHS.low[rows].mean())


def codes_of(fit):
    return [note.code for note in fit.notes]


def test_a_dot_does_not_stand_for_row_names(tmp_path):
    frame, path = BIRTHS[["low", "age"]], tmp_path / "births.csv"
    frame.to_csv(path)
    for data in (path, pd.read_csv(path), frame.rename_axis("id")):
        assert list(mle("low ~ .", data).parameters) == ["Intercept", "age", "odds_ratio[age]"]


def test_a_dot_keeps_a_column_that_only_resembles_the_outcome():
    assert "Low" in mle("low ~ .", BIRTHS[["low"]].assign(Low=BIRTHS.lwt)).parameters


@pytest.mark.parametrize(("treated", "control"), [(1, 2), (2, 1), (0, 1)])
def test_the_odds_ratio_of_numbered_arms_is_against_the_control(treated, control):
    data = BIRTHS.assign(g=np.where(BIRTHS.smoke, treated, control))
    fit = mle("low ~ g", data, arm="g", control=control)
    assert fit[fit.lead].median == pytest.approx(odds(BIRTHS.smoke == 1) / odds(BIRTHS.smoke == 0))


def test_three_numbered_arms_are_not_a_trend():
    fit = mle("low ~ race", arm="race", control=1, treatment=3)
    assert fit[fit.lead].median == pytest.approx(odds(BIRTHS.race == 3) / odds(BIRTHS.race == 1))


def test_levels_that_stand_in_for_the_intercept_have_no_odds_ratios():
    fit = mle("low ~ 0 + C(race) + smoke", test=True)
    assert [name for name in fit.parameters if "odds_ratio" in name] == ["odds_ratio[smoke]"]
    assert fit.lead == "odds_ratio[smoke]"
    assert "smoke" in str(fit)


def test_cells_that_stand_in_for_the_intercept_have_no_odds_ratios():
    fit = mle("low ~ 0 + C(smoke):C(ui) + age")
    assert [name for name in fit.parameters if "odds_ratio" in name] == ["odds_ratio[age]"]


def test_groups_written_as_a_factor_may_be_new_or_missing_in_predictions():
    new = {"age": [20, 20, 20], "race": [1, 9, None]}
    plain, wrapped = (
        lk.logistic(f"low ~ age + (1|{by})", BIRTHS, predict=new, missing="drop", draws=500)
        for by in ("race", "factor(race)")
    )
    assert len(plain.to_dict()["predictions"]) == 2
    assert wrapped.to_dict()["predictions"] == plain.to_dict()["predictions"]


def test_bands_are_named_by_their_whole_breaks():
    fit = mle("low ~ cut(lwt*10000, c(1200001))")
    assert fit.lead == "odds_ratio[cut(lwt*10000)[>=1200001]]"


def test_an_effect_for_each_arm_gives_a_new_group_their_gap():
    # Baselines differ widely and the odds ratio is 3 throughout, so a new study's is near 3 too.
    control = np.tile([50, 100, 250, 500, 750], 2)
    treated = np.round(1000 * 3 * control / (1000 + 2 * control))
    data = {
        "study": np.tile(np.arange(10), 2),
        "arm": ["control"] * 10 + ["drug"] * 10,
        "r": np.r_[control, treated],
        "n": [1000] * 20,
    }
    fit = lk.logistic("prop(r, n) ~ arm + (0 + arm|study)", data, draws=300, chains=2)
    lower, upper = fit["odds_ratio_new[arm[drug]|study]"].interval(0.8)
    assert 2 < lower < 3 < upper < 4.5


def test_a_few_whole_values_fitted_as_a_quantity_get_a_note():
    assert codes_of(mle("low ~ race")) == ["codes-as-numbers"]
    assert codes_of(mle("low ~ C(race) + age + smoke")) == []


def test_a_labelled_value_among_measurements_gets_a_note(tmp_path):
    path, data = tmp_path / "births.dta", BIRTHS.assign(age=BIRTHS.age.replace(30, 99))
    pyreadstat.write_dta(data, str(path), variable_value_labels={"age": {99: "refused"}})
    notes = mle("low ~ age", path, missing_codes="none").notes
    assert "99 ('refused')" in " ".join(note.message for note in notes)


def test_a_squared_term_is_no_reversal_by_adjustment():
    fit = lk.logistic("low ~ smoke + age + I(age^2)", BIRTHS, crude=True)
    assert not {"odds_ratio[age]", "odds_ratio[I(age^2)]"} & {*fit.crude, *fit}
    assert "adjustment-reverses" not in codes_of(fit)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("age > 20 & smoke == 1", (BIRTHS.age > 20) & (BIRTHS.smoke == 1)),
        ("ht | ui & !smoke", (BIRTHS.ht == 1) | ((BIRTHS.ui == 1) & (BIRTHS.smoke == 0))),
        ("(ht | ui) & age < 25", (BIRTHS.ht + BIRTHS.ui > 0) & (BIRTHS.age < 25)),
    ],
)
def test_conditions_combine_as_in_r(condition, rows):
    fit = mle(f"factor(low) ~ I({condition})")
    assert fit[fit.lead].median == pytest.approx(odds(rows) / odds(~rows))


def test_infinite_breaks_and_t_for_true_are_accepted():
    fit = mle("low ~ cut(age, c(-Inf, 25, Inf))")
    assert fit[fit.lead].median == pytest.approx(odds(BIRTHS.age >= 25) / odds(BIRTHS.age < 25))
    raw = mle("low ~ poly(age, 1, raw=T)")["poly(age, 1, raw=T)[1]"]
    assert raw.mean == pytest.approx(mle("low ~ age")["age"].mean)


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        ("low ~ cut(age, 3)", r"breaks in c\(...\)"),
        ("low ~ visit", "holds dates"),
        ("low ~ site", r"write C\(site\)"),
        ("low ~ age + strata(race)", "`matched`"),
    ],
)
def test_what_would_be_misread_is_refused(formula, remedy):
    visit = pd.Timestamp("2020-01-01") + pd.to_timedelta(BIRTHS.ftv, "D")
    data = BIRTHS.assign(visit=visit, site=BIRTHS.race.map({1: "1", 2: "2", 3: "2b"}))
    with pytest.raises(lk.LikelierError, match=remedy):
        lk.logistic(formula, data)


CELLS = "sex,age,r,n,percent\nM,young,5,15,33\nM,old,11,15,73\nF,young,2,15,13\nF,old,1,15,7\n"


@pytest.mark.parametrize(
    "margins",
    [
        "Total,,19,60,32\n",
        "M,Total,16,30,53\nF,Total,3,30,10\n",
        "M,Sum,16,30,53\nF,Sum,3,30,10\nSum,young,7,30,23\nSum,old,12,30,40\nSum,Sum,19,60,32\n",
    ],
)
def test_margins_of_a_table_of_counts_are_not_subjects(margins):
    fit = mle("prop(r, n) ~ sex", io.StringIO(CELLS + margins))
    assert (fit.data["events"], fit.data["subjects"]) == (19, 60)
    assert codes_of(fit) == ["total-row"]


def test_a_level_called_total_is_kept():
    data = {"knee": ["None", "Partial", "Total"], "r": [3, 4, 9], "n": [20, 20, 40]}
    assert mle("prop(r, n) ~ knee", data).data["subjects"] == 80


def test_a_frequency_table_is_not_taken_for_patients():
    cells = BIRTHS.groupby(["race", "smoke", "low"]).size().reset_index(name="Freq")
    with pytest.raises(lk.DataError, match='weights="Freq"'):
        lk.logistic("low ~ smoke", cells)
    with pytest.raises(lk.DataError, match='n="Freq"'):
        lk.compare(cells, response="low", arm="smoke", control=0)
    assert mle("low ~ smoke", cells, weights="Freq").data["subjects"] == 189
    assert mle("low ~ smoke", BIRTHS.rename(columns={"ftv": "count"})).data["subjects"] == 189


def test_events_and_total_may_share_a_cell():
    fit = mle("y ~ x", {"x": [0, 1], "y": ["5/15", "11/15"]})
    assert fit["odds_ratio[x]"].median == pytest.approx((11 / 4) / (5 / 10))
    with pytest.raises(lk.DataError, match=r"row 2.*impossible"):
        mle("y ~ x", {"x": [0, 1], "y": ["5/15", "16/15"]})
