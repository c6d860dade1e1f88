"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from likelier.core.errors import DataError
from likelier.tables import limits
from likelier.tables.cells import Decimal
from likelier.tables.grid import from_rows
from likelier.tables.margins import SAMPLE_ROWS, is_figure
from likelier.tables.table import Table
from likelier.tables.text import decode

# Below this many characters, importing pandas takes longer than reading the file without it.
LONG_TEXT = 1_000_000
_SAMPLE_CHARACTERS = 200_000

# What each separator says of the decimal mark. The order settles ties between separators.
DECIMALS = {
    "\t": Decimal("."),
    ";": Decimal(","),
    ",": Decimal(".", certain=True),
    "|": Decimal("."),
    " ": Decimal("."),
}


def read_delimited(data: bytes, source: str, decimal: Decimal | None = None) -> Table:
    text = decode(data, source)
    sample = text[:_SAMPLE_CHARACTERS]
    if "\0" in sample or re.match(
        r"\s*(<\?xml|<!doctype|<html|%PDF|\{\s*\"|\[\s*\{)", sample, re.I
    ):
        raise DataError(
            f"{source} is not a table that likelier reads. "
            "Save it as CSV, or as an Excel, OpenDocument, Stata or SPSS file."
        )
    separator = find_separator(sample)
    if len(text) > LONG_TEXT:
        from likelier.tables.long_text import read_long_text

        return read_long_text(text, separator, source, decimal)
    return read_short_text(text, separator, source, decimal)


def read_short_text(text: str, separator: str, source: str, decimal: Decimal | None) -> Table:
    rows = split_rows(text, separator, source)
    if separator != "," and _has_row_names(rows):
        rows[0].insert(0, "")
    return from_rows(rows, source, decimal or DECIMALS[separator], infer=decimal is None)


def split_rows(text: str, separator: str, source: str) -> list[list[str]]:
    """Every row's cells. Quoting is strict, for a stray quote would swallow the rows after it."""
    rows: list[list[str]] = []
    try:
        for row in reader(text, separator, strict=True):
            rows.append(row)
    except csv.Error as error:
        raise DataError(
            f"{source}, row {len(rows) + 1}: a quotation mark is out of place or never closed "
            f'({error}). Remove it, or write the cell as "a ""quoted"" word".'
        ) from None
    limits.check_shape(source, 1, max(map(len, rows), default=0))
    return rows


def reader(text: str, separator: str, strict: bool = False) -> "csv._reader":
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(sample: str) -> str:
    """Of the separators that cut most rows into as many cells, the one that frees most figures."""
    cuts = {s: _sample_rows(sample, s) for s in DECIMALS if s in sample and s != " "}
    regular = {separator: _regular_rows(rows) for separator, rows in cuts.items()}
    most = max(regular.values(), default=0)
    if most < 2 and " " in sample:
        rows = _sample_rows(sample, " ")
        if len(rows) > 1 and _regular_rows([[*filter(None, row)] for row in rows]) >= len(rows) - 1:
            return " " if any(is_figure(cell) for row in rows for cell in row) else ","
    likely = [separator for separator, count in regular.items() if count and 2 * count >= most]
    if len(likely) < 2:
        return likely[0] if likely else ","
    return max(likely, key=lambda s: (sum(is_figure(c) for r in cuts[s] for c in r), regular[s]))


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    try:
        return list(islice(filter(any, reader(sample, separator)), SAMPLE_ROWS))
    except csv.Error:
        return []


def _regular_rows(rows: list[list[str]]) -> int:
    """How many rows have the commonest number of cells above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _has_row_names(rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows, and gives that column no place in the header."""
    body = [row for row in rows[1:] if row]
    if not body or any(len(row) != len(rows[0]) + 1 or not row[-1] for row in body):
        return False
    return all(row[0].isdigit() for row in body) and len({row[0] for row in body}) == len(body)
