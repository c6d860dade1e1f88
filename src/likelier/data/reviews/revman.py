"""RevMan 5: its "Export data and analyses" file, and the review's own .rm5 file.

In the export, comparisons, outcomes and subgroups each have a heading row among the studies, which
holds their totals. An .rm5 file is XML with the same contents, and is read into the same rows.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import DataError
from likelier.data import limits
from likelier.data.cells import DecimalMark
from likelier.data.column import Column, grouped, objects
from likelier.data.reviews.analyses import (
    ReviewExport,
    find_analyses,
    texts,
    with_texts,
    with_year,
)
from likelier.data.reviews.deduction import CONTINUOUS, DICHOTOMOUS, GENERIC, O_MINUS_E, counts_in
from likelier.data.table import DataTable

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Place = tuple[int, ...]
"""The numbers of a comparison, an outcome and a subgroup; 0 for those that a heading is above."""

# The largest reviews have a few thousand rows of studies.
_MOST_IN_ANALYSES = 100_000
_EXPORT = "In RevMan, export its data and analyses as a CSV file, and give that."
_NUMBERS = ("Comparison Number", "Outcome Number", "Subgroup Number")
_COUNTS = {
    "events_treatment": "Events 1",
    "n_treatment": "Total 1",
    "events_control": "Events 2",
    "n_control": "Total 2",
}
_OTHER_FIGURES = {
    "mean_treatment": "Mean 1",
    "sd_treatment": "SD 1",
    "mean_control": "Mean 2",
    "sd_control": "SD 2",
    "estimate": "GIV Mean",
    "shown": "Effect Estimate",
    "se": "SE",
    "o_minus_e": "O-E",
    "variance": "Var",
}
_KINDS = {
    "DIC": DICHOTOMOUS,
    "CON": CONTINUOUS,
    "IV": GENERIC[1],
    "IPD": O_MINUS_E,
    "OTH": "other data",
}
# The export's headers, where a Cochrane data package has others.
_IN_A_PACKAGE = {
    "Comparison Number": "Analysis group",
    "Outcome Number": "Analysis number",
    "Events 1": "Experimental cases",
    "Total 1": "Experimental N",
    "Mean 1": "Experimental mean",
    "SD 1": "Experimental SD",
    "Events 2": "Control cases",
    "Total 2": "Control N",
    "Mean 2": "Control mean",
    "SD 2": "Control SD",
    "Effect Estimate": "Mean",
    "Q": "Heterogeneity Chi²",
    "I²(Q)": "Heterogeneity I²",
    "Tau²": "Heterogeneity Tau²",
    "Group Label 1": "Experimental group label",
    "Group Label 2": "Control group label",
    "Left Graph Label": "Graph label (left)",
    "Right Graph Label": "Graph label (right)",
}
# The export's header for each attribute or child of an .rm5 element.
_IN_AN_EXPORT = {
    "NAME": "Name",
    "YEAR": "Year of study",
    "METHOD": "Statistical Method",
    "EFFECT_MEASURE": "Effect Measure",
    "TOTALS": "Totals",
    "SWAP_EVENTS": "Swap event and non-event",
    "CI_TOTAL": "Estimate CI",
    "GROUP_LABEL_1": "Group Label 1",
    "GROUP_LABEL_2": "Group Label 2",
    "GRAPH_LABEL_1": "Left Graph Label",
    "GRAPH_LABEL_2": "Right Graph Label",
    "EVENTS_1": "Events 1",
    "MEAN_1": "Mean 1",
    "SD_1": "SD 1",
    "TOTAL_1": "Total 1",
    "EVENTS_2": "Events 2",
    "MEAN_2": "Mean 2",
    "SD_2": "SD 2",
    "TOTAL_2": "Total 2",
    "ESTIMATE": "GIV Mean",
    "O_E": "O-E",
    "VAR": "Var",
    "EFFECT_SIZE": "Effect Estimate",
    "SE": "SE",
    "CI_START": "CI Start",
    "CI_END": "CI End",
    "WEIGHT": "Weight",
    "CHI2": "Q",
    "I2": "I²(Q)",
    "TAU2": "Tau²",
}


def read_revman(table: DataTable) -> ReviewExport:
    if lacking := [name for name in (*_NUMBERS[:2], "Name") if name not in table]:
        raise DataError(
            f"{table.source} is a RevMan 5 export without {', '.join(lacking)}, so its totals "
            "cannot be told from its studies. Export it again with those fields ticked."
        )
    numbers = np.array([table.counts(x) if x in table else [0] * len(table) for x in _NUMBERS])
    places: list[Place] = [tuple(place) for place in numbers.T.tolist()]
    counts = np.nan_to_num(counts_in(table, *_COUNTS.values())).T
    headings = _find_headings(table, places, counts)
    if headings.all():
        raise DataError(f"{table.source} is a RevMan 5 review with no studies in its analyses yet.")
    names = table.labels("Name")
    name_of = {places[row]: names[row] for row in reversed(np.flatnonzero(headings).tolist())}
    subgroups = [name_of.get(p) or f"Subgroup {p[2]}" if p[2] else "" for p in places]
    table = with_texts(table, {"Subgroup": subgroups})

    headers = {table.find(old): new for old, new in _IN_A_PACKAGE.items() if old in table}
    renamed = {headers.get(name, name): column for name, column in table.columns.items()}
    kinds = [_KINDS.get(kind.upper(), kind) for kind in texts(table, "Data Type")]
    total, subtotals = _stated_totals(table, places, counts)
    package = with_texts(
        replace(table, columns=renamed),
        {
            "Study": names,
            "Analysis name": [name_of.get((*place[:2], 0), "") for place in places],
            "Analysis group name": [name_of.get((place[0], 0, 0), "") for place in places],
            "Data type": kinds,
            "Overall estimates": total,
            "Subgroup estimates": subtotals,
        },
    )
    _, in_outcome, in_subgroup = numbers > 0
    analyses = find_analyses(
        package.take(~headings),
        package.take(headings & in_outcome & ~in_subgroup),
        package.take(headings & in_subgroup),
    )
    roles = {"study": "Name", "subgroup": "Subgroup", **_COUNTS, **_OTHER_FIGURES}
    studies = with_year(table.take(~headings), "Year of study", "Name")
    return ReviewExport(studies, "a RevMan 5 export", roles, analyses)


def _find_headings(table: DataTable, places: list[Place], counts: Floats) -> Bools:
    """Rows with a data type or a test of heterogeneity; failing that, a block's leading sum."""
    marks = zip(*(texts(table, name) for name in ("Data Type", "Q", "df")), strict=True)
    headings = np.array([bool(kind or {q, df} - {"", "0"}) for kind, q, df in marks])
    divided = {place[:2] for place in places if place[2]}
    for place, rows in grouped(places).items():
        if not place[1] or (not place[2] and place[:2] in divided):
            headings[rows] = True
        elif not headings[rows].any():
            first, rest = counts[rows[0]], counts[rows[1:]].sum(axis=0)
            # With totals switched off, the row holds zeros instead.
            headings[rows[0]] = np.array_equal(first, rest) or not first.any()
    return headings


def _stated_totals(table: DataTable, places: list[Place], counts: Floats) -> tuple[list[str], ...]:
    """Whether each heading says that there is a total, and subtotals; "" where it does not say.

    The field is optional. Without it, an outcome's heading that has no patients has no total.
    """
    with_patients = {place[:2] for place, row in zip(places, counts, strict=True) if row.any()}
    answers = []
    for said, place, row in zip(texts(table, "Totals"), places, counts, strict=True):
        if said.casefold().startswith("sub"):
            answers.append(("no", "yes"))
        elif said:
            answers.append(("no", "no") if said.casefold().startswith("no") else ("yes", "yes"))
        else:
            answers.append(("no" if place[:2] in with_patients and not row.any() else "", ""))
    return tuple(map(list, zip(*answers, strict=True)))


def read_rm5(data: bytes, source: str) -> DataTable:
    """The rows that RevMan would export. Each is numbered by its place within its analysis."""
    review = _parse_xml(data, source)
    listed = review.iterfind("STUDIES_AND_REFERENCES/STUDIES/*/STUDY")
    studies = {study.get("ID"): _fields(study) for study in listed}
    size = len(review.findall("ANALYSES_AND_DATA//*"))
    limits.check_limit(source, size, _MOST_IN_ANALYSES, "elements in its analyses", _EXPORT)
    rows: list[tuple[int, dict[str, str]]] = []
    for comparison in review.iterfind("ANALYSES_AND_DATA/COMPARISON"):
        place = dict(zip(_NUMBERS, (comparison.get("NO", ""), "0", "0"), strict=True))
        rows.append((0, _fields(comparison) | place))
        for outcome in _children(comparison, "OUTCOME"):
            rows += _outcome_rows(outcome, place | {_NUMBERS[1]: outcome.get("NO", "")}, studies)
    if not rows:
        raise DataError(
            f"{source} is a RevMan review without comparisons. Those of a protocol are still to "
            "come, and those of a review of test accuracy are not read."
        )
    headers = (*_NUMBERS, "Data Type", "Analysis Model", *_IN_AN_EXPORT.values())
    point = DecimalMark(".", certain=True, stated=True)
    columns = {
        name: Column(objects([row.get(name, "") for _, row in rows]), decimal=point)
        for name in headers
    }
    return DataTable(source, columns, np.array([number for number, _ in rows]))


def _parse_xml(data: bytes, source: str) -> "Element":
    from defusedxml import DefusedXmlException, ElementTree

    limits.check_limit(source, len(data), limits.MAX_REVIEW_BYTES, "bytes", _EXPORT)
    # These signs are counted far sooner than the tree is built, and bound its size.
    signs = data.count(b"<") + data.count(b"=")
    limits.check_limit(source, signs, limits.MAX_REVIEW_ELEMENTS, "tags and attributes", _EXPORT)
    try:
        root: Element = ElementTree.fromstring(data, forbid_dtd=True)
    except DefusedXmlException:
        raise DataError(
            f"{source} declares a document type, which RevMan never writes and which is not safe "
            "to read. Save the review again from RevMan."
        ) from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{source} is damaged ({error}). Save it again from RevMan.") from None
    return root


def _outcome_rows(
    outcome: "Element", place: dict[str, str], studies: Mapping[str | None, dict[str, str]]
) -> Iterator[tuple[int, dict[str, str]]]:
    kind = {"Data Type": outcome.tag.partition("_")[0][:3]}
    model = {"YES": "Random", "NO": "Fixed"}.get(outcome.get("RANDOM", ""), "")
    yield 0, _fields(outcome) | place | kind | {"Analysis Model": model}
    number = 0
    for part in (outcome, *_children(outcome, "SUBGROUP")):
        if part is not outcome:
            place = place | {_NUMBERS[2]: part.get("NO", "")}
            yield 0, _fields(part) | place | kind
        for row in _children(part, "DATA"):
            number += 1
            study = studies.get(row.get("STUDY_ID"), {"Name": row.get("STUDY_ID", "")})
            yield number, study | _fields(row) | place


def _children(element: "Element", role: str) -> list["Element"]:
    """A tag is a type of data and a role, as in DICH_OUTCOME and CONT_SUBGROUP."""
    return [child for child in element if child.tag.partition("_")[2] == role]


def _fields(element: "Element") -> dict[str, str]:
    named = {x.tag: "".join(x.itertext()) for x in element if x.tag in _IN_AN_EXPORT}
    given = element.attrib | named
    return {_IN_AN_EXPORT[key]: text for key, text in given.items() if key in _IN_AN_EXPORT}
