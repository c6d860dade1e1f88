"""Figures of an effect under several priors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from likelier.analyses.questions.beliefs import Belief
from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.thresholds import Threshold
from likelier.analyses.questions.wording import Wording
from likelier.core.marginals import Marginal
from likelier.core.measures import RISK_DIFFERENCE, EffectMeasure
from likelier.core.priors import Beta, OnLogOdds, Prior
from likelier.results.charts import (
    Axis,
    Densities,
    Density,
    DensityPanel,
    Line,
    Panel,
    Panels,
    Rule,
)
from likelier.results.curves import density_of, prior_over

VAGUE_SD = 10.0
_FURTHEST = math.log(1e4)
_POINTS = 120
_TAIL = 0.002  # of each curve, that the axes may leave out


@dataclass(frozen=True, eq=False)
class UnderPrior:
    """An effect under one prior, which is None if the priors are on the arms' risks."""

    name: str
    belief: Belief | None
    tau_prior: Prior | None
    contrasts: Mapping[str, Marginal]
    varies_tau: bool = False


def overlaid(rows: Sequence[UnderPrior], measure: EffectMeasure, wording: Wording) -> Densities:
    curves = []
    for row in rows:
        posterior = _density(row.contrasts[measure.key], measure, row.name)
        curves.append(replace(posterior, group=row.name))
        if row.belief:
            curves.append(replace(_prior(row.belief, posterior), label="", group=row.name))
    return Densities(
        name="sensitivity",
        title="Priors and posteriors",
        caption="Each posterior (solid) has the colour of its prior (dashed).",
        panels=[_panel(measure, curves, wording)],
    )


def triplot(rows: Sequence[UnderPrior], effect: Effect, wording: Wording) -> Densities:
    """A panel for each prior, on its own measure (Spiegelhalter, Abrams and Myles 2004)."""
    likelihood = cache(lambda measure: _likelihood(effect.on_measure(measure, "under")))
    beliefs = [(row, row.belief) for row in rows if row.belief]
    shown: dict[EffectMeasure, list[tuple[Marginal, Prior]]] = {}
    for row, belief in beliefs:
        shown.setdefault(belief.measure, []).append(
            (row.contrasts[belief.measure.key], belief.prior)
        )
    panels = []
    for row, belief in beliefs:
        measure = belief.measure
        data, vague = likelihood(measure)
        posterior = _density(row.contrasts[measure.key], measure, "Posterior")
        panel = _panel(measure, [_prior(belief, data), posterior, data], wording)
        posteriors, priors = zip(*shown[measure], strict=True)
        limits = _reach([vague, *posteriors], measure, priors)
        title = row.name if len(beliefs) > 1 else ""
        panels.append(replace(panel, axis=replace(panel.axis, limits=limits), title=title))
    return Densities(
        name="triplot",
        title="Prior, likelihood and posterior",
        caption="The likelihood is what these data say on their own, with the model's other "
        "parameters averaged out. It is drawn as the posterior under an almost flat prior.",
        panels=panels,
    )


def benefit_curves(
    rows: Sequence[UnderPrior],
    measure: EffectMeasure,
    thresholds: Sequence[Threshold],
    wording: Wording,
) -> Panels:
    """On the table's measure, and as a risk difference too if every row gives one."""
    good, panels = wording.event_is != "bad", []
    has_difference = all(RISK_DIFFERENCE.key in row.contrasts for row in rows)
    for scale in dict.fromkeys([measure, *[RISK_DIFFERENCE] * has_difference]):
        found = {row.name: row.contrasts[scale.key] for row in rows if scale.key in row.contrasts}
        limits = _reach(list(found.values()), scale)
        x = (np.geomspace if scale.unit == "ratio" else np.linspace)(*limits, _POINTS)
        lines = [
            Line(x, each.prob_above(x) if good else each.prob_below(x), name)
            for name, each in found.items()
        ]
        marked = [each.value for each in thresholds if each.scale.key == scale.key]
        rules = [Rule("x", value) for value in [scale.null] * scale.has_null + marked]
        side = "at least this benefit" if wording.event_is and scale.has_null else None
        side = side or f"this value or {'higher' if good else 'lower'}"
        y = Axis(f"Probability of {side} (%)", percent=True, limits=(0, 1))
        panels.append(Panel(Axis.of(scale.label, scale.unit), y, [*lines, *rules]))
    return Panels(
        name="benefit",
        title=f"Probability of each size of {'benefit' if wording.event_is else 'effect'}",
        caption="Under each prior, the posterior probability that the true value is at or "
        f"{'above' if good else 'below'} the one on the axis."
        + " Vertical lines mark the thresholds."
        * bool(thresholds),
        panels=panels,
    )


def _panel(measure: EffectMeasure, curves: Sequence[Density], wording: Wording) -> DensityPanel:
    panel = DensityPanel(Axis.of(measure.label, measure.unit), curves)
    return replace(panel, null=measure.null, sides=wording.sides) if measure.has_null else panel


def _density(marginal: Marginal, measure: EffectMeasure, label: str) -> Density:
    return density_of(marginal, label, log=measure.unit == "ratio")


def _prior(belief: Belief, like: Density) -> Density:
    measure = belief.measure
    if measure.has_null:
        return prior_over(belief.prior, like, log=measure.unit == "ratio")
    risks = np.union1d(np.linspace(0.002, 0.998, 250), np.clip(like.x, 1e-9, 1 - 1e-9))
    log_odds = measure.transform.inverse(risks)
    height = np.exp(belief.prior.logpdf(log_odds) - measure.transform.log_slope(log_odds))
    return Density(risks, height, "Prior", prior=True)


def _likelihood(effect: Effect) -> tuple[Density, Marginal]:
    """The posterior under a prior that is all but level along the axis, and its curve."""
    measure = effect.measure
    level = effect.normal(0, effect.stock(VAGUE_SD)) if measure.has_null else OnLogOdds(Beta(1, 1))
    vague = effect.under(level).contrasts[measure.key]
    return _density(vague, measure, "Likelihood"), vague


def _reach(
    marginals: Sequence[Marginal], measure: EffectMeasure, priors: Sequence[Prior] = ()
) -> tuple[float, float]:
    """Limits that hold them all and no effect; and the priors' bulk, at up to twice the width."""
    ends = [measure.linear(x) for each in marginals for x in each.quantile([_TAIL, 1 - _TAIL])]
    ends += [0.0] * measure.has_null
    limits = np.array([min(ends), max(ends)])
    if not measure.is_linear:  # where an arm has no events, the likelihood never falls
        limits = limits.clip(-_FURTHEST, _FURTHEST)
    bulk = [*limits, *(x for prior in priors if prior.proper for x in prior.quantile([0.05, 0.95]))]
    outward = np.ptp(limits) * np.array([-1, 1])
    limits = np.clip([min(bulk), max(bulk)], *(limits + outward / 2)) + 0.03 * outward
    return tuple(measure.transform.forward(limits).tolist())
