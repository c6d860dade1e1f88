"""The ROC plane: a square with specificity falling to the right, as Cochrane reviews draw it."""

from collections.abc import Iterator, Sequence

import numpy as np

from likelier.results.charts import RocPlane, RocSeries, Trace
from likelier.results.figures.grid import OVERHANG, Cell, Grid
from likelier.results.figures.shapes import Fill, Marker, Marks, Patch, Pen, Shape, Stroke
from likelier.results.figures.sheet import Key, Sheet, Side
from likelier.results.figures.style import (
    EDGE,
    FAINT,
    GREY,
    INK,
    PANEL_WIDTH,
    WHITE,
    colour_of,
    marker_of,
)
from likelier.results.scales import Scale

STUDY_SIZES = (2.5, 11.0)  # points across: the least that can be seen, and the largest


class _Falling(Scale):
    """Its values are 1 less those that its ticks show."""

    def _labels(self, values: Sequence[float]) -> list[str]:
        return super()._labels([round(1 - value, 12) for value in values])


def draw_roc(chart: RocPlane, title: str, across: float | None) -> Sheet:
    across = across or PANEL_WIDTH
    low, high = chart.x.limits or (0, 1)
    x, y = _Falling(chart.x, 1 - high, 1 - low), Scale(chart.y, *(chart.y.limits or (0, 1)))
    largest = max((max(each.sizes, default=0) for each in chart.layers), default=0)
    shapes: list[Shape] = [Stroke([0, 1], [0, 1], Pen(FAINT, 0.5))]
    for place, series in enumerate(chart.layers):
        shapes += _shapes(series, _keys(chart, colour_of(place), marker_of(place)), x, y, largest)
    shapes.sort(key=_height)
    side = across - 2 * EDGE - OVERHANG - Side(y, across, True).width
    sheet = Grid([Cell(x, y, shapes)], across, 1, side).sheet(title)
    sheet.top += 0.08
    sheet.add_legend(_legend(chart))
    return sheet


def _height(shape: Shape) -> int:
    """Studies lie over every region and curve, and summaries over them."""
    return 0 if not isinstance(shape, Marks) else 2 if shape.sizes is None else 1


def _keys(chart: RocPlane, colour: str, shape: str) -> dict[str, Key]:
    """How each part of a series looks."""
    return {
        "studies": Key("Study", marker=Marker(shape, 5, Fill(colour, 0.12), Pen(colour, 0.5))),
        "summary": Key("Summary", marker=Marker(shape, 6, Fill(colour), Pen(WHITE, 0.6))),
        "credible": Key(
            f"{chart.level} credible region", fill=Fill(colour, 0.22), outline=Pen(colour, 0.6)
        ),
        "prediction": Key(f"{chart.level} prediction region", Pen(colour, 0.9, (4, 2))),
        "curve": Key("Summary curve", Pen(colour if len(chart.layers) > 1 else INK, 1.2)),
    }


def _legend(chart: RocPlane) -> list[Key]:
    """Of several series, the colours are named first, and then the parts in grey."""
    is_one = len(chart.layers) == 1
    parts = _keys(chart, colour_of(0) if is_one else GREY, marker_of(0))
    named = [
        _keys(chart, colour_of(place), marker_of(place))["summary"]._replace(label=series.label)
        for place, series in enumerate(chart.layers)
    ]
    shown = [key for part, key in parts.items() if any(getattr(s, part) for s in chart.layers)]
    return shown if is_one else [*named, *shown]


def _shapes(
    series: RocSeries, keys: dict[str, Key], x: Scale, y: Scale, largest: float
) -> Iterator[Shape]:
    for part, key in keys.items():
        trace: Trace | None = getattr(series, part)
        if trace is None:
            continue
        across, up = 1 - np.asarray(trace.specificity), np.asarray(trace.sensitivity)
        if key.marker:
            shown, sizes = x.holds(across) & y.holds(up), None
            if part == "studies":
                least, most = STUDY_SIZES
                sizes = np.fmax(most * np.sqrt(np.divide(series.sizes, largest)), least)[shown]
            yield Marks(across[shown], up[shown], key.marker, sizes)
        else:
            yield (
                Stroke(across, up, key.pen) if key.pen else Patch(across, up, key.fill, key.outline)
            )
