"""The one way in: any file or frame to a table. A file's kind is told from its first bytes."""

import os
from typing import Any

from likelier.core.errors import DataError, OptionError
from likelier.data.cells import Decimal, listed, quoted
from likelier.data.formats.delimited import read_delimited
from likelier.data.formats.frames import from_memory
from likelier.data.formats.grid import with_decimal
from likelier.data.table import Table
from likelier.data.text import decode, is_open_file, read_bytes, source_name

Source = Any
"""A path, "-" for standard input, an open file, a data frame, a dict of columns, or a Table."""

_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}
_ZIP, _GZIP, _OLD_EXCEL, _SPSS = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", (b"$FL2", b"$FL3")
# Before version 13: the release, the byte order, then 1.
_STATA = (b"<stata_dta>", *(bytes([v, order, 1]) for v in range(102, 116) for order in (1, 2)))


def read_table(
    source: Source, *, sheet: str | int | None = None, decimal: str | None = None
) -> Table:
    """Read a table, leaving out any title, empty rows, footnotes and final total round it.

    `sheet` is a name or a number from 1; `decimal` is "point" or "comma".
    """
    mark = stated_decimal(decimal)
    if isinstance(source, str | os.PathLike) or is_open_file(source):
        content = table_or_text(read_bytes(source), source_name(source), sheet, mark)
        if isinstance(content, Table):
            return content
        return table_in_text(content, source_name(source), sheet, mark)
    table = source if isinstance(source, Table) else from_memory(source)
    return with_decimal(table, mark) if mark else table


def stated_decimal(decimal: str | None) -> Decimal | None:
    """The mark that --decimal names."""
    if decimal is not None and decimal not in _MARKS:
        raise OptionError(f"--decimal is point or comma, not {quoted(decimal)}.")
    return None if decimal is None else Decimal(_MARKS[decimal], certain=True, stated=True)


def table_or_text(
    data: bytes, source: str, sheet: str | int | None, decimal: Decimal | None, packed: bool = False
) -> Table | str:
    """The table in a binary file, or else the file's text. Messages call the file `source`."""
    # Each library is imported only for the files that need it.
    if data.startswith(_GZIP) and not packed:
        from likelier.data.formats.archives import gunzip

        return table_or_text(gunzip(data, source), source, sheet, decimal, packed=True)
    if data.startswith(_ZIP):
        return _read_zip(data, source, sheet, decimal, packed)
    if data.startswith(_OLD_EXCEL):
        from likelier.data.formats.workbooks import read_workbook

        return read_workbook(data, source, sheet, decimal)
    if data.startswith(_STATA + _SPSS):
        from likelier.data.formats.labelled import read_labelled

        _refuse_sheet(source, sheet)
        return read_labelled(data, source, "spss" if data.startswith(_SPSS) else "stata")
    return decode(data, source)


def table_in_text(
    text: str, source: str, sheet: str | int | None, decimal: Decimal | None
) -> Table:
    _refuse_sheet(source, sheet)
    return read_delimited(text, source, decimal)


def _refuse_sheet(source: str, sheet: str | int | None) -> None:
    if sheet is not None:
        raise OptionError(f"{source} is not a workbook, so it has no sheets. Leave out --sheet.")


def _read_zip(
    data: bytes, source: str, sheet: str | int | None, decimal: Decimal | None, packed: bool
) -> Table | str:
    from likelier.data.formats.archives import Archive
    from likelier.data.formats.extent import check_extent
    from likelier.data.formats.workbooks import read_workbook
    from likelier.data.reviews.cochrane import is_package, read_package

    archive = Archive(data, source)
    if any(name.startswith("xl/") or name == "content.xml" for name in archive.names):
        check_extent(archive)
        return read_workbook(data, source, sheet, decimal)
    if is_package(archive):
        return read_package(archive)
    if len(archive.names) != 1 or packed:
        raise DataError(
            f"{source} is neither a workbook nor a Cochrane data package: it holds "
            f"{listed([quoted(name) for name in archive.names], 5)}. Unpack it and give one table."
        )
    return table_or_text(archive.read(archive.names[0]), source, sheet, decimal, packed=True)
