"""The rest of the table that studies were read from, for a forest plot to show or sort by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError
from likelier.data.cells import MISSING_LEVELS
from likelier.data.column import Column
from likelier.data.table import DataTable
from likelier.results.charts import StudyColumn

_FIRST_ROWS = 1_000  # of patients, in which nearly any column that is their own will show it


@dataclass(frozen=True, eq=False)
class StudyColumns:
    """Nothing is interpreted until it is asked for. `rows` lists each study's rows in `table`."""

    table: DataTable | None = None
    rows: Sequence[Sequence[int]] = field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        return self.table is not None and name in self.table

    def find(self, name: str) -> StudyColumn:
        """Where a study's rows differ, as its arms' doses may, it has each of their values."""
        if self.table is None:
            raise DataError(f"These studies come from no table, so there is no column {name!r}.")
        column = self.table[name]
        # A question mark or a dash is kept: either may be a judgement of the risk of bias.
        cells, missing = column.labels(), column.where(lambda x: x.casefold() in MISSING_LEVELS)
        values = column.numbers.values if column.is_numeric else np.full(len(cells), math.nan)
        given = [[row for row in rows if not missing[row]] for rows in self.rows]
        return StudyColumn(
            self.table.find(name),
            [" / ".join(dict.fromkeys(cells[row] for row in rows)) for rows in given],
            [float(values[rows[0]]) if rows else math.nan for rows in given],
        )

    def take(self, studies: Ints) -> "StudyColumns":
        return replace(self, rows=[self.rows[study] for study in studies]) if self.rows else self

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the rows of every other outcome, which each worker would be sent again."""
        if self.table is None:
            return StudyColumns, ()
        places = count()
        own = self.table.take(np.array(list(chain(*self.rows)), np.int64))
        return StudyColumns, (
            replace(own, whole=None),
            [[next(places) for _ in rows] for rows in self.rows],
        )


def of_patients(table: DataTable, study: Ints, leaders: Ints) -> StudyColumns:
    """Only the columns that are the same throughout each study, so that no patient's are kept.

    `study` is each row's study, and `leaders` each study's first row.
    """
    firsts, head = leaders[study], np.arange(min(len(table), _FIRST_ROWS))

    def is_constant(column: Column) -> bool:
        codes = column.distinct[1]
        return bool((codes == codes[firsts[: len(codes)]]).all())

    kept = {
        name: column
        for name, column in table.columns.items()
        if is_constant(column.take(head)) and is_constant(column)
    }
    source = f"{table.source}, apart from the columns that vary within a study,"
    own = replace(table, source=source, columns=kept).take(leaders)
    return StudyColumns(own, [[row] for row in range(len(leaders))])
