"""Where the table lies on a sheet: the header below any title, and the footnotes after it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from likelier.core.errors import DataError
from likelier.tables.cells import MISSING_LEVELS, listed, looks_numeric, quoted, text_of
from likelier.tables.counts import split_fraction

Row = Sequence[object]

SAMPLE_ROWS = 100
_PREAMBLE = re.compile(r"#\s*\S|sep=|.*:$")
_FOOTNOTE = re.compile(
    r"[*†‡§¶#©¹²³ᵃᵇᶜ]|\(?[a-z0-9]\) |\(?\d+ (rows?|records?)\b|.*(: |=)"
    r"|(?i:(foot)?notes?|sources?|abbreviations?|legend|generated|exported|end)\b"
)
_WORDS_IN_PROSE = 6


@dataclass(frozen=True)
class Header:
    """The names of the columns; the data start at index `end` of the sheet's rows."""

    names: list[str]
    end: int


def is_figure(cell: object) -> bool:
    """Whether the cell is a number or events/total, and so no part of a header."""
    if isinstance(cell, str) and not re.search(r"\d", cell):
        return False
    return looks_numeric(cell) or all(map(looks_numeric, split_fraction(cell) or [""]))


def filled(row: Row) -> dict[int, str]:
    """The text of the cells that have any, by column."""
    return {index: text for index, cell in enumerate(row) if (text := text_of(cell))}


def find_header(rows: Sequence[Row], source: str) -> Header:
    """The fullest row of words above the first row of figures."""
    sample = _first_filled(rows)
    if not sample:
        raise DataError(f"{source} is empty.")
    columns = _body_columns(list(sample.values()))
    # The corner above the row labels is often blank, so it does not count.
    counted = set(sorted(columns)[1:]) or columns
    fullness = {}
    first_data = None
    for index, cells in sample.items():
        if _PREAMBLE.match(next(iter(cells.values()))):
            continue
        covered = len(counted & cells.keys())
        if 2 * covered > len(counted) and any(map(is_figure, cells.values())):
            first_data = index
            break
        fullness[index] = covered
    best = max(fullness.values(), default=0)
    if 2 * best < len(counted):
        return _header_with_figures(
            rows, next(iter(sample)) if first_data is None else first_data, source
        )
    tied = [index for index, covered in fullness.items() if covered == best]
    if first_data is not None and _starts_block(tied[-1], sample):
        return _named(rows, tied[-1])
    stacked = tied[1:2] == [tied[0] + 1] and first_data == tied[0] + 2 and _repeats(rows[tied[0]])
    return _named(rows, tied[1] if stacked else tied[0])


def _first_filled(rows: Sequence[Row]) -> dict[int, dict[int, str]]:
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


def _starts_block(index: int, sample: dict[int, dict[int, str]]) -> bool:
    """Whether a row of words follows an empty row, and is not just data with gaps in it."""
    gaps = any(text.casefold() in MISSING_LEVELS for text in sample[index].values())
    return index - 1 not in sample and not gaps


def _header_with_figures(rows: Sequence[Row], index: int, source: str) -> Header:
    cells = list(filled(rows[index]).values())
    if 2 * sum(map(is_figure, cells)) > len(cells):
        raise DataError(
            f"{source} has no header: row {index + 1} holds {listed([*map(quoted, cells)], 6)}. "
            "Add a row of column names above the data."
        )
    return _named(rows, index)


def _repeats(row: Row) -> bool:
    cells = filled(row)
    return len(set(cells.values())) < len(cells)


def _named(rows: Sequence[Row], index: int) -> Header:
    """The names in a row, joined to headings that span them: Control above Events and Total."""
    names = [text_of(cell) for cell in rows[index]]
    above = filled(rows[index - 1]) if index else {}
    if len(above) > 1 and (_repeats(names) or _repeats(rows[index - 1])):
        heading = ""
        for column, name in enumerate(names):
            heading = above.get(column, heading if name else "")
            names[column] = name if name == heading else f"{heading} {name}".strip()
    return Header(names, index + 1)


def count_footnotes(rows: Sequence[Row], header: Header) -> int:
    """How many of the last rows are empty or notes. A study that lacks its counts is neither."""
    named = filled(header.names)
    start = len(rows)
    for index in reversed(range(len(rows))):
        cells = filled(rows[index])
        if not cells:
            # Loose words below an empty row are notes, whatever they say.
            start = index
        elif _is_note(cells, min(named), alone=len(named) == 1):
            start = index if start == index + 1 else start
        elif len(named) == 1 or len(cells) > 1 or is_figure(*cells.values()):
            break
    return len(rows) - start


def _is_note(cells: dict[int, str], first_column: int, alone: bool) -> bool:
    first, *rest = cells.values()
    if min(cells) > first_column or is_figure(first):
        return False
    if not rest:
        return bool(_FOOTNOTE.match(first)) or (not alone and first.count(" ") >= _WORDS_IN_PROSE)
    if first.endswith(":") and len(rest) == 1:
        return True
    # A note typed into a text file is cut up at its commas.
    prose = sum(text.count(" ") for text in cells.values()) >= 3
    return bool(_FOOTNOTE.match(first)) and prose and not any(map(is_figure, rest))
