"""A report as HTML, with its charts embedded as images."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from likelier.core.errors import LimitError
from likelier.core.spelling import mention
from likelier.core.version import __version__
from likelier.results.charts import Appearance, Chart, Digraph, Forest
from likelier.results.figures.canvas import house_style, to_figure
from likelier.results.figures.drawing import compose, compose_pieces, encode
from likelier.results.figures.sheet import Sheet
from likelier.results.forest_numbers import forest_table
from likelier.results.report.contents import MOST_DRAWN_ROWS, Page
from likelier.results.sections import Table
from likelier.results.terminal import in_words

PIXELS_PER_INCH = 118  # shows the figures' 8-point type at 13 pixels

MOST_REDRAWN = 60  # forests that also get a layout for phones, which doubles their cost
# The characters of numbers that fit across a phone beside a label, across it under a label, and
# across paper; and the style sheet's class for a table that needs more.
BREADTHS = {"vast crowded": 85, "crowded": 52, "wide": 28}


@dataclass(frozen=True)
class Image:
    address: str
    width: int
    height: int


@dataclass(frozen=True)
class Picture:
    """A chart in pieces that each fit a page.

    A forest is drawn again, `narrow`, for a phone. A graph is `fixed` in size, and scrolls there.
    """

    title: str
    caption: str
    pieces: Sequence[Image] = ()
    narrow: Image | None = None
    numbers: Table | None = None
    fixed: bool = False


def picture(chart: Chart, for_phones: bool = True) -> Picture:
    numbers = forest_table(chart) if isinstance(chart, Forest) else None
    if numbers and len(numbers.rows) > MOST_DRAWN_ROWS:
        excuse = f"Its {len(numbers.rows):,} rows are too many here; {mention('plot')} draws them."
        return Picture(chart.title, excuse, numbers=numbers)
    try:
        sheets = compose_pieces(chart)
    except LimitError as error:
        return Picture(chart.title, error.message)
    redraw = for_phones and isinstance(chart, Forest)
    with house_style():
        pieces = [_image(sheet, chart.look) for sheet in sheets]
        narrow = _image(compose(chart, titled=False, narrow=True), chart.look) if redraw else None
    return Picture(chart.title, chart.caption, pieces, narrow, numbers, isinstance(chart, Digraph))


def _image(sheet: Sheet, look: Appearance) -> Image:
    # As an image, an SVG can neither run nor fetch anything, and its styles stay its own.
    data = base64.b64encode(encode(to_figure(sheet, look), "svg")).decode()
    width, height = (round(side * PIXELS_PER_INCH) for side in (sheet.width, sheet.height))
    return Image(f"data:image/svg+xml;base64,{data}", width, height)


def html_report(page: Page) -> str:
    """One page that needs no other file and no network."""
    return report_templates().get_template("report.html").render(page=page, version=__version__)


def html_fragment(page: Page) -> str:
    """For a notebook, with styles that touch nothing else."""
    return report_templates().get_template("fragment.html").render(page=page)


@cache
def report_templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("likelier.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["most_redrawn"] = MOST_REDRAWN
    templates.filters["breadth"] = _breadth
    templates.filters["picture"] = picture
    templates.tests["table"] = lambda part: isinstance(part, Table)
    return templates


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) or not isinstance(value, str) else in_words(value)


def _breadth(table: Table) -> str:
    """The classes that tell the style sheet how much room a table's columns need."""
    columns = list(zip(table.columns, *table.rows, strict=True))[1:]
    needs = (max(map(len, [*heading.split(), *cells, ""])) for heading, *cells in columns)
    total = sum(min(need, 26) + 1 for need in needs)
    return next((name for name, most in BREADTHS.items() if total > most), "")
