"""Meta-regression: each covariate may move both the sensitivity and the specificity."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import special

from likelier.analyses.accuracy.comparisons import INDIRECT
from likelier.analyses.accuracy.forests import forest_of_analyses, posterior_row
from likelier.analyses.accuracy.posterior import Accuracy, parameter_of, spread_marginals
from likelier.analyses.meta.meta_regression import (
    Covariate,
    complete_covariates,
    few_for_slopes,
    is_mostly_prior,
    slope_priors,
)
from likelier.analyses.meta.synthesis import FurtherAnalysis
from likelier.core.arrays import Floats
from likelier.core.measures import ODDS_RATIO
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.transforms import EXP
from likelier.data.studies.diagnostic import SIDES
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table


def regression(found: Accuracy, prior_slope: Prior | str | None, level: float) -> FurtherAnalysis:
    """With the parameters `slope_sensitivity[NAME]` and `slope_specificity[NAME]`."""
    studies, percent = found.studies, format_level(level)
    rows, covariates, notes = complete_covariates(studies.covariates, studies.labels)
    priors = slope_priors(ODDS_RATIO, covariates, prior_slope)
    design = np.column_stack([np.ones(rows.size), *(c.columns(c.values) for c in covariates)])
    if np.linalg.matrix_rank(design / np.abs(design).max(axis=0)) < design.shape[1]:
        message = "The covariates cannot all be told apart, so the priors divide their effect."
        notes.append(Note("collinear", message))
    draws = found.model.sample(studies.take(rows), design, list(priors.values()))
    coefficients = draws.coefficients.reshape(len(SIDES), design.shape[1], -1)

    parameters, slopes = {}, []
    for (place, name), (i, side) in product(enumerate(priors, 1), enumerate(SIDES)):
        slope = Parameter(
            draws.marginal(coefficients[i, place]), f"Slope of logit {side}, {name}", null=0.0
        )
        parameters[f"slope_{side}[{name}]"] = slope
        if is_mostly_prior(slope.marginal, priors[name]):
            message = f"The slope of {side} on {name!r} rests mostly on its prior."
            notes.append(Note("slope-mostly-prior", message))
        ratio = Parameter(slope.marginal.transform(EXP), "", "ratio")
        slopes.append(
            ("" if i else name, side.capitalize(), ratio.text(level), slope.tail_text(above=True))
        )
    spreads = {f"residual_{n}": parameter_of(n, m) for n, m in spread_marginals(draws).items()}
    parameters |= {n: replace(p, label=f"Residual {p.label.lower()}") for n, p in spreads.items()}

    predicted = {
        label: {
            side: parameter_of(side, draws.marginal(values))
            for side, values in zip(SIDES, special.expit(at @ coefficients), strict=True)
        }
        for label, at in _points(covariates)
    }
    references = {c.name: c.levels[0] for c in covariates if c.levels}
    against = "".join(f" For {name}, it is against {first}." for name, first in references.items())
    others = " Other covariates are at their means." * (len(covariates) > 1)
    residual = "; ".join(f"{p.label.lower()} {p.text(level)}" for p in spreads.values())
    tables = [
        Table(
            ("Covariate", "", f"Odds ratio\n({percent} CrI)", "P(above 1)"),
            slopes,
            labels=2,
            footnote=f"The ratio of the odds of a correct result, for each unit of the "
            f"covariate.{against} {INDIRECT}",
        ),
        Table(
            ("Typical study with", *(f"{side.capitalize()}\n({percent} CrI)" for side in SIDES)),
            [(label, *(p.text(level) for p in pair.values())) for label, pair in predicted.items()],
            footnote=f"Left unexplained: {residual}.{others}",
        ),
    ]
    lines = [
        posterior_row(label, {side: p.marginal for side, p in pair.items()}, level)
        for label, pair in predicted.items()
    ]
    values = {
        "method": draws.method,
        "studies": rows.size,
        "means": {c.name: c.values.mean() for c in covariates if not c.levels},
        "references": references,
        "predicted": {
            x: {s: p.summary(level) for s, p in pair.items()} for x, pair in predicted.items()
        },
    }
    section = Section(
        title="Meta-regression",
        content=tables,
        charts=[
            forest_of_analyses(lines, level, "regression", "Meta-regression", "Typical study with")
        ],
        values={"regression": values},
        methods=f"In a meta-regression of {rows.size:,} studies, the mean log odds of sensitivity "
        f"and of specificity were each linear in {', '.join(c.name for c in covariates)}.",
    )
    notes += [*few_for_slopes(rows.size, len(priors), "meta-regression"), *draws.notes]
    return FurtherAnalysis(
        section, parameters, {f"slope[{n}]": p for n, p in priors.items()}, notes
    )


def _points(covariates: list[Covariate]) -> Iterator[tuple[str, Floats]]:
    """Rows of the design: at a factor's levels, or a number's least, middle and greatest."""
    for covariate in covariates:
        values = np.unique(np.quantile(covariate.values, [0, 0.5, 1], method="nearest"))
        at = dict(enumerate(covariate.levels)) or {x: f"{x:.6g}" for x in values.tolist()}
        for value, text in at.items():
            own = covariate.columns(np.array([value]))[0]
            parts = (own if c is covariate else np.zeros(len(c.slopes)) for c in covariates)
            yield f"{covariate.name} = {text}", np.concatenate([[1.0], *parts])
