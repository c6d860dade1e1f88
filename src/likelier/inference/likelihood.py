"""The binomial likelihood on the logit scale: of counts, and of a regression's coefficients.

`Binomials` is the likelihood itself. `LogisticLikelihood` chains it through a design matrix, and
has a path in single precision for the thousands of points that importance sampling asks about.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from likelier.core.arrays import Floats, Ints
from likelier.inference.newton import Expansion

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

# A Gauss-Hermite rule for averages over a normal logit. They only shape a proposal, so 7 do.
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()


def blocks(length: int, size: int = ROWS) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, start + size) for start in range(0, length, size))


def softplus(eta: Floats) -> Floats:
    """log(1 + exp(eta)); exp never sees a positive argument, so nothing overflows."""
    # Only the absolute error matters: log is twice as fast as log1p, and underflow is slow.
    return np.maximum(eta, 0) + np.log(1 + np.exp(-np.minimum(np.abs(eta), 50)))


def log_choose(n: Floats, k: Floats) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


@dataclass(frozen=True)
class Binomials:
    """Counts, with their log likelihood in the logit of the risk, less its constant."""

    events: Floats
    n: Floats

    def take(self, index: Ints | slice) -> "Binomials":
        return Binomials(self.events[index], self.n[index])

    def log_coefficient(self) -> Floats:
        return log_choose(self.n, self.events)

    def rough_logit(self) -> tuple[Floats, Floats]:
        """The empirical logit and its variance, with half a patient added to each side."""
        yes, no = self.events + 0.5, self.n - self.events + 0.5
        return np.log(yes / no), 1 / yes + 1 / no

    def value(self, x: Floats) -> Floats:
        return self.events * x - self.n * softplus(x)

    def slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        risk = 1 / (1 + np.exp(np.minimum(-x, MAX_EXPONENT)))  # thrice as fast as SciPy's expit
        expected = self.n * risk
        return self.events - expected, expected * (1 - risk)

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """`value` and `slopes`, with all their digits even where the risk rounds to 1.

        They are in terms of the less likely outcome. The test for separation rests on that.
        """
        size, high = np.abs(x), x > 0
        odds, count = np.exp(-size), np.where(high, self.n - self.events, self.events)
        larger = 1 / (1 + odds)
        expected = self.n * odds * larger
        score = np.where(high, expected - count, count - expected)
        return -(count * size + self.n * np.log1p(odds)), score, expected * larger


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


def logit_sd(x: Floats, root: Floats) -> Floats:
    """The sd of each row's logit when the coefficients have covariance root @ root.T, roughly."""
    spread = x.astype(np.float32) @ root.astype(np.float32)
    return np.linalg.norm(spread, axis=1)


@dataclass(frozen=True)
class LogisticLikelihood:
    """Events out of trials in each row; `constant` is the log of the binomial coefficients."""

    x: Floats
    offset: Floats
    events: Floats
    trials: Floats
    constant: float = 0.0

    @property
    def counts(self) -> Binomials:
        return Binomials(self.events, self.trials)

    @property
    def work(self) -> int:
        return len(self.x)

    def of_columns(self, columns: Ints) -> Self:
        return replace(self, x=self.x[:, columns])

    def without_offset(self) -> Self:
        return replace(self, offset=np.zeros(len(self.x)))

    def of_rows(self, rows: Ints | slice) -> "LogisticLikelihood":
        return LogisticLikelihood(
            self.x[rows], self.offset[rows], self.events[rows], self.trials[rows]
        )

    def expand(self, point: Floats) -> Expansion:
        return self._chain(point, lambda counts, logits, _: counts.derivatives(logits))

    def smoothed(self, centre: Floats, root: Floats) -> Expansion:
        def averages(counts: Binomials, logits: Floats, x: Floats) -> tuple[Floats, ...]:
            score, information = counts.slopes(logits + NODES[:, None] * logit_sd(x, root))
            return np.zeros(0), NODE_WEIGHTS @ score, NODE_WEIGHTS @ information

        return self._chain(centre, averages)

    def _chain(
        self, point: Floats, in_logits: Callable[[Binomials, Floats, Floats], tuple[Floats, ...]]
    ) -> Expansion:
        """The chain rule, from each row's value, score and information in its own logit."""
        value, gradient = self.constant, np.zeros(len(point))
        information = np.zeros((len(point), len(point)))
        for rows in blocks(len(self.x)):
            x = self.x[rows]
            values, scores, weights = in_logits(
                self.counts.take(rows), x @ point + self.offset[rows], x
            )
            value += float(values.sum())
            gradient += scores @ x
            weighted = x * np.sqrt(weights)[:, None]
            information += weighted.T @ weighted
        return Expansion(value, gradient, information)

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
