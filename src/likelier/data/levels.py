"""Columns of levels: factors, and responses that are yes or no."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.cells import TRUTHS, listed, quoted, readings, text_of
from likelier.data.column import Column, first_seen
from likelier.data.options import Level


@dataclass(frozen=True, eq=False)
class YesNo:
    """Which rows had the event, and what the column calls the event and its absence."""

    values: Bools
    event: str
    other: str | None


@dataclass(frozen=True, eq=False)
class Factor:
    """Row i has level `levels[codes[i]]`.

    `values` are the cells behind the levels, which differ where a file labels its values.
    `where` names the file and column, for messages.
    """

    codes: Ints
    levels: tuple[str, ...]
    values: tuple[str, ...]
    where: str
    notes: tuple[Note, ...] = ()

    def tally(self) -> str:
        """The levels with their numbers of rows, for a message."""
        rows = np.bincount(self.codes, minlength=len(self.levels))
        return listed([f"{quoted(x)} ({n:,})" for x, n in zip(self.levels, rows, strict=True)])

    def search(self, level: Level) -> int | None:
        """The code of the level that a user named: by its label, else its value, else its sense.

        Where a file has 1 = No and 2 = Yes, the level 1 is No, although elsewhere 1 means yes.
        """
        text = text_of(level)
        if text in self.levels:
            return self.levels.index(text)
        for meaning, spellings in product((_spelling, _truth), (self.levels, self.values)):
            found = [code for code, name in enumerate(spellings) if meaning(name) == meaning(text)]
            if len(found) == 1:
                return found[0]
        return None

    def code_of(self, level: Level) -> int:
        code = self.search(level)
        if code is None:
            raise DataError(f"{self.where} has no level {quoted(level)}. It has {self.tally()}.")
        return code

    def yes_no(self, event: Level | None = None) -> YesNo:
        """The rows at the level `event`, which may be left out for 0/1, true/false and yes/no."""
        if event is None:
            return self._by_convention()
        self._at_most_two()
        if len(self.levels) == 1 and self.search(event) is None:
            return YesNo(np.zeros(len(self.codes), bool), text_of(event), self.levels[0])
        code = self.code_of(event)
        other = self.levels[1 - code] if len(self.levels) == 2 else None
        return YesNo(self.codes == code, self.levels[code], other)

    def _by_convention(self) -> YesNo:
        # A label outranks its code: a file may well hold 0 = Yes, 1 = No.
        labelled = any(level.casefold() in TRUTHS for level in self.levels)
        spellings = self.levels if labelled else self.values
        truths = [TRUTHS.get(spelling.casefold()) for spelling in spellings]
        if None in truths:
            self._at_most_two()
            raise DataError(
                f"{self.where} has the levels {self.tally()}. Say which is the event with --event."
            )
        names = dict(zip(truths, self.levels, strict=True))
        unseen = {"0": "1", "false": "true"}.get(names.get(False, "").casefold(), "yes")
        return YesNo(np.array(truths, bool)[self.codes], names.get(True, unseen), names.get(False))

    def _at_most_two(self) -> None:
        if len(self.levels) > 2:
            raise DataError(
                f"{self.where} has the levels {self.tally()}, but a yes/no response has two. "
                "Correct the stray ones, or leave them blank if they mean missing."
            )


def factor_of(column: Column, where: str, fold_case: bool = False) -> Factor:
    """The levels of a column that has no missing values.

    Words are one level in any case; short codes (Aa, AA) are only if `fold_case`.
    """
    cells, codes = column.distinct
    texts = column.words
    keys = [text.casefold() for text in texts] if fold_case else texts
    numbers = _numbers(column)
    if numbers is not None:
        keys = texts = _merge_spellings(texts, numbers)
    _, merged = first_seen(keys)
    firsts = np.unique(merged, return_index=True)[1].tolist()
    if numbers is not None:
        firsts.sort(key=numbers.__getitem__)
    elif not column.categorical and not column.value_labels:
        firsts.sort(key=lambda first: (texts[first].casefold(), texts[first]))
    rank = np.argsort(merged[firsts])
    levels = tuple(texts[first] for first in firsts)
    values = tuple(text_of(cells[first]) for first in firsts) if column.value_labels else levels
    return Factor(rank[merged][codes], levels, values, where, _case_notes(levels, where))


def _numbers(column: Column) -> list[float] | None:
    """The number in each distinct cell, if all are plain numbers."""
    if column.categorical or column.value_labels:
        return None
    numbers = []
    for found in map(readings, column.texts):
        numbers.append(found.get(column.decimal.mark, found.get(".", math.nan)))
        if math.isnan(numbers[-1]):
            return None
    return numbers


def _merge_spellings(texts: list[str], numbers: list[float]) -> list[str]:
    """1.0 and 1 are one level; 007 and 7, or sections 1.1 and 1.10, are not."""
    return [
        text_of(number) if number.is_integer() and not text.isdigit() else text
        for text, number in zip(texts, numbers, strict=True)
    ]


def _spelling(text: str) -> float | str:
    """The same for 1 and 1.0, and for a word in any case."""
    return readings(text).get(".", text.casefold())


def _truth(text: str) -> bool | str:
    """The same for 1, true and yes."""
    return TRUTHS.get(text.casefold(), text)


def _case_notes(levels: tuple[str, ...], where: str) -> tuple[Note, ...]:
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(level.casefold(), []).append(quoted(level))
    alike = [" and ".join(group) for group in spellings.values() if len(group) > 1]
    if not alike:
        return ()
    message = f"{where}: {listed(alike)} differ only in case, and count as different levels."
    return (Note("levels-differ-in-case", message),)
