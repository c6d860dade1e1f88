"""Tables with a row per arm, and the choice of the two arms to compare."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.data.cells import quoted
from likelier.data.layouts.assembly import Assembly, Item
from likelier.data.layouts.roles import Roles
from likelier.data.layouts.study_rows import study_counts
from likelier.data.levels import Factor, factor_of
from likelier.data.studies import StudyData
from likelier.data.table import Table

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


def choose_arms(table: Table, name: str, options: Mapping[str, Any]) -> Arms:
    """The arms that --treatment and --control name. Of two arms, one is enough."""
    factor = factor_of(table[name], table.where(name), fold_case=True)
    treatment, control = _arm_codes(factor, options)
    sides = np.full(len(factor.levels), OTHER)
    sides[[treatment, control]] = TREATMENT, CONTROL
    others = int((sides[factor.codes] == OTHER).sum())
    message = f"Left out the {others:,} rows of other arms. The arms are {factor.tally()}."
    notes = (Note("other-arms", message),) if others else ()
    return Arms(sides[factor.codes], factor.levels[treatment], factor.levels[control], notes)


def _arm_codes(factor: Factor, options: Mapping[str, Any]) -> tuple[int, int]:
    treatment, control = (
        factor.code_of(options[side]) if side in options else None
        for side in ("treatment", "control")
    )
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
        both = " and which the treatment with --treatment" if len(factor.levels) > 2 else ""
        raise DataError(f"{arms} Say which is the control with --control{both}.")
    if treatment == control:
        raise OptionError("--treatment and --control name the same arm.")
    return treatment, control


def read_arm_rows(table: Table, roles: Roles, options: Mapping[str, Any]) -> list[Item]:
    table = table.complete([roles["arm"]], options.get("missing"))
    arms = choose_arms(table, roles["arm"], options)
    table = table.take(arms.sides != OTHER).noted(*arms.notes)
    sides = arms.sides[arms.sides != OTHER].tolist()
    assembly = Assembly(table, roles, options, "a row per arm")
    assembly.reading = replace(assembly.reading, remarks=(arms.remark,))
    counts = study_counts(assembly)

    def build(rows: Ints, outcome: str | None) -> StudyData:
        notes: list[Note] = []
        pairs = _pairs(assembly, rows, sides, arms)
        # A study goes with either of its rows.
        pairs = pairs[np.isin(pairs, assembly.usable(rows, notes)).all(axis=1)]
        if not len(pairs):
            raise DataError(f"{table.source}: no study has the counts of both arms.")
        assembly.check_alike(pairs[:, CONTROL], pairs[:, TREATMENT])
        studies = counts[pairs].reshape(-1, 4)
        kept = assembly.without_totals(pairs[:, TREATMENT], studies, notes)
        firsts = pairs[kept, TREATMENT]
        return assembly.counted(firsts, studies[kept], notes, outcome=outcome, **arms.names)

    return assembly.each_outcome(build)


def _pairs(assembly: Assembly, rows: Ints, sides: list[int], arms: Arms) -> Ints:
    """The treatment's row and the control's row of each study."""
    assembly.check_studies(len(rows) // 2)
    studies: dict[str, tuple[list[int], list[int]]] = {}
    for row in rows.tolist():
        studies.setdefault(assembly.labels[row], ([], []))[sides[row]].append(row)
    faults = {
        min(treated + controls): f"{quoted(label) if label else 'the unlabelled study'} has "
        f"{len(treated)} rows for {quoted(arms.treatment)} and "
        f"{len(controls)} for {quoted(arms.control)}"
        for label, (treated, controls) in studies.items()
        if len(treated) != 1 or len(controls) != 1
    }
    if faults:
        remedy = "Each study needs one row for each arm, and its label on both (see --study)."
        raise assembly.table.error(faults, remedy=remedy)
    return np.array(list(studies.values())).reshape(-1, 2)
