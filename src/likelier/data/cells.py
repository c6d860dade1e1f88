"""What one cell means: a missing value, a number, a count or a label."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from numbers import Number

from likelier.core.spelling import mention
from likelier.data.limits import MAX_COUNT

# "None" is absent on purpose: it is a dose, a complication or a treatment.
MISSING_LEVELS = frozenset({"", "na", "n/a", "nan", "null", ".", "#n/a", "<na>", "#null!"})
# These mean missing too, except that among labels "-" can be a negative test.
PLACEHOLDERS = frozenset({"-", "--", "–", "—", "?"})
MISSING_NUMBERS = MISSING_LEVELS | PLACEHOLDERS | {"nr", "n.a.", "missing"}

TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

_LONGEST_NUMBER = 64
_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")
_ASCII_DIGITS = str.maketrans("−–－＋０１２３４５６７８９．，", "---+0123456789.,")
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# The commonest kind of measurement, which needs none of the other patterns.
_ONLY_POINT = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})")
_SPACED = re.compile(r"[-+]?[1-9][0-9]{0,2}([ '’][0-9]{3})+([.,][0-9]+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]*)?"),
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}
_DECORATED = re.compile(r"[$€£( ]*[-+]?[.,]?[0-9][0-9., ]*[%*†‡$€£) ]*")
# What papers print after a count: its percentage, as in 4 (8%) or 4 (8.0), and footnote marks.
_ANNOTATION = re.compile(r"(?<=\d)(?: ?\( ?\d{1,3}(?:(?:[.,]\d+)? ?%|[.,]\d\d?) ?\))?[*†‡§¶ᵃᵇᶜᵈ]*$")
# "(column 3)" is what tells repeated headers apart.
_NOT_IN_KEY = re.compile(r"\(column \d+\)$|[^\w%]|_")
_PLAIN_SIGNS = str.maketrans(
    {"_": " ", "’": "'", "≥": ">=", "≤": "<="} | dict.fromkeys("‐–—−", "-")
)
# Spaces, unless they part two numbers; a hyphen within words, but not the minus of ER-PR+; a stop.
_NOT_IN_WORD_KEY = re.compile(r"(?<!\d) | (?!\d)|(?<=[^\W\d]{3})-(?=[^\W\d]{2})|\.$")
# Without its seconds, 1:20 may be a titre.
_CLOCK = re.compile(r"\s*(-?)([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)\s*")
# With the year in full: 2024-03-01, 1/3/2024, 01.03.2024 or 01MAR2024.
_DATE = re.compile(r"\s*(\d{4}([-/])\d\d?\2\d|\d\d?([-/.]\d\d?[-/.]|[- ]?[A-Za-z]{3}[- ]?)\d{4}\b)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 31)
_MARK_NAMES = {".": "point", ",": "comma"}


class CellError(ValueError):
    """Why a cell cannot be used, as the end of a sentence that starts with the cell."""


@dataclass(frozen=True)
class DecimalMark:
    """A file's decimal mark. Unless `certain`, the other mark is not taken to group thousands.

    One that the user `stated` is never overruled, neither by other cells nor to make a count whole.
    """

    mark: str = "."
    certain: bool = False
    stated: bool = False


def text_of(cell: object) -> str:
    """The cell as trimmed text; a whole number has no decimals and a missing value is empty."""
    if isinstance(cell, str):
        if not cell.isascii() or "\0" in cell:
            cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
        return " ".join(cell.split())
    if cell is None:
        return ""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.15g}"
    return str(cell)


def quoted(cell: object) -> str:
    """The cell as a message shows it."""
    text = text_of(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


@lru_cache(maxsize=4096)  # A label is keyed when it is merged, sorted and searched for.
def word_key(text: str) -> str:
    """The same for every way to type a label: Wound infection, WOund-infection."""
    # This form makes the full-width letters of East Asian keyboards plain.
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_SIGNS)
    return _NOT_IN_WORD_KEY.sub("", plain) or plain


def name_key(name: str) -> str:
    """A header without its case, spaces and punctuation, but for the sign of a percentage."""
    return _NOT_IN_KEY.sub("", name.casefold())


def readings(text: str) -> dict[str, float]:
    """The number that `text` spells under each decimal mark that can spell it."""
    if len(text) > _LONGEST_NUMBER:
        return {}
    if text.isascii() and text.isdigit():
        return dict.fromkeys(".,", float(text))
    if _ONLY_POINT.fullmatch(text):
        return {".": float(text)}
    text = text.translate(_ASCII_DIGITS)
    if _SPACED.fullmatch(text):
        text = re.sub("[ '’]", "", text)
    if re.fullmatch("[-+]?[0-9]+·[0-9]+", text):  # the Lancet's point, which groups no thousands
        return dict.fromkeys(".,", float(text.replace("·", ".")))
    found = {}
    for mark, other in (".,", ",."):
        digits = text.replace(other, "") if _GROUPED[mark].fullmatch(text) else text
        if other not in digits and _PLAIN.fullmatch(digits := digits.replace(mark, ".")):
            found[mark] = float(digits)
    return found


def looks_numeric(cell: object) -> bool:
    """Whether the cell was meant as a number, even one that cannot be used, such as 30% or 12*."""
    if not isinstance(cell, str):
        return isinstance(cell, Number)
    text = text_of(cell)
    return bool(readings(text) or (len(text) <= _LONGEST_NUMBER and _DECORATED.fullmatch(text)))


def infer_decimal(cells: Iterable[object], otherwise: DecimalMark) -> DecimalMark:
    """The decimal mark of the cells that only one mark can spell, such as 0,435 or 12.5."""
    if otherwise.stated:
        return otherwise
    votes = {".": 0, ",": 0}
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            marks = list(readings(text_of(cell)))
            if len(marks) == 1:
                votes[marks[0]] += 1
    if votes["."] == votes[","]:
        return otherwise
    mark = max(votes, key=votes.__getitem__)
    # One or two cells that overrule the separator may be labels, such as section 1.1.
    enough = mark == otherwise.mark or votes[mark] > 2
    return DecimalMark(mark, certain=enough and min(votes.values()) == 0)


def to_number(cell: object, decimal: DecimalMark) -> float:
    """The cell as a finite number, or NaN if it is missing."""
    if not isinstance(cell, Number):
        value = _spelled_number(text_of(cell), decimal)
    else:
        try:
            value = float(cell)  # type: ignore[arg-type]
        except (OverflowError, TypeError, ValueError):
            value = math.inf
    if math.isinf(value):
        raise CellError("is not a finite number")
    return value


def _spelled_number(text: str, decimal: DecimalMark) -> float:
    if text.casefold() in MISSING_NUMBERS:
        return math.nan
    found = readings(text)
    if not found:
        raise CellError(_why_not_a_number(text))
    if decimal.mark not in found:
        raise CellError(
            f"does not go with the decimal {_MARK_NAMES[decimal.mark]} of the other cells; "
            f"write all numbers one way, or give {mention('decimal')}"
        )
    if not decimal.certain and decimal.mark not in text and len(set(found.values())) > 1:
        raise CellError(
            f"could be {min(found.values(), key=abs):g} or {max(found.values(), key=abs):g}; "
            f"give {mention('decimal', 'point')} or {mention('decimal', 'comma')}"
        )
    return found[decimal.mark]


def _why_not_a_number(text: str) -> str:
    if text.endswith("%"):
        return "is a percentage; give a plain number, and for events the count of patients"
    if re.match(r"\d{4}-\d\d-\d\d|\d\d?-[A-Z][a-z]{2}$|[A-Z][a-z]{2}-\d\d$", text):
        return "is a date; a spreadsheet turns 3/12 into one unless the cell is formatted as text"
    return "is not a number"


def is_date(cell: object) -> bool:
    return isinstance(cell, date) or (isinstance(cell, str) and bool(_DATE.match(cell)))


def to_hours(cell: object) -> float | None:
    """A duration or a time of day, in hours; None for anything else."""
    if isinstance(cell, str) and (clock := _CLOCK.fullmatch(cell)):
        hours = int(clock[2]) + int(clock[3]) / 60 + float(clock[4]) / 3600
        return -hours if clock[1] else hours
    if isinstance(cell, time):
        cell = datetime.combine(_SPREADSHEET_EPOCH, cell, None)
    # A spreadsheet that shows 26 hours as 2:00 gives it as a time on the first day of 1900.
    if isinstance(cell, datetime) and cell.year <= 1900 and not cell.tzinfo:
        cell = cell - _SPREADSHEET_EPOCH if cell >= _SPREADSHEET_EPOCH else None
    return cell / timedelta(hours=1) if isinstance(cell, timedelta) else None


def without_annotation(text: str) -> str:
    """A count less the percentage or footnote mark that follows it."""
    return text if text[-1:].isdigit() else _ANNOTATION.sub("", text)


def count_decimal(cells: Iterable[object], decimal: DecimalMark) -> str | None:
    """The decimal mark, if it is one among these counts too and does not group thousands.

    It is if the user said so, or the counts are padded to three places (12.000), or one of them
    is a third of an arm that was shared out (16.667).
    """
    if decimal.stated:
        return decimal.mark
    texts = [t for t in map(text_of, cells) if t.casefold() not in MISSING_NUMBERS]
    if any(text.endswith((f"{decimal.mark}333", f"{decimal.mark}667")) for text in texts):
        return decimal.mark
    if decimal.mark == "," and not decimal.certain:
        return None
    if not all(text[-4:-3] == decimal.mark for text in texts):
        return None
    padded = all(text.endswith("000") for text in texts)
    return decimal.mark if padded or any(len(readings(text)) == 1 for text in texts) else None


def to_count(cell: object, mark: str | None = None) -> float:
    """The cell as a whole number, or NaN if it is missing.

    A count has no fraction, so 1,200 and 1.200 are both 1200 unless `mark` is a decimal mark.
    """
    found = readings(without_annotation(text_of(cell))) if isinstance(cell, str) else {}
    if found:
        value = found[mark] if mark in found else max(found.values(), key=abs)
    else:
        value = to_number(cell, DecimalMark())
    if value < 0:
        raise CellError("is negative; a count is 0 or more")
    if value > MAX_COUNT:
        raise CellError(f"is above the largest count, {MAX_COUNT:,}")
    if value % 1 > 0 and len(found) > 1:
        raise CellError("is not a whole number; if the mark is for thousands, leave it out")
    if value % 1 > 0:
        raise CellError("is not a whole number; give the count of patients, not a rate or share")
    return value
