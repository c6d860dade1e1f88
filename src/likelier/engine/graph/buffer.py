"""What a graph is made of while it is being built.

The iterations of a loop nest are the rows of a `LoopFrame`, and an expression has one `Value` for
all of them. The `Buffer` hands out slots and keeps the steps, and a `Variable` names some slots.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine import limits
from likelier.engine.graph.faults import TooLargeError
from likelier.engine.graph.ir import HOLE, Step
from likelier.engine.kernels.catalogue import Shape

UNMADE = -1

PENDING = -2
"""In place of a slot: a `<-` relation defines the element, but has not been evaluated yet."""


class LoopFrame:
    """A row for each iteration, and the value of each loop counter on it.

    A frame made from another remembers how, so that its rows can be traced to the statement's.
    """

    def __init__(
        self,
        size: int = 1,
        counters: dict[str, Ints] | None = None,
        link: "tuple[LoopFrame, Ints, Ints] | None" = None,
    ) -> None:
        self.size = size
        self.counters = counters or {}
        self._link = link
        self._projections: dict[frozenset[str], tuple[LoopFrame, Ints]] = {}

    def take(self, rows: Ints) -> "LoopFrame":
        counters = {name: values[rows] for name, values in self.counters.items()}
        return LoopFrame(len(rows), counters, (self, rows, np.arange(len(rows))))

    def onto(self, names: frozenset[str]) -> "tuple[LoopFrame, Ints | None]":
        """A row for each distinct value of the named counters, and where each row went.

        The rows are in the order of the counters' values, whichever frame they are taken from.
        """
        if len(names) == len(self.counters):
            return self, None
        if names not in self._projections:
            kept = {name: values for name, values in self.counters.items() if name in names}
            first, inverse = distinct(list(kept.values()), self.size)
            counters = {name: values[first] for name, values in kept.items()}
            link = (self, np.arange(self.size), inverse)
            self._projections[names] = LoopFrame(len(first), counters, link), inverse
        return self._projections[names]

    @cached_property
    def served(self) -> tuple[Ints, Ints]:
        """Pairs of a row of the statement and the row here that stands for it."""
        if self._link is None:
            return np.arange(self.size), np.arange(self.size)
        parent, theirs, ours = self._link
        here = np.full(parent.size, -1)
        here[theirs] = ours
        original, rows = parent.served[0], here[parent.served[1]]
        return original[rows >= 0], rows[rows >= 0]

    def where(self, row: int) -> str:
        """Such as "at i = 3, ", to begin a message."""
        values = ", ".join(f"{name} = {values[row]}" for name, values in self.counters.items())
        return f"at {values}, " if values else ""


def distinct(columns: Sequence[Ints], size: int) -> tuple[Ints, Ints]:
    """The first row with each combination of values, in sorted order, and each row's number."""
    first, inverse = np.zeros(1, dtype=np.int64), np.zeros(size, dtype=np.int64)
    for column in columns:
        low = column.min()
        if column.max() - low > 2**31:  # ranks instead, so that the key cannot overflow
            column, low = np.unique(column, return_inverse=True)[1], 0
        key = inverse * (column.max() - low + 1) + (column - low)
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    return first, inverse


def groups(keys: Ints) -> list[Ints]:
    """The rows that share each key, in the order of the keys."""
    if len(keys) == 1:
        return [np.zeros(1, dtype=np.int64)]
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


@dataclass(frozen=True, slots=True)
class Value:
    """An array of one shape for each row, flattened column-major, or one that all rows share.

    `cells` are slots, or plain numbers for a constant that nothing has needed a slot for.
    Extents of 1 are dropped from `shape`, so a scalar's is ().
    """

    cells: np.ndarray
    shape: Shape = ()
    slotted: bool = False

    def take(self, rows: Ints) -> "Value":
        return self if len(self.cells) == 1 else Value(self.cells[rows], self.shape, self.slotted)


@dataclass(frozen=True, slots=True)
class Ragged:
    """A value whose shape differs between rows: row r is row `place[r]` of piece `piece[r]`."""

    pieces: list[Value]
    piece: Ints
    place: Ints

    def take(self, rows: Ints) -> "Ragged":
        return Ragged(self.pieces, self.piece[rows], self.place[rows])

    @classmethod
    def of(cls, size: int, parts: "Sequence[tuple[Ints, Value | Ragged]]") -> "Ragged":
        """From the value on each of some sets of rows that together make up `size`."""
        whole = cls([], np.empty(size, dtype=np.int64), np.empty(size, dtype=np.int64))
        for rows, part in parts:
            if isinstance(part, Ragged):
                whole.piece[rows], whole.place[rows] = part.piece + len(whole.pieces), part.place
                whole.pieces.extend(part.pieces)
            else:
                whole.piece[rows], whole.place[rows] = len(whole.pieces), np.arange(len(rows))
                whole.pieces.append(part)
        return whole


Result = Value | Ragged
Operation = Callable[[LoopFrame, list[Value]], Result]


def by_shape(
    frame: LoopFrame, results: Sequence[Result]
) -> Iterator[tuple[Ints | None, LoopFrame, list[Value]]]:
    """Each set of rows (None: all of them) on which every result has a single shape."""
    values = [result for result in results if isinstance(result, Value)]
    if len(values) == len(results):
        yield None, frame, values
        return
    ragged = [result.piece for result in results if isinstance(result, Ragged)]
    for rows in groups(distinct(ragged, frame.size)[1]):
        yield rows, frame.take(rows), [_piece(result, rows) for result in results]


def _piece(result: Result, rows: Ints) -> Value:
    if isinstance(result, Value):
        return result.take(rows)
    return result.pieces[result.piece[rows[0]]].take(result.place[rows])


def split(frame: LoopFrame, keys: Ints, values: list[Value], operation: Operation) -> Ragged:
    """Apply an operation apart to the rows that share each key."""
    parts = [
        (rows, operation(frame.take(rows), [value.take(rows) for value in values]))
        for rows in groups(keys)
    ]
    return Ragged.of(frame.size, parts)


def spread(cells: np.ndarray, rows: int, width: int | None = None) -> np.ndarray:
    """A view with a shared row, or a single column, repeated."""
    shape = (rows, cells.shape[1] if width is None else width)
    return cells if cells.shape == shape else np.broadcast_to(cells, shape)


def unspread(cells: np.ndarray) -> np.ndarray:
    """The one row of a view that repeats it; otherwise all the rows."""
    return cells[:1] if cells.strides[0] == 0 else cells


class Buffer:
    """Hands out slots. A slot is fixed exactly when its value is not NaN.

    steps: functions and densities, in the order in which they were made.
    made: the same steps as first made; `maker` gives each slot's place among them.
    """

    def __init__(self) -> None:
        self.size = 0
        self.values: Floats = np.empty(4096)
        self.maker = np.empty(4096, dtype=np.int32)
        self.steps: list[tuple[Step, bool]] = []
        self.made: list[tuple[Step, bool]] = []
        self._literals: dict[bytes, Ints] = {}
        self._spent = 0

    def spend(self, count: int | float) -> None:
        """Count the cells of an array against the limit, before it is made."""
        self._spent += int(min(count, limits.MAX_ELEMENTS + 1))
        if self._spent > limits.MAX_ELEMENTS:
            raise TooLargeError(f"{limits.MAX_ELEMENTS:,} values")

    def allocate(self, count: int, values: Floats | float = np.nan) -> Ints:
        self.spend(count)
        first, self.size = self.size, self.size + count
        if self.size > len(self.values):
            self.values = _grown(self.values, first, self.size)
            self.maker = _grown(self.maker, first, self.size)
        self.values[first : self.size] = values
        self.maker[first : self.size] = UNMADE
        return np.arange(first, self.size)

    def add(self, step: Step, *, density: bool = False) -> None:
        self.maker[step.out] = len(self.made)
        self.made.append((step, density))
        self.steps.append((step, density))

    def slots(self, value: Value) -> Ints:
        """The slots of a value, given to it now if it is a plain constant."""
        cells = value.cells
        if value.slotted:
            return cells
        if cells.size != 1:
            return self.allocate(cells.size, cells.ravel()).reshape(cells.shape)
        key = np.float64(cells[0, 0]).tobytes()
        if key not in self._literals:
            self._literals[key] = self.allocate(1, cells[0, 0]).reshape(1, 1)
        return self._literals[key]

    def numbers(self, value: Value) -> Floats:
        """The numbers in a value, NaN where they are not fixed."""
        return self.values[value.cells] if value.slotted else value.cells.astype(float, copy=False)

    def cells(self, values: list[Value]) -> tuple[list[np.ndarray], bool]:
        """The cells of values that are to be mixed, and whether they are slots."""
        slotted = any(value.slotted for value in values)
        return [self.slots(value) if slotted else self.numbers(value) for value in values], slotted

    def merged(self, result: Result) -> Result:
        """One value in place of pieces that turn out to have the same shape."""
        if not isinstance(result, Ragged) or len({piece.shape for piece in result.pieces}) > 1:
            return result
        pieces, slotted = self.cells(result.pieces)
        cells = np.empty((len(result.piece), pieces[0].shape[1]), dtype=pieces[0].dtype)
        for rows in groups(result.piece):
            piece = pieces[result.piece[rows[0]]]
            cells[rows] = piece if len(piece) == 1 else piece[result.place[rows]]
        return Value(cells, result.pieces[0].shape, slotted)


def _grown(array: np.ndarray, used: int, needed: int) -> np.ndarray:
    larger = np.empty(2 * needed, dtype=array.dtype)
    larger[:used] = array[:used]
    return larger


@dataclass(eq=False)
class Variable:
    """`slots` has an entry for each element, column-major. `shaped_by` says what fixed `shape`."""

    name: str
    shape: Shape
    slots: Ints
    shaped_by: str

    @classmethod
    def empty(cls, name: str, shape: Shape, shaped_by: str, buffer: Buffer) -> "Variable":
        buffer.spend(math.prod(shape))
        return cls(name, shape or (1,), np.full(math.prod(shape), HOLE), shaped_by)

    @classmethod
    def of_data(cls, name: str, array: Floats, buffer: Buffer) -> "Variable":
        numbers = array.ravel(order="F")
        given = ~np.isnan(numbers)
        if given.all():
            return cls(name, array.shape, buffer.allocate(len(numbers), numbers), "the data")
        variable = cls.empty(name, array.shape, "the data", buffer)
        variable.slots[given] = buffer.allocate(int(given.sum()), numbers[given])
        return variable

    def label(self, element: int) -> str:
        return element_names(self.name, self.shape, np.array([element]))[0]


def node_name(name: str, shape: Shape, elements: Ints) -> str:
    """The name of a node that may span several elements, such as `b[2,1:3]`."""
    if math.prod(shape) == 1:
        return name
    indices = np.unravel_index(elements, shape, order="F")
    ends = [dict.fromkeys((index.min() + 1, index.max() + 1)) for index in indices]
    return f"{name}[{','.join(':'.join(map(str, pair)) for pair in ends)}]"


def element_names(name: str, shape: Shape, elements: Ints) -> list[str]:
    """As JAGS names them: `b[2]`, `S[1,2]`, and plain `x` for an array of one element."""
    if math.prod(shape) == 1:
        return [name] * len(elements)
    if len(shape) == 1:
        return [f"{name}[{index}]" for index in (elements + 1).tolist()]
    indices = [map(str, (k + 1).tolist()) for k in np.unravel_index(elements, shape, order="F")]
    return [f"{name}[{','.join(index)}]" for index in zip(*indices, strict=True)]


def elements_at(shape: Shape, indices: Sequence[Ints], order: Sequence[int] | None = None) -> Ints:
    """Flat positions, (rows, width), of every combination of subscripts that count from 1.

    Each of `indices` is (rows or 1, its length). The axes vary fastest first, in `order`.
    """
    axes = range(len(shape)) if order is None else order
    elements = None
    for axis in axes:
        offsets = (indices[axis] - 1) * math.prod(shape[:axis])
        if elements is not None:
            offsets = offsets[:, :, None] + elements[:, None, :]
        elements = offsets.reshape(len(offsets), -1)
    assert elements is not None
    return elements
