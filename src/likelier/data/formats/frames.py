"""Tables that are already in memory: pandas and polars frames, and dicts of columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.data.column import Column, objects
from likelier.data.formats.reticulate import as_r_meant
from likelier.data.limits import check_shape
from likelier.data.table import DataTable, distinct_names


def from_memory(data: Any) -> DataTable:
    """A table that shares the data's arrays. Rows count from 1, or follow a unique pandas index."""
    if _is(data, "pandas", "DataFrame"):
        return _from_pandas(data)
    if _is(data, "polars", "LazyFrame"):
        data = data.collect()
    if _is(data, "polars", "DataFrame"):
        return _table("the data frame", [(series.name, series) for series in data.get_columns()])
    if isinstance(data, Mapping):
        return _table("the data", list(data.items()))
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _table("the data", [(name, [row.get(name) for row in data]) for name in names])
    raise DataError(
        f"A {type(data).__name__} is not a table. "
        "Give a path, a pandas or polars data frame, or a dict of columns."
    )


def column_of(values: Any) -> Column:
    """A column from a series, an array or a list; anything else is a single cell."""
    if isinstance(values, Column):
        return values
    if _is(values, "pandas", "Series", "Index", "ExtensionArray"):
        return _pandas_column(values)
    if _is(values, "polars", "Series"):
        return _polars_column(values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return Column(objects(values.tolist()) if _is(values, "numpy", "MaskedArray") else values)
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")  # Nanoseconds would become integers.
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, Mapping):
        values = values.values()
    cells = [values] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]
    if set(map(type, cells)) <= {int, float}:
        return Column(np.array(cells))
    return Column(objects([c.item() if isinstance(c, np.generic) else c for c in cells]))


def coded_column(levels: Sequence[object], codes: Any) -> Column:
    """A column from pandas' codes, in which -1 is a missing value."""
    if len(codes) and codes.min() < 0:
        return Column(objects([*levels, None]), np.where(codes < 0, np.int64(len(levels)), codes))
    return Column(objects(levels), codes)


def _categorical(levels: Sequence[object], codes: Any) -> Column:
    column = replace(coded_column(levels, codes), categorical=True)
    return column.take(np.arange(len(codes)))  # Taking rows discards the unused levels.


def _is(value: object, package: str, *names: str) -> bool:
    """An isinstance that imports nothing."""
    return any(
        base.__name__ in names and base.__module__.startswith(package)
        for base in type(value).__mro__
    )


def _from_pandas(frame: Any) -> DataTable:
    index = frame.index
    named = [name for name in index.names if name is not None and name not in frame.columns]
    pairs = [(name, index.get_level_values(name)) for name in named]
    numbered = index.dtype.kind in "iu"
    if not named and not numbered and index.nlevels == 1:
        pairs = [("", index)]
    rows = index.to_numpy(np.int64) if numbered and index.is_unique else None
    indexes = [(name, replace(column_of(values), index=True)) for name, values in pairs]
    return _table("the data frame", [*indexes, *frame.items()], rows)


def _pandas_column(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return Column(series.to_numpy())
    if dtype.name == "category":
        array = getattr(series, "array", series)
        return _categorical(array.categories.tolist(), array.codes)
    if dtype.kind in "iuf":
        width = getattr(dtype, "itemsize", 8) if dtype.kind == "f" else 8
        return Column(series.to_numpy(f"f{width}", na_value=np.nan))
    if dtype.kind in "mM":  # For dates and durations, pandas ignores `na_value`.
        series = series.astype(object)
    return Column(series.to_numpy(object, na_value=None), textual=True)


def _polars_column(series: Any) -> Column:
    if series.dtype.is_integer() or series.dtype.is_float():
        return Column(series.to_numpy())
    if _is(series.dtype, "polars", "Enum"):
        codes = series.to_physical().cast(int).fill_null(-1).to_numpy()
        return _categorical(series.dtype.categories.to_list(), codes)
    if _is(series.dtype, "polars", "Categorical"):  # Unlike an Enum's, its levels have no order.
        levels = sorted(series.drop_nulls().unique().to_list())
        places = {level: place for place, level in enumerate(levels)}
        return _categorical(levels, np.array([places.get(x, -1) for x in series.to_list()], int))
    return Column(objects(series.to_list()), textual=True)


def _table(source: str, pairs: list[tuple[object, Any]], rows: Ints | None = None) -> DataTable:
    names = distinct_names(name for name, _ in pairs)
    named = zip(names, pairs, strict=True)
    columns = {name: column_of(as_r_meant(name, values)) for name, (_, values) in named}
    lengths = {len(column) for column in columns.values()}
    if len(lengths) > 1:
        found = listed([f"{quoted(name)} has {len(column)}" for name, column in columns.items()])
        raise DataError(f"The columns of {source} differ in length: {found}.")
    length = max(lengths, default=0)
    if not length:
        raise DataError(f"There are no rows in {source}.")
    check_shape(source, length, len(columns))
    return DataTable(source, columns, np.arange(1, length + 1) if rows is None else rows)
