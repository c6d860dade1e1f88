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
# By dimension, the orders that are tried, and last those that check them. The first effect has an
# order of its own, since a baseline is often far less normal than the effects beside it.
HERMITE_ORDERS = {
    1: ((1, 0), (2, 0), (3, 0), (4, 0), (6, 0), (20, 0)),
    2: ((1, 1), (3, 1), (2, 2), (3, 2), (4, 2), (3, 3), (6, 2), (4, 4), (14, 5)),
    3: ((1, 1), (3, 1), (2, 2), (4, 2), (3, 3), (12, 4)),
    4: ((1, 1), (3, 1), (2, 2), (4, 2), (10, 3)),
}


class Cubature(Protocol):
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
    orders: tuple[int, ...]
    caution: ClassVar[float] = 1

    @property
    def size(self) -> int:
        return math.prod(self.orders)

    def nodes(
        self, rng: np.random.Generator, shape: tuple[int, int], dtype: DTypeLike
    ) -> tuple[Floats, Floats]:
        z, log_weights = (x.astype(dtype) for x in _tensor(self.orders))
        return np.broadcast_to(z, (*z.shape[:2], *shape)).copy(), log_weights


def random_rules(dimension: int) -> list[Cubature]:
    """From the cheapest up."""
    if not dimension:
        return [GaussHermite(())]
    sizes = LATTICE_SIZES.get(dimension, LARGE_LATTICE_SIZES)
    pairs = [Antithetic(dimension, size) for size in (2, 6, 16) if size < sizes[0]]
    return [*pairs, *(ShiftedLattice(dimension, size) for size in sizes)]


def hermite_rules(dimension: int) -> list[Cubature]:
    pairs = HERMITE_ORDERS.get(dimension, ())
    return [GaussHermite((first, *[rest] * (dimension - 1))) for first, rest in pairs]


@cache
def _lattice(dimension: int, size: int) -> Floats:
    """The best multiplier by the usual criterion, P2."""
    multipliers = [a for a in range(1, size // 2 + 1) if math.gcd(a, size) == 1]
    steps = np.array([[pow(a, power, size) for power in range(dimension)] for a in multipliers])
    points = steps[..., None] * np.arange(size) % size / size
    criteria = (1 + 2 * np.pi**2 * (points * points - points + 1 / 6)).prod(axis=1).mean(axis=1)
    return points[criteria.argmin(), ..., None, None].astype(np.float32)


@cache
def _tensor(orders: tuple[int, ...]) -> tuple[Floats, Floats]:
    each = (np.hstack(gauss_hermite(np.zeros(1), np.ones(1), order)) for order in orders)
    z, log_weights = np.reshape([*product(*each)], (math.prod(orders), len(orders), 2)).T
    return z[..., None, None], (log_weights - HALF_LOG_TWO_PI).sum(axis=0)[:, None, None]
