"""Adaptive Gauss-Hermite quadrature (Liu and Pierce 1994), for many integrals at once.

Each integrand has one mode, as a binomial likelihood on the logit scale times a normal density
has. The rule is centred there and scaled by the sd of Laplace's approximation, which suits a narrow
integrand. A wide one may be a plateau that ends in a wall (no events), which no polynomial follows;
it gets the trapezoid rule, which converges geometrically too (Trefethen and Weideman 2014).

`log_concave_rules` chooses its nodes beforehand, from what concavity guarantees. `checked_rules`
assumes less, and pays for it by checking each sum. `log_piecewise_integrals` is told where the
integrand is rough. `level` raises the accuracy of each.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss

from likelier.core.arrays import Bools, Floats, Ints
from likelier.inference.newton import MAX_STEPS, ScalarDensities

_FEWEST_NODES = 12
_SPARE_NODES = 3  # beyond those that an even rule needs
_MOST_NODES = 12_288  # to bound memory; only a prior as vague as normal(0, 1e6) asks for more
_GROUP_COST = 3000  # nodes that take as long as the fixed cost of one more group
_CACHED = 32_768  # nodes in a group at most, so that they stay in the processor's cache
_FEW = 150  # integrals, for which a second kind of rule would cost more than it saves

_WALL_STEP = 0.7  # integrates exp(-exp(x)) to about 1e-6
_NORMAL_STEP = 1.1  # in sds; integrates a normal density to 2·exp(-2π²/1.1²), or 2e-7
_LONGEST_EVEN_RULE = 128  # nodes; a longer one is cheaper with steps that grow
_STRETCH = 60.0  # logits from the mode, beyond which there is no wall that matters

_SINH_STEP = 0.185  # a normal then gets 18 nodes, and a plateau with a wall about 36
# Three interleaved rules, each on every third node, must agree this well. The error of the whole
# rule is then about the cube of this.
AGREEMENT = 0.01
# They also agree if a wall that they all miss holds little of the mass. It shows as a node that
# outweighs the next but one this many times (the next may be halfway down), and such nodes may hold
# only this share. At a wall that is resolved, they hold less.
_CLIFF, CLIFF_SHARE = 1e10, 2e-5
_MOST_DOUBLINGS = 6  # enough for two walls 80 logits apart

_PANELS = 8  # at least; each is then 1.4 sds of a normal, which four nodes integrate to 1e-7

# From each integral's ends, to the pieces between them in order: their integral, and their ends.
Pieces = Callable[[Floats, Floats], tuple[Ints, Floats, Floats]]


class Integrands(ScalarDensities, Protocol):
    """A batch of log integrands. The last axis of `x` runs over the batch."""

    def value(self, x: Floats) -> Floats: ...


F = TypeVar("F", bound=Integrands)


@dataclass(frozen=True)
class QuadratureRule(Generic[F]):
    """For the part `index` of a batch; `nodes` and `weights` are shaped (node, integral)."""

    index: Ints
    integrands: F
    nodes: Floats
    weights: Floats  # of the normalised integrand, so each column sums to 1
    log_integral: Floats

    def mean(self, values: Floats) -> Floats:
        """Of a function, given at the nodes, under each normalised integrand."""
        return np.asarray(np.einsum("ij,ij->j", self.weights, values))


def log_totals(rules: Iterable[QuadratureRule[F]], size: int) -> Floats:
    """The log of each integral in a batch of this size."""
    totals = np.empty(size)
    for rule in rules:
        totals[rule.index] = rule.log_integral
    return totals


def gauss_hermite(mode: Floats, sd: Floats, size: int) -> tuple[Floats, Floats]:
    """Nodes and log weights, shaped (node, integral), for functions close to these normals."""
    z, log_weights = _standard_rule(size)
    return mode + sd * z, log_weights + np.log(sd)


def gauss_hermite_rule(
    integrands: F, index: Ints, mode: Floats, sd: Floats, level: float
) -> QuadratureRule[F]:
    """Five nodes give 1e-4 on a logit likelihood of sd 0.45, and three more gain a digit or two."""
    return _rule(integrands, index, *gauss_hermite(mode[index], sd[index], round(5 + 3 * level)))


def log_concave_rules(
    integrands: F, mode: Floats, sd: Floats, level: float, narrow: float = 0.45
) -> Iterator[QuadratureRule[F]]:
    """Rules that between them cover the batch. Below an sd of `narrow` it is nearly normal."""
    is_narrow = sd < narrow * 0.75**level
    if level >= 1 and sd.size < _FEW and not is_narrow.all():
        is_narrow[:] = False
    if is_narrow.any():
        yield gauss_hermite_rule(integrands, np.flatnonzero(is_narrow), mode, sd, level)
    if (wide := np.flatnonzero(~is_narrow)).size:
        for part, *rule in _even_trapezoids(integrands.take(wide), mode[wide], sd[wide], level):
            yield _rule(integrands, wide[part], *rule)


def checked_rules(
    integrands: F, mode: Floats, sd: Floats, level: float
) -> Iterator[QuadratureRule[F]]:
    """Trapezoid rules in t, for x = centre + scale·sinh(t), doubled until each passes its check.

    So a narrow peak may stand on a wide plateau. A later rule replaces an earlier one.
    """
    below, above = ends = _ends(integrands, mode, sd, depth=17.0 + 2 * level)
    # The nearer end is a wall if the other is far, so the densest nodes move halfway to it.
    scale = np.minimum(np.minimum(-below, above) / 2, 4 * sd)
    shift = scale * (below + above) / (below - above)
    first, last = np.arcsinh((ends - shift) / scale)
    needed = (last - first) / (_SINH_STEP * 0.8**level) + 2
    sizes = 3 * np.ceil(np.clip(needed, _FEWEST_NODES, _MOST_NODES) / 3).astype(int)
    pending = np.arange(mode.size)
    for _ in range(_MOST_DOUBLINGS + 1):
        failed = []
        for part, size in _groups(pending, sizes[pending]):
            # With a node beyond each end, so that a wall just inside it shows as a cliff.
            step = (last[part] - first[part]) / (size - 2)
            t = first[part] + step * (np.arange(size)[:, None] - 0.5)
            nodes = mode[part] + shift[part] + scale[part] * np.sinh(t)
            rule = _rule(integrands, part, nodes, np.log(step * scale[part] * np.cosh(t)))
            yield rule
            failed.append(part[~_is_resolved(rule.weights, level)])
            sizes[part] = min(2 * size, _MOST_NODES)
        if not (pending := np.concatenate(failed)).size:
            return


def _is_resolved(weights: Floats, level: float) -> Bools:
    thirds = weights.reshape(-1, 3, weights.shape[1]).sum(axis=0)
    agrees = np.ptp(thirds, axis=0) < AGREEMENT / 3 / 2**level
    return np.asarray(agrees & (at_cliffs(weights).sum(axis=0) < CLIFF_SHARE / 4**level))


def at_cliffs(weights: Floats) -> Floats:
    """The part of each weight that stands above a cliff, for nodes along the first axis."""
    lower = np.zeros_like(weights)
    np.minimum(weights[:-4], weights[4:], out=lower[2:-2])
    return np.maximum(weights - _CLIFF * lower, 0)


def log_piecewise_integrals(
    integrands: Integrands, mode: Floats, sd: Floats, level: float, pieces: Pieces
) -> Floats:
    """By composite Gauss-Legendre rules, for integrands that are smooth within known pieces."""
    lower, upper = mode + _ends(integrands, mode, sd, depth=15.0 + 2 * level)
    owner, left, right = pieces(lower, upper)
    parts = np.ceil(_PANELS * (right - left) / (upper - lower)[owner]).astype(int)
    piece, rank = ragged_ranges(parts)
    owner, length = owner[piece], (right - left)[piece] / parts[piece]
    fractions, weights = _legendre_rule(round(4 + level))
    terms = integrands.take(owner).value(left[piece] + length * (rank + fractions))
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    top = np.maximum.reduceat(terms.max(axis=0), starts)
    panels = weights @ np.exp(np.maximum(terms - top[owner], -500)) * length
    return np.asarray(top + np.log(np.add.reduceat(panels, starts)))


def ragged_ranges(counts: Ints) -> tuple[Ints, Ints]:
    """For counts (2, 0, 3): the owners (0, 0, 2, 2, 2), and the ranks (0, 1, 0, 1, 2)."""
    owner = np.repeat(np.arange(counts.size), counts)
    return owner, np.arange(owner.size) - (counts.cumsum() - counts)[owner]


@cache
def _legendre_rule(size: int) -> tuple[Floats, Floats]:
    """Nodes, as a column, and weights, on the unit interval."""
    x, weights = leggauss(size)
    return (x[:, None] + 1) / 2, weights / 2


def _groups(index: Ints, sizes: Ints) -> Iterator[tuple[Ints, int]]:
    """Each size joins the next larger one, unless that wastes more nodes than a group costs."""
    order = np.argsort(-sizes, kind="stable")
    index, sizes = index[order], sizes[order]
    while index.size:
        size = int(sizes[0])
        end = (size - sizes[: _CACHED // size]).cumsum().searchsorted(_GROUP_COST, "right")
        yield index[:end], size
        index, sizes = index[end:], sizes[end:]


def _rule(integrands: F, index: Ints, nodes: Floats, log_weights: Floats) -> QuadratureRule[F]:
    part = integrands.take(index)
    terms = part.value(nodes)
    terms += log_weights
    top = terms.max(axis=0)
    terms -= top
    weights = np.exp(np.maximum(terms, -500, out=terms), out=terms)  # underflow is slow
    total = weights.sum(axis=0)
    weights /= total
    return QuadratureRule(index, part, nodes, weights, top + np.log(total))


@cache
def _standard_rule(size: int) -> tuple[Floats, Floats]:
    """Nodes and log weights, as columns, for a function that is close to exp(-z²/2)."""
    z, weights = hermegauss(size)
    return z[:, None], (np.log(weights) + z**2 / 2)[:, None]


def _even_trapezoids(
    integrands: Integrands, mode: Floats, sd: Floats, level: float
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Index, nodes and log weights, for each group of functions that need about as many nodes.

    Each level gains about a digit: e² in depth, and as much again from a step 12% shorter.
    """
    ends = _ends(integrands, mode, sd, depth=13.0 + 2 * level)
    step = 0.88**level / np.hypot(1 / (_NORMAL_STEP * sd), 1 / (_WALL_STEP * integrands.bend))
    stretch = _STRETCH * 1.4**level
    is_long = ends[1] - ends[0] > _LONGEST_EVEN_RULE * 1.4**level * step
    ends = np.where(is_long, stretch * np.arcsinh(ends / stretch), ends)
    length = ends[1] - ends[0]
    sizes = np.minimum(length / step + _SPARE_NODES, _MOST_NODES).astype(int)
    for stretched in (False, True) if is_long.any() else (False,):
        if not (index := np.flatnonzero(is_long == stretched)).size:
            continue
        for part, size in _groups(index, sizes[index]):
            spacing = length[part] / size
            offsets = ends[0, part] + spacing * (np.arange(size)[:, None] + 0.5)
            log_weights = np.log(spacing)
            if stretched:
                log_weights = log_weights + np.log(np.cosh(offsets / stretch))
                offsets = stretch * np.sinh(offsets / stretch)
            yield part, mode[part] + offsets, log_weights


def _ends(integrands: Integrands, mode: Floats, sd: Floats, depth: float) -> Floats:
    """Offsets from the mode, below and above, at which the log integrand has fallen by `depth`.

    The tangent of a concave function lies above it, so one Newton step lands on the safe side.
    """
    floor = integrands.value(mode) - depth
    sides = np.array([[-1.0], [1.0]])
    distance = np.sqrt(2 * depth) * np.stack([sd, sd])
    for _ in range(MAX_STEPS):
        value, slope, _ = integrands.derivatives(mode + sides * distance)
        excess = value - floor
        step = excess / np.maximum(-sides * slope, 1e-300 + np.abs(excess) / (3 * distance))
        distance = np.maximum(distance + step, distance / 2)
        if excess.max() < 2:
            break
    return sides * distance
