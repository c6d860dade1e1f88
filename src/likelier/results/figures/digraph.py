"""A model's graph, in the usual notation: shaded data, dashed functions and plates for loops."""

from collections import defaultdict

import numpy as np
from scipy.optimize import isotonic_regression

from likelier.core.arrays import Floats
from likelier.core.errors import LimitError
from likelier.results.charts import Digraph, Node
from likelier.results.figures.graph_layout import LABEL_RIM, Placement, Point, lay_out
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Fill, Patch, Pen, Shape, Stroke, Words, rectangle
from likelier.results.figures.sheet import Key, Sheet, too_narrow
from likelier.results.figures.style import (
    ACCENT,
    COLOURS,
    EDGE,
    FAINT,
    GREY,
    INK,
    MAIN,
    NARROW_WIDTH,
    WASH,
    WHITE,
)

MOST_NODES = 150
MOST_EDGES = 600
NAME_ROOM = 1.5
CORNER = 0.15  # the radius of a node's corners
LOOP = 0.16  # how far an edge from a node to itself reaches out
HEAD_LENGTH, HEAD_WIDTH = 0.07, 0.056
PORT_GAP = 0.1  # between the ends of two edges at one node
ARROW = Pen("#444444", 0.7)
MARKED = Pen(MAIN, 2.2)
KINDS = {
    "stochastic": Key("Random", fill=Fill(WHITE), outline=Pen(INK, 0.8)),
    "observed": Key("Observed", fill=Fill("#d4d4d4"), outline=Pen(INK, 0.8)),
    "deterministic": Key("Computed", fill=Fill(WHITE), outline=Pen(GREY, 0.8, (2.5, 1.5))),
    "constant": Key("Fixed data", fill=Fill(WASH), outline=Pen(GREY)),
    "hidden": Key("Unobserved", fill=Fill(WASH), outline=Pen(GREY, 0.8, (2.5, 1.5))),
}
# Their names are written in white.
FILLED = {
    "focus": Key("Asked about", fill=Fill(MAIN), outline=MARKED),
    "exposure": Key("Exposure", fill=Fill(COLOURS[2]), outline=Pen(COLOURS[2])),
    "outcome": Key("Outcome", fill=Fill(INK), outline=Pen(INK)),
}
CAUSAL, BIASING = Pen(COLOURS[2], 1.5), Pen(ACCENT, 1.5, (2.5, 1.2))

Edge = tuple[str, str]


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
    pens = dict.fromkeys(chart.causal_edges, CAUSAL) | dict.fromkeys(chart.biasing_edges, BIASING)
    ports = _ports(places, sizes)
    for edge, points in places.paths.items():
        curve = _curve(points, ports[edge, edge[0]], ports[edge, edge[1]])
        sheet.shapes += _arrow(curve, pens.get(edge, ARROW))
    for name in looped:
        sheet.shapes += _arrow(_loop(places.centres[name], sizes[name]))
    for frame in places.plates:
        y = frame.top + LABEL_RIM / 2 if frame.label_on_top else frame.bottom - LABEL_RIM / 2
        sheet.write_over(Words(frame.right - 0.05, y, labels[frame.label], "right", GREY))
    for node in chart.nodes:
        centre, focus = places.centres[node.name], node.mark in FILLED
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
    look = FILLED.get(node.mark or "", KINDS[node.kind])
    return Patch(x, y, look.fill, MARKED if node.mark == "marked" else look.outline)


def _curve(points: list[Point], first: Point, last: Point) -> Floats:
    """From the rim of one node to the rim of another, rounding the bends between them."""
    parts = [np.array([first])]
    for before, bend, after in zip(points, points[1:], points[2:], strict=False):
        ways = (np.subtract(point, bend) for point in (before, after))
        way_in, way_out = (bend + way * min(0.4, 0.18 / np.hypot(*way)) for way in ways)
        parts.append(_bezier(np.array([way_in, bend, way_out]), 8))
    return np.concatenate([*parts, [last]])


def _ports(places: Placement, sizes: dict[str, Point]) -> dict[tuple[Edge, str], Point]:
    """Where each edge meets each of its nodes: on the top or bottom, towards where it goes next,
    and far enough from its neighbours that arrowheads do not pile up."""
    sides = defaultdict(list)
    for edge, points in places.paths.items():
        for name, toward in zip(edge, (points[1], points[-2]), strict=True):
            dx, dy = np.subtract(toward, places.centres[name])
            sides[name, np.sign(dy)].append((dx, abs(dy), edge))
    ports, radius = {}, CORNER + 0.01
    for (name, side), leaving in sides.items():
        (x, y), (across, tall) = places.centres[name], sizes[name]
        dx, dy, edges = zip(*sorted(leaving), strict=True)
        flat = across / 2 - CORNER
        # Distances along the rim from its middle: straight as far as `flat`, then round a corner.
        wished = np.clip(0.15 * np.array(dx), -flat, flat) + 0.7 * radius * np.arctan2(dx, dy)
        most = flat + 1.4 * radius
        gaps = (np.arange(len(dx)) - (len(dx) - 1) / 2) * min(PORT_GAP, 2 * most / len(dx))
        along = isotonic_regression(wished - gaps).x.clip(-most - gaps[0], most - gaps[-1]) + gaps
        for edge, distance in zip(edges, along, strict=True):
            straight = np.clip(distance, -flat, flat)
            angle = (distance - straight) / radius
            down = tall / 2 - CORNER + radius * np.cos(angle)
            ports[edge, name] = x + straight + radius * np.sin(angle), y + side * down
    return ports


def _loop(centre: Point, size: Point) -> Floats:
    offsets = np.array([(-0.01, -0.06), (1.3 * LOOP, -0.16), (1.3 * LOOP, 0.16), (0, 0.06)])
    return _bezier(np.add(offsets, (centre[0] + size[0] / 2, centre[1])), 20)


def _bezier(controls: Floats, count: int) -> Floats:
    """Points along a Bézier curve, by de Casteljau's repeated interpolation."""
    t, points = np.linspace(0, 1, count)[:, None], controls[:, None]
    while len(points) > 1:
        points = (1 - t) * points[:-1] + t * points[1:]
    return points[0]


def _arrow(points: Floats, pen: Pen = ARROW) -> list[Shape]:
    """A line that stops where its head begins, so that the tip stays sharp."""
    tip = points[-1]
    far_enough = np.flatnonzero(np.hypot(*(points - tip).T) > HEAD_LENGTH)
    shaft = points[: far_enough.max(initial=0) + 1]
    way = (tip - shaft[-1]) / np.hypot(*(tip - shaft[-1]))
    base, side = tip - HEAD_LENGTH * way, HEAD_WIDTH / 2 * np.array([-way[1], way[0]])
    line, head = np.vstack([shaft, base]), np.array([base + side, tip, base - side])
    return [
        Stroke(line[:, 0], line[:, 1], pen),
        Patch(head[:, 0], head[:, 1], Fill(pen.colour)),
    ]


def _keys(chart: Digraph) -> list[Key]:
    kinds, marks = {node.kind for node in chart.nodes}, {node.mark for node in chart.nodes}
    # In a causal diagram the plain nodes need no key, and "random" is not its word.
    explained = {"hidden"} if "hidden" in kinds else kinds if len(kinds) > 1 else set()
    keys = [key for mark, key in FILLED.items() if mark in marks]
    keys = [key for kind, key in KINDS.items() if kind in explained] + keys
    if "marked" in marks:
        keys.append(Key(chart.marked_label, fill=Fill(WHITE), outline=MARKED))
    if chart.causal_edges:
        keys.append(Key("Causal path", CAUSAL))
    if chart.biasing_edges:
        keys.append(Key("Open path", BIASING))
    return keys
