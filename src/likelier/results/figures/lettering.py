"""The text of a figure: the fonts that hold its letters, how wide it is, and where it breaks."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from functools import cache

from matplotlib import get_cachedir
from matplotlib.font_manager import FontPath, FontProperties, fontManager, get_font
from matplotlib.ft2font import FT2Font, LoadFlags

from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.results.figures.style import FAMILIES, LINE, POINT, TYPE
from likelier.results.terminal import printable

REGULAR, BOLD = 400, 700
UNKNOWN_ADVANCE = 1.2  # ems: room for a box, or for whatever letter a browser finds
NOT_FOR_TEXT = re.compile("Last ?Resort|Emoji|^cm|^STIX")
WORD = re.compile(r"[^ _/:]*[ _/:]?")  # with the mark after which a line may break
LONGEST_LINE = 200  # characters; more could not fit across any figure
KEPT_END = 5  # characters of a label that is cut to one line

Fits = Callable[[str], bool]

_chosen = ContextVar[str | None]("chosen_font", default=None)


def width(text: str, size: float = TYPE, bold: bool = False) -> float:
    """The width of the longest line, in inches. Kerning, left out here, mostly narrows it."""
    main = main_family()
    ems = max(sum(_advance(letter, bold, main) for letter in line) for line in text.split("\n"))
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


def find_family(name: str) -> str:
    """An installed font's own name, given it in any case."""
    installed = list(_installed())
    for family in installed:
        if family.casefold() == name.strip().casefold():
            return family
    close = get_close_matches(name, installed, n=5, cutoff=0.5)
    raise OptionError(
        f"{mention('font', name)} is not installed. These are: "
        f"{listed(list(dict.fromkeys([*close, *installed])), 30)}. If you have only just "
        f"installed it, delete the fontlist file in {get_cachedir()}.",
        candidates=installed,
    )


@contextmanager
def set_in(font: str | None) -> Iterator[None]:
    """Measure and draw in this font, on this thread alone."""
    token = _chosen.set(find_family(font) if font else None)
    try:
        yield
    finally:
        _chosen.reset(token)


def main_family() -> str:
    return _chosen.get() or next(iter(_installed()))


def families_for(text: str) -> tuple[str, ...]:
    """The main family, then those that hold the letters which it lacks."""
    main = main_family()
    return tuple(dict.fromkeys([main, *filter(None, (_family_of(c, main) for c in text))]))


@cache
def have_bold(families: tuple[str, ...]) -> bool:
    return {font.name for font in fontManager.ttflist if font.weight == BOLD}.issuperset(families)


@cache
def _advance(letter: str, bold: bool, main: str) -> float:
    """The room that a letter takes, in ems."""
    if (family := _family_of(letter, main)) is None:
        return UNKNOWN_ADVANCE
    font = _font(family, bold and have_bold((family,)))
    if not font.get_char_index(ord(letter)):
        return UNKNOWN_ADVANCE
    return font.load_char(ord(letter), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


def unprintable(text: str) -> str:
    """The characters that no installed font holds."""
    main = main_family()
    return "".join(sorted(c for c in set(text) if not (c.isascii() or _family_of(c, main))))


def in_truetype(text: str) -> bool:
    """Whether every font that this text needs is TrueType, whose "maxp" table is version 1."""
    tables = (_font(family, False).get_sfnt_table("maxp") for family in families_for(text))
    return all(table and table["version"] == (1, 0) for table in tables)


def _font(family: str, bold: bool) -> FT2Font:
    """The face that matplotlib will choose when it draws.

    A face must never be shared between threads, and `get_font` keeps one for each.
    """
    return get_font(_font_file(family, bold))


@cache
def _font_file(family: str, bold: bool) -> FontPath:
    weight = BOLD if bold else REGULAR
    wanted = FontProperties(family=[family], style="normal", weight=weight, stretch="normal")
    return fontManager.findfont(wanted)


@cache
def _family_of(letter: str, main: str) -> str | None:
    if not letter.isprintable() and letter.isascii():  # a line's end, for which none is sought
        return main
    paths = _installed()
    holders = (name for name in (main, *paths) if get_font(paths[name]).get_char_index(ord(letter)))
    return next(holders, None)


@cache
def _installed() -> dict[str, FontPath]:
    """Upright text fonts by family: ours first, and then the others without serifs."""
    paths = {
        font.name: FontPath(font.fname, font.index)
        for font in reversed(fontManager.ttflist)
        if font.style == "normal" and font.weight == REGULAR and not NOT_FOR_TEXT.search(font.name)
    }
    others = sorted(paths, key=lambda name: ("Sans" not in name, name))
    return {name: paths[name] for name in (*FAMILIES, *others) if name in paths}
