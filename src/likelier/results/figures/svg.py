"""A sheet as SVG.

matplotlib spends most of its time setting up axes, and a report can have a hundred of them.
Lengths in the file are points, so that an editor shows 8-point type as 8.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import ArrayLike

from likelier.results.figures.fonts import main_family
from likelier.results.figures.lettering import height
from likelier.results.figures.shapes import (
    SPILL,
    Fill,
    Marks,
    Patch,
    Pen,
    Plot,
    Shape,
    Stroke,
    Words,
    segments,
)
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import FAMILIES, INK, POINT, TICK, TICK_GAP, TYPE, WHITE

FAR = 1000.0  # inches beyond a plot; browsers drop lines that reach much further
ANCHORS = {"left": "start", "center": "middle", "right": "end"}
HATCH_ANGLES = {"/": 45, "\\": -45, "|": 0}
# The corners of each marker of size 1 but the circle, with y running down.
OUTLINES = {
    "s": ([-0.5, 0.5, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5]),
    "D": ([-0.7, 0, 0.7, 0], [0, -0.7, 0, 0.7]),
    "^": ([-0.5, 0, 0.5], [0.5, -0.5, 0.5]),
    "v": ([-0.5, 0, 0.5], [-0.5, 0.5, -0.5]),
    "<": ([0.5, -0.5, 0.5], [-0.5, 0, 0.5]),
    ">": ([-0.5, 0.5, -0.5], [-0.5, 0, 0.5]),
}


def to_svg(sheet: Sheet) -> bytes:
    return tostring(_Writer(sheet).root, encoding="utf-8", xml_declaration=True)


class _Writer:
    def __init__(self, sheet: Sheet) -> None:
        across, down = _points(sheet.width), _points(sheet.height)
        families = (f"'{name}'" for name in dict.fromkeys([main_family(), *FAMILIES]))
        self.root = Element("svg", xmlns="http://www.w3.org/2000/svg")
        self.root.attrib |= {
            "width": f"{across}pt",
            "height": f"{down}pt",
            "viewBox": f"0 0 {across} {down}",
            "font-family": ", ".join([*families, "sans-serif"]),
            "font-size": f"{TYPE:g}",
            "text-rendering": "geometricPrecision",
            "stroke-linejoin": "round",
            "fill": INK,
        }
        self.definitions = SubElement(self.root, "defs")
        SubElement(self.root, "rect", width=across, height=down, fill=WHITE)
        for plot in sheet.plots:
            self._plot(plot)
        for shape in sheet.shapes:
            self._shape(self.root, shape)
        for words in sheet.words:
            self._words(words)

    def _define(self, tag: str, **attributes: str) -> tuple[Element, str]:
        """A new definition, and the reference to it."""
        name = f"{tag}{len(self.definitions)}"
        return SubElement(self.definitions, tag, attributes, id=name), f"url(#{name})"

    def _plot(self, plot: Plot) -> None:
        clip, reference = self._define("clipPath")
        box = plot.left, plot.top - SPILL, plot.across, plot.down + 2 * SPILL
        SubElement(
            clip, "rect", dict(zip(("x", "y", "width", "height"), map(_points, box), strict=True))
        )
        group = SubElement(self.root, "g")
        for shape in plot.shapes:
            with np.errstate(over="ignore"):
                x = np.clip(plot.x_on_sheet(shape.x), plot.left - FAR, plot.left + FAR)
                y = np.clip(plot.y_on_sheet(shape.y), plot.top - FAR, plot.top + plot.down + FAR)
            element = self._shape(group, shape._replace(x=x, y=y))
            if not isinstance(shape, Marks):
                element.set("clip-path", reference)
        for part in _rulers(plot):
            if isinstance(part, Words):
                self._words(part)
            else:
                self._shape(group, part)

    def _shape(self, parent: Element, shape: Shape) -> Element:
        if isinstance(shape, Stroke):
            look = self._look(None, shape.pen)
            return SubElement(parent, "path", look, d=_path(shape.x, shape.y))
        if isinstance(shape, Patch):
            look = self._look(shape.fill, shape.pen)
            return SubElement(parent, "path", look, d=_path(shape.x, shape.y, closed=True))
        marker = shape.marker
        group = SubElement(parent, "g", self._look(marker.fill, marker.pen))
        sizes = np.full(len(shape.x), marker.size) if shape.sizes is None else shape.sizes
        for x, y, size in zip(shape.x, shape.y, (POINT * sizes).tolist(), strict=True):
            if marker.shape == "o":
                SubElement(group, "circle", cx=_points(x), cy=_points(y), r=_points(size / 2))
            else:
                corners = zip(*OUTLINES[marker.shape], strict=True)
                pairs = (f"{_points(x + size * dx)},{_points(y + size * dy)}" for dx, dy in corners)
                SubElement(group, "polygon", points=" ".join(pairs))
        return group

    def _look(self, fill: Fill | None, pen: Pen | None) -> dict[str, str]:
        look = {"fill": fill.colour if fill else "none"}
        if fill and fill.hatch:
            tile = {"patternUnits": "userSpaceOnUse", "width": "2.5", "height": "2.5"}
            turn = f"rotate({HATCH_ANGLES[fill.hatch]})"
            pattern, look["fill"] = self._define("pattern", patternTransform=turn, **tile)
            SubElement(pattern, "rect", width="0.5", height="2.5", fill=fill.colour)
        if fill and fill.opacity < 1:
            look["fill-opacity"] = f"{fill.opacity:g}"
        if pen:
            look |= {"stroke": pen.colour, "stroke-width": f"{pen.width:g}"}
            if pen.dashes:
                look["stroke-dasharray"] = " ".join(map(str, pen.dashes))
            if pen.opacity < 1:
                look["stroke-opacity"] = f"{pen.opacity:g}"
        return look

    def _words(self, words: Words) -> None:
        look = {"text-anchor": ANCHORS[words.align]}
        if words.colour != INK:
            look["fill"] = words.colour
        if words.size != TYPE:
            look["font-size"] = f"{words.size:g}"
        if words.bold:
            look["font-weight"] = "bold"
        for x, y, line in words.baselines():
            text = SubElement(self.root, "text", look, x=_points(x), y=_points(y))
            text.text = line
            if words.upward:
                text.set("transform", f"rotate(-90 {_points(x)} {_points(y)})")


def _rulers(plot: Plot) -> Iterator[Stroke | Words]:
    """The plot's two edges, with their ticks and the labels of those."""
    left, bottom, reach = plot.left, plot.top + plot.down, TICK + TICK_GAP
    if plot.x.drawn:
        yield Stroke([left, left + plot.across], [bottom, bottom], Pen())
        x = plot.x_on_sheet([tick.value for tick in plot.x.ticks])
        yield segments(x, bottom, x, bottom + TICK, Pen())
        for at, (_, label, nudge) in zip(x, plot.x.ticks, strict=True):
            if plot.x.upward:
                yield Words(at + nudge, bottom + reach, label, "right", upward=True)
            else:
                yield Words(at + nudge, bottom + reach + height(label) / 2 - POINT, label, "center")
    if plot.y.drawn:
        yield Stroke([left, left], [plot.top, bottom], Pen())
        y = plot.y_on_sheet([tick.value for tick in plot.y.ticks])
        yield segments(left, y, left - TICK, y, Pen())
        for at, tick in zip(y, plot.y.ticks, strict=True):
            yield Words(left - reach, at, tick.label, "right")


def _path(x: ArrayLike, y: ArrayLike, closed: bool = False) -> str:
    """Path data for lines through these points, which start afresh after each NaN."""
    points = np.column_stack([x, y]) / POINT
    known = ~np.isnan(points).any(axis=1)
    continues = np.concatenate([[False], known])[:-1][known]
    template = "".join(np.where(continues, " %.2f %.2f", "M%.2f %.2f").tolist())
    data = template % tuple(points[known].ravel().tolist())
    return data + "Z" if closed and data else data


def _points(inches: float) -> str:
    return f"{inches / POINT:.2f}"
