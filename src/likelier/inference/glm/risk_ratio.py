"""The likelihood of a regression whose treatment multiplies the risk.

The covariates give m, the mean of the log odds that a subject would have in the two arms, and the
treatment's columns give the log risk ratio. Any values of the two make valid risks (Richardson,
Robins and Wang, JASA 2017), so there is no boundary, as there is in a log-binomial model.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.measures import RISK_RATIO
from likelier.inference.likelihood import TILE, LogisticLikelihood, blocks, softplus
from likelier.inference.newton import Expansion

LEAST_QUICK = -25  # so that exp(-2m - y) is within single precision


def linear_parts(x: Floats, effect: Bools, coefficients: Floats) -> tuple[Floats, Floats]:
    """Each row's m, and its log risk ratio against the other arm: just one, if all share it."""
    arms = x[:, effect]
    arms = arms[:1] if (arms == arms[:1]).all() else arms
    return x[:, ~effect] @ coefficients[~effect], arms @ coefficients[effect]


def quick_risks(m: Floats, y: Floats) -> Floats:
    """The risks in single precision, as roots of a quadratic. Both must exceed LEAST_QUICK."""
    inverse = np.exp(np.negative(y, dtype=np.float32))
    root = np.multiply(m, -2, dtype=np.float32)
    np.exp(root, out=root)
    root *= 4 * inverse
    root += np.square(1 - inverse)
    np.sqrt(root, out=root)
    root += 1 + inverse
    return np.divide(2, root, out=root)


@dataclass(frozen=True)
class RiskRatioLikelihood(LogisticLikelihood):
    """The `effect` columns of x give a row's log risk ratio against the arm that it is not in."""

    effect: Bools = field(kw_only=True)

    @property
    def has_full_arm(self) -> bool:
        """Whether everyone in an arm has the event, which leaves m no upper limit."""
        signs = np.sign(self.x[self.events < self.trials][:, self.effect][:, :1])
        return len(np.unique(signs)) == 1

    def of_columns(self, columns: Ints) -> Self:
        return replace(super().of_columns(columns), effect=self.effect[columns])

    def of_rows(self, rows: Ints | slice) -> "RiskRatioLikelihood":
        taken = self.x[rows], self.offset[rows], self.events[rows], self.trials[rows]
        return RiskRatioLikelihood(*taken, effect=self.effect)

    def expand(self, point: Floats) -> Expansion:
        """With Fisher's information, which unlike the observed one is never negative."""
        m, y = linear_parts(self.x, self.effect, point)
        bend = RISK_RATIO.expand(m + self.offset, y)
        values, scores, weights = self.counts.derivatives(m + self.offset + bend.h)
        slopes = self.x * np.where(self.effect, bend.y[:, None], 1 + bend.m[:, None])
        value = self.constant + float(values.sum())
        return Expansion(value, scores @ slopes, (slopes.T * weights) @ slopes)

    def smoothed(self, centre: Floats, root: Floats) -> Expansion:
        """By the unscented transform: at two points along each axis of the normal."""
        steps = np.sqrt(len(centre)) * np.vstack([root.T, -root.T])
        gradient = np.mean([self.expand(centre + step).gradient for step in steps], axis=0)
        return Expansion(0.0, gradient, self.expand(centre).information)

    def at(self, draws: Floats, centre: Floats) -> Floats:
        total = np.full(len(draws), self.constant)
        for rows in blocks(len(self.x), 128):
            for some in blocks(len(draws), TILE // 512):
                m, y = linear_parts(self.x[rows], self.effect, draws[some].T)
                m += self.offset[rows, None]
                m += RISK_RATIO.half_log_odds_ratio(m, y)
                total[some] += self.events[rows] @ m - self.trials[rows] @ softplus(m)
        return total
