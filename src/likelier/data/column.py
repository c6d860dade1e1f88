"""One column of a table. Text is interpreted once for each distinct cell, and only on demand."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from likelier.core.arrays import Bools, Floats, Ints
from likelier.data.cells import (
    MISSING_LEVELS,
    MISSING_NUMBERS,
    PLACEHOLDERS,
    TRUTHS,
    CellError,
    DecimalMark,
    count_decimal,
    is_date,
    looks_numeric,
    quoted,
    text_of,
    to_count,
    to_hours,
    to_number,
    word_key,
)
from likelier.data.limits import MAX_COUNT
from likelier.data.missing_codes import code_key, numbers_among, suspected_codes

# The unit of durations that were converted, as distinct from a heading that says hours.
HOURS = "hours, from a duration"
# So many different numbers are a measurement, and not the codes of a few categories.
_MANY_NUMBERS = 5
# Pairs of alleles, such as AaBb, or the Rh blood group's CcDee, in lower case.
_GENOTYPE = re.compile(r"(?:([a-z])/?\1|d)+|[cde]{3}")
_SINGLE_PRECISION_BITS = 24

_Key = TypeVar("_Key", bound=Hashable)

Faults = dict[int, str]
"""What is wrong, by the position of the row."""


class Parsed(NamedTuple):
    """A number for each row: NaN where the cell is missing or has a fault."""

    values: Floats
    faults: Faults


def objects(cells: Sequence[object]) -> NDArray[np.object_]:
    """An array of the cells themselves, which NumPy's conversions would not leave alone."""
    return np.fromiter(cells, object, len(cells))


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `cells[i]`, or `cells[codes[i]]` if there are codes, which use every cell.

    In a `categorical` column the cells are the levels, in their order. In a `textual` one the
    source itself declares them text, so digits are codes. An `index` only names the rows.
    A `screened` column objects to numbers that look like codes for a missing value. Where
    `blank_is_level`, an empty cell is an answer and not a gap.
    """

    cells: NDArray[Any]
    codes: NDArray[np.integer] | None = None
    decimal: DecimalMark = field(default_factory=DecimalMark)
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    categorical: bool = False
    textual: bool = False
    index: bool = False
    screened: bool = False
    blank_is_level: bool = False
    unit: str = ""

    def __len__(self) -> int:
        return len(self.cells if self.codes is None else self.codes)

    def take(self, positions: Ints) -> "Column":
        if self.codes is None:
            return replace(self, cells=self.cells[positions])
        used, codes = _compact(self.codes[positions], len(self.cells))
        return replace(self, cells=self.cells[used], codes=codes)

    def with_na(self, rows: Bools) -> "Column":
        """The column with NA in these rows. That is missing, but it is not blank."""
        if not rows.any():
            return self
        cells, codes = self.distinct
        codes = np.where(rows, np.int64(len(cells)), codes)
        return replace(self, cells=objects([*cells, "NA"]), codes=codes).take(np.arange(len(self)))

    def without_codes(self, codes: Sequence[str]) -> "Column":
        """The column with NA wherever a cell, or its value label, is one of these codes."""
        keys = set(map(code_key, codes))
        is_plain = self.holds_numbers and not self.value_labels
        if is_plain and not np.isin(widened(self.cells), numbers_among(codes)).any():
            return self
        labelled = {value for value, label in self.value_labels.items() if code_key(label) in keys}
        cells, places = self.distinct
        marked = [x in labelled or code_key(x, self.decimal.mark) in keys for x in cells]
        return self.with_na(np.array(marked, bool)[places])

    def in_hours(self) -> "Column":
        """If the column begins with durations or times, the same with those as numbers."""
        if self.cells.dtype.kind != "O" or self.categorical:
            return self
        if to_hours(self._first_value()) is None:
            return self
        cells, codes = self.distinct
        hours = [to_hours(cell) for cell in cells]
        if any(isinstance(cell, date) and x is None for cell, x in zip(cells, hours, strict=True)):
            return self
        cells = [cell if x is None else x for cell, x in zip(cells, hours, strict=True)]
        return replace(self, cells=objects(cells), codes=codes, unit=HOURS)

    def cell(self, position: int) -> object:
        index = position if self.codes is None else self.codes[position]
        return self.cells[index : index + 1].tolist()[0]

    @property
    def holds_numbers(self) -> bool:
        """Whether the cells arrived as numbers, and so need no reading."""
        return self.codes is None and self.cells.dtype.kind in "iuf"

    @property
    def holds_dates(self) -> bool:
        """Whether the first cell that has a value is a date, even one written as text."""
        return not self.holds_numbers and is_date(self._first_value())

    def _first_value(self) -> object:
        return next((x for x in self.cells if text_of(x).casefold() not in MISSING_NUMBERS), None)

    @cached_property
    def distinct(self) -> tuple[list[Any], NDArray[np.integer]]:
        """The different cells, and which of them each row holds."""
        if self.codes is not None:
            return self.cells.tolist(), self.codes
        if self.cells.dtype.kind != "O":
            cells, codes = np.unique(self.cells, return_inverse=True)
            return (widened(cells) if cells.dtype.kind == "f" else cells).tolist(), codes
        try:
            return first_seen(self.cells.tolist())
        except TypeError:  # Cells that are lists cannot be hashed.
            return first_seen([text_of(cell) for cell in self.cells])

    @cached_property
    def texts(self) -> list[str]:
        """Each distinct cell as text, or as its value label."""
        return [text_of(self.value_labels.get(cell, cell)) for cell in self.distinct[0]]

    @cached_property
    def words(self) -> list[str]:
        """`texts`, with each label in its commonest spelling."""
        spellings: dict[str, list[int]] = {}
        for index, text in enumerate(self.texts):
            spellings.setdefault(word_key(text), []).append(index)
        if len(spellings) == len(self.texts):
            return self.texts
        alone = len(spellings.keys() - MISSING_LEVELS) == 1
        # Counted by text, since cells that differ only in their spaces are one spelling.
        rows: Counter[str] = Counter()
        for text, count in zip(self.texts, np.bincount(self.distinct[1]).tolist(), strict=True):
            rows[text] += count
        words = list(self.texts)
        for key, indexes in spellings.items():
            texts = [self.texts[index] for index in indexes]
            if len(texts) > 1 and not _case_matters(key, texts, alone):
                commonest = max(texts, key=lambda text: (rows[text], _is_plainly_typed(text)))
                for index in indexes:
                    words[index] = commonest
        return words

    def labels(self, as_typed: bool = True) -> list[str]:
        texts = self.texts if as_typed else self.words
        return [texts[code] for code in self.distinct[1].tolist()]

    def where(self, test: Callable[[str], bool]) -> Bools:
        """The rows whose text passes `test`."""
        passes = np.array([test(text) for text in self.texts], bool)
        return passes.take(self.distinct[1]) if passes.any() else np.zeros(len(self), bool)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers, so that the rest are mistakes and not levels."""
        if self.categorical or self.cells.dtype.kind == "b":
            return False
        if self.holds_numbers and not self.value_labels:
            return True
        cells, codes = self.distinct
        present = np.array([text.casefold() not in MISSING_NUMBERS for text in self.texts], bool)
        if self._holds_codes(present):
            return False
        numeric = present & [looks_numeric(cell) and not isinstance(cell, bool) for cell in cells]
        if self.value_labels:
            # A measurement may have a label or two, such as for the ends of a scale.
            unlabelled = numeric & [cell not in self.value_labels for cell in cells]
            return bool(unlabelled.any() and 2 * unlabelled.sum() >= present.sum())
        # Many different numbers are measurements even if most rows say <5.
        many = numeric.sum() >= _MANY_NUMBERS and 2 * numeric.sum() > present.sum()
        if many or numeric.sum() in (0, present.sum()):
            return bool(numeric.any())
        rows = np.bincount(codes, minlength=len(cells))
        return bool(2 * rows[numeric].sum() > rows[present].sum())

    def _holds_codes(self, present: Bools) -> bool:
        """Whether the cells are digits that name things: 007, or "7" in a column of text."""
        cells = list(compress(self.distinct[0], present))
        if not all(isinstance(cell, str) and cell.strip().isdigit() for cell in cells):
            return False
        padded = any(re.match(r"\s*0\d", cell) for cell in cells)
        # A mark such as ? or NR is the likely reason that a column of numbers was typed as text.
        marked = any(cell is not None for cell in compress(self.distinct[0], ~present))
        return padded or (self.textual and not marked)

    @cached_property
    def missing(self) -> Bools:
        if self.holds_numbers:
            return np.isnan(self.cells) & (not self.blank_is_level)
        markers = MISSING_NUMBERS if self.is_numeric else self._missing_levels()
        if self.blank_is_level:
            markers -= {""}
        return self.where(lambda text: text.casefold() in markers)

    def _missing_levels(self) -> frozenset[str]:
        """A dash is a level where it is one of two, or stands against a plus: a test's result."""
        if self.categorical or PLACEHOLDERS.isdisjoint(self.texts):
            return MISSING_LEVELS
        levels = {text.casefold() for text in self.texts} - MISSING_LEVELS - PLACEHOLDERS
        is_level = len(levels) < 2 or any(level.startswith("+") for level in levels)
        return MISSING_LEVELS if is_level else MISSING_LEVELS | PLACEHOLDERS

    @cached_property
    def numbers(self) -> Parsed:
        """Finite numbers. A column of true/false or yes/no gives 1 and 0."""
        if self.holds_numbers and not np.isinf(self.cells).any():
            return self._screen(Parsed(widened(self.cells), {}))
        if not self.is_numeric and not self.value_labels:
            words = [word_key(text) for text in self.texts]
            markers = set(map(word_key, self._missing_levels()))
            if all(word in TRUTHS or word in markers for word in words):
                truths = np.array([TRUTHS.get(word, math.nan) for word in words], np.float64)
                return Parsed(truths[self.distinct[1]], {})
        values, faults = self.parse(partial(to_number, decimal=self.decimal))
        return self._screen(Parsed(widened(values), faults))

    @cached_property
    def counts(self) -> Parsed:
        """Whole numbers from 0 up."""
        if self.holds_numbers:
            values = np.asarray(self.cells, np.float64)
            if (np.rint(values.clip(0, MAX_COUNT)) == values).all():
                return self._screen(Parsed(values, {}), counts=True)
        mark = count_decimal(self.distinct[0], self.decimal)
        return self._screen(self.parse(partial(to_count, mark=mark)), counts=True)

    def _screen(self, parsed: Parsed, counts: bool = False) -> Parsed:
        """With a fault in each row whose number looks like a code for a missing value."""
        if self.screened and not self.categorical:
            for code, complaint in suspected_codes(parsed.values, counts).items():
                rows = np.flatnonzero(parsed.values == code).tolist()
                parsed.faults.update(dict.fromkeys(rows, f"{quoted(code)} {complaint}"))
        return parsed

    def parse(self, convert: Callable[[Any], float]) -> Parsed:
        """`convert` applied to every cell; its CellErrors become faults."""
        cells, codes = self.distinct
        values = np.empty(len(cells))
        reasons = {}
        for index, cell in enumerate(cells):
            try:
                values[index] = convert(cell)
            except CellError as error:
                values[index] = math.nan
                reasons[index] = f"{quoted(cell)} {error}"
        bad = np.flatnonzero(np.isin(codes, list(reasons))).tolist() if reasons else []
        return Parsed(values.take(codes), {row: reasons[codes[row]] for row in bad})

    def groups(self) -> dict[str, Ints]:
        """The positions of each label's rows, in order of first appearance."""
        labels, merged = first_seen(self.words)
        codes = merged[self.distinct[1]]
        order = np.argsort(codes, kind="stable")
        ends = np.cumsum(np.bincount(codes)).tolist()
        parts = [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return dict(sorted(zip(labels, parts, strict=True), key=lambda group: group[1][0]))


def widened(values: NDArray[Any]) -> Floats:
    """Doubles, in which a 32-bit 5.7 is 5.7 again and not 5.6999998, which is below 5.7.

    That holds too for a column that another program has widened, if all its values show it.
    """
    doubles = np.asarray(values, np.float64)
    if values.dtype.kind != "f":
        return doubles
    if values.dtype.itemsize < 8:
        return as_typed(doubles, np.finfo(values.dtype).nmant + 1)
    # A single has only zeros in the last 29 bits of a double. The first rows nearly always tell.
    if any((part.view(np.uint64) << np.uint64(35)).any() for part in (doubles[:100], doubles)):
        return doubles
    typed = as_typed(doubles, _SINGLE_PRECISION_BITS)
    # Such fractions as 0.5 and 0.25 were exact all along.
    unexplained = (typed == doubles) & (doubles * 256 != np.rint(doubles * 256))
    return doubles if unexplained.any() else typed


def as_typed(values: Floats, bits: int) -> Floats:
    """The short decimals that were stored as these values, with so many significant bits.

    Whole numbers, and fractions that no short decimal explains, are left as they are.
    """
    inexact = values != np.rint(values)
    if not inexact.any():
        return values
    stored, typed = values[inexact], values.copy()
    size = np.abs(stored)
    with np.errstate(all="ignore"):
        places = int(bits * math.log10(2)) - 1 - np.floor(np.log10(size))
        # The last digit that so many bits hold is not always right, so one fewer comes first.
        long, short = (
            np.rint(stored * scale) / scale for scale in (10**places, 10 ** (places - 1))
        )
        error = size * 2.0**-bits
        long = np.where(np.abs(long - stored) <= error, long, stored)
        typed[inexact] = np.where(np.abs(short - stored) <= error, short, long)
    return typed


def _case_matters(key: str, spellings: list[str], alone: bool) -> bool:
    """Whether these are codes, as AA and Aa are: genotypes, or short and `alone` in a column."""
    if key in TRUTHS or len({text.casefold() for text in spellings}) > 1:
        return False
    return bool(_GENOTYPE.fullmatch(key) and len(key) > 1) or (alone and len(key) < 3)


def _is_plainly_typed(text: str) -> bool:
    is_narrow = unicodedata.is_normalized("NFKC", text)
    return is_narrow and text in (text.lower(), text.upper(), text.capitalize(), text.title())


def first_seen(items: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The different items in order of appearance, and each item's place among them."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def grouped(keys: Iterable[_Key]) -> dict[_Key, Ints]:
    """The positions of each key, in order of first appearance."""
    positions: dict[_Key, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return {key: np.array(found) for key, found in positions.items()}


def _compact(codes: NDArray[np.integer], size: int) -> tuple[NDArray[np.integer], Ints]:
    """The codes in use, and the codes renumbered to count only those."""
    if len(codes) < size:
        return np.unique(codes, return_inverse=True)
    used = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[codes]
