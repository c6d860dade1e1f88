"""Measuring the text of a figure, and breaking it into lines."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from likelier.results.figures.fonts import advance
from likelier.results.figures.style import LINE, POINT, TYPE
from likelier.results.terminal import printable

WORD = re.compile(r"[^ _/:]*[ _/:]?")  # with the mark after which a line may break
LONGEST_LINE = 200  # characters; more could not fit across any figure
KEPT_END = 5  # characters of a label that is cut to one line

Fits = Callable[[str], bool]


def width(text: str, size: float = TYPE, bold: bool = False) -> float:
    """The width of the longest line, in inches. Kerning, left out here, mostly narrows it."""
    ems = max(sum(advance(letter, bold) for letter in line) for line in text.split("\n"))
    return ems * size * POINT


def height(text: str) -> float:
    """The height of the lines, in inches, in ordinary type."""
    return LINE * (text.count("\n") + 1) if text else 0.0


def wrap(text: str, room: float, size: float = TYPE, bold: bool = False, most: int = 4) -> str:
    """Printable lines no wider than `room`. Past `most` lines, the middle gives way to "…".

    The end is kept because that is where similar labels differ: "Smith 2004a", "Smith 2004b".
    """

    def fits(line: str) -> bool:
        return width(line, size, bold) <= room

    if len(text) > 2 * (enough := most * LONGEST_LINE):
        text = text[:enough] + text[-enough:]
    lines = [line for part in text.split("\n") for line in _lines(printable(part), fits)]
    if len(lines) <= most:
        return "\n".join(lines)
    if most == 1:
        start, end = lines[0], printable(text)[-KEPT_END:]
        while start and not fits(f"{start}…{end}"):
            start = start[:-1]
        return f"{start}…{end}"
    return "\n".join([*lines[: most - 1], _ending(" ".join(lines[most - 1 :][-2:]), fits)])


def _lines(paragraph: str, fits: Fits) -> Iterator[str]:
    if fits(paragraph):
        yield paragraph
        return
    line = ""
    for word in WORD.findall(paragraph):
        for piece in [word] if fits(word.rstrip()) else _letters(word):
            if line and not fits((line + piece).rstrip()):
                yield line.rstrip()
                line = ""
            line += piece
    yield line.rstrip()


def _ending(text: str, fits: Fits) -> str:
    """As much of the end of the text as fits after "…", in whole words if it can."""
    while " " in text and not fits("…" + text):
        text = text.partition(" ")[2]
    while len(text) > 1 and not fits("…" + text):
        text = text[1:]
    return "…" + text


def _letters(word: str) -> list[str]:
    """Single letters, each with its accents and vowel signs."""
    letters: list[str] = []
    for character in word:
        if letters and unicodedata.category(character).startswith("M"):
            letters[-1] += character
        else:
            letters.append(character)
    return letters
