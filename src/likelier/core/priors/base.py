"""What every prior offers, and the priors that are not a family of their own."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError

# Squares and reciprocals of parameters in this range stay far inside floating point.
SMALLEST_PARAMETER, LARGEST_PARAMETER = 1e-12, 1e15
_LEAST_KEPT = 1e-9  # of a prior that is cut off; less has no digits left to renormalise


def number_text(value: float, exact: bool) -> str:
    return repr(float(value)).removesuffix(".0") if exact else f"{value:.10g}"


@dataclass(frozen=True)
class Prior:
    """A distribution for one parameter. `str(prior)` is text that reads back as the same prior."""

    name: ClassVar[str]
    positive: ClassVar[tuple[str, ...]] = ()  # fields that must be above zero
    width: ClassVar[str | None] = None  # the field that `widened` multiplies

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is not float:
                continue
            if not isinstance(value, int | float | np.number):
                raise PriorError(f"{self.name}: {field.name} must be a number, not {value!r}")
            if not abs(float(value)) <= LARGEST_PARAMETER:
                raise PriorError(f"{self}: {field.name} must be a number within ±1e15")
            if field.name in self.positive and value < SMALLEST_PARAMETER:
                raise PriorError(f"{self}: {field.name} must be above zero (at least 1e-12)")

    def __str__(self) -> str:
        return self.text()

    def text(self, exact: bool = False) -> str:
        """To ten digits; or if `exact`, with all that are needed to read back an equal prior."""
        values = (number_text(getattr(self, field.name), exact) for field in fields(self))
        return f"{self.name}({', '.join(values)})"

    def half_text(self, exact: bool) -> str | None:
        """The text of this prior's positive half, where that has a name of its own."""
        return None

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def proper(self) -> bool:
        return True

    @property
    def tail_rate(self) -> float:
        """The r for which the density falls like exp(-r|x|): 0 if slower, infinite if faster."""
        return math.inf

    @property
    def components(self) -> tuple[tuple[float, "Prior"], ...]:
        """Each part of a mixture after its weight. Any other prior is its own only part."""
        return ((1.0, self),)

    def logpdf(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=float)
        low, high = self.support
        with np.errstate(all="ignore"):
            return np.where((x >= low) & (x <= high), self._logpdf(x), -np.inf)

    def cdf(self, x: ArrayLike) -> Floats:
        with np.errstate(all="ignore"):
            return self._cdf(np.clip(np.asarray(x, dtype=float), *self.support))

    def mass(self, low: float, high: float) -> float:
        """The probability of a range."""
        below, through = self.cdf([low, high])
        return float(through - below)

    def quantile(self, p: ArrayLike) -> Floats:
        with np.errstate(all="ignore"):
            return self._quantile(np.asarray(p, dtype=float))

    def widened(self, factor: float) -> "Prior":
        """The same prior with its spread multiplied by `factor`."""
        if self.width is None:
            raise PriorError(f"{self} has no width to vary; use a normal or t prior")
        return replace(self, **{self.width: getattr(self, self.width) * factor})

    def _logpdf(self, x: Floats) -> Floats:
        raise PriorError(f"{self} has no density")

    def _cdf(self, x: Floats) -> Floats:
        raise PriorError(f"{self} has no probabilities; use a proper prior")

    def _quantile(self, p: Floats) -> Floats:
        raise PriorError(f"{self} has no quantiles; use a proper prior")


@dataclass(frozen=True)
class Flat(Prior):
    """Constant density 1. Improper, so it gives no evidence and no Bayes factor."""

    name = "flat"

    def text(self, exact: bool = False) -> str:
        return self.name

    @property
    def proper(self) -> bool:
        return False

    @property
    def tail_rate(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        return np.zeros_like(x)


@dataclass(frozen=True)
class Point(Prior):
    """All the mass at one value: the parameter is fixed."""

    value: float
    name = "point"

    @property
    def support(self) -> tuple[float, float]:
        return self.value, self.value

    def _quantile(self, p: Floats) -> Floats:
        return np.full_like(p, self.value)


@dataclass(frozen=True)
class Truncated(Prior):
    """Another prior kept between `low` and `high`, and renormalised."""

    prior: Prior
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low < self.high or self._kept[1] < _LEAST_KEPT:
            raise PriorError(f"{self} leaves almost nothing of the prior; widen the limits")

    def text(self, exact: bool = False) -> str:
        if (self.low, self.high) == (0, math.inf) and (half := self.prior.half_text(exact)):
            return half
        low, high = number_text(self.low, exact), number_text(self.high, exact)
        return f"{self.prior.text(exact)}[{low}, {high}]"

    @cached_property
    def _kept(self) -> tuple[float, float]:
        """The mass below the range, and the mass inside it."""
        if not self.prior.proper:
            return 0.0, 1.0
        below, through = self.prior.cdf([self.low, self.high])
        return below, through - below

    @property
    def support(self) -> tuple[float, float]:
        low, high = self.prior.support
        return max(low, self.low), min(high, self.high)

    @property
    def proper(self) -> bool:
        return self.prior.proper

    @property
    def tail_rate(self) -> float:
        return math.inf if np.isfinite(self.support).all() else self.prior.tail_rate

    @cached_property
    def components(self) -> tuple[tuple[float, Prior], ...]:
        if len(whole := self.prior.components) == 1:
            return ((1.0, self),)
        kept = ((weight, part.mass(self.low, self.high), part) for weight, part in whole)
        return tuple(
            (weight * mass / self._kept[1], replace(self, prior=part))
            for weight, mass, part in kept
            if mass >= _LEAST_KEPT
        )

    def widened(self, factor: float) -> Prior:
        return replace(self, prior=self.prior.widened(factor))

    def mass(self, low: float, high: float) -> float:
        return self.prior.mass(*np.clip([low, high], *self.support)) / self._kept[1]

    def _logpdf(self, x: Floats) -> Floats:
        return self.prior.logpdf(x) - math.log(self._kept[1])

    def _cdf(self, x: Floats) -> Floats:
        below, inside = self._kept
        return (self.prior.cdf(x) - below) / inside

    def _quantile(self, p: Floats) -> Floats:
        below, inside = self._kept
        return np.clip(self.prior.quantile(below + p * inside), *self.support)
