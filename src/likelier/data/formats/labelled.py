"""Stata, SPSS and SAS files, with their value labels. Codes declared as missing are missing."""

import io
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyreadstat

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.cells import DecimalMark, infer_decimal
from likelier.data.column import HOURS, Column, as_typed, objects
from likelier.data.formats.archives import damaged
from likelier.data.formats.grid import SAMPLE_ROWS
from likelier.data.limits import check_shape
from likelier.data.table import DataTable
from likelier.data.text import codec_name, encoding_notes
from likelier.data.totals import without_final_total


class _Clock(NamedTuple):
    """Numbers in a display `format` count so many `seconds`: since an epoch, or as a duration."""

    format: str
    seconds: float
    epoch: str | None = None


# The library would make a time of day of 26 hours, and refuse a whole file for one mistyped year.
_SPSS = (
    _Clock(r"[DM]?TIME\d", 1),
    _Clock(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)\d", 1, "1582-10-14"),
)
_STATA = (
    _Clock(r"%-?t[cC]\+?[Hh]{2}[^YyDd]*$", 0.001),
    _Clock(r"%-?t[cC]", 0.001, "1960-01-01"),
    _Clock(r"%-?t?d", 86_400, "1960-01-01"),
)
_SAS = (
    _Clock(r"TIME|HHMM|MMSS|HOUR|TOD|(E|B|IS)8601TM", 1),
    _Clock(r"DATETIME|DATEAMPM|MDYAMPM|(E|B|IS)8601D[TN]", 1, "1960-01-01"),
    _Clock(r"DATE|YYMMDD|MMDDYY|DDMMYY|MONYY|W(EEK|ORD)DAT|(E|B|IS)8601DA", 86_400, "1960-01-01"),
)
_CLOCKS = {"sav": _SPSS, "por": _SPSS, "dta": _STATA, "xport": _SAS, "sas7bdat": _SAS}
_SAS_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB")


def read_labelled(
    data: bytes, source: str, kind: str, encoding: str | None, decimal: DecimalMark | None
) -> DataTable:
    """`kind` names the library's reader: dta, sav, por, xport or sas7bdat."""
    if kind == "xport" and len(_SAS_MEMBER.findall(data)) > 1:
        raise DataError(f"{source} holds several SAS data sets. Export the one to use by itself.")
    values, about = _read(data, source, kind, encoding)
    columns = {name: _column(cells, name, about, kind) for name, cells in values.items()}
    length = max(map(len, columns.values()), default=0)
    if not length:
        raise DataError(f"There are no rows in {source}.")
    check_shape(source, length, len(columns))
    # Before version 14, Stata did not record an encoding, and the library takes it to be this.
    is_old_stata = kind == "dta" and not re.match(rb"<stata_dta><header><release>(?!117)", data)
    used = encoding or ("Windows-1252" if is_old_stata else about.file_encoding)
    notes = _encoding_notes(columns, source, used, encoding is not None) if used else ()
    # What was imported from a spreadsheet may have numbers as text, and a row of totals.
    texts = (cell for x in columns.values() if x.textual for cell in x.cells[:SAMPLE_ROWS])
    mark = decimal or infer_decimal(texts, DecimalMark())
    table = DataTable(source, columns, np.arange(1, length + 1), notes)
    return without_final_total(table.with_each(lambda column: replace(column, decimal=mark)))


def _read(data: bytes, source: str, kind: str, encoding: str | None) -> tuple[dict[str, Any], Any]:
    read = getattr(pyreadstat, f"read_{kind}")
    options: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    if encoding and kind != "por":  # That format has its own table of characters.
        options["encoding"] = codec_name(encoding).replace("_", "-").replace("iso8859", "iso-8859")
    if kind not in ("por", "xport"):
        options["user_missing"] = True  # Or they could not be told from blanks.
    try:
        _, about = read(io.BytesIO(data), metadataonly=True, **options)
        check_shape(source, about.number_rows or 0, about.number_columns or 0)
        return read(io.BytesIO(data), **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise DataError(
                f"The text in {source} cannot be read ({error}). Name its encoding, as in "
                f"{mention('encoding', 'windows-1252')}."
            ) from None
        raise damaged(source, error) from None


def _column(cells: Any, name: str, about: Any, kind: str) -> Column:
    labels = about.variable_value_labels.get(name, {})
    ranges = about.missing_ranges.get(name, [])
    letters = about.missing_user_values.get(name, [])
    if about.readstat_variable_types[name] == "string":
        column = Column(objects(cells), value_labels=labels, textual=True)
    else:
        numbers = [None if isinstance(x, str) else x for x in cells] if letters else cells
        column = replace(_numbers(numbers, name, about, kind), value_labels=labels)
    if not ranges and not letters:
        return column
    # SPSS declares ranges of codes. Stata and SAS have missing values named by letters.
    marked = [
        x in letters or (x is not None and any(r["lo"] <= x <= r["hi"] for r in ranges))
        for x in cells
    ]
    return column.with_na(np.array(marked, bool))


def _numbers(cells: Any, name: str, about: Any, kind: str) -> Column:
    stored = about.readstat_variable_types[name]
    values: Any = np.array(cells, np.float32 if stored == "float" else np.float64)
    width = about.variable_storage_width[name]
    if _CLOCKS[kind] is _SAS and 0 < width < 8:
        # SAS saves room by cutting off a number's last bytes. Sign and exponent take 12 bits.
        values = as_typed(values, 8 * width - 12)
    shown = about.original_variable_types[name] or ""
    clock = next((clock for clock in _CLOCKS[kind] if re.match(clock.format, shown)), None)
    if clock is None:
        return Column(values)
    seconds = values.astype(np.float64) * clock.seconds
    return _dates(seconds, clock.epoch) if clock.epoch else Column(seconds / 3600, unit=HOURS)


def _dates(seconds: Floats, epoch: str) -> Column:
    """A year past 9999, which Python's dates cannot hold, stays as text."""
    distinct, codes = np.unique(seconds, return_inverse=True)
    with np.errstate(invalid="ignore"):
        moments = np.datetime64(epoch, "s") + np.rint(distinct).astype("timedelta64[s]")
    if not (distinct % 86_400 > 0).any():
        moments = moments.astype("datetime64[D]")
    cells = [str(x) if isinstance(x.item(), int) else x.item() for x in moments]
    return Column(objects(cells), codes)


def _encoding_notes(
    columns: dict[str, Column], source: str, encoding: str, stated: bool
) -> tuple[Note, ...]:
    """Only where some text depends on it."""
    texts = [*columns]
    for column in columns.values():
        texts += [*column.value_labels.values(), *(column.distinct[0] if column.textual else ())]
    text = " ".join(map(str, texts))
    return () if text.isascii() else encoding_notes(source, encoding, text, stated)
