"""A result's tables as an Excel workbook. Text is written as text, and so is never a formula."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import xlsxwriter
from rich.cells import cell_len

from likelier.results.sections import Table
from likelier.results.terminal import in_words

WIDEST_COLUMN = 50  # letters
LONGEST_CELL = 32_767  # Excel's limit
_NUMBER = re.compile(r"(-?\d{1,3}(?:(,)\d{3})*|-?\d{1,15})(?:\.(\d+))?(%?)")


def workbook(
    tables: Sequence[Table], columns: Sequence[str] = (), rows: Sequence[Mapping[str, Any]] = ()
) -> bytes:
    """A sheet for each table as it is printed, then one of any unrounded `rows`."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        look = cache(lambda **properties: book.add_format(properties))
        for number, table in enumerate(tables, 1):
            _write_table(book.add_worksheet(f"Table {number}"), table, f"Table {number}", look)
        if columns:
            _write_unrounded(book.add_worksheet("Unrounded"), columns, rows, look)
    return file.getvalue()


def _write_unrounded(
    sheet: Any, columns: Sequence[str], rows: Sequence[Mapping[str, Any]], look: Any
) -> None:
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(columns):
        sheet.write_string(0, column, _text(name), look(bold=True, bottom=1))
        for row, value in enumerate((each.get(name) for each in rows), 1):
            if isinstance(value, str):
                sheet.write_string(row, column, _text(value))
            elif value is not None and math.isfinite(value):
                sheet.write_number(row, column, value)
    sheet.autofit()


def _write_table(sheet: Any, table: Table, name: str, look: Any) -> None:
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.freeze_panes(2, 0)
    sheet.write_string(0, 0, _text(f"{name}. {table.title}"), look(bold=True))
    across = 0
    for column, (heading, *cells) in enumerate(zip(table.columns, *table.rows, strict=True)):
        is_label = column < table.labels
        align = "left" if is_label else "right"
        lines = [_text(line) for line in heading.split("\n")]
        header = look(bold=True, top=1, bottom=1, align=align, text_wrap=True)
        sheet.write_string(1, column, "\n".join(lines), header)
        width = min(max(map(cell_len, [*lines, *cells])) + 3, WIDEST_COLUMN)
        sheet.set_column(column, column, width)
        across += width
        for row, cell in enumerate(cells, 2):
            style = {"align": align, "valign": "top", "bottom": int(row == len(cells) + 1)}
            if not is_label and (number := _as_number(cell)):
                sheet.write_number(row, column, number[0], look(num_format=number[1], **style))
            else:  # "@" keeps it text even when it is edited
                text = look(num_format="@", text_wrap=True, **style)
                sheet.write_string(row, column, _text(cell), text)
    if table.footnote:
        row, small = len(table.rows) + 2, look(font_size=9, text_wrap=True, valign="top")
        if len(table.columns) > 1:
            sheet.merge_range(row, 0, row, len(table.columns) - 1, "", small)
        sheet.write_string(row, 0, _text(table.footnote), small)
        sheet.set_row(row, 12 * (len(table.footnote) // across + 1) + 3)


def _as_number(cell: str) -> tuple[float, str] | None:
    """A cell that is just a number, and the format that shows it as it is printed."""
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    _, grouped, decimals, percent = match.groups("")
    value = float(cell.rstrip("%").replace(",", "") + ("e-2" if percent else ""))
    fraction = "." + "0" * len(decimals) if decimals else ""
    return value, ("#,##0" if grouped else "0") + fraction + percent


def _text(cell: str) -> str:
    return in_words(cell)[:LONGEST_CELL]
