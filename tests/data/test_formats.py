import gzip
import io
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from table_samples import BODY, COUNTS, HEADER, ROWS, counts_of, read_one

from likelier.core.errors import DataError, LimitError, OptionError
from likelier.data import limits
from likelier.data.column import as_typed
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


@pytest.mark.parametrize("kind", ["xport", "sas7bdat", "por"])
def test_sas_and_portable_files(kind, tmp_path):
    frame = FRAME.set_axis(["STUDY", "RT", "NT", "RC", "NC"], axis=1)
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "trials")
    data = read_one(tmp_path / "trials")
    assert (counts_of(data), data.labels) == (COUNTS, ("Adams 2001", "Baker 2005"))


def test_a_transport_file_of_several_data_sets_is_refused(tmp_path, saved):
    pyreadstat.write_xport(FRAME, tmp_path / "one")
    one = (tmp_path / "one").read_bytes()
    with pytest.raises(DataError, match="several SAS data sets"):
        read_table(saved(one + one[240:]))


def test_a_number_that_sas_cut_short():
    typed = np.array([5.7, 0.1, -123.45, 99.99])
    cut = (typed.view(np.uint64) >> np.uint64(32) << np.uint64(32)).view(float)
    assert (np.abs(cut) < np.abs(typed)).all()
    np.testing.assert_array_equal(as_typed(cut, 20), typed)


def test_statas_floats_are_the_decimals_that_were_typed(tmp_path):
    pd.DataFrame({"x": np.float32([5.7, 0.1])}).to_stata(tmp_path / "a.dta")
    table = read_table(tmp_path / "a.dta")
    assert (table.numbers("x").tolist(), table.factor("x").levels) == ([5.7, 0.1], ("0.1", "5.7"))


@pytest.mark.parametrize(
    ("kind", "formats", "hour", "day", "epoch"),
    [
        ("sav", ("TIME8", "DATE11"), 3600, 86_400, date(1582, 10, 14)),
        ("dta", ("%tcHH:MM", "%td"), 3_600_000, 1, date(1960, 1, 1)),
        ("xport", ("TIME8.", "YYMMDD10."), 3600, 1, date(1960, 1, 1)),
    ],
)
def test_long_durations_and_far_dates(kind, formats, hour, day, epoch, tmp_path):
    days = np.array([(date(2020, 3, 1) - epoch).days, 1e7, np.nan])
    frame = pd.DataFrame({"delay": np.array([2.0, 26, 50]) * hour, "seen": days * day})
    shown = dict(zip(frame, formats, strict=True))
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "a", variable_format=shown)
    table = read_table(tmp_path / "a")
    assert table.numbers("delay").tolist() == pytest.approx([2, 26, 50])
    assert table["seen"].cell(0) == date(2020, 3, 1)
    assert table["seen"].missing.tolist() == [False, False, True]


def test_a_spreadsheet_that_was_imported_into_spss(tmp_path):
    frame = pd.DataFrame({"site": ["A", "B", "Total"], "dose": ["0,5", "1,25", "1,75"]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav")
    assert read_table(tmp_path / "a.sav").numbers("dose").tolist() == [0.5, 1.25]


def test_hours_in_a_workbook(tmp_path):
    rows = [["y", "delay"], *([1, timedelta(hours=hours)] for hours in (2, 26, 50))]
    assert read_table(workbook(tmp_path, A=rows)).numbers("delay") == pytest.approx([2, 26, 50])


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_a_declared_missing_value_is_not_a_blank(kind, tmp_path):
    code = 9 if kind == "sav" else "a"
    declared = {"missing_ranges" if kind == "sav" else "missing_user_values": {"y": [code]}}
    frame = pd.DataFrame({"y": [1, np.nan, code]})
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "a", **declared)
    table = read_table(tmp_path / "a").with_blanks("y", "no").complete(["y"], "drop")
    assert table.yes_no("y").values.tolist() == [True, False]


def test_the_encoding_of_an_old_stata_file_is_named_and_can_be_set(tmp_path):
    name = "Иванов"
    frame = pd.DataFrame({"study": [name.encode("cp1251").decode("latin-1")]})
    frame.to_stata(tmp_path / "a.dta", version=114)
    assert "Windows-1252" in read_table(tmp_path / "a.dta").notes[0].message
    assert read_table(tmp_path / "a.dta", encoding="windows-1251").labels("study") == [name]


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


UNREAD = {
    "R .rds": gzip.compress(b"X\n\0\0\0\3\0\4\2\2"),
    "R workspace": gzip.compress(b"RDX3\nX\n\0\0\0\3"),
    "Parquet": b"PAR1\x15\x04",
    "PDF": b"%PDF-1.7\n%\xe2\xe3\n",
    "Word": zipped(**{"word/document.xml": "<w/>"}),
    "OpenDocument text": zipped(mimetype="application/vnd.oasis.opendocument.text"),
    "picture": b"\x89PNG\r\n",
    "web page": b"<html><table>",
    "JSON": b'{"y": [1, 0]}',
    "binary file": b"\1\2\0\0\3",
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_is_not_read_is_named(name, saved):
    with pytest.raises(DataError, match=f"is an? {name}"):
        read_table(saved(UNREAD[name]))
