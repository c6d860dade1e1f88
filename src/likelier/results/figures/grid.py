"""Plots in rows and columns, each with its title, legend and callouts above it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.margins import Bottom, Side
from likelier.results.figures.shapes import Fill, Marker, Marks, Pen, Plot, Shape, Stroke, Words
from likelier.results.figures.sheet import Key, Legend, Sheet
from likelier.results.figures.style import EDGE, GREY, NARROW_WIDTH, PAGE_WIDTH, PANEL_WIDTH
from likelier.results.scales import Scale

GUTTER = 0.3
ROW_GAP = 0.16
OVERHANG = 0.06  # right of the last plot, for half a tick label
LEADER = Pen(GREY, 0.5)
LEADER_END = Marker("o", 2.4, Fill(GREY))


class Callout(NamedTuple):
    """Words above a plot, with a line down to the point (x, y) unless `y` is None."""

    label: str
    x: float
    y: float | None


@dataclass(frozen=True)
class Cell:
    """One plot, before it has a place."""

    x: Scale
    y: Scale
    shapes: Sequence[Shape]
    title: str = ""
    keys: Sequence[Key] = ()
    callouts: Sequence[Callout] = ()
    y_ticks: bool = True
    downward: bool = False
    null: float | None = None
    sides: tuple[str, str] | None = None


def arrange(count: int, narrow: bool) -> tuple[float, int]:
    """The width of a sheet for this many plots, and the number in each row."""
    if narrow or count == 1:
        return NARROW_WIDTH if narrow else PANEL_WIDTH, 1
    return PAGE_WIDTH, 2 if count in (2, 4) else 3


def draw_cells(sheet: Sheet, cells: Sequence[Cell], columns: int, down: float) -> None:
    """Draw plots `down` high, level along each row and flush down each column."""
    if len(cells) > 1 and all(cell.keys == cells[0].keys for cell in cells):
        sheet.add_legend(cells[0].keys)
        cells = [replace(cell, keys=()) for cell in cells]
    each = (sheet.width - 2 * EDGE - OVERHANG - (columns - 1) * GUTTER) / columns
    sides = [Side(cell.y, down, cell.y_ticks) for cell in cells]
    indents = [max((side.width for side in sides[c::columns]), default=0) for c in range(columns)]
    for first in range(0, len(cells), columns):
        row = cells[first : first + columns]
        heads = [_Head(cell, each, indent) for cell, indent in zip(row, indents, strict=False)]
        top, depth = sheet.top + max(head.height for head in heads) + 0.06, 0.0
        for column, (cell, head) in enumerate(zip(row, heads, strict=True)):
            side, indent = sides[first + column], indents[column]
            left, across = EDGE + column * (each + GUTTER) + indent, each - indent
            bottom = Bottom(cell.x, across, (indent, OVERHANG), cell.null, cell.sides)
            rulers = bottom.ruler(sheet, left), side.ruler
            plot = Plot(left, top, across, down, *rulers, cell.downward, cell.shapes)
            sheet.plots.append(plot)
            for margin in (head, side, bottom):
                margin.write(sheet, plot)
            depth = max(depth, bottom.height)
        sheet.top = top + down + depth + ROW_GAP
    sheet.top -= ROW_GAP


class _Head:
    """All that goes above a plot, which starts `indent` into a column that is `room` wide."""

    def __init__(self, cell: Cell, room: float, indent: float) -> None:
        self.indent = indent
        self.title = wrap(cell.title, room, bold=True, most=3)
        self.title_height = height(self.title) + 0.04 if self.title else 0.0
        self.legend = Legend(cell.keys, room)
        self.callouts = [c._replace(label=wrap(c.label, room - indent)) for c in cell.callouts]
        self.callouts_height = sum(height(callout.label) + 0.03 for callout in self.callouts)
        self.height = self.title_height + self.legend.height + self.callouts_height

    def write(self, sheet: Sheet, plot: Plot) -> None:
        start = plot.left - self.indent
        sheet.write(Words(start, sheet.top + height(self.title) / 2, self.title, bold=True))
        self.legend.draw(sheet, start, sheet.top + self.title_height)
        level = plot.top - self.callouts_height - 0.03
        for label, x, y in self.callouts:
            at, half = float(plot.x_on_sheet(x)), width(label) / 2
            level += height(label) + 0.03
            if y is not None:
                end = float(plot.y_on_sheet(y))
                leader = Stroke([at, at], [level, end], LEADER)
                sheet.shapes += [leader, Marks([at], [end], LEADER_END)]
            centre = min(max(at, plot.left + half), plot.left + plot.across - half)
            sheet.write_over(Words(centre, level - height(label) / 2, label, "center"))
