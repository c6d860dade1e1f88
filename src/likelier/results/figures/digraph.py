"""A model's graph, in the usual notation: shaded data, dashed functions and plates for loops."""

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import LimitError
from likelier.results.charts import Digraph, Node
from likelier.results.figures.graph_layout import LABEL_RIM, Placement, Point, lay_out
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Fill, Patch, Pen, Shape, Stroke, Words, rectangle
from likelier.results.figures.sheet import Key, Sheet, too_narrow
from likelier.results.figures.style import EDGE, FAINT, GREY, INK, MAIN, NARROW_WIDTH, WASH, WHITE

MOST_NODES = 150
MOST_EDGES = 600
NAME_ROOM = 1.5
CORNER = 0.15  # the radius of a node's corners
LOOP = 0.16  # how far an edge from a node to itself reaches out
HEAD_LENGTH, HEAD_WIDTH = 0.07, 0.056
ARROW = Pen("#444444", 0.7)
MARKED = Pen(MAIN, 2.2)
KINDS = {
    "stochastic": Key("Random", fill=Fill(WHITE), outline=Pen(INK, 0.8)),
    "observed": Key("Observed", fill=Fill("#d4d4d4"), outline=Pen(INK, 0.8)),
    "deterministic": Key("Computed", fill=Fill(WHITE), outline=Pen(GREY, 0.8, (2.5, 1.5))),
    "constant": Key("Fixed data", fill=Fill(WASH), outline=Pen(GREY)),
}
FOCUS = Key("Asked about", fill=Fill(MAIN), outline=MARKED)


def draw_digraph(chart: Digraph, title: str, across: float | None) -> Sheet:
    if len(chart.nodes) > MOST_NODES or len(chart.edges) > MOST_EDGES:
        raise LimitError(
            f"This graph has {len(chart.nodes):,} nodes and {len(chart.edges):,} edges, and a "
            f"figure holds at most {MOST_NODES} and {MOST_EDGES}. Write it as DOT instead."
        )
    names = {node.name: wrap(node.name, NAME_ROOM, bold=True) for node in chart.nodes}
    sizes = {name: _size(text) for name, text in names.items()}
    labels = {plate.label: wrap(plate.label, 2 * NAME_ROOM, most=1) for plate in chart.plates}
    looped = [parent for parent, child in chart.edges if parent == child]
    rooms = sizes | {name: (sizes[name][0] + 2 * LOOP, sizes[name][1]) for name in looped}
    places = lay_out(rooms, chart.edges, chart.plates, {k: width(v) for k, v in labels.items()})
    (left, top), (right, bottom) = _bounds(places, rooms)
    needed = right - left + 2 * EDGE
    if across and needed > across:
        raise too_narrow("graph", needed)
    sheet = Sheet(across or max(needed, NARROW_WIDTH), title)
    places = places.moved((sheet.width - right - left) / 2, sheet.top - top)
    for frame in places.plates:
        corners = frame.left, frame.top, frame.right, frame.bottom
        sheet.shapes.append(rectangle(*corners, None, Pen(FAINT, 0.8)))
    for (parent, child), points in places.paths.items():
        sheet.shapes += _arrow(_curve(points, sizes[parent], sizes[child]))
    for name in looped:
        sheet.shapes += _arrow(_loop(places.centres[name], sizes[name]))
    for frame in places.plates:
        y = frame.top + LABEL_RIM / 2 if frame.label_on_top else frame.bottom - LABEL_RIM / 2
        sheet.write_over(Words(frame.right - 0.05, y, labels[frame.label], "right", GREY))
    for node in chart.nodes:
        centre, focus = places.centres[node.name], node.mark == "focus"
        sheet.shapes.append(_box(node, centre, sizes[node.name]))
        sheet.write(Words(*centre, names[node.name], "center", WHITE if focus else INK, bold=focus))
    sheet.top += bottom - top + 0.1
    sheet.add_legend(_keys(chart))
    return sheet


def _size(text: str) -> Point:
    return max(width(text, bold=True) + 0.2, 0.32), height(text) + 0.17


def _bounds(places: Placement, sizes: dict[str, Point]) -> tuple[Point, Point]:
    points = [point for path in places.paths.values() for point in path]
    for name, (x, y) in places.centres.items():
        points += [(x + s * sizes[name][0] / 2, y + s * sizes[name][1] / 2) for s in (-1, 1)]
    for frame in places.plates:
        points += [(frame.left, frame.top), (frame.right, frame.bottom)]
    low, high = np.min(points, axis=0) - 0.04, np.max(points, axis=0) + 0.04
    return (low[0], low[1]), (high[0], high[1])


def _box(node: Node, centre: Point, size: Point) -> Patch:
    """A rectangle with round corners; square ones, for fixed data."""
    radius = 0.01 if node.kind == "constant" else CORNER
    quarter, straight = np.linspace(0, np.pi / 2, 12), np.divide(size, 2) - radius
    arcs = []
    for turns, corner in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)]):
        angles = quarter + turns * np.pi / 2
        circle = radius * np.column_stack([np.cos(angles), np.sin(angles)])
        arcs.append(centre + straight * corner + circle)
    x, y = np.concatenate(arcs).T
    look = FOCUS if node.mark == "focus" else KINDS[node.kind]
    return Patch(x, y, look.fill, MARKED if node.mark else look.outline)


def _curve(points: list[Point], first: Point, last: Point) -> Floats:
    """From the rim of one node to the rim of another, rounding the bends between them."""
    parts = [np.array([_rim(points[0], points[1], first)])]
    for before, bend, after in zip(points, points[1:], points[2:], strict=False):
        ways = (np.subtract(point, bend) for point in (before, after))
        way_in, way_out = (bend + way * min(0.4, 0.18 / np.hypot(*way)) for way in ways)
        parts.append(_bezier(np.array([way_in, bend, way_out]), 8))
    return np.concatenate([*parts, [_rim(points[-1], points[-2], last)]])


def _rim(centre: Point, toward: Point, size: Point) -> Point:
    """A point on the top or bottom of a node, off centre so that arrowheads do not pile up."""
    dx, dy = np.subtract(toward, centre)
    flat, angle = size[0] / 2 - CORNER, 0.7 * np.arctan2(dx, abs(dy))
    x = np.clip(0.15 * dx, -flat, flat) + (CORNER + 0.01) * np.sin(angle)
    y = size[1] / 2 - CORNER + (CORNER + 0.01) * np.cos(angle)
    return centre[0] + x, centre[1] + np.sign(dy) * y


def _loop(centre: Point, size: Point) -> Floats:
    offsets = np.array([(-0.01, -0.06), (1.3 * LOOP, -0.16), (1.3 * LOOP, 0.16), (0, 0.06)])
    return _bezier(np.add(offsets, (centre[0] + size[0] / 2, centre[1])), 20)


def _bezier(controls: Floats, count: int) -> Floats:
    """Points along a Bézier curve, by de Casteljau's repeated interpolation."""
    t, points = np.linspace(0, 1, count)[:, None], controls[:, None]
    while len(points) > 1:
        points = (1 - t) * points[:-1] + t * points[1:]
    return points[0]


def _arrow(points: Floats) -> list[Shape]:
    """A line that stops where its head begins, so that the tip stays sharp."""
    tip = points[-1]
    far_enough = np.flatnonzero(np.hypot(*(points - tip).T) > HEAD_LENGTH)
    shaft = points[: far_enough.max(initial=0) + 1]
    way = (tip - shaft[-1]) / np.hypot(*(tip - shaft[-1]))
    base, side = tip - HEAD_LENGTH * way, HEAD_WIDTH / 2 * np.array([-way[1], way[0]])
    line, head = np.vstack([shaft, base]), np.array([base + side, tip, base - side])
    return [
        Stroke(line[:, 0], line[:, 1], ARROW),
        Patch(head[:, 0], head[:, 1], Fill(ARROW.colour)),
    ]


def _keys(chart: Digraph) -> list[Key]:
    kinds, marks = {node.kind for node in chart.nodes}, {node.mark for node in chart.nodes}
    keys = [key for kind, key in KINDS.items() if kind in kinds and len(kinds) > 1]
    if "focus" in marks:
        keys.append(FOCUS)
    if "marked" in marks:
        keys.append(Key(chart.marked_label, fill=Fill(WHITE), outline=MARKED))
    return keys
