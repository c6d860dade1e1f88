"""Each study's likelihood in its own true value, and its average over a normal population.

That average is the study's marginal likelihood of the population's mean and spread. It has a closed
form for normal estimates, and otherwise comes from adaptive Gauss-Hermite quadrature; or, for many
studies and populations at once, from one product of matrices (`log_marginals`).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import erf, log_ndtr, logit, ndtr, ndtri

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI, log_complement
from likelier.core.priors import Flat
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.likelihood import Binomials
from likelier.inference.newton import find_scalar_modes
from likelier.inference.quadrature.gauss_hermite import (
    AGREEMENT,
    CLIFF_SHARE,
    at_cliffs,
    log_concave_rules,
    log_totals,
)

_MANY = 200  # with more studies their errors add up, and it pays to start with a finer rule
_BATCH = 4096  # integrals at a time, so that their nodes stay in the processor's cache
_NEXT_TO_NONE = 0.01  # a spread, in logits, over which a log likelihood may pass for a parabola
_PARABOLA_ERROR = 1e-7  # that it is then allowed, by a bound that is several times too high

# For the nodes that studies share:
_REACH = 7.5  # sds of each population that they cover, which leaves out 1e-13 of it
_FARTHEST = 40.0  # on the unconstrained scale; a risk further out cannot be told from 0 or 1
_NARROWEST = 1.5  # in steps: a narrower population could not pass the check of agreement
_STEP = 0.4  # in sds of an integrand; fine enough for it to pass that check off centre too
_WALL = 0.5  # the width of the drop in a likelihood without events, however large its error
_EDGE_SHARE = 1e-8  # of an integral, that the end nodes may hold
_FLOOR = -300.0  # for either factor's log, so that no product underflows, which is slow
_PAIRS = 32_768  # of a study and a population at a time, to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class StudyLikelihoods(ABC):
    """One log likelihood per study, in a true value that is normal across studies.

    `estimate` and `error` describe a normal approximation to each. They only say where to
    start looking, and have no effect on the result.
    """

    estimate: Floats
    error: Floats
    level: int

    # The true value's range, and the unconstrained scale on which its likelihood is smooth.
    scale: ClassVar[Unconstrained] = Unconstrained.of(Flat())
    has_closed_form: ClassVar[bool] = False
    may_have_cliffs: ClassVar[bool] = False  # walls far sharper than one logit

    def __len__(self) -> int:
        return self.estimate.size

    @cached_property
    def has_cusp(self) -> Bools:
        """Whether each likelihood has a cusp at 0, on which every grid must then close in."""
        return np.zeros(len(self), dtype=bool)

    @property
    def unseen_error(self) -> float:
        """In a log likelihood, so local that a check at a few points could miss it."""
        return 0.0

    def even_reach(self, studies: Ints) -> float:
        """How far from their centre shared nodes should stay evenly spread: here, one logit."""
        return 1.0

    @abstractmethod
    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        """The log likelihood of `study` at `value`, with every constant; the two broadcast."""

    @abstractmethod
    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        """The log of the likelihood's mean under normal(mean, spread), for flat arrays."""

    def log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """The log likelihood of the population's mean and spread; the three broadcast."""
        return self._log_marginal(study, mean, spread, self.level)

    def log_marginal_if_narrow(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """The same more quickly, where the spread is next to none; elsewhere NaN."""
        return np.full(np.broadcast_shapes(study.shape, mean.shape), np.nan)

    def finer_log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """The same by finer rules, to measure its error."""
        return self._log_marginal(study, mean, spread, self.level + 1)

    def log_share_inside(self, mean: Floats, spread: Floats) -> Floats:
        """The log of the part of normal(mean, spread) that lies within the support."""
        if not self.scale.is_bounded:
            return np.zeros(np.broadcast_shapes(mean.shape, spread.shape))
        spread = np.maximum(spread, 1e-100)
        below, above = (mean - self.scale.lower) / spread, (self.scale.upper - mean) / spread
        nearer, further = np.minimum(below, above), np.maximum(below, above)
        if nearer.min() >= 0:
            return np.log((erf(below / math.sqrt(2)) + erf(above / math.sqrt(2))) / 2)
        # Only a regression puts a mean out of bounds.
        return log_ndtr(nearer) + log_complement(log_ndtr(-further) - log_ndtr(nearer))

    def population_quantile(self, mean: Floats, spread: Floats, p: Floats) -> Floats:
        """Of the true values, in a population of this mean and spread."""
        spread = np.maximum(spread, 1e-100)
        below, through = (
            ndtr((end - mean) / spread) for end in (self.scale.lower, self.scale.upper)
        )
        return mean + spread * ndtri(below + p * (through - below))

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
        parts = [self._log_average(study[b], mean[b], spread[b], level) for b in batches]
        return np.concatenate(parts).reshape(shape)

    def _shrinkage(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """Roughly how far from `mean` a study's true value lies."""
        return (self.estimate[study] - mean) * spread**2 / (spread**2 + self.error[study] ** 2)


class NormalLikelihoods(StudyLikelihoods):
    """Estimates with known standard errors, for which everything has a closed form."""

    has_closed_form = True

    @classmethod
    def of(cls, estimate: Floats, error: Floats) -> Self:
        return cls(estimate, error, 0)

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self._log_average(study, value, np.zeros(1), 0)

    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        variance = self.error[study] ** 2 + spread**2
        distance = (self.estimate[study] - mean) ** 2 / variance
        return -0.5 * (distance + np.log(variance)) - HALF_LOG_TWO_PI

    def _log_marginal(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        return self._log_average(study, mean, spread, level)


class LogConcaveLikelihoods(StudyLikelihoods):
    """Log-concave likelihoods on a logit scale."""

    @abstractmethod
    def derivatives(self, study: Ints, value: Floats) -> tuple[Floats, Floats, Floats]:
        """The log likelihood, its slope, and minus its second derivative."""

    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        integrands = _Deviation(self, study, mean, spread**-2)
        modes = find_scalar_modes(integrands, self._shrinkage(study, mean, spread))
        logs = log_totals(log_concave_rules(integrands, *modes, level), study.size)
        return logs - np.log(spread) - HALF_LOG_TWO_PI

    def log_marginal_if_narrow(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """Exact for a parabola, as the log likelihood nearly is across so narrow a population."""
        value, slope, precision = self.derivatives(study, mean)
        gain = 1 + spread**2 * precision
        # The next terms are the third and fourth derivatives, neither of which exceeds the second.
        shift = spread**2 * np.abs(slope)
        error = np.abs(precision) * (shift**3 + spread**2 * (shift + spread**2))
        found = value + (shift * np.abs(slope) / gain - np.log(gain)) / 2
        return np.where(error < _PARABOLA_ERROR / 8**self.level, found, np.nan)


@dataclass(frozen=True)
class _Deviation:
    """A likelihood times a normal density, in the distance from the mean: exact for any spread."""

    likelihoods: LogConcaveLikelihoods
    study: Ints
    mean: Floats
    precision: Floats
    bend: ClassVar[float] = 1.0

    def take(self, index: Ints) -> "_Deviation":
        return _Deviation(
            self.likelihoods, self.study[index], self.mean[index], self.precision[index]
        )

    def value(self, x: Floats) -> Floats:
        return (
            self.likelihoods.log_likelihood(self.study, self.mean + x)
            - 0.5 * self.precision * x * x
        )

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        value, slope, precision = self.likelihoods.derivatives(self.study, self.mean + x)
        pull = self.precision * x
        return value - 0.5 * pull * x, slope - pull, np.maximum(precision, 0) + self.precision


@dataclass(frozen=True, eq=False)
class LogOddsLikelihoods(LogConcaveLikelihoods):
    """Single arms, in the logit of their risk."""

    counts: Binomials
    constant: Floats

    @classmethod
    def of(cls, events: Ints | Floats, n: Ints | Floats) -> Self:
        counts = Binomials(events.astype(float), n.astype(float))
        estimate, variance = counts.rough_logit()
        return cls(estimate, np.sqrt(variance), 0, counts, counts.log_coefficient())

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self.counts.take(study).value(value) + self.constant[study]

    def derivatives(self, study: Ints, value: Floats) -> tuple[Floats, Floats, Floats]:
        return self.log_likelihood(study, value), *self.counts.take(study).slopes(value)


@dataclass(frozen=True, eq=False)
class RateRatioLikelihoods(LogConcaveLikelihoods):
    """Poisson events in two arms, in their log rate ratio.

    Given a study's total, the treatment arm's events are binomial, with log odds of the log rate
    ratio plus the log ratio of person-times. A flat prior on the log baseline rate gives the same.
    """

    shares: LogOddsLikelihoods
    offset: Floats

    @classmethod
    def of(cls, treated: Floats, time: Floats, control: Floats, control_time: Floats) -> Self:
        shares = LogOddsLikelihoods.of(treated, treated + control)
        offset = np.log(time / control_time)
        estimate = np.where(treated + control > 0, shares.estimate - offset, 0.0)
        return cls(estimate, shares.error, 0, shares, offset)

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self.shares.log_likelihood(study, value + self.offset[study])

    def derivatives(self, study: Ints, value: Floats) -> tuple[Floats, Floats, Floats]:
        return self.shares.derivatives(study, value + self.offset[study])


@dataclass(frozen=True, eq=False)
class RiskLikelihoods(StudyLikelihoods):
    """Single arms in their risk, whose normal population is truncated to [0, 1]."""

    counts: Binomials
    constant: Floats

    scale: ClassVar[Unconstrained] = Unconstrained(Flat(), 0.0, 1.0)

    @classmethod
    def of(cls, events: Ints, n: Ints) -> Self:
        counts = Binomials(events.astype(float), n.astype(float))
        risk = (counts.events + 1) / (counts.n + 2)
        error = np.sqrt(risk * (1 - risk) / (counts.n + 3))
        return cls(risk, error, 0, counts, counts.log_coefficient())

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self.counts.take(study).value(logit(_inside(value))) + self.constant[study]

    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        mean = _inside(mean)
        counts = self.counts.take(study)
        # The change of variable to the logit adds one event and one non-event.
        events, n = counts.events + 1, counts.n + 2
        integrands = _RiskDeviation(events, n, mean, mean * (1 - mean) / spread)
        shift = self._shrinkage(study, mean, spread)
        start = np.log1p(shift / mean) - np.log1p(-shift / (1 - mean))
        at_mean = events * np.log(mean) + (n - events) * np.log1p(-mean) + self.constant[study]
        normaliser = np.log(spread) + HALF_LOG_TWO_PI + self.log_share_inside(mean, spread)
        # A normal density of the risk is far from normal in the logit, unless it is very narrow.
        modes = find_scalar_modes(integrands, start)
        rules = log_concave_rules(integrands, *modes, level + 1, narrow=0.09)
        return log_totals(rules, study.size) + at_mean - normaliser


def _inside(risk: Floats) -> Floats:
    return np.clip(risk, 1e-60, 1 - 2**-53)


@dataclass(frozen=True)
class _RiskDeviation:
    """A binomial likelihood times a normal density of the risk, in logit(risk) - logit(mean)."""

    events: Floats
    n: Floats
    mean: Floats
    gain: Floats  # standard deviations of the normal per unit of logit, at the mean
    bend: ClassVar[float] = 0.5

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


def log_marginals(
    likelihoods: StudyLikelihoods, studies: Ints, means: Floats, spreads: Floats
) -> Floats:
    """Each study's log marginal likelihood at each mean (row, node) and its row's spread.

    Every likelihood and every population is tabulated once on a shared set of nodes, so the
    trapezoid rule for a pair of them costs a multiplication per node, where a rule of its own costs
    a logarithm or two. Each pair is checked, and one that the nodes do not suit gets its own rule.
    """
    if likelihoods.has_closed_form or not spreads.any():
        return likelihoods.log_marginal(studies[:, None, None], means, spreads[:, None])
    mean, spread = means.ravel(), np.repeat(spreads, means.shape[1])
    table, is_done = _on_shared_nodes(likelihoods, studies, mean, spread)
    if narrow := int((spread < _NEXT_TO_NONE).cumprod().sum()):  # the first rows
        first = np.s_[:narrow]
        found = likelihoods.log_marginal_if_narrow(studies[:, None], mean[first], spread[first])
        is_new = ~np.isnan(found)
        np.copyto(table[:, first], found, where=is_new)
        is_done[:, first] |= is_new
    study, point = np.nonzero(~is_done)
    if study.size:
        table[study, point] = likelihoods.log_marginal(studies[study], mean[point], spread[point])
    return table.reshape(studies.size, *means.shape)


def _on_shared_nodes(
    likelihoods: StudyLikelihoods, studies: Ints, mean: Floats, spread: Floats
) -> tuple[Floats, Bools]:
    """The log averages shaped (study, point), and which of them can be trusted."""
    table = np.empty((studies.size, mean.size))
    is_done = np.zeros(table.shape, dtype=bool)
    values, steps = _nodes(likelihoods, studies, mean, spread)
    wide = np.flatnonzero(spread > _NARROWEST * np.interp(mean, values, steps))
    if not wide.size:
        return table, is_done
    mean, spread = mean[wide], spread[wide]
    populations = np.square(values[:, None] - mean)  # the largest array here, so worked in place
    populations *= -0.5 / spread**2
    np.exp(np.maximum(populations, _FLOOR, out=populations), out=populations)
    log_scale = np.log(spread) + HALF_LOG_TWO_PI + likelihoods.log_share_inside(mean, spread)

    size = max(_PAIRS // wide.size, 1)
    for start in range(0, studies.size, size):
        part = slice(start, start + size)
        heights = likelihoods.log_likelihood(studies[part, None], values) + np.log(steps)
        top = heights.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(heights - top, _FLOOR))
        total, is_trusted = _checked_product(weights, populations, AGREEMENT / 2**likelihoods.level)
        if likelihoods.may_have_cliffs:
            is_trusted &= at_cliffs(weights.T).T @ populations < CLIFF_SHARE * total
        table[part, wide], is_done[part, wide] = np.log(total) + top - log_scale, is_trusted
    return table, is_done


def _nodes(
    likelihoods: StudyLikelihoods, studies: Ints, mean: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """True values, and their weights."""
    scale = likelihoods.scale
    ends = (mean - _REACH * spread).min(), (mean + _REACH * spread).max()
    lower, centre, upper = scale.inverse(np.array([ends[0], mean.mean(), ends[1]]))
    has_cusp, even = likelihoods.has_cusp[studies].any(), likelihoods.even_reach(studies)
    centre = np.clip(scale.inverse(np.zeros(1))[0] if has_cusp else centre, *scale.limits)
    reach = np.clip([centre - lower, upper - centre], 1e-6, _FARTHEST)
    below, above = np.arcsinh(reach / even)
    if has_cusp:  # one step of the iteration that inverts sinh(t) - t, from safely above
        below, above = np.arcsinh(reach / even + np.array([below, above]) + 1)
    needed = (below + above) * even / _finest_step(likelihoods, studies, centre, spread.min())
    # The more studies share the nodes, the more nodes are worth their cost.
    affordable = min((48 if has_cusp else 24) + 2 * studies.size, 200)
    size = 3 * math.ceil(min(max(needed / 3, 12), affordable))
    t, step = np.linspace(-below, above, size, retstep=True)
    # sinh(t) - t starts as a cube, which turns a cusp into a jump in the fifth derivative.
    x, slope = centre + even * (np.sinh(t) - has_cusp * t), np.cosh(t) - has_cusp + 1e-100
    return scale.forward(x), step * even * slope * np.exp(scale.log_slope(x))


def _finest_step(
    likelihoods: StudyLikelihoods, studies: Ints, centre: float, spread: float
) -> float:
    """An unconstrained step that suits the narrowest population and all but 2% of the studies."""
    scale = likelihoods.scale
    stretch = np.exp(scale.log_slope(scale.inverse(likelihoods.estimate[studies])))
    error = np.sort(likelihoods.error[studies] / stretch)[studies.size // 50]
    log_stretch = float(scale.log_slope(np.asarray(centre)))
    spread = max(spread / math.exp(max(log_stretch, -100.0)), 1e-100)
    width = 1 / math.hypot(1 / min(error, _WALL), 1 / spread)  # of their product
    return _STEP * width / 1.2**likelihoods.level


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
