"""The steps from a table's rows to one outcome's studies that all layouts share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, LimitError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.cells import quoted, word_key
from likelier.data.conditions import Selection
from likelier.data.layouts.arms import COUNTS, ArmFigures
from likelier.data.layouts.clusters import Clusters
from likelier.data.layouts.count_columns import Findings, effective_rows
from likelier.data.layouts.double_counting import (
    distinct_labels,
    duplicate_notes,
    joint_label,
    trial_of,
)
from likelier.data.layouts.written_once import DIRECTIONS
from likelier.data.options import StudyOptions, several
from likelier.data.studies import Reading, Studies, Unreadable
from likelier.data.studies.further_columns import StudyColumns
from likelier.data.table import FILL_OR_DROP, DataTable
from likelier.data.totals import REMEDY, says_total, summing_rows, total_note

Item = Studies | Unreadable
_Built = TypeVar("_Built")


@dataclass(frozen=True, eq=False)
class _Trait:
    """A subgroup or covariate: each row's number or label, and the rows that give none."""

    column: str
    values: NDArray[Any]
    missing: Bools

    @property
    def gap(self) -> float | str:
        return "" if self.values.dtype == object else np.nan

    def of(self, rows: Ints) -> Floats | tuple[str, ...]:
        values = self.values[rows]
        return tuple(values.tolist()) if values.dtype == object else values


class Assembly:
    """The columns that describe studies, read once and then cut up by outcome.

    Methods take the positions of rows, and append to the `notes` of the outcome in hand. A study
    of several rows is described by one of them, its leader; `followers` lists the others.
    """

    def __init__(
        self,
        table: DataTable,
        roles: Mapping[str, str],
        options: StudyOptions,
        layout: str,
        figures: ArmFigures = COUNTS,
    ) -> None:
        self.table = table
        self.roles = roles
        self.options = options
        covariates = several(options.covariates, table.columns)
        used = {"covariates": ", ".join(map(table.find, covariates))} if covariates else {}
        self.figures = figures
        self.findings = Findings()
        self.clusters = Clusters(table, options, roles.values(), self.findings)
        self.reading = Reading(table.source, layout, {**roles, **self.clusters.roles, **used})
        self._selection = Selection.of(table, options.where) if options.where else None
        self._effective = np.full(len(table), options.effective_counts)
        self.followers: dict[int, list[int]] = {}
        # Where a study has several rows, its label is what joins them.
        joins = "arm" in roles or "response" in roles
        self.labels = self._texts("study", as_typed=not joins) or [""] * len(table)
        if years := self._texts("year"):
            self.labels = [
                f"{a} {year}".strip() for a, year in zip(self.labels, years, strict=True)
            ]
        self._directions = {role: self._texts(role) for role in DIRECTIONS if role in roles}
        self._subgroup = self._levels(roles["subgroup"]) if "subgroup" in roles else None
        self._covariates = {name: self._covariate(name) for name in covariates}
        self._traits = list(filter(None, [*self._covariates.values(), self._subgroup]))

    def remark(self, *remarks: str) -> None:
        """Add to what the output says of how the table was read."""
        self.reading = replace(self.reading, remarks=self.reading.remarks + remarks)

    def read_counts(self) -> Floats:
        """A line for each row: the figures of the treatment, and then of any control."""
        table, roles, findings = self.table, self.roles, self.findings
        arms = ("_treatment", "_control") if any(x.endswith("_control") for x in roles) else ("",)
        if not self.options.effective_counts:
            self._effective = effective_rows(table, roles, arms, self.clusters.applies, findings)
        read = self.figures.read
        return np.concatenate([read(table, roles, x, findings, self._effective) for x in arms]).T

    def each_outcome(self, build: Callable[[Ints, str | None], Studies]) -> list[Item]:
        """`build` on the rows of each outcome."""
        return each_outcome(self.table, self.roles.get("outcome"), build)

    def usable(self, rows: Ints, notes: list[Note]) -> Ints:
        """The rows asked for, if all are sound. Those that lack a figure are dropped on request."""
        if self._selection:
            kept = self._selection.kept(rows, self.options.missing, notes)
            trials = {trial_of(self.labels[row]) for row in kept.tolist()} - {""}
            lost = np.setdiff1d(rows, kept).tolist()
            parted = [row for row in lost if trial_of(self.labels[row]) in trials]
            notes += divided_notes(self.table, self.labels, parted)
            rows = kept
        findings, drop = self.findings, self.options.missing == "drop"
        if not findings.faults and not findings.gaps:
            return rows
        faults = {r: findings.faults[r] for r in rows.tolist() if r in findings.faults}
        gaps = {
            r: findings.gaps[r] for r in rows.tolist() if r in findings.gaps and r not in faults
        }
        stops = bool(gaps) and (not drop or len(gaps) == len(rows))
        if stops:
            faults |= {r: f"no value in {', '.join(map(quoted, gaps[r]))}" for r in gaps}
        if faults:
            advice = {findings.advice[row] for row in faults if row in findings.advice}
            remedies = [f"Or {each}." for each in advice] + [FILL_OR_DROP] * (stops and not drop)
            raise self.table.error(faults, remedy=" ".join(remedies))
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
        counts = self.figures.summable(counts)
        totals, suspects = summing_rows(counts, labels)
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
                raise self.table.error({int(rows[i]): fault}, remedy=REMEDY)

    def check_studies(self, number: int) -> None:
        if number > limits.MAX_STUDIES:
            remedy = (
                f"If the rows are patients, give {mention('response')}; "
                f"if several outcomes, {mention('outcome')}."
            )
            limits.check_limit(self.table.source, number, limits.MAX_STUDIES, "studies", remedy)

    @cached_property
    def has_clusters(self) -> bool:
        """Whether any row has a design effect or effective counts. Ask after `read_counts`."""
        return bool(self._effective.any() or not np.isnan(self.clusters.design_effects).all())

    @property
    def has_traits(self) -> bool:
        return bool(self._traits) or self.has_clusters

    def gather_traits(self, rows: Ints, leaders: Ints) -> None:
        """Give each leader the traits and design effect that any row of its study gives."""
        self.clusters.gather(rows, leaders)
        self._effective[leaders[self._effective[rows]]] = True
        for trait in self._traits:
            given = ~trait.missing[rows]
            studies, firsts, which = np.unique(
                leaders[given], return_index=True, return_inverse=True
            )
            own, first = rows[given], rows[given][firsts]
            differs = trait.values[own] != trait.values[first[which]]
            if differs.any():
                pairs = zip(own[differs].tolist(), first[which][differs], strict=True)
                faults = {a: f"differs from row {self.table.rows[b]}" for a, b in pairs}
                remedy = "It must be the same throughout a study."
                raise self.table.error(faults, trait.column, remedy)
            trait.values[studies], trait.missing[studies] = trait.values[first], False

    def with_followers(self, leaders: Sequence[int]) -> list[int]:
        return [row for each in leaders for row in (each, *self.followers.get(each, ()))]

    def join(self, rows: Ints) -> str:
        """Make the first row stand for all. Gives the words for a note."""
        labels = [self.labels[row] for row in rows]
        self.labels[rows[0]] = joint_label(labels)
        self.followers[int(rows[0])] = self.with_followers(rows.tolist())[1:]
        self.clusters.gather(rows, np.full(len(rows), rows[0]))
        words = f"It counts once, against the other arms {self.figures.combined}."
        if len(set(labels)) > 1:  # large arms are joined whatever their labels
            words += f" So {listed([*map(quoted, labels)], 5, ' and ')} are one study."
        for trait in self._traits:
            values = set(trait.values[rows[~trait.missing[rows]]].tolist())
            if len(values) > 1:
                words += f" They differ in {quoted(trait.column)}, so this study has none."
            trait.missing[rows[0]] = not values
            trait.values[rows[0]] = values.pop() if len(values) == 1 else trait.gap
        return words

    @property
    def combining(self) -> str:
        """For a paper's methods."""
        return (
            "Where a study had several arms on one side of the comparison, they were "
            f"{self.figures.combined}, so that each patient counted once."
        )

    def counted(self, rows: Ints, counts: Floats, notes: list[Note], **known: Any) -> Studies:
        """Studies from the figures of one arm or two, once any clusters are allowed for."""
        notes = [*notes, *self.figures.doubts(self.table, rows, counts)]
        fields = self.fields(rows, counts, notes) | known
        if self.has_clusters:
            self._refuse_forgotten_clusters(rows)
            counts = self.deflated(rows, counts, fields)
        return self.figures.studies(counts.T, fields)

    def _refuse_forgotten_clusters(self, rows: Ints) -> None:
        """A trial that randomised clusters did so for every outcome."""
        known = {self.labels[row]: row for row in np.flatnonzero(self.clusters.applies).tolist()}
        is_open = np.isnan(self.clusters.design_effects[rows]) & ~self._effective[rows]
        faults = {
            row: f"{quoted(label)} is a cluster trial in row {self.table.rows[known[label]]}"
            for row in rows[is_open].tolist()
            if (label := self.labels[row]) and label in known
        }
        if faults:
            remedy = (
                "Give its intra-class correlation and cluster size for this outcome too; a "
                "correlation of 0 leaves the figures as they are."
            )
            raise self.table.error(faults, remedy=remedy)

    def deflated(self, rows: Ints, counts: Floats, fields: dict[str, Any]) -> Floats:
        """The effective figures. What was done goes into `fields`."""
        is_effective = self._effective[rows]
        effects = np.nan_to_num(self.clusters.design_effects[rows], nan=1.0)
        divisors = np.where(is_effective, 1.0, effects)
        arms = np.hsplit(counts, counts.shape[1] // self.figures.width)
        if self.figures.counts_patients:
            self.clusters.check_sizes(rows, effects / divisors * sum(arm[:, -1] for arm in arms))
        fields["notes"] += tuple(self._cluster_notes(fields["labels"], divisors, is_effective))
        fields["design_effects"] = effects if (effects > 1).any() else None
        return np.hstack([self.figures.deflate(arm, divisors) for arm in arms])

    def _cluster_notes(
        self, labels: Sequence[str], divisors: Floats, is_effective: Bools
    ) -> Iterator[Note]:
        if len(places := np.flatnonzero(divisors > 1).tolist()):
            each = [f"{divisors[i]:.3g}" + f" in {labels[i]}" * (len(labels) > 1) for i in places]
            done = f"{self.figures.deflated} were divided by the design effect"
            yield Note(
                "clusters",
                f"To allow for clusters, the {done} ({listed(each, 10, '; ')}). The figures shown "
                "are these effective ones.",
                methods=f"To allow for cluster randomisation, {done}, without rounding. It is "
                "1 + (mean cluster size − 1) × intra-class correlation, and was "
                f"{listed(each, 10, '; ')}.",
            )
        if is_effective.any() and not self.options.effective_counts:
            named = listed([*compress(labels, is_effective)], 6, "; ")
            yield Note(
                "effective-counts",
                f"The counts of {named} are not whole, so they were taken as effective counts "
                "that allow for any clusters already, and were used as they stand.",
                methods=f"Effective counts were used without rounding ({named}).",
            )

    def fields(self, rows: Ints, figures: Floats, notes: list[Note]) -> dict[str, Any]:
        """What `Studies` holds, for the studies that these rows lead."""
        if self.options.missing != "drop":
            self._require_covariates(rows)
        places = rows.tolist()
        labels = [self.labels[row] for row in places]
        repeats = duplicate_notes(labels, figures.tolist(), self.table.rows[rows].tolist())
        members = [self.with_followers([row]) for row in places]
        subgroups = self._subgroup.of(rows) if self._subgroup else ()
        distinct = distinct_labels(labels)
        ignored = self.clusters.unadjusted_notes(rows, distinct, self._effective)
        return {
            "labels": distinct,
            "event_is": self._direction(places),
            "subgroups": subgroups if any(subgroups) else None,
            "covariates": {name: trait.of(rows) for name, trait in self._covariates.items()},
            "further_columns": StudyColumns(self.table, members),
            "notes": (*self.table.notes, *notes, *repeats, *ignored),
            "reading": self.reading,
        }

    def _require_covariates(self, rows: Ints) -> None:
        for trait in self._covariates.values():
            if len(lacking := rows[trait.missing[rows]]):
                raise DataError(
                    f"{self.table.where(trait.column)} has missing values in "
                    f"{self.table.row_list(lacking)}. Fill them in, or give "
                    f"{mention('missing', 'drop')}: those studies then count in the overall "
                    "result, and are left out only where this column is needed."
                )

    def _texts(self, role: str, as_typed: bool = False) -> list[str]:
        return self.table[self.roles[role]].labels(as_typed) if role in self.roles else []

    def _covariate(self, name: str) -> _Trait:
        column = self.table[name]
        if not column.is_numeric:
            return self._levels(name)
        values = self.findings.admit(name, column.numbers, required=False)
        return _Trait(self.table.find(name), values.copy(), np.isnan(values))

    def _levels(self, name: str) -> _Trait:
        column = self.table[name]
        labels = np.array(column.labels(as_typed=False), object)
        labels[column.missing] = ""
        return _Trait(self.table.find(name), labels, column.missing.copy())

    def _direction(self, places: list[int]) -> str | None:
        found: set[str] = set()
        for role, texts in self._directions.items():
            meanings = DIRECTIONS[role]
            said = {row: texts[row].casefold() for row in places if texts[row]}
            found |= {meanings.get(word, "") for word in said.values()}
            if len(found) > 1 or "" in found:
                faults = {row: f"says {quoted(word)}" for row, word in said.items()}
                remedy = f"It must be {' or '.join(meanings)}, and the same throughout an outcome."
                raise self.table.error(faults, self.roles[role], remedy)
        return next(iter(found), None)


def divided_notes(table: DataTable, labels: Sequence[str], parted: list[int]) -> list[Note]:
    """For the rows that a condition leaves out, although it keeps others of their study."""
    if not parted:
        return []
    named = listed([*dict.fromkeys(quoted(labels[row]) for row in parted)], 6)
    message = (
        f"The condition keeps only part of what seems to be one study: it leaves out "
        f"{table.row_list(parted)} ({named}), and keeps other rows so labelled."
    )
    return [Note("study-divided", message)]


def outcomes_note(names: Sequence[str]) -> Note:
    shown = listed([quoted(name) for name in names], 10)
    return Note("outcomes-left-out", f"No row meets the condition in these outcomes: {shown}.")


def noting_lost_outcomes(
    before: DataTable, after: DataTable, roles: Mapping[str, str]
) -> DataTable:
    """The rows that a condition kept, with a note of any outcome that has none."""
    if "outcome" not in roles or after is before:
        return after
    kept = set(map(word_key, after[roles["outcome"]].words))
    lost = [x for x in dict.fromkeys(before[roles["outcome"]].words) if word_key(x) not in kept]
    return after.noted(outcomes_note(lost)) if any(lost) else after


def each_outcome(
    table: DataTable, column: str | None, build: Callable[[Ints, str | None], _Built]
) -> list[_Built | Unreadable]:
    """`build` on the rows of each outcome in a column; or without one, on them all."""
    if column is None:
        return [build(np.arange(len(table)), None)]
    groups = table.groups(column)
    remedy = "Split the file."
    limits.check_limit(table.source, len(groups), limits.MAX_OUTCOMES, "outcomes", remedy)
    return [attempt(build, rows, outcome) for outcome, rows in groups.items()]


def attempt(build: Callable[[Any, str], _Built], what: Any, outcome: str) -> _Built | Unreadable:
    """One outcome's studies, or its error in their place."""
    try:
        return build(what, outcome)
    except (DataError, LimitError) as error:
        return Unreadable(outcome, error.with_traceback(None))
