"""From a chart to figures, and from figures to files."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from likelier.core.errors import LimitError, OptionError
from likelier.core.garbage import collected_afterwards
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.core.values import FilePath
from likelier.results.charts import (
    Appearance,
    Chains,
    Chart,
    Densities,
    Digraph,
    Forest,
    HeatMap,
    NetworkPlot,
    Panels,
    RocPlane,
)
from likelier.results.figure_options import DOTS_PER_INCH, MM_PER_INCH, PAGE_HEIGHT
from likelier.results.figures.canvas import Figure, house_style, to_figure
from likelier.results.figures.chains import chains_grid
from likelier.results.figures.densities import densities_grid
from likelier.results.figures.forest import ForestLayout
from likelier.results.figures.grid import Grid
from likelier.results.figures.heat_map import draw_heat_map
from likelier.results.figures.lettering import set_in
from likelier.results.figures.network import draw_network
from likelier.results.figures.panels import panels_grid
from likelier.results.figures.roc import draw_roc
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import NARROW_WIDTH
from likelier.results.files import check_writable, replacing
from likelier.results.outputs import FIGURE_SUFFIXES, later_pages, page_path

MOST_PIXELS = 8e7  # a third of a gigabyte as it is drawn, and within what Pillow will open
REPORT_HEIGHT = 8.4  # of a figure in a report, which leaves room on its page for a caption
# No date, so that the same result gives the same bytes.
UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
EPS_DATE = re.compile(rb"%%CreationDate:.*\n")
RASTERS = ("png", "tif", "tiff")
QUICK_PNG = 3  # zlib's level: on line art, quicker than its default and no larger


def draw(chart: Chart, *, titled: bool = True, narrow: bool = False) -> Figure:
    """The chart as a matplotlib figure; `narrow` fits it to one column of a journal, or a phone."""
    return to_figure(compose(chart, titled=titled, narrow=narrow), chart.look)


def compose(chart: Chart, *, titled: bool = True, narrow: bool = False) -> Sheet:
    """The whole chart on one sheet. A `narrow` forest has no text but its labels and estimates."""
    title, across = chart.title if titled else "", NARROW_WIDTH if narrow else chart.look.width
    with set_in(chart.look.font):
        if isinstance(chart, Forest):
            return ForestLayout(chart, across, brief=narrow).sheet(title)
        if isinstance(chart, Digraph):
            from likelier.results.figures.digraph import draw_digraph  # imports scipy.optimize

            return draw_digraph(chart, title, chart.look.width)
        if isinstance(chart, NetworkPlot):
            return draw_network(chart, title, across)
        if isinstance(chart, HeatMap):
            return draw_heat_map(chart, title, across)
        if isinstance(chart, RocPlane):
            return draw_roc(chart, title, across)
        return _grid(chart, across).sheet(title)


def compose_pages(chart: Chart) -> list[Sheet]:
    """The chart as it is saved: a long forest in pages, and any other whole."""
    if not isinstance(chart, Forest):
        return [compose(chart)]
    tallest = chart.look.page_height or PAGE_HEIGHT / MM_PER_INCH
    with set_in(chart.look.font):
        return ForestLayout(chart, chart.look.width).pages(chart.title, tallest)


def compose_pieces(chart: Chart, widest: float | None = None) -> list[Sheet]:
    """The chart without its title, for a report, in pieces that each fit a page.

    On a screen, where none is the `widest`, each plot is a piece of its own.
    """
    if isinstance(chart, Digraph | RocPlane | NetworkPlot | HeatMap):
        return [compose(chart, titled=False)]
    with set_in(chart.look.font):
        if isinstance(chart, Forest):
            layout = ForestLayout(chart, None)
            if widest and layout.width > widest:
                layout = ForestLayout(chart, widest)
            return layout.pages("", REPORT_HEIGHT)
        grid = _grid(chart, None)
        if widest is None:
            return grid.tiles()
        return (grid if grid.across <= widest else _grid(chart, widest)).pages(REPORT_HEIGHT)


def printed_pages(chart: Chart, across: float) -> Iterator[tuple[bytes, float, float]]:
    """The chart without its title as PNG images for a page whose text is `across` wide.

    Each comes with its size, and all sizes are in inches.
    """
    for sheet in compose_pieces(chart, across):
        with collected_afterwards():  # a figure refers to itself, and would keep its pixels
            image = encode(to_figure(sheet, chart.look), "png")
        yield image, sheet.width, sheet.height


@house_style()
def save(chart: Chart, path: FilePath) -> Figure:
    """Write the kind of file that the name says, and return its first page.

    Unless it is a PDF, each later page is a file of its own. Either all are written or none is, and
    none is left from an earlier figure of that name.
    """
    if (suffix := Path(path).suffix.lower()) not in FIGURE_SUFFIXES:
        raise OptionError(f"{path}: a figure's name must end in {either(FIGURE_SUFFIXES)}")
    kind, sheets = suffix.removeprefix("."), compose_pages(chart)
    first = to_figure(sheets[0], chart.look, opaque=kind == "eps")
    first.letters = "".join(sorted({letter for sheet in sheets for letter in sheet.wording()}))

    def drawn(sheet: Sheet) -> Figure:
        if sheet is sheets[0]:
            return first
        later = to_figure(sheet, chart.look, opaque=kind == "eps")
        later.letters = first.letters  # so that all embed their fonts alike
        return later

    def encoded(sheet: Sheet) -> bytes:
        with collected_afterwards():  # or a hundred pages would fill the memory
            return _encoded(drawn(sheet), kind)

    paths = [page_path(path, page + 1) for page in range(1 if kind == "pdf" else len(sheets))]
    stale = [page for page in later_pages(path) if page not in paths and check_writable(page)]
    _warn_of_boxes(first, kind)
    contents = [_pdf(first, map(drawn, sheets))] if kind == "pdf" else map(encoded, sheets)
    with ExitStack() as written:
        for page, content in zip(paths, contents, strict=True):
            written.enter_context(replacing(page)).write_bytes(content)
    for page in stale:
        page.unlink()
    return first


def encode(figure: Figure, kind: str) -> bytes:
    """The figure as a file of one of the kinds that `save` writes."""
    _warn_of_boxes(figure, kind)
    return _encoded(figure, kind)


def _encoded(figure: Figure, kind: str) -> bytes:
    if kind in RASTERS:
        return _raster(figure, kind)
    file = io.BytesIO()
    with _quietly():
        figure.savefig(file, format=kind, metadata=UNDATED.get(kind))
    return EPS_DATE.sub(b"", file.getvalue(), count=1) if kind == "eps" else file.getvalue()


def _pdf(first: Figure, pages: Iterator[Figure]) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages

    file = io.BytesIO()
    with _quietly(), first.saving(), PdfPages(file, metadata=UNDATED["pdf"]) as document:
        for page in pages:
            document.savefig(page)
    return file.getvalue()


def _raster(figure: Figure, kind: str) -> bytes:
    """Journals want no channel for transparency in a TIFF, and only one in a grey figure."""
    dpi, file = _resolution(figure.look, figure.get_size_inches().tolist()), io.BytesIO()
    with _quietly():
        if kind == "png" and not figure.look.greyscale:
            figure.savefig(file, format=kind, dpi=dpi, pil_kwargs={"compress_level": QUICK_PNG})
            return file.getvalue()
        figure.savefig(file, format="tiff", dpi=dpi)  # uncompressed, and so quick to read back
    with Image.open(file) as drawn:
        image = drawn.convert("L" if figure.look.greyscale else "RGB")
    file = io.BytesIO()
    if kind == "png":
        image.save(file, "PNG", dpi=(dpi, dpi), compress_level=QUICK_PNG)
    else:
        image.save(file, "TIFF", dpi=(dpi, dpi), compression="tiff_lzw")
    return file.getvalue()


def _resolution(look: Appearance, size: Sequence[float]) -> int:
    """A huge figure gives up resolution rather than fill the memory, unless one was asked for."""
    most = math.floor(math.sqrt(MOST_PIXELS / math.prod(size)))
    if look.dpi and look.dpi > most:
        raise LimitError(
            f"A figure of this size can have at most {mention('dpi', most)}. PDF and EPS are "
            "sharp at any size."
        )
    return look.dpi or min(DOTS_PER_INCH, most)


def _warn_of_boxes(figure: Figure, kind: str) -> None:
    # An SVG leaves its letters to the reader's fonts; the others must find them here.
    if kind != "svg" and (lost := figure.unprintable()):
        warnings.warn(
            f"No installed font has the characters {lost[:20]}, so this {kind.upper()} shows boxes "
            "for them. Install a font that has them, such as Noto, or save the figure as SVG.",
            stacklevel=3,
        )


@contextmanager
def _quietly() -> Iterator[None]:
    with house_style(), warnings.catch_warnings():  # the style's lock guards the filters too
        # matplotlib would warn again of each missing letter, each time that it meets it.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing|Matplotlib currently does not")
        yield


def _grid(chart: Densities | Panels | Chains, across: float | None) -> Grid:
    if isinstance(chart, Densities):
        return densities_grid(chart, across)
    return panels_grid(chart, across) if isinstance(chart, Panels) else chains_grid(chart, across)
