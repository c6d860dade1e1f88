"""Fused linear predictors. The operands are out, offset, a1, b1, a2, b2 and so on."""

from likelier.engine.kernels.abi import FIRST, OPERANDS, ROWS, STRIDE, Pointer, field, shift
from likelier.engine.kernels.compile import helper, inline, reduction
from likelier.engine.kernels.operands import at, column, gather, least, scalar, slots, varies
from likelier.engine.kernels.special import choose, times

_CHUNK = 1024
_PITCH = _CHUNK + 8
# Below this many rows, setting up vector loops costs more than it saves.
_FEW = 6


@inline
def _shared(op: Pointer, k: int) -> bool:
    return field(op, k, STRIDE) == 0


@inline
def _dense(op: Pointer, k: int, start: int, count: int, v: Pointer, buffer: Pointer) -> Pointer:
    """An operand's values side by side: in place if they already are, else in `buffer`."""
    if field(op, k, FIRST) >= 0 and not _shared(op, k):
        return shift(v, field(op, k, FIRST) + start)
    gather(op, k, start, count, v, buffer)
    return buffer


@helper
def _row(op: Pointer, row: int, v: Pointer) -> float:
    total = scalar(op, 1, row, v)
    for k in range(2, op[OPERANDS], 2):
        total += times(scalar(op, k, row, v), scalar(op, k + 1, row, v))
    return total


@inline
def _add_term(op: Pointer, k: int, start: int, count: int, v: Pointer, work: Pointer) -> None:
    """Add the product of operands k and k + 1 to the head of `work`."""
    a, b = (k, k + 1) if _shared(op, k) else (k + 1, k)
    right = _dense(op, b, start, count, v, shift(work, _PITCH))
    if _shared(op, a):
        factor = v[field(op, a, FIRST)]
        for i in range(count):
            work[i] += factor * right[i]
    else:
        left = _dense(op, a, start, count, v, shift(work, 2 * _PITCH))
        for i in range(count):
            work[i] += left[i] * right[i]


def forward(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    rows, out = op[ROWS], column(op, 0)
    if rows < _FEW:
        for row in range(rows):
            v[at(out, row)] = _row(op, row, v)
        return 0.0
    for start in range(0, rows, _CHUNK):
        count = least(_CHUNK, rows - start)
        gather(op, 1, start, count, v, work)
        for k in range(2, op[OPERANDS], 2):
            _add_term(op, k, start, count, v, work)
        for i in range(count):
            # A NaN may come from 0 times infinity, which is 0 in the model language.
            v[at(out, start + i)] = work[i] if work[i] == work[i] else _row(op, start + i, v)
    return 0.0


@reduction
def _sum(values: Pointer, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total


@reduction
def _dot(adjoints: Pointer, values: Pointer, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += choose(adjoints[i] == 0.0, 0.0, adjoints[i] * values[i])
    return total


@inline
def _spread(
    op: Pointer, k: int, start: int, count: int, adjoints: Pointer, factor: float, g: Pointer
) -> None:
    """Add `factor * adjoints` to operand k's."""
    first = field(op, k, FIRST)
    if _shared(op, k):
        g[first] += times(factor, _sum(adjoints, count))
    elif first >= 0:
        for i in range(count):
            g[first + start + i] += times(factor, adjoints[i])
    else:
        places = slots(op, k, start)
        for i in range(count):
            g[places[i]] += times(factor, adjoints[i])


def reverse(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    rows, products = op[ROWS], shift(work, 2 * _PITCH)
    for start in range(0, rows, _CHUNK):
        count = least(_CHUNK, rows - start)
        adjoints = _dense(op, 0, start, count, g, work)
        for k in range(1, op[OPERANDS]):
            if not varies(op, k):
                continue
            partner, amounts, factor = k ^ 1, adjoints, 1.0
            if k > 1 and _shared(op, partner):
                factor = v[field(op, partner, FIRST)]
            elif k > 1:
                values = _dense(op, partner, start, count, v, shift(work, _PITCH))
                if _shared(op, k):
                    g[field(op, k, FIRST)] += _dot(adjoints, values, count)
                    continue
                amounts = products
                for i in range(count):
                    products[i] = times(adjoints[i], values[i])
            _spread(op, k, start, count, amounts, factor, g)
    return 0.0


KERNELS = {"linear": {"forward": forward, "reverse": reverse}}
