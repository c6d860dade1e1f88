"""Studies with counts beside studies with only an estimate, each by its own likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.inference.hierarchical.likelihoods import NormalLikelihoods, StudyLikelihoods
from likelier.inference.hierarchical.two_arms import RiskDifferenceLikelihoods


def mixed_likelihoods(
    exact: StudyLikelihoods, estimate: Floats, error: Floats, is_exact: Bools
) -> "MixedLikelihoods":
    """`is_exact` has an entry for every study; the others' estimates and errors come in order."""
    order = np.argsort(np.argsort(~is_exact, kind="stable"))
    estimates, errors = (
        np.concatenate(pair)[order] for pair in ((exact.estimate, estimate), (exact.error, error))
    )
    kind = _MixedDifferences if exact.scale.is_bounded else MixedLikelihoods
    return kind(estimates, errors, exact.level, exact, is_exact)


@dataclass(frozen=True, eq=False)
class MixedLikelihoods(StudyLikelihoods):
    """The studies that are not `exact` are normal, with their `estimate` and `error`."""

    exact: StudyLikelihoods
    is_exact: Bools

    may_have_cliffs = True  # as a risk ratio's can; looking for them costs one product

    @cached_property
    def _places(self) -> Ints:
        """Of each study among the exact ones. Any will do for a study that is not."""
        return np.maximum(np.cumsum(self.is_exact) - 1, 0)

    @cached_property
    def _normal(self) -> NormalLikelihoods:
        return NormalLikelihoods.of(self.estimate, self.error)

    @cached_property
    def has_cusp(self) -> Bools:
        return self.exact.has_cusp[self._places] & self.is_exact

    def even_reach(self, studies: Ints) -> float:
        own = self._places[studies[self.is_exact[studies]]]
        return self.exact.even_reach(own) if own.size else super().even_reach(studies)

    def refined(self) -> Self:
        return replace(super().refined(), exact=self.exact.refined())

    def log_likelihood(self, study: Ints, value: Floats) -> Floats:
        exact = self.exact.log_likelihood(self._places[study], value)
        return np.where(self.is_exact[study], exact, self._normal.log_likelihood(study, value))

    def log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        return self._each(self.exact.log_marginal, study, mean, spread)

    def finer_log_marginal(self, study: Ints, mean: Floats, spread: Floats) -> Floats:
        return self._each(self.exact.finer_log_marginal, study, mean, spread)

    def _each(
        self, of_exact: Callable[..., Floats], study: Ints, mean: Floats, spread: Floats
    ) -> Floats:
        study, mean, spread = np.broadcast_arrays(study, mean, spread)
        result, own = self._log_average(study, mean, spread, self.level), self.is_exact[study]
        if own.any():
            result[own] = of_exact(self._places[study[own]], mean[own], spread[own])
        return result

    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        """For the normal studies."""
        return self._normal.log_marginal(study, mean, spread)


class _MixedDifferences(MixedLikelihoods):
    """All the studies' risk differences come from one population, cut off at -1 and 1."""

    scale = RiskDifferenceLikelihoods.scale

    def _log_average(self, study: Ints, mean: Floats, spread: Floats, level: float) -> Floats:
        """A product of normal densities is a third, of which only the part inside counts."""
        sd = spread * self.error[study] / np.hypot(spread, self.error[study])
        inside = self.log_share_inside(mean + self._shrinkage(study, mean, spread), sd)
        correction = np.where(spread > 0, inside - self.log_share_inside(mean, spread), 0.0)
        return super()._log_average(study, mean, spread, level) + correction
