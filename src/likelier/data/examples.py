"""The example data that ship with the package."""

import shutil
from importlib.metadata import distribution
from os import PathLike
from pathlib import Path

from likelier.core.errors import OptionError


def examples(folder: str | PathLike[str] = "examples") -> Path:
    """Copy the example files that the manual uses into a new folder, and return its path."""
    shipped = str(distribution("likelier").locate_file("likelier/examples"))
    try:
        return Path(shutil.copytree(shipped, folder))
    except OSError as error:
        raise OptionError(f"cannot make {folder}: {error.strerror}; name a new folder") from None
