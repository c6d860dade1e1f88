"""From a chart to a sheet, and from a sheet to a matplotlib figure or the bytes of a file."""

import math
import warnings
from typing import TYPE_CHECKING

from likelier.results.charts import Chains, Chart, Densities, Forest, Panels
from likelier.results.figures.chains import draw_chain_pages, draw_chains
from likelier.results.figures.densities import draw_densities
from likelier.results.figures.fonts import unprintable
from likelier.results.figures.forest import draw_forest, draw_forest_pages
from likelier.results.figures.panels import draw_panels
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import DOTS_PER_INCH
from likelier.results.figures.svg import to_svg

if TYPE_CHECKING:
    from likelier.results.figures.canvas import Figure

KINDS = ("svg", "pdf", "png")
MOST_PIXELS = 1e8  # a PNG of thousands of rows gives up resolution rather than fill the memory


def draw(chart: Chart, *, titled: bool = True, narrow: bool = False) -> "Figure":
    """The chart as a matplotlib figure; `narrow` fits it to one column of a journal, or a phone."""
    from likelier.results.figures.canvas import to_figure

    return to_figure(compose(chart, titled=titled, narrow=narrow))


def compose(chart: Chart, *, titled: bool = True, narrow: bool = False) -> Sheet:
    title = chart.title if titled else ""
    if isinstance(chart, Forest):
        return draw_forest(chart, title, narrow)
    if isinstance(chart, Densities):
        return draw_densities(chart, title, narrow)
    if isinstance(chart, Panels):
        return draw_panels(chart, title, narrow)
    if isinstance(chart, Chains):
        return draw_chains(chart, title, narrow)
    from likelier.results.figures.digraph import draw_digraph  # imports scipy.optimize

    return draw_digraph(chart, title)


def compose_pages(chart: Chart) -> list[Sheet]:
    """The chart without its title, cut between rows if it is too long for a page."""
    if isinstance(chart, Forest):
        return draw_forest_pages(chart)
    return draw_chain_pages(chart) if isinstance(chart, Chains) else [compose(chart, titled=False)]


def encode(sheet: Sheet, kind: str) -> bytes:
    """The sheet as a file of one of the `KINDS`."""
    if kind == "svg":
        return to_svg(sheet)
    from likelier.results.figures.canvas import to_bytes, to_figure

    # An SVG leaves its letters to the reader's fonts; the others must find them here.
    if lost := unprintable(sheet.wording()):
        warnings.warn(
            f"No installed font has the characters {lost[:20]}, so this {kind.upper()} shows boxes "
            "for them. Install a font that has them, such as Noto, or save the figure as SVG.",
            stacklevel=2,
        )
    dots_per_inch = min(DOTS_PER_INCH, math.sqrt(MOST_PIXELS / (sheet.width * sheet.height)))
    return to_bytes(to_figure(sheet), kind, dots_per_inch)
