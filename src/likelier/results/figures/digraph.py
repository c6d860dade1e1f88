"""A model's graph, in the usual notation: shaded data, dashed functions and plates for loops."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from matplotlib.path import Path

from likelier.core.errors import LimitError
from likelier.results.charts import Digraph, Node
from likelier.results.figures.graph_layout import LABEL_RIM, Placement, Point, lay_out
from likelier.results.figures.grid import add_legend
from likelier.results.figures.lettering import lettering, line_count, width, wrap
from likelier.results.figures.sheet import Key, Sheet
from likelier.results.figures.style import EDGE, FAINT, GREY, INK, LINE, MAIN, NARROW_WIDTH, Figure

MOST_NODES = 150
MOST_EDGES = 600
NAME_ROOM = 1.5
LOOP = 0.16
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "stochastic": ("Random", {"fc": "white", "ec": INK, "lw": 0.8}),
    "observed": ("Observed", {"fc": "#d4d4d4", "ec": INK, "lw": 0.8}),
    "deterministic": ("Computed", {"fc": "white", "ec": GREY, "lw": 0.8, "ls": (0, (2.5, 1.5))}),
    "constant": ("Fixed data", {"fc": "#efefef", "ec": GREY, "lw": 0.6}),
}
MARKS: dict[str | None, dict[str, Any]] = {
    None: {},
    "marked": {"ec": MAIN, "lw": 2.2},
    "focus": {"fc": MAIN, "ec": MAIN, "lw": 2.2},
}


def draw_digraph(chart: Digraph, title: str, narrow: bool) -> Figure:
    if len(chart.nodes) > MOST_NODES or len(chart.edges) > MOST_EDGES:
        raise LimitError(
            f"This graph has {len(chart.nodes):,} nodes and {len(chart.edges):,} edges, and a "
            f"figure holds at most {MOST_NODES} and {MOST_EDGES}. Write it as DOT instead."
        )
    names = {node.name: wrap(node.name, NAME_ROOM, bold=True) for node in chart.nodes}
    sizes = {name: _size(text) for name, text in names.items()}
    labels = {plate.label: wrap(plate.label, 2 * NAME_ROOM, most=1) for plate in chart.plates}
    looped = {parent for parent, child in chart.edges if parent == child}
    rooms = {name: (w + 2 * LOOP * (name in looped), h) for name, (w, h) in sizes.items()}
    places = lay_out(rooms, chart.edges, chart.plates, {k: width(v) for k, v in labels.items()})
    (left, top), (right, bottom) = _bounds(places, rooms)
    sheet = Sheet(max(right - left + 2 * EDGE, NARROW_WIDTH), title)
    axes = sheet.axes((sheet.width - right + left) / 2, sheet.top, right - left, bottom - top)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for label, on_top, x0, y0, x1, y1 in places.plates:
        axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, ec=FAINT, lw=0.8))
        backing = {"facecolor": "white", "linewidth": 0, "pad": 0.3}
        corner = (x1 - 0.05, y0 + LABEL_RIM / 2 if on_top else y1 - LABEL_RIM / 2)
        _write(axes, corner, labels[label], ha="right", color=GREY, bbox=backing)
    for node in chart.nodes:
        centre, focus = places.centres[node.name], node.mark == "focus"
        axes.add_patch(_shape(node, centre, sizes[node.name]))
        _write(axes, centre, names[node.name], focus, color="white" if focus else INK)
    for (parent, child), points in places.paths.items():
        _arrow(axes, _curve(points, sizes[parent], sizes[child]))
    for name in looped:
        _arrow(axes, _loop(places.centres[name], sizes[name]))
    sheet.top += bottom - top + 0.1
    add_legend(sheet, _keys(chart))
    return sheet.finish()


def _size(text: str) -> Point:
    return max(width(text, bold=True) + 0.2, 0.32), line_count(text) * LINE + 0.17


def _bounds(places: Placement, sizes: dict[str, Point]) -> tuple[Point, Point]:
    points = [point for path in places.paths.values() for point in path]
    for name, (x, y) in places.centres.items():
        points += [(x + s * sizes[name][0] / 2, y + s * sizes[name][1] / 2) for s in (-1, 1)]
    for *_, left, top, right, bottom in places.plates:
        points += [(left, top), (right, bottom)]
    low, high = np.min(points, axis=0) - 0.04, np.max(points, axis=0) + 0.04
    return (low[0], low[1]), (high[0], high[1])


def _write(axes: Axes, at: Point, text: str, bold: bool = False, **options: Any) -> None:
    options = {**lettering(text, bold=bold), "ha": "center", "va": "center", **options}
    axes.text(*at, text, zorder=4, **options)


def _shape(node: Node, centre: Point, size: Point) -> FancyBboxPatch:
    corner = (centre[0] - size[0] / 2, centre[1] - size[1] / 2)
    box = f"round,pad=0,rounding_size={0.01 if node.kind == 'constant' else 0.15}"
    return FancyBboxPatch(corner, *size, box, zorder=3, **KINDS[node.kind][1] | MARKS[node.mark])


def _curve(points: list[Point], first: Point, last: Point) -> Path:
    """From the rim of one node to the rim of another, rounding the bends between them."""
    start, end = _rim(points[0], points[1], first), _rim(points[-1], points[-2], last)
    vertices, codes = [start], [Path.MOVETO]
    for before, bend, after in zip(points, points[1:], points[2:], strict=False):
        ways = (np.subtract(point, bend) for point in (before, after))
        way_in, way_out = (bend + way * min(0.4, 0.18 / np.hypot(*way)) for way in ways)
        vertices += [tuple(way_in), bend, tuple(way_out)]
        codes += [Path.LINETO, Path.CURVE3, Path.CURVE3]
    return Path([*vertices, end], [*codes, Path.LINETO])


def _rim(centre: Point, toward: Point, size: Point) -> Point:
    """A point on the top or bottom of a node, off centre so that arrowheads do not pile up."""
    dx, dy = np.subtract(toward, centre)
    radius = 0.15
    flat = size[0] / 2 - radius
    angle = 0.7 * np.arctan2(dx, abs(dy))
    x = np.clip(0.15 * dx, -flat, flat) + (radius + 0.015) * np.sin(angle)
    y = size[1] / 2 - radius + (radius + 0.015) * np.cos(angle)
    return centre[0] + x, centre[1] + np.sign(dy) * y


def _loop(centre: Point, size: Point) -> Path:
    x, y = centre[0] + size[0] / 2, centre[1]
    reach = x + 1.3 * LOOP
    vertices = [(x - 0.01, y - 0.06), (reach, y - 0.16), (reach, y + 0.16), (x, y + 0.06)]
    return Path(vertices, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])


def _arrow(axes: Axes, path: Path) -> None:
    head = "-|>,head_length=4,head_width=1.6"
    axes.add_patch(FancyArrowPatch(path=path, arrowstyle=head, color="#444444", lw=0.7, zorder=2))


def _keys(chart: Digraph) -> list[Key]:
    kinds = [kind for kind in KINDS if any(node.kind == kind for node in chart.nodes)]
    keys = [Key(KINDS[kind][0], box=KINDS[kind][1]) for kind in kinds if len(kinds) > 1]
    for mark, label in (("focus", "Asked about"), ("marked", chart.marked_label)):
        if any(node.mark == mark for node in chart.nodes):
            keys.append(Key(label, box={"fc": "white", **MARKS[mark]}))
    return keys
