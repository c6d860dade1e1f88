"""The analyses of a RevMan review or a Cochrane data package: listed, chosen and read."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.cells import quoted
from likelier.data.layouts.assembly import Assembly, Item, attempt
from likelier.data.layouts.double_counting import distinct_labels
from likelier.data.layouts.roles import Roles
from likelier.data.options import StudyOptions, several
from likelier.data.reviews.analyses import ReviewAnalysis, ReviewExport
from likelier.data.reviews.packages import is_data_rows, read_data_rows
from likelier.data.reviews.revman import is_revman, read_revman
from likelier.data.studies import Studies
from likelier.data.table import Table

_NO_TOTAL = "The review gives no total for this analysis, so each {} is run on its own."
_TOTAL_UNKNOWN = (
    "The rows do not show whether the review adds these subgroups up, so each is run on its own. "
    "The whole data package would settle it."
)


def is_review(table: Table) -> bool:
    return is_revman(table) or is_data_rows(table)


def analyses_in(table: Table) -> list[ReviewAnalysis]:
    """A review's analyses, binary or not."""
    if not is_review(table):
        raise DataError(
            f"{table.source} is neither a RevMan 5 export nor a Cochrane data package. "
            "Give it straight to `likelier meta` or `likelier compare`."
        )
    return _export(table).analyses


def read_review(table: Table, named: Roles, options: StudyOptions) -> list[Item]:
    """The analyses asked for, or else all the binary ones, each pooled as the review pools it."""
    export = _export(table, several(options.covariates, table.columns))
    chosen, passed_over = _choose(export, options.analysis)
    roles = {role: export.table.find(name) for role, name in export.roles.items()} | named
    names = export.table.labels(roles["study"])
    parts = [part for analysis in chosen for part in _as_pooled(analysis, names)]
    subgroups = {analysis: _subgroup_labels(analysis) for analysis, _ in parts}
    if "subgroup" not in named and not any(subgroups.values()):
        del roles["subgroup"]
    assembly = Assembly(export.table, roles, options, export.layout)
    counts = assembly.read_counts()
    assembly.remark(*export.remarks, *passed_over)

    def build(part: tuple[ReviewAnalysis, list[Note]], outcome: str) -> Studies:
        analysis, why_apart = part
        notes = [*why_apart, *_notes(analysis)]
        assembly.check_studies(len(analysis.rows))
        rows = assembly.usable(analysis.rows, notes)
        studies = assembly.counted(
            rows,
            counts[rows],
            notes,
            outcome=outcome,
            treatment_name=analysis.settings.treatment,
            control_name=analysis.settings.control,
        )
        if "subgroup" in named:
            return studies
        labels = tuple(subgroups[analysis].get(row, "") for row in rows.tolist())
        return replace(studies, subgroups=labels if any(labels) else None)

    return [attempt(build, part, part[0].title) for part in parts]


def _export(table: Table, covariates: Collection[str] = ()) -> ReviewExport:
    # RevMan has no codes for missing values: 999 patients are 999. A covariate may be the user's.
    own = {table.find(name) for name in covariates if name in table}
    columns = {k: x if k in own else replace(x, screened=False) for k, x in table.columns.items()}
    table = replace(table, columns=columns)
    return read_revman(table) if is_revman(table) else read_data_rows(table)


def _choose(
    export: ReviewExport, wanted: Sequence[str] | None
) -> tuple[list[ReviewAnalysis], tuple[str, ...]]:
    """The analyses to run, and a remark on those passed over."""
    if wanted:
        names = {x for each in _with_subgroups(export.analyses) for x in (each.name, each.title)}
        return [_find(export, name) for name in several(wanted, names)], ()
    chosen = [analysis for analysis in export.analyses if _can_run(analysis)]
    if not chosen:
        source = export.table.source
        raise DataError(f"{source} has no dichotomous analysis; see `likelier analyses`.")
    rest = [analysis.number for analysis in export.analyses if not _can_run(analysis)]
    remark = f"Passed over, as not dichotomous or without studies: {listed(rest)}."
    return chosen, (remark,) if rest else ()


def _can_run(analysis: ReviewAnalysis) -> bool:
    return analysis.binary and len(analysis.rows) > 0


def _with_subgroups(analyses: list[ReviewAnalysis]) -> list[ReviewAnalysis]:
    return [each for whole in analyses for each in (whole, *whole.subgroups)]


def _find(export: ReviewExport, wanted: str) -> ReviewAnalysis:
    source, key = export.table.source, wanted.casefold()
    found = [
        each
        for each in _with_subgroups(export.analyses)
        if key in (each.number, each.name.casefold(), each.title.casefold())
    ]
    runnable = [each.number for each in export.analyses if _can_run(each)]
    if len(found) != 1:
        numbers = [each.number for each in found or export.analyses]
        fault = (
            f"{source} has {'more than one' if found else 'no'} analysis {quoted(wanted)}. "
            f"Give {mention('analysis')} one of {listed(numbers)}; `likelier analyses` lists them."
        )
        raise DataError(fault, option="analysis", candidates=numbers if found else runnable)
    (analysis,) = found
    if not len(analysis.rows):
        fault = f"{source}: analysis {analysis.title} has no studies."
    elif not analysis.binary:
        fault = (
            f"{source}: analysis {analysis.title} is {analysis.kind}, and only dichotomous ones "
            "can be run; `likelier analyses` lists them."
        )
    else:
        return analysis
    raise DataError(fault, option="analysis", candidates=runnable)


def _as_pooled(
    analysis: ReviewAnalysis, names: list[str]
) -> Iterator[tuple[ReviewAnalysis, list[Note]]]:
    """The largest parts of an analysis that the review pools, with the reason for parting it.

    What it keeps apart are often the same patients, at several times or for several outcomes.
    """
    if analysis.pooling == "total":
        yield analysis, []
        return
    for part in analysis.subgroups or (analysis,):
        if analysis.pooling == "none" and len(part.rows) > 1:
            note = Note("not-pooled", _NO_TOTAL.format("study"))
            labels = distinct_labels([names[row] for row in part.rows.tolist()])
            for at, label in enumerate(labels):
                yield replace(part, name=f"{part.name}: {label}", rows=part.rows[[at]]), [note]
        else:
            message = (
                _TOTAL_UNKNOWN if analysis.settings.total is None else _NO_TOTAL.format("subgroup")
            )
            yield part, [Note("not-pooled", message)] if analysis.subgroups else []


def _subgroup_labels(analysis: ReviewAnalysis) -> dict[int, str]:
    """Each row's subgroup, for those subgroups that the review subtotals from these same rows."""
    if analysis.subgroup:
        return dict.fromkeys(analysis.rows.tolist(), analysis.subgroup)
    if analysis.settings.subtotals is False:
        return {}
    times = Counter(group.subgroup for group in analysis.subgroups)
    apart = _with_other_rows(analysis)
    return {
        row: f"{group.subgroup} ({group.number})" if times[group.subgroup] > 1 else group.subgroup
        for group in analysis.subgroups
        if group.number not in apart
        for row in group.rows.tolist()
    }


def _with_other_rows(analysis: ReviewAnalysis) -> list[str]:
    """The numbers of the subgroups that have rows which are not in the total."""
    in_total = set(analysis.rows.tolist())
    return [x.number for x in analysis.subgroups if not in_total.issuperset(x.rows.tolist())]


def _notes(analysis: ReviewAnalysis) -> list[Note]:
    notes = []
    if analysis.subgroup_only:
        extra = plural(analysis.subgroup_only, "row")
        message = f"Left out {extra} that the review keeps out of its total."
        if apart := _with_other_rows(analysis):
            message += (
                f" Subgroups with such rows ({listed(apart)}) are not shown here. "
                f"Run each by its number, as with {mention('analysis', apart[0])}."
            )
        notes.append(Note("subgroup-only", message))
    if analysis.settings.swapped:
        message = (
            "The review swaps events and non-events, so its results are about the people without "
            "the event. These are about the events as they were entered, and point the other way."
        )
        notes.append(Note("events-swapped", message, caution="review swaps events"))
    if "kind" in analysis.guessed:
        message = (
            "The rows hold neither events nor any other figures, and are read as a dichotomous "
            "outcome that nobody had. The whole data package states their type."
        )
        notes.append(Note("type-not-stated", message, caution="type assumed"))
    if "number" in analysis.guessed:
        message = (
            "The file does not number its subgroups, so they are counted in its order. "
            "The review's own numbers also count any subgroups without studies."
        )
        notes.append(Note("subgroups-renumbered", message))
    return notes
