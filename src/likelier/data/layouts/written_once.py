"""What is written once for several rows: a label above blank cells, or a study's trait."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from likelier.core.notes import Note
from likelier.data.cells import quoted
from likelier.data.layouts.clusters import cluster_columns
from likelier.data.options import StudyOptions, several
from likelier.data.table import DataTable

DIRECTIONS = {
    "event_is": {"good": "good", "bad": "bad"},
    "better": {"higher": "good", "lower": "bad"},
}


def filled_down(table: DataTable, roles: Mapping[str, str], *wanted: str) -> DataTable:
    """The table in which a label written once, above blank cells, belongs to those rows too.

    That is the style of a column whose first row has a label, in which no label is written twice
    running, and a good share of whose cells are blank. Otherwise a blank is a missing value.
    """
    for role in wanted:
        if role not in roles or "" not in (column := table[roles[role]]).texts:
            continue
        written = np.flatnonzero(column.where(bool))
        # A study's blank rows are checked by its arms. Nothing checks any other label's.
        most = 2 / 3 if role == "study" and "arm" in roles and "response" not in roles else 1 / 2
        if not len(written) or written[0] or len(written) > most * len(table):
            continue
        labels = column.take(written).labels(as_typed=False)
        if any(a == b for a, b in pairwise(labels)) or (role == "subgroup" and len(labels) < 2):
            continue
        above = np.repeat(written, np.diff(written, append=len(table)))
        filled = {roles[role]: column.take(above)}
        if role == "study" and "year" in roles:  # which is the rest of the label
            years = table[roles["year"]]
            filled[roles["year"]] = years.take(np.where(years.missing, above, range(len(table))))
        message = f"A blank cell in {quoted(roles[role])} was read as the label above it."
        table = replace(table, columns={**table.columns, **filled})
        table = table.noted(Note("labels-filled-down", message))
    directions = [roles[role] for role in DIRECTIONS if role in roles]
    return _spread(table, directions, [roles["outcome"]] if "outcome" in roles else [])


def with_traits_spread(
    table: DataTable, roles: Mapping[str, str], options: StudyOptions
) -> DataTable:
    """Each study's traits on all its rows, so that a condition may leave out any of them."""
    traits = [roles.get("subgroup"), *several(options.covariates, table.columns)]
    traits += cluster_columns(table, options)
    keys = [roles[role] for role in ("outcome", "study", "year") if role in roles]
    return _spread(table, [table.find(name) for name in traits if name], keys)


def _spread(table: DataTable, names: Sequence[str], keys: Sequence[str]) -> DataTable:
    """With each empty cell filled from the first row that has its `keys` and a value."""
    if not (names := [name for name in names if table[name].missing.any()]):
        return table
    labels = [table[key].labels(as_typed=False) for key in keys] or [[""] * len(table)]
    groups, filled = list(zip(*labels, strict=True)), {}
    for name in names:
        missing = table[name].missing
        firsts = {groups[row]: row for row in np.flatnonzero(~missing)[::-1].tolist()}
        rows = [firsts.get(group, row) if missing[row] else row for row, group in enumerate(groups)]
        filled[name] = table[name].take(np.array(rows))
    return replace(table, columns={**table.columns, **filled})
