import pickle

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
    with pytest.raises(OptionError, match="stop or drop"):
        read_table(saved(GAPS)).complete(["y"], "ignore")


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
