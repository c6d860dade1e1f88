"""Tables with a row per study: counts of one or two arms, or estimates."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.layouts.assembly import Assembly, Item
from likelier.data.layouts.estimates import EstimateColumns
from likelier.data.layouts.figures import arm_counts
from likelier.data.layouts.roles import Roles
from likelier.data.studies import Estimates, StudyData
from likelier.data.table import Table
from likelier.data.totals import says_total, total_note


def study_counts(assembly: Assembly) -> Floats:
    """A line for each row: events and total, of the treatment and then the control if two arms."""
    arms = ("",) if "events" in assembly.roles else ("_treatment", "_control")
    table, roles, findings = assembly.table, assembly.roles, assembly.findings
    return np.array([x for arm in arms for x in arm_counts(table, roles, arm, findings)]).T


def read_counts(table: Table, roles: Roles, options: Mapping[str, Any]) -> list[Item]:
    single = "events" in roles
    row = "outcome" if "outcome" in roles and "study" not in roles else "study"
    assembly = Assembly(table, roles, options, "single arms" if single else f"a row per {row}")
    counts = study_counts(assembly)

    def build(rows: Ints, outcome: str | None) -> StudyData:
        notes: list[Note] = []
        rows = assembly.usable(rows[assembly.without_totals(rows, counts[rows], notes)], notes)
        if single and "events" not in options:
            _refuse_hidden_arms(assembly, rows)
        return assembly.counted(rows, counts[rows], notes, outcome=outcome)

    return assembly.each_outcome(build)


def _refuse_hidden_arms(assembly: Assembly, rows: Ints) -> None:
    """Rows that come in pairs are likely the arms of trials, whose arm column went unnoticed."""
    times = Counter(assembly.labels[row] for row in rows.tolist())
    if "" not in times and min(times.values()) > 1:
        raise DataError(
            f"{assembly.table.source}: every study has several rows. If they are its arms, give "
            "--arm and --control; if they are separate single arms, name the column with --events."
        )


def read_estimates(table: Table, roles: Roles, options: Mapping[str, Any]) -> list[Item]:
    assembly = Assembly(table, roles, options, "estimates")
    columns = EstimateColumns(table, roles, options, assembly.findings)
    assembly.reading = replace(assembly.reading, remarks=tuple(columns.remarks))
    figures = np.array([columns.estimates, columns.standard_errors]).T

    def build(rows: Ints, outcome: str | None) -> StudyData:
        assembly.check_studies(len(rows))
        totals = _pooled_rows(assembly.labels, rows.tolist())
        notes = [total_note(table.rows[row], assembly.labels[row]) for row in totals]
        rows = assembly.usable(np.setdiff1d(rows, totals) if totals else rows, notes)
        if len(lopsided := rows[columns.lopsided[rows]]):
            message = (
                f"In {table.row_list(lopsided)} the estimate is far from the middle of its "
                "interval. Check for a slip, and that --estimate-is gives the right scale."
            )
            notes.append(Note("lopsided-interval", message))
        return Estimates(
            estimates=columns.estimates[rows],
            standard_errors=columns.standard_errors[rows],
            ratio=columns.ratio,
            outcome=outcome,
            **assembly.fields(rows, figures[rows], notes),
        )

    return assembly.each_outcome(build)


def _pooled_rows(labels: list[str], rows: list[int]) -> list[int]:
    """A pooled estimate is no sum, so its label has to do. At the top, TOTAL is a trial's name."""
    candidates = rows[1:] if labels[rows[0]].isupper() else rows
    totals = [row for row in candidates if says_total(labels[row])]
    return totals if len(totals) < len(rows) else totals[1:]
