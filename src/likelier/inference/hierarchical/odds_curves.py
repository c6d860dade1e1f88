"""Two-arm studies as curves in their log odds ratio δ, with the baseline integrated out.

The arms have logits m + δ/2 and m - δ/2. The integral over m is done once, at a few dozen values
of δ per study; between them the curve is the quintic that matches its value and two derivatives.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.priors import Normal, Prior
from likelier.inference.hierarchical.curves import Binomials, LogitCurves
from likelier.inference.hierarchical.peaks import find_modes, rules

# Knots lie at ±_NEAR·(exp(i·step) - 1) from the study's estimate, out to about 40 at first.
_NEAR = 1.0
_STEP = 0.21
_KNOTS = 18
_BATCH = 4096


@dataclass(frozen=True)
class Baseline:
    """The joint log density of a study's counts and its baseline m, at a given δ."""

    treatment: Binomials
    control: Binomials
    half_effect: Floats
    prior: Prior
    bend: ClassVar[float] = 1.0
    narrow: ClassVar[float] = 0.45

    def take(self, index: Ints) -> "Baseline":
        arms = self.treatment.take(index), self.control.take(index)
        return Baseline(*arms, self.half_effect[index], self.prior)

    def value(self, m: Floats) -> Floats:
        treated = self.treatment.value(m + self.half_effect)
        return treated + self.control.value(m - self.half_effect) + self.prior.logpdf(m)

    def derivatives(self, m: Floats) -> tuple[Floats, Floats, Floats]:
        (s1, i1), (s0, i0), (slope, precision) = self.slopes(m)
        return self.value(m), s1 + s0 + slope, i1 + i0 + np.maximum(precision, 1e-4)

    def slopes(self, m: Floats) -> tuple[tuple[Floats, Floats], ...]:
        """Score and information of the treatment arm, the control arm and the prior."""
        return (
            self.treatment.slopes(m + self.half_effect),
            self.control.slopes(m - self.half_effect),
            self._prior_slopes(m),
        )

    def _prior_slopes(self, m: Floats) -> tuple[Floats, Floats]:
        if isinstance(prior := self.prior, Normal):
            return (prior.mean - m) * prior.sd**-2, np.array(prior.sd**-2.0)
        h = 1e-3
        below, at, above = prior.logpdf(np.add.outer(np.array([-h, 0, h]), m))
        return (above - below) / (2 * h), (2 * at - above - below) / h**2

    def rough_mode(self) -> Floats:
        (x1, v1), (x0, v0) = self.treatment.rough_logit(), self.control.rough_logit()
        return ((x1 - self.half_effect) * v0 + (x0 + self.half_effect) * v1) / (v1 + v0)

    def integrate(self, level: int) -> Floats:
        """The log integral over m, with its first two derivatives in δ: shaped (3, batch)."""
        result = np.empty((3, self.half_effect.size))
        # No normal density tames this integrand, so it needs finer rules than those over δ.
        for rule in rules(self, *find_modes(self, self.rough_mode()), level + 2):
            (s1, i1), (s0, i0), (slope, precision) = rule.peaks.slopes(rule.nodes)
            mean1, mean0 = (rule.weights * i1).sum(axis=0), (rule.weights * i0).sum(axis=0)
            # Differentiate along the ridge, moving mostly the arm that is less sure of its logit.
            # At fixed m, two terms of the size of the larger arm would have to cancel.
            share = (mean0 + 1e-3) / (mean1 + mean0 + 2e-3)
            score = share * s1 - (1 - share) * s0 + (share - 0.5) * slope
            first = (rule.weights * score).sum(axis=0)
            second = (rule.weights * ((score - first) ** 2 - (share - 0.5) ** 2 * precision)).sum(0)
            second -= share**2 * mean1 + (1 - share) ** 2 * mean0
            result[:, rule.index] = rule.log_integral, first, second
        return result


@dataclass(frozen=True, eq=False)
class OddsRatioCurves(LogitCurves):
    """The exact binomial likelihood of each study's log odds ratio."""

    treatment: Binomials
    control: Binomials
    prior_baseline: Prior
    origins: Floats  # of each piece, from the estimate
    coefficients: Floats  # (power, study × piece)

    @classmethod
    def of(cls, treatment: Binomials, control: Binomials, prior_baseline: Prior) -> Self:
        (x1, v1), (x0, v0) = treatment.rough_logit(), control.rough_logit()
        empty = np.empty(0)
        curves = cls(x1 - x0, np.sqrt(v1 + v0), 0, treatment, control, prior_baseline, empty, empty)
        return curves._tabulated()

    def refined(self) -> Self:
        return super().refined()._tabulated()

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        piece, x = self._locate(study, value)
        total = self.coefficients[5].take(piece)
        for row in self.coefficients[4::-1]:
            total *= x
            total += row.take(piece)
        return total

    def derivatives(self, study: Ints, value: Floats) -> tuple[Floats, Floats, Floats]:
        piece, x = self._locate(study, value)
        c0, c1, c2, c3, c4, c5 = self.coefficients.take(piece, axis=1)
        return (
            c0 + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * c5)))),
            c1 + x * (2 * c2 + x * (3 * c3 + x * (4 * c4 + x * 5 * c5))),
            -2 * c2 - x * (6 * c3 + x * (12 * c4 + x * 20 * c5)),
        )

    def finer_log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """Also corrects the table's own error, where the study's true value is likeliest to be."""
        study, mean, spread = np.broadcast_arrays(study, mean, spread)
        value = mean + self._shrinkage(study, mean, spread)
        exact = self._integrate(study.ravel(), value.ravel(), self.level + 1)[0]
        table_error = self.log_likelihood(study, value) - exact.reshape(value.shape)
        return super().finer_log_marginal(study, mean, spread) - table_error

    def _locate(self, study: Ints, value: Floats) -> tuple[Ints, Floats]:
        offset = value - self.estimate[study]
        knots = self.origins.size // 2 - 1
        position = np.log(1 + np.abs(offset) * (1 / _NEAR))
        position *= 2**self.level / _STEP
        np.copysign(np.minimum(position, knots + 0.5, out=position), offset, out=position)
        position += knots + 1
        piece = position.astype(np.int64)
        offset -= self.origins.take(piece)
        piece += study * self.origins.size
        return piece, offset

    def _integrate(self, study: Ints, effect: Floats, level: int) -> Floats:
        pairs = Baseline(
            self.treatment.take(study), self.control.take(study), effect / 2, self.prior_baseline
        )
        batches = np.array_split(np.arange(study.size), -(-study.size // _BATCH))
        result = np.hstack([pairs.take(batch).integrate(level) for batch in batches])
        result[0] += (self.treatment.log_coefficient() + self.control.log_coefficient())[study]
        return result

    def _tabulated(self) -> Self:
        count = (_KNOTS + 3 * self.level) * 2**self.level
        steps = np.arange(-count, count + 1) * (_STEP / 2**self.level)
        knots = np.copysign(_NEAR * np.expm1(np.abs(steps)), steps)
        study = np.repeat(np.arange(len(self)), knots.size)
        table = self._integrate(study, (self.estimate[:, None] + knots).ravel(), self.level)
        coefficients = _quintics(knots, table.reshape(3, len(self), knots.size))
        origins = np.concatenate([knots[:1], knots])
        return replace(self, origins=origins, coefficients=coefficients.reshape(6, -1))


def _quintics(knots: Floats, table: Floats) -> Floats:
    """Hermite pieces, each about its left knot, with a concave parabola beyond either end."""
    value, slope, half = table[0], table[1], table[2] / 2
    h = np.diff(knots)
    miss0 = (np.diff(value) - h * (slope[:, :-1] + h * half[:, :-1])) / h**3
    miss1 = (np.diff(slope) - 2 * h * half[:, :-1]) / h**2
    miss2 = np.diff(half) / h
    pieces = np.zeros((6, value.shape[0], knots.size + 1))
    pieces[:3, :, 1:] = value, slope, half
    pieces[:3, :, 0] = pieces[:3, :, 1]
    pieces[2][:, [0, -1]] = np.minimum(pieces[2][:, [0, -1]], 0)
    pieces[3, :, 1:-1] = 10 * miss0 - 4 * miss1 + miss2
    pieces[4, :, 1:-1] = (-15 * miss0 + 7 * miss1 - 2 * miss2) / h
    pieces[5, :, 1:-1] = (6 * miss0 - 3 * miss1 + miss2) / h**2
    return pieces
