"""What goes on the page, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from likelier.results.charts import Chains, Chart
from likelier.results.numbers import plural
from likelier.results.overview import overview_forest
from likelier.results.records import FitRecord, FitRecords, Recorded
from likelier.results.report.methods import diagnostics_table, methods_paragraph, shared_methods
from likelier.results.report.pictures import Picture, picture
from likelier.results.sections import Description, Section, Table
from likelier.results.text import priors_sentence

# In a report of more fits than these, each has only its main figure, and then none.
ALL_FIGURES = 6
MAIN_FIGURES = 40
NOTEBOOK_ROWS = 60


@dataclass(frozen=True)
class Part:
    """Paragraphs, tables and pictures under a heading. Text of several lines is set as code."""

    title: str
    content: Sequence[str | Table | Picture]


@dataclass(frozen=True, kw_only=True)
class Article:
    """One fit, or the overview of several."""

    title: str
    read: Sequence[str] = ()
    warnings: Sequence[str] = ()
    answer: str = ""
    parts: Sequence[Part] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    """`methods` are paragraphs, each after the names of the fits that it describes, if need be."""

    main: Article
    further: Sequence[Article] = ()
    methods: Sequence[tuple[str, str]] = ()
    command: str = ""


def full_contents(result: Recorded, command: str) -> Page:
    if isinstance(result, FitRecord):
        words, own = result.describe(), _sections(result, extras=True)
        methods = [("", methods_paragraph(result, words, own))]
        return Page(_article(result, words, own, None), (), methods, command)
    described = [fit.describe() for fit in result.fits]
    overview = _overview(result, described, [picture(chart) for chart in overview_forest(result)])
    most: int | None = None  # figures for each fit
    if len(result) > MAIN_FIGURES:
        most, kept = 0, "The results below have no figures"
    elif len(result) > ALL_FIGURES:
        most, kept = 1, "Each result below has only its main figure"
    if most is not None:
        overview = replace(overview, notes=[f"{kept}; a report of one result has them all."])
    sections = [_sections(fit, extras=most != 0) for fit in result.fits]
    further = []
    for fit, words, own in zip(result.fits, described, sections, strict=True):
        read = [line for line in _opening(fit, words) if line not in overview.read]
        further.append(replace(_article(fit, words, own, most), title=result.label(fit), read=read))
    return Page(overview, further, shared_methods(result, described, sections), command)


def brief_contents(result: Recorded) -> Page:
    if isinstance(result, FitRecords):
        pictures = _brief_pictures(overview_forest(result))
        return Page(_overview(result, [fit.describe() for fit in result.fits], pictures))
    words = result.describe()
    chart = result.sketched_chart() or next(
        (chart for chart in result.main_charts() if not isinstance(chart, Chains)), None
    )
    parts = [Part("", [*words.tables, *_brief_pictures([chart] if chart else [])])]
    parts += [Part(section.title, section.content) for section in result.sections]
    parts.append(
        Part("Priors and accuracy", [f"{priors_sentence(result)} {words.accuracy}".strip()])
    )
    return Page(_around(result, words, parts))


def _brief_pictures(charts: Sequence[Chart]) -> list[Picture]:
    """The main figure, unless it is a forest that would fill several screens."""
    short = [chart for chart in charts[:1] if len(getattr(chart, "rows", ())) <= NOTEBOOK_ROWS]
    return [picture(chart, for_phones=False) for chart in short]


def _sections(fit: FitRecord, *, extras: bool) -> list[Section]:
    """What was asked for, then what a reviewer will ask for."""
    asked = (section for section in fit.sections if not section.about_patients)
    return [*asked, *(make() for make in fit.for_report if extras)]


def _article(
    fit: FitRecord, words: Description, sections: list[Section], most_figures: int | None
) -> Article:
    charts = list(fit.main_charts())[:most_figures] if most_figures != 0 else []
    of_chains = [picture(chart) for chart in charts if isinstance(chart, Chains)]
    others = [picture(chart) for chart in charts if not isinstance(chart, Chains)]
    diagnostics = filter(None, [words.accuracy, diagnostics_table(fit)])
    parts = [
        Part("", [*words.tables, *others]),
        *(_section(section, drawn=most_figures is None) for section in sections),
        Part("Accuracy and diagnostics", [*diagnostics, *of_chains]),
    ]
    return _around(fit, words, parts)


def _section(section: Section, *, drawn: bool) -> Part:
    pictures = [picture(chart) for chart in section.charts] if drawn else []
    return Part(section.title, [*section.content, *pictures])


def _around(fit: FitRecord, words: Description, parts: Sequence[Part]) -> Article:
    notes = fit.notes
    return Article(
        title=words.title,
        read=words.read,
        warnings=[note.message for note in notes if note.urgent],
        answer=words.answer,
        parts=[part for part in parts if any(part.content)],
        notes=[note.message for note in notes if not note.urgent],
    )


def _opening(fit: FitRecord, words: Description) -> list[str]:
    """The kind of analysis and what it read, for a fit whose heading already names its outcome."""
    return [words.title.removesuffix(f": {fit.outcome}"), *words.read]


def _overview(
    fits: FitRecords[Any], described: list[Description], pictures: list[Picture]
) -> Article:
    warnings = [
        f"{fits.label(each)} was not analysed: {each.error.message}" for each in fits.failures
    ]
    for fit in fits.fits:
        warnings += [f"{fits.label(fit)}: {note.message}" for note in fit.notes if note.urgent]
    lines = [_opening(fit, words) for fit, words in zip(fits.fits, described, strict=True)]
    common = [line for first in lines[:1] for line in first if all(line in each for each in lines)]
    what = "result" if "," in fits.label_heading else fits.label_heading.lower()
    return Article(
        title=f"Overview of {plural(len(fits), what)}",
        read=common,
        warnings=warnings,
        parts=[Part("", [fits.overview(), *pictures, *fits.section_overviews()])]
        if fits.fits
        else [],
    )
