"""A figure laid out in inches from its top left corner.

Every label is measured and given its room before anything is drawn, so none can overlap another,
and matplotlib need not render the figure to find a layout.
"""

from collections.abc import Sequence
from typing import NamedTuple

from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import (
    Fill,
    Marker,
    Marks,
    Pen,
    Plot,
    Shape,
    Stroke,
    Words,
    rectangle,
)
from likelier.results.figures.style import EDGE, GREY, LINE, TITLE_TYPE, TYPE, WHITE

SWATCH = 0.26
SWATCH_HEIGHT = 0.09
SWATCH_GAP = 0.05
KEY_GAP = 0.16


class Key(NamedTuple):
    """An entry of a legend. Its sample is any of a line, a marker and a box with its outline."""

    label: str
    pen: Pen | None = None
    marker: Marker | None = None
    fill: Fill | None = None
    outline: Pen | None = None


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
            text = wrap(title, across - 2 * EDGE, TITLE_TYPE, bold=True)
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
        text = wrap(text, self.width - 2 * EDGE, most=20)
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
            sheet.write(Words(end + SWATCH_GAP, top + y + height(key.label) / 2, key.label))
