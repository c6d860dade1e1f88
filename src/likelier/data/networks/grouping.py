"""One outcome's rows, gathered into studies in which every arm counts once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.cells import name_key, quoted
from likelier.data.layouts.arms import COUNTS
from likelier.data.layouts.assembly import Assembly
from likelier.data.layouts.double_counting import shared_arms
from likelier.data.layouts.measurements import MEANS
from likelier.data.layouts.roles import Roles
from likelier.data.layouts.study_rows import EstimateColumns
from likelier.data.networks.contrasts import ContrastError, from_baseline, from_pairs
from likelier.data.networks.kinds import (
    CountNetwork,
    EstimateNetwork,
    MeanNetwork,
    TreatmentNetwork,
)
from likelier.data.networks.options import NetworkTableOptions
from likelier.data.networks.treatments import Treatments, check_names
from likelier.data.options import StudyOptions
from likelier.data.table import DataTable

MAX_ARMS = 20
_DIFFERENCES = {"rd": "rd", "riskdifference": "rd", "md": "md", "smd": "smd"}


@dataclass(frozen=True)
class ArmTable:
    """A table with a row for each arm, which in the file had so many `arms_in_a_row`.

    If it `is_paired`, an estimate is of one arm of such a row against the other. A condition has
    left out some rows of the `divided` studies.
    """

    table: DataTable
    roles: Roles
    arms_in_a_row: int
    is_paired: bool
    treatments: Treatments
    divided: set[str]

    @property
    def layout(self) -> str:
        if self.is_paired:
            return "a row per pair of arms"
        return "a row per arm" if self.arms_in_a_row == 1 else "several arms in a row"


class _Study(NamedTuple):
    rows: list[int]
    treatments: list[int]
    figures: Any  # a line for each of those


def network_of(arms: ArmTable, asked: NetworkTableOptions, outcome: str | None) -> TreatmentNetwork:
    roles, notes = arms.roles, list[Note]()
    options = StudyOptions.of(asked.stated).replace(where=None)
    kind: Any = MeanNetwork if "mean" in roles else CountNetwork
    known: dict[str, Any] = {}
    if "estimate" in roles or ("mean" in roles and "n" not in roles):
        kind = EstimateNetwork
        assembly = Assembly(arms.table, {"estimate": roles.get("mean", "")} | roles, options, "")
        studies, known = _of_estimates(arms, assembly, notes)
    else:
        assembly = Assembly(arms.table, roles, options, "", MEANS if "mean" in roles else COUNTS)
        studies = _of_arms(arms, assembly, notes)
    codes, figures = _padded(studies)
    used = np.unique(codes[codes >= 0])
    names = tuple(arms.treatments.names[code] for code in used.tolist())
    codes = np.where(codes >= 0, np.searchsorted(used, codes), -1)
    check_names(arms.table.source, names, codes, asked.similar_names == "distinct")
    leaders = np.array([study.rows[0] for study in studies])
    assembly.followers = {study.rows[0]: study.rows[1:] for study in studies}
    if assembly.has_traits:
        members = [(row, study.rows[0]) for study in studies for row in study.rows]
        assembly.gather_traits(*np.transpose(sorted(members)))
    lines = figures.reshape(len(studies), -1)
    if kind is EstimateNetwork:
        notes += assembly.clusters.estimate_notes(leaders)
    else:
        notes += assembly.figures.doubts(arms.table, leaders, lines[:, : 2 * figures.shape[2]])
    fields = assembly.fields(leaders, lines[:, :0], notes)
    if kind is not EstimateNetwork and assembly.has_clusters:
        figures = assembly.deflated(leaders, lines, fields).reshape(figures.shape)
    fields = {name: x for name, x in fields.items() if name not in ("subgroups", "design_effects")}
    fields["reading"] = replace(
        fields["reading"], layout=arms.layout, columns=roles | assembly.clusters.roles
    )
    return kind(treatments=names, arms=codes, figures=figures, outcome=outcome, **known, **fields)


def _padded(studies: Sequence[_Study]) -> tuple[Ints, Floats]:
    most = max(len(study.treatments) for study in studies)
    codes = np.full((len(studies), most), -1)
    figures = np.zeros((len(studies), most, max(len(study.figures[0]) for study in studies)))
    for place, (_, treatments, lines) in enumerate(studies):
        codes[place, : len(treatments)] = treatments
        figures[place, : len(treatments), : len(lines[0])] = lines
    return codes, figures


def _gathered(
    arms: ArmTable,
    assembly: Assembly,
    rows: Ints,
    study_of: Callable[[list[int]], _Study],
    notes: list[Note],
) -> list[_Study]:
    """The studies with two treatments or more. Any other is a slip, unless it has lost rows."""
    table, labels, codes = arms.table, assembly.labels, arms.treatments.codes.tolist()
    members: dict[str, list[int]] = {}
    for row in rows.tolist():
        members.setdefault(labels[row], []).append(row)
    limits.check_limit(table.source, len(members), limits.MAX_STUDIES, "studies", "Split the file.")
    reduced = arms.divided | {labels[row] for row in np.setdiff1d(range(len(table)), rows).tolist()}
    studies, faults, lone = [], {}, []
    for label, own in members.items():
        treatments = {codes[row] for row in own}
        if len(treatments) > MAX_ARMS:
            remedy = f"Check that {mention('study')} names the column of studies."
            where = f"{table.source}: {quoted(label)}"
            limits.check_limit(where, len(treatments), MAX_ARMS, "arms", remedy)
        is_merged = len(treatments) == 1 and len(set(arms.treatments.given[own].tolist())) > 1
        try:
            if len(treatments) > 1:
                studies.append(study_of(own))
            elif is_merged or label in reduced or assembly.options.missing == "drop":
                lone.append(quoted(label))
            else:
                raise ContrastError(
                    f"has only {quoted(arms.treatments.names[codes[own[0]]])}, so it compares "
                    "nothing. Check that all its rows have one label, or leave it out with "
                    + mention("missing", "drop")
                )
        except ContrastError as fault:
            faults[own[0]] = f"{quoted(label)} {fault}"
    if faults:
        raise table.error(faults)
    if not studies:
        raise DataError(f"{table.source}: no study is left with two treatments to compare.")
    if lone:
        message = f"Left out, having only one treatment to compare: {listed(lone, 10)}."
        notes.append(Note("one-arm", message))
    return studies


def _of_arms(arms: ArmTable, assembly: Assembly, notes: list[Note]) -> list[_Study]:
    table, figures, names = arms.table, assembly.figures, arms.treatments.names
    read = assembly.read_counts()
    rows = assembly.usable(np.arange(len(table)), notes)
    if arms.arms_in_a_row > 1 and len(lost := np.setdiff1d(range(len(table)), rows)):
        # The rest of such a row is kept, so it is the arms that must be named.
        each = (f"{names[arms.treatments.codes[x]]} in {quoted(assembly.labels[x])}" for x in lost)
        message = f"Left out for lack of a figure: {listed([*dict.fromkeys(each)], 10, '; ')}."
        notes[:] = [replace(x, message=message) if x.code == "rows-dropped" else x for x in notes]
    if len(empty := rows[read[rows, -1] == 0]):
        message = f"Left out, having no patients: the arms in {table.row_list(empty)}."
        notes.append(Note("empty-arms", message))
        rows = np.setdiff1d(rows, empty)
    lines, in_file = list(map(tuple, read.tolist())), table.rows.tolist()
    codes, given = arms.treatments.codes.tolist(), arms.treatments.given.tolist()
    combined = []

    def study_of(own: list[int]) -> _Study:
        firsts: dict[int, int] = {}
        for row in own:
            first = firsts.setdefault(given[row], row)
            is_restated = arms.arms_in_a_row > 1 and in_file[row] != in_file[first]
            if first != row and not (is_restated and lines[row] == lines[first]):
                both = " and ".join(figures.words(lines[each]) for each in (first, row))
                raise ContrastError(
                    f"has {quoted(names[codes[row]])} twice ({both}). If these are two doses, give "
                    "each its own name, or add them together; if two studies, their own labels"
                )
        if arms.arms_in_a_row > 1:
            _check_rows_are_one_study([(in_file[row], given[row]) for row in own])
        parts: dict[int, list[Any]] = {}
        for row in firsts.values():
            parts.setdefault(codes[row], []).append(lines[row])
        if len(parts) < len(firsts):
            combined.append(quoted(assembly.labels[own[0]]))
        treatments = sorted(parts)
        each = (parts[code] for code in treatments)
        whole = [x[0] if len(x) == 1 else tuple(figures.combine(np.array(x))) for x in each]
        return _Study(own, treatments, whole)

    studies = _gathered(arms, assembly, rows, study_of, notes)
    if combined:
        message = f"Arms of one treatment were {figures.combined} in {listed(combined, 10)}."
        notes.append(Note("arms-combined", message, methods=message))
    notes += _shared_arm_notes(assembly, studies, names)
    return studies


def _check_rows_are_one_study(arms: list[tuple[int, int]]) -> None:
    """Several rows of a file under one label must be that study's pairs of arms."""
    rows: dict[int, set[int]] = {}
    for row, treatment in arms:
        rows.setdefault(row, set()).add(treatment)
    sets = [frozenset(each) for each in rows.values() if len(each) > 1]
    if len(set(sets)) < len(sets):
        raise ContrastError("is entered twice; delete one of its rows")
    if sum(len(each) - 1 for each in sets) < len(frozenset().union(*sets)) - 1:
        raise ContrastError("labels rows that share no arm; give each study its own label")


def _shared_arm_notes(
    assembly: Assembly, studies: Sequence[_Study], names: Sequence[str]
) -> list[Note]:
    """A multi-arm trial that is entered as several studies repeats an arm under kindred labels."""
    figures, alike = assembly.figures, dict[tuple[int, Any], list[_Study]]()
    for study in studies:
        for arm in zip(study.treatments, study.figures, strict=True):
            alike.setdefault(arm, []).append(study)
    found, is_likely = [], False
    for (code, line), owners in ((arm, x) for arm, x in alike.items() if len(x) > 1):
        labels = [assembly.labels[study.rows[0]] for study in owners]
        for each in shared_arms(labels, [line] * len(owners), figures.is_distinctive):
            named = " and ".join(quoted(labels[place]) for place in each.places)
            found.append(f"{named} have the same {quoted(names[code])} arm, {figures.words(line)}")
            # The centres of one trial may tie in an arm, but they have the same treatments.
            designs = {tuple(owners[place].treatments) for place in each.places}
            is_likely |= each.likely and len(designs) > 1
    if is_likely and not assembly.options.shared_control:
        raise DataError(
            f"{assembly.table.source}: {listed(found, 10, '; ')}. If that is one trial, give all "
            "its rows one label, so that the arm counts once. If the arm has been shared out "
            f"already, or they are different people, give {mention('shared_control', 'split')}.",
            candidates=["split"],
        )
    message = f"{listed(found, 10, '; ')}. Each was counted: check that they are different people."
    return [Note("shared-control", message, caution="counted twice?")] if found else []


def _of_estimates(
    arms: ArmTable, assembly: Assembly, notes: list[Note]
) -> tuple[list[_Study], dict[str, Any]]:
    table, findings, names = arms.table, assembly.findings, arms.treatments.names
    columns, codes = EstimateColumns(assembly, findings), arms.treatments.codes
    estimates, errors, is_own = columns.estimates, columns.standard_errors, "mean" in arms.roles
    rows = np.arange(len(table))
    if arms.is_paired:
        # A pair's estimate stands in both of its rows, and the first answers for it.
        seconds = np.flatnonzero(table.rows[1:] == table.rows[:-1]) + 1
        excused, rows = seconds.tolist(), seconds - 1
        assembly.remark("Each estimate is of the first treatment against the second.")
    else:
        excused = [] if is_own else _baselines(assembly.labels, estimates, errors)
    for row in excused:
        findings.gaps.pop(row, None)
    rows = assembly.usable(rows, notes)
    notes += [note for note in columns.notes(rows) if note.code == "lopsided-interval"]
    if arms.is_paired:
        rows = np.column_stack([rows, rows + 1]).ravel()

    def study_of(own: list[int]) -> _Study:
        treatments, places = np.unique(codes[own], return_inverse=True)
        if arms.is_paired and (places[::2] != places[1::2]).all():
            called, firsts = [names[code] for code in treatments], own[::2]
            pairs = list(zip(places[::2].tolist(), places[1::2].tolist(), strict=True))
            values, covariance = from_pairs(called, pairs, estimates[firsts], errors[firsts])
        elif arms.is_paired or len(treatments) < len(own):
            raise ContrastError("has one treatment twice, and estimates cannot be added together")
        else:
            order = np.array(own)[np.argsort(places)]
            values, covariance = estimates[order], np.diag(errors[order] ** 2)
            if not is_own:
                values, covariance = from_baseline(values, errors[order])
        return _Study(own, treatments.tolist(), np.column_stack([values, covariance]))

    said = assembly.options.estimate_is or name_key(assembly.roles["estimate"])
    difference = "md" if is_own and not columns.ratio else _DIFFERENCES.get(said)
    studies = _gathered(arms, assembly, rows, study_of, notes)
    return studies, {"ratio": columns.ratio, "difference": difference}


def _baselines(labels: list[str], estimates: Floats, errors: Floats) -> list[int]:
    """The rows that have no estimate of their own, where they are alone in that in their study."""
    empty: dict[str, list[int]] = {}
    for row in np.flatnonzero(np.isnan(estimates) | ((estimates == 0) & np.isnan(errors))).tolist():
        empty.setdefault(labels[row], []).append(row)
    return [rows[0] for rows in empty.values() if len(rows) == 1]
