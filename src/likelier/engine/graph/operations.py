"""Functions of values: computed now on the rows where every argument is fixed, else as a step.

Those that only count, repeat or reorder elements never need a step.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine import limits
from likelier.engine.graph.buffer import (
    Buffer,
    LoopFrame,
    Result,
    Value,
    distinct,
    split,
    spread,
    unspread,
)
from likelier.engine.graph.faults import FaultError, TooLargeError, show_numbers
from likelier.engine.graph.ir import Span, Step
from likelier.engine.kernels.catalogue import FUNCTIONS, Function, Shape
from likelier.engine.kernels.catalogue.checks import describe, dropped, require_scalar

_LARGEST_WHOLE = 2.0**53  # past this a double cannot hold every whole number
_ROUNDING_ERROR = 1e-7  # far above what arithmetic leaves, and below any fraction that is meant


def apply(buffer: Buffer, function: Function, values: list[Value], span: Span) -> Value:
    if function.name in ("sort", "order", "rank"):
        values = [joined(buffer, values)]
    shape = function.shape(*(value.shape for value in values))
    width = math.prod(shape)
    if any(value.cells.size == 0 for value in values):
        if not function.elementwise:
            raise FaultError(f"{function.name} is given an empty vector", row=0)
        return Value(np.empty((1, 0)), shape)
    if not function.elementwise:
        result = _on_rows(buffer, function, operands(buffer, function, values), width, span)
        return Value(result.cells, shape, result.slotted)
    scalars = unrolled(buffer, values, width)
    if function.variadic:
        function, scalars = FUNCTIONS["sum"], [joined(buffer, scalars)]
    try:
        result = _on_rows(buffer, function, scalars, 1, span)
    except FaultError as fault:
        raise FaultError(fault.message, fault.fix, (fault.row or 0) // width) from None
    rows = max(len(value.cells) for value in values)
    cells = spread(result.cells, rows * width).reshape(rows, width)
    return Value(cells, shape, result.slotted)


def operands(buffer: Buffer, function: Function, values: list[Value]) -> list[Value]:
    """The arguments as the function's kernel takes them."""
    if function.variadic:
        return [joined(buffer, values)]
    if function.name == "matmul":
        left, right = values
        return [
            Value(left.cells, (1, 1, *left.shape)[-2:], left.slotted),
            Value(right.cells, (*right.shape, 1, 1)[:2], right.slotted),
        ]
    return values


def unrolled(buffer: Buffer, values: list[Value], width: int) -> list[Value]:
    """Arrays of one shape, and scalars, as a row for each element."""
    if width == 1:
        return values
    rows = max(len(value.cells) for value in values)
    buffer.spend(rows * width)
    return [
        value
        if value.cells.size == 1
        else Value(spread(value.cells, rows, width).reshape(-1, 1), (), value.slotted)
        for value in values
    ]


def joined(buffer: Buffer, values: list[Value]) -> Value:
    """All the elements of all the values, as one vector."""
    rows = max(len(value.cells) for value in values)
    width = sum(value.cells.shape[1] for value in values)
    shape = () if width == 1 else (width,)
    if len(values) == 1:
        return Value(values[0].cells, shape, values[0].slotted)
    buffer.spend(rows * width)
    parts, slotted = buffer.cells(values)
    return Value(np.hstack([spread(part, rows) for part in parts]), shape, slotted)


def emit(buffer: Buffer, op: str, values: Sequence[Value], width: int, span: Span) -> Ints:
    """Add a step, and return the slots of its results."""
    rows = max(len(value.cells) for value in values)
    args = tuple(spread(buffer.slots(value), rows) for value in values)
    out = buffer.allocate(rows * width).reshape(rows, width)
    buffer.add(Step(op, out, args, tuple(value.shape for value in values), span))
    return out


def _on_rows(
    buffer: Buffer, function: Function, values: list[Value], width: int, span: Span
) -> Value:
    if function.name == "ifelse" and not np.isnan(test := buffer.numbers(values[0])).any():
        (yes, no), slotted = buffer.cells(values[1:])
        return Value(np.where(test != 0, yes, no), (), slotted)
    known = _fixed_rows(buffer.values, [value.cells for value in values if value.slotted])
    shapes = [value.shape for value in values]
    if known is None:
        return Value(emit(buffer, function.name, values, width, span), (), True)
    if known.all():
        buffer.spend(max(len(value.cells) for value in values) * width)
        return Value(fold(function, [buffer.numbers(value) for value in values], shapes))
    fixed, free = np.flatnonzero(known), np.flatnonzero(~known)
    try:
        numbers = fold(function, [buffer.numbers(value.take(fixed)) for value in values], shapes)
    except FaultError as fault:
        raise FaultError(fault.message, fault.fix, int(fixed[fault.row or 0])) from None
    out = np.empty((len(known), width), dtype=np.int64)
    out[fixed] = buffer.slots(Value(numbers))
    out[free] = emit(buffer, function.name, [value.take(free) for value in values], width, span)
    return Value(out, (), True)


def _fixed_rows(values: Floats, inputs: Sequence[Ints]) -> Bools | None:
    """The rows whose inputs are all fixed, or None if there are no such rows."""
    if any(slots.size == 1 and math.isnan(values[slots.item()]) for slots in inputs):
        return None  # the usual case, and by far the cheapest test
    known = np.ones(1, dtype=bool)
    for slots in inputs:
        known = known & ~np.isnan(values[slots]).any(axis=1)
        if not known.any():
            return None
    return known


def batch(numbers: Floats, shape: Shape) -> Floats:
    """Rows of flattened arrays, as the catalogue takes them."""
    return numbers.reshape((len(numbers), *shape), order="F")


def fold(function: Function, numbers: list[Floats], shapes: Sequence[Shape]) -> Floats:
    """A function of constants. An argument out of its range is an error, as it is in JAGS."""
    batches = [batch(*pair) for pair in zip(numbers, shapes, strict=True)]
    named = dict(zip(function.parameters, batches, strict=False))
    for check in function.checks:
        if not (holds := check.holds(named)).all():
            raise _undefined(function, numbers, int(holds.argmin()), check.requirement)
    result = function.evaluate(*batches)
    result = result.reshape(len(result), -1, order="F")
    if np.isnan(result).any():
        row = int(np.isnan(result).any(axis=1).argmax())
        raise _undefined(function, numbers, row, "the result is not a number")
    return result


def _undefined(function: Function, numbers: list[Floats], row: int, reason: str) -> FaultError:
    shown = [show_numbers(part[min(row, len(part) - 1)]) for part in numbers]
    symbol = next((alias for alias in function.aliases if not alias[0].isalpha()), None)
    call = f" {symbol} ".join(shown) if symbol else f"{function.name}({', '.join(shown)})"
    return FaultError(f"cannot compute {call}: {reason}", row=row)


def fold_step(values: Floats, step: Step) -> Step | None:
    """Compute the rows of a step whose arguments have since become fixed; return the others."""
    known = _fixed_rows(values, [unspread(slots) for slots in step.args])
    if known is None:
        return step
    ready = step if known.all() else step.take(known)
    numbers = [values[slots] for slots in ready.args]
    if step.op == "select":
        values[ready.out] = _selected(*numbers, width=ready.out.shape[1])
    else:
        values[ready.out] = fold(FUNCTIONS[step.op], numbers, step.shapes)
    return None if known.all() else step.take(~known)


def _selected(index: Floats, choices: Floats, *, width: int) -> Floats:
    choices = choices.reshape(len(choices), -1, width)
    if not np.isin(index, np.arange(choices.shape[1]) + 1).all():
        raise FaultError("a subscript here is out of range, or names an element that is undefined")
    return choices[np.arange(len(choices)), index[:, 0].astype(np.int64) - 1]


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


def _range(buffer: Buffer, frame: LoopFrame, values: list[Value]) -> Result:
    first, lengths = range_ends(buffer, values)
    length = int(lengths.max())
    check_iterations(length)
    if lengths.min() < length:
        if lengths.sum() > limits.MAX_ELEMENTS / 4:  # now, before the shorter pieces are made
            buffer.spend(4 * int(lengths.sum()))
        return split(frame, lengths, values, partial(_range, buffer))
    buffer.spend(len(first) * length)
    return Value(first[:, None] + np.arange(length), dropped(length))


def _concatenate(buffer: Buffer, frame: LoopFrame, values: list[Value]) -> Value:
    return joined(buffer, values)


def _repeat(buffer: Buffer, frame: LoopFrame, values: list[Value]) -> Result:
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


def _transpose(buffer: Buffer, frame: LoopFrame, values: list[Value]) -> Value:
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


def _measure(name: str, buffer: Buffer, frame: LoopFrame, values: list[Value]) -> Value:
    return measure(name, values[0].shape)


# Each with its parameters, as in the catalogue.
REARRANGEMENTS: dict[str, tuple[str, Callable[[Buffer, LoopFrame, list[Value]], Result]]] = {
    ":": ("a, b", _range),
    "c": ("...", _concatenate),
    "rep": ("x, times", _repeat),
    "t": ("M", _transpose),
    "length": ("x", partial(_measure, "length")),
    "dim": ("x", partial(_measure, "dim")),
}
