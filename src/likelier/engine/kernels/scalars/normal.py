"""dnorm's log density and score, apart from the general loop: most models spend their time here."""

import numpy as np

from likelier.engine.kernels.abi import ROWS, Pointer, shift
from likelier.engine.kernels.compilable import inline, reduction
from likelier.engine.kernels.operands import at, column, least, scalar, varies
from likelier.engine.kernels.special import LOG_ROOT_2PI, NAN, choose, times
from likelier.engine.kernels.vectors import PITCH, SPAN, dense, shared, spread

_OUT, _WEIGHT, _X, _MU, _TAU = range(5)
# From this many rows on, vector loops repay their set-up.
_MANY = 16


@inline
def log_normaliser(tau: float) -> float:
    return choose(tau > 0.0, 0.5 * np.log(tau) - LOG_ROOT_2PI, NAN)


def _log_density(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    out, weights = column(op, _OUT), column(op, _WEIGHT)
    x, mu, tau = column(op, _X), column(op, _MU), column(op, _TAU)
    total, last, normaliser, normalising = 0.0, NAN, 0.0, varies(op, _TAU)
    for row in range(op[ROWS]):
        weight, precision = v[at(weights, row)], v[at(tau, row)]
        gap = v[at(x, row)] - v[at(mu, row)]
        if normalising and precision != last:
            last, normaliser = precision, log_normaliser(precision)
        value = weight * (normaliser - 0.5 * precision * gap * gap) if weight != 0.0 else 0.0
        v[at(out, row)] = value
        total += value
    return total


@reduction
def _gaps(x: Pointer, mu: Pointer, count: int, gaps: Pointer) -> float:
    """Write x - mu, and return the sum of its squares."""
    squares = 0.0
    for i in range(count):
        gaps[i] = gap = x[i] - mu[i]
        squares += gap * gap
    return squares


@inline
def _pull_together(op: Pointer, v: Pointer, g: Pointer, work: Pointer) -> tuple[float, float]:
    """As `_pull_each`, for rows that share their weight and precision."""
    rows, weight, squares = op[ROWS], scalar(op, _WEIGHT, 0, v), 0.0
    strength = weight * scalar(op, _TAU, 0, v)
    for start in range(0, rows, SPAN):
        count = least(SPAN, rows - start)
        x = dense(op, _X, start, count, v, shift(work, PITCH))
        squares += _gaps(x, dense(op, _MU, start, count, v, shift(work, 2 * PITCH)), count, work)
        for k in range(_X, _MU + 1):
            if varies(op, k):
                spread(op, k, start, count, work, strength if k == _MU else -strength, g)
    return times(strength, squares), weight * rows


@inline
def _pull_each(op: Pointer, v: Pointer, g: Pointer) -> tuple[float, float]:
    """Add the gradient in x and mu. Return the weighted sums of tau (x - mu)^2 and of 1."""
    weights, x, mu, tau = column(op, _WEIGHT), column(op, _X), column(op, _MU), column(op, _TAU)
    to_x = varies(op, _X) and not shared(op, _X)
    to_mu = varies(op, _MU) and not shared(op, _MU)
    squares, pulls, count = 0.0, 0.0, 0.0
    for row in range(op[ROWS]):
        weight, here, centre = v[at(weights, row)], at(x, row), at(mu, row)
        if weight != 0.0:
            gap = v[here] - v[centre]
            pull = weight * v[at(tau, row)] * gap
            squares, pulls, count = squares + pull * gap, pulls + pull, count + weight
            if to_x:
                g[here] -= pull
            if to_mu:
                g[centre] += pull
    if varies(op, _X) and not to_x:
        g[at(x, 0)] -= pulls
    if varies(op, _MU) and not to_mu:
        g[at(mu, 0)] += pulls
    return squares, count


def _score(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    weights, x, mu, tau = column(op, _WEIGHT), column(op, _X), column(op, _MU), column(op, _TAU)
    together = op[ROWS] >= _MANY and shared(op, _WEIGHT) and shared(op, _TAU)
    squares, count = _pull_together(op, v, g, work) if together else _pull_each(op, v, g)
    total = -0.5 * squares
    if not varies(op, _TAU):
        return total
    if shared(op, _TAU):
        precision = v[at(tau, 0)]
        g[at(tau, 0)] += times(0.5 * (count - squares), 1.0 / precision)
        return total + times(count, log_normaliser(precision))
    last, normaliser = NAN, 0.0
    for row in range(op[ROWS]):
        weight, precision = v[at(weights, row)], v[at(tau, row)]
        gap = v[at(x, row)] - v[at(mu, row)]
        if weight != 0.0:
            if precision != last:
                last, normaliser = precision, log_normaliser(precision)
            total += weight * normaliser
            g[at(tau, row)] += 0.5 * weight * (1.0 / precision - gap * gap)
    return total


ROLES = {"logp": _log_density, "score": _score}
