"""Run one kernel on NumPy arrays. A batch has the shape (instances, *shape of one)."""

import math
from collections.abc import Sequence

import numpy as np

from likelier.core.arrays import Floats
from likelier.engine.kernels import abi, random, table
from likelier.engine.kernels.catalogue import FUNCTIONS
from likelier.engine.kernels.catalogue.checks import Shape, rows


def evaluate(name: str, *arguments: Floats) -> Floats:
    """A density, distribution function or quantile, for each instance."""
    if FUNCTIONS[name].elementwise:
        # Functions of scalars apply element by element.
        spread = np.broadcast_arrays(*arguments)
        flat = [argument.ravel() for argument in spread]
        return _run(name, "forward", (), flat).reshape(spread[0].shape)
    return _run(name, "forward", (), arguments)


def draw(
    name: str,
    generator: np.random.Generator,
    shape: Shape,
    *parameters: Floats,
    lower: Floats | None = None,
    upper: Floats | None = None,
) -> Floats:
    """One value of the given shape for each instance; NaN where a parameter is invalid."""
    if lower is not None and upper is not None:
        name, parameters = f"mass.{name}", (*parameters, lower, upper)
    return _run(name, "draw", shape, parameters, random.pointer(generator))


def _run(name: str, role: str, shape: Shape, arguments: Sequence[Floats], rng: int = 0) -> Floats:
    count = max(map(len, arguments))
    blocks = [np.zeros((count, math.prod(shape))), *(rows(np.asarray(a)) for a in arguments)]
    starts = np.cumsum([0, *(block.size for block in blocks)])
    slots = [
        np.arange(start, start + block.size).reshape(block.shape)
        for start, block in zip(starts, blocks, strict=False)
    ]
    values = np.concatenate([block.ravel() for block in blocks], dtype=float)
    work = np.zeros(abi.WORK + 8 * sum(block.shape[1] for block in blocks))
    abi.call(table.address(name, role), abi.encode(slots), values, work, work, rng)
    return values[slots[0]].reshape((count, *shape), order="F")
