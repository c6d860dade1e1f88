"""Rules for the integral of a function that is close to a standard normal density.

A random rule is unbiased, so too few nodes cost draws but never accuracy. Its noise adds up over
the groups, though, and with thousands of them a Gauss-Hermite rule is cheaper.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import DTypeLike

from likelier.core.arrays import Floats
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.inference.quadrature.gauss_hermite import gauss_hermite

# By dimension, sizes that have especially even lattices; in two they are Fibonacci's numbers.
LATTICE_SIZES = {
    1: (3, 4, 6, 9, 14, 24, 40),
    2: (5, 8, 13, 21, 34, 55, 89),
    3: (14, 38, 61, 98, 185),
}
LARGE_LATTICE_SIZES = (38, 61, 98, 185, 307, 613)
# By dimension, the orders that are tried, and last the one that checks them.
HERMITE_ORDERS = {1: (1, 2, 3, 4, 12), 2: (1, 2, 3, 4, 6), 3: (1, 2, 3, 5), 4: (1, 2, 4)}


class QuadratureRule(Protocol):
    caution: ClassVar[float]
    """How far a few trials may understate its variance."""

    @property
    def size(self) -> int: ...

    def nodes(
        self, rng: np.random.Generator, shape: tuple[int, int], dtype: DTypeLike
    ) -> tuple[Floats, Floats]:
        """Nodes (dimension, node, *shape), and log weights for a density that lacks its 2π."""


@dataclass(frozen=True)
class Antithetic:
    """Normal draws and their mirror images, which cancel a likelihood's skew."""

    dimension: int
    size: int
    # Their tails are lighter than a binomial's, so most of the variance is from rare draws.
    caution: ClassVar[float] = 8

    def nodes(
        self, rng: np.random.Generator, shape: tuple[int, int], dtype: DTypeLike
    ) -> tuple[Floats, Floats]:
        half = rng.standard_normal((self.dimension, self.size // 2, *shape), np.float32)
        z = np.concatenate([half, -half], axis=1, dtype=dtype)
        return z, np.square(z).sum(axis=0) / 2 - math.log(self.size)


@dataclass(frozen=True)
class ShiftedLattice:
    """Korobov's lattice with a random shift (Cranley and Patterson 1976), as logistic quantiles.

    It converges as the trapezoid rule does, and its tails cover those of a row with few events.
    """

    dimension: int
    size: int
    caution: ClassVar[float] = 1

    def nodes(
        self, rng: np.random.Generator, shape: tuple[int, int], dtype: DTypeLike
    ) -> tuple[Floats, Floats]:
        # Of the scales from 0.55 to 1.9, these have about the least variance on a normal bump.
        scale = 1.15 if self.size >= 2.2**self.dimension else 0.62
        below = _lattice(self.dimension, self.size) + rng.random(
            (self.dimension, 1, *shape), np.float32
        )
        below -= np.floor(below)
        below += 2**-25  # half a step of single precision, which keeps it off 0
        above = np.log(np.maximum(1 - below, 2**-25))
        np.log(below, out=below)
        constant = self.dimension * (math.log(scale) - HALF_LOG_TWO_PI) - math.log(self.size)
        log_weights = constant - (below + above).sum(axis=0)
        below -= above
        below *= scale
        return below.astype(dtype, copy=False), log_weights


@dataclass(frozen=True)
class GaussHermite:
    dimension: int
    order: int
    caution: ClassVar[float] = 1

    @property
    def size(self) -> int:
        return self.order**self.dimension

    def nodes(
        self, rng: np.random.Generator, shape: tuple[int, int], dtype: DTypeLike
    ) -> tuple[Floats, Floats]:
        z, log_weights = (x.astype(dtype) for x in _tensor(self.dimension, self.order))
        return np.broadcast_to(z, (*z.shape[:2], *shape)).copy(), log_weights


def random_rules(dimension: int) -> list[QuadratureRule]:
    """From the cheapest up."""
    if not dimension:
        return [GaussHermite(0, 1)]
    sizes = LATTICE_SIZES.get(dimension, LARGE_LATTICE_SIZES)
    pairs = [Antithetic(dimension, size) for size in (2, 6, 16) if size < sizes[0]]
    return [*pairs, *(ShiftedLattice(dimension, size) for size in sizes)]


def hermite_rules(dimension: int) -> list[QuadratureRule]:
    return [GaussHermite(dimension, order) for order in HERMITE_ORDERS.get(dimension, ())]


@cache
def _lattice(dimension: int, size: int) -> Floats:
    """The best multiplier by the usual criterion, P2."""
    multipliers = [a for a in range(1, size // 2 + 1) if math.gcd(a, size) == 1]
    steps = np.array([[pow(a, power, size) for power in range(dimension)] for a in multipliers])
    points = steps[..., None] * np.arange(size) % size / size
    criteria = (1 + 2 * np.pi**2 * (points * points - points + 1 / 6)).prod(axis=1).mean(axis=1)
    return points[criteria.argmin(), ..., None, None].astype(np.float32)


@cache
def _tensor(dimension: int, order: int) -> tuple[Floats, Floats]:
    z, log_weights = gauss_hermite(np.zeros(1), np.ones(1), order)
    picks = np.array(list(product(range(order), repeat=dimension)), int).T
    return z[picks, None], (log_weights[picks, None] - HALF_LOG_TWO_PI).sum(axis=0)
