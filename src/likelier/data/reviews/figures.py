"""The figures of a review's rows as studies, with a reader for each type of analysis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError
from likelier.core.measures import MEASURES, RATIO
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.data.layouts import measurements
from likelier.data.layouts.arms import COUNTS, ArmFigures
from likelier.data.layouts.assembly import Assembly
from likelier.data.layouts.roles import Roles
from likelier.data.options import StudyOptions
from likelier.data.reviews.analyses import ReviewAnalysis, ReviewExport
from likelier.data.reviews.deduction import (
    CONTINUOUS,
    DICHOTOMOUS,
    GENERIC,
    O_MINUS_E,
    counts_in,
    figures,
)
from likelier.data.studies import Estimates, ObservedMinusExpected, Studies
from likelier.data.studies.counts import COUNT_ROLES
from likelier.data.studies.means import MEAN_ROLES


class _Reader:
    """Reads its own columns once, for all the analyses of one type.

    A row with no `spread` above 0 is one that RevMan calls "not estimable", and gives no weight.
    """

    roles: ClassVar[tuple[str, ...]]
    spread: ClassVar[list[int]] = []  # places among the figures
    lacking: ClassVar[str] = ""
    arms: ClassVar[ArmFigures] = COUNTS

    def __init__(self, export: ReviewExport, labels: Roles, options: StudyOptions) -> None:
        self.export, self.table = export, export.table
        names = self._columns(export.roles) | labels
        if absent := [quoted(name) for name in names.values() if name not in self.table]:
            raise DataError(
                f"{self.table.source} lacks {listed(absent)}, which this analysis needs. Export "
                "it again with every field ticked."
            )
        roles = {role: self.table.find(name) for role, name in (labels | names).items()}
        self.assembly = Assembly(self.table, roles, options, export.layout, self.arms)
        self.assembly.remark(*export.remarks)
        self.figures = self._read()

    def _columns(self, known: Mapping[str, str]) -> Roles:
        return {role: known[role] for role in self.roles}

    def _read(self) -> Floats:
        """With a line for each row."""
        return self.assembly.read_counts()

    def _make(self, analysis: ReviewAnalysis, rows: Ints, notes: list[Note]) -> Studies:
        return self.assembly.counted(rows, self.figures[rows], notes)

    def studies(self, analysis: ReviewAnalysis, notes: list[Note]) -> tuple[Ints, Studies]:
        """After the rows that they come from."""
        self.assembly.check_studies(len(analysis.rows))
        rows = self.assembly.usable(self._estimable(analysis.rows, notes), notes)
        return rows, self._make(analysis, rows, notes)

    def _estimable(self, rows: Ints, notes: list[Note]) -> Ints:
        idle = np.asarray(~(self.figures[rows][:, self.spread] > 0).all(axis=1))
        idle &= ~np.isin(rows, list(self.assembly.findings.faults))
        if not idle.any():
            return rows
        names = listed([quoted(self.assembly.labels[row]) for row in rows[idle]], 6)
        where = f"{self.table.row_list(rows[idle])} ({names})"
        remedy = "To count such a study, fill that in."
        if idle.all():
            raise DataError(
                f"{self.table.source}, {where}: {self.lacking}, so the review has no estimate "
                f"either. {remedy}"
            )
        message = f"Left out {where}, as the review does: {self.lacking}. {remedy}"
        notes.append(Note("not-estimable", message))
        return rows[~idle]

    def _fields(self, rows: Ints, notes: list[Note]) -> dict[str, Any]:
        notes = notes + self.assembly.clusters.estimate_notes(rows)
        return self.assembly.fields(rows, self.figures[rows], notes)

    def _patients(self, rows: Ints) -> Floats | None:
        """A review may enter them beside an estimate, only to be shown."""
        names = (self.export.roles[role] for role in ("n_treatment", "n_control"))
        sizes = np.nansum(counts_in(self.table, *names)[:, rows], axis=0)
        return sizes if sizes.all() else None


class _Counts(_Reader):
    roles = COUNT_ROLES

    def _make(self, analysis: ReviewAnalysis, rows: Ints, notes: list[Note]) -> Studies:
        counts = self.figures[rows]
        if analysis.settings.swapped:
            counts[:, ::2] = counts[:, 1::2] - counts[:, ::2]
        return self.assembly.counted(rows, counts, notes)


class _Means(_Reader):
    roles = MEAN_ROLES
    spread: ClassVar[list[int]] = [1, 2, 4, 5]
    lacking = "an arm's sd or size is 0 or missing"

    arms = measurements.MeanFigures(allows_zeros=True)


class _Excesses(_Reader):
    roles = ("o_minus_e", "variance")
    spread: ClassVar[list[int]] = [1]
    lacking = "the variance is 0 or missing"

    def _read(self) -> Floats:
        return measurements.o_minus_e(self.table, self.assembly.roles, self.assembly.findings)

    def _make(self, analysis: ReviewAnalysis, rows: Ints, notes: list[Note]) -> Studies:
        excess, variance = self.figures[rows].T
        stated = {"peto": "or", "or": "or", "hr": "hr"}.get(analysis.settings.measure or "")
        if stated is None:
            message = (
                "The file does not say which ratio these O−E give. They are called hazard ratios, "
                f"or Peto's odds ratios with {mention('measure', 'or')}; the numbers are the same."
            )
            notes.append(Note("measure-not-stated", message, caution="measure assumed"))
        return ObservedMinusExpected(
            o_minus_e=excess,
            variance=variance,
            stated=stated,
            patients=self._patients(rows),
            **self._fields(rows, notes),
        )


class _Generic(_Reader):
    """Typed-in estimates. RevMan 5's export has each only as it is shown, so not as a logarithm."""

    roles = ("estimate", "se")
    spread: ClassVar[list[int]] = [1]
    lacking = "the standard error is 0 or missing"

    def _columns(self, known: Mapping[str, str]) -> Roles:
        estimate = known["estimate" if known["estimate"] in self.table else "shown"]
        return {"estimate": estimate, "se": known["se"]}

    def _read(self) -> Floats:
        findings, names = self.assembly.findings, map(self.assembly.roles.get, self.roles)
        estimates, errors = (findings.admit(x, self.table[x].numbers) for x in filter(None, names))
        findings.object_where(errors < 0, "a standard error cannot be negative")
        return np.column_stack([estimates, errors])

    def _make(self, analysis: ReviewAnalysis, rows: Ints, notes: list[Note]) -> Studies:
        estimates, errors = self.figures[rows].T
        stated = "or" if analysis.settings.measure == "peto" else analysis.settings.measure
        measure = MEASURES.get(stated or "")
        is_ratio = analysis.shows_ratios
        if is_ratio is None:
            is_ratio = measure.unit == "ratio" if measure else "ratio" in (stated or "")
        if measure is None or (measure.unit == "ratio") != is_ratio:
            measure = replace(RATIO, name=stated or RATIO.name) if is_ratio else None
        shown = figures(self.table, self.export.roles["shown"])[0, rows]
        if is_ratio and np.array_equal(estimates, shown) and (shown > 0).all():
            estimates = np.log(estimates)
        if measure and measure.unit == "difference" and np.abs(estimates).max() > 1:
            measure = None  # percentages, which are combined as they stand
        return Estimates(
            estimates=estimates,
            standard_errors=errors,
            ratio=measure.name if measure and is_ratio else None,
            difference=measure.key if measure and not is_ratio else None,
            patients=self._patients(rows),
            **self._fields(rows, notes),
        )


READERS: dict[str, type[_Reader]] = {
    DICHOTOMOUS: _Counts,
    CONTINUOUS: _Means,
    O_MINUS_E: _Excesses,
    **dict.fromkeys(GENERIC, _Generic),
}
