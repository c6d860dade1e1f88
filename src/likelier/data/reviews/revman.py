"""RevMan 5's "Export data and analyses" file.

Comparisons, outcomes and subgroups each have a row of their own among the studies, and it holds
their totals.
"""

from dataclasses import replace

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.core.errors import DataError
from likelier.data.reviews.listing import (
    BINARY,
    Analysis,
    Review,
    amounts,
    grouped,
    kind_from_cells,
    texts,
    with_columns,
)
from likelier.data.table import Table

_COUNTS = {
    "events_treatment": "Events 1",
    "n_treatment": "Total 1",
    "events_control": "Events 2",
    "n_control": "Total 2",
}
_NUMBERS = ("Comparison Number", "Outcome Number", "Subgroup Number")
_SWAP = "Swap event and non-event"
_TEXTS = ("Name", "Data Type", "Totals", _SWAP, "Group Label 1", "Group Label 2", "Q", "df")
_KINDS = {"DIC": BINARY, "CON": "continuous", "IV": "inverse variance", "IPD": "O-E and variance"}


def is_revman(table: Table) -> bool:
    return "Total 1" in table and ("Outcome Number" in table or "Data Type" in table)


def read_revman(table: Table) -> Review:
    if lacking := [name for name in (*_NUMBERS[:2], "Name") if name not in table]:
        raise DataError(
            f"{table.source} is a RevMan 5 export without {', '.join(lacking)}, so its totals "
            "cannot be told from its studies. Export it again with those fields ticked."
        )
    export = _Export(table)
    outcomes = grouped([key[:2] for key in export.keys])
    analyses = [export.analysis(rows) for key, rows in outcomes.items() if key[1]]
    subgroups = [""] * len(table)
    for analysis in analyses:
        for group in analysis.subgroups:
            for row in group.rows.tolist():
                subgroups[row] = export.subgroup_name(export.keys[row])
    year = {"Year": table["Year of study"]} if "Year of study" in table else {}
    table = with_columns(table, {"Subgroup": subgroups, **year})
    roles = {"study": "Name", "subgroup": "Subgroup", **_COUNTS}
    return Review(table, "a RevMan 5 export", roles, analyses)


class _Export:
    def __init__(self, table: Table) -> None:
        numbers = [table.counts(x) if x in table else np.zeros(len(table), int) for x in _NUMBERS]
        self.keys = list(zip(*(column.tolist() for column in numbers), strict=True))
        self._blocks = grouped(self.keys)
        self._texts = {name: texts(table, name) for name in _TEXTS}
        counts = [
            table[x].counts.values if x in table else np.zeros(len(table)) for x in _COUNTS.values()
        ]
        self._counts = np.nan_to_num(np.array(counts).T)
        self._spreads = amounts(table, "SD 1", "SD 2")
        self._weights = amounts(table, "Weight")[:, 0]
        self._headings = self._find_headings()

    def analysis(self, rows: Ints) -> Analysis:
        comparison, outcome, _ = self.keys[rows[0]]
        key = (comparison, outcome, 0)
        studies = rows[~self._headings[rows]]
        stated = self._heading(key, "Data Type").upper()
        analysis = Analysis(
            number=f"{comparison}.{outcome}",
            name=self._heading(key, "Name"),
            kind=_KINDS.get(stated, stated.lower())
            or kind_from_cells(self._counts[studies][:, ::2], self._spreads[studies]),
            rows=studies,
            comparison=self._heading((comparison, 0, 0), "Name"),
            treatment=self._heading(key, "Group Label 1"),
            control=self._heading(key, "Group Label 2"),
            swapped=self._heading(key, _SWAP).casefold() == "yes",
        )
        parts = grouped([self.keys[row] for row in studies.tolist()])
        subgroups = tuple(
            replace(
                analysis,
                number=f"{analysis.number}.{part[2]}",
                name=f"{analysis.name}: {self.subgroup_name(part)}",
                rows=studies[places],
            )
            for part, places in parts.items()
            if part[2]
        )
        return replace(analysis, subgroups=subgroups, pooled=self._is_pooled(key, studies))

    def subgroup_name(self, key: tuple[int, ...]) -> str:
        return self._heading(key, "Name") or f"Subgroup {key[2]}"

    def _heading_row(self, key: tuple[int, ...]) -> int | None:
        rows = self._blocks.get(key, np.zeros(0, int))
        return next(iter(rows[self._headings[rows]].tolist()), None)

    def _heading(self, key: tuple[int, ...], column: str) -> str:
        row = self._heading_row(key)
        return "" if row is None else self._texts[column][row]

    def _find_headings(self) -> Bools:
        """Rows with a data type or a test of heterogeneity; failing that, a block's leading sum."""
        marks = zip(*(self._texts[name] for name in ("Data Type", "Q", "df")), strict=True)
        headings = np.array([bool(kind or {q, df} - {"", "0"}) for kind, q, df in marks])
        divided = {key[:2] for key in self._blocks if key[2]}
        for key, rows in self._blocks.items():
            if not key[1] or (not key[2] and key[:2] in divided):
                headings[rows] = True
            elif not headings[rows].any():
                first, rest = self._counts[rows[0]], self._counts[rows[1:]].sum(axis=0)
                # With totals switched off, the row holds zeros instead.
                headings[rows[0]] = np.array_equal(first, rest) or not first.any()
        return headings

    def _is_pooled(self, key: tuple[int, ...], studies: Ints) -> bool:
        """With totals off, an outcome's row says so, or lacks its studies' patients or weight."""
        row = self._heading_row(key)
        if row is None:
            return True
        if self._texts["Totals"][row].casefold().startswith(("no", "sub")):
            return False
        patients = self._counts[row].any() or not self._counts[studies].any()
        return bool(patients and (self._weights[row] or not self._weights[studies].any()))
