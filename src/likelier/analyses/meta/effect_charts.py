"""The figures of the `random` and `common` models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from likelier.analyses.compare.fit import contrast_panel
from likelier.analyses.meta.frequentist import cells_of
from likelier.analyses.meta.measures import Measure, interval_of
from likelier.analyses.meta.review import Review
from likelier.analyses.meta.study_data import count_cells, count_headings
from likelier.analyses.questions.wording import Wording
from likelier.data.studies import SingleArms, TwoArms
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

if TYPE_CHECKING:
    from likelier.analyses.meta.effect_fit import EffectFit


def charts(fit: "EffectFit") -> list[Chart]:
    found: list[Chart] = [forest(fit), _posterior(fit)]
    if "tau" in fit:
        found.append(_heterogeneity(fit))
    if fit.review.observed.exists.sum() > 2:
        found.append(_funnel(fit))
    return found


def forest_of(
    rows: Sequence[ForestRow],
    measure: Measure,
    wording: Wording,
    level: float,
    *,
    name: str,
    title: str,
    caption: str,
) -> Forest:
    """A forest on this measure's axis."""
    has_sides = measure.null is not None and (measure.key != "effect" or wording.event_is)
    return Forest(
        rows=rows,
        axis=measure.axis,
        null=measure.null,
        sides=wording.sides if has_sides else None,
        label_heading="Study",
        estimate_heading=f"Median\n({format_level(level)} CrI)",
        observed_heading=f"Observed\n({format_level(level)} CI)",
        name=name,
        title=title,
        caption=caption,
    )


def observed_intervals(review: Review, level: float) -> list[Interval | None]:
    """Each study's own estimate and confidence interval."""
    z = -ndtri((1 - level) / 2)
    if isinstance(review.data, SingleArms):
        counts = zip(review.data.events.tolist(), review.data.n.tolist(), strict=True)
        return [_wilson(events, n, z) if n else None for events, n in counts]
    return [
        review.measure.interval(estimate, z * error) if np.isfinite(estimate) else None
        for estimate, error in zip(*review.observed, strict=True)
    ]


def study_rows(fit: "EffectFit", shrunken: bool) -> list[ForestRow]:
    review, level = fit.review, fit.level
    weights = np.zeros(len(review.data))
    weights[review.included] = 1 / (review.curves.error**2 + typical_spread(fit) ** 2)
    rows = []
    for row, observed in enumerate(observed_intervals(review, level)):
        label, cells = review.data.labels[row], count_cells(review.data, row)
        own = fit.study_intervals.get(label) if shrunken else None
        rows.append(study_row(label, own, observed, cells, weights[row]))
    return rows


def study_row(
    label: str,
    own: Interval | None,
    observed: Interval | None,
    cells: Sequence[str],
    weight: float,
) -> ForestRow:
    """With no posterior of its `own`, the study's square stands for what was observed."""
    row = ForestRow(label, observed, cells=cells, weight=float(weight))
    return replace(row, estimate=own, observed=observed) if own else row


def typical_spread(fit: "EffectFit") -> float:
    return fit["tau"].median if "tau" in fit else float(fit.posterior.spreads[0])


def forest(fit: "EffectFit", with_studies: bool = True) -> Forest:
    review, measure, level = fit.review, fit.review.measure, fit.level
    rows = study_rows(fit, fit.has_spread) if with_studies else []
    overall = interval_of(fit[measure.key], level)
    totals = count_cells(review.data, review.included)
    rows.append(ForestRow("Overall", overall, cells=totals, kind="summary"))
    percent = format_level(level)
    if fit.has_spread:
        new = interval_of(fit[f"{measure.key}_new_study"], level)
        rows.append(ForestRow("New study", new, kind="prediction"))
        heading = f"Shrunken\n({percent} CrI)"
        caption = (
            f"Hollow marks are each study's own estimate, with its {percent} confidence interval. "
            "Squares are its true value, given all the studies; the diamond is their average, and "
            f"the bar the value in a new study (medians with {percent} credible intervals)."
        )
    else:
        heading = f"Estimate\n({percent} interval)"
        caption = (
            f"Squares are each study's own estimate, with its {percent} confidence interval. The "
            f"diamond is the common value (median with {percent} credible interval)."
        )
    title = fit.outcome or f"{measure.name.capitalize()} in each study, and overall"
    chart = forest_of(
        rows, measure, fit.wording, level, name="forest", title=title, caption=caption
    )
    spread = [fit.parameters[name] for name in ("tau", "i_squared") if name in fit]
    remarks = [*(f"{p.label} = {p.text(level)}." for p in spread), *_about_zeros(review)]
    return replace(
        chart,
        columns=count_headings(review.data),
        estimate_heading=heading,
        footnote=" ".join(remarks),
        caption=f"{caption} A square's area follows the study's precision.",
    )


def _about_zeros(review: Review) -> list[str]:
    """How the observed values treat empty cells, which the model may treat otherwise."""
    data, seen = review.data, review.observed.exists
    remarks: list[str] = []
    if not isinstance(data, TwoArms):
        return remarks
    if not review.measure.is_linear and (cells_of(data)[:, seen] == 0).any():
        model = "; the model does not" if review.is_exact else ""
        remarks.append(f"Observed values add 0.5 to each cell of a study with a zero{model}.")
    if not seen.all():
        fate = "still counts" if review.is_exact else "is left out"
        remarks.append(f"A study with no {review.measure.name} of its own {fate}.")
    return remarks


def _wilson(events: int, n: int, z: float) -> Interval:
    centre = (events + z * z / 2) / (n + z * z)
    reach = z * (events * (n - events) / n + z * z / 4) ** 0.5 / (n + z * z)
    return Interval(events / n, centre - reach if events else 0.0, min(centre + reach, 1.0))


def _posterior(fit: "EffectFit") -> Densities:
    measure, log = fit.review.measure, fit.review.measure.unit == "ratio"
    main = fit.parameters[measure.key]
    panel = (
        DensityPanel(measure.axis, []) if main.null is None else contrast_panel(main, fit.wording)
    )
    curves = [density_of(main.marginal, "Overall", log=log)]
    if fit.has_spread:
        curves.append(density_of(fit[f"{measure.key}_new_study"], "In a new study", log=log))
    return Densities(
        name="posterior",
        title=f"Posterior of the {measure.name}",
        caption="Posterior densities. Any shaded area is the probability written on it.",
        panels=[replace(panel, curves=curves)],
    )


def _heterogeneity(fit: "EffectFit") -> Densities:
    measure, prior = fit.review.measure, fit.review.prior_tau
    after = density_of(fit["tau"], "Posterior", group="tau")
    before = [prior_over(prior, after, f"Prior, {prior}", group="tau")] if prior.proper else []
    return Densities(
        name="heterogeneity",
        title="Heterogeneity before and after the data",
        caption="Where the posterior follows the prior, the studies have said little about τ.",
        panels=[DensityPanel(Axis(f"τ, the sd of the {measure.linear_name}"), [after, *before])],
    )


def _funnel(fit: "EffectFit") -> Panels:
    measure, seen = fit.review.measure, fit.review.observed
    forward, z = measure.transform.forward, -ndtri((1 - fit.level) / 2)
    errors = np.linspace(0, 1.08 * seen.error[seen.exists].max(), 60)
    reach, centre = z * np.hypot(errors, typical_spread(fit)), fit[measure.linear].median
    outline = forward(centre + np.concatenate([-reach[::-1], reach]))
    layers: list[Region | Rule | Points] = [
        Region(
            outline,
            np.concatenate([errors[::-1], errors]),
            f"Expected to hold {format_level(fit.level)}",
        ),
        Rule("x", fit[measure.key].median, "Overall"),
        Points(forward(seen.estimate[seen.exists]), seen.error[seen.exists], "Studies"),
    ]
    allows = "chance and heterogeneity" if fit.has_spread else "chance"
    caption = (
        f"Each study's own estimate against its standard error. The region allows for {allows}. "
        "A gap on one side, low down, suggests that small studies differ or are missing."
    )
    y = Axis(f"Standard error of the {measure.linear_name}", limits=(0, errors[-1]))
    return Panels(
        name="funnel",
        title="Funnel plot",
        caption=" ".join([caption, *_about_zeros(fit.review)]),
        panels=[Panel(measure.axis, y, layers, downward=True)],
    )
