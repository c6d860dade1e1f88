"""A forest plot's text, and the ways to set it in columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from likelier.results.charts import Forest, ForestRow
from likelier.results.figures.lettering import height, width, wrap
from likelier.results.figures.shapes import Align, Words
from likelier.results.figures.sheet import Sheet
from likelier.results.figures.style import GREY, INK
from likelier.results.forest_numbers import interval_columns

GAP, LEAST_GAP = 0.14, 0.08  # between columns
# The room for a label and the gap: at ease, and then as room grows short.
SPACINGS = ((1.9, GAP), (1.6, 0.1), (1.15, LEAST_GAP))
CELL_SHARE, HEADING_SHARE = 0.85, 0.56  # of the room for a label
CELL_ROOM = 1.6
LEAST_LABEL = 0.9  # when all columns have been stacked
INDENT = 0.08  # of the rows under a heading
MOST_LINES = 16  # of a label, enough for a trial's full title in any font; then its middle goes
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
        labels = ["" if spans(row) else row.label for row in self.chart.rows]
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
            texts.append(_flowed(own, room - self.indents[i], is_bold(row)))
        return Field("; ".join(_on_one_line(field).heading for field in fields), texts, GREY)

    def _column(self, fields: Sequence[Field], room: float, align: Align = "right") -> TextColumn:
        rows, indented = self.chart.rows, align == "left"
        wrapped = [
            field._replace(
                heading=wrap(field.heading, room, bold=True, most=MOST_LINES),
                texts=[
                    wrap(text, room - indent * indented, bold=is_bold(row), most=MOST_LINES)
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
        widths = (width(text, bold=is_bold(row)) + indent * indented for text, row, indent in lines)
        return max(widths, default=0)


def is_bold(row: ForestRow) -> bool:
    return row.kind in ("heading", "subtotal", "summary")


def spans(row: ForestRow) -> bool:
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
