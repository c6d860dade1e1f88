"""Make kernels from routines that handle one row of array operands."""

from collections.abc import Callable

import numpy as np

from likelier.engine.kernels.abi import ALL, ROWS, STRIDE, VARYING, Kernel, Pointer, Roles, field
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.operands import at, column, fill, width
from likelier.engine.kernels.special import NAN, as_integer

# (op, k, row, v, g, work, scale, needs) -> the log density of operand k, whose parameters follow.
# It adds `scale` times the gradient to g. Bit j of `needs` is set if terms in operand k + j matter,
# and FRESH if `work` holds nothing from an earlier row.
LogDensity = Callable[[Pointer, int, int, Pointer, Pointer, Pointer, float, int], float]
# (op, row, v, work, rng) -> whether the arguments were valid. It writes operand 0.
Writer = Callable[[Pointer, int, Pointer, Pointer, Pointer], bool]

FRESH = 1 << 8


@inline
def side(op: Pointer, k: int) -> int:
    """The number of rows of a square matrix."""
    return as_integer(np.sqrt(width(op, k)) + 0.5)


@inline
def changed(op: Pointer, k: int, needs: int) -> bool:
    """Whether what `work` remembers of operand k is out of date."""
    return (needs & FRESH != 0) | (field(op, k, STRIDE) != 0)


def writing(write: Writer) -> Kernel:
    write = inline(write)

    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        for row in range(op[ROWS]):
            if not write(op, row, v, work, rng):
                fill(op, 0, row, v, NAN)
        return 0.0

    return kernel


def distribution(name: str, log_density: LogDensity, **writers: Writer) -> dict[str, Roles]:
    """The kernels of a distribution and of its `logdensity` function; `writers` go by role."""
    roles = density(log_density) | {role: writing(write) for role, write in writers.items()}
    return {name: roles, f"logdensity.{name[1:]}": _as_function(log_density)}


def density(log_density: LogDensity) -> Roles:
    log_density = inline(log_density)
    return {"logp": _density(log_density, False), "score": _density(log_density, True)}


def _density(log_density: LogDensity, gradient: bool) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, weights = column(op, 0), column(op, 1)
        total, needs = 0.0, (op[VARYING] >> 2) | FRESH
        for row in range(op[ROWS]):
            weight, value = v[at(weights, row)], 0.0
            if weight != 0.0:
                scale = weight if gradient else 0.0
                value = weight * log_density(op, 2, row, v, g, work, scale, needs)
                needs &= ~FRESH
            total += value
            if not gradient:
                v[at(out, row)] = value
        return total

    return kernel


def _as_function(log_density: LogDensity) -> Roles:
    def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out = column(op, 0)
        for row in range(op[ROWS]):
            v[at(out, row)] = log_density(op, 1, row, v, g, work, 0.0, ALL)
        return 0.0

    def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out = column(op, 0)
        for row in range(op[ROWS]):
            if g[at(out, row)] != 0.0:
                log_density(op, 1, row, v, g, work, g[at(out, row)], ALL)
        return 0.0

    return {"forward": forward, "reverse": reverse}
