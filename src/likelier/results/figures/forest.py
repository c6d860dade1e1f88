"""The forest plot: a table of text with one column, or a pair, given over to intervals.

Type is never shrunk and nothing is left out to meet a width. Columns are stacked instead.
"""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from likelier.core.errors import LimitError
from likelier.core.spelling import mention
from likelier.results.charts import Axis, Forest, ForestRow, Judgement
from likelier.results.figures.forest_columns import (
    LEAST_GAP,
    LEAST_LABEL,
    MOST_LINES,
    Arrangement,
    ForestTable,
    TextColumn,
    is_bold,
    spans,
)
from likelier.results.figures.forest_marks import ForestMarks, bias_key
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Marks, Pen, Plot, Ruler, Stroke, Words
from likelier.results.figures.sheet import Bottom, Sheet, too_narrow
from likelier.results.figures.style import EDGE, GREY, LINE, PAGE_WIDTH
from likelier.results.scales import Scale, forest_scale

PLOT_WIDTHS = (2.1, 3.4)  # where the figure may be as wide as it likes
# The plot's share of a given width: with less, columns are narrowed, and then stacked.
PLOT_SHARES = (0.2, 0.15)
LEAST_PLOT = 0.8  # when all have been
PAIR_GAP = 0.24  # between two plots, which leaves room for the ticks at their ends
PAIR_ROOM = 1.5  # what two plots need, as a multiple of the room for one
BIAS_STEP = 0.148
BREAK = 0.07  # above a heading, and between the items and their summary
ROW, PAIRED_ROW = 0.19, 0.23  # the least height for one interval, and for two
MOST_ROWS = 4_000  # some 100 pages


class ForestLayout:
    """Where each column and row goes, on a sheet that is `across` wide or as wide as it needs."""

    def __init__(self, chart: Forest, across: float | None, brief: bool = False) -> None:
        if len(chart.rows) > MOST_ROWS:
            raise LimitError(
                f"A forest plot of {len(chart.rows):,} rows is past the limit of {MOST_ROWS:,}. "
                f"Choose another {mention('figure')}, or plot a part of the data."
            )
        self.chart, self.table = chart, ForestTable(chart, brief)
        self.domains = () if brief else chart.bias_domains
        bias = len(self.domains) * BIAS_STEP + LEAST_GAP if self.domains else 0
        (before, after, gap), self.plot_width = self._arrange(across, 2 * EDGE + bias)
        self.columns = [*before, *after]
        self.plot_left = _set_side_by_side(before, EDGE, gap)
        end = _set_side_by_side(after, self.plot_left + self.plot_width + gap, gap)
        self.width = across or end - gap + bias + EDGE
        labels, above = before[0].fields, self.plot_left + self.plot_width - EDGE
        labels[1:] = [
            f._replace(heading=wrap(f.heading, above, bold=True, most=MOST_LINES))
            for f in labels[1:]
        ]
        each = (self.plot_width - PAIR_GAP) / 2 if chart.second else self.plot_width
        self.marks = [ForestMarks(own, forest_scale(own), each) for own in chart.by_axis()]
        # From this row on there is only text, which goes under the axis.
        self.closing = 1 + max((i for i, r in enumerate(chart.rows) if not spans(r)), default=-1)
        self.heights = [self._row_height(i) for i in range(len(chart.rows))]

    def _arrange(self, across: float | None, taken: float) -> tuple[Arrangement, float]:
        """The first arrangement that leaves the plot room enough, and that room."""
        times = PAIR_ROOM if self.chart.second else 1
        for each in self.table.arrangements():
            each.before[0].width = max(each.before[0].width, self._least_label(each))
            room = (across or PAGE_WIDTH) - taken - each.width
            if across is None:
                return each, min(max(room, times * PLOT_WIDTHS[0]), PLOT_WIDTHS[1])
            if room >= times * max(PLOT_SHARES[each.gap == LEAST_GAP] * across, 1.3 * LEAST_PLOT):
                return each, room
        assert across
        each = self.table.one_column((across - taken) / 2)
        each.before[0].width = max(each.before[0].width, self._least_label(each))
        if (room := across - taken - each.width) < times * LEAST_PLOT:
            raise too_narrow("forest plot", taken + each.width + times * LEAST_PLOT)
        return each, room

    def _least_label(self, each: Arrangement) -> float:
        """Headings and notes run on under the other columns, which may not be enough for them."""
        others = sum(column.width + each.gap for column in each.before[1:])
        return 1.3 * LEAST_LABEL - others if any(map(spans, self.chart.rows)) else 0

    def pages(self, title: str, tallest: float) -> list[Sheet]:
        """Sheets with the same columns and axis, about equally full and none too tall."""
        rows = self.chart.rows
        whole = self.sheet(title)
        if whole.height <= tallest:
            return [whole]
        breaks = BREAK * sum(map(self._starts_group, range(1, len(rows))))
        headings = (self._spanning(i, True) for i, row in enumerate(rows) if row.kind == "heading")
        around = whole.height - sum(self.heights) - breaks + 1.5 * LINE
        room = tallest - around - max((height(text) + ROW - LINE for text in headings), default=0)
        starts = self._page_starts(room)
        while room > 0 and len(fewer := self._page_starts(room := room - LINE)) == len(starts):
            starts = fewer
        parts = [range(a, b) for a, b in zip(starts, [*starts[1:], len(rows)], strict=True)]
        sheets = [self.sheet(title, part) for part in parts]
        for page, sheet in enumerate(sheets if len(sheets) > 1 else (), 1):
            number = f"Page {page} of {len(sheets)}"
            sheet.write(Words(self.width - EDGE, sheet.top + LINE, number, "right", GREY))
            sheet.top += 1.5 * LINE
        return sheets

    def _page_starts(self, room: float) -> list[int]:
        """Neither leave a heading at the foot of a page, nor part a summary from its items."""
        kinds = [row.kind for row in self.chart.rows]
        starts, last_break, used, since_break = [0], 0, 0.0, 0.0
        for i, tall in enumerate(self.heights):
            is_free = kinds[i] in ("item", "heading") or kinds[i - 1] == kinds[i] == "note"
            if i and is_free and kinds[i - 1] != "heading":
                last_break, since_break = i, 0.0
            tall += BREAK * self._starts_group(i)
            used, since_break = used + tall, since_break + tall
            if used > room and last_break > starts[-1]:
                starts.append(last_break)
                used = since_break
        return starts

    def sheet(self, title: str, rows: range | None = None) -> Sheet:
        sheet, chart = Sheet(self.width, title), self.chart
        rows = range(len(chart.rows)) if rows is None else rows
        if rows.start < self.closing or not rows:
            self._plot(sheet, range(rows.start, min(rows.stop, self.closing)))
        if closing := range(max(rows.start, self.closing), rows.stop):
            self._write_rows(sheet, closing)
            sheet.top += 0.04
        if rows.stop == len(chart.rows):
            sheet.add_paragraph(chart.footnote)
        return sheet

    def _plot(self, sheet: Sheet, rows: range) -> None:
        chart = self.chart
        self._write_header(sheet)
        top, shown = sheet.top, [chart.rows[i] for i in rows]
        self._continue_group(sheet, rows.start)
        middles = self._write_rows(sheet, rows)
        self._mark_bias(sheet, shown, middles)
        end = sheet.top + 0.05
        for place, marks in enumerate(self.marks):
            left, across = self.plot_left + place * (marks.across + PAIR_GAP), marks.across
            spare = (left - EDGE, self.width - left - across - EDGE / 2)
            spare = (PAIR_GAP / 3, PAIR_GAP / 3) if chart.second else spare
            bottom = Bottom(marks.scale, across, spare, chart.null, chart.sides)
            rulers = bottom.ruler(sheet, left), Ruler(Scale(Axis(""), top, end), drawn=False)
            own = [marks.chart.rows[i] for i in rows]
            shapes = [*marks.guides(top, end), *marks.shapes(own, middles)]
            plot = Plot(left, top, across, end - top, *rulers, downward=True, shapes=shapes)
            sheet.plots.append(plot)
            bottom.write(sheet, plot)
            sheet.top = max(sheet.top, end + bottom.height + 0.04)
        sheet.add_legend(self.marks[0].keys())
        self._explain_bias(sheet)

    def _spanning(self, i: int, continued: bool = False) -> str:
        """A heading or a note, which runs on under the other columns as far as any plot."""
        if not spans(row := self.chart.rows[i]):
            return ""
        room = (self.plot_left - LEAST_GAP if i < self.closing else self.width - EDGE) - EDGE
        room = self.columns[0].width if any(row.cells) else room
        text = f"{row.label} (continued)" if continued else row.label
        if row.kind == "note" and width(text) > room:  # rather between clauses than in an interval
            text = re.sub(r"(?<=[.;:]) ", "\n", text)
        return wrap(text, room, bold=is_bold(row), most=MOST_LINES)

    def _row_height(self, i: int) -> float:
        row = self.chart.rows[i]
        if spans(row) and not any(row.cells):
            return height(self._spanning(i)) + ROW - LINE
        texts = (sum(height(field.texts[i]) for field in c.fields) for c in self.columns)
        tall = max(height(self._spanning(i)), *texts)
        marks = PAIRED_ROW if self.marks[0].paired and row.kind == "item" else ROW
        is_stacked = any(len(column.fields) > 1 for column in self.columns)
        return max(tall + (0.08 if is_stacked else 0.05), marks)

    def _starts_group(self, i: int) -> bool:
        above, kind = self.chart.rows[i - 1].kind, self.chart.rows[i].kind
        return kind == "heading" or (kind == "summary" and above != "heading")

    def _write_header(self, sheet: Sheet) -> None:
        def tall(column: TextColumn) -> float:
            return sum(height(field.heading) + height(field.over) for field in column.fields)

        bias_width = len(self.domains) * BIAS_STEP
        bias = "Risk of bias" if width("Risk of bias", bold=True) < bias_width else ""
        sheet.top += max(LINE + height(bias) if self.domains else 0, *map(tall, self.columns))
        for i, column in enumerate(self.columns):
            top, over = sheet.top - tall(column), column.fields[0].over
            pair = (self.columns[i - 1].left + column.left + column.width) / 2
            sheet.write(Words(pair, top + height(over) / 2, over, "center", bold=True))
            column.write(sheet, [f.heading for f in column.fields], top + height(over), 0, True)
        middle = self.width - EDGE - bias_width / 2
        sheet.write(Words(middle, sheet.top - 1.5 * LINE, bias, "center", bold=True))
        for x, letter in zip(self._bias_places(), _letters(), strict=False):
            sheet.write(Words(x, sheet.top - LINE / 2, letter, "center", bold=True))
        sheet.shapes.append(Stroke([EDGE, self.width - EDGE], [sheet.top + 0.04] * 2, Pen()))
        sheet.top += 0.08

    def _continue_group(self, sheet: Sheet, first: int) -> None:
        headings = [
            i for i, row in enumerate(self.chart.rows[: first + 1]) if row.kind == "heading"
        ]
        if headings and headings[-1] < first:
            text = self._spanning(headings[-1], continued=True)
            tall = height(text) + ROW - LINE
            sheet.write(Words(EDGE, sheet.top + tall / 2, text, bold=True))
            sheet.top += tall

    def _write_rows(self, sheet: Sheet, rows: range) -> list[float]:
        """Gives how far down the middle of each is."""
        middles = []
        for i in rows:
            if i > rows.start and self._starts_group(i):
                sheet.top += BREAK
            middles.append(middle := sheet.top + self.heights[i] / 2)
            sheet.top += self.heights[i]
            bold = is_bold(self.chart.rows[i])
            sheet.write(Words(EDGE, middle, self._spanning(i), bold=bold))
            for column in self.columns:
                texts = [field.texts[i] for field in column.fields]
                top = middle - sum(map(height, texts)) / 2
                column.write(sheet, texts, top, self.table.indents[i], bold)
        return middles

    def _bias_places(self) -> list[float]:
        count = len(self.domains)
        return [self.width - EDGE - (count - domain - 0.5) * BIAS_STEP for domain in range(count)]

    def _mark_bias(self, sheet: Sheet, rows: Sequence[ForestRow], middles: Sequence[float]) -> None:
        places: dict[Judgement, list[tuple[float, float]]] = {}
        for row, y in zip(rows, middles, strict=True):
            for x, judgement in zip(self._bias_places(), row.bias, strict=False):
                if judgement:
                    places.setdefault(judgement, []).append((x, y))
        for judgement, points in places.items():
            key = bias_key(judgement)
            assert key.marker and key.symbol
            sheet.shapes.append(Marks([x for x, _ in points], [y for _, y in points], key.marker))
            for x, y in points:
                sheet.write(key.symbol._replace(x=x, y=y))

    def _explain_bias(self, sheet: Sheet) -> None:
        if self.domains:
            found = {judgement for row in self.chart.rows for judgement in row.bias}
            sheet.add_legend([bias_key(each) for each in Judgement if each in found])
            named = (
                f"({a})\N{NO-BREAK SPACE}{b}"
                for a, b in zip(_letters(), self.domains, strict=False)
            )
            sheet.add_paragraph(f"Risk of bias: {'; '.join(named)}.")
            sheet.top += 0.04


def _letters() -> Iterator[str]:
    yield from ascii_uppercase
    yield from ascii_uppercase.lower()


def _set_side_by_side(columns: list[TextColumn], left: float, gap: float) -> float:
    for column in columns:
        column.left = left
        left += column.width + gap
    return left
