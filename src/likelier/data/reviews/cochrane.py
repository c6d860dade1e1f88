"""Cochrane data packages, as the Cochrane Library and RevMan Web give them out.

The file of data rows holds the studies of every analysis, and can be read on its own. The file of
overall estimates adds each analysis's type and settings.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError
from likelier.data.formats.delimited import read_delimited
from likelier.data.reviews.listing import (
    Analysis,
    Review,
    amounts,
    grouped,
    kind_from_cells,
    texts,
    with_columns,
)
from likelier.data.table import Table
from likelier.data.text import decode

if TYPE_CHECKING:
    from likelier.data.formats.archives import Archive

_DATA_ROWS, _SETTINGS_FILE = "data-rows.csv", "overall-estimates-and-settings.csv"
_COUNTS = {
    "events_treatment": "Experimental cases",
    "n_treatment": "Experimental N",
    "events_control": "Control cases",
    "n_control": "Control N",
}
_SETTINGS = (
    "Analysis group name",
    "Data type",
    "Experimental group label",
    "Control group label",
    "Overall estimates",
    "Swap event and non-event",
)
# These say where the data came from, not what they are.
_UNTYPED = ("", "arm level", "#n/a")


def is_package(archive: "Archive") -> bool:
    return any(name.endswith(_DATA_ROWS) for name in archive.names)


def read_package(archive: "Archive") -> Table:
    """The data rows, each with the settings of its analysis."""
    rows, settings = (_member(archive, ending) for ending in (_DATA_ROWS, _SETTINGS_FILE))
    assert rows is not None
    if settings is None:
        return rows
    places = {key: place for place, key in enumerate(_keys(settings))}
    found = [places.get(key, -1) for key in _keys(rows)]
    columns = {name: [*texts(settings, name), ""] for name in _SETTINGS}
    return with_columns(rows, {name: [cells[i] for i in found] for name, cells in columns.items()})


def _member(archive: "Archive", ending: str) -> Table | None:
    names = [name for name in archive.names if name.endswith(ending)]
    if len(names) > 1:
        raise DataError(f"{archive.source} holds several reviews. Unpack it and give one of them.")
    source = f"{archive.source}, {ending}"
    return read_delimited(decode(archive.read(names[0]), source), source) if names else None


def _keys(table: Table) -> list[str]:
    pairs = zip(table.labels("Analysis group"), table.labels("Analysis number"), strict=True)
    return [f"{group}.{number}" for group, number in pairs]


def is_cochrane(table: Table) -> bool:
    return "Analysis group" in table and "Analysis number" in table


def read_cochrane(table: Table) -> Review:
    if "Study" not in table:
        raise DataError(
            f"{table.source} holds a Cochrane review's totals, not its studies. "
            f"Give the whole zip file, or the file whose name ends in {_DATA_ROWS}."
        )
    rows = _DataRows(table)
    analyses = [rows.analysis(number, found) for number, found in grouped(_keys(table)).items()]
    year = {"Year": table["Study year"]} if "Study year" in table else {}
    table = with_columns(table, {"Subgroup": texts(table, "Subgroup"), **year})
    roles = {"study": "Study", "subgroup": "Subgroup", **_COUNTS}
    return Review(table, "a Cochrane data package", roles, analyses)


class _DataRows:
    def __init__(self, table: Table) -> None:
        names = (*_SETTINGS, "Analysis name", "Subgroup", "Subgroup number")
        self._texts = {name: texts(table, name) for name in names}
        uses = np.char.upper(texts(table, "Applicability"))
        self._overall, self._in_subgroup = uses != "SUBGROUP_ONLY", uses != "OVERALL_ONLY"
        self._events = amounts(table, "Experimental cases", "Control cases")
        self._spreads = amounts(table, "Experimental SD", "Control SD")

    def analysis(self, number: str, rows: Ints) -> Analysis:
        about = {name: cells[rows[0]] for name, cells in self._texts.items()}
        kind = about["Data type"].casefold()
        if kind in _UNTYPED:
            kind = kind_from_cells(self._events[rows], self._spreads[rows])
        whole = Analysis(
            number=number,
            name=about["Analysis name"],
            kind=kind,
            rows=rows,
            comparison=about["Analysis group name"],
            treatment=about["Experimental group label"],
            control=about["Control group label"],
            swapped=about["Swap event and non-event"].casefold() == "true",
        )
        subgroups = self._subgroups(whole, rows[self._in_subgroup[rows]])
        overall = rows[self._overall[rows]]
        if not len(overall) or about["Overall estimates"].casefold() == "false":
            return replace(whole, subgroups=subgroups, pooled=False)
        return replace(whole, subgroups=subgroups, rows=overall, left_out=len(rows) - len(overall))

    def _subgroups(self, whole: Analysis, rows: Ints) -> tuple[Analysis, ...]:
        parts = grouped([self._texts["Subgroup"][row] for row in rows.tolist()])
        parts.pop("", None)
        return tuple(
            replace(
                whole,
                number=f"{whole.number}.{self._texts['Subgroup number'][rows[at[0]]] or place}",
                name=f"{whole.name}: {name}",
                rows=rows[at],
            )
            for place, (name, at) in enumerate(parts.items(), 1)
        )
