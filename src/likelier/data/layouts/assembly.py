"""The steps from a table's rows to one outcome's studies that all layouts share."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError, LimitError
from likelier.core.notes import Note
from likelier.data import limits
from likelier.data.cells import quoted
from likelier.data.layouts.duplicates import distinct_labels, duplicate_notes
from likelier.data.layouts.figures import Findings
from likelier.data.options import several
from likelier.data.studies import Reading, SingleArms, StudyData, TwoArms, Unreadable
from likelier.data.table import FILL_OR_DROP, Table, drops
from likelier.data.totals import says_total, summing_rows, total_note

Item = StudyData | Unreadable
NO_SUBGROUP = "(none)"


class Assembly:
    """The columns that describe studies, read once and then cut up by outcome.

    Methods take the positions of rows, and append to the `notes` of the outcome in hand.
    """

    def __init__(
        self, table: Table, roles: Mapping[str, str], options: Mapping[str, Any], layout: str
    ) -> None:
        self.table = table
        self.roles = roles
        covariates = several(options.get("covariates"), table.columns)
        used = {"covariates": ", ".join(map(table.find, covariates))} if covariates else {}
        self.reading = Reading(table.source, layout, {**roles, **used})
        self.findings = Findings()
        self._drop = drops(options.get("missing"))
        # Where a study has several rows, its label is what joins them.
        joins = "arm" in roles or "response" in roles
        self.labels = self._texts("study", as_typed=not joins) or [""] * len(table)
        if years := self._texts("year"):
            self.labels = [
                f"{a} {year}".strip() for a, year in zip(self.labels, years, strict=True)
            ]
        self._subgroups = self._texts("subgroup")
        self._event_is = self._texts("event_is")
        self._covariates = {name: self._covariate(name) for name in covariates}

    def each_outcome(self, build: Callable[[Ints, str | None], StudyData]) -> list[Item]:
        """`build` on the rows of each outcome."""
        if "outcome" not in self.roles:
            return [build(np.arange(len(self.table)), None)]
        groups = self.table.groups(self.roles["outcome"])
        remedy = "Split the file."
        limits.check_limit(self.table.source, len(groups), limits.MAX_OUTCOMES, "outcomes", remedy)
        return [attempt(build, rows, outcome) for outcome, rows in groups.items()]

    def usable(self, rows: Ints, notes: list[Note]) -> Ints:
        """The rows, if all are sound. Those with empty cells are dropped on request."""
        findings = self.findings
        if not findings.faults and not findings.gaps:
            return rows
        faults = {r: findings.faults[r] for r in rows.tolist() if r in findings.faults}
        gaps = {
            r: findings.gaps[r] for r in rows.tolist() if r in findings.gaps and r not in faults
        }
        stops = bool(gaps) and (not self._drop or len(gaps) == len(rows))
        if stops:
            faults |= {r: f"no value in {', '.join(map(quoted, gaps[r]))}" for r in gaps}
        if faults:
            raise self.table.error(faults, remedy=FILL_OR_DROP if stops and not self._drop else "")
        if gaps:
            names = dict.fromkeys(name for empty in gaps.values() for name in empty)
            notes.append(
                Note(
                    "rows-dropped",
                    f"Used {len(rows) - len(gaps):,} of {len(rows):,} rows. Left out for lack of "
                    f"{' or '.join(map(quoted, names))}: {self.table.row_list(list(gaps))}.",
                )
            )
        return rows[~np.isin(rows, list(gaps))] if gaps else rows

    def without_totals(self, rows: Ints, counts: Floats, notes: list[Note]) -> list[int]:
        """The places among `rows` of those that are studies; `counts` has a line for each."""
        self.check_studies(len(rows))
        labels = [self.labels[row] for row in rows.tolist()]
        totals, suspects = summing_rows(counts.tolist(), labels)
        if "study" not in self.roles:
            # Small counts do add up by chance. With no labels to go by, only the last row can go.
            suspects += [i for i in totals if rows[i] != len(self.table) - 1]
            totals = [i for i in totals if i not in suspects]
        notes += [total_note(self.table.rows[rows[i]], labels[i]) for i in totals]
        if suspects:
            message = (
                f"The counts in {self.table.row_list(rows[suspects])} are the sums of the rows "
                "above. If that is a total and not a study, delete it: it counts everyone twice."
            )
            notes.append(Note("possible-total", message))
        kept = sorted(set(range(len(rows))) - set(totals))
        self._refuse_stale_total(rows[kept], counts[kept])
        return kept

    def _refuse_stale_total(self, rows: Ints, counts: Floats) -> None:
        """A row called Total that outweighs each row above is a total that no longer adds up."""
        called = [i for i, row in enumerate(rows.tolist()) if i and says_total(self.labels[row])]
        largest = np.fmax.accumulate(counts) if called else counts
        for i in called:
            if not (largest[i - 1] > counts[i]).any():
                label = quoted(self.labels[rows[i]])
                fault = f"{label} looks like a total, but is not the sum of the rows above"
                remedy = "Delete the row, or, if it is a study, add its year to the label."
                raise self.table.error({int(rows[i]): fault}, remedy=remedy)

    def check_studies(self, number: int) -> None:
        remedy = "If the rows are patients, give --response; if several outcomes, --outcome."
        limits.check_limit(self.table.source, number, limits.MAX_STUDIES, "studies", remedy)

    def check_alike(self, rows: Ints, leaders: Ints) -> None:
        """Stop unless each row has the subgroup and covariates of its study's first row."""
        columns = dict(self._covariates)
        if self._subgroups:
            columns[self.roles["subgroup"]] = self._subgroups
        for name, values in columns.items():
            pairs = zip(rows.tolist(), leaders.tolist(), strict=True)
            if differing := {a: b for a, b in pairs if values[a] != values[b]}:
                faults = {a: f"differs from row {self.table.rows[b]}" for a, b in differing.items()}
                raise self.table.error(faults, name, "It must be the same throughout a study.")

    def counted(self, rows: Ints, counts: Floats, notes: list[Note], **known: Any) -> StudyData:
        """Studies from two or four columns of counts."""
        fields = self.fields(rows, counts, notes) | known
        columns = np.ascontiguousarray(counts.T, np.int64)
        if len(columns) == 2:
            return SingleArms(events=columns[0], n=columns[1], **fields)
        return TwoArms(
            events_treatment=columns[0],
            n_treatment=columns[1],
            events_control=columns[2],
            n_control=columns[3],
            **fields,
        )

    def fields(self, rows: Ints, figures: Floats, notes: list[Note]) -> dict[str, Any]:
        """What `Studies` holds, for the studies whose (first) rows these are."""
        places = rows.tolist()
        labels = [self.labels[row] for row in places]
        repeats = duplicate_notes(labels, figures.tolist(), self.table.rows[rows].tolist())
        subgroups = [self._subgroups[row] for row in places] if self._subgroups else []
        return {
            "labels": distinct_labels(labels),
            "event_is": self._direction(places),
            "subgroups": tuple(x or NO_SUBGROUP for x in subgroups) if any(subgroups) else None,
            "covariates": {
                name: tuple(values[row] for row in places)
                if isinstance(values, list)
                else values[rows]
                for name, values in self._covariates.items()
            },
            "notes": (*self.table.notes, *notes, *repeats),
            "reading": self.reading,
        }

    def _texts(self, role: str, as_typed: bool = False) -> list[str]:
        return self.table[self.roles[role]].labels(as_typed) if role in self.roles else []

    def _covariate(self, name: str) -> Floats | list[str]:
        column = self.table[name]
        if column.is_numeric:
            return self.findings.admit(name, column.numbers)
        self.findings.note_gaps(name, column.missing)
        return column.labels(as_typed=False)

    def _direction(self, places: list[int]) -> str | None:
        if not self._event_is:
            return None
        said = {row: self._event_is[row].casefold() for row in places if self._event_is[row]}
        words = set(said.values())
        if len(words) > 1 or words - {"good", "bad"}:
            faults = {row: f"says {quoted(word)}" for row, word in said.items()}
            remedy = "It must be good or bad, and the same throughout an outcome."
            raise self.table.error(faults, self.roles["event_is"], remedy)
        return next(iter(words), None)


def attempt(build: Callable[[Any, str], StudyData], what: Any, outcome: str) -> Item:
    """One outcome's studies, or its error in their place."""
    try:
        return build(what, outcome)
    except (DataError, LimitError) as error:
        return Unreadable(outcome, error.with_traceback(None))
