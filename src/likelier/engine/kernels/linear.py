"""Fused linear predictors. The operands are out, offset, a1, b1, a2, b2 and so on."""

import numpy as np

from likelier.engine.kernels.abi import FIRST, OPERANDS, ROWS, Pointer, field, shift
from likelier.engine.kernels.compilable import helper, inline, reduction
from likelier.engine.kernels.operands import (
    PITCH,
    SPAN,
    add_adjoints,
    add_up,
    at,
    column,
    dense,
    gather,
    least,
    scalar,
    scatter,
    shared,
    varies,
)
from likelier.engine.kernels.special import choose, times

# Below this many rows, setting up vector loops costs more than it saves.
_FEW = 6


@helper
def _row(op: Pointer, row: int, v: Pointer) -> float:
    total = scalar(op, 1, row, v)
    for k in range(2, op[OPERANDS], 2):
        total += times(scalar(op, k, row, v), scalar(op, k + 1, row, v))
    return total


@inline
def _add_term(op: Pointer, k: int, start: int, count: int, v: Pointer, work: Pointer) -> None:
    """Add the product of operands k and k + 1 to the head of `work`."""
    a, b = (k, k + 1) if shared(op, k) else (k + 1, k)
    right = dense(op, b, start, count, v, shift(work, PITCH))
    if shared(op, a):
        factor = v[field(op, a, FIRST)]
        for i in range(count):
            work[i] += factor * right[i]
    else:
        left = dense(op, a, start, count, v, shift(work, 2 * PITCH))
        for i in range(count):
            work[i] += left[i] * right[i]


def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    rows, out = op[ROWS], column(op, 0)
    if rows < _FEW:
        for row in range(rows):
            v[at(out, row)] = _row(op, row, v)
        return 0.0
    for start in range(0, rows, SPAN):
        count = least(SPAN, rows - start)
        gather(op, 1, start, count, v, work)
        for k in range(2, op[OPERANDS], 2):
            _add_term(op, k, start, count, v, work)
        if np.isnan(add_up(work, count)):
            # A NaN may come from 0 times infinity, which is 0 in the model language.
            for i in range(count):
                work[i] = _row(op, start + i, v)
        scatter(op, 0, start, count, work, v)
    return 0.0


@reduction
def _dot(adjoints: Pointer, values: Pointer, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += choose(adjoints[i] == 0.0, 0.0, adjoints[i] * values[i])
    return total


def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    rows, products = op[ROWS], shift(work, 2 * PITCH)
    for start in range(0, rows, SPAN):
        count = least(SPAN, rows - start)
        adjoints = dense(op, 0, start, count, g, work)
        for k in range(1, op[OPERANDS]):
            if not varies(op, k):
                continue
            partner, amounts, factor = k ^ 1, adjoints, 1.0
            if k > 1 and shared(op, partner):
                factor = v[field(op, partner, FIRST)]
            elif k > 1:
                values = dense(op, partner, start, count, v, shift(work, PITCH))
                if shared(op, k):
                    g[field(op, k, FIRST)] += _dot(adjoints, values, count)
                    continue
                amounts = products
                for i in range(count):
                    products[i] = times(adjoints[i], values[i])
            add_adjoints(op, k, start, count, amounts, factor, g)
    return 0.0


KERNELS = {"linear": {"forward": forward, "reverse": reverse}}
