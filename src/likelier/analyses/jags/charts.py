"""A sampled model's figures: its chains, densities and intervals."""

import math
from itertools import islice

from likelier.engine.draws import Draws
from likelier.engine.graph.names import scalars_first, variable_of
from likelier.results.charts import (
    Axis,
    Chart,
    Densities,
    DensityPanel,
    Forest,
    ForestRow,
    Interval,
)
from likelier.results.curves import chain_charts, density_of
from likelier.results.fit import Fit
from likelier.results.numbers import format_level

# What a page has room for.
MOST_DENSITIES = 12
MOST_FORESTS = 3
MOST_INTERVALS = 60


def model_charts(fit: Fit, draws: Draws) -> list[Chart]:
    # A node that overflowed has no sd, and its trace is the one to look at.
    varying = [name for name in scalars_first(fit.parameters) if fit[name].sd != 0]
    charts: list[Chart] = []
    if varying:
        columns = [fit.joint.columns[name] for name in varying]
        ess = [fit[name].diagnostics["ess_bulk"] or math.nan for name in varying]
        charts += chain_charts(varying, columns, draws.start, draws.thin, ess)
    smooth = (name for name in varying if _has_density(fit, name))
    if names := list(islice(smooth, MOST_DENSITIES + 1)):
        charts.append(_densities(fit, names))
    return charts + _forests(fit)


def _has_density(fit: Fit, name: str) -> bool:
    return math.isfinite(fit[name].sd) and bool((fit.joint.columns[name] % 1).any())


def _densities(fit: Fit, names: list[str]) -> Densities:
    panels = []
    for name in names[:MOST_DENSITIES]:
        values = fit.joint.columns[name]
        null = 0.0 if values.min() < 0 < values.max() else None
        panels.append(DensityPanel(Axis(name), [density_of(fit[name])], null=null))
    some = f", for {len(panels)} of the nodes" if len(panels) < len(names) else ""
    return Densities(
        name="posterior",
        title="Posterior densities",
        caption=f"Estimated from the draws of all chains{some}.",
        panels=panels,
    )


def _forests(fit: Fit) -> list[Forest]:
    """One for each array, whose elements share a scale; with no arrays, one for all the nodes."""
    members: dict[str, list[str]] = {}
    for name in fit.parameters:
        members.setdefault(variable_of(name), []).append(name)
    arrays = [variable for variable, names in members.items() if len(names) > 1]
    if not arrays:
        return [_forest(fit, "intervals", "Value", list(fit.parameters))]
    return [
        _forest(fit, f"intervals-{array}" if place else "intervals", array, members[array])
        for place, array in enumerate(arrays[:MOST_FORESTS])
    ]


def _forest(fit: Fit, chart_name: str, axis: str, names: list[str]) -> Forest:
    rows = []
    for name in names[:MOST_INTERVALS]:
        lower, median, upper = fit[name].estimate(fit.level)
        rows.append(ForestRow(name, estimate=Interval(median, lower, upper)))
    first = f" of the first {len(rows)} of {len(names):,} nodes" if len(rows) < len(names) else ""
    return Forest(
        name=chart_name,
        title="Medians and intervals",
        caption=f"Posterior medians{first}, with {format_level(fit.level)} credible intervals.",
        rows=rows,
        axis=Axis(axis),
        label_heading="Node",
        estimate_heading=f"Median\n({format_level(fit.level)} CrI)",
    )
