"""A table of named columns, with typed access and messages that point into the user's file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, FaultyCells
from likelier.core.notes import Note
from likelier.core.spelling import mention, mentioned
from likelier.core.words import listed
from likelier.data.cells import name_key, quoted, text_of
from likelier.data.column import Column, Parsed
from likelier.data.levels import Factor, Levels, YesNo, factor_of
from likelier.data.missing_codes import MissingCodes
from likelier.data.options import Missing

_MOST_FAULTS_SHOWN = 50
# What row names are called once R, readr or pandas has written them out and read them back.
_ROW_NAMES = re.compile(r"\(column 1\)|Unnamed: 0|\.\.\.1|row\.?names")
FILL_OR_DROP = (
    f"Fill in what is missing, or leave those rows out with {mention('missing', 'drop')}."
)


@dataclass(frozen=True, eq=False)
class DataTable:
    """Columns as they were found. `rows` numbers the rows as the user's own program shows them.

    Methods take a column's name in any case and spacing, and positions that count from 0.
    """

    source: str
    columns: Mapping[str, Column]
    rows: Ints
    notes: tuple[Note, ...] = ()
    whole: "DataTable | None" = None  # where this is one kind of outcome's part of a sheet

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name_key(name) in self.names_by_key

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.find(name)]

    def __repr__(self) -> str:
        return f"<Table of {self.source}: {len(self):,} rows; {listed(self.names)}>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def variables(self) -> list[str]:
        """The columns that hold data, and do not just name the rows."""
        named = (name for name, column in self.columns.items() if not column.index)
        return [name for name in named if not _ROW_NAMES.fullmatch(name)]

    @cached_property
    def names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(name_key(name), []).append(name)
        return names

    def find(self, name: str) -> str:
        """The header that `name` refers to."""
        if name in self.columns:
            return name
        found = self.names_by_key.get(name_key(str(name)), [])
        if len(found) == 1:
            return found[0]
        if found:
            raise DataError(
                f"{self.source}: {quoted(name)} could be {' or '.join(map(quoted, found))}. "
                "Give the name exactly, or rename one of them.",
                candidates=found,
            )
        message = f"{self.source} has no column {quoted(name)}. {self.column_list()}"
        raise DataError(message, candidates=self.columns)

    def column_list(self) -> str:
        return f"Its columns are {listed([quoted(name) for name in self.columns], 60)}."

    def is_numeric(self, name: str) -> bool:
        """Whether the column was meant as numbers; `numbers` then objects to any stray text."""
        return self[name].is_numeric

    def numbers(self, name: str, allow_missing: bool = False) -> Floats:
        """Finite numbers, or NaN where allowed. They may be the caller's own array: read only."""
        return self._checked(name, self[name].numbers, allow_missing)

    def counts(self, name: str) -> Ints:
        return self._checked(name, self[name].counts, allow_missing=False).astype(np.int64)

    def labels(self, name: str) -> list[str]:
        """The cells as text, just as written: 007 and NA stay what they are."""
        return self[name].labels()

    def factor(self, name: str) -> Factor:
        """The levels present: in the data's own order, else by their numbers and the alphabet."""
        return factor_of(self.complete([name])[name], self.where(name))

    def yes_no(self, name: str, event: Levels = None, non_event: Levels = None) -> YesNo:
        """A response. Unless it is 0/1, true/false or yes/no, `event` must name the level."""
        column = self.complete([name])[name]
        return factor_of(column, self.where(name), fold_case=True).yes_no(event, non_event)

    def with_blanks(self, name: str, blank: str | None, event: Levels = None) -> "DataTable":
        """The table, once it is settled whether a response's empty cells are "no" or "missing".

        A flag holds only events and blanks. Dropping its blanks would leave a risk of 100%.
        """
        column = self[name]
        if blank == "no":
            flag = replace(column, blank_is_level=True)
            return replace(self, columns={**self.columns, self.find(name): flag})
        if blank or not column.missing.any() or "" not in column.texts:
            return self
        seen = factor_of(column.take(np.flatnonzero(~column.missing)), self.where(name), True)
        if seen.are_all_events(event):
            raise DataError(
                f"{seen.where} holds only {seen.tally()} and {column.where(''.__eq__).sum():,} "
                f"empty cells. If an empty cell means no event, give {mention('blank', 'no')}; "
                f"if it means not known, give {mention('blank', 'missing')}.",
                candidates=("no", "missing"),
            )
        return self

    def with_each(self, change: Callable[[Column], Column]) -> "DataTable":
        return replace(self, columns={name: change(x) for name, x in self.columns.items()})

    def with_missing_codes(self, declared: MissingCodes) -> "DataTable":
        """The table with these codes missing, and on its guard against any others."""
        columns = {}
        for name, column in self.columns.items():
            if own := declared.of(name):
                column = column.without_codes(own)
            columns[name] = replace(column, screened=not declared.complete)
        return replace(self, columns=columns)

    def complete(self, names: Iterable[str], missing: Missing | None = None) -> "DataTable":
        """The table with no missing value in these columns: by stopping, or by dropping rows."""
        gaps = {self.find(name): self[name].missing for name in names}
        gaps = {name: rows for name, rows in gaps.items() if rows.any()}
        if not gaps:
            return self
        where = "; ".join(
            f"{quoted(name)} in {self.row_list(np.flatnonzero(rows))}"
            for name, rows in gaps.items()
        )
        if missing != "drop":
            raise DataError(
                f"{self.source} has missing values: {where}. {FILL_OR_DROP}",
                cells=[self.cells_at(np.flatnonzero(rows), name) for name, rows in gaps.items()],
            )
        kept = self.take(~np.logical_or.reduce(list(gaps.values())))
        if not len(kept):
            raise DataError(f"{self.source} has no complete row. Missing are {where}.")
        message = f"Used {len(kept):,} of {len(self):,} rows; the rest lack a value: {where}."
        return kept.noted(Note("rows-dropped", message))

    def take(self, positions: Ints | Bools) -> "DataTable":
        """The rows at these positions, or where a mask is true."""
        chosen = np.asarray(positions)
        index = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        columns = {name: column.take(index) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[index])

    def groups(self, name: str) -> dict[str, Ints]:
        """The positions of each label's rows, in order of first appearance."""
        groups = self[name].groups()
        if "" in groups:
            blanks = dict.fromkeys(groups[""].tolist(), "the cell is empty")
            raise self.error(blanks, name, "Every row must say which group it belongs to.")
        return groups

    def split(self, name: str) -> dict[str, "DataTable"]:
        """A table for each label in a column, in order of first appearance."""
        return {label: self.take(rows) for label, rows in self.groups(name).items()}

    def noted(self, *notes: Note) -> "DataTable":
        return replace(self, notes=self.notes + notes)

    def where(self, name: str) -> str:
        return f"{self.source}, column {quoted(self.find(name))}"

    def row_list(self, positions: Ints | list[int]) -> str:
        """Such as "rows 3, 7", for a message."""
        rows = np.unique(self.rows[positions])  # a file's row of several arms is several here
        more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
        return f"row{'s' if len(rows) > 1 else ''} {', '.join(map(str, rows[:10]))}{more}"

    def cells_at(self, positions: Ints | list[int], column: str | None = None) -> FaultyCells:
        """For an error to carry: as many as its message would list."""
        rows = self.rows[positions[:_MOST_FAULTS_SHOWN]].tolist()
        return FaultyCells(self.source, rows, column and self.find(column))

    def error(
        self, faults: Mapping[int, str], column: str | None = None, remedy: str = ""
    ) -> DataError:
        """An error that lists what is wrong with the rows at these positions."""
        where = self.source if column is None else self.where(column)
        # Rows that share a piece of advice share a line.
        alike: dict[int | str, list[int]] = {}
        advice = {fault for fault in set(faults.values()) if mentioned(fault)}
        for row in sorted(faults):
            alike.setdefault(faults[row] if faults[row] in advice else row, []).append(row)
        shown = list(alike.values())[:_MOST_FAULTS_SHOWN]
        # The arms of one row of a file may have the same fault.
        lines = [*dict.fromkeys(f"{self.row_list(rows)}: {faults[rows[0]]}" for rows in shown)]
        # A fault that is said of a whole row may still name the columns that it lies in.
        by_column: dict[str | None, list[int]] = {}
        for row in sorted(faults)[:_MOST_FAULTS_SHOWN]:
            candidates = () if column else self.columns
            named: list[str | None] = [x for x in candidates if quoted(x) in faults[row]]
            for name in named or [column]:
                by_column.setdefault(name, []).append(row)
        cells = [self.cells_at(rows, name) for name, rows in by_column.items()]
        more = len(faults) - sum(map(len, shown))
        if len(lines) == 1 and not more:
            stop = "" if lines[0].endswith((".", "?")) else "."
            return DataError(f"{where}, {lines[0]}{stop} {remedy}".rstrip(), cells=cells)
        if more:
            lines.append(f"and {more:,} more rows")
        message = "\n  ".join([f"{where}:", *lines]) + (remedy and f"\n{remedy}")
        return DataError(message, cells=cells)

    def _checked(self, name: str, parsed: Parsed, allow_missing: bool) -> Floats:
        if parsed.faults:
            raise self.error(parsed.faults, name)
        if not allow_missing and len(gaps := np.flatnonzero(np.isnan(parsed.values))):
            raise DataError(
                f"{self.where(name)} has missing values in {self.row_list(gaps)}. {FILL_OR_DROP}",
                cells=[self.cells_at(gaps, name)],
            )
        return parsed.values


def distinct_names(headers: Iterable[object]) -> list[str]:
    """The headers as text. One that is empty or repeated gets its column's number."""
    names = [text_of(header) for header in headers]
    times = Counter(names)
    return [
        f"{name} (column {number})".lstrip() if times[name] > 1 or not name else name
        for number, name in enumerate(names, 1)
    ]
