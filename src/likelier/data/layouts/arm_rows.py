"""Tables with a row per arm, and the choice of the two arms to compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.data.column import grouped
from likelier.data.conditions import Selection
from likelier.data.layouts.arms import COUNTS, ArmFigures
from likelier.data.layouts.assembly import Assembly, Item, divided_notes, noting_lost_outcomes
from likelier.data.layouts.count_columns import Findings
from likelier.data.layouts.roles import Roles
from likelier.data.layouts.shared_controls import without_shared_arms
from likelier.data.layouts.written_once import filled_down, with_traits_spread
from likelier.data.levels import REST, Factor, Levels, factor_of
from likelier.data.options import StudyOptions
from likelier.data.studies import Studies
from likelier.data.table import DataTable
from likelier.data.totals import (
    TRIAL,
    margin_rows,
    names_margin,
    says_total,
    total_note,
    without_margins,
)

TREATMENT, CONTROL, OTHER = 0, 1, 2
_Sides = list[list[int]]
"""A study's rows on each of those."""


@dataclass(frozen=True, eq=False)
class ArmChoice:
    """Which side each row is on: TREATMENT, CONTROL, or OTHER for a third arm.

    A side may have several arms. `codes` says which each row is, and `levels` are each side's.
    """

    sides: Ints
    codes: Ints
    levels: tuple[list[str], list[str]]
    notes: tuple[Note, ...]

    @property
    def treatment(self) -> str:
        return " or ".join(self.levels[TREATMENT])

    @property
    def control(self) -> str:
        return " or ".join(self.levels[CONTROL])

    @property
    def are_combined(self) -> bool:
        return max(map(len, self.levels)) > 1

    @property
    def remark(self) -> str:
        treatment, control = (" or ".join(map(quoted, side)) for side in self.levels)
        return f"The treatment is {treatment} and the control {control}."

    @property
    def names(self) -> dict[str, str]:
        return {"treatment_name": self.treatment, "control_name": self.control}

    def pooling_notes(self) -> list[Note]:
        """For rows of patients, whose arms are combined by being counted together."""
        several = (" and ".join(map(quoted, side)) for side in self.levels if len(side) > 1)
        sentences = [f"The arms {arms} were counted as one." for arms in several]
        return [Note("arms-combined", each, methods=each) for each in sentences]


def choose_arms(table: DataTable, name: str, treatment: Levels, control: Levels) -> ArmChoice:
    """The arms that the user named. If one arm is left over, it is the side that has none."""
    factor = factor_of(table[name], table.where(name), fold_case=True)
    chosen = _arm_codes(factor, treatment, control)
    sides = np.full(len(factor.levels), OTHER)
    sides[chosen[TREATMENT]], sides[chosen[CONTROL]] = TREATMENT, CONTROL
    others = int((sides[factor.codes] == OTHER).sum())
    message = f"Left out the {others:,} rows of other arms. The arms are {factor.tally()}."
    notes = factor.notes + (Note("other-arms", message),) * bool(others)
    first, second = ([factor.levels[code] for code in side] for side in chosen)
    return ArmChoice(sides[factor.codes], factor.codes, (first, second), notes)


def _arm_codes(factor: Factor, treated: Levels, untreated: Levels) -> tuple[list[int], list[int]]:
    def codes(levels: Sequence[str], option: str) -> list[int]:
        return [*dict.fromkeys(factor.code_of(level, option) for level in levels)]

    is_rest = factor.named(treated) == [REST] and factor.search(REST) is None
    treatment = [] if is_rest else codes(factor.named(treated), "treatment")
    control = codes(factor.named(untreated), "control")
    arms = f"{factor.where} has the arms {factor.tally()}."
    if len(factor.levels) < 2:
        raise DataError(f"{arms} A comparison needs two.")
    if not control and (literal := factor.search("control")) is not None:
        control = [] if literal in treatment else [literal]
    rest = [code for code in range(len(factor.levels)) if code not in (*treatment, *control)]
    if control and not treatment and (is_rest or len(rest) == 1):
        treatment = rest
    elif treatment and not control and len(rest) == 1:
        control = rest
    if not treatment or not control:
        unknown = ["control"] * (not control)
        unknown += ["treatment"] * (not treatment and not is_rest and len(factor.levels) > 2)
        asked = " and which ".join(f"is the {side} with {mention(side)}" for side in unknown)
        raise DataError(f"{arms} Say which {asked}.", candidates=factor.levels)
    if set(treatment) & set(control):
        raise OptionError(f"{mention('treatment')} and {mention('control')} name the same arm.")
    return treatment, control


def read_arm_rows(
    table: DataTable,
    roles: Roles,
    options: StudyOptions,
    pooled: bool,
    figures: ArmFigures = COUNTS,
) -> list[Item]:
    table = filled_down(table, roles, "outcome", "subgroup", "study", "arm")
    divided: set[tuple[str, str]] = set()
    if options.where:
        table, divided = selected_arms(without_total_arm(table, roles, figures), roles, options)
        options = options.replace(where=None)
    table = without_total_arm(table.complete([roles["arm"]], options.missing), roles, figures)
    arms = choose_arms(table, roles["arm"], options.treatment, options.control)
    assembly = Assembly(table.noted(*arms.notes), roles, options, "a row per arm", figures)
    assembly.remark(arms.remark)
    lines = assembly.read_counts()
    is_divided = np.zeros(len(table), bool)
    if divided:
        is_divided[:] = [key in divided for key in _study_keys(table, roles)]

    def build(rows: Ints, outcome: str | None) -> Studies:
        notes: list[Note] = []
        studies = _studies(assembly, rows, arms, is_divided, notes)
        compared = np.array(sorted(row for own, others, _ in studies for row in own + others), int)
        whole = studies
        if len(usable := assembly.usable(compared, notes)) < len(compared):
            lacking = set(np.setdiff1d(compared, usable).tolist())
            # A study goes with any of its rows.
            whole = [study for study in studies if lacking.isdisjoint(chain(*study[:OTHER]))]
        if not whole:
            raise DataError(
                f"{table.source}: no study has the counts of both {quoted(arms.treatment)} and "
                f"{quoted(arms.control)}."
            )
        if assembly.has_traits:
            members = [(row, study[TREATMENT][0]) for study in studies for row in chain(*study)]
            assembly.gather_traits(*np.array(sorted(members)).T)
        assembly.followers |= {own[0]: [*own[1:], *controls] for own, controls, _ in whole}
        leaders = np.array([study[TREATMENT][0] for study in whole])
        both = _side_by_side(assembly, lines, whole, notes)
        kept = assembly.without_totals(leaders, both, notes)
        leaders, both = leaders[kept], both[kept]
        if pooled:
            leaders, both = without_shared_arms(assembly, leaders, both, notes)
        return assembly.counted(leaders, both, notes, outcome=outcome, **arms.names)

    return assembly.each_outcome(build)


def _side_by_side(
    assembly: Assembly, lines: Floats, studies: list[_Sides], notes: list[Note]
) -> Floats:
    """A line for each study, with the arms on each side combined (Cochrane Handbook, 23.3.4)."""
    figures, combined = assembly.figures, []
    both = lines[np.array([(own[0], others[0]) for own, others, _ in studies])]
    for place, study in enumerate(studies):
        for side, rows in enumerate(study[:OTHER]):
            if len(rows) > 1:
                both[place, side] = figures.combine(lines[rows])
                parts = " and ".join(figures.words(lines[row].tolist()) for row in rows)
                label = assembly.labels[rows[0]] or assembly.table.row_list(rows)
                combined.append(
                    f"{label}, {parts} into {figures.words(both[place, side].tolist())}"
                )
    if combined:
        message = f"Arms on one side of the comparison were combined: {listed(combined, 10, '; ')}."
        notes.append(Note("arms-combined", message, methods=assembly.combining))
    return both.reshape(len(studies), -1)


def _study_keys(table: DataTable, roles: Roles) -> list[tuple[str, str]]:
    """Each row's outcome and study."""
    outcomes, studies, years = (
        table[roles[role]].labels(as_typed=False) if role in roles else [""] * len(table)
        for role in ("outcome", "study", "year")
    )
    return [(a, f"{b} {c}".strip()) for a, b, c in zip(outcomes, studies, years, strict=True)]


def selected_arms(
    table: DataTable, roles: Roles, options: StudyOptions
) -> tuple[DataTable, set[tuple[str, str]]]:
    """The rows that meet the condition, and the studies that have lost some of theirs.

    A trait need be written on only one of a study's rows, and then it decides for them all.
    """
    keys, notes = _study_keys(table, roles), list[Note]()
    groups = list(grouped(keys).values())
    selection = Selection.of(table, options.where or ()).settled_within(groups)
    table = with_traits_spread(table, roles, options)
    # A total of all the studies is no total of those that are kept.
    totals = [row for row, (_, study) in enumerate(keys) if says_total(study) and study != TRIAL]
    notes += [total_note(table.rows[row], keys[row][1]) for row in totals]
    rows = np.setdiff1d(np.arange(len(table)), totals)
    kept = selection.kept(rows, options.missing, notes)
    lost = np.setdiff1d(rows, kept).tolist()
    divided = {keys[row] for row in kept.tolist()} & {keys[row] for row in lost}
    notes += divided_notes(table, [x for _, x in keys], [x for x in lost if keys[x] in divided])
    return noting_lost_outcomes(table, table.take(kept).noted(*notes), roles), divided


def without_total_arm(table: DataTable, roles: Roles, figures: ArmFigures) -> DataTable:
    """The table less the rows whose arm is Total or All, and whose counts bear that out."""
    if not any(map(names_margin, table[roles["arm"]].texts)):
        return table
    columns = figures.read(table, roles, "", Findings(), np.ones(len(table), bool))
    counts = figures.summable(np.array(columns).T)
    parts = table.groups(roles["outcome"]) if "outcome" in roles else {"": np.arange(len(table))}
    margins = np.zeros(len(table), bool)
    for rows in parts.values():
        margins[rows] = margin_rows(table.take(rows), counts[rows], [roles["arm"]])
    return without_margins(table, margins)


def _studies(
    assembly: Assembly, rows: Ints, arms: ArmChoice, is_divided: Bools, notes: list[Note]
) -> list[_Sides]:
    """The rows on each side of every study that compares the two sides: one for each arm.

    A study of other treatments is left out, as is one that a condition has left with one side.
    Any other lone arm is more likely a slip in a label.
    """
    studies: dict[str, _Sides] = {}
    for row, side in zip(rows.tolist(), arms.sides[rows].tolist(), strict=True):
        studies.setdefault(assembly.labels[row], [[], [], []])[side].append(row)
    assembly.check_studies(len(studies))
    unrelated = [
        label
        for label, (treated, controls, others) in studies.items()
        if not (treated and controls) and (others or is_divided[treated + controls].any())
    ]
    if unrelated:
        message = (
            f"Left out {len(unrelated):,} of {len(studies):,} studies, which do not have both "
            f"{quoted(arms.treatment)} and {quoted(arms.control)}: "
            f"{listed([quoted(label) for label in unrelated], 10)}."
        )
        notes.append(Note("other-comparisons", message))
    for label in unrelated:
        del studies[label]
    faults = {
        min(treated + controls): f"{quoted(label) if label else 'the unlabelled study'} has "
        f"{len(treated)} rows for {quoted(arms.treatment)} and "
        f"{len(controls)} for {quoted(arms.control)}"
        for label, (treated, controls, _) in studies.items()
        if (len(treated), len(controls)) != (1, 1)
        and not (treated and controls and _all_differ(arms.codes[treated + controls]))
    }
    if faults:
        remedy = (
            f"Each study needs one row for each arm, and its label on both (see "
            f"{mention('study')}). To combine several doses, give each its own name in the column "
            f"of arms, and list those in {mention('treatment')}."
        )
        raise assembly.table.error(faults, remedy=remedy)
    return list(studies.values())


def _all_differ(codes: Ints) -> bool:
    return len(set(codes.tolist())) == len(codes)
