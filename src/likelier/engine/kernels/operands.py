"""Reading and writing the operands of an instruction.

Kernels on scalars are written once for any number of operands, up to six: they work on tuples of
that fixed length, and the compiler removes the entries that a formula does not use.
"""

from likelier.engine.kernels.abi import (
    FIRST,
    OPERANDS,
    START,
    STRIDE,
    VARYING,
    WIDTH,
    Pointer,
    field,
    shift,
)
from likelier.engine.kernels.compilable import helper, inline, reduction
from likelier.engine.kernels.special import times

# An operand's slots, the step between its rows (0 if they share it), and whether it varies.
Column = tuple[Pointer, int, bool]
Columns = tuple[Column, ...]
Values = tuple[float, ...]

ZEROS: Values = (0.0,) * 7

# Loops for vector instructions take their operands side by side in `work`, so many rows at a time
# that all fit in 32 kB, a first-level cache: twelve columns of CHUNK rows for a formula, or three
# of SPAN rows for a sum. A column has room for a last, whole vector of LANES doubles.
CHUNK, SPAN, LANES = 256, 1024, 4
PITCH = SPAN + 2 * LANES


@inline
def least(a: int, b: int) -> int:
    return a if a < b else b


@inline
def marked(bits: int, k: int) -> bool:
    return (bits >> k) & 1 == 1


@inline
def varies(op: Pointer, k: int) -> bool:
    return marked(op[VARYING], least(k, 62))


@inline
def width(op: Pointer, k: int) -> int:
    return field(op, k, WIDTH)


@inline
def slots(op: Pointer, k: int, row: int) -> Pointer:
    """The slots of operand k in one row."""
    return shift(op, field(op, k, START) + row * field(op, k, STRIDE))


@inline
def scalar(op: Pointer, k: int, row: int, v: Pointer) -> float:
    return v[slots(op, k, row)[0]]


@inline
def column(op: Pointer, k: int) -> Column:
    return shift(op, field(op, k, START)), field(op, k, STRIDE), varies(op, k)


@inline
def at(operand: Column, row: int) -> int:
    """The slot of an operand's first element in one row."""
    return operand[0][row * operand[1]]


@inline
def _padded_column(op: Pointer, k: int, wanted: bool) -> Column:
    start, stride, varying = column(op, least(k, op[OPERANDS] - 1))
    return start, stride, varying & wanted


@inline
def columns(op: Pointer, first: int, count: int) -> Columns:
    """`count` operands from `first` on."""
    return (
        _padded_column(op, first, count > 0),
        _padded_column(op, first + 1, count > 1),
        _padded_column(op, first + 2, count > 2),
        _padded_column(op, first + 3, count > 3),
        _padded_column(op, first + 4, count > 4),
        _padded_column(op, first + 5, count > 5),
    )


@inline
def read(operands: Columns, row: int, v: Pointer) -> Values:
    a, b, c, d, e, f = operands
    return v[at(a, row)], v[at(b, row)], v[at(c, row)], v[at(d, row)], v[at(e, row)], v[at(f, row)]


@inline
def _add(operand: Column, row: int, g: Pointer, amount: float, total: float) -> float:
    if operand[2] & (operand[1] != 0):
        g[at(operand, row)] += amount
    return total + amount


@inline
def add_slopes(
    operands: Columns, row: int, g: Pointer, scale: float, slopes: Values, totals: Values
) -> Values:
    """Add `scale * slopes` to the adjoints of one row, and return the running totals.

    A shared operand waits for `add_totals`, so that rows do not queue on one place in memory.
    """
    return (
        _add(operands[0], row, g, scale * slopes[0], totals[0]),
        _add(operands[1], row, g, scale * slopes[1], totals[1]),
        _add(operands[2], row, g, scale * slopes[2], totals[2]),
        _add(operands[3], row, g, scale * slopes[3], totals[3]),
        _add(operands[4], row, g, scale * slopes[4], totals[4]),
        _add(operands[5], row, g, scale * slopes[5], totals[5]),
    )


@inline
def _add_total(operand: Column, g: Pointer, total: float) -> None:
    if operand[2] & (operand[1] == 0):
        g[operand[0][0]] += total


@inline
def add_totals(operands: Columns, g: Pointer, totals: Values) -> None:
    _add_total(operands[0], g, totals[0])
    _add_total(operands[1], g, totals[1])
    _add_total(operands[2], g, totals[2])
    _add_total(operands[3], g, totals[3])
    _add_total(operands[4], g, totals[4])
    _add_total(operands[5], g, totals[5])


@inline
def whole_lanes(count: int) -> int:
    """`count` rounded up, since a whole vector costs less than a remainder."""
    return (count + LANES - 1) & -LANES


@helper
def gather(op: Pointer, k: int, start: int, count: int, v: Pointer, buffer: Pointer) -> None:
    """Copy `count` rows of a scalar operand, and fill up the last vector with ones."""
    first = field(op, k, FIRST)
    for i in range(LANES):
        buffer[count + i] = 1.0
    if field(op, k, STRIDE) == 0:
        value = v[first]
        for i in range(count):
            buffer[i] = value
    elif first >= 0:
        for i in range(count):
            buffer[i] = v[first + start + i]
    else:
        places = slots(op, k, start)
        for i in range(count):
            buffer[i] = v[places[i]]


@helper
def load(op: Pointer, k: int, row: int, v: Pointer, buffer: Pointer) -> None:
    """Copy the elements of an operand in one row."""
    places = slots(op, k, row)
    for i in range(width(op, k)):
        buffer[i] = v[places[i]]


@helper
def save(op: Pointer, k: int, row: int, v: Pointer, buffer: Pointer) -> None:
    places = slots(op, k, row)
    for i in range(width(op, k)):
        v[places[i]] = buffer[i]


@helper
def fill(op: Pointer, k: int, row: int, v: Pointer, value: float) -> None:
    places = slots(op, k, row)
    for i in range(width(op, k)):
        v[places[i]] = value


@inline
def add_to(op: Pointer, k: int, row: int, element: int, g: Pointer, amount: float) -> None:
    """Add to the adjoint of one element, if its operand varies."""
    if varies(op, k):
        g[slots(op, k, row)[element]] += amount


@inline
def shared(op: Pointer, k: int) -> bool:
    return field(op, k, STRIDE) == 0


@inline
def dense(op: Pointer, k: int, start: int, count: int, v: Pointer, buffer: Pointer) -> Pointer:
    """An operand's values side by side: in place if they already are, else in `buffer`."""
    if field(op, k, FIRST) >= 0 and not shared(op, k):
        return shift(v, field(op, k, FIRST) + start)
    gather(op, k, start, count, v, buffer)
    return buffer


@reduction
def add_up(values: Pointer, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total


@inline
def scatter(op: Pointer, k: int, start: int, count: int, buffer: Pointer, v: Pointer) -> None:
    """Write `count` rows of a scalar operand."""
    first = field(op, k, FIRST)
    if first >= 0 and not shared(op, k):
        for i in range(count):
            v[first + start + i] = buffer[i]
    else:
        out = column(op, k)
        for i in range(count):
            v[at(out, start + i)] = buffer[i]


@helper
def add_adjoints(
    op: Pointer, k: int, start: int, count: int, adjoints: Pointer, factor: float, g: Pointer
) -> None:
    """Add `factor * adjoints` to operand k's."""
    first = field(op, k, FIRST)
    if shared(op, k):
        g[first] += times(factor, add_up(adjoints, count))
    elif first >= 0:
        for i in range(count):
            g[first + start + i] += times(factor, adjoints[i])
    else:
        places = slots(op, k, start)
        for i in range(count):
            g[places[i]] += times(factor, adjoints[i])
