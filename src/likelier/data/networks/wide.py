"""Tables with several arms in a row, as WinBUGS, netmeta, MetaInsight and CINeMA have them."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from likelier.core.errors import DataError, OptionError
from likelier.core.spelling import mention
from likelier.data.cells import name_key, quoted
from likelier.data.column import Column, objects
from likelier.data.layouts import headers
from likelier.data.layouts.other_outcomes import role_of
from likelier.data.layouts.roles import Roles, candidates, first_of
from likelier.data.table import DataTable

TREATMENTS = ("treatment", "treat", "trtc", "trt", "t", "intervention", "treatmentname", "drug")
DIFFERENCES = ("diff", "difference", "y", "md", "smd")
ARM_COUNTS = ("na", "narms", "arms")
COMPARATORS = ("comparator", "control", "comparison", "versus", "vs")
ARM_FIGURES = (*headers.QUANTITIES, "mean", "sd")

_STEMS = headers.ONE_ARM | headers.by_header(
    {
        "arm": " ".join(TREATMENTS) + " arm",
        "events": "e resp",
        "mean": "mean m",
        "sd": "sd stddev",
        "se": "se stderr",
        "estimate": "y diff",
        "time": "time py",
    }
)
_OTHER_FIGURES = headers.ESTIMATES | dict.fromkeys(DIFFERENCES, "estimate")
# t[,1], T.1 and treat1 have one key each; so has "Arm 1 events".
_NUMBERED = re.compile(r"(\D+?)(?:arm)?(\d\d?)|(?:arm|group)(\d\d?)(\D+)")


def fallback_headers(table: DataTable, known: Set[str | None]) -> dict[str, str]:
    """The less certain headers of whichever counts are lacking, if there are no other figures."""
    others = {"mean", "estimate"} & {*known, *candidates(table, _OTHER_FIGURES, {})}
    if others and "events" not in known:
        return {}
    found = {"n" if role == "non_events" else role for role in known}
    return {key: role for key, role in headers.PERHAPS_ONE_ARM.items() if role not in found}


def arm_columns(table: DataTable, named: Roles) -> list[Roles]:
    """The columns of each arm of a row, by role; none if a row is one arm."""
    if "arm" in named:
        return []
    parts = {
        name: (found[1] or found[4], int(found[2] or found[3]))
        for name in table.names
        if (found := _NUMBERED.fullmatch(name_key(name)))
    }
    chosen = {parts[x][0]: role for role, x in named.items() if role in ARM_FIGURES and x in parts}
    stems = {stem: role for stem, role in _STEMS.items() if role not in chosen.values()} | chosen
    known = {stems.get(stem) for stem, _ in parts.values()} | named.keys()
    stems = fallback_headers(table, known) | stems
    arms: dict[int, Roles] = {}
    for name, (stem, number) in parts.items():
        if (role := stems.get(stem)) and (stem in chosen or name not in named.values()):
            own = arms.setdefault(number, {})
            if own.setdefault(role, name) != name:
                raise DataError(
                    f"{table.source}: {quoted(own[role])} and {quoted(name)} seem to hold the "
                    "same thing about one arm. Rename the one that is not to be used."
                )
    if len(numbered := [arms[each] for each in sorted(arms) if "arm" in arms[each]]) > 1:
        return numbered
    sides = [first_of(table, keys, named.values()) for keys in (TREATMENTS, COMPARATORS)]
    if not (sides[0] and sides[1]) or table.is_numeric(sides[1]) != table.is_numeric(sides[0]):
        return []
    roles = {role_of(table, name) or "": name for name in table.names if name not in sides}
    return [
        {"arm": side or ""}
        | {role.removesuffix(end): name for role, name in roles.items() if role.endswith(end)}
        for side, end in zip(sides, ("_treatment", "_control"), strict=True)
    ]


def beside_arms(named: Roles, arms: Sequence[Roles]) -> Roles:
    """The named columns that are the whole row's. To name one arm's is to name every arm's."""
    rest = {role: x for role, x in named.items() if all(arm.get(role) != x for arm in arms)}
    for role in rest.keys() & {"events", "non_events", "mean"} if arms else ():
        raise OptionError(
            f"{mention(role, rest[role])} would give all the arms of a row the same figure. Number "
            f"each arm's column, as in {role}1 and {role}2, and name the first."
        )
    return rest


def melted(table: DataTable, arms: Sequence[Roles]) -> tuple[DataTable, Roles]:
    """The table with a row for each arm, and the roles of the columns that this adds.

    Each row keeps its number in the file, and all the columns that it had there.
    """
    used = [_is_used(table, arm) for arm in arms]
    rows, places = np.nonzero(np.transpose(used))
    counts = np.bincount(rows, minlength=len(table))
    faults = dict.fromkeys(np.flatnonzero(counts == 0).tolist(), "no arm is filled in")
    if stated := first_of(table, ARM_COUNTS, ()):
        for row in np.flatnonzero(np.abs(table[stated].numbers.values - counts) > 0).tolist():
            said = f"{quoted(stated)} is {table[stated].cell(row)}"
            faults[row] = f"{said}, but the arms that are filled in number {counts[row]}"
    if faults:
        raise table.error(faults, remedy="Correct it, or delete the row.")
    long, roles, added = table.take(rows), {}, {}
    for role in dict.fromkeys(role for arm in arms for role in arm):
        columns = [table[arm[role]] if role in arm else None for arm in arms]
        if role == "se" and not columns[0] and (variance := first_of(table, ("v",), ())):
            # In WinBUGS's data, V is the variance of the baseline arm of a multi-arm trial.
            columns[0] = Column(np.sqrt(np.abs(table.numbers(variance, allow_missing=True))))
        roles[role] = " / ".join(arm[role] for arm in arms if role in arm)
        cells = np.array([_cells(column, len(table)) for column in columns])[places, rows]
        like = next(column for column in columns[::-1] if column)
        added[roles[role]] = Column(cells, decimal=like.decimal, screened=like.screened)
    if "treatment" not in table:  # for a condition to name
        added["treatment"] = added[roles["arm"]]
    return replace(long, columns={**long.columns, **added}), roles


def _is_used(table: DataTable, arm: Roles) -> np.ndarray:
    """An unused arm often has a total all the same: 1, as old WinBUGS code asks."""
    telling = [table[name] for role, name in arm.items() if role in ("arm", "events", "mean")]
    return ~np.logical_and.reduce([column.missing for column in telling])


def _cells(column: Column | None, size: int) -> np.ndarray:
    if column is None:
        return objects([None] * size)
    cells, codes = column.distinct
    return objects([column.value_labels.get(cell, cell) for cell in cells])[codes]
