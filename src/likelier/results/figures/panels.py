"""Plots of one quantity against another: curves, bands, points and reference lines."""

from functools import partial
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from likelier.results.charts import Line, Panel, Panels, Points, Region, Rule
from likelier.results.figures.grid import Cell, arrange, draw_cells
from likelier.results.figures.sheet import Key, Sheet
from likelier.results.figures.style import (
    COLOURS,
    DASHES,
    GREY,
    LINE,
    MARKERS,
    PAGE_WIDTH,
    WASH,
    Figure,
)
from likelier.results.scales import MARGIN, Scale, place

Layer = Line | Points | Region | Rule

GUIDE_DASHES = ((0, (4, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2)))
REGION_FILLS = (WASH, "#dddddd", "#cccccc")
BUBBLE_AREAS = (6.0, 260.0)  # square points: the least that can be seen, and the largest


def draw_panels(chart: Panels, title: str, narrow: bool) -> Figure:
    across, columns = arrange(len(chart.panels), narrow)
    # Fewer plots share a row when one needs the room to name each of its categories.
    needed = 1 + LINE * max(len(panel.x.categories) for panel in chart.panels)
    across = PAGE_WIDTH if needed > across and not narrow else across
    columns = max(min(columns, int(across / needed)), 1)
    sheet = Sheet(across, title)
    down = (
        1.9 if narrow else 2.8 if len(chart.panels) == 1 else 2.2 if len(chart.panels) == 2 else 1.5
    )
    draw_cells(sheet, [panel_cell(panel) for panel in chart.panels], columns, down)
    return sheet.finish()


def panel_cell(panel: Panel) -> Cell:
    xs, ys = _coordinates(panel)
    bubbles = any(isinstance(layer, Points) and layer.sizes is not None for layer in panel.layers)
    curves_only = not any(isinstance(layer, Points) for layer in panel.layers)
    margin = 2 * MARGIN if bubbles else MARGIN
    x = Scale.around(panel.x, place(panel.x, xs), 0 if curves_only else margin)
    y = Scale.around(panel.y, place(panel.y, ys), margin)
    styles = _styles(panel)
    keys = [_key(layer, s) for layer, s in zip(panel.layers, styles, strict=True) if layer.label]
    return Cell(x, y, partial(_paint, panel, styles), panel.title, keys)


def _coordinates(panel: Panel) -> tuple[list[float], list[float]]:
    found: dict[str, list[float]] = {"x": [], "y": []}
    for layer in panel.layers:
        if isinstance(layer, Rule):
            found[layer.axis].append(layer.value)
            continue
        found["x"].extend(layer.x)
        found["y"].extend(layer.y)
        if not isinstance(layer, Region) and layer.lower is not None and layer.upper is not None:
            found["y"].extend([*layer.lower, *layer.upper])
    return found["x"], found["y"]


def _styles(panel: Panel) -> list[dict[str, Any]]:
    """Each kind of layer counts its own colours and patterns. Guides without a label look alike."""
    lines, points, guides, regions = count(), count(), count(), count()
    styles: list[dict[str, Any]] = []
    for layer in panel.layers:
        if isinstance(layer, Region):
            styles.append({"color": REGION_FILLS[next(regions) % 3]})
        elif isinstance(layer, Points):
            i = next(points)
            colour = COLOURS[i % len(COLOURS)]
            face = "white" if layer.hollow else colour
            styles.append({"color": colour, "marker": MARKERS[i % len(MARKERS)], "mfc": face})
        elif isinstance(layer, Rule) or layer.guide:
            dash = GUIDE_DASHES[next(guides) % 3] if layer.label else "solid"
            styles.append(
                {"color": GREY, "linestyle": dash, "linewidth": 0.8 if layer.label else 0.5}
            )
        else:
            i = next(lines)
            styles.append(
                {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i % len(DASHES)]}
            )
    return styles


def _key(layer: Layer, style: dict[str, Any]) -> Key:
    if isinstance(layer, Region):
        return Key(layer.label, box={"fc": style["color"]})
    if isinstance(layer, Points):
        return Key(layer.label, {**style, "linestyle": "none", "markersize": 4})
    banded = isinstance(layer, Line) and layer.lower is not None
    return Key(layer.label, style, {"fc": _band_colour(style)} if banded else None)


def _band_colour(style: dict[str, Any]) -> tuple[float, ...]:
    return to_rgba(style["color"], 0.16)


def _paint(panel: Panel, styles: list[dict[str, Any]], axes: Axes, *_size: float) -> None:
    for layer, style in zip(panel.layers, styles, strict=True):
        if isinstance(layer, Region):
            axes.fill(layer.x, layer.y, linewidth=0, zorder=0, **style)
        elif isinstance(layer, Rule):
            (axes.axvline if layer.axis == "x" else axes.axhline)(layer.value, zorder=1.5, **style)
        elif isinstance(layer, Points):
            _paint_points(axes, layer, style)
        else:
            (line,) = axes.plot(layer.x, layer.y, **style)
            # A curve that runs along the edge, as power does at 100%, keeps its full thickness.
            line.set_clip_path(Rectangle((0, -0.006), 1, 1.012, transform=axes.transAxes))
            if layer.lower is not None and layer.upper is not None:
                axes.fill_between(layer.x, layer.lower, layer.upper, fc=_band_colour(style), lw=0)
    if panel.downward:
        axes.invert_yaxis()


def _paint_points(axes: Axes, points: Points, style: dict[str, Any]) -> None:
    x, y = np.asarray(points.x, dtype=float), np.asarray(points.y, dtype=float)
    if points.lower is not None and points.upper is not None:
        ends = np.clip([points.lower, points.upper], *axes.get_ylim())
        axes.vlines(x, ends[0], ends[1], color=style["color"], linewidth=0.9, zorder=3)
    areas, opacity = np.full(len(x), 16.0), 0.75 if len(x) > 20 else 1.0
    if points.sizes is not None and len(x):
        sizes = np.asarray(points.sizes, dtype=float)
        areas = np.fmax(BUBBLE_AREAS[1] * sizes / np.nanmax(sizes), BUBBLE_AREAS[0])
        opacity = 0.35
    # A marker on the edge is drawn whole; one beyond it is not drawn at all.
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    shown = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    axes.scatter(
        x[shown],
        y[shown],
        s=areas[shown],
        marker=style["marker"],
        facecolors=[to_rgba(style["mfc"], opacity)],
        edgecolors=style["color"],
        linewidths=0.7,
        zorder=4,
        clip_on=False,
    )
