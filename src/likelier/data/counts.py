"""Events out of a total, as typed: 252/304, or a pair of numbers."""

import math
import re
from typing import Any, NamedTuple

from likelier.core.errors import DataError
from likelier.core.spelling import mention
from likelier.data.cells import (
    CellError,
    DecimalMark,
    count_decimal,
    quoted,
    readings,
    text_of,
    to_count,
    without_annotation,
)
from likelier.data.limits import MAX_COUNT

# Papers print the percentage beside the counts: 12/40 (30%).
_PERCENTAGE = re.compile(r"\( ?[0-9.,]+ ?%? ?\)$")
_DIVIDER = re.compile(r"[/⁄∕]|\b(?:out )?of\b")
_WIDE = str.maketrans("（）［］，；／％～〜", "()[],;/%~~")


class Counts(NamedTuple):
    """The events among one arm's `n` patients. A cluster trial's effective counts are floats."""

    events: int
    n: int


def narrowed(text: str) -> str:
    """With plain punctuation for that of East Asian keyboards: 12／40（30％）."""
    return text if text.isascii() else text.translate(_WIDE)


def split_fraction(cell: object) -> tuple[str, str] | None:
    """The two sides of "12/40", "12 of 40" or "12/40 (30%)"; None for anything else."""
    sides = _DIVIDER.split(_PERCENTAGE.sub("", without_annotation(narrowed(text_of(cell)))))
    if len(sides) != 2 or not any(map(str.isdigit, sides[0] + sides[1])):
        return None
    return sides[0].strip(), sides[1].strip()


def too_many_events(events: float, n: float) -> str:
    """The complaint about more events than patients."""
    return (
        f"{events:.12g} events among {n:.12g} patients is impossible "
        "(the events and the total may be swapped)"
    )


def parse_counts(value: object, name: str = "The counts", effective: bool = False) -> Counts:
    """Validated events and total from "252/304" or (252, 304). Messages start with `name`.

    Only `effective` counts may have fractions.
    """
    where = f"{name} {quoted(value)}"
    sides = split_fraction(value) if isinstance(value, str) else _pair(value)
    if sides is None:
        raise DataError(f"{where}: expected events/total, such as 12/40.")
    mark = count_decimal(sides, DecimalMark())
    events, n = (_count(side, mark, where, effective) for side in sides)
    if events > n:
        raise DataError(f"{where}: {too_many_events(events, n)}.")
    return Counts(events, n)


def _pair(value: Any) -> tuple[object, object] | None:
    if isinstance(value, set | frozenset | dict | bytes):
        return None
    try:
        events, n = value
    except (TypeError, ValueError):
        return None
    return events, n


def _count(cell: object, mark: str | None, where: str, effective: bool) -> Any:
    number = min(readings(text_of(cell)).values(), default=0.0)
    is_fraction = 0 < number < MAX_COUNT and number % 1 > 0
    if effective and is_fraction and "." in text_of(cell):
        return number
    try:
        count = to_count(cell, mark)
    except CellError as error:
        advice = (
            f" For a cluster trial's effective counts, give {mention('effective_counts', True)}."
        )
        advice *= is_fraction and not effective
        raise DataError(f"{where}: {quoted(cell)} {error}.{advice}") from None
    if math.isnan(count):
        raise DataError(f"{where}: a count is missing. Give events/total, such as 12/40.")
    return int(count)
