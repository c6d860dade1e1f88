"""How far a workbook's sheets reach, measured before they are loaded.

The library sets aside a sheet's whole rectangle, so one stray far-off cell can use up all memory.
"""

import re

from likelier.data.formats.archives import Archive
from likelier.data.limits import check_cells

# A cell that closes itself has a format but no value.
_EXCEL_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_OPEN_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)([\s/][^<>]*)?>")
_OPEN_REPEATS = re.compile(rb'-repeated="(\d{1,12})"')


def check_extent(archive: Archive) -> None:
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
    check_cells(source, height, max(widths, default=0))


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
                check_cells(source, row, width)
        else:
            row = width = 0
