"""Does the effect depend on the control risk? A meta-regression on each study's true one."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from likelier.analyses.meta.charts import axis_of
from likelier.analyses.meta.description import accuracy_notes
from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.synthesis import FurtherAnalysis, Synthesis
from likelier.analyses.questions.effect import EFFECT_SD, TAU_SCALE, parameter_of
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.arrays import Floats
from likelier.core.errors import OptionError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, RISK_DIFFERENCE, RISK_RATIO
from likelier.core.notes import Note
from likelier.core.priors import DEFAULT_BASELINE, HalfNormal, Normal, Point, Prior, real_prior
from likelier.core.spelling import mention
from likelier.core.transforms import EXP, EXPIT
from likelier.inference.control_risk_regression import (
    CONTROL_MEAN,
    CONTROL_SD,
    EFFECT,
    SLOPE,
    TAU,
    ControlRiskPosterior,
    regress_on_control_risk,
)
from likelier.inference.likelihood import Binomials
from likelier.results.charts import Axis, Line, Panel, Panels, Points, Rule
from likelier.results.numbers import format_level, format_number, format_tail
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

TITLE = "Effect by control risk"
# At a slope of -1 the treated risk is the same whatever the control risk: as far as is plausible.
SLOPE_PRIOR = Normal(0, 1)
# Wide, since too small an sd takes real differences in risk for chance, and steepens the slope.
CONTROL_SD_PRIOR = HalfNormal(2)
FEWEST_STUDIES = 3  # a line goes through any two
FEW_STUDIES = 10  # the usual rule of thumb for one slope

_SHOWN = (0.1, 0.5, 0.9)  # quantiles of the true control risks: low, typical and high
_MOSTLY_PRIOR = 0.7  # of the prior's width: the data then hold less information than it does
_TOO_INACCURATE = 0.01  # in a probability; the slope is printed to two digits or so
_CURVE_POINTS = 15


@dataclass(frozen=True, eq=False)
class _Regression:
    """`observed` has each study's control risk, with half a patient added to each side."""

    found: Synthesis
    observed: Floats
    stated_risks: tuple[float, ...]
    priors: dict[str, Prior]
    posterior: ControlRiskPosterior

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        of = self.posterior.marginal
        found = {
            "slope": Parameter(of(SLOPE), "Slope", null=0.0),
            "residual_tau": Parameter(of(TAU), "Remaining heterogeneity τ"),
            "control_risk": Parameter(of(CONTROL_MEAN).transform(EXPIT), "Typical risk", "risk"),
            "control_sd": Parameter(of(CONTROL_SD), "Sd of the controls' log odds"),
            "log_odds_ratio": Parameter(of(EFFECT), "Log odds ratio at that risk", null=0.0),
        }
        if isinstance(self.priors["residual_tau"], Point):
            del found["residual_tau"]
        return found

    @cached_property
    def usual_risks(self) -> list[float]:
        """A low, a typical and a high control risk, within the studies' range."""
        mean, sd = (self.posterior.marginal(each).median for each in (CONTROL_MEAN, CONTROL_SD))
        risks = expit(mean + sd * ndtri(_SHOWN))
        return list(map(_rounded, risks.clip(self.observed.min(), self.observed.max())))

    def effect_at(self, risk: float, key: str) -> Marginal:
        to_measure = (ODDS_RATIO.at_control_risk(risk) | {ODDS_RATIO.key: EXP})[key]
        return self.posterior.effect_at(risk).transform(to_measure)

    @cached_property
    def effects(self) -> dict[float, dict[str, Parameter]]:
        """By control risk, the usual ones and the user's, and then by the measure's parameter."""
        measures = ODDS_RATIO, RISK_RATIO, RISK_DIFFERENCE
        return {
            risk: {
                each.parameter: parameter_of(each, self.effect_at(risk, each.key))
                for each in measures
            }
            for risk in sorted({*self.usual_risks, *self.stated_risks})
        }

    @cached_property
    def is_mostly_prior(self) -> bool:
        if not (prior := self.priors["slope"]).proper:
            return False
        after = np.ptp(self.parameters["slope"].marginal.interval(0.8))
        return bool(after > _MOSTLY_PRIOR * np.ptp(prior.quantile([0.1, 0.9])))


def control_risk_regression(found: Synthesis, options: ModelOptions) -> FurtherAnalysis:
    """With the parameter `control_risk_slope`."""
    counts = found.studies.as_two_arms
    if counts is None:
        raise OptionError(
            f"{mention('control_risk_regression')} needs each arm's events and total, and these "
            f"are {found.studies.kind}. Give the counts, or leave the option out."
        )
    events, patients = np.sum(counts.arms, axis=(0, 2))
    if len(counts) < FEWEST_STUDIES or not 0 < events < patients:
        message = (
            f"The effect was not regressed on the control risk, which needs at least "
            f"{FEWEST_STUDIES} studies, and patients both with and without the event."
        )
        return FurtherAnalysis(None, notes=[Note("control-risk-not-assessed", message)])
    treated, control = (Binomials(*np.array(arm, dtype=float)) for arm in counts.arms)
    priors = _priors(found, options)
    posterior = regress_on_control_risk(treated, control, list(priors.values()))
    given: Any = options.control_risks or ()
    stated = tuple(dict.fromkeys(filter(None, (options.baseline_risk, *given))))
    result = _Regression(found, expit(control.rough_logit()[0]), stated, priors, posterior)
    section = Section(
        title=TITLE,
        content=[_answer(result), _effects_table(result), _parameters_table(result)],
        charts=[_chart(result)],
        values={"control_risk_regression": _values(result)},
        methods=_methods(result),
        overviews=[_overview(result)],
    )
    slope = Parameter(result.parameters["slope"].marginal, "Slope on the control risk", null=0.0)
    return FurtherAnalysis(section, {"control_risk_slope": slope}, notes=_notes(result))


def _priors(found: Synthesis, options: ModelOptions) -> dict[str, Prior]:
    """In the model's order. The main analysis's carry over if they are on the log odds ratio."""
    effect, tau = found.model.prior_effect, found.prior_tau
    if found.measure.key != ODDS_RATIO.key:
        effect, tau = Normal(0, EFFECT_SD), HalfNormal(TAU_SCALE) if found.has_spread else tau
    slope = real_prior(options.prior_slope or SLOPE_PRIOR, "prior_slope", ratio=False)
    if isinstance(slope, Point) or not slope.proper:
        raise PriorError(
            f"{mention('prior_slope', slope)}: the slope on the control risk needs a proper prior "
            f"with some width, such as {SLOPE_PRIOR}, since the true risks may hardly differ"
        )
    return {
        "residual_tau": tau,
        "control_sd": CONTROL_SD_PRIOR,
        "control_log_odds": found.model.prior_baseline or DEFAULT_BASELINE,
        "slope": slope,
        "log_odds_ratio": effect,
    }


def _rounded(risk: float) -> float:
    """To two digits of the rarer outcome's chance."""
    return round(float(risk), 1 - math.floor(math.log10(min(risk, 1 - risk))))


def _percent(risk: float) -> str:
    return f"{100 * risk:.10f}".rstrip("0").rstrip(".") + "%"


def _error(result: _Regression) -> str:
    return f"{max(result.posterior.error, 1e-3):.3f}"


def _answer(result: _Regression) -> str:
    found, slope = result.found, result.parameters["slope"].marginal
    falls = slope.median < 0
    ends = [
        f"{result.effects[risk][found.measure.parameter].text(found.level)} at a control risk of "
        f"{_percent(risk)}"
        for risk in dict.fromkeys(result.usual_risks[::2])
    ]
    points = ", in percentage points," if found.measure.unit == "difference" else ""
    lower, upper = slope.interval(found.level)
    verdict = ""
    if result.is_mostly_prior:
        verdict = "These studies cannot tell whether the effect depends on the control risk. "
    elif lower < 0 < upper:
        verdict = "The studies leave open whether the odds ratio depends on the control risk. "
    return (
        f"{verdict}The probability that the odds ratio {'falls' if falls else 'rises'} as the "
        f"control risk rises is {format_tail(slope, 0, above=not falls)}. The {found.measure.name}"
        f"{points} is {', and '.join(ends)}. This compares studies, and need not hold between "
        "patients."
    )


def _effects_table(result: _Regression) -> Table:
    found, rows = result.found, []
    for risk, effects in result.effects.items():
        ((side, chance),) = found.wording.overview(effects["odds_ratio"].marginal, 1.0).items()
        texts = (each.text(found.level) for each in effects.values())
        rows.append((_percent(risk), *texts, chance))
    low, _, high = result.usual_risks
    labels = (each.label.replace(" (", "\n(") for each in effects.values())
    return Table(
        ("Control\nrisk", *labels, side),
        rows,
        footnote=f"Medians with {format_level(found.level)} credible intervals. Most studies have "
        f"a true control risk from {_percent(low)} to {_percent(high)}; for another, "
        f"give {mention('baseline_risk')}.",
    )


def _parameters_table(result: _Regression) -> Table:
    found = result.found
    shown = filter(None, map(result.parameters.get, ("slope", "residual_tau", "control_sd")))
    before = ""
    if found.tau and found.measure.key == ODDS_RATIO.key:
        before = f" Without the slope, τ is {format_number(found.tau.marginal.median, width=1)}."
    return Table(
        ("", f"Median ({format_level(found.level)} credible interval)"),
        [(each.label, each.text(found.level)) for each in shown],
        footnote="The slope is the change in the log odds ratio for each unit of the control "
        f"arm's true log odds; its prior is {result.priors['slope']}.{before} The numerical error "
        f"in probabilities is about {_error(result)}.",
    )


def _overview(result: _Regression) -> Overview:
    found, slope = result.found, result.parameters["slope"]
    cells = {"Slope": slope.text(found.level), "P(above 0)": slope.tail_text(above=True)}
    for name, risk in zip(("low", "high"), result.usual_risks[::2], strict=True):
        effect = result.effects[risk][found.measure.parameter].text(found.level)
        cells[f"At a {name} risk"] = f"{_percent(risk)}: {effect}"
    footnote = "The slope is that of the log odds ratio on the control arm's true log odds."
    return Overview(f"{TITLE}: {found.measure.name}", cells, [footnote])


def _values(result: _Regression) -> dict[str, Any]:
    level = result.found.level
    return {
        "method": "quasi-Monte Carlo",
        "parameters": {name: each.summary(level) for name, each in result.parameters.items()},
        "effects": [
            {"control_risk": risk, **{name: each.summary(level) for name, each in effects.items()}}
            for risk, effects in result.effects.items()
        ],
        "slope_mostly_prior": result.is_mostly_prior,
        "priors": result.priors,
        "numerical_error": result.posterior.error,
    }


def _methods(result: _Regression) -> str:
    priors = result.priors
    residual = "with no other heterogeneity"
    if result.found.has_spread:
        residual = f"with normal residual heterogeneity (τ, {priors['residual_tau']})"
    return (
        "The effect was regressed on each study's true control risk, not the observed one, which "
        "would give a false relation through regression to the mean (McIntosh 1996; Arends et al. "
        "2000). Events in both arms were binomial. The control arms' true log odds were normal "
        f"across studies (mean, {priors['control_log_odds']}; sd, {priors['control_sd']}), and the "
        f"log odds ratio was linear in them (slope, {priors['slope']}; value at their mean, "
        f"{priors['log_odds_ratio']}), {residual}. Risk ratios and differences were derived from "
        "the odds ratio at each stated control risk. The model was integrated by quadrature and on "
        "fixed quasi-random points, with an estimated error in probabilities of "
        f"{_error(result)}."
    )


def _notes(result: _Regression) -> list[Note]:
    found, prior = result.found, result.priors["slope"]
    notes = accuracy_notes(result.posterior.error, _TOO_INACCURATE)
    if "prior_slope" not in found.model.given:
        slope = result.parameters["slope"].marginal
        notes += prior_conflict("the slope on the control risk", "prior_slope", prior, slope)
    if result.is_mostly_prior:
        message = (
            f"The slope on the control risk is mostly its prior, {prior}, handed back: the studies "
            "are too few, have too few events, or are too alike in their control risks."
        )
        notes.append(Note("slope-mostly-prior", message))
    elif len(found.studies) < FEW_STUDIES:
        message = (
            f"The regression on the control risk has {len(found.studies)} studies; with fewer than "
            f"{FEW_STUDIES}, take it as exploratory."
        )
        notes.append(Note("few-studies-for-slopes", message))
    low, high = result.observed.min(), result.observed.max()
    if beyond := [_percent(risk) for risk in result.stated_risks if not low <= risk <= high]:
        message = (
            f"The studies' control risks run from about {_percent(_rounded(low))} to "
            f"{_percent(_rounded(high))}, so the effect at {' and at '.join(beyond)} is an "
            "extrapolation."
        )
        notes.append(Note("extrapolated-risk", message))
    return notes


def _chart(result: _Regression) -> Panels:
    found, observed = result.found, result.observed
    measure, seen = RISK_CONTRASTS[found.measure.key], found.model.observed
    risks = expit(np.linspace(logit(observed.min()), logit(observed.max()), _CURVE_POINTS))
    estimates = [result.effect_at(risk, measure.key).estimate(found.level) for risk in risks]
    lower, median, upper = np.array(estimates).T
    effects, sizes = measure.transform.forward(seen.estimate), seen.error**-2
    layers: list[Line | Points | Rule] = [
        Line(risks, median, "Fit to the true risks", lower, upper),
        Points(
            observed[seen.exists],
            effects[seen.exists],
            "Studies, as observed",
            sizes=sizes[seen.exists],
            hollow=True,
        ),
        Rule("y", measure.null),
    ]
    caption = (
        "Circles are the studies' own results, with areas in proportion to their precision. The "
        f"fit is a median with its {format_level(found.level)} credible interval. Chance alone "
        "tilts the circles downwards to the right, so the fit need not follow them."
    )
    return Panels(
        name="control-risk",
        title=TITLE,
        caption=" ".join([caption, *found.studies.observed_remarks(measure)]),
        panels=[Panel(Axis("Control risk (%)", log=True, percent=True), axis_of(measure), layers)],
    )
