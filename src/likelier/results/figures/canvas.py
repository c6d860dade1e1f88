"""A sheet as a matplotlib figure, with real axes and text that a user can go on to change."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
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

from likelier.results.charts import Appearance
from likelier.results.figure_options import DOTS_PER_INCH
from likelier.results.figures.lettering import (
    families_for,
    have_bold,
    in_truetype,
    set_in,
    unprintable,
)
from likelier.results.figures.shapes import Fill, Marks, Patch, Pen, Plot, Ruler, Shape, Stroke
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import (
    FAMILIES,
    GREYS,
    INK,
    TYPE,
    WHITE,
)

PLAIN = Appearance()
TICK, TICK_GAP = 3, 2.5  # points
SPILL = 0.01  # inches; lets a curve along a plot's edge, as power is at 100%, keep its thickness
LUMA = np.array([0.299, 0.587, 0.114])  # how light red, green and blue look (ITU-R BT.601)
SETTINGS = {
    "font.sans-serif": list(FAMILIES),
    "font.size": TYPE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": Pen().width,
    "axes.edgecolor": INK,
    "axes.titley": 1.0,  # or each drawing measures every tick label, to place an empty title
    **{f"{axis}tick.major.size": TICK for axis in "xy"},
    **{f"{axis}tick.major.pad": TICK_GAP for axis in "xy"},
    **{f"{axis}tick.major.width": Pen().width for axis in "xy"},
    **{f"{axis}tick.color": INK for axis in "xy"},
    "hatch.linewidth": 0.5,
    "lines.solid_capstyle": "butt",
    "lines.scale_dashes": False,
    # Text stays text that an editor can change, in the font type that journals accept.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "likelier",
}

_settings_in_use = threading.Lock()
_in_house_style = ContextVar("in_house_style", default=False)


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings in place of the user's, which come back afterwards.

    Swapping them takes milliseconds, so hold this round many figures: within it, it is free.
    """
    if _in_house_style.get():
        yield
        return
    with _settings_in_use, matplotlib.style.context(SETTINGS, after_reset=True):
        token = _in_house_style.set(True)
        try:
            yield
        finally:
            _in_house_style.reset(token)


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that saves in the house style and shows in a notebook without pyplot."""

    look = PLAIN
    letters = ""  # those of its text, which decide the fonts that it needs

    @contextmanager
    def saving(self) -> Iterator[None]:
        """The settings under which a file of it is written."""
        with set_in(self.look.font):
            # matplotlib would embed a font of PostScript outlines as if it were TrueType.
            font_type = SETTINGS["pdf.fonttype"] if in_truetype(self.letters) else 3
        own: dict[Any, Any] = {"pdf.fonttype": font_type, "ps.fonttype": font_type}
        with house_style(), matplotlib.rc_context(own):
            yield

    def unprintable(self) -> str:
        with set_in(self.look.font):
            return unprintable(self.letters)

    def savefig(self, *args: Any, **options: Any) -> None:
        with self.saving():
            super().savefig(*args, **{"dpi": self.look.dpi or DOTS_PER_INCH, **options})

    def show(self, warn: bool = True) -> None:
        """Open it in a window, which only pyplot can do."""
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=220)
        return image.getvalue(), {"width": round(110 * self.get_figwidth())}


def to_figure(sheet: Sheet, look: Appearance = PLAIN, *, opaque: bool = False) -> Figure:
    """`opaque` is for PostScript, in which nothing can show through anything else."""
    paint = _Painter(look.greyscale, opaque)
    with house_style(), set_in(look.font):
        figure = Figure(figsize=(sheet.width, sheet.height), facecolor=WHITE)
        figure.look = look
        figure.letters = "".join(sorted(set(sheet.wording())))
        # Positions go through the figure's own transform, so they survive a later resizing.
        shares = Affine2D().scale(1 / sheet.width, -1 / sheet.height).translate(0, 1)
        inches = shares + figure.transFigure
        for plot in sheet.plots:
            _add_axes(figure, plot, shares, paint)
        for shape in sheet.shapes:
            figure.add_artist(paint.artist(shape, inches))
        for words in sheet.words:
            setting: dict[str, Any] = {
                "color": paint.rgba(Fill(words.colour)),
                "ha": words.align,
                "transform": inches,
            }
            if words.upward:
                setting |= {"rotation": 90, "rotation_mode": "anchor"}
            for x, y, line in words.baselines():
                font = _font(families_for(line), words.size, words.bold)
                figure.text(x, y, line, fontproperties=font, **setting)
    return figure


def _add_axes(figure: Figure, plot: Plot, shares: Transform, paint: "_Painter") -> None:
    corners = [(plot.left, plot.top + plot.down), (plot.left + plot.across, plot.top)]
    axes = figure.add_axes(Bbox(shares.transform(corners)).bounds, facecolor="none")
    if plot.x.scale.axis.log:
        axes.set_xscale("log")
    if plot.y.scale.axis.log:
        axes.set_yscale("log")
    _set_ticks(axes.xaxis, plot.x)
    _set_ticks(axes.yaxis, plot.y)
    for i, tick in enumerate(plot.x.ticks):
        if tick.nudge:
            label = axes.get_xticklabels()[i]
            nudge = ScaledTranslation(tick.nudge, 0, figure.dpi_scale_trans)
            label.set_transform(label.get_transform() + nudge)
    axes.set_xlim(plot.x.scale.limits)
    axes.set_ylim(*sorted(plot.y.scale.limits, reverse=plot.downward))
    axes.spines["left"].set_visible(plot.y.drawn)
    spill = SPILL / plot.down
    clip = TransformedBbox(Bbox([(0, -spill), (1, 1 + spill)]), axes.transAxes)
    for shape in _restacked(plot.shapes) if paint.opaque else plot.shapes:
        artist = axes.add_artist(paint.artist(shape, axes.transData))
        artist.set(clip_box=clip, clip_on=not isinstance(shape, Marks))


def _set_ticks(axis: Axis, ruler: Ruler) -> None:
    values, labels = [tick.value for tick in ruler.ticks], [tick.label for tick in ruler.ticks]
    axis.set_minor_locator(NullLocator())
    font = _font(families_for("".join(labels)), TYPE, bold=False)
    axis.set_ticks(values, labels, fontproperties=font, rotation=90 if ruler.upward else 0)


def _restacked(shapes: Sequence[Shape]) -> list[Shape]:
    """So that nothing is lost under what was translucent: bands go behind, and bubbles hollow."""
    bands = [s for s in shapes if isinstance(s, Patch) and s.fill and s.fill.opacity < 1]
    if bands:
        shapes = sorted(shapes, key=lambda shape: not isinstance(shape, Patch))
    outlines = [Patch(b.x, b.y, None, Pen(b.fill.colour, 0.3)) for b in bands if b.fill]

    def hollow(shape: Shape) -> Shape:
        if not isinstance(shape, Marks) or shape.marker.fill.opacity >= 0.5:
            return shape
        return shape._replace(marker=replace(shape.marker, fill=Fill(WHITE, 0)))

    return [*map(hollow, shapes), *(outlines if len(bands) > 1 else ())]


@dataclass(frozen=True)
class _Painter:
    greyscale: bool
    opaque: bool

    def artist(self, shape: Shape, transform: Transform) -> Artist:
        """All get one zorder, which leaves them in the order given."""
        if isinstance(shape, Stroke):
            look = {"color": self.rgba(shape.pen), **_line(shape.pen)}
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
                facecolor=self.rgba(shape.marker.fill),
                edgecolor=self.rgba(shape.marker.pen),
                **_line(shape.marker.pen),
            )
        look = {
            "facecolor": self.rgba(shape.fill),
            "edgecolor": self.rgba(shape.pen),
            **_line(shape.pen),
        }
        if shape.fill and shape.fill.hatch:
            look |= {
                "facecolor": "none",
                "hatch": 4 * shape.fill.hatch,
                "edgecolor": self.rgba(shape.fill),
            }
        return Polygon(points, transform=transform, zorder=1, **look)

    def rgba(self, paint: Pen | Fill | None) -> tuple[float, float, float, float]:
        if paint is None or not paint.opacity:
            return to_rgba("none")
        rgb, opacity = np.array(to_rgba(paint.colour)[:3]), paint.opacity
        if self.greyscale:
            rgb = np.full(3, GREYS.get(paint.colour, rgb @ LUMA))
        if self.opaque:
            rgb, opacity = 1 - opacity * (1 - rgb), 1.0
        red, green, blue = rgb.clip(0, 1).tolist()
        return red, green, blue, opacity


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
