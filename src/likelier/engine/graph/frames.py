"""The iterations of a loop nest as rows, and the value of an expression on all of them at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.kernels.catalogue import Shape


class Frame:
    """A row for each iteration, and the value of each loop counter on it.

    A frame made from another remembers how, so that its rows can be traced to the statement's.
    """

    def __init__(
        self,
        size: int = 1,
        counters: dict[str, Ints] | None = None,
        link: "tuple[Frame, Ints, Ints] | None" = None,
    ) -> None:
        self.size = size
        self.counters = counters or {}
        self._link = link
        self._projections: dict[frozenset[str], tuple[Frame, Ints]] = {}

    def take(self, rows: Ints) -> "Frame":
        counters = {name: values[rows] for name, values in self.counters.items()}
        return Frame(len(rows), counters, (self, rows, np.arange(len(rows))))

    def onto(self, names: frozenset[str]) -> "tuple[Frame, Ints | None]":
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
            self._projections[names] = Frame(len(first), counters, link), inverse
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
Operation = Callable[[Frame, list[Value]], Result]


def by_shape(
    frame: Frame, results: Sequence[Result]
) -> Iterator[tuple[Ints | None, Frame, list[Value]]]:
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


def split(frame: Frame, keys: Ints, values: list[Value], operation: Operation) -> Ragged:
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
