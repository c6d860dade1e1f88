"""The stretch of an axis that a chart shows, and its ticks: shared by figures and sketches."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Bools, Floats, middle_value
from likelier.results.charts import Axis, Density, DensityPanel, Forest

Ticks = list[tuple[float, str]]

MARGIN = 0.04
HIDDEN_TAIL = 0.0005  # the probability that a density may leave beyond each end of its axis
WIDEST_LOG = 300.0


def place(axis: Axis, values: ArrayLike) -> Floats:
    """Values in the coordinate that runs evenly along the axis: log10 on a log axis."""
    values = np.asarray(values, dtype=float)
    if not axis.log:
        return values
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(values, 0))


def placed_density(axis: Axis, curve: Density) -> tuple[Floats, Floats]:
    """A density over the axis's own coordinate, so that areas on the page are probabilities."""
    x, height = np.asarray(curve.x, dtype=float), np.asarray(curve.density, dtype=float)
    with np.errstate(invalid="ignore", over="ignore"):
        height = height * x * math.log(10) if axis.log else height
    x = place(axis, x)
    kept = np.isfinite(x) & np.isfinite(height)
    return x[kept], height[kept]


def cumulative(x: Floats, height: Floats) -> Floats:
    """The share of a curve's area that lies left of each point."""
    # Next to a pole, a trapezium would claim far more than lies under the curve.
    left, right = height[:-1], height[1:]
    means = np.minimum((left + right) / 2, 3 * np.minimum(left, right))
    area = np.concatenate([[0], np.cumsum(np.diff(x) * means)])
    return area / area[-1] if area[-1] > 0 else np.linspace(0, 1, len(x))


@dataclass(frozen=True)
class Scale:
    """An axis between two ends, which are in the coordinate of `place`."""

    axis: Axis
    low: float
    high: float

    @classmethod
    def around(cls, axis: Axis, places: ArrayLike, margin: float = MARGIN) -> "Scale":
        """The scale that holds these places, unless the axis has limits of its own."""
        if axis.limits:
            return cls(axis, *place(axis, axis.limits))
        if axis.categories:
            return cls(axis, -0.5, len(axis.categories) - 0.5)
        finite = _finite(places)
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
        room = margin * (high - low) if high > low else 0.1 * abs(high) or 0.5
        # What cannot be negative, as far as the data show, gets no negative stretch of axis.
        start = max(low - room, 0) if low >= 0 and high > 0 and not axis.log else low - room
        end = min(high + room, 1) if axis.percent and high <= 1 and low < 1 else high + room
        if axis.log:
            start, end = max(start, -WIDEST_LOG), min(end, WIDEST_LOG)
        return cls(axis, float(start), float(end))

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.value(self.low)), float(self.value(self.high))

    def value(self, places: ArrayLike) -> Floats:
        """The inverse of `place`."""
        places = np.asarray(places, dtype=float)
        return 10.0**places if self.axis.log else places

    def holds(self, values: ArrayLike) -> Bools:
        """Whether each value lies on the axis, to within rounding."""
        return np.abs(self.share(values) - 0.5) <= 0.5 + 1e-9

    def share(self, values: ArrayLike) -> Floats:
        """How far along the values lie: 0 at the low end and 1 at the high."""
        return (place(self.axis, values) - self.low) / (self.high - self.low)

    def ticks(self, room: Callable[[str], float], most: int = 8) -> Ticks:
        """The most ticks whose labels fit, when each needs the share `room(label)` of the axis."""
        if self.axis.categories:
            return [(float(i), name) for i, name in enumerate(self.axis.categories)]
        chosen: Ticks = []
        for values in self._log_candidates() if self.axis.log else _even(self.low, self.high):
            inside = np.compress(self.holds(values), values).tolist()
            if not inside or (self.axis.whole and any(v % 1 for v in inside)):
                continue
            chosen = list(zip(inside, self._labels(inside), strict=True))
            needs = np.array([room(label) for _, label in chosen])
            gaps = np.diff(self.share(inside))
            if len(chosen) <= most and np.all(gaps >= (needs[1:] + needs[:-1]) / 2):
                break
        return chosen

    def _log_candidates(self) -> Iterator[Sequence[float]]:
        span = self.high - self.low
        if span < 0.35:
            yield from _even(*self.limits)
            return
        decades = range(math.floor(self.low), math.ceil(self.high) + 1)
        if span < 0.7:
            yield [m * 10.0**d for d in decades for m in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)]
        if span < 1.2:
            yield [m * 10.0**d for d in decades for m in (1, 1.5, 2, 3, 5, 7)]
        if span < 0.7:
            yield from _even(*self.limits)
        for multiples in ((1, 2, 5), (1, 3)):
            yield [m * 10.0**d for d in decades for m in multiples]
        for step in (1, 2, 3, 5, 10, 20, 50, 100, 200):
            yield [10.0**d for d in decades if d % step == 0]

    def _labels(self, values: Sequence[float]) -> list[str]:
        shown = [v * (100 if self.axis.percent else 1) for v in values]
        if self.axis.log or not 1e-4 <= max(map(abs, shown)) < 1e6:
            return [_brief(v) for v in shown]
        decimals = max(len(f"{v:.11f}".rstrip("0").partition(".")[2]) for v in shown)
        return [f"{v:,.{decimals}f}".replace("-", "−") if v else "0" for v in shown]


def forest_scale(forest: Forest) -> Scale:
    """Every estimate and the null, and as much of the intervals as leaves those readable."""
    axis = forest.axis
    main = [i for row in forest.rows if (i := row.estimate or row.observed)]
    every = main + [row.observed for row in forest.rows if row.observed]
    whole = [v for row in forest.rows if row.estimate and row.kind != "item" for v in row.estimate]
    null = [] if forest.null is None else [forest.null]
    core = _finite(place(axis, [*(i.centre for i in main), *whole, *null]))
    centres, lowers, uppers = place(axis, every).reshape(-1, 3).T
    with np.errstate(invalid="ignore"):
        widths = _finite(uppers - lowers)
    if not (core.size and widths.size):
        return Scale.around(axis, [*core, *lowers, *uppers])
    reach = max(np.ptp(core) / 3, middle_value(widths))
    ends = np.concatenate([lowers, uppers])
    clipped = np.clip(ends, core.min() - reach, core.max() + reach)
    # An arrow is not worth the little room that it would save on an end just out of reach.
    ends = np.where(np.abs(ends - clipped) < reach / 2, ends, clipped)
    held = _finite([*core, *centres, *ends])
    # Some axis on each side of the null shows that it is a line to cross, and not a border.
    sides = place(axis, null)[:, None] + np.ptp(held) * np.array([-0.08, 0.08])
    return Scale.around(axis, [*held, *sides.ravel()])


def density_scale(panel: DensityPanel) -> Scale:
    """Nearly all of each posterior, and the null unless it would squeeze them to a spike."""
    ends = []
    for curve in [c for c in panel.curves if not c.prior] or panel.curves:
        x, height = placed_density(panel.axis, curve)
        if x.size:
            tails = (HIDDEN_TAIL, 0.05, 0.95, 1 - HIDDEN_TAIL)
            first, low, high, last = np.interp(tails, cumulative(x, height), x)
            ends += [max(first, low - 1.5 * (high - low)), min(last, high + 1.5 * (high - low))]
    for prior in (curve for curve in panel.curves if curve.prior and ends):
        # Where a prior's support begins nearby, as that of a spread does at zero, show it.
        start = placed_density(panel.axis, prior)[0][:1]
        ends += start[start > 2 * min(ends) - max(ends)].tolist()
    if ends and panel.null is not None:
        null, span = float(place(panel.axis, panel.null)), max(ends) - min(ends)
        if min(ends) - 2 * span < null < max(ends) + 2 * span:
            ends += [null - span / 6, null + span / 6]
    return Scale.around(panel.axis, ends)


def density_peak(scale: Scale, curve: Density) -> float:
    """The height to leave room for, which stops short of a pole at the edge of the support."""
    x, height = placed_density(scale.axis, curve)
    shown = height[(x >= scale.low) & (x <= scale.high)]
    if not shown.size:
        return 0.0
    ends = np.searchsorted(cumulative(x, height), np.linspace(0.25, 0.75, 30))
    body = np.minimum(height[ends], height[ends - 1])
    return float(min(shown.max(), 2 * body.max()))


def _finite(values: ArrayLike) -> Floats:
    values = np.asarray(values, dtype=float)
    return values[np.isfinite(values)]


def _even(low: float, high: float) -> Iterator[Sequence[float]]:
    """Round values at even steps, from about twenty of them down to one."""
    power = math.floor(math.log10((high - low) / 10))
    for multiple in (1, 2, 5, 10, 20, 50, 100):
        step = multiple * 10.0**power
        yield [i * step for i in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _brief(value: float) -> str:
    if value == 0 or 0.99e-4 <= abs(value) < 1e6:
        return f"{value:,.10g}".replace("-", "−")
    digits, _, power = f"{value:.9e}".partition("e")
    return f"{float(digits):.10g}e{int(power)}".replace("-", "−")
