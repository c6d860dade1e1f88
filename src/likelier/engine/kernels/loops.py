"""Make kernels from formulas on scalars: each loop over rows is written once, here."""

from collections.abc import Callable

from likelier.engine.kernels.abi import ROWS, VARYING, Kernel, Pointer, Roles, shift
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.operands import (
    CHUNK,
    LANES,
    ZEROS,
    Values,
    add_adjoints,
    add_slopes,
    add_totals,
    add_up,
    at,
    column,
    columns,
    gather,
    least,
    marked,
    read,
    scatter,
    shared,
    varies,
    whole_lanes,
)
from likelier.engine.kernels.special import INF, NAN, choose

Formula = Callable[..., float]
# A log density, or a part of one, followed by its slope in each argument.
Terms = Callable[..., Values]

# A table in `work`: a column of weights, three of arguments, four of results, four of constants.
_PITCH = CHUNK + LANES
_ARGUMENTS, _RESULTS, _CONSTANTS = _PITCH, 4 * _PITCH, 8 * _PITCH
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

    The constant is skipped when none of those varies, and reused by rows that share them.
    """
    mask = sum(1 << k for k in uses)
    parts = inline(terms), inline(constant or terms), mask, arity
    loop = _vector_density if vector else _density
    return {"logp": loop(*parts, gradient=False), "score": loop(*parts, gradient=True)}


def _forward(value: Formula, arity: int) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, operands = column(op, 0), columns(op, 1, arity)
        for row in range(op[ROWS]):
            v[at(out, row)] = value(*read(operands, row, v)[:arity])
        return 0.0

    return kernel


def _vector_forward(value: Formula, arity: int) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        rows = op[ROWS]
        for start in range(0, rows, CHUNK):
            count = least(CHUNK, rows - start)
            _tabulate(op, 1, arity, start, count, v, work)
            for i in range(whole_lanes(count)):
                work[_RESULTS + i] = value(*_table_row(work, i)[:arity])
            scatter(op, 0, start, count, shift(work, _RESULTS), v)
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


def _density(terms: Terms, constant: Terms, mask: int, arity: int, gradient: bool) -> Kernel:
    has_constant = mask != 0

    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        out, weights, operands = column(op, 0), column(op, 1), columns(op, 2, arity)
        constant_matters = (op[VARYING] >> 2) & mask != 0
        total, totals, last, kept = 0.0, ZEROS[:6], _UNSEEN, ZEROS
        for row in range(op[ROWS]):
            weight, value = v[at(weights, row)], 0.0
            if weight != 0.0:
                values = read(operands, row, v)
                each = (terms(*values[:arity]) + ZEROS)[:7]
                if has_constant and constant_matters & (each[0] > -INF):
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


def _vector_density(terms: Terms, constant: Terms, mask: int, arity: int, gradient: bool) -> Kernel:
    has_constant, slopes = mask != 0, arity if gradient else 0

    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        rows, results = op[ROWS], shift(work, _RESULTS)
        total, constants = 0.0, shift(work, _CONSTANTS)
        for start in range(0, rows, CHUNK):
            count = least(CHUNK, rows - start)
            gather(op, 1, start, count, v, work)
            _tabulate(op, 2, arity, start, count, v, work)
            for i in range(whole_lanes(count)):
                each = (terms(*_table_row(work, i)[:arity]) + ZEROS)[:4]
                _store(shift(results, i), _weighted(each, work[i]), slopes)
            if has_constant and (op[VARYING] >> 2) & mask != 0:
                alike = _all_shared(op, mask, arity)
                for i in range(whole_lanes(1 if alike else count)):
                    each = (constant(*_table_row(work, i)[:arity]) + ZEROS)[:4]
                    _store(shift(constants, i), each, slopes)
                for column_start in range(0, (1 + slopes) * _PITCH, _PITCH):
                    _add_constants(work, column_start, count, alike)
            total += add_up(results, count)
            if gradient:
                for k in range(arity):
                    if varies(op, 2 + k):
                        add_adjoints(
                            op, 2 + k, start, count, shift(results, (1 + k) * _PITCH), 1.0, g
                        )
            else:
                scatter(op, 0, start, count, results, v)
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
    """Whether they differ in a place that is marked in `mask`."""
    differ = (marked(mask, 0) & (a[0] != b[0])) | (marked(mask, 1) & (a[1] != b[1]))
    differ |= (marked(mask, 2) & (a[2] != b[2])) | (marked(mask, 3) & (a[3] != b[3]))
    return differ | (marked(mask, 4) & (a[4] != b[4])) | (marked(mask, 5) & (a[5] != b[5]))


@inline
def _tabulate(
    op: Pointer, first: int, arity: int, start: int, count: int, v: Pointer, work: Pointer
) -> None:
    for k in range(arity):
        gather(op, first + k, start, count, v, shift(work, _ARGUMENTS + k * _PITCH))


@inline
def _table_row(work: Pointer, i: int) -> Values:
    row = shift(work, _ARGUMENTS + i)
    return row[0], row[_PITCH], row[2 * _PITCH]


@inline
def _store(row: Pointer, terms: Values, slopes: int) -> None:
    row[0] = terms[0]
    if slopes > 0:
        row[_PITCH], row[2 * _PITCH] = terms[1], terms[2]
    if slopes > 2:
        row[3 * _PITCH] = terms[3]


@inline
def _all_shared(op: Pointer, mask: int, arity: int) -> bool:
    """Whether all rows share the arguments of a density that are marked in `mask`."""
    alike = True
    for k in range(arity):
        alike &= shared(op, 2 + k) or not marked(mask, k)
    return alike


@inline
def _add_constants(work: Pointer, column_start: int, count: int, alike: bool) -> None:
    """Add one column of constants to the results. A row that is not finite stays as it is."""
    results = shift(work, _RESULTS + column_start)
    constants = shift(work, _CONSTANTS + column_start)
    first = constants[0]
    for i in range(count):
        amount = work[i] * choose(alike, first, constants[i])
        results[i] += choose((work[i] != 0.0) & (abs(results[i]) < INF), amount, 0.0)


@inline
def _weighted(terms: Values, weight: float) -> Values:
    """A row of weight 0 counts as 0, whatever its terms."""
    idle = weight == 0.0
    return (
        choose(idle, 0.0, weight * terms[0]),
        choose(idle, 0.0, weight * terms[1]),
        choose(idle, 0.0, weight * terms[2]),
        choose(idle, 0.0, weight * terms[3]),
    )
