"""One quadrature rule in the log odds that suits the posterior after any count of hits."""

import math

import numpy as np
from scipy import special

from likelier.core.arrays import Floats

SDS_PER_PANEL = 4.0
TAIL_GROWTH = 1.5
TAIL_DEPTH = 30.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)


def panel_ends(weight: float, least_shape: float) -> Floats:
    """Ends of panels for every beta whose shapes sum to `weight` or less.

    On the arcsine scale such betas all have one sd, so the panels are even there. Beyond the last
    of them a density falls exponentially, no slower than `least_shape`, and the panels grow.
    """
    count = math.ceil(math.pi * math.sqrt(weight + 16) / SDS_PER_PANEL / 2)
    angles = np.linspace(0, math.pi / 4, count + 1)[1:]
    body = special.logit(np.sin(angles) ** 2)
    steps = math.ceil(math.log(TAIL_DEPTH / min(least_shape, 1), TAIL_GROWTH))
    tail = body[0] - np.cumsum(TAIL_GROWTH ** np.arange(steps) / TAIL_GROWTH)
    left = np.concatenate([tail[::-1], body[:-1]])
    return np.concatenate([left, [0.0], -left[::-1]])


def gauss_rule(*ends: Floats) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on the panels that all these ends make together."""
    merged = np.unique(np.concatenate(ends))
    merged = merged[np.isfinite(merged)]
    half = np.diff(merged)[:, None] / 2
    return (merged[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
