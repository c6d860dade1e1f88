"""Failures found deep in the builder. The caller, which knows the place in the text, words them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import LimitError
from likelier.engine.language.syntax import Source, Span

MOST_ON_CYCLE = 12
_MOST_NUMBERS = 8


class FaultError(Exception):
    """What is wrong, the likely fix, and the first row on which it is wrong, if rows differ."""

    def __init__(self, message: str, fix: str | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.message, self.fix, self.row = message, fix, row


class CycleError(Exception):
    """Some slot depends on itself; the wiring can say which node that is."""


class TooLargeError(Exception):
    """Holds the limit that has been passed, with its unit."""


@contextmanager
def limited(source: Source, span: Span) -> Iterator[None]:
    """Blame a stretch of the text for any limit that is passed inside."""
    try:
        yield
    except TooLargeError as error:
        message = f"this takes the model past the limit of {error}"
        fix = "Check the loop bounds and subscripts, or merge identical observations into counts."
        raise LimitError(source.point(span, message, fix)) from None


def show_numbers(numbers: Floats | float) -> str:
    """A number, or the start of a vector, as a message shows it."""
    flat = np.ravel(numbers)
    shown = ["?" if np.isnan(x) else f"{x + 0.0:.10g}" for x in flat[:_MOST_NUMBERS]]
    if len(flat) > _MOST_NUMBERS:
        shown.append("...")
    return shown[0] if len(flat) == 1 else f"({', '.join(shown)})"


def show_cycle(nodes: Sequence[str]) -> str:
    """Such as "a -> b -> a"."""
    shown = nodes if len(nodes) <= MOST_ON_CYCLE else [*nodes[:MOST_ON_CYCLE], "..."]
    return " -> ".join([*shown, nodes[0]])
