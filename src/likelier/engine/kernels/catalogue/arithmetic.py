"""The functions of the model language on batches of constants, so that none needs compiling."""

from functools import reduce

import numpy as np

from likelier.core.arrays import Floats
from likelier.engine.kernels.catalogue.checks import rows, squares

EPSILON = float(np.finfo(float).eps)
EQUALS_GAP = 16 * EPSILON


def multiply(a: Floats, b: Floats) -> Floats:
    """Zero wins: 0 * log(0) is 0, which residual deviances rely on."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def special(name: str, x: Floats) -> Floats:
    import scipy.special

    return getattr(scipy.special, name)(x)


def phi(x: Floats) -> Floats:
    """The normal distribution function, which JAGS keeps off 0 and 1."""
    p = special("ndtr", x)
    return np.where(p == 0, EPSILON, np.where(p == 1, 1 - EPSILON, p))


def fold(operation: np.ufunc, *arguments: Floats) -> Floats:
    """Combine every element of every argument."""
    return reduce(operation, (operation.reduce(rows(argument), axis=1) for argument in arguments))


def matrix_product(a: Floats, b: Floats) -> Floats:
    left = a if a.ndim == 3 else a.reshape(len(a), 1, -1)
    right = b if b.ndim == 3 else b.reshape(len(b), -1, 1)
    product = left @ right
    return product.squeeze(tuple(axis for axis in (1, 2) if product.shape[axis] == 1))


def inverse(matrix: Floats) -> Floats:
    result = np.linalg.inv(squares(matrix))
    return ((result + result.swapaxes(1, 2)) / 2).reshape(matrix.shape)


def order(x: Floats) -> Floats:
    return np.argsort(rows(x), axis=1, kind="stable").reshape(x.shape).astype(float) + 1


def interpolate(x: Floats, xs: Floats, ys: Floats) -> Floats:
    xs, ys = rows(xs), rows(ys)
    # Each segment adds the share of its rise that lies to the left of x.
    share = np.clip((x[:, None] - xs[:, :-1]) / np.diff(xs), 0, 1)
    return ys[:, 0] + (share * np.diff(ys)).sum(axis=1)


def round_to(x: Floats, places: Floats) -> Floats:
    scale = 10.0**places
    return np.rint(x * scale) / scale


def compiled(name: str, *arguments: Floats) -> Floats:
    """A density, distribution function or quantile, which exist as kernels alone."""
    from likelier.engine.kernels.batches import evaluate

    return evaluate(name, *arguments)
