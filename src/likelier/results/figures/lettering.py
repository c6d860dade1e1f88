"""Text in figures: finding fonts that hold it, measuring it, and breaking it into lines."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.textpath import text_to_path

from likelier.results.figures.style import INK, TYPE, house_style
from likelier.results.terminal import printable

BUNDLED = "DejaVu Sans"
LONGEST = 400  # characters of a label that are even measured
LEADING = 1.2


def lettering(text: str, size: float = TYPE, bold: bool = False) -> dict[str, Any]:
    """Keywords that make matplotlib set this text literally, in fonts that have its letters."""
    return {
        "fontproperties": _font(_families(text), size, bold),
        "color": INK,
        "parse_math": False,
        "usetex": False,
        "linespacing": LEADING,
    }


@lru_cache(maxsize=20_000)
def width(text: str, size: float = TYPE, bold: bool = False) -> float:
    """The width of the longest line, in inches."""
    font = _font(_families(text), size, bold)
    measure = text_to_path.get_text_width_height_descent
    return max((measure(line, font, False)[0] for line in text.split("\n") if line), default=0) / 72


def wrap(text: str, room: float, size: float = TYPE, bold: bool = False, most: int = 4) -> str:
    """Printable lines no wider than `room`. Past `most` lines, the middle gives way to "…".

    The end is kept because that is where similar labels differ: "Smith 2004a", "Smith 2004b".
    """

    def fits(line: str) -> bool:
        return width(line, size, bold) <= room

    def lines_of(paragraph: str) -> Iterator[str]:
        if fits(paragraph):
            yield paragraph
            return
        line = ""
        for word in re.findall(r"[^ _/:]*[ _/:]?", paragraph):
            for piece in [word] if fits(word.rstrip()) else _letters(word):
                if line and not fits((line + piece).rstrip()):
                    yield line.rstrip()
                    line = ""
                line += piece
        yield line.rstrip()

    if most < 10 and len(text) > LONGEST:
        text = text[: LONGEST // 2] + "…" + text[-LONGEST // 2 :]
    lines = [line for part in text.split("\n") for line in lines_of(printable(part))]
    if len(lines) > most == 1:
        start = lines[0]
        while start and not fits(f"{start}…{text[-5:]}"):
            start = start[:-1]
        return printable(f"{start}…{text[-5:]}")
    if len(lines) > most:
        end = " ".join(lines[most - 1 :])
        while " " in end and not fits("…" + end):
            end = end.partition(" ")[2]
        while len(end) > 1 and not fits("…" + end):
            end = end[1:]
        lines[most - 1 :] = ["…" + end]
    return "\n".join(lines)


def line_count(text: str) -> int:
    return text.count("\n") + 1 if text else 0


def unprintable(text: str) -> str:
    """The characters that no installed font holds."""
    return "".join(sorted({c for c in text if not c.isascii() and _family_of(c) is None}))


def in_truetype(text: str) -> bool:
    """Whether every font that this text falls back on is TrueType."""
    needed = {_family_of(c) for c in set(text) if not c.isascii()}
    paths = (path for name, path in _installed_fonts() if name in needed)
    tables = (get_font(path).get_sfnt_table("maxp") for path in paths)
    return all(table and table["version"] == (1, 0) for table in tables)


def _letters(word: str) -> list[str]:
    """Single letters, each with its accents and vowel signs."""
    letters: list[str] = []
    for character in word:
        if letters and unicodedata.category(character).startswith("M"):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _families(text: str) -> tuple[str, ...]:
    others = (_family_of(c) for c in text if not c.isascii())
    return tuple(dict.fromkeys([_main_family(), BUNDLED, *filter(None, others), "sans-serif"]))


@cache
def _main_family() -> str:
    with house_style():
        return get_font(fontManager.findfont(FontProperties(family=["sans-serif"]))).family_name


@cache
def _font(families: tuple[str, ...], size: float, bold: bool) -> FontProperties:
    # Asked for a weight that a font lacks, matplotlib complains on standard error.
    heavy = {"sans-serif", *(font.name for font in fontManager.ttflist if font.weight == 700)}
    weight = "bold" if bold and heavy.issuperset(families) else "normal"
    return FontProperties(family=list(families), style="normal", weight=weight, size=size)


@cache
def _family_of(character: str) -> str | None:
    for name, path in _installed_fonts():
        if get_font(path).get_char_index(ord(character)):
            return name
    return None


@cache
def _installed_fonts() -> list[tuple[str, str]]:
    """Upright text fonts, the bundled one first and then the others without serifs."""
    fonts = {
        font.name: font.fname
        for font in reversed(fontManager.ttflist)
        if font.style == "normal"
        and font.weight == 400
        and not re.search("Last ?Resort|Emoji|^cm|^STIX", font.name)
    }
    return sorted(fonts.items(), key=lambda f: (f[0] != BUNDLED, "Sans" not in f[0], f[0]))
