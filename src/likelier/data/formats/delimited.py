"""CSV, TSV and their relatives.

The csv module reads them. Where a text is long enough to repay importing pandas, that reads the
body, and the csv module still checks any body that is not plainly a row to a line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain, islice, pairwise, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from likelier.core.cores import available_cores
from likelier.core.errors import DataError
from likelier.data.cells import MISSING_NUMBERS, DecimalMark, infer_decimal
from likelier.data.column import Column
from likelier.data.formats.frames import coded_column
from likelier.data.formats.grid import (
    SAMPLE_ROWS,
    Header,
    assemble,
    check_width,
    count_footnotes,
    find_header,
    from_rows,
    is_figure,
    rows_reading,
)
from likelier.data.limits import check_shape
from likelier.data.table import DataTable

if TYPE_CHECKING:
    from _csv import Reader

# Below this many characters, importing pandas takes longer than reading the file without it.
LONG_TEXT = 1_000_000
# How much of each end is examined: room for 200 rows of a thousand characters, and for footnotes.
_HEAD_ROWS, _HEAD_CHARACTERS, _TAIL_CHARACTERS = 200, 200_000, 10_000
# So many numbers such as 1.200, with no whole number among them, are not counts of thousands.
_MANY_FRACTIONS = 20
_USUAL_MISSING = ("", "NA", "NaN", "NULL", ".")
# A whole number any longer is an identifier, whose last digits a float would lose.
_LARGEST_EXACT = 10**15
# pandas is quickest, and needs least memory, on a few megabytes at a time.
_BLOCK_CHARACTERS = 1 << 21
_LEAD = "lead"

# What each separator says of the decimal mark. The order settles ties between separators.
_DECIMALS = {
    "\t": DecimalMark("."),
    ";": DecimalMark(","),
    ",": DecimalMark(".", certain=True),
    "|": DecimalMark("."),
    " ": DecimalMark("."),
}


def read_delimited(text: str, source: str, decimal: DecimalMark | None = None) -> DataTable:
    """The table in `text`. The cells and the separator decide a `decimal` mark not given."""
    separator = find_separator(text[:_HEAD_CHARACTERS])
    decimal = decimal or _DECIMALS[separator]
    if len(text) > LONG_TEXT:
        return _read_long(text, separator, source, decimal)
    rows = list(strict_rows(text, separator, source))
    check_shape(source, 1, max(map(len, rows), default=0))
    rows = with_corner(rows, separator)
    return from_rows(rows, find_header(rows, source), source, decimal)


def strict_rows(text: str, separator: str, source: str) -> Iterator[list[str]]:
    """The cells of each row, unless a stray quotation mark would swallow some rows."""
    parser = reader(lines_of(text), separator, strict=True)
    number = line = width = 0
    try:
        for row in parser:
            number += 1
            is_tall = parser.line_num > line + 1
            if is_tall and _holds_rows(row, max(width, len(row)), separator, text):
                raise DataError(
                    f"{source}, row {number}: a quotation mark opens on line {line + 1} and "
                    f"another closes on line {parser.line_num}, which makes one cell of what look "
                    "like rows of the table. Remove the two marks; or, if it is one cell, remove "
                    "its line breaks."
                )
            line, width = parser.line_num, len(row)
            yield row
    except csv.Error as error:
        raise DataError(
            f"{source}, row {number + 1}: a quotation mark is out of place or never closed "
            f'({error}). Remove it, or write the cell as "a ""quoted"" word".'
        ) from None


def _holds_rows(row: list[str], width: int, separator: str, text: str) -> bool:
    """Whether a cell of several lines has swallowed rows, as the separators in it show.

    Whichever columns two stray marks are in, each line between them brings a row's separators.
    """
    # Prose has a space after its commas, and most tables have none.
    spaced = f"{separator} " if not _is_spaced(text[:_TAIL_CHARACTERS], separator) else "\0"
    for cell in row:
        breaks = sum(1 for line in cell.splitlines()[1:] if line.strip())
        cuts = cell.count(separator) - cell.count(spaced)
        expected = breaks * (width - 1) + width - len(row)
        # Two in three are enough, as a row may lack its last cells where they are empty.
        if breaks and 3 * cuts > 2 * expected > 0:
            return True
    return False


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


def _read_long(text: str, separator: str, source: str, decimal: DecimalMark) -> DataTable:
    """The two ends of the text are examined, and say how pandas is to read its body."""
    top, head = _top(text, separator, source)
    header = find_header(head, source)
    sample = head[header.end :]
    start = _offset(top, separator, header.end)
    stop, footnotes = _cut_footnotes(text, separator, header)
    blocks = _blocks(text, start, stop)
    lines = sum(block.lines for block in blocks)
    # Some programs end each row but the header with a separator.
    named, width = len(header.names), max(map(len, [header.names, *sample]))
    check_shape(source, lines, width)

    cells = set(chain.from_iterable(sample))
    decimal = infer_decimal(cells, decimal)
    # Each mark slows pandas down. Any other is still understood, once its column is read as text.
    missing = {*_USUAL_MISSING, *(cell for cell in cells if cell.casefold() in MISSING_NUMBERS)}
    dialect = _Dialect(separator, decimal.mark, missing, _is_spaced(top[start:], separator))
    kinds = _column_kinds(sample, width, decimal.mark)
    columns = _pandas_columns(text, blocks, kinds, dialect)
    is_row_per_line = _count_lines(top[:start]) == header.end
    is_row_per_line &= bool(columns) and len(columns[0]) == lines
    if not is_row_per_line or any(spare.where(bool).any() for spare in columns[named:]):
        # pandas would not mind a stray quotation mark, and cannot say which row is too long.
        rows = enumerate(strict_rows(text[:stop], separator, source), 1)
        for number, row in islice(rows, header.end, None):
            check_width(row, number, header, source)
            kinds += ["category"] * (len(row) - len(kinds))
        check_shape(source, lines, len(kinds))
        most_rows = text.count("\n", start, stop) + text.count("\r", start, stop) + 1
        # The two must agree on where a quotation starts, and the csv module skips leading spaces.
        columns = _pandas_columns(
            text, [_Block(start, stop, most_rows)], kinds, dialect._replace(spaced=True)
        )
    if not columns:
        raise _unsplittable(source)
    if not decimal.certain:
        texts = (column.cells[:_HEAD_ROWS] for column in columns if not column.holds_numbers)
        decimal = infer_decimal(cells.union(*texts), decimal)
    columns = [replace(column, decimal=decimal) for column in columns[:named]]
    return assemble(source, header, columns, footnotes)


class _Dialect(NamedTuple):
    """`missing` has the marks to expect among numbers. If `spaced`, cells may be indented."""

    separator: str
    decimal_mark: str
    missing: set[str]
    spaced: bool


class _Block(NamedTuple):
    """A stretch of the text, for one thread."""

    start: int
    stop: int
    lines: int


def _pandas_columns(
    text: str, blocks: list[_Block], kinds: list[Any], dialect: _Dialect
) -> list[Column]:
    """Each column as its kind: None for numbers, else text. No columns, if the rows do not fit."""
    from concurrent.futures import ThreadPoolExecutor

    import pandas as pd

    # A first row of our own sets the width. Its words stop pandas from making 7 of the level 007.
    lead = dialect.separator.join(_LEAD if kind else "0" for kind in kinds)
    numeric = [i for i, kind in enumerate(kinds) if not kind]

    # Each block writes its numbers into place, so that they are never held twice.
    *firsts, length = accumulate((block.lines for block in blocks), initial=0)
    numbers = {i: np.empty(length) for i in numeric}

    def read(block: _Block, first: int) -> tuple[int, dict[int, Any]]:
        """How many rows it has, and those columns that could not be written into place."""
        frame = pd.read_csv(
            io.BytesIO(f"{lead}\n{text[block.start : block.stop]}".encode()),
            sep=dialect.separator,
            decimal=dialect.decimal_mark,
            skipinitialspace=dialect.spaced,
            header=None,
            dtype={i: kind for i, kind in enumerate(kinds) if kind},
            na_values=dict.fromkeys(numeric, dialect.missing),
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
        )
        rest = dict(frame.items())
        for i in numeric:
            if _fits_floats(rest[i]):
                numbers[i][first : first + len(frame) - 1] = rest.pop(i).to_numpy()[1:]
        return len(frame) - 1, rest

    try:
        with ThreadPoolExecutor(available_cores()) as threads:
            counts, parts = zip(*threads.map(read, blocks, firsts), strict=True)
    except ValueError:  # pandas cannot parse it, or finds more rows than there are lines
        return []
    if list(accumulate(counts[:-1], initial=0)) != firsts:
        return []
    # Far down, a column of numbers may hold a word, or identifiers too long for a float.
    as_text = {i for i in numeric if any(i in part for part in parts)}
    if not as_text:
        columns = [
            Column(numbers[i][: sum(counts)]) if i in numbers else _joined([p[i] for p in parts])
            for i in range(len(kinds))
        ]
        if any(kinds) or not rows_reading(columns, [""] * len(kinds)).any():
            return columns
    # Among numbers a row of NAs looks like an empty row. One column of text tells them apart.
    kinds = [object if i in (as_text or {0}) else kind for i, kind in enumerate(kinds)]
    return _pandas_columns(text, blocks, kinds, dialect)


def _fits_floats(series: Any) -> bool:
    kind = series.dtype.kind
    return kind == "f" or (kind in "iu" and np.abs(series.to_numpy()).max() < _LARGEST_EXACT)


def _joined(parts: list[Any]) -> Column:
    """A column from its part of each block, less the first row of each."""
    from pandas.api.types import union_categoricals

    if parts[0].dtype.name != "category":
        return Column(np.concatenate([part.to_numpy()[1:] for part in parts]))
    joined = union_categoricals([part.array[1:] for part in parts], sort_categories=True)
    levels, codes = joined.categories.tolist(), joined.codes
    lead = levels.index(_LEAD)
    if lead not in codes:
        del levels[lead]
        codes = codes - (codes > lead)
    return coded_column(levels, codes)


def _blocks(text: str, start: int, stop: int) -> list[_Block]:
    """Runs of whole lines, for threads to share."""
    edges = [start]
    while 0 < (edge := text.find("\n", edges[-1] + _BLOCK_CHARACTERS, stop) + 1) < stop:
        edges.append(edge)
    return [_Block(a, b, _count_lines(text[a:b])) for a, b in pairwise([*edges, stop])]


def _count_lines(text: str) -> int:
    """NumPy counts bytes faster than `str.count` counts characters."""
    block = text.encode()
    end = b"\n" if b"\n" in block else b"\r"
    ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(end)))
    return ends + 1 if block and not block.endswith(end) else ends


def _unsplittable(source: str) -> DataError:
    return DataError(
        f"{source} cannot be split into rows. Look for a quotation mark that is never closed."
    )


def _top(text: str, separator: str, source: str) -> tuple[str, list[list[str]]]:
    """The top of the text, and the whole rows in it."""
    for size in (_HEAD_CHARACTERS, 20 * _HEAD_CHARACTERS):
        head = first_rows(text[:size], separator, _HEAD_ROWS)
        if len(head) == _HEAD_ROWS:
            break
    check_shape(source, 1, max(map(len, head), default=0))
    # The last row may have been cut short.
    head = head[:-1] if len(text) > size else head
    if len(text) > size and len(head) < 2:
        raise _unsplittable(source)
    return text[:size], with_corner(head, separator)


def _offset(top: str, separator: str, rows: int) -> int:
    """Where the text goes on after so many rows, each of which may take several lines."""
    parser = reader(lines_of(top), separator)
    list(islice(parser, rows))
    return sum(map(len, islice(lines_of(top), parser.line_num)))


def _cut_footnotes(text: str, separator: str, header: Header) -> tuple[int, list[list[str]]]:
    """The length of the text before its footnotes, and the footnotes."""
    lines = list(lines_of(text[-_TAIL_CHARACTERS:]))[1:][-_HEAD_ROWS:]
    rows: list[list[str]] = [next(reader([line], separator), []) for line in lines]
    start = len(rows) - count_footnotes(rows, header)
    if any(line.count('"') % 2 for line in lines[start:]):  # The end of a cell of several lines.
        return len(text), []
    return len(text) - sum(map(len, lines[start:])), rows[start:]


def _is_spaced(top: str, separator: str) -> bool:
    """Whether spaces follow the separators. pandas is far slower when told to skip them."""
    unquoted = "".join(top[:_TAIL_CHARACTERS].split('"')[::2])
    return separator == " " or f"{separator} " in unquoted


def _column_kinds(sample: list[list[str]], width: int, mark: str) -> list[Any]:
    """How pandas is to read each column.

    One that often repeats a value is as quick to read as categories, where 007 or 1.200 keep
    their sense.
    """
    kinds: list[Any] = ["category"] * width
    for i, column in enumerate(zip_longest(*sample, fillvalue="")):
        cells = {cell for cell in map(str.strip, column) if cell.casefold() not in MISSING_NUMBERS}
        if 4 * len(cells) > len(sample):
            kinds[i] = None if _are_measurements(cells, mark) else object
    return kinds


def _are_measurements(cells: set[str], mark: str) -> bool:
    """Whether pandas may read these as numbers, which forgets how they were written."""
    point = re.escape(mark)
    plain = re.compile(rf"-?(0|[1-9]\d*)({point}\d+)?([eE][-+]?\d+)?")
    grouped = re.compile(rf"-?[1-9]\d{{0,2}}{point}\d{{3}}")
    fractions = [cell for cell in cells if mark in cell]
    # Among whole numbers, 1.200 may be a count with its thousands marked.
    few = 0 < len(fractions) < max(len(cells), _MANY_FRACTIONS)
    may_be_counts = few and all(map(grouped.fullmatch, fractions))
    return all(map(plain.fullmatch, cells)) and not may_be_counts
