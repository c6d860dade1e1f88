"""A result or an error as the page shows it, with the report's own contents, tables and figures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup, escape

from likelier.analyses.registry import Analysis, analyses
from likelier.core.errors import LikelierError
from likelier.core.requests import Request
from likelier.core.spelling import as_words, mentions, spelled
from likelier.interfaces.app.catalogue import as_label, offered
from likelier.results import figures
from likelier.results.adjustments import Adjuster
from likelier.results.charts import Chart, Titled
from likelier.results.files import write_bytes
from likelier.results.fit import Fit, Fits
from likelier.results.report.contents import Article
from likelier.results.report.html import picture, report_templates
from likelier.results.result import Result
from likelier.results.sections import Table
from likelier.results.terminal import printable

_LINE = re.compile(r"(.+?), line (\d+)\b")  # how every message about a text begins
_COMMAND = re.compile(r"`?likelier ([a-z]+)(?: FILE)?`?")


class View:
    """`charts` and `tables` are in the order of the page, whose buttons name them by number."""

    def __init__(
        self, analysis: Analysis, request: Request, result: Result, warnings: Sequence[str]
    ) -> None:
        self._analysis, self._result = analysis, result
        adjuster = Adjuster(request, result.names())
        page = adjuster.page(result.page())
        main = _figure_first(replace(page.main, warnings=[*warnings, *page.main.warnings]))
        self._page = replace(page, main=main)
        self.charts: list[Chart] = list(_charts([main, *page.further]))
        self.tables: list[Table] = list(_tables([page.main, *page.further]))
        self.charts_in_sight = len(list(_charts([main])))
        self._names = [chart.name for chart in self.charts]
        if request.has("plot") and self.charts:
            name = request.stated.get("figure", self._names[0])
            plotted = adjuster.figure(result.chart_named(request.stated.get("figure")))
            if name in self._names:
                self.charts[self._names.index(name)] = plotted
        Adjuster.refuse_idle([adjuster])

    def answer(self) -> dict[str, Any]:
        """All but the figures, which take longer, and for which it leaves places."""
        result, main = self._result, self._page.main
        fits = result.fits if isinstance(result, Fits) else [result] * isinstance(result, Fit)
        failures = result.failures if isinstance(result, Fits) else []
        first: Any = next(iter(fits), None)
        template = _templates().get_template("answer.html")
        return {
            "html": template.render(page=self._page, linked=partial(_linked, self._analysis)),
            "summary": printable(" ".join([*main.warnings[:1], main.answer or main.title])),
            "roles": first.data.get("columns") if first else None,
            "measure": first.data.get("measure") if first else None,
            "figures": list(dict.fromkeys(self._names)),
            "cells": [cells._asdict() for each in failures for cells in each.error.cells],
        }

    def figure(self, index: int) -> str:
        parts: Any = _templates().get_template("parts.html").module
        return parts.figure(picture(self.charts[index], for_phones=False))

    def save(self, what: str, index: int, suffix: str) -> None:
        """A figure or a table, into the current folder."""
        if what == "figure":
            name = re.sub(r"[^\w-]+", "-", self.charts[index].name)[:60]
            figures.save(self.charts[index], f"{self._analysis.command}-{name}{suffix}")
            return
        from likelier.results.report.word import word_tables
        from likelier.results.workbook import workbook

        tables = [self.tables[index]]
        content = word_tables(tables) if suffix == ".docx" else workbook(tables)
        write_bytes(f"{self._analysis.command}-table-{index + 1}{suffix}", content)


def problem(analysis: Analysis | None, error: LikelierError) -> dict[str, Any]:
    """`asks` are the options that the message leaves the user to choose a value for.

    `remedies` are those whose value it names, each with that value and its words.
    """
    options = offered(analysis) if analysis else {}
    asked = [name for name, value in mentions(error.message) if value is None]
    spelling = partial(as_label, analysis) if analysis else as_words
    place = _LINE.match(error.message)
    return {
        "html": Markup("\n").join(_linked(analysis, line) for line in error.message.split("\n")),
        "text": printable(spelled(error.message, spelling)),
        "option": error.option if error.option in options else None,
        "asks": [name for name in dict.fromkeys(asked) if name in options],
        "remedies": [
            [name, value, printable(spelling(name, value))]
            for name, value in dict.fromkeys(mentions(error.message))
            if value is not None and name in options
        ],
        "candidates": error.candidates,
        "cells": [cells._asdict() for cells in error.cells],
        "place": place and {"name": place[1], "line": int(place[2])},
    }


def _linked(analysis: Analysis | None, text: str) -> Markup:
    """The text, in which each option is a button that leads to it, or gives it the value named."""
    buttons: list[Markup] = []

    def button(name: str, value: object) -> str:
        if analysis is None or name not in offered(analysis):
            buttons.append(escape(f"“{name.replace('_', ' ')}”"))
        else:
            given = "" if value is None else Markup(' data-value="{}"').format(value)
            markup = Markup('<button type="button" class="mention" data-option="{}"{}>{}</button>')
            buttons.append(markup.format(name, given, printable(as_label(analysis, name, value))))
        return _PLACE

    def link(found: re.Match[str]) -> str:
        if not (other := analyses().get(found[1])):
            return found[0]
        markup = Markup('<a href="#{0}" data-carry="{0}">“{1}”</a>')
        return markup.format(other.command, other.form.question)

    pieces = printable(spelled(text.replace(_PLACE, ""), button)).split(_PLACE)
    words = [Markup(_COMMAND.sub(link, str(escape(piece)))) for piece in pieces]
    return Markup().join(a + b for a, b in zip(words, [*buttons, ""], strict=True))


_PLACE = "\ufdd2"  # a noncharacter, as in a mention


def _figure_first(article: Article) -> Article:
    """On a laptop, a figure below the tables could not be watched as it changes."""
    if not (article.answer and article.parts):
        return article
    first, *rest = article.parts
    chart = next((item for item in first.content if isinstance(item, Titled)), None)
    content = sorted(first.content, key=lambda item: item is not chart)
    return replace(article, parts=[replace(first, content=content), *rest])


def _charts(articles: Sequence[Article]) -> Iterator[Chart]:
    for article in articles:
        yield from (x for part in article.parts for x in part.content if isinstance(x, Titled))


def _tables(articles: Sequence[Article]) -> Iterator[Table]:
    """Each is saved alone, so it needs a title, and any warning not to trust it."""
    for article in articles:
        warnings = [f"WARNING: {warning}" for warning in article.warnings]
        for part in article.parts:
            for table in (each for each in part.content if isinstance(each, Table)):
                title = table.title or part.title or article.title
                yield replace(table, title=title).footnoted(*warnings)


@cache
def _templates() -> Environment:
    report = report_templates()
    assert report.loader
    return report.overlay(loader=ChoiceLoader([PackageLoader(__package__), report.loader]))
