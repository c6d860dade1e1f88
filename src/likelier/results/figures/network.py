"""The geometry of a network: treatments round a circle, and a line for each direct comparison."""

import numpy as np

from likelier.core.arrays import Floats
from likelier.results.charts import NetworkPlot
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Fill, Marker, Marks, Pen, Words, segments
from likelier.results.figures.sheet import Sheet, too_narrow
from likelier.results.figures.style import EDGE, GREY, MAIN, NARROW_WIDTH, POINT, WHITE

NAME_ROOM = 1.45
NODE_SIZES = (5.0, 28.0)  # points across: the least that can be seen, and the largest
LINE_WIDTHS = (0.6, 7.0)
MOST_NUMBERED = 25  # lines; among more, no reader could tell whose a number is
_PLACES = (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74)  # along a line, for its number
_CLEAR = 0.16  # from a number to any other line or number


def draw_network(chart: NetworkPlot, title: str, across: float | None) -> Sheet:
    count, areas = len(chart.treatments), np.asarray(chart.sizes, float)
    sizes = np.maximum(NODE_SIZES[1] * np.sqrt(areas / areas.max()), NODE_SIZES[0])
    room = min(NAME_ROOM, across / 4) if across else NAME_ROOM
    names = [wrap(name, room, most=3 if count < 16 else 2) for name in chart.treatments]
    directions, rims = _round_a_circle(count), sizes * POINT / 2 + 0.05
    reach = rims + [width(name) for name in names]
    margins = [reach[side * directions[:, 0] > 0].max() + EDGE for side in (-1, 1)]
    tall = max(1.0, 0.45 * count**0.5, 0.085 * count, 0.3 * count * max(map(height, names)))
    wide = min(tall, ((across or np.inf) - sum(margins)) / 2)
    if wide < 0.5:
        raise too_narrow("network", 2 * NAME_ROOM + 1.6)
    sheet = Sheet(across or max(2 * wide + sum(margins), NARROW_WIDTH), title)
    down = tall * np.abs(directions[:, 1]).max() + rims.max() + max(map(height, names)) / 2
    centre = (sheet.width + margins[0] - margins[1]) / 2, sheet.top + down
    places = centre + directions * (wide, tall)
    first, second = np.nonzero(np.triu(chart.links))
    studies = chart.links[first, second]
    per_study = min(LINE_WIDTHS[1] / studies.max(), 1.0)
    for number in np.unique(studies):
        pen = Pen(GREY, max(number * per_study, LINE_WIDTHS[0]), opacity=0.65)
        starts, ends = (places[end[studies == number]].T for end in (first, second))
        sheet.shapes.append(segments(starts[0], starts[1], ends[0], ends[1], pen))
    marker = Marker("o", 0, Fill(MAIN), Pen(WHITE, 0.8))
    sheet.shapes.append(Marks(places[:, 0], places[:, 1], marker, sizes))
    if len(studies) <= MOST_NUMBERED:
        for number, (x, y) in zip(studies, _along(places[first], places[second]), strict=True):
            sheet.write_over(Words(x, y, f"{number:.0f}", "center"))
    for name, (x, y), (right, lower), rim in zip(names, places, directions, rims, strict=True):
        at = x + np.sign(right) * rim, y + lower**3 * min(rim, 0.08)
        sheet.write(Words(*at, name, "left" if right > 0 else "right"))
    sheet.top += 2 * down
    return sheet


def _round_a_circle(count: int) -> Floats:
    """Clockwise from the left. None is at the top or the bottom, where no name fits beside it."""
    angles = 2 * np.pi * np.arange(count) / count + (count % 4 == 0) * np.pi / count
    sides, heights = -np.sign(np.cos(angles)), -np.sin(angles)
    # Many names would meet at the top, so they are spread more evenly down the page.
    evenness = np.clip((count - 14) / 30, 0, 0.85)
    heights += evenness * (np.arcsin(heights) * 2 / np.pi - heights)
    return np.column_stack([sides * np.sqrt(1 - heights**2), heights])


def _along(starts: Floats, ends: Floats) -> list[Floats]:
    """A point on each line, as near its middle as is clear of the other lines and points."""
    chosen: list[Floats] = []
    ways = ends - starts
    for line, (start, way) in enumerate(zip(starts, ways, strict=True)):
        tried = start + np.outer(_PLACES, way)
        offsets = tried[:, None] - starts
        shares = np.clip((offsets * ways).sum(axis=2) / (ways * ways).sum(axis=1), 0, 1)
        gaps = np.delete(offsets - shares[..., None] * ways, line, axis=1)
        gaps = np.hstack([gaps, (tried[:, None] - np.reshape(chosen, (-1, 2))) / 2])
        chosen.append(tried[np.linalg.norm(gaps, axis=2).min(axis=1, initial=_CLEAR).argmax()])
    return chosen
