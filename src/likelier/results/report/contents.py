"""What goes on the page, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from likelier.core.words import plural
from likelier.results.charts import Chains, Chart
from likelier.results.overview import overview_forest
from likelier.results.records import FitRecord, FitRecords, Recorded
from likelier.results.report.methods import Methods, diagnostics_table, methods_paragraphs
from likelier.results.sections import Description, Section, Table
from likelier.results.text import in_common, priors_sentence

# In a report of more fits than these, each has only its main figure, and then none.
ALL_FIGURES = 6
MAIN_FIGURES = 200  # a large Cochrane review has about so many analyses
UNASKED_SECTIONS = 60  # in a report of more, none has the sensitivity analysis unless asked
NOTEBOOK_ROWS = 60
MOST_DRAWN_ROWS = 600  # a longer forest is given only as a table


@dataclass(frozen=True)
class Part:
    """Paragraphs, tables and charts under a heading. Text of several lines is set as code."""

    title: str
    content: Sequence[str | Table | Chart]


@dataclass(frozen=True, kw_only=True)
class Article:
    """One fit, or the overview of several."""

    title: str
    source: Sequence[str] = ()
    read: Sequence[str] = ()
    warnings: Sequence[str] = ()
    answer: str = ""
    parts: Sequence[Part] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    main: Article
    further: Sequence[Article] = ()
    made_by: Sequence[Methods] = ()
    command: str = ""

    @cached_property
    def methods(self) -> list[tuple[str, str]]:
        return methods_paragraphs(self.made_by)


def full_contents(result: Recorded, command: str) -> Page:
    if isinstance(result, FitRecord):
        words, own = result.describe(), _sections(result, extras=True)
        methods = [Methods.of(result, words, own)]
        return Page(_article(result, words, own, None), (), methods, command)
    described = result.descriptions
    overview = _overview(result, described, overview_forest(result))
    most: int | None = None  # figures for each fit
    if len(result) > MAIN_FIGURES:
        most, kept = 0, "The results below have no figures"
    elif len(result) > ALL_FIGURES:
        most, kept = 1, "Each result below has only its main figure"
    shared = _shared_notes(result)
    cut = [] if most is None else [f"{kept}; a report of one result has them all."]
    overview = replace(overview, notes=[*cut, *shared.values()])
    sections = [_sections(fit, extras=len(result) <= UNASKED_SECTIONS) for fit in result.fits]
    is_alike = len({words.accuracy for words in described}) == 1  # so the methods say it once
    further, methods = [], []
    for fit, words, own in zip(result.fits, described, sections, strict=True):
        read = [line for line in _opening(fit, words) if line not in overview.read]
        methods.append(Methods.of(fit, words, own, result.label(fit)))
        article = _article(fit, replace(words, accuracy="") if is_alike else words, own, most)
        notes = [note for note in article.notes if note not in shared]
        source = [line for line in words.source if line not in overview.source]
        further.append(
            replace(article, title=result.label(fit), source=source, read=read, notes=notes)
        )
    return Page(overview, further, methods, command)


def _shared_notes(fits: FitRecords[Any]) -> dict[str, str]:
    """Each note that several fits have, as it is said once for them all."""
    said = fits.said_once(lambda fit: (n.message for n in fit.shown_notes if not n.urgent))
    return {
        message: said.attributed(message, "{}: {}", most=len(names))
        for message, names in said.owners.items()
        if len(names) > 1
    }


def joined_contents(opening: Article, pages: Sequence[tuple[str, Page]], command: str = "") -> Page:
    """Several named reports as one, with each way of analysing described once."""
    further: list[Article] = []
    methods: list[Methods] = []
    for name, page in pages:
        kind = [f"{page.main.title}."] if page.main.title not in ("", name) else []
        further.append(replace(page.main, title=name, read=[*kind, *page.main.read]))
        further += [replace(each, title=f"{name}: {each.title}") for each in page.further]
        methods += [replace(m, name=f"{name}: {m.name}" if m.name else name) for m in page.made_by]
    return Page(opening, further, methods, command)


def brief_contents(result: Recorded) -> Page:
    if isinstance(result, FitRecords):
        charts = _brief_charts(overview_forest(result))
        return Page(_overview(result, result.descriptions, charts))
    words = result.describe()
    chart = result.sketched_chart() or next(
        (chart for chart in result.main_charts() if not isinstance(chart, Chains)), None
    )
    parts = [Part("", [*words.tables, *_brief_charts([chart] if chart else [])])]
    parts += [Part(section.title, section.content) for section in result.sections]
    parts.append(
        Part("Priors and accuracy", [f"{priors_sentence(result)} {words.accuracy}".strip()])
    )
    return Page(_around(result, words, parts))


def _brief_charts(charts: Sequence[Chart]) -> list[Chart]:
    """The main figure, unless it is a forest that would fill several screens."""
    return [chart for chart in charts[:1] if len(getattr(chart, "rows", ())) <= NOTEBOOK_ROWS]


def _sections(fit: FitRecord, *, extras: bool) -> list[Section]:
    """What was asked for, then what a reviewer will ask for."""
    asked = (section for section in fit.sections if not section.about_patients)
    return [*asked, *(make() for make in fit.for_report if extras)]


def _article(
    fit: FitRecord, words: Description, sections: list[Section], most_figures: int | None
) -> Article:
    charts = list(fit.main_charts())[:most_figures] if most_figures != 0 else []
    of_chains = [chart for chart in charts if isinstance(chart, Chains)]
    others = [chart for chart in charts if not isinstance(chart, Chains)]
    diagnostics = filter(None, [words.accuracy, diagnostics_table(fit)])
    parts = [
        Part("", [*words.tables, *others]),
        *(_section(section, drawn=most_figures is None) for section in sections),
        Part("Accuracy and diagnostics", [*diagnostics, *of_chains]),
    ]
    return _around(fit, words, parts)


def _section(section: Section, *, drawn: bool) -> Part:
    return Part(section.title, [*section.content, *(section.charts if drawn else ())])


def _around(fit: FitRecord, words: Description, parts: Sequence[Part]) -> Article:
    notes = fit.shown_notes
    return Article(
        title=words.title,
        source=words.source,
        read=words.read,
        warnings=[note.message for note in notes if note.urgent],
        answer=words.answer,
        parts=[part for part in parts if any(part.content)],
        notes=[note.message for note in notes if not note.urgent],
    )


def _opening(fit: FitRecord, words: Description) -> list[str]:
    """The kind of analysis and what it read, for a fit whose heading already names its outcome."""
    return [words.title.removesuffix(f": {fit.outcome}") + ".", *words.read]


def _overview(
    fits: FitRecords[Any], described: list[Description], charts: Sequence[Chart]
) -> Article:
    warnings = [
        f"{fits.label(each)} was not analysed: {each.error.message}" for each in fits.failures
    ]
    for fit in fits.fits:
        warnings += [
            f"{fits.label(fit)}: {note.message}" for note in fit.shown_notes if note.urgent
        ]
    common = in_common([_opening(*each) for each in zip(fits.fits, described, strict=True)])
    what = "result" if "," in fits.label_heading else fits.label_heading.lower()
    return Article(
        title=f"Overview of {plural(len(fits), what)}",
        source=in_common([words.source for words in described]),
        read=common,
        warnings=warnings,
        parts=[Part("", [fits.overview(), *charts, *fits.section_overviews()])]
        if fits.fits
        else [],
    )
