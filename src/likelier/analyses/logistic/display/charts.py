"""A regression's figures, as data: odds ratios, risk against each predictor, and calibration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from likelier.analyses.logistic.answers.calibration import Calibration
from likelier.analyses.logistic.answers.risks import Population, as_in_rows, summarise_risks
from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.logistic.parameters import Reported
from likelier.data.formula.bases import quantiles
from likelier.data.reading import read_table
from likelier.results.charts import Axis, Forest, ForestRow, Interval, Line, Panel, Panels, Points
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter

MOST_PANELS = 9
MOST_LEVELS = 20
GRID = 60
RISK = Axis("Risk (%)", percent=True)


def forest(reported: Reported, crude: Mapping[str, Parameter], level: float) -> Forest:
    def interval(ratio: Parameter) -> Interval:
        lower, median, upper = ratio.marginal.estimate(level)
        return Interval(median, lower, upper)

    rows = [
        ForestRow(
            ratio.label,
            interval(ratio),
            interval(crude[name]) if name in crude else None,
            after=(ratio.tail_text(above=True),),
        )
        for name, ratio in reported.readable.items()
    ]
    regression, limits = reported.regression, f"({format_level(level)} CrI)"
    references = ", ".join(f"{name} = {first}" for name, first in regression.references.items())
    footnotes = [f"Reference: {references}."] if references else []
    if len(rows) < len(reported.odds_ratios):
        footnotes.append("Also adjusted for curves, not shown.")
    hollow = " Hollow marks are crude." if crude else ""
    return Forest(
        name="odds-ratios",
        title=f"Odds ratios for {regression.observations.event}",
        caption=f"Posterior medians with {format_level(level)} equal-tailed intervals, per unit "
        f"of a number or against a factor's reference level.{hollow}",
        rows=rows,
        axis=Axis("Odds ratio", log=True),
        null=1.0,
        sides=("Lower odds", "Higher odds"),
        columns_after=("P(OR > 1)",),
        estimate_heading=f"{'Adjusted' if crude else 'Odds ratio'}\n{limits}",
        observed_heading=f"Crude\n{limits}",
        footnote=" ".join(footnotes),
    )


def risk_curves(reported: Reported, population: Population, level: float) -> list[Panels]:
    regression = reported.regression
    table = regression.observations.table
    read = {name for column in regression.fixed.columns for name in column.reads()}
    shown = [name for name in regression.encoding.formula.predictors() if name in read]
    if not shown:
        return []
    typical = table.take(np.zeros(GRID, int))
    for name in regression.encoding.formula.predictors(groups=False):
        typical = as_in_rows(
            typical, name, table[name], np.full(GRID, _typical_row(regression, name))
        )
    sample = reported.estimate.sample
    panels, top = [], 0.0
    for name in shown[:MOST_PANELS]:
        if categorical := _is_categorical(regression, name):
            factor = table.factor(name)
            firsts = np.unique(factor.codes, return_index=True)[1][:MOST_LEVELS]
            x = np.arange(len(firsts), dtype=float)
            axis = Axis(name, categories=factor.levels[:MOST_LEVELS])
            varied = as_in_rows(typical.take(np.arange(len(firsts))), name, table[name], firsts)
        else:
            values = table.numbers(name)
            x, axis = np.linspace(values.min(), values.max(), GRID), Axis(name)
            varied = as_in_rows(typical, name, read_table({name: x})[name], np.arange(GRID))
        rows = replace(regression.encoding, groupings=()).rows(varied, population.shift)
        risks = summarise_risks(sample, rows, level)
        layer = (Points if categorical else Line)(
            x, risks["median"], "", risks["lower"], risks["upper"]
        )
        panels.append(Panel(axis, RISK, [layer]))
        top = max(top, min(1.0, 1.05 * risks["upper"].max()))
    caption = (
        f"Posterior median and {format_level(level)} interval, with the other predictors at their "
        f"median or commonest level{', in an average group' if regression.memberships else ''}."
    )
    if len(shown) > MOST_PANELS:
        caption += f" Of {len(shown)} predictors, the first {MOST_PANELS} in the formula are shown."
    panels = [replace(panel, y=replace(RISK, limits=(0, top))) for panel in panels]
    title = f"Risk of {regression.observations.event}"
    return [Panels(name="risk", title=title, caption=caption, panels=panels)]


def _is_categorical(regression: Regression, name: str) -> bool:
    """Whether the model knows only the values that the data hold."""
    table = regression.observations.table
    as_factor = any(
        name in node.names() and index is not None and not node.calls("ns", "bs", "poly", "cut")
        for column in regression.fixed.columns
        for node, index in column.parts
    )
    return as_factor or not table.is_numeric(name) or len(np.unique(table.numbers(name))) <= 2


def _typical_row(regression: Regression, name: str) -> int:
    data = regression.observations
    if _is_categorical(regression, name):
        codes = data.table.factor(name).codes
        return int(np.argmax(codes == np.bincount(codes, data.subjects).argmax()))
    values = data.table.numbers(name)
    return int(np.abs(values - quantiles(values, data.subjects, np.array([0.5]))).argmin())


def calibration_chart(check: Calibration, level: float, by_outcome: bool) -> Panels:
    predicted, observed, lower, upper = (
        events / check.subjects
        for events in (check.expected, check.observed, check.lower, check.upper)
    )
    what = "share of cases" if by_outcome else "risk"
    limits = (0.0, min(1.0, 1.05 * float(max(upper.max(), observed.max(), predicted.max()))))
    layers: list[Line | Points] = [
        Line(predicted, predicted, f"Predicted, with {format_level(level)} range", lower, upper),
        Points(predicted, observed, "Observed"),
    ]
    x, y = (
        Axis(f"{side} {what} (%)", percent=True, limits=limits)
        for side in ("Predicted", "Observed")
    )
    return Panels(
        name="calibration",
        title="Calibration",
        caption=f"Subjects in bands of predicted {what}. If the model fits, about "
        f"{format_level(level)} of the points lie in the shaded range (posterior predictive "
        f"p = {check.p_value:.2f}).",
        panels=[Panel(x, y, layers)],
    )
