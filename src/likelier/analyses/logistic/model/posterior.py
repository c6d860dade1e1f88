"""The log posterior of the coefficients: a likelihood, and an independent prior for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from likelier.analyses.logistic.model.likelihood import Expansion, Likelihood
from likelier.analyses.logistic.model.mode import Mode, find_mode
from likelier.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class CoefficientPriors:
    """Student's t for each coefficient; normal where `df` is infinite, flat where `scale` is."""

    centre: Floats
    scale: Floats
    df: Floats

    @property
    def flat(self) -> Bools:
        return np.isinf(self.scale)

    @property
    def student(self) -> Bools:
        return np.isfinite(self.df)

    def of_columns(self, columns: Ints) -> "CoefficientPriors":
        return CoefficientPriors(self.centre[columns], self.scale[columns], self.df[columns])

    def logpdf(self, draws: Floats) -> Floats:
        """Summed over the last axis; a flat prior counts as density 1."""
        squares, student = np.square((draws - self.centre) / self.scale), self.student
        df = self.df[student]
        squares[..., student] = (df + 1) * np.log1p(squares[..., student] / df)
        return self._constant - squares.sum(axis=-1) / 2

    @cached_property
    def _constant(self) -> float:
        df, proper = self.df[self.student], ~self.flat
        students = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df / 2) / 2
        return float(students.sum() - np.log(np.sqrt(2 * np.pi) * self.scale[proper]).sum())

    def add_to(self, likelihood: Expansion, point: Floats) -> Expansion:
        gap = point - self.centre
        excess = np.square(gap / self.scale) / self.df
        pull = (1 + 1 / self.df) / (1 + excess) / self.scale**2
        information = likelihood.information + np.diag(pull * (1 - excess) / (1 + excess))
        if (excess > 1).any() and np.linalg.eigvalsh(information)[0] <= 0:
            # A t's tail curves upwards; the parabola that lies under it still leads uphill.
            information = likelihood.information + np.diag(pull)
        value = likelihood.value + float(self.logpdf(point))
        return Expansion(value, likelihood.gradient - pull * gap, information)


@dataclass(frozen=True)
class Posterior:
    likelihood: Likelihood
    priors: CoefficientPriors

    def of_columns(self, columns: Ints) -> "Posterior":
        return Posterior(self.likelihood.of_columns(columns), self.priors.of_columns(columns))

    def expand(self, point: Floats) -> Expansion:
        return self.priors.add_to(self.likelihood.expand(point), point)

    @cached_property
    def modes(self) -> list[Mode]:
        """The peaks, the one with most mass first.

        Only a t prior can make two, by disagreeing with the data: one is then found from the
        prior's centre, and the other from where the data alone would lead.
        """
        priors = self.priors
        if not priors.student.any():
            return [find_mode(self.expand, np.zeros(len(priors.centre)))]
        wide = np.where(priors.student, np.maximum(priors.scale, 10), priors.scale)
        relaxed = CoefficientPriors(priors.centre, wide, np.full(len(wide), np.inf))
        starts = (priors.centre, Posterior(self.likelihood, relaxed).mode.point)
        peaks = [find_mode(self.expand, start) for start in starts]
        first, second = sorted(peaks, key=lambda peak: -peak.log_evidence)
        apart = np.abs((first.point - second.point) / first.sd).max() > 0.01
        return [first, second] if apart else [first]

    @property
    def mode(self) -> Mode:
        return self.modes[0]
