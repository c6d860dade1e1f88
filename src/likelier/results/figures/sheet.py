"""A figure laid out by hand, in inches from its top left corner.

Every label is measured and given its room before anything is drawn, so none can overlap another,
and matplotlib need not render the figure to find a layout.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Edge
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Affine2D, ScaledTranslation

from likelier.results.figures.lettering import in_truetype, lettering, line_count, width, wrap
from likelier.results.figures.style import EDGE, FAINT, GREY, INK, LINE, TITLE_TYPE, TYPE, Figure
from likelier.results.scales import Scale, Ticks

TICK_ROOM = 0.09  # a tick and the gap before its label
SWATCH = 0.26
KEY_GAP = 0.16


class Key(NamedTuple):
    """An entry of a legend: keywords for a sample line, for a sample box, or both."""

    label: str
    line: dict[str, Any] | None = None
    box: dict[str, Any] | None = None


class Sheet:
    """A figure of fixed width that grows downward; `top` is where the next thing goes."""

    def __init__(self, across: float, title: str = "") -> None:
        self.width = across
        self.top = EDGE
        self.figure = Figure(figsize=(across, 1), facecolor="white")
        self._boxes: list[tuple[Axes, float, float, float, float]] = []
        # Positions go through the figure's own transform, so they survive a later resizing.
        self._to_figure = Affine2D()
        self.inches = self._to_figure + self.figure.transFigure
        if title:
            text = wrap(title, across - 2 * EDGE, TITLE_TYPE, bold=True)
            tall = line_count(text) * LINE * 1.2
            self.write(EDGE, self.top + tall / 2, text, size=TITLE_TYPE, bold=True, gid="title")
            self.top += tall + 0.1

    def write(self, x: float, y: float, text: str, **options: Any) -> None:
        """Text whose middle is at height `y`, and whose left end (or as `ha` says) is at `x`."""
        font = {key: options.pop(key) for key in ("size", "bold") if key in options}
        lines, step = text.split("\n"), LINE * font.get("size", TYPE) / TYPE
        # Lines are set one by one on their baselines, which keeps a row level whatever its
        # letters, and a column flush whatever font a browser puts in place of ours.
        for i, line in enumerate(lines):
            drop = (i - (len(lines) - 1) / 2 + 0.29) * step
            at = (x + drop, y) if options.get("rotation") else (x, y + drop)
            if line:
                setting = {**lettering(line, **font), "rotation_mode": "anchor", **options}
                self.figure.text(at[0], at[1], line, transform=self.inches, **setting)

    def paragraph(self, text: str, colour: str = GREY) -> None:
        """Text across the sheet, below all that is there."""
        text = wrap(text, self.width - 2 * EDGE, most=20)
        tall = line_count(text) * LINE
        self.write(EDGE, self.top + tall / 2, text, color=colour)
        self.top += tall

    def add(self, artist: Artist) -> None:
        artist.set_transform(self.inches)
        self.figure.add_artist(artist)

    def rule(self, y: float, colour: str = FAINT) -> None:
        self.add(Line2D([EDGE, self.width - EDGE], [y, y], color=colour, linewidth=0.6))

    def axes(self, left: float, top: float, across: float, down: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none")
        self._boxes.append((axes, left, top, across, down))
        return axes

    def legend(self, keys: Sequence[Key], left: float, top: float, room: float) -> None:
        for key, x, y in _flow(keys, room)[0]:
            start, middle = left + x, top + y + LINE / 2
            if key.box is not None:
                self.add(Rectangle((start, middle - 0.045), SWATCH, 0.09, **{"lw": 0, **key.box}))
            if key.line is not None:
                xs = [start, start + SWATCH / 2, start + SWATCH]
                self.add(Line2D(xs, [middle] * 3, markevery=[1], **key.line))
            self.write(start + SWATCH + 0.05, top + y + line_count(key.label) * LINE / 2, key.label)

    def finish(self) -> Figure:
        height = self.top + EDGE
        self.figure.set_size_inches(self.width, height)
        self._to_figure.scale(1 / self.width, -1 / height).translate(0, 1)
        for axes, left, top, across, down in self._boxes:
            corner = self._to_figure.transform((left, top + down))
            axes.set_position((corner[0], corner[1], across / self.width, down / height))
        self.figure.all_truetype = in_truetype(self.figure.wording())
        return self.figure


def legend_height(keys: Sequence[Key], room: float) -> float:
    return _flow(keys, room)[1]


def _flow(keys: Sequence[Key], room: float) -> tuple[list[tuple[Key, float, float]], float]:
    """Legend entries set like words in a paragraph: each with its offset, and their height."""
    placed, x, y, bottom = [], 0.0, 0.0, 0.0
    for key in keys:
        key = key._replace(label=wrap(key.label, room - SWATCH - 0.05, most=3))
        needed = SWATCH + 0.05 + width(key.label)
        if x and x + needed > room:
            x, y = 0.0, bottom
        placed.append((key, x, y))
        x += needed + KEY_GAP
        bottom = max(bottom, y + line_count(key.label) * LINE + 0.02)
    return placed, bottom


class Bottom:
    """All that goes under a plot `across` wide: ticks, what each side means, and the label."""

    def __init__(
        self,
        scale: Scale,
        across: float,
        null: float | None = None,
        sides: tuple[str, str] | None = None,
        spare: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        """`spare` is the free room left and right of the plot, which the sides' text may use."""
        self.scale, self.across = scale, across
        self.ticks = scale.ticks(lambda label: (width(label) + 0.13) / across)
        self.slanted = False
        self.ticks_height = TICK_ROOM + LINE
        if scale.axis.categories:
            self._fit_categories()
        self.label = wrap(scale.axis.label, across + 2 * min(spare))
        self.sides = self._place_sides(null, sides, spare) if sides and null is not None else []
        self.sides_height = max(
            (line_count(text) * LINE + 0.03 for text, *_ in self.sides), default=0
        )
        self.height = self.ticks_height + self.sides_height + line_count(self.label) * LINE + 0.03

    def _fit_categories(self) -> None:
        each = self.across / len(self.ticks) - 0.06
        self.slanted = any(width(word) > each for _, name in self.ticks for word in name.split())
        if self.slanted:
            self.ticks = self.ticks[:: int(LINE / (each + 0.06)) + 1]
        room, most = (1.3, 1) if self.slanted else (each, 4)
        self.ticks = [(at, wrap(name, room, most=most)) for at, name in self.ticks]
        depths = (width(n) if self.slanted else line_count(n) * LINE for _, n in self.ticks)
        self.ticks_height = TICK_ROOM + max(depths) + 0.03

    def _place_sides(
        self, null: float, sides: tuple[str, str], spare: tuple[float, float]
    ) -> list[tuple[str, float, str]]:
        """Each side's text keeps to its own side of the null, or is left out for want of room."""
        at, placed = float(self.scale.share(null)) * self.across, []
        for text, x, align, room in (
            (f"←\N{NO-BREAK SPACE}{sides[0]}", at - 0.06, "right", at + spare[0]),
            (f"{sides[1]}\N{NO-BREAK SPACE}→", at + 0.06, "left", self.across - at + spare[1]),
        ):
            if 0 < at < self.across and room - 0.06 >= max(map(width, text.split(" "))):
                placed.append((wrap(text, room - 0.06), x, align))
        return placed

    def draw(self, sheet: Sheet, axes: Axes, left: float, top: float) -> None:
        axes.set_xscale("log" if self.scale.axis.log else "linear")
        _set_ticks(axes.xaxis, self.ticks, rotation=90 if self.slanted else 0)
        axes.set_xlim(self.scale.limits)
        self._keep_within(sheet, axes, left)
        top += self.ticks_height
        for text, x, align in self.sides:
            sheet.write(left + x, top + line_count(text) * LINE / 2, text, ha=align, color=GREY)
        middle = top + self.sides_height + line_count(self.label) * LINE / 2 + 0.02
        sheet.write(left + self.across / 2, middle, self.label, ha="center")

    def _keep_within(self, sheet: Sheet, axes: Axes, left: float) -> None:
        """Nudge inward a label at the end of the axis that would run off the sheet."""
        for (value, text), label in zip(self.ticks, axes.get_xticklabels(), strict=True):
            x = left + float(self.scale.share(value)) * self.across
            half = (LINE if self.slanted else width(text)) / 2 + 0.02
            if shift := min(max(x, half), sheet.width - half) - x:
                nudge = ScaledTranslation(shift, 0, sheet.figure.dpi_scale_trans)
                label.set_transform(label.get_transform() + nudge)


class Side:
    """All that goes left of a plot `down` high: ticks, and the label."""

    def __init__(self, scale: Scale, down: float, ticked: bool = True) -> None:
        self.scale, self.down, self.ticked = scale, down, ticked
        ticks = scale.ticks(lambda _: 1.6 * LINE / down, most=7) if ticked else []
        self.ticks = [(at, wrap(label, 1.2, most=1)) for at, label in ticks]
        self.ticks_width = max((width(label) + TICK_ROOM for _, label in self.ticks), default=0)
        self.label = wrap(scale.axis.label, down + 0.1, most=3)
        self.width = self.ticks_width + (line_count(self.label) * LINE + 0.06 if self.label else 0)

    def draw(self, sheet: Sheet, axes: Axes, left: float, top: float) -> None:
        axes.set_yscale("log" if self.scale.axis.log else "linear")
        _set_ticks(axes.yaxis, self.ticks)
        axes.set_ylim(self.scale.limits)
        axes.spines["left"].set_visible(self.ticked or bool(self.label))
        x = left - self.width + line_count(self.label) * LINE / 2
        sheet.write(x, top + self.down / 2, self.label, ha="center", rotation=90)


def _set_ticks(edge: Edge, ticks: Ticks, **options: Any) -> None:
    labels = [label for _, label in ticks]
    edge.set_minor_locator(NullLocator())
    edge.set_tick_params(length=3, width=0.6, pad=2.5, color=INK)
    edge.set_ticks([at for at, _ in ticks], labels, **lettering("".join(labels)), **options)
