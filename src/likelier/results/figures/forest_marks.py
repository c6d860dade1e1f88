"""The squares, diamonds, bars and arrows of a forest plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from likelier.results.charts import Forest, ForestRow, Interval
from likelier.results.figures.sheet import Key
from likelier.results.figures.style import ACCENT, GREY, INK, MAIN
from likelier.results.scales import Scale

PAIR_OFFSET = 0.042  # inches above and below the middle of the row
DIAMOND = 0.06
BAR = 0.022
SQUARE_AREA = 17.0
SQUARE_AREAS = (5.0, 50.0)  # square points, for the lightest that can be seen and the heaviest
ESTIMATE: dict[str, Any] = {"color": MAIN, "marker": "s", "mfc": MAIN, "linewidth": 1.0}
OBSERVED: dict[str, Any] = {"color": GREY, "marker": "o", "mfc": "white", "linewidth": 0.7}


class ForestMarks:
    """Paints rows on axes whose y is in inches. An arrow ends whatever runs off the axis."""

    def __init__(self, chart: Forest, scale: Scale) -> None:
        self.chart, self.scale = chart, scale
        items = [row for row in chart.rows if row.kind == "item"]
        self.paired = any(r.estimate for r in items) and any(r.observed for r in items)
        self.heaviest = max((row.weight or 0 for row in items), default=0)

    def keys(self) -> list[Key]:
        if not self.paired:
            return []
        return [
            Key(" ".join(heading.split()), {**style, "markersize": 3.8, "mew": 0.7})
            for heading, style in (
                (self.chart.observed_heading, OBSERVED),
                (self.chart.estimate_heading, ESTIMATE),
            )
        ]

    def paint(
        self, axes: Axes, rows: Sequence[ForestRow], middles: Sequence[float], across: float
    ) -> None:
        axes.spines["left"].set_visible(False)
        axes.set_yticks([])
        if self.chart.null is not None:
            axes.axvline(self.chart.null, color=INK, linewidth=0.6, zorder=1)
        overall = [row.estimate for row in self.chart.rows if row.kind == "summary"]
        if len(overall) == 1 and overall[0] and np.isfinite(self.scale.share(overall[0].centre)):
            axes.axvline(overall[0].centre, color=GREY, lw=0.6, linestyle=(0, (1, 2)), zorder=1)
        estimates, observations = [], []
        for row, y in zip(rows, middles, strict=True):
            offset = PAIR_OFFSET * (self.paired and (row.kind == "item" or bool(row.observed)))
            if row.observed:
                area = 12.0 if self.paired else self._area(row)
                observations.append((row.observed, y - offset, area))
            if row.estimate and row.kind == "item":
                estimates.append((row.estimate, y + offset, self._area(row)))
            elif row.estimate:
                self._paint_shape(axes, row.estimate, y + offset, row.kind == "summary", across)
        self._paint_intervals(axes, observations, OBSERVED if self.paired else ESTIMATE)
        self._paint_intervals(axes, estimates, ESTIMATE)

    def _area(self, row: ForestRow) -> float:
        if not self.heaviest or row.weight is None:
            return SQUARE_AREA
        largest = SQUARE_AREAS[1] * (0.65 if self.paired else 1)
        return max(largest * row.weight / self.heaviest, SQUARE_AREAS[0])

    def _paint_intervals(
        self, axes: Axes, marks: list[tuple[Interval, float, float]], style: dict[str, Any]
    ) -> None:
        if not marks:
            return
        values = np.array([interval for interval, _, _ in marks], dtype=float)
        y, areas = np.array([(y, area) for _, y, area in marks]).T
        ends = np.clip(values[:, 1:], *self.scale.limits)
        colour = style["color"]
        axes.hlines(y, ends[:, 0], ends[:, 1], color=colour, linewidth=style["linewidth"], zorder=2)
        shown = np.abs(self.scale.share(values[:, 0]) - 0.5) <= 0.5
        axes.scatter(
            values[shown, 0],
            y[shown],
            s=areas[shown],
            marker=style["marker"],
            facecolors=style["mfc"],
            edgecolors=colour,
            linewidths=0.7,
            zorder=3,
            clip_on=False,
        )
        self._paint_arrows(axes, values, y, colour)

    def _paint_shape(
        self, axes: Axes, interval: Interval, y: float, diamond: bool, across: float
    ) -> None:
        centre, lower, upper = np.clip(interval, *self.scale.limits)
        if diamond:
            corners = [(lower, y), (centre, y - DIAMOND), (upper, y), (centre, y + DIAMOND)]
        else:
            corners = [(lower, y - BAR), (upper, y - BAR), (upper, y + BAR), (lower, y + BAR)]
        colour = INK if diamond else ACCENT
        # An outline keeps a very narrow interval visible, but would lengthen a wider one's tips.
        slim = np.ptp(self.scale.share([lower, upper])) * across < 0.03
        axes.add_patch(Polygon(corners, color=colour, linewidth=0.6 * slim, zorder=3))
        self._paint_arrows(axes, np.array([interval], dtype=float), np.array([y]), colour)

    def _paint_arrows(self, axes: Axes, values: Any, y: Any, colour: str) -> None:
        shares = self.scale.share(values)
        for beyond, edge, marker in ((shares[:, 1] < 0, 0, "<"), (shares[:, 2] > 1, 1, ">")):
            if beyond.any():
                x = np.full(beyond.sum(), self.scale.limits[edge])
                axes.plot(x, y[beyond], marker, color=colour, ms=3.5, mew=0, clip_on=False)
