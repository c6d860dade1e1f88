"""From a table in any layout to one with a row for each arm, and so to each outcome's network."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.core.errors import DataError, OptionError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.column import Column, objects
from likelier.data.layouts import headers
from likelier.data.layouts.arm_rows import selected_arms, without_total_arm
from likelier.data.layouts.arms import COUNTS
from likelier.data.layouts.assembly import each_outcome
from likelier.data.layouts.other_outcomes import FAMILIES, found_in, role_of, roles_of
from likelier.data.layouts.roles import (
    ESTIMATE_ROLES,
    Roles,
    candidates,
    estimate_roles,
    first_of,
    named_roles,
    one_arm_roles,
    settled,
    with_descriptions,
)
from likelier.data.layouts.study_rows import split_interval
from likelier.data.layouts.written_once import filled_down
from likelier.data.networks.grouping import ArmTable, network_of
from likelier.data.networks.kinds import TreatmentNetwork
from likelier.data.networks.options import NetworkTableOptions
from likelier.data.networks.treatments import Treatments
from likelier.data.networks.wide import (
    ARM_COUNTS,
    ARM_FIGURES,
    DIFFERENCES,
    TREATMENTS,
    arm_columns,
    beside_arms,
    fallback_headers,
    melted,
)
from likelier.data.options import FileOptions, StudyOptions
from likelier.data.reading import Source, read_table
from likelier.data.studies import Unreadable
from likelier.data.table import DataTable
from likelier.data.totals import TRIAL, says_total, total_note, unclear_total

_LABELS = ("study", "year", "outcome", "event_is", "better")
_ABOUT_ESTIMATES = {"estimate", "variance", "lower", "upper", "ci_level", "estimate_is"}
_ABOUT_FIGURES = {*ARM_FIGURES, "se", *_ABOUT_ESTIMATES}
_LAYOUTS = (
    f"With a row for each arm, name {mention('study')} and {mention('arm')}, and then "
    f"{mention('events')} and {mention('n')}; or {mention('mean')}, {mention('sd')} and "
    f"{mention('n')}; or {mention('estimate')} and {mention('se')}. With several arms in a row, "
    "number their headers: treatment1, events1, n1, treatment2 and so on."
)


def read_networks(
    source: Source, asked: NetworkTableOptions
) -> list[TreatmentNetwork | Unreadable]:
    """The network of each outcome. One with a bad row is `Unreadable`, unless it is alone."""
    options = StudyOptions.of(asked.stated)
    table = as_read = read_table(source, **options.part(FileOptions).stated)
    named = named_roles(table, options)
    arms = arm_columns(table, named)
    named = beside_arms(named, arms)
    table, labels = _labelled(table, named, arms)
    of_arms: Roles | None = None
    if arms:
        table, of_arms = melted(table, arms)
        labels["arm"] = of_arms.pop("arm")
    else:
        named = _with_less_certain_counts(table, named, labels)
    divided: set[tuple[str, str]] = set()
    if options.where:
        table, divided = selected_arms(table, labels, options)
    table = table.complete([labels["study"], labels["arm"]], options.missing)
    if not arms and (counts := one_arm_roles(table, named)):
        table = without_total_arm(table, labels | counts, COUNTS)
    renamed: Any = asked.treatment_name or ()
    treatments = Treatments.of(table, labels["arm"], renamed)
    table, used = table.noted(*treatments.notes), set[str]()

    def build(rows: np.ndarray, outcome: str | None) -> TreatmentNetwork:
        own = table.take(rows) if outcome else table
        own, figures = _figures(own, named, of_arms, asked)
        if not figures:
            raise _unrecognised(as_read, "counts, means or estimates", "events")
        used.update(figures, ["estimate_is"] * ("estimate" in figures or "n" not in figures))
        used.update(["ci_level"] * ("lower" in figures))
        arm_table = ArmTable(
            table=own,
            roles=labels | figures,
            arms_in_a_row=len(arms) or 1,
            is_paired=of_arms is not None
            and figures.get("estimate", "") not in ("", *of_arms.values()),
            treatments=treatments._replace(
                codes=treatments.codes[rows], given=treatments.given[rows]
            ),
            divided={study for key, study in divided if key == (outcome or "")},
        )
        return network_of(arm_table, asked, outcome)

    found = each_outcome(table, labels.get("outcome"), build)
    if used and (idle := [mention(x) for x in asked.stated if x in _ABOUT_FIGURES - used]):
        raise OptionError(
            f"{table.source} is read without {listed(idle)}. Leave that out, or name all the "
            "columns that go with it."
        )
    return found


def _labelled(table: DataTable, named: Roles, arms: list[Roles]) -> tuple[DataTable, Roles]:
    """The table with a study on every row and no totals, and the columns that label its rows."""
    taken = {f"{role} {i}": name for i, arm in enumerate(arms) for role, name in arm.items()}
    roles = named | taken
    if not arms and "arm" not in roles:
        if not (arm := first_of(table, (*TREATMENTS, *headers.ARM, "trtn"), roles.values())):
            raise _unrecognised(table, "treatments", "arm")
        roles["arm"] = arm
    if "study" not in roles and (study := first_of(table, ("studyc", "studyn"), roles.values())):
        roles["study"] = study
    roles = with_descriptions(table, roles, True)
    labels = {role: roles[role] for role in (*_LABELS, "arm") if role in roles}
    table = filled_down(table, labels, "outcome", "study")
    if "study" not in labels:
        # Two-arm rows without labels could be the pairs of one multi-arm study.
        if len(arms) < 3 and not (arms and first_of(table, ARM_COUNTS, ())):
            raise _unrecognised(table, "studies", "study")
        labels["study"] = "(place of the row)"
        return _with_labels(table, labels, [f"Study {i + 1}" for i in range(len(table))]), labels
    names = table[labels["study"]].labels(as_typed=False)
    # TOTAL is also the name of a trial, but a total comes last.
    totals = {x for x in set(names) if says_total(x) and (not x.isupper() or x == names[-1])}
    if "year" in labels:
        totals = {x for x in totals if table[labels["year"]].missing[names.index(x)]}
    if totals and len(totals) < len(set(names)):
        if TRIAL in totals:
            raise unclear_total(table, names.index(TRIAL))
        is_total = np.isin(names, list(totals))
        notes = [total_note(table.rows[row], names[row]) for row in np.flatnonzero(is_total)]
        table = table.take(~is_total).noted(*notes)
    if "study" not in named:
        table = _told_apart(table, labels, len(arms) > 2 and "outcome" not in labels)
    return table, labels


def _with_less_certain_counts(table: DataTable, named: Roles, labels: Roles) -> Roles:
    """Such as "death" of "randomized", unless the table can be read without them."""
    taken = named | labels
    known = {role_of(table, name) for name in table.names if name not in taken.values()}
    found = candidates(table, fallback_headers(table, known | named.keys()), taken)
    return named if not found or one_arm_roles(table, taken) else named | settled(table, found)


def _told_apart(table: DataTable, labels: Roles, rows_are_studies: bool) -> DataTable:
    """Two studies of one author and year differ in their numbers, unless these only count rows."""
    number = first_of(table, ("studyid", "id"), labels.values())
    if "year" not in labels or not number or table[number].missing.any():
        return table
    authors, years, numbers = (
        table[name].labels(as_typed=False) for name in (labels["study"], labels["year"], number)
    )
    if len(set(numbers)) == len(numbers) and not rows_are_studies:
        return table
    keys = list(zip(authors, years, numbers, strict=True))
    times = Counter(key[:2] for key in set(keys))
    return _with_labels(table, labels, [f"{a} ({n})" if times[a, y] > 1 else a for a, y, n in keys])


def _with_labels(table: DataTable, labels: Roles, names: list[str]) -> DataTable:
    return replace(table, columns={**table.columns, labels["study"]: Column(objects(names))})


def _figures(
    table: DataTable, named: Roles, of_arms: Roles | None, asked: NetworkTableOptions
) -> tuple[DataTable, Roles]:
    """The columns of the figures that the most rows have: of the arms' own, where they tie.

    `of_arms` is None if the file has a row for each arm. If it has not, a header such as "events"
    or "n" is the whole study's, and no arm's.
    """
    is_wide, of_arms = of_arms is not None, of_arms or {}
    given = of_arms | {role: name for role, name in named.items() if role not in _LABELS}
    given.setdefault("arm", "")
    own = table
    if is_wide:
        own = replace(table, columns={x: table[x] for x in table.names if x in given.values()})
    kinds = []
    if own.columns and (not _ABOUT_ESTIMATES & asked.stated.keys() or "mean" in given):
        kinds += [None if asked.has("mean") else one_arm_roles(own, given)]
        kinds += [None if asked.has("events") else _means(own, given, of_arms)]
    if not asked.has("events") and not asked.has("mean"):
        if not any(kinds) and not of_arms.keys() & {"estimate", "events"}:
            table, parts = split_interval(table)
            named = named | parts
        is_by_arm = "estimate" in of_arms and "estimate" not in named
        kinds.append(_estimates(table, of_arms | named if is_by_arm else named))
    if not (found := [roles for roles in kinds if roles]):
        if kind := found_in(table, given | {"arm": table.names[0]}, FAMILIES[1:]):
            raise DataError(
                f"{table.source} seems to hold {kind.name}, which a network does not take. Give "
                "each comparison's rate ratio or hazard ratio instead, with its interval, in "
                "columns such as treatment, comparator, HR, lower and upper."
            )
        return table, {}

    def gaps(roles: Roles) -> int:
        return int(table[next(iter(roles.values()))].missing.sum())

    return table, min(found, key=gaps) if len(found) > 1 else found[0]


def _means(table: DataTable, given: Roles, of_arms: Roles) -> Roles | None:
    """With an sd and a size; or with a standard error alone. WinBUGS calls a mean y."""
    if "estimate" in of_arms and not table[of_arms["estimate"]].missing.any():
        given = {"mean": of_arms["estimate"]} | given
    given = given | {"arm": given["arm"] or table.names[0]}
    if not found_in(table, given, FAMILIES[:1]):
        return None
    error = given.get("se") or first_of(table, ("se", "sem", "stderr"), given.values())
    has_size = "n" in given or any(headers.ONE_ARM.get(key) == "n" for key in table.names_by_key)
    if error and not has_size and (mean := given.get("mean") or first_of(table, ("mean",), ())):
        return {"mean": mean, "se": error}
    roles = roles_of(FAMILIES[0], table, given)
    return {role: name for role, name in roles.items() if role != "arm"}


def _estimates(table: DataTable, given: Roles) -> Roles | None:
    given = {role: name for role, name in given.items() if role in ESTIMATE_ROLES}
    return estimate_roles(table, given, DIFFERENCES)


def _unrecognised(table: DataTable, what: str, option: str) -> DataError:
    return DataError(
        f"{table.source}: no column of {what} was found. {table.column_list()} {_LAYOUTS}",
        option=option,
        candidates=table.names,
    )
