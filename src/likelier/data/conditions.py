"""Conditions on the rows of a table, as people type them: `Risk of bias = low and year >= 2010`.

A condition is cut at its joining words and signs. Each piece is then a column, a value, or a
formula's arithmetic, so nothing that is typed is ever run. As in SQL, a test of a missing value is
neither true nor false (Kleene's logic), which matters only where the other tests leave a row open.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, ModelError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.cells import MISSING_NUMBERS, CellError, quoted, readings, text_of, word_key
from likelier.data.column import Column, Faults, Parsed
from likelier.data.levels import Factor, factor_of
from likelier.data.table import DataTable
from likelier.data.totals import names_margin

# With 0 for false and these, "and" is the minimum, "or" the maximum, and "not" is one less it.
_OPEN, _TRUE = 0.5, 1.0
_MOST_CODES = 20  # as many as a message lists
_MOST_BRACKETS = 40  # deep, which is well within Python's limit on recursion

# The apostrophe of O'Brien opens nothing.
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]*"|'.*?'(?!\w)|`[^`]*`|[“„][^“”]*[“”]|‘.*?’(?!\w))""")
_ENDS_WORD = r"(?!\s*[=<>≤≥≠])"  # or else it is a column, such as OR
_OR = re.compile(rf"\|\|?|(?<=[^\s=<>≤≥≠])(?<!\band)\s+or\b{_ENDS_WORD}", re.IGNORECASE)
_AND = re.compile(rf"&&?|(?<=\S)\s+and\b{_ENDS_WORD}", re.IGNORECASE)
_NOT = re.compile(r"!(?!=)|not\b", re.IGNORECASE)
_SIGN = re.compile(r"[<>!=]=|<>|[<>=≤≥≠]|\s(?:not\s+in|in|is\s+not|is)\b|%in%", re.IGNORECASE)
_BRACKETED = re.compile(r"c?[(\[{](.*)[)\]}]", re.DOTALL)
_RANGE = re.compile(r"(\d[\d.,]*) ?[-–] ?(\d[\d.,]*)")
_SYNONYMS = {"==": "=", "is": "=", "<>": "!=", "≠": "!=", "is not": "!=", "≤": "<=", "≥": ">="}
_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_EXAMPLES = (
    "Write tests such as rob = low, year >= 2010, dose in (5, 10) or age is not missing, joined by "
    "and, or and not. Put a value that holds such words or signs in quotes."
)


@dataclass(frozen=True, eq=False)
class Selection:
    """What a condition says of each row of a table.

    `doubts` are the columns that it reads, with the rows in which each gave no answer, and
    `faults` the cells among those that are not just missing.
    """

    text: str
    table: DataTable
    truth: Floats
    doubts: dict[str, Bools]
    faults: dict[str, Faults]

    @classmethod
    def of(cls, table: DataTable, conditions: Sequence[str]) -> "Selection":
        """The rows that meet all the conditions."""
        if table.whole:  # The condition was written for all of it.
            order = np.argsort(table.whole.rows)  # a frame's index may be in any order
            others = table.whole.take(order[np.searchsorted(table.whole.rows[order], table.rows)])
            table = replace(table, columns={**others.columns, **table.columns})
        reader = _ConditionReader(table)
        truth = np.minimum.reduce([reader.read(text) for text in conditions])
        return cls(all_of(conditions), table, truth, reader.doubts, reader.faults)

    def kept(self, rows: Ints, missing: str | None, notes: list[Note]) -> Ints:
        """Those of the rows that meet it. `missing` is None where there is no such option."""
        if len(undecided := rows[self.truth[rows] == _OPEN]):
            notes.append(self._leave_out(undecided, missing))
        kept = rows[self.truth[rows] == _TRUE]
        if not len(kept):
            raise self._nothing_left(rows)
        message = f"Kept {len(kept):,} of {len(rows):,} rows, where {self.text}."
        methods = f"The analysis was restricted to the data in which {self.text}."
        notes.append(Note("where", message, methods=methods))
        return kept

    def settled_within(self, groups: Sequence[Ints]) -> "Selection":
        """Where one row of a group may speak for it, those left open follow the others."""
        truth = self.truth.copy()
        for rows in groups:
            said = set(truth[rows].tolist()) - {_OPEN}
            is_blank = not any(row in each for each in self.faults.values() for row in rows)
            if len(said) == 1 and is_blank:
                truth[rows] = said.pop()
        return replace(self, truth=truth)

    def _leave_out(self, rows: Ints, missing: str | None) -> Note:
        table = self.table
        for name, faults in self.faults.items():
            if own := {row: faults[row] for row in rows.tolist() if row in faults}:
                raise table.error(own, name, f"So it is not known whether {self.text}.")
        gaps = {name: rows[doubt[rows]] for name, doubt in self.doubts.items() if doubt[rows].any()}
        lacking = "; ".join(f"{quoted(name)} in {table.row_list(x)}" for name, x in gaps.items())
        if missing == "drop":
            return Note("rows-dropped", f"Left out, as the condition lacks a value: {lacking}.")
        name, text = next(iter(gaps)), _bracketed(self.text, True)
        drop = f" or {mention('missing', 'drop')}" if missing else ""
        raise DataError(
            f"{table.source}: it is not known whether {self.text}, for lack of {lacking}. Fill in "
            f"what is missing; or keep those rows with "
            f"{mention('where', f'{self.text} or {name} is missing')}; or leave them out with "
            f"{mention('where', f'{text} and {name} is not missing')}{drop}."
        )

    def _nothing_left(self, rows: Ints) -> "NothingSelected":
        table, held = self.table.take(rows), []
        levels: Sequence[str] = ()
        for name in self.doubts:
            values = table[name].numbers.values if table.is_numeric(name) else np.array([np.nan])
            if not np.isnan(values).all():
                held.append(
                    f"{quoted(name)} runs from {np.nanmin(values):g} to {np.nanmax(values):g}"
                )
            elif (factor := _levels(table, name)).levels:
                held.append(f"{quoted(name)} has {factor.tally()}")
                levels = levels or factor.levels
        return NothingSelected(
            f"{table.source}: {mention('where', self.text)} leaves none of the {len(rows):,} rows. "
            f"{'; '.join(held) or 'They have no values to test'}. Widen the condition.",
            candidates=levels,
        )


class NothingSelected(DataError):
    """No row meets a condition."""


def all_of(conditions: Sequence[str]) -> str:
    """Several conditions as one."""
    return " and ".join(_bracketed(text, len(conditions) > 1) for text in conditions)


def rows_where(
    table: DataTable, conditions: Sequence[str] | None, missing: str | None = None
) -> DataTable:
    """The rows that meet all the conditions, with a note of how many they are."""
    if not conditions:
        return table
    selection, notes = Selection.of(table, conditions), list[Note]()
    kept = table.take(selection.kept(np.arange(len(table)), missing, notes))
    for name in selection.doubts:
        # A margin is known by its sums, which no longer hold once some of its rows have gone.
        margins = kept[name].where(names_margin)
        if margins.any() and not margins.all():
            message = (
                f"The condition keeps {kept.row_list(np.flatnonzero(margins))}, where "
                f"{quoted(name)} is {quoted(kept[name].cell(int(margins.argmax())))}. If that is "
                "a total of other rows, leave it out too."
            )
            notes.append(Note("possible-total", message))
    return kept.noted(*notes)


class _ConditionReader:
    """Gives the truth of conditions in each row of a table, and remembers what it read."""

    def __init__(self, table: DataTable) -> None:
        self.table = table
        self.doubts: dict[str, Bools] = {}
        self.faults: dict[str, Faults] = {}
        self._whole = ""
        self._columns_read = 0
        several_words = sorted(filter(re.compile(r"\w\W").search, table.names), key=len)[::-1]
        self._headers = re.compile(
            rf"(?<![\w`])(?:{'|'.join(map(re.escape, several_words)) or '(?!)'})(?![\w`])",
            re.IGNORECASE,
        )

    def read(self, text: str) -> Floats:
        self._whole = text = text_of(text)
        return self._truth(text)

    def _truth(self, text: str) -> Floats:
        text = text.strip()
        for joint, join in ((_OR, np.maximum), (_AND, np.minimum)):
            if len(parts := self._split(text, joint)[::2]) > 1:
                return join.reduce([self._truth(part) for part in parts])
        outline = self._outline(text)
        if denial := _NOT.match(outline):
            rest, odd = text[denial.end() :].lstrip(), True
            while denial := _NOT.match(self._outline(rest)):
                rest, odd = rest[denial.end() :].lstrip(), not odd
            return _TRUE - self._truth(rest) if odd else self._truth(rest)
        if re.fullmatch(r"\(_*\)", outline):
            return self._truth(text[1:-1])
        if re.fullmatch(r"is\.na\(_*\)", outline):
            return self._among(text[6:-1], ["NA"])
        before = self._columns_read
        truth = self._test(text)
        if self._columns_read == before:  # every row would meet the 10 of "dose = 5 or 10"
            raise self._unreadable(f"{quoted(text)} names no column")
        return truth

    def _test(self, text: str) -> Floats:
        left, *rest = self._split(text, _SIGN)
        if not rest:
            numbers = self._numbers(left)
            return _decided(numbers != 0, np.isnan(numbers))
        signs = [_SYNONYMS.get(sign, sign) for sign in map(str.lower, map(text_of, rest[::2]))]
        if set(signs) <= _ORDERS.keys():  # which may be chained: 40 <= age < 65
            sides = self._comparable([left, *rest[1::2]])
            pairs = zip(signs, sides, sides[1:], strict=False)
            return np.minimum.reduce(
                [_decided(_ORDERS[s](a, b), np.isnan(a + b)) for s, a, b in pairs]
            )
        sign, right = signs[0], "".join(rest[1:]).strip()
        if sign in _ORDERS:
            raise self._unreadable(f"{quoted(text)} is several tests with nothing to join them")
        values = [right]
        if "in" in sign:
            inner = _BRACKETED.fullmatch(right)
            values = self._split(inner[1] if inner else right, re.compile("[,;]"))[::2]
        elif not self._column(left) and self._column(right):
            left, values = right, [left]
        truth = self._among(left, values)
        return _TRUE - truth if sign in ("!=", "not in") else truth

    def _among(self, left: str, values: list[str]) -> Floats:
        name = self._column(left)
        factor = _levels(self.table, name) if name and not self.table[name].is_numeric else None
        return np.maximum.reduce([self._equals(left, name, factor, x.strip()) for x in values])

    def _equals(self, left: str, name: str | None, factor: Factor | None, right: str) -> Floats:
        """A level comes before a column of the same name: `arm = control`."""
        if not right:
            raise self._unreadable(f"no value follows {quoted(left)}")
        value, other = _unquoted(right), self._column(right)
        is_measured = name is not None and factor is None and _is_measured(self.table[name])
        is_pair = (
            factor is None and other and _levels(self.table, name or other).search(value) is None
        )
        if name is None or is_pair or (is_measured and readings(value)):
            a, b = self._comparable([left, right], screened=False)
            return _decided(a == b, np.isnan(a + b))
        column = self.table[name]
        factor = factor or _levels(self.table, name)
        if column.is_numeric and not column.value_labels and readings(value):
            # The numbers are codes or doses, perhaps with a word such as placebo among them.
            numbers = replace(column, screened=False).numbers.values
            if (is_equal := numbers == self._numbers(right)).any():
                return _decided(is_equal, self._doubt(name, column.missing))
        if factor.search(value) is None:
            if value.casefold() in MISSING_NUMBERS | {"blank", "empty"}:
                self._doubt(name, np.zeros(len(column), bool))
                return column.missing.astype(float)
            if other:
                words = [np.array([*map(word_key, self.table.labels(x))]) for x in (name, other)]
                lacking = [self._doubt(x, self.table[x].missing) for x in (name, other)]
                return _decided(words[0] == words[1], lacking[0] | lacking[1])
            if column.holds_dates and _day(value):
                return self._equals(left, None, None, right)
            if column.is_numeric and (ends := _RANGE.fullmatch(value)):  # and not a subtraction
                raise self._unreadable(f"a range is written as {ends[1]} <= {name} <= {ends[2]}")
            if column.is_numeric and re.search(r"[-+*/^(]", value):
                return self._equals(left, None, None, right)
        is_level = np.zeros(len(column), bool)
        whole = self.table.whole
        if whole and name in whole and factor.search(value) is None:
            _levels(whole, name).code_of(value, "where")
        else:
            is_level[~column.missing] = factor.codes == factor.code_of(value, "where")
        return _decided(is_level, self._doubt(name, column.missing))

    def _comparable(self, sides: list[str], screened: bool = True) -> list[Floats]:
        """The numbers on each side of a sign. Dates go only with dates: not with 2020."""
        names = [self._column(side) for side in sides]
        dated = {
            self.table[name].holds_dates if name else bool(_day(_unquoted(side.strip())))
            for name, side in zip(names, sides, strict=True)
        }
        numbers = [self._numbers(side, screened) for side in sides]
        if len(dated) > 1:
            raise self._unreadable("a date is compared only with a date, written as 2024-03-01")
        return numbers

    def _numbers(self, text: str, screened: bool = True) -> Floats:
        """A column, a constant or arithmetic, in each row; NaN where it has no value."""
        text = text.strip()
        found = readings(_unquoted(text))
        if found or _day(_unquoted(text)):
            value = found.get(".", found.get(",")) if found else _day(_unquoted(text))
            return np.full(len(self.table), value, float)
        if name := self._column(text):
            return self._column_numbers(name, screened)
        if not text:
            raise self._unreadable("something is missing beside a sign or a joining word")
        if not re.search(r"[-+*/^(]", text):
            raise self._no_column(_unquoted(text))
        return self._arithmetic(text)

    def _column_numbers(self, name: str, screened: bool = True) -> Floats:
        """A test for equality takes a number such as 999 at its word, so is not `screened`."""
        column = self.table[name] if screened else replace(self.table[name], screened=False)
        parsed = column.parse(_cell_day) if column.holds_dates else column.numbers
        if parsed.faults and not (column.is_numeric or column.holds_dates):
            factor = _levels(self.table, name)
            raise DataError(
                f"{factor.where} holds words: {factor.tally()}. In {mention('where')}, test it "
                f"with =, != or in, as in {name} = {factor.levels[0]}.",
                candidates=factor.levels,
            )
        return self._admit(name, parsed)

    def _arithmetic(self, text: str) -> Floats:
        # Most conditions have none, and the parser is slow to import.
        from likelier.data.formula.syntax import parse_expression
        from likelier.data.formula.transforms import TermEvaluator

        try:
            node = parse_expression(self._headers.sub(r"`\g<0>`", text))
        except ModelError:
            raise self._no_column(text) from None
        for word in node.names():
            if word not in self.table:
                raise self._no_column(word)
        given = {name: self._column_numbers(name) for name in map(self.table.find, node.names())}
        values = TermEvaluator(self.table, np.ones(len(self.table)), given=given).unchecked(node)
        lacking = np.isnan(sum(given.values(), np.zeros(len(self.table))))
        if undefined := np.flatnonzero(np.isnan(values) & ~lacking).tolist():
            faults = self.faults.setdefault(next(iter(given), self.table.names[0]), {})
            faults |= dict.fromkeys(undefined, f"{node.text} is undefined")
        return np.where(lacking, np.nan, values)

    def _admit(self, name: str, parsed: Parsed) -> Floats:
        values = parsed.values.copy()
        values[list(parsed.faults)] = np.nan
        self.faults[name] = self.faults.get(name, {}) | parsed.faults
        self._doubt(name, np.isnan(values))
        return values

    def _doubt(self, name: str, rows: Bools) -> Bools:
        self._columns_read += 1
        self.doubts[name] = self.doubts.get(name, False) | rows
        return rows

    def _column(self, text: str) -> str | None:
        """Headers are matched without their signs, but a - b is not the column ab."""
        name = _unquoted(text.strip())
        if not name or name not in self.table or (readings(name) and "`" not in text):
            return None
        found = self.table.find(name)
        is_arithmetic = set(re.findall(r"[-+*/^]", name)) - set(found)
        return None if is_arithmetic else found

    def _outline(self, text: str) -> str:
        """The text with _ for each character in quotes, in brackets, or in a column's name."""
        for pattern in (_QUOTED, self._headers):
            text = pattern.sub(lambda found: "_" * len(found[0]), text)
        depth, characters = 0, []
        for character in text:
            depth -= character in ")]}"
            characters.append("_" if depth else character)
            depth += character in "([{"
            if not 0 <= depth <= _MOST_BRACKETS:
                break
        if depth:
            raise self._unreadable("its brackets do not match, or are nested too deeply")
        return "".join(characters)

    def _split(self, text: str, joint: re.Pattern[str]) -> list[str]:
        """The pieces, with the joints between them."""
        cuts = [at for found in joint.finditer(self._outline(text)) for at in found.span()]
        return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    def _no_column(self, name: str) -> DataError:
        return DataError(
            f"{mention('where', self._whole)}: {self.table.source} has no column {quoted(name)}. "
            f"{self.table.column_list()} {_EXAMPLES}",
            candidates=self.table.names,
        )

    def _unreadable(self, why: str) -> OptionError:
        return OptionError(f"{mention('where', self._whole)} cannot be read: {why}. {_EXAMPLES}")


def _decided(holds: Bools, is_open: Bools) -> Floats:
    return np.where(is_open, _OPEN, holds)


def _is_measured(column: Column) -> bool:
    """Whether it has so many numbers that to test for one which it lacks need be no slip."""
    return not column.value_labels and len(column.distinct[0]) > _MOST_CODES


def _levels(table: DataTable, name: str) -> Factor:
    """Of the rows that have a value."""
    column = table[name]
    return factor_of(column.take(np.flatnonzero(~column.missing)), table.where(name))


def _unquoted(text: str) -> str:
    return text[1:-1] if _QUOTED.fullmatch(text) else text


def _bracketed(text: str, if_needed: bool) -> str:
    return f"({text_of(text)})" if if_needed and _OR.search(text) else text_of(text)


def _day(text: str) -> int | None:
    """The number of a date that is written year first, which alone cannot be misread."""
    with suppress(ValueError):
        return date.fromisoformat(text[:10]).toordinal() if text[4:5] == "-" else None
    return None


def _cell_day(cell: object) -> float:
    text = text_of(cell)
    if text.casefold() in MISSING_NUMBERS:
        return np.nan
    if day := _day(text):
        return day
    raise CellError("is not a date with the year first, such as 2024-03-01")
