"""The same effect under the user's own priors, and those that a reviewer would ask about."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.questions.beliefs import AS_ANALYSED, Belief
from likelier.analyses.questions.effect import SINGLE_ARM_TAU_SCALE, TAU_SCALE, Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.prior_charts import (
    VAGUE_SD,
    UnderPrior,
    benefit_curves,
    overlaid,
    triplot,
)
from likelier.analyses.questions.sensitivity_table import (
    TITLE,
    kept_priors,
    panel_methods,
    panel_overviews,
    panel_table,
    priors_in_full,
    priors_table,
    row_values,
    tails_of,
)
from likelier.analyses.questions.tipping_point import TIPPING_POINT, tipping_point
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import LikelierError, OptionError, PriorError
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, EffectMeasure
from likelier.core.priors import Beta, HalfNormal, OnLogOdds, Point, Prior, StudentT, Truncated
from likelier.core.spelling import mention
from likelier.results.charts import Chart
from likelier.results.sections import Overview, Section, Table

_VAGUE = "Vague"
SCEPTICAL_SD = 0.355  # about 95% of odds ratios between 1/2 and 2
# The share of each prior that lies across zero from its centre (after Zampieri et al. 2021).
OPTIMISTIC_DOUBT, PESSIMISTIC_DOUBT = 0.15, 0.30


def sensitivity_section(
    effect: Effect, own: list[UnderPrior], questions: Questions, wording: Wording
) -> Section:
    """The user's `own` priors, and unless those alone were asked for, the stock ones."""
    questions, stock = questions.directed(wording.event_is), []
    if questions.sensitivity or not own:
        for name, prior, tau in _panel(effect, questions.planned_odds_ratio, wording.event_is):
            found = effect.under(prior, tau).contrasts
            name += " (stock)" * (name.casefold() in map(str.casefold, questions.under))
            stock.append(
                UnderPrior(name, Belief(effect.measure, prior), tau, found, tau != effect.tau_prior)
            )
    rows, scale = [_as_analysed(effect), *own, *stock], _scale(own, effect, questions)
    tails = tails_of(scale, questions, wording)
    table = panel_table(rows, tails, scale, effect, questions.level)
    repeated = priors_in_full(own, stock, effect)
    footnotes = [repeated, kept_priors(effect)]
    if questions.planned_odds_ratio and wording.event_is:
        footnotes[0] = f"Where the event is {wording.event_is}, t{repeated[1:]}"
    content: list[str | Table] = [table, priors_table([*own, *stock], effect) if own else repeated]
    methods = panel_methods(own, stock, effect) if own else repeated
    values: dict[str, Any] = {
        "sensitivity": [row_values(row, scale, effect, questions) for row in rows]
    }
    first, *others = panel_overviews(rows, tails, footnotes, scale, questions.level)
    if stock and effect.measure.has_null:
        sd, text = tipping_point(effect, stock[0], questions.level)
        content.append(text)
        values["tipping_point"] = {"prior_sd": sd, "message": text}
        cells = {**first.cells, "Tipping\npoint": "none" if sd is None else f"{sd:.3g}"}
        first = Overview(first.title, cells, [TIPPING_POINT, *first.footnotes])
    return Section(
        title=TITLE,
        content=content,
        overviews=[first, *others],
        charts=_figures(rows, scale, effect, questions, wording),
        values=values,
        methods=f"{methods} {kept_priors(effect)}".strip(),
    )


def _as_analysed(effect: Effect) -> UnderPrior:
    belief = Belief(effect.measure, effect.prior) if effect.prior else None
    return UnderPrior(AS_ANALYSED, belief, effect.tau_prior, effect.contrasts)


def own_rows(effect: Effect, questions: Questions) -> list[UnderPrior]:
    if effect.refit is None:
        raise OptionError(
            f"{mention('under' if questions.under else 'sensitivity')} varies the prior on the "
            f"effect; use {mention('model', 'random')}"
        )
    on_measure, rows = cache(partial(effect.on_measure, option="under")), []
    for name, text in questions.under.items():
        try:
            belief = Belief.read(text, "under", effect.measure, effect.outcome)
            if isinstance(belief.prior, Point):
                raise PriorError(f"{mention('under')}: {belief.prior} leaves nothing to estimate")
            model = on_measure(belief.measure)
            found = model.under(belief.prior).contrasts
        except LikelierError as error:
            error.message = f"{error.message.rstrip('.')} (in the row {name!r})."
            raise
        rows.append(UnderPrior(name, belief, model.tau_prior, found))
    return rows


def _scale(own: list[UnderPrior], effect: Effect, questions: Questions) -> EffectMeasure:
    """The measure that was asked for, or else the first that one of the user's priors is on."""
    if questions.measure or effect.measure.key != ODDS_RATIO.key:
        return effect.measure
    stated = (row.belief.measure for row in own if row.belief)
    others = (x for x in stated if x.key != ODDS_RATIO.key and x.key in effect.contrasts)
    return next(others, effect.measure)


def _panel(
    effect: Effect, planned: float | None, event_is: str | None
) -> list[tuple[str, Prior, Prior | None]]:
    priors: dict[str, Prior] = {"Jeffreys": OnLogOdds(Beta(0.5, 0.5))}
    if effect.measure.has_null:
        priors = {
            _VAGUE: effect.normal(0, effect.stock(VAGUE_SD)),
            "Sceptical": effect.normal(0, effect.stock(SCEPTICAL_SD)),
        }
    elif effect.prior != (uniform := OnLogOdds(Beta(1, 1))):
        priors["Uniform"] = uniform
    if planned is not None:
        hoped = _planned_effect(effect, planned, event_is)
        priors["Optimistic"] = _leaning(effect, hoped, OPTIMISTIC_DOUBT)
        priors["Pessimistic"] = _leaning(effect, -hoped, PESSIMISTIC_DOUBT)
    panel = [(name, prior, effect.tau_prior) for name, prior in priors.items()]
    if effect.prior is None or effect.tau_prior is None or isinstance(effect.tau_prior, Point):
        return list(panel)
    usual = TAU_SCALE if effect.measure.has_null else SINGLE_ARM_TAU_SCALE
    spreads = {
        "Less heterogeneity": HalfNormal(effect.stock(usual / 2)),
        "More heterogeneity": HalfNormal(effect.stock(usual * 2)),
        "Long-tailed": Truncated(StudentT(1, 0, effect.stock(usual)), low=0),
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


@dataclass
class _Figures(Sequence[Chart]):
    """Made when first drawn, since the likelihood takes a further fit."""

    make: Sequence[Callable[[], Chart]]

    @cached_property
    def _made(self) -> list[Chart]:
        return [make() for make in self.make]

    def __getitem__(self, index: Any) -> Any:
        return self._made[index]

    def __len__(self) -> int:
        return len(self.make)


def _figures(
    rows: list[UnderPrior],
    scale: EffectMeasure,
    effect: Effect,
    questions: Questions,
    wording: Wording,
) -> _Figures:
    rows = [row for row in rows if not row.varies_tau]
    make: list[Callable[[], Chart]] = []
    if not questions.under:
        make.append(partial(overlaid, rows, scale, wording))
    if questions.varies_prior:
        informative = [
            row
            for row in rows[0 if effect.is_prior_chosen else 1 :]
            if row.name != _VAGUE or row.name in questions.under
        ]
        make.append(partial(triplot, informative, effect, wording))
        make.append(partial(benefit_curves, rows, scale, questions.thresholds, wording))
    return _Figures(make)


def own_prior_section(effect: Effect, wording: Wording) -> Section:
    """The figure of an analysis whose own prior the user chose."""
    row = _as_analysed(effect)
    return Section(
        title="Prior, likelihood and posterior",
        charts=_Figures([partial(triplot, [row], effect, wording)]),
        asked=False,
    )
