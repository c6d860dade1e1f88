"""Several fits as one forest, which says what their table says."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from likelier.results.charts import Axis, Chart, Densities, Forest, ForestRow, Interval
from likelier.results.numbers import format_level
from likelier.results.records import FitRecord, FitRecords

# The column of a review's own results.
REVIEWS = "The review's\n(confidence interval)"
NEUTRAL_SIDES = ("Lower with treatment", "Higher with treatment")
HEADINGS = {
    "good": "Desirable events: higher is better",
    "bad": "Undesirable events: lower is better",
    None: "Other events",
}
SIDES = {"good": "Higher is better", "bad": "Lower is better", None: "Other outcomes"}


def overview_forest(fits: FitRecords[Any]) -> Sequence[Chart]:
    """One of the quantity that every fit leads with, or else of the odds ratio.

    Outcomes on different measures have a forest for each measure, that of the most outcomes first.
    """

    def forest(members: Sequence[FitRecord], name: str) -> Forest:
        return _forest(members, [fits.label(fit) for fit in members], fits.label_heading, name)

    if len({type(fit) for fit in fits.fits}) == 1 and (own := fits.fits[0].overview_charts(fits)):
        return own
    for name in (*(fit.lead for fit in fits.fits[:1]), "odds_ratio"):
        labels = {fit.parameters[name].label if name and name in fit else None for fit in fits.fits}
        if name and labels and None not in labels and (len(labels) == 1 or "[" in name):
            return [forest(fits.fits, name)]
    if len({fit.analysis for fit in fits.fits}) > 1 or not all(fit.lead for fit in fits.fits):
        return []
    measures: dict[tuple[str, str], list[FitRecord]] = {}
    for fit in fits.fits:
        measures.setdefault((fit.lead or "", fit.parameters[fit.lead or ""].label), []).append(fit)
    ranked = sorted(measures.items(), key=lambda each: -len(each[1]))
    return [
        replace(forest(members, name), name=f"overview-{place}" if place > 1 else "overview")
        for place, ((name, _), members) in enumerate(ranked, 1)
    ]


def _forest(fits: Sequence[FitRecord], labels: Sequence[str], heading: str, name: str) -> Forest:
    """A row for the parameter `name` of each fit, between its counts and its probabilities.

    Every interval has the first fit's level, which the heading states.
    """
    first, level = fits[0].parameters[name], format_level(fits[0].level)
    cells = [fit.describe().overview for fit in fits]
    columns = list(dict.fromkeys(column for row in cells for column in row))
    after = [column for column in columns if column.startswith("P(")]
    estimates = {column for row in cells for column, text in row.items() if " to " in text}
    estimates -= {REVIEWS}
    after = [REVIEWS] * (REVIEWS in columns) + after
    before = [column for column in columns if column not in {*estimates, *after}]
    has_cautions = any(fit.cautions for fit in fits)
    groups: dict[str | None, list[ForestRow]] = {}
    for fit, label, row in zip(fits, labels, cells, strict=True):
        lower, median, upper = fit[name].estimate(fits[0].level)
        left, right = ([row.get(column, "") for column in side] for side in (before, after))
        if REVIEWS in columns:
            right[0] = right[0].replace("-", "−")
        if has_cautions:
            right.append(fit.cautions)
        entry = ForestRow(label, Interval(median, lower, upper), cells=left, after=right)
        groups.setdefault(fit.event_is, []).append(entry)
    rows = []
    for direction, members in groups.items():
        if len(groups) > 1:
            headings = SIDES if fits[0].is_measurement else HEADINGS
            rows.append(ForestRow(headings[direction], kind="heading"))
        rows += members
    # "Favours" would be wrong for some rows unless every event has the same meaning.
    sides = _own_sides(fits[0]) if len(groups) == 1 else NEUTRAL_SIDES
    if REVIEWS in columns and any(_own_sides(fit) != sides for fit in fits):
        sides = NEUTRAL_SIDES  # each analysis of a review names its own arms
    return Forest(
        name="overview",
        title=f"{first.label} by {heading.lower()}",
        caption=f"Posterior medians with equal-tailed {level} credible intervals (CrI).",
        rows=rows,
        axis=Axis.of(first.label, first.unit),
        null=first.null,
        sides=sides,
        label_heading=heading,
        columns=before,
        columns_after=[*after, "Caution"] if has_cautions else after,
        estimate_heading=f"Median\n({level} CrI)",
    )


def _own_sides(fit: FitRecord) -> tuple[str, str] | None:
    chart = fit.sketched_chart()
    if isinstance(chart, Densities):
        return next((panel.sides for panel in chart.panels if panel.sides), None)
    return chart.sides if isinstance(chart, Forest) else None
