"""Prior and posterior densities, with the probabilities of shaded areas written above them."""

from itertools import cycle

import numpy as np

from likelier.core.arrays import Floats
from likelier.results.charts import Area, Axis, Densities, Density, DensityPanel
from likelier.results.figures.grid import Callout, Cell, Grid, arrange, is_narrow
from likelier.results.figures.shapes import Fill, Marker, Marks, Pen, Shape, Stroke, band
from likelier.results.figures.sheet import Key
from likelier.results.figures.style import GREY, PRIOR_DASH, colour_of, dashes_of, marker_of
from likelier.results.scales import (
    Scale,
    cumulative,
    density_peak,
    density_scale,
    place,
    placed_density,
)

TALLEST_SPIKE = 60.0  # times the flattest posterior, which would otherwise vanish
TALLEST_PRIOR = 2.0  # times the posteriors, before it runs off the top
HEADROOM = 1.03
# Heights are drawn as shares of the plot's, since their unit would mean nothing to a reader.
HEIGHTS = Scale(Axis("Probability density"), 0, 1)
OFF_THE_TOP = 2.0


def densities_grid(chart: Densities, asked: float | None) -> Grid:
    across, columns = arrange(len(chart.panels), asked)
    down = 1.3 if columns > 2 else 1.5 if is_narrow(across) else 1.9
    return Grid([_cell(panel) for panel in chart.panels], across, columns, down)


def _cell(panel: DensityPanel) -> Cell:
    scale = density_scale(panel)
    tallest = _tallest(panel, scale)
    posteriors = [curve for curve in panel.curves if not curve.prior] or panel.curves
    behind: list[Shape] = []
    in_front: list[Shape] = []
    keys, callouts = [], []
    for curve, (pen, marker) in zip(panel.curves, _styles(panel), strict=True):
        places, heights = placed_density(scale.axis, curve)
        x, y = scale.value(places), np.minimum(heights / (HEADROOM * tallest), OFF_THE_TOP)
        if curve is posteriors[0]:
            for area, fill in zip(panel.areas, cycle(_area_fills(pen.colour)), strict=False):
                patch, callout = _shade(scale, places, y, area, fill)
                behind.append(patch)
                callouts.append(callout)
        if not (curve.prior or panel.areas or len(posteriors) > 2):
            behind.append(band(x, 0, y, Fill(pen.colour, 0.1)))
        (behind if curve.prior else in_front).append(Stroke(x, y, pen))
        if marker and x.size and scale.holds(x[summit := y.argmax()]) and y[summit] <= 1:
            in_front.append(Marks([x[summit]], [y[summit]], marker))
        if curve.label:
            keys.append(Key(curve.label, pen, marker))
    if any(curve.prior and not curve.label for curve in panel.curves):
        keys.append(Key("Priors", Pen(GREY, 0.9, PRIOR_DASH)))
    if panel.null is not None and scale.holds(panel.null):
        behind.append(Stroke([panel.null] * 2, HEIGHTS.limits, Pen()))
    return Cell(
        x=scale,
        y=HEIGHTS,
        shapes=[*behind, *in_front],
        title=panel.title,
        keys=keys if len(panel.curves) > 1 else (),
        callouts=callouts,
        y_ticks=False,
        null=panel.null,
        sides=panel.sides,
    )


def _tallest(panel: DensityPanel, scale: Scale) -> float:
    """The density that reaches the top of the plot."""
    peaks = [(curve.prior, density_peak(scale, curve)) for curve in panel.curves]
    priors = max((peak for is_prior, peak in peaks if is_prior), default=0.0)
    posteriors = [peak for is_prior, peak in peaks if peak and not is_prior]
    if not posteriors:
        return priors or 1.0
    tallest = max(peak for peak in posteriors if peak <= TALLEST_SPIKE * min(posteriors))
    return max(tallest, min(priors, TALLEST_PRIOR * tallest))


def _styles(panel: DensityPanel) -> list[tuple[Pen, Marker | None]]:
    """A colour for each group; priors are thin and dashed, and grey when they have no group."""

    def group(curve: Density) -> object:
        return curve.group or curve

    groups = list(dict.fromkeys(group(curve) for curve in panel.curves if not curve.prior))
    has_prior = any(curve.prior for curve in panel.curves)

    def style(curve: Density) -> tuple[Pen, Marker | None]:
        if group(curve) not in groups:
            return Pen(GREY, 0.9, PRIOR_DASH), None
        series = groups.index(group(curve))
        colour = colour_of(series)
        if curve.prior:
            return Pen(colour, 0.9, PRIOR_DASH), None
        if not has_prior:
            return Pen(colour, 1.4, dashes_of(series)), None
        # Dashes mean a prior here, so a marker at the peak tells posteriors apart in print.
        marker = Marker(marker_of(series), 4.5, Fill(colour))
        return Pen(colour, 1.4), marker if len(groups) > 1 else None

    return [style(curve) for curve in panel.curves]


def _area_fills(colour: str) -> list[Fill]:
    """Areas may overlap, so only the first is solid."""
    hatched = [Fill(colour, 0.7, "/"), Fill(colour, 0.7, "\\"), Fill(colour, 0.7, "|")]
    return [Fill(colour, 0.25), *hatched]


def _shade(
    scale: Scale, places: Floats, heights: Floats, area: Area, fill: Fill
) -> tuple[Shape, Callout]:
    """An area under a curve, and its label, which points at the middle of the area."""
    low, high = np.clip(place(scale.axis, [area.lower, area.upper]), scale.low, scale.high)
    along = np.concatenate([[low], places[(places > low) & (places < high)], [high]])
    tops = np.interp(along, places, heights, left=0, right=0) if places.size else 0 * along
    patch = band(scale.value(along), 0, tops, fill)
    if high <= low:
        return patch, Callout(area.label, float(scale.value(low)), None)
    middle = np.interp(0.5, cumulative(along, tops), along)
    inside = min(float(np.interp(middle, along, tops)), 1) / 2
    return patch, Callout(area.label, float(scale.value(middle)), inside)
