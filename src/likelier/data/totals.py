"""Rows that add up other rows, and so must not be counted again."""

import re
from collections.abc import Iterable
from math import isnan
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.cells import quoted, text_of
from likelier.data.table import DataTable

_WORDS = r"(?:grand |sub[- ]?)?(?:totals?|totale|totaal)|overall|sum|summe|gesamt|pooled|combined"
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_WORDS}|all|summary)\b|^\W*$", re.IGNORECASE)
_POOLED = (
    rf"(?:{_WORDS}|summary|all (?:studies|trials)|[RFE]E model|(?:random|fixed|common)[- ]effects?)"
    r"(?: (?:events|effect|estimate|result|model|OR|RR|HR|odds ratio|risk ratio))*"
)
# metan puts its method before the word, and most programs put details in brackets after it.
_DETAILED = rf"(?:(?:M-H|I-V|D\+L) )?{_POOLED}(?: ?\(.*\))?"
_SAYS_TOTAL = re.compile(rf"\W*(?:{_DETAILED}|sub[- ]?total\b.*)\W*", re.IGNORECASE)
_EVERYONE = re.compile(r"(?:all|both)(?: (?:patients|participants|arms|groups))?", re.IGNORECASE)
_YEAR = re.compile(r"(?<![.,\d])(?:19|20)\d\d[a-z]?\W*$")
TRIAL = "TOTAL"  # several trials have this name, so the label alone leaves no row out
REMEDY = "Delete the row, or, if it is a study, add its year to the label."


def mentions_total(label: str) -> bool:
    """Whether a row so labelled could be a total: "Total hip 2019" could, as could no label."""
    return bool(_MENTIONS_TOTAL.search(label))


def says_total(label: str) -> bool:
    """Whether the label names a total and no study: "Overall (I² = 0%)", not "TOTAL (2015)"."""
    return bool(_SAYS_TOTAL.fullmatch(label)) and not _YEAR.search(label)


def unclear_total(table: DataTable, row: int) -> DataError:
    """Where no sum can tell."""
    return table.error({row: f"{quoted(TRIAL)} may be a total, or a trial's name"}, remedy=REMEDY)


def total_note(row: int, label: str) -> Note:
    named = f" ({quoted(label)})" if label else ""
    return Note("total-row", f"Left out row {row}{named}: it is the total of other rows.")


def summing_rows(figures: Floats, labels: list[str]) -> tuple[list[int], list[int]]:
    """The total rows, and the rows that have a total's counts under an ordinary label.

    A total sums two or more rows, from the top or from the last subtotal. One that says so may
    also repeat a single row, leave cells empty (NaN), or stand above all the rows.
    """
    is_running_sum = np.nancumsum(figures, axis=0)[1:-1] == figures[2:]
    if not is_running_sum.all(axis=1).any() and not any(map(says_total, labels)):
        return [], []
    counts = figures.tolist()
    zero = [0.0] * len(counts[0])
    overall, part, closed = _Sum(zero), _Sum(zero), _Sum(zero)
    totals: list[int] = []
    suspects: list[int] = []
    for index, (row, label) in enumerate(zip(counts, labels, strict=True)):
        if says_total(label) and any(s.rows and s.fits(row) for s in (part, overall, closed)):
            totals.append(index)
        elif any(s.rows > 1 and s.counts == row for s in (part, overall)):
            (totals if mentions_total(label) else suspects).append(index)
        if totals[-1:] == [index]:
            part, closed = _Sum(zero), part if part.rows else closed
        else:
            overall, part = overall.plus(row), part.plus(row)
    if overall.rows > 2 and says_total(labels[0]) and overall.fits([2 * x for x in counts[0]]):
        totals.insert(0, 0)
    return totals, suspects


class _Sum(NamedTuple):
    counts: list[float]
    rows: int = 0

    def plus(self, row: list[float]) -> "_Sum":
        counts = [a if isnan(b) else a + b for a, b in zip(self.counts, row, strict=True)]
        return _Sum(counts, self.rows + 1)

    def fits(self, row: list[float]) -> bool:
        return all(a == b or isnan(b) for a, b in zip(self.counts, row, strict=True))


def margin_rows(table: DataTable, counts: Floats, names: Iterable[str] | None = None) -> Bools:
    """The rows that are a cross-tabulation's totals, by their label in these columns or in any.

    `counts` has a line for each row. Total can be a level too, as of a knee replacement, so the
    rows so labelled are margins only if together they count everyone a whole number of times.
    """
    columns = [table[name] for name in (table.names if names is None else names)]
    columns = [c for c in columns if not c.is_numeric and len(c.texts) > 2]
    labelled = [rows for column in columns if (rows := column.where(names_margin)).any()]
    margins = np.zeros(len(table), bool)
    everyone = np.nansum(counts[~np.logical_or.reduce([margins, *labelled])], axis=0)
    for rows in labelled:
        total = np.nansum(counts[rows], axis=0)
        times = total.sum() // max(everyone.sum(), 1)
        if times and np.array_equal(total, times * everyone):
            margins |= rows
    return margins


def without_margins(table: DataTable, margins: Bools) -> DataTable:
    if not margins.any():
        return table
    message = f"Left out {table.row_list(np.flatnonzero(margins))}: the total of other rows."
    return table.take(~margins).noted(Note("total-row", message))


def names_margin(label: str) -> bool:
    return says_total(label) or bool(_EVERYONE.fullmatch(label))


def without_final_total(table: DataTable) -> DataTable:
    """The table less its last row, if that says "Total" and its figures are the columns' sums."""
    last = {name: text_of(column.cell(len(table) - 1)) for name, column in table.columns.items()}
    texts = {name: text for name, text in last.items() if text}
    label = next(iter(texts.values()), "")
    if len(table) < 3 or not says_total(label):
        return table
    columns = [table[name] for name in list(texts)[1:]]
    sums = [_ends_in_sum(c.numbers.values) or _ends_in_sum(c.counts.values) for c in columns]
    if not sums or not all(sums):
        return table
    return table.take(np.arange(len(table) - 1)).noted(total_note(table.rows[-1], label))


def _ends_in_sum(values: Floats) -> bool:
    return bool(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6))
