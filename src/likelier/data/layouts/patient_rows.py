"""Tables with a row per patient, or per cell of a cross-tabulation, counted up by study and arm."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError
from likelier.core.spelling import mention
from likelier.data.cells import quoted
from likelier.data.column import first_seen
from likelier.data.conditions import rows_where
from likelier.data.layouts import headers
from likelier.data.layouts.arm_rows import OTHER, ArmChoice, choose_arms
from likelier.data.layouts.assembly import Assembly, Item, attempt, noting_lost_outcomes
from likelier.data.layouts.count_columns import read_counts
from likelier.data.layouts.double_counting import check_repeats
from likelier.data.layouts.roles import Roles, first_of, no_arm_column, with_descriptions
from likelier.data.layouts.written_once import filled_down
from likelier.data.options import StudyOptions, several
from likelier.data.studies import Studies
from likelier.data.studies.further_columns import StudyColumns, of_patients
from likelier.data.table import DataTable
from likelier.data.totals import margin_rows, without_margins

_EACH_OCCASION = (
    f"For an analysis of each {{occasion}}, name that column with {mention('outcome')}."
)


def read_patient_rows(
    table: DataTable, roles: Roles, options: StudyOptions, pooled: bool
) -> list[Item]:
    """An outcome for each response column, or for each value of the outcome column."""
    responses = [table.find(name) for name in several(options.response, table.columns)]
    arm = roles.get("arm") or first_of(table, headers.ARM, [*roles.values(), *responses])
    if arm and not _is_lone_arm(table, arm, options):
        roles = roles | {"arm": arm}
    elif options.control is not None or options.treatment is not None:
        raise no_arm_column(table)

    def described(response: str) -> Roles:
        found = with_descriptions(table, roles | {"response": response}, row_per_study=False)
        if options.subgroup is None:  # Among patients, that header is a trait of theirs.
            found.pop("subgroup", None)
        return found

    def build(job: tuple[DataTable, str], outcome: str) -> Studies:
        part, response = job
        return _count(part, described(response), options, outcome, pooled)

    # A cross-tabulation names each arm once. Among patients, a blank arm is a missing one.
    labels = ("outcome", "study", "arm") if "n" in roles else ("outcome", "study")
    table = filled_down(table, described(responses[0]), *labels)
    table = noting_lost_outcomes(table, rows_where(table, options.where, options.missing), roles)
    options = options.replace(where=None)
    parts = table.split(roles["outcome"]) if "outcome" in roles else {"": table}
    jobs = {}
    for (label, part), response in product(parts.items(), responses):
        outcome = f"{label}: {response}" if label and len(responses) > 1 else label or response
        jobs[outcome] = part, response
    if len(jobs) == 1:
        return [build(job, outcome) for outcome, job in jobs.items()]
    return [attempt(build, job, outcome) for outcome, job in jobs.items()]


def _is_lone_arm(table: DataTable, arm: str, options: StudyOptions) -> bool:
    """Whether no comparison was asked for, and all the patients chosen are in one arm."""
    if options.stated.keys() & {"arm", "treatment", "control"}:
        return False
    cells = rows_where(table, options.where, options.missing)[arm].cells
    return bool((cells == cells[:1]).all())


def _count(
    table: DataTable, roles: Roles, options: StudyOptions, outcome: str, pooled: bool
) -> Studies:
    known: dict[str, Any] = {"outcome": outcome}
    remarks = []
    everyone = table.with_blanks(roles["response"], options.blank, options.event)
    table = _usable_rows(everyone, roles, options)
    sides = np.zeros(len(table), np.int64)
    if "arm" in roles:
        arms = choose_arms(table, roles["arm"], options.treatment, options.control)
        table, sides = table.noted(*arms.notes, *arms.pooling_notes()), arms.sides
        if OTHER in sides:
            table, sides = table.take(sides != OTHER), sides[sides != OTHER]
        known |= arms.names
        remarks.append(arms.remark)
    table = check_repeats(
        table,
        options.repeats,
        study=roles.get("study"),
        pooled=pooled,
        counted="n" in roles,
        remedy="" if "outcome" in roles else _EACH_OCCASION,
    )
    response = table.yes_no(roles["response"], options.event, options.non_event)
    assembly = Assembly(table.noted(*response.notes), roles, options, "a row per patient")
    rows = assembly.usable(np.arange(len(table)), [])
    study, leaders = _studies(assembly)
    if assembly.has_traits:
        assembly.gather_traits(rows, leaders[study])

    width = 2 if "arm" in roles else 1
    cells = (study * width + sides) * 2 + response.values
    weights = read_counts(table, roles["n"]) if "n" in roles else None
    tally = np.bincount(cells, weights, minlength=len(leaders) * width * 2).reshape(-1, 2)
    if weights is None:
        refuse_frequencies(table, roles.values(), "n", once_each=tally.max() == 1)
    events, n = tally[:, 1], tally.sum(axis=1)
    event = f"{roles['response']} = {response.event}"
    assembly.remark(
        *remarks, f"The event is {event}, in {events.sum():,.0f} of {n.sum():,.0f} patients."
    )
    counts = np.stack([events, n], axis=1).reshape(len(leaders), -1)
    known["further_columns"] = of_patients(table, study, leaders) if pooled else StudyColumns()
    if "arm" in roles and len(leaders) == 1 and everyone[roles["response"]].missing.any():
        known["lost"] = _lost(everyone, roles, arms)[None]
    return assembly.counted(leaders, counts, [], event_name=event, **known)


def _lost(table: DataTable, roles: Roles, arms: ArmChoice) -> Ints:
    """The patients of each of the two arms who have no response."""
    table = table.complete([roles[role] for role in ("arm", "n") if role in roles], "drop")
    counts = read_counts(table, roles["n"]) if "n" in roles else 1
    sides = choose_arms(table, roles["arm"], *arms.levels).sides
    return np.bincount(sides, counts * table[roles["response"]].missing)[:OTHER].astype(np.int64)


def _usable_rows(table: DataTable, roles: Roles, options: StudyOptions) -> DataTable:
    """The rows that have what counting needs, less the margins of a cross-tabulation."""
    needed = [roles[role] for role in ("response", "arm", "n") if role in roles]
    if "study" in roles and "" in table[roles["study"]].texts:
        needed.append(roles["study"])
    table = table.complete(needed, options.missing)
    if "n" not in roles:
        return table
    weights = read_counts(table, roles["n"])[:, None].astype(float)
    return without_margins(table, margin_rows(table, weights))


def _studies(assembly: Assembly) -> tuple[Ints, Ints]:
    """Each row's study, and each study's first row."""
    if "study" not in assembly.roles:
        return np.zeros(len(assembly.table), np.int64), np.zeros(1, np.int64)
    labels, study = first_seen(assembly.labels)
    assembly.check_studies(len(labels))
    return study, np.unique(study, return_index=True)[1]


def refuse_frequencies(
    table: DataTable, used: Iterable[str], option: str, once_each: bool = False
) -> None:
    """Stop if an unused column of counts stands beside one row for each combination of levels.

    `option` would name that column. `once_each` says that the caller has found as much in the
    columns that it uses.
    """
    name = first_of(table, headers.FREQUENCY, used)
    if name and (once_each or _is_crossed(table, [x for x in table.variables if x != name])):
        raise DataError(
            f"{table.source}: each row seems to stand for the number of patients in "
            f"{quoted(name)}. If so, give {mention(option, name)}; if not, rename that column.",
            candidates=[name],
        )


def _is_crossed(table: DataTable, names: list[str]) -> bool:
    """Whether no row repeats, and the rows hold most combinations of these columns' values."""
    combinations = 1
    for name in names:
        combinations *= len(table[name].distinct[0])
        # Stop early: listing the distinct values of many measurements is slow and bulky.
        if combinations >= 2 * len(table):
            return False
    rows = zip(*(table[name].distinct[1].tolist() for name in names), strict=True)
    return combinations >= len(table) and len(set(rows)) == len(table)
