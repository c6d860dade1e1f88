"""Studies as likelihood curves in their own true value, and their average over a population."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import erf, expit, gammaln, logit

from likelier.core.arrays import Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.core.priors import Flat
from likelier.inference.hierarchical.grids import Coordinate
from likelier.inference.hierarchical.peaks import integrate_peaks

_MANY = 200  # with more studies their errors add up, and it pays to start with a finer rule
_BATCH = 8192  # integrals at a time, so that their nodes stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Curves(ABC):
    """One log likelihood per study, in a true value that is normal across studies.

    `estimate` and `error` describe a normal approximation to each curve. They only say where to
    start looking, and have no effect on the result.
    """

    estimate: Floats
    error: Floats
    level: int

    # The true value's range, and the free coordinate on which its curve is smooth.
    scale: ClassVar[Coordinate] = Coordinate.of(Flat())
    has_closed_form: ClassVar[bool] = False

    def __len__(self) -> int:
        return self.estimate.size

    @abstractmethod
    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        """The curves of `study` at `value`, with every constant; the two broadcast."""

    @abstractmethod
    def _averaged(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        """The log of the curve's mean under normal(mean, spread), for flat arrays."""

    def log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """The log likelihood of the population's mean and spread; the three broadcast."""
        return self._log_marginal(study, mean, spread, self.level)

    def finer_log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """The same by finer rules, to measure its error."""
        return self._log_marginal(study, mean, spread, self.level + 1)

    def log_share_inside(self, mean: Floats, spread: Floats) -> Floats:
        """The log of the part of normal(mean, spread) that lies within the support."""
        return np.zeros(np.broadcast_shapes(mean.shape, spread.shape))

    def refined(self) -> Self:
        return replace(self, level=self.level + 1)

    def _log_marginal(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        shape = np.broadcast_shapes(study.shape, mean.shape, spread.shape)
        if not spread.any():
            return self.log_likelihood(study, np.broadcast_to(mean, shape))
        if len(self) > _MANY:
            level += 0.7
        spread = np.maximum(spread, 1e-100)
        study = np.broadcast_to(study, shape).ravel()
        mean, spread = (np.broadcast_to(a, shape).ravel() for a in (mean, spread))
        batches = (slice(i, i + _BATCH) for i in range(0, study.size, _BATCH))
        parts = [self._averaged(study[b], mean[b], spread[b], level) for b in batches]
        return np.concatenate(parts).reshape(shape)

    def _shrinkage(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """Roughly how far from `mean` a study's true value lies."""
        return (self.estimate[study] - mean) * spread**2 / (spread**2 + self.error[study] ** 2)


class NormalCurves(Curves):
    """Estimates with known standard errors, for which everything has a closed form."""

    has_closed_form = True

    @classmethod
    def of(cls, estimate: Floats, error: Floats) -> Self:
        return cls(estimate, error, 0)

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self._averaged(study, value, np.zeros(1), 0)

    def _averaged(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        variance = self.error[study] ** 2 + spread**2
        distance = (self.estimate[study] - mean) ** 2 / variance
        return -0.5 * (distance + np.log(variance)) - HALF_LOG_TWO_PI

    def _log_marginal(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        return self._averaged(study, mean, spread, level)


class LogitCurves(Curves):
    """Concave curves on a logit scale."""

    @abstractmethod
    def derivatives(self, study: Ints, value: Floats) -> tuple[Floats, Floats, Floats]:
        """The curve, its slope, and minus its second derivative."""

    def _averaged(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        peaks = _Deviation(self, study, mean, spread**-2)
        start = self._shrinkage(study, mean, spread)
        return integrate_peaks(peaks, start, level) - np.log(spread) - HALF_LOG_TWO_PI


@dataclass(frozen=True)
class _Deviation:
    """A curve times a normal density, in the distance from the mean (exact for tiny spreads)."""

    curves: LogitCurves
    study: Ints
    mean: Floats
    precision: Floats
    bend: ClassVar[float] = 1.0
    narrow: ClassVar[float] = 0.45

    def take(self, index: Ints) -> "_Deviation":
        return _Deviation(self.curves, self.study[index], self.mean[index], self.precision[index])

    def value(self, x: Floats) -> Floats:
        return self.curves.log_likelihood(self.study, self.mean + x) - 0.5 * self.precision * x * x

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        value, slope, precision = self.curves.derivatives(self.study, self.mean + x)
        pull = self.precision * x
        return value - 0.5 * pull * x, slope - pull, np.maximum(precision, 0) + self.precision


@dataclass(frozen=True)
class Binomials:
    """Counts, with their log likelihood in the logit of the risk, less its constant."""

    events: Floats
    n: Floats

    def take(self, index: Ints) -> "Binomials":
        return Binomials(self.events[index], self.n[index])

    def log_coefficient(self) -> Floats:
        return gammaln(self.n + 1) - gammaln(self.events + 1) - gammaln(self.n - self.events + 1)

    def rough_logit(self) -> tuple[Floats, Floats]:
        """The logit and its variance, with half a patient added to each side."""
        yes, no = self.events + 0.5, self.n - self.events + 0.5
        return np.log(yes / no), 1 / yes + 1 / no

    def value(self, x: Floats) -> Floats:
        # log(1 + y) is twice as fast as log1p, and only its absolute error matters here.
        softplus = np.maximum(x, 0) + np.log(1 + np.exp(-np.minimum(np.abs(x), 50)))
        return self.events * x - self.n * softplus

    def slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        risk = expit(x)
        expected = self.n * risk
        return self.events - expected, expected * (1 - risk)


@dataclass(frozen=True, eq=False)
class ArmCurves(LogitCurves):
    """Single arms, in the logit of their risk."""

    counts: Binomials
    constant: Floats

    @classmethod
    def of(cls, events: Ints, n: Ints) -> Self:
        counts = Binomials(events.astype(float), n.astype(float))
        estimate, variance = counts.rough_logit()
        return cls(estimate, np.sqrt(variance), 0, counts, counts.log_coefficient())

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self.counts.take(study).value(value) + self.constant[study]

    def derivatives(self, study: Ints, value: Floats) -> tuple[Floats, Floats, Floats]:
        return self.log_likelihood(study, value), *self.counts.take(study).slopes(value)


@dataclass(frozen=True, eq=False)
class RiskCurves(Curves):
    """Single arms in their risk, whose normal population is truncated to [0, 1]."""

    counts: Binomials
    constant: Floats

    scale: ClassVar[Coordinate] = Coordinate(Flat(), 0.0, 1.0)

    @classmethod
    def of(cls, events: Ints, n: Ints) -> Self:
        counts = Binomials(events.astype(float), n.astype(float))
        risk = (counts.events + 1) / (counts.n + 2)
        error = np.sqrt(risk * (1 - risk) / (counts.n + 3))
        return cls(risk, error, 0, counts, counts.log_coefficient())

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self.counts.take(study).value(logit(_inside(value))) + self.constant[study]

    def log_share_inside(self, mean: Floats, spread: Floats) -> Floats:
        scale = np.sqrt(2) * np.maximum(spread, 1e-100)
        return np.log((erf(mean / scale) + erf((1 - mean) / scale)) / 2)

    def _averaged(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        mean = _inside(mean)
        counts = self.counts.take(study)
        # The change of variable to the logit adds one event and one non-event.
        events, n = counts.events + 1, counts.n + 2
        peaks = _RiskDeviation(events, n, mean, mean * (1 - mean) / spread)
        shift = self._shrinkage(study, mean, spread)
        start = np.log1p(shift / mean) - np.log1p(-shift / (1 - mean))
        at_mean = events * np.log(mean) + (n - events) * np.log1p(-mean) + self.constant[study]
        normaliser = np.log(spread) + HALF_LOG_TWO_PI + self.log_share_inside(mean, spread)
        return integrate_peaks(peaks, start, level + 1) + at_mean - normaliser


def _inside(risk: Floats) -> Floats:
    return np.clip(risk, 1e-60, 1 - 2**-53)


@dataclass(frozen=True)
class _RiskDeviation:
    """A binomial curve times a normal density of the risk, in logit(risk) - logit(mean)."""

    events: Floats
    n: Floats
    mean: Floats
    gain: Floats  # standard deviations of the normal per unit of logit, at the mean
    bend: ClassVar[float] = 0.5
    narrow: ClassVar[float] = 0.09

    def take(self, index: Ints) -> "_RiskDeviation":
        return _RiskDeviation(self.events[index], self.n[index], self.mean[index], self.gain[index])

    def value(self, x: Floats) -> Floats:
        return self._terms(x)[0]

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        value, z, odds_ratio, total = self._terms(x)
        risk, rest = self.mean * odds_ratio / total, (1 - self.mean) / total
        dz = self.gain * odds_ratio / total / total
        slope = self.events - self.n * risk - z * dz
        precision = self.n * risk * rest + dz * dz
        return value, slope, np.maximum(precision + z * dz * (rest - risk), precision / 4)

    def _terms(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        bounded = np.clip(x, -300, 300)
        odds_ratio = np.exp(bounded)
        total = (1 - self.mean) + self.mean * odds_ratio
        z = self.gain * np.expm1(bounded) / total
        value = self.events * np.minimum(x, 300) - self.n * np.log(total) - 0.5 * z * z
        return value, z, odds_ratio, total
