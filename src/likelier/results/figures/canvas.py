"""A sheet as a matplotlib figure, with real axes and text that a user can go on to change."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Polygon
from matplotlib.ticker import NullLocator
from matplotlib.transforms import (
    Affine2D,
    Bbox,
    IdentityTransform,
    ScaledTranslation,
    Transform,
    TransformedBbox,
)

from likelier.results.figures.fonts import families_for, have_bold, in_truetype
from likelier.results.figures.shapes import SPILL, Fill, Marks, Pen, Plot, Ruler, Shape, Stroke
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import (
    DOTS_PER_INCH,
    FAMILIES,
    INK,
    POINT,
    TICK,
    TICK_GAP,
    TYPE,
    WHITE,
)

SETTINGS = {
    "font.sans-serif": list(FAMILIES),
    "font.size": TYPE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": Pen().width,
    "axes.edgecolor": INK,
    "hatch.linewidth": 0.5,
    "lines.solid_capstyle": "butt",
    "lines.scale_dashes": False,
    "savefig.dpi": DOTS_PER_INCH,
    # Text stays text that an editor can change, in the font type that journals accept.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "likelier",
}

_settings_in_use = threading.RLock()


@contextmanager
def _house_style(changes: dict[str, Any] | None = None) -> Iterator[None]:
    """Our settings in place of the user's, which come back afterwards."""
    with _settings_in_use, matplotlib.style.context(SETTINGS | (changes or {}), after_reset=True):
        yield


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that saves in the house style and shows in a notebook without pyplot."""

    # matplotlib would embed a font of PostScript outlines as if it were TrueType.
    all_truetype = True

    def savefig(self, *args: Any, **options: Any) -> None:
        with _house_style(None if self.all_truetype else {"pdf.fonttype": 3}):
            super().savefig(*args, **options)

    def show(self, warn: bool = True) -> None:
        """Open it in a window, which only pyplot can do."""
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=220)
        return image.getvalue(), {"width": round(110 * self.get_figwidth())}


def to_figure(sheet: Sheet) -> Figure:
    with _house_style():
        figure = Figure(figsize=(sheet.width, sheet.height), facecolor=WHITE)
        figure.all_truetype = in_truetype(sheet.wording())
        # Positions go through the figure's own transform, so they survive a later resizing.
        shares = Affine2D().scale(1 / sheet.width, -1 / sheet.height).translate(0, 1)
        inches = shares + figure.transFigure
        for plot in sheet.plots:
            _add_axes(figure, plot, shares)
        for shape in sheet.shapes:
            figure.add_artist(_artist(shape, inches))
        for words in sheet.words:
            setting: dict[str, Any] = {
                "color": words.colour,
                "ha": words.align,
                "transform": inches,
            }
            if words.upward:
                setting |= {"rotation": 90, "rotation_mode": "anchor"}
            for x, y, line in words.baselines():
                font = _font(families_for(line), words.size, words.bold)
                figure.text(x, y, line, fontproperties=font, **setting)
    return figure


def to_bytes(figure: Figure, kind: str, dots_per_inch: float) -> bytes:
    """The figure as a "pdf" or "png" file, without a date, so that it is the same every time."""
    file, metadata = io.BytesIO(), {"CreationDate": None} if kind == "pdf" else {}
    with warnings.catch_warnings():
        # matplotlib warns of each missing letter each time it meets it; the caller does so once.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing|Matplotlib currently does not")
        figure.savefig(file, format=kind, dpi=dots_per_inch, metadata=metadata)
    return file.getvalue()


def _add_axes(figure: Figure, plot: Plot, shares: Transform) -> None:
    corners = [(plot.left, plot.top + plot.down), (plot.left + plot.across, plot.top)]
    axes = figure.add_axes(Bbox(shares.transform(corners)).bounds, facecolor="none")
    axes.set_xscale("log" if plot.x.scale.axis.log else "linear")
    axes.set_yscale("log" if plot.y.scale.axis.log else "linear")
    _set_ticks(axes.xaxis, plot.x)
    _set_ticks(axes.yaxis, plot.y)
    for tick, label in zip(plot.x.ticks, axes.get_xticklabels(), strict=True):
        if tick.nudge:
            nudge = ScaledTranslation(tick.nudge, 0, figure.dpi_scale_trans)
            label.set_transform(label.get_transform() + nudge)
    axes.set(xlim=plot.x.scale.limits, ylim=plot.y.scale.limits)
    axes.yaxis.set_inverted(plot.downward)
    axes.spines["left"].set_visible(plot.y.drawn)
    spill = SPILL / plot.down
    clip = TransformedBbox(Bbox([(0, -spill), (1, 1 + spill)]), axes.transAxes)
    for shape in plot.shapes:
        artist = axes.add_artist(_artist(shape, axes.transData))
        artist.set(clip_box=clip, clip_on=not isinstance(shape, Marks))


def _set_ticks(axis: Axis, ruler: Ruler) -> None:
    values, labels = [tick.value for tick in ruler.ticks], [tick.label for tick in ruler.ticks]
    axis.set_minor_locator(NullLocator())
    axis.set_tick_params(length=TICK / POINT, pad=TICK_GAP / POINT, width=Pen().width, colors=INK)
    font = _font(families_for("".join(labels)), TYPE, bold=False)
    axis.set_ticks(values, labels, fontproperties=font, rotation=90 if ruler.upward else 0)


def _artist(shape: Shape, transform: Transform) -> Artist:
    """All get one zorder, which leaves them in the order given."""
    if isinstance(shape, Stroke):
        look = {"color": _rgba(shape.pen), **_line(shape.pen)}
        return Line2D(shape.x, shape.y, transform=transform, zorder=1, **look)
    points = np.column_stack([shape.x, shape.y])
    if isinstance(shape, Marks):
        marker = MarkerStyle(shape.marker.shape)
        sizes = np.array([shape.marker.size]) if shape.sizes is None else shape.sizes
        return PathCollection(
            [marker.get_path().transformed(marker.get_transform())],
            sizes**2,
            offsets=points,
            offset_transform=transform,
            transform=IdentityTransform(),
            zorder=1,
            facecolor=_rgba(shape.marker.fill),
            edgecolor=_rgba(shape.marker.pen),
            **_line(shape.marker.pen),
        )
    look = {"facecolor": _rgba(shape.fill), "edgecolor": _rgba(shape.pen), **_line(shape.pen)}
    if shape.fill and shape.fill.hatch:
        look |= {"facecolor": "none", "hatch": 4 * shape.fill.hatch, "edgecolor": _rgba(shape.fill)}
    return Polygon(points, transform=transform, zorder=1, **look)


def _rgba(paint: Pen | Fill | None) -> tuple[float, float, float, float]:
    return to_rgba(paint.colour, paint.opacity) if paint else to_rgba("none")


def _line(pen: Pen | None) -> dict[str, Any]:
    if pen is None:
        return {"linewidth": 0}
    return {"linewidth": pen.width, "linestyle": (0, pen.dashes) if pen.dashes else "solid"}


@cache
def _font(families: tuple[str, ...], size: float, bold: bool) -> FontProperties:
    # Asked for a weight that a font lacks, matplotlib complains on standard error.
    weight = "bold" if bold and have_bold(families) else "normal"
    # The generic family is for the reader of an SVG that the user saves from the figure.
    return FontProperties(
        family=[*families, "sans-serif"], style="normal", weight=weight, size=size
    )
