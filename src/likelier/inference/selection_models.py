"""Models of publication bias, and the average over them (Bartoš et al. 2023).

Each study's estimate is normal round a mean effect, with its own variance plus τ². Under a
selection model (Vevea and Hedges 1995) the chance that it is published is a step function of its
p-value. Under PET and PEESE (Stanley and Doucouliagos 2014) it is pushed in the favoured direction
in proportion to its standard error, or to its variance. Every model's parameters are the mean, τ,
and then those of its bias.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import ndtr, ndtri

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI, log_sum_exp, softmax
from likelier.core.marginals import Marginal
from likelier.core.priors import Normal, Point, Prior
from likelier.inference.frequentist import Observed, dersimonian_laird
from likelier.inference.hierarchical import StudyLikelihoods
from likelier.inference.likelihood import blocks
from likelier.inference.quadrature.chebyshev import chebyshev_points, chebyshev_transform
from likelier.inference.quasi_monte_carlo import (
    COPIES,
    FIRST_SIZE,
    Coordinate,
    QuasiPosterior,
    SmallModel,
    probability_error,
    standard_error,
    weighted_marginal,
)

ABSENT = Point(0)
MEAN, TAU, BIAS = 0, 1, 2  # a model's parameters; those of the bias run to the end

# What one model may add to the relative error of a Bayes factor. Several add up to about 0.5%,
# which is below the third digit and far below what any change of prior does.
_TOLERANCE = 0.002
_GROWTH = 4
_MOST_POINTS = FIRST_SIZE * _GROWTH**4  # in each copy; about a second for a model of 40 studies
# With fewer of its points counting, a model's error and even its share may be far out.
_LEAST_EFFICIENCY = 0.1
_LEADING_SHARE = 0.02  # a model with more sets the effect's quantiles, which need closer points
_FEWEST_FOR_QUANTILES = 4096  # points in each copy, shared among the leading models
_PAIRS = 16_000  # of a study and a point at a time, to stay in the processor's cache
_FEWEST_AT_A_TIME = 32  # points; with fewer, the calls cost more than the cache saves
# In the log of a standard error. Over the posterior, these give the log likelihood of 1,000 studies
# to 1e-6, even if only one in 500 of those that are not significant is published.
_BAND, _BAND_NODES = 0.5, 9
_TIE = 0.002  # a smaller z cannot be told from 0

# For a study's normal equivalent, in its rough standard errors:
_REACHES = (8.0, 1.0, 1 / 8, 1 / 64)  # each grid spans two steps of the last; z is good to 0.001
_LEAST_APART = 0.25  # for two values of z to give a slope
_LEAST_SLOPE = (
    0.1  # on a plateau there may be none, and such a study then counts for nearly nothing
)
_INSIDE = 1 - 1e-6  # of the range of a risk difference, at whose ends the likelihood is 0

BiasedLikelihood = Callable[[Floats, Floats, Floats], Floats]
"""The log likelihood at each point, from columns of means and of τ (of one row if they are fixed),
and a row for each of the bias's own parameters."""


class Bias(ABC):
    """One account of which results are seen. `direction` is 1 if higher estimates are favoured."""

    direction: int

    @property
    @abstractmethod
    def coordinates(self) -> list[Coordinate]: ...

    @abstractmethod
    def likelihood(self, studies: Observed) -> BiasedLikelihood: ...


class NoBias(Bias):
    direction = 0

    @property
    def coordinates(self) -> list[Coordinate]:
        return []

    def likelihood(self, studies: Observed) -> BiasedLikelihood:
        return lambda mean, tau, _: _log_normal(studies, mean, tau)


@dataclass(frozen=True, eq=False)
class SmallStudyBias(Bias):
    """PET if `power` is 1, PEESE if 2. `errors` stand for the standard errors in the regression."""

    power: int
    prior: Prior
    errors: Floats
    direction: int

    @property
    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(self.prior, float(np.median(self.errors)) ** (1 - self.power))]

    def likelihood(self, studies: Observed) -> BiasedLikelihood:
        push = self.direction * self.errors**self.power
        return lambda mean, tau, slope: _log_normal(studies, mean + slope.T * push, tau)


@dataclass(frozen=True)
class StepFunction(Bias):
    """The chance of publication falls at each of `steps`: p-values, two-sided if no `direction`.

    Relative to the most significant results, the chances are cumulative sums of a uniform
    Dirichlet, which is to say sorted uniform numbers. The largest of n of those is Φ(u)^(1/n) for a
    standard normal u, and the rest are uniform below it; the model's parameters are those u.
    """

    steps: tuple[float, ...]
    direction: int = 0

    @cached_property
    def critical(self) -> Floats:
        """The z of each step."""
        return -ndtri(np.array(self.steps) / (1 if self.direction else 2))

    @property
    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(Normal(0, 1))] * len(self.steps)

    def steps_missed(self, z: Floats) -> Ints:
        favoured = self.direction * z if self.direction else np.abs(z)
        return (favoured[:, None] < self.critical).sum(axis=1)

    def chances(self, u: Floats) -> Floats:
        """By the number of steps missed, from none: shaped (missed, point)."""
        ratios = ndtr(u) ** (1 / np.arange(len(u), 0, -1))[:, None]
        return np.vstack([np.ones(u.shape[1]), ratios.cumprod(axis=0)])

    def likelihood(self, studies: Observed) -> BiasedLikelihood:
        missed = self.steps_missed(half_studies(studies))
        counts = np.bincount(missed, minlength=len(self.steps) + 1) / 2
        errors, multiples = condensed(studies.error)
        sides = [self.direction] if self.direction else [1, -1]

        def log_likelihood(mean: Floats, tau: Floats, u: Floats) -> Floats:
            chances, precision = self.chances(u), 1 / np.sqrt(errors**2 + tau**2)
            centre, error = mean * precision, errors * precision
            # A study's chance of being published at all, as a sum of terms that cannot cancel.
            published = chances[-1, :, None]
            for z, drop in zip(self.critical, chances[:-1] - chances[1:], strict=True):
                passes = sum(ndtr(side * centre - z * error) for side in sides)
                published = published + drop[:, None] * passes
            selection = counts @ np.log(chances) - np.log(published) @ multiples
            return _log_normal(studies, mean, tau) + selection

        return log_likelihood


def half_studies(studies: Observed) -> Floats:
    """Each study's z twice, so that one of exactly 0 can count half to each side.

    Small trials often tie. All on the favoured side, they would pass for selection on the sign.
    """
    z = studies.estimate / studies.error
    return np.where(np.abs(z) < _TIE, [[-_TIE], [_TIE]], z).ravel()


def condensed(errors: Floats) -> tuple[Floats, Floats]:
    """Fewer standard errors, with multiples that give the same sum of any smooth function of them.

    In each crowded band of their logarithm, the function is interpolated at Chebyshev points.
    """
    bands, positions = np.divmod(np.log(errors / errors.min()) / _BAND, 1)
    nodes, multiples = [], []
    for band in np.unique(bands):
        inside = bands == band
        if inside.sum() <= _BAND_NODES:
            nodes.append(errors[inside])
            multiples.append(np.ones(inside.sum()))
            continue
        moments = chebvander(2 * positions[inside] - 1, _BAND_NODES - 1).sum(axis=0)
        nodes.append(
            errors.min() * np.exp(_BAND * (band + (chebyshev_points(_BAND_NODES) + 1) / 2))
        )
        multiples.append(chebyshev_transform(_BAND_NODES) @ moments)
    return np.concatenate(nodes), np.concatenate(multiples)


def normal_equivalents(likelihoods: StudyLikelihoods, rows: Ints, effect: float) -> Observed:
    """Estimates and standard errors that give these studies' own tests of 0 and of this effect.

    The usual standard error of counts rises with the size of the estimate. The usual z then varies
    too little, and a real effect seems to lack its share of disappointing results. The signed root
    of the likelihood ratio is far nearer to normal, so the line through two of its values is used.
    """
    centre, error = likelihoods.estimate[rows, None], likelihoods.error[rows, None]
    if likelihoods.has_closed_form:
        return Observed(centre[:, 0], error[:, 0])

    def heights(x: Floats) -> tuple[Floats, Floats]:
        x = x.clip(_INSIDE * likelihoods.scale.lower, _INSIDE * likelihoods.scale.upper)
        return x, likelihoods.log_likelihood(rows[:, None], x)

    # Grids that close in, since the likelihood of an arm without events has a plateau for a peak.
    for reach in _REACHES:
        x, y = heights(centre + reach * error * np.linspace(-1, 1, 17))
        centre = np.take_along_axis(x, y.argmax(axis=1, keepdims=True), axis=1)
    apart = np.copysign(np.maximum(abs(effect), _LEAST_APART * error), effect)
    ends, at_ends = heights(apart * np.array([0, 1]))
    falls = np.maximum(y.max(axis=1, keepdims=True) - at_ends, 0)
    z, at_effect = (np.sign(centre - ends) * np.sqrt(2 * falls)).T
    slope = np.maximum((z - at_effect) / ends[:, 1], _LEAST_SLOPE / error[:, 0])
    return Observed(z / slope, 1 / slope)


def _log_normal(studies: Observed, mean: Floats, tau: Floats) -> Floats:
    gaps, variances = studies.estimate - mean, studies.error**2 + tau**2
    total = np.vecdot(gaps, gaps / variances) + np.log(variances).sum(axis=1)
    return -total / 2 - gaps.shape[1] * HALF_LOG_TWO_PI


@dataclass(frozen=True, eq=False)
class BiasModel:
    """One member of the average, with its probability beforehand."""

    prior_mean: Prior
    prior_tau: Prior
    bias: Bias
    probability: float = 1.0

    def integrate(self, studies: Observed) -> QuasiPosterior:
        pooled = dersimonian_laird(studies)
        assert pooled is not None and pooled.tau is not None
        typical = float(np.median(studies.error))
        # Without an effect, τ has to account for the whole of what the studies found.
        tau = np.hypot(pooled.tau, pooled.estimate if self.prior_mean == ABSENT else 0)
        scale = float(np.hypot(typical, tau))
        shared = [Coordinate(self.prior_mean, scale), Coordinate(self.prior_tau, scale)]
        own, size = self.bias.coordinates, max(_PAIRS // studies.error.size, _FEWEST_AT_A_TIME)
        likelihood = partial(self._in_blocks, self.bias.likelihood(studies), size)
        model = SmallModel(likelihood, [*shared, *own])
        return model.integrate([pooled.estimate, max(tau, typical / 2), *[0.0] * len(own)])

    def _in_blocks(self, likelihood: BiasedLikelihood, size: int, values: Floats) -> Floats:
        total = np.empty(values.shape[1])
        for part in blocks(total.size, size):
            mean, tau = (
                values[index, slice(1) if isinstance(prior, Point) else part, None]
                for index, prior in ((MEAN, self.prior_mean), (TAU, self.prior_tau))
            )
            total[part] = likelihood(mean, tau, values[BIAS:, part])
        return total


@dataclass(frozen=True, eq=False)
class BiasAverage:
    """The models with their posteriors. Methods take a mask that picks out some of them."""

    models: Sequence[BiasModel]
    posteriors: Sequence[QuasiPosterior]

    @property
    def has_effect(self) -> Bools:
        return np.array([model.prior_mean != ABSENT for model in self.models])

    @property
    def has_heterogeneity(self) -> Bools:
        return np.array([model.prior_tau != ABSENT for model in self.models])

    @property
    def has_bias(self) -> Bools:
        return np.array([not isinstance(model.bias, NoBias) for model in self.models])

    @property
    def has_selection(self) -> Bools:
        return np.array([isinstance(model.bias, StepFunction) for model in self.models])

    @cached_property
    def prior(self) -> Floats:
        probabilities = np.array([model.probability for model in self.models])
        return probabilities / probabilities.sum()

    @cached_property
    def log_masses(self) -> Floats:
        return np.log(self.prior) + [posterior.log_evidence for posterior in self.posteriors]

    def shares(self, among: Bools) -> Floats:
        """Each model's probability, given that it is one of these."""
        return softmax(np.where(among, self.log_masses, -np.inf))

    def log_probability(self, which: Bools) -> float:
        return float(log_sum_exp(self.log_masses[which]) - log_sum_exp(self.log_masses))

    def log_bayes_factor(self, which: Bools, among: Bools | None = None) -> float:
        """For these models against the rest: the inclusion Bayes factor."""
        sides = [side if among is None else side & among for side in (which, ~which)]
        first, second = (
            log_sum_exp(self.log_masses[s]) - np.log(self.prior[s].sum()) for s in sides
        )
        return float(first - second)

    def bayes_factor_error(self, which: Bools) -> float:
        """Its relative standard error."""
        relative = np.exp([each.log_evidences - each.log_evidence for each in self.posteriors])
        return standard_error((self.shares(which) - self.shares(~which)) @ relative)

    def marginal(self, parameter: int, among: Bools) -> Marginal:
        return weighted_marginal(*self._pooled(parameter, among))

    def probability_error(self, parameter: int, among: Bools) -> float:
        return probability_error(*self._pooled(parameter, among))

    def publication_chances(self, z: Floats) -> list[Marginal]:
        """Of results with these z, relative to the most favoured, if p-values are selected on."""
        shares, chances, weights = self.shares(self.has_selection), [], []
        for model, posterior, share in zip(self.models, self.posteriors, shares, strict=True):
            if isinstance(step := model.bias, StepFunction):
                chances.append(step.chances(posterior.values[BIAS:])[step.steps_missed(z)])
                weights.append(share * posterior.weights)
        return [weighted_marginal(row, np.concatenate(weights)) for row in np.hstack(chances)]

    def _pooled(self, parameter: int, among: Bools) -> tuple[Floats, Floats]:
        """Values and weights, shaped (copy, point)."""
        chosen = list(compress(zip(self.posteriors, self.shares(among), strict=True), among))
        values = [each.values[parameter].reshape(COPIES, -1) for each, _ in chosen]
        weights = [share * each.weights.reshape(COPIES, -1) for each, share in chosen]
        return np.hstack(values), np.hstack(weights)

    def unsettled(self) -> Bools:
        """The models whose errors could show in a Bayes factor, the chances, or the effect."""
        splits = self.has_effect, self.has_heterogeneity, self.has_bias, self.has_selection
        sides = [side for split in splits for side in (split, ~split) if side.any()]
        importance = np.max([self.shares(side) for side in sides], axis=0)
        size, error, efficiency, dimension = np.transpose(
            [(p.size, p.evidence_error, p.efficiency, p.centre.size) for p in self.posteriors]
        )
        is_rough = importance * error > _TOLERANCE
        is_doubtful = (efficiency < _LEAST_EFFICIENCY) & (size <= FIRST_SIZE * _GROWTH)
        effect = self.has_effect
        of_effect = [self.shares(each) for each in (effect, effect & ~self.has_bias) if each.any()]
        share = np.max(of_effect, axis=0) if of_effect else 0 * size
        is_sparse = (share > _LEADING_SHARE) & (size < share * _FEWEST_FOR_QUANTILES / 2)
        return (is_rough | is_doubtful | is_sparse) & (dimension > 0) & (size < _MOST_POINTS)


def average_over(models: Sequence[BiasModel], studies: Observed) -> BiasAverage:
    """Every model roughly, and then more points for those that matter."""
    average = BiasAverage(models, [model.integrate(studies) for model in models])
    while (unsettled := average.unsettled()).any():
        pairs = zip(average.posteriors, unsettled, strict=True)
        average = BiasAverage(models, [p.refined(_GROWTH) if again else p for p, again in pairs])
    return average


def standard_biases(
    directions: Sequence[int], errors: Floats, prior_pet: Prior, prior_peese: Prior
) -> dict[Bias, float]:
    """Bartoš et al.'s, with their probabilities. Several directions share those that have one.

    No bias has a half, the six step functions a quarter, and PET and PEESE a quarter.
    """
    biases: dict[Bias, float] = {NoBias(): 1 / 2}
    biases |= {StepFunction(steps): 1 / 24 for steps in ((0.05,), (0.05, 0.1))}
    for direction in directions:
        for steps in ((0.05,), (0.025, 0.05), (0.05, 0.5), (0.025, 0.05, 0.5)):
            biases[StepFunction(steps, direction)] = 1 / 24 / len(directions)
        for power, prior in ((1, prior_pet), (2, prior_peese)):
            biases[SmallStudyBias(power, prior, errors, direction)] = 1 / 8 / len(directions)
    return biases


def every_combination(
    prior_mean: Prior, prior_tau: Prior, biases: dict[Bias, float], odds_of_effect: float = 1.0
) -> list[BiasModel]:
    """Each bias with and without an effect, and with and without any heterogeneity.

    Each part of a mixture prior makes a model of its own, which then has only one peak.
    """
    effects = [(part, odds_of_effect * weight) for weight, part in prior_mean.components]
    return [
        BiasModel(mean, tau, bias, odds * probability)
        for mean, odds in ((ABSENT, 1.0), *effects)
        for tau in dict.fromkeys((ABSENT, prior_tau))
        for bias, probability in biases.items()
    ]
