"""Functions of vectors and matrices: products, inverses, sorting and selecting."""

from collections.abc import Callable

import numpy as np

from likelier.engine.kernels.abi import ROWS, Kernel, Pointer, shift
from likelier.engine.kernels.arrays.gaussian import factorise
from likelier.engine.kernels.arrays.rows import side, writing
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.operands import (
    at,
    column,
    least,
    load,
    save,
    slots,
    varies,
    width,
)
from likelier.engine.kernels.special import NAN, as_integer, times

P = Pointer


def reversing(pull_back: Callable[[P, int, P, P, P], None]) -> Kernel:
    """`pull_back(op, row, v, g, work)` runs on the rows whose result has an adjoint."""
    pull_back = inline(pull_back)

    def kernel(op: P, v: P, g: P, work: P, rng: P) -> float:
        for row in range(op[ROWS]):
            out, wanted = slots(op, 0, row), False
            for j in range(width(op, 0)):
                wanted |= g[out[j]] != 0.0
            if wanted:
                pull_back(op, row, v, g, work)
        return 0.0

    return kernel


@inline
def _extents(op: P) -> tuple[int, int, int]:
    """The m, k and n of an m by k matrix times a k by n one."""
    inner = as_integer(np.sqrt(width(op, 1) / width(op, 0) * width(op, 2)) + 0.5)
    return width(op, 1) // inner, inner, width(op, 2) // inner


def _matrix_product(op: P, row: int, v: P, work: P, rng: P) -> bool:
    (m, inner, n), a, b = _extents(op), slots(op, 1, row), slots(op, 2, row)
    for i in range(m * n):
        work[i] = 0.0
    for j in range(n):
        for k in range(inner):
            factor = v[b[k + j * inner]]
            for i in range(m):
                work[i + j * m] += v[a[i + k * m]] * factor
    save(op, 0, row, v, work)
    return True


def _reverse_matrix_product(op: P, row: int, v: P, g: P, work: P) -> None:
    (m, inner, n), a, b = _extents(op), slots(op, 1, row), slots(op, 2, row)
    load(op, 0, row, g, work)
    for j in range(n):
        for k in range(inner):
            if varies(op, 1):
                for i in range(m):
                    g[a[i + k * m]] += times(work[i + j * m], v[b[k + j * inner]])
            if varies(op, 2):
                total = 0.0
                for i in range(m):
                    total += times(work[i + j * m], v[a[i + k * m]])
                g[b[k + j * inner]] += total


def _inverse(op: P, row: int, v: P, work: P, rng: P) -> bool:
    log_determinant = factorise(op, 1, row, v, shift(work, width(op, 1)), work, True)
    save(op, 0, row, v, work)
    return log_determinant == log_determinant


def _reverse_inverse(op: P, row: int, v: P, g: P, work: P) -> None:
    """The adjoint of M is -Y G Y, where Y is its inverse and G the adjoint of Y."""
    n, y, matrix = side(op, 1), slots(op, 0, row), slots(op, 1, row)
    for j in range(n):
        for i in range(n):
            work[i] = 0.0
            for k in range(n):
                work[i] += g[y[i + k * n]] * v[y[k + j * n]]
        for i in range(n):
            for k in range(n):
                g[matrix[i + j * n]] -= v[y[i + k * n]] * work[k]


def _log_determinant(op: P, row: int, v: P, work: P, rng: P) -> bool:
    v[slots(op, 0, row)[0]] = factorise(op, 1, row, v, work, work, False)
    return True


def _reverse_log_determinant(op: P, row: int, v: P, g: P, work: P) -> None:
    matrix, adjoint = slots(op, 1, row), g[slots(op, 0, row)[0]]
    factorise(op, 1, row, v, shift(work, width(op, 1)), work, True)
    for i in range(width(op, 1)):
        g[matrix[i]] += adjoint * work[i]


@helper
def _argsort(op: P, row: int, v: P, work: P) -> P:
    """The positions of operand 1's elements in ascending order, by a stable merge sort."""
    n, places = width(op, 1), slots(op, 1, row)
    order, merged, run = work, shift(work, n), 1
    for i in range(n):
        order[i] = i
    while run < n:
        start = 0
        while start < n:
            middle, stop = least(start + run, n), least(start + 2 * run, n)
            left, right = start, middle
            for i in range(start, stop):
                if left < middle and (
                    right == stop
                    or v[places[as_integer(order[left])]] <= v[places[as_integer(order[right])]]
                ):
                    merged[i], left = order[left], left + 1
                else:
                    merged[i], right = order[right], right + 1
            start = stop
        order, merged, run = merged, order, 2 * run
    return order


def _ordering(place: Callable[[P, P, P, int, int], None]) -> Kernel:
    """`place(v, out, x, i, j)` deals with the fact that x's element j comes i-th."""
    place = inline(place)

    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        order, out, x = _argsort(op, row, v, work), slots(op, 0, row), slots(op, 1, row)
        valid = True
        for i in range(width(op, 1)):
            place(v, out, x, i, as_integer(order[i]))
            valid &= v[x[i]] == v[x[i]]
        return valid

    return writing(write)


def _place_value(v: P, out: P, x: P, i: int, j: int) -> None:
    v[out[i]] = v[x[j]]


def _place_position(v: P, out: P, x: P, i: int, j: int) -> None:
    v[out[i]] = j + 1


def _place_rank(v: P, out: P, x: P, i: int, j: int) -> None:
    v[out[j]] = i + 1


def _reverse_sorted(op: P, row: int, v: P, g: P, work: P) -> None:
    order, out, x = _argsort(op, row, v, work), slots(op, 0, row), slots(op, 1, row)
    for i in range(width(op, 1)):
        g[x[as_integer(order[i])]] += g[out[i]]


def _selecting(forward: bool) -> Kernel:
    """select(index, choices): `choices` holds runs as wide as the result; `index` picks one."""

    def kernel(op: P, v: P, g: P, work: P, rng: P) -> float:
        (out, step, _), indices, (choices, stride, _) = column(op, 0), column(op, 1), column(op, 2)
        size = width(op, 0)
        count = width(op, 2) // size
        for row in range(op[ROWS]):
            index = v[at(indices, row)]
            valid = 1.0 <= index <= count
            chosen = shift(choices, row * stride + (as_integer(index) - 1) * size if valid else 0)
            if size == 1 and valid:  # nearly always, and twice as quick as the loop
                if forward:
                    v[out[row * step]] = v[chosen[0]]
                else:
                    g[chosen[0]] += g[out[row * step]]
                continue
            for j in range(size):
                if forward:
                    v[out[row * step + j]] = v[chosen[j]] if valid else NAN
                elif valid:
                    g[chosen[j]] += g[out[row * step + j]]
        return 0.0

    return kernel


KERNELS = {
    "matmul": {"forward": writing(_matrix_product), "reverse": reversing(_reverse_matrix_product)},
    "inverse": {"forward": writing(_inverse), "reverse": reversing(_reverse_inverse)},
    "logdet": {
        "forward": writing(_log_determinant),
        "reverse": reversing(_reverse_log_determinant),
    },
    "sort": {"forward": _ordering(_place_value), "reverse": reversing(_reverse_sorted)},
    "order": {"forward": _ordering(_place_position)},
    "rank": {"forward": _ordering(_place_rank)},
    "select": {"forward": _selecting(forward=True), "reverse": _selecting(forward=False)},
}
