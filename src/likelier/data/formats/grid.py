"""From the rows of a text file or a worksheet to a table, leaving out what surrounds it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from likelier.core.arrays import Bools
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.cells import Decimal, infer_decimal, listed, quoted
from likelier.data.column import Column, objects
from likelier.data.formats.margins import Header, Row, count_footnotes, filled, find_header
from likelier.data.limits import check_cells
from likelier.data.table import Table, distinct_names
from likelier.data.totals import without_final_total


def from_rows(rows: Sequence[Row], source: str, decimal: Decimal) -> Table:
    """The table among `rows`, whose cells may overrule the `decimal` mark."""
    header = find_header(rows, source)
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
    """Stop at a row that runs past the header: its cells are under the wrong names."""
    width = len(header.names)
    if len(row) > width and filled(row[width:]):
        raise too_many_cells(source, number, len(row), width)


def too_many_cells(source: str, row: int, cells: int, width: int) -> DataError:
    return DataError(
        f"{source}, row {row}: there are {cells} cells, but the header has {width}. "
        "Put quotes round text that contains the separator, and write numbers without it (1200)."
    )


def assemble(source: str, header: Header, columns: list[Column], footnotes: Sequence[Row]) -> Table:
    """The columns under their names, less empty rows and columns, repeated headers and a total."""
    names = distinct_names(header.names)
    kept = [i for i, column in enumerate(columns) if header.names[i] or not _blank(column).all()]
    rows = np.arange(len(columns[0])) + header.end + 1
    table = Table(source, {names[i]: columns[i] for i in kept}, rows)
    if header.units:
        message = f"Left out row {header.end}, as units: {listed([*map(quoted, header.units)], 5)}."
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


def with_decimal(table: Table, decimal: Decimal) -> Table:
    columns = {name: replace(column, decimal=decimal) for name, column in table.columns.items()}
    return replace(table, columns=columns)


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


def _without(table: Table, rows: Bools) -> Table:
    return table.take(~rows) if rows.any() else table
