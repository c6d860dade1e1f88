"""The one way in: any file or frame to a table. A file's kind is told from its first bytes."""

import os
from dataclasses import dataclass, replace
from typing import Any

from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.values import expanded
from likelier.core.words import listed
from likelier.data.cells import DecimalMark, quoted
from likelier.data.column import HOURS
from likelier.data.conditions import rows_where
from likelier.data.formats import kinds
from likelier.data.formats.delimited import read_delimited
from likelier.data.formats.frames import from_memory
from likelier.data.missing_codes import MissingCodes
from likelier.data.options import FileOptions, TableOptions
from likelier.data.table import DataTable
from likelier.data.text import File, FileText, is_file, read_bytes, source_name, text_in

Source = Any
"""A path, "-" for standard input, an open file, a data frame, a dict of columns, or a Table."""

_MARKS = {
    name: DecimalMark(mark, certain=True, stated=True)
    for name, mark in (("point", "."), ("comma", ","))
}


def read_table(source: Source, **options: Any) -> DataTable:
    """Read a table, leaving out any title, empty rows, footnotes and final total round it.

    The keywords are those of `TableOptions`.
    """
    asked = TableOptions(**options)
    reader = TableReader.of(asked)
    table = reader.read(source)
    if reader.missing_codes:
        reader.missing_codes.check_names(table.names, table.source)
    return rows_where(table, asked.where)


@dataclass(frozen=True)
class TableReader:
    """The user's choices of how to read. Messages call a file by the `source` that is passed."""

    sheet: str | int | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    missing_codes: MissingCodes | None = None

    @classmethod
    def of(cls, options: FileOptions) -> "TableReader":
        mark = _MARKS[options.decimal] if options.decimal else None
        codes = MissingCodes.parse(options.missing_codes)
        return cls(options.sheet, mark, options.encoding, codes)

    def read(self, source: Source) -> DataTable:
        if is_file(source):
            return self.interpreted(self._in_file(source))
        table = source if isinstance(source, DataTable) else from_memory(source)
        if mark := self.decimal:
            table = table.with_each(lambda column: replace(column, decimal=mark))
        is_finished = isinstance(source, DataTable) and not self.missing_codes
        return table if is_finished else self.interpreted(table)

    def interpreted(self, table: DataTable) -> DataTable:
        """The table with its durations as numbers, and its codes for missing values missing."""
        table = table.with_each(lambda column: column.in_hours())
        if names := [quoted(name) for name, x in table.columns.items() if x.unit == HOURS]:
            note = Note("hours", f"Durations and times are read as hours: {listed(names)}.")
            table = table if note in table.notes else table.noted(note)
        return table.with_missing_codes(self.missing_codes or MissingCodes())

    def table(self, data: bytes, source: str) -> DataTable:
        content = self.table_or_text(data, source)
        return content if isinstance(content, DataTable) else self.table_in(content, source)

    def table_in(self, content: FileText, source: str) -> DataTable:
        kinds.refuse_other_texts(content.text, source)
        return read_delimited(content.text, source, self.decimal).noted(*content.notes)

    def table_or_text(self, data: bytes, source: str, packed: bool = False) -> DataTable | FileText:
        """The table in a binary file, or else the file's text."""
        # Each library is imported only for the files that need it.
        kind = kinds.kind_of(data, source)
        if kind == "gzip":
            from likelier.data.formats.archives import gunzip

            if packed:
                raise DataError(f"{source} is packed twice. Unpack it and give the table.")
            return self.table_or_text(gunzip(data, source), source, packed=True)
        if kind == "zip":
            return self._in_zip(data, source, packed)
        if kind == "office":
            from likelier.data.formats.workbooks import read_workbook

            return read_workbook(data, source, self.sheet, self.decimal)
        if self.sheet is not None:
            raise OptionError(
                f"{source} is not a workbook, so it has no sheets. Leave out {mention('sheet')}."
            )
        if kind == "rm5":
            from likelier.data.reviews.revman import read_rm5

            return read_rm5(data, source)
        if kind == "text":
            return text_in(data, source, self.encoding)
        from likelier.data.formats.labelled import read_labelled

        return read_labelled(data, source, kind, self.encoding, self.decimal)

    def _in_file(self, file: File) -> DataTable:
        name = file if isinstance(file, str | os.PathLike) and file != "-" else ""
        # Unlike Path's methods these never raise, which leaves a bad path to `read_bytes`.
        path = expanded(name) if name else None
        if path and os.path.isdir(path):  # noqa: PTH112
            from likelier.data.reviews.packages import read_folder

            return read_folder(path, self.table)
        table = self.table(read_bytes(file), source_name(file))
        if path and "Analysis group" in table:
            from likelier.data.reviews.packages import with_settings_beside

            return with_settings_beside(table, path, self.table)
        return table

    def _in_zip(self, data: bytes, source: str, packed: bool) -> DataTable | FileText:
        from likelier.data.formats.archives import Archive
        from likelier.data.formats.workbooks import check_extent, read_workbook
        from likelier.data.reviews.packages import is_package, read_package

        archive = Archive(data, source)
        mimetype = archive.read("mimetype") if "mimetype" in archive.names else b""
        kinds.refuse_other_zips(archive.names, mimetype, source)
        if any(name.startswith("xl/") or name == "content.xml" for name in archive.names):
            check_extent(archive)
            return read_workbook(data, source, self.sheet, self.decimal)
        if is_package(archive):
            return read_package(archive, self.table)
        if len(archive.names) != 1 or packed:
            raise DataError(
                f"{source} is neither a workbook nor a Cochrane data package: it holds "
                f"{listed([*map(quoted, archive.names)], 5)}. Unpack it and give one table."
            )
        return self.table_or_text(archive.read(archive.names[0]), source, packed=True)
