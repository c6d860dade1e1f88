"""One trial under a prior on its log odds ratio d: the common-effect model of a single study.

The arms' logits are m + d/2 and m - d/2. Each quantity below increases with d at fixed m, so its
density is one integral over m, along the curve on which the quantity is constant.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.joint import Joint, lattice, many_quantiles
from likelier.core.marginals import Marginal, Moments, PointsMarginal
from likelier.core.measures import ODDS_RATIO
from likelier.core.priors import Point, Prior
from likelier.core.transforms import EXP, EXPIT, Function, Transform
from likelier.inference.contrasts import risk_columns
from likelier.inference.hierarchical.marginals import (
    TabulatedMarginal,
    conditional_quantiles,
    fine_nodes,
    mean_marginal,
    quantile_table,
)
from likelier.inference.hierarchical.posterior import RandomEffectsPosterior, integrate
from likelier.inference.hierarchical.two_arms import (
    Baseline,
    TwoArmLikelihoods,
    two_arm_likelihoods,
)
from likelier.inference.importance import even_points
from likelier.inference.quadrature.chebyshev import ChebyshevIntervals, enclose_mass
from likelier.inference.quadrature.sinh_grid import SinhGrid, tabulate
from likelier.inference.quadrature.trapezoid import log_integrals

# From a quantity's value and m, to d and the log of its slope in that value.
Curve = Callable[[Floats, Floats], tuple[Floats, Floats | float]]

_FEW = 12  # with fewer events or non-events than this, a contrast's density has a cusp at zero
_FEWEST_POINTS = 100  # a moment must be this many times the largest point's share of it


@dataclass(frozen=True, eq=False)
class SingleTrial:
    posterior: RandomEffectsPosterior
    likelihoods: TwoArmLikelihoods

    @classmethod
    def of(
        cls,
        treatment: tuple[int, int],
        control: tuple[int, int],
        prior_effect: Prior,
        prior_baseline: Prior | str | None = None,
    ) -> Self:
        """From (events, n) in each arm. A point prior on the effect gives only the evidence."""
        likelihoods = two_arm_likelihoods(ODDS_RATIO, treatment, control, prior_baseline)
        return cls(integrate(likelihoods, prior_effect, Point(0)), likelihoods)

    def refit(self, prior_effect: Prior) -> Self:
        return replace(self, posterior=self.posterior.refit(prior_effect))

    @property
    def log_evidence(self) -> float:
        return self.posterior.log_evidence

    @property
    def error(self) -> float:
        return self.posterior.error

    @cached_property
    def effect(self) -> Marginal:
        """The log odds ratio."""
        return mean_marginal(self.posterior)

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        risks = self._from_points() if self.posterior.mean.is_bounded else self._by_quadrature()
        return risks | {"odds_ratio": self.effect.transform(EXP), "log_odds_ratio": self.effect}

    def _from_points(self) -> dict[str, Marginal]:
        """A bound on d cuts the likelihoods short, which spoils quadrature; these are good to 1e-4."""
        columns = self.joint().columns
        low, high = self.posterior.mean.prior.support
        # Both contrasts have the sign of d, and the risk ratio lies between 1 and the odds ratio.
        bounds = {
            "risk_treatment": (0.0, 1.0),
            "risk_control": (0.0, 1.0),
            "risk_difference": (-1.0 if low < 0 else 0.0, 1.0 if high > 0 else 0.0),
            "risk_ratio": tuple(EXP.forward(np.array([min(low, 0.0), max(high, 0.0)]))),
        }
        found = {name: PointsMarginal(columns[name], bounds=bounds[name]) for name in bounds}
        found["risk_ratio"].moments = _held_moments(found["risk_ratio"])
        return dict(found)

    def _by_quadrature(self) -> dict[str, Marginal]:
        return {
            "risk_treatment": _Deferred(partial(self._arm, 1.0)).transform(EXPIT),
            "risk_control": _Deferred(partial(self._arm, -1.0)).transform(EXPIT),
            "risk_difference": _Deferred(self._difference).transform(_Tanh()),
            "risk_ratio": _Deferred(self._log_ratio).transform(EXP),
        }

    def joint(self) -> Joint:
        treated, control = self._logits(*lattice())
        columns = risk_columns(treated, control) | {"log_odds_ratio": treated - control}
        return Joint(columns, sampled=False)

    def _given(self, d: Floats) -> Baseline:
        return replace(self.likelihoods.baseline, y=d)

    @cached_property
    def _baseline_table(self) -> tuple[Floats, Floats]:
        """Values of d, and the quantiles of m at each."""
        d = np.unique(self.posterior.mean.forward(self.posterior.columns.halved().x))
        first = np.zeros(d.size, dtype=np.int64)
        given = self.likelihoods.baseline.at(first, d)
        mode, sd = given.modes()

        def log_density(rows: Ints, m: Floats) -> Floats:
            return given.take(rows).value(m.T).T

        start = ChebyshevIntervals(mode - 8 * sd, mode, 3 * sd, mode + 8 * sd)
        m = fine_nodes(enclose_mass(log_density, start, 33, (-1e30, 1e30))[0])
        return d, quantile_table(m, given.value(m.T).T)

    def _logits(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        d = many_quantiles(self.effect, first)
        m = conditional_quantiles(*self._baseline_table, d, second)
        return m + d / 2, m - d / 2

    @cached_property
    def _sketch(self) -> tuple[Floats, Floats]:
        """A few points of the two logits, which say where each quantity lies."""
        return self._logits(*even_points(512, 2))

    @cached_property
    def _totals(self) -> tuple[float, float]:
        """The events and the non-events in both arms together."""
        treatment, control = self.likelihoods.baseline.treatment, self.likelihoods.baseline.control
        events = treatment.events[0] + control.events[0]
        return events, treatment.n[0] + control.n[0] - events

    def _arm(self, sign: float) -> Marginal:
        """The logit of the treatment arm's risk if `sign` is 1, and of the control arm's if -1."""
        treated, control = self._sketch
        sample = treated if sign > 0 else control
        return TabulatedMarginal(*self._tabulate(partial(_along_arm, sign), sample, cusp=False))

    def _difference(self) -> Marginal:
        """The inverse hyperbolic tangent of the risk difference."""
        treated, control = self._sketch
        # Written so that it keeps its digits when both risks are near 0, or both near 1.
        difference = expit(treated) * expit(-control) - expit(control) * expit(-treated)
        sample = np.arctanh(difference.clip(-1 + 1e-15, 1 - 1e-15))
        table = self._tabulate(_along_difference, sample, cusp=min(self._totals) < _FEW)
        return _SameSign(*table, self.effect)

    def _log_ratio(self) -> Marginal:
        treated, control = self._sketch
        sample = log_expit(treated) - log_expit(control)
        table = self._tabulate(_along_ratio, sample, cusp=self._totals[1] < _FEW)
        return _SameSign(*table, self.effect)

    def _tabulate(self, curve: Curve, sample: Floats, cusp: bool) -> tuple[Floats, Floats]:
        """Nodes and log density of a quantity, given its values at the points of the sketch."""
        order = np.argsort(sample)
        sample, m = sample[order], np.mean(self._sketch, axis=0)[order]
        width = max(np.median(np.abs(np.diff(m))), 1e-7)

        def log_density(y: Floats) -> Floats:
            def integrand(rows: Ints, at: Floats) -> Floats:
                d, log_slope = curve(y[rows, None], at)
                log_prior = np.maximum(self.posterior.mean.prior.logpdf(d), -1e100)
                return (self._given(d).value(at) + log_prior + log_slope)[None]

            centre = np.interp(y, sample, m)
            return log_integrals(integrand, centre, np.full(y.size, width), strict=False)

        low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75])
        scale = 4 * min(high - centre, centre - low)
        if cusp:
            centre, scale = 0.0, max(1e-12 * np.quantile(np.abs(sample), 0.01), 1e-50)
        start = SinhGrid.over(sample[0], centre, scale, sample[-1], 0.1).resized(3, 3)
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
    """Made when it is first asked about: most refits are asked only about their odds ratio."""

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

    def moments_of(self, function: Function) -> Moments:
        return self.made.moments_of(function)


class _SameSign(TabulatedMarginal):
    """A contrast that is positive exactly when the log odds ratio is, and takes its tails at 0."""

    def __init__(self, nodes: Floats, log_density: Floats, effect: Marginal) -> None:
        super().__init__(nodes, log_density)
        self.effect = effect

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        if x.size <= 2 and not x.any():
            below, above = self.effect.log_sides(0.0)
            return np.where(upper, above, below)
        return super().log_tail(x, upper)


@dataclass(frozen=True)
class _Tanh(Transform):
    def forward(self, x: Floats) -> Floats:
        return np.tanh(x)

    def inverse(self, y: Floats) -> Floats:
        return np.arctanh(y)

    def log_slope(self, x: Floats) -> Floats:
        return EXPIT.log_slope(2 * x) + np.log(4)


def _along_arm(sign: float, logit: Floats, m: Floats) -> tuple[Floats, float]:
    return 2 * sign * (logit - m), np.log(2)


def _along_difference(y: Floats, m: Floats) -> tuple[Floats, Floats]:
    """For a risk difference of tanh(y)."""
    half, log_slope = _bent(y, np.cosh(np.clip(m, -300, 300)))
    return 2 * half, log_slope + np.log(2)


def _along_ratio(y: Floats, m: Floats) -> tuple[Floats, Floats]:
    """For a risk ratio of exp(y)."""
    half, log_slope = _bent(y / 2, np.exp(np.minimum(m, 300)))
    return 2 * half, log_slope


def _bent(y: Floats, gain: Floats) -> tuple[Floats, Floats]:
    """y + asinh(gain·sinh y), which both contrasts' equations solve to, and its log slope."""
    y = np.clip(y, -300, 300)
    inner = gain * np.sinh(y)
    return y + np.arcsinh(inner), np.log1p(gain * np.cosh(y) / np.hypot(1, inner))
