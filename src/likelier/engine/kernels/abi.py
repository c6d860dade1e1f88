"""How kernels are called.

Every kernel is a function `float64 kernel(op, v, g, work, rng)` that handles all the rows of one
instruction:

    op    int64*    the instruction (below)
    v     float64*  the chain's values, by slot
    g     float64*  their adjoints; kernels add to it and never clear it
    work  float64*  scratch: at least WORK + 8 * (the sum of the operands' widths) numbers
    rng   uint64*   the chain's generator: `random.pointer(generator)`

Kernels allocate nothing and raise nothing.

Roles, with their operands in order, and what they return (0 if nothing is said):

    function   forward  out, *args          write out; NaN for an argument out of range
               reverse  out, *args          g[arg] += g[out] * d out / d arg, after forward.
                                            A row with g[out] == 0 adds nothing, even at a NaN.
    density    logp     out, weight, x, *params   v[out] = weight * log density; return their sum
               score    out, weight, x, *params   return that sum, add its gradient to g; out unused
               draw     x, *params          NaN for an invalid parameter; never a value at which
                                            the density is infinite or 0 through rounding
               typical  x, *params          a central value inside the support, to start from
               divergence  out, *params, *others   v[out] = Kullback-Leibler(params || others)
    bijection  forward  x, u, *params       x from the free u; return the sum of log Jacobians
               reverse  x, u, *params       as a function's, plus the log Jacobian's gradient
               inverse  x, u, *params       u from x, finite even when x is on the boundary

A log density is -inf where x is outside the support and NaN where a parameter is invalid. A row of
weight 0 counts as 0 whatever its density. Weights have no gradient. Bit k of `op[VARYING]` says
that operand k varies (operands from 62 on share bit 62): gradients are needed for those alone, and
`logp` and `score` may drop any term that involves none of them. With `ALL`, nothing is dropped.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.kernels.compilable import inline, primitive

# A C pointer in compiled code; an array when a kernel is run as plain Python.
Pointer = Any
Kernel = Callable[[Pointer, Pointer, Pointer, Pointer, Pointer], float]

Roles = dict[str, Kernel]

_NATIVE = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 5)

# Room for the columns of any loop on scalars.
WORK = 8192
ALL = -1

# What the catalogue checks in constants, and kernels in all else. A matrix is symmetric, and two
# numbers are `equals`, to within these gaps. Sums of counts are exact up to the largest table.
SYMMETRY_TOLERANCE = 1e-7
EQUALS_GAP = 16 * float(np.finfo(float).eps)
LARGEST_TABLE = 1e15
# A row of transition intensities adds up to 0 within this share of its diagonal.
INTENSITY_TOLERANCE = 1e-6

# An instruction is a header, a record for each operand, then the operands' slots.
ROWS, VARYING, OPERANDS, HEADER = 0, 1, 2, 3
# START: where the slots are, from op. STRIDE: WIDTH, or 0 if all rows share the operand.
# FIRST: the first slot if all are consecutive, else -1.
START, STRIDE, WIDTH, FIRST, RECORD = 0, 1, 2, 3, 4


def rows(batch: Floats) -> Floats:
    """Each instance's elements as one row of an operand, first index fastest."""
    return batch.reshape(len(batch), -1, order="F")


def encode(operands: Sequence[Ints], varying: int = ALL) -> Ints:
    """The instruction for operands shaped (rows, width), or (1, width) where rows share one."""
    head = [max(map(len, operands)), varying, len(operands)]
    start = HEADER + RECORD * len(operands)
    runs = []
    for operand in operands:
        width = operand.shape[1]
        shared = len(operand) == 1 or operand.strides[0] == 0
        shared = shared or (operand[0, 0] == operand[-1, 0] and not (operand != operand[0]).any())
        run = operand[0] if shared else operand.ravel()
        first, size = int(run[0]), len(run)
        if size > 1 and (run[-1] - first != size - 1 or (run[1:] - run[:-1] != 1).any()):
            first = -1
        head += [start, 0 if shared else width, width, first]
        runs.append(run)
        start += size
    return np.concatenate([head, *runs], dtype=np.int64)


@inline
def field(op: Pointer, k: int, name: int) -> int:
    """One entry of operand k's record."""
    return op[HEADER + RECORD * k + name]


def entry(address: int) -> Callable[[int, int, int, int, int], float]:
    """A kernel as a Python function of five addresses, which lets go of the GIL while it runs."""
    return _NATIVE(address)


@primitive
def shift(pointer: Pointer, offset: int) -> Pointer:
    """`pointer + offset`, in elements."""
    return pointer[offset:]


@primitive
def call(address: int, op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Call the kernel at an address. The caller stays cacheable, as it names no function."""
    return entry(int(address))(op.ctypes.data, v.ctypes.data, g.ctypes.data, work.ctypes.data, rng)
