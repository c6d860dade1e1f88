"""The forest plot: a table of text with one column, or a pair, given over to intervals.

Type is never shrunk and nothing is left out to meet a width. Columns are stacked instead.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

from likelier.core.errors import LimitError
from likelier.core.spelling import mention
from likelier.results.charts import Axis, Forest, ForestRow, Judgement
from likelier.results.figures.forest_marks import ForestMarks, bias_key
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Align, Marks, Pen, Plot, Ruler, Stroke, Words
from likelier.results.figures.sheet import Bottom, Sheet, too_narrow
from likelier.results.figures.style import EDGE, GREY, INK, LINE, PAGE_WIDTH
from likelier.results.forest_numbers import interval_columns
from likelier.results.scales import Scale, forest_scale

GAP, LEAST_GAP = 0.14, 0.08  # between columns
# The room for a label and the gap: at ease, and then as room grows short.
SPACINGS = ((1.9, GAP), (1.6, 0.1), (1.15, LEAST_GAP))
CELL_SHARE, HEADING_SHARE = 0.85, 0.56  # of the room for a label
CELL_ROOM = 1.6
PLOT_WIDTHS = (2.1, 3.4)  # where the figure may be as wide as it likes
# The plot's share of a given width: with less, columns are narrowed, and then stacked.
PLOT_SHARES = (0.2, 0.15)
LEAST_PLOT, LEAST_LABEL = 0.8, 0.9  # when all have been
PAIR_GAP = 0.24  # between two plots, which leaves room for the ticks at their ends
PAIR_ROOM = 1.5  # what two plots need, as a multiple of the room for one
BIAS_STEP = 0.148
INDENT = 0.08  # of the rows under a heading
BREAK = 0.07  # above a heading, and between the items and their summary
ROW, PAIRED_ROW = 0.19, 0.23  # the least height for one interval, and for two
MOST_LINES = 16  # of a label, enough for a trial's full title in any font; then its middle goes
MOST_ROWS = 4_000  # some 100 pages
COUNTS = re.compile(r"(.*?)\s*events/n", re.IGNORECASE | re.S)


class Field(NamedTuple):
    """A heading, and a text for each row. `over` heads both it and the field before it."""

    heading: str
    texts: Sequence[str]
    colour: str = INK
    over: str = ""


@dataclass
class TextColumn:
    """Wrapped fields, one under another in each row, lined up on the left or on the right."""

    fields: list[Field]
    width: float
    align: Align = "right"
    left: float = 0.0

    def write(
        self, sheet: Sheet, texts: Sequence[str], top: float, indent: float, bold: bool
    ) -> None:
        x = self.left + (self.width if self.align == "right" else indent)
        for field, text in zip(self.fields, texts, strict=True):
            sheet.write(Words(x, top + height(text) / 2, text, self.align, field.colour, bold=bold))
            top += height(text)


class Arrangement(NamedTuple):
    """The columns left and right of the plot, and the gap between each and the next."""

    before: list[TextColumn]
    after: list[TextColumn]
    gap: float

    @property
    def width(self) -> float:
        return sum(column.width + self.gap for column in (*self.before, *self.after))


class ForestTable:
    """A forest's text, and the ways to set it in columns. A `brief` one has only the estimates."""

    def __init__(self, chart: Forest, brief: bool) -> None:
        self.chart, rows = chart, chart.rows
        grouped = any(row.kind == "heading" for row in rows)
        self.indents = [INDENT if grouped and row.kind == "item" else 0 for row in rows]
        self.by_axis = [_numbers(each)[-1 if brief else 0 :] for each in chart.by_axis()]
        self.numbers = [field for fields in self.by_axis for field in fields]
        self.cells = [] if brief else _fields(chart.columns, [row.cells for row in rows])
        self.after = [] if brief else _fields(chart.columns_after, [row.after for row in rows])

    def arrangements(self) -> Iterator[Arrangement]:
        """From a column for each field to ever fewer columns, in taller rows."""
        numbers = [self._column([field], CELL_ROOM) for field in self.numbers]
        stacked = [self._column([*map(_on_one_line, each)], CELL_ROOM) for each in self.by_axis]
        if self.chart.second:  # as Cochrane has them, with all the numbers before both plots
            for labels, cells, after, gap in self._spacings():
                yield Arrangement([labels, *cells, *numbers], after, gap)
            stacked = [self._column(each, CELL_ROOM) for each in self.by_axis]
        elif self.chart.style == "revman":
            for labels, cells, after, gap in self._spacings():
                yield Arrangement([labels, *cells, *numbers], after, gap)
        else:
            for labels, cells, after, gap in islice(self._spacings(), 2):
                yield Arrangement([labels, *cells], [*numbers, *after], gap)
        if len(numbers) > 1:
            numbers = stacked
        for labels, cells, after, gap in self._spacings():
            yield Arrangement([labels, *cells], [*numbers, *after], gap)
        for room, gap in SPACINGS:
            labels = self._labels(room, [self._in_line(self.cells, room)])
            yield Arrangement([labels], [*numbers, *self._cell_columns(self.after, room, gap)], gap)

    def _spacings(self) -> Iterator[tuple[TextColumn, list[TextColumn], list[TextColumn], float]]:
        for room, gap in SPACINGS:
            cells, after = (
                self._cell_columns(each, room, gap) for each in (self.cells, self.after)
            )
            yield self._labels(room, []), cells, after, gap

    def one_column(self, room: float) -> Arrangement:
        """Everything under each row's label, in `room` or as little more as a number needs."""
        under = [*self.cells, *self.numbers, *self.after]
        numbers = (f for f in under if f in self.numbers or COUNTS.fullmatch(f.heading))
        widest = max((self._measure(field.texts, indented=True) for field in numbers), default=0)
        room = max(room, LEAST_LABEL, widest + width("; "))
        fields = [
            self._in_line(self.cells, room),
            *map(_on_one_line, self.numbers),
            self._in_line(self.after, room),
        ]
        return Arrangement([self._labels(room, fields)], [], LEAST_GAP)

    def _labels(self, room: float, under: Sequence[Field]) -> TextColumn:
        """The headings of what is `under` them take no room, since they run on above the plot."""
        labels = ["" if _spans(row) else row.label for row in self.chart.rows]
        fields = [Field(self.chart.label_heading, labels), *(f._replace(heading="") for f in under)]
        column = self._column(fields, room, "left")
        for i, field in enumerate(under, 1):
            column.fields[i] = column.fields[i]._replace(heading=field.heading)
        return column

    def _cell_columns(self, fields: Sequence[Field], room: float, gap: float) -> list[TextColumn]:
        """Their text may take less `room` than the labels, and their headings less again."""

        def wrapped(heading: str) -> str:
            longest_word = max((width(word, bold=True) for word in heading.split()), default=0)
            own = max(HEADING_SHARE * room, min(longest_word, CELL_SHARE * room))
            return wrap(heading, own, bold=True, most=MOST_LINES)

        columns = []
        for field in fields:
            counts = COUNTS.fullmatch(field.heading)
            if counts is None or self.chart.style != "revman":
                own = CELL_ROOM if counts else CELL_SHARE * room  # counts are never broken
                columns.append(self._column([field._replace(heading=wrapped(field.heading))], own))
                continue
            events, _, totals = zip(*(text.partition("/") for text in field.texts), strict=True)
            pair = Field("Events", events), Field("Total", totals, over=wrapped(counts[1]))
            first, second = (self._column([each], CELL_ROOM) for each in pair)
            first.width = max(first.width, width(pair[1].over, bold=True) - gap - second.width)
            columns += [first, second]
        return columns

    def _in_line(self, fields: Sequence[Field], room: float) -> Field:
        """Several fields as one, whose texts follow each other in the order of its heading's."""
        texts = []
        for i, row in enumerate(self.chart.rows):
            absent = "–" if row.kind == "item" else ""
            own = [field.texts[i] or absent for field in fields]
            texts.append(_flowed(own, room - self.indents[i], _is_bold(row)))
        return Field("; ".join(_on_one_line(field).heading for field in fields), texts, GREY)

    def _column(self, fields: Sequence[Field], room: float, align: Align = "right") -> TextColumn:
        rows, indented = self.chart.rows, align == "left"
        wrapped = [
            field._replace(
                heading=wrap(field.heading, room, bold=True, most=MOST_LINES),
                texts=[
                    wrap(text, room - indent * indented, bold=_is_bold(row), most=MOST_LINES)
                    for text, row, indent in zip(field.texts, rows, self.indents, strict=True)
                ],
            )
            for field in fields
        ]
        widths = (
            max(width(f.heading, bold=True), self._measure(f.texts, indented)) for f in wrapped
        )
        return TextColumn(wrapped, max(widths, default=0), align)

    def _measure(self, texts: Sequence[str], indented: bool) -> float:
        lines = zip(texts, self.chart.rows, self.indents, strict=True)
        widths = (
            width(text, bold=_is_bold(row)) + indent * indented for text, row, indent in lines
        )
        return max(widths, default=0)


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
        self.closing = 1 + max((i for i, r in enumerate(chart.rows) if not _spans(r)), default=-1)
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
        return 1.3 * LEAST_LABEL - others if any(map(_spans, self.chart.rows)) else 0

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
        if not _spans(row := self.chart.rows[i]):
            return ""
        room = (self.plot_left - LEAST_GAP if i < self.closing else self.width - EDGE) - EDGE
        room = self.columns[0].width if any(row.cells) else room
        text = f"{row.label} (continued)" if continued else row.label
        if row.kind == "note" and width(text) > room:  # rather between clauses than in an interval
            text = re.sub(r"(?<=[.;:]) ", "\n", text)
        return wrap(text, room, bold=_is_bold(row), most=MOST_LINES)

    def _row_height(self, i: int) -> float:
        row = self.chart.rows[i]
        if _spans(row) and not any(row.cells):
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
            bold = _is_bold(self.chart.rows[i])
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


def _is_bold(row: ForestRow) -> bool:
    return row.kind in ("heading", "subtotal", "summary")


def _spans(row: ForestRow) -> bool:
    return row.kind in ("heading", "note")


def _numbers(chart: Forest) -> list[Field]:
    observed, estimated = interval_columns(chart)
    return [field for field in (Field(*observed, GREY), Field(*estimated)) if any(field.texts)]


def _fields(headings: Sequence[str], cells: list[Sequence[str]]) -> list[Field]:
    return [
        Field(heading, [row[c] if c < len(row) else "" for row in cells])
        for c, heading in enumerate(headings)
    ]


def _on_one_line(field: Field) -> Field:
    return field._replace(heading=" ".join(field.heading.split()))


def _flowed(texts: Sequence[str], room: float, bold: bool) -> str:
    """The texts with semicolons between them, on lines that break between one and the next."""
    lines: list[str] = []
    for text in filter(None, texts):
        if lines and width(f"{lines[-1]}; {text};", bold=bold) <= room:
            lines[-1] += f"; {text}"
        else:
            lines.append(text)
    return ";\n".join(lines)


def _set_side_by_side(columns: list[TextColumn], left: float, gap: float) -> float:
    for column in columns:
        column.left = left
        left += column.width + gap
    return left
