"""R's literal values, as `dump` and `dput` write them.

Nothing is run: of R's functions, only the constructors listed here are known.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.data import limits

_BLANK = re.compile(r"(?:[\s;]+|#[^\n]*)*+")
_NEXT_WORD = re.compile(r"[\w.]{1,30}|.", re.DOTALL)
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*'|`[^`\n]*`|[“‘][^”’\n]*[”’]"""
NAME = rf"(?:[^\W\d]|\.(?!\d))[\w.]*+|{_QUOTED}"

_STRING = re.compile(_QUOTED)
_TAG = re.compile(rf"({NAME})\s*=")
_CALL = re.compile(r"([A-Za-z][\w.]*+)\s*\(")
_NUMBER = re.compile(
    r"([-+−]?)\s*(?:((?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)L?"
    r"|(NA_real_|NA_integer_|NA_character_|NA|NaN|Inf|TRUE|FALSE|T|F))(?![\w.])"
)
_WORDS = {"Inf": math.inf, "TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0}
_PLAIN_VECTOR = re.compile(r"c\(([-+0-9.eE,\sNAL]++)\)")
_WHOLE_SUFFIX = re.compile(r"L(?=\s*(?:,|$))")
_CASTS = {"as.numeric", "as.double", "as.vector", "as.integer"}
_EMPTY = {"integer", "numeric", "double", "logical"}


class Scanner:
    """Reads by regular expression, passing over spaces and comments."""

    def __init__(self, text: str, name: str) -> None:
        self.text = re.sub(r"\r\n?", "\n", text)
        self.name = name
        self.position = 0
        self._skip()

    @property
    def finished(self) -> bool:
        return self.position == len(self.text)

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.position)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.move_to(match.end())
        return match

    def accept(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.position)
        if found:
            self.move_to(self.position + len(literal))
        return found

    def move_to(self, position: int) -> None:
        self.position = position
        self._skip()

    def error(self, message: str, position: int | None = None) -> DataError:
        line = self.text.count("\n", 0, self.position if position is None else position) + 1
        return DataError(f"{self.name}, line {line}: {message}")

    def expected(self, what: str) -> DataError:
        word = self.peek(_NEXT_WORD)
        return self.error(f"expected {what}, but {f'found {word[0]!r}' if word else 'it ends'}.")

    def _skip(self) -> None:
        if blank := self.peek(_BLANK):
            self.position = blank.end()


@dataclass(frozen=True)
class RList:
    """`list(...)`, as pairs of a name (empty if none was given) and a value."""

    items: list[tuple[str, Any]]


@dataclass(frozen=True)
class _Argument:
    tag: str
    value: Any
    span: tuple[int, int]


class RReader:
    """Reads one value at a time: an array, a string, a list of strings, an `RList` or None."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.in_winbugs_list = False
        self._elements = 0

    def value(self, depth: int = 0) -> Any:
        scanner = self.scanner
        remedy = "Save each variable as a plain vector or array."
        limits.check_limit(scanner.name, depth, limits.MAX_DATA_NESTING, "nested brackets", remedy)
        if (vector := self._plain_vector()) is not None:
            return vector
        if call := scanner.take(_CALL):
            arguments = self._arguments(depth + 1)
            try:
                return self._construct(call[1], arguments)
            except _RefusedError as error:
                raise scanner.error(f"{call[1]}(...) {error}", call.start()) from None
        if string := scanner.take(_STRING):
            return string[0][1:-1]
        if scanner.accept("NULL"):
            return None
        first = self._number()
        return self._run(first, self._number()) if scanner.accept(":") else np.array([first])

    def _plain_vector(self) -> Floats | None:
        """A `c(...)` of bare numbers in one step: nearly all of a large file."""
        match = self.scanner.peek(_PLAIN_VECTOR)
        if not match:
            return None
        cells = _WHOLE_SUFFIX.sub("", match[1]).replace("NA", "nan").split(",")
        try:
            vector = np.array(cells, dtype=float)
        except ValueError:
            return None  # the slow path will say where the fault is
        self.scanner.move_to(match.end())
        return vector

    def _number(self) -> float:
        match = self.scanner.take(_NUMBER)
        if not match:
            raise self.scanner.expected("a number, NA, c(...) or structure(...)")
        sign, digits, word = match.groups()
        size = float(digits) if digits else _WORDS.get(word, math.nan)
        return -size if sign in ("-", "−") else size

    def _run(self, first: float, last: float) -> Floats:
        if not math.isfinite(last - first):
            raise self.scanner.error("both ends of a:b must be finite numbers.")
        count = self._allow(int(abs(last - first)) + 1)
        return first + math.copysign(1, last - first) * np.arange(count, dtype=float)

    def _allow(self, count: int) -> int:
        """A few characters can ask for a huge array, so such arrays are counted first."""
        self._elements += count
        remedy = "Keep only what the model uses."
        limits.check_limit(
            self.scanner.name, self._elements, limits.MAX_ARRAY_ELEMENTS, "values", remedy
        )
        return count

    def _arguments(self, depth: int) -> list[_Argument]:
        scanner, arguments = self.scanner, []
        while not scanner.accept(")"):
            tag = scanner.take(_TAG)
            start = scanner.position
            value = self.value(depth)
            arguments.append(
                _Argument(unquoted(tag[1]) if tag else "", value, (start, scanner.position))
            )
            if not scanner.accept(",") and not scanner.text.startswith(")", scanner.position):
                raise scanner.expected("a comma or )")
        return arguments

    def _construct(self, function: str, arguments: list[_Argument]) -> Any:
        values = [argument.value for argument in arguments]
        if function == "list":
            return RList([(argument.tag, argument.value) for argument in arguments])
        if function == "c":
            if any(isinstance(value, str | list) for value in values):
                return values
            return np.concatenate([[], *(_vector(value) for value in values if value is not None)])
        if function == "structure":
            return self._structure(arguments)
        if function in _CASTS:
            vector = _vector(*_bind(arguments, "x"))
            return np.trunc(vector) if function == "as.integer" else vector
        if function in _EMPTY:
            return np.zeros(self._allow(_count(*_bind(arguments, "length"))))
        if function == "rep":
            return self._repeat(*_bind(arguments, "x", "times", "each"))
        if function == "matrix":
            return self._matrix(*_bind(arguments, "data", "nrow", "ncol", "byrow", "dimnames")[:4])
        if function == "array":
            data, extents, _ = _bind(arguments, "data", "dim", "dimnames")
            return self._shaped(_vector(data), _extents(extents), "F", spread=True)
        raise _RefusedError("is R code, which is not run. In R, save the values with dump().")

    def _structure(self, arguments: list[_Argument]) -> Any:
        tagged = {argument.tag: argument for argument in reversed(arguments)}
        data = tagged.get(".Data") or tagged.get("")
        extents = tagged.get(".Dim") or tagged.get("dim")
        if data is None:
            raise _RefusedError("has no values.")
        if isinstance(data.value, RList):
            names = tagged.get(".Names") or tagged.get("names")
            return _named(data.value, names.value) if names else data.value
        if extents is None or isinstance(data.value, str | list):
            return data.value
        # R's dput also writes list(...), but by columns. It never writes .Data, and it marks the
        # extents as integers, which WinBUGS cannot read.
        from_r = data.tag != ".Data" and (
            extents.tag == "dim" or re.search("[L:]", self.scanner.text[slice(*extents.span)])
        )
        order = "C" if self.in_winbugs_list and not from_r else "F"
        return self._shaped(_vector(data.value), _extents(extents.value), order)

    def _repeat(self, values: Any, times: Any, each: Any) -> Floats:
        vector = _vector(values)
        if each is not None:
            self._allow(max(len(vector), 1) * _count(each))
            vector = np.repeat(vector, _count(each))
        counts = (1,) if times is None else _counts(times)
        if len(counts) not in (1, len(vector)):
            raise _RefusedError("needs one count, or one for each value.")
        self._allow(sum(counts) * (max(len(vector), 1) if len(counts) == 1 else 1))
        return np.tile(vector, counts[0]) if len(counts) == 1 else np.repeat(vector, counts)

    def _matrix(self, data: Any, nrow: Any, ncol: Any, byrow: Any) -> Floats:
        vector = _vector(data)
        columns = 1 if ncol is None else _count(ncol)
        rows = len(vector) // max(columns, 1) if nrow is None else _count(nrow)
        columns = len(vector) // max(rows, 1) if ncol is None else columns
        order = "C" if byrow is not None and _count(byrow) else "F"
        return self._shaped(vector, (rows, columns), order, spread=True)

    def _shaped(
        self, vector: Floats, extents: tuple[int, ...], order: Any, spread: bool = False
    ) -> Floats:
        self._allow(math.prod(max(extent, 1) for extent in extents))
        if spread and len(vector) == 1:
            return np.full(extents, vector[0])
        if len(vector) != math.prod(extents):
            raise _RefusedError(
                f"has {len(vector):,} values, but its dimensions, "
                f"{' x '.join(map(str, extents))}, need {math.prod(extents):,}."
            )
        return vector.reshape(extents, order=order)


class _RefusedError(Exception):
    """What is wrong with a call; the reader adds the function's name and the line."""


def unquoted(name: str) -> str:
    return name[1:-1] if _STRING.match(name) else name


def _bind(arguments: list[_Argument], *parameters: str) -> list[Any]:
    """Match arguments to parameters as R does: by name, then by position."""
    bound = {argument.tag: argument.value for argument in arguments if argument.tag}
    free = [parameter for parameter in parameters if parameter not in bound]
    untagged = [argument.value for argument in arguments if not argument.tag]
    if set(bound) - set(parameters) or len(untagged) > len(free):
        raise _RefusedError(f"can be read only with the arguments {', '.join(parameters)}.")
    bound |= dict(zip(free, untagged, strict=False))
    return [bound.get(parameter) for parameter in parameters]


def _named(items: RList, names: Any) -> RList:
    names = names if isinstance(names, list) else [names]
    if len(names) != len(items.items) or not all(isinstance(name, str) for name in names):
        raise _RefusedError("needs one name for each item.")
    return RList([(name, value) for name, (_, value) in zip(names, items.items, strict=True)])


def _vector(value: Any) -> Floats:
    if not isinstance(value, np.ndarray):
        raise _RefusedError("needs numbers.")
    return value.ravel(order="F")


def _counts(value: Any) -> tuple[int, ...]:
    vector = _vector(value)
    if not (np.isfinite(vector) & (vector >= 0) & (vector == np.floor(vector))).all():
        raise _RefusedError("needs sizes that are whole numbers, 0 or more.")
    return tuple(int(count) for count in vector)


def _count(value: Any) -> int:
    if len(_vector(value)) != 1:
        raise _RefusedError("needs a single number as its size.")
    return _counts(value)[0]


def _extents(value: Any) -> tuple[int, ...]:
    if not 1 <= len(_vector(value)) <= limits.MAX_DATA_NESTING:
        raise _RefusedError(f"needs from 1 to {limits.MAX_DATA_NESTING} dimensions.")
    return _counts(value)
