"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

Log weights have their draws on the last axis, and need not be normalised. Below a shape k of 0.7
the weights can be trusted. k is infinite where too few of them count for a tail to be fitted, and
minus infinity where the largest are equal, so that there is no tail at all.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from likelier.core.arrays import Floats, Ints

# The paper's threshold: above it, no practical number of draws gives a usable estimate.
MAX_PARETO_K = 0.7
# Two parameters cannot be fitted to fewer weights.
MIN_TAIL = 5
LOWEST_CUT = math.log(np.finfo(float).tiny)
BLOCK = 16  # rows fitted at once: few enough to stay in the processor's cache


def pareto_k(log_weights: ArrayLike, relative_ess: float = 1.0) -> Floats:
    """The shape of the weights' upper tail; `relative_ess` is below 1 for correlated draws."""
    return psis(log_weights, relative_ess)[1]


def psis(log_weights: ArrayLike, relative_ess: float = 1.0) -> tuple[Floats, Floats]:
    """Normalised log weights, the largest replaced by quantiles of their fitted tail, and k."""
    given = np.asarray(log_weights, dtype=float)
    n = given.shape[-1]
    length = math.ceil(min(n / 5, 3 * math.sqrt(n / relative_ess)))
    with np.errstate(all="ignore"):
        logs = np.ascontiguousarray((given - given.max(axis=-1, keepdims=True)).reshape(-1, n))
        shapes = np.full(len(logs), np.inf)
        if length >= MIN_TAIL:
            for first in range(0, len(logs), BLOCK):
                shapes[first : first + BLOCK] = _smooth(logs[first : first + BLOCK], length)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    return logs.reshape(given.shape), shapes.reshape(given.shape[:-1])


def _smooth(logs: Floats, length: int) -> Floats:
    """Smooth in place the `length` largest of each row, whose maximum is 0, and return k."""
    places = _largest(logs, length + 1)
    top = np.take_along_axis(logs, places, axis=1)
    floor = np.exp(np.maximum(top[:, :1], LOWEST_CUT))
    excess = np.exp(top) - floor
    counts = (excess > 0).sum(axis=1)  # fewer than `length` where weights tie at the cut
    shapes = np.where(top[:, 0] > -math.log(2), -np.inf, np.inf)
    for count in np.unique(counts[counts >= MIN_TAIL]):
        (rows,) = np.nonzero(counts == count)
        shape, scale = _fit_tail(excess[rows, -count:])
        depth = -np.log1p(-(np.arange(count) + 0.5) / count)
        tail = np.log(floor[rows] + scale[:, None] * depth * exprel(shape[:, None] * depth))
        fitted = np.isfinite(tail).all(axis=1)
        rows = rows[fitted]
        logs[rows[:, None], places[rows, -count:]] = np.minimum(tail[fitted], 0)
        shapes[rows] = shape[fitted]
    return shapes


def _largest(values: Floats, count: int) -> Ints:
    """Where each row's `count` largest values are, in rising order."""
    places = np.argpartition(values, -count, axis=1)[:, -count:]
    order = np.argsort(np.take_along_axis(values, places, axis=1), axis=1)
    return np.take_along_axis(places, order, axis=1)


def _fit_tail(excess: Floats) -> tuple[Floats, Floats]:
    """Generalised Pareto shape and scale of sorted rows, by Zhang and Stephens (2009)."""
    n = excess.shape[1]
    size = 30 + math.isqrt(n)
    quartile = excess[:, int(n / 4 + 0.5) - 1, None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(size / (np.arange(size) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, :, None] * excess[:, None, :]).mean(axis=2)
    profile = n * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    ratio = np.vecdot(grid, weights) / weights.sum(axis=1)
    shape = np.log1p(-ratio[:, None] * excess).mean(axis=1)
    # Ten imagined draws at 0.5 steady the shape of a short tail.
    return (n * shape + 5) / (n + 10), -shape / ratio
