"""Publication bias as a section of a fit: its tables, its figure and its JSON."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from likelier.analyses.meta.charts import axis_of
from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.publication_bias import prose
from likelier.analyses.meta.publication_bias.adjustment import BiasAdjustment, adjust
from likelier.analyses.meta.synthesis import FurtherAnalysis, Synthesis
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.logs import LOG_TEN
from likelier.core.notes import Note
from likelier.inference.selection_models import (
    ABSENT,
    Bias,
    SmallStudyBias,
    StepFunction,
)
from likelier.results.charts import Axis, Panel, Panels, Points, Region, Rule
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

TITLE = "Publication bias"
_CONTOURS = {"p from 0.01 to 0.05": 0.01, "p from 0.05 to 0.10": 0.05, "p above 0.10": 0.1}


def publication_bias(
    found: Synthesis, options: ModelOptions, questions: Questions
) -> FurtherAnalysis:
    """A section alone: the fit's own parameters stay as they are."""
    if not (result := adjust(found, options, questions)):
        message = (
            f"Publication bias was not assessed: no study has its own {found.measure.name}, and so "
            "none has a p-value."
        )
        return FurtherAnalysis(None, notes=[Note("bias-not-assessed", message)])
    section = Section(
        title=TITLE,
        content=[
            prose.direction(result, is_given=options.has("publication_favours")),
            *prose.assumed_side(result),
            prose.evidence(result),
            _effects_table(result),
            _models_table(result),
            _chances_table(result),
        ],
        charts=[_contour_funnel(result)],
        values={"publication_bias": _values(result)},
        methods=prose.methods(result),
        overviews=[_overview(result)],
    )
    notes = prose.cautions(result)
    if questions.test_prior is None:  # too narrow a prior leaves a large effect to be called bias
        subject = f"the {found.measure.linear_name} in the models of publication bias"
        linear = result.linear(~result.average.has_bias)
        notes += prior_conflict(subject, "test_prior", result.priors["effect"], linear)
    return FurtherAnalysis(section, notes=notes)


def _effects_table(result: BiasAdjustment) -> Table:
    found, logs = result.found, result.log_bayes_factors
    measure, level = found.measure, found.level
    rows = []
    for label, parameter, evidence in (
        ("Main analysis", found.overall, ""),
        ("Assuming no bias", result.unadjusted, prose.bayes_factor(logs["effect_without_bias"])),
        ("Adjusted for bias", result.adjusted, prose.bayes_factor(logs["effect"])),
    ):
        ((side, chance),) = found.wording.overview(parameter.marginal, measure.null).items()
        if parameter is not found.overall and prose.assumed_side(result):
            chance = ""
        rows.append((label, parameter.text(level), chance, evidence))
    heading = f"{measure.label}\n({format_level(level)} credible interval)"
    return Table(
        ("", heading, side, "Bayes factor\nfor an effect"),
        rows,
        footnote="The last two rows hold given that there is an effect. Both take each study's "
        f"own estimate as normal, with the prior {result.priors['effect']} on the "
        f"{measure.linear_name}, so only the allowance for bias separates them. Their numerical "
        f"error is about {prose.accuracy(result)}.",
    )


def _family(bias: Bias) -> str:
    if isinstance(bias, StepFunction):
        return f"Selection on a {'one' if bias.direction else 'two'}-sided p-value"
    if isinstance(bias, SmallStudyBias):
        return f"Small studies overstate ({'PET' if bias.power == 1 else 'PEESE'})"
    return "No bias"


def _models_table(result: BiasAdjustment) -> Table:
    families = np.array([_family(model.bias) for model in result.average.models])
    rows = [
        (family, *map(prose.percent, result.probabilities(families == family)))
        for family in dict.fromkeys(families.tolist())
    ]
    return Table(("Models", "Probability\nbeforehand", "Given\nthe data"), rows, "Kinds of bias")


def _chances_table(result: BiasAdjustment) -> Table:
    level, rows = result.found.level, []
    for side, p_values, count, chance in result.ranges:
        lower, median, upper = chance.marginal.estimate(level)
        interval = f" ({lower:.2f} to {upper:.2f})" if lower < 1 else ""
        rows.append((side.capitalize(), p_values, f"{count:,g}", f"{median:.2f}{interval}"))
    is_exact = not result.found.model.likelihoods.has_closed_form
    test = " The p-values of counts are from likelihood-ratio tests." if is_exact else ""
    if any(count % 1 for _, _, count, _ in result.ranges):
        test += " A study that found no difference at all counts half to each side."
    heading = f"Chance of publication\n({format_level(level)} credible interval)"
    return Table(
        (result.found.measure.name.capitalize(), "Two-sided p", "Studies", heading),
        rows,
        "Publication by p-value",
        labels=2,
        footnote="Relative to the most favoured results, if there is selection on p-values. That "
        f"of a range with few studies is mostly its prior.{test}",
    )


def _overview(result: BiasAdjustment) -> Overview:
    found, logs = result.found, result.log_bayes_factors
    cells = {
        "Studies": f"{result.studies.error.size:,}",
        "Favoured": result.favours,
        "Bayes factor\nfor bias": prose.bayes_factor(logs["bias"]),
        "Bayes factor\nfor an effect": prose.bayes_factor(logs["effect"]),
        "Unadjusted": found.overall.text(found.level),
        "Adjusted": result.adjusted.text(found.level),
    }
    footnote = (
        "Favoured: the results that publication is taken to prefer. A Bayes factor between 1/3 and "
        "3 tells little. The adjusted value holds given that there is an effect."
    )
    return Overview(
        f"{TITLE}: {found.measure.name}", cells, [footnote, *prose.assumed_side(result)]
    )


def _values(result: BiasAdjustment) -> dict[str, Any]:
    found, average = result.found, result.average
    values: dict[str, Any] = {"favours": result.favours, "studies": result.studies.error.size}
    for name, log in result.log_bayes_factors.items():
        with np.errstate(over="ignore"):
            values[f"bayes_factor_{name}"] = np.exp(log)
        values[f"log10_bayes_factor_{name}"] = log / LOG_TEN
    for name, which in result.splits.items():
        values[f"probability_{name}"] = result.probabilities(which)[1]
    linear = Parameter(result.linear(average.has_effect), "", null=0.0)
    everything = np.ones(len(average.models), dtype=bool)
    return values | {
        "scale": found.measure.linear_name,
        "effect": linear.summary(found.level),
        "adjusted": result.adjusted.summary(found.level),
        "assuming_no_bias": result.unadjusted.summary(found.level),
        "weights": [
            {"side": side, "p_value": p_values, "studies": count, **chance.summary(found.level)}
            for side, p_values, count, chance in result.ranges
        ],
        "models": [
            {
                "effect": model.prior_mean != ABSENT,
                "heterogeneity": model.prior_tau != ABSENT,
                **_bias_values(model.bias),
                "prior_probability": before,
                "probability": after,
                "log_evidence": posterior.log_evidence,
            }
            for model, posterior, before, after in zip(
                average.models,
                average.posteriors,
                average.prior,
                average.shares(everything),
                strict=True,
            )
        ],
        "priors": result.priors,
        "method": "quasi-Monte Carlo",
        "numerical_error": result.errors["probability"],
        "log_bayes_factor_error": result.errors["bayes_factor"],
    }


def _bias_values(bias: Bias) -> dict[str, Any]:
    favours = {1: "higher", -1: "lower", 0: None}[bias.direction]
    if isinstance(bias, StepFunction):
        return {"bias": "selection", "favours": favours, "steps": bias.steps}
    if isinstance(bias, SmallStudyBias):
        return {"bias": "pet" if bias.power == 1 else "peese", "favours": favours}
    return {"bias": None}


def _contour_funnel(result: BiasAdjustment) -> Panels:
    """Peters et al. (2008)."""
    found, seen = result.found, result.found.model.observed
    estimate, error = (column[seen.exists] for column in seen)
    measure, depth = found.measure, 1.08 * error.max()
    forward, y = measure.transform.forward, np.array([depth, 0, depth])
    layers: list[Region | Rule | Points] = [
        Region(forward(ndtri(p / 2) * depth * np.array([1, 0, -1])), y, label)
        for label, p in _CONTOURS.items()
    ]
    layers += [
        Rule("x", found.overall.marginal.median, "Unadjusted"),
        Rule("x", result.adjusted.marginal.median, "Adjusted"),
        Points(forward(estimate), error, "Studies"),
    ]
    caption = (
        "Each study's own estimate against its standard error, over bands of two-sided p-values. "
        "A gap within the darker bands, where results are not significant, suggests that studies "
        "went unpublished; a gap outside them has some other cause."
    )
    y_axis = Axis(f"Standard error of the {measure.linear_name}", limits=(0, depth))
    return Panels(
        name="contour-funnel",
        title="Contour-enhanced funnel plot",
        caption=" ".join([caption, *found.studies.observed_remarks(measure)]),
        panels=[Panel(axis_of(measure), y_axis, layers, downward=True)],
    )
