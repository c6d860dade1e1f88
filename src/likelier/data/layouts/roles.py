"""Which column holds what: as the options say, or else as the headers do."""

import re
import string
from collections.abc import Iterable, Mapping
from itertools import product

from likelier.core.errors import DataError, OptionError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import name_key, quoted
from likelier.data.layouts import headers
from likelier.data.layouts.count_columns import holds_fractions
from likelier.data.layouts.headers import ARMS, QUANTITIES
from likelier.data.layouts.other_questions import other_analysis
from likelier.data.options import StudyOptions
from likelier.data.table import DataTable

Roles = dict[str, str]
"""The column for each role. A role is named as its option is."""

TWO_ARM_ROLES = tuple(f"{quantity}_{arm}" for arm, quantity in product(ARMS, QUANTITIES))
ESTIMATE_ROLES = ("estimate", "se", "variance", "lower", "upper")
_OTHER_ROLES = (
    *(f"{quantity}_{arm}" for arm, quantity in product(ARMS, ("mean", "sd", "se", "time"))),
    *("mean", "sd", "time", "o_minus_e"),
)
_ROLES = (
    "study",
    "outcome",
    "subgroup",
    "arm",
    *_OTHER_ROLES,
    *TWO_ARM_ROLES,
    *QUANTITIES,
    *ESTIMATE_ROLES,
)
_NUMBERED = re.compile(r"(r|n|x|e|y|events?|total|cases)[012]|(group|arm)[012ab](events?|n|total)")


def _spelt(template: str) -> str:
    return re.sub(r"<(\w+)>", lambda found: mention(found[1]), template)


_FOUR_COUNTS = _spelt("<events_treatment>, <n_treatment>, <events_control> and <n_control>")
_LAYOUTS = _spelt(
    "  a row per study:    <events_treatment>, <n_treatment>, <events_control>, <n_control>\n"
    "                      (<non_events_treatment> and so on, if they are not totals)\n"
    "  a row per arm:      <events>, <n> (or <non_events>), <arm>, and give <control>\n"
    "  a row per patient:  <response>, <arm>, and give <control>\n"
    "  means:              <mean_treatment>, <sd_treatment>, <n_treatment>, and so on\n"
    "  rates:              <events_treatment>, <time_treatment>, and so on\n"
    "  O−E:                <o_minus_e>, <variance>\n"
    "  estimates:          <estimate>, with <se>, <variance> or <lower> and <upper>"
)


def named_roles(table: DataTable, options: StudyOptions) -> Roles:
    """The columns that the options name."""
    return named_columns(table, {role: getattr(options, role) for role in _ROLES})


def named_columns(table: DataTable, names: Mapping[str, str | None]) -> Roles:
    roles = {role: _column(table, name, role) for role, name in names.items() if name is not None}
    taken: dict[str, str] = {}
    for role, column in roles.items():
        # Arms may share a total, and a study may be its own subgroup.
        if column in taken and role not in ("n_control", "subgroup"):
            both = f"{mention(taken[column])} and {mention(role)}"
            raise OptionError(f"{both} both name the column {quoted(column)}.")
        taken[column] = role
    return roles


def _column(table: DataTable, name: str, option: str) -> str:
    try:
        return table.find(name)
    except DataError as error:
        raise DataError(error.message, option=option, candidates=table.names) from None


def two_arm_roles(table: DataTable, named: Roles) -> Roles | None:
    """The counts of a row per study, if each arm has its events and one kind of denominator."""
    fractions = {
        key: role
        for key, role in headers.FRACTIONS.items()
        if any(holds_fractions(table[name]) for name in table.names_by_key.get(key, ()))
    }
    for known in (headers.PLAIN, headers.METAFOR, headers.METAN, headers.BY_ARM):
        found = candidates(table, fractions, named) | candidates(table, known, named)
        found |= treatment_by_name(table, found, named)
        if _swaps_arms(named):
            found = {}
        arms = [_arm_roles(table, named, found, f"_{arm}") for arm in ARMS]
        if arms[0] and arms[1]:
            return settled(table, arms[0] | arms[1])
    return None


def treatment_by_name(
    table: DataTable, found: Mapping[str, list[str]], named: Roles
) -> dict[str, list[str]]:
    """The treatment's columns, where only the control's were found and they are headed alike."""
    if any(role.endswith(ARMS) for role in named) or any(x.endswith("treatment") for x in found):
        return {}
    controls = {
        name_key(name): role.removesuffix("control") + "treatment"
        for role, names in found.items()
        for name in names
        if role.endswith("control")
    }
    columns: dict[str, list[str]] = {}
    for arm in headers.treatment_names(controls, table.names_by_key):
        for control, key in arm.items():
            columns.setdefault(controls[control], []).extend(table.names_by_key[key])
    return columns


def _swaps_arms(named: Roles) -> bool:
    """Whether a column is named for the other arm than its header's, so that none is trusted."""
    for role in named.keys() & TWO_ARM_ROLES:
        key = name_key(named[role])
        usual = headers.METAFOR.get(key) or headers.BY_ARM.get(key, role)
        if usual.endswith("control") != role.endswith("control"):
            return True
    return False


def one_arm_roles(table: DataTable, named: Roles) -> Roles | None:
    """The counts of a single arm, or of a row per arm."""
    found = _arm_roles(table, named, candidates(table, headers.ONE_ARM, named), "")
    return settled(table, found) if found else None


def refuse_second_arm(table: DataTable, roles: Roles) -> None:
    """Stop if another arm's counts stand beside a single arm's: events and n, then r0 and n0."""
    others = {}
    for name in table.names:
        key = name_key(name)
        role = headers.BY_ARM.get(key) or headers.ONE_ARM.get(key.rstrip(string.digits))
        if role and name not in roles.values():
            others[name] = role.startswith("events")
    if len(set(others.values())) == 2:
        raise DataError(
            f"{table.source}: {listed([quoted(name) for name in others])} look like the counts of "
            f"a second arm. If they are, name the columns with {_FOUR_COUNTS}; if not, name the "
            f"single arm's with {mention('events')}.",
            candidates=table.names,
        )


def estimate_roles(table: DataTable, named: Roles, otherwise: Iterable[str] = ()) -> Roles | None:
    """An estimate with its standard error, else its variance, else its interval.

    For want of a usual header, the estimate may have one of those in `otherwise`.
    """
    found = candidates(table, headers.ESTIMATES, named)
    found |= {role: [name] for role, name in named.items()}
    if "estimate" not in found:
        if not (name := first_of(table, otherwise, named.values())):
            return None
        found["estimate"] = [name]
    spreads = [("se",), ("variance",), ("lower", "upper")]
    if headers.SCALES.get(name_key(found["estimate"][0])) in ("or", "rr", "hr", "irr"):
        # Beside a ratio, an interval is unambiguous and a standard error is not.
        spreads.insert(0, spreads.pop())
    for spread in [roles for roles in spreads if named.keys() & roles] or spreads:
        if all(role in found for role in spread):
            return settled(table, {role: found[role] for role in ("estimate", *spread)})
    return None


def first_of(table: DataTable, keys: Iterable[str], taken: Iterable[str]) -> str | None:
    """The free column with the first of these headers that the table has."""
    taken = set(taken)
    for key in keys:
        free = [name for name in table.names_by_key.get(key, ()) if name not in taken]
        if free:
            return free[0] if len(free) == 1 else table.find(key)
    return None


def with_descriptions(table: DataTable, roles: Roles, row_per_study: bool) -> Roles:
    """The roles, and those of the columns that label and group the studies."""
    study = headers.STUDY + headers.AUTHOR + headers.TRIAL
    wanted = {
        "outcome": () if "response" in roles else headers.OUTCOME,
        "event_is": ("eventis",),
        "better": ("better",) if _says_higher_or_lower(table) else (),
        "subgroup": ("subgroup",),
        "study": study if "response" in roles else study + headers.ROW_LABEL,
    }
    roles = dict(roles)
    for role, keys in wanted.items():
        if role not in roles and (name := first_of(table, keys, roles.values())):
            roles[role] = name
    first = table.names[0]
    if row_per_study and first not in roles.values() and not table.is_numeric(first):
        roles.setdefault("study", first)
    by_author = name_key(roles.get("study", "")) in headers.AUTHOR
    if by_author and (year := first_of(table, ("year",), roles.values())):
        roles["year"] = year
    return dict(sorted(roles.items(), key=lambda item: table.names.index(item[1])))


def _says_higher_or_lower(table: DataTable) -> bool:
    """A column headed "better" may also count, or mark, the patients who are."""
    columns = (table[name] for name in table.names_by_key.get("better", ()))
    return any(text.casefold() in ("higher", "lower") for each in columns for text in each.texts)


def no_arm_column(table: DataTable) -> DataError:
    return DataError(
        f"{table.source}: name the column of arms with {mention('arm')}. {table.column_list()}",
        candidates=table.names,
    )


def unrecognised(table: DataTable, named: Roles) -> DataError:
    """The error for a table whose counts were not found, with the options that would find them."""
    found = candidates(table, headers.BY_ARM, named).keys() | named.keys()
    numbered = [name for name in table.names if _NUMBERED.fullmatch(name_key(name))]
    if len(numbered) >= 4 and not named.keys() & TWO_ARM_ROLES:
        problem = (
            f"the columns {listed([quoted(name) for name in numbered])} do not say which arm is "
            f"the control. Name them with {_FOUR_COUNTS}."
        )
    elif found & set(TWO_ARM_ROLES):
        lacking = [mention(f"events_{arm}") for arm in ARMS if f"events_{arm}" not in found] + [
            f"{mention(f'n_{arm}')} (totals) or {mention(f'non_events_{arm}')}"
            for arm in ARMS
            if f"n_{arm}" not in named and (named or not found & {f"n_{arm}", f"non_events_{arm}"})
        ]
        problem = (
            "not all the counts were found. Name the rest with "
            f"{'; '.join(lacking) or 'their options'}. {table.column_list()}"
        )
    else:
        problem = f"no counts were found. {table.column_list()} Name the columns of\n{_LAYOUTS}"
    return DataError(f"{other_analysis(table)}{table.source}: {problem}", candidates=table.names)


def candidates(table: DataTable, known: Mapping[str, str], named: Roles) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, names in table.names_by_key.items():
        if key in known and (free := [name for name in names if name not in named.values()]):
            found.setdefault(known[key], []).extend(free)
    return found


def _arm_roles(
    table: DataTable, named: Roles, found: dict[str, list[str]], arm: str
) -> dict[str, list[str]] | None:
    """One arm's events, with its totals or non-events unless the cells hold both (12/40)."""
    events, n, non_events = (quantity + arm for quantity in QUANTITIES)
    if n in named and non_events in named:
        raise OptionError(f"Give {mention(n)} or {mention(non_events)}, not both.")
    given = {role: [name] for role, name in named.items()}
    columns = given.get(events) or found.get(events)
    if not columns:
        return None
    if holds_fractions(table[columns[0]]):
        return {events: columns}
    for source in (given, found):
        if denominators := {role: source[role] for role in (n, non_events) if role in source}:
            return {events: columns, **denominators}
    return None


def settled(table: DataTable, found: dict[str, list[str]]) -> Roles:
    for role, names in found.items():
        if len(names) > 1:
            raise DataError(
                f"{table.source}: {' and '.join(map(quoted, names))} could each be the column of "
                f"{role.replace('_', ' ')}. Name the columns with options such as {mention(role)}.",
                candidates=names,
            )
    return {role: names[0] for role, names in found.items()}
