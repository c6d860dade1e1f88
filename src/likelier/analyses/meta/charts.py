"""The figures of the `random` and `common` models, and the forest that every model draws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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
    StudyDetails,
)
from likelier.results.curves import density_of, prior_over
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter


def main_charts(found: Synthesis, main: Forest) -> list[Chart]:
    charts: list[Chart] = [main, _posterior(found)]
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


def study_rows(
    studies: Studies,
    observed: Sequence[Interval | None],
    shrunken: Sequence[Interval | None] | None,
    weights: Floats,
) -> list[ForestRow]:
    """With all that is known of each study, for `StudyForest` to choose from."""
    own = zip(studies.labels, shrunken or [None] * len(studies), observed, strict=True)
    return [
        ForestRow(*each, cells=studies.table_cells(i), weight=float(weights[i]), study=i)
        for i, each in enumerate(own)
    ]


@dataclass(frozen=True)
class StudyForest:
    """A forest of studies, which can show their observed estimates, their shrunken ones, or both.

    `shrunken` says what those are, if there are any, and `weights` what the rows' weights are.
    `remarks` are about the observed estimates. The caption of `chart` explains its other marks.
    """

    chart: Forest
    studies: Studies
    wording: Wording
    level: float
    shrunken: str
    weights: str
    remarks: Sequence[str] = ()

    def showing(self, shown: str = "both") -> Forest:
        """A square is the estimate that is printed last, and only beside one is another hollow."""
        chart, percent = self.chart, format_level(self.level)
        shown = shown if self.shrunken else "observed"
        own = f"each study's own estimate, with its {percent} confidence interval."
        marks = {
            "observed": f"Squares are {own}",
            "shrunken": f"Squares are each study's {self.shrunken}.",
            "both": f"Hollow marks are {own} Squares are its {self.shrunken}.",
        }
        rows = [_showing(row, shown) if row.kind == "item" else row for row in chart.rows]
        choices = tuple(marks) if self.shrunken else ("observed",)
        heading = f"Shrunken\n({percent} CrI)"
        return replace(
            chart,
            rows=rows,
            columns=[self._named(heading) for heading in self.studies.headings],
            estimate_heading=f"Estimate\n({percent} interval)" if shown == "observed" else heading,
            caption=f"{marks[shown]} {chart.caption} A square's area follows the study's weight.",
            footnote=" ".join(
                [chart.footnote, *(self.remarks if shown != "shrunken" else ())]
            ).strip(),
            studies=StudyDetails(self.studies.further_columns, self.weights, choices, self.showing),
        )

    def _named(self, heading: str) -> str:
        """A heading of counts, with its arm called what the axis calls it."""
        if self.studies.is_swapped:
            heading = heading.replace("events", "non-events")
        role, _, rest = heading.partition("\n")
        name = {"Treatment": self.wording.treatment, "Control": self.wording.control}.get(role)
        return heading if name in (None, role.lower()) else f"{name}\n{rest}"


def _showing(row: ForestRow, shown: str) -> ForestRow:
    if shown == "both":
        return row
    return replace(
        row, estimate=row.observed if shown == "observed" else row.estimate, observed=None
    )


def weighted_rows(found: Synthesis, shrunken: Sequence[Interval | None] | None) -> list[ForestRow]:
    seen = found.model.observed
    weights = np.where(seen.exists, 1 / (seen.error**2 + found.typical_tau**2), 0)
    observed = observed_intervals(found.studies, found.measure, found.level)
    return study_rows(found.studies, observed, shrunken, weights)


def heterogeneity(parameters: Iterable[Parameter | None], level: float) -> str:
    """A sentence each for τ and I², where they exist."""
    return " ".join(f"{each.label} = {each.text(level)}." for each in parameters if each)


def forest(found: Synthesis, with_studies: bool = True) -> Forest:
    shrunken = found.study_intervals if found.has_spread and with_studies else None
    rows = weighted_rows(found, shrunken) if with_studies else []
    return with_overall(found, rows, "true value, given all the studies").showing()


def with_overall(found: Synthesis, rows: Sequence[ForestRow], shrunken: str) -> StudyForest:
    """These rows, and under them what all the studies say together."""
    studies, measure, level = found.studies, found.measure, found.level
    overall, totals = interval_of(found.overall.marginal, level), studies.table_cells(slice(None))
    rows = [*rows, ForestRow("Overall", overall, cells=totals, kind="summary")]
    percent = format_level(level)
    if new := found.new_study:
        rows.append(ForestRow("New study", interval_of(new.marginal, level), kind="prediction"))
        caption = (
            "A diamond is the average of the true values, and the bar the value in a new study "
            f"(medians with {percent} credible intervals)."
        )
    else:
        caption = f"A diamond is the common value (median with {percent} credible interval)."
    title = studies.outcome or f"{measure.name.capitalize()} in each study, and overall"
    chart = forest_of(
        rows, measure, found.wording, level, name="forest", title=title, caption=caption
    )
    variance = "(SE² + τ²)" if found.has_spread else "SE²"
    weights = (
        f"Weights are shares of 1/{variance}, from each study's observed standard error"
        f"{' and the overall median τ' if found.tau else ''}. They approximate its part in the "
        "overall estimate."
    )
    return StudyForest(
        replace(
            chart, footnote=heterogeneity([found.tau, found.parameters.get("i_squared")], level)
        ),
        studies,
        found.wording,
        level,
        shrunken if found.has_spread else "",
        weights,
        studies.observed_remarks(measure),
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
