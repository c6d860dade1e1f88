"""Paragraphs and tables laid out in characters. Users' text can never steer the terminal."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from rich.cells import cell_len

from likelier.core.spelling import as_words, spelled
from likelier.results.sections import Table

# Control characters, the marks that reorder text on screen, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_BREAKS = re.compile("[\t-\r\u2028\u2029]")
_SYMBOLS = dict(zip("−─━═┬┴┼┿╪│■◆▁▂▃▄▅▆▇█", "--==++||||#*_..::+##", strict=True))
_SYMBOLS |= {
    "≤": "<=",
    "≥": ">=",
    "←": "<-",
    "→": "->",
    "∞": "inf",
    "²": "^2",
    "∝": "~",
    "⊕": "+",
    "○": "o",
}
_OPTION_OPENS = re.compile(r"(?:^|(?<=\. ))t(?=he “[\w ]+” option)")
GAP = "  "
NARROWEST_LABEL = 20
LONGEST_PROSE = 88


def printable(text: str) -> str:
    """The text on one line, with its options spelt and without control characters."""
    return _BREAKS.sub(" ", _UNSAFE.sub("", spelled(text)))


def in_words(text: str) -> str:
    """The same for a document, whose reader has no command line."""
    return _OPTION_OPENS.sub("T", printable(spelled(text, as_words)))


def encodable(text: str, encoding: str) -> str:
    """The text in an encoding that may lack some of it, as a pipe's does on Windows."""
    lacking = (letter for letter in set(text) if not letter.encode(encoding, "ignore"))
    return text.translate({ord(letter): _stand_in(letter) for letter in lacking})


def _stand_in(letter: str) -> str:
    name = unicodedata.name(letter, "")
    if name.startswith("GREEK SMALL LETTER"):
        return name.split()[-1].lower()
    return _SYMBOLS.get(letter) or letter.encode("ascii", "backslashreplace").decode()


def paragraph(text: str, width: int, bullet: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        min(width, LONGEST_PROSE),
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(content: Table, width: int) -> list[str]:
    """To fit `width`, long labels fold, and then columns move to a second block below.

    Numbers are never cut or folded.
    """
    headings = [[printable(line) for line in heading.split("\n")] for heading in content.columns]
    rows = [[printable(cell) for cell in row] for row in content.rows]
    widths = [
        max(map(cell_len, [*heading, *(row[column] for row in rows)]))
        for column, heading in enumerate(headings)
    ]
    spare = width - sum(widths[1:]) - len(GAP) * len(widths)
    if content.labels and widths[0] > spare >= NARROWEST_LABEL:
        widths[0] = spare
    elif content.labels and widths[0] > spare:
        widths[0] = min(widths[0], max(width // 3, NARROWEST_LABEL))
    depth = max(map(len, headings))
    head = list(zip(*([""] * (depth - len(lines)) + lines for lines in headings), strict=True))
    body = [line for row in rows for line in _folded(row, widths[0])]

    def line(cells: Sequence[str], columns: list[int]) -> str:
        padded = []
        for column in columns:
            cell, padding = cells[column], " " * (widths[column] - cell_len(cells[column]))
            padded.append(cell + padding if column < content.labels else padding + cell)
        return (GAP + GAP.join(padded)).rstrip()

    lines = paragraph(content.title, width)
    for block, columns in enumerate(_blocks(widths, width)):
        if block:
            lines.append("")
        lines += filter(None, (line(cells, columns) for cells in [*head, *body]))
    return lines + paragraph(content.footnote, width, GAP)


def _folded(row: list[str], room: int) -> list[list[str]]:
    if cell_len(row[0]) <= room:
        return [row]
    # Wide characters take two cells each, which textwrap does not know.
    letters = max(room * len(row[0]) // cell_len(row[0]), 4)
    first, *rest = textwrap.wrap(row[0], letters, subsequent_indent=GAP) or [""]
    return [[first, *row[1:]], *([part] + [""] * (len(row) - 1) for part in rest)]


def _blocks(widths: list[int], width: int) -> list[list[int]]:
    """Runs of columns that fit side by side, each after the first column."""
    blocks = [[0]]
    for column in range(1, len(widths)):
        needed = sum(widths[each] + len(GAP) for each in [*blocks[-1], column])
        if needed > width and len(blocks[-1]) > 1:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks
