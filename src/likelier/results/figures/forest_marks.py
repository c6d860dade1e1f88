"""The squares, diamonds, bars and arrows of a forest plot, and its marks for risk of bias."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from likelier.core.arrays import Floats
from likelier.results.charts import Forest, ForestRow, Interval, Judgement
from likelier.results.figures.shapes import (
    Fill,
    Marker,
    Marks,
    Patch,
    Pen,
    Shape,
    Stroke,
    Words,
    rectangle,
    segments,
)
from likelier.results.figures.sheet import Key
from likelier.results.figures.style import ACCENT, GREY, INK, MAIN, WHITE
from likelier.results.scales import Scale

PAIR_OFFSET = 0.042  # inches above and below the middle of the row
DIAMOND = 0.06
BAR = 0.022
SLIM = 0.03  # a diamond or bar that is shorter needs an outline to be seen
# Points across: the lightest square that can be seen, and the heaviest, alone or under a circle.
SMALLEST, LARGEST, LARGEST_PAIRED = 2.2, 7.0, 5.7
ESTIMATE = Pen(MAIN, 1.0), Marker("s", 4.1, Fill(MAIN), Pen(MAIN, 0.7))
OBSERVED = Pen(GREY, 0.7), Marker("o", 3.5, Fill(WHITE), Pen(GREY, 0.7))

REVMAN = Pen(INK, 0.6), Marker("s", 4.1, Fill(MAIN), Pen(MAIN, 0.7))
BIAS_MARK = 9.5  # points across
# The traffic lights darken as the risk rises, and each has a sign, so they read without colour.
_LOW, _MIDDLING, _HIGH = ("#a6e3b0", "+", INK), ("#f2c11d", "?", INK), ("#c8281e", "−", WHITE)
BIAS = {
    Judgement.LOW: _LOW,
    Judgement.UNCLEAR: _MIDDLING,
    Judgement.SOME_CONCERNS: _MIDDLING,
    Judgement.MODERATE: _MIDDLING,
    Judgement.HIGH: _HIGH,
    Judgement.SERIOUS: _HIGH,
    Judgement.CRITICAL: ("#5c0a0a", "×", WHITE),
    Judgement.UNKNOWN: (WHITE, "", INK),
}


def bias_key(judgement: Judgement) -> Key:
    fill, sign, ink = BIAS[judgement]
    marker = Marker("o", BIAS_MARK, Fill(fill), Pen(INK, 0.4))
    return Key(judgement, marker=marker, symbol=Words(0, 0, sign, "center", ink, bold=True))


class ForestMarks:
    """Shapes for a plot `across` wide whose y is in inches. An arrow ends what runs off it."""

    def __init__(self, chart: Forest, scale: Scale, across: float) -> None:
        self.chart, self.scale, self.across = chart, scale, across
        items = [row for row in chart.rows if row.kind == "item"]
        self.paired = any(r.estimate for r in items) and any(r.observed for r in items)
        self.heaviest = max((row.weight or 0 for row in items), default=0)
        self.square = REVMAN if chart.style == "revman" else ESTIMATE

    def keys(self) -> list[Key]:
        if not self.paired:
            return []
        # In a pair of forests, a heading's first line names its axis.
        observed, estimate = (
            " ".join(heading.split("\n")[1 if self.chart.second else 0 :])
            for heading in (self.chart.observed_heading, self.chart.estimate_heading)
        )
        return [Key(observed, *OBSERVED), Key(estimate, *self.square)]

    def guides(self, top: float, bottom: float) -> Iterator[Shape]:
        """Lines at no effect, and at the overall estimate if there is just one."""
        if self.chart.null is not None and self.scale.holds(self.chart.null):
            yield Stroke([self.chart.null] * 2, [top, bottom], Pen())
        overall = [row.estimate for row in self.chart.rows if row.kind == "summary"]
        is_wanted = len(overall) == 1 and self.chart.style != "revman"
        if is_wanted and overall[0] and self.scale.holds(overall[0].centre):
            yield Stroke([overall[0].centre] * 2, [top, bottom], Pen(GREY, dashes=(1, 2)))

    def shapes(self, rows: Sequence[ForestRow], middles: Sequence[float]) -> Iterator[Shape]:
        estimates, observations = [], []
        for row, y in zip(rows, middles, strict=True):
            offset = PAIR_OFFSET if self.paired and (row.kind == "item" or row.observed) else 0
            if row.observed:
                size = OBSERVED[1].size if self.paired else self._size(row)
                observations.append((*row.observed, y - offset, size))
            if row.estimate and row.kind == "item":
                estimates.append((*row.estimate, y + offset, self._size(row)))
            elif row.estimate:
                yield from self._summary(row.estimate, y + offset, row.kind != "prediction")
        yield from self._intervals(observations, *(OBSERVED if self.paired else self.square))
        yield from self._intervals(estimates, *self.square)

    def _size(self, row: ForestRow) -> float:
        if not self.heaviest or row.weight is None:
            return ESTIMATE[1].size
        largest = LARGEST_PAIRED if self.paired else LARGEST
        return max(largest * math.sqrt(row.weight / self.heaviest), SMALLEST)

    def _intervals(
        self, marks: Sequence[Sequence[float]], pen: Pen, marker: Marker
    ) -> Iterator[Shape]:
        if not marks:
            return
        centres, lowers, uppers, y, sizes = np.array(marks, dtype=float).T
        starts, ends = np.clip([lowers, uppers], *self.scale.limits)
        yield segments(starts, y, ends, y, pen)
        yield from self._arrows(lowers, uppers, y, pen.colour)
        shown = self.scale.holds(centres)
        yield Marks(centres[shown], y[shown], marker, sizes[shown])

    def _summary(self, interval: Interval, y: float, diamond: bool) -> Iterator[Shape]:
        centre, lower, upper = np.clip(interval, *self.scale.limits)
        colour = INK if diamond else ACCENT
        # An outline would lengthen the tips of any wider interval.
        slim = np.ptp(self.scale.share([lower, upper])) * self.across < SLIM
        look = Fill(colour), Pen(colour) if slim else None
        if diamond:
            yield Patch([lower, centre, upper, centre], [y, y - DIAMOND, y, y + DIAMOND], *look)
        else:
            yield rectangle(lower, y - BAR, upper, y + BAR, *look)
        lowers, uppers, middles = np.array([[interval.lower], [interval.upper], [y]])
        yield from self._arrows(lowers, uppers, middles, colour)

    def _arrows(self, lowers: Floats, uppers: Floats, y: Floats, colour: str) -> Iterator[Shape]:
        low, high = self.scale.limits
        for beyond, edge, shape in ((lowers < low, low, "<"), (uppers > high, high, ">")):
            if beyond.any():
                yield Marks(
                    np.full(beyond.sum(), edge), y[beyond], Marker(shape, 3.5, Fill(colour))
                )
