"""A joint posterior as evenly spread points, for functions of several parameters."""

import numpy as np
from scipy.special import ndtri

from likelier.core.arrays import Floats
from likelier.core.joint import many_quantiles
from likelier.inference.hierarchical.grids import Windows
from likelier.inference.hierarchical.marginals import mean_marginal, spread_marginal
from likelier.inference.hierarchical.posterior import Posterior

_SCORES = np.linspace(-5, 5, 201)
_FINE = np.linspace(-1, 1, 513) * (1 - 1e-9)


def even_points(size: int, dimension: int) -> Floats:
    """Points in the unit cube that fill it far more evenly than random ones: (dimension, size).

    The first coordinate is regular, and the others step by powers of a generalised golden ratio.
    """
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / max(dimension, 2))
    steps = np.concatenate([[1 / size], ratio ** -np.arange(1.0, dimension)])
    return np.outer(steps, np.arange(size) + 0.5) % 1


def mean_and_spread(posterior: Posterior, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The posterior's points that correspond to these points of the unit square."""
    if posterior.spread.is_fixed:
        means = many_quantiles(mean_marginal(posterior), first)
        return means, np.full_like(means, posterior.spreads[0])
    spreads = many_quantiles(spread_marginal(posterior), first)
    x = fine_nodes(posterior.surface.windows)
    table = posterior.mean.forward(
        quantile_table(x, posterior.log_rows(posterior.surface.total, x))
    )
    return conditional_quantiles(posterior.spreads, table, spreads, second), spreads


def fine_nodes(windows: Windows) -> Floats:
    return windows.at(_FINE)


def quantile_table(x: Floats, log_density: Floats) -> Floats:
    """The quantiles of each row's density, at fixed normal scores."""
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    cumulative = (np.diff(x) * (density[:, 1:] + density[:, :-1])).cumsum(axis=1)
    scores = ndtri(np.clip(cumulative / cumulative[:, -1:], 1e-15, 1 - 1e-15))
    return np.array([np.interp(_SCORES, row, at) for row, at in zip(scores, x[:, 1:], strict=True)])


def conditional_quantiles(nodes: Floats, table: Floats, given: Floats, p: Floats) -> Floats:
    """Interpolate a quantile table, whose rows stand for `nodes`, at each value `given` and p."""
    row = np.interp(given, nodes, np.arange(nodes.size)).clip(max=nodes.size - 1 - 1e-9)
    column = np.interp(ndtri(p), _SCORES[[0, -1]], [0, _SCORES.size - 1 - 1e-9])
    i, j = row.astype(np.int64), column.astype(np.int64)
    down, across = row - i, column - j
    before, after = ((1 - across) * table[r, j] + across * table[r, j + 1] for r in (i, i + 1))
    return (1 - down) * before + down * after
