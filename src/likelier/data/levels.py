"""Columns of levels: factors, and responses that are yes or no."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.values import Level
from likelier.core.words import listed
from likelier.data.cells import TRUTHS, quoted, readings, text_of, word_key
from likelier.data.column import Column, first_seen
from likelier.data.options import each_of, several

Levels = Level | Sequence[Level] | None
REST = "rest"

# The longest ordinal scales in common use, such as the WHO's from 0 to 10, have so many grades.
_MOST_GRADES = 11
# A minus sign counts only at the start or after < or >: elsewhere it is the dash of 40-79.
_NUMBER = re.compile(
    r"((?:(?<![^<=>])-)?(?:[1-9]\d{0,2}(?:,\d{3})+(?![\d,])|\d+(?:[.,]\d+)?|\.\d+))"
)
_BELOW = re.compile(r"(<=?|under|below|lessthan|upto|^-inf,)$")
_ABOVE = re.compile(r"(>=?|over|above|morethan|atleast)$")


@dataclass(frozen=True, eq=False)
class YesNo:
    """Which rows had the event, and what the column calls the event and its absence."""

    values: Bools
    event: str
    other: str | None
    notes: tuple[Note, ...] = ()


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

    def tally(self, chosen: Bools | None = None) -> str:
        """The levels, or those chosen, with their numbers of rows, for a message."""
        rows = np.bincount(self.codes, minlength=len(self.levels))
        codes = range(len(rows)) if chosen is None else np.flatnonzero(chosen).tolist()
        names = [quoted(level) if level else "blank" for level in self.levels]
        return listed([f"{names[code]} ({rows[code]:,})" for code in codes])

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

    def code_of(self, level: Level, option: str | None = None) -> int:
        code = self.search(level)
        if code is None:
            raise DataError(
                f"{self.where} has no level {quoted(level)}. It has {self.tally()}.",
                option=option,
                candidates=self.levels,
            )
        return code

    def yes_no(self, event: Levels = None, non_event: Levels = None) -> YesNo:
        """The rows at the levels `event`, which may be left out for 0/1, true/false and yes/no.

        One level may go unnamed, on either side. `non_event` names more, or is "rest" for all.
        A level that is blank is no event.
        """
        events, others = (self.named(levels) for levels in (event, non_event))
        rest = others == [REST] and self.search(REST) is None
        no = set() if rest else {self.code_of(level, "non_event") for level in others}
        no |= {code for code, level in enumerate(self.levels) if not level}
        unnamed = set(range(len(self.levels))) - no
        if len(events) == 1 and len(unnamed) < 2 and self.search(events[0]) is None:
            if unnamed and no:  # Beside a level that is no event, this one is the event, misspelt.
                self.code_of(events[0], "event")
            return self._split(set(), events[0])
        if not events:
            return self._by_convention(no, rest)
        yes = {self.code_of(level, "event") for level in events}
        if yes & no:
            both = listed([quoted(self.levels[code]) for code in sorted(yes & no)])
            raise OptionError(f"{mention('event')} and {mention('non_event')} both name {both}.")
        if not rest and len(unnamed - yes) > (0 if others else 1):
            raise self._too_many_levels(has_event=True)
        return self._split(yes)

    def are_all_events(self, event: Levels) -> bool:
        """Whether no level can stand for the absence of the event."""
        if events := self.named(event):
            return bool(self.levels) and {*map(self.search, events)} >= {*range(len(self.levels))}
        return len(self.levels) == 1 and TRUTHS.get(word_key(self.levels[0]), True)

    def named(self, levels: Levels) -> list[str]:
        """Commas part levels, unless the whole is one."""
        texts = [*map(text_of, each_of(levels))]
        return several(texts, [text for text in texts if self.search(text) is not None])

    def _by_convention(self, no: set[int], rest: bool) -> YesNo:
        # A label outranks its code: a file may well hold 0 = Yes, 1 = No.
        labelled = any(word_key(level) in TRUTHS for level in self.levels)
        spellings = enumerate(self.levels if labelled else self.values)
        truths = {code: TRUTHS.get(word_key(x)) for code, x in spellings if code not in no}
        yes = {code for code, truth in truths.items() if truth}
        is_named = any(self.levels[code] for code in no)
        if no and len(truths) == 1 and (is_named or False not in truths.values()):
            return self._split(set(truths))
        if None not in truths.values() or (rest and yes and not self._are_numbers()):
            seen = word_key(self.levels[-1])
            return self._split(yes, {"0": "1", "false": "true"}.get(seen, "yes"))
        if len(truths) > 2:
            raise self._too_many_levels(has_event=False)
        raise DataError(
            f"{self.where} has the levels {self.tally()}. "
            f"Say which is the event with {mention('event')}.",
            candidates=self.levels,
        )

    def _split(self, yes: set[int], unseen: str = "") -> YesNo:
        """The events are at the levels `yes`; if there are none, they would be called `unseen`."""
        is_event = np.isin(np.arange(len(self.levels)), list(yes))
        events, others = (
            [self.levels[code] or "blank" for code in np.flatnonzero(side)]
            for side in (is_event, ~is_event)
        )
        notes = self.notes
        if len(others) > 1 or "" in self.levels:
            message = f"{self.where}: counted as no event are {self.tally(~is_event)}."
            notes += (Note("non-events", message),)
        event, other = " or ".join(events) or unseen, " or ".join(others) or None
        return YesNo(is_event[self.codes], event, other, notes)

    def _are_numbers(self) -> bool:
        return all(readings(level) for level in self.levels if level)

    def _too_many_levels(self, has_event: bool) -> DataError:
        is_whole = all(level.isdigit() for level in self.levels if level)
        if self._are_numbers() and (len(self.levels) > _MOST_GRADES or not is_whole):
            return DataError(
                f"{self.where} is a measurement, with {len(self.levels):,} different values from "
                f"{self.levels[0]} to {self.levels[-1]}, and not a yes/no response. Give a column "
                "that says who had the event, such as whether this one passed a threshold."
            )
        name = "" if has_event else f"name the event with {mention('event')} and "
        return DataError(
            f"{self.where} has the levels {self.tally()}, but a yes/no response has two. "
            f"If they are all real, {name}give {mention('non_event', REST)} to count every other "
            f"level as no event; {mention('event')} can name several. If one means missing, "
            f"declare it with {mention('missing_codes')}; if it is misspelt, correct it.",
            candidates=self.levels,
        )


def factor_of(column: Column, where: str, fold_case: bool = False) -> Factor:
    """The levels of a column that has no missing values, each in its commonest spelling.

    Codes in which case matters (Aa, AA) are one level only if `fold_case`.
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
        firsts.sort(key=lambda first: level_order(texts[first]))
    rank = np.argsort(merged[firsts])
    levels = tuple(texts[first] for first in firsts)
    values = tuple(text_of(cells[first]) for first in firsts) if column.value_labels else levels
    return Factor(
        rank[merged][codes], levels, values, where, _spelling_notes(column, levels, where)
    )


def level_order(label: str) -> tuple[object, ...]:
    """Sorts words by the alphabet and bands by their numbers: <5, 5-9, 10-39, 40+, >40, unknown."""
    key = word_key(label).lstrip("([")
    start, *parts = _NUMBER.split(key)
    if not parts:
        return (unicodedata.normalize("NFKC", label).casefold(), (), label)
    side = -1 if _BELOW.search(start) else 1 if _ABOVE.search(start) else 0
    start = _ABOVE.sub("", _BELOW.sub("", start)) if side else start
    # In (5,10] the comma parts two numbers, and the first is all that the order needs.
    numbers = [_first_number(x, label[0] in "([") for x in parts[::2]]
    return (start, (numbers[0], side, *numbers[1:]), label)


def _first_number(text: str, is_interval: bool) -> float:
    found = readings(text.partition(",")[0] if is_interval else text)
    return found.get(".", found.get(",", math.inf))


def _numbers(column: Column) -> list[float] | None:
    """The number in each distinct cell, if all are plain numbers."""
    if column.categorical or column.value_labels:
        return None
    numbers = []
    for text in column.texts:
        found = readings(text) if text else {".": -math.inf}  # A flag's blanks come first.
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
    """The same for 1 and 1.0, and for a word however it is typed."""
    return readings(text).get(".", word_key(text))


def _truth(text: str) -> bool | str:
    """The same for 1, true and yes."""
    return TRUTHS.get(word_key(text), text)


def _spelling_notes(column: Column, levels: tuple[str, ...], where: str) -> tuple[Note, ...]:
    """Which spellings were taken for one level, and which were not."""
    notes = []
    pairs = zip(column.texts, column.words, strict=True)
    if read := [*dict.fromkeys(f"{quoted(a)} as {quoted(b)}" for a, b in pairs if a != b)]:
        notes.append(Note("levels-merged", f"{where}: read {listed(read, 5)}."))
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(level.casefold(), []).append(level)
    if alike := [" and ".join(map(quoted, x)) for x in spellings.values() if len(x) > 1]:
        message = f"{where}: {listed(alike)} differ only in case, and count as different levels."
        notes.append(Note("levels-differ-in-case", message))
    return tuple(notes)
