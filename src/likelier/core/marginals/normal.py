"""A normal posterior."""

import math

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats
from likelier.core.logs import log_normal_density
from likelier.core.marginals.base import Marginal, Moments
from likelier.core.transforms import EXP, Function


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

    def moments_of(self, function: Function) -> Moments:
        if function != EXP:
            return super().moments_of(function)
        with np.errstate(over="ignore"):
            mean = np.exp(self.mean + self.variance / 2)
            return Moments(float(mean), float(mean**2 * np.expm1(self.variance)))
