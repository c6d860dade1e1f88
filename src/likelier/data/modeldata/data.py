"""The data of a model, from any number of files, frames and dicts."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.values import as_list
from likelier.data.cells import quoted
from likelier.data.column import widened
from likelier.data.conditions import rows_where
from likelier.data.formats.reticulate import as_r_meant, called_from_r
from likelier.data.missing_codes import MissingCodes, numbers_among
from likelier.data.modeldata.dumps import Variables, is_dump, parse_dump
from likelier.data.options import TableOptions
from likelier.data.reading import TableReader
from likelier.data.table import DataTable
from likelier.data.text import File, is_file, read_bytes, source_name

ROW_COUNT = "N"
_JSON = re.compile(r"\s*(\{|\[\s*[-\d\[\]{])")
# R's jsonlite writes these as strings.
_SPELT = {"NA": np.nan, "NaN": np.nan, "Inf": np.inf, "-Inf": -np.inf}
# Arrays and initial values are a programmer's, who writes NA for what is missing.
_AS_GIVEN = TableReader(missing_codes=MissingCodes(complete=True))
_NUMBERS_ONLY = "A model takes only numbers: code outcomes as 0 and 1, and groups as 1, 2, 3..."
_FROM_R = "A model takes only numbers. For a factor, or for groups, give as.integer(factor(x))."


@dataclass(frozen=True, eq=False)
class _Variables:
    """Named values, and what messages call the place that they came from."""

    source: str
    values: Mapping[str, Any]
    notes: tuple[Note, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.values)


_Part = _Variables | DataTable


class ModelData(Mapping[str, Floats]):
    """Arrays by name. Each is converted when first asked for, so unused text does no harm.

    `N` is the number of rows of a table unless something else gives it; it is then in `implied`.
    """

    def __init__(self, parts: list[_Part], missing_codes: MissingCodes | None = None) -> None:
        self._missing_codes = missing_codes or MissingCodes()
        self._parts: dict[str, _Part] = {}
        self._arrays: dict[str, Floats] = {}
        for part in parts:
            for name in part.names:
                if name in self._parts:
                    raise DataError(
                        f"{quoted(name)} is given twice: in {self._parts[name].source}, "
                        f"and again in {part.source}. Keep one."
                    )
                self._parts[name] = part
        self._missing_codes.check_names(self._parts, "the data")
        tables = [part for part in parts if isinstance(part, DataTable)]
        self.notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
        self.implied: frozenset[str] = frozenset()
        if ROW_COUNT not in self._parts and len({len(table) for table in tables}) == 1:
            self._parts[ROW_COUNT] = _Variables(tables[0].source, {ROW_COUNT: len(tables[0])})
            self.implied = frozenset({ROW_COUNT})

    def __getitem__(self, name: str) -> Floats:
        if name not in self._arrays:
            part = self._parts[name]
            if isinstance(part, DataTable):
                array = _column_values(part, name)
            elif (array := _to_array(part.values[name], name, part.source)).size > 1:
                # A lone number is a size or a constant, and no observation.
                array[np.isin(array, numbers_among(self._missing_codes.of(name)))] = np.nan
            self._arrays[name] = array
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def updated(self, later: "ModelData") -> "ModelData":
        """With the later values in place of any of the same names."""
        both, fresh = ModelData([]), set(later) - (later.implied & set(self) - self.implied)
        both._parts = self._parts | {name: later._parts[name] for name in later if name in fresh}
        both.notes = (*self.notes, *later.notes)
        both.implied = (self.implied - fresh) | (later.implied & fresh)
        return both

    def source(self, name: str) -> str:
        return self._parts[name].source

    def hint(self, names: Collection[str]) -> str:
        """What to add when one number was expected of an expression with these names."""
        part = self._parts.get(ROW_COUNT)
        if ROW_COUNT not in names or not isinstance(part, DataTable):
            return ""
        return (
            f"{part.source} has a column called {ROW_COUNT}, which has replaced the number of "
            f"rows. Rename the column, or write length({ROW_COUNT}) for the number of rows."
        )

    def origin(self, name: str, element: int = 0) -> str:
        """Where an element was read, such as "trial.csv, row 7"."""
        part = self._parts[name]
        if name in self.implied:
            return f"the number of rows of {part.source}"
        return (
            f"{part.source}, row {part.rows[element]}"
            if isinstance(part, DataTable)
            else part.source
        )


def read_model_data(source: Any, **options: Any) -> ModelData:
    """Read a dict, a data frame or a file, or merge a list of them.

    A file may be JSON, an R dump, a WinBUGS list or table, or any table that `read_table` takes.
    The keywords are those of `TableOptions`.
    """
    asked = TableOptions(**options)
    if isinstance(source, ModelData):
        asked.refuse(["where"], "cannot apply to data that have been read already.")
        return source
    reader = TableReader.of(asked)
    parts = [part for item in as_list(source) for part in _parts(item, reader)]
    parts = _as_table_if_records(parts, reader)
    return ModelData(_selected(parts, asked.where) if asked.where else parts, reader.missing_codes)


def _selected(parts: list[_Part], conditions: Sequence[str]) -> list[_Part]:
    """With rows chosen from the one table. Nothing else would lose the same rows."""
    tables = [part for part in parts if isinstance(part, DataTable)]
    if len(tables) != 1:
        raise OptionError(
            f"{mention('where')} chooses among the rows of one table, such as a CSV file or a data "
            f"frame, and these data have {len(tables) or 'none'}."
        )
    whole = tables[0]
    kept = rows_where(whole, conditions)
    for part in (part for part in parts if isinstance(part, _Variables) and len(kept) < len(whole)):
        for name, value in part.values.items():
            is_count = name == ROW_COUNT and np.array_equal(np.ravel(value), [len(whole)])
            if is_count or (
                isinstance(value, Sized)
                and getattr(value, "ndim", True)
                and len(value) == len(whole)
            ):
                raise DataError(
                    f"{quoted(name)} in {part.source} seems to go with all {len(whole):,} rows of "
                    f"{whole.source}, of which {mention('where')} keeps {len(kept):,}. "
                    + ("Leave it out: rows are counted." if is_count else "Make it a column.")
                )
    return [kept if part is whole else part for part in parts]


def read_inits(source: Any) -> list[dict[str, Floats]]:
    """Initial values: a set for each chain, or one set for all of them.

    Each dict, each list in a file and each row of a table is a set. JAGS's `.RNG.name` and
    `.RNG.state` describe its own generators, so they are left out.
    """
    if callable(source):
        raise OptionError(f"{mention('inits')} takes no function: give a list of what it returns.")
    sets: list[dict[str, Floats]] = []
    for part in (part for item in as_list(source) for part in _parts(item, _AS_GIVEN)):
        data = ModelData([part])
        names = [name for name in part.names if name not in (".RNG.name", ".RNG.state")]
        if isinstance(part, DataTable):
            sets += [{name: data[name][[row]] for name in names} for row in range(len(part))]
        else:
            sets.append({name: data[name] for name in names})
    return sets


def _parts(source: Any, reader: TableReader) -> list[_Part]:
    if source is None:
        return []
    if is_file(source):
        return _in_file(source, reader)
    if isinstance(source, Mapping):
        return [_Variables("the data", {str(name): value for name, value in source.items()})]
    return [reader.read(source)]


def _in_file(file: File, reader: TableReader) -> list[_Part]:
    """A plain table, or the sets of variables in JSON, an R dump or a WinBUGS file.

    The contents say which it is. A suffix counts too, so that a faulty file gets the right message.
    """
    name = source_name(file)
    suffix = PurePath(name).suffix.lower()
    content = reader.table_or_text(read_bytes(file), name)
    if not isinstance(content, DataTable):
        text, notes = content
        if suffix not in (".csv", ".tsv") and text.strip():
            if suffix == ".json" or _JSON.match(text):
                return [_Variables(name, each, notes) for each in _parse_json(text, name)]
            if suffix == ".r" or is_dump(text):
                return [_Variables(name, each, notes) for each in parse_dump(text, name)]
        content = reader.table_in(content, name)
    return [_noting_empty_rows(reader.interpreted(content))]


def _as_table_if_records(parts: list[_Part], reader: TableReader) -> list[_Part]:
    """`[{"y": 1, "x": 0.5}, {"y": 0, "x": 2}]` is a table, written a row at a time."""
    by_source: dict[str, list[_Variables]] = {}
    for part in parts:
        if isinstance(part, _Variables):
            by_source.setdefault(part.source, []).append(part)
    for source, rows in by_source.items():
        repeats = len(rows) > 1 and not set(rows[0].names).isdisjoint(rows[1].names)
        cells = (cell for row in rows for cell in row.values.values())
        if repeats and all(cell is None or np.isscalar(cell) for cell in cells):
            table = replace(reader.read([row.values for row in rows]), source=source)
            parts = [table, *(part for part in parts if part.source != source)]
    return parts


def _noting_empty_rows(table: DataTable) -> DataTable:
    """A model refers to rows by their place, so even an empty one must not go unremarked."""
    skips = np.flatnonzero(np.diff(table.rows) > 1)
    if not len(skips):
        return table
    message = (
        f"{table.source}: left out the rows without data that follow {table.row_list(skips)}, so "
        "later rows move up. To keep a row whose values are all missing, write NA in it."
    )
    return table.noted(Note("empty-rows", message))


def _parse_json(text: str, name: str) -> list[Variables]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Variables:
        variables = dict(pairs)
        if len(variables) < len(pairs):
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise DataError(f"{name} gives {quoted(repeated)} twice. Keep one.")
        return variables

    try:
        content = json.loads(text, object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Names need double quotes, a missing value is null, and no comma ends a list."
        ) from None
    except RecursionError:
        raise DataError(f"{name} nests its lists too deeply to be data.") from None
    sets = content if isinstance(content, list) else [content]
    if not sets or not all(isinstance(variables, dict) for variables in sets):
        raise DataError(f'{name} must give each value a name, as in {{"N": 3, "y": [0, 1, 1]}}.')
    return sets


def _to_array(value: Any, name: str, source: str) -> Floats:
    """A copy with at least one dimension. A data frame becomes a matrix, as in rjags."""
    value = as_r_meant(name, value)
    if hasattr(value, "columns"):
        table = _AS_GIVEN.read(value)
        names = table.names[len(table.names) - len(value.columns) :]  # without a pandas index
        return np.column_stack([_column_values(table, column) for column in names])
    is_series = hasattr(value, "dtype") and not isinstance(value, np.ndarray | np.generic)
    if is_series and not _is_plain(value.dtype) and len(value):
        return _column_values(_AS_GIVEN.read({name: value}), name)
    if isinstance(value, np.ma.MaskedArray):
        value = value.tolist()
    try:
        array = np.atleast_1d(np.asarray(value))
    except ValueError:
        raise DataError(
            f"In {source}, the rows of {quoted(name)} differ in length. "
            "Fill the short ones with missing values (null in JSON, None in Python)."
        ) from None
    if array.dtype.kind in "biuf":
        return widened(array).copy() if array.dtype.itemsize < 8 else array.astype(float)
    cells = np.atleast_1d(np.asarray(value, dtype=object))
    numbers = [_number(cell) for cell in cells.ravel().tolist()]
    if None in numbers:
        index = np.unravel_index(numbers.index(None), cells.shape)
        where = f"{name}[{','.join(str(k + 1) for k in index)}]" if cells.size > 1 else name
        advice = _FROM_R if called_from_r() else _NUMBERS_ONLY
        raise DataError(f"In {source}, {where} is {_kind(cells[index])}. {advice}")
    return np.array(numbers, dtype=float).reshape(cells.shape)


def _column_values(table: DataTable, name: str) -> Floats:
    """A column's numbers. Named levels of a categorical count from 1, as a factor's do in rjags.

    Levels that are numbers or yes/no keep their values: a 0/1 predictor must not turn into 1/2.
    """
    column = table[name]
    if column.categorical and column.codes is not None and column.numbers.faults:
        return np.where(column.missing, np.nan, column.codes + 1.0)
    try:
        return table.numbers(name, allow_missing=True).copy()
    except DataError as error:
        if error.option:
            raise
        raise DataError(f"{error.message}\n{_NUMBERS_ONLY}") from None


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _number(cell: Any) -> float | None:
    if cell is None or type(cell).__name__ == "NAType":
        return np.nan
    if isinstance(cell, str):
        return _SPELT.get(cell)
    try:
        return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else None
    except OverflowError:
        return np.inf if cell > 0 else -np.inf


def _kind(cell: Any) -> str:
    if isinstance(cell, str):
        return f"the text {quoted(cell)}"
    return "a list of named values" if hasattr(cell, "items") else f"a {type(cell).__name__}"
