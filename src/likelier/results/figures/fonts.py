"""The installed fonts: which of them holds a letter, and how wide it is there."""

import re
from functools import cache

from matplotlib.font_manager import FontPath, FontProperties, fontManager, get_font
from matplotlib.ft2font import FT2Font, LoadFlags

from likelier.results.figures.style import FAMILIES

REGULAR, BOLD = 400, 700
UNKNOWN_ADVANCE = 1.2  # ems: room for a box, or for whatever letter a browser finds
NOT_FOR_TEXT = re.compile("Last ?Resort|Emoji|^cm|^STIX")


def main_family() -> str:
    return next(iter(_installed()))


def families_for(text: str) -> tuple[str, ...]:
    """The main family, then those that hold the letters which it lacks."""
    others = (_family_of(letter) for letter in text if not letter.isascii())
    return tuple(dict.fromkeys([main_family(), *filter(None, others)]))


@cache
def have_bold(families: tuple[str, ...]) -> bool:
    return {font.name for font in fontManager.ttflist if font.weight == BOLD}.issuperset(families)


@cache
def advance(letter: str, bold: bool) -> float:
    """The room that a letter takes, in ems."""
    if (family := _family_of(letter)) is None:
        return UNKNOWN_ADVANCE
    font = _font(family, bold and have_bold((family,)))
    if not font.get_char_index(ord(letter)):
        return UNKNOWN_ADVANCE
    return font.load_char(ord(letter), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


def unprintable(text: str) -> str:
    """The characters that no installed font holds."""
    return "".join(sorted(c for c in set(text) if not c.isascii() and _family_of(c) is None))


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
def _family_of(letter: str) -> str | None:
    holders = (
        name for name, at in _installed().items() if get_font(at).get_char_index(ord(letter))
    )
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
