"""A weighted mixture of marginals."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Bools, Floats
from likelier.core.logs import log_sum_exp
from likelier.core.marginals.base import Marginal, Moments
from likelier.core.marginals.smooth import SmoothMarginal
from likelier.core.transforms import ScalarFunction


def mixture(log_weights: ArrayLike, parts: Sequence[Marginal]) -> Marginal:
    """A mixture, or its only part."""
    return parts[0] if len(parts) == 1 else Mixture(log_weights, parts)


class Mixture(SmoothMarginal):
    """Parts with one support. The weights are logs, so a faint part can still own a far tail."""

    def __init__(self, log_weights: ArrayLike, parts: Sequence[Marginal]) -> None:
        log_weights = np.asarray(log_weights, dtype=float)
        self.log_weights = log_weights - log_sum_exp(log_weights)
        self.parts = tuple(parts)
        self.support = parts[0].support
        self.tail_rates = tuple(np.min([part.tail_rates for part in parts], axis=0))

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        return self._mix([part.log_tail(x, upper) for part in self.parts])

    def log_density(self, x: Floats) -> Floats:
        return self._mix([part.log_density(x) for part in self.parts])

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        heaviest = self.parts[self.log_weights.argmax()]
        lower, upper = heaviest.interval()
        return heaviest.quantiles(p), (upper - lower) / 4

    @cached_property
    def moments(self) -> Moments:
        return self._mix_moments([part.moments for part in self.parts])

    def moments_of(self, function: ScalarFunction) -> Moments:
        return self._mix_moments([part.moments_of(function) for part in self.parts])

    def shifted(self, shift: float) -> Marginal:
        return Mixture(self.log_weights, [part.shifted(shift) for part in self.parts])

    def _mix(self, logs: list[Floats]) -> Floats:
        return log_sum_exp(np.stack(logs, axis=-1) + self.log_weights)

    def _mix_moments(self, moments: list[Moments]) -> Moments:
        means, variances = np.array(moments).T
        if np.isinf(means).any():
            return Moments(math.inf, math.inf)
        weights = np.exp(self.log_weights)
        mean = float(weights @ means)
        if np.isinf(variances).any():
            return Moments(mean, math.inf)
        return Moments(mean, float(weights @ (variances + (means - mean) ** 2)))
