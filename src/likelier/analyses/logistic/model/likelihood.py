"""The binomial likelihood of a design matrix, for one point or for thousands at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln

from likelier.core.arrays import Floats, Ints

# Rows taken at a time, so that no temporary is the size of the data. Columns whose length is a
# power of two would compete for the same lines of the processor's cache.
ROWS = 4_000
# Rows by draws in a tile that stays in the processor's cache.
TILE = 1 << 16
# Terms multiplied together before one logarithm is taken of them.
FOLD = 8
# A row of up to this many subjects is cheaper repeated in single precision than weighted in double.
MAX_REPEATS = 6
# Steps longer than this may cancel between columns, and need double precision.
MAX_QUICK_STEP = 100.0
# Double precision overflows at exp(709).
MAX_EXPONENT = 700

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()


@dataclass(frozen=True)
class Expansion:
    """A log density at a point: its value, its gradient and minus its Hessian."""

    value: float
    gradient: Floats
    information: Floats


class Likelihood(Protocol):
    """A concave log likelihood of coefficients that act through `x @ coefficients + offset`."""

    @property
    def x(self) -> Floats: ...

    @property
    def work(self) -> int:
        """What one evaluation costs, in rows of a binomial likelihood."""

    def expand(self, point: Floats) -> Expansion: ...

    def smoothed(self, centre: Floats, root: Floats) -> Expansion:
        """Gradient and information averaged over normal(centre, root @ root.T), with no value."""

    def at(self, draws: Floats, centre: Floats) -> Floats:
        """The log likelihood of each row of `draws`, which lie round `centre`."""

    def of_columns(self, columns: Ints) -> Self:
        """The same data with every other coefficient held at 0."""

    def of_rows(self, rows: Ints) -> "Likelihood":
        """The factors of the likelihood that these rows are in, up to a constant."""

    def without_offset(self) -> Self: ...


def blocks(length: int, size: int = ROWS) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, start + size) for start in range(0, length, size))


def softplus(eta: Floats) -> Floats:
    """log(1 + exp(eta)); exp never sees a positive argument, so nothing overflows."""
    return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))


def logit_sd(x: Floats, root: Floats) -> Floats:
    """The sd of each row's logit when the coefficients have covariance root @ root.T, roughly."""
    spread = x.astype(np.float32) @ root.astype(np.float32)
    return np.linalg.norm(spread, axis=1)


def log_choose(n: Floats, k: Floats) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


@dataclass(frozen=True)
class Binomial:
    """Events out of trials in each row; `constant` is the log of the binomial coefficients."""

    x: Floats
    offset: Floats
    events: Floats
    trials: Floats
    constant: float = 0.0

    @property
    def work(self) -> int:
        return len(self.x)

    def of_columns(self, columns: Ints) -> Self:
        return replace(self, x=self.x[:, columns])

    def without_offset(self) -> Self:
        return replace(self, offset=np.zeros(len(self.x)))

    def of_rows(self, rows: Ints | slice) -> "Binomial":
        return Binomial(self.x[rows], self.offset[rows], self.events[rows], self.trials[rows])

    def expand(self, point: Floats) -> Expansion:
        value, gradient = self.constant, np.zeros(len(point))
        information = np.zeros((len(point), len(point)))
        for rows in blocks(len(self.x)):
            x, events, trials = self.x[rows], self.events[rows], self.trials[rows]
            eta = x @ point + self.offset[rows]
            # In terms of the less likely outcome, whose small risk keeps all its digits.
            size, high = np.abs(eta), eta > 0
            odds = np.exp(-size)
            risk, count = odds / (1 + odds), np.where(high, trials - events, events)
            value -= float(count @ size + trials @ np.log1p(odds))
            gradient += ((count - trials * risk) * np.where(high, -1.0, 1.0)) @ x
            weighted = x * np.sqrt(trials * risk * (1 - risk))[:, None]
            information += weighted.T @ weighted
        return Expansion(value, gradient, information)

    def smoothed(self, centre: Floats, root: Floats) -> Expansion:
        gradient, information = np.zeros(len(centre)), np.zeros((len(centre), len(centre)))
        for rows in blocks(len(self.x)):
            x, trials = self.x[rows], self.trials[rows]
            risk = expit(x @ centre + self.offset[rows] + NODES[:, None] * logit_sd(x, root))
            gradient += (self.events[rows] - trials * (NODE_WEIGHTS @ risk)) @ x
            weighted = x * np.sqrt(trials * (NODE_WEIGHTS @ (risk * (1 - risk))))[:, None]
            information += weighted.T @ weighted
        return Expansion(0.0, gradient, information)

    def at(self, draws: Floats, centre: Floats) -> Floats:
        steps = np.vstack([(draws - centre).T, np.ones(len(draws))])
        far = np.abs(steps).max(axis=0) > MAX_QUICK_STEP
        total = np.full(len(draws), self.constant)
        for rows in blocks(len(self.x)):
            # Each row is turned so that its logit at the centre is negative: exp stays small.
            x = np.column_stack([self.x[rows], self.x[rows] @ centre + self.offset[rows]])
            trials, high = self.trials[rows], x[:, -1] > 0
            x *= np.where(high, -1.0, 1.0)[:, None]
            total += np.where(high, trials - self.events[rows], self.events[rows]) @ x @ steps
            few = trials <= MAX_REPEATS
            repeats = np.where(few, trials, 0).astype(int)
            repeated = np.repeat(x.astype(np.float32, order="C"), repeats, axis=0)
            quick = _quick_softplus_sum(repeated, steps)
            redo = far | ~np.isfinite(quick)
            if redo.any():
                quick[redo] = _softplus_sum(x[few], trials[few], steps[:, redo])
            total -= quick + _softplus_sum(x[~few], trials[~few], steps)
        return total


def _softplus_sum(x: Floats, weights: Floats, steps: Floats) -> Floats:
    total = np.zeros(steps.shape[1])
    if len(x):
        for draws in blocks(len(total), max(TILE // len(x), 8)):
            total[draws] = weights @ softplus(x @ steps[:, draws])
    return total


def _quick_softplus_sum(x: NDArray[np.float32], steps: Floats) -> Floats:
    """Column sums of softplus(x @ steps), several times faster and good to about 1e-7 a row.

    Single precision, with one logarithm for FOLD terms. The rare draw may overflow.
    """
    total = np.zeros(steps.shape[1])
    padded = np.zeros((math.ceil(len(x) / FOLD) * FOLD, x.shape[1]), np.float32)
    padded[: len(x)] = x
    padded[len(x) :, -1] = -80.0  # the last step is 1, so a padding row adds log(1 + exp(-80))
    with np.errstate(over="ignore", invalid="ignore"):
        for draws in blocks(len(total), 512):
            columns = steps[:, draws].astype(np.float32)
            for rows in blocks(len(padded), 256):
                terms = padded[rows] @ columns
                np.exp(terms, out=terms)
                terms += 1
                products = np.multiply.reduce(terms.reshape(FOLD, -1, terms.shape[1]))
                total[draws] += np.log(products, out=products).sum(axis=0)
    return total
