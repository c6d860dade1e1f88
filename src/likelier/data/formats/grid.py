"""From the rows of a text file or a worksheet to a table.

The header is found below any title, and footnotes, empty rows and a final total are left out.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.words import listed
from likelier.data.cells import (
    MISSING_NUMBERS,
    DecimalMark,
    infer_decimal,
    looks_numeric,
    quoted,
    text_of,
)
from likelier.data.column import Column, objects
from likelier.data.counts import split_fraction
from likelier.data.limits import check_cells
from likelier.data.table import DataTable, distinct_names
from likelier.data.totals import without_final_total

Row = Sequence[object]
Sample = dict[int, dict[int, str]]
"""The first rows that are not empty: their texts by row and then by column."""

SAMPLE_ROWS = 100
_PREAMBLE = re.compile(r"#\s*\S|sep=|.*:$")
# What may sit between a header and its data.
_RULE = re.compile(r"[-=:_]{3,}")
_UNIT = re.compile(r"\(\D+\)|\[\D+\]|[-–—]")
_BARE_UNIT = re.compile(
    r"[$€£%]|°[CF]|n|[kmµ]?g|[cm]?m|m?l|mmHg|h|min|(year|yr|month|week|day|hour)s?"
    r"|[a-zµ]{1,4}/[a-zµ]{1,4}[2²]?",
    re.IGNORECASE,
)
_SURELY_NOTE = re.compile(r"[*†‡#]+ |```|((foot)?notes?|sources?|abbreviations?) ?:", re.IGNORECASE)
_LIKELY_NOTE = re.compile(
    r"[*†‡§¶#©¹²³ᵃᵇᶜ]|\(?[a-z0-9]\) |\(?\d+ (rows?|records?)\b|.*(: |=|:$)"
    r"|(?i:(foot)?notes?|sources?|abbreviations?|legend|generated|exported|end of)\b"
)
_SPACES_IN_PROSE = 6


@dataclass(frozen=True)
class Header:
    """The names of the columns, and any `units` below them; the data start at row index `end`."""

    names: list[str]
    end: int
    units: Mapping[int, str] = field(default_factory=dict)


def is_figure(cell: object) -> bool:
    """Whether the cell is a number or events/total, and so no part of a header."""
    if isinstance(cell, str) and not re.search(r"\d", cell):
        return False
    return looks_numeric(cell) or all(map(looks_numeric, split_fraction(cell) or [""]))


def filled(row: Row) -> dict[int, str]:
    """The text of the cells that have any, by column."""
    return {index: text for index, cell in enumerate(row) if (text := text_of(cell))}


def find_header(rows: Sequence[Row], source: str) -> Header:
    sample = _first_filled(rows)
    if not sample:
        raise DataError(f"{source} is empty.")
    index = _header_row(sample)
    cells = list(sample[index].values())
    if 2 * sum(map(is_figure, cells)) > len(cells):
        raise DataError(
            f"{source} has no header: row {index + 1} holds {listed([*map(quoted, cells)], 6)}. "
            "Add a row of column names above the data."
        )
    names, below = _names(rows, index), sample.get(index + 1, {})
    if below and all(map(_RULE.fullmatch, below.values())):
        return Header(names, index + 2)
    # Only above figures, for elsewhere (-) or a dash may be the result of a test.
    data = next((cells for row, cells in sample.items() if row > index + 1), {})
    measured = {column for column in below if is_figure(data.get(column, ""))}
    if measured and all(_is_unit(text, column in measured) for column, text in below.items()):
        return Header(names, index + 2, units=below)
    return Header(names, index + 1)


def _is_unit(text: str, is_above_figure: bool) -> bool:
    may_be_bare = is_above_figure and text.casefold() not in MISSING_NUMBERS
    return bool(_UNIT.fullmatch(text) or (may_be_bare and _BARE_UNIT.fullmatch(text)))


def _header_row(sample: Sample) -> int:
    """The fullest row of words above the first row of figures."""
    ranks, first_data = _rows_of_words(sample)
    if not ranks:
        return next(iter(sample)) if first_data is None else first_data
    best = max(ranks.values())
    tied = [index for index, rank in ranks.items() if rank == best]
    first, last = tied[0], tied[-1]
    if first_data is None:
        return first
    # Details of an export come before the header, as does whatever an empty row sets apart.
    if not best.plain or _starts_block(last, sample):
        return last
    # Headings that repeat (Control, Control) stand above the names (Events, Total).
    stacked = tied == [first, first + 1] and first_data == first + 2
    return last if stacked and _repeats(list(sample[first].values())) else first


class _Rank(NamedTuple):
    """How like a header a row is: the columns it has words for, and whether it is no preamble."""

    words: int
    plain: bool


def _rows_of_words(sample: Sample) -> tuple[dict[int, _Rank], int | None]:
    """The rows that could be the header, and the first row of figures, which ends them."""
    columns = _body_columns(list(sample.values()))
    # The corner above the row labels is often blank, so it does not count.
    counted = set(sorted(columns)[1:]) or columns
    ranks: dict[int, _Rank] = {}
    for index, cells in sample.items():
        covering = [cells[column] for column in counted & cells.keys()]
        plain = not _PREAMBLE.match(next(iter(cells.values())))
        if any(map(is_figure, cells.values())):
            if plain and 2 * len(covering) > len(counted):
                return ranks, index
        elif 2 * len(covering) >= len(counted):
            words = sum(text.casefold() not in MISSING_NUMBERS for text in covering)
            ranks[index] = _Rank(words, plain)
    return ranks, None


def _first_filled(rows: Sequence[Row]) -> Sample:
    sample = {}
    for index, row in enumerate(rows):
        if cells := filled(row):
            sample[index] = cells
            if len(sample) == SAMPLE_ROWS:
                break
    return sample


def _body_columns(rows: list[dict[int, str]]) -> set[int]:
    """The columns that most of the wide rows fill."""
    widths = sorted(map(len, rows))
    # The second widest row, as the widest may be a sentence cut up at its commas.
    width = widths[-2] if len(widths) > 2 else widths[-1]
    wide = [cells for cells in rows if 2 * len(cells) > width]
    times = Counter(index for cells in wide for index in cells)
    return {index for index, count in times.items() if 2 * count > len(wide)} or set(times)


def _starts_block(index: int, sample: Sample) -> bool:
    """Whether a row of words follows an empty row, and is not just data with gaps in it."""
    gaps = any(text.casefold() in MISSING_NUMBERS for text in sample[index].values())
    return index - 1 not in sample and not gaps


def _repeats(row: Row) -> bool:
    cells = filled(row)
    return len(set(cells.values())) < len(cells)


def _names(rows: Sequence[Row], index: int) -> list[str]:
    """The names in a row, joined to headings that span them: Control above Events and Total."""
    names = [text_of(cell) for cell in rows[index]]
    above = filled(rows[index - 1]) if index else {}
    if len(above) > 1 and (_repeats(names) or _repeats(rows[index - 1])):
        heading = ""
        for column, name in enumerate(names):
            heading = above.get(column, heading if name else "")
            names[column] = name if name == heading else f"{heading} {name}".strip()
    return names


def count_footnotes(rows: Sequence[Row], header: Header) -> int:
    """How many of the last rows are empty or notes. A study that lacks its counts is neither."""
    width = len(filled(header.names))
    start = len(rows)
    for index in reversed(range(len(rows))):
        cells = list(filled(rows[index]).values())
        if not cells:
            # Loose words below an empty row are notes, whatever they say.
            start = index
        elif _is_surely_note(cells):
            start = index if start == index + 1 else start
        elif not _is_loose(cells, width):
            break
        elif start == index + 1 and _is_likely_note(cells):
            start = index
    return len(rows) - start


def _is_loose(cells: list[str], width: int) -> bool:
    """Whether a row is words that do not fill the table. Text files cut sentences at commas."""
    if len(cells) >= width:
        return False
    if len(cells) == 2 and cells[0].endswith(":"):
        return True
    return not any(map(is_figure, cells)) and (len(cells) == 1 or _spaces(cells) >= 3)


def _is_surely_note(cells: list[str]) -> bool:
    """WinBUGS closes its tables with END."""
    return cells == ["END"] or (
        bool(_SURELY_NOTE.match(cells[0])) and sum(map(is_figure, cells)) < 2
    )


def _is_likely_note(cells: list[str]) -> bool:
    return bool(_LIKELY_NOTE.match(cells[0])) or cells[0].count(" ") >= _SPACES_IN_PROSE


def _spaces(cells: list[str]) -> int:
    return sum(text.count(" ") for text in cells)


def from_rows(rows: Sequence[Row], header: Header, source: str, decimal: DecimalMark) -> DataTable:
    """The table among `rows`, whose cells may overrule the `decimal` mark."""
    end = len(rows) - count_footnotes(rows[header.end :], header)
    body = rows[header.end : end]
    width = len(header.names)
    check_cells(source, len(body), width)
    for number, row in enumerate(body, header.end + 1):
        check_width(row, number, header, source)
    cells = list(zip_longest(*(row[:width] for row in body), fillvalue=""))
    cells += [("",) * len(body)] * (width - len(cells))
    decimal = infer_decimal(set(chain.from_iterable(cells)), decimal)
    columns = [Column(objects(column), decimal=decimal) for column in cells]
    return assemble(source, header, columns, rows[end:])


def check_width(row: Row, number: int, header: Header, source: str) -> None:
    """Stop at a row that runs past the header: its cells are under the wrong names.

    Only a comment may, as WinBUGS tables have: `# Smith 2010`.
    """
    width = len(header.names)
    if len(row) > width and filled(row[width:]) and not re.match(r"#(\s|$)", text_of(row[width])):
        raise DataError(
            f"{source}, row {number}: there are {len(row)} cells, but the header has {width}. "
            "Put quotes round text that contains the separator, and write numbers without it "
            "(1200)."
        )


def assemble(
    source: str, header: Header, columns: list[Column], footnotes: Sequence[Row]
) -> DataTable:
    """The columns under their names, less empty rows and columns, repeated headers and a total."""
    names = distinct_names(header.names)
    kept = [i for i, column in enumerate(columns) if header.names[i] or not _blank(column).all()]
    rows = np.arange(len(columns[0])) + header.end + 1
    units = {i: replace(columns[i], unit=header.units[i]) for i in kept if i in header.units}
    table = DataTable(source, {names[i]: units.get(i, columns[i]) for i in kept}, rows)
    if header.units:
        shown = listed([*map(quoted, header.units.values())], 5)
        message = f"Left out row {header.end}, as units: {shown}."
        table = table.noted(Note("units-row", message))
    # In a lone column, an empty row is a missing value.
    if len(kept) > 1:
        table = _without(table, rows_reading(list(table.columns.values()), [""] * len(kept)))
        repeats = rows_reading(list(table.columns.values()), [header.names[i] for i in kept])
        if repeats.any():
            message = f"Left out {table.row_list(np.flatnonzero(repeats))}: the header again."
            table = _without(table, repeats).noted(Note("repeated-header", message))
    if not len(table):
        raise DataError(f"{source} has a header, in row {header.end}, but no rows below it.")
    notes = [quoted(", ".join(cells.values())) for row in footnotes if (cells := filled(row))]
    if notes:
        message = f"Left out the text below the table: {listed(notes, 5)}."
        table = table.noted(Note("footnotes", message))
    return without_final_total(table)


def _blank(column: Column) -> Bools:
    return column.missing if column.holds_numbers else column.where("".__eq__)


def rows_reading(columns: list[Column], texts: list[str]) -> Bools:
    """The rows whose cells are just these texts."""
    found = np.ones(len(columns[0]), bool)
    # Plain text is slow to examine, so it goes last, when few rows are left in question.
    pairs = zip(columns, texts, strict=True)
    for column, text in sorted(pairs, key=lambda pair: _is_plain_text(pair[0])):
        if column.holds_numbers:
            found &= column.missing & (not text)
        elif _is_plain_text(column) and not found.all():
            found[found] = column.take(np.flatnonzero(found)).where(text.__eq__)
        else:
            found &= column.where(text.__eq__)
        if not found.any():
            break
    return found


def _is_plain_text(column: Column) -> bool:
    return column.codes is None and not column.holds_numbers


def _without(table: DataTable, rows: Bools) -> DataTable:
    return table.take(~rows) if rows.any() else table
