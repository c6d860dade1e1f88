"""The metric, or inverse mass matrix: a map under which the posterior looks standard normal.

It is fitted to draws and their gradients.
For a normal posterior the gradients' covariance is the inverse of the draws'. The geometric mean
of the two estimates is exact after very few draws, and in general minimises the Fisher divergence
(Seyboldt, Carlson and Carpenter's nutpie takes the same approach).
"""

from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Floats

# A direction gets a term of its own if its variance is off by more than this factor.
WORTHWHILE = 1.7
MAX_RANK = 32  # each direction costs two passes over the coordinates in every step
_SUBSPACE = 48  # directions searched: half as many again as can be kept
_RIDGE = 1e-9  # keeps covariances from few draws invertible


class Metric(NamedTuple):
    scale: Floats
    directions: Floats
    stretch: Floats


def first_metric(gradients: Floats) -> Metric:
    """From one gradient for each chain: the steeper a coordinate, the shorter its steps."""
    steepness = np.nan_to_num(np.abs(gradients), nan=1.0, posinf=1e20).max(axis=0)
    return _diagonal(np.clip(steepness, 1.0, 1e20) ** -0.5)


def estimate(
    draws: Floats, gradients: Floats, previous: Metric, max_rank: int, walled: bool
) -> Metric:
    """Both arrays are (chain, draw, coordinate). Chains need not have met.

    Gradients know nothing of walls, so a `walled` posterior is held to the width of its draws.
    """
    with np.errstate(all="ignore"):
        x, g = (each - each.mean(axis=1, keepdims=True) for each in (draws, gradients))
        logs = np.log(np.einsum("cni,cni->ci", x, x) / np.einsum("cni,cni->ci", g, g)) / 4
        # A chain that has not moved leaves only rounding error, which says nothing.
        usable = np.isfinite(logs) & (draws != draws[:, :1]).any(axis=1)
        mean = np.where(usable, logs, 0.0).sum(axis=0) / usable.sum(axis=0)
        scale = np.exp(np.clip(mean, -70.0, 70.0))
    scale = np.where(np.isfinite(scale), scale, previous.scale)
    if walled:
        scale = np.where(usable.any(axis=0), np.minimum(scale, x.std(axis=(0, 1))), scale)
    x, g = (x / scale).reshape(-1, len(scale)), (g * scale).reshape(-1, len(scale))
    if max_rank == 0 or len(scale) == 1 or not (usable.all() and np.isfinite(g).all()):
        return _diagonal(scale)
    basis = _subspace(x, g)
    variances, directions = np.linalg.eigh(_geometric_mean(x @ basis, g @ basis))
    if walled:
        variances = np.minimum(variances, (x @ basis @ directions).var(axis=0))
    size = np.abs(np.log(np.maximum(variances, _RIDGE)))
    kept = np.argsort(-size)[: min(max_rank, np.count_nonzero(size > np.log(WORTHWHILE)))]
    stretch = np.sqrt(np.maximum(variances[kept], _RIDGE)) - 1
    return Metric(scale, np.ascontiguousarray((basis @ directions[:, kept]).T), stretch)


def _diagonal(scale: Floats) -> Metric:
    return Metric(scale, np.empty((0, len(scale))), np.empty(0))


def _subspace(x: Floats, g: Floats) -> Floats:
    """Directions in which the two covariances differ most. Their sampling noise largely cancels."""
    size, count = x.shape[1], min(_SUBSPACE, len(x) // 3)
    if size <= count:
        return np.eye(size)
    basis = np.random.default_rng(0).standard_normal((size, count))
    for _ in range(3):
        basis, _ = np.linalg.qr(x.T @ (x @ basis) - g.T @ (g @ basis))
    return basis


def _geometric_mean(x: Floats, g: Floats) -> Floats:
    """The matrix S with S cov(g) S = cov(x)."""
    ridge = _RIDGE * np.eye(x.shape[1])
    values, vectors = np.linalg.eigh(g.T @ g / len(g) + ridge)
    roots = np.sqrt(np.maximum(values, _RIDGE))
    half, undo = vectors * roots, vectors / roots
    values, vectors = np.linalg.eigh(half.T @ (x.T @ x / len(x) + ridge) @ half)
    return undo @ (vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T @ undo.T
