"""Tables as Markdown, in the pipe form that GitHub, Pandoc and Quarto read."""

from collections.abc import Sequence

from rich.cells import cell_len

from likelier.results.sections import Table
from likelier.results.terminal import printable

ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", **{mark: "\\" + mark for mark in "\\`*_[]|$~^@#{}"}}
)


def markdown_table(table: Table) -> str:
    head, *rows = ([_escaped(cell) for cell in row] for row in (table.columns, *table.rows))
    widths = [max(3, *map(cell_len, column)) for column in zip(head, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = []
        for i, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if i < table.labels else padding + cell)
        return f"| {' | '.join(padded)} |"

    rule = [
        ":".ljust(w, "-") if i < table.labels else ":".rjust(w, "-") for i, w in enumerate(widths)
    ]
    title = f"**{_escaped(table.title)}**" if table.title else ""
    blocks = (title, "\n".join(map(line, [head, rule, *rows])), _escaped(table.footnote))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    return printable(text).strip().translate(ESCAPES)
