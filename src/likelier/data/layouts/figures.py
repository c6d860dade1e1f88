"""The figures of every row, read once for the whole table.

Faults are collected, not raised, so that a bad row stops only the outcome that it belongs to.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.data.cells import (
    MISSING_NUMBERS,
    CellError,
    count_decimal,
    looks_numeric,
    quoted,
    text_of,
    to_count,
)
from likelier.data.column import Column, Faults, Parsed
from likelier.data.counts import split_fraction, too_many_events
from likelier.data.formats.grid import is_figure
from likelier.data.table import Table


@dataclass
class Findings:
    """By row: what is wrong, and which columns are empty."""

    faults: Faults = field(default_factory=dict)
    gaps: dict[int, list[str]] = field(default_factory=dict)

    def admit(self, name: str, parsed: Parsed) -> Floats:
        """The values of a column, once its faults and gaps are recorded."""
        for row, fault in parsed.faults.items():
            self.object_to(row, f"in {quoted(name)}, {fault}")
        self.note_gaps(name, np.isnan(parsed.values))
        return parsed.values

    def note_gaps(self, name: str, empty: Bools) -> None:
        for row in empty.nonzero()[0].tolist():
            if name not in self.gaps.setdefault(row, []):
                self.gaps[row].append(name)

    def object_where(self, rows: Bools, fault: str) -> None:
        for row in rows.nonzero()[0].tolist():
            self.object_to(row, fault)

    def object_to(self, row: int, fault: str) -> None:
        earlier = self.faults.get(row)
        if earlier is None:
            self.faults[row] = fault
        elif fault not in earlier:
            self.faults[row] = f"{earlier}; {fault}"


def holds_fractions(column: Column) -> bool:
    """Whether most cells give events and total together, as 12/40."""
    if column.holds_numbers:
        return False
    figures = [text for text in column.texts if is_figure(text)]
    return 2 * sum(not looks_numeric(text) for text in figures) >= max(len(figures), 1)


def arm_counts(
    table: Table, roles: Mapping[str, str], arm: str, findings: Findings
) -> list[Floats]:
    """Events and totals. `arm` ends the names of the roles: "_control", or "" for a lone arm."""
    name = roles["events" + arm]
    if "non_events" + arm in roles:
        other = roles["non_events" + arm]
        events = findings.admit(name, table[name].counts)
        n = events + findings.admit(other, table[other].counts)
        if total := roles.get("n" + arm):
            fault = f"{quoted(name)} and {quoted(other)} do not add up to {quoted(total)}"
            findings.object_where(np.abs(n - table[total].counts.values) > 0, fault)
        return [events, n]
    if "n" + arm in roles:
        total = roles["n" + arm]
        events, n = (findings.admit(each, table[each].counts) for each in (name, total))
        where = f"in {quoted(name)} and {quoted(total)}"
    else:
        events, n = (findings.admit(name, _side(table[name], side)) for side in (0, 1))
        where = f"in {quoted(name)}"
    for row in (events > n).nonzero()[0].tolist():
        findings.object_to(row, f"{where}, {too_many_events(events[row], n[row])}")
    return [events, n]


def _side(column: Column, side: int) -> Parsed:
    def convert(cell: object) -> float:
        if text_of(cell).casefold() in MISSING_NUMBERS:
            return np.nan
        sides = split_fraction(cell)
        if sides is None:
            to_count(cell)  # Says so if the cell is a date or a percentage.
            raise CellError("is not events/total, such as 12/40")
        return to_count(sides[side], count_decimal(sides, column.decimal))

    return column.parse(convert)
