"""Meta-regression on study-level covariates, and on study size."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.meta.cautions import accuracy_notes
from likelier.analyses.meta.effect_fit import EffectFit
from likelier.core.options import PriorText as Given
from likelier.analyses.meta.review import EFFECT_SD
from likelier.analyses.meta.study_data import columns_of
from likelier.core.arrays import Floats
from likelier.core.errors import DataError, LimitError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Normal, Point, Prior, real_prior
from likelier.data.studies import Estimates
from likelier.inference.hierarchical.regression import Regression, regress
from likelier.results.charts import Axis, Line, Panel, Panels, Points, Rule
from likelier.results.numbers import format_level, format_tail, plural
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

MOST_SLOPES = 12
_STUDIES_PER_SLOPE = 10
_TOO_INACCURATE = 5e-3


@dataclass(frozen=True, eq=False)
class _Covariate:
    """A number, or a factor coded 0, 1, ... whose first level is the reference."""

    name: str
    values: Floats
    levels: tuple[str, ...] = ()

    @property
    def slopes(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels[1:]] or [self.name]

    @property
    def step(self) -> float:
        """The change for which the default prior on a slope is that on an effect."""
        return 1.0 if self.levels or set(self.values) == {0, 1} else float(self.values.std(ddof=1))

    def columns(self, at: Floats) -> Floats:
        """The design's columns at these values, centred on the studies' means."""
        both = np.concatenate([at, self.values])[:, None]
        both = both == np.arange(1, len(self.levels)) if self.levels else both
        return both[: at.size] - both[at.size :].mean(axis=0)


@dataclass(frozen=True, eq=False)
class _Fitted:
    fit: EffectFit
    covariates: list[_Covariate]
    priors: dict[str, Prior]
    points: Regression

    @property
    def _units(self) -> Floats:
        """The combinations that pick out the intercept, and then each slope."""
        return np.eye(1 + len(self.priors))

    def intercept(self) -> Marginal:
        return self.points.marginal(self._units[0])

    def slopes(self) -> dict[str, Parameter]:
        return {
            name: Parameter(self.points.marginal(unit), f"Slope, {name}", null=0.0)
            for name, unit in zip(self.priors, self._units[1:], strict=True)
        }

    def predicted(self, covariate: _Covariate, at: float) -> Marginal:
        """The mean where this covariate is `at`, and the others are at their means."""
        combination = self._units[0]
        positions = [1 + list(self.priors).index(name) for name in covariate.slopes]
        combination[positions] = covariate.columns(np.array([at]))[0]
        return self.fit.review.measure.natural(self.points.marginal(combination))


def add_regression(
    fit: EffectFit, given: Mapping[str, Floats | tuple[str, ...]], prior: Given
) -> None:
    """Adds the parameters `slope[NAME]`, `intercept` and `residual_tau`, and a section."""
    review, measure, level = fit.review, fit.review.measure, fit.level
    fitted = _regress(fit, [_covariate(name, values, fit) for name, values in given.items()], prior)
    slopes, points = fitted.slopes(), fitted.points
    label = f"{measure.linear_name.capitalize()} at the means"
    found = {f"slope[{name}]": slope for name, slope in slopes.items()}
    found["intercept"] = Parameter(fitted.intercept(), label, null=measure.linear_null)
    if points.spread is not None:
        found["residual_tau"] = Parameter(points.spread, "Residual τ")
    fit.parameters |= found
    fit.priors = {**fit.priors, **{f"slope[{name}]": p for name, p in fitted.priors.items()}}
    fit.remarks += _few(len(review.labels), len(slopes), "meta-regression")

    cells = [(p.label, p.text(level), p.tail_text(above=True)) for p in found.values()]
    references = "".join(
        f" For {c.name}, it is against {c.levels[0]}." for c in fitted.covariates if c.levels
    )
    footnote = (
        f"A slope is the change in the {measure.linear_name} for each unit of its covariate."
        f"{references} It compares studies, and need not hold between patients."
    )
    is_proper = fit.log_evidence is not None and all(p.proper for p in fitted.priors.values())
    values = {
        "method": "quasi-Monte Carlo",
        "means": {c.name: c.values.mean() for c in fitted.covariates if not c.levels},
        "references": {c.name: c.levels[0] for c in fitted.covariates if c.levels},
        "parameters": {name: parameter.summary(level) for name, parameter in found.items()},
        "log_evidence": points.log_evidence if is_proper else None,
        "numerical_error": points.error,
    }
    fit.add(
        Section(
            title="Meta-regression",
            content=[
                Table(
                    ("", f"Median ({format_level(level)} interval)", "P(above 0)"),
                    cells,
                    footnote=footnote,
                )
            ],
            charts=[_bubbles(fitted, "bubble", "Meta-regression")],
            values={"regression": values},
            methods=f"In the meta-regression the mean {measure.linear_name} was linear in "
            f"{', '.join(given)}. It was integrated on {points.weights.size:,} fixed quasi-random "
            f"points, with an estimated error in probabilities of {points.error:.1g}.",
        )
    )


def add_small_studies(fit: EffectFit) -> None:
    """Regress the effect on imprecision. With counts that is 1/√n, which owes nothing to events."""
    review, measure, level = fit.review, fit.review.measure, fit.level
    if isinstance(review.data, Estimates):
        name, values = "Standard error", review.data.standard_errors
    else:
        totals = [column for key, column in columns_of(review.data).items() if key.startswith("n")]
        name, values = "1/√(patients)", np.maximum(sum(totals), 1) ** -0.5
    if len(review.labels) < 3 or not np.ptp(values[review.included]):
        raise DataError("--small-studies needs at least three studies, of different sizes")
    size = _Covariate(name, values[review.included])
    fitted = _regress(fit, [size], None)
    slope = fitted.slopes()[name]
    ends = {"largest": size.values.min(), "smallest": size.values.max()}
    at = {end: measure.parameter(fitted.predicted(size, x)) for end, x in ends.items()}
    fit.parameters["small_study_slope"] = slope
    fit.remarks += _few(len(review.labels), 1, "look at small studies")
    lower = slope.marginal.median < 0
    text = (
        f"The probability that smaller studies have a {'lower' if lower else 'higher'} "
        f"{measure.name} is {format_tail(slope.marginal, 0, above=not lower)}. The trend gives "
        f"{at['smallest'].text(level)} at the size of the smallest study, and "
        f"{at['largest'].text(level)} at that of the largest. Selective publication is one cause "
        "of such a trend; differences in patients, treatment or quality are others."
    )
    summaries = {f"{measure.key}_{end}": parameter.summary(level) for end, parameter in at.items()}
    about = {
        "predictor": name,
        "prior_slope": fitted.priors[name],
        "numerical_error": fitted.points.error,
    }
    fit.add(
        Section(
            title="Small-study effects",
            content=[text],
            charts=[_bubbles(fitted, "small-studies", "Small-study effects")],
            values={"small_studies": about | {"slope": slope.summary(level)} | summaries},
            methods=f"Small-study effects were assessed by meta-regression on {name.lower()}, "
            f"with the prior {fitted.priors[name]} on the slope.",
        )
    )


def _covariate(name: str, given: Floats | tuple[str, ...], fit: EffectFit) -> _Covariate:
    values = [given[row] for row in fit.review.included]
    if len(set(values)) < 2:
        raise DataError(f"The covariate {name!r} is the same in every study; leave it out.")
    if not isinstance(given, tuple):
        return _Covariate(name, np.array(values, dtype=float))
    levels = tuple(sorted(set(map(str, values))))
    code = {level: float(i) for i, level in enumerate(levels)}
    return _Covariate(name, np.array([code[str(value)] for value in values]), levels)


def _regress(fit: EffectFit, covariates: list[_Covariate], given: Given) -> _Fitted:
    review = fit.review
    if (count := sum(len(covariate.slopes) for covariate in covariates)) > MOST_SLOPES:
        raise LimitError(
            f"--covariates: these need {count} slopes, and the limit is {MOST_SLOPES}. "
            "Use fewer covariates, or merge the levels of a factor."
        )
    chosen = (
        None
        if given is None
        else real_prior(given, "--prior-slope", ratio=review.measure.unit == "ratio")
    )
    if isinstance(chosen, Point):
        raise PriorError(f"--prior-slope {chosen} leaves nothing to estimate")
    sd = EFFECT_SD * review.measure.prior_unit
    # Slopes are in the data's units; the sd is rounded so that the printed prior is the one used.
    priors = {
        slope: chosen or Normal(0, float(f"{sd / covariate.step:.3g}"))
        for covariate in covariates
        for slope in covariate.slopes
    }
    design = np.column_stack(
        [np.ones(len(review.labels)), *(c.columns(c.values) for c in covariates)]
    )
    if np.linalg.matrix_rank(design / np.abs(design).max(axis=0)) < design.shape[1]:
        message = "The covariates cannot all be told apart, so the priors divide their effect."
        if chosen and not chosen.proper:
            raise PriorError("The covariates cannot all be told apart; give a proper --prior-slope")
        fit.remarks.append(Note("collinear", message))
    surface, all_priors = fit.posterior.surface, [review.prior_effect, *priors.values()]
    points = regress(surface.curves, surface.studies, design, all_priors, review.prior_tau)
    fit.remarks += accuracy_notes(points.error) if points.error > _TOO_INACCURATE else []
    return _Fitted(fit, covariates, priors, points)


def _few(studies: int, slopes: int, what: str) -> list[Note]:
    if studies >= _STUDIES_PER_SLOPE * slopes:
        return []
    message = (
        f"The {what} has {plural(studies, 'study', 'studies')} for {plural(slopes, 'slope')}; "
        f"with fewer than {_STUDIES_PER_SLOPE} for each, take it as exploratory."
    )
    return [Note("few-studies-for-slopes", message)]


def _bubbles(fitted: _Fitted, name: str, title: str) -> Panels:
    others = " Other covariates are at their means." if len(fitted.covariates) > 1 else ""
    fitted = replace(fitted, points=fitted.points.thinned())
    return Panels(
        name=name,
        title=title,
        caption="Circles are the studies' own estimates, with areas in proportion to their "
        f"precision. The fit is a median with its {format_level(fitted.fit.level)} credible "
        f"interval.{others}",
        panels=[_panel(fitted, covariate) for covariate in fitted.covariates],
    )


def _panel(fitted: _Fitted, covariate: _Covariate) -> Panel:
    review, measure = fitted.fit.review, fitted.fit.review.measure
    estimate, error = (column[review.included] for column in review.observed)
    seen, x = np.isfinite(estimate), covariate.values
    at = np.unique(x) if covariate.levels else np.linspace(x.min(), x.max(), 15)
    lower, median, upper = np.array(
        [fitted.predicted(covariate, a).estimate(fitted.fit.level) for a in at]
    ).T
    observed = measure.transform.forward(estimate[seen])
    layers: list[Line | Points | Rule] = [
        Points(at + 0.15, median, "Fit", lower, upper)
        if covariate.levels
        else Line(at, median, "Fit", lower, upper),
        Points(x[seen], observed, "Studies", sizes=error[seen] ** -2, hollow=True),
    ]
    if measure.null is not None:
        layers.append(Rule("y", measure.null))
    return Panel(Axis(covariate.name, categories=covariate.levels), measure.axis, layers)
