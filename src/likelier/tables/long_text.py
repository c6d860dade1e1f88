"""Long delimited text: its two ends are examined here, and pandas reads the body."""

import io
import re
import warnings
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from likelier.core.errors import DataError
from likelier.tables.cells import Decimal, infer_decimal
from likelier.tables.column import Column
from likelier.tables.delimited import DECIMALS, first_rows, reader, with_corner
from likelier.tables.frames import coded_column
from likelier.tables.grid import TOO_MANY_CELLS, assemble, check_widths
from likelier.tables.limits import check_shape
from likelier.tables.margins import Header, count_footnotes, find_header
from likelier.tables.table import Table

_HEAD_CHARACTERS = 200_000
_HEAD_ROWS = 200
_TAIL_CHARACTERS = 10_000
_MISSING = ["", "NA", "N/A", "NaN", "nan", "NULL", ".", "#N/A"]


def read_long_text(text: str, separator: str, source: str, decimal: Decimal | None) -> Table:
    head = _first_rows(text, separator, source)
    header = find_header(head, source)
    sample = head[header.end :]
    check_widths(sample, header, source)
    # Some programs end each row but the header with a separator.
    width = max(map(len, [header.names, *sample]))
    length, footnotes = _cut_footnotes(text, separator, header)
    data = text[:length].encode()
    check_shape(source, _count_lines(data), width)

    found = decimal or infer_decimal(set(chain.from_iterable(sample)), DECIMALS[separator])
    numeric = {i for i in range(width) if _are_measurements(sample, i, found.mark)}
    parse = partial(_parse, data, source, separator, found.mark, header.end, width)
    frame = parse(numeric)
    # Text turned up among the numbers, or a row of NAs must be told from an empty one.
    again = {i for i in numeric if frame[i].dtype.kind not in "if"}
    if len(numeric) == width and all(frame[i].hasnans for i in numeric):
        again = again or {0}
    if again:
        frame = parse(numeric - again)
    columns = [_column(frame[i]) for i in range(width)]
    for spare in columns[len(header.names) :]:
        if len(rows := np.flatnonzero(spare.where(bool))):
            row = header.end + 1 + rows[0]
            raise DataError(f"{source}, row {row} has more cells than the header. {TOO_MANY_CELLS}")
    if decimal is None and not found.certain:
        texts = (column.cells[:_HEAD_ROWS] for column in columns if not column.holds_numbers)
        found = infer_decimal(set(chain(*sample, *texts)), found)
    columns = [replace(column, decimal=found) for column in columns[: len(header.names)]]
    return assemble(source, header, columns, footnotes)


def _first_rows(text: str, separator: str, source: str) -> list[list[str]]:
    """Whole rows from the top of the text."""
    for size in (_HEAD_CHARACTERS, 20 * _HEAD_CHARACTERS):
        head = first_rows(text[:size], separator, _HEAD_ROWS)
        if len(head) == _HEAD_ROWS:
            break
    check_shape(source, 1, max(map(len, head), default=0))
    if len(head) < 3:
        raise DataError(
            f"{source} cannot be split into rows. Look for a quotation mark that is never closed."
        )
    return with_corner(head[:-1], separator)


def _count_lines(data: bytes) -> int:
    """The line ends, counted in blocks that fit the processor's cache."""
    end = ord("\n" if b"\n" in data else "\r")
    codes, block = np.frombuffer(data, np.uint8), 1 << 18
    starts = range(0, len(data), block)
    return sum(int(np.count_nonzero(codes[start : start + block] == end)) for start in starts)


def _cut_footnotes(text: str, separator: str, header: Header) -> tuple[int, list[list[str]]]:
    """The length of the text before its footnotes, and the footnotes."""
    lines = io.StringIO(text[-_TAIL_CHARACTERS:], newline="").readlines()[1:]
    rows = [next(reader(line, separator), []) for line in lines]
    start = len(rows) - count_footnotes(rows, header)
    if any(line.count('"') % 2 for line in lines[start:]):  # The end of a cell of several lines.
        return len(text), []
    return len(text) - sum(map(len, lines[start:])), rows[start:]


def _are_measurements(sample: list[list[str]], column: int, mark: str) -> bool:
    """Whether pandas may read the column as numbers, which forgets how they were written.

    Columns with few values are as quick to read as text, and there 007 or 1.200 keep their sense.
    """
    cells = {row[column].strip() for row in sample if column < len(row)} - set(_MISSING)
    point = re.escape(mark)
    plain = re.compile(rf"-?(0|[1-9]\d*)({point}\d+)?([eE][-+]?\d+)?")
    grouped = re.compile(rf"-?[1-9]\d{{0,2}}{point}\d{{3}}")
    if 4 * len(cells) <= len(sample) or not all(map(plain.fullmatch, cells)):
        return False
    fractions = [cell for cell in cells if mark in cell]
    return not fractions or not all(map(grouped.fullmatch, fractions))


def _parse(
    data: bytes, source: str, separator: str, mark: str, skip: int, width: int, numeric: set[int]
) -> pd.DataFrame:
    columns = range(width)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(data),
                sep=separator,
                decimal=mark,
                names=columns,
                skiprows=skip,
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype={i: "category" for i in columns if i not in numeric},
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, _MISSING),
            )
    except pd.errors.ParserError as error:
        reason = str(error).rpartition("error: ")[2].strip()
        raise DataError(
            f"{source} cannot be split into cells: {reason}. {TOO_MANY_CELLS}"
        ) from None


def _column(series: pd.Series) -> Column:
    if series.dtype.name != "category":
        return Column(series.to_numpy())
    return coded_column(series.cat.categories.tolist(), series.array.codes)
