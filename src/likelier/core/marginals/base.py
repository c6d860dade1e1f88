"""The one result type: every question about a scalar posterior is written here, once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.core.transforms import IDENTITY, Affine, ScalarFunction, Transform


class Moments(NamedTuple):
    """Infinite where the tails make them so."""

    mean: float
    variance: float


class Marginal(ABC):
    """The posterior of one quantity. Methods take a number or an array, and answer in kind.

    A subclass supplies `log_tail`, `log_density` and `quantiles` on flat arrays.
    """

    support: tuple[float, float] = (-math.inf, math.inf)
    # The density falls like exp(-r|x|) to the left and to the right. A grid or a sample
    # cannot see this, so whoever builds one says it; it decides which moments exist.
    tail_rates: tuple[float, float] = (math.inf, math.inf)
    # The smallest probability that can be told from zero.
    resolution: float = 0.0

    @abstractmethod
    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        """log P(X > x) where `upper`, else log P(X < x), for x strictly inside the support."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """The log density, for x inside the support."""

    @abstractmethod
    def quantiles(self, p: Floats) -> Floats:
        """The quantiles, for p strictly between 0 and 1."""

    def points(self) -> tuple[Floats, Floats]:
        """Nodes and weights that average a smooth function over this distribution."""
        scores = np.linspace(-7, 7, 57)
        weights = np.exp(-0.5 * scores**2)
        return self.quantile(special.ndtr(scores)), weights / weights.sum()

    def moments_of(self, function: ScalarFunction) -> Moments:
        """The mean and variance of a function of this quantity."""
        sides = zip(function.growth, self.tail_rates, strict=True)
        highest_order = min((rate / growth for growth, rate in sides if growth), default=math.inf)
        if highest_order <= 1:
            return Moments(math.inf, math.inf)
        nodes, weights = self.points()
        with np.errstate(over="ignore", invalid="ignore"):
            values = function.forward(nodes)
            mean = float(weights @ values)
            exists = highest_order > 2 and math.isfinite(mean)
            return Moments(mean, float(weights @ (values - mean) ** 2) if exists else math.inf)

    @cached_property
    def moments(self) -> Moments:
        return self.moments_of(IDENTITY)

    @property
    def mean(self) -> float:
        return self.moments.mean

    @property
    def variance(self) -> float:
        return self.moments.variance

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)

    @property
    def median(self) -> float:
        return self.estimate()[1]

    @property
    def diagnostics(self) -> dict[str, float | None]:
        """`ess_bulk`, `ess_tail`, `rhat` and `mcse` where sampled; otherwise empty."""
        return {}

    def estimate(self, level: float = 0.95) -> tuple[float, float, float]:
        """The lower limit, the median and the upper limit, with equal tails outside."""
        known = self.__dict__.setdefault("_estimates", {})
        if level not in known:
            with np.errstate(all="ignore"):
                known[level] = tuple((self._estimate(check_level(level)) + 0.0).tolist())
        return known[level]

    def _estimate(self, level: float) -> Floats:
        return self.quantiles(np.array([(1 - level) / 2, 0.5, (1 + level) / 2]))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The equal-tailed credible interval."""
        return self.estimate(level)[::2]

    def quantile(self, p: ArrayLike) -> Any:
        p = np.asarray(p, dtype=float)
        if not np.all((p >= 0) & (p <= 1)):
            raise OptionError(f"a quantile needs a probability between 0 and 1, not {p}")
        return _inside(self.quantiles, p, (0.0, 1.0), self.support)

    def log_quantile(self, p: float) -> float:
        """The log of a quantile, for a positive quantity too small or large to hold itself."""
        return math.log(self.quantile(p))

    def pdf(self, x: ArrayLike) -> Any:
        low, high = self.support
        closed = np.nextafter(low, -np.inf), np.nextafter(high, np.inf)
        return _exp(_inside(self.log_density, x, closed, (-np.inf, -np.inf)))

    def cdf(self, x: ArrayLike) -> Any:
        return self.prob_below(x)

    def prob_above(self, x: ArrayLike) -> Any:
        return _exp(self.log_prob_above(x))

    def prob_below(self, x: ArrayLike) -> Any:
        return _exp(self.log_prob_below(x))

    def log_prob_above(self, x: ArrayLike) -> Any:
        return _inside(partial(self._one_tail, True), x, self.support, (0.0, -np.inf))

    def log_prob_below(self, x: ArrayLike) -> Any:
        return _inside(partial(self._one_tail, False), x, self.support, (-np.inf, 0.0))

    def log_sides(self, x: float) -> tuple[float, float]:
        """log P(X < x) and log P(X > x), each computed on its own, so neither is lost in 1 - p."""
        if not self.support[0] < x < self.support[1]:
            return self.log_prob_below(x), self.log_prob_above(x)
        known = self.__dict__.setdefault("_sides", {})
        if x not in known:
            with np.errstate(all="ignore"):
                tails = self.log_tail(np.array([x, x], dtype=float), np.array([False, True]))
            known[x] = tuple(np.minimum(tails, 0.0).tolist())
        return known[x]

    def prob_between(self, low: float, high: float) -> float:
        return math.exp(self.log_prob_between(low, high))

    def log_prob_between(self, low: float, high: float) -> float:
        if not low <= high:
            raise OptionError(f"put the lower limit first, not {low} then {high}")
        below_low, above_low = self.log_sides(low)
        below_high, above_high = self.log_sides(high)
        # Subtract within the smaller tail, which keeps its digits.
        larger, smaller = min((below_high, below_low), (above_low, above_high))
        return larger + math.log(-math.expm1(smaller - larger)) if smaller < larger else -math.inf

    def transform(self, transform: Transform, moments: Moments | None = None) -> "Marginal":
        """The marginal of an increasing function; give `moments` if they are known exactly."""
        return Transformed(self, transform, moments)

    def shifted(self, shift: float) -> "Marginal":
        moved = self.transform(Affine(shift))
        moved.tail_rates = self.tail_rates
        return moved

    def _one_tail(self, upper: bool, x: Floats) -> Floats:
        return np.minimum(self.log_tail(x, np.full(x.shape, upper)), 0.0)

    def __repr__(self) -> str:
        lower, median, upper = self.estimate()
        return f"<Marginal: median {median:.6g}, 95% interval {lower:.6g} to {upper:.6g}>"


class Transformed(Marginal):
    """An increasing function of another marginal, such as the odds ratio of a log odds ratio."""

    def __init__(self, base: Marginal, function: Transform, moments: Moments | None = None) -> None:
        self.base, self.function = base, function
        with np.errstate(all="ignore"):
            self.support = tuple(function.forward(np.array(base.support)).tolist())
        if moments is not None:
            self.moments = moments

    @cached_property
    def resolution(self) -> float:  # type: ignore[override]
        return self.base.resolution

    @cached_property
    def moments(self) -> Moments:
        return self.base.moments_of(self.function)

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        return self.base.log_tail(self._back(x), upper)

    def log_sides(self, x: float) -> tuple[float, float]:
        if not self.support[0] < x < self.support[1]:
            return super().log_sides(x)
        return self.base.log_sides(float(self._back(np.asarray(x))))

    def log_density(self, x: Floats) -> Floats:
        # At the very edge the limit is read from just inside it.
        inner = self._back(np.clip(x, *np.nextafter(self.support, self.support[::-1])))
        return self.base.log_density(inner) - self.function.log_slope(inner)

    def quantiles(self, p: Floats) -> Floats:
        return self.function.forward(self.base.quantiles(p))

    def log_quantile(self, p: float) -> float:
        return float(self.function.log_forward(np.asarray(self.base.quantile(p))))

    def points(self) -> tuple[Floats, Floats]:
        nodes, weights = self.base.points()
        return self.function.forward(nodes), weights

    def _estimate(self, level: float) -> Floats:
        return self.function.forward(np.array(self.base.estimate(level)))

    def _back(self, x: Floats) -> Floats:
        return np.clip(self.function.inverse(x), -1e300, 1e300)


def check_level(level: float) -> float:
    if not (isinstance(level, float | np.floating) and 0 < level <= 1 - 1e-9):
        raise OptionError(f"{mention('level')} must lie between 0 and 1, like 0.95, not {level!r}")
    return float(level)


def _inside(
    function: Callable[[Floats], Floats],
    x: ArrayLike,
    domain: tuple[float, float],
    outside: tuple[float, float],
) -> Any:
    """Apply `function` strictly inside `domain`; to its left and right the answer is `outside`."""
    x = np.asarray(x, dtype=float)
    result = np.where(x <= domain[0], outside[0], np.where(x >= domain[1], outside[1], np.nan))
    within = (x > domain[0]) & (x < domain[1])
    if within.any():
        with np.errstate(all="ignore"):
            result[within] = function(x[within])
    return result if result.ndim else float(result)


def _exp(x: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(x) if np.ndim(x) else float(np.exp(x))
