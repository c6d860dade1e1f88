"""Excel and OpenDocument workbooks."""

import io
import re
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from likelier.core.errors import DataError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.cells import DecimalMark, quoted
from likelier.data.formats.archives import Archive, damaged
from likelier.data.formats.grid import SAMPLE_ROWS, filled, find_header, from_rows, is_figure
from likelier.data.table import DataTable

Rows = list[list[Any]]

# A cell that closes itself has a format but no value.
_EXCEL_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_OPEN_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)([\s/][^<>]*)?>")
_OPEN_REPEATS = re.compile(rb'-repeated="(\d{1,12})"')


def read_workbook(
    data: bytes, source: str, sheet: str | int | None, decimal: DecimalMark | None
) -> DataTable:
    """The chosen sheet, or else the only one that holds a table."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        if sheet is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            name, rows = _only_table({name: _rows(book, name, source) for name in shown}, source)
        else:
            name = _find_sheet(names, sheet, source)
            rows = _rows(book, name, source)
    except CalamineError as error:
        raise damaged(source, error) from None
    if len(names) > 1:
        source = f"{source}, sheet {quoted(name)}"
    return from_rows(rows, find_header(rows, source), source, decimal or DecimalMark())


def _rows(book: CalamineWorkbook, name: str, source: str) -> Rows:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    last_row, last_column = sheet.end or (0, 0)
    limits.check_cells(source, last_row + 1, last_column + 1)
    # By default a formula that failed (#DIV/0!) would come as an empty cell, and pass for missing.
    rows: Rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows:
        if CellError in map(type, row):
            row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    # A label merged down several rows belongs to each. A merged count does not.
    for (top, left), (bottom, right) in merged:
        if left == right <= last_column and top < len(rows) and not is_figure(rows[top][left]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _find_sheet(names: list[str], sheet: str | int, source: str) -> str:
    by_name = {name.strip().casefold(): name for name in names}
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    choices = by_number if isinstance(sheet, int) else by_number | by_name
    name = choices.get(str(sheet).strip().casefold())
    if name is None:
        raise DataError(
            f"{source} has no sheet {quoted(sheet)}. Give {mention('sheet')} a number from 1, "
            f"or one of {listed([quoted(name) for name in names])}.",
            candidates=names,
        )
    return name


def _only_table(sheets: dict[str, Rows], source: str) -> tuple[str, Rows]:
    likeness = {name: _likeness(rows) for name, rows in sheets.items()}
    best = max(likeness.values(), default=0)
    if not best:
        raise DataError(f"{source} is empty.")
    names = [name for name in sheets if likeness[name] == best]
    if len(names) > 1:
        raise DataError(
            f"{source} has tables on the sheets {listed([quoted(name) for name in names])}. "
            f"Choose one with {mention('sheet')}.",
            candidates=names,
        )
    return names[0], sheets[names[0]]


def _likeness(rows: Rows) -> int:
    """0 for an empty sheet, 1 for loose notes, 2 for something like a table."""
    widths = [len(filled(row)) for row in rows[:SAMPLE_ROWS]]
    if sum(width > 1 for width in widths) > 1:
        return 2
    return 1 if any(map(filled, rows)) else 0


def check_extent(archive: Archive) -> None:
    """Measure how far the sheets reach, before they are loaded.

    The library sets aside a sheet's whole rectangle, so one far-off cell can use up all memory.
    """
    for name in archive.names:
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            _check_excel(archive.read(name), archive.source)
        elif name == "content.xml":
            _check_open_document(archive.read(name), archive.source)


def _check_excel(sheet: bytes, source: str) -> None:
    letters, height = set(), 0
    for cell in _EXCEL_CELL.finditer(sheet):
        letters.add(cell[1])
        height = int(cell[2])
    widths = (sum((c - 64) * 26**i for i, c in enumerate(name[::-1])) for name in letters)
    limits.check_cells(source, height, max(widths, default=0))


def _check_open_document(content: bytes, source: str) -> None:
    row = column = width = 0
    for tag in _OPEN_TAG.finditer(content):
        kind, attributes = tag[1], tag[2] or b""
        repeats = int(found[1]) if (found := _OPEN_REPEATS.search(attributes)) else 1
        if kind == b"-row":
            row, column = row + repeats, 0
        elif kind == b"-cell":
            column += repeats
            if b"value-type" in attributes:
                width = max(width, column)
                limits.check_cells(source, row, width)
        else:
            row = width = 0
