"""Reading part of a variable: by fixed subscripts, or by `select` where some are random."""

import math
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.words import plural
from likelier.engine.graph.buffer import (
    UNMADE,
    Buffer,
    LoopFrame,
    Result,
    Value,
    Variable,
    elements_at,
    groups,
    split,
    spread,
)
from likelier.engine.graph.faults import FaultError, show_numbers
from likelier.engine.graph.ir import HOLE, Span, Step
from likelier.engine.graph.operations import apply, emit, whole_numbers
from likelier.engine.graph.ordering import union
from likelier.engine.graph.scope import Scope
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS, Shape
from likelier.engine.kernels.catalogue.checks import describe, dropped

_RANGE_FIX = "Subscripts start at 1, and 1:k-1 means (1:k)-1: write 1:(k-1)."

_TRUTH_VALUED = {
    *("step", "equals", "less", "less_equal", "greater", "greater_equal"),
    *("equal", "not_equal", "and", "or"),
}
_MOST_STEPS_VISITED = 200  # keeps the walk within Python's stack; past it, no bound is known


def check_rank(name: str, shape: Shape, count: int) -> None:
    if count != len(shape):
        brackets = ", ".join("ijklmnopqrstuvwxyzab"[: len(shape)])
        message = f"{name} is {describe(shape)}, but has {plural(count, 'subscript')} here"
        raise FaultError(message, f"Write {name}[{brackets}], or check the shape of its data.")


def fixed_index(scope: Scope, value: Value) -> Ints:
    """One subscript's values, which count from 1."""
    if value.cells.size == 0:
        fix = "A range a:b is empty when b is below a. Give this case a line of its own."
        raise FaultError("a subscript is an empty range", fix, 0)
    index = whole_numbers(scope.buffer, value, "a subscript")
    if index.min() < 1:
        row = int(index.min(axis=1).argmin())
        fix = _RANGE_FIX if value.shape else "Subscripts start at 1: number groups from 1."
        raise FaultError(f"a subscript is {index.min()}", fix, row)
    return index


def check_extent(variable: Variable, axis: int, index: Ints) -> None:
    if index.max() > variable.shape[axis]:
        row = int((index > variable.shape[axis]).any(axis=1).argmax())
        raise FaultError(
            f"a subscript of {variable.name} is {index[row].max()}, but {_size(variable)}",
            "Check the loop bounds and the subscripts against the data.",
            row,
        )


def _size(variable: Variable) -> str:
    return f"{variable.name} is {describe(dropped(*variable.shape))} in {variable.shaped_by}"


def fixed_elements(scope: Scope, variable: Variable, subscripts: list[Value]) -> Ints:
    indices = [fixed_index(scope, value) for value in subscripts]
    for axis, index in enumerate(indices):
        check_extent(variable, axis, index)
    return spent_elements(scope, variable.shape, indices)


def spent_elements(
    scope: Scope, shape: Shape, indices: list[Ints], order: list[int] | None = None
) -> Ints:
    scope.buffer.spend(max(map(len, indices)) * math.prod(index.shape[1] for index in indices))
    return elements_at(shape, indices, order)


@dataclass(frozen=True)
class _Window:
    """The values that a random subscript may take: `index` is (rows or 1, the most on any row).

    A row with fewer repeats its last. `inside` says that the subscript cannot leave the window.
    """

    index: Ints
    exact: bool
    inside: bool


@dataclass(frozen=True)
class Subscripting:
    """A reference to `variable`, as an operation on its subscripts."""

    scope: Scope
    variable: Variable
    span: Span

    def __call__(self, frame: LoopFrame, subscripts: list[Value]) -> Result:
        # On each row, a bit for each subscript that is random.
        random = sum(
            np.isnan(self.scope.buffer.numbers(value)[:, 0]) << axis
            for axis, value in enumerate(subscripts)
            if value.slotted and not value.shape
        )
        if isinstance(random, np.ndarray) and random.any():
            if (random != random[0]).any():
                return split(frame, random, subscripts, self)
            axes = [axis for axis in range(len(subscripts)) if random[0] >> axis & 1]
            return self._select(frame, subscripts, axes)
        elements = fixed_elements(self.scope, self.variable, subscripts)
        slots = self.scope.read(self.variable, elements, frame)
        if slots.min() == HOLE:
            raise self._hole(elements, slots == HOLE)
        return Value(slots, dropped(*(value.cells.shape[1] for value in subscripts)), True)

    def _hole(self, elements: Ints, holes: Bools) -> FaultError:
        row, column = np.argwhere(holes)[0]
        element, name = int(elements[row, column]), self.variable.name
        label = self.variable.label(element)
        others = len(np.unique(elements[holes])) - 1
        more = f", like {others:,} more of {name}" if others else ""
        if origin := self.scope.recipe.origin(name, element):
            return FaultError(
                f"{label} is needed here, but is missing ({origin}){more}",
                f"Fill it in, leave that observation out, or give {name} a distribution with ~.",
                row,
            )
        fix = f"Define it with ~ or <-, or check the loop that defines {name}."
        return FaultError(f"{label} is needed here, but is never defined{more}", fix, row)

    def _select(self, frame: LoopFrame, subscripts: list[Value], axes: list[int]) -> Value:
        scope, variable = self.scope, self.variable
        windows = {axis: self._window(axis, subscripts[axis].cells) for axis in axes}
        others = [axis for axis in range(len(subscripts)) if axis not in windows]
        indices = [
            windows[axis].index if axis in windows else fixed_index(scope, value)
            for axis, value in enumerate(subscripts)
        ]
        for axis in others:
            check_extent(variable, axis, indices[axis])
        elements = spent_elements(scope, variable.shape, indices, others + axes)
        choices = scope.read(variable, elements, frame)
        shape = dropped(*(indices[axis].shape[1] for axis in others))
        index = self._choice(subscripts, windows)
        if choices.min() == HOLE:
            unrelated = len({int(subscripts[axis].cells[0, 0]) for axis in axes}) == len(axes)
            certain = unrelated and all(window.exact for window in windows.values())
            index, choices = self._without_holes(index, elements, choices, shape, certain)
        return Value(self._pick(index, choices, math.prod(shape)), shape, True)

    def _window(self, axis: int, slots: Ints) -> _Window:
        variable, extent = self.variable, self.variable.shape[axis]
        found = reach(self.scope.buffer, slots[:, 0])
        if found.continuous.any():
            raise FaultError(
                f"a subscript of {variable.name} is continuous",
                "Give it a discrete distribution such as dcat, or wrap it in trunc or round.",
            )
        outside = (found.low < 1) | (found.high > extent)
        wrong = (outside & found.exact) | (found.low > extent) | (found.high < 1)
        if wrong.any():
            row = int(wrong.argmax())
            ends = f"{show_numbers(found.low[row])} to {show_numbers(found.high[row])}"
            fix = "Subscripts start at 1: add 1 to a 0/1 node." if found.low[row] < 1 else None
            raise FaultError(
                f"a random subscript runs from {ends}, but {_size(variable)}", fix, row
            )
        low = np.ceil(found.low.clip(1, extent)).astype(np.int64)[:, None]
        high = np.maximum(found.high.clip(1, extent).astype(np.int64)[:, None], low)
        if (low == low[0]).all() and (high == high[0]).all():
            low, high = low[:1], high[:1]
        count = int((high - low).max()) + 1
        self.scope.buffer.spend(len(low) * count)
        index = np.minimum(low + np.arange(count), high)
        return _Window(index, bool(found.exact.all()), not outside.any())

    def _choice(self, subscripts: list[Value], windows: dict[int, _Window]) -> Value:
        """One index from 1 into the combinations of the windows' values, first axis fastest."""
        parts, offset, stride = [], np.ones((1, 1)), 1
        for axis, window in windows.items():
            part = subscripts[axis]
            if not window.inside and (len(windows) > 1 or len(window.index) > 1):
                # Out of range, it must fail rather than pass for another combination.
                valid = np.arange(1.0, self.variable.shape[axis] + 1)[None]
                part = Value(self._pick(part, self.scope.buffer.slots(Value(valid)), 1), (), True)
            parts.append(
                part if stride == 1 else self._apply("*", part, Value(np.array([[stride]])))
            )
            offset = offset - stride * window.index[:, :1]
            stride *= window.index.shape[1]
        if offset.any():
            parts.append(Value(offset))
        return reduce(partial(self._apply, "+"), parts)

    def _without_holes(
        self, index: Value, elements: Ints, choices: Ints, shape: Shape, certain: bool
    ) -> tuple[Value, Ints]:
        """Undefined choices that may be out of reach: the index fails if it does reach one."""
        holes = choices == HOLE
        absent = holes.reshape(len(holes), -1, math.prod(shape)).any(axis=2)
        if certain or absent.all(axis=1).any():
            raise self._hole(elements, holes)
        valid = np.where(absent, 0.0, np.arange(absent.shape[1]) + 1.0)
        index = Value(self._pick(index, self.scope.buffer.slots(Value(valid)), 1), (), True)
        return index, np.where(holes, spread(choices.max(axis=1)[:, None], *holes.shape), choices)

    def _pick(self, index: Value, choices: Ints, width: int) -> Ints:
        options = Value(choices, (choices.shape[1],), True)
        return emit(self.scope.buffer, "select", [index, options], width, self.span)

    def _apply(self, operator: str, left: Value, right: Value) -> Value:
        return apply(self.scope.buffer, FUNCTIONS[operator], [left, right], self.span)


@dataclass(frozen=True)
class Reach:
    """For each slot: bounds on its value, and whether every whole number between them can occur.

    `continuous` slots are all but sure not to be whole. Both flags err on the side of False.
    """

    low: Floats
    high: Floats
    exact: Bools
    continuous: Bools

    def fields(self) -> tuple[np.ndarray, ...]:
        return self.low, self.high, self.exact, self.continuous


def reach(buffer: Buffer, slots: Ints) -> Reach:
    """The values that slots can take, by interval arithmetic back to their distributions."""
    with np.errstate(invalid="ignore"):
        return _Walk(buffer).of(slots)


class _Walk:
    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        self.visits = 0

    def of(self, slots: Ints) -> Reach:
        distinct = union(slots.ravel())
        values = self.buffer.values[distinct]
        free = np.isnan(values)
        low, high = np.where(free, -np.inf, values), np.where(free, np.inf, values)
        found = Reach(low, high, ~free, np.zeros(len(distinct), dtype=bool))
        makers = np.where(free, self.buffer.maker[distinct], UNMADE)
        for members in groups(makers):
            if makers[members[0]] == UNMADE or self.visits >= _MOST_STEPS_VISITED:
                continue
            self.visits += 1
            step, density = self.buffer.made[makers[members[0]]]
            order = np.argsort(step.out[:, 0])
            rows = order[np.searchsorted(step.out[order, 0], distinct[members], "right") - 1]
            makes = step if len(step) == len(rows) == 1 else step.take(rows)
            facts = self._density(makes) if density else self._function(makes)
            for field, fact in zip(found.fields(), facts, strict=True):
                field[members] = fact
        back = distinct.searchsorted(slots)
        return Reach(*(field[back] for field in found.fields()))

    def _density(self, step: Step) -> tuple:
        if not DISTRIBUTIONS[step.op].discrete:
            return -np.inf, np.inf, False, True
        low: Floats | float = 0.0
        high: Floats | float = np.inf
        exact: Bools | bool = step.op in ("dcat", "dbern")
        if step.op == "dcat":
            low, high = 1, step.args[0].shape[1]
        elif step.op == "dbern":
            high = 1
        elif step.op == "dbin":
            size = self.of(step.args[1][:, 0])
            high, exact = size.high, size.exact
        if step.lower is not None and step.upper is not None:
            low = np.maximum(low, np.ceil(self.of(step.lower[:, 0]).low))
            high = np.minimum(high, np.floor(self.of(step.upper[:, 0]).high))
            exact = False
        return low, high, exact, False

    def _function(self, step: Step) -> tuple:
        if step.op in _TRUTH_VALUED:
            return 0, 1, False, False
        if step.op == "dinterval":
            return 0, step.args[1].shape[1], False, False
        chooses = step.op in ("select", "ifelse")
        if not chooses and FUNCTIONS[step.op].jumps:
            return -np.inf, np.inf, False, False
        parts = self.of(np.hstack(step.args[1:] if chooses else step.args))
        low, high = _interval(step.op, parts.low, parts.high)
        shifted = step.op in ("add", "subtract") and (parts.low == parts.high).any(axis=1)
        exact = shifted & parts.exact.all(axis=1)
        return low, high, exact, parts.continuous.any(axis=1)


def _interval(op: str, low: Floats, high: Floats) -> tuple[Floats | float, Floats | float]:
    """Bounds on a result, from those on its arguments, which are the columns."""
    if op in ("add", "sum"):
        ends = low.sum(axis=1), high.sum(axis=1)
    elif op == "subtract":
        ends = low[:, 0] - high[:, 1], high[:, 0] - low[:, 1]
    elif op == "negate":
        ends = -high[:, 0], -low[:, 0]
    elif op == "multiply":
        corners = np.array([a[:, 0] * b[:, 1] for a in (low, high) for b in (low, high)])
        ends = corners.min(axis=0), corners.max(axis=0)
    elif op in ("min", "max"):
        ends = getattr(low, op)(axis=1), getattr(high, op)(axis=1)
    elif op in ("select", "ifelse"):
        ends = low.min(axis=1), high.max(axis=1)
    else:
        return -np.inf, np.inf
    return np.fmax(ends[0], -np.inf), np.fmin(ends[1], np.inf)  # NaN means no bound
