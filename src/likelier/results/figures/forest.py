"""The forest plot: a table of text with one column given over to intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

from likelier.core.errors import LimitError
from likelier.core.spelling import mention
from likelier.results.charts import Axis, Forest, ForestRow
from likelier.results.figures.forest_marks import ForestMarks
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.margins import Bottom
from likelier.results.figures.shapes import Align, Pen, Plot, Ruler, Stroke, Words
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import EDGE, GREY, INK, NARROW_WIDTH, PAGE_WIDTH
from likelier.results.forest_numbers import interval_texts
from likelier.results.scales import Scale, forest_scale

GAP = 0.14
LABEL_ROOM = 1.9
NARROW_LABEL_ROOM = 1.35
CELL_ROOM = 1.6
PLOT_WIDTHS = (2.1, 3.4)
INDENT = 0.08  # of the rows under a heading
BREAK = 0.07  # above a heading, and between the items and their summary
ROW, PAIRED_ROW = 0.19, 0.23  # the least height for one interval, and for two
MOST_ROWS = 4_000  # some 70 feet of paper
PAGE_HEIGHT = 7.2  # of the rows that fit on A4 or Letter, under a heading


@dataclass
class Column:
    """Wrapped text for the heading and each row, lined up on the left or on the right."""

    heading: str
    texts: list[str]
    align: Align = "right"
    colour: str = INK
    left: float = 0.0
    width: float = 0.0

    @property
    def anchor(self) -> float:
        return self.left + (self.width if self.align == "right" else 0)


def draw_forest(chart: Forest, title: str, narrow: bool) -> Sheet:
    return ForestLayout(chart, narrow).draw(title, range(len(chart.rows)))


def draw_forest_pages(chart: Forest) -> list[Sheet]:
    """The forest in parts with the same columns and axis, each short enough for a page."""
    layout = ForestLayout(chart, narrow=False)
    total = sum(layout.heights)
    share = total / (total // PAGE_HEIGHT + 1)
    starts, used = [0], 0.0
    for i, (row, tall) in enumerate(zip(chart.rows, layout.heights, strict=True)):
        # Neither leave a heading at the foot of a page, nor part a summary from its items.
        may_break = row.kind in ("item", "heading") and chart.rows[i - 1].kind != "heading"
        if may_break and used >= share * len(starts):
            starts.append(i)
        used += tall
    ends = [*starts[1:], len(chart.rows)]
    return [layout.draw("", range(a, b)) for a, b in zip(starts, ends, strict=True)]


class ForestLayout:
    """Where each column and row goes. A narrow forest prints each estimate under its label."""

    def __init__(self, chart: Forest, narrow: bool) -> None:
        if len(chart.rows) > MOST_ROWS:
            raise LimitError(
                f"A forest plot of {len(chart.rows):,} rows is past the limit of {MOST_ROWS:,}. "
                f"Choose another {mention('figure')}, or plot a part of the data."
            )
        self.chart, self.narrow = chart, narrow
        self.scale = forest_scale(chart)
        grouped = any(row.kind == "heading" for row in chart.rows)
        self.indents = [INDENT if grouped and row.kind == "item" else 0 for row in chart.rows]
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
        self.marks = ForestMarks(chart, self.scale, self.plot_width)
        self._wrap_headings()
        self.heights = [self._row_height(i) for i in range(len(chart.rows))]

    def draw(self, title: str, rows: range) -> Sheet:
        sheet, chart = Sheet(self.width, title), self.chart
        self._write_header(sheet)
        top, middles = sheet.top, []
        for i in rows:
            if i > rows.start and self._starts_group(i):
                sheet.top += BREAK
            middles.append(sheet.top + self.heights[i] / 2)
            sheet.top += self.heights[i]
            self._write_row(sheet, i, middles[-1])
        left, across, end = self.plot_left, self.plot_width, sheet.top + 0.05
        spare = (left - EDGE, self.width - left - across - EDGE / 2)
        bottom = Bottom(self.scale, across, spare, chart.null, chart.sides)
        rulers = bottom.ruler(sheet, left), Ruler(Scale(Axis(""), top, end), drawn=False)
        marks = self.marks.shapes([chart.rows[i] for i in rows], middles)
        shapes = [*self.marks.guides(top, end), *marks]
        plot = Plot(left, top, across, end - top, *rulers, downward=True, shapes=shapes)
        sheet.plots.append(plot)
        bottom.write(sheet, plot)
        sheet.top = end + bottom.height + 0.04
        sheet.add_legend(self.marks.keys())
        if rows.stop == len(chart.rows):
            sheet.add_paragraph(chart.footnote)
        return sheet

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
            width(text, bold=_is_bold(row)) + (indent if indented else 0)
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
        text = max(height(column.texts[i]) for column in self.columns)
        marks = PAIRED_ROW if self.marks.paired and row.kind == "item" else ROW
        return max(text + (0.08 if self.narrow else 0.05), marks)

    def _starts_group(self, i: int) -> bool:
        above, kind = self.chart.rows[i - 1].kind, self.chart.rows[i].kind
        return kind == "heading" or (kind == "summary" and above != "heading")

    def _write_header(self, sheet: Sheet) -> None:
        sheet.top += max(height(column.heading) for column in self.columns)
        for column in self.columns:
            middle = sheet.top - height(column.heading) / 2
            sheet.write(Words(column.anchor, middle, column.heading, column.align, bold=True))
        sheet.shapes.append(Stroke([EDGE, self.width - EDGE], [sheet.top + 0.04] * 2, Pen()))
        sheet.top += 0.08

    def _write_row(self, sheet: Sheet, i: int, middle: float) -> None:
        bold = _is_bold(self.chart.rows[i])
        for column in self.columns:
            x = column.anchor + (self.indents[i] if column is self.columns[0] else 0)
            sheet.write(Words(x, middle, column.texts[i], column.align, column.colour, bold=bold))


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
