"""The example data that ship with the package."""

import shutil
from importlib.metadata import distribution
from os import PathLike
from pathlib import Path

from likelier.core.errors import OptionError


def shipped_examples() -> Path:
    """Their folder in the installation."""
    return Path(str(distribution("likelier").locate_file("likelier/examples")))


def examples(folder: str | PathLike[str] = "examples") -> Path:
    """Copy the example files that the manual uses into a new folder, and return its path."""
    try:
        return Path(shutil.copytree(shipped_examples(), folder))
    except OSError as error:
        raise OptionError(f"cannot make {folder}: {error.strerror}; name a new folder") from None
