"""The data of a model, from any number of files, frames and dicts."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.cells import quoted
from likelier.data.modeldata.arrays import column_values, to_array
from likelier.data.modeldata.files import read_sets
from likelier.data.reading import read_table
from likelier.data.table import Table
from likelier.data.text import is_open_file, source_name

ROW_COUNT = "N"


@dataclass(frozen=True, eq=False)
class _Variables:
    """Named values, and what messages call the place that they came from."""

    source: str
    values: Mapping[str, Any]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.values)


_Part = _Variables | Table


class ModelData(Mapping[str, Floats]):
    """Arrays by name. Each is converted when first asked for, so unused text does no harm.

    `N` is the number of rows of a table unless something else gives it; it is then in `implied`.
    """

    def __init__(self, parts: list[_Part]) -> None:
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
        tables = [part for part in parts if isinstance(part, Table)]
        self.notes: tuple[Note, ...] = tuple(note for table in tables for note in table.notes)
        self.implied: frozenset[str] = frozenset()
        if ROW_COUNT not in self._parts and len({len(table) for table in tables}) == 1:
            self._parts[ROW_COUNT] = _Variables(tables[0].source, {ROW_COUNT: len(tables[0])})
            self.implied = frozenset({ROW_COUNT})

    def __getitem__(self, name: str) -> Floats:
        if name not in self._arrays:
            part = self._parts[name]
            if isinstance(part, Table):
                self._arrays[name] = column_values(part, name)
            else:
                self._arrays[name] = to_array(part.values[name], name, part.source)
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def source(self, name: str) -> str:
        return self._parts[name].source

    def origin(self, name: str, element: int = 0) -> str:
        """Where an element was read, such as "trial.csv, row 7"."""
        part = self._parts[name]
        if name in self.implied:
            return f"the number of rows of {part.source}"
        return (
            f"{part.source}, row {part.rows[element]}" if isinstance(part, Table) else part.source
        )


def read_model_data(
    source: Any, *, sheet: str | int | None = None, decimal: str | None = None
) -> ModelData:
    """Read a dict, a data frame or a file, or merge a list of them.

    A file may be JSON, an R dump, a WinBUGS list or table, or any table that `read_table` takes.
    """
    if isinstance(source, ModelData):
        return source
    sources = source if isinstance(source, list | tuple) else [source]
    parts = [part for item in sources for part in _parts(item, sheet, decimal)]
    return ModelData(_as_table_if_records(parts))


def read_inits(source: Any) -> list[dict[str, Floats]]:
    """Initial values: a set for each chain, or one set for all of them.

    Each dict, each list in a file and each row of a table is a set. JAGS's `.RNG.name` and
    `.RNG.state` describe its own generators, so they are left out.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    sets: list[dict[str, Floats]] = []
    for part in (part for item in sources for part in _parts(item, None, None)):
        data = ModelData([part])
        names = [name for name in part.names if name not in (".RNG.name", ".RNG.state")]
        if isinstance(part, Table):
            sets += [{name: data[name][[row]] for name in names} for row in range(len(part))]
        else:
            sets.append({name: data[name] for name in names})
    return sets


def _parts(source: Any, sheet: str | int | None, decimal: str | None) -> list[_Part]:
    if source is None:
        return []
    if isinstance(source, str | os.PathLike) or is_open_file(source):
        content = read_sets(source, sheet, decimal)
        if isinstance(content, Table):
            return [content]
        return [_Variables(source_name(source), variables) for variables in content]
    if isinstance(source, Mapping):
        return [_Variables("the data", {str(name): value for name, value in source.items()})]
    return [read_table(source, decimal=decimal)]


def _as_table_if_records(parts: list[_Part]) -> list[_Part]:
    """`[{"y": 1, "x": 0.5}, {"y": 0, "x": 2}]` is a table, written a row at a time."""
    by_source: dict[str, list[_Variables]] = {}
    for part in parts:
        if isinstance(part, _Variables):
            by_source.setdefault(part.source, []).append(part)
    for source, rows in by_source.items():
        repeats = len(rows) > 1 and not set(rows[0].names).isdisjoint(rows[1].names)
        cells = (cell for row in rows for cell in row.values.values())
        if repeats and all(cell is None or np.isscalar(cell) for cell in cells):
            table = replace(read_table([row.values for row in rows]), source=source)
            parts = [table, *(part for part in parts if part.source != source)]
    return parts
