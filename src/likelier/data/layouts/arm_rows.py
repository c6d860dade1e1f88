"""Tables with a row per arm, and the choice of the two arms to compare."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.options import Level
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.data.layouts.assembly import Assembly, Item, filled_down
from likelier.data.layouts.count_columns import Findings, arm_counts
from likelier.data.layouts.roles import Roles
from likelier.data.levels import Factor, factor_of
from likelier.data.options import StudyOptions
from likelier.data.studies import Studies
from likelier.data.table import Table
from likelier.data.totals import margin_rows, names_margin, without_margins

TREATMENT, CONTROL, OTHER = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Arms:
    """Which side each row is on: TREATMENT, CONTROL, or OTHER for a third arm."""

    sides: Ints
    treatment: str
    control: str
    notes: tuple[Note, ...]

    @property
    def remark(self) -> str:
        return f"The treatment is {quoted(self.treatment)} and the control {quoted(self.control)}."

    @property
    def names(self) -> dict[str, str]:
        return {"treatment_name": self.treatment, "control_name": self.control}


def choose_arms(table: Table, name: str, treatment: Level | None, control: Level | None) -> Arms:
    """The arms that the user named. Of two arms, one is enough."""
    factor = factor_of(table[name], table.where(name), fold_case=True)
    chosen = _arm_codes(factor, treatment, control)
    sides = np.full(len(factor.levels), OTHER)
    sides[list(chosen)] = TREATMENT, CONTROL
    others = int((sides[factor.codes] == OTHER).sum())
    message = f"Left out the {others:,} rows of other arms. The arms are {factor.tally()}."
    notes = factor.notes + (Note("other-arms", message),) * bool(others)
    return Arms(sides[factor.codes], factor.levels[chosen[0]], factor.levels[chosen[1]], notes)


def _arm_codes(factor: Factor, treated: Level | None, untreated: Level | None) -> tuple[int, int]:
    treatment = None if treated is None else factor.code_of(treated, "treatment")
    control = None if untreated is None else factor.code_of(untreated, "control")
    arms = f"{factor.where} has the arms {factor.tally()}."
    if len(factor.levels) < 2:
        raise DataError(f"{arms} A comparison needs two.")
    if control is None and (literal := factor.search("control")) != treatment:
        control = literal
    if len(factor.levels) == 2 and (treatment is None) != (control is None):
        known = control if treatment is None else treatment
        assert known is not None
        return (1 - known, known) if treatment is None else (known, 1 - known)
    if treatment is None or control is None:
        unknown = ["control"] * (control is None)
        unknown += ["treatment"] * (treatment is None and len(factor.levels) > 2)
        asked = " and which ".join(f"is the {side} with {mention(side)}" for side in unknown)
        raise DataError(f"{arms} Say which {asked}.", candidates=factor.levels)
    if treatment == control:
        raise OptionError(f"{mention('treatment')} and {mention('control')} name the same arm.")
    return treatment, control


def read_arm_rows(table: Table, roles: Roles, options: StudyOptions, pooled: bool) -> list[Item]:
    table = filled_down(table, roles, "outcome", "subgroup", "study", "arm")
    table = _without_total_arm(table.complete([roles["arm"]], options.missing), roles)
    arms = choose_arms(table, roles["arm"], options.treatment, options.control)
    assembly = Assembly(table.noted(*arms.notes), roles, options, "a row per arm")
    assembly.remark(arms.remark)
    counts = assembly.read_counts()

    def build(rows: Ints, outcome: str | None) -> Studies:
        notes: list[Note] = []
        studies = _studies(assembly, rows, arms, notes)
        pairs = np.array([study[TREATMENT] + study[CONTROL] for study in studies], np.int64)
        compared = np.sort(pairs, axis=None)
        if len(usable := assembly.usable(compared, notes)) < len(compared):
            # A study goes with either of its rows.
            pairs = pairs[np.isin(pairs, usable).all(axis=1)]
        if not len(pairs):
            raise DataError(
                f"{table.source}: no study has the counts of both {quoted(arms.treatment)} and "
                f"{quoted(arms.control)}."
            )
        if assembly.traits:
            members = [(row, study[TREATMENT][0]) for study in studies for row in chain(*study)]
            assembly.gather_traits(*np.array(sorted(members)).T)
        assembly.followers |= {int(own[TREATMENT]): [int(own[CONTROL])] for own in pairs}
        leaders, both = pairs[:, TREATMENT], counts[pairs].reshape(-1, 4)
        kept = assembly.without_totals(leaders, both, notes)
        leaders, both = leaders[kept], both[kept]
        if pooled:
            leaders, both = assembly.without_shared_arms(leaders, both, notes)
        return assembly.counted(leaders, both, notes, outcome=outcome, **arms.names)

    return assembly.each_outcome(build)


def _without_total_arm(table: Table, roles: Roles) -> Table:
    """The table less the rows whose arm is Total or All, and whose counts bear that out."""
    if not any(map(names_margin, table[roles["arm"]].texts)):
        return table
    counts = np.array(arm_counts(table, roles, "", Findings())).T
    parts = table.groups(roles["outcome"]) if "outcome" in roles else {"": np.arange(len(table))}
    margins = np.zeros(len(table), bool)
    for rows in parts.values():
        margins[rows] = margin_rows(table.take(rows), counts[rows], [roles["arm"]])
    return without_margins(table, margins)


def _studies(
    assembly: Assembly, rows: Ints, arms: Arms, notes: list[Note]
) -> list[list[list[int]]]:
    """The rows on each side of every study that compares the two arms: one row for each.

    A study of other treatments is left out. A lone arm is more likely a slip in a label.
    """
    studies: dict[str, list[list[int]]] = {}
    for row, side in zip(rows.tolist(), arms.sides[rows].tolist(), strict=True):
        studies.setdefault(assembly.labels[row], [[], [], []])[side].append(row)
    assembly.check_studies(len(studies))
    unrelated = [
        label
        for label, (treated, controls, others) in studies.items()
        if others and not (treated and controls)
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
        if len(treated) != 1 or len(controls) != 1
    }
    if faults:
        remedy = (
            f"Each study needs one row for each arm, and its label on both (see "
            f"{mention('study')}). Add together the counts of several doses."
        )
        raise assembly.table.error(faults, remedy=remedy)
    return list(studies.values())
