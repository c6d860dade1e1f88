"""Tables with a row per study: the counts of one or two arms, or an estimate with its precision."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.measures import MEASURES
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.cells import infer_decimal, name_key, quoted
from likelier.data.column import Column, objects
from likelier.data.counts import narrowed
from likelier.data.layouts import headers
from likelier.data.layouts.arms import COUNTS, ArmFigures
from likelier.data.layouts.assembly import Assembly, Item
from likelier.data.layouts.count_columns import Findings
from likelier.data.layouts.roles import ESTIMATE_ROLES, Roles
from likelier.data.layouts.shared_controls import without_shared_arms
from likelier.data.layouts.written_once import filled_down
from likelier.data.options import StudyOptions
from likelier.data.studies import Estimates, Studies
from likelier.data.table import DataTable
from likelier.data.totals import TRIAL, says_total, total_note, unclear_total

_LABELS = ("outcome", "subgroup", "study")
_RATIOS = {key: MEASURES[key].name for key in ("or", "rr", "hr", "irr", "rom")}
# The share of an interval below its estimate: a half, give or take rounding and exact methods.
_LOPSIDED = 0.15

_LEVEL = re.compile(r"(?<![\d.])(80|85|90|95|98|99)(?![\d.])")
_INTERVAL_HEADER = re.compile(
    rf"([^\d%]*?)[ ,(\[]*(?:{_LEVEL.pattern} ?%? ?CI|\bCI(?: ?\(?{_LEVEL.pattern} ?%?)?)[)\]]?",
    re.IGNORECASE,
)
_NUMBER = r"[-−–+]?(?:\d+(?:[.,·]\d+)?|\.\d+)"
# In (-0.5 -0.1), the second dash may be a sign.
_UNCLEAR = r"[-−–][\d.,·]+ [-–][\d.]"
_INTERVAL = re.compile(
    rf"(?:(?P<estimate>{_NUMBER}) ?(?=[(\[]))?"
    rf"[(\[]?(?!{_UNCLEAR})(?P<lower>{_NUMBER}) ?(?:to|[-–—~,;]) ?(?P<upper>{_NUMBER})[)\]]?"
)


def read_study_rows(
    table: DataTable,
    roles: Roles,
    options: StudyOptions,
    pooled: bool,
    figures: ArmFigures = COUNTS,
) -> list[Item]:
    """Each arm's figures. Only studies that are to be `pooled` can count a shared arm twice."""
    single = not any(role.endswith("_control") for role in roles)
    row = "outcome" if "outcome" in roles and "study" not in roles else "study"
    layout = "single arms" if single else f"a row per {row}"
    assembly = Assembly(filled_down(table, roles, *_LABELS), roles, options, layout, figures)
    counts = assembly.read_counts()

    def build(rows: Ints, outcome: str | None) -> Studies:
        notes: list[Note] = []
        rows = assembly.usable(rows[assembly.without_totals(rows, counts[rows], notes)], notes)
        studies = counts[rows]
        if single and options.events is None:
            _refuse_hidden_arms(assembly, rows)
        if pooled and not single:
            rows, studies = without_shared_arms(assembly, rows, studies, notes)
        return assembly.counted(rows, studies, notes, outcome=outcome)

    return assembly.each_outcome(build)


def _refuse_hidden_arms(assembly: Assembly, rows: Ints) -> None:
    """Rows that come in pairs are likely the arms of trials, whose arm column went unnoticed."""
    times = Counter(assembly.labels[row] for row in rows.tolist())
    if "" not in times and min(times.values()) > 1:
        raise DataError(
            f"{assembly.table.source}: every study has several rows. If they are its arms, give "
            f"{mention('arm')} and {mention('control')}; if they are separate single arms, name "
            f"the column with {mention('events')}.",
            candidates=assembly.table.names,
        )


def read_estimates(table: DataTable, roles: Roles, options: StudyOptions) -> list[Item]:
    assembly = Assembly(filled_down(table, roles, *_LABELS), roles, options, "estimates")
    columns = EstimateColumns(assembly, assembly.findings)
    figures = np.array([columns.estimates, columns.standard_errors]).T

    def build(rows: Ints, outcome: str | None) -> Studies:
        assembly.check_studies(len(rows))
        totals = pooled_rows(assembly, rows.tolist())
        notes = [total_note(table.rows[row], assembly.labels[row]) for row in totals]
        rows = assembly.usable(np.setdiff1d(rows, totals) if totals else rows, notes)
        notes += columns.notes(rows)
        return Estimates(
            estimates=columns.estimates[rows],
            standard_errors=columns.standard_errors[rows],
            ratio=columns.ratio,
            difference="rd" if options.estimate_is == "rd" else None,
            outcome=outcome,
            **assembly.fields(rows, figures[rows], notes),
        )

    return assembly.each_outcome(build)


def pooled_rows(assembly: Assembly, rows: list[int]) -> list[int]:
    """A pooled estimate is no sum, so its label has to do. At the top, TOTAL is a trial's name."""
    labels = assembly.labels
    candidates = rows[1:] if labels[rows[0]].isupper() else rows
    totals = [row for row in candidates if says_total(labels[row])]
    for row in (row for row in totals if labels[row] == TRIAL):
        raise unclear_total(assembly.table, row)
    return totals if len(totals) < len(rows) else totals[1:]


class EstimateColumns:
    """Every row's estimate and standard error, on the log scale if the estimates are ratios."""

    def __init__(self, assembly: Assembly, findings: Findings) -> None:
        table, roles = assembly.table, assembly.roles
        self._assembly = assembly
        self._object = findings.object_where
        self._names = roles
        used = [role for role in ESTIMATE_ROLES if role in roles]
        self._values = {r: findings.admit(roles[r], table[roles[r]].numbers) for r in used}
        self._scale = assembly.options.estimate_is or self._scale_from_header(table)
        self.ratio = _RATIOS.get(self._scale.removeprefix("log-"))
        assembly.remark(self._scale_in_words())
        self.lopsided = np.zeros(len(table), bool)
        self.estimates = self._transformed("estimate")
        if "se" in roles:
            self.standard_errors = self._positive("se")
        elif "variance" in roles:
            self.standard_errors = np.sqrt(self._positive("variance"))
        else:
            level = self._level(table, assembly.options)
            self.standard_errors = self._from_interval(level)
            assembly.remark(
                f"Standard errors come from the width of the {100 * level:g}% intervals."
            )

    def notes(self, rows: Ints) -> list[Note]:
        """On the rows whose estimates are used."""
        notes = self._assembly.clusters.estimate_notes(rows)
        if len(lopsided := rows[self.lopsided[rows]]):
            message = (
                f"In {self._assembly.table.row_list(lopsided)} the estimate is far from the middle "
                f"of its interval. Check for a slip, and that {mention('estimate_is')} gives the "
                "right scale."
            )
            notes.append(Note("lopsided-interval", message))
        return notes

    def _scale_from_header(self, table: DataTable) -> str:
        name = self._names["estimate"]
        key = name_key(name)
        scale = "linear" if key in headers.DIFFERENCES else headers.SCALES.get(key)
        if "lower" in self._values:
            if scale is None and not (self._values["lower"] < 0).any():
                raise DataError(
                    f"{table.where(name)} could hold ratios or differences. Give "
                    f"{mention('estimate_is', 'or')}, rr or hr for ratios, or linear to take the "
                    "values as they are.",
                    candidates=(*_RATIOS, "linear"),
                )
        elif scale in _RATIOS and name_key(self._names.get("se", "")) not in headers.SE_OF_LOG:
            raise DataError(
                f"{table.where(name)} holds ratios, whose standard error may or may not be that of "
                f"the logarithm. If it is, give {mention('estimate_is', scale)}; if not, "
                f"{mention('lower')} and {mention('upper')}."
            )
        return scale or "linear"

    def _scale_in_words(self) -> str:
        ratios = (self.ratio or "").replace("ratio", "ratios")
        if self._scale in _RATIOS:
            return f"The estimates are {ratios}, and are analysed as logarithms."
        if self.ratio:
            return f"The estimates are log {ratios}."
        return "The estimates are analysed on the scale that they are given on."

    def _transformed(self, role: str) -> Floats:
        return np.log(self._positive(role)) if self._scale in _RATIOS else self._values[role]

    def _positive(self, role: str) -> Floats:
        values = self._values[role]
        self._object(values <= 0, f"{quoted(self._names[role])} must be above 0")
        return np.where(values > 0, values, np.nan)

    def _level(self, table: DataTable, options: StudyOptions) -> float:
        """The intervals' level: as their header says, or else the option."""
        name = self._names["lower"]
        found = _LEVEL.search(name)
        level = int(found[1]) / 100 if found else options.ci_level
        if options.has("ci_level") and level != options.ci_level:
            raise OptionError(
                f"{table.where(name)} is headed as a {level:.0%} interval, against "
                f"{mention('ci_level', options.ci_level)}. Leave that out, or correct the header."
            )
        return level

    def _from_interval(self, level: float) -> Floats:
        from scipy.special import ndtri

        lower, upper = self._transformed("lower"), self._transformed("upper")
        self._object(lower >= upper, "the lower limit is not below the upper; are they swapped?")
        outside = (lower < upper) & ((self.estimates < lower) | (self.estimates > upper))
        self._object(outside, "the estimate lies outside its interval")
        width = upper - lower
        self.lopsided = np.abs(self.estimates - (lower + upper) / 2) > _LOPSIDED * width
        return width / (2 * ndtri((1 + level) / 2))


def split_interval(table: DataTable) -> tuple[DataTable, Roles]:
    """The table with a column for each part of its one column of intervals, and their roles.

    Papers print an interval in one cell: 0.3 to 0.9, or with the estimate, 0.5 (0.3-0.9).
    """
    matches = {name: _INTERVAL_HEADER.fullmatch(narrowed(name)) for name in table.names}
    measures = {name: found[1] for name, found in matches.items() if found}
    if len(measures) != 1:
        return table, {}
    ((name, measure),) = measures.items()
    column = table[name]
    cells = [(text, _INTERVAL.fullmatch(narrowed(text))) for text in column.labels()]
    roles = {role: f"{name}, {role}" for role in ("lower", "upper")}
    if any(found and found["estimate"] for _, found in cells) and measure not in table:
        roles["estimate"] = measure or f"{name}, estimate"
    # A cell that is no interval is passed on whole, to be reported with its row.
    parts = {
        title: [(found and found[role]) or text for text, found in cells]
        for role, title in roles.items()
    }
    decimal = infer_decimal((text for part in parts.values() for text in part), column.decimal)
    added = {title: Column(objects(part), decimal=decimal) for title, part in parts.items()}
    return replace(table, columns={**table.columns, **added}), roles
