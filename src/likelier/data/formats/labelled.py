"""Stata and SPSS files, with their value labels. Codes declared as missing are missing."""

import io
from dataclasses import replace
from typing import Literal

import numpy as np
import pyreadstat

from likelier.core.errors import DataError
from likelier.data.column import Column
from likelier.data.formats.archives import damaged
from likelier.data.formats.frames import column_of
from likelier.data.limits import check_shape
from likelier.data.table import Table


def read_labelled(data: bytes, source: str, program: Literal["stata", "spss"]) -> Table:
    read = pyreadstat.read_dta if program == "stata" else pyreadstat.read_sav
    try:
        _, about = read(io.BytesIO(data), metadataonly=True, output_format="dict")
        check_shape(source, about.number_rows or 0, about.number_columns or 0)
        values, about = read(io.BytesIO(data), output_format="dict")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise damaged(source, error) from None
    columns = {
        name: replace(_column(list(cells)), value_labels=about.variable_value_labels.get(name, {}))
        for name, cells in values.items()
    }
    length = max(map(len, columns.values()), default=0)
    if not length:
        raise DataError(f"There are no rows in {source}.")
    return Table(source, columns, np.arange(1, length + 1))


def _column(cells: list[object]) -> Column:
    if set(map(type, cells)) <= {int, float, type(None)}:
        return Column(np.array(cells, np.float64))
    return replace(column_of(cells), textual=True)
