"""A regression's figures, as data: odds ratios and their curves, risks, and calibration."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from likelier.analyses.logistic.checks import Calibration
from likelier.analyses.logistic.crude import crude_odds_ratios
from likelier.analyses.logistic.odds_ratios import OddsRatioCurve
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.reference_grid import at_number
from likelier.analyses.logistic.risks import Population, summarise_risks
from likelier.core.words import listed
from likelier.data.cells import text_of
from likelier.inference.likelihood import MAX_EXPONENT
from likelier.results.charts import (
    Axis,
    Forest,
    ForestRow,
    Interval,
    Line,
    Panel,
    Panels,
    Points,
    Rule,
)
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter

MOST_PANELS = 9
MOST_LEVELS = 20
GRID = 60
CURVES = "curves"
RISK = Axis("Risk (%)", percent=True)


def forest(
    reported: RegressionParameters, alone: Sequence[RegressionParameters], level: float
) -> Forest:
    def interval(ratio: Parameter) -> Interval:
        lower, median, upper = ratio.marginal.estimate(level)
        return Interval(median, lower, upper)

    shown = {ratio.name: reported.odds_ratios[ratio.name] for ratio in reported.ratios.listed}
    crude = {name: ratio for name, ratio in crude_odds_ratios(alone).items() if name in shown}
    rows = [
        ForestRow(
            ratio.label,
            interval(ratio),
            interval(crude[name]) if name in crude else None,
            after=(ratio.tail_text(above=True),),
        )
        for name, ratio in shown.items()
    ]
    regression, limits = reported.regression, f"({format_level(level)} CrI)"
    references = reported.ratios.grid.references
    footnotes = [f"Reference: {references}."] if references else []
    if curved := list(dict.fromkeys(curve.predictor for curve in reported.ratios.curves)):
        footnotes.append(f"The model also has a curve in {listed(curved)}.")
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


def odds_ratio_curves(
    reported: RegressionParameters, alone: Sequence[RegressionParameters], level: float
) -> list[Panels]:
    """A panel for each curved predictor, with a line for each profile that it interacts with."""
    crude = {curve.predictor: (fit, curve) for fit in alone for curve in fit.ratios.curves}
    panels = []
    for name, group in groupby(reported.ratios.curves, lambda curve: curve.predictor):
        curves = list(group)
        lines = [_curve_line(reported, curve, level, str(curve.profile)) for curve in curves]
        if name in crude:
            unadjusted = replace(_curve_line(*crude[name], level, "Crude"), lower=None, upper=None)
            lines = [replace(lines[0], label="Adjusted"), unadjusted]
        y = Axis(f"Odds ratio against {name} = {text_of(curves[0].reference)}", log=True)
        marker = Points([curves[0].reference], [1.0], hollow=True)
        panels.append(Panel(Axis(name), y, [*lines, Rule("y", 1.0), marker]))
    caption = (
        f"Posterior median and {format_level(level)} credible interval of the odds at each value "
        "over those at the marked reference, with the other terms held fixed."
    )
    title = f"Odds ratios for {reported.regression.observations.event}"
    return [Panels(name=CURVES, title=title, caption=caption, panels=panels)] if panels else []


def _curve_line(
    reported: RegressionParameters, curve: OddsRatioCurve, level: float, label: str
) -> Line:
    x = np.union1d(np.linspace(*curve.limits, GRID), [curve.reference])
    weights = curve.weights(x) / reported.regression.fixed.scales
    logs = [
        reported.contrast(each).estimate(level) if each.any() else (0, 0, 0) for each in weights
    ]
    lower, median, upper = np.exp(np.clip(logs, -MAX_EXPONENT, MAX_EXPONENT)).T
    return Line(x, median, label, lower, upper)


def risk_curves(
    reported: RegressionParameters, population: Population, level: float
) -> list[Panels]:
    regression = reported.regression
    table = regression.observations.table
    read = {name for column in regression.fixed.columns for name in column.reads()}
    shown = [name for name in regression.encoding.formula.predictors() if name in read]
    if not shown:
        return []
    grid, without_groups = reported.ratios.grid, replace(regression.encoding, groupings=())
    typical = grid.typical(regression.encoding.formula.predictors(groups=False))
    sample = reported.estimate.sample
    panels, top = [], 0.0
    for name in shown[:MOST_PANELS]:
        if categorical := grid.is_categorical(name) and grid.categories(table.find(name)):
            varied = categorical.profiles[:MOST_LEVELS]
            x = np.arange(len(varied), dtype=float)
            axis = Axis(name, categories=categorical.labels[:MOST_LEVELS])
        else:
            values = table.numbers(name)
            x, axis = np.linspace(values.min(), values.max(), GRID), Axis(name)
            varied = [at_number(table.find(name), value) for value in x.tolist()]
        rows = without_groups.rows(
            grid.encoder([typical | each for each in varied]), population.shift
        )
        risks = summarise_risks(sample, rows, level)
        layer = (Points if categorical else Line)(
            x, risks["median"], "", risks["lower"], risks["upper"]
        )
        panels.append(Panel(axis, RISK, [layer]))
        top = max(top, min(1.0, 1.05 * risks["upper"].max()))
    caption = (
        f"Posterior median and {format_level(level)} credible interval, with the other predictors "
        "at their median or commonest "
        f"level{', in an average group' if regression.memberships else ''}."
    )
    if len(shown) <= MOST_PANELS and any(ratio.where for ratio in reported.ratios.all):
        caption += f" Predictors interact, so it matters that these are {typical}."
    if len(shown) > MOST_PANELS:
        caption += f" Of {len(shown)} predictors, the first {MOST_PANELS} in the formula are shown."
    panels = [replace(panel, y=replace(RISK, limits=(0, top))) for panel in panels]
    title = f"Risk of {regression.observations.event}"
    return [Panels(name="risk", title=title, caption=caption, panels=panels)]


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
