"""Plots in rows and columns, each with its title and legend above it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from likelier.results.figures.lettering import line_count, wrap
from likelier.results.figures.sheet import Bottom, Key, Sheet, Side, legend_height
from likelier.results.figures.style import EDGE, LINE, NARROW_WIDTH, PAGE_WIDTH, PANEL_WIDTH
from likelier.results.scales import Scale

GUTTER = 0.3
ROW_GAP = 0.16
OVERHANG = 0.06  # right of the last plot, for half a tick label


@dataclass(frozen=True)
class Cell:
    """One plot. `paint` is given its axes, and their width and height in inches."""

    x: Scale
    y: Scale
    paint: Callable[[Axes, float, float], None]
    title: str = ""
    keys: Sequence[Key] = ()
    y_ticks: bool = True
    null: float | None = None
    sides: tuple[str, str] | None = None


def arrange(count: int, narrow: bool) -> tuple[float, int]:
    """The width of a sheet for this many plots, and the number in each row."""
    if narrow or count == 1:
        return NARROW_WIDTH if narrow else PANEL_WIDTH, 1
    return PAGE_WIDTH, 2 if count in (2, 4) else 3


def draw_cells(sheet: Sheet, cells: Sequence[Cell], columns: int, down: float) -> None:
    """Draw plots `down` high, level along each row and flush down each column."""
    each = (sheet.width - 2 * EDGE - OVERHANG - (columns - 1) * GUTTER) / columns
    sides = [Side(cell.y, down, cell.y_ticks) for cell in cells]
    indents = [max((s.width for s in sides[c::columns]), default=0) for c in range(columns)]
    if len(cells) > 1 and cells[0].keys and all(cell.keys == cells[0].keys for cell in cells):
        legends: list[Sequence[Key]] = [()] * len(cells)
        add_legend(sheet, cells[0].keys)
    else:
        legends = [cell.keys for cell in cells]
    for first in range(0, len(cells), columns):
        row = range(first, min(first + columns, len(cells)))
        titles = {i: wrap(cells[i].title, each, bold=True, most=3) for i in row}
        heads = {i: line_count(titles[i]) * LINE + 0.04 * bool(titles[i]) for i in row}
        top = sheet.top + max(heads[i] + legend_height(legends[i], each) for i in row) + 0.06
        depth = 0.0
        for i in row:
            cell, indent = cells[i], indents[i - first]
            start = EDGE + (i - first) * (each + GUTTER)
            left, across = start + indent, each - indent
            sheet.write(start, sheet.top + heads[i] / 2 - 0.02, titles[i], bold=True)
            sheet.legend(legends[i], start, sheet.top + heads[i], each)
            axes = sheet.axes(left, top, across, down)
            bottom = Bottom(cell.x, across, cell.null, cell.sides, (indent, OVERHANG))
            bottom.draw(sheet, axes, left, top + down)
            sides[i].draw(sheet, axes, left, top)
            cell.paint(axes, across, down)
            depth = max(depth, bottom.height)
        sheet.top = top + down + depth + ROW_GAP
    sheet.top -= ROW_GAP


def add_legend(sheet: Sheet, keys: Sequence[Key]) -> None:
    """A legend across the sheet, below all that is there."""
    room = sheet.width - 2 * EDGE
    sheet.legend(keys, EDGE, sheet.top, room)
    sheet.top += legend_height(keys, room) + 0.06
