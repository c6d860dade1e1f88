"""Charts as images to embed in a page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from likelier.core.errors import LimitError
from likelier.core.spelling import mention
from likelier.results.charts import Chart, Digraph, Forest
from likelier.results.figures.canvas import house_style, to_figure
from likelier.results.figures.drawing import compose, compose_pieces, encode
from likelier.results.figures.sheet import Sheet
from likelier.results.forest_numbers import forest_table
from likelier.results.sections import Table

PIXELS_PER_INCH = 118  # shows the figures' 8-point type at 13 pixels
MOST_ROWS = 600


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


def picture(chart: Chart, *, for_phones: bool = True) -> Picture:
    numbers = forest_table(chart) if isinstance(chart, Forest) else None
    if numbers and len(numbers.rows) > MOST_ROWS:
        excuse = f"Its {len(numbers.rows):,} rows are too many here; {mention('plot')} draws them."
        return Picture(chart.title, excuse, numbers=numbers)
    try:
        sheets = compose_pieces(chart)
    except LimitError as error:
        return Picture(chart.title, error.message)
    redraw = for_phones and isinstance(chart, Forest)
    with house_style():
        pieces = [_image(sheet) for sheet in sheets]
        narrow = _image(compose(chart, titled=False, narrow=True)) if redraw else None
    return Picture(chart.title, chart.caption, pieces, narrow, numbers, isinstance(chart, Digraph))


def _image(sheet: Sheet) -> Image:
    # As an image, an SVG can neither run nor fetch anything, and its styles stay its own.
    data = base64.b64encode(encode(to_figure(sheet), "svg")).decode()
    width, height = (round(side * PIXELS_PER_INCH) for side in (sheet.width, sheet.height))
    return Image(f"data:image/svg+xml;base64,{data}", width, height)
