"""Plots of one quantity against another: curves, bands, points and reference lines."""

from collections import Counter
from dataclasses import replace

import numpy as np

from likelier.results.charts import Line, Panel, Panels, Points, Region, Rule
from likelier.results.figures.grid import Cell, Grid, arrange, is_narrow, room_for_categories
from likelier.results.figures.shapes import (
    Fill,
    Marker,
    Marks,
    Patch,
    Pen,
    Shape,
    Stroke,
    band,
    segments,
)
from likelier.results.figures.sheet import Key
from likelier.results.figures.style import (
    GREY,
    PAGE_WIDTH,
    WASH,
    WHITE,
    colour_of,
    dashes_of,
    marker_of,
)
from likelier.results.scales import MARGIN, Scale, place

Layer = Line | Points | Region | Rule

GUIDE_DASHES = ((4, 2), (1, 1.5), (6, 2, 1, 2))
REGION_FILLS = (WASH, "#dddddd", "#cccccc")
BACK_TO_FRONT = (Region, Rule, Line, Points)
BUBBLE_SIZES = (2.5, 16.0)  # points across: the least that can be seen, and the largest
CROWD = 20  # more markers than this let each other show through
HEIGHTS = {1: 2.8, 2: 2.2}  # by the number of plots
SMALL_HEIGHT = 1.5
NARROW_HEIGHT = 1.9


def panels_grid(chart: Panels, asked: float | None) -> Grid:
    across, columns = arrange(len(chart.panels), asked)
    # Fewer plots share a row when one needs the room to name each of its categories.
    needed = room_for_categories(max(len(panel.x.categories) for panel in chart.panels))
    across = PAGE_WIDTH if needed > across and not asked else across
    columns = max(min(columns, int(across / needed)), 1)
    down = HEIGHTS.get(len(chart.panels), SMALL_HEIGHT)
    down = NARROW_HEIGHT if is_narrow(across) else down
    return Grid([_cell(panel) for panel in chart.panels], across, columns, down)


def _cell(panel: Panel) -> Cell:
    x, y = _scales(panel)
    keyed = list(zip(panel.layers, _keys(panel), strict=True))
    stacked = sorted(keyed, key=lambda pair: BACK_TO_FRONT.index(type(pair[0])))
    shapes = [shape for layer, key in stacked for shape in _shapes(layer, key, x, y)]
    keys = [key for _, key in keyed if key.label]
    return Cell(x, y, shapes, panel.title, keys, downward=panel.downward)


def _scales(panel: Panel) -> tuple[Scale, Scale]:
    found: dict[str, list[float]] = {"x": [], "y": []}
    for layer in panel.layers:
        if isinstance(layer, Rule):
            found[layer.axis].append(layer.value)
            continue
        found["x"].extend(layer.x)
        found["y"].extend(layer.y)
        if not isinstance(layer, Region) and layer.lower is not None and layer.upper is not None:
            found["y"].extend([*layer.lower, *layer.upper])
    points = [layer for layer in panel.layers if isinstance(layer, Points)]
    margin = 2 * MARGIN if any(layer.sizes is not None for layer in points) else MARGIN
    return (
        Scale.around(panel.x, place(panel.x, found["x"]), margin if points else 0),
        Scale.around(panel.y, place(panel.y, found["y"]), margin),
    )


def _keys(panel: Panel) -> list[Key]:
    """How each layer looks. Each kind counts its own colours and patterns."""
    keys, seen = [], Counter[object]()
    for layer in panel.layers:
        is_guide = isinstance(layer, Rule) or (isinstance(layer, Line) and layer.guide)
        kind = ("guide", bool(layer.label)) if is_guide else type(layer)
        keys.append(_guide_key(layer.label, seen[kind]) if is_guide else _key(layer, seen[kind]))
        seen[kind] += 1
    return keys


def _guide_key(label: str, series: int) -> Key:
    dashes = GUIDE_DASHES[series % len(GUIDE_DASHES)]
    return Key(label, Pen(GREY, 0.8, dashes) if label else Pen(GREY, 0.5))


def _key(layer: Layer, series: int) -> Key:
    colour = colour_of(series)
    if isinstance(layer, Points):
        fill = Fill(WHITE if layer.hollow else colour)
        return Key(layer.label, marker=Marker(marker_of(series), 4, fill, Pen(colour, 0.7)))
    if isinstance(layer, Line):
        wash = None if layer.lower is None else Fill(colour, 0.16)
        return Key(layer.label, Pen(colour, 1.3, dashes_of(series)), fill=wash)
    return Key(layer.label, fill=Fill(REGION_FILLS[series % len(REGION_FILLS)]))


def _shapes(layer: Layer, key: Key, x: Scale, y: Scale) -> list[Shape]:
    if isinstance(layer, Region):
        return [Patch(layer.x, layer.y, key.fill)]
    if isinstance(layer, Points):
        assert key.marker
        return _points(layer, key.marker, x, y)
    assert key.pen
    if isinstance(layer, Rule):
        at = [layer.value] * 2
        return [
            Stroke(at, y.limits, key.pen) if layer.axis == "x" else Stroke(x.limits, at, key.pen)
        ]
    curve = Stroke(layer.x, layer.y, key.pen)
    if key.fill and layer.lower is not None and layer.upper is not None:
        lower, upper = np.clip([layer.lower, layer.upper], *y.limits)
        return [band(layer.x, lower, upper, key.fill), curve]
    return [curve]


def _points(points: Points, marker: Marker, x_scale: Scale, y_scale: Scale) -> list[Shape]:
    x, y = np.asarray(points.x, dtype=float), np.asarray(points.y, dtype=float)
    shapes: list[Shape] = []
    if marker.pen and points.lower is not None and points.upper is not None:
        lower, upper = np.clip([points.lower, points.upper], *y_scale.limits)
        shapes.append(segments(x, lower, x, upper, replace(marker.pen, width=0.9)))
    shown = x_scale.holds(x) & y_scale.holds(y)
    sizes, opacity = None, 0.75 if len(x) > CROWD else 1.0
    if points.sizes is not None and len(x):
        areas = np.asarray(points.sizes, dtype=float)
        sizes = np.fmax(BUBBLE_SIZES[1] * np.sqrt(areas / np.nanmax(areas)), BUBBLE_SIZES[0])[shown]
        opacity = 0.35
    marker = replace(marker, fill=replace(marker.fill, opacity=opacity))
    return [*shapes, Marks(x[shown], y[shown], marker, sizes)]
