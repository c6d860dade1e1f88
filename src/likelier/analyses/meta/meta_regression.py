"""Meta-regression on study-level covariates, and on study size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.meta.charts import axis_of
from likelier.analyses.meta.description import accuracy_notes
from likelier.analyses.meta.synthesis import (
    FurtherAnalysis,
    Synthesis,
    linear_parameter,
    on_linear_scale,
)
from likelier.analyses.questions.effect import EFFECT_SD, parameter_of, stock_width
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, LimitError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.measures import EffectMeasure
from likelier.core.notes import Note
from likelier.core.priors import Normal, Point, Prior, real_prior
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.levels import level_order
from likelier.inference.hierarchical.regression import MetaRegression, meta_regression
from likelier.results.charts import Axis, Line, Panel, Panels, Points, Rule
from likelier.results.numbers import format_error, format_level, format_tail
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

MOST_SLOPES = 12  # beyond this, the quasi-random points are too sparse
_STUDIES_PER_SLOPE = 10  # the usual rule of thumb
_TOO_INACCURATE = 5e-3  # looser than the grid's limit, since slopes are printed to fewer digits


@dataclass(frozen=True, eq=False)
class Covariate:
    """A number, or a factor coded 0, 1, ... whose first level is the reference."""

    name: str
    values: Floats
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, given: Floats | tuple[str, ...], rows: Ints) -> "Covariate":
        if len({given[row] for row in rows}) < 2:
            which = "every study" + ("" if rows.size == len(given) else " that has every covariate")
            raise DataError(f"The covariate {name!r} is the same in {which}; leave it out.")
        if not isinstance(given, tuple):
            return cls(name, given[rows].astype(float))
        levels = tuple(sorted({given[row] for row in rows}, key=level_order))
        code = {level: float(i) for i, level in enumerate(levels)}
        return cls(name, np.array([code[given[row]] for row in rows]), levels)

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
class _Regressed:
    """The regression of the studies `rows`, with a prior for each slope."""

    found: Synthesis
    rows: Ints
    covariates: list[Covariate]
    priors: dict[str, Prior]
    points: MetaRegression
    notes: list[Note]

    @property
    def _units(self) -> Floats:
        """The combinations that pick out the intercept, and then each slope."""
        return np.eye(1 + len(self.priors))

    def intercept(self) -> Marginal:
        return self.points.marginal(self._units[0])

    def slopes(self) -> dict[str, Parameter]:
        return {
            name: on_linear_scale(
                self.found.measure, self.points.marginal(unit), f"Slope, {name}", 0.0
            )
            for name, unit in zip(self.priors, self._units[1:], strict=True)
        }

    def predicted(self, covariate: Covariate, at: float) -> Marginal:
        """The mean where this covariate is `at`, and the others are at their means."""
        combination = self._units[0]
        positions = [1 + list(self.priors).index(name) for name in covariate.slopes]
        combination[positions] = covariate.columns(np.array([at]))[0]
        return self.found.measure.natural(self.points.marginal(combination))


def regression(
    found: Synthesis, names: Sequence[str], prior_slope: Prior | str | None
) -> FurtherAnalysis:
    """With the parameters `slope[NAME]`, `intercept` and `residual_tau`."""
    measure, level = found.measure, found.level
    given = {name: found.studies.covariates[name] for name in names}
    rows, covariates, left_out = complete_covariates(given, found.studies.labels)
    fitted = _regress(found, rows, covariates, prior_slope)
    slopes, points = fitted.slopes(), fitted.points
    parameters = {f"slope[{name}]": slope for name, slope in slopes.items()}
    parameters["intercept"] = linear_parameter(measure, fitted.intercept(), " at the means")
    if points.spread is not None:
        parameters["residual_tau"] = on_linear_scale(measure, points.spread, "Residual τ")

    notes = fitted.notes + few_for_slopes(rows.size, len(slopes), "meta-regression")
    for name, slope in slopes.items() if prior_slope is None else ():
        subject = f"the slope of {name}"
        notes += prior_conflict(subject, "prior_slope", fitted.priors[name], slope.marginal)
    used = f" It used the {rows.size:,} of {len(found.studies):,} studies with every covariate."
    used *= bool(left_out)
    notes += left_out

    references = {c.name: c.levels[0] for c in covariates if c.levels}
    against = "".join(f" For {name}, it is against {first}." for name, first in references.items())
    table = Table(
        ("", f"Median ({format_level(level)} credible interval)", "P(above 0)"),
        [(p.label, p.text(level), p.tail_text(above=True)) for p in parameters.values()],
        footnote=f"A slope is the change in the {measure.linear_name} for each unit of its "
        f"covariate.{against} It compares studies, and need not hold between patients.",
    )
    has_evidence = found.model.log_evidence(found.posterior) is not None
    is_proper = has_evidence and all(prior.proper for prior in fitted.priors.values())
    values = {
        "method": "quasi-Monte Carlo",
        "studies": rows.size,
        "means": {c.name: c.values.mean() for c in covariates if not c.levels},
        "references": references,
        "parameters": {name: parameter.summary(level) for name, parameter in parameters.items()},
        "log_evidence": points.log_evidence if is_proper else None,
        "numerical_error": points.error,
    }
    section = Section(
        title="Meta-regression"
        + (f" ({rows.size:,} of {len(found.studies):,} studies)" if used else ""),
        content=[table],
        charts=[_bubbles(fitted, "bubble", "Meta-regression")],
        values={"regression": values},
        methods=f"In the meta-regression the mean {measure.linear_name} was linear in "
        f"{', '.join(names)}.{used} It was integrated on {points.weights.size:,} fixed "
        "quasi-random points, with an estimated error in probabilities of "
        f"{format_error(points.error)}.",
    )
    priors = {f"slope[{name}]": prior for name, prior in fitted.priors.items()}
    return FurtherAnalysis(section, parameters, priors, notes)


def small_studies(found: Synthesis) -> FurtherAnalysis:
    """Regress the effect on the studies' imprecision."""
    measure, level = found.measure, found.level
    size = Covariate(*found.studies.imprecision())
    if size.values.size < 3 or not np.ptp(size.values):
        raise DataError(
            f"{mention('small_studies')} needs at least three studies, of different sizes"
        )
    fitted = _regress(found, np.arange(size.values.size), [size], None)
    slope, prior = fitted.slopes()[size.name], fitted.priors[size.name]
    ends = {"largest": size.values.min(), "smallest": size.values.max()}
    at = {end: parameter_of(measure, fitted.predicted(size, x)) for end, x in ends.items()}
    lower = slope.marginal.median < 0
    text = (
        f"The probability that smaller studies have a {'lower' if lower else 'higher'} "
        f"{measure.name} is {format_tail(slope.marginal, 0, above=not lower)}. The trend gives "
        f"{at['smallest'].text(level)} at the size of the smallest study, and "
        f"{at['largest'].text(level)} at that of the largest. Selective publication is one cause "
        "of such a trend; differences in patients, treatment or quality are others."
    )
    values = {
        "predictor": size.name,
        "prior_slope": prior,
        "numerical_error": fitted.points.error,
        "slope": slope.summary(level),
        **{f"{measure.parameter}_{end}": each.summary(level) for end, each in at.items()},
    }
    section = Section(
        title="Small-study effects",
        content=[text],
        charts=[_bubbles(fitted, "small-studies", "Small-study effects")],
        values={"small_studies": values},
        methods=f"Small-study effects were assessed by meta-regression on {size.name.lower()}, "
        f"with the prior {prior} on the slope.",
    )
    notes = fitted.notes + few_for_slopes(size.values.size, 1, "look at small studies")
    return FurtherAnalysis(section, {"small_study_slope": slope}, notes=notes)


def complete_covariates(
    given: Mapping[str, Floats | tuple[str, ...]], labels: Sequence[str]
) -> tuple[Ints, list[Covariate], list[Note]]:
    """The studies that have every covariate, the covariates in those, and a note of the rest."""
    gaps = {name: _gaps(values) for name, values in given.items()}
    is_left_out = np.any(list(gaps.values()), axis=0)
    rows = np.flatnonzero(~is_left_out)
    if rows.size < 2:
        raise DataError(
            "A meta-regression needs at least two studies with a value of every covariate. Fill "
            f"the gaps, or give fewer {mention('covariates')}."
        )
    covariates = [Covariate.of(name, values, rows) for name, values in given.items()]
    lacking = " or ".join(repr(name) for name in gaps if gaps[name].any())
    lost = [labels[row] for row in np.flatnonzero(is_left_out).tolist()]
    message = (
        f"Counted overall, but left out of the meta-regression for lack of {lacking}: "
        f"{plural(len(lost), 'study', 'studies')} ({listed(lost, 6, '; ')})."
    )
    return rows, covariates, [Note("no-covariate", message)] if lost else []


def _gaps(values: Floats | tuple[str, ...]) -> Bools:
    return np.array(values) == "" if isinstance(values, tuple) else np.isnan(values)


def _regress(
    found: Synthesis, rows: Ints, covariates: list[Covariate], given: Prior | str | None
) -> _Regressed:
    model, notes = found.model, []
    priors = slope_priors(found.measure, covariates, given)
    design = np.column_stack([np.ones(rows.size), *(c.columns(c.values) for c in covariates)])
    if np.linalg.matrix_rank(design / np.abs(design).max(axis=0)) < design.shape[1]:
        trouble = "The covariates cannot all be told apart"
        if not all(prior.proper for prior in priors.values()):
            raise PriorError(f"{trouble}; give a proper {mention('prior_slope')}")
        notes.append(Note("collinear", f"{trouble}, so the priors divide their effect."))
    prior_tau = model.tau_prior_for(rows.size, ", as in the meta-regression")
    all_priors = [model.prior_effect, *priors.values()]
    points = meta_regression(found.posterior.likelihoods, rows, design, all_priors, prior_tau)
    notes += accuracy_notes(points.error, _TOO_INACCURATE)
    return _Regressed(found, rows, covariates, priors, points, notes)


def slope_priors(
    measure: EffectMeasure, covariates: list[Covariate], given: Prior | str | None
) -> dict[str, Prior]:
    steps = {slope: covariate.step for covariate in covariates for slope in covariate.slopes}
    if len(steps) > MOST_SLOPES:
        raise LimitError(
            f"{mention('covariates')}: these need {len(steps)} slopes, and the limit is "
            f"{MOST_SLOPES}. Use fewer covariates, or merge the levels of a factor."
        )
    if given is None:
        # Rounded, so that the printed prior is the one used; but not so that a unit would show.
        sds = {slope: stock_width(EFFECT_SD / step, measure) for slope, step in steps.items()}
        digits = 6 if measure.has_own_unit else 3
        return {slope: Normal(0, float(f"{sd:.{digits}g}")) for slope, sd in sds.items()}
    chosen = real_prior(given, "prior_slope", ratio=measure.unit == "ratio")
    if isinstance(chosen, Point):
        raise PriorError(f"{mention('prior_slope', chosen)} leaves nothing to estimate")
    return dict.fromkeys(steps, chosen)


def is_mostly_prior(slope: Marginal, prior: Prior) -> bool:
    """Whether it keeps over half of the prior's variance, judged by quartiles, which all have."""
    if not prior.proper:
        return False
    after, before = (np.ptp(each.quantile([0.25, 0.75])) for each in (slope, prior))
    return bool((after / before) ** 2 > 0.5)


def few_for_slopes(studies: int, slopes: int, what: str) -> list[Note]:
    if studies >= _STUDIES_PER_SLOPE * slopes:
        return []
    message = (
        f"The {what} has {plural(studies, 'study', 'studies')} for {plural(slopes, 'slope')}; "
        f"with fewer than {_STUDIES_PER_SLOPE} for each, take it as exploratory."
    )
    return [Note("few-studies-for-slopes", message)]


def _bubbles(fitted: _Regressed, name: str, title: str) -> Panels:
    others = " Other covariates are at their means." if len(fitted.covariates) > 1 else ""
    fitted = replace(fitted, points=fitted.points.thinned())
    return Panels(
        name=name,
        title=title,
        caption="Circles are the studies' own estimates, with areas in proportion to their "
        f"precision. The fit is a median with its {format_level(fitted.found.level)} credible "
        f"interval.{others}",
        panels=[_panel(fitted, covariate) for covariate in fitted.covariates],
    )


def _panel(fitted: _Regressed, covariate: Covariate) -> Panel:
    found, measure = fitted.found, fitted.found.measure
    estimate, error = (column[fitted.rows] for column in found.model.observed)
    seen, x = np.isfinite(estimate), covariate.values
    at = np.unique(x) if covariate.levels else np.linspace(x.min(), x.max(), 15)
    estimates = [fitted.predicted(covariate, a).estimate(found.level) for a in at]
    lower, median, upper = np.array(estimates).T
    observed = measure.transform.forward(estimate[seen])
    layers: list[Line | Points | Rule] = [
        Points(at + 0.15, median, "Fit", lower, upper)
        if covariate.levels
        else Line(at, median, "Fit", lower, upper),
        Points(x[seen], observed, "Studies", sizes=error[seen] ** -2, hollow=True),
    ]
    if measure.has_null:
        layers.append(Rule("y", measure.null))
    return Panel(Axis(covariate.name, categories=covariate.levels), axis_of(measure), layers)
