"""Meta-regression on each study's true control risk (McIntosh 1996; Arends et al. 2000).

The control arms' true log odds x are normal across studies, and a study's log odds ratio is

    effect + slope · (x − the mean of x) + normal(0, τ²).

Both arms are binomial. Regressing on the observed risk instead gives a negative slope where there
is none, since a control arm that is unlucky by chance also makes its treatment look better. A vague
prior on each x, in place of their own distribution, leaves that error in (van Houwelingen and Senn
1999).

Each study's two true log odds are integrated out by adaptive Gauss-Hermite quadrature, and the
five parameters that remain by quasi-Monte Carlo.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from likelier.core.arrays import Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI, log_sum_exp
from likelier.core.marginals import Marginal
from likelier.core.priors import Prior
from likelier.inference.hierarchical.marginal_likelihood import like_normal
from likelier.inference.importance import systematic_resample
from likelier.inference.likelihood import Binomials, blocks
from likelier.inference.newton import newton_iterates
from likelier.inference.quadrature.gauss_hermite import gauss_hermite
from likelier.inference.quasi_monte_carlo import (
    COPIES,
    Coordinate,
    QuasiPosterior,
    SmallModel,
    probability_error,
    weighted_marginal,
)

TAU, CONTROL_SD, CONTROL_MEAN, SLOPE, EFFECT = range(5)

TOLERANCE = 0.003  # in a probability; it moves a 95% limit by about 1% of the interval's width
_GROWTH = 4
_USUAL_SIZE = 0.5  # of a spread or an effect, in log odds
_MOST_WORK = 2**27  # nodes in one pass, which take a second or two
_FEWEST_POINTS = 1024  # in each copy, that are allowed whatever they cost
_MODE_COST = 30  # finding a study's mode takes as long as this many nodes
_RULES = (3, 5, 8, 12, 18, 27, 40)  # nodes in each dimension; an arm without events needs many
_RULE_ERROR = 1e-3  # how much the error in the whole log likelihood may vary between points
_PROBES = 32  # posterior points at which each rule is compared with the next
_SETTLED = 0.2**2  # a Newton step of 0.2 sd is the last: the mode only centres a rule
_PAIRS = 6_000  # of a study and a point at a time, to stay in the processor's cache


class _Populations(NamedTuple):
    """The arms' log odds, from standard normals a and b. Each field is a column of points.

    The control's is `control + sd·a`, and the treated arm's `treated + shared·a + tau·b`.
    """

    control: Floats
    sd: Floats
    treated: Floats
    shared: Floats
    tau: Floats

    @classmethod
    def of(cls, values: Floats) -> "_Populations":
        tau, sd, mean, slope, effect = values[..., None]
        return cls(mean, sd, mean + effect, (1 + slope) * sd, tau)

    def log_odds(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        return self.treated + self.shared * a + self.tau * b, self.control + self.sd * a

    def expand(
        self, point: Floats, treated: Sequence[Floats], control: Sequence[Floats]
    ) -> "_Peak":
        """From each arm's score and information in its own log odds. The last axis is (a, b)."""
        (score_1, weight_1), (score_0, weight_0) = treated, control
        in_a = self.sd * score_0 + self.shared * score_1 - point[..., 0]
        in_b = self.tau * score_1 - point[..., 1]
        precision_b = 1 + self.tau**2 * weight_1
        precision_a = 1 + self.sd**2 * weight_0 + self.shared**2 * weight_1 / precision_b
        lean = -self.shared * self.tau * weight_1 / precision_b
        step_a = (in_a + lean * in_b) / precision_a
        step = np.stack([step_a, in_b / precision_b + lean * step_a], axis=-1)
        return _Peak(step, step_a * in_a + step[..., 1] * in_b, precision_a, precision_b, lean)


class _Peak(NamedTuple):
    """Newton's step, and the normal at its end: a's precision, b's given a, and b's slope on a."""

    step: Floats
    decrement: Floats
    precision_a: Floats
    precision_b: Floats
    lean: Floats


@dataclass(frozen=True, eq=False)
class ArmPairs:
    """Studies, each with the number of nodes that its integral takes in each dimension."""

    treated: Binomials
    control: Binomials
    nodes: Ints

    def log_likelihood(self, values: Floats) -> Floats:
        """Of all the studies, less the binomial coefficients."""
        total = np.zeros(values.shape[1])
        for size in np.unique(self.nodes).tolist():
            group = self.take(np.flatnonzero(self.nodes == size))
            for part in blocks(total.size, _PAIRS // group.nodes.size):
                total[part] += group.log_marginals(values[:, part], size).sum(axis=1)
        return total

    def take(self, rows: Ints) -> "ArmPairs":
        return ArmPairs(self.treated.take(rows), self.control.take(rows), self.nodes[rows])

    def log_marginals(self, values: Floats, size: int) -> Floats:
        """Shaped (point, study), by the rule with this many nodes in each dimension."""
        populations = _Populations.of(values)
        mode, peak = self._modes(populations)
        z, log_weights = (each[..., None] for each in gauss_hermite(np.zeros(1), np.ones(1), size))
        offsets_b = z / np.sqrt(peak.precision_b)
        terms = np.empty(offsets_b.shape)
        for node, offset in enumerate(z / np.sqrt(peak.precision_a)):
            a, b = mode[..., 0] + offset, mode[..., 1] + peak.lean * offset + offsets_b
            treated, control = populations.log_odds(a, b)
            inner = log_sum_exp(self.treated.value(treated) - b * b / 2 + log_weights, axis=0)
            terms[node] = inner + self.control.value(control) - a * a / 2
        volume = np.log(peak.precision_a * peak.precision_b) / 2 + 2 * HALF_LOG_TWO_PI
        return log_sum_exp(terms + log_weights, axis=0) - volume

    def _modes(self, populations: _Populations) -> tuple[Floats, _Peak]:
        """Starting from where they would be if each arm's likelihood were normal."""

        def expand(point: Floats) -> _Peak:
            treated, control = populations.log_odds(point[..., 0], point[..., 1])
            slopes = self.treated.slopes(treated), self.control.slopes(control)
            return populations.expand(point, *slopes)

        def reach(step: Floats) -> Floats:
            by_a, by_b = step[..., 0], step[..., 1]
            treated = populations.shared * by_a + populations.tau * by_b
            return np.maximum(np.abs(treated), np.abs(populations.sd * by_a))

        stand_ins = []
        for arm, mean in ((self.treated, populations.treated), (self.control, populations.control)):
            estimate, variance = arm.rough_logit()
            stand_ins.append(((estimate - mean) / variance, 1 / variance))
        peak = populations.expand(np.zeros(2), *stand_ins)
        mode = peak.step
        for point, peak in newton_iterates(expand, mode, reach):
            mode = point + peak.step
            if peak.decrement.max() < _SETTLED:
                break
        return mode, peak

    def checked_at(self, values: Floats) -> tuple["ArmPairs", float]:
        """With the cheapest rules that are accurate at these points, and the error that is left.

        An error that is the same at every point changes no probability, so it is their sd.
        """
        nodes, errors = self.nodes.copy(), np.zeros((values.shape[1], self.nodes.size))
        rough = np.arange(nodes.size)
        coarse = self.log_marginals(values, _RULES[0])
        for size, finer in itertools.pairwise(_RULES):
            fine = self.take(rough).log_marginals(values, finer)
            nodes[rough], errors[:, rough] = size, fine - coarse
            fails = errors[:, rough].std(axis=0) > _RULE_ERROR / np.sqrt(nodes.size)
            rough, coarse = rough[fails], fine[:, fails]
            if not rough.size:
                break
        return replace(self, nodes=nodes), float(errors.sum(axis=1).std())


@dataclass(frozen=True, eq=False)
class _EmpiricalLogits:
    """Each arm as a normal estimate. This only places the points, which the exact model weighs.

    A method gives one parameter's mean and sd, from the values of those before it.
    """

    treated: Floats
    treated_variance: Floats
    control: Floats
    control_variance: Floats
    priors: Sequence[Prior]

    def guess(self) -> list[float]:
        effects, x = self.treated - self.control, self.control
        return [effects.std() / 2, x.std(), np.median(x), 0.0, np.median(effects)]

    def conditional(self, which: int, earlier: Floats) -> tuple[Floats, Floats]:
        """By one of those methods, for so few points at a time that its arrays stay small."""
        method = {CONTROL_MEAN: self.control_mean, SLOPE: self.slope, EFFECT: self.effect}[which]
        parts = blocks(earlier.shape[1], 4 * _PAIRS // self.control.size)
        means, sds = np.hstack([method(earlier[:, part]) for part in parts])
        return means, sds

    def control_mean(self, earlier: Floats) -> tuple[Floats, Floats]:
        weights = 1 / (earlier[CONTROL_SD, :, None] ** 2 + self.control_variance)
        return self._with_prior(CONTROL_MEAN, weights @ self.control, weights.sum(axis=1))

    def slope(self, earlier: Floats) -> tuple[Floats, Floats]:
        x, effects, weights = self._shrunken(earlier, 0.0)
        x = x - (np.vecdot(weights, x) / weights.sum(axis=1))[:, None]
        return self._with_prior(SLOPE, np.vecdot(weights * x, effects), np.vecdot(weights * x, x))

    def effect(self, earlier: Floats) -> tuple[Floats, Floats]:
        slope = earlier[SLOPE, :, None]
        x, effects, weights = self._shrunken(earlier, slope)
        total = np.vecdot(weights, effects - slope * x)
        return self._with_prior(EFFECT, total, weights.sum(axis=1))

    def _shrunken(self, earlier: Floats, slope: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Each control's expected distance from their mean, the effect from there, its weight."""
        tau, sd, mean = earlier[:SLOPE, :, None]
        reliability = sd**2 / (sd**2 + self.control_variance)
        x, doubt = reliability * (self.control - mean), reliability * self.control_variance
        variance = tau**2 + self.treated_variance + (1 + slope) ** 2 * doubt
        return x, self.treated - mean - x, 1 / variance

    def _with_prior(self, which: int, total: Floats, weight: Floats) -> tuple[Floats, Floats]:
        centre, precision = like_normal(self.priors[which])
        return (total + centre * precision) / (weight + precision), (weight + precision) ** -0.5


@dataclass(frozen=True, eq=False)
class ControlRiskPosterior:
    """`error` is the estimated error in a probability."""

    points: QuasiPosterior
    error: float

    def marginal(self, parameter: int) -> Marginal:
        return weighted_marginal(self.points.values[parameter], self.points.weights)

    def effect_at(self, control_risk: float) -> Marginal:
        """The mean log odds ratio of studies whose true control risk is this."""
        mean, slope, effect = self.points.values[CONTROL_MEAN:]
        return weighted_marginal(effect + slope * (logit(control_risk) - mean), self.points.weights)


def regress_on_control_risk(
    treated: Binomials, control: Binomials, priors: Sequence[Prior]
) -> ControlRiskPosterior:
    """`priors` are those of τ, the controls' sd and mean, the slope and the effect."""
    studies = ArmPairs(treated, control, np.full(control.n.size, _RULES[1]))
    rough = _EmpiricalLogits(*treated.rough_logit(), *control.rough_logit(), priors)
    conditionals = (
        None,
        None,
        *(partial(rough.conditional, x) for x in (CONTROL_MEAN, SLOPE, EFFECT)),
    )
    coordinates = [Coordinate(p, _USUAL_SIZE, c) for p, c in zip(priors, conditionals, strict=True)]
    found = SmallModel(studies.log_likelihood, coordinates).integrate(rough.guess())
    while True:
        typical = found.values[:, systematic_resample(found.weights, _PROBES)]
        studies, rule_error = studies.checked_at(typical)
        found = replace(found, model=SmallModel(studies.log_likelihood, coordinates))
        found = found.refined(_GROWTH)
        weights = found.weights.reshape(COPIES, -1)
        error = max(probability_error(row.reshape(COPIES, -1), weights) for row in found.values)
        work = _GROWTH * weights.size * (studies.nodes**2 + _MODE_COST).sum()
        if error < TOLERANCE or (work > _MOST_WORK and found.size >= _FEWEST_POINTS):
            # Log weights that are out by an sd of s move no probability by more than s / 2.
            return ControlRiskPosterior(found, error + rule_error / 2)
