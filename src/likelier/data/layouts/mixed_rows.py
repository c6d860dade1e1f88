"""Tables with a row per study, in which some studies give counts and others only an estimate."""

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError
from likelier.core.measures import RISK_CONTRASTS, RISK_DIFFERENCE
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.cells import name_key
from likelier.data.conditions import Selection
from likelier.data.layouts.assembly import Assembly, Item
from likelier.data.layouts.count_columns import Findings
from likelier.data.layouts.roles import (
    ESTIMATE_ROLES,
    TWO_ARM_ROLES,
    Roles,
    estimate_roles,
    two_arm_roles,
)
from likelier.data.layouts.shared_controls import without_shared_arms
from likelier.data.layouts.study_rows import EstimateColumns, split_interval
from likelier.data.layouts.written_once import filled_down
from likelier.data.options import StudyOptions
from likelier.data.studies import Estimates, Studies
from likelier.data.studies.mixed import CountsAndEstimates, recast
from likelier.data.table import DataTable


def mixed_roles(
    table: DataTable, named: Roles, options: StudyOptions
) -> tuple[DataTable, Roles] | None:
    """The table and its columns of figures, if some rows need their counts and some an estimate."""
    is_asked = (
        options.has("estimate_is") or options.has("ci_level") or bool(named.keys() & ESTIMATE_ROLES)
    )
    try:
        counts = two_arm_roles(table, named)
    except DataError:  # which the reader of counts will raise, if it is they that are wanted
        return None
    if not counts:
        return None
    lacks_counts = np.logical_or.reduce([table[name].missing for name in counts.values()])
    if lacks_counts.all() or not lacks_counts.any():
        return None
    roles = named | counts
    if not (estimates := estimate_roles(table, roles)):
        table, parts = split_interval(table)
        estimates = estimate_roles(table, roles | parts)
    if not estimates:
        return None
    has_estimate = ~table[estimates["estimate"]].missing
    if is_asked and has_estimate.all() and not named.keys() & TWO_ARM_ROLES:
        return None
    if options.where and not is_asked:
        has_estimate &= Selection.of(table, options.where).truth > 0
    return (table, roles | estimates) if (has_estimate & lacks_counts).any() else None


def read_mixed_rows(table: DataTable, roles: Roles, options: StudyOptions) -> list[Item]:
    """A row that has both is read by its counts, whose likelihood is exact."""
    table = filled_down(table, roles, "outcome", "subgroup", "study")
    assembly = Assembly(table, roles, options, "a row per study, with counts or an estimate")
    counts, findings = assembly.read_counts(), assembly.findings
    own = Findings()
    columns = EstimateColumns(assembly, own)
    reported = _reported(columns.ratio, table, roles, options)
    is_estimate = np.isin(np.arange(len(table)), list(findings.gaps))
    is_estimate &= ~table[roles["estimate"]].missing
    for row in np.flatnonzero(is_estimate).tolist():
        del findings.gaps[row]
        findings.gaps |= {row: own.gaps[row]} if row in own.gaps else {}
        if row in own.faults:
            findings.object_to(row, own.faults[row])
    counts[is_estimate, ::2] = np.nan
    figures = np.where(is_estimate, [columns.estimates, columns.standard_errors], np.nan)

    def build(rows: Ints, outcome: str | None) -> Studies:
        notes: list[Note] = []
        rows = assembly.usable(rows[assembly.without_totals(rows, counts[rows], notes)], notes)
        counted, estimated = rows[~is_estimate[rows]], rows[is_estimate[rows]]
        counted, lines = without_shared_arms(assembly, counted, counts[counted], notes)
        counts[counted], rows = lines, np.union1d(counted, estimated)
        notes += columns.notes(estimated)
        studies = assembly.counted(rows, counts[rows], notes, outcome=outcome)
        if not len(estimated):
            return studies
        given = dict(zip(("estimates", "standard_errors"), figures[:, rows], strict=True))
        if not len(counted):
            difference = None if columns.ratio else reported
            return recast(studies, Estimates, **given, ratio=columns.ratio, difference=difference)
        return recast(studies, CountsAndEstimates, **given, reported=reported)

    return assembly.each_outcome(build)


def _reported(ratio: str | None, table: DataTable, roles: Roles, options: StudyOptions) -> str:
    """The key of the estimates' measure, which must be one that counts give too."""
    for key, measure in RISK_CONTRASTS.items():
        if measure.name == ratio:
            return key
    said = options.estimate_is or name_key(roles["estimate"])
    if not ratio and said in (RISK_DIFFERENCE.key, "riskdifference"):
        return RISK_DIFFERENCE.key
    what = f"holds {ratio}s, which counts do not give" if ratio else "does not say what it holds"
    choices = ("or", "rr", "log-or", "log-rr", "rd")
    raise DataError(
        f"{table.where(roles['estimate'])} {what}. To combine those rows with the rows of counts, "
        f"give {mention('estimate_is')} one of {', '.join(choices)}.",
        candidates=choices,
    )
