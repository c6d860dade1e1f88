"""A regression's rows, its posterior draws from any method, and the risks that they imply."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.measures import RISK_RATIO
from likelier.inference.glm.risk_ratio import LEAST_QUICK, linear_parts, quick_risks
from likelier.inference.importance import systematic_resample
from likelier.inference.likelihood import TILE, blocks
from likelier.inference.mixed.model import normal_effects

# An average over more rows than this is taken exactly in its linear part only.
EXACT_ROWS = 2_000
# Draws whose average is taken over every row, to remove the bias of the rest.
CORRECTING_DRAWS = 64
# Single precision overflows at exp(88).
MAX_QUICK_LOGIT = 80
# Beyond this, a copy of the rows is worth avoiding.
MANY_ROWS = 10_000


@dataclass(frozen=True)
class Membership:
    """Rows in one grouping: the group of each, and the columns whose effects vary by group."""

    codes: Ints
    z: Floats
    groups: int
    correlated: bool

    @property
    def concentration(self) -> float | None:
        """Of the LKJ prior, under which every matrix of correlations is equally likely."""
        return 1.0 if self.correlated and self.z.shape[1] > 1 else None

    def of_rows(self, rows: Ints | slice) -> "Membership":
        return Membership(self.codes[rows], self.z[rows], self.groups, self.correlated)


@dataclass(frozen=True)
class DesignRows:
    """Encoded rows: all that their logits depend on. Any `effect` columns give a log risk ratio."""

    x: Floats
    offset: Floats
    memberships: tuple[Membership, ...]
    effect: Bools | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Ints | slice) -> "DesignRows":
        memberships = tuple(membership.of_rows(rows) for membership in self.memberships)
        return DesignRows(self.x[rows], self.offset[rows], memberships, self.effect)

    def kinds(self, *also: Floats) -> tuple[Ints, Ints]:
        """The first row of each kind, and the kind of each row; `also` are more columns to match.

        Sorting by a projection brings equal rows together, and only rows found equal are joined.
        Many rows with few repeats are all left apart, which saves a copy of the data.
        """
        groups = [column for m in self.memberships for column in (m.codes, *m.z.T)]
        columns, key = [*self.x.T, self.offset, *groups, *also], np.zeros(len(self))
        for k, values in enumerate(columns):
            key += np.sqrt(k + np.pi) * values  # irrational, so that unequal rows seldom tie
        if len(self) > MANY_ROWS and np.count_nonzero(np.diff(np.sort(key))) > 0.9 * len(self):
            return np.arange(len(self)), np.arange(len(self))
        order, kind = np.argsort(key), np.empty(len(self), int)
        new = np.arange(len(self)) == 0
        for values in columns:
            new[1:] |= np.diff(values[order]) != 0
        kind[order] = np.cumsum(new) - 1
        return order[new], kind

    def merged(self, *counts: Floats) -> tuple["DesignRows", list[Floats]]:
        """One row of each kind, with the counts added up."""
        first, kind = self.kinds()
        if (first[1:] > first[:-1]).all() and len(first) == len(self):
            return self, list(counts)
        return self[first], [np.bincount(kind, count).astype(float) for count in counts]


@dataclass(frozen=True)
class GroupDraws:
    """One grouping, on standardised columns, with draws on the last axis.

    `effects` is (effect, group, draw). Its last group is a new one, drawn from the population.
    """

    effects: Floats
    sds: Floats
    correlations: Floats

    @classmethod
    def with_new(
        cls, known: Iterable[Floats], sds: Floats, correlations: Floats, rng: np.random.Generator
    ) -> "GroupDraws":
        new = normal_effects(sds, correlations, rng)
        effects = [np.vstack(both) for both in zip(known, new, strict=True)]
        return cls(np.array(effects), sds, correlations)


@dataclass(frozen=True)
class RegressionDraws:
    """Standardised coefficients shaped (coefficient, draw); chains lie end to end.

    `chains` is 0 for independent draws, which have `weights` that sum to 1.
    """

    coefficients: Floats
    weights: Floats
    chains: int = 0
    groups: tuple[GroupDraws, ...] = ()

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, draws: Ints, weights: Floats) -> "RegressionDraws":
        groups = tuple(
            GroupDraws(g.effects[..., draws], g.sds[:, draws], g.correlations[:, draws])
            for g in self.groups
        )
        return RegressionDraws(self.coefficients[:, draws], weights / weights.sum(), 0, groups)

    def thinned(self, count: int) -> "RegressionDraws":
        draws = np.linspace(0, len(self) - 1, min(count, len(self))).astype(int)
        return self.take(draws, self.weights[draws])

    def resampled(self, count: int) -> "RegressionDraws":
        return self.take(systematic_resample(self.weights, count), np.ones(count))

    def mean(self) -> "RegressionDraws":
        """The posterior mean, as a sample of one."""
        weights = self.weights[:, None]
        groups = tuple(replace(g, effects=g.effects @ weights) for g in self.groups)
        return RegressionDraws(self.coefficients @ weights, np.ones(1), 0, groups)

    def logits(self, rows: DesignRows) -> Floats:
        """Shaped (row, draw). Rows that have no memberships are in an average group."""
        logits, ratios = self._linear_parts(rows)
        if ratios is not None:
            logits += RISK_RATIO.half_log_odds_ratio(logits, ratios)
        return logits

    def _linear_parts(self, rows: DesignRows) -> tuple[Floats, Floats | None]:
        """The logits; or with a risk ratio, the mean of the two arms' logits and its log."""
        if rows.effect is None:
            logits, ratios = rows.x @ self.coefficients, None
        else:
            logits, ratios = linear_parts(rows.x, rows.effect, self.coefficients)
        logits += rows.offset[:, None]
        for membership, group in zip(rows.memberships, self.groups, strict=False):
            for z, effects in zip(membership.z.T, group.effects, strict=True):
                logits += z[:, None] * effects[membership.codes]
        return logits, ratios

    def row_blocks(self, rows: int) -> Iterator[slice]:
        return blocks(rows, 4 * TILE // len(self))

    def average_risk(self, rows: DesignRows, subjects: Floats) -> Floats:
        """For each draw, the mean risk of the subjects in these rows."""
        rows, (shares,) = rows.merged(subjects / subjects.sum())
        if len(rows) <= EXACT_ROWS:
            return self._total_risk(rows, shares)
        centre = expit(self.mean().logits(rows)[:, 0])
        slopes = centre * (1 - centre)
        # The linear part is exact. What is left is small, and a sample of the rows gives it.
        picked = systematic_resample(shares, EXACT_ROWS // 2)
        some, even = rows[picked], np.full(len(picked), 1 / len(picked))
        rest = self._total_risk(some, even) - self.total_logit(some, even * slopes[picked])
        rough = self.total_logit(rows, shares * slopes) + rest
        checked = systematic_resample(self.weights, CORRECTING_DRAWS)
        exact = self.take(checked, np.ones(len(checked)))._total_risk(rows, shares)
        return np.clip(rough + (exact - rough[checked]).mean(), 1e-300, 1)

    def _total_risk(self, rows: DesignRows, weights: Floats) -> Floats:
        """In single precision, which is four times as fast, unless a risk is too small for it."""
        total = np.zeros(len(self))
        for block in self.row_blocks(len(rows)):
            logits, ratios = self._linear_parts(rows[block])
            if ratios is not None and min(logits.min(), ratios.min()) > LEAST_QUICK:
                total += weights[block] @ quick_risks(logits, ratios)
            elif ratios is None and logits.min() > -MAX_QUICK_LOGIT:
                odds = np.negative(logits, dtype=np.float32)
                np.exp(odds, out=odds)
                odds += 1
                total += weights[block] @ np.divide(1, odds, out=logits)
            else:
                total += weights[block] @ expit(self.logits(rows[block]))
        return total

    def total_logit(self, rows: DesignRows, weights: Floats) -> Floats:
        """The linear part of `weights @ logits` but for a constant, without forming the logits."""
        total = weights @ rows.x @ self.coefficients
        for membership, group in zip(rows.memberships, self.groups, strict=True):
            for z, effects in zip(membership.z.T, group.effects, strict=True):
                total += np.bincount(membership.codes, weights * z, len(effects)) @ effects
        return total
