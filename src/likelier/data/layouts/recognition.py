"""Studies from a table in any of the field's layouts."""

from collections.abc import Collection, Mapping
from typing import Any

from likelier.core.errors import OptionError
from likelier.core.options import Input, argument, takes
from likelier.data.cells import listed
from likelier.data.layouts import headers
from likelier.data.layouts.arm_rows import read_arm_rows
from likelier.data.layouts.assembly import Item
from likelier.data.layouts.headers import QUANTITIES
from likelier.data.layouts.intervals import split_interval
from likelier.data.layouts.patient_rows import read_patient_rows
from likelier.data.layouts.roles import (
    ESTIMATE_ROLES,
    TWO_ARM_ROLES,
    Roles,
    estimate_roles,
    first_of,
    named_roles,
    no_arm_column,
    one_arm_roles,
    refuse_second_arm,
    two_arm_roles,
    unrecognised,
    with_descriptions,
)
from likelier.data.layouts.study_rows import read_counts, read_estimates
from likelier.data.options import FileOptions, StudyOptions, flag
from likelier.data.reading import read_table
from likelier.data.reviews.selection import is_review, read_review
from likelier.data.studies import Estimates, SingleArms, TwoArms
from likelier.data.table import Table

_ALWAYS = {*FileOptions.declared, "missing", "subgroup", "covariates"}
_GROUPING = {"study", "outcome"}
_ARMS = {"arm", "control", "treatment"}
_ESTIMATES = {*ESTIMATE_ROLES, "ci_level", "estimate_is"}


class _StudySource(StudyOptions):
    source: Input = argument("A file, a data frame or a dict of columns.", kw_only=False)


@takes(_StudySource)
def read_studies(options: _StudySource) -> list[Item]:
    """The studies of each outcome in a file or frame, in order of appearance.

    An outcome with a bad row comes back as `Unreadable`; a fault of the whole table raises.
    """
    source, given = options.source, options.part(StudyOptions).stated
    if isinstance(source, TwoArms | SingleArms | Estimates):
        return [source]
    table = read_table(source, **options.part(FileOptions).stated)
    named = named_roles(table, given)
    if is_review(table):
        _allow_only(given, {"analysis"}, table, "a RevMan or Cochrane export")
        return read_review(table, named, given)
    if "response" in given:
        _allow_only(
            given, {"response", "event", "n"} | _ARMS | _GROUPING, table, "a row per patient"
        )
        return read_patient_rows(table, named, given)
    return _read_summaries(table, named, given)


def _read_summaries(table: Table, named: Roles, given: Mapping[str, Any]) -> list[Item]:
    """Counts or estimates, as the options say. Without any, the counts of two arms come first."""
    wants_two = bool(given.keys() & TWO_ARM_ROLES)
    wants_one = bool(given.keys() & {*QUANTITIES, *_ARMS})
    wants_estimates = bool(given.keys() & _ESTIMATES)
    free = not (wants_two or wants_one or wants_estimates)
    two = two_arm_roles(table, named) if not wants_estimates else None
    if two and (wants_two or not given.keys() & QUANTITIES):
        _allow_only(given, {*TWO_ARM_ROLES, *_GROUPING}, table, "a row per study")
        return read_counts(table, with_descriptions(table, named | two, True), given)
    one = one_arm_roles(table, named) if free or wants_one else None
    arm = named.get("arm") or first_of(table, headers.ARM, named.values())
    if one and arm:
        _allow_only(given, {*QUANTITIES, *_ARMS, *_GROUPING}, table, "a row per arm")
        roles = with_descriptions(table, named | one | {"arm": arm}, False)
        return read_arm_rows(table, roles, given)
    # metafor keeps a proportion's counts beside the estimate that it made from them.
    may_be_estimates = wants_estimates or (free and not (one and "xi" in table))
    if may_be_estimates and not one and not estimate_roles(table, named):
        table, parts = split_interval(table)
        named = named | parts
    if may_be_estimates and (estimates := estimate_roles(table, named)):
        _allow_only(given, _ESTIMATES | _GROUPING, table, "estimates")
        return read_estimates(table, with_descriptions(table, named | estimates, True), given)
    if one and given.keys() & _ARMS:
        raise no_arm_column(table)
    if one:
        _allow_only(given, {*QUANTITIES, *_GROUPING}, table, "single arms")
        if "events" not in given:
            refuse_second_arm(table, named | one)
        return read_counts(table, with_descriptions(table, named | one, True), given)
    raise unrecognised(table, named)


def _allow_only(given: Collection[str], allowed: set[str], table: Table, layout: str) -> None:
    """An option that would be ignored is refused: its user expects some other analysis."""
    if idle := [flag(key) for key in given if key not in allowed | _ALWAYS]:
        raise OptionError(
            f"{table.source} is read as {layout}, so {listed(idle)} cannot apply. "
            "Leave that out, or name the columns of another layout."
        )
