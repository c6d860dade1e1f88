"""Many studies averaged over the same normal populations, by one product of matrices.

Every curve and every population is tabulated once on a shared set of nodes, so the trapezoid rule
for a pair of them costs a multiplication per node, where a rule of its own costs a logarithm or
two. Each pair is checked, and those that the nodes do not suit get a rule of their own after all.
"""

import math

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.inference.hierarchical.curves import Curves

_REACH = 7.5  # standard deviations of each population that the nodes cover
_FARTHEST = 40.0  # on the free scale, from the middle of the means
_EVEN = 1.0  # nodes are evenly spread to about this far from that middle
# Three interleaved rules, each on every third node, must agree this well. The error of the whole
# rule is then at most about the cube of this, and for a nearly normal peak far less.
_AGREEMENT = 0.01
_NARROWEST = 1.5  # in steps: a narrower population could not pass that check
_STEP = 0.4  # in widths of an integrand; fine enough for it to pass the check off centre too
_WALL = 0.5  # the width of the drop in a curve without events, however large its error
_EDGE_SHARE = 1e-8
_FLOOR = -300.0  # for either factor's log, so that no product underflows, which is slow
_BATCH = 32_768  # pairs at a time


def log_marginals(curves: Curves, studies: Ints, means: Floats, spreads: Floats) -> Floats:
    """Each study's log likelihood at each mean (row, node) and its row's spread."""
    if curves.has_closed_form or not spreads.any():
        return curves.log_marginal(studies[:, None, None], means, spreads[:, None])
    mean, spread = means.ravel(), np.repeat(spreads, means.shape[1])
    table, is_done = _on_shared_nodes(curves, studies, mean, spread)
    study, point = np.nonzero(~is_done)
    if study.size:
        table[study, point] = curves.log_marginal(studies[study], mean[point], spread[point])
    return table.reshape(studies.size, *means.shape)


def _on_shared_nodes(
    curves: Curves, studies: Ints, mean: Floats, spread: Floats
) -> tuple[Floats, Bools]:
    """The log averages shaped (study, point), and which of them can be trusted."""
    table = np.empty((studies.size, mean.size))
    is_done = np.zeros(table.shape, dtype=bool)
    values, steps = _nodes(curves, studies, mean, spread)
    wide = np.flatnonzero(spread > _NARROWEST * np.interp(mean, values, steps))
    if not wide.size:
        return table, is_done
    mean, spread = mean[wide], spread[wide]
    z = (values[:, None] - mean) / spread
    populations = np.exp(np.maximum(-0.5 * z * z, _FLOOR))
    log_scale = np.log(spread) + HALF_LOG_TWO_PI + curves.log_share_inside(mean, spread)

    size = max(_BATCH // wide.size, 1)
    for start in range(0, studies.size, size):
        part = slice(start, start + size)
        heights = curves.log_likelihood(studies[part, None], values) + np.log(steps)
        top = heights.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(heights - top, _FLOOR))
        total, is_trusted = _checked_product(weights, populations, _AGREEMENT / 2**curves.level)
        table[part, wide], is_done[part, wide] = np.log(total) + top - log_scale, is_trusted
    return table, is_done


def _nodes(curves: Curves, studies: Ints, mean: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """True values, and their weights."""
    scale = curves.scale
    ends = (mean - _REACH * spread).min(), (mean + _REACH * spread).max()
    lower, centre, upper = scale.inverse(np.array([ends[0], mean.mean(), ends[1]]))
    centre = np.clip(centre, *scale.limits)
    reach = np.clip([centre - lower, upper - centre], 1e-6, _FARTHEST)
    below, above = np.arcsinh(reach / _EVEN)
    needed = (below + above) * _EVEN / _finest_step(curves, studies, centre, spread.min())
    # The more studies share the nodes, the more nodes are worth their cost.
    size = 3 * math.ceil(min(max(needed / 3, 12), 24 + 2 * studies.size, 200))
    t, step = np.linspace(-below, above, size, retstep=True)
    x = centre + _EVEN * np.sinh(t)
    return scale.forward(x), step * _EVEN * np.cosh(t) * np.exp(scale.log_slope(x))


def _finest_step(curves: Curves, studies: Ints, centre: float, spread: float) -> float:
    """On the free scale, a step that suits the narrowest population and all but a few studies."""
    scale = curves.scale
    stretch = np.exp(scale.log_slope(scale.inverse(curves.estimate[studies])))
    error = np.sort(curves.error[studies] / stretch)[studies.size // 50]
    log_stretch = float(scale.log_slope(np.asarray(centre)))
    spread = max(spread / math.exp(max(log_stretch, -100.0)), 1e-100)
    width = 1 / math.hypot(1 / min(error, _WALL), 1 / spread)  # of their product
    return _STEP * width / 1.2**curves.level


def _checked_product(
    weights: Floats, populations: Floats, agreement: float
) -> tuple[Floats, Bools]:
    """The sums over the nodes, and whether the nodes resolve and contain each integrand."""
    first, second, third = (
        np.ascontiguousarray(weights[:, start::3]) @ populations[start::3] for start in range(3)
    )
    total = first + second + third
    disagreement = np.abs(first - second) + np.abs(second - third) + np.abs(third - first)
    edges = weights[:, [0, -1]] @ populations[[0, -1]]
    is_trusted = (disagreement < 2 * agreement * total) & (edges < _EDGE_SHARE * total)
    return total, is_trusted & (total > np.exp(_FLOOR + 40))
