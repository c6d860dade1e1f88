"""A normal posterior, and a mixture of many."""

import math

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats
from likelier.core.logs import HALF_LOG_TWO_PI, log_normal_density, log_sum_exp
from likelier.core.marginals.base import Marginal, Moments
from likelier.core.marginals.smooth import SmoothMarginal
from likelier.core.transforms import EXP, ScalarFunction

_HERMITE = np.polynomial.hermite_e.hermegauss(40)


class NormalMarginal(Marginal):
    def __init__(self, mean: float, sd: float) -> None:
        self.moments = Moments(float(mean), float(sd) ** 2)

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        z = (x - self.mean) / self.sd
        return special.log_ndtr(np.where(upper, -z, z))

    def log_density(self, x: Floats) -> Floats:
        return log_normal_density((x - self.mean) / self.sd) - math.log(self.sd)

    def quantiles(self, p: Floats) -> Floats:
        return self.mean + self.sd * special.ndtri(p)

    def moments_of(self, function: ScalarFunction) -> Moments:
        if function != EXP:
            return super().moments_of(function)
        with np.errstate(over="ignore"):
            mean = np.exp(self.mean + self.variance / 2)
            return Moments(float(mean), float(mean**2 * np.expm1(self.variance)))


class NormalMixtureMarginal(SmoothMarginal):
    """As a `Mixture` of `NormalMarginal`s, but with all the parts handled at once."""

    def __init__(self, weights: Floats, means: Floats, sds: Floats) -> None:
        self.weights, self.means, self.sds = weights / weights.sum(), means, sds
        self._log_weights = np.log(self.weights)
        self._log_heights = self._log_weights - np.log(sds) - HALF_LOG_TWO_PI
        mean = float(self.weights @ means)
        self.moments = Moments(mean, float(self.weights @ (sds**2 + (means - mean) ** 2)))

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        return log_sum_exp(self._tail_terms(self._scores(x), upper))

    def log_density(self, x: Floats) -> Floats:
        return log_sum_exp(self._density_terms(self._scores(x)))

    def log_tail_and_density(self, x: Floats, upper: Bools) -> tuple[Floats, Floats]:
        z = self._scores(x)
        tail, density = log_sum_exp(np.array([self._tail_terms(z, upper), self._density_terms(z)]))
        return tail, density

    def _scores(self, x: Floats) -> Floats:
        return (x[:, None] - self.means) / self.sds

    def _tail_terms(self, z: Floats, upper: Bools) -> Floats:
        return special.log_ndtr(np.where(upper[:, None], -z, z)) + self._log_weights

    def _density_terms(self, z: Floats) -> Floats:
        return self._log_heights - 0.5 * z * z

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        typical = float(np.exp(self.weights @ np.log(self.sds)))
        return self.mean + typical * special.ndtri(p), typical

    def points(self) -> tuple[Floats, Floats]:
        scores, weights = _HERMITE
        nodes = self.means[:, None] + self.sds[:, None] * scores
        return nodes.ravel(), np.outer(self.weights, weights / weights.sum()).ravel()
