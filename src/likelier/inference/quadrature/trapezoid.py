"""The adaptive trapezoid rule over the whole line, for many functions with one mode each.

On smooth integrands the rule converges geometrically (Trefethen and Weideman 2014), and the
substitution x = sinh(t) carries it into exponential tails. It needs no derivatives.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError

# Given which integrals are wanted and a row of points for each, the log of each integrand
# there. Further layers, stacked in front, are integrated on the first layer's points.
LogIntegrands = Callable[[Ints, Floats], Floats]


class Spacing(NamedTuple):
    """The first try's spacing and extent, in widths of the mode, before it is bent."""

    step: float
    reach: float


# The reaches take an exponential tail past NEGLIGIBLE_EDGE, or in the last case a normal one.
GENERAL = Spacing(0.3, 9.6)
# For a few integrals a pass costs more than its points, and this one seldom needs a second.
THOROUGH = Spacing(0.17, 9.6)
NEARLY_NORMAL = Spacing(0.29, 6.4)
BEND = 3.0  # widths from the mode, to which the nodes are nearly evenly spread
# The rule with every other node must agree this well. The full rule is far better: on smooth
# integrands, halving the step squares the trapezoid rule's error.
_AGREEMENT = 1e-6
GIVE_UP = 1e-4  # a disagreement that could show in a printed probability
NEGLIGIBLE_EDGE = 1e-11  # the end nodes' share; a slow tail beyond them holds many times as much
MOST_MOVES = 60  # each can go 37 widths and widen tenfold, so these span floating point's range
MOST_HALVINGS = 8  # 60,000 nodes an integral; only a cusp or a cliff is unresolved by then


@cache
def _nodes(spacing: Spacing, level: int) -> tuple[Floats, Floats]:
    """Trapezoid nodes and log weights, bent by sinh to reach into exponential tails.

    Each level halves the step and reaches e times as far.
    """
    step = spacing.step / 2**level
    half_count = 2 * round((spacing.reach + level * BEND) / spacing.step / 2) * 2**level
    t = np.arange(-half_count, half_count + 1) * step / BEND
    return BEND * np.sinh(t), np.log(step * np.cosh(t))


def log_integrals(
    integrands: LogIntegrands,
    centre: Floats,
    width: Floats,
    *,
    strict: bool = True,
    halvings: int = MOST_HALVINGS,
    spacing: Spacing = GENERAL,
) -> Floats:
    """Log integrals shaped (layer, integral), from rough guesses of each mode's place and sd.

    A guess may be wrong by orders of magnitude: the rule walks to the mode, then refines.
    If its `halvings` run out, it raises when `strict`, and otherwise gives its best value.
    """
    rows = np.arange(centre.size)
    results = None
    level = moves = 0
    while True:
        nodes, log_weights = _nodes(spacing, level)
        points = centre[:, None] + width[:, None] * nodes
        heights = integrands(rows, points)
        found, error = _trapezoid(heights + log_weights)
        found += np.log(width)
        if results is None:
            results = found
        results[:, rows] = found
        rough = ~(error < _AGREEMENT)
        if not rough.any():
            return results
        if level == halvings:
            if strict and not (error < GIVE_UP).all():
                raise NumericalError("an integral did not converge; try a less extreme prior")
            return results

        rows, centre, width = rows[rough], centre[rough], width[rough]
        if level == 0 and moves < MOST_MOVES:
            mode, mode_width = _find_mode(points[rough], heights[0, rough])
            astray = (np.abs(mode - centre) > 2 * width) | (np.abs(np.log(mode_width / width)) > 1)
            centre, width = np.where(astray, mode, centre), np.where(astray, mode_width, width)
            moves += 1
            if astray.any():
                continue
        level += 1


def _trapezoid(terms: Floats) -> tuple[Floats, Floats]:
    """The log sums, and for the first layer a bound on their relative error."""
    top = np.maximum(terms.max(axis=-1, keepdims=True), -1e308)
    scaled = np.exp(terms - top)
    total = scaled.sum(axis=-1)
    first = scaled[0]
    gap = np.abs(2 * first[:, ::2].sum(axis=-1) - total[0])
    edge = (first[:, 0] + first[:, -1]) * (_AGREEMENT / NEGLIGIBLE_EDGE)
    # A log of size 1e10 has no digits left below 1e-6, and needs none.
    attainable = np.maximum(1.0, np.abs(top[0, :, 0]) * 1e-7)
    return np.log(total) + top[..., 0], np.maximum(gap, edge) / (total[0] * attainable + 1e-300)


def _find_mode(points: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """The highest point of each row, and half the distance to its steeper side's fall by 2."""
    rows, best = np.arange(len(points)), heights.argmax(axis=1)
    mode = points[rows, best]
    fallen = heights < heights[rows, best, None] - 2
    distance = np.where(fallen, np.abs(points - mode[:, None]), np.inf).min(axis=1)
    span = points[:, -1] - points[:, 0]
    at_edge = (best == 0) | (best == points.shape[1] - 1)
    return mode, np.where(at_edge | np.isinf(distance), span / 8, distance / 2)
