"""A prior in clinical words and as a small curve, for somebody who is choosing it."""

import re
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from likelier.analyses.glossary import PRIOR_SUBJECTS
from likelier.analyses.meta.turner import read_turner
from likelier.core.measures import EFFECT, MEASURES, ODDS_RATIO, RISK, EffectMeasure
from likelier.core.priors import (
    Beta,
    Point,
    Prior,
    log_odds_prior,
    parse_prior,
    prior_on,
    risk_prior,
    spread_prior,
    stated_measure,
)
from likelier.core.values import FROM_FILE
from likelier.results.charts import Axis
from likelier.results.numbers import format_interval, format_number, format_probability
from likelier.results.scales import Scale, place

_Z = np.linspace(-3.3, 3.3, 133)  # the curve's points lie at the probabilities of these
_LIMITS = (0.025, 0.5, 0.975)
# An axis covers at least this much, so that a narrow prior looks narrow.
_USUAL_RANGES = {"ratio": (0.2, 5), "risk": (0, 1), "difference": (-0.2, 0.2), "plain": (0, 1)}
_NAME = re.compile(r"^(?:[^=(]|\([^=()]*\))*=")  # of a slope, or of one prior among several
_BY_NAME = {measure.name: measure for measure in (*MEASURES.values(), RISK)}


class Preview(NamedTuple):
    """Places are shares of the picture's width and height. `middle` is the central 95%."""

    words: str
    curve: list[tuple[float, float]]
    ticks: list[tuple[float, str]]
    middle: list[float]
    null: float | None = None


def preview(option: str, text: str, measure: str | None = None) -> Preview | None:
    """None for a prior that only the analysis can make. `measure` is its effect's key or name."""
    if text.strip() == "independent" or FROM_FILE.fullmatch(text):
        return None
    text = _NAME.sub("", text)
    kind, subject = PRIOR_SUBJECTS.get(option, ("plain", "it"))
    scale, further = EFFECT, ""
    if kind in ("effect", "slope"):
        known = MEASURES.get(measure or "") or _BY_NAME.get(measure or "")
        scale = stated_measure(text) or known or ODDS_RATIO
        prior, subject = prior_on(scale, text, option), subject.format(scale.name)
    elif kind in ("risk", "log odds"):
        scale = RISK
        risk = risk_prior(text, option) if kind == "risk" else text
        prior = log_odds_prior(risk, option) if parse_prior(text).proper else parse_prior(text)
        if isinstance(risk, Beta):
            patients = float(f"{risk.a + risk.b:.3g}")
            further = f" It counts for as much as {patients:,.12g} patients."
    elif kind == "spread":
        prior = spread_prior(read_turner(text) or text, option)
    else:
        prior = parse_prior(text)
    if not prior.proper:
        return Preview(f"This prior favours no value of {subject}. It is improper.", [], [], [])
    low, median, high = scale.transform.forward(prior.quantile(_LIMITS)).tolist()
    if isinstance(prior, Point):
        return Preview(f"This fixes {subject} at {scale.value_text(median)}.", [], [], [])
    if scale.has_null and kind in ("effect", "slope"):
        below = format_probability(float(prior.cdf(scale.linear(scale.null))))
        further = f" The chance that it is below {scale.null:g} is {below}."
    unit = " percentage points" * (scale.unit == "difference")
    words = (
        f"Before these data, you are 95% sure that {subject} is from "
        f"{format_interval(low, high, scale.unit)}{unit}, with a median of "
        f"{format_number(median, scale.unit, high - low)}.{further}"
    )
    return _drawn(words, prior, scale, (low, high), has_null=kind in ("effect", "slope"))


def _drawn(
    words: str, prior: Prior, scale: EffectMeasure, middle: tuple[float, float], has_null: bool
) -> Preview:
    axis, tails = Axis.of("", scale.unit), ndtr(_Z)
    with np.errstate(all="ignore"):
        values = scale.transform.forward(prior.quantile(tails))
        # A long tail runs off the axis, and leaves room for the rest.
        extent = Scale.around(axis, place(axis, [*_USUAL_RANGES[scale.unit], *middle]), 0.15)
        x = extent.share(values)
        height = np.gradient(tails) / np.gradient(x)
    kept = np.isfinite(height) & (x >= 0) & (x <= 1)
    x, height = x[kept], height[kept]
    # A pole would flatten everything else.
    height = np.minimum(height / np.quantile(height, 0.9) / 1.05, 1) if len(x) else height
    ticks = extent.ticks(lambda label: 0.03 * (len(label) + 2))
    return Preview(
        words,
        list(zip(x.round(4).tolist(), height.round(3).tolist(), strict=True)),
        [(float(extent.share(at)), label + "%" * (scale.unit == "risk")) for at, label in ticks],
        extent.share(middle).clip(0, 1).tolist(),
        float(extent.share(scale.null)) if has_null and scale.has_null else None,
    )
