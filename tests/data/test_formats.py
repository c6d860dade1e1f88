import gzip
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from table_samples import BODY, COUNTS, HEADER, ROWS, counts_of, read_one

from likelier.core.errors import DataError, LimitError, OptionError
from likelier.data import limits
from likelier.data.layouts.recognition import read_studies
from likelier.data.reading import read_table

FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def workbook(path, merged=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype(str),
        FRAME.set_index("study"),
        FRAME.set_index("study").rename_axis(None),
        pl.DataFrame(FRAME.to_dict("list")),
        FRAME.to_dict("list"),
        FRAME.to_dict("series"),
        FRAME.to_dict("records"),
    ],
)
def test_tables_in_memory(source):
    data = read_one(source)
    assert (counts_of(data), data.labels) == (COUNTS, ("Adams 2001", "Baker 2005"))


def test_categories_keep_their_order_and_nulls_are_missing():
    levels, cells = ["none", "unused", "low", "high"], ["high", None, "none", "low"]
    frames = (
        pd.DataFrame({"dose": pd.Categorical(cells, levels)}),
        pl.DataFrame({"dose": pl.Series(cells, dtype=pl.Enum(levels))}),
    )
    for frame in frames:
        factor = read_table(frame).complete(["dose"], "drop").factor("dose")
        assert (factor.levels, factor.codes.tolist()) == (("none", "low", "high"), [2, 0, 1])


def test_a_missing_date_is_not_a_level():
    frame = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None])})
    assert read_table(frame)["day"].missing.tolist() == [False, True]


def test_a_frames_rows_are_called_by_its_index():
    with pytest.raises(DataError, match="row 17"):
        read_table(pd.DataFrame({"x": [1, None]}, index=[4, 17])).numbers("x")


def test_columns_of_unequal_length():
    with pytest.raises(DataError, match="'a' has 2, 'b' has 1"):
        read_table({"a": [1, 2], "b": [1]})


@pytest.mark.parametrize(("suffix", "engine"), [("xlsx", "openpyxl"), ("ods", "odf")])
def test_a_table_set_off_from_the_corner_of_a_sheet(suffix, engine, tmp_path):
    path = tmp_path / f"trials.{suffix}"
    FRAME.to_excel(path, startrow=3, startcol=2, index=False, engine=engine)
    assert counts_of(read_one(path)) == COUNTS
    assert read_table(path).rows.tolist() == [5, 6]


def test_the_only_sheet_with_a_table_is_taken(tmp_path):
    data = read_one(workbook(tmp_path, About=[["Extracted in May"]], Trials=ROWS, Spare=[]))
    assert counts_of(data) == COUNTS
    assert data.reading.source.endswith("sheet 'Trials'")


def test_one_of_several_tables_must_be_chosen(tmp_path):
    path = workbook(tmp_path, Deaths=ROWS, Strokes=ROWS[:2])
    with pytest.raises(DataError, match=r"'Deaths', 'Strokes'\. Choose one with `sheet`"):
        read_table(path)
    assert [len(read_table(path, sheet=sheet)) for sheet in ("strokes", 1, "2")] == [1, 2, 1]
    with pytest.raises(DataError, match="no sheet 'Falls'"):
        read_table(path, sheet="Falls")


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    rows = [["study", "arm", "r", "n"], ["A", "drug", 4, 50], [None, "control", 12, 50]]
    assert counts_of(read_one(workbook(tmp_path, merged="A2:A3", Arms=rows))) == COUNTS[:1]


def test_a_failed_formula_is_not_a_missing_value(tmp_path):
    path = workbook(tmp_path, Doses=[["y", "x"], [1, 2], [0, "#DIV/0!"], [1, "#N/A"], [1, 3]])
    with pytest.raises(DataError, match=r"'x', row 3: '#DIV/0!' is not a number\.$"):
        read_table(path).numbers("x", allow_missing=True)


def test_only_workbooks_have_sheets(saved):
    with pytest.raises(OptionError, match="not a workbook"):
        read_table(saved(HEADER + BODY), sheet="Trials")


@pytest.mark.parametrize("program", ["stata", "spss"])
def test_value_labels_and_declared_missing_codes(program, tmp_path):
    labels = {"cured": {0: "Yes", 1: "No"}, "arm": {1: "Placebo", 2: "Drug"}}
    cells = {"cured": [0, 1, 0, 1], "arm": [1, 2, 2, 1], "age": [50, 60, 70, 999]}
    path = tmp_path / "patients"
    if program == "spss":
        write, missing = pyreadstat.write_sav, {"missing_ranges": {"age": [999]}}
    else:
        cells["age"][-1] = "a"
        write, missing = pyreadstat.write_dta, {"missing_user_values": {"age": ["a"]}}
    write(pd.DataFrame(cells), path, variable_value_labels=labels, **missing)
    table = read_table(path)
    assert table.yes_no("cured").values.tolist() == [True, False, True, False]
    assert not table.is_numeric("arm")
    assert table.factor("arm").levels == ("Placebo", "Drug")
    assert table.numbers("arm").tolist() == [1, 2, 2, 1]
    assert table.complete(["age"], "drop").numbers("age").tolist() == [50, 60, 70]
    assert [table.yes_no("cured", event).event for event in (1, "0", True)] == ["No", "Yes", "Yes"]
    for control in ("placebo", 1):
        assert read_one(path, response="cured", control=control).control_name == "Placebo"


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"$FL2", b"\x1f\x8b"])
def test_damaged_files(start, saved):
    with pytest.raises(DataError, match="damaged"):
        read_table(saved(start + b"cut short"))


@pytest.mark.parametrize(
    ("limit", "unit"),
    [
        ("MAX_FILE_BYTES", "bytes"),
        ("MAX_COLUMNS", "columns"),
        ("MAX_SHEET_CELLS", "cells"),
        ("MAX_STUDIES", "studies"),
    ],
)
def test_limits_on_a_file(limit, unit, saved, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(LimitError, match=f"more than 1 {unit}"):
        read_studies(saved(HEADER + BODY))


@pytest.mark.parametrize(
    ("limit", "unit"), [("MAX_ROWS", "rows"), ("MAX_CELLS", "cells"), ("MAX_OUTCOMES", "outcomes")]
)
def test_limits_on_a_frame(limit, unit, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(LimitError, match=f"more than 1 {unit}"):
        read_studies(FRAME, outcome="study")


def test_the_limit_on_unpacked_size(saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "trials.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trials.csv", HEADER + BODY)
    paths = (tmp_path / "trials.zip", saved(gzip.compress((HEADER + BODY).encode())))
    assert [counts_of(read_one(path)) for path in paths] == [COUNTS, COUNTS]
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50)
    for path in paths:
        with pytest.raises(LimitError, match="when unpacked"):
            read_table(path)


def test_a_stray_cell_in_the_far_corner_is_refused_not_loaded(tmp_path):
    path = workbook(tmp_path, Trials=ROWS)
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"] = "x"
    book.save(path)
    with pytest.raises(LimitError, match="stray cells"):
        read_table(path)


def test_a_stray_cell_in_an_open_document(tmp_path):
    FRAME.to_excel(tmp_path / "trials.ods", index=False, engine="odf")
    stray = (
        b'<table:table-row table:number-rows-repeated="30000"><table:table-cell/></table:table-row>'
        b'<table:table-row><table:table-cell table:number-columns-repeated="1000"/>'
        b'<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    end, path = b"</table:table>", tmp_path / "stray.ods"
    with zipfile.ZipFile(tmp_path / "trials.ods") as sound, zipfile.ZipFile(path, "w") as archive:
        for name in sound.namelist():
            archive.writestr(name, sound.read(name).replace(end, stray + end))
    with pytest.raises(LimitError, match="stray cells"):
        read_table(path)
