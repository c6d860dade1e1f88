"""The difference, ratio and odds ratio of two independent risks.

Each contrast is g(θ1) - g(θ0), with g the identity, the log or the logit. Its tail at t is an
integral along the contour g(θ1) - g(θ0) = t: the narrower arm's density times the wider arm's tail.
The contour is traced by a variable that puts both of its ends at infinity, so the integrand is
smooth even where a density is infinite or the contour leaves the unit square.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.joint import Joint, lattice, many_quantiles
from likelier.core.marginals import Marginal, Mixture, Moments, SmoothMarginal, mixture
from likelier.core.measures import ODDS_RATIO, RISK_DIFFERENCE, RISK_RATIO, RiskContrast
from likelier.core.transforms import EXP, EXPIT, RECIPROCAL_ODDS
from likelier.inference.quadrature.trapezoid import GENERAL, NEARLY_NORMAL, THOROUGH, log_integrals

Z95 = float(special.ndtri(0.975))
MANY_EVENTS = 40  # in every cell; a beta's log odds are then near enough normal for a shorter rule
# A tail is at most 1, and at least its density over the number of patients (under e³⁰). So a node
# whose log weight is this far below the top of weight × density adds nothing, whatever its tail.
NEGLIGIBLE = 65.0


def contrasts(treatment: Marginal, control: Marginal) -> dict[str, Marginal]:
    """Both risks and their three contrasts, from each arm's marginal on the log-odds scale."""
    risk1, risk0 = treatment.transform(EXPIT), control.transform(EXPIT)
    reciprocal_odds = control.moments_of(RECIPROCAL_ODDS)
    reciprocal_risk = Moments(1 + reciprocal_odds.mean, reciprocal_odds.variance)
    log_odds_ratio = _contrast(treatment, control, ODDS_RATIO)
    log_ratio = _contrast(treatment, control, RISK_RATIO, log_odds_ratio)
    difference = _contrast(treatment, control, RISK_DIFFERENCE, log_odds_ratio)
    difference.moments = Moments(risk1.mean - risk0.mean, risk1.variance + risk0.variance)
    odds_ratio_moments = _product(treatment.moments_of(EXP), reciprocal_odds)
    return {
        "risk_treatment": risk1,
        "risk_control": risk0,
        "risk_difference": difference,
        "risk_ratio": log_ratio.transform(EXP, _product(risk1.moments, reciprocal_risk)),
        "odds_ratio": log_odds_ratio.transform(EXP, odds_ratio_moments),
    }


def independent_joint(treatment: Marginal, control: Marginal) -> Joint:
    """The joint posterior behind `contrasts`."""
    first, second = lattice()
    columns = risk_columns(many_quantiles(treatment, first), many_quantiles(control, second))
    return Joint(columns, sampled=False)


def risk_columns(treatment: Floats, control: Floats) -> dict[str, Floats]:
    """The same five quantities as `contrasts`, at points given by both arms' log odds."""
    risk1, risk0 = special.expit(treatment), special.expit(control)
    with np.errstate(over="ignore"):
        return {
            "risk_treatment": risk1,
            "risk_control": risk0,
            "risk_difference": risk1 - risk0,
            "risk_ratio": np.exp(special.log_expit(treatment) - special.log_expit(control)),
            "odds_ratio": np.exp(treatment - control),
        }


def _product(first: Moments, second: Moments) -> Moments:
    """The moments of a product of independent positive quantities."""
    if math.isinf(first.variance) or math.isinf(second.variance):
        return Moments(first.mean * second.mean, math.inf)
    variance = first.variance * (second.variance + second.mean**2) + second.variance * first.mean**2
    return Moments(first.mean * second.mean, variance)


def _contrast(
    treatment: Marginal, control: Marginal, measure: RiskContrast, same_sign: Marginal | None = None
) -> Marginal:
    """Mixtures are taken apart, since the integral relies on each arm having one peak."""
    pairs = [(w1 + w0, a1, a0) for w1, a1 in _parts(treatment) for w0, a0 in _parts(control)]
    shared = same_sign if len(pairs) == 1 else None
    parts = [Contrast(arm1, arm0, measure, shared) for _, arm1, arm0 in pairs]
    return mixture([weight for weight, _, _ in pairs], parts)


def _parts(arm: Marginal) -> list[tuple[float, Marginal]]:
    if isinstance(arm, Mixture):
        return list(zip(arm.log_weights, arm.parts, strict=True))
    return [(0.0, arm)]


@dataclass(frozen=True)
class _Contour:
    """One arm's path along each contour: its odds are (a + b·eᵛ) / (c + d·eᵛ) as v runs over ℝ.

    `logs` holds log a, b, c, d and log(bc - ad), a row each, with a column for each contour.
    """

    logs: Floats

    @classmethod
    def of(cls, measure: RiskContrast, lead: Floats) -> Self:
        """For an arm whose g exceeds the other arm's by `lead`."""
        never = np.full_like(lead, -np.inf)
        if measure.key == "or":
            return cls(np.array([never, lead / 2, np.zeros_like(lead), never, lead / 2]))
        if measure.key == "rr":
            log_width = np.minimum(lead, 0.0)
            return cls._between(never, np.log(-np.expm1(log_width)), log_width)
        log_below, log_above = np.log(np.maximum([lead, -lead], 0.0))
        return cls._between(log_below, log_above, np.log1p(-np.abs(lead)))

    @classmethod
    def _between(cls, log_below: Floats, log_above: Floats, log_width: Floats) -> Self:
        """Risks that run from `below` to 1 - `above`, where below + width + above = 1."""
        top, bottom = np.logaddexp(log_below, log_width), np.logaddexp(log_above, log_width)
        return cls(np.array([log_below, top, bottom, log_above, log_width]))

    def at(self, rows: Ints, v: Floats) -> tuple[Floats, Floats]:
        """The arm's log odds, and the log of their slope in v."""
        a, b, c, d, determinant = self.logs[:, rows, None]
        top, bottom = np.logaddexp(a, b + v), np.logaddexp(c, d + v)
        return top - bottom, determinant + v - top - bottom

    def end(self, upper: Bools) -> Floats:
        """The log odds at which each path ends, above or below."""
        a, b, c, d, _ = self.logs
        return np.where(upper, b - d, a - c)

    def locate(self, log_odds: float, width: float) -> tuple[Floats, Floats]:
        """Roughly where, and how wide, a peak in the log odds appears in v."""
        a, b, c, d, _ = self.logs
        # The shares of the odds that are clear of each end; a peak past an end sits just inside.
        least = min(width, 0.5)
        clear_below = np.maximum(-np.expm1(a - c - log_odds), least)
        clear_above = np.maximum(-np.expm1(d - b + log_odds), least)
        centre = log_odds + c - b + np.log(clear_below / clear_above)
        return centre, np.minimum(width * (1 / clear_below + 1 / clear_above - 1), 1.0)


@dataclass(frozen=True)
class _Nesting:
    """Which arm is integrated over, and the shape of both arms on the contrast's scale."""

    outer: Marginal
    inner: Marginal
    sign: float  # +1 if g(inner) - g(outer) is the contrast, -1 if it is its negative
    centre: float
    reach_down: float
    reach_up: float


class Contrast(SmoothMarginal):
    """g(θ1) - g(θ0). `same_sign` is another contrast of these arms, which shares the tails at 0."""

    def __init__(
        self,
        treatment: Marginal,
        control: Marginal,
        measure: RiskContrast,
        same_sign: Marginal | None,
    ) -> None:
        self.treatment, self.control, self.measure = treatment, control, measure
        self.same_sign = same_sign
        self.support = measure.support

    @cached_property
    def _nesting(self) -> _Nesting:
        arms = np.array([self.treatment.estimate(), self.control.estimate()])
        (low1, mid1, high1), (low0, mid0, high0) = self.measure.link(arms).tolist()
        # Each arm's distances to its own limits, added in quadrature, nearly give the contrast's.
        shape = (
            mid1 - mid0,
            math.hypot(mid1 - low1, high0 - mid0) / Z95,
            math.hypot(high1 - mid1, mid0 - low0) / Z95,
        )
        if high0 - low0 <= high1 - low1:
            return _Nesting(self.control, self.treatment, 1.0, *shape)
        return _Nesting(self.treatment, self.control, -1.0, *shape)

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        nesting, scores = self._nesting, special.ndtri(p)
        start = nesting.centre + scores * np.where(scores < 0, nesting.reach_down, nesting.reach_up)
        low, high = self.support
        start = np.minimum(np.maximum(start, low * (1 - 1e-12)), high * (1 - 1e-12))
        return start, max(nesting.reach_down, nesting.reach_up, 1e-300)

    def expected_excess(self, sign: int) -> float:
        """E[max(sign × contrast, 0)]: the chance that a value lies between the arms, integrated."""
        higher, lower = (self.treatment, self.control)[::sign]

        def integrand(rows: Ints, v: Floats) -> Floats:
            between = lower.log_prob_below(v) + higher.log_prob_above(v)
            return (between + self.measure.log_link_slope(v))[None]

        limits = np.array([higher.interval(), lower.interval()])
        precisions = (2 * Z95 / np.diff(limits).ravel()) ** 2
        centre = np.average(limits.mean(axis=1), weights=precisions, keepdims=True)
        width = precisions.sum(keepdims=True) ** -0.5
        with np.errstate(all="ignore"):
            return math.exp(log_integrals(integrand, centre, width, strict=False).item())

    def log_sides(self, x: float) -> tuple[float, float]:
        if x == 0 and self.same_sign is not None:
            return self.same_sign.log_sides(0.0)
        return super().log_sides(x)

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        return self.log_tail_and_density(x, upper)[0]

    def log_density(self, x: Floats) -> Floats:
        # Not strict: with both densities infinite at 0, so is this one, and no rule converges.
        return self._integrate(x, None)[0][0]

    def log_tail_and_density(self, x: Floats, upper: Bools) -> tuple[Floats, Floats]:
        inner_above = upper if self._nesting.sign > 0 else ~upper
        (log_tail, log_density), path = self._integrate(x, inner_above)
        # Outer risks that the contour never reaches lie wholly on one side of it.
        edge, outer = path.end(~inner_above), self._nesting.outer
        if (cut := np.isfinite(edge)).any():
            # Past an arm's interval, its tail is less than its density times that interval.
            low, _, high = outer.estimate()
            is_far = np.where(inner_above, edge < low, edge > high)
            cut &= ~(is_far & (outer.log_density(edge) + math.log(high - low) < log_tail - 40))
        if cut.any():
            beyond = outer.log_tail(edge[cut], ~inner_above[cut])
            log_tail[cut] = np.logaddexp(log_tail[cut], beyond)
        return log_tail, log_density

    def _integrate(self, x: Floats, inner_above: Bools | None) -> tuple[Floats, _Contour]:
        """The tail, if a side is given, stacked on the density; and the outer arm's path."""
        nesting = self._nesting
        outer, inner = nesting.outer, nesting.inner
        outer_path = _Contour.of(self.measure, -nesting.sign * x)
        inner_path = _Contour.of(self.measure, nesting.sign * x)

        def integrands(rows: Ints, v: Floats) -> Floats:
            outer_odds, log_slope = outer_path.at(rows, v)
            inner_odds, _ = inner_path.at(rows, v)
            weight = outer.log_density(outer_odds) + log_slope
            height = inner.log_density(inner_odds)
            density = height - self.measure.log_link_slope(inner_odds)
            if inner_above is None:
                return (weight + density)[None]
            counts = weight > (weight + height).max(axis=1, keepdims=True) - NEGLIGIBLE
            sides = np.repeat(inner_above[rows], counts.sum(axis=1))
            tail = np.full(v.shape, -np.inf)
            tail[counts] = inner.log_tail(inner_odds[counts], sides)
            return np.array([tail, density]) + weight

        low, median, high = outer.estimate()
        centre, width = outer_path.locate(median, min(median - low, high - median) / Z95)
        # A beta's tail rates are its shapes; a grid's are infinite, and say nothing of its skew.
        is_plain = MANY_EVENTS < min(*outer.tail_rates, *inner.tail_rates) < math.inf
        spacing = GENERAL if x.size > 3 else NEARLY_NORMAL if is_plain else THOROUGH
        strict = inner_above is not None
        return log_integrals(integrands, centre, width, strict=strict, spacing=spacing), outer_path
