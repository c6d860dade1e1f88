"""The exact binomial likelihood of a two-arm study's effect, with its baseline integrated out.

The arms have log odds m + h and m - h, where the effect measure gives h from the baseline m and the
effect. The integral over m is done once, at a few dozen values of the effect for each study.
Between those knots the log likelihood is the quintic Hermite spline that matches its value and two
derivatives.

For the odds ratio h is half of the effect. Everything is then log-concave and bends on the scale of
one logit, so the knots and the rules can be fixed beforehand. For the risk ratio and the risk
difference none of that holds. One risk can near 1 (or, for the difference, 0) while the other stays
put, which leaves a plateau in m; and where both can, the likelihood has a cusp at no effect. So
there the knots are placed adaptively and every integral is checked.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.core.measures import RiskContrast
from likelier.core.priors import Flat, Normal, Prior
from likelier.inference.hierarchical.baseline import Baseline, OddsRatioBaseline, baseline_prior
from likelier.inference.hierarchical.likelihoods import LogConcaveLikelihoods, StudyLikelihoods
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.likelihood import Binomials
from likelier.inference.newton import find_scalar_modes
from likelier.inference.quadrature.gauss_hermite import (
    gauss_hermite_rule,
    log_piecewise_integrals,
    ragged_ranges,
)

_BATCH = 2048  # integrals over the baseline at a time, to stay in the processor's cache
_REACH = 43.0  # of the knots from the estimate: four sds of the vaguest stock prior, normal(0, 10)
_WIDENING = 1.9  # of that reach at each level
_FURTHEST = 200.0  # by then a rising likelihood is level, and the next knot's sinh is still exact
# Each gap between knots is this much longer, in logs, than the last; a spline then follows
# log(1 + exp(x)) to about 1e-8.
_STEP = 0.21
_FIRST_STEP = 0.33  # where knots are added as needed: 1e-7 for each event, which seldom needs any
# With this many events (or non-events) the third derivative at no effect is continuous, which is
# smooth enough for every rule here.
_ENOUGH_FOR_SMOOTHNESS = 4
# The nearest knot to a cusp, in units of 1/patients. What is rounded off holds a millionth of the
# likelihood's area, the square of this.
_CUSP_GAP = 1e-3
_SPLINE_ERROR = 1e-5  # allowed near the maximum; that much again for every 5 log units below it
_NEGLIGIBLE = 2e-6  # in all the studies' log likelihood: a fiftieth of the usual tolerance
_MOST_KNOTS = 1000  # a study, on average: ten times the usual, so that noise is not chased for ever
_MOST_SPLITS = 10  # rounds, each into up to 8 parts: enough to find a wall of a billion patients


def two_arm_likelihoods(
    measure: RiskContrast,
    treatment: tuple[ArrayLike, ArrayLike],
    control: tuple[ArrayLike, ArrayLike],
    prior_baseline: Prior | str | None = None,
    shift: float = 0.0,
) -> "TwoArmLikelihoods":
    """From (events, n) in each arm, for the linear scale of `measure`.

    In a case-control sample, the measure is of the risks whose log odds are higher by `shift`.
    """
    first, second = (
        Binomials(*np.array(arm, dtype=float).reshape(2, -1)) for arm in (treatment, control)
    )
    prior = baseline_prior(prior_baseline, measure, first, second)
    if measure.key == "or":
        return OddsRatioLikelihoods.of(OddsRatioBaseline(measure, first, second, prior, shift))
    kind = RiskDifferenceLikelihoods if measure.key == "rd" else RiskContrastLikelihoods
    return kind.of(Baseline(measure, first, second, prior, shift))


@dataclass(frozen=True, eq=False)
class TwoArmLikelihoods(StudyLikelihoods):
    """A spline for each study, in the unbounded coordinate y of its effect."""

    baseline: Baseline

    @classmethod
    def of(cls, baseline: Baseline) -> Self:
        measure, shift = baseline.measure, baseline.shift
        (x1, v1), (x0, v0) = baseline.treatment.rough_logit(), baseline.control.rough_logit()
        estimate = measure.between(x1 + shift, x0 + shift)
        slope1, slope0 = (np.exp(measure.log_link_slope(x + shift)) for x in (x1, x0))
        return cls(estimate, np.sqrt(v1 * slope1**2 + v0 * slope0**2), 0, baseline)

    @property
    def prior_baseline(self) -> Prior:
        return self.baseline.prior

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        return self.spline(study, value)

    def spline(self, study: Ints, y: Floats) -> Floats:
        piece, x = self._locate(study, y)
        total = self._coefficients[5].take(piece)
        for row in self._coefficients[4::-1]:
            total *= x
            total += row.take(piece)
        return total

    def derivatives(self, study: Ints, y: Floats) -> tuple[Floats, Floats, Floats]:
        """The spline, its slope, and minus its second derivative."""
        piece, x = self._locate(study, y)
        c0, c1, c2, c3, c4, c5 = self._coefficients.take(piece, axis=1)
        return (
            c0 + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * c5)))),
            c1 + x * (2 * c2 + x * (3 * c3 + x * (4 * c4 + x * 5 * c5))),
            -2 * c2 - x * (6 * c3 + x * (12 * c4 + x * 20 * c5)),
        )

    def finer_log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        """Also corrects the spline's own error, where the study's true value is likeliest to be."""
        study, mean, spread = np.broadcast_arrays(study, mean, spread)
        y = self.baseline.measure.to_unbounded(mean + self._shrinkage(study, mean, spread))
        return super().finer_log_marginal(study, mean, spread) - self._spline_errors(study, y)

    def _spline_errors(self, study: Ints, y: Floats) -> Floats:
        exact = self._integrate(study.ravel(), y.ravel(), self.level + 1)[0].reshape(y.shape)
        return self.spline(study, y) - exact

    @property
    def _reach(self) -> Floats | float:
        """Of the knots. If one arm has only events and the other none, it has to be far."""
        treatment, control = self.baseline.treatment, self.baseline.control
        is_apart = (
            np.abs(treatment.events * control.n - control.events * treatment.n)
            == treatment.n * control.n
        )
        return np.where(is_apart, _FURTHEST, min(_REACH * _WIDENING**self.level, _FURTHEST))

    @property
    @abstractmethod
    def _coefficients(self) -> Floats:
        """Shaped (power, piece), for all the studies' pieces in a row."""

    @abstractmethod
    def _locate(self, study: Ints, y: Floats) -> tuple[Ints, Floats]:
        """The piece in which each y lies, and its distance from that piece's origin."""

    def _integrate(self, study: Ints, y: Floats, level: int) -> Floats:
        baseline = self.baseline
        batches = np.array_split(np.arange(study.size), -(-study.size // _BATCH))
        result = np.hstack([baseline.at(study[b], y[b]).integrate(level) for b in batches])
        constant = baseline.treatment.log_coefficient() + baseline.control.log_coefficient()
        result[0] += constant[study]
        return result


class OddsRatioLikelihoods(TwoArmLikelihoods, LogConcaveLikelihoods):
    """Knots lie at ±(exp(i·step) - 1) from each estimate, so a logarithm finds the piece."""

    @cached_property
    def _origins(self) -> Floats:
        """Of each piece, from the estimate. The first and last pieces have no end."""
        count = round(math.log(np.max(self._reach)) / _STEP) * 2**self.level
        steps = np.arange(-count, count + 1) * (_STEP / 2**self.level)
        knots = np.copysign(np.expm1(np.abs(steps)), steps)
        return np.concatenate([knots[:1], knots])

    @property
    def _coefficients(self) -> Floats:
        return self._spline[0]

    @cached_property
    def _spline(self) -> tuple[Floats, Floats]:
        """The coefficients, and each piece's estimated error; infinite if it has no end."""
        knots = self._origins[1:]
        study = np.repeat(np.arange(len(self)), knots.size)
        y = (self.estimate[:, None] + knots).ravel()
        found = _Knots(study, y, self._integrate(study, y, self.level))
        errors = np.full((len(self), knots.size + 1), np.inf)
        errors[:, 1:-1] = np.append(found.errors(), 0).reshape(len(self), -1)[:, :-1]
        return found.pieces()[1], errors.ravel()

    def _spline_errors(self, study: Ints, y: Floats) -> Floats:
        """Measured only if their estimates could add up to something."""
        estimates = self._spline[1].take(self._locate(study, y)[0])
        is_log_concave = isinstance(self.prior_baseline, Normal)  # as the rules over m assume
        if is_log_concave and estimates.sum(axis=0).max() < _NEGLIGIBLE:
            return estimates
        return super()._spline_errors(study, y)

    def _locate(self, study: Ints, y: Floats) -> tuple[Ints, Floats]:
        offset = y - self.estimate[study]
        count = self._origins.size // 2 - 1
        position = np.log(1 + np.abs(offset))
        position *= 2**self.level / _STEP
        np.copysign(np.minimum(position, count + 0.5, out=position), offset, out=position)
        position += count + 1
        piece = position.astype(np.int64)
        offset -= self._origins.take(piece)
        piece += study * self._origins.size
        return piece, offset


class RiskContrastLikelihoods(TwoArmLikelihoods):
    """For the risk ratio, or any other contrast that is not linear in the log odds."""

    may_have_cliffs = True

    @cached_property
    def has_cusp(self) -> Bools:
        return self.baseline.measure.fewest_outcomes(*self.baseline.totals) < _ENOUGH_FOR_SMOOTHNESS

    @property
    def unseen_error(self) -> float:
        return _SPLINE_ERROR / 8**self.level

    def even_reach(self, studies: Ints) -> float:
        bends = self._bends[studies]
        return float(bends.min() / 2 if self.has_cusp[studies].any() else np.median(bends))

    @cached_property
    def _variances(self) -> Floats:
        """Of the usual estimates of the log odds ratio."""
        return self.baseline.treatment.rough_logit()[1] + self.baseline.control.rough_logit()[1]

    @cached_property
    def _bends(self) -> Floats:
        """How far y moves for each logit that the arms part, near the estimate."""
        measure = self.baseline.measure
        slope = measure.from_unbounded(measure.to_unbounded(self.estimate))[1]
        return np.minimum(self.error / slope / np.sqrt(self._variances), 1.0)

    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        """By Gauss-Hermite where the knots show a nearly normal integrand; else piece by piece."""
        measure = self.baseline.measure
        spread = np.maximum(spread, 1e-9 * np.abs(mean))  # or no node could be told from the mean
        integrands = _InPopulation(self, study, mean, spread)
        start = measure.to_unbounded(mean + self._shrinkage(study, mean, spread))
        _, slope, precision = integrands.derivatives(start)
        step, sd = slope / precision, precision**-0.5
        mode = start + step
        needed = np.maximum(sd / 0.75**level, 2 * step * step / sd)  # the length of a piece
        is_normal = needed < self._shortest_pieces[study]
        if (part := np.flatnonzero(~is_normal)).size:
            around = mode[part] + np.array([[-4], [0], [4]]) * sd[part]
            lengths = self._lengths.take(self._locate(study[part], around)[0])
            is_normal[part] = needed[part] < lengths.min(axis=0)

        logs = np.empty(study.size)
        if (part := np.flatnonzero(is_normal)).size:
            # Two nodes more than for a logit, as its curvature can change faster.
            logs[part] = gauss_hermite_rule(integrands, part, mode, sd, level + 2 / 3).log_integral
        if (part := np.flatnonzero(~is_normal)).size:
            rest, pieces = integrands.take(part), partial(self._pieces_between, study[part])
            modes = find_scalar_modes(rest, start[part])
            logs[part] = log_piecewise_integrals(rest, *modes, level, pieces)
        return logs - np.log(spread) - HALF_LOG_TWO_PI - self.log_share_inside(mean, spread)

    @cached_property
    def _knots(self) -> "_Knots":
        """Split each piece whose estimated error is too large, until none is."""
        patients = np.maximum(self.baseline.treatment.n, self.baseline.control.n) + 1
        shortest = _CUSP_GAP / patients / 4**self.level
        study, y = self._first_knots(shortest)
        knots = _Knots(study, y, self._integrate(study, y, self.level))
        for _ in range(_MOST_SPLITS):
            allowed = self.unseen_error * (1 + knots.depths() / 5)
            lengths = np.diff(knots.y)
            excess = (knots.errors() / allowed) ** (1 / 6)
            # Twice as many parts as seem needed, since a further round costs more than they do.
            parts = np.where(excess > 1, np.minimum(np.ceil(2 * excess), 8), 1)
            added = np.where(lengths > 2.5 * shortest[knots.study[1:]], parts - 1, 0).clip(min=0)
            piece, rank = ragged_ranges(added.astype(int))
            if not piece.size or knots.y.size > _MOST_KNOTS * len(self):
                break
            study = knots.study[piece]
            y = knots.y[piece] + lengths[piece] * (rank + 1) / parts[piece]
            knots = knots.inserted(
                piece + 1, _Knots(study, y, self._integrate(study, y, self.level))
            )
        return knots

    def _first_knots(self, shortest: Floats) -> tuple[Ints, Floats]:
        """Ever further apart, away from the estimate or from a cusp, which none may lie on."""
        estimate, cusp = self.baseline.measure.to_unbounded(self.estimate), self.has_cusp
        centre = np.where(cusp, 0.0, estimate)
        scale = np.where(cusp, 2 * shortest / _FIRST_STEP, self._bends)
        count = np.ceil(np.arcsinh(self._reach / scale) / _FIRST_STEP).astype(int)
        study, rank = ragged_ranges(2 * count)
        t = (rank - count[study] + 0.5) * _FIRST_STEP
        return study, centre[study] + scale[study] * np.sinh(t)

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats]:
        return self._knots.pieces()

    @property
    def _coefficients(self) -> Floats:
        return self._pieces[1]

    @cached_property
    def _keys(self) -> Floats:
        return _search_key(self._knots.study, self._knots.y)

    def _locate(self, study: Ints, y: Floats) -> tuple[Ints, Floats]:
        # Each study has one piece more than it has knots.
        piece = self._keys.searchsorted(_search_key(study, y)) + study
        return piece, y - self._pieces[0].take(piece)

    @cached_property
    def _lengths(self) -> Floats:
        """Of each piece; the two without an end count as having none."""
        return np.maximum(np.diff(self._pieces[0], append=-np.inf), 0)

    @cached_property
    def _shortest_pieces(self) -> Floats:
        study, y, _ = self._knots
        lengths = np.where(np.diff(study) == 0, np.diff(y), np.inf)
        return np.minimum.reduceat(lengths, np.flatnonzero(np.diff(study, prepend=-1)))

    def _pieces_between(
        self, study: Ints, lower: Floats, upper: Floats
    ) -> tuple[Ints, Floats, Floats]:
        first, last = self._locate(study, np.array([lower, upper]))[0]
        owner, rank = ragged_ranges(last - first + 1)
        piece, origins = first[owner] + rank, self._pieces[0]
        left = np.where(rank == 0, lower[owner], origins[piece])
        right = np.where(piece == last[owner], upper[owner], origins.take(piece + 1, mode="clip"))
        return owner, left, np.maximum(left, right)


class RiskDifferenceLikelihoods(RiskContrastLikelihoods):
    """The studies' risk differences are normal, truncated to lie between -1 and 1."""

    scale = Unconstrained(Flat(), -1.0, 1.0)
    _reach = _REACH  # no difference further out can be told from -1 or 1

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        # A regression can ask about an impossible difference. A cliff turns Newton's method back.
        cliff = 1e6 * np.maximum(np.abs(value) - 1, 0)
        return self.spline(study, self.baseline.measure.to_unbounded(value)) - cliff


@dataclass(frozen=True)
class _InPopulation:
    """A study's likelihood times the normal kernel of its effect, as a density in y."""

    likelihoods: RiskContrastLikelihoods
    study: Ints
    mean: Floats
    spread: Floats
    bend: ClassVar[float] = 1.0

    def take(self, index: Ints) -> Self:
        return type(self)(self.likelihoods, self.study[index], self.mean[index], self.spread[index])

    def value(self, y: Floats) -> Floats:
        effect, slope, _ = self.likelihoods.baseline.measure.from_unbounded(y)
        z = (effect - self.mean) / self.spread
        return self.likelihoods.spline(self.study, y) - z * z / 2 + np.log(slope)

    def derivatives(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        value, score, information = self.likelihoods.derivatives(self.study, y)
        effect, slope, turn = self.likelihoods.baseline.measure.from_unbounded(y)
        z, dz = (effect - self.mean) / self.spread, slope / self.spread
        information = np.maximum(information, 0) + dz * dz + np.maximum(z * dz * turn, 0)
        return value - z * z / 2 + np.log(slope), score - z * dz + turn, information + 1e-4


class _Knots(NamedTuple):
    """In order of study and then of y. `table` has the log likelihood and its two derivatives."""

    study: Ints
    y: Floats
    table: Floats

    def inserted(self, before: Ints, new: "_Knots") -> "_Knots":
        return _Knots(*(np.insert(a, before, b, axis=-1) for a, b in zip(self, new, strict=True)))

    def pieces(self) -> tuple[Floats, Floats]:
        """Origins, and coefficients (power, piece).

        Beyond a study's end knots it goes on as a concave parabola; or if rising, stays level.
        """
        is_first, is_last = np.diff(self.study, prepend=-1) > 0, np.diff(self.study, append=-1) != 0
        value, slope, second = self.table
        is_level = np.where(is_first, slope < 0, is_last & (slope > 0))
        slope, second = np.where(is_level, 0.0, (slope, second))
        higher = self._replace(table=np.array([value, slope, second]))._higher_terms()
        pieces = np.zeros((7, value.size))
        pieces[:4] = self.y, value, slope, second / 2
        before = pieces[:, is_first]
        before[3], pieces[3, is_last] = np.minimum(before[3], 0), np.minimum(pieces[3, is_last], 0)
        pieces[4:, :-1] = higher
        pieces = np.insert(pieces, np.flatnonzero(is_first), before, axis=1)
        return pieces[0], pieces[1:]

    def errors(self) -> Floats:
        """Of the quintic from each knot to the next; 0 from one study to the next.

        With a sixth derivative f, a piece of length h is out by up to f·h⁶/46080, and its third
        derivative by ±f·h³/120 at its ends. So the jump in that at a knot measures f.
        """
        (c3, c4, c5), h = self._higher_terms(), np.abs(np.diff(self.y))
        is_piece = np.diff(self.study) == 0
        at_end = 6 * c3 + h * (24 * c4 + h * 60 * c5)
        sixth = 120 * np.abs(6 * c3[1:] - at_end[:-1]) / (h[1:] ** 3 + h[:-1] ** 3)
        sixth = np.concatenate([[0], sixth * (is_piece[1:] & is_piece[:-1]), [0]])
        return np.asarray(np.maximum(sixth[1:], sixth[:-1]) * h**6 / 46080)

    def depths(self) -> Floats:
        """How far the higher end of each piece lies below its study's highest knot."""
        value = self.table[0]
        highest = np.maximum.reduceat(value, np.flatnonzero(np.diff(self.study, prepend=-1)))
        depth = highest[self.study] - value
        return np.minimum(depth[1:], depth[:-1])

    def _higher_terms(self) -> Floats:
        """The coefficients of x³ to x⁵ that take each knot's parabola to the next knot."""
        value, slope, half = self.table[0], self.table[1], self.table[2] / 2
        h = np.diff(self.y)
        miss0 = (np.diff(value) - h * (slope[:-1] + h * half[:-1])) / h**3
        miss1 = (np.diff(slope) - 2 * h * half[:-1]) / h**2
        miss2 = np.diff(half) / h
        terms = (
            10 * miss0 - 4 * miss1 + miss2,
            (-15 * miss0 + 7 * miss1 - 2 * miss2) / h,
            (6 * miss0 - 3 * miss1 + miss2) / h**2,
        )
        return np.where(np.diff(self.study) == 0, terms, 0.0)


def _search_key(study: Ints, y: Floats) -> Floats:
    """One increasing number for both. The square root keeps the digits of a y near a cusp."""
    return 64.0 * study + np.copysign(np.sqrt(np.minimum(np.abs(y), 1000)), y)
