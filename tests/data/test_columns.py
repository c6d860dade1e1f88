import pickle
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from likelier.core.errors import DataError, OptionError
from likelier.data.reading import read_table

GAPS = "y,x,dose,notes\n1,2,None,\n0,NA,Low,\n,3,High,\n1,4,None,\n0,5,Low,\n"


def response(cells, event=None):
    return read_table({"y": cells}).yes_no("y", event)


@pytest.mark.parametrize(
    "cells",
    [
        [1, 0, 1],
        ["1.0", "0", "1"],
        [True, False, True],
        ["TRUE", "false", "True"],
        [" Yes", "NO", "yes"],
    ],
)
def test_the_usual_codes_need_no_event(cells):
    assert response(cells).values.tolist() == [True, False, True]


@pytest.mark.parametrize("levels", [(1, 2), ("alive", "dead"), ("A", "B"), ("0_no", "1_yes")])
def test_any_other_code_needs_one(levels):
    first, second = levels
    cells = [first, second, second]
    with pytest.raises(DataError, match=rf"'{first}' \(1\), '{second}' \(2\)\. .*`event`"):
        response(cells)
    chosen = response(cells, second)
    assert (chosen.event, chosen.other) == (str(second), str(first))
    assert chosen.values.tolist() == (~response(cells, first).values).tolist() == [0, 1, 1]


@pytest.mark.parametrize("cells", [[0, 1, 9], ["yes", "no", "yse"]])
def test_a_third_level_stops(cells):
    for event in (None, cells[0]):
        with pytest.raises(DataError, match=rf"'{cells[2]}' \(1\).*has two"):
            response(cells, event)


def test_the_only_level_is_not_taken_for_the_event():
    assert not response([0, 0]).values.any()
    assert not response(["alive", "alive"], "dead").values.any()
    with pytest.raises(DataError, match="`event`"):
        response(["alive", "alive"])


def test_a_misspelt_event_stops():
    with pytest.raises(DataError, match="no level 'died'"):
        response(["alive", "dead"], "died")


def test_missing_values_stop_by_default(saved):
    with pytest.raises(DataError, match=r"'y' in row 4; 'x' in row 3\. .*missing=.drop"):
        read_table(saved(GAPS)).complete(["y", "x", "dose"])
    with pytest.raises(DataError, match="row 4"):
        read_table(saved(GAPS)).yes_no("y")


def test_dropping_looks_only_at_the_columns_used(saved):
    table = read_table(saved(GAPS)).complete(["y", "x", "dose"], "drop")
    assert table.rows.tolist() == [2, 5, 6]
    assert table.numbers("x").tolist() == [2, 4, 5]
    assert table.factor("dose").levels == ("Low", "None")
    assert "3 of 5 rows" in table.notes[0].message


@pytest.mark.parametrize("stray", ["<5", "12 kg", "None", "inf"])
def test_stray_text_does_not_make_numbers_a_factor(stray):
    table = read_table({"x": ["1", "2", stray]})
    assert table.is_numeric("x")
    with pytest.raises(DataError, match="row 3"):
        table.numbers("x")


def test_levels():
    table = read_table(
        {"age": ["<65", "≥65", "<65"], "dose": ["10", "9", "9.0"], "gene": ["AA", "Aa", "aa"]}
    )
    assert not table.is_numeric("age")
    assert table.factor("dose").levels == ("9", "10")
    assert table.factor("dose").codes.tolist() == [1, 0, 0]
    assert table.factor("gene").levels == ("AA", "Aa", "aa")
    assert table.factor("gene").notes[0].code == "levels-differ-in-case"


def test_a_word_is_one_level_or_group_in_any_case():
    table = read_table({"sex": ["Male", "female", "male. ", "ＦＥＭＡＬＥ"]})
    assert table.factor("sex").levels == ("female", "Male")
    assert [len(part) for part in table.split("sex").values()] == [2, 2]


def test_columns_are_found_in_any_case_unless_that_is_ambiguous(saved):
    table = read_table(saved("Birth Weight,n,N,x,x\n1,2,3,4,5\n"))
    assert (table.find("birth_weight"), table.find("N")) == ("Birth Weight", "N")
    with pytest.raises(DataError, match=r"could be 'x \(column 4\)' or 'x \(column 5\)'"):
        table.find("x")
    with pytest.raises(DataError, match=r"no column 'age'\. Its columns are 'Birth Weight'"):
        table.find("age")


def test_splitting_keeps_order_and_row_numbers(saved):
    parts = read_table(saved("site,x\nb,1\n007,2\nb,3\n7,4\n")).split("site")
    parts = pickle.loads(pickle.dumps(parts))
    assert {site: part.rows.tolist() for site, part in parts.items()} == {
        "b": [2, 4],
        "007": [3],
        "7": [5],
    }
    assert list(parts) == ["b", "007", "7"]


def test_a_total_below_grouped_rows_is_not_a_group(saved):
    table = read_table(saved("herd,ill,size\n1,2,14\n2,3,12\nTotal,5,26\n"))
    assert table.counts("size").tolist() == [14, 12]


STATUS = ["dead"] * 3 + ["home"] * 4 + ["in hospital"] * 2 + ["stroke"]


def test_real_categories_are_listed_and_the_rest_offered():
    with pytest.raises(DataError, match=r"'home' \(4\).* non_event=.rest.") as stop:
        response(STATUS, "dead")
    assert stop.value.candidates == ("dead", "home", "in hospital", "stroke")


@pytest.mark.parametrize(
    ("event", "non_event", "events"),
    [
        ("dead", "rest", 3),
        (["dead", "Stroke"], "rest", 4),
        ("dead,stroke", ["home", "in hospital"], 4),
        (["dead", "stroke", "in hospital"], None, 6),
    ],
)
def test_several_levels_on_either_side(event, non_event, events):
    found = read_table({"y": STATUS}).yes_no("y", event, non_event)
    assert found.values.sum() == events
    assert ("'home' (4)" in "".join(note.message for note in found.notes)) == bool(non_event)


def test_every_level_must_be_on_one_side():
    table = read_table({"y": STATUS})
    with pytest.raises(DataError, match="has two"):
        table.yes_no("y", "dead", ["home", "stroke"])
    with pytest.raises(OptionError, match="both name 'dead'"):
        table.yes_no("y", "dead", ["dead", "home"])
    with pytest.raises(DataError, match="no level 'strok'"):
        table.yes_no("y", ["dead", "strok"], "rest")


def test_the_grades_of_a_scale_can_be_split_but_a_measurement_is_called_one():
    assert read_table({"y": range(7)}).yes_no("y", "0,1,2", "rest").values.sum() == 3
    with pytest.raises(DataError, match=r"is a measurement, with 3 .* from 5\.5 to 12\.1"):
        response([12.1, 5.5, 7])


@pytest.mark.parametrize(
    ("cells", "event"), [(["Y", "", ""], "Y"), (["x", None, " "], None), ([1, None, None], None)]
)
def test_a_flag_of_yes_or_blank(cells, event):
    table = read_table(pd.DataFrame({"y": cells}))
    with pytest.raises(DataError, match=r"and 2 empty cells.* blank=.no."):
        table.with_blanks("y", None, event)
    assert table.with_blanks("y", "no", event).yes_no("y", event).values.tolist() == [1, 0, 0]
    assert len(table.with_blanks("y", "missing", event).complete(["y"], "drop")) == 1


@pytest.mark.parametrize("cells", [[0, 0, None], [1, 0, None], [1, 1, "NA"]])
def test_other_gaps_in_a_response_are_just_missing(cells):
    table = read_table({"y": cells})
    assert table.with_blanks("y", None) is table


def test_what_is_marked_as_missing_is_not_blank():
    table = read_table({"y": ["1.0", None, "NA", "9.0", "0.0"]}, missing_codes=9).with_blanks(
        "y", "no"
    )
    assert table.complete(["y"], "drop").yes_no("y").values.tolist() == [1, 0, 0]


def test_a_misspelt_event_stops_beside_blanks():
    with pytest.raises(DataError, match="no level 'D'"):
        read_table({"y": ["Y", ""]}).with_blanks("y", "no").yes_no("y", "D")


@pytest.mark.parametrize(
    ("odd", "usual"),
    [
        ("WOund infection", "Wound infection"),
        ("ｄｒｕｇ", "drug"),
        ("Wound_infection", "Wound infection"),
        ("non smoker", "non-smoker"),
        ("40 – 79", "40-79"),
        (">= 65", "≥65"),
        ("10mg", "10 mg"),
        ("m", "M"),
        ("iv", "IV"),
    ],
)
def test_the_commonest_spelling_names_a_level(odd, usual):
    table = read_table({"x": [odd, usual, "other", usual]})
    factor = table.factor("x")
    assert set(factor.levels) == set(table.groups("x")) == {usual, "other"}
    assert factor.codes[0] == factor.codes[1] == factor.code_of(odd)
    assert repr(odd) in factor.notes[0].message


@pytest.mark.parametrize(
    "labels",
    [
        ["AaBb", "AABB", "aabb"],
        ["CcDee", "CCDee"],
        ["A", "a"],
        ["ER-PR+", "ER+PR-", "ER-PR-"],
        ["1 2", "12 "],
    ],
)
def test_labels_that_mean_different_things_stay_apart(labels):
    assert len(read_table({"x": labels}).factor("x").levels) == len(labels)


@pytest.mark.parametrize(
    "levels",
    [
        ("<5", "5-39", "40-79", "80-119", "120+", "unknown"),
        ("under 65", "65 to 74", "75 and over"),
        ("≤2", ">2"),
        ("<18.5", "18.5-24.9", "≥25"),
        ("<-10", "-10 to -1", "0 to 9"),
        ("0,5-0,9", "1-1,4", "10+"),
        ("500-999", "1,000-4,999", "10,000+"),
        ("(-Inf,5]", "(5,100]", "(100,250]", "(250, Inf]"),
        ("site 2", "Site 10", "ward"),
    ],
)
def test_bands_sort_by_their_numbers(levels):
    for cells in (sorted(levels), levels[::-1]):
        assert read_table({"x": cells}).factor("x").levels == levels


@pytest.mark.parametrize(
    "make",
    [
        lambda x: {"x": x},
        lambda x: pd.DataFrame({"x": x}, dtype="Float32"),
        lambda x: pl.DataFrame({"x": x}),
        lambda x: {"x": x.astype(float)},
        lambda x: {"x": [*map(repr, x.tolist())]},
    ],
)
def test_decimals_that_passed_through_32_bits_come_back(make):
    rng = np.random.default_rng(1)
    typed = rng.integers(-999_999, 999_999, 2000) / 10.0 ** rng.integers(0, 9, 2000)
    np.testing.assert_array_equal(read_table(make(typed.astype(np.float32))).numbers("x"), typed)


def test_doubles_and_large_whole_numbers_are_left_alone():
    doubles = np.random.default_rng(1).normal(size=500)
    for x in (doubles, doubles.astype(np.float32).astype(float), np.float32([16_777_215, 0.5])):
        np.testing.assert_array_equal(read_table({"x": x}).numbers("x"), x)


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_timedelta([None, 2, 26], "h"),
        np.array([None, 2, 26], "m8[h]").astype("m8[ns]"),
        pl.Series([None, timedelta(hours=2), timedelta(hours=26)]),
        ["", "2:00:00", "26:00:00"],
        [None, time(2), datetime(1900, 1, 1, 2)],
    ],
)
def test_durations_are_hours(cells):
    table = read_table({"delay": cells})
    assert table.is_numeric("delay")
    np.testing.assert_array_equal(table.numbers("delay", True), [np.nan, 2, 26])
    assert "as hours: 'delay'" in table.notes[0].message


@pytest.mark.parametrize("day", ["2024-03-01", "1/3/2024 10:00", "01MAR2024", datetime(2024, 3, 1)])
def test_dates_are_known_however_they_are_written(day):
    table = read_table({"seen": [None, day], "band": ["1-3", "2020-21"], "x": [1, 2]})
    assert [table[name].holds_dates for name in table.names] == [True, False, False]


def test_titres_are_not_durations():
    assert read_table({"x": ["1:20", "1:160", "1:40"]}).factor("x").levels == (
        "1:20",
        "1:40",
        "1:160",
    )
