"""Each subgroup analysed on its own, and the posterior of the differences between them."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from likelier.analyses.meta.effect_charts import forest, study_rows
from likelier.analyses.meta.effect_fit import EffectFit
from likelier.analyses.meta.measures import Measure, interval_of
from likelier.analyses.meta.study_data import count_cells
from likelier.core.joint import lattice, many_quantiles
from likelier.core.marginals import Marginal, PointsMarginal
from likelier.core.transforms import EXP
from likelier.inference.hierarchical.marginals import mean_marginal, spread_marginal
from likelier.inference.hierarchical.posterior import integrate
from likelier.results.charts import Forest, ForestRow
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

_MOST_FOR_ALL_PAIRS = 4


def add_subgroups(fit: EffectFit) -> None:
    """Adds parameters such as `odds_ratio[adults]`, and a section; nothing with one subgroup."""
    review, measure = fit.review, fit.review.measure
    members: dict[str, list[int]] = {}
    if subgroups := review.data.subgroups:
        for study, row in enumerate(review.included):
            members.setdefault(subgroups[row], []).append(study)
    if len(members) < 2:
        return
    means, values, cells = {}, [], []
    for name, studies in members.items():
        review.check_enough(len(studies), f", as in the subgroup {name!r}")
        priors = review.prior_effect, review.prior_tau
        posterior = integrate(fit.posterior.surface.curves, *priors, np.array(studies))
        means[name] = mean_marginal(posterior)
        own = {
            measure.key: measure.parameter(measure.natural(means[name]), f"{measure.label}, {name}")
        }
        if tau := fit.parameters.get("tau"):
            own["tau"] = Parameter(spread_marginal(posterior), f"τ, {name}", tau.unit)
        fit.parameters |= {f"{key}[{name}]": parameter for key, parameter in own.items()}
        summaries = {key: parameter.summary(fit.level) for key, parameter in own.items()}
        values.append({"subgroup": name, "studies": len(studies), **summaries})
        cells.append((name, str(len(studies)), *(p.text(fit.level) for p in own.values())))

    differences, compared = _differences(fit, means)
    columns = ("Subgroup", "Studies", measure.label, *(["τ"] if "tau" in fit else []))
    section = Section(
        title="Subgroups",
        content=[Table(columns, cells), compared],
        values={"subgroups": values, "subgroup_differences": differences},
        methods="Each subgroup was analysed on its own under the same priors, so the posteriors "
        "of their differences follow from independence.",
    )
    fit.add(replace(section, charts=[_forest(fit, members)]))


def _differences(fit: EffectFit, means: dict[str, Marginal]) -> tuple[list[dict[str, Any]], Table]:
    measure, names = fit.review.measure, list(means)
    pairs = list(combinations(names, 2))
    pairs = pairs if len(names) <= _MOST_FOR_ALL_PAIRS else pairs[: len(names) - 1]
    values, cells = [], []
    for first, second in pairs:
        label = f"{second} vs {first}"
        parameter = _contrast(means[second], means[first], measure, label)
        fit.parameters[f"subgroup_difference[{label}]"] = parameter
        values.append({"subgroup": second, "against": first, **parameter.summary(fit.level)})
        cells.append((label, parameter.text(fit.level), parameter.tail_text(above=True)))
    heading = {"ratio": f"Ratio of {measure.name}s", "risk": "Odds ratio"}.get(measure.unit)
    columns = (
        "",
        f"{heading or 'Difference'}\n({format_level(fit.level)} interval)",
        "P(first is higher)",
    )
    footnote = "Studies were not randomised to subgroups, so a difference may have other causes."
    return values, Table(columns, cells, footnote=footnote)


def _contrast(first: Marginal, second: Marginal, measure: Measure, label: str) -> Parameter:
    u, v = lattice()
    difference = PointsMarginal(many_quantiles(first, u) - many_quantiles(second, v))
    if measure.is_linear:
        return Parameter(difference, label, measure.unit, 0.0)
    return Parameter(difference.transform(EXP), label, "ratio", 1.0)


def _forest(fit: EffectFit, members: dict[str, list[int]]) -> Forest:
    """Studies show their own estimates, since the shrunken ones take no account of subgroups."""
    review, key = fit.review, fit.review.measure.key
    by_row, rows = study_rows(fit, shrunken=False), []
    for name, studies in members.items():
        inside = review.included[studies]
        subtotal = interval_of(fit[f"{key}[{name}]"], fit.level)
        rows += [ForestRow(name, kind="heading"), *(by_row[row] for row in inside)]
        rows.append(
            ForestRow("Subtotal", subtotal, cells=count_cells(review.data, inside), kind="summary")
        )
    overall, percent = forest(fit, with_studies=False), format_level(fit.level)
    return replace(
        overall,
        name="subgroups",
        rows=[*rows, *overall.rows],
        estimate_heading=f"Estimate\n({percent} interval)",
        caption=f"Squares are each study's own estimate, with its {percent} confidence interval. "
        "Diamonds are posterior medians with credible intervals.",
    )
