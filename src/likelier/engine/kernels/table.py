"""Every kernel, by operation and role (see abi.py), and running one on NumPy arrays.

Those come in batches, of the shape (instances, *shape of one).
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from likelier.core.arrays import Floats
from likelier.engine.kernels import abi, bijections, elementwise, linear, random, recurrence
from likelier.engine.kernels.abi import Kernel
from likelier.engine.kernels.arrays import (
    abundance,
    categories,
    chances,
    compound as compound_arrays,
    functions,
    gaussian,
    reductions,
)
from likelier.engine.kernels.compile import compiled
from likelier.engine.kernels.scalars import (
    compound,
    counts,
    hypergeometric,
    links,
    noncentral,
    positive,
    real,
)

_MODULES = (
    *(elementwise, linear, bijections, recurrence, abundance),
    *(real, positive, counts, noncentral, hypergeometric, compound, links),
    *(categories, gaussian, compound_arrays, reductions, functions, chances),
)

KERNELS: dict[tuple[str, str], Kernel] = {
    (op, role): kernel
    for module in _MODULES
    for op, roles in module.KERNELS.items()
    for role, kernel in roles.items()
}


def has(op: str, role: str) -> bool:
    return (op, role) in KERNELS


@cache
def address(op: str, role: str) -> int:
    """Where a kernel's machine code is, once it has been loaded or compiled."""
    return compiled(KERNELS[op, role], f"{op}-{role}")


def evaluate(name: str, *arguments: Floats, shape: tuple[int, ...] = ()) -> Floats:
    """A function whose result has the given shape, for each instance."""
    return _run(name, "forward", shape, arguments)


def draw(
    name: str,
    generator: np.random.Generator,
    shape: tuple[int, ...],
    *parameters: Floats,
    lower: Floats | None = None,
    upper: Floats | None = None,
) -> Floats:
    """One value of the given shape for each instance; NaN where a parameter is invalid."""
    if lower is not None and upper is not None:
        name, parameters = f"mass.{name}", (*parameters, lower, upper)
    return _run(name, "draw", shape, parameters, random.pointer(generator))


def _run(
    name: str, role: str, shape: tuple[int, ...], arguments: Sequence[Floats], rng: int = 0
) -> Floats:
    count = max(map(len, arguments))
    blocks = [np.zeros((count, math.prod(shape))), *(abi.rows(np.asarray(a)) for a in arguments)]
    starts = np.cumsum([0, *(block.size for block in blocks)])
    slots = [
        np.arange(start, start + block.size).reshape(block.shape)
        for start, block in zip(starts, blocks, strict=False)
    ]
    values = np.concatenate([block.ravel() for block in blocks], dtype=float)
    work = np.zeros(abi.WORK + 8 * sum(block.shape[1] for block in blocks))
    abi.call(address(name, role), abi.encode(slots), values, work, work, rng)
    return values[slots[0]].reshape((count, *shape), order="F")
