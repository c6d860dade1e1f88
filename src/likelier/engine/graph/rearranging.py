"""The functions that only count, repeat or reorder elements, and so need no step."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine import limits
from likelier.engine.graph.buffer import Buffer
from likelier.engine.graph.faults import FaultError, TooLargeError, show_numbers
from likelier.engine.graph.frames import Frame, Result, Value, distinct, split
from likelier.engine.graph.operations import joined
from likelier.engine.kernels.catalogue.checks import describe, dropped, require_scalar

_LARGEST_WHOLE = 2.0**53
_ROUNDING_ERROR = 1e-7


def snapped(numbers: Floats) -> Floats:
    """The numbers, with those that miss a whole one only by rounding error made whole."""
    nearest = np.rint(numbers)
    return np.where(np.isclose(numbers, nearest, rtol=0, atol=_ROUNDING_ERROR), nearest, numbers)


def whole_numbers(buffer: Buffer, value: Value, what: str) -> Ints:
    """The cells of a value that must be fixed and whole, such as a loop bound."""
    if not value.slotted and value.cells.dtype.kind == "i":
        return value.cells
    numbers = buffer.numbers(value)
    if numbers.size == 1 and abs(one := numbers.item()) < _LARGEST_WHOLE and one.is_integer():
        return numbers.astype(np.int64)
    if (np.floor(numbers) < numbers).any():
        numbers = snapped(numbers)
    whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < _LARGEST_WHOLE)
    if whole.all():
        return numbers.astype(np.int64)
    row, column = np.argwhere(~whole)[0]
    if np.isnan(numbers[row, column]):
        fix = "To cut a sum short, keep the range fixed and multiply each term by step(k - j)."
        if value.shape:
            fix = "Only a single subscript may be random: take the elements one by one in a loop."
        raise FaultError(f"{what} must be fixed, not random", fix, row)
    shown = show_numbers(numbers[row, column])
    raise FaultError(f"{what} must be a whole number, but is {shown}", row=row)


def range_ends(buffer: Buffer, values: list[Value]) -> tuple[Ints, Ints]:
    """The first number and the length of `a:b` on each row. It is empty where b is below a."""
    for value in values:
        require_scalar(value.shape, "each end of a range")
    first, last = (whole_numbers(buffer, value, "each end of a range")[:, 0] for value in values)
    return first, np.maximum(last - first + 1, 0)


def check_iterations(count: float) -> None:
    if count > limits.MAX_ITERATIONS:
        raise TooLargeError(f"{limits.MAX_ITERATIONS:,} iterations")


def _range(buffer: Buffer, frame: Frame, values: list[Value]) -> Result:
    first, lengths = range_ends(buffer, values)
    length = int(lengths.max())
    check_iterations(length)
    if lengths.min() < length:
        if lengths.sum() > limits.MAX_ELEMENTS / 4:  # now, before the shorter pieces are made
            buffer.spend(4 * int(lengths.sum()))
        return split(frame, lengths, values, partial(_range, buffer))
    buffer.spend(len(first) * length)
    return Value(first[:, None] + np.arange(length), dropped(length))


def _concatenate(buffer: Buffer, frame: Frame, values: list[Value]) -> Value:
    return joined(buffer, values)


def _repeat(buffer: Buffer, frame: Frame, values: list[Value]) -> Result:
    source, times = values[0], whole_numbers(buffer, values[1], "the number of repeats")
    width = source.cells.shape[1]
    if times.shape[1] not in (1, width) or (times < 0).any():
        raise FaultError("rep needs one count, or one for each element, and none below 0", row=0)
    if (times != times[0]).any():
        keys = distinct(list(times.T), frame.size)[1]
        return split(frame, keys, values, partial(_repeat, buffer))
    once = times.shape[1] == 1
    buffer.spend(len(source.cells) * times[0].sum(dtype=float) * (max(width, 1) if once else 1))
    cells = np.tile(source.cells, times[0]) if once else np.repeat(source.cells, times[0], axis=1)
    return Value(cells, dropped(cells.shape[1]), source.slotted)


def _transpose(buffer: Buffer, frame: Frame, values: list[Value]) -> Value:
    (value,) = values
    if len(value.shape) > 2:
        raise FaultError(f"t needs a matrix, but is given {describe(value.shape)}")
    if len(value.shape) < 2:
        return value
    order = np.arange(value.cells.shape[1]).reshape(value.shape, order="F").ravel()
    return Value(value.cells[:, order], value.shape[::-1], value.slotted)


def measure(name: str, extents: tuple[int, ...]) -> Value:
    """`length` or `dim` of an array with these extents."""
    counts = [math.prod(extents)] if name == "length" else list(extents or (1,))
    return Value(np.array([counts]), dropped(len(counts)))


def _measure(name: str, buffer: Buffer, frame: Frame, values: list[Value]) -> Value:
    return measure(name, values[0].shape)


# Each with its parameters, as in the catalogue.
REARRANGEMENTS: dict[str, tuple[str, Callable[[Buffer, Frame, list[Value]], Result]]] = {
    ":": ("a, b", _range),
    "c": ("...", _concatenate),
    "rep": ("x, times", _repeat),
    "t": ("M", _transpose),
    "length": ("x", partial(_measure, "length")),
    "dim": ("x", partial(_measure, "dim")),
}
