"""How sceptical a prior must be for the interval to reach no effect."""

import math
from collections.abc import Mapping
from functools import cache

from scipy import special

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.prior_charts import (
    VAGUE_SD,
    UnderPrior,
)
from likelier.core.marginals import Marginal
from likelier.core.measures import EffectMeasure
from likelier.results.numbers import (
    format_interval,
    format_level,
)

NARROWEST_SD = 1e-3  # a prior this sceptical is a point null in all but name
BRACKET_STEP = 0.75  # in the log of the sd, when bracketing the tipping point
TIPPING_POINT = (
    "The tipping point is the sd of the normal prior, centred on no effect, under which the "
    "interval would just reach no effect."
)


def _normal_tipping_point(contrast: Marginal, scale: EffectMeasure, level: float) -> float:
    """The log of that sd if the likelihood were normal."""
    lower, median, upper = map(scale.linear, contrast.estimate(level))
    nearer = min(lower, upper, key=abs)
    reach = abs(median - nearer)
    error = reach / special.ndtri((1 + level) / 2)
    return math.log(error) - 0.5 * math.log(max((median / reach) ** 2 - 1, 1e-2))


def tipping_point(effect: Effect, vague: UnderPrior, level: float) -> tuple[float | None, str]:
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
