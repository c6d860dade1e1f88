"""Maps from free coordinates u to constrained values x, with their log Jacobians."""

import numpy as np

from likelier.engine.kernels import linalg
from likelier.engine.kernels.abi import ROWS, Pointer, Roles, shift
from likelier.engine.kernels.arrays.rows import side
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.loops import Formula, Terms
from likelier.engine.kernels.operands import (
    ZEROS,
    Values,
    add_slopes,
    add_totals,
    at,
    column,
    columns,
    load,
    read,
    save,
    slots,
    width,
)
from likelier.engine.kernels.special import (
    EPSILON,
    HUGE,
    INF,
    LOG_2,
    TINY,
    choose,
    clip,
    exp,
    log,
    logistic_parts,
)

P = Pointer


def _scalar(value: Terms, slopes: Terms, free: Formula, arity: int) -> Roles:
    """`value(u, *params)` gives x and the log Jacobian, and `free(x, *params)` gives u.

    `slopes(adjoint, u, *params)` gives the slopes of adjoint * x plus the log Jacobian.
    """
    value, slopes, free, count = inline(value), inline(slopes), inline(free), arity - 1

    def forward(op: P, v: P, g: P, work: P, rng: P) -> float:
        out, operands, total = column(op, 0), columns(op, 1, arity), 0.0
        for row in range(op[ROWS]):
            v[at(out, row)], log_jacobian = value(*read(operands, row, v)[:arity])
            total += log_jacobian
        return total

    def reverse(op: P, v: P, g: P, work: P, rng: P) -> float:
        out, operands, totals = column(op, 0), columns(op, 1, arity), ZEROS[:6]
        for row in range(op[ROWS]):
            each = slopes(g[at(out, row)], *read(operands, row, v)[:arity]) + ZEROS
            totals = add_slopes(operands, row, g, 1.0, each[:6], totals)
        add_totals(operands, g, totals)
        return 0.0

    def inverse(op: P, v: P, g: P, work: P, rng: P) -> float:
        x, u, operands = column(op, 0), column(op, 1), columns(op, 2, count)
        for row in range(op[ROWS]):
            v[at(u, row)] = free(v[at(x, row)], *read(operands, row, v)[:count])
        return 0.0

    return {"forward": forward, "reverse": reverse, "inverse": inverse}


@inline
def _log_gap(gap: float, bound: float) -> float:
    """A value on the boundary is taken to lie just inside."""
    return np.log(clip(gap, TINY + EPSILON * abs(bound), HUGE))


def _between(u: float, lower: float, upper: float) -> Values:
    (p, q, excess), span = logistic_parts(u), upper - lower
    return choose(u > 0.0, upper - span * q, lower + span * p), log(span) - abs(u) - 2.0 * excess


def _between_slopes(adjoint: float, u: float, lower: float, upper: float) -> Values:
    (p, q, _), span = logistic_parts(u), upper - lower
    return adjoint * span * p * q + q - p, adjoint * q - 1.0 / span, adjoint * p + 1.0 / span


def _stick_breaking(op: P, v: P, g: P, work: P, rng: P) -> float:
    """The map to a simplex under which a Dirichlet's coordinates are independent."""
    breaks, total = width(op, 1), 0.0
    for row in range(op[ROWS]):
        x, u, rest, log_rest = slots(op, 0, row), slots(op, 1, row), 1.0, 0.0
        for k in range(breaks):
            eta = v[u[k]]
            p, q, excess = logistic_parts(eta)
            v[x[k]], rest = rest * p, rest * q
            total += log_rest - abs(eta) - 2.0 * excess
            log_rest -= clip(eta, 0.0, INF) + excess
        v[x[breaks]] = rest
    return total


def _stick_breaking_reverse(op: P, v: P, g: P, work: P, rng: P) -> float:
    """The log Jacobian is the sum of log x, so each log x has the adjoint g x + 1."""
    breaks = width(op, 1)
    for row in range(op[ROWS]):
        x, u = slots(op, 0, row), slots(op, 1, row)
        later = g[x[breaks]] * v[x[breaks]] + 1.0
        for k in range(breaks - 1, -1, -1):
            (p, q, _), own = logistic_parts(v[u[k]]), g[x[k]] * v[x[k]] + 1.0
            g[u[k]] += own * q - later * p
            later += own
    return 0.0


def _stick_breaking_inverse(op: P, v: P, g: P, work: P, rng: P) -> float:
    breaks = width(op, 1)
    for row in range(op[ROWS]):
        x, u = slots(op, 0, row), slots(op, 1, row)
        later = v[x[breaks]]
        for k in range(breaks - 1, -1, -1):
            v[u[k]] = _log_gap(v[x[k]], 0.0) - _log_gap(later, 0.0)
            later += v[x[k]]
    return 0.0


@helper
def _unpack_factor(u: P, n: int, v: P, factor: P) -> float:
    """Fill L from u, column by column, with the diagonal logged. Return L L''s log Jacobian."""
    k, total = 0, n * LOG_2
    for j in range(n):
        for i in range(n):
            factor[i + j * n] = v[u[k + i - j]] if i > j else 0.0
        factor[j + j * n] = np.exp(v[u[k]])
        total += (n - j + 1) * v[u[k]]
        k += n - j
    return total


def _log_cholesky(op: P, v: P, g: P, work: P, rng: P) -> float:
    n, factor, total = side(op, 0), shift(work, width(op, 0)), 0.0
    for row in range(op[ROWS]):
        total += _unpack_factor(slots(op, 1, row), n, v, factor)
        linalg.gram(factor, n, work)
        save(op, 0, row, v, work)
    return total


def _log_cholesky_reverse(op: P, v: P, g: P, work: P, rng: P) -> float:
    n = side(op, 0)
    for row in range(op[ROWS]):
        x, u, k = slots(op, 0, row), slots(op, 1, row), 0
        _unpack_factor(u, n, v, work)
        for j in range(n):
            for i in range(j, n):
                slope = 0.0
                for m in range(j, n):
                    slope += (g[x[i + m * n]] + g[x[m + i * n]]) * work[m + j * n]
                g[u[k]] += slope if i > j else slope * work[j + j * n] + (n - j + 1)
                k += 1
    return 0.0


def _log_cholesky_inverse(op: P, v: P, g: P, work: P, rng: P) -> float:
    n = side(op, 0)
    for row in range(op[ROWS]):
        u, k = slots(op, 1, row), 0
        load(op, 0, row, v, work)
        definite = linalg.cholesky(work, n)
        for j in range(n):
            for i in range(j, n):
                entry = work[i + j * n]
                v[u[k]] = choose(definite, entry if i > j else np.log(entry), 0.0)
                k += 1
    return 0.0


KERNELS = {
    "above": _scalar(
        lambda u, lower: (lower + exp(u), u),
        lambda adjoint, u, lower: (adjoint * exp(u) + 1.0, adjoint),
        lambda x, lower: _log_gap(x - lower, lower),
        arity=2,
    ),
    "below": _scalar(
        lambda u, upper: (upper - exp(u), u),
        lambda adjoint, u, upper: (1.0 - adjoint * exp(u), adjoint),
        lambda x, upper: _log_gap(upper - x, upper),
        arity=2,
    ),
    "between": _scalar(
        _between,
        _between_slopes,
        lambda x, lower, upper: _log_gap(x - lower, lower) - _log_gap(upper - x, upper),
        arity=3,
    ),
    "simplex": {
        "forward": _stick_breaking,
        "reverse": _stick_breaking_reverse,
        "inverse": _stick_breaking_inverse,
    },
    "positive_definite": {
        "forward": _log_cholesky,
        "reverse": _log_cholesky_reverse,
        "inverse": _log_cholesky_inverse,
    },
}
