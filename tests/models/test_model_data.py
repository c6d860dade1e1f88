import gzip
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from likelier.core.errors import DataError, LimitError
from likelier.data.modeldata import read_inits, read_model_data

NA = np.nan
MATRIX = [[1, 2, 3], [4, 5, 6]]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def assert_holds(data, **expected):
    assert set(data) == set(expected)
    for name, value in expected.items():
        np.testing.assert_array_equal(data[name], np.atleast_1d(value).astype(float), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        '"Y" <-\nstructure(c(1, 4, 2, 5, 3, 6), .Dim = c(2, 3))',
        "`Y` <- structure(c(1L, 4L, 2, 5, 3, 6), dim = 2:3, dimnames = list(c('a', 'b'), NULL))",
        "Y = matrix(1:6, nrow = 2, byrow = TRUE)",
        "Y <- array(c(1, 4, 2, 5, 3, 6), c(2, 3))",
        "list(Y = structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3)))",
        "list(Y = structure(c(1, 4, 2, 5, 3, 6), dim = 2:3))",
        "list(Y = structure(c(1, 4, 2, 5, 3, 6), .Dim = c(2L, 3L)))",
        "data <- list(Y = structure(.Data = c(1, 4, 2, 5, 3, 6), .Dim = c(2, 3)))",
        "# a table\nY[,1]\tY[,3] Y[,2]\r\n1 3 2\r\n4 6\r\n5\r\nEND\r\n",
        '{"Y": [[1, 2, 3], [4, 5, 6]]}',
    ],
)
def test_each_format_lays_a_matrix_out_in_its_own_order(saved, text):
    assert_holds(read_model_data(saved(text)), Y=MATRIX)


def test_a_winbugs_array_runs_last_index_fastest(saved):
    text = f"list(A = structure(.Data = c{tuple(range(24))}, .Dim = c(2, 3, 4)))"
    assert_holds(read_model_data(saved(text)), A=np.arange(24).reshape(2, 3, 4))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("c(1.5e2, -.5, NA, 3L)", [150, -0.5, NA, 3]),
        ("c(a = TRUE, b = F, NA_real_, -Inf,\n 3:1)  # note", [1, 0, NA, -np.inf, 3, 2, 1]),
        ("as.integer(c(2, NA_integer_))", [2, NA]),
        ('structure(c(2L, 1L), levels = c("no", "yes"), class = "factor")', [2, 1]),
        ("rep(c(1, 2), times = c(2, 1))", [1, 1, 2]),
        ("rep(1:2, each = 2)", [1, 1, 2, 2]),
        ('structure(list(a = 1:2, b = c(5, 6)), class = "data.frame")', [[1, 5], [2, 6]]),
    ],
)
def test_values_as_r_writes_them(saved, value, expected):
    assert_holds(read_model_data(saved(f"n <- 1; x <- {value}", "d.R")), n=1, x=expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(saved, encoding):
    assert_holds(
        read_model_data(saved("# größe\r\n“x” <- c(1, 2)\r\n", encoding=encoding)), x=[1, 2]
    )


def test_a_table_gives_its_number_of_rows_unless_n_is_given(saved):
    table = saved("y;dose;name\nyes;0,5;Ann\n;1,25;Bo\nno;2;Cy\n", "d.csv")
    data = read_model_data(table)
    assert (data["N"], data.origin("dose", 1)) == (3, f"{table}, row 3")
    np.testing.assert_array_equal([data["y"], data["dose"]], [[1, NA, 0], [0.5, 1.25, 2]])
    assert read_model_data([table, {"N": 2}])["N"] == 2
    with pytest.raises(DataError, match="row 2: 'Ann' is not a number"):
        data["name"]


def test_the_contents_and_not_the_name_say_how_a_file_is_read(saved, tmp_path):
    assert_holds(read_model_data(saved("x\ty\n1,234\t2\n"), decimal="comma"), N=1, x=1.234, y=2)
    assert_holds(read_model_data(saved("sep=;\n[x];y\n1;2\n")), N=1, y=2, **{"[x]": 1})
    (tmp_path / "packed").write_bytes(gzip.compress(b"x <- 1:2"))
    assert_holds(read_model_data(tmp_path / "packed"), x=[1, 2])
    assert_holds(read_model_data(io.StringIO('{"x": 3}')), x=3)


def test_an_empty_row_moves_later_rows_up_and_is_reported(saved):
    data = read_model_data(saved("y,z\n1,2\n,\n3,4\nNA,NA\n", "d.csv"))
    assert_holds(data, N=3, y=[1, 3, NA], z=[2, 4, NA])
    assert "follow row 2" in data.notes[0].message


def test_a_list_and_tables_in_one_file_are_merged(saved):
    text = "list(N = 2)\nx[] y[]\n1 NA\n3 4\nEND\nz[]\n7\nEND"
    assert_holds(read_model_data(saved(text)), N=2, x=[1, 3], y=[NA, 4], z=7)


def test_a_data_frame_as_dput_writes_it(saved):
    text = r"""structure(list(y = c(1, 0), note = c("a \"b\"", NA_character_)),
    class = "data.frame", row.names = c(NA, -2L))"""
    assert read_model_data(saved(text))["y"].tolist() == [1, 0]


def test_json_records_are_a_table(saved):
    records = saved(json.dumps([{"y": 1, "x": 0.5}, {"y": None, "x": 2}]), "d.json")
    assert_holds(read_model_data(records), N=2, y=[1, NA], x=[0.5, 2])


def test_python_values_are_converted_as_rjags_converts_r_values():
    data = read_model_data(
        {
            "flag": [True, False],
            "arm": pd.Series(pd.Categorical(["b", None, "a"], categories=["b", "a"])),
            "count": pd.Series([1, None], dtype="Int64"),
            "masked": np.ma.masked_array([1, 2], [False, True]),
            "series": pl.Series([1, None]),
            "X": pd.DataFrame(MATRIX, index=["p", "q"]),
        }
    )
    assert_holds(
        data, flag=[1, 0], arm=[1, NA, 2], count=[1, NA], masked=[1, NA], series=[1, NA], X=MATRIX
    )


def test_a_categorical_of_numbers_or_of_yes_and_no_keeps_its_values():
    frame = pd.DataFrame({"dose": [20, 0, None], "smokes": ["yes", "no", "no"]}, dtype="category")
    assert_holds(read_model_data(frame), N=3, dose=[20, 0, NA], smokes=[1, 0, 0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_a_table(frame):
    assert_holds(read_model_data(frame({"y": [1.0, None]})), N=2, y=[1, NA])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x <- c(1, 2\ny <- 3", "line 2: expected a comma or"),
        ("x <- 1\ny <- read.csv('a')", "line 2: read.csv.* is not run"),
        ("x <- structure(1:5, dim = 2:3)", "has 5 values, but its dimensions, 2 x 3, need 6"),
        ("x <- 1\nx <- 2", "twice"),
        ("list(x = c(1, 2))\nlist(x = 3)", "twice"),
        ("list(1, 2)", "needs a name"),
        ("x <- c('a', 'b')", r"x\[1\] is the text 'a'"),
        ("x[] y[]\n1 2\n3\n5 6\nEND", "line 3: this row does not have one value for each"),
        ("x[] y[]\n1 .\nEND", "line 2: '.' is not a number"),
        ('{"x": [[1, 2], [3]]}', "differ in length"),
        ('{"x": 1, "x": 2}', "twice"),
        ('{"x": [1, 2,]}', "line 1, column 1[23]"),
        ("[1, 2]", "give each value a name"),
        ("[" * 100_000, "too deeply"),
        (" \n", "is empty"),
    ],
    ids=lambda value: value[:25],
)
def test_a_faulty_file_is_refused_with_the_place_and_cause(saved, text, said):
    with pytest.raises(DataError, match=said):
        dict(read_model_data(saved(text)))


@pytest.mark.parametrize(
    "text",
    ["x <- 1:1e12", "x <- array(0, c(1e6, 1e6))", "x <- " + "c(" * 5000, "x[,999999999]\n1\nEND"],
    ids=["range", "array", "nesting", "heading"],
)
def test_a_short_file_cannot_ask_for_unbounded_work(saved, text):
    with pytest.raises(LimitError):
        read_model_data(saved(text))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('list(a = 1, .RNG.name = "base::Super-Duper")\nlist(a = 2)', "i.txt"),
        ("inits <- list(list(a = 1), list(a = 2))", "i.R"),
        ('[{"a": 1}, {"a": 2}]', "i.json"),
        ("a\n1\n2\n", "i.csv"),
    ],
)
def test_initial_values_for_each_chain(saved, text, name):
    sets = read_inits(saved(text, name))
    assert [{key: value.tolist() for key, value in each.items()} for each in sets] == [
        {"a": [1]},
        {"a": [2]},
    ]


def test_a_very_long_run_of_digits_is_refused_without_backtracking(saved):
    with pytest.raises(DataError, match="line 1"):
        read_model_data(saved(f"list(N = {'2' * 200_000}x)"))


def test_a_column_that_replaces_the_number_of_rows_is_pointed_out(tmp_path):
    (path := tmp_path / "doses.csv").write_text("Y,N\n3,1200\n10,1500\n")
    assert "column called N, which has replaced the number of rows" in read_model_data(path).hint(
        "N"
    )
    assert not read_model_data(path).hint("Y")
    assert not read_model_data({"N": [1, 2]}).hint("N")


def test_arrays_of_32_bits_hold_the_decimals_that_were_typed():
    assert read_model_data({"x": np.float32([[5.7, 0.1]])})["x"].tolist() == [[5.7, 0.1]]
