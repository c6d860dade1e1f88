"""The network fitted again: under other priors, and with the studies' covariates."""

from dataclasses import replace
from typing import Any

import numpy as np

from likelier.analyses.meta.meta_regression import (
    complete_covariates,
    few_for_slopes,
    is_mostly_prior,
    slope_priors,
)
from likelier.analyses.meta.synthesis import FurtherAnalysis, on_linear_scale
from likelier.analyses.network.deviance import Deviance
from likelier.analyses.network.geometry import reachable
from likelier.analyses.network.model import NetworkModel
from likelier.analyses.network.posterior import NetworkPosterior
from likelier.analyses.network.tables import as_overviews
from likelier.analyses.questions.effect import TAU_SCALE, parameter_of, stock_width
from likelier.analyses.questions.prior_charts import VAGUE_SD
from likelier.analyses.questions.sensitivity import SCEPTICAL_SD
from likelier.analyses.questions.sensitivity_table import TITLE
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.priors import HalfNormal, Normal, Point, Prior
from likelier.core.spelling import mention
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table


def _basic(found: NetworkPosterior, refit: NetworkPosterior) -> dict[str, Parameter]:
    """A refit's estimates and τ, in the order and under the names of the first fit's."""
    names = [f"{found.measure.parameter}[{found.versus(each)}]" for each in found.basic]
    return {name: refit.parameters[name] for name in [*names, *["tau"] * bool(refit.tau)]}


def _panel(model: NetworkModel) -> dict[str, NetworkModel]:
    """Those of `meta`'s priors that favour no treatment."""
    panel = {
        name: replace(model, prior_effect=Normal(0, stock_width(sd, model.measure)))
        for name, sd in (("Vague", VAGUE_SD), ("Sceptical", SCEPTICAL_SD))
    }
    for name, times in (("Less heterogeneity", 0.5), ("More heterogeneity", 2)):
        prior = HalfNormal(stock_width(times * TAU_SCALE, model.measure))
        if not isinstance(model.prior_tau, Point) and prior != model.prior_tau:
            panel[name] = replace(model, prior_tau=prior)
    return panel


def sensitivity_section(found: NetworkPosterior) -> Section:
    model, level = found.model, found.level
    first = {name: each.text(level) for name, each in _basic(found, found).items()}
    columns: dict[str, dict[str, list[str]]] = {}
    entries, told, remarks = [], [], []
    for name, other in _panel(model).items():
        parameters = _basic(found, replace(found, model=other, draws=(draws := other.fit())))
        remarks += [f"{name}: {note.message}" for note in draws.notes]
        is_of_tau = other.prior_tau != model.prior_tau
        varied = other.prior_tau if is_of_tau else other.prior_effect
        subject = "τ" if is_of_tau else f"each {found.measure.linear_name}"
        texts = [each.text(level) for each in parameters.values()]
        columns.setdefault(subject, {})[f"{name}\n{varied}"] = texts
        told.append(f"{varied} on {subject}")
        entries.append(
            {"name": name.lower(), "prior": other.prior_effect, "prior_tau": other.prior_tau}
            | {"parameters": {key: each.summary(level) for key, each in parameters.items()}}
        )
    labels = [found.parameters[name].label for name in first]
    tables = [
        Table(
            (found.estimate_heading, "As analysed", *others),
            list(zip(labels, first.values(), *others.values(), strict=True)),
            f"Under other priors on {subject}",
        )
        for subject, others in columns.items()
    ]
    tables[-1] = tables[-1].footnoted(*remarks)
    return Section(
        title=TITLE,
        content=tables,
        values={"sensitivity": entries},
        methods=f"The analysis was repeated under other priors: {'; '.join(told)}.",
        overviews=[row for table in tables for row in as_overviews(table, table.title)],
    )


def regression(found: NetworkPosterior, prior_slope: Prior | str | None) -> FurtherAnalysis:
    """One slope for every treatment against the reference (NICE's technical support document 3).

    So a covariate changes no comparison between two other treatments.
    """
    model, network, level = found.model, found.model.network, found.level
    reference, name = found.references[0], found.names[found.references[0]]
    studies, covariates, notes = complete_covariates(network.covariates, network.labels)
    priors = slope_priors(found.measure, covariates, prior_slope)
    values = np.zeros((len(network), len(priors)))
    values[studies] = np.column_stack([each.columns(each.values) for each in covariates])
    informative = studies[found.geometry.has[studies, reference]]
    if len(informative) < 2:
        raise DataError(
            f"A slope is of the effects against {name!r}, which needs two studies of it with "
            f"every covariate. Choose another {mention('reference')}."
        )
    slopes_of_arms = (network.arms != reference)[..., None] * values[:, None]
    of_arms = np.dstack([model.basis[network.arms], slopes_of_arms])
    draws = model.fit(model.mixed(of_arms, list(priors.values()), studies))
    adjusted = replace(found, draws=draws)
    parameters = {
        f"slope[{slope}]": on_linear_scale(
            found.measure, draws.marginal(own), f"Slope, {slope}", 0.0
        )
        for slope, own in zip(priors, draws.coefficients[-len(priors) :], strict=True)
    }
    for (slope, prior), parameter in zip(priors.items(), parameters.values(), strict=True):
        if is_mostly_prior(parameter.marginal, prior):
            message = (
                f"The slope of {slope} rests mostly on its prior: it hardly varies among the "
                f"studies of any one treatment against {name}."
            )
            notes.append(Note("slope-mostly-prior", message))
    if adjusted.tau:
        parameters["residual_tau"] = on_linear_scale(
            found.measure, adjusted.tau.marginal, "Residual τ"
        )
    joined = reachable(found.geometry.links_of(studies))
    shown = [each for each in found.basic if joined[each]]
    at_means = {
        found.versus(each): parameter_of(found.measure, found.natural(adjusted.linear(each)))
        for each in shown
    }
    means = {each.name: each.values.mean() for each in covariates if not each.levels}
    references = {each.name: each.levels[0] for each in covariates if each.levels}
    slopes = Table(
        ("", f"Median ({format_level(level)} credible interval)", "P(above 0)"),
        [(p.label, p.text(level), p.tail_text(above=True)) for p in parameters.values()],
        footnote=f"A slope is the change in the {found.measure.linear_name} of every treatment "
        f"against {name}, for each unit of its covariate."
        + "".join(f" For {key}, it is against {first}." for key, first in references.items())
        + " It compares studies, and need not hold between patients.",
    )
    where = [f"{key} = {mean:.4g}" for key, mean in means.items()]
    where += [f"their mix of {key}" for key in references]
    effects = Table(
        ("Comparison", found.estimate_heading),
        [
            (found.versus(x), at_means[found.versus(x)].text(level) + adjusted.mark(x))
            for x in shown
        ],
        f"At the studies' average: {', '.join(where)}",
        footnote=adjusted.marks_meaning(shown),
    )
    summaries: dict[str, Any] = parameters | {
        f"{found.measure.parameter}[{label}]": each for label, each in at_means.items()
    }
    totals = Deviance.of(adjusted).totals
    fits = (
        f"With the covariates, the residual deviance is {totals['residual_deviance']:,.1f} on "
        f"{totals['data_points']:,} data points, and the DIC is {totals['dic']:,.1f}."
    )
    fits += " That is of fewer studies than the DIC above." * (len(studies) < len(network))
    section = Section(
        title="Meta-regression",
        content=[slopes, effects, fits],
        values={
            "regression": {
                "studies": len(studies),
                "means": means,
                "references": references,
                "model_fit": totals,
                "parameters": {key: each.summary(level) for key, each in summaries.items()},
            }
        },
        methods=f"In a network meta-regression of {len(studies):,} studies, the "
        f"{found.measure.linear_name} of every treatment against {name} had one slope in each of "
        f"{', '.join(network.covariates)}.",
        overviews=as_overviews(slopes, "Meta-regression"),
    )
    notes += [*draws.notes, *few_for_slopes(len(informative), len(priors), "meta-regression")]
    named = {f"slope[{slope}]": prior for slope, prior in priors.items()}
    return FurtherAnalysis(section, parameters, named, notes)
