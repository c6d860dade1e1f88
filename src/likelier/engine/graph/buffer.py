"""The slots and steps of a graph while it is being built."""

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine import limits
from likelier.engine.graph.faults import TooLargeError
from likelier.engine.graph.frames import Ragged, Result, Value, groups
from likelier.engine.graph.ir import Step

UNMADE = -1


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
