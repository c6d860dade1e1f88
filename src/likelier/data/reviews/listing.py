"""One analysis of a systematic review, as RevMan 5 exports and Cochrane packages both hold it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.data.column import Column, objects
from likelier.data.table import Table

BINARY = "dichotomous"


@dataclass(frozen=True, eq=False)
class Analysis:
    """An analysis, numbered as in the review (1.2), or one of its subgroups (1.2.1).

    `rows` are the positions of its studies. `left_out` counts those that the review shows only in
    a subgroup, and `pooled` is false where it gives no overall estimate.
    """

    number: str
    name: str
    kind: str
    rows: Ints
    comparison: str = ""
    treatment: str = ""
    control: str = ""
    subgroups: tuple["Analysis", ...] = ()
    pooled: bool = True
    left_out: int = 0
    swapped: bool = False

    @property
    def binary(self) -> bool:
        return self.kind == BINARY

    @property
    def title(self) -> str:
        return f"{self.number} {self.name}".strip()

    def to_dict(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "name": self.name,
            "comparison": self.comparison or None,
            "type": self.kind,
            "binary": self.binary,
            "studies": len(self.rows),
            "subgroups": [
                {"number": group.number, "name": group.name, "studies": len(group.rows)}
                for group in self.subgroups
            ],
        }


@dataclass(frozen=True, eq=False)
class Review:
    """A review's rows, the roles of their columns, and its analyses."""

    table: Table
    layout: str
    roles: Mapping[str, str]
    analyses: list[Analysis]


def texts(table: Table, name: str) -> list[str]:
    """A column that an export may lack."""
    return table.labels(name) if name in table else [""] * len(table)


def amounts(table: Table, *names: str) -> Floats:
    """Columns that an export may lack, side by side, with 0 for whatever is not a number."""
    columns = [table[x].numbers.values if x in table else np.zeros(len(table)) for x in names]
    return np.nan_to_num(np.array(columns).T)


def with_columns(table: Table, columns: Mapping[str, Column | list[str]]) -> Table:
    """The table with more columns, where it has none of those names."""
    added = {
        name: cells if isinstance(cells, Column) else Column(objects(cells))
        for name, cells in columns.items()
        if name not in table
    }
    return Table(table.source, {**table.columns, **added}, table.rows, table.notes)


def grouped(keys: list[Any]) -> dict[Any, Ints]:
    """The positions of each key, in order of first appearance."""
    positions: dict[Any, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return {key: np.array(found) for key, found in positions.items()}


def kind_from_cells(events: Floats, spreads: Floats) -> str:
    """The type of an analysis that does not state it. Unused cells hold 0 in both formats."""
    if spreads.any():
        return "continuous"
    return BINARY if events.any() else "not stated"
