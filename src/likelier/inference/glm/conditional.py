"""The conditional likelihood of matched sets: which members are the cases, given how many are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, LimitError
from likelier.core.logs import log_sum_exp
from likelier.core.spelling import mention
from likelier.inference.likelihood import MAX_EXPONENT, TILE, blocks
from likelier.inference.newton import Expansion

# Members times cases of one set; a set of a hundred with fifty cases takes 5,000.
MAX_SET_WORK = 250_000
# A step of the recursion, in double precision, costs about this many binomial rows.
STEP_WORK = 4


@dataclass(frozen=True)
class MatchedSets:
    """Sets of one size and number of cases. `members` is (position, set), with the cases first."""

    members: Ints
    cases: int


@dataclass(frozen=True)
class ConditionalLikelihood:
    """A row per subject, centred within its set.

    A set with more cases than controls is stored mirrored (signs changed, and controls as cases),
    which has the same likelihood and is less work.
    """

    x: Floats
    offset: Floats
    shapes: tuple[MatchedSets, ...]

    @classmethod
    def of(cls, x: Floats, offset: Floats, case: Bools, sets: Ints) -> "ConditionalLikelihood":
        """Sets without both a case and a control say nothing, and are left out."""
        size, cases = np.bincount(sets), np.bincount(sets, case).astype(int)
        fewer = np.minimum(cases, size - cases)
        if not fewer.any():
            raise DataError(
                f"No matched set holds both a case and a control. Check {mention('matched')}."
            )
        if (size * fewer).max() > MAX_SET_WORK:
            raise LimitError(
                f"A matched set has {size[np.argmax(size * fewer)]:,} members, too many for the "
                "conditional likelihood. Sets that large can be adjusted for instead: "
                f"drop {mention('matched')}, add the column as a factor, and use "
                f"{mention('case_control', True)}."
            )
        mirrored = (cases > fewer)[sets]
        order = np.lexsort((case == mirrored, sets))
        order = order[fewer[sets[order]] > 0]
        rows = np.column_stack([x, offset])[order] * np.where(mirrored[order], -1, 1)[:, None]
        size, fewer = size[fewer > 0], fewer[fewer > 0]
        starts = np.cumsum(size) - size
        rows -= np.repeat(np.add.reduceat(rows, starts) / size[:, None], size, axis=0)
        shapes = tuple(
            MatchedSets(starts[(size == n) & (fewer == m)] + np.arange(n)[:, None], m)
            for n, m in sorted(set(zip(size.tolist(), fewer.tolist(), strict=True)))
        )
        return cls(rows[:, :-1], rows[:, -1], shapes)

    @cached_property
    def sets(self) -> int:
        return sum(shape.members.shape[1] for shape in self.shapes)

    @property
    def work(self) -> int:
        return sum(shape.members.size * shape.cases for shape in self.shapes) * STEP_WORK

    def of_rows(self, rows: Ints) -> Self:
        shapes = (
            MatchedSets(shape.members[:, np.isin(shape.members, rows).any(axis=0)], shape.cases)
            for shape in self.shapes
        )
        return replace(self, shapes=tuple(shapes))

    def without_set(self, index: int) -> Self:
        """Sets are numbered as `by_set` gives them."""
        members = [each for shape in self.shapes for each in shape.members.T][index]
        return self.of_rows(np.setdiff1d(np.arange(len(self.x)), members))

    def of_columns(self, columns: Ints) -> Self:
        return replace(self, x=self.x[:, columns])

    def without_offset(self) -> Self:
        return replace(self, offset=np.zeros(len(self.x)))

    def expand(self, point: Floats) -> Expansion:
        eta = self.x @ point + self.offset
        value, gradient = 0.0, np.zeros(len(point))
        information = np.zeros((len(point), len(point)))
        for shape in self.shapes:
            per_set = (shape.cases + 1) * max(len(point), 1) ** 2
            for sets in blocks(shape.members.shape[1], TILE // per_set):
                members = shape.members[:, sets]
                total, mean, covariance = _choice_moments(
                    eta[members], self.x[members], shape.cases
                )
                value += float(eta[members[: shape.cases]].sum() - total.sum())
                gradient += (self.x[members[: shape.cases]].sum(axis=0) - mean).sum(axis=0)
                information += covariance.sum(axis=0)
        return Expansion(value, gradient, information)

    def smoothed(self, centre: Floats, root: Floats) -> Expansion:
        """There is no cheap average here, and the value at the centre serves."""
        return self.expand(centre)

    def at(self, draws: Floats, centre: Floats) -> Floats:
        return sum((part.sum(axis=0) for part in self.by_set(draws)), np.zeros(len(draws)))

    def by_set(self, draws: Floats) -> Iterator[Floats]:
        """Log likelihoods shaped (set, draw), a few sets at a time."""
        for shape in self.shapes:
            size, count = shape.members.shape
            for sets in blocks(count, TILE // (size * len(draws))):
                members = shape.members[:, sets]
                eta = self.x[members] @ draws.T + self.offset[members][..., None]
                yield eta[: shape.cases].sum(axis=0) - _log_choices(eta, shape.cases)


def _log_choices(eta: Floats, cases: int) -> Floats:
    """Log of the sum, over all ways to choose the cases along axis 0, of exp(their summed eta).

    The recursion of Gail, Lubin and Rubinstein (1981), on the log scale if it has to be.
    """
    if cases == 1:
        return log_sum_exp(eta, axis=0)
    # This bounds the size of the log of any partial sum, since eta adds up to 0 within a set.
    if np.abs(eta).sum(axis=0).max() / 2 + len(eta) * np.log(2) < MAX_EXPONENT:
        sums = np.zeros((cases + 1, *eta.shape[1:]))
        sums[0] = 1
        for odds in np.exp(eta):
            sums[1:] += sums[:-1] * odds
        return np.log(sums[-1])
    totals = np.full((cases + 1, *eta.shape[1:]), -np.inf)
    totals[0] = 0
    for member in eta:
        totals[1:] = np.logaddexp(totals[1:], totals[:-1] + member)
    return totals[-1]


def _choice_moments(eta: Floats, x: Floats, cases: int) -> tuple[Floats, Floats, Floats]:
    """`_log_choices`, with the mean and covariance of the chosen members' summed x.

    Choosing k of the first j members is a mixture of taking the last and passing it over.
    """
    _, sets, columns = x.shape
    totals = np.full((cases + 1, sets), -np.inf)
    totals[0] = 0
    mean = np.zeros((cases + 1, sets, columns))
    covariance = np.zeros((cases + 1, sets, columns, columns))
    for j in range(len(eta)):
        reach = min(j + 1, cases)
        now, before = slice(1, reach + 1), slice(0, reach)
        taken = totals[before] + eta[j]
        both = np.logaddexp(totals[now], taken)
        take, skip = np.exp(taken - both)[..., None], np.exp(totals[now] - both)[..., None]
        gap = mean[before] + x[j] - mean[now]
        covariance[now] = (
            skip[..., None] * covariance[now]
            + take[..., None] * covariance[before]
            + (take * skip * gap)[..., None] * gap[..., None, :]
        )
        mean[now] += take * gap
        totals[now] = both
    return totals[-1], mean[-1], covariance[-1]
