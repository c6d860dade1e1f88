"""The errors that likelier raises on purpose. The command line prints them without a traceback."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from likelier.core.spelling import as_keyword, mentioned, spelled


class FaultyCells(NamedTuple):
    """Rows of a table, numbered as the user's own program shows them; whole, or in one column."""

    source: str
    rows: list[int]
    column: str | None = None


class LikelierError(Exception):
    """Base of every error whose message is meant for the user.

    `option` is the one that would put it right: by default the first that the message mentions.
    `candidates` are the values that it could take here, such as a workbook's sheets, so that an
    interface can offer them, and `cells` are those that it can mark. `message` is not yet spelt for
    any interface; `str` gives Python's. Where only an output failed, `result` holds what the
    analysis found.
    """

    result: Any = None

    def __init__(
        self,
        message: str,
        *,
        option: str | None = None,
        candidates: Iterable[object] = (),
        cells: Iterable[FaultyCells] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.option = option or next(iter(mentioned(message)), None)
        self.candidates = tuple(map(str, candidates))
        self.cells = tuple(cells)

    def __str__(self) -> str:
        return spelled(self.message, as_keyword)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class DataError(LikelierError, ValueError):
    """A file, table or count cannot be used as given."""


class OptionError(LikelierError, ValueError):
    """An option has a bad value, or does not go with the others."""


class PriorError(OptionError):
    """A prior cannot be read, or does not suit its parameter."""


class ModelError(LikelierError, ValueError):
    """A model or formula is malformed, or contradicts its data."""


class LimitError(LikelierError):
    """The input is past one of the stated limits."""


class NumericalError(LikelierError, ArithmeticError):
    """A computation could not reach the accuracy that an answer needs."""


class MissingExtraError(LikelierError, ImportError):
    """A feature needs an optional package that is not installed."""

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtraError":
        return cls(
            f"{feature} needs the '{extra}' extra: "
            f'in a clone of likelier, run pip install ".[{extra}]"'
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped an analysis part of the way through. `result` holds what it had by then."""

    def __init__(self, result: Any) -> None:
        super().__init__("interrupted; this exception's `result` holds the draws so far")
        self.result = result
