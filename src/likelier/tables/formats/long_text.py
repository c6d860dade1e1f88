"""Long delimited text: its two ends are examined here, and pandas reads the body."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, pairwise, zip_longest

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from likelier.core.cores import available_cores
from likelier.core.errors import DataError
from likelier.tables.cells import Decimal, infer_decimal
from likelier.tables.column import Column
from likelier.tables.formats.delimited import DECIMALS, first_rows, reader, with_corner
from likelier.tables.formats.frames import coded_column
from likelier.tables.formats.grid import assemble, check_widths, too_many_cells
from likelier.tables.formats.margins import Header, count_footnotes, find_header
from likelier.tables.limits import check_shape
from likelier.tables.table import Table

_HEAD_CHARACTERS = 200_000
_HEAD_ROWS = 200
_TAIL_CHARACTERS = 10_000
_BLOCK_CHARACTERS = 1 << 23
_THREADS = min(available_cores(), 4)
_MANY_FRACTIONS = 20
_LEAD = "lead"
_UNCLOSED_QUOTE = "cannot be split into rows. Look for a quotation mark that is never closed."
_MISSING = ["", "NA", "N/A", "NaN", "nan", "NULL", ".", "#N/A"]


def read_long_text(text: str, separator: str, source: str, decimal: Decimal | None) -> Table:
    top, head = _top(text, separator, source)
    header = find_header(head, source)
    sample = head[header.end :]
    check_widths(sample, header, source)
    # Some programs end each row but the header with a separator.
    width = max(map(len, [header.names, *sample]))
    length, footnotes = _cut_footnotes(text, separator, header)
    blocks = _blocks(text, _offset(top, separator, header.end), length)
    check_shape(source, _count_lines(text, blocks), width)

    found = decimal or infer_decimal(set(chain.from_iterable(sample)), DECIMALS[separator])
    varied = _varied_cells(sample, width)
    numeric = {i for i, cells in varied.items() if _are_measurements(cells, found.mark)}
    body = _Body(text, blocks, source, separator, found.mark, header.end, width, set(varied))
    columns = body.columns(numeric)
    # Text turned up among the numbers, or a row of NAs must be told from an empty one.
    again = {i for i in numeric if not columns[i].holds_numbers}
    if not again and len(numeric) == width and all(c.missing.any() for c in columns):
        again = {0}
    if again:
        columns = body.columns(numeric - again)
    for spare in columns[len(header.names) :]:
        if len(rows := np.flatnonzero(spare.where(bool))):
            raise too_many_cells(source, header.end + 1 + int(rows[0]), width, len(header.names))
    if decimal is None and not found.certain:
        texts = (column.cells[:_HEAD_ROWS] for column in columns if not column.holds_numbers)
        found = infer_decimal(set(chain(*sample, *texts)), found)
    columns = [replace(column, decimal=found) for column in columns[: len(header.names)]]
    return assemble(source, header, columns, footnotes)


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
        raise DataError(f"{source} {_UNCLOSED_QUOTE}")
    return text[:size], with_corner(head, separator)


def _offset(top: str, separator: str, rows: int) -> int:
    """Where the text goes on after so many rows, each of which may take several lines."""
    parser = reader(top, separator)
    list(islice(parser, rows))
    return sum(map(len, islice(io.StringIO(top, newline=""), parser.line_num)))


def _blocks(text: str, start: int, end: int) -> list[slice]:
    """Runs of whole lines, as many for each thread, so that the text is never copied whole."""
    rounds = 1 + (end - start) // (_THREADS * _BLOCK_CHARACTERS)
    edges, size = [start], (end - start) // (_THREADS * rounds)
    while 0 < (edge := text.find("\n", edges[-1] + size, end) + 1) < end:
        edges.append(edge)
    return [slice(*pair) for pair in pairwise([*edges, end])]


def _count_lines(text: str, blocks: list[slice]) -> int:
    """NumPy counts bytes several times faster than `str.count` counts characters."""
    end = ord("\n" if "\n" in text else "\r")
    codes = (np.frombuffer(text[block].encode(), np.uint8) for block in blocks)
    return sum(int(np.count_nonzero(each == end)) for each in codes)


def _cut_footnotes(text: str, separator: str, header: Header) -> tuple[int, list[list[str]]]:
    """The length of the text before its footnotes, and the footnotes."""
    lines = io.StringIO(text[-_TAIL_CHARACTERS:], newline="").readlines()[1:][-_HEAD_ROWS:]
    rows: list[list[str]] = [next(reader(line, separator), []) for line in lines]
    start = len(rows) - count_footnotes(rows, header)
    if any(line.count('"') % 2 for line in lines[start:]):  # The end of a cell of several lines.
        return len(text), []
    return len(text) - sum(map(len, lines[start:])), rows[start:]


def _varied_cells(sample: list[list[str]], width: int) -> dict[int, set[str]]:
    """The cells of the columns that seldom repeat a value.

    The other columns are as quick to read as categories, where 007 or 1.200 keep their sense.
    """
    columns = enumerate(islice(zip_longest(*sample, fillvalue=""), width))
    distinct = {i: set(map(str.strip, cells)) - set(_MISSING) for i, cells in columns}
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


@dataclass(frozen=True)
class _Body:
    """The rows between the header, which takes `start` rows, and the footnotes."""

    text: str
    blocks: list[slice]
    source: str
    separator: str
    mark: str
    start: int
    width: int
    varied: set[int]

    def columns(self, numeric: set[int]) -> list[Column]:
        """Those in `numeric` as pandas infers them, and the rest as text."""
        try:
            with ThreadPoolExecutor(_THREADS) as threads:
                frames = list(threads.map(partial(self._parse, numeric), self.blocks))
        except pd.errors.ParserError:
            # A block may have ended inside a quoted cell; if not, this finds the row at fault.
            frames = [self._parse_whole(numeric)]
        parts = {i: [frame[i] for frame in frames] for i in range(self.width)}
        return [_plain(parts[i]) if i in self.varied else _coded(parts[i]) for i in parts]

    def _parse_whole(self, numeric: set[int]) -> pd.DataFrame:
        try:
            return self._parse(numeric, slice(self.blocks[0].start, self.blocks[-1].stop))
        except pd.errors.ParserError as error:
            if found := re.search(r"line (\d+), saw (\d+)", str(error)):
                row = self.start + int(found[1]) - 1
                raise too_many_cells(self.source, row, int(found[2]), self.width) from None
            raise DataError(f"{self.source} {_UNCLOSED_QUOTE}") from None

    @cached_property
    def _is_spaced(self) -> bool:
        """pandas is far slower when told to skip spaces, so it is told only if need be."""
        start = self.blocks[0].start
        unquoted = "".join(self.text[start : start + _TAIL_CHARACTERS].split('"')[::2])
        return self.separator == " " or f"{self.separator} " in unquoted

    def _parse(self, numeric: set[int], block: slice) -> pd.DataFrame:
        # A first row of words stops pandas from making numbers of categories, and 7 of 007.
        lead = self.separator.join("0" if i in numeric else _LEAD for i in range(self.width))
        return pd.read_csv(
            io.BytesIO(f"{lead}\n{self.text[block]}".encode()),
            sep=self.separator,
            decimal=self.mark,
            header=None,
            skip_blank_lines=False,
            skipinitialspace=self._is_spaced,
            dtype={
                i: object if i in self.varied else "category"
                for i in range(self.width)
                if i not in numeric
            },
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, _MISSING),
            low_memory=False,
        )


def _plain(parts: list[pd.Series]) -> Column:
    return Column(np.concatenate([part.to_numpy()[1:] for part in parts]))


def _coded(parts: list[pd.Series]) -> Column:
    joined = union_categoricals([part.array[1:] for part in parts], sort_categories=True)
    levels, codes = joined.categories.tolist(), joined.codes
    lead = levels.index(_LEAD)
    if not (codes == lead).any():
        del levels[lead]
        codes = codes - (codes > lead)
    return coded_column(levels, codes)
