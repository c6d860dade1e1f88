"""Quantiles of a distribution that is known through its tails and density."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density
from likelier.core.marginals.base import Marginal

# Once two points give the curvature too, the last step does better, and can start further off.
CLOSE_WITH_CURVATURE = 5e-4
NEWTON_STEPS = 8
MOST_STEPS = 200


class SmoothMarginal(Marginal):
    """Finds quantiles by Newton's method on normal scores, where a posterior is nearly straight.

    Every answer has been put back through the forward function on its smaller tail,
    and a bracket catches any step that goes astray.
    """

    # One more Newton step follows, which squares this error in the normal score.
    close_enough: ClassVar[float] = 1e-5

    @abstractmethod
    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        """Finite starting points inside the support, and the rough spread of the distribution."""

    def log_tail_and_density(self, x: Floats, upper: Bools) -> tuple[Floats, Floats]:
        return self.log_tail(x, upper), self.log_density(x)

    def quantiles(self, p: Floats) -> Floats:
        x, spread = self.rough_quantiles(p)
        upper, goal = p > 0.5, special.ndtri(p)
        sign = np.where(upper, -1.0, 1.0)
        low: Floats | float = self.support[0]
        high: Floats | float = self.support[1]
        last_miss: Floats | float = np.nan
        last_slope: Floats | float = np.nan
        for step in range(MOST_STEPS):
            log_tail, log_density = self.log_tail_and_density(x, upper)
            score = sign * special.ndtri_exp(np.minimum(log_tail, 0.0))
            miss = score - goal
            slope = np.exp(log_normal_density(score) - log_density)
            newton = x - miss * slope
            size = np.abs(miss)
            close = size < self.close_enough
            if size.max() < CLOSE_WITH_CURVATURE:
                bend = np.where(close, 0.0, (slope - last_slope) / (miss - last_miss))
                found = newton + bend * miss * miss / 2
                if np.isfinite(found).all():
                    return found.clip(*self.support)
            last_miss, last_slope = miss, slope

            low, high = np.where(miss < 0, x, low), np.where(miss > 0, x, high)
            reach = spread * 2.0 ** (step + 1)
            trusted = (newton > low) & (newton < high) & (np.abs(newton - x) < reach)
            if step >= NEWTON_STEPS:
                # Next to an infinite density Newton creeps, and the bracket has to finish.
                pinched = high - low <= 1e-14 * np.maximum(spread, np.abs(x))
                if (close | pinched).all():
                    return np.where(close & trusted, newton, x)
                trusted &= close | (step % 2 == 1)
            if not trusted.all():
                middle = np.clip((low + high) / 2, x - reach, x + reach)
                newton = np.where(trusted, newton, np.where(close, x, middle))
            x = newton
        raise NumericalError(f"could not find the quantiles {p} of a posterior")
