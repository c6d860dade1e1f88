"""A long run of scalar operations as one instruction, for recurrences such as ARMA models.

The instruction is their number, and then for each its code and the slots of its result and its two
arguments. A function of one argument is given it twice.
"""

import numpy as np

from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.elementwise import power, power_slopes
from likelier.engine.kernels.special import NAN, choose, exp, ilogit, log, times

OPERATIONS = (
    *("add", "subtract", "multiply", "divide", "negate"),
    *("pow", "exp", "log", "ilogit", "sqrt"),
)
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _NEGATE, _POW, _EXP, _LOG, _ILOGIT, _SQRT = range(10)


@inline
def value(code: int, a: float, b: float) -> float:
    if code == _MULTIPLY:
        return times(a, b)
    if code == _ADD:
        return a + b
    if code == _SUBTRACT:
        return a - b
    if code == _DIVIDE:
        return choose(b == 0.0, NAN, a / b)
    if code == _NEGATE:
        return -a
    if code == _POW:
        return power(a, b)
    if code == _EXP:
        return exp(a)
    if code == _LOG:
        return log(a)
    return ilogit(a) if code == _ILOGIT else np.sqrt(a)


@inline
def slopes(code: int, y: float, a: float, b: float) -> tuple[float, float]:
    if code == _MULTIPLY:
        return b, a
    if code == _ADD:
        return 1.0, 1.0
    if code == _SUBTRACT:
        return 1.0, -1.0
    if code == _DIVIDE:
        return 1.0 / b, -y / b
    if code == _NEGATE:
        return -1.0, 0.0
    if code == _POW:
        return power_slopes(y, a, b)
    if code == _EXP:
        return y, 0.0
    if code == _LOG:
        return 1.0 / a, 0.0
    return (y * (1.0 - y) if code == _ILOGIT else 0.5 / y), 0.0


def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    for k in range(1, 4 * op[0], 4):
        v[op[k + 1]] = value(op[k], v[op[k + 2]], v[op[k + 3]])
    return 0.0


def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Constants get adjoints too, which nothing reads."""
    for k in range(4 * op[0] - 3, 0, -4):
        out, a, b = op[k + 1], op[k + 2], op[k + 3]
        adjoint = g[out]
        if adjoint != 0.0:
            by_a, by_b = slopes(op[k], v[out], v[a], v[b])
            g[a] += adjoint * by_a
            g[b] += adjoint * by_b
    return 0.0


KERNELS = {"recurrence": {"forward": forward, "reverse": reverse}}
