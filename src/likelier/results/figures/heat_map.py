"""A grid of shaded cells that hold numbers: a league table, or the probabilities of ranks."""

from likelier.results.charts import HeatMap
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Fill, Pen, Words, rectangle
from likelier.results.figures.sheet import GAP, Key, Sheet, too_narrow
from likelier.results.figures.style import (
    ACCENT,
    EDGE,
    FAINT,
    LINE,
    MAIN,
    NARROW_WIDTH,
    PAGE_WIDTH,
    TYPE,
)

NAME_ROOM = 1.35
TALLEST = 7.4  # of the cells together, which leaves room on a page for the headings
SMALLEST_TYPE = 5.0  # that journals allow in a figure
DARKEST = 0.6  # the opacity through which black figures still read well
PADDING = 0.4  # of a line, round a cell's text


def draw_heat_map(chart: HeatMap, title: str, across: float | None) -> Sheet:
    """The type shrinks to fit a page. Beyond that the figure grows, unless it is `across` wide."""
    names = [wrap(name, NAME_ROOM, most=2) for name in chart.treatments]
    left, count = EDGE + max(map(width, names)) + GAP, len(chart.columns)
    texts = {text for row in chart.cells for text in row}
    needed = max(width(text, bold=True) for text in texts) + PADDING * LINE
    room = (across or PAGE_WIDTH) - left - EDGE
    depth = max(map(height, texts)) + PADDING * LINE
    fitting = min(room / count / needed, TALLEST / len(names) / depth)
    scale = min(1, max(fitting, SMALLEST_TYPE / TYPE))
    if across and count * needed * scale > room + 1e-9:
        raise too_narrow("table", left + count * needed * scale + EDGE)
    longest = max(width(word) for name in chart.columns for word in name.split()) + GAP
    is_level = longest * count <= room
    each = max(needed * scale, min(needed + GAP, room / count), longest if is_level else LINE)
    down = max(depth * scale, *map(height, names))
    sheet = Sheet(across or max(left + count * each + EDGE, NARROW_WIDTH), title)
    lines = 5 if is_level else max(int(each / LINE), 1)
    headings = [wrap(x, each if is_level else 1.5 * NAME_ROOM, most=lines) for x in chart.columns]
    top = sheet.top + max(map(height if is_level else width, headings)) + GAP
    for column, text in enumerate(headings):
        y = top - GAP - (height if is_level else width)(text) / 2
        sheet.write(Words(left + (column + 0.5) * each, y, text, "center", upward=not is_level))
    for name, cells, shades in zip(names, chart.cells, chart.shades, strict=True):
        sheet.write(Words(left - GAP, top + down / 2, name, "right"))
        for column, (text, shade) in enumerate(zip(cells, shades, strict=True)):
            x, fill = left + column * each, _fill(shade)
            sheet.shapes.append(rectangle(x, top, x + each, top + down, fill, Pen(FAINT, 0.3)))
            y = top + (down - (height(text) - LINE) * scale) / 2
            for place, line in enumerate(text.split("\n")):
                at = x + each / 2, y + place * LINE * scale
                sheet.write(Words(*at, line, "center", size=TYPE * scale, bold=not place))
        top += down
    sheet.top = top + 0.1
    sides = zip(chart.sides or (), (0.7, -0.7), strict=False)
    sheet.add_legend([Key(side, fill=_fill(shade)) for side, shade in sides])
    if chart.footnote:
        sheet.add_paragraph(chart.footnote)
    return sheet


def _fill(shade: float) -> Fill:
    return Fill(MAIN if shade > 0 else ACCENT, DARKEST * abs(shade))
