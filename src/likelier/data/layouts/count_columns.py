"""Events and totals from a table's columns, as papers and spreadsheets write them.

Faults are collected, not raised, so that a bad row stops only the outcome that it belongs to.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError
from likelier.data.cells import (
    MISSING_NUMBERS,
    CellError,
    count_decimal,
    looks_numeric,
    quoted,
    text_of,
    to_count,
)
from likelier.data.column import Column, Faults, Parsed, objects
from likelier.data.counts import narrowed, split_fraction, too_many_events
from likelier.data.formats.grid import is_figure
from likelier.data.layouts.headers import says_percentage
from likelier.data.table import Table

# With no % sign, 12 (24) might also be a mean and its sd, or a percentage and its count.
_BRACKETED = re.compile(r"(.*\d) ?[(\[] ?(?:< ?)?(\d{1,3}(?:[.,]\d+)?) ?[)\]][*†‡§¶]*")


@dataclass
class Findings:
    """By row: what is wrong, and which columns are empty."""

    faults: Faults = field(default_factory=dict)
    gaps: dict[int, list[str]] = field(default_factory=dict)

    def admit(self, name: str, parsed: Parsed, required: bool = True) -> Floats:
        """The values of a column, once its faults, and its gaps if `required`, are recorded."""
        for row, fault in parsed.faults.items():
            self.object_to(row, f"in {quoted(name)}, {fault}")
        for row in np.isnan(parsed.values).nonzero()[0].tolist() if required else ():
            if name not in self.gaps.setdefault(row, []):
                self.gaps[row].append(name)
        return parsed.values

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


def read_counts(table: Table, name: str) -> Ints:
    """A complete column of numbers of patients."""
    _refuse_percentages(table, name)
    return table.counts(name)


def events_and_totals(table: Table, roles: Mapping[str, str]) -> tuple[Floats, Floats]:
    """`arm_counts` of a lone arm, stopping at any fault or gap."""
    findings = Findings()
    events, n = arm_counts(table, roles, "", findings)
    if faults := dict.fromkeys(findings.gaps, "a count is missing") | findings.faults:
        raise table.error(faults)
    return events, n


def arm_counts(
    table: Table, roles: Mapping[str, str], arm: str, findings: Findings
) -> tuple[Floats, Floats]:
    """Events and totals. `arm` ends the names of the roles: "_control", or "" for a lone arm."""
    name, other, total = roles["events" + arm], roles.get("non_events" + arm), roles.get("n" + arm)
    if other:
        columns = [_Counted(table, each, findings) for each in (name, other)]
        events, n = columns[0].values, columns[0].values + columns[1].values
        if total:
            fault = f"{quoted(name)} and {quoted(other)} do not add up to {quoted(total)}"
            findings.object_where(np.abs(n - table[total].counts.values) > 0, fault)
    elif total:
        columns = [_Counted(table, each, findings) for each in (name, total)]
        events, n = columns[0].values, columns[1].values
    else:
        columns = []
        events, n = (findings.admit(name, _side(table[name], side)) for side in (0, 1))
    where = " and ".join(quoted(each) for each in (name, total) if each)
    for row in (events > n).nonzero()[0].tolist():
        findings.object_to(row, f"in {where}, {too_many_events(events[row], n[row])}")
    for column in columns:
        column.check_brackets(n)
    return events, n


class _Counted:
    """A column of counts, any of which may have a number in brackets after it."""

    def __init__(self, table: Table, name: str, findings: Findings) -> None:
        _refuse_percentages(table, name)
        self._name, self._findings = name, findings
        self._column = column = table[name]
        self._brackets: Floats | None = None
        texts = [] if column.holds_numbers else column.texts
        found = [_BRACKETED.fullmatch(narrowed(text)) for text in texts]
        if any(found):
            cells, codes = column.distinct
            brackets = [float(x[2].replace(",", ".")) if x else np.nan for x in found]
            self._brackets = np.array(brackets)[codes]
            bare = [x[1] if x else cell for x, cell in zip(found, cells, strict=True)]
            column = replace(column, cells=objects(bare), codes=codes)
        self.values = findings.admit(name, column.counts)

    def check_brackets(self, n: Floats) -> None:
        """Each must be the count's percentage of `n`, however rounded, or `n` itself."""
        if self._brackets is None:
            return
        percentages = 100 * self.values / np.maximum(n, 1)
        wrong = (np.abs(percentages - self._brackets) >= 1) & (self._brackets != n)
        for row in wrong.nonzero()[0].tolist():
            self._findings.object_to(
                row,
                f"in {quoted(self._name)}, {quoted(self._column.cell(row))} is not a count and its "
                f"percentage, as {self.values[row]:.0f} of {n[row]:.0f} is {percentages[row]:.3g}%;"
                " check the total, or give the count alone",
            )


def _refuse_percentages(table: Table, name: str) -> None:
    """Stop at plain numbers under a header that calls them percentages or rates.

    They are not converted: 20% of 400 is anything from 78 to 81, and is often a share of fewer
    patients than the total, or a Kaplan-Meier estimate.
    """
    column = table[name]
    if not says_percentage(f"{name} {column.unit}"):
        return
    if any(narrowed(text).rstrip("*†‡§¶").endswith((")", "]")) for text in column.texts):
        return
    if not (column.counts.values > 100).any():
        raise DataError(
            f"{table.where(name)} seems by its header to hold percentages or rates, and numbers of "
            "patients are needed. Give the counts, or work them out in a new column (percentage × "
            "total / 100, rounded). If these are counts already, rename the column."
        )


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
