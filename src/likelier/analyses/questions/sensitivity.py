"""The same effect under the priors that a reviewer would ask about."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.questions.effect import Effect, parameter_of
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.thresholds import threshold_values
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, EffectMeasure
from likelier.core.priors import HalfNormal, Point, Prior, StudentT, Truncated
from likelier.core.spelling import mention
from likelier.results.charts import Axis, Densities, DensityPanel
from likelier.results.curves import density_of, prior_over
from likelier.results.numbers import format_estimate, format_interval, format_level, format_tail
from likelier.results.sections import Overview, Section, Table

TITLE = "Sensitivity to the prior"
VAGUE_SD = 10.0
SCEPTICAL_SD = 0.355  # about 95% of odds ratios between 1/2 and 2
# The share of each prior that lies across zero from its centre (after Zampieri et al. 2021).
OPTIMISTIC_DOUBT, PESSIMISTIC_DOUBT = 0.15, 0.30
NARROWEST_SD = 1e-3  # a prior this sceptical is a point null in all but name
BRACKET_STEP = 0.75  # in the log of the sd, when bracketing the tipping point
TIPPING_POINT = (
    "The tipping point is the sd of the normal prior, centred on no effect, under which the "
    "interval would just reach no effect."
)


@dataclass(frozen=True)
class _Row:
    name: str
    prior: Prior | None
    tau_prior: Prior | None
    contrasts: Mapping[str, Marginal]


@dataclass(frozen=True)
class _Tail:
    """A column of probabilities: those of one side of a value."""

    heading: str
    scale: str
    value: float
    above: bool

    def chance(self, row: _Row) -> str:
        if self.scale not in row.contrasts:
            return ""
        return format_tail(row.contrasts[self.scale], self.value, above=self.above)


def sensitivity_section(effect: Effect, questions: Questions, wording: Wording) -> Section:
    if effect.refit is None:
        raise OptionError(
            f"{mention('sensitivity')} varies the prior on the effect; "
            f"use {mention('model', 'random')}"
        )
    rows = [_Row("As analysed", effect.prior, effect.tau_prior, effect.contrasts)]
    for name, prior, tau_prior in prior_panel(
        effect, questions.planned_odds_ratio, wording.event_is
    ):
        rows.append(_Row(name, prior, tau_prior, effect.under(prior, tau_prior).contrasts))
    tipping_sd, tipping_text = _tipping_point(effect, rows[1], questions.level)
    listed = "; ".join(f"{row.name.lower()} {_varied(row, effect)}" for row in rows[1:])
    repeated = f"The analysis was repeated under other priors on the {effect.name}: {listed}."
    tails = _tails(effect, questions, wording)
    table = _table(rows, tails, effect, questions.level)
    footnotes = [repeated, table.footnote]
    if questions.planned_odds_ratio and wording.event_is:
        footnotes[0] = f"Where the event is {wording.event_is}, t{repeated[1:]}"
    return Section(
        title=TITLE,
        content=[table, tipping_text],
        overviews=_overviews(rows, tails[:-1], tipping_sd, footnotes),
        charts=[_chart(rows, effect, wording)],
        values={
            "sensitivity": [_values(row, effect, questions) for row in rows],
            "tipping_point": {"prior_sd": tipping_sd, "message": tipping_text},
        },
        methods=f"{repeated} {table.footnote}".strip(),
    )


def prior_panel(
    effect: Effect, planned: float | None, event_is: str | None
) -> list[tuple[str, Prior, Prior | None]]:
    priors = {
        "Vague": effect.normal(0, effect.stock(VAGUE_SD)),
        "Sceptical": effect.normal(0, effect.stock(SCEPTICAL_SD)),
    }
    if planned is not None:
        hoped = _planned_effect(effect, planned, event_is)
        priors["Optimistic"] = _leaning(effect, hoped, OPTIMISTIC_DOUBT)
        priors["Pessimistic"] = _leaning(effect, -hoped, PESSIMISTIC_DOUBT)
    panel = [(name, prior, effect.tau_prior) for name, prior in priors.items()]
    if effect.prior is None or effect.tau_prior is None or isinstance(effect.tau_prior, Point):
        return list(panel)
    spreads = {
        "Less heterogeneity": HalfNormal(effect.stock(0.25)),
        "More heterogeneity": HalfNormal(effect.stock(1)),
        "Long-tailed": Truncated(StudentT(1, 0, effect.stock(0.5)), low=0),
    }
    others = [(name, effect.prior, tau) for name, tau in spreads.items() if tau != effect.tau_prior]
    return [*panel, *others]


def _planned_effect(effect: Effect, odds_ratio: float, event_is: str | None) -> float:
    """On the effect's linear scale. For another measure, it is taken at the control risk."""
    measure, hoped = effect.measure, math.log(odds_ratio)
    if event_is:  # one planned size then serves a trial's wanted and unwanted events alike
        hoped = abs(hoped) if event_is == "good" else -abs(hoped)
    if measure.key == ODDS_RATIO.key:
        return hoped
    if measure.key not in RISK_CONTRASTS or effect.control_risk is None:
        raise OptionError(
            f"{mention('planned_odds_ratio')} needs odds ratios, and this is on the "
            f"{measure.name}; use {mention('sensitivity')} alone, or give such a prior as "
            f"{mention('prior_effect')}"
        )
    restated = ODDS_RATIO.at_control_risk(effect.control_risk)[measure.key]
    return measure.linear(float(restated.forward(np.asarray(hoped))))


def _leaning(effect: Effect, centre: float, doubt: float) -> Prior:
    """Rounded, so that the prior that is printed is the one that was used."""
    sd = abs(centre / special.ndtri(doubt))
    return effect.normal(float(f"{centre:.3g}"), float(f"{sd:.3g}"))


def _varied(row: _Row, effect: Effect) -> str:
    if row.tau_prior != effect.tau_prior:
        return f"τ {row.tau_prior}"
    return "on the risks" if row.prior is None else str(row.prior)


def _tails(effect: Effect, questions: Questions, wording: Wording) -> list[_Tail]:
    """One direction, then each threshold, then the other direction."""
    scale, good = effect.measure, wording.event_is != "bad"
    first, last = ("P(benefit)", "P(harm)") if wording.event_is else ("P(higher)", "P(lower)")
    tails = [_Tail(first, scale.key, scale.null, good)]
    for threshold in questions.thresholds:
        if threshold.towards:
            above = threshold.above
        else:
            above = good if wording.event_is else threshold.value > threshold.scale.null
        heading = threshold.heading(above=above)
        tails.append(_Tail(heading, threshold.scale.key, threshold.value, above))
    return [*tails, _Tail(last, scale.key, scale.null, not good)]


def _table(rows: list[_Row], tails: list[_Tail], effect: Effect, level: float) -> Table:
    scale = effect.measure
    cells = [
        (
            row.name,
            _varied(row, effect),
            format_estimate(row.contrasts[scale.key], scale.unit, level),
            *(tail.chance(row) for tail in tails),
        )
        for row in rows
    ]
    size = f"{scale.label}\n({format_level(level)} credible interval)"
    columns = ("", f"Prior on the\n{effect.name}", size, *(tail.heading for tail in tails))
    footnote = f"The other priors go with {effect.refit_keeps}." if effect.refit_keeps else ""
    return Table(columns, cells, labels=2, footnote=footnote)


def _overviews(
    rows: list[_Row], tails: list[_Tail], tipping_sd: float | None, footnotes: list[str]
) -> list[Overview]:
    """Among several fits, each probability is a table with a column for each prior."""
    first, *others = (
        Overview(
            f"{TITLE}: {' '.join(tail.heading.split())}",
            {row.name.replace(" ", "\n"): tail.chance(row) for row in rows},
        )
        for tail in tails
    )
    tipping = {"Tipping\npoint": "none" if tipping_sd is None else f"{tipping_sd:.3g}"}
    notes = [TIPPING_POINT, *filter(None, footnotes)]
    return [Overview(first.title, {**first.cells, **tipping}, notes), *others]


def _values(row: _Row, effect: Effect, questions: Questions) -> dict[str, Any]:
    parameter = parameter_of(effect.measure, row.contrasts[effect.measure.key])
    thresholds = [
        threshold_values(row.contrasts[threshold.scale.key], threshold)
        for threshold in questions.thresholds
        if threshold.scale.key in row.contrasts
    ]
    return {
        "name": row.name.lower(),
        "prior": row.prior,
        "prior_tau": row.tau_prior,
        effect.measure.parameter: parameter.summary(questions.level),
        "thresholds": thresholds,
    }


def _normal_tipping_point(contrast: Marginal, scale: EffectMeasure, level: float) -> float:
    """The log of that sd if the likelihood were normal."""
    lower, median, upper = map(scale.linear, contrast.estimate(level))
    nearer = min(lower, upper, key=abs)
    reach = abs(median - nearer)
    error = reach / special.ndtri((1 + level) / 2)
    return math.log(error) - 0.5 * math.log(max((median / reach) ** 2 - 1, 1e-2))


def _tipping_point(effect: Effect, vague: _Row, level: float) -> tuple[float | None, str]:
    """The sd of the prior centred on no effect under which the interval just touches it."""
    scale = effect.measure
    interval = f"the {format_level(level)} credible interval"

    def margin_of(contrasts: Mapping[str, Marginal]) -> float:
        smaller_tail = max(min(contrasts[scale.key].log_sides(scale.null)), -50.0)
        return float(special.ndtri((1 - level) / 2) - special.ndtri_exp(smaller_tail))

    @cache
    def margin(log_sd: float) -> float:
        return margin_of(effect.under(effect.normal(0, math.exp(log_sd))).contrasts)

    if margin_of(vague.contrasts) <= 0:
        return None, (
            f"There is no tipping point: even under the vague prior, {interval} "
            f"includes {scale.null:g}."
        )
    widest = math.log(effect.stock(VAGUE_SD))
    # Start on the wide side, since a needlessly narrow prior is the hardest to fit.
    guess = _normal_tipping_point(vague.contrasts[scale.key], scale, level)
    low = high = min(guess + 0.9 * BRACKET_STEP, widest)
    while margin(high) <= 0 and high < widest:
        low, high = high, min(high + BRACKET_STEP, widest)
    while margin(low) > 0:
        if low < math.log(effect.stock(NARROWEST_SD)):
            return None, (
                f"There is no tipping point in reach: even under normal(0, {math.exp(low):.1g}), "
                f"{interval} excludes {scale.null:g}."
            )
        low, high = low - BRACKET_STEP, low
    from scipy.optimize import brentq  # slow to import, and most fits have no tipping point

    sd = math.exp(brentq(margin, low, high, xtol=2e-3))
    lower, upper = scale.transform.forward(effect.normal(0, sd).quantile([0.025, 0.975]))
    return sd, (
        f"Tipping point: {interval} would reach {scale.null:g} under a prior as sceptical as "
        f"normal(0, {sd:.3g}), which is 95% sure beforehand that the {scale.label.lower()} is "
        f"{format_interval(lower, upper, scale.unit)}."
    )


def _chart(rows: list[_Row], effect: Effect, wording: Wording) -> Densities:
    scale, log = effect.measure, effect.measure.unit == "ratio"
    curves = []
    for row in rows:
        if row.tau_prior != effect.tau_prior:
            continue
        posterior = density_of(row.contrasts[scale.key], row.name, log=log, group=row.name)
        curves.append(posterior)
        if row.prior is not None:
            curves.append(prior_over(row.prior, posterior, "", log=log, group=row.name))
    axis = Axis.of(scale.label, scale.unit)
    return Densities(
        name="sensitivity",
        title="Priors and posteriors",
        caption="Each posterior (solid) has the colour of its prior (dashed).",
        panels=[DensityPanel(axis, curves, null=scale.null, sides=wording.sides)],
    )
