"""What gets exported: a row of numbers for each parameter, and the tables that a reader sees."""

import csv
import io
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from likelier.core.errors import OptionError
from likelier.results.fit import Fit
from likelier.results.fits import Failure, Fits
from likelier.results.result import Result
from likelier.results.sections import Table
from likelier.results.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

KEYS = ("outcome", "model", "parameter")
LEADING = ("median", "lower", "upper", "mean", "sd", "p_above", "p_below")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = re.compile(r"-[\d,]*\.?\d+(e[-+]?\d+)?%?")


def to_frame(result: Result) -> "pd.DataFrame":
    """Indexed by parameter; for several fits, first by whichever of outcome and model varies."""
    import pandas as pd

    columns, rows = _summary(result)
    keys = [key for key in KEYS if key in columns]
    if not keys:
        return pd.DataFrame(rows, columns=columns)
    names = [name for name in columns if name not in (*KEYS, "error")]
    numbers = np.array([[row.get(name) for name in names] for row in rows], dtype=float)
    levels = [pd.Index([row.get(key) for row in rows], name=key) for key in keys]
    index = pd.MultiIndex.from_arrays(levels) if len(keys) > 1 else levels[0]
    frame = pd.DataFrame(numbers, index, names)
    if "error" in columns:
        frame["error"] = [row.get("error") for row in rows]
    return frame


def to_csv(result: Result) -> str:
    """Numbers in full; text in such a form that no spreadsheet takes it for a formula."""
    columns, rows = _summary(result)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def main_tables(result: Result) -> list[Table]:
    """The estimates, then the tables of what was asked besides; for several fits, overviews."""
    if isinstance(result, Fits):
        overview = result.overview()
        lost = "".join(f" Not analysed: {result.label(f)} ({f.error})." for f in result.failures)
        warned = "".join(
            f" {result.label(f)}:{said}" for f in result.fits if (said := _warnings(f))
        )
        return [
            replace(
                overview,
                title=f"Results by {result.label_heading.lower()}",
                footnote=overview.footnote + lost + warned,
            ),
            *result.section_overviews(),
        ]
    assert isinstance(result, Fit)
    words = result.describe()
    tables = [replace(table, title=table.title or words.title) for table in words.tables]
    for section in result.sections:
        parts = (part for part in section.content if isinstance(part, Table))
        tables += [replace(t, title=t.title or section.title) for t in parts if section.asked]
    if not tables:
        raise OptionError("this result has no table to write; use --json or --report")
    # A table goes into a paper by itself, so it must carry any warning not to trust it.
    tables[0] = replace(tables[0], footnote=(tables[0].footnote + _warnings(result)).strip())
    return tables


def _warnings(fit: Fit) -> str:
    return "".join(f" WARNING: {note.message}" for note in fit.notes if note.urgent)


def _summary(result: Result) -> tuple[list[str], list[Row]]:
    """Column names and rows. A result without parameters, such as a design, gives a table."""
    items = result.items if isinstance(result, Fits) else [result]
    rows = [row for item in items for row in _rows(item)]
    if not rows:
        table = main_tables(result)[0]
        columns = [" ".join(name.split()) for name in table.columns]
        return columns, [dict(zip(columns, row, strict=True)) for row in table.rows]
    present = dict.fromkeys(name for row in rows for name in row)
    if not isinstance(result, Fits) or all(row["outcome"] is None for row in rows):
        del present["outcome"]
    if len({row["model"] for row in rows if "model" in row}) < 2:
        present.pop("model", None)
    return list({name: None for name in (*KEYS, *LEADING) if name in present} | present), rows


def _rows(item: Result | Failure) -> list[Row]:
    if isinstance(item, Failure):
        return [item.to_dict()]
    assert isinstance(item, Fit)
    return [
        {"outcome": item.outcome, "model": item.model, "parameter": name, **p.summary(item.level)}
        for name, p in item.parameters.items()
    ]


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    risky = cell.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS)
    return "'" + text if risky and not NUMBER.fullmatch(text) else text
