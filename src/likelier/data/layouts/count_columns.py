"""Events and totals from a table's columns, as papers and spreadsheets write them.

Faults are collected, not raised, so that a bad row stops only the outcome that it belongs to.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError
from likelier.core.spelling import mention
from likelier.data.cells import (
    MISSING_NUMBERS,
    CellError,
    count_decimal,
    looks_numeric,
    quoted,
    readings,
    text_of,
    to_count,
)
from likelier.data.column import Column, Faults, Parsed, objects
from likelier.data.counts import narrowed, split_fraction, too_many_events
from likelier.data.formats.grid import is_figure
from likelier.data.layouts.headers import says_percentage
from likelier.data.limits import MAX_COUNT
from likelier.data.table import DataTable

# With no % sign, 12 (24) might also be a mean and its sd, or a percentage and its count.
_BRACKETED = re.compile(r"(.*\d) ?[(\[] ?(?:< ?)?(\d{1,3}(?:[.,]\d+)?) ?[)\]][*†‡§¶]*")
# Three effective counts with one decimal each can miss their sum by this much.
_ROUNDING = 0.151


@dataclass
class Findings:
    """By row: what is wrong, which columns are empty, and what else may put a fault right."""

    faults: Faults = field(default_factory=dict)
    gaps: dict[int, list[str]] = field(default_factory=dict)
    advice: dict[int, str] = field(default_factory=dict)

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


def read_counts(table: DataTable, name: str) -> Ints:
    """A complete column of numbers of patients."""
    _refuse_percentages(table, name)
    return table.counts(name)


def events_and_totals(table: DataTable, roles: Mapping[str, str]) -> tuple[Floats, Floats]:
    """`arm_counts` of a lone arm, stopping at any fault or gap."""
    findings = Findings()
    events, n = arm_counts(table, roles, "", findings)
    if faults := dict.fromkeys(findings.gaps, "a count is missing") | findings.faults:
        raise table.error(faults)
    return events, n


def arm_counts(
    table: DataTable,
    roles: Mapping[str, str],
    arm: str,
    findings: Findings,
    effective: Bools | None = None,
) -> tuple[Floats, Floats]:
    """Events and totals. `arm` ends the names of the roles: "_control", or "" for a lone arm.

    They must be whole, but for the rows that hold `effective` counts.
    """
    name, other, total = roles["events" + arm], roles.get("non_events" + arm), roles.get("n" + arm)
    if other:
        columns = [_Counted(table, each, findings, effective) for each in (name, other)]
        events, n = columns[0].values, columns[0].values + columns[1].values
        if total:
            stated = _allowing(effective, table[total].counts, table[total]).values
            fault = f"{quoted(name)} and {quoted(other)} do not add up to {quoted(total)}"
            findings.object_where(np.abs(n - stated) > _ROUNDING, fault)
    elif total:
        columns = [_Counted(table, each, findings, effective) for each in (name, total)]
        events, n = columns[0].values, columns[1].values
    else:
        columns, cells = [], table[name]
        events, n = (
            findings.admit(name, _allowing(effective, _side(cells, side), cells, side))
            for side in (0, 1)
        )
    where = " and ".join(quoted(each) for each in (name, total) if each)
    for row in (events > n).nonzero()[0].tolist():
        findings.object_to(row, f"in {where}, {too_many_events(events[row], n[row])}")
    for column in columns:
        column.check_brackets(n)
    return events, n


def effective_rows(
    table: DataTable,
    roles: Mapping[str, str],
    arms: Sequence[str],
    clustered: Bools,
    findings: Findings,
) -> Bools:
    """The rows whose fractions are effective counts, and no percentage, time or slip.

    Dividing by a design effect leaves fractions in the events and the totals alike. Unless the rows
    are known to be `clustered`, some other row must show that these columns do hold counts.
    """
    cells: list[tuple[Column, int | None]] = []
    for arm in arms:
        events, total = (roles.get(role + arm) for role in ("events", "n"))
        if events is None:
            return np.zeros(len(table), bool)
        total = total or roles.get("non_events" + arm)
        pair = [(events, None), (total, None)] if total else [(events, 0), (events, 1)]
        cells += [(table[name], side) for name, side in pair]
    if not any(_may_have_fractions(column) for column, _ in cells):
        return np.zeros(len(table), bool)
    values = np.array([_decimals(*each) for each in cells])
    is_fraction = values % 1 > 0
    in_events = is_fraction[::2].any(axis=0) | (values[::2] == 0).all(axis=0)
    rows = is_fraction[1::2].any(axis=0) & (in_events | clustered)
    if (rows | np.isnan(values).any(axis=0)).all():
        rows &= clustered
    # 94.937 may be 94,937, but then the events beside it are seldom thousands as well.
    is_plain = np.array([_decimals(*each, unless_thousands=True) for each in cells]) % 1 > 0
    is_sure = is_plain.any(axis=0) | clustered
    is_open = ~is_sure & (is_fraction | (values == 0)).all(axis=0) & is_fraction[::2].any(axis=0)
    advice = (
        f"if these are a cluster trial's effective counts, give {mention('effective_counts', True)}"
    )
    findings.object_where(
        is_open,
        f"the counts have decimals, or marks for thousands; leave such marks out, or {advice}",
    )
    findings.advice |= dict.fromkeys(np.flatnonzero(is_plain.any(axis=0) & ~rows).tolist(), advice)
    return rows & is_sure


def _may_have_fractions(column: Column) -> bool:
    if column.holds_numbers:
        return bool((column.cells % 1 > 0).any()) if column.cells.dtype.kind == "f" else False
    return any("." in text or "," in text for text in column.texts)


def _decimals(column: Column, side: int | None, unless_thousands: bool = False) -> Floats:
    """The cells, or one side of each, under the file's decimal mark; NaN for any other."""

    def convert(cell: object) -> float:
        text = text_of(cell) if side is None else (split_fraction(cell) or ("", ""))[side]
        found = readings(text)
        is_text = isinstance(cell, str)
        if unless_thousands and is_text and len(found) > 1 and not column.decimal.stated:
            return np.nan
        value = found.get(column.decimal.mark if is_text else ".", min(found.values(), default=-1))
        return value if 0 <= value <= MAX_COUNT else np.nan

    return column.parse(convert).values


def _allowing(
    effective: Bools | None, counts: Parsed, column: Column, side: int | None = None
) -> Parsed:
    """The counts, with the fractions that these rows hold."""
    if effective is None or not effective.any():
        return counts
    decimals = _decimals(column, side)
    taken = effective & (decimals % 1 > 0)
    faults = {row: fault for row, fault in counts.faults.items() if not taken[row]}
    return Parsed(np.where(taken, decimals, counts.values), faults)


class _Counted:
    """A column of counts, any of which may have a number in brackets after it."""

    def __init__(
        self, table: DataTable, name: str, findings: Findings, effective: Bools | None
    ) -> None:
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
        self.values = findings.admit(name, _allowing(effective, column.counts, column))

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


def _refuse_percentages(table: DataTable, name: str) -> None:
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
