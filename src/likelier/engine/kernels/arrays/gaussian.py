"""The multivariate normal and its relatives: dmnorm, dmnorm.vcov, dmt, dwish and drw1."""

import numpy as np

from likelier.engine.kernels import linalg, random
from likelier.engine.kernels.abi import SYMMETRY_TOLERANCE, Pointer, shift
from likelier.engine.kernels.arrays.rows import LogDensity, Writer, changed, distribution, side
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import digamma, lgamma, log_beta
from likelier.engine.kernels.operands import (
    add_to,
    load,
    marked,
    save,
    scalar,
    slots,
    varies,
    width,
)
from likelier.engine.kernels.scalars.family import positive
from likelier.engine.kernels.special import INF, LOG_2, LOG_PI, LOG_ROOT_2PI, NAN, times

P = Pointer


@helper
def factorise(op: P, k: int, row: int, v: P, factor: P, inverse: P, inverting: bool) -> float:
    """Factor a matrix operand, and invert it on request. Return its log determinant, which is
    NaN unless the matrix is symmetric and positive definite."""
    n = side(op, k)
    load(op, k, row, v, factor)
    for j in range(n):
        for i in range(j):
            gap = factor[i + j * n] - factor[j + i * n]
            if gap * gap > SYMMETRY_TOLERANCE**2 * factor[i + i * n] * factor[j + j * n]:
                return NAN
    if not linalg.cholesky(factor, n):
        return NAN
    if inverting:
        linalg.invert(factor, n, inverse)
    return linalg.log_determinant(factor, n)


@inline
def _quadratic(op: P, k: int, row: int, v: P, precision: P, gap: P, pull: P) -> float:
    """gap' P gap, for the gap between operands k and k + 1. Leaves P gap in `pull`."""
    x, mu, n, total = slots(op, k, row), slots(op, k + 1, row), width(op, k), 0.0
    for i in range(n):
        gap[i] = v[x[i]] - v[mu[i]]
    for j in range(n):
        product = 0.0
        for i in range(n):
            product += precision[i + j * n] * gap[i]
        pull[j] = product
        total += product * gap[j]
    return total


def _elliptical(covariance: bool, student: bool) -> LogDensity:
    """The operands are x, mu, a precision or covariance matrix and, for the t, its freedom."""
    sign = -1.0 if covariance else 1.0

    def log_density(
        op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int
    ) -> float:
        n, wanted = width(op, k), scale != 0.0 and varies(op, k + 2)
        gap, pull, matrix = shift(work, 1), shift(work, 1 + n), shift(work, 1 + 2 * n)
        inverse = shift(matrix, n * n)
        if changed(op, k + 2, needs):
            work[0] = 0.0
            if covariance or marked(needs, 2):
                work[0] = factorise(op, k + 2, row, v, matrix, inverse, covariance or wanted)
            load(op, k + 2, row, v, matrix)
        square = _quadratic(op, k, row, v, inverse if covariance else matrix, gap, pull)
        value, damping = -0.5 * square - n * LOG_ROOT_2PI, 1.0
        if student:
            freedom = scalar(op, k + 3, row, v)
            half, logged = 0.5 * (freedom + n), np.log1p(square / freedom)
            value = lgamma(0.5 * n) - log_beta(0.5 * n, 0.5 * freedom) - half * logged
            value -= 0.5 * n * (np.log(freedom) + LOG_PI)
            damping = (freedom + n) / (freedom + square)
            if scale != 0.0 and varies(op, k + 3):
                slope = digamma(half) - digamma(0.5 * freedom) - logged + 1.0 - damping
                add_to(op, k + 3, row, 0, g, 0.5 * scale * slope)
        if scale != 0.0:
            for i in range(n):
                add_to(op, k, row, i, g, -scale * damping * pull[i])
                add_to(op, k + 1, row, i, g, scale * damping * pull[i])
        if wanted:
            places, z = slots(op, k + 2, row), pull if covariance else gap
            for j in range(n):
                for i in range(n):
                    slope = inverse[i + j * n] - damping * z[i] * z[j]
                    g[places[i + j * n]] += 0.5 * sign * scale * slope
        return value + 0.5 * sign * work[0]

    return log_density


def _elliptical_draw(covariance: bool, student: bool) -> Writer:
    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        out, mu, n = slots(op, 0, row), slots(op, 1, row), width(op, 0)
        factor, scale = shift(work, n), 1.0
        if not factorise(op, 2, row, v, factor, factor, False) > -INF:
            return False
        if student:
            half = 0.5 * scalar(op, 3, row, v)
            scale = np.sqrt(half / random.gamma(rng, half))
        for i in range(n):
            work[i] = scale * random.normal(rng)
        if covariance:
            for i in range(n - 1, -1, -1):
                work[i] *= factor[i + i * n]
                for j in range(i):
                    work[i] += factor[i + j * n] * work[j]
        else:
            linalg.solve_upper(factor, n, work)
        for i in range(n):
            v[out[i]] = v[mu[i]] + work[i]
        return True

    return write


def _location(op: P, row: int, v: P, work: P, rng: P) -> bool:
    load(op, 1, row, v, work)
    save(op, 0, row, v, work)
    return True


def _normal_divergence(op: P, row: int, v: P, work: P, rng: P) -> bool:
    n, inverse = width(op, 1), shift(work, width(op, 2))
    mu, other_mu, other = slots(op, 1, row), slots(op, 3, row), slots(op, 4, row)
    total = factorise(op, 2, row, v, work, inverse, True) - n
    total -= factorise(op, 4, row, v, work, work, False)
    for j in range(n):
        for i in range(n):
            gaps = (v[mu[i]] - v[other_mu[i]]) * (v[mu[j]] - v[other_mu[j]])
            total += v[other[i + j * n]] * (inverse[i + j * n] + gaps)
    v[slots(op, 0, row)[0]] = 0.5 * total
    return True


def _wishart(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    n, size, freedom = side(op, k), width(op, k), scalar(op, k + 2, row, v)
    x_inverse, r_inverse = shift(work, size), shift(work, 2 * size)
    log_r = 0.0
    if marked(needs, 1) or marked(needs, 2):
        log_r = factorise(op, k + 1, row, v, work, r_inverse, scale != 0.0)
    if log_r != log_r or not n <= freedom < INF:
        return NAN
    log_x = factorise(op, k, row, v, work, x_inverse, scale != 0.0)
    if log_x != log_x:
        return -INF
    x, r = slots(op, k, row), slots(op, k + 1, row)
    by_freedom = 0.5 * (log_x + log_r - n * LOG_2)
    value = freedom * by_freedom - 0.5 * (n + 1) * log_x - 0.25 * n * (n - 1) * LOG_PI
    for i in range(size):
        value -= 0.5 * v[r[i]] * v[x[i]]
        if scale != 0.0:
            add_to(op, k, row, i, g, 0.5 * scale * ((freedom - n - 1) * x_inverse[i] - v[r[i]]))
            add_to(op, k + 1, row, i, g, 0.5 * scale * (freedom * r_inverse[i] - v[x[i]]))
    if marked(needs, 2):
        for i in range(n):
            value -= lgamma(0.5 * (freedom - i))
            by_freedom -= 0.5 * digamma(0.5 * (freedom - i))
        if scale != 0.0:
            add_to(op, k + 2, row, 0, g, scale * by_freedom)
    return value


def _wishart_draw(op: P, row: int, v: P, work: P, rng: P) -> bool:
    n, size, freedom = side(op, 0), width(op, 0), scalar(op, 2, row, v)
    r, scratch = shift(work, size), shift(work, 2 * size)
    load(op, 1, row, v, r)
    valid = n <= freedom < INF and linalg.wishart(rng, r, freedom, n, work, scratch)
    save(op, 0, row, v, work)
    return valid


def _wishart_mean(op: P, row: int, v: P, work: P, rng: P) -> bool:
    out, size, freedom = slots(op, 0, row), width(op, 0), scalar(op, 2, row, v)
    log_determinant = factorise(op, 1, row, v, shift(work, size), work, True)
    for i in range(size):
        v[out[i]] = freedom * work[i]
    return log_determinant == log_determinant


def _random_walk(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    x, steps, tau, squares = slots(op, k, row), width(op, k) - 1, scalar(op, k + 1, row, v), 0.0
    for i in range(steps):
        rise = v[x[i + 1]] - v[x[i]]
        squares += rise * rise
        if scale != 0.0:
            add_to(op, k, row, i, g, scale * tau * rise)
            add_to(op, k, row, i + 1, g, -scale * tau * rise)
    if scale != 0.0:
        add_to(op, k + 1, row, 0, g, 0.5 * scale * (steps / tau - squares))
    return (
        steps * (0.5 * np.log(tau) - LOG_ROOT_2PI) - 0.5 * tau * squares if positive(tau) else NAN
    )


def _random_walk_value(scale: float) -> Writer:
    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        out, n, tau = slots(op, 0, row), width(op, 0), scalar(op, 1, row, v)
        here, total = 0.0, 0.0
        for i in range(n):
            here += times(scale, random.normal(rng)) / np.sqrt(tau)
            work[i], total = here, total + here
        for i in range(n):
            v[out[i]] = work[i] - total / n
        return positive(tau)

    return write


def _elliptical_kernels(name: str, covariance: bool, student: bool, **others: Writer) -> dict:
    draw = _elliptical_draw(covariance, student)
    return distribution(
        name, _elliptical(covariance, student), draw=draw, typical=_location, **others
    )


KERNELS = {
    **_elliptical_kernels("dmnorm", covariance=False, student=False, divergence=_normal_divergence),
    **_elliptical_kernels("dmnorm.vcov", covariance=True, student=False),
    **_elliptical_kernels("dmt", covariance=False, student=True),
    **distribution("dwish", _wishart, draw=_wishart_draw, typical=_wishart_mean),
    **distribution(
        "drw1", _random_walk, draw=_random_walk_value(1.0), typical=_random_walk_value(0.0)
    ),
}
