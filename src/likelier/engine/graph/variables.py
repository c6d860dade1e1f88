"""The named arrays of a model while it is being built."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.graph.buffer import Buffer
from likelier.engine.graph.ir import HOLE
from likelier.engine.kernels.catalogue import Shape

PENDING = -2
"""In place of a slot: a `<-` relation defines the element, but has not been evaluated yet."""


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
