"""The body of a long delimited text, which pandas reads in blocks on several threads."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from likelier.core.arrays import Floats
from likelier.core.cores import available_cores
from likelier.data.column import Column
from likelier.data.formats.frames import coded_column

_BLOCK_CHARACTERS = 1 << 22
_THREADS = min(available_cores(), 4)
_LEAD = "lead"
# A whole number any longer is an identifier, whose last digits a float would lose.
_LARGEST_EXACT = 10**15


class Block(NamedTuple):
    """A stretch of the text, and the number of rows expected in it."""

    start: int
    stop: int
    rows: int


class IrregularRowsError(Exception):
    """A block does not hold the rows expected: one has too many cells, or takes several lines."""


def blocks_of_lines(text: str, start: int, stop: int) -> list[Block]:
    """Runs of whole lines, as many for each thread, on the footing that a line is a row."""
    rounds = 1 + (stop - start) // (_THREADS * _BLOCK_CHARACTERS)
    edges, size = [start], (stop - start) // (_THREADS * rounds)
    while 0 < (edge := text.find("\n", edges[-1] + size, stop) + 1) < stop:
        edges.append(edge)
    line_end = "\n" if "\n" in text else "\r"
    return [Block(a, b, _count_lines(text[a:b], line_end)) for a, b in pairwise([*edges, stop])]


def _count_lines(text: str, line_end: str) -> int:
    """NumPy counts bytes faster than `str.count` counts characters."""
    ends = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(line_end)))
    return ends + 1 if text and not text.endswith(line_end) else ends


@dataclass(frozen=True)
class Body:
    """Rows of `width` cells. The `varied` columns seldom repeat a value; the rest often do.

    `missing` lists the marks to expect among numbers, and `spaced` says that cells may be indented.
    """

    text: str
    blocks: list[Block]
    separator: str
    decimal_mark: str
    missing: list[str]
    spaced: bool
    width: int
    varied: set[int]

    def columns(self, numeric: set[int]) -> list[Column]:
        """Those in `numeric` as numbers, unless they hold anything else, and the rest as text."""
        *firsts, length = accumulate((block.rows for block in self.blocks), initial=0)
        # Each block writes its numbers into place, so that they are never held twice.
        numbers = {i: np.empty(length) for i in numeric}
        with ThreadPoolExecutor(_THREADS) as threads:
            texts = list(threads.map(partial(self._read, numbers), self.blocks, firsts))
        if mixed := numeric & set().union(*texts):
            return self.columns(numeric - mixed)
        return [
            Column(numbers[i]) if i in numeric else self._joined(i, [part[i] for part in texts])
            for i in range(self.width)
        ]

    def _read(self, numbers: dict[int, Floats], block: Block, first: int) -> dict[int, pd.Series]:
        """Fill in the block's `numbers`, from row `first` on, and return its other columns."""
        try:
            frame = self._parse(block, set(numbers))
        except pd.errors.ParserError:
            raise IrregularRowsError from None
        if len(frame) != 1 + block.rows:
            raise IrregularRowsError
        others = {}
        for i, series in frame.items():
            if i in numbers and _fits_floats(values := series.to_numpy()):
                numbers[i][first : first + block.rows] = values[1:]
            else:
                others[i] = series
        return others

    def _parse(self, block: Block, numeric: set[int]) -> pd.DataFrame:
        # A first row of our own sets the width. Its words also stop pandas from making numbers of
        # categories, and 7 of 007.
        lead = self.separator.join("0" if i in numeric else _LEAD for i in range(self.width))
        return pd.read_csv(
            _Stream(f"{lead}\n", self.text, block),
            sep=self.separator,
            decimal=self.decimal_mark,
            header=None,
            skip_blank_lines=False,
            skipinitialspace=self.spaced,
            dtype={
                i: object if i in self.varied else "category"
                for i in range(self.width)
                if i not in numeric
            },
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, self.missing),
            low_memory=False,
        )

    def _joined(self, column: int, parts: list[pd.Series]) -> Column:
        """One column of text from its part of each block, less the first row of each."""
        if column in self.varied:
            return Column(np.concatenate([part.to_numpy()[1:] for part in parts]))
        joined = union_categoricals([part.array[1:] for part in parts], sort_categories=True)
        levels, codes = joined.categories.tolist(), joined.codes
        lead = levels.index(_LEAD)
        if not (codes == lead).any():
            del levels[lead]
            codes = np.where(codes > lead, codes - 1, codes)
        return coded_column(levels, codes)


def _fits_floats(values: Any) -> bool:
    if values.dtype.kind in "iu":
        return bool(np.abs(values).max() < _LARGEST_EXACT)
    return values.dtype.kind == "f"


class _Stream(io.TextIOBase):
    """A first line and then a block, handed out piece by piece, which StringIO would copy whole."""

    def __init__(self, first_line: str, text: str, block: Block) -> None:
        self._first_line, self._text = first_line, text
        self._position, self._stop = block.start, block.stop

    def read(self, size: int | None = -1) -> str:
        start = self._position
        self._position = self._stop if size is None or size < 0 else min(start + size, self._stop)
        first_line, self._first_line = self._first_line, ""
        return first_line + self._text[start : self._position]
