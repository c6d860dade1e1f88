"""From a chart to a figure, and from a figure to the bytes of a file."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from likelier.results.charts import Chains, Chart, Densities, Digraph, Forest, Panels
from likelier.results.figures.chains import draw_chain_pages, draw_chains
from likelier.results.figures.densities import draw_densities
from likelier.results.figures.forest import draw_forest, draw_forest_pages
from likelier.results.figures.lettering import unprintable
from likelier.results.figures.panels import draw_panels
from likelier.results.figures.style import DOTS_PER_INCH, Figure, house_style

MOST_PIXELS = 1e8  # a PNG of thousands of rows gives up resolution rather than fill the memory
PAGE_HEIGHT = 7.2  # inches of a forest's rows that fit on A4 or Letter, under a heading
# No date, so that the same result gives the same bytes.
METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def draw(chart: Chart, *, titled: bool = True, narrow: bool = False) -> Figure:
    """The chart as a matplotlib figure; `narrow` fits it to one column of a journal, or a phone."""
    painters: dict[type, Callable[[Any, str, bool], Figure]] = {
        Forest: draw_forest,
        Densities: draw_densities,
        Panels: draw_panels,
        Chains: draw_chains,
        Digraph: _draw_digraph,
    }
    with _drawing():
        return painters[type(chart)](chart, chart.title if titled else "", narrow)


def draw_pages(chart: Chart) -> list[Figure]:
    """The chart without its title, cut between rows if it is too long for a page."""
    with _drawing():
        if isinstance(chart, Forest):
            return draw_forest_pages(chart, PAGE_HEIGHT)
        return draw_chain_pages(chart) if isinstance(chart, Chains) else [draw(chart, titled=False)]


def encode(figure: Figure, kind: str, dots_per_inch: float = DOTS_PER_INCH) -> bytes:
    """The figure as an "svg", "pdf" or "png" file."""
    # An SVG leaves its letters to the reader's fonts; the others must find them here.
    if kind != "svg" and (lost := unprintable(figure.wording())):
        warnings.warn(
            f"No installed font has the characters {lost[:20]}, so this {kind.upper()} shows boxes "
            "for them. Install a font that has them, such as Noto, or save the figure as SVG.",
            stacklevel=2,
        )
    dpi = min(dots_per_inch, math.sqrt(MOST_PIXELS / figure.get_size_inches().prod()))
    image = io.BytesIO()
    with _drawing():
        figure.savefig(image, format=kind, dpi=dpi, metadata=METADATA[kind])
    return image.getvalue()


@contextmanager
def _drawing() -> Iterator[None]:
    with house_style(), warnings.catch_warnings():
        # matplotlib warns of each missing letter each time it measures it; `encode` does so once.
        warnings.filterwarnings(
            "ignore", r"Glyph \d+ .* missing from|Matplotlib currently does not"
        )
        yield


def _draw_digraph(chart: Digraph, title: str, narrow: bool) -> Figure:
    from likelier.results.figures.digraph import draw_digraph  # networkx and scipy.optimize

    return draw_digraph(chart, title, narrow)
