"""The kinds of value that an option can take, how each is read, and the types that declare them."""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    NamedTuple,
    Union,
)

from likelier.core.errors import OptionError, PriorError

if TYPE_CHECKING:
    from likelier.core.priors import Prior


class Kind(NamedTuple):
    """A kind of value. `read` gives its plain form, or raises ValueError or TypeError.

    It takes text too, as typed on a command line or into a form.
    """

    name: str
    read: Callable[[Any], Any]
    wanted: str = ""
    metavar: str = ""
    repeats: bool = False
    error: type[OptionError] = OptionError

    def several(self) -> "Kind":
        """One such value or a list of them, read as a tuple."""
        return self._replace(
            read=lambda given: tuple(map(self.read, items_of(given))), repeats=True
        )


def items_of(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_list(given: Any) -> list[Any]:
    """One input or several. Unlike `items_of`, it leaves a frame or a dict whole."""
    return list(given) if isinstance(given, list | tuple) else [given]


def plain(value: Any) -> Any:
    """One of NumPy's scalars as Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def _of_type(*types: type) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(plain(value), types):
            raise TypeError
        return plain(value)

    return read


def _switch(value: Any) -> bool:
    return bool((False, True).index(plain(value)))


def _number(value: Any) -> float:
    if isinstance(plain(value), bool) or not math.isfinite(number := float(value)):
        raise ValueError
    return number


def _whole(value: Any) -> int:
    if not _number(value).is_integer():
        raise ValueError
    with suppress(TypeError, ValueError):  # a large seed has more digits than a float holds
        return int(value) if isinstance(value, str) else operator.index(value)
    return int(float(value))


def _numbers(given: Any) -> tuple[float, ...]:
    return tuple(map(_number, given.split(",") if isinstance(given, str) else items_of(given)))


def _prior(value: Any) -> "Prior | str":
    if isinstance(value, str):
        return value
    from likelier.core.priors import Prior

    return _of_type(Prior)(value)


def as_given(value: Any) -> Any:
    return value


SWITCH = Kind("switch", _switch, "True or False")
WHOLE = Kind("whole number", _whole, "a whole number", "N")
NUMBER = Kind("number", _number, "a number", "X")
NUMBERS = Kind("numbers", _numbers, "numbers with commas between them", "X,..")
TEXT = Kind("text", _of_type(str), "text", "TEXT")
COLUMN = Kind("column", lambda name: str(_of_type(str, int)(name)), "a column's name", "COLUMN")
LEVEL = Kind("level", _of_type(str, int, float), "one of a column's values", "LEVEL")
PRIOR = Kind("prior", _prior, "a prior, such as 'normal(0, 1)'", "PRIOR", error=PriorError)
INPUT = Kind("input", as_given, metavar="FILE")  # a file, or in Python the data themselves
OUTPUT = Kind("output", _of_type(str, os.PathLike), "a file's name", "FILE")
OBJECT = Kind("object", as_given)  # which only Python can give
KIND_OF_TYPE = {bool: SWITCH, int: WHOLE, float: NUMBER, str: TEXT}

# A prior that is made from a file of studies, as in "Earlier=rr:from:trials.csv, weight 0.5".
FROM_FILE = re.compile(
    r"(?P<start>(?:[^=]*=)??\s*(?:(?:or|rr|rd)\s*:\s*)?from\s*:\s*)(?P<file>.*?)"
    r"(?P<end>(?:[,;\s]++weight[\s=:]++(?P<weight>[^/\\a-z]*))?\s*)",
    re.IGNORECASE | re.DOTALL,
)

FilePath = str | os.PathLike[str]
Level = str | float | bool


# While somebody else is naming the files, as the app's browser does, all must lie in this folder.
ONLY_FOLDER: ContextVar[Path | None] = ContextVar("only_folder", default=None)


def expanded(path: FilePath) -> Path:
    """With any ~/ as the home folder. A name such as ~old.csv is a file's, as in a shell.

    Every name that a user gives passes through here on its way to the disk.
    """
    text = os.fspath(path)
    names_folder = text == "~" or bool(os.path.dirname(text))  # noqa: PTH120 (takes any text)
    found = Path(os.path.expanduser(text) if names_folder else text)  # noqa: PTH111 (never raises)
    # By the name alone: merely to look for a file may tell of it, or reach over the network.
    if (only := ONLY_FOLDER.get()) and not Path(os.path.abspath(found)).is_relative_to(only):  # noqa: PTH100
        raise OptionError(
            f"{text} is a path, and only the files that you have added can be used here. "
            "Add the file, and give its name alone."
        )
    return found


# The types of options that are more than a bool, int, float, str or Literal.
Numbers = Annotated[float | str | Sequence[float] | None, NUMBERS]
Texts = Annotated[Sequence[str] | None, TEXT.several()]
ColumnName = Annotated[str | None, COLUMN]
ColumnNames = Annotated[Sequence[str] | None, COLUMN.several()]
LevelNames = Annotated[Level | Sequence[Level] | None, LEVEL.several()]
PriorText = Annotated[Union["Prior", str, None], PRIOR]
Input = Annotated[Any, INPUT]
Inputs = Annotated[Any, INPUT._replace(repeats=True)]
OutputFile = Annotated[FilePath | None, OUTPUT]
