"""Importance sampling that checks itself, and goes on until its error is small enough.

The check is the Pareto k of Vehtari, Simpson, Gelman, Yao and Gabry (2024). The weights of a fit
are not smoothed, so that its evidence stays unbiased: a poor proposal is refitted instead.

There are two kinds of proposal. Random draws from a `StudentProposal` suit any dimension, and are
independent, so they can be resampled and added to; their error is about 1% of a posterior sd.
A `quasi_random_proposal` suits a few dimensions, where it is far more accurate.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import gammaln, ndtri

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density
from likelier.inference.newton import log_volume
from likelier.inference.pareto import MAX_PARETO_K, pareto_k

# The Monte Carlo error of a mean is then 1% of the posterior sd.
TARGET_ESS = 10_000
# Enough for TARGET_ESS at the lowest efficiency that passes the check.
MAX_DRAWS = 250_000
# Numbers that a fit keeps: 320 MB.
MAX_VALUES = 40_000_000
# Above this the weights' variance is infinite, and a better proposal is worth looking for.
GOOD_PARETO_K = 0.5
# Pareto k ignores scale: where no weight is this many times the mean, any k is harmless.
HARMLESS_WEIGHT = 4.0
# For each proposal in turn: the draws that try it out, and the efficiency that it must show.
ATTEMPTS = ((1_000, 0.5), (4_000, 0.2), (10_000, 0.05))
# Irrational shifts, one for each copy of the quasi-random points. Eight show their error.
SHIFTS = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])
# How much heavier than a normal's the tails of those points are: 4 sds become 7.
QUASI_RANDOM_TAIL = 0.25
# Of the odd numbers below 2**13, the one whose worst lattice of 2**6 to 2**14 points in five
# dimensions is nearest to the best of that size, by the usual criterion P2.
LATTICE_MULTIPLIER = 3779


@dataclass(frozen=True)
class WeightedDraws:
    """Draws shaped (draw, coefficient). `checked` holds the log weights that are exact.

    Where the draws are only coordinates, `placed` is what they stand for: (parameter, draw).
    """

    draws: Floats
    log_weights: Floats
    checked: Floats
    placed: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    harmless_weight: float = HARMLESS_WEIGHT

    @classmethod
    def exact(cls, draws: Floats, log_weights: Floats) -> "WeightedDraws":
        return cls(draws, log_weights, log_weights)

    def __add__(self, other: "WeightedDraws") -> "WeightedDraws":
        return WeightedDraws(
            np.concatenate([self.draws.T, other.draws.T], axis=1).T,
            np.concatenate([self.log_weights, other.log_weights]),
            np.concatenate([self.checked, other.checked]),
            np.hstack([self.placed, other.placed]),
            self.harmless_weight,
        )

    @cached_property
    def weights(self) -> Floats:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @cached_property
    def ess(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @cached_property
    def worst_ess(self) -> float:
        """The smallest of the weights' effective size and that of each coefficient's mean."""
        squares = np.square(self.draws - self.weights @ self.draws)
        with np.errstate(divide="ignore", invalid="ignore"):
            sizes = (self.weights @ squares) / (np.square(self.weights) @ squares)
        return float(np.fmin.reduce(sizes, initial=self.ess))

    @cached_property
    def pareto_k(self) -> float:
        return float(pareto_k(self.checked))

    @property
    def reliable(self) -> bool:
        efficient = self.ess >= ATTEMPTS[-1][1] * len(self.draws)
        return efficient and self.tail_below(MAX_PARETO_K)

    def trusted(self) -> "WeightedDraws":
        if not self.reliable:
            raise NumericalError(
                f"importance sampling failed its check (Pareto k {self.pareto_k:.2f}; "
                f"{self.ess:,.0f} effective draws of {len(self.draws):,})"
            )
        return self

    @property
    def details(self) -> dict[str, float]:
        return {
            "draws": len(self.draws),
            "exactly_weighted_draws": len(self.checked),
            "effective_draws": self.ess,
            "pareto_k": self.pareto_k,
        }

    def tail_below(self, k: float) -> bool:
        harmless = np.exp(self.checked - self.checked.max()).mean() * self.harmless_weight > 1
        return bool(harmless or self.pareto_k < k)

    @property
    def log_evidence(self) -> float:
        return float(self.log_weights.max() - np.log(self.weights.max() * len(self.weights)))

    @property
    def log_evidence_error(self) -> float:
        return float(np.sqrt(max(1 / self.ess - 1 / len(self.weights), 0.0)))


@dataclass(frozen=True)
class StudentProposal:
    """A multivariate t, whose scale matrix is `root @ root.T`."""

    centre: Floats
    root: Floats
    df: float

    @classmethod
    def like_normal(cls, centre: Floats, root: Floats) -> "StudentProposal":
        """With tails as heavy as about 5% of the draws will pay for, in any dimension."""
        return cls(centre, root, 10.0 + 3 * len(centre))

    def refitted(self, draws: Floats, weights: Floats) -> "StudentProposal":
        """With the moments of weighted draws, as far as they can tell them, and heavier tails."""
        size, effective = len(self.centre), 1 / (weights @ weights)
        gaps = draws - weights @ draws
        trust = effective / (effective + size**2)
        covariance = trust * (gaps.T * weights) @ gaps + (1 - trust) * self.root @ self.root.T
        centre = self.centre + effective / (effective + size) * (weights @ draws - self.centre)
        return StudentProposal(
            centre, np.linalg.cholesky(covariance).astype(float), min(self.df, 3.0 + size)
        )

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Draws, and the log density of each."""
        size, df = len(self.centre), self.df
        white = rng.standard_normal((size, count)) * np.sqrt(df / rng.chisquare(df, count))
        constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
        kernel = (df + size) / 2 * np.log1p(np.square(white).sum(axis=0) / df)
        return (self.root @ white).T + self.centre, constant - log_volume(self.root) - kernel


Weigh = Callable[[Floats, Floats], WeightedDraws]
"""From draws, and the proposal's log density at each."""


def sample_until_accurate(
    proposal: StudentProposal,
    weigh: Weigh,
    rng: np.random.Generator,
    count: int | None,
    values: int,
) -> WeightedDraws:
    """`count` draws, or by default enough for TARGET_ESS. See `reliable` before using them.

    Each draw holds `values` numbers. A proposal that does poorly is refitted to its own draws.
    """
    most = min(MAX_DRAWS, MAX_VALUES // values)

    def batch(size: int) -> WeightedDraws:
        return weigh(*proposal.draw(rng, size))

    passable = None
    for size, efficiency in ATTEMPTS:
        trial = min(size, most)
        sample = batch(trial)
        if sample.ess >= efficiency * trial:
            if count is not None:
                sample = sample + batch(count - trial) if count > trial else batch(count)
            while count is None and sample.worst_ess < TARGET_ESS and len(sample.draws) < most:
                drawn = len(sample.draws)
                reached = sample.ess if sample.ess < TARGET_ESS else sample.worst_ess
                wanted = min(int(1.05 * drawn * TARGET_ESS / reached), most)
                sample += batch(wanted - drawn)
            if sample.reliable and sample.tail_below(GOOD_PARETO_K):
                return sample
            passable = sample if sample.reliable else passable
        proposal = proposal.refitted(sample.draws, sample.weights)
    return passable or sample


def systematic_resample(weights: Floats, count: int) -> Ints:
    """Positions that occur in proportion to their weights, as evenly as can be."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])


def even_points(size: int, dimension: int) -> Floats:
    """Points in the unit cube that fill it far more evenly than random ones: (dimension, size).

    A Kronecker sequence: the first coordinate is regular, and the others step by powers of a
    generalised golden ratio.
    """
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / max(dimension, 2))
    steps = np.concatenate([[1 / size], ratio ** -np.arange(1.0, dimension)])
    return np.outer(steps, np.arange(size) + 0.5) % 1


def even_normal_points(size: int, dimension: int) -> Floats:
    return ndtri(even_points(size, max(dimension, 1))[:dimension])


def stratified_normals(size: int, rng: np.random.Generator) -> Floats:
    """One normal draw from each of `size` equally likely ranges, in random order.

    A prediction made with these has less Monte Carlo error than with independent draws (McKay,
    Beckman and Conover 1979).
    """
    return ndtri((rng.permutation(size) + rng.uniform(1e-6, 1 - 1e-6, size)) / size)


def lattice_points(size: int, dimension: int) -> Floats:
    """Korobov's lattice, for a size that is a power of 2: (dimension, size).

    It is several times more accurate than `even_points` in five dimensions, but only as a whole.
    """
    steps = [pow(LATTICE_MULTIPLIER, power, size) for power in range(dimension)]
    # Half a step keeps it off 0, which a copy with a whole shift would send to infinity.
    return (np.outer(steps, np.arange(size)) % size + 0.5) / size


def quasi_random_proposal(count: int, dimension: int) -> tuple[Floats, Floats]:
    """Any run of these points is evenly spread too, so the runs can serve parts of a mixture."""
    return shifted_proposal(even_points(count, dimension + 1)[1:])


def shifted_proposal(cube: Floats) -> tuple[Floats, Floats]:
    """Points like standard normal draws with heavier tails, and the log density of each.

    They are shaped (dimension, copy, point). Each copy is shifted in the unit cube (Cranley and
    Patterson 1976), so that the spread between copies measures the error.
    """
    cube = (cube[:, None] + np.outer(np.arange(2, len(cube) + 2) ** 1.5, SHIFTS)[..., None]) % 1
    scores, tail = ndtri(cube.clip(1e-12, 1 - 1e-12)), QUASI_RANDOM_TAIL
    z = np.sinh(np.sqrt(tail) * scores) / np.sqrt(tail)
    return z, (log_normal_density(scores) - np.log1p(tail * z * z) / 2).sum(axis=0)
