"""All that one analysis is asked to do, and how a result remembers it."""

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from likelier.core.options import Heading, Options

Asked = TypeVar("Asked", bound="Request")

LONGEST_LIST = 10  # of values given as data; a longer one may be a column of patients


class Request(Options):
    """`name` is its command, and `examples` are command lines for the help."""

    name: ClassVar[str]
    examples: ClassVar[Sequence[str]] = ()

    def python(self, function: str) -> str:
        """The call that gives the same result."""
        given = {n: v for n, v in self.stated.items() if self.declared[n].saving is None}
        given = {n: v for n, v in given.items() if self.declared[n].heading != Heading.FIGURES}
        given.pop("figure", None)
        arguments = []
        for name in (name for name, each in self.declared.items() if each.positional):
            if name not in given:
                break
            arguments.append(given.pop(name))
        return python_call(function, arguments, given)


class InMemory:
    """Stands for data that were given as such, so that no patient reaches a report."""

    def __repr__(self) -> str:
        return "data"


def recorded(request: Asked) -> Asked:
    """The request as its result keeps it: small enough to pickle, and without anybody's data."""
    stated = [(request.declared[name], value) for name, value in request.stated.items()]
    return request.of(
        {
            each.name: _without_data(value) if each.is_input else value
            for each, value in stated
            if not each.is_python_only
        }
    )


def python_call(function: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    named = [f"{name}={_source(value)}" for name, value in keywords.items()]
    return f"lk.{function}({', '.join([*map(_source, arguments), *named])})"


def _without_data(value: Any) -> Any:
    from likelier.core.priors import Prior

    if isinstance(value, os.PathLike | Prior):
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    if getattr(value, "shape", None) == ():
        return value.item()
    if isinstance(value, tuple | list) and len(value) <= LONGEST_LIST:
        items = [_without_data(item) for item in value]
        if not any(isinstance(item, InMemory | tuple | list) for item in items):
            return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict) and all(isinstance(item, Prior | str) for item in value.values()):
        return dict(value)
    return value if value is None or isinstance(value, str | int | float) else InMemory()


def _source(value: Any) -> str:
    """Python for a value, in types that need no import."""
    if inspect.isfunction(value):
        return ("lk." if value.__module__.startswith("likelier.") else "") + value.__name__
    return repr(literal(_without_data(value)))


def literal(value: Any) -> Any:
    """With priors and paths as their text."""
    if isinstance(value, dict):
        return {name: literal(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map(literal, value))
    if value is None or isinstance(value, str | int | float | InMemory):
        return value
    from likelier.core.priors import Prior

    return value.text(exact=True) if isinstance(value, Prior) else str(value)
