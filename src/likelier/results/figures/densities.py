"""Prior and posterior densities, with the probabilities of shaded areas written on them."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from likelier.core.arrays import Floats
from likelier.results.charts import Area, Axis, Densities, Density, DensityPanel
from likelier.results.figures.grid import Cell, arrange, draw_cells
from likelier.results.figures.lettering import lettering, line_count, width, wrap
from likelier.results.figures.sheet import Key, Sheet
from likelier.results.figures.style import (
    COLOURS,
    DASHES,
    GREY,
    INK,
    LINE,
    MARKERS,
    PRIOR_DASH,
    Figure,
)
from likelier.results.scales import (
    Scale,
    cumulative,
    density_peak,
    density_scale,
    place,
    placed_density,
)

HATCHES = (None, "////", "\\\\\\\\", "....")
TALLEST_SPIKE = 60.0  # times the flattest posterior, which would otherwise vanish
TALLEST_PRIOR = 2.0  # times the posteriors, before it runs off the top


def draw_densities(chart: Densities, title: str, narrow: bool) -> Figure:
    across, columns = arrange(len(chart.panels), narrow)
    sheet = Sheet(across, title)
    down = 1.6 if narrow or columns > 2 else 2.0
    draw_cells(sheet, [density_cell(panel) for panel in chart.panels], columns, down)
    return sheet.finish()


def density_cell(panel: DensityPanel, y_label: str = "Probability density") -> Cell:
    scale, styles = density_scale(panel), _styles(panel)
    keys = [Key(c.label, s) for c, s in zip(panel.curves, styles, strict=True) if c.label]
    if any(curve.prior and not curve.label for curve in panel.curves):
        keys.append(Key("Priors", {"color": GREY, "linestyle": PRIOR_DASH, "linewidth": 0.9}))
    return Cell(
        x=scale,
        y=Scale(Axis(y_label), 0, 1),
        paint=partial(_paint, panel, scale, styles),
        title=panel.title,
        keys=keys if len(panel.curves) > 1 else (),
        y_ticks=False,
        null=panel.null,
        sides=panel.sides,
    )


def _styles(panel: DensityPanel) -> list[dict[str, Any]]:
    """A colour for each group; priors are thin and dashed, and grey when they have no group."""
    names = [curve.group or i for i, curve in enumerate(panel.curves)]
    groups = list(dict.fromkeys(n for n, c in zip(names, panel.curves, strict=True) if not c.prior))
    has_prior = any(curve.prior for curve in panel.curves)
    styles = []
    for name, curve in zip(names, panel.curves, strict=True):
        index = groups.index(name) if name in groups else None
        colour = GREY if index is None else COLOURS[index % len(COLOURS)]
        if curve.prior:
            styles.append({"color": colour, "linestyle": PRIOR_DASH, "linewidth": 0.9})
        elif has_prior:
            # Dashes mean a prior here, so a marker at the peak tells posteriors apart in print.
            marker = MARKERS[(index or 0) % len(MARKERS)] if len(groups) > 1 else "none"
            styles.append({"color": colour, "linewidth": 1.4, "marker": marker, "markersize": 3.5})
        else:
            dash = DASHES[(index or 0) % len(DASHES)]
            styles.append({"color": colour, "linestyle": dash, "linewidth": 1.4})
    return styles


def _paint(
    panel: DensityPanel,
    scale: Scale,
    styles: list[dict[str, Any]],
    axes: Axes,
    across: float,
    down: float,
) -> None:
    posteriors = [curve for curve in panel.curves if not curve.prior] or list(panel.curves)
    peaks = [density_peak(scale, curve) for curve in panel.curves if curve.prior]
    heights = [height for curve in posteriors if (height := density_peak(scale, curve))] or [0.0]
    tallest = max(height for height in heights if height <= TALLEST_SPIKE * min(heights))
    peak = max(tallest, min(max(peaks, default=0), TALLEST_PRIOR * tallest)) or 1.0
    labels = [wrap(area.label, across - 0.1) for area in panel.areas]
    # Labels get a strip of their own above the curves, where nothing can lie under them.
    strip = sum(line_count(label) * LINE + 0.03 for label in labels)
    ceiling = max(1 - (strip + 0.05) / down, 0.3)
    unit = 0.97 * ceiling / peak
    for curve, style in zip(panel.curves, styles, strict=True):
        x, y = _outline(scale, curve, unit)
        summit = np.argsort(-y)[:1].tolist()
        (line,) = axes.plot(x, np.minimum(y, 2), zorder=3 - curve.prior, markevery=summit, **style)
        line.set_clip_path(Rectangle((0, 0), 1, ceiling + 0.02, transform=axes.transAxes))
        if not (curve.prior or panel.areas or len(posteriors) > 2):
            axes.fill_between(x, np.minimum(y, ceiling), color=to_rgba(style["color"], 0.1), lw=0)
    if panel.null is not None and 0 <= scale.share(panel.null) <= 1:
        axes.plot([panel.null] * 2, [0, ceiling], color=INK, linewidth=0.6, zorder=2)
    x, y = _outline(scale, posteriors[0], unit)
    colour = styles[panel.curves.index(posteriors[0])]["color"]
    level = 1.0
    for i, (area, label) in enumerate(zip(panel.areas, labels, strict=True)):
        target = _shade(axes, scale, x, np.minimum(y, ceiling), area, colour, HATCHES[i % 4])
        tall = (line_count(label) * LINE + 0.03) / down
        _point_at(axes, label, target, level - tall, across)
        level -= tall


def _outline(scale: Scale, curve: Density, unit: float) -> tuple[Floats, Floats]:
    x, height = placed_density(scale.axis, curve)
    return 10**x if scale.axis.log else x, height * unit


def _shade(
    axes: Axes, scale: Scale, x: Floats, y: Floats, area: Area, colour: str, hatch: str | None
) -> tuple[float, float]:
    """Fill an area, and return a point inside it, as shares of the plot's width and height."""
    shares = scale.share(x)
    ends = (place(scale.axis, [area.lower, area.upper]) - scale.low) / (scale.high - scale.low)
    low, high = np.clip(ends, 0, 1)
    along = np.concatenate([[low], shares[(shares > low) & (shares < high)], [high]])
    height = np.interp(along, shares, y, left=0, right=0) if shares.size else 0 * along
    axes.fill_between(
        along,
        height,
        transform=axes.transAxes,
        facecolor="none" if hatch else to_rgba(colour, 0.25),
        edgecolor=to_rgba(colour, 0.7),
        hatch=hatch,
        hatch_linewidth=0.5,
        linewidth=0,
    )
    if high <= low:
        return float(low), np.nan
    middle = float(np.interp(0.5, cumulative(along, height), along))
    return middle, 0.5 * float(np.interp(middle, along, height))


def _point_at(
    axes: Axes, label: str, target: tuple[float, float], level: float, across: float
) -> None:
    half = (width(label) / 2 + 0.04) / across
    x = min(max(target[0], half), 1 - half)
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
    options = {**lettering(label), "ha": "center", "va": "bottom", "bbox": backing, "zorder": 5}
    axes.text(x, level + 0.012, label, transform=axes.transAxes, **options)
    if np.isfinite(target[1]):
        leader: dict[str, Any] = {
            "color": GREY,
            "linewidth": 0.5,
            "marker": "o",
            "markersize": 1.6,
            "zorder": 4,
        }
        axes.plot(
            [target[0]] * 2, [level, target[1]], transform=axes.transAxes, markevery=[1], **leader
        )
