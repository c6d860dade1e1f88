"""A two-arm study's baseline m, the mean of its arms' log odds: its prior, and its integral."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from scipy.special import logit

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import PriorError
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.core.measures import RiskContrast
from likelier.core.priors import DEFAULT_BASELINE, Normal, Prior, log_odds_prior
from likelier.core.spelling import mention
from likelier.inference.likelihood import Binomials
from likelier.inference.newton import find_scalar_modes
from likelier.inference.quadrature.gauss_hermite import checked_rules, log_concave_rules

_PULL = 0.07  # the slope of the default prior's log density where no events leave the mode


def baseline_prior(
    value: Prior | str | None, measure: RiskContrast, treatment: Binomials, control: Binomials
) -> Prior:
    """Read from the option, and checked against these counts."""
    prior = log_odds_prior(DEFAULT_BASELINE if value is None else value, "prior_baseline")
    if np.isfinite(prior.support).any():
        raise PriorError(
            f"{mention('prior_baseline')}: {prior} rules out some log odds; use one without "
            "bounds, like normal(0, 10), or a beta for the risk"
        )
    counts = np.array([(arm.events, arm.n - arm.events) for arm in (treatment, control)])
    alone = counts[:, list(measure.one_risk_can_reach)]
    if not prior.proper and not (counts.sum(axis=0).all() and alone.all()):
        where = "a study" if alone.all() else "an arm"
        raise PriorError(
            f"{mention('prior_baseline')}: a flat prior has no posterior with {where} in which "
            "nobody, or everybody, had the event; use a proper one, like normal(0, 10)"
        )
    return prior


@dataclass(frozen=True)
class Baseline:
    """The joint log density of each study's counts and its baseline m, at the effects `y`.

    `y` is on the measure's unbounded scale. The binomial coefficients are left out.
    """

    measure: RiskContrast
    treatment: Binomials
    control: Binomials
    prior: Prior
    shift: float
    y: Floats = field(default_factory=lambda: np.zeros(1))
    bend: ClassVar[float] = 1.0

    @property
    def totals(self) -> tuple[Floats, Floats]:
        """The events and the non-events in both arms together."""
        events = self.treatment.events + self.control.events
        return events, self.treatment.n + self.control.n - events

    def at(self, study: Ints, y: Floats) -> Self:
        arms = self.treatment.take(study), self.control.take(study)
        return type(self)(self.measure, *arms, self.prior, self.shift, y)

    def take(self, index: Ints) -> Self:
        return self.at(index, self.y[index])

    def half_log_odds_ratio(self, m: Floats) -> Floats:
        return self.measure.half_log_odds_ratio(m + self.shift, self.y)

    def value(self, m: Floats) -> Floats:
        return self.log_joint(m, self.half_log_odds_ratio(m))

    def log_joint(self, m: Floats, h: Floats) -> Floats:
        return self.treatment.value(m + h) + self.control.value(m - h) + self._log_prior(m)

    def derivatives(self, m: Floats) -> tuple[Floats, Floats, Floats]:
        h = self.measure.expand(m + self.shift, self.y)
        (s1, i1), (s0, i0), (slope, precision) = self._slopes(m, h.h)
        expected = i1 * (1 + h.m) ** 2 + i0 * (1 - h.m) ** 2
        # Where the log density is convex, Fisher scoring still steps the right way.
        information = np.maximum(expected - (s1 - s0) * h.mm, expected / 4)
        slope = slope + s1 * (1 + h.m) + s0 * (1 - h.m)
        return self.log_joint(m, h.h), slope, information + np.maximum(precision, 1e-4)

    def modes(self) -> tuple[Floats, Floats]:
        """The most probable baselines, and the sds of Laplace's approximation there."""
        return find_scalar_modes(self, self._rough_modes())

    def _rough_modes(self) -> Floats:
        """From the most probable risks with this ratio (Miettinen and Nurminen 1985).

        Half a patient is added to each cell. A risk difference's would take a cubic, so there each
        arm's log odds are taken as normal.
        """
        if self.measure.key != "rr" or self.shift:
            (x1, v1), (x0, v0) = self.treatment.rough_logit(), self.control.rough_logit()
            h = self.half_log_odds_ratio((x1 + x0) / 2)
            return ((x1 - h) * v0 + (x0 + h) * v1) / (v1 + v0)
        (r1, n1), (r0, n0) = ((a.events + 0.5, a.n + 1) for a in (self.treatment, self.control))
        share1, share0 = np.exp(np.clip([self.y, -self.y], -600, 0))
        b = share1 * (n1 + r0) + share0 * (n0 + r1)
        root = np.sqrt(np.maximum(b * b - 4 * share1 * share0 * (n1 + n0) * (r1 + r0), 0))
        higher = np.minimum(2 * (r1 + r0) / (b + root), 1 - 1e-12)
        return (logit(share1 * higher) + logit(share0 * higher)) / 2

    def integrate(self, level: int) -> Floats:
        """The log integral over m, with its first two derivatives in y: shaped (3, batch).

        They are taken along the ridge m = m₀ + c·y, with the c that moves the arms' log odds least.
        At fixed m, two terms of the size of the larger arm would have to cancel.
        """
        result = np.empty((3, self.y.size))
        for rule in checked_rules(self, *self.modes(), level):
            part, m = rule.integrands, rule.nodes
            h = self.measure.expand(m + self.shift, part.y)
            (s1, i1), (s0, i0), (slope, precision) = part._slopes(m, h.h)
            pull1, pull0 = i1 * (1 + h.m), i0 * (1 - h.m)
            stiffness = rule.mean(pull1 * (1 + h.m) + pull0 * (1 - h.m))
            c = rule.mean((pull0 - pull1) * h.y) / (stiffness + 1)
            along, gap = h.y + c * h.m, s1 - s0
            score = c * (s1 + s0 + slope) + gap * along
            curvature = gap * (h.yy + c * (2 * h.my + c * h.mm)) - c * c * precision
            curvature -= i1 * (c + along) ** 2 + i0 * (c - along) ** 2
            first = rule.mean(score)
            second = rule.mean(curvature + (score - first) ** 2)
            result[:, rule.index] = rule.log_integral, first, second
        return result

    def _slopes(self, m: Floats, h: Floats) -> tuple[tuple[Floats, Floats], ...]:
        """Score and information of the treatment arm, the control arm and the prior."""
        return self.treatment.slopes(m + h), self.control.slopes(m - h), self._prior_slopes(m)

    def _log_prior(self, m: Floats) -> Floats:
        if isinstance(prior := self.prior, Normal):
            height = -math.log(prior.sd) - HALF_LOG_TWO_PI
            return height - 0.5 * prior.sd**-2 * (m - prior.mean) ** 2
        return prior.logpdf(m)

    def _prior_slopes(self, m: Floats) -> tuple[Floats, Floats]:
        if isinstance(prior := self.prior, Normal):
            return (prior.mean - m) * prior.sd**-2, np.array(prior.sd**-2.0)
        step = 1e-3  # balances the error of central differences against rounding
        below, at, above = prior.logpdf(np.add.outer(np.array([-step, 0, step]), m))
        return (above - below) / (2 * step), (2 * at - above - below) / step**2


class OddsRatioBaseline(Baseline):
    """The same when h = y/2, which is log-concave in m and needs half of the arithmetic."""

    def half_log_odds_ratio(self, m: Floats) -> Floats:
        return self.y / 2

    def derivatives(self, m: Floats) -> tuple[Floats, Floats, Floats]:
        (s1, i1), (s0, i0), (slope, precision) = self._slopes(m, self.y / 2)
        return self.value(m), s1 + s0 + slope, i1 + i0 + np.maximum(precision, 1e-4)

    def _rough_modes(self) -> Floats:
        """Where the expected events add up to those seen: a quadratic in exp(m) (Cornfield 1956).

        A little is added to the events and the non-events, for the pull of a vague prior.
        """
        (events, others), n1, n0 = self.totals, self.treatment.n, self.control.n
        events, others = events + _PULL, others + _PULL
        half = np.minimum(np.abs(self.y) / 2, 300)
        # In the arm with the higher risk, these many would be left without an event.
        spare = np.where(self.y > 0, n1, n0) + _PULL - events
        b = spare * np.exp(half) + (others - events - spare) * np.exp(-half)
        root = np.abs(b) + np.sqrt(b * b + 4 * events * others)
        return np.log(np.where(b > 0, 2 * events / root, root / (2 * others)))

    def integrate(self, level: int) -> Floats:
        result = np.empty((3, self.y.size))
        # No normal density tames this integrand, so it needs finer rules than those over y.
        for rule in log_concave_rules(self, *self.modes(), level + 2):
            part = rule.integrands
            (s1, i1), (s0, i0), (slope, precision) = part._slopes(rule.nodes, part.y / 2)
            mean1, mean0 = rule.mean(i1), rule.mean(i0)
            share = (mean0 + 1e-3) / (mean1 + mean0 + 2e-3)  # c + 1/2
            score = share * s1 - (1 - share) * s0 + (share - 0.5) * slope
            first = rule.mean(score)
            second = rule.mean((score - first) ** 2 - (share - 0.5) ** 2 * precision)
            second -= share**2 * mean1 + (1 - share) ** 2 * mean0
            result[:, rule.index] = rule.log_integral, first, second
        return result
