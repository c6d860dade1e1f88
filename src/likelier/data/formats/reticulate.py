"""What R's reticulate does to missing values on their way to Python."""

import inspect
import sys
import traceback
from typing import Any

import numpy as np

from likelier.core.errors import DataError
from likelier.data.cells import quoted

INTEGER_NA = -(2**31)


def as_r_meant(name: str, values: Any) -> Any:
    """An integer NA is missing again. A logical one comes as True or False, past all telling."""
    if "rpytools" not in sys.modules:  # reticulate's own module
        return values
    cells = values if isinstance(values, list) else [values]
    kind = getattr(getattr(values, "dtype", None), "kind", None)
    if (kind == "b" or any(cell is True for cell in cells)) and called_from_r():
        raise DataError(
            f"{quoted(name)} is logical, and reticulate turns a logical NA into TRUE or FALSE. "
            "Give it as numbers: in R, add 0 to it."
        )
    whole = kind == "i" or all(type(cell) is int for cell in cells)
    if whole and (missing := np.asarray(values) == INTEGER_NA).any():
        return np.where(missing, np.nan, values)
    return values


def called_from_r() -> bool:
    """Whether R called likelier itself, with no Python of the user's in between."""
    if "rpytools" not in sys.modules:
        return False
    *_, (outermost, _) = traceback.walk_stack(inspect.currentframe())
    return outermost.f_globals.get("__name__", "").startswith(("likelier.", "rpytools."))
