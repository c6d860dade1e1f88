"""Tables of means, of events over person-time and of O−E: their headers, and how each is read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.core.errors import DataError
from likelier.core.measures import HAZARD_RATIO, MEASUREMENTS, RATE_RATIO
from likelier.core.notes import Note
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.data.cells import name_key, quoted
from likelier.data.layouts import headers
from likelier.data.layouts.arm_rows import read_arm_rows
from likelier.data.layouts.arms import ArmFigures
from likelier.data.layouts.assembly import Assembly, Item
from likelier.data.layouts.measurements import MEANS, RATES, holds_spreads, o_minus_e
from likelier.data.layouts.roles import (
    Roles,
    first_of,
    settled,
    treatment_by_name,
    with_descriptions,
)
from likelier.data.layouts.study_rows import pooled_rows, read_study_rows
from likelier.data.layouts.written_once import filled_down
from likelier.data.options import StudyOptions
from likelier.data.studies import ObservedMinusExpected, Studies
from likelier.data.table import DataTable
from likelier.data.totals import total_note

_SIDES = ("_treatment", "_control")
_SPREADS = "sd se sem standarddeviation standarderror"
_TIMES = " ".join(
    who + unit + end
    for who in ("person", "patient", "catheter", "p")
    for unit in ("time", "years", "yrs", "months", "weeks", "days")
    for end in ("", "atrisk")
)
_QUANTITIES = {
    "mean": "mean means average avg " + " ".join(f"mean{x}" for x in _SPREADS.split()),
    "sd": "sd stdev stddev standarddeviation",
    "se": "se sem stderr standarderror",
    "time": f"time timeatrisk py pyr pyrs {_TIMES}",
}
_OF_ONE_ARM = headers.by_header(_QUANTITIES) | {"mi": "mean", "sdi": "sd", "ti": "time"}
# R's meta has Me, Se, Mc and Sc in its book, where Se is an sd. metafor numbers the treatment 1.
_OF_TWO_ARMS = (
    headers.by_arm(_QUANTITIES)
    | {"me": "mean_treatment", "mc": "mean_control", "sc": "sd_control"}
    | {
        f"{x}{number}i": f"{role}{side}"
        for x, role in (("m", "mean"), ("sd", "sd"), ("x", "events"), ("t", "time"))
        for number, side in enumerate(_SIDES, 1)
    }
)
_OF_TRIALS = headers.by_header(
    {
        "o_minus_e": "oe ome ominuse observedexpected observedminusexpected logrankoe",
        "variance": "v var variance voe varoe varianceoe varianceofoe logrankvariance",
    }
)
_ROLES = {
    **headers.ONE_ARM,
    **headers.BY_ARM,
    **headers.METAFOR,
    **headers.PLAIN,
    **_OF_ONE_ARM,
    **_OF_TWO_ARMS,
    **_OF_TRIALS,
}
_UNIT = re.compile(r"(?<=\S) ?(?:[(\[][^()\[\]]*[)\]]|, [^,]*)$")
_TIME_UNIT = r"(?:y(?:ea)?r|month|week|day|hour|min(?:ute)?)s?"
_PERSON_TIME = re.compile(rf"(?:person|patient|catheter|\bp)\W?(?={_TIME_UNIT})([ymwdh])|\bpy\b")
_ONE_UNIT = rf"(?:{_TIME_UNIT}|[kmµμn]?g|lbs?|oz|[cm]?m|inch|[md]?l|[mµμn]?mol|mmhg|kpa|%)"
_KNOWN_UNIT = rf"{_ONE_UNIT}(?:/{_ONE_UNIT})*"  # slow to compile, and counts never need it


@dataclass(frozen=True)
class OutcomeKind:
    """The columns of a kind of outcome. Any one of a set of `needs` will do, the first if it can.

    Its `mark` is the figure that no other kind has, and its `measures` are those that ask for it.
    """

    name: str
    mark: str
    needs: tuple[tuple[str, ...], ...]
    measures: tuple[str, ...]
    figures: ArmFigures | None

    def owns(self, role: str) -> bool:
        own = {self.mark, "sd"} if self.figures is MEANS else {self.mark}
        is_arms_error = self.figures is MEANS and role in [f"se{side}" for side in _SIDES]
        return is_arms_error or any(role in (x, *(x + side for side in _SIDES)) for x in own)


FAMILIES = (
    OutcomeKind("means", "mean", (("mean",), ("sd", "se"), ("n",)), tuple(MEASUREMENTS), MEANS),
    OutcomeKind("rates", "time", (("events",), ("time",)), (RATE_RATIO.key,), RATES),
    OutcomeKind("O−E", "o_minus_e", (("o_minus_e",), ("variance",)), (HAZARD_RATIO.key,), None),
)


def role_of(table: DataTable, name: str) -> str | None:
    """By its header, less any unit: "Treatment mean (kg)". Under an arm's name, ± marks means."""
    key = name_key(name)
    if key == "se" and "sc" in table:
        return "sd_treatment"
    if (arm := headers.FRACTIONS.get(key)) and holds_spreads(table[name], "±"):
        return arm.replace("events", "mean")
    if role := _ROLES.get(key):
        return role
    role = _ROLES.get(name_key(_UNIT.sub("", name)), "")
    return role if role.partition("_")[0] in _QUANTITIES else None


def _columns(table: DataTable, named: Roles) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in table.names:
        if name not in named.values() and (role := role_of(table, name)):
            found.setdefault(role, []).append(name)
    found |= treatment_by_name(table, found, named)
    # A column that is named for the other arm than its header's leaves no header to be trusted.
    for role, name in named.items():
        usual = role_of(table, name) or role
        if {role[-8:], usual[-8:]} == {side[-8:] for side in _SIDES}:
            found = {}
    return found | {role: [name] for role, name in named.items()}


def _marks(
    family: OutcomeKind, columns: dict[str, list[str]], table: DataTable, named: Roles
) -> list[str]:
    """The endings of the roles of the family's arms, if the table has its mark."""
    if any(family.mark + side in columns for side in _SIDES):
        return list(_SIDES)
    has_arms = named.get("arm") or first_of(table, headers.ARM, named.values())
    return [""] * (family.mark in columns and bool(has_arms or not family.figures))


def asked_for(table: DataTable, named: Roles, measure: str | None) -> OutcomeKind | None:
    """The family that has a named column, or whose measure was asked for and is in the table."""
    for family in FAMILIES:
        if any(map(family.owns, named)):
            return family
    wanted = [family for family in FAMILIES if measure in family.measures]
    is_free = not named.keys() & {"estimate", "lower"}
    return found_in(table, named, wanted) if wanted and is_free else None


def found_in(
    table: DataTable, named: Roles, among: Sequence[OutcomeKind] = FAMILIES
) -> OutcomeKind | None:
    columns = _columns(table, named)
    return next((x for x in among if _marks(x, columns, table, named)), None)


def roles_of(family: OutcomeKind, table: DataTable, named: Roles) -> Roles:
    """The columns of its figures, and of the arms if each has a row."""
    columns = _columns(table, named)
    sides = _marks(family, columns, table, named)
    if not sides:
        sides = [""] if named.keys() & {family.mark, "sd"} or not family.figures else list(_SIDES)
    chosen, lacking = {}, []
    for side in sides:
        for choices in family.needs:
            roles = [each + side for each in choices]
            means = columns.get("mean" + side, ())
            if role := next(filter(named.get, roles), None) or next(
                filter(columns.get, roles), None
            ):
                chosen[role] = columns[role]
            elif not ("sd" in choices and means and holds_spreads(table[means[0]])):
                lacking.append(either([mention(each) for each in roles]))
    if sides == [""] and family.figures:
        if arm := named.get("arm") or first_of(table, headers.ARM, named.values()):
            chosen["arm"] = [arm]
        else:
            lacking.append(mention("arm"))
    if lacking:
        raise DataError(
            f"{table.source}: not all the columns of these {family.name} were found. Name the rest "
            f"with {'; '.join(lacking)}. {table.column_list()}",
            candidates=table.names,
        )
    found = settled(table, chosen)
    _refuse_mixed_units(table, [name for role, name in found.items() if family.owns(role)])
    return found


def _refuse_mixed_units(table: DataTable, names: list[str]) -> None:
    """Both arms' means and sds, or their person-time, must be in one unit."""
    units = {name: unit for name in names if (unit := _unit_of(f"{name} ({table[name].unit})"))}
    if len(set(units.values())) > 1:
        raise DataError(
            f"{table.source}: {either([quoted(name) for name in units], 'and')} seem by their "
            "headers to be in different units. Convert them to one, and correct the headers."
        )


def _unit_of(header: str) -> str:
    """Only a known one, since brackets may also hold an arm's name or its dose."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", header).casefold()
    if found := _PERSON_TIME.search(text):
        return f"{found[1] or 'y'} of time"
    parts = (part.strip().removeprefix("in ") for part in re.split(r"[,()\[\]]", text)[1:])
    unit = next((part for part in parts if re.fullmatch(_KNOWN_UNIT, part)), "")
    is_time = re.fullmatch(_TIME_UNIT, unit)
    return (
        f"{unit[0]}{'in' * unit.startswith('min')} of time" if is_time else unit.removesuffix("s")
    )


def read_family(
    family: OutcomeKind, table: DataTable, roles: Roles, options: StudyOptions
) -> list[Item]:
    roles = with_descriptions(table, roles, "arm" not in roles)
    if family.figures is None:
        return _read_excesses(table, roles, options)
    read = read_arm_rows if "arm" in roles else read_study_rows
    return read(table, roles, options, True, family.figures)


def _read_excesses(table: DataTable, roles: Roles, options: StudyOptions) -> list[Item]:
    table = filled_down(table, roles, "outcome", "subgroup", "study")
    assembly = Assembly(table, roles, options, "O−E and variance")
    figures = o_minus_e(table, roles, assembly.findings)

    def build(rows: Ints, outcome: str | None) -> Studies:
        assembly.check_studies(len(rows))
        totals = pooled_rows(assembly, rows.tolist())
        notes: list[Note] = [total_note(table.rows[row], assembly.labels[row]) for row in totals]
        rows = assembly.usable(np.setdiff1d(rows, totals), notes)
        notes += assembly.clusters.estimate_notes(rows)
        excess, variance = figures[rows].T
        fields = assembly.fields(rows, figures[rows], notes)
        return ObservedMinusExpected(o_minus_e=excess, variance=variance, outcome=outcome, **fields)

    return assembly.each_outcome(build)


class OutcomeRows(NamedTuple):
    """Some outcomes of a table, without the columns of figures that they leave empty."""

    table: DataTable
    family: OutcomeKind | None
    outcomes: dict[int, str]  # by their places among them all


def _filled(
    table: DataTable, columns: dict[str, list[str]], wanted: Callable[[str], bool]
) -> Bools:
    """The rows with a figure in any wanted role. An unused cell may hold 0, as RevMan's do."""
    names = [name for role in filter(wanted, columns) for name in columns[role]]
    filled = [table[name].where(lambda text: bool(re.search("[1-9]", text))) for name in names]
    return np.asarray(np.any([np.zeros(len(table), bool), *filled], axis=0))


def sheets_by_kind(table: DataTable, named: Roles) -> Iterator[OutcomeRows]:
    """The parts of a table whose outcomes are of several kinds; none if they are all of one."""
    outcome = named.get("outcome") or first_of(table, headers.OUTCOME, named.values())
    if not outcome or not found_in(table, named):
        return
    table = filled_down(table, {"outcome": outcome}, "outcome")
    columns = _columns(table, named)
    marked = {family: _filled(table, columns, family.owns) for family in FAMILIES}
    # Beside counts, a mean may be the patients' age, and a plain "time" the time of the visit.
    counted = _filled(table, columns, lambda role: role.startswith("events"))
    is_visit = [name_key(name) for name in columns.get("time", ())] == ["time"]
    overruled = {
        MEANS: counted,
        RATES: _filled(table, columns, lambda role: role == "n") & is_visit,
    }
    kinds: dict[OutcomeKind | None, dict[int, Ints]] = {}
    groups = table.groups(outcome)
    titles = list(groups)
    for place, rows in enumerate(groups.values()):
        found = (x for x in FAMILIES if marked[x][rows].any())
        family = next(
            (x for x in found if not (x.figures and overruled[x.figures][rows].any())), None
        )
        kinds.setdefault(family, {})[place] = rows
    for family, outcomes in kinds.items() if len(kinds) > 1 else ():
        own = table.take(np.sort(np.concatenate(list(outcomes.values()))))
        others = [each for each in FAMILIES if each is not family]
        idle = {
            name
            for role, names in columns.items()
            for name in names
            if (family and any(each.owns(role) for each in others))
            or (role not in ("study", "outcome", "subgroup", "arm") and own[name].missing.all())
        }
        kept = {name: column for name, column in own.columns.items() if name not in idle}
        yield OutcomeRows(
            replace(own, columns=kept, whole=table), family, {x: titles[x] for x in outcomes}
        )
