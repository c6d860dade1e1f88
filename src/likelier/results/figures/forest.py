"""The forest plot: a table of text with one column given over to intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

from likelier.results.charts import Forest, ForestRow
from likelier.results.figures.forest_marks import ForestMarks
from likelier.results.figures.grid import add_legend
from likelier.results.figures.lettering import line_count, width, wrap
from likelier.results.figures.sheet import Bottom, Sheet
from likelier.results.figures.style import EDGE, GREY, INK, LINE, NARROW_WIDTH, PAGE_WIDTH, Figure
from likelier.results.forest_numbers import interval_texts
from likelier.results.scales import forest_scale

GAP = 0.14
LABEL_ROOM = 1.9
NARROW_LABEL_ROOM = 1.35
CELL_ROOM = 1.6
PLOT_WIDTHS = (2.1, 3.4)
INDENT = 0.08  # of the rows under a heading
BREAK = 0.07  # above a heading, and between the items and their summary


@dataclass
class Column:
    """Wrapped text for the heading and each row, lined up on the left or on the right."""

    heading: str
    texts: list[str]
    align: str = "right"
    colour: str = INK
    left: float = 0.0
    width: float = 0.0

    @property
    def anchor(self) -> float:
        return self.left + (self.width if self.align == "right" else 0)


def draw_forest(chart: Forest, title: str, narrow: bool) -> Figure:
    return ForestLayout(chart, narrow).draw(title, range(len(chart.rows)))


def draw_forest_pages(chart: Forest, tallest: float) -> list[Figure]:
    """The forest in parts with the same columns and axis, each with rows `tallest` high at most."""
    layout = ForestLayout(chart, narrow=False)
    total = sum(layout.heights)
    share = total / (total // tallest + 1)
    starts, used = [0], 0.0
    for i, (row, height) in enumerate(zip(chart.rows, layout.heights, strict=True)):
        # Neither leave a heading at the foot of a page, nor part a summary from its items.
        may_break = row.kind in ("item", "heading") and chart.rows[i - 1].kind != "heading"
        if may_break and used >= share * len(starts):
            starts.append(i)
        used += height
    ends = [*starts[1:], len(chart.rows)]
    return [layout.draw("", range(a, b)) for a, b in zip(starts, ends, strict=True)]


class ForestLayout:
    """Where each column and row goes. A narrow forest prints each estimate under its label."""

    def __init__(self, chart: Forest, narrow: bool) -> None:
        self.chart, self.narrow = chart, narrow
        self.scale = forest_scale(chart)
        self.marks = ForestMarks(chart, self.scale)
        grouped = any(row.kind == "heading" for row in chart.rows)
        self.indents = [INDENT * (grouped and row.kind == "item") for row in chart.rows]
        before, after = self._narrow_columns() if narrow else self._columns()
        self.columns = [*before, *after]
        for column in self.columns:
            column.width = self._measure(column, column is before[0])
        text = sum(column.width + GAP for column in self.columns) + 2 * EDGE
        room = (NARROW_WIDTH - 0.06 if narrow else PAGE_WIDTH) - text
        self.plot_width = room if narrow else min(max(room, PLOT_WIDTHS[0]), PLOT_WIDTHS[1])
        self.width = NARROW_WIDTH if narrow else text + self.plot_width
        self.plot_left = _set_side_by_side(before, EDGE)
        _set_side_by_side(after, self.plot_left + self.plot_width + GAP)
        self._wrap_headings()
        self.heights = [self._row_height(i) for i in range(len(chart.rows))]

    def draw(self, title: str, rows: range) -> Figure:
        sheet, chart = Sheet(self.width, title), self.chart
        self._write_header(sheet)
        top, middles = sheet.top, []
        for i in rows:
            sheet.top += BREAK * (i > rows.start and self._starts_group(i))
            middles.append(sheet.top + self.heights[i] / 2)
            sheet.top += self.heights[i]
            self._write_row(sheet, i, middles[-1])
        down = sheet.top + 0.05 - top
        axes = sheet.axes(self.plot_left, top, self.plot_width, down)
        spare = (self.plot_left - EDGE, self.width - self.plot_left - self.plot_width - EDGE / 2)
        bottom = Bottom(self.scale, self.plot_width, chart.null, chart.sides, spare)
        bottom.draw(sheet, axes, self.plot_left, top + down)
        axes.set_ylim(top + down, top)
        self.marks.paint(axes, [chart.rows[i] for i in rows], middles, self.plot_width)
        sheet.top = top + down + bottom.height + 0.04
        if keys := self.marks.keys():
            add_legend(sheet, keys)
        if chart.footnote and rows.stop == len(chart.rows):
            sheet.paragraph(chart.footnote)
        return sheet.finish()

    def _labels(self, room: float) -> list[str]:
        return [
            "" if row.kind == "heading" else wrap(row.label, room - indent, bold=_is_bold(row))
            for row, indent in zip(self.chart.rows, self.indents, strict=True)
        ]

    def _columns(self) -> tuple[list[Column], list[Column]]:
        chart, rows = self.chart, self.chart.rows
        estimates, observations = interval_texts(chart)
        heading = wrap(chart.label_heading, LABEL_ROOM, bold=True)
        before = [Column(heading, self._labels(LABEL_ROOM), "left")]
        before += _cell_columns(chart.columns, [row.cells for row in rows])
        after = [
            Column(wrap(heading, CELL_ROOM, bold=True), texts, colour=colour)
            for heading, texts, colour in (
                (chart.observed_heading, observations, GREY),
                (chart.estimate_heading, estimates, INK),
            )
            if any(texts)
        ]
        return before, after + _cell_columns(chart.columns_after, [row.after for row in rows])

    def _narrow_columns(self) -> tuple[list[Column], list[Column]]:
        chart, room = self.chart, NARROW_LABEL_ROOM
        estimates, observations = interval_texts(chart)
        heading = chart.estimate_heading if any(estimates) else chart.observed_heading
        numbers = estimates if any(estimates) else observations
        texts = [
            f"{label}\n{wrap(number, room - INDENT, bold=_is_bold(row))}".strip()
            for label, number, row in zip(self._labels(room), numbers, chart.rows, strict=True)
        ]
        heading = f"{chart.label_heading}\n{' '.join(heading.split())}".strip()
        return [Column(wrap(heading, room, bold=True, most=5), texts, "left")], []

    def _measure(self, column: Column, indented: bool) -> float:
        widths = (
            width(text, bold=_is_bold(row)) + indent * indented
            for text, row, indent in zip(column.texts, self.chart.rows, self.indents, strict=True)
        )
        return max([width(column.heading, bold=True), *widths])

    def _wrap_headings(self) -> None:
        """A heading may run on under the other columns, as far as the plot."""
        room = max(self.plot_left - EDGE - 0.05, 0.8)
        for i, row in enumerate(self.chart.rows):
            if row.kind == "heading":
                has_cells = any(column.texts[i] for column in self.columns[1:])
                own = max(self.columns[0].width, 0.8) if has_cells else room
                self.columns[0].texts[i] = wrap(row.label, own, bold=True)

    def _row_height(self, i: int) -> float:
        row = self.chart.rows[i]
        lines = max(line_count(column.texts[i]) for column in self.columns)
        marks = 0.23 if self.marks.paired and row.kind == "item" else 0.19
        return max(lines * LINE + (0.08 if self.narrow else 0.05), marks)

    def _starts_group(self, i: int) -> bool:
        above, kind = self.chart.rows[i - 1].kind, self.chart.rows[i].kind
        return kind == "heading" or (kind == "summary" and above != "heading")

    def _write_header(self, sheet: Sheet) -> None:
        sheet.top += max(line_count(column.heading) for column in self.columns) * LINE
        for column in self.columns:
            middle = sheet.top - line_count(column.heading) * LINE / 2
            sheet.write(column.anchor, middle, column.heading, ha=column.align, bold=True)
        sheet.top += 0.04
        sheet.rule(sheet.top, INK)
        sheet.top += 0.04

    def _write_row(self, sheet: Sheet, i: int, middle: float) -> None:
        bold = _is_bold(self.chart.rows[i])
        for column in self.columns:
            x = column.anchor + (self.indents[i] if column is self.columns[0] else 0)
            sheet.write(x, middle, column.texts[i], ha=column.align, color=column.colour, bold=bold)


def _is_bold(row: ForestRow) -> bool:
    return row.kind in ("heading", "summary")


def _cell_columns(headings: Sequence[str], cells: list[Sequence[str]]) -> list[Column]:
    return [
        Column(
            wrap(heading, CELL_ROOM / 1.5, bold=True),
            [wrap(row[c], CELL_ROOM) if c < len(row) else "" for row in cells],
        )
        for c, heading in enumerate(headings)
    ]


def _set_side_by_side(columns: list[Column], left: float) -> float:
    for column in columns:
        column.left = left
        left += column.width + GAP
    return left
