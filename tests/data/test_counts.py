import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from table_samples import HEADER, counts_of, read_one

from likelier.core.errors import DataError
from likelier.data.counts import parse_counts

IMPOSSIBLE = [
    ("12/10", "swapped"),
    ("-1/10", "negative"),
    ("2.5/10", "whole number"),
    ("30%/200", "count of patients"),
    ("0.3/200", "count of patients"),
    ("0.300/200", "count of patients"),
    ("<5/100", "not a number"),
    ("nan/10", "missing|no value"),
    ("/10", "missing|no value"),
    ("1/1e400", "largest count"),
]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("252/304", (252, 304)),
        (" 12 / 40 ", (12, 40)),
        ("12 of 40", (12, 40)),
        ("12/40 (30%)", (12, 40)),
        ("12／40（30％）", (12, 40)),
        ("0/0", (0, 0)),
        ("12.0/1e6", (12, 10**6)),
        ("1,200/1 300", (1200, 1300)),
        ("5/1.000", (5, 1000)),
        ((12.0, "40"), (12, 40)),
        (np.array([100, 120], np.int8), (100, 120)),
    ],
)
def test_counts_as_people_type_them(typed, expected):
    counts = parse_counts(typed)
    assert counts == expected
    assert {type(count) for count in counts} == {int}


@pytest.mark.parametrize(("typed", "cause"), IMPOSSIBLE)
def test_impossible_counts_stop_with_their_cause(typed, cause, saved):
    with pytest.raises(DataError, match=cause):
        parse_counts(typed)
    with pytest.raises(DataError, match=f"row 2: .*({cause})"):
        read_one(saved(f"{HEADER}A,{typed.replace('/', ',')},1,10\n"))


@pytest.mark.parametrize("value", ["12", "1/2/3", 12, None, (1, 2, 3), {1, 2}, (10**400, 1)])
def test_anything_else_is_refused(value):
    with pytest.raises(DataError):
        parse_counts(value)


def test_every_bad_row_is_listed(saved):
    rows = "".join(f"S,{typed.replace('/', ',')},1,10\n" for typed, _ in IMPOSSIBLE)
    with pytest.raises(DataError) as caught:
        read_one(saved(HEADER + "Sound,1,10,1,10\n" + rows))
    listed = [row for row in range(1, 15) if f"row {row}:" in str(caught.value)]
    assert listed == list(range(3, 3 + len(IMPOSSIBLE)))


def test_small_integer_types_are_widened_before_adding():
    cells = {name: np.array([100], np.int8) for name in ("ai", "bi", "ci", "di")}
    assert counts_of(read_one(cells)) == [[100, 200, 100, 200]]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**9), st.integers(0, 10**9), st.sampled_from(["", ",", " ", "\u202f", "'"]))
def test_thousands_separators_change_nothing(events, others, separator):
    typed = f"{events:,}/{events + others:,}".replace(",", separator)
    assert parse_counts(typed) == (events, events + others)


def test_a_small_file_is_read_without_pandas(saved):
    script = (
        "import sys; from likelier.data.layouts.recognition import read_studies; "
        "read_studies(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    )
    path = saved(HEADER + "A,1,2,3,4\n")
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 0
