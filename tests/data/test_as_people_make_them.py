"""Tables as statistics programs write them and as papers print them."""

import io
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from table_samples import BODY, COUNTS, HEADER, codes_of, counts_of, read_one

import likelier as lk
from likelier.core.errors import DataError
from likelier.data.reading import read_table

RATIOS = "study,OR,lower,upper\nA,0.5,0.25,1\nB,1,0.5,2\n"


@pytest.mark.parametrize(
    "text",
    [
        '"rt"\t"nt"\t"rc"\t"nc"\n"Adams"\t4\t50\t12\t50\n"Baker"\t15\t60\t14\t60\n',
        "rt[] nt[] rc[] nc[]\n4 50 12 50\n15 60 14 60\nEND\n",
        HEADER + "A,4 (8%),50,12 (24 %),50\nB,15 (25.0),60,14 (23.3)*,60\n",
        HEADER + "A,4*,50,12,50†\nB,15,60,14,60\n* Per protocol\n",
        "study,treatment,control\nA,4/50*,12/50 (24%)†\nB,15/60,14/60\n",
    ],
)
def test_row_names_end_marks_and_annotations_leave_the_counts(saved, text):
    assert counts_of(read_one(saved(text))) == COUNTS


@pytest.mark.parametrize(
    "header", ["events,n,events_control,n_control", "Events,Total,Events.1,Total.1", "r,n,r0,n0"]
)
def test_half_of_a_two_arm_table_does_not_pass_for_single_arms(saved, header):
    path = saved(f"study,{header}\n{BODY}")
    with pytest.raises(DataError, match="second arm"):
        read_one(path)
    assert read_one(path, events=header.split(",")[0]).events.tolist() == [4, 15]


def test_a_whole_number_in_brackets_is_not_taken_for_a_percentage(saved):
    with pytest.raises(DataError, match=r"'50 \(48\)' is not a count"):
        read_one(saved(HEADER + "A,4,50 (48),12,50\n"))


@pytest.mark.parametrize(
    "label",
    ["Overall (I-squared = 0.0%)", "Pooled estimate", "Random effects", "D+L Overall", "Summary"],
)
def test_a_pooled_estimate_is_not_a_study(saved, label):
    header, body = RATIOS.split("\n", 1)
    row = f"{label},0.7,0.5,0.98\n"
    for text in (RATIOS + row, f"{header}\n{row}{body}"):
        data = read_one(saved(text))
        assert data.labels == ("A", "B")
        assert codes_of(data) == ["total-row"]


@pytest.mark.parametrize("label", ["TOTAL (2015)", "Subtotal resection 1999", "SUMMIT"])
def test_a_trial_may_sound_like_a_total(saved, label):
    assert read_one(saved(f"{RATIOS}{label},0.7,0.5,0.98\n")).labels == ("A", "B", label)


def test_a_trial_called_total_is_never_left_out_for_its_name(saved):
    arms = "A,1,t,19,535\nA,1,control,36,536\nB,2,t,103,3621\nB,2,control,110,3623\n"
    arms = f"study,era,arm,events,n\n{arms}TOTAL,2,t,47,5033\nTOTAL,2,control,51,5030\n"
    assert read_one(saved(arms), where="era = 2").labels == ("B", "TOTAL")
    with pytest.raises(DataError, match=r"row 6: 'TOTAL' may be a total.*add its year"):
        lk.network(saved(arms))
    with pytest.raises(DataError, match=r"row 4: 'TOTAL' may be a total.*add its year"):
        read_one(saved(f"{RATIOS}TOTAL,0.7,0.5,0.98\n"))


def test_the_named_subtotal_of_one_study_does_not_count_it_twice(saved):
    rest = "Subtotal adults,19,110,26,110\nC,1,10,2,10\nSubtotal children,1,10,2,10\n"
    assert counts_of(read_one(saved(HEADER + BODY + rest))) == [*COUNTS, [1, 10, 2, 10]]


def test_a_described_total_that_does_not_add_up_stops_the_run(saved):
    with pytest.raises(DataError, match="looks like a total"):
        read_one(saved(HEADER + BODY + "Total (2 studies),19,110,27,110\n"))


@pytest.mark.parametrize(
    "text",
    [
        "study,OR,95% CI\nA,0.5,0.25-1\nB,1,(0.5 to 2)\n",
        'study,OR (95% CI)\nA,0.5 (0.25–1.00)\nB,"1.0 [0.5, 2.0]"\n',
        "study;Odds ratio (95% CI)\nA;0,5 (0,25-1,0)\nB;1,0 (0,5-2,0)\n",
        "study;OR (95% CI)\nA;0·500 (0·250–1·000)\nB;1·0 (0·5–2·0)\n",
    ],
)
def test_an_interval_in_one_cell_is_its_two_limits(saved, text):
    data = read_one(saved(text))
    assert data.estimates == pytest.approx(np.log([0.5, 1]))
    assert data.standard_errors == pytest.approx(np.log(2) / 1.959964)


def test_limits_in_one_cell_keep_their_signs(saved):
    data = read_one(saved("study,logOR (95% CI)\nA,-2 (-3--1)\nB,0 (−1 to 1)\nC,-2 (-3 - -1)\n"))
    assert data.estimates.tolist() == [-2, 0, -2]
    assert data.standard_errors == pytest.approx(1 / 1.959964)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("study,OR,95% CI\nA,0.5,0.25-1\nB,1,wide\n", "row 3.*'wide' is not a number"),
        ("study,MD,95% CI\nA,0,-1 to 1\nB,-0.3,-0.5 -0.1\n", "row 3.*'-0.5 -0.1' is not a number"),
    ],
)
def test_other_intervals_are_refused(saved, text, complaint):
    with pytest.raises(DataError, match=complaint):
        read_one(saved(text))


def test_digits_are_codes_when_padded_or_declared_as_text(saved):
    sites = ["10", "2", "1", "2"]
    frames = [
        pd.DataFrame({"site": sites}),
        pl.DataFrame({"site": sites}).lazy(),
        pl.DataFrame({"site": pl.Series(sites, dtype=pl.Categorical)}),
    ]
    assert not any(read_table(frame).is_numeric("site") for frame in frames)
    assert read_table(frames[0]).factor("site").levels == ("1", "2", "10")
    table = read_table(saved("site,age\n001,30\n002,0\n010,45\n"))
    assert (table.is_numeric("site"), table.is_numeric("age")) == (False, True)


@pytest.mark.parametrize("mark", ["?", "NR", ".", " "])
def test_numbers_that_a_missing_mark_made_text_are_still_numbers(mark):
    table = read_table(pd.DataFrame({"age": ["30", mark, "45"]}))
    assert table.is_numeric("age")
    assert table["age"].missing.tolist() == [False, True, False]


def test_a_column_with_most_values_labelled_is_a_factor(tmp_path):
    frame = pd.DataFrame({"race": [1, 2, 3, 1, 2], "pain": [1, 2, 3, 4, 5]})
    labels = {"race": {1: "white", 2: "black"}, "pain": {1: "none", 5: "worst"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels)
    table = read_table(tmp_path / "a.sav")
    assert (table.is_numeric("race"), table.is_numeric("pain")) == (False, True)


@pytest.mark.parametrize(
    ("cells", "missing"),
    [(["yes", "no", "-"], 1), (["M", "F", "?"], 1), (["+", "++", "-"], 0), (["x", "x", "-"], 0)],
)
def test_a_dash_among_labels_is_missing_unless_it_is_a_result(cells, missing):
    assert read_table({"x": cells})["x"].missing.sum() == missing


def test_an_open_file_is_read():
    with tempfile.NamedTemporaryFile() as wrapper:
        wrapper.write((HEADER + BODY).encode())
        wrapper.seek(0)
        assert counts_of(read_one(wrapper)) == COUNTS
    for stream in (io.StringIO(HEADER + BODY), io.BytesIO((HEADER + BODY).encode())):
        assert counts_of(read_one(stream)) == COUNTS
