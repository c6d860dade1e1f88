"""The figures of the `random` and `common` models, and the forest that every model draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likelier.analyses.compare.fit import contrast_panel
from likelier.analyses.meta.synthesis import (
    Synthesis,
    interval_of,
    normal_score,
    observed_intervals,
)
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.core.measures import EFFECT, EffectMeasure
from likelier.data.studies import Studies
from likelier.results.charts import (
    Axis,
    Chart,
    Densities,
    DensityPanel,
    Forest,
    ForestRow,
    Interval,
    Panel,
    Panels,
    Points,
    Region,
    Rule,
)
from likelier.results.curves import density_of, prior_over
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter


def main_charts(found: Synthesis) -> list[Chart]:
    charts: list[Chart] = [forest(found), _posterior(found)]
    if found.tau:
        charts.append(_heterogeneity(found, found.tau))
    if found.model.observed.exists.sum() > 2:
        charts.append(_funnel(found))
    return charts


def axis_of(measure: EffectMeasure) -> Axis:
    return Axis.of(measure.label, measure.unit)


def forest_of(
    rows: Sequence[ForestRow],
    measure: EffectMeasure,
    wording: Wording,
    level: float,
    *,
    name: str,
    title: str,
    caption: str,
) -> Forest:
    """A forest on this measure's axis."""
    has_sides = measure.has_null and (measure.key != EFFECT.key or wording.event_is)
    return Forest(
        rows=rows,
        axis=axis_of(measure),
        null=measure.null if measure.has_null else None,
        sides=wording.sides if has_sides else None,
        label_heading="Study",
        estimate_heading=f"Median\n({format_level(level)} CrI)",
        observed_heading=f"Observed\n({format_level(level)} CI)",
        name=name,
        title=title,
        caption=caption,
    )


def estimate_heading(level: float, *, shrunken: bool) -> str:
    percent = format_level(level)
    return f"Shrunken\n({percent} CrI)" if shrunken else f"Estimate\n({percent} interval)"


def study_rows(
    studies: Studies,
    observed: Sequence[Interval | None],
    shrunken: Sequence[Interval | None] | None,
    weights: Floats,
) -> list[ForestRow]:
    """With no shrunken estimate, a study's square stands for what was observed."""
    rows = []
    for i, label in enumerate(studies.labels):
        row = ForestRow(label, observed[i], cells=studies.table_cells(i), weight=float(weights[i]))
        own = shrunken[i] if shrunken else None
        rows.append(replace(row, estimate=own, observed=observed[i]) if own else row)
    return rows


def weighted_rows(found: Synthesis, *, shrunken: bool) -> list[ForestRow]:
    weights = 1 / (found.model.likelihoods.error**2 + found.typical_tau**2)
    observed = observed_intervals(found.studies, found.measure, found.level)
    return study_rows(found.studies, observed, found.study_intervals if shrunken else None, weights)


def forest(found: Synthesis, with_studies: bool = True) -> Forest:
    studies, measure, level = found.studies, found.measure, found.level
    rows = weighted_rows(found, shrunken=found.has_spread) if with_studies else []
    overall, totals = interval_of(found.overall.marginal, level), studies.table_cells(slice(None))
    rows.append(ForestRow("Overall", overall, cells=totals, kind="summary"))
    percent = format_level(level)
    if new := found.new_study:
        rows.append(ForestRow("New study", interval_of(new.marginal, level), kind="prediction"))
        caption = (
            f"Hollow marks are each study's own estimate, with its {percent} confidence interval. "
            "Squares are its true value, given all the studies; the diamond is their average, and "
            f"the bar the value in a new study (medians with {percent} credible intervals)."
        )
    else:
        caption = (
            f"Squares are each study's own estimate, with its {percent} confidence interval. The "
            f"diamond is the common value (median with {percent} credible interval)."
        )
    title = studies.outcome or f"{measure.name.capitalize()} in each study, and overall"
    caption += " A square's area follows the study's precision."
    spread = filter(None, map(found.parameters.get, ("tau", "i_squared")))
    remarks = [f"{p.label} = {p.text(level)}." for p in spread] + studies.observed_remarks(measure)
    return replace(
        forest_of(rows, measure, found.wording, level, name="forest", title=title, caption=caption),
        columns=studies.headings,
        estimate_heading=estimate_heading(level, shrunken=found.has_spread),
        footnote=" ".join(remarks),
    )


def _posterior(found: Synthesis) -> Densities:
    measure, log = found.measure, found.measure.unit == "ratio"
    panel = DensityPanel(axis_of(measure), [])
    if measure.has_null:
        panel = contrast_panel(found.overall, found.wording)
    curves = [density_of(found.overall.marginal, "Overall", log=log)]
    if new := found.new_study:
        curves.append(density_of(new.marginal, "In a new study", log=log))
    return Densities(
        name="posterior",
        title=f"Posterior of the {measure.name}",
        caption="Posterior densities. Any shaded area is the probability written on it.",
        panels=[replace(panel, curves=curves)],
    )


def _heterogeneity(found: Synthesis, tau: Parameter) -> Densities:
    prior = found.prior_tau
    after = density_of(tau.marginal, "Posterior", group="tau")
    before = [prior_over(prior, after, f"Prior, {prior}", group="tau")] if prior.proper else []
    axis = Axis(f"τ, the sd of the {found.measure.linear_name}")
    return Densities(
        name="heterogeneity",
        title="Heterogeneity before and after the data",
        caption="Where the posterior follows the prior, the studies have said little about τ.",
        panels=[DensityPanel(axis, [after, *before])],
    )


def _funnel(found: Synthesis) -> Panels:
    measure, seen = found.measure, found.model.observed
    forward = measure.transform.forward
    errors = np.linspace(0, 1.08 * seen.error[seen.exists].max(), 60)
    reach = normal_score(found.level) * np.hypot(errors, found.typical_tau)
    outline = forward(found.mean.median + np.concatenate([-reach[::-1], reach]))
    layers: list[Region | Rule | Points] = [
        Region(
            outline,
            np.concatenate([errors[::-1], errors]),
            f"Expected to hold {format_level(found.level)}",
        ),
        Rule("x", found.overall.marginal.median, "Overall"),
        Points(forward(seen.estimate[seen.exists]), seen.error[seen.exists], "Studies"),
    ]
    allows = "chance and heterogeneity" if found.has_spread else "chance"
    caption = (
        f"Each study's own estimate against its standard error. The region allows for {allows}. "
        "A gap on one side, low down, suggests that small studies differ or are missing."
    )
    y = Axis(f"Standard error of the {measure.linear_name}", limits=(0, errors[-1]))
    return Panels(
        name="funnel",
        title="Funnel plot",
        caption=" ".join([caption, *found.studies.observed_remarks(measure)]),
        panels=[Panel(axis_of(measure), y, layers, downward=True)],
    )
