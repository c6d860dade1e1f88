"""The analyses of a RevMan 5 export or a Cochrane data package: listed, chosen and read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.cells import listed, quoted
from likelier.data.layouts.assembly import Assembly, Item, attempt
from likelier.data.layouts.roles import Roles
from likelier.data.layouts.study_rows import study_counts
from likelier.data.options import FileOptions, several
from likelier.data.reading import Source, read_table
from likelier.data.reviews.cochrane import is_cochrane, read_cochrane
from likelier.data.reviews.listing import Analysis, Review
from likelier.data.reviews.revman import is_revman, read_revman
from likelier.data.studies import StudyData
from likelier.data.table import Table


def is_review(table: Table) -> bool:
    return is_revman(table) or is_cochrane(table)


def list_analyses(source: Source, **options: Unpack[FileOptions]) -> list[Analysis]:
    """The analyses in a RevMan 5 export or a Cochrane data package, binary or not."""
    table = read_table(source, **options)
    if not is_review(table):
        raise DataError(
            f"{table.source} is neither a RevMan 5 export nor a Cochrane data package. "
            "Give it straight to `likelier meta` or `likelier compare`."
        )
    return _review(table).analyses


def read_review(table: Table, named: Roles, options: Mapping[str, Any]) -> list[Item]:
    """The analyses that --analysis names, or else all the binary ones that have studies."""
    review = _review(table)
    chosen, passed_over = _choose(review, options.get("analysis"))
    roles = {role: review.table.find(name) for role, name in review.roles.items()} | named
    assembly = Assembly(review.table, roles, options, review.layout)
    counts = study_counts(assembly)

    def build(analysis: Analysis, outcome: str) -> StudyData:
        notes = _notes(analysis)
        assembly.check_studies(len(analysis.rows))
        rows = assembly.usable(analysis.rows, notes)
        studies = assembly.counted(
            rows,
            counts[rows],
            notes,
            outcome=outcome,
            treatment_name=analysis.treatment or None,
            control_name=analysis.control or None,
        )
        shown = dict(assembly.reading.columns)
        if not studies.subgroups:
            del shown["subgroup"]
        return replace(
            studies, reading=replace(assembly.reading, columns=shown, remarks=passed_over)
        )

    return [attempt(build, analysis, analysis.title) for analysis in chosen]


def _review(table: Table) -> Review:
    return read_revman(table) if is_revman(table) else read_cochrane(table)


def _choose(review: Review, wanted: Any) -> tuple[list[Analysis], tuple[str, ...]]:
    """The analyses to run, and a remark on those passed over."""
    source = review.table.source
    remarks: tuple[str, ...] = ()
    if wanted is None:
        chosen = [
            analysis for analysis in review.analyses if analysis.binary and len(analysis.rows)
        ]
        if not chosen:
            raise DataError(f"{source} has no dichotomous analysis; see `likelier analyses`.")
        if rest := [x.number for x in review.analyses if not (x.binary and len(x.rows))]:
            remarks = (f"Passed over, as not dichotomous or without studies: {listed(rest)}.",)
    else:
        names = {analysis.name for analysis in review.analyses}
        chosen = [_find(review, name) for name in several(wanted, names)]
    # Where the review gives no total, its subgroups are often the same patients at several times.
    parts = [
        [replace(group, pooled=False) for group in analysis.subgroups]
        if analysis.subgroups and not analysis.pooled
        else [analysis]
        for analysis in chosen
    ]
    return [analysis for part in parts for analysis in part], remarks


def _find(review: Review, wanted: str) -> Analysis:
    source = review.table.source
    everything = [each for whole in review.analyses for each in (whole, *whole.subgroups)]
    found = [a for a in everything if wanted.casefold() in (a.number, a.name.casefold())]
    if len(found) != 1:
        numbers = listed([analysis.number for analysis in found or review.analyses])
        raise DataError(
            f"{source} has {'more than one' if found else 'no'} analysis {quoted(wanted)}. "
            f"Give --analysis one of {numbers}; `likelier analyses` lists them."
        )
    if not found[0].binary:
        raise DataError(
            f"{source}: analysis {found[0].title} is {found[0].kind}, and only dichotomous ones "
            "can be run; `likelier analyses` lists them."
        )
    if not len(found[0].rows):
        raise DataError(f"{source}: analysis {found[0].title} has no studies.")
    return found[0]


def _notes(analysis: Analysis) -> list[Note]:
    notes = []
    if not analysis.pooled:
        is_subgroup = analysis.number.count(".") == 2
        ending = "so each subgroup is run on its own" if is_subgroup else "perhaps for good reason"
        notes.append(Note("not-pooled", f"The review gives no total for this analysis, {ending}."))
    if analysis.left_out:
        message = (
            f"Left out {analysis.left_out} row(s) that the review counts in a subgroup only. "
            f"To run a subgroup, give its number: --analysis {analysis.number}.1."
        )
        notes.append(Note("subgroup-only", message))
    if analysis.swapped:
        message = (
            "The review is set to swap events and non-events. "
            "The counts here are as its file gives them, so check which is the event."
        )
        notes.append(Note("events-swapped", message))
    return notes
