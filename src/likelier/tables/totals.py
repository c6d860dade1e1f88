"""Rows that add up other rows, and so must not be counted again."""

import re

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.notes import Note
from likelier.tables.cells import quoted, text_of
from likelier.tables.table import Table

_WORDS = r"(?:grand |sub[- ]?)?(?:totals?|totale|totaal)|overall|sum|summe|gesamt|pooled|combined"
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_WORDS}|all|summary)\b|^\W*$", re.IGNORECASE)
_SAYS_TOTAL = re.compile(
    rf"\W*(?:{_WORDS}|all (?:studies|trials))(?: \(95% CI\)| events)?\W*", re.IGNORECASE
)


def mentions_total(label: str) -> bool:
    """Whether a row so labelled could be a total: "Total hip 2019" could, as could no label."""
    return bool(_MENTIONS_TOTAL.search(label))


def says_total(label: str) -> bool:
    """Whether the label says total and nothing else."""
    return bool(_SAYS_TOTAL.fullmatch(label))


def total_note(row: int, label: str) -> Note:
    named = f" ({quoted(label)})" if label else ""
    return Note("total-row", f"Left out row {row}{named}: it is the total of other rows.")


def summing_rows(counts: Floats, labels: list[str]) -> tuple[list[int], list[int]]:
    """The total rows, and the rows that have a total's counts under an ordinary label.

    `counts` has a row per study. A total sums the rows from the top or from the last subtotal;
    one that says so may also stand above its rows, or repeat a single row.
    """
    rows = counts.tolist()
    zero = [0.0] * counts.shape[1]
    overall, part, in_overall, in_part = zero, zero, 0, 0
    totals, suspects = [], []
    for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
        summed = in_part if row == part else in_overall if row == overall else 0
        if summed and (says_total(label) or (summed > 1 and mentions_total(label))):
            totals.append(index)
            part, in_part = zero, 0
            continue
        if summed > 1 and any(row):
            suspects.append(index)
        overall = [a + b for a, b in zip(overall, row, strict=True)]
        part = [a + b for a, b in zip(part, row, strict=True)]
        in_overall, in_part = in_overall + 1, in_part + 1
    if in_overall > 2 and [2 * x for x in rows[0]] == overall and says_total(labels[0]):
        totals.insert(0, 0)
    return totals, suspects


def without_final_total(table: Table) -> Table:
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
