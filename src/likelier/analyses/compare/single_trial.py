"""One trial under a prior on its effect: the common-effect model of a single study.

The arms' log odds are m + h and m - h, and the effect, whichever measure it is, fixes h at each m.
Every other quantity increases with h at fixed m, so its density is one integral over m, along the
contour on which that quantity is constant.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.joint import Joint, lattice, many_quantiles
from likelier.core.marginals import Marginal, Mixture, Moments, PointsMarginal
from likelier.core.measures import MEASURES, ODDS_RATIO, RISK_DIFFERENCE, RISK_RATIO, RiskContrast
from likelier.core.priors import Point, Prior
from likelier.core.transforms import EXP, EXPIT, ScalarFunction, Transform
from likelier.inference.contrasts import risk_columns
from likelier.inference.hierarchical.baseline import Baseline
from likelier.inference.hierarchical.marginals import (
    TabulatedMarginal,
    conditional_quantiles,
    fine_nodes,
    mean_marginal,
    quantile_table,
)
from likelier.inference.hierarchical.posterior import RandomEffectsPosterior, integrate
from likelier.inference.hierarchical.two_arms import (
    TwoArmLikelihoods,
)
from likelier.inference.importance import even_points
from likelier.inference.quadrature.chebyshev import ChebyshevIntervals, enclose_mass
from likelier.inference.quadrature.sinh_grid import SinhGrid, tabulate
from likelier.inference.quadrature.trapezoid import log_integrals

# From a quantity's value and m, to h and the log of its slope in that value.
Contour = Callable[[Floats, Floats], tuple[Floats, Floats | float]]

# With fewer events or non-events than this, a contrast's density is too rough at zero for an even
# grid: it has a cusp, or a jump in one of the derivatives that interpolation relies on.
_FEW = 12
_FEW_IN_A_CELL = 5  # the usual limit of a normal approximation to a table
_SCORES = np.linspace(-3.5, 3.5, 15)
_FEWEST_POINTS = 100  # a moment must be this many times the largest point's share of it
# Of a probability about any quantity but the effect. On 18 awkward trials and priors, tabulated
# densities were within 8e-6 of far finer ones, and the points that a bounded prior needs, 3e-4.
_TABLE_ERROR, _POINTS_ERROR = 1e-5, 5e-4


@dataclass(frozen=True, eq=False)
class SingleTrial:
    """`baseline.shift` takes a case-control sample's log odds to the population's."""

    posterior: RandomEffectsPosterior
    baseline: Baseline

    @classmethod
    def of(cls, likelihoods: TwoArmLikelihoods, prior_effect: Prior) -> Self:
        """A point prior on the effect gives only the evidence."""
        return cls(integrate(likelihoods, prior_effect, Point(0)), likelihoods.baseline)

    def refit(self, prior_effect: Prior) -> Self:
        return replace(self, posterior=self.posterior.refit(prior_effect))

    @property
    def measure(self) -> RiskContrast:
        return self.baseline.measure

    @property
    def log_evidence(self) -> float:
        return self.posterior.log_evidence

    @property
    def error(self) -> float:
        return self.posterior.error + (_POINTS_ERROR if self._is_cut_short else _TABLE_ERROR)

    @cached_property
    def effect(self) -> Marginal:
        """On the measure's linear scale."""
        return mean_marginal(self.posterior)

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        """Both risks and their three contrasts, the log odds ratio, and the effect."""
        found = self._from_points() if self._is_cut_short else self._by_quadrature()
        found[self.measure.linear_parameter] = self.effect
        found["odds_ratio"] = found["log_odds_ratio"].transform(EXP)
        return found | {self.measure.parameter: self.measure.natural(self.effect)}

    def contrast(self, key: str) -> Marginal:
        """The effect's own measure costs far less than the others."""
        if key == self.measure.key:
            return self.measure.natural(self.effect)
        return self.marginals[MEASURES[key].parameter]

    def joint(self) -> Joint:
        treated, control = self._log_odds(*lattice())
        logs = {
            ratio.linear_parameter: ratio.between(treated, control)
            for ratio in (ODDS_RATIO, RISK_RATIO)
        }
        return Joint(risk_columns(treated, control) | logs, sampled=False)

    @property
    def _is_cut_short(self) -> bool:
        """Whether the prior has a bound. It cuts the contours short, which spoils quadrature."""
        return self.posterior.mean.prior.support != self.measure.support

    def _from_points(self) -> dict[str, Marginal]:
        columns = self.joint().columns
        low, high = self.posterior.mean.prior.support
        # Every contrast has the effect's sign, and a risk ratio lies between 1 and the odds ratio.
        signs = -math.inf if low < 0 else 0.0, math.inf if high > 0 else 0.0
        log_ratios = (min(low, 0.0), max(high, 0.0)) if self.measure is ODDS_RATIO else signs
        bounds = {
            "risk_treatment": (0.0, 1.0),
            "risk_control": (0.0, 1.0),
            "risk_difference": tuple(np.clip(signs, -1, 1)),
            "risk_ratio": tuple(EXP.forward(np.array(log_ratios))),
            "log_odds_ratio": signs,
        }
        own = self.measure.parameter, self.measure.linear_parameter
        found = {
            name: PointsMarginal(columns[name], bounds=bounds[name])
            for name in bounds
            if name not in own
        }
        if ratio := found.get("risk_ratio"):
            ratio.moments = _held_moments(ratio)
        return dict(found)

    def _by_quadrature(self) -> dict[str, Marginal]:
        if len(components := self.posterior.mean.prior.components) > 1:
            trials = [self.refit(prior) for _, prior in components]
            logs = np.log([weight for weight, _ in components]) + [t.log_evidence for t in trials]
            parts = [trial._by_quadrature() for trial in trials]
            return {name: Mixture(logs, [part[name] for part in parts]) for name in parts[0]}

        def contrast(measure: RiskContrast) -> Marginal:
            return _Deferred(partial(self._contrast, measure))

        return {
            "risk_treatment": _Deferred(partial(self._arm, 1.0)).transform(EXPIT),
            "risk_control": _Deferred(partial(self._arm, -1.0)).transform(EXPIT),
            "risk_difference": contrast(RISK_DIFFERENCE).transform(_HalfTanh()),
            "risk_ratio": contrast(RISK_RATIO).transform(EXP),
            "log_odds_ratio": contrast(ODDS_RATIO),
        }

    @cached_property
    def _baseline_table(self) -> tuple[Floats, Floats]:
        """Values of the effect, and the quantiles of m at each."""
        effect = np.unique(self.posterior.mean.forward(self.posterior.columns.halved().x))
        given = self._given(effect)
        mode, sd = given.modes()

        def log_density(rows: Ints, m: Floats) -> Floats:
            return given.take(rows).value(m.T).T

        start = ChebyshevIntervals(mode - 8 * sd, mode, 3 * sd, mode + 8 * sd)
        m = fine_nodes(enclose_mass(log_density, start, 33, (-1e30, 1e30))[0])
        return effect, quantile_table(m, given.value(m.T).T)

    def _given(self, effect: Floats) -> Baseline:
        return self.baseline.at(np.zeros(effect.size, np.int64), self.measure.to_unbounded(effect))

    def _log_odds(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """Of both arms in the population, at these points of the unit square."""
        effect = many_quantiles(self.effect, first)
        return self._arms(effect, conditional_quantiles(*self._baseline_table, effect, second))

    def _arms(self, effect: Floats, m: Floats) -> tuple[Floats, Floats]:
        h = replace(self.baseline, y=self.measure.to_unbounded(effect)).half_log_odds_ratio(m)
        return m + self.baseline.shift + h, m + self.baseline.shift - h

    @cached_property
    def _sketch(self) -> tuple[Floats, Floats]:
        """A few points of the two log odds, which say where each quantity lies."""
        square, arms = even_points(512, 2), (self.baseline.treatment, self.baseline.control)
        if min(min(arm.events[0], arm.n[0] - arm.events[0]) for arm in arms) < _FEW_IN_A_CELL:
            return self._log_odds(*square)
        # Given the effect, m is nearly normal, which is ten times as quick.
        effects = self.effect.quantile(special.ndtr(_SCORES))
        first, second = special.ndtri(square)
        effect, mode, sd = (
            np.interp(first, _SCORES, each) for each in (effects, *self._given(effects).modes())
        )
        return self._arms(effect, mode + sd * second)

    def _arm(self, sign: float) -> Marginal:
        """The log odds of the treatment arm if `sign` is 1, and of the control arm if -1."""

        def contour(log_odds: Floats, m: Floats) -> tuple[Floats, float]:
            return sign * (log_odds - m), 0.0

        treated, control = self._sketch
        sample = treated if sign > 0 else control
        return TabulatedMarginal(*self._tabulate(contour, sample, has_cusp=False))

    def _contrast(self, measure: RiskContrast) -> Marginal:
        """On its unbounded scale."""

        def contour(y: Floats, m: Floats) -> tuple[Floats, Floats]:
            h, slope = measure.half_log_odds_ratio_and_slope(m, y)
            return h, np.log(slope)

        sample = measure.to_unbounded(measure.between(*self._sketch))
        has_cusp = measure.fewest_outcomes(*self.baseline.totals)[0] < _FEW
        return _SameSign(*self._tabulate(contour, sample, has_cusp), self.effect)

    def _log_joint(self, m: Floats, h: Floats) -> Floats:
        """The log posterior density of h and the population's m, less a constant."""
        measure, prior = self.measure, self.posterior.mean.prior
        log_joint = self.baseline.log_joint(m - self.baseline.shift, h)
        if measure is ODDS_RATIO:
            return log_joint + np.maximum(prior.logpdf(2 * h), -1e100)
        log_slope = np.logaddexp(measure.log_link_slope(m + h), measure.log_link_slope(m - h))
        log_prior = prior.logpdf(measure.between(m + h, m - h))
        return log_joint + np.maximum(log_prior, -1e100) + log_slope

    def _tabulate(self, contour: Contour, sample: Floats, has_cusp: bool) -> tuple[Floats, Floats]:
        """Nodes and log density of a quantity, given its values at the points of the sketch."""
        order = np.argsort(sample)
        sample, m = sample[order], np.mean(self._sketch, axis=0)[order]
        width = max(np.median(np.abs(np.diff(m))), 1e-7)

        def log_density(y: Floats) -> Floats:
            def integrand(rows: Ints, at: Floats) -> Floats:
                h, log_slope = contour(y[rows, None], at)
                return (self._log_joint(at, h) + log_slope)[None]

            centre = np.interp(y, sample, m)
            return log_integrals(integrand, centre, np.full(y.size, width), strict=False)

        low, centre, high = sample[sample.size * np.array([1, 2, 3]) // 4]
        scale = 4 * min(high - centre, centre - low)
        if has_cusp:
            centre, scale = 0.0, max(1e-12 * np.quantile(np.abs(sample), 0.01), 1e-50)
        start = SinhGrid.over(sample[0], centre, scale, sample[-1], 0.1).resized(9, 9)
        with np.errstate(all="ignore"):
            nodes, (y,) = tabulate(log_density, start, (-500, 500))
        return nodes.x, y


def _held_moments(ratio: PointsMarginal) -> Moments:
    """Infinite where the largest point shows that the far tail sets them."""
    shares = ratio.values / ratio.values.max()
    if not shares.sum() > _FEWEST_POINTS:
        return Moments(math.inf, math.inf)
    return ratio.moments if shares @ shares > _FEWEST_POINTS else Moments(ratio.mean, math.inf)


class _Deferred(Marginal):
    """Made when it is first asked about: most refits are asked only about their effect."""

    def __init__(self, make: Callable[[], Marginal]) -> None:
        self.make = make

    @cached_property
    def made(self) -> Marginal:
        return self.make()

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        return self.made.log_tail(x, upper)

    def log_density(self, x: Floats) -> Floats:
        return self.made.log_density(x)

    def quantiles(self, p: Floats) -> Floats:
        return self.made.quantiles(p)

    def points(self) -> tuple[Floats, Floats]:
        return self.made.points()

    def moments_of(self, function: ScalarFunction) -> Moments:
        return self.made.moments_of(function)


class _SameSign(TabulatedMarginal):
    """A contrast that is positive exactly when the effect is, and takes its tails at 0."""

    def __init__(self, nodes: Floats, log_density: Floats, effect: Marginal) -> None:
        super().__init__(nodes, log_density)
        self.effect = effect

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        if x.size <= 2 and not x.any():
            below, above = self.effect.log_sides(0.0)
            return np.where(upper, above, below)
        return super().log_tail(x, upper)


@dataclass(frozen=True)
class _HalfTanh(Transform):
    """To a risk difference, from its unbounded scale."""

    def forward(self, x: Floats) -> Floats:
        return np.tanh(x / 2)

    def inverse(self, y: Floats) -> Floats:
        return 2 * np.arctanh(y)

    def log_slope(self, x: Floats) -> Floats:
        return EXPIT.log_slope(x) + math.log(2)
