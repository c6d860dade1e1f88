"""All that a figure is made of: lines, patches, markers and words, and plots that hold them.

On a sheet, positions are inches from the top left corner. In a plot they are the data's own
values. Later shapes cover earlier ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Floats
from likelier.results.charts import Numbers
from likelier.results.figures.style import INK, LINE, TYPE
from likelier.results.scales import Scale

Align = Literal["left", "center", "right"]

BASELINE = 0.29  # how far below the middle of its line text stands, as a share of the line


@dataclass(frozen=True)
class Pen:
    colour: str = INK
    width: float = 0.6
    dashes: tuple[float, ...] = ()
    opacity: float = 1.0


@dataclass(frozen=True)
class Fill:
    """With a `hatch`, only thin lines that lean this way."""

    colour: str
    opacity: float = 1.0
    hatch: Literal["/", "\\", "|"] | None = None


@dataclass(frozen=True)
class Marker:
    """`shape` is one of matplotlib's codes "osD^v<>", and `size` is in points across."""

    shape: str
    size: float
    fill: Fill
    pen: Pen | None = None


class Stroke(NamedTuple):
    """A line through points, which NaN breaks."""

    x: Numbers
    y: Numbers
    pen: Pen


class Patch(NamedTuple):
    """A polygon."""

    x: Numbers
    y: Numbers
    fill: Fill | None
    pen: Pen | None = None


class Marks(NamedTuple):
    """Markers, each of its own size if `sizes` are given. A plot's edge does not cut them."""

    x: Numbers
    y: Numbers
    marker: Marker
    sizes: Floats | None = None


Shape = Stroke | Patch | Marks


class Words(NamedTuple):
    """Text whose middle is at height `y`; or, if it runs `upward`, whose middle is at `x`."""

    x: float
    y: float
    text: str
    align: Align = "left"
    colour: str = INK
    size: float = TYPE
    bold: bool = False
    upward: bool = False

    def baselines(self) -> Iterator[tuple[float, float, str]]:
        """Each line and its anchor.

        Set one by one, lines keep a row level whatever its letters, and a column flush whatever
        font a browser puts in place of ours.
        """
        lines, step = self.text.split("\n"), LINE * self.size / TYPE
        for i, line in enumerate(lines):
            drop = (i - (len(lines) - 1) / 2 + BASELINE) * step
            if line:
                yield (
                    (self.x + drop, self.y, line) if self.upward else (self.x, self.y + drop, line)
                )


class Tick(NamedTuple):
    """`nudge` moves the label to the right, in inches."""

    value: float
    label: str
    nudge: float = 0.0


@dataclass(frozen=True)
class Ruler:
    """The bottom or the left edge of a plot. On the bottom, labels may run `upward`."""

    scale: Scale
    ticks: Sequence[Tick] = ()
    drawn: bool = True
    upward: bool = False


@dataclass(frozen=True)
class Plot:
    """A rectangle of a sheet with scales of its own. With `downward`, y grows down the page."""

    left: float
    top: float
    across: float
    down: float
    x: Ruler
    y: Ruler
    downward: bool = False
    shapes: Sequence[Shape] = field(default_factory=list)

    def x_on_sheet(self, values: ArrayLike) -> Floats:
        return self.left + self.across * self.x.scale.share(values)

    def y_on_sheet(self, values: ArrayLike) -> Floats:
        shares = self.y.scale.share(values)
        return self.top + self.down * (shares if self.downward else 1 - shares)


def segments(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, pen: Pen) -> Stroke:
    """Separate straight lines, each from (x0, y0) to (x1, y1). The arguments broadcast."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, [np.nan])
    return Stroke(
        np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel(), pen
    )


def rectangle(
    left: float, top: float, right: float, bottom: float, fill: Fill | None, pen: Pen | None = None
) -> Patch:
    return Patch([left, right, right, left], [top, top, bottom, bottom], fill, pen)


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, fill: Fill) -> Patch:
    """The area between two curves, over the points where both are known."""
    points = np.array(np.broadcast_arrays(x, lower, upper), dtype=float)
    along, below, above = points[:, ~np.isnan(points).any(axis=0)]
    return Patch(np.concatenate([along, along[::-1]]), np.concatenate([above, below[::-1]]), fill)
