"""Plots in rows and columns, each with its title, legend and callouts above it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Fill, Marker, Marks, Pen, Plot, Shape, Stroke, Words
from likelier.results.figures.sheet import Bottom, Key, Legend, Sheet, Side
from likelier.results.figures.style import EDGE, GREY, LINE, PAGE_WIDTH, PANEL_WIDTH
from likelier.results.scales import Scale

TILE_WIDTH = PAGE_WIDTH / 2  # the widest plot that can still be read on a phone
NARROWEST_PLOT = 2.2  # with its labels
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


def arrange(count: int, across: float | None) -> tuple[float, int]:
    """The width of a sheet for this many plots, unless it is given, and the number in each row."""
    across = across or (PANEL_WIDTH if count == 1 else PAGE_WIDTH)
    wanted = 2 if count == 4 else min(count, 3)
    return across, max(min(wanted, int(across / NARROWEST_PLOT)), 1)


def is_narrow(across: float) -> bool:
    return across < 2 * NARROWEST_PLOT


def room_for_categories(count: int) -> float:
    """The width of a plot that can name each of them."""
    return 1 + LINE * count


@dataclass(frozen=True)
class Grid:
    """Plots `down` high, in rows that are `across` wide, and a note to follow them."""

    cells: Sequence[Cell]
    across: float
    columns: int
    down: float
    note: str = ""

    def sheet(self, title: str) -> Sheet:
        """All the plots as one figure, level along each row and flush down each column."""
        sheet, cells = Sheet(self.across, title), self.cells
        if self._share_keys():
            sheet.add_legend(cells[0].keys)
            cells = [replace(cell, keys=()) for cell in cells]
        each = (self.across - 2 * EDGE - OVERHANG - (self.columns - 1) * GUTTER) / self.columns
        for row in self._rows(cells, each):
            ends = [
                placed.draw(sheet, EDGE + column * (each + GUTTER))
                for column, placed in enumerate(row)
            ]
            sheet.top = max(ends) + ROW_GAP
        sheet.top -= ROW_GAP
        return self._with_note(sheet)

    def pages(self, tallest: float) -> list[Sheet]:
        """The same without a title, halved until each part fits a page."""
        if (whole := self.sheet("")).height <= tallest or len(self.cells) <= self.columns:
            return [whole]
        half = self.columns * math.ceil(len(self.cells) / self.columns / 2)
        first = replace(self, cells=self.cells[:half], note="")
        return [*first.pages(tallest), *replace(self, cells=self.cells[half:]).pages(tallest)]

    def tiles(self) -> list[Sheet]:
        """A sheet for each plot, so that a page can set them in rows, or on a phone in a column."""
        cells, across = self.cells, self.across / self.columns
        if self._share_keys():
            cells = [cells[0], *(replace(cell, keys=()) for cell in cells[1:])]
        names = max(len(cell.x.axis.categories) for cell in cells)
        across = min(across, max(TILE_WIDTH, room_for_categories(names)))
        sheets = []
        for placed in chain.from_iterable(self._rows(cells, across - 2 * EDGE - OVERHANG)):
            sheets.append(sheet := Sheet(across))
            sheet.top = placed.draw(sheet, EDGE)
        return [*sheets[:-1], self._with_note(sheets[-1])]

    def _share_keys(self) -> bool:
        return len(self.cells) > 1 and all(cell.keys == self.cells[0].keys for cell in self.cells)

    def _with_note(self, sheet: Sheet) -> Sheet:
        if self.note:
            sheet.top += 0.08
            sheet.add_paragraph(self.note)
        return sheet

    def _rows(self, cells: Sequence[Cell], room: float) -> Iterator[list["_Placed"]]:
        columns = self.columns
        sides = [Side(cell.y, self.down, cell.y_ticks) for cell in cells]
        indents = [max((s.width for s in sides[c::columns]), default=0) for c in range(columns)]
        heads = [_Head(cell, room, indents[i % columns]) for i, cell in enumerate(cells)]
        for first in range(0, len(cells), columns):
            row = range(first, min(first + columns, len(cells)))
            drop = max(heads[i].height for i in row) + 0.06
            yield [_Placed(cells[i], heads[i], sides[i], drop, room, self.down) for i in row]


@dataclass(frozen=True)
class _Placed:
    """A plot that starts `drop` below the top of its row, in a column that is `room` wide."""

    cell: Cell
    head: "_Head"
    side: Side
    drop: float
    room: float
    down: float

    def draw(self, sheet: Sheet, start: float) -> float:
        """Draw it in the column that begins at `start`, and return how far down it reaches."""
        cell, indent = self.cell, self.head.indent
        left, top, across = start + indent, sheet.top + self.drop, self.room - indent
        bottom = Bottom(cell.x, across, (indent, OVERHANG), cell.null, cell.sides)
        rulers = bottom.ruler(sheet, left), self.side.ruler
        plot = Plot(left, top, across, self.down, *rulers, cell.downward, cell.shapes)
        sheet.plots.append(plot)
        for margin in (self.head, self.side, bottom):
            margin.write(sheet, plot)
        return top + self.down + bottom.height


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
