"""A value as the user gave it, to an array of numbers with NaN where it is missing."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.data.cells import quoted
from likelier.data.reading import read_table
from likelier.data.table import Table

# R's jsonlite writes these as strings.
_SPELT = {"NA": np.nan, "NaN": np.nan, "Inf": np.inf, "-Inf": -np.inf}
_NUMBERS_ONLY = "A model takes only numbers: code outcomes as 0 and 1, and groups as 1, 2, 3..."


def to_array(value: Any, name: str, source: str) -> Floats:
    """A copy with at least one dimension. A data frame becomes a matrix, as in rjags."""
    if hasattr(value, "columns"):
        table = read_table(value)
        names = table.names[len(table.names) - len(value.columns) :]  # without a pandas index
        return np.column_stack([column_values(table, column) for column in names])
    is_series = hasattr(value, "dtype") and not isinstance(value, np.ndarray | np.generic)
    if is_series and not _is_plain(value.dtype) and len(value):
        return column_values(read_table({name: value}), name)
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
        return array.astype(float)
    cells = np.atleast_1d(np.asarray(value, dtype=object))
    numbers = [_number(cell) for cell in cells.ravel().tolist()]
    if None in numbers:
        index = np.unravel_index(numbers.index(None), cells.shape)
        where = f"{name}[{','.join(str(k + 1) for k in index)}]" if cells.size > 1 else name
        raise DataError(f"In {source}, {where} is {_kind(cells[index])}. {_NUMBERS_ONLY}")
    return np.array(numbers, dtype=float).reshape(cells.shape)


def column_values(table: Table, name: str) -> Floats:
    """A column's numbers. Named levels of a categorical count from 1, as a factor's do in rjags.

    Levels that are numbers or yes/no keep their values: a 0/1 predictor must not turn into 1/2.
    """
    column = table[name]
    if column.categorical and column.codes is not None and column.numbers.faults:
        return np.where(column.missing, np.nan, column.codes + 1.0)
    try:
        return table.numbers(name, allow_missing=True).copy()
    except DataError as error:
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
