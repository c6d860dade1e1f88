"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from likelier.core.errors import DataError
from likelier.data import limits
from likelier.data.cells import Decimal
from likelier.data.formats.grid import from_rows
from likelier.data.formats.margins import SAMPLE_ROWS, is_figure
from likelier.data.table import Table

if TYPE_CHECKING:
    from _csv import Reader

# Below this many characters, importing pandas takes longer than reading the file without it.
LONG_TEXT = 1_000_000
_SAMPLE_CHARACTERS = 200_000
_NOT_A_TABLE = re.compile(r'[^\r\n]*\0|\s*(<\?xml|<!doctype|<html|%PDF|\{\s*"|\[\s*\{)', re.I)

# What each separator says of the decimal mark. The order settles ties between separators.
_DECIMALS = {
    "\t": Decimal("."),
    ";": Decimal(","),
    ",": Decimal(".", certain=True),
    "|": Decimal("."),
    " ": Decimal("."),
}


def read_delimited(text: str, source: str, decimal: Decimal | None = None) -> Table:
    sample = text[:_SAMPLE_CHARACTERS]
    if _NOT_A_TABLE.match(sample):
        raise DataError(
            f"{source} is not a table that likelier reads. "
            "Save it as CSV, or as an Excel, OpenDocument, Stata or SPSS file."
        )
    separator = find_separator(sample)
    decimal = decimal or _DECIMALS[separator]
    if len(text) > LONG_TEXT:
        from likelier.data.formats.long_text import read_long_text

        return read_long_text(text, separator, source, decimal)
    rows = list(strict_rows(lines_of(text), separator, source))
    limits.check_shape(source, 1, max(map(len, rows), default=0))
    return from_rows(with_corner(rows, separator), source, decimal)


def strict_rows(
    lines: Iterable[str], separator: str, source: str, first: int = 1
) -> Iterator[list[str]]:
    """The cells of row `first` and all after it, unless a stray quote would swallow some."""
    number = first
    try:
        for row in reader(lines, separator, strict=True):
            yield row
            number += 1
    except csv.Error as error:
        raise DataError(
            f"{source}, row {number}: a quotation mark is out of place or never closed "
            f'({error}). Remove it, or write the cell as "a ""quoted"" word".'
        ) from None


def lines_of(text: str) -> Iterator[str]:
    """The lines with their ends. `str.splitlines` would also cut at form feeds and the like."""
    return io.StringIO(text, newline="")


def reader(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(sample: str) -> str:
    """Of the separators that cut most rows into as many cells, the one that frees most figures."""
    cuts = {s: _sample_rows(sample, s) for s in _DECIMALS if s in sample and s != " "}
    regular = {separator: _regular_rows(rows) for separator, rows in cuts.items()}
    most = max(regular.values(), default=0)
    if most < 2 and " " in sample:
        rows = _sample_rows(sample, " ")
        if len(rows) > 1 and _regular_rows([[*filter(None, row)] for row in rows]) >= len(rows) - 1:
            return " " if any(is_figure(cell) for row in rows for cell in row) else ","
    likely = [separator for separator, count in regular.items() if count and 2 * count >= most]
    # Decimal commas may cut the body evenly too, but not the header with it.
    likely = [s for s in likely if regular[s] == len(cuts[s])] or likely
    if len(likely) < 2:
        return likely[0] if likely else ","
    return max(likely, key=lambda s: (sum(is_figure(c) for r in cuts[s] for c in r), regular[s]))


def first_rows(text: str, separator: str, number: int) -> list[list[str]]:
    """Up to `number` rows, as far as the text can be read."""
    rows = []
    with suppress(csv.Error):
        for row in islice(reader(lines_of(text), separator), number):
            rows.append(row)
    return rows


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    return [row for row in first_rows(sample, separator, SAMPLE_ROWS) if any(row)]


def _regular_rows(rows: list[list[str]]) -> int:
    """How many rows have the commonest number of cells above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def with_corner(rows: list[list[str]], separator: str) -> list[list[str]]:
    """The rows, with a header cell for the row names that R's write.table gives none."""
    body = [row for row in rows[1:] if row]
    # With commas, a cell too many is more likely a decimal comma.
    if separator == "," or not body or any(len(row) != len(rows[0]) + 1 for row in body):
        return rows
    names = {row[0] for row in body if row[0] and row[-1]}
    return [["", *rows[0]], *rows[1:]] if len(names) == len(body) else rows
