"""What goes under and beside a plot: its ticks, its labels, and the room that they need."""

from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Align, Plot, Ruler, Tick, Words
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import GREY, LINE
from likelier.results.scales import Scale

TICK_ROOM = 0.09  # a tick and the gap before its label
NUMBER_GAP = 0.13  # the least between the labels of two ticks
GAP = 0.06
CATEGORY_ROOM = 1.3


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
        """Each side's text keeps to its own side of the null, or is left out for want of room."""
        at = float(self.scale.share(null)) * self.across
        wanted: list[tuple[str, float, Align, float]] = [
            (f"←\N{NO-BREAK SPACE}{sides[0]}", at - GAP, "right", at + spare[0]),
            (f"{sides[1]}\N{NO-BREAK SPACE}→", at + GAP, "left", self.across - at + spare[1]),
        ]
        return [
            (wrap(text, room - GAP), x, align)
            for text, x, align, room in wanted
            if 0 < at < self.across and room - GAP >= max(map(width, text.split(" ")))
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
