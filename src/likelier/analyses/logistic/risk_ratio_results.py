"""Adjusted risk ratios in words, in a table and in a forest."""

from dataclasses import replace

import numpy as np

from likelier.analyses.logistic.estimation import estimate
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.questions.wording import Wording, estimate_in_words
from likelier.results.charts import Axis, Forest, ForestRow, Interval
from likelier.results.numbers import format_level
from likelier.results.parameter import estimates_table
from likelier.results.sections import Section, Table


def risk_ratio_sentence(reported: RegressionParameters, level: float) -> str:
    if reported.treatment_ratio is None:
        return "The risk ratio differs between subjects, as the first table shows."
    size = estimate_in_words(reported.treatment_ratio, "ratio", level)
    return f"The {_kind(reported)} is {size}."


def risk_ratio_tables(reported: RegressionParameters, level: float) -> list[Table]:
    """One, or none for a model of odds ratios."""
    if not (ratios := list(reported.risk_ratios.values())):
        return []
    plain = estimates_table(ratios, level)
    rows = [
        (*row[:3], ratio.tail_text(above=True), ratio.tail_text(above=False))
        for row, ratio in zip(plain.rows, ratios, strict=True)
    ]
    footnote = "The model gives every subject this ratio, so it is also that of the averages."
    if reported.treatment_ratio is None:
        footnote = "A ratio of risk ratios, a × b, is how much b multiplies the risk ratio of a."
    columns = (*plain.columns[:3], "P(RR > 1)", "P(RR < 1)")
    return [Table(columns, rows, _kind(reported).capitalize(), footnote=footnote)]


def _kind(reported: RegressionParameters) -> str:
    is_adjusted = len(reported.regression.terms) > 1 or reported.regression.memberships
    return "adjusted risk ratio" if is_adjusted else "risk ratio"


def risk_ratio_forest(reported: RegressionParameters, wording: Wording, level: float) -> Forest:
    rows = []
    for ratio in reported.risk_ratios.values():
        lower, median, upper = ratio.marginal.estimate(level)
        chance = ratio.tail_text(above=True)
        rows.append(ForestRow(ratio.label, Interval(median, lower, upper), after=(chance,)))
    return Forest(
        name="risk-ratios",
        title=f"Risk ratios for {reported.regression.observations.event}",
        caption=f"Posterior medians with {format_level(level)} equal-tailed intervals.",
        rows=rows,
        axis=Axis("Risk ratio", log=True),
        null=1.0,
        sides=wording.sides,
        columns_after=("P(RR > 1)",),
        estimate_heading=f"Risk ratio\n({format_level(level)} CrI)",
    )


def crude_risk_ratio_section(
    adjusted: RegressionParameters, priors: Priors, settings: EstimationOptions, level: float
) -> Section:
    """The arms alone, on the same rows and under the same priors, beside the averaged ratio."""
    regression, arms = adjusted.regression, adjusted.treatment
    assert arms is not None
    table = regression.observations.table
    kept = [{*map(table.find, x.reads())} <= {arms.column} for x in regression.fixed.columns]
    alone = regression.without_groups().of_columns(np.flatnonzero(kept))
    crude = replace(adjusted, regression=alone, estimate=estimate(alone, priors, settings))
    rows = [
        (each.label, each.text(level), adjusted.risks[name].text(level))
        for name, each in crude.risks.items()
    ]
    interval = f"({format_level(level)} credible interval)"
    return Section(
        title="Crude and adjusted",
        content=[Table(("", f"Crude {interval}", f"Adjusted {interval}"), rows)],
        values={"crude": {name: x.summary(level) for name, x in crude.risk_ratios.items()}},
        methods="The crude risk ratio is from a model of the treatment alone, on the same rows.",
    )
