"""Long delimited text: its two ends are examined here, and say how its body is to be read."""

import re
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from likelier.core.errors import DataError
from likelier.data.cells import MISSING_NUMBERS, Decimal, infer_decimal
from likelier.data.column import Column
from likelier.data.formats.blocks import Block, Body, IrregularRowsError, blocks_of_lines
from likelier.data.formats.delimited import first_rows, lines_of, reader, strict_rows, with_corner
from likelier.data.formats.grid import assemble, check_width, rows_reading, too_many_cells
from likelier.data.formats.margins import Header, count_footnotes, find_header
from likelier.data.limits import check_shape
from likelier.data.table import Table

_HEAD_CHARACTERS = 200_000
_HEAD_ROWS = 200
_TAIL_CHARACTERS = 10_000
_MANY_FRACTIONS = 20
_USUAL_MISSING = ("", "NA", "NaN", "NULL", ".")


def read_long_text(text: str, separator: str, source: str, decimal: Decimal) -> Table:
    """The table in `text`, whose cells may overrule the `decimal` mark."""
    top, head = _top(text, separator, source)
    header = find_header(head, source)
    sample = head[header.end :]
    for number, row in enumerate(sample, header.end + 1):
        check_width(row, number, header, source)
    # Some programs end each row but the header with a separator.
    width = max(map(len, [header.names, *sample]))
    start = _offset(top, separator, header.end)
    stop, footnotes = _cut_footnotes(text, separator, header)
    blocks = blocks_of_lines(text, start, max(start, stop))
    check_shape(source, sum(block.rows for block in blocks), width)

    cells = set(chain.from_iterable(sample))
    decimal = infer_decimal(cells, decimal)
    # Each mark slows pandas down. Any other is still understood, once its column is read as text.
    missing = sorted(
        {*_USUAL_MISSING, *(cell for cell in cells if cell.casefold() in MISSING_NUMBERS)}
    )
    varied = _varied_cells(sample, width)
    numeric = {i for i in varied if _are_measurements(varied[i], decimal.mark)}
    spaced = _is_spaced(top[start:], separator)
    body = Body(text, blocks, separator, decimal.mark, missing, spaced, width, set(varied))
    try:
        columns = _columns(body, numeric)
    except IrregularRowsError:
        columns = _columns(_checked_by_row(body, header, source), numeric)
    for spare in columns[len(header.names) :]:
        if len(rows := np.flatnonzero(spare.where(bool))):
            raise too_many_cells(source, header.end + 1 + int(rows[0]), width, len(header.names))
    if not decimal.certain:
        texts = (column.cells[:_HEAD_ROWS] for column in columns if not column.holds_numbers)
        decimal = infer_decimal(cells.union(*texts), decimal)
    columns = [replace(column, decimal=decimal) for column in columns[: len(header.names)]]
    return assemble(source, header, columns, footnotes)


def _columns(body: Body, numeric: set[int]) -> list[Column]:
    columns = body.columns(numeric)
    # Among numbers a row of NAs looks like an empty row. One column of text tells them apart.
    all_numbers = all(column.holds_numbers for column in columns)
    if all_numbers and rows_reading(columns, [""] * len(columns)).any():
        return body.columns(numeric - {0})
    return columns


def _checked_by_row(body: Body, header: Header, source: str) -> Body:
    """The body as one block, once each row has passed the checks that a short file's rows do.

    pandas itself would let a stray quotation mark swallow every row up to the next one.
    """
    lines = chain.from_iterable(lines_of(body.text[a:b]) for a, b, _ in body.blocks)
    length, width = 0, body.width
    for row in strict_rows(lines, body.separator, source, header.end + 1):
        length += 1
        check_width(row, header.end + length, header, source)
        width = max(width, len(row))
    check_shape(source, length, width)
    whole = Block(body.blocks[0].start, body.blocks[-1].stop, length)
    # The two parsers must agree on where a quotation starts, and that one skips leading spaces.
    return replace(body, blocks=[whole], width=width, spaced=True)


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
        raise DataError(
            f"{source} cannot be split into rows. Look for a quotation mark that is never closed."
        )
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


def _varied_cells(sample: list[list[str]], width: int) -> dict[int, set[str]]:
    """The cells of the columns that seldom repeat a value.

    The other columns are as quick to read as categories, where 007 or 1.200 keep their sense.
    """
    columns = enumerate(islice(zip_longest(*sample, fillvalue=""), width))
    distinct = {
        i: {cell for cell in map(str.strip, cells) if cell.casefold() not in MISSING_NUMBERS}
        for i, cells in columns
    }
    return {i: cells for i, cells in distinct.items() if 4 * len(cells) > len(sample)}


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
