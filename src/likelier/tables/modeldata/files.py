"""What a data file holds, whichever format it is in."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from likelier.core.errors import DataError
from likelier.tables.cells import quoted
from likelier.tables.modeldata.dumps import Variables, is_dump, parse_dump
from likelier.tables.reading import read_file, read_table
from likelier.tables.table import Table
from likelier.tables.text import decode, read_bytes, source_name

_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".dta", ".sav", ".zsav", ".zip", ".gz"}
_R_BINARY = {".rds", ".rdata", ".rda"}


def read_sets(
    path: str | os.PathLike[str], sheet: str | int | None = None, decimal: str | None = None
) -> list[Variables] | Table:
    """A plain table, or the sets of variables in JSON, an R dump or a WinBUGS file."""
    name, suffix = source_name(path), Path(path).suffix.lower()
    if suffix in _TABLES:
        return read_table(path, sheet=sheet, decimal=decimal)
    if suffix in _R_BINARY:
        raise DataError(
            f'{name} is in R\'s binary format. In R, save it with dump(names, "data.R").'
        )
    data = read_bytes(path)
    text = decode(data, name)
    if not text.strip():
        raise DataError(f"{name} is empty.")
    if suffix == ".json" or re.match(r"\s*[{[]", text):
        return _parse_json(text, name)
    if suffix == ".r" or is_dump(text):
        return parse_dump(text, name)
    return read_file(data, name, sheet, None)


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
