"""Intervals as papers print them, in one cell: 0.3 to 0.9, or with the estimate, 0.5 (0.3-0.9)."""

import re
from dataclasses import replace

from likelier.data.cells import infer_decimal
from likelier.data.column import Column, objects
from likelier.data.layouts.roles import Roles
from likelier.data.table import Table

# A header that names another level does not match, and so is never read as 95%.
_HEADER = re.compile(r"([^\d%]*?)[ ,(\[]*(?:95 ?%? ?CI|\bCI(?: ?95 ?%?)?)[)\]]?", re.IGNORECASE)
_NUMBER = r"[-−–+]?\d+(?:[.,]\d+)?"
_INTERVAL = re.compile(
    rf"(?:(?P<estimate>{_NUMBER}) ?(?=[(\[]))?"
    rf"[(\[]?(?P<lower>{_NUMBER}) ?(?:to|[-–—,;]) ?(?P<upper>{_NUMBER})[)\]]?"
)


def split_interval(table: Table) -> tuple[Table, Roles]:
    """The table with a column for each part of its one column of intervals, and their roles."""
    headers = [found for name in table.names if (found := _HEADER.fullmatch(name))]
    if len(headers) != 1:
        return table, {}
    name, measure = headers[0][0], headers[0][1]
    column = table[name]
    cells = [(text, _INTERVAL.fullmatch(text)) for text in column.labels()]
    roles = {role: f"{name}, {role}" for role in ("lower", "upper")}
    if any(found and found["estimate"] for _, found in cells) and measure not in table:
        roles["estimate"] = measure or f"{name}, estimate"
    # A cell that is no interval is passed on whole, to be reported with its row.
    parts = {
        title: [(found and found[role]) or text for text, found in cells]
        for role, title in roles.items()
    }
    decimal = infer_decimal((text for part in parts.values() for text in part), column.decimal)
    added = {title: Column(objects(part), decimal=decimal) for title, part in parts.items()}
    return replace(table, columns={**table.columns, **added}), roles
