"""Long delimited text: its two ends are examined here, and pandas reads the body."""

import io
import re
import warnings
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from likelier.core.errors import DataError
from likelier.tables.cells import Decimal, infer_decimal
from likelier.tables.column import Column
from likelier.tables.delimited import DECIMALS, read_short_text, reader
from likelier.tables.frames import coded_column
from likelier.tables.grid import TOO_MANY_CELLS, assemble
from likelier.tables.limits import check_shape
from likelier.tables.margins import Header, count_footnotes, find_header
from likelier.tables.table import Table

_HEAD_CHARACTERS = 1_000_000
_HEAD_ROWS = 500
_TAIL_CHARACTERS = 20_000
_MISSING = ["", "NA", "N/A", "NaN", "nan", "NULL", ".", "#N/A"]


def read_long_text(text: str, separator: str, source: str, decimal: Decimal | None) -> Table:
    head = list(islice(reader(text[:_HEAD_CHARACTERS], separator), _HEAD_ROWS))[:-1]
    check_shape(source, 1, max(map(len, head), default=text.count(separator, 0, _HEAD_CHARACTERS)))
    header = find_header(head, source)
    width = len(header.names)
    sample = [row for row in head[header.end :] if any(row)]
    length, footnotes = _cut_footnotes(text, separator, header)
    data = text[:length].encode()
    check_shape(source, _count_lines(data), width)
    if any(len(row) > width for row in sample):
        return read_short_text(text, separator, source, decimal)

    found = decimal or infer_decimal(set(chain.from_iterable(sample)), DECIMALS[separator])
    numeric = {i for i in range(width) if _are_measurements(sample, i, found.mark)}
    frame = _parse(data, separator, header, numeric, found.mark, source)
    # Text turned up among the numbers, or a row of NAs must be told from an empty one.
    again = {i for i in numeric if frame[i].dtype.kind not in "if"}
    if not again and len(numeric) == width and frame.isna().all(axis=1).any():
        again = {0}
    if again:
        frame = _parse(data, separator, header, numeric - again, found.mark, source)
    columns = [_column(frame[i]) for i in range(width)]
    if decimal is None and not found.certain:
        texts = (column.cells[:_HEAD_ROWS] for column in columns if not column.holds_numbers)
        found = infer_decimal(chain(*sample, *texts), found)
    return assemble(source, header, [replace(c, decimal=found) for c in columns], footnotes)


def _count_lines(data: bytes) -> int:
    """The line feeds, counted in blocks that fit the processor's cache."""
    codes, block = np.frombuffer(data, np.uint8), 1 << 18
    return sum(
        int(np.count_nonzero(codes[i : i + block] == 10)) for i in range(0, len(data), block)
    )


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
    data: bytes, separator: str, header: Header, numeric: set[int], mark: str, source: str
) -> pd.DataFrame:
    columns = range(len(header.names))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(data),
                sep=separator,
                decimal=mark,
                names=columns,
                skiprows=header.end,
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
