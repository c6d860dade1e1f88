"""The largest inputs that are read. Each lies well above what real analyses bring."""

from likelier.core.errors import LimitError

MAX_FILE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
# A worksheet is held as a full rectangle of Python objects, so it costs far more per cell.
MAX_SHEET_CELLS = 25_000_000
MAX_STUDIES = 10_000
MAX_OUTCOMES = 100_000
# An .rm5 file or a zip inside a zip; and its tags and attributes, of which a large one has 500,000.
MAX_REVIEW_BYTES = 100_000_000
MAX_REVIEW_ELEMENTS = 2_000_000
MAX_COUNT = 10**12
# For the data of a model: all its values together, and how deep its lists may nest.
MAX_ARRAY_ELEMENTS = 100_000_000
MAX_DATA_NESTING = 30


def check_limit(source: str, amount: int, limit: int, unit: str, remedy: str) -> None:
    """Refuse `source` if it holds more than `limit` of `unit`."""
    if amount > limit:
        raise LimitError(f"{source} has more than {limit:,} {unit}, which is the limit. {remedy}")


def check_shape(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    remedy = "Keep only the rows and columns that the analysis uses."
    check_limit(source, rows, MAX_ROWS, "rows", remedy)
    check_limit(source, columns, MAX_COLUMNS, "columns", remedy)
    check_limit(source, rows * columns, MAX_CELLS, "cells", remedy)


def check_cells(source: str, rows: int, columns: int) -> None:
    """Refuse a sheet whose rectangle of cells is too large."""
    check_shape(source, 0, columns)
    remedy = "Delete any stray cells far from the table, or save it as a plain CSV file."
    check_limit(source, rows * columns, MAX_SHEET_CELLS, "cells on a sheet", remedy)
