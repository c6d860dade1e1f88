"""What a data file holds, whichever format it is in."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.cells import quoted
from likelier.data.modeldata.dumps import Variables, is_dump, parse_dump
from likelier.data.reading import stated_decimal, table_in_text, table_or_text
from likelier.data.table import Table
from likelier.data.text import File, read_bytes, source_name

_R_BINARY = {".rds", ".rdata", ".rda"}
_JSON = re.compile(r"\s*(\{|\[\s*[-\d\[\]{])")


def read_sets(
    file: File, sheet: str | int | None = None, decimal: str | None = None
) -> list[Variables] | Table:
    """A plain table, or the sets of variables in JSON, an R dump or a WinBUGS file.

    The contents say which it is. A suffix counts too, so that a faulty file gets the right message.
    """
    name, mark = source_name(file), stated_decimal(decimal)
    suffix = Path(name).suffix.lower()
    if suffix in _R_BINARY:
        raise DataError(
            f'{name} is in R\'s binary format. In R, save it with dump(names, "data.R").'
        )
    content = table_or_text(read_bytes(file), name, sheet, mark)
    if isinstance(content, Table):
        return _noting_empty_rows(content)
    if suffix not in (".csv", ".tsv") and content.strip():
        if suffix == ".json" or _JSON.match(content):
            return _parse_json(content, name)
        if suffix == ".r" or is_dump(content):
            return parse_dump(content, name)
    return _noting_empty_rows(table_in_text(content, name, sheet, mark))


def _noting_empty_rows(table: Table) -> Table:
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
