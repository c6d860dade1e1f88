"""Paragraphs and tables laid out in characters. Users' text can never steer the terminal."""

import re
import textwrap

from rich.cells import cell_len

from likelier.results.sections import Table

# Control characters, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t-\r\u2028\u2029]")
GAP = "  "


def printable(text: str) -> str:
    """The text on one line, without control characters."""
    return _BREAKS.sub(" ", _UNSAFE.sub("", text))


def paragraph(text: str, width: int, bullet: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(content: Table, width: int) -> list[str]:
    """Numbers are never cut or folded; a table wider than `width` stays wide."""
    stacks = [[printable(line) for line in heading.split("\n")] for heading in content.columns]
    depth = max(map(len, stacks))
    headings = list(zip(*([""] * (depth - len(stack)) + stack for stack in stacks), strict=True))
    rows = [[printable(cell) for cell in row] for row in content.rows]
    widths = [max(map(cell_len, column)) for column in zip(*headings, *rows, strict=True)]

    def line(cells: tuple[str, ...] | list[str]) -> str:
        padded = []
        for column, (cell, room) in enumerate(zip(cells, widths, strict=True)):
            padding = " " * (room - cell_len(cell))
            padded.append(cell + padding if column < content.labels else padding + cell)
        return (GAP + GAP.join(padded)).rstrip()

    head = [line(heading) for heading in headings if any(heading)]
    footnote = paragraph(content.footnote, width, GAP)
    return [*paragraph(content.title, width), *head, *map(line, rows), *footnote]
