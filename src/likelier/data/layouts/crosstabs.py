"""Cross-tabulations written out a row per cell, which must not pass for a row per patient."""

from collections.abc import Iterable

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import DataError
from likelier.data.cells import quoted
from likelier.data.layouts import headers
from likelier.data.layouts.roles import first_of
from likelier.data.table import Table
from likelier.data.totals import says_total


def refuse_frequencies(
    table: Table, used: Iterable[str], option: str, once_each: bool = False
) -> None:
    """Stop if an unused column of counts stands beside one row for each combination of levels.

    `once_each` says that the caller has found as much in the columns that it uses.
    """
    name = first_of(table, headers.FREQUENCY, used)
    if name and (once_each or _is_crossed(table, [x for x in table.variables if x != name])):
        raise DataError(
            f"{table.source}: each row seems to stand for the number of patients in "
            f"{quoted(name)}. If so, give {option} {quoted(name)}; if not, rename that column."
        )


def _is_crossed(table: Table, names: list[str]) -> bool:
    """Whether no row repeats, and the rows hold most combinations of these columns' values."""
    combinations = 1
    for name in names:
        combinations *= len(table[name].distinct[0])
        # Stop early: listing the distinct values of many measurements is slow and bulky.
        if combinations >= 2 * len(table):
            return False
    rows = zip(*(table[name].distinct[1].tolist() for name in names), strict=True)
    return combinations >= len(table) and len(set(rows)) == len(table)


def margin_rows(table: Table, counts: Floats) -> Bools:
    """The rows of totals and subtotals; `counts` has a line for each row.

    Total can be a level too, as of a knee replacement. The rows so labelled are margins only if
    together they count everyone a whole number of times.
    """
    columns = [c for c in table.columns.values() if not c.is_numeric and len(c.texts) > 2]
    labelled = [rows for column in columns if (rows := column.where(_names_margin)).any()]
    margins = np.zeros(len(table), bool)
    everyone = counts[~np.logical_or.reduce([margins, *labelled])].sum(axis=0)
    for rows in labelled:
        total = counts[rows].sum(axis=0)
        times = total.sum() // max(everyone.sum(), 1)
        if times and np.array_equal(total, times * everyone):
            margins |= rows
    return margins


def _names_margin(label: str) -> bool:
    return says_total(label) or label.casefold() == "all"
