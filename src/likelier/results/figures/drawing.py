"""From a chart to a figure, and from a figure to the bytes of a file."""

import io
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from likelier.core.errors import OptionError
from likelier.core.options import FilePath
from likelier.results.charts import Chains, Chart, Densities, Digraph, Forest, Panels
from likelier.results.figures.canvas import Figure, house_style, to_figure
from likelier.results.figures.chains import chains_grid
from likelier.results.figures.densities import densities_grid
from likelier.results.figures.fonts import unprintable
from likelier.results.figures.forest import draw_forest, draw_forest_pages
from likelier.results.figures.grid import Grid
from likelier.results.figures.panels import panels_grid
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import DOTS_PER_INCH
from likelier.results.files import write_bytes

MOST_PIXELS = 1e8  # a PNG of thousands of rows gives up resolution rather than fill the memory
# No date, so that the same result gives the same bytes.
FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},  # on line art, quicker and no larger
}


def draw(chart: Chart, *, titled: bool = True, narrow: bool = False) -> Figure:
    """The chart as a matplotlib figure; `narrow` fits it to one column of a journal, or a phone."""
    return to_figure(compose(chart, titled=titled, narrow=narrow))


def compose(chart: Chart, *, titled: bool = True, narrow: bool = False) -> Sheet:
    title = chart.title if titled else ""
    if isinstance(chart, Forest):
        return draw_forest(chart, title, narrow)
    if isinstance(chart, Digraph):
        from likelier.results.figures.digraph import draw_digraph  # imports scipy.optimize

        return draw_digraph(chart, title)
    return _grid(chart, narrow).sheet(title)


def compose_pieces(chart: Chart) -> list[Sheet]:
    """The chart without its title, for a report: a forest in pages, and plots each on its own."""
    if isinstance(chart, Forest):
        return draw_forest_pages(chart)
    if isinstance(chart, Digraph):
        return [compose(chart, titled=False)]
    return _grid(chart, narrow=False).tiles()


def encode(figure: Figure, kind: str) -> bytes:
    """The figure as an "svg", "pdf" or "png" file."""
    # An SVG leaves its letters to the reader's fonts; the others must find them here.
    if kind != "svg" and (lost := unprintable(figure.letters)):
        warnings.warn(
            f"No installed font has the characters {lost[:20]}, so this {kind.upper()} shows boxes "
            "for them. Install a font that has them, such as Noto, or save the figure as SVG.",
            stacklevel=2,
        )
    dpi = min(DOTS_PER_INCH, math.sqrt(MOST_PIXELS / figure.get_size_inches().prod()))
    file = io.BytesIO()
    with house_style(), warnings.catch_warnings():  # the style's lock guards the filters too
        # matplotlib would warn again of each missing letter, each time that it meets it.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing|Matplotlib currently does not")
        figure.savefig(file, format=kind, dpi=dpi, **FILE_OPTIONS[kind])
    return file.getvalue()


def printed_pages(chart: Chart, across: float) -> Iterator[tuple[bytes, float, float]]:
    """The chart without its title as PNG images, each with its size in inches."""
    sheets = (
        draw_forest_pages(chart) if isinstance(chart, Forest) else [compose(chart, titled=False)]
    )
    for sheet in sheets:
        yield encode(to_figure(sheet), "png"), sheet.width, sheet.height


def save(figure: Figure, path: FilePath) -> None:
    """Write an SVG, PDF or PNG file, as the name says."""
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in FILE_OPTIONS:
        raise OptionError(f"{path}: a figure's name must end in .svg, .pdf or .png")
    write_bytes(path, encode(figure, kind))


def _grid(chart: Densities | Panels | Chains, narrow: bool) -> Grid:
    if isinstance(chart, Densities):
        return densities_grid(chart, narrow)
    return panels_grid(chart, narrow) if isinstance(chart, Panels) else chains_grid(chart, narrow)
