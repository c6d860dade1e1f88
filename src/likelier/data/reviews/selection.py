"""The analyses of a RevMan review or a Cochrane data package: listed, chosen and read."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache

from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.cells import quoted
from likelier.data.layouts.assembly import Item, attempt
from likelier.data.layouts.double_counting import distinct_labels
from likelier.data.layouts.roles import Roles
from likelier.data.options import StudyOptions, several
from likelier.data.reviews import is_review, is_revman
from likelier.data.reviews.analyses import ReviewAnalysis, ReviewExport
from likelier.data.reviews.deduction import DICHOTOMOUS
from likelier.data.reviews.direction import better_side
from likelier.data.reviews.figures import READERS
from likelier.data.reviews.packages import read_data_rows
from likelier.data.reviews.revman import read_revman
from likelier.data.studies import Studies
from likelier.data.studies.reviewed import SWAPPED, AsReviewed
from likelier.data.table import DataTable

_NO_TOTAL = "The review gives no total for this analysis, so each {} is run on its own."
_TOTAL_UNKNOWN = (
    "The rows do not show whether the review adds these subgroups up, so each is run on its own. "
    "The whole data package would settle it."
)


def analyses_in(table: DataTable) -> list[ReviewAnalysis]:
    """A review's analyses, binary or not."""
    if not is_review(table):
        raise DataError(
            f"{table.source} is neither a RevMan 5 export nor a Cochrane data package. "
            "Give it straight to `likelier meta` or `likelier compare`."
        )
    return _export(table).analyses


def read_review(
    table: DataTable, named: Roles, options: StudyOptions, only_binary: bool = False
) -> list[Item]:
    """The analyses asked for, or else all, each pooled as the review pools it.

    An analysis of counts alone takes `only_binary` ones, as they were entered.
    """
    export = _export(table, several(options.covariates, table.columns))
    chosen, passed_over = _choose(export, options.analysis, only_binary)
    names = export.table.labels(named.get("study") or export.roles["study"])
    parts = [part for analysis in chosen for part in _as_pooled(analysis, names)]
    subgroups = {analysis: _subgroup_labels(analysis) for analysis, _ in parts}
    labels = {"study": export.roles["study"]}
    if any(subgroups.values()):
        labels["subgroup"] = export.roles["subgroup"]
    export = replace(export, remarks=export.remarks + passed_over)
    reader = cache(lambda kind: READERS[kind](export, labels | named, options))
    as_reviewed = options.review_settings == "use" and not only_binary

    def build(part: tuple[ReviewAnalysis, list[Note]], outcome: str) -> Studies:
        analysis, why_apart = part
        settings, own = analysis.settings, subgroups[analysis]
        rows, studies = reader(analysis.kind).studies(
            analysis
            if as_reviewed
            else replace(analysis, settings=replace(settings, swapped=False)),
            [*why_apart, *_notes(analysis, as_reviewed)],
        )
        studies = replace(
            studies,
            outcome=outcome + SWAPPED * (as_reviewed and settings.swapped),
            treatment_name=settings.treatment,
            control_name=settings.control,
            review=_as_reviewed(analysis, own) if as_reviewed else None,
        )
        if "subgroup" in named:
            return studies
        placed = tuple(own.get(row, "") for row in rows.tolist())
        return replace(studies, subgroups=placed if any(placed) else None)

    return [attempt(build, part, part[0].title) for part in parts]


def _as_reviewed(analysis: ReviewAnalysis, labels: dict[int, str]) -> AsReviewed:
    apart = _with_other_rows(analysis)
    subtotals = {
        labels[group.rows[0]]: group.stored
        for group in analysis.subgroups
        if labels and group.stored and group.number not in apart
    }
    return AsReviewed(analysis.settings, analysis.stored, subtotals, better_side(analysis.settings))


def _export(table: DataTable, covariates: Collection[str] = ()) -> ReviewExport:
    # RevMan has no codes for missing values: 999 patients are 999. A covariate may be the user's.
    own = {table.find(name) for name in covariates if name in table}
    columns = {k: x if k in own else replace(x, screened=False) for k, x in table.columns.items()}
    table = replace(table, columns=columns)
    return read_revman(table) if is_revman(table) else read_data_rows(table)


def _choose(
    export: ReviewExport, wanted: Sequence[str] | None, only_binary: bool
) -> tuple[list[ReviewAnalysis], tuple[str, ...]]:
    """The analyses to run, and a remark on those passed over."""
    kinds = [DICHOTOMOUS] if only_binary else list(READERS)
    chosen = [each for each in export.analyses if each.kind in kinds and len(each.rows)]
    if wanted:
        names = {x for each in _with_subgroups(export.analyses) for x in (each.name, each.title)}
        return [_find(export, name, kinds, chosen) for name in several(wanted, names)], ()
    if not chosen:
        what = "dichotomous analysis" if only_binary else "analysis with data to combine"
        raise DataError(f"{export.table.source} has no {what}; see `likelier analyses`.")
    rest = [analysis.number for analysis in export.analyses if analysis not in chosen]
    why = "not dichotomous or without studies" if only_binary else "without data to combine"
    remark = f"Passed over, as {why}: {listed(rest)}."
    return chosen, (remark,) if rest else ()


def _with_subgroups(analyses: list[ReviewAnalysis]) -> list[ReviewAnalysis]:
    return [each for whole in analyses for each in (whole, *whole.subgroups)]


def _find(
    export: ReviewExport, wanted: str, kinds: list[str], can_run: list[ReviewAnalysis]
) -> ReviewAnalysis:
    source, key = export.table.source, wanted.casefold()
    found = [
        each
        for each in _with_subgroups(export.analyses)
        if key in (each.number, each.name.casefold(), each.title.casefold())
    ]
    runnable = [each.number for each in can_run]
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
    elif analysis.kind not in READERS:
        fault = f"{source}: analysis {analysis.title} has no figures to combine ({analysis.kind})."
    elif analysis.kind not in kinds:
        fault = (
            f"{source}: analysis {analysis.title} is {analysis.kind}, and only dichotomous ones "
            "can be run in this way; `likelier analyses` lists them."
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
                alone = replace(part, name=f"{part.name}: {label}", rows=part.rows[[at]])
                yield replace(alone, stored=None), [note]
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


def _notes(analysis: ReviewAnalysis, as_reviewed: bool) -> list[Note]:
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
    if analysis.settings.swapped and as_reviewed:
        message = (
            "The review swaps events and non-events, and so does this: every risk, ratio and "
            f"threshold is that of not having the event. {mention('event_is')} and any control "
            "risk that you give are of the event itself, and are turned round to match. "
            f"{mention('review_settings', 'ignore')} takes the events as they were entered."
        )
        notes.append(Note("events-swapped", message, caution="about non-events"))
    elif analysis.settings.swapped:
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
