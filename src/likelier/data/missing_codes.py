"""Numbers that stand for a missing value, such as an age of 999: declared, or suspected."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import name_key, quoted, readings, text_of, word_key
from likelier.data.options import each_of

# Codebooks fill a field with nines for "missing", and keep 7s, 8s, 97 and 98 for "refused" and
# "does not apply".
_NINES = {10.0**digits - less for digits in range(1, 10) for less in (1, 0.1, 0.01)} - {9.9, 9.99}
_OTHERS = {float(d * n) for d in "78" for n in range(1, 10)} | {
    10.0**digits - less for digits in range(2, 10) for less in (2, 3)
}
_USUAL = _NINES | _OTHERS | {-code for code in _NINES | _OTHERS} | {-1.0}
# Fewer rows than this say little about a variable's range.
_ENOUGH_ROWS = 10
# With few rows, or among counts of patients, which vary widely, a code is so many times the rest.
_MANY_TIMES = 5
# It lets 9 be a code on a scale of 1 to 5, but not 99 among saturations of 94 to 96.
_CLEAR_OF_THE_REST = 1.75


@dataclass(frozen=True)
class MissingCodes:
    """What the user declared: pairs of a column (or "" for all) and a code.

    `complete` says that there are no others, so that a usual code is to be taken at its word.
    """

    codes: tuple[tuple[str, str], ...] = ()
    complete: bool = False

    @classmethod
    def parse(cls, given: Any) -> "MissingCodes | None":
        """From one or several of 999, "unknown", "age=999", "-9,-8" and "none"."""
        pairs = []
        for item in each_of(given):
            name, _, codes = text_of(item).rpartition("=")
            pairs += [(name.strip(), code.strip()) for code in codes.split(",") if code.strip()]
        declared = tuple(pair for pair in pairs if pair != ("", "none"))
        return cls(declared, complete=len(declared) < len(pairs)) if pairs else None

    def of(self, name: str) -> list[str]:
        """The codes that hold in a column."""
        return [
            code for where, code in self.codes if not where or name_key(where) == name_key(name)
        ]

    def check_names(self, names: Collection[str], source: str) -> None:
        known = set(map(name_key, names))
        for name, _ in self.codes:
            if name and name_key(name) not in known:
                raise OptionError(
                    f"{mention('missing_codes')} names {quoted(name)}, which is not in {source}. "
                    f"There are {listed([*map(quoted, names)], 60)}."
                )


def numbers_among(codes: Iterable[str]) -> list[float]:
    return [key for key in map(code_key, codes) if isinstance(key, float)]


def code_key(cell: object, mark: str = ".") -> float | str:
    """The same for a code and every spelling of it: 999 and 999.0, or Unknown and unknown."""
    text = text_of(cell)
    return readings(text).get(mark if isinstance(cell, str) else ".", word_key(text))


def suspected_codes(values: Floats, counts: bool = False) -> dict[float, str]:
    """The usual codes that lie far outside the other values, each with what to say of it."""
    ends = (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else ()
    if _USUAL.isdisjoint(ends):
        return {}
    distinct, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    below = len([*takewhile(lambda x: x < 0 and x in _USUAL, distinct)])
    above = len([*takewhile(lambda x: x > 0 and x in _USUAL, distinct[::-1])])
    inner = slice(below, len(distinct) - above)
    rest = distinct[inner]
    if not len(rest):
        return {}
    few = counts or rows[inner].sum() < _ENOUGH_ROWS
    outer = [*range(inner.start), *range(inner.stop, len(distinct))]
    apart = [
        distinct[i]
        for i in outer
        if (_dwarfs(distinct[i], rest) if few else _stands_apart(distinct[i], rows[i], rest))
    ]
    if not apart:
        return {}
    # Beside one code, others are likely: 7 for "refused" comes with 9 for "not known".
    codes = [float(x) for x in distinct[outer] if x in apart or _is_clear_of(x, rest)]
    real = distinct[~np.isin(distinct, codes)]
    advice = mention("missing_codes", ",".join(map(text_of, codes)))
    complaint = (
        f"lies far from the other values ({real[0]:g} to {real[-1]:g}), as a code for a missing "
        f"value would. If it is one, give {advice}; "
        f"if it is real, {mention('missing_codes', 'none')}"
    )
    return dict.fromkeys(codes, complaint)


def _is_clear_of(code: float, rest: Floats) -> bool:
    return abs(code) >= _CLEAR_OF_THE_REST * np.abs(rest).max()


def _dwarfs(code: float, rest: Floats) -> bool:
    return (code > 100 or code < -90) and abs(code) > _MANY_TIMES * np.abs(rest).max()


def _stands_apart(code: float, rows: int, rest: Floats) -> bool:
    """Whether a code that fills so many rows is too far from the `rest` to be their tail."""
    if len(rest) < 2:  # Two values are a yes and a no, such as -1 and 1.
        return _dwarfs(code, rest)
    gap, width = max(code - rest[-1], rest[0] - code), rest[-1] - rest[0]
    if code < 0 <= rest[0]:
        # Nothing else is negative. Only -1 is likely to be the next step down a scale.
        return code < -1 or gap >= _MANY_TIMES * np.median(np.diff(rest))
    if not _is_clear_of(code, rest) or abs(code) in (1, 7, 8):
        return False
    if abs(code) < 10 and len(rest) < _ENOUGH_ROWS and (np.diff(rest) != 1).any():
        return False  # Doses of 1, 3 and 9 are not the codes of a few answers.
    if rows > 1 or abs(code) > 100:
        return gap >= width
    # A skewed variable often ends in a lone 9 or 88.
    return abs(code) in _NINES and gap >= 2 * width
