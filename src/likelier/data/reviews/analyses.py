"""A review's analyses: their studies, what the review states about them, and its own results.

Every format is first put as a Cochrane data package has it: a table of studies' rows, one of
analyses and one of subgroups, under that package's headers.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from likelier.core.arrays import Ints
from likelier.data.cells import TRUTHS, name_key
from likelier.data.column import Column, grouped, objects
from likelier.data.reviews.deduction import CONTINUOUS, DICHOTOMOUS, GENERIC, RowEvidence, figures
from likelier.data.studies.reviewed import ReviewSettings, StoredResult
from likelier.data.table import DataTable

# These say where the data came from, not what they are.
_UNTYPED = ("", "arm level", "#n/a")
_MEASURES = {
    "oddsratio": "or",
    "riskratio": "rr",
    "riskdifference": "rd",
    "petooddsratio": "peto",
    "petoor": "peto",
    "hazardratio": "hr",
    "rateratio": "irr",
    "meandifference": "md",
    "stdmeandifference": "smd",
    "standardizedmeandifference": "smd",
    "standardisedmeandifference": "smd",
    "wmd": "md",
    "ratioofmeans": "rom",
}
_MODELS = {
    "fixed": "common",
    "fixedeffect": "common",
    "randomeffect": "random",
    "randomeffects": "random",
}
_YEAR = re.compile(r"\b((?:19|20)\d\d)(?!\d)")
_YEAR_OF_NAME = re.compile(r" ((?:19|20)\d\d)[a-z]?$")
_RESULTS = (
    "Mean",
    "CI start",
    "CI end",
    "Heterogeneity Tau²",
    "Heterogeneity Chi²",
    "Heterogeneity I²",
)


@dataclass(frozen=True, eq=False)
class ReviewAnalysis:
    """An analysis, numbered as in the review (1.2), or one of its subgroups (1.2.1).

    `rows` are the positions of its studies; `subgroup_only` counts the further rows that the
    review keeps out of the total. `guessed` names what neither the file nor its figures settle:
    "kind" or "number".
    """

    number: str
    name: str
    kind: str
    rows: Ints
    comparison: str = ""
    subgroup: str = ""
    subgroups: tuple["ReviewAnalysis", ...] = ()
    subgroup_only: int = 0
    settings: ReviewSettings = field(default_factory=ReviewSettings)
    stored: StoredResult | None = None
    guessed: frozenset[str] = frozenset()
    shows_ratios: bool | None = None  # by the intervals of its typed-in estimates

    @property
    def binary(self) -> bool:
        return self.kind == DICHOTOMOUS

    @property
    def title(self) -> str:
        return f"{self.number} {self.name}".strip()

    @property
    def pooling(self) -> Literal["total", "subtotals", "none"]:
        """The most that the review is known to add up."""
        total, subtotals = self.settings.total, self.settings.subtotals
        if total or (total is None and len(self.subgroups) < 2):
            return "total"
        is_divided = bool(self.subgroups or self.subgroup)
        return "subtotals" if is_divided and subtotals is not False else "none"

    def to_dict(self) -> dict[str, Any]:
        return {
            **self._summary(),
            "comparison": self.comparison or None,
            "type": self.kind,
            "binary": self.binary,
            "pooling": self.pooling,
            "settings": asdict(self.settings),
            "subgroups": [group._summary() for group in self.subgroups],
        }

    def _summary(self) -> dict[str, Any]:
        stored = self.stored and asdict(self.stored)
        return {
            "number": self.number,
            "name": self.name,
            "studies": len(self.rows),
            "stored": stored,
        }


@dataclass(frozen=True, eq=False)
class ReviewExport:
    """A review's rows, the roles of their columns of every kind, and its analyses."""

    table: DataTable
    layout: str
    roles: Mapping[str, str]
    analyses: list[ReviewAnalysis]
    remarks: tuple[str, ...] = ()


def texts(table: DataTable, name: str) -> list[str]:
    """A column that an export may lack."""
    return table.labels(name) if name in table else [""] * len(table)


def with_texts(table: DataTable, columns: Mapping[str, list[str]]) -> DataTable:
    """The table with these columns, in place of any that it has of those names."""
    added = {table.find(x) if x in table else x: Column(objects(columns[x])) for x in columns}
    return replace(table, columns={**table.columns, **added})


def with_year(table: DataTable, year: str, study: str) -> DataTable:
    """With a column Year. RevMan's own is free text, such as "2019a", or is left to the name."""
    if "Year" in table:
        return table
    pairs = zip(texts(table, year), table.labels(study), strict=True)
    found = (_YEAR.search(text) or _YEAR_OF_NAME.search(name) for text, name in pairs)
    return with_texts(table, {"Year": [match[1] if match else "" for match in found]})


def find_analyses(
    rows: DataTable, settings: DataTable | None, subgroups: DataTable | None
) -> list[ReviewAnalysis]:
    """The analyses in the review's order. What the headings do not state is read from the rows."""
    studies = _Studies(rows)
    stated = {heading.number: heading for heading in _headings(settings)}
    parts: dict[tuple[int, int], list[_Heading]] = {}
    for heading in _headings(subgroups):
        parts.setdefault(heading.number, []).append(heading)
    return [
        studies.analysis(stated.get(number) or _Heading(number), parts.get(number, []))
        for number in sorted(studies.of_analysis.keys() | stated.keys())
    ]


@dataclass(frozen=True)
class _Heading:
    """What the review states about an analysis or a subgroup."""

    number: tuple[int, int]
    name: str = ""
    comparison: str = ""
    kind: str = ""
    subgroup: str = ""
    subgroup_number: int = 0
    states_swap: bool = False
    settings: ReviewSettings = field(default_factory=ReviewSettings)
    stored: StoredResult | None = None


def _numbers(table: DataTable) -> list[tuple[int, int]]:
    columns = (table.counts(name).tolist() for name in ("Analysis group", "Analysis number"))
    return list(zip(*columns, strict=True))


def _subgroup_numbers(table: DataTable) -> list[int]:
    return [int(number) for number in np.nan_to_num(figures(table, "Subgroup number")[0])]


def _headings(table: DataTable | None) -> list[_Heading]:
    if table is None or not len(table):
        return []
    column = cache(partial(texts, table))

    def cell(row: int, name: str) -> str:
        return column(name)[row]

    results = figures(table, *_RESULTS).T.tolist()
    subgroup_numbers = _subgroup_numbers(table)
    return [
        _heading(number, partial(cell, row), subgroup_numbers[row], result)
        for row, (number, result) in enumerate(zip(_numbers(table), results, strict=True))
    ]


def _heading(
    number: tuple[int, int], text: Callable[[str], str], subgroup_number: int, result: list[float]
) -> _Heading:
    def truth(name: str) -> bool | None:
        return TRUTHS.get(text(name).casefold())

    def word(name: str, spellings: Mapping[str, str]) -> str | None:
        return spellings.get(name_key(text(name))) or text(name).casefold() or None

    kind = text("Data type").casefold()
    percent = (text("CI/PI level") or text("Estimate CI")).rstrip(" %")
    settings = ReviewSettings(
        measure=word("Effect measure", _MEASURES),
        model=word("Analysis model", _MODELS),
        method=text("Statistical method") or None,
        tau_estimator=text("Heterogeneity estimator") or None,
        interval_method=text("CI method") or None,
        level=int(percent) / 100 if percent in ("90", "95", "99") else None,
        swapped=bool(truth("Swap event and non-event")) and kind in (DICHOTOMOUS, *_UNTYPED),
        treatment=text("Experimental group label") or None,
        control=text("Control group label") or None,
        left_label=text("Graph label (left)") or None,
        right_label=text("Graph label (right)") or None,
        total=truth("Overall estimates"),
        subtotals=truth("Subgroup estimates"),
    )
    estimate, lower, upper, *spread = result
    tau_squared, q, i_squared = (None if np.isnan(x) else x for x in spread)
    # What RevMan cannot estimate is stored as blanks or as zeros.
    exists = lower < upper and not np.isnan(estimate)
    return _Heading(
        number=number,
        name=text("Analysis name"),
        comparison=text("Analysis group name"),
        kind="" if kind in _UNTYPED else kind.replace("o-e", "O-E"),
        subgroup=text("Subgroup"),
        subgroup_number=subgroup_number,
        states_swap=truth("Swap event and non-event") is not None,
        settings=settings,
        stored=StoredResult(estimate, lower, upper, tau_squared, q, i_squared) if exists else None,
    )


class _Studies:
    """The studies' rows, read once and then cut up by analysis."""

    def __init__(self, table: DataTable) -> None:
        self.of_analysis = grouped(_numbers(table))
        self._names = texts(table, "Analysis name")
        self._subgroups = list(zip(_subgroup_numbers(table), texts(table, "Subgroup"), strict=True))
        uses = np.char.upper(texts(table, "Applicability"))
        self._in_total, self._in_subgroup = uses != "SUBGROUP_ONLY", uses != "OVERALL_ONLY"
        self._evidence = RowEvidence(table)

    def analysis(self, heading: _Heading, listed: list[_Heading]) -> ReviewAnalysis:
        rows = self.of_analysis.get(heading.number, np.zeros(0, int))
        shown = rows[self._in_subgroup[rows]]
        members = {
            key: shown[places]
            for key, places in grouped(self._subgroups[row] for row in shown.tolist()).items()
        }
        kind = heading.kind or self._evidence.kind(rows)
        settings = self._completed(heading, kind, rows, list(members.values()))
        guessed = not heading.kind and kind == DICHOTOMOUS and self._evidence.is_blank(rows)
        whole = ReviewAnalysis(
            number="{}.{}".format(*heading.number),
            name=heading.name or (self._names[rows[0]] if len(rows) else ""),
            kind=kind,
            rows=rows,
            comparison=heading.comparison,
            settings=settings,
            guessed=frozenset({"kind"} if guessed else ()),
            shows_ratios=self._evidence.are_ratios(rows) if kind in GENERIC else None,
        )
        subgroups = () if members.keys() <= {(0, "")} else _subgroups(whole, members, listed)
        if settings.total is False:
            return replace(whole, subgroups=subgroups, rows=shown if subgroups else rows)
        counted = rows[self._in_total[rows]]
        return replace(
            whole,
            subgroups=subgroups,
            rows=counted,
            subgroup_only=len(rows) - len(counted),
            stored=heading.stored,
        )

    def _completed(
        self, heading: _Heading, kind: str, rows: Ints, members: list[Ints]
    ) -> ReviewSettings:
        """The stated settings, with what the rows show in place of any that are missing."""
        settings = heading.settings
        if kind == DICHOTOMOUS and not (heading.states_swap and settings.measure):
            measure, swapped = self._evidence.measure(rows)
            swapped = settings.swapped if heading.states_swap else swapped
            settings = replace(settings, measure=settings.measure or measure, swapped=swapped)
        elif kind == CONTINUOUS and not settings.measure:
            settings = replace(settings, measure=self._evidence.measure_of_means(rows))
        total, subtotals = settings.total, settings.subtotals
        if len(rows) and not self._in_total[rows].any():
            total = False
        elif total is None and not self._in_subgroup[rows].all():
            total = True
        if members and (total is None or (not total and subtotals is None)):
            by_weight, subtotals_by_weight = self._evidence.totals(members)
            total = by_weight if total is None else total
            subtotals = subtotals_by_weight if subtotals is None else subtotals
        return replace(settings, total=total, subtotals=subtotals)


def _subgroups(
    whole: ReviewAnalysis, members: Mapping[tuple[int, str], Ints], listed: list[_Heading]
) -> tuple[ReviewAnalysis, ...]:
    """Each subgroup under the review's number, which older packages keep apart from the rows."""
    by_number = {heading.subgroup_number: heading for heading in listed}
    by_name = {heading.subgroup: heading.subgroup_number for heading in reversed(listed)}
    stated = [number or by_name.get(name, 0) for number, name in members]
    free = iter(sorted(set(range(1, len(stated) + len(listed) + 1)) - {*stated, *by_number}))
    found = {}
    for number, ((_, name), rows) in zip(stated, members.items(), strict=True):
        heading = by_number.get(number) if number else None
        place = number or next(free)
        name = name or (heading.subgroup if heading else "") or f"Subgroup {place}"
        found[place, name] = replace(
            whole,
            number=f"{whole.number}.{place}",
            name=f"{whole.name}: {name}",
            subgroup=name,
            rows=rows,
            stored=heading.stored if heading and whole.settings.subtotals is not False else None,
            guessed=whole.guessed if number else whole.guessed | {"number"},
        )
    return tuple(found[key] for key in sorted(found))
