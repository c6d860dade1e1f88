"""Studies from a table in any of the field's layouts."""

from dataclasses import replace

from likelier.core.errors import DataError, OptionError
from likelier.core.options import argument, takes
from likelier.core.spelling import mention
from likelier.core.values import Input
from likelier.core.words import listed
from likelier.data.cells import name_key, word_key
from likelier.data.conditions import NothingSelected
from likelier.data.layouts import headers, other_outcomes
from likelier.data.layouts.arm_rows import read_arm_rows
from likelier.data.layouts.assembly import Item, outcomes_note
from likelier.data.layouts.clusters import CLUSTER_OPTIONS
from likelier.data.layouts.headers import QUANTITIES
from likelier.data.layouts.mixed_rows import mixed_roles, read_mixed_rows
from likelier.data.layouts.other_outcomes import OutcomeKind, OutcomeRows
from likelier.data.layouts.other_questions import noting_mixed_comparisons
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
from likelier.data.layouts.study_rows import read_estimates, read_study_rows, split_interval
from likelier.data.layouts.subsets import with_subsets
from likelier.data.options import CountOptions, FileOptions, StudyOptions, several
from likelier.data.reading import Source, read_table
from likelier.data.reviews import is_review
from likelier.data.studies import Studies, Unreadable
from likelier.data.studies.further_columns import StudyColumns
from likelier.data.table import DataTable

# The options that any table uses, and those that some layouts use beside their columns of figures.
_ANY_TABLE = {
    *FileOptions.declared,
    *CLUSTER_OPTIONS,
    "where",
    "also_where",
    "missing",
    "subgroup",
    "covariates",
}
_LABELS = {"study", "outcome"}
_ARMS = {"arm", "control", "treatment"}
_PATIENTS = {"response", "event", "non_event", "blank", "repeats", "n"}
_ESTIMATES = {*ESTIMATE_ROLES, "ci_level", "estimate_is"}


class _StudySource(StudyOptions):
    source: Input = argument("A file, a data frame or a dict of columns.", kw_only=False)


@takes(_StudySource)
def read_studies(request: _StudySource) -> list[Item]:
    """The studies of each outcome in a file or frame, in order of appearance.

    An outcome with a bad row comes back as `Unreadable`; a fault of the whole table raises.
    """
    return studies_of(request.source, request)


def studies_of(
    source: Source,
    request: CountOptions,
    pooled: bool = True,
    *,
    measure: str | None = None,
    only_binary: bool = False,
) -> list[Item]:
    """`read_studies` for an analysis. One that takes each study on its own is not `pooled`.

    The `measure` chooses among the figures of a table that has several kinds. An analysis that is
    `only_binary` passes over the rest of a review.
    """
    found = _read(
        source, StudyOptions.of(request.stated), pooled, measure, only_binary or not pooled
    )
    if pooled:
        is_fresh = not isinstance(source, Studies)
        return [
            noting_mixed_comparisons(each) if is_fresh and isinstance(each, Studies) else each
            for each in found
        ]
    # Only a forest of studies shows them, and thousands of outcomes would each carry them about.
    return [
        replace(each, further_columns=StudyColumns()) if isinstance(each, Studies) else each
        for each in found
    ]


def _read(
    source: Source, options: StudyOptions, pooled: bool, measure: str | None, only_binary: bool
) -> list[Item]:
    if isinstance(source, Studies):
        return [_already_read(source, options)]
    table = read_table(source, **options.part(FileOptions).stated)

    def read(options: StudyOptions) -> list[Item]:
        return with_something_left(_read_layout(table, options, pooled, measure, only_binary))

    has_subsets = pooled and (options.where or options.also_where)
    return with_subsets(read(options), read, table, options) if has_subsets else read(options)


def with_something_left(items: list[Item]) -> list[Item]:
    """Less the outcomes that have no row which meets the condition."""
    errors = [each.error for each in items if isinstance(each, Unreadable)]
    is_one_fault = len(errors) == len(items) and len({each.message for each in errors}) == 1
    if is_one_fault and errors[0].option == "where":  # of the condition, and not of any outcome
        raise errors[0]
    empty = [x for x in items if isinstance(x, Unreadable) and isinstance(x.error, NothingSelected)]
    if not empty:
        return items
    if len(empty) == len(items):
        raise empty[0].error
    note = outcomes_note([each.outcome or "" for each in empty])
    kept = (item for item in items if not any(item is each for each in empty))
    return [replace(x, notes=(*x.notes, note)) if isinstance(x, Studies) else x for x in kept]


def _read_layout(
    table: DataTable, options: StudyOptions, pooled: bool, measure: str | None, only_binary: bool
) -> list[Item]:
    named = named_roles(table, options)
    if is_review(table):
        from likelier.data.reviews.selection import read_review

        _refuse_unused(
            options, {"analysis", "review_settings"}, table, "a RevMan or Cochrane export"
        )
        return read_review(table, named, options, only_binary)
    if options.response:
        _refuse_unused(options, _PATIENTS | _ARMS | _LABELS, table, "a row per patient")
        return read_patient_rows(table, named, options, pooled)
    if sheets := list(other_outcomes.sheets_by_kind(table, named)):
        return _read_sheets(sheets, named, options, pooled, only_binary)
    if family := other_outcomes.asked_for(table, named, measure):
        return _read_family(family, table, named, options)
    return _read_summaries(table, named, options, pooled)


def _read_sheets(
    sheets: list[OutcomeRows], named: Roles, options: StudyOptions, pooled: bool, only_binary: bool
) -> list[Item]:
    """Outcomes of several kinds in one table, each read from the columns that it fills."""
    found: dict[int, Item] = {}
    for table, family, places in sheets:
        own = {role: name for role, name in named.items() if name in table.columns}
        asked = options.replace(**dict.fromkeys(named.keys() - own.keys()))
        try:
            if family is None:
                items = _read_summaries(table, own, asked, pooled)
            elif only_binary:
                error = DataError(f"This outcome holds {family.name}, and counts are needed.")
                items = [Unreadable(name, error) for name in places.values()]
            else:
                items = _read_family(family, table, own, asked, among_others=True)
        except NothingSelected as nothing:
            items = [Unreadable(name, nothing) for name in places.values()]
        by_name = {word_key(name): place for place, name in places.items()}
        found |= {by_name[word_key(item.outcome or "")]: item for item in items}
    return [found[place] for place in sorted(found)]


def _read_family(
    family: OutcomeKind,
    table: DataTable,
    named: Roles,
    options: StudyOptions,
    among_others: bool = False,
) -> list[Item]:
    roles = other_outcomes.roles_of(family, table, named)
    used = {*roles, *_LABELS, *(_ARMS if "arm" in roles else ())}
    if not among_others:
        _refuse_unused(
            options, used | {"shared_control"} if family.figures else used, table, family.name
        )
    labels = {role: name for role, name in named.items() if role in (*_LABELS, "subgroup")}
    return other_outcomes.read_family(family, table, labels | roles, options)


def _read_summaries(
    table: DataTable, named: Roles, options: StudyOptions, pooled: bool
) -> list[Item]:
    """Counts or estimates, as the options say. Without any, the counts of two arms come first."""
    given = options.stated.keys()
    wants_two = bool(given & TWO_ARM_ROLES)
    wants_one = bool(given & {*QUANTITIES, *_ARMS})
    wants_estimates = bool(given & _ESTIMATES)
    free = not (wants_two or wants_one or wants_estimates)
    if pooled and not wants_one and (mixed := mixed_roles(table, named, options)):
        table, roles = mixed
        used = {*roles, *_LABELS, "shared_control", "estimate_is"}
        _refuse_unused(options, used | {*["ci_level"] * ("lower" in roles)}, table, "mixed rows")
        return read_mixed_rows(table, with_descriptions(table, roles, True), options)
    two = two_arm_roles(table, named) if not wants_estimates else None
    if two and (wants_two or not given & QUANTITIES):
        _refuse_unused(options, {*two, *_LABELS, "shared_control"}, table, "a row per study")
        return read_study_rows(table, with_descriptions(table, named | two, True), options, pooled)
    one = one_arm_roles(table, named) if free or wants_one else None
    arm = named.get("arm") or first_of(table, headers.ARM, named.values())
    if one and arm:
        _refuse_unused(options, {*one, *_ARMS, *_LABELS, "shared_control"}, table, "a row per arm")
        roles = with_descriptions(table, named | one | {"arm": arm}, False)
        return read_arm_rows(table, roles, options, pooled)
    # metafor keeps a proportion's counts beside the estimate that it made from them.
    may_be_estimates = wants_estimates or (free and not (one and "xi" in table))
    family = other_outcomes.found_in(table, named)
    differences = () if one or family else headers.DIFFERENCES
    if may_be_estimates and not one and not estimate_roles(table, named, differences):
        table, parts = split_interval(table)
        named = named | parts
    if may_be_estimates and (estimates := estimate_roles(table, named, differences)):
        used = {*estimates, *_LABELS, "estimate_is", *(["ci_level"] * ("lower" in estimates))}
        precision = "intervals" if "lower" in estimates else "standard errors or variances"
        _refuse_unused(options, used, table, f"estimates with {precision}")
        return read_estimates(table, with_descriptions(table, named | estimates, True), options)
    if family:
        return _read_family(family, table, named, options)
    if one and given & _ARMS:
        raise no_arm_column(table)
    if one:
        _refuse_unused(options, {*one, *_LABELS}, table, "single arms")
        if options.events is None:
            refuse_second_arm(table, named | one)
        return read_study_rows(table, with_descriptions(table, named | one, True), options, pooled)
    raise unrecognised(table, named)


def _already_read(studies: Studies, options: StudyOptions) -> Studies:
    """Studies keep only the traits that they were read with, so options can only choose those."""
    held = {name_key(name): name for name in studies.covariates}
    wanted = several(options.covariates, studies.covariates)
    used = set()
    if name_key(options.subgroup or "") == name_key(studies.reading.columns.get("subgroup", "")):
        used.add("subgroup")
    if set(map(name_key, wanted)) <= held.keys():
        used.add("covariates")
    if idle := _unused(options, used):
        raise OptionError(
            f"These studies have been read already, so {idle} cannot apply. "
            "Give that to read_studies, or give the file itself."
        )
    if not wanted:
        return studies
    chosen = [held[name_key(name)] for name in wanted]
    return replace(studies, covariates={name: studies.covariates[name] for name in chosen})


def _refuse_unused(options: StudyOptions, used: set[str], table: DataTable, layout: str) -> None:
    """An option that would be ignored is refused: its user expects some other analysis."""
    if idle := _unused(options, used | _ANY_TABLE):
        raise OptionError(
            f"{table.source} is read as {layout}, so {idle} cannot apply. "
            "Leave that out, or name the columns of another layout."
        )


def _unused(options: StudyOptions, used: set[str]) -> str:
    return listed([mention(name) for name in options.stated if name not in used])
