"""The files that an analysis is asked to write: `plot`, `report` and `table`."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypedDict, TypeVar

import numpy as np

from likelier.core.errors import OptionError
from likelier.core.priors import Prior
from likelier.results.files import check_writable
from likelier.results.result import FilePath, Result

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

SUFFIXES = {
    "plot": (".svg", ".pdf", ".png"),
    "report": (".html", ".htm"),
    "table": (".csv", ".md", ".tex"),
}

LONGEST_LIST = 10  # a longer one may be a column of patients


class OutputOptions(TypedDict, total=False):
    plot: FilePath | None
    figure: str | None
    report: FilePath | None
    table: FilePath | None


@dataclass(frozen=True)
class Outputs:
    plot: FilePath | None = None
    figure: str | None = None
    report: FilePath | None = None
    table: FilePath | None = None

    @classmethod
    def take(cls, options: dict[str, Any], arguments: Sequence[object] = ()) -> "Outputs":
        """Remove these options from the rest of a call, and check them before any work is done."""
        outputs = cls(**{name: options.pop(name, None) for name in OutputOptions.__annotations__})
        if outputs.figure and not outputs.plot:
            raise OptionError("--figure chooses what --plot draws; add --plot FILE")
        for name, suffixes in SUFFIXES.items():
            if (path := getattr(outputs, name)) is None:
                continue
            if Path(path).suffix.lower() not in suffixes:
                raise OptionError(f"--{name} {path}: the name must end in {' or '.join(suffixes)}")
            check_writable(path, [*arguments, *options.values()])
        return outputs

    def write(self, result: Result) -> None:
        # The plot comes last, so that a misspelt `figure` does not cost the other files.
        if self.table:
            writers = {".csv": result.to_csv, ".md": result.to_markdown, ".tex": result.to_latex}
            writers[Path(self.table).suffix.lower()](self.table)
        if self.report:
            result.report(self.report)
        if self.plot:
            result.plot(self.figure, self.plot)


def public_analysis(analysis: Callable[P, R]) -> Callable[P, R]:
    """Gives an analysis the `OutputOptions`, and records the call for its report."""

    @functools.wraps(analysis)
    def recorded(*arguments: P.args, **options: P.kwargs) -> R:
        outputs = Outputs.take(options, arguments)
        result = analysis(*arguments, **options)
        named = [f"{name}={_source(v)}" for name, v in options.items() if name != "executor"]
        shown = [*map(_source, arguments), *named]
        result.command = f"lk.{analysis.__name__}({', '.join(shown)})"
        outputs.write(result)
        return result

    return recorded


def _source(value: object) -> str:
    """Python for an argument. Tables are only named, so that no patient reaches a report."""
    if _is_plain(value):
        return repr(_plain(value))
    if (
        isinstance(value, tuple | list)
        and len(value) <= LONGEST_LIST
        and all(map(_is_plain, value))
    ):
        items = [_plain(item) for item in value]
        return repr(tuple(items) if isinstance(value, tuple) else items)
    if isinstance(value, dict) and all(isinstance(item, Prior | str) for item in value.values()):
        return repr({name: str(item) for name, item in value.items()})
    if inspect.isfunction(value):
        is_ours = value.__module__.startswith("likelier.")
        return f"lk.{value.__name__}" if is_ours else value.__name__
    return "data"


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float | np.generic | Prior | PathLike)


def _plain(value: object) -> object:
    """In one of Python's own types, whose repr needs no import."""
    if isinstance(value, Prior | PathLike):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value
