"""Make kernels from formulas on scalars: each loop over rows is written once, here."""

from collections.abc import Callable

from likelier.engine.kernels.abi import ROWS, VARYING, Kernel, Pointer, Roles, shift
from likelier.engine.kernels.compile import inline
from likelier.engine.kernels.operands import (
    CHUNK,
    LANES,
    ZEROS,
    Values,
    add_slopes,
    add_totals,
    at,
    column,
    columns,
    gather,
    least,
    read,
    whole_lanes,
)
from likelier.engine.kernels.special import INF, NAN

Formula = Callable[..., float]
# A log density, or a part of one, followed by its slope in each argument.
Terms = Callable[..., Values]

# A table in `work` has three columns of arguments, then four of results.
_PITCH = CHUNK + LANES
_RESULTS = 3 * _PITCH
_UNSEEN: Values = (NAN,) * 6


def function(value: Formula, slopes: Terms | None, arity: int, vector: bool = False) -> Roles:
    """An elementwise function. `slopes` takes the result, then the arguments."""
    value = inline(value)
    roles = {"forward": _vector_forward(value, arity) if vector else _forward(value, arity)}
    if slopes:
        roles["reverse"] = _reverse(inline(slopes), arity)
    return roles


def mapping(value: Formula, arity: int) -> Kernel:
    """Write `value` of the other operands to the first."""
    return _forward(inline(value), arity)


def drawing(draw: Formula, arity: int) -> Kernel:
    """As `mapping`, for a formula that takes the generator first."""
    draw = inline(draw)

    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, operands = column(op, 0), columns(op, 1, arity)
        for row in range(op[ROWS]):
            v[at(out, row)] = draw(rng, *read(operands, row, v)[:arity])
        return 0.0

    return kernel


def density(
    terms: Terms, constant: Terms | None, uses: tuple[int, ...], arity: int, vector: bool = False
) -> Roles:
    """A log density that is `terms` plus `constant`, which involves only the arguments in `uses`.

    The constant is skipped when none of those varies, and reused while they stay the same.
    """
    mask = sum(1 << k for k in uses)
    parts = inline(terms), inline(constant or terms), mask, arity, vector
    return {"logp": _density(*parts, gradient=False), "score": _density(*parts, gradient=True)}


def _forward(value: Formula, arity: int) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, operands = column(op, 0), columns(op, 1, arity)
        for row in range(op[ROWS]):
            v[at(out, row)] = value(*read(operands, row, v)[:arity])
        return 0.0

    return kernel


def _vector_forward(value: Formula, arity: int) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, rows = column(op, 0), op[ROWS]
        for start in range(0, rows, CHUNK):
            count = least(CHUNK, rows - start)
            _tabulate(op, 1, arity, start, count, v, work)
            for i in range(whole_lanes(count)):
                work[_RESULTS + i] = value(*_table_row(work, i)[:arity])
            for i in range(count):
                v[at(out, start + i)] = work[_RESULTS + i]
        return 0.0

    return kernel


def _reverse(slopes: Terms, arity: int) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, operands, totals = column(op, 0), columns(op, 1, arity), ZEROS[:6]
        for row in range(op[ROWS]):
            place = at(out, row)
            if g[place] != 0.0:
                each = slopes(v[place], *read(operands, row, v)[:arity]) + ZEROS
                totals = add_slopes(operands, row, g, g[place], each[:6], totals)
        add_totals(operands, g, totals)
        return 0.0

    return kernel


def _density(
    terms: Terms, constant: Terms, mask: int, arity: int, vector: bool, gradient: bool
) -> Kernel:
    has_constant = mask != 0

    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, weights, operands = column(op, 0), column(op, 1), columns(op, 2, arity)
        rows, constant_matters = op[ROWS], (op[VARYING] >> 2) & mask != 0
        total, totals, last, kept = 0.0, ZEROS[:6], _UNSEEN, ZEROS
        for start in range(0, rows, CHUNK):
            count = least(CHUNK, rows - start)
            if vector:
                _tabulate(op, 2, arity, start, count, v, work)
                for i in range(whole_lanes(count)):
                    each = (terms(*_table_row(work, i)[:arity]) + ZEROS)[:7]
                    _store_results(work, i, each, arity if gradient else 0)
            for row in range(start, start + count):
                weight, value = v[at(weights, row)], 0.0
                if weight != 0.0:
                    if vector:
                        each = _results(work, row - start)
                    else:
                        each = (terms(*read(operands, row, v)[:arity]) + ZEROS)[:7]
                    if has_constant and constant_matters & (each[0] > -INF):
                        values = read(operands, row, v)
                        if _differ(values, last, mask):
                            last, kept = values, (constant(*values[:arity]) + ZEROS)[:7]
                        each = plus(each, kept)
                    value = weight * each[0]
                    if gradient:
                        totals = add_slopes(operands, row, g, weight, each[1:], totals)
                total += value
                if not gradient:
                    v[at(out, row)] = value
        if gradient:
            add_totals(operands, g, totals)
        return total

    return kernel


@inline
def plus(a: Values, b: Values) -> Values:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5], a[6] + b[6]


@inline
def scaled(a: Values, by: float) -> Values:
    return by * a[0], by * a[1], by * a[2], by * a[3], by * a[4], by * a[5]


@inline
def _differ(a: Values, b: Values, mask: int) -> bool:
    low = (a[0] != b[0]) * 1 | (a[1] != b[1]) * 2 | (a[2] != b[2]) * 4
    high = (a[3] != b[3]) * 8 | (a[4] != b[4]) * 16 | (a[5] != b[5]) * 32
    return (low | high) & mask != 0


@inline
def _tabulate(
    op: Pointer, first: int, arity: int, start: int, count: int, v: Pointer, work: Pointer
) -> None:
    for k in range(arity):
        gather(op, first + k, start, count, v, shift(work, k * _PITCH))


@inline
def _table_row(work: Pointer, i: int) -> Values:
    return work[i], work[_PITCH + i], work[2 * _PITCH + i]


@inline
def _store_results(work: Pointer, i: int, results: Values, slopes: int) -> None:
    work[_RESULTS + i] = results[0]
    if slopes > 0:
        work[_RESULTS + _PITCH + i] = results[1]
        work[_RESULTS + 2 * _PITCH + i] = results[2]
    if slopes > 2:
        work[_RESULTS + 3 * _PITCH + i] = results[3]


@inline
def _results(work: Pointer, i: int) -> Values:
    return (work[_RESULTS + i], *_table_row(shift(work, _RESULTS + _PITCH), i), *ZEROS[:3])
