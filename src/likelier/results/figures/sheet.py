"""A figure laid out in inches from its top left corner, with its legends and axes' labels.

Every label is measured and given its room before anything is drawn, so none can overlap another,
and matplotlib need not render the figure to find a layout.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from likelier.core.errors import LimitError
from likelier.core.spelling import mention
from likelier.results.figure_options import MM_PER_INCH
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import (
    Align,
    Fill,
    Marker,
    Marks,
    Pen,
    Plot,
    Ruler,
    Shape,
    Stroke,
    Tick,
    Words,
    rectangle,
)
from likelier.results.figures.style import EDGE, GREY, LINE, TITLE_TYPE, TYPE, WHITE
from likelier.results.scales import Scale

SWATCH = 0.26
SWATCH_HEIGHT = 0.09
SWATCH_GAP = 0.05
KEY_GAP = 0.16
TICK_ROOM = 0.09  # a tick and the gap before its label
NUMBER_GAP = 0.13  # the least between the labels of two ticks
GAP = 0.06
CATEGORY_ROOM = 1.3


def too_narrow(what: str, needed: float) -> LimitError:
    return LimitError(
        f"This {what} does not fit across so narrow a figure without overlapping. Give "
        f"{mention('width', math.ceil(needed * MM_PER_INCH))} or more, or show less."
    )


class Key(NamedTuple):
    """An entry of a legend. Its sample is any of a line, a marker, a box and a symbol."""

    label: str
    pen: Pen | None = None
    marker: Marker | None = None
    fill: Fill | None = None
    outline: Pen | None = None
    symbol: Words | None = None


class Sheet:
    """A figure of fixed width that grows downward; `top` is where the next thing goes.

    Shapes lie over the plots, and words over both.
    """

    def __init__(self, across: float, title: str = "") -> None:
        self.width, self.top = across, EDGE
        self.plots: list[Plot] = []
        self.shapes: list[Shape] = []
        self.words: list[Words] = []
        if title:
            text = wrap(title, across - 2 * EDGE, TITLE_TYPE, bold=True, most=8)
            tall = height(text) * TITLE_TYPE / TYPE
            self.write(Words(EDGE, self.top + tall / 2, text, size=TITLE_TYPE, bold=True))
            self.top += tall + 0.1

    @property
    def height(self) -> float:
        return self.top + EDGE

    def wording(self) -> str:
        """All the text on the sheet, run together."""
        ticks = (tick.label for plot in self.plots for tick in (*plot.x.ticks, *plot.y.ticks))
        return " ".join([*(words.text for words in self.words), *ticks])

    def write(self, words: Words) -> None:
        if words.text:
            self.words.append(words)

    def write_over(self, words: Words) -> None:
        """Level text on a white backing, which hides the lines that pass under it."""
        across, down = width(words.text), height(words.text)
        left = words.x - across * {"left": 0, "center": 0.5, "right": 1}[words.align]
        corners = left - 0.01, words.y - down / 2, left + across + 0.01, words.y + down / 2
        self.shapes.append(rectangle(*corners, Fill(WHITE)))
        self.write(words)

    def add_paragraph(self, text: str) -> None:
        """Grey text across the sheet, below all that is there."""
        text = wrap(text, self.width - 2 * EDGE, most=40)
        self.write(Words(EDGE, self.top + height(text) / 2, text, colour=GREY))
        self.top += height(text)

    def add_legend(self, keys: Sequence[Key]) -> None:
        """A legend across the sheet, below all that is there."""
        if keys:
            legend = Legend(keys, self.width - 2 * EDGE)
            legend.draw(self, EDGE, self.top)
            self.top += legend.height + 0.06


class Legend:
    """Keys set like the words of a paragraph that is `room` wide."""

    def __init__(self, keys: Sequence[Key], room: float) -> None:
        self._placed: list[tuple[Key, float, float]] = []
        x = y = self.height = 0.0
        for key in keys:
            label = wrap(key.label, room - SWATCH - SWATCH_GAP, most=3)
            needed = SWATCH + SWATCH_GAP + width(label)
            if x and x + needed > room:
                x, y = 0.0, self.height
            self._placed.append((key._replace(label=label), x, y))
            x += needed + KEY_GAP
            self.height = max(self.height, y + height(label) + 0.02)

    def draw(self, sheet: Sheet, left: float, top: float) -> None:
        for key, x, y in self._placed:
            start, end, middle = left + x, left + x + SWATCH, top + y + LINE / 2
            if key.fill:
                above, below = middle - SWATCH_HEIGHT / 2, middle + SWATCH_HEIGHT / 2
                sheet.shapes.append(rectangle(start, above, end, below, key.fill, key.outline))
            if key.pen:
                sheet.shapes.append(Stroke([start, end], [middle, middle], key.pen))
            if key.marker:
                sheet.shapes.append(Marks([(start + end) / 2], [middle], key.marker))
            if key.symbol:
                sheet.write(key.symbol._replace(x=(start + end) / 2, y=middle))
            sheet.write(Words(end + SWATCH_GAP, top + y + height(key.label) / 2, key.label))


class Bottom:
    """All that goes under a plot: ticks, what each side of the null means, and the label."""

    def __init__(
        self,
        scale: Scale,
        across: float,
        spare: tuple[float, float],
        null: float | None = None,
        sides: tuple[str, str] | None = None,
    ) -> None:
        """`spare` is the free room left and right of the plot, which text may use."""
        self.scale, self.across = scale, across
        self.ticks = scale.ticks(lambda label: (width(label) + NUMBER_GAP) / across)
        self.upward, self.ticks_height = False, TICK_ROOM + LINE
        if scale.axis.categories:
            self._fit_categories()
        self.label = wrap(scale.axis.label, across + 2 * min(spare))
        self.sides = self._place_sides(null, sides, spare) if sides and null is not None else []
        self.sides_height = max((height(text) + GAP / 2 for text, *_ in self.sides), default=0)
        self.height = self.ticks_height + self.sides_height + height(self.label) + GAP / 2

    def _fit_categories(self) -> None:
        """Names are wrapped; if a word is too wide they run upward, and if need be only some."""
        each = self.across / len(self.ticks)
        self.upward = any(width(w) > each - GAP for _, name in self.ticks for w in name.split())
        if self.upward:
            shown = self.ticks[:: int(LINE / each) + 1]
            self.ticks = [(at, wrap(name, CATEGORY_ROOM, most=1)) for at, name in shown]
        else:
            self.ticks = [(at, wrap(name, each - GAP)) for at, name in self.ticks]
        depth = width if self.upward else height
        self.ticks_height = TICK_ROOM + max(depth(name) for _, name in self.ticks)

    def _place_sides(
        self, null: float, sides: tuple[str, str], spare: tuple[float, float]
    ) -> list[tuple[str, float, Align]]:
        """Each text keeps to its own side of the null, but for a word that needs more room."""
        at = float(self.scale.share(null)) * self.across
        if not 0 < at < self.across:
            return []
        left, right = f"←\N{NO-BREAK SPACE}{sides[0]}", f"{sides[1]}\N{NO-BREAK SPACE}→"
        start, end = -spare[0], self.across + spare[1]
        least = [
            min(max(map(width, text.split(" "))) + GAP + 0.01, (end - start) / 2)
            for text in (left, right)
        ]
        at = min(max(at, start + least[0]), end - least[1])
        return [
            (wrap(left, at - start - GAP, most=8), at - GAP, "right"),
            (wrap(right, end - at - GAP, most=8), at + GAP, "left"),
        ]

    def ruler(self, sheet: Sheet, left: float) -> Ruler:
        """With any label that would run off the sheet nudged inward."""
        ticks = []
        for value, label in self.ticks:
            x = left + float(self.scale.share(value)) * self.across
            half = (LINE if self.upward else width(label)) / 2 + GAP
            ticks.append(Tick(value, label, min(max(x, half), sheet.width - half) - x))
        return Ruler(self.scale, ticks, upward=self.upward)

    def write(self, sheet: Sheet, plot: Plot) -> None:
        top = plot.top + plot.down + self.ticks_height
        for text, x, align in self.sides:
            sheet.write(Words(plot.left + x, top + height(text) / 2, text, align, GREY))
        middle = top + self.sides_height + height(self.label) / 2 + 0.02
        sheet.write(Words(plot.left + self.across / 2, middle, self.label, "center"))


class Side:
    """All that goes left of a plot `down` high: ticks, and the label."""

    def __init__(self, scale: Scale, down: float, ticked: bool) -> None:
        found = scale.ticks(lambda _: 1.6 * LINE / down, most=7) if ticked else []
        ticks = [Tick(at, wrap(label, CATEGORY_ROOM, most=1)) for at, label in found]
        self.label = wrap(scale.axis.label, down + 0.1, most=3)
        self.ruler = Ruler(scale, ticks, drawn=ticked or bool(self.label))
        self.width = max((width(tick.label) + TICK_ROOM for tick in ticks), default=0)
        self.width += height(self.label) + GAP if self.label else 0

    def write(self, sheet: Sheet, plot: Plot) -> None:
        x, y = plot.left - self.width + height(self.label) / 2, plot.top + plot.down / 2
        sheet.write(Words(x, y, self.label, "center", upward=True))
