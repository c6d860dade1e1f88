"""Posteriors known through points: lattice points, Markov chain draws or importance draws."""

import math
from collections.abc import Iterable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.diagnostics import ChainDiagnostics, chain_diagnostics
from likelier.core.marginals.base import Marginal, Moments
from likelier.core.transforms import Transform

DENSITY_BINS = 1024


def blurred(counts: Floats, sd: float) -> Floats:
    """A histogram under a Gaussian kernel of this sd, in bins, reflected at both ends."""
    reach = math.ceil(4 * sd)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sd) ** 2)
    return np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")


class PointsMarginal(Marginal):
    """Points with equal or given weights; `bounds` only keep the density estimate inside them."""

    _ordered_like: "PointsMarginal | None" = None  # an increasing transform need not sort again

    def __init__(
        self,
        values: ArrayLike,
        weights: Floats | None = None,
        *,
        bounds: tuple[float, float] = (-math.inf, math.inf),
        tail_rates: tuple[float, float] = (math.inf, math.inf),
        moments: Moments | None = None,
    ) -> None:
        self.values = np.asarray(values, dtype=float)
        # A model's parameters share one array of weights, which a copy for each would multiply.
        total = 1.0 if weights is None else weights.sum()
        self.weights = weights if weights is None or abs(total - 1) < 1e-14 else weights / total
        self.bounds, self.tail_rates = bounds, tail_rates
        if moments is not None:
            self.moments = moments

    @cached_property
    def resolution(self) -> float:  # type: ignore[override]
        return 1 / self.values.size

    def points(self) -> tuple[Floats, Floats]:
        values = self.values.ravel()
        if self.weights is None:
            return values, np.full(values.size, 1 / values.size)
        return values, self.weights.ravel()

    @cached_property
    def _order(self) -> Ints:
        source = self._ordered_like
        return self.values.argsort(axis=None) if source is None else source._order

    @cached_property
    def _mass_before(self) -> Floats:
        """Each value, in their order, with the total at the end."""
        if self._ordered_like is not None:
            return self._ordered_like._mass_before
        if self.weights is None:
            return np.arange(self.values.size + 1) / self.values.size
        before = np.concatenate([[0.0], self.weights.ravel()[self._order].cumsum()])
        return before / before[-1]

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        place, before = partial(self.values.ravel().searchsorted, x), self._mass_before
        above = 1 - before[place(side="right", sorter=self._order)]
        return np.log(np.where(upper, above, before[place(sorter=self._order)]))

    def cdf(self, x: ArrayLike) -> Floats | float:
        # P(X <= x), which differs from P(X < x) for a discrete quantity.
        return 1 - self.prob_above(x)

    def log_prob_between(self, low: float, high: float) -> float:
        # Both limits count, as they do for a range of counts.
        return super().log_prob_between(np.nextafter(low, -np.inf), np.nextafter(high, np.inf))

    def quantiles(self, p: Floats) -> Floats:
        if self.weights is None:
            # Sorted afresh: a kept copy would double the memory of a large run.
            values = np.sort(self.values, axis=None)
            return np.interp(p * (values.size - 1), np.arange(values.size), values)
        values, before = self.values.ravel()[self._order], self._mass_before
        return np.interp(p, (before[:-1] + before[1:]) / 2, values)

    def log_sides(self, x: float) -> tuple[float, float]:
        values, weights = self.points()
        with np.errstate(divide="ignore"):
            below, above = np.log([weights @ (values < x), weights @ (values > x)])
        return min(float(below), 0.0), min(float(above), 0.0)

    def log_density(self, x: Floats) -> Floats:
        return np.log(np.interp(x, *self._density, left=0.0, right=0.0))

    @cached_property
    def _density(self) -> tuple[Floats, Floats]:
        """A binned Gaussian kernel estimate at Silverman's bandwidth, reflected at the bounds."""
        values, weights = self.points()
        low, lower, upper, high = self.quantiles(np.array([0.0, 0.25, 0.75, 1.0]))
        spread = (upper - lower) / 1.34 or np.std(values) or 1e-3 * max(abs(low), 1.0)
        bandwidth = 0.9 * spread * (weights @ weights) ** 0.2
        # A few wild draws must not make the bins wider than the bandwidth.
        reach = DENSITY_BINS / 8 * bandwidth
        low = max(max(low, lower - reach) - 4 * bandwidth, self.bounds[0])
        high = min(min(high, upper + reach) + 4 * bandwidth, self.bounds[1])
        mass, edges = np.histogram(values, DENSITY_BINS, (low, high), weights=weights)
        step = edges[1] - edges[0]
        return np.linspace(low, high, DENSITY_BINS), blurred(mass, bandwidth / step) / step

    def transform(self, transform: Transform, moments: Moments | None = None) -> Marginal:
        with np.errstate(over="ignore"):
            values = transform.forward(self.values)
            low, high = transform.forward(np.array(self.bounds))
        moments = moments or self.moments_of(transform)
        result = type(self)(values, self.weights, bounds=(low, high), moments=moments)
        result._ordered_like = self
        return result


class DrawsMarginal(PointsMarginal):
    """Markov chain draws shaped (chain, draw), or independent draws with importance weights.

    Whoever has diagnosed many parameters in one batch may assign each its `measures`.
    """

    @cached_property
    def measures(self) -> Iterable[float | Floats]:
        """The fields of `ChainDiagnostics`, NaN where undefined."""
        if self.weights is None:
            return chain_diagnostics(np.atleast_2d(self.values))
        return self._importance_diagnostics()

    @cached_property
    def diagnostics(self) -> dict[str, float | None]:
        named = dict(zip(ChainDiagnostics._fields, map(float, self.measures), strict=True))
        if not math.isfinite(self.variance):
            named["mcse"] = math.nan
        return {name: value if math.isfinite(value) else None for name, value in named.items()}

    @cached_property
    def effective_size(self) -> float:
        """How many independent draws these are worth, in the bulk or the tails if that is less."""
        if isinstance(self._ordered_like, DrawsMarginal):
            return self._ordered_like.effective_size
        bulk, tail, *_ = self.measures
        return float(np.nanmin([bulk, tail, self.values.size]))

    @cached_property
    def resolution(self) -> float:  # type: ignore[override]
        """The rule of three: what n draws never reach has, with 95% confidence, less than 3 / n."""
        return 3 / self.effective_size

    def _importance_diagnostics(self) -> tuple[float, float, float, float]:
        """From the weights themselves, so that resampling can never flatter them."""
        values, weights = self.points()
        squares = weights * weights
        lower, upper = self.quantiles(np.array([0.05, 0.95]))
        tails = (values < lower, values > upper)
        worst_tail = max(squares @ (tail - 0.05) ** 2 for tail in tails)
        with np.errstate(all="ignore"):
            mcse = math.sqrt(squares @ (values - self.mean) ** 2)
        return 1 / squares.sum(), 0.05 * 0.95 / worst_tail, math.nan, mcse
