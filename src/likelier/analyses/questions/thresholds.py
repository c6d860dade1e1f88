"""The probability of passing a threshold, and of lying in a range too small to matter."""

import math
from typing import Any

import numpy as np

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Rope, Threshold
from likelier.core.marginals import Marginal
from likelier.results.numbers import format_log_probability, format_tail
from likelier.results.sections import Section, Table


def threshold_section(effect: Effect, questions: Questions) -> Section:
    rows, overview = [], {}
    values: dict[str, Any] = {}
    for threshold in questions.thresholds:
        scale, value = threshold.scale, threshold.value
        marginal = effect.contrast(scale, "--threshold")
        for side, above in (("above", True), ("below", False)):
            chance = format_tail(marginal, value, above=above)
            rows.append((f"{scale.name.capitalize()} {side} {scale.value_text(value)}", chance))
            overview[threshold.heading(above=above)] = chance
        values.setdefault("thresholds", []).append(threshold_values(marginal, threshold))
    if rope := questions.rope:
        marginal = effect.contrast(rope.scale, "--rope")
        claims = {
            "within": f"{rope.scale.name.capitalize()} {rope}",
            "outside": "Outside that range",
            "below": "  below it",
            "above": "  above it",
        }
        for where, log in rope_log_probabilities(marginal, rope).items():
            chance = format_log_probability(log, marginal.resolution)
            rows.append((claims[where], chance))
            overview[claims[where].strip().replace(" between", "\nbetween")] = chance
        values["rope"] = rope_values(marginal, rope)
    table = Table(("", "Probability"), rows)
    return Section(
        title="Thresholds", content=[table], values=values, overview=overview, only_overview=True
    )


def threshold_values(marginal: Marginal, threshold: Threshold) -> dict[str, Any]:
    """A threshold's JSON."""
    below, above = map(math.exp, marginal.log_sides(threshold.value))
    where = {"scale": threshold.scale.key, "value": threshold.value}
    return where | {"p_above": above, "p_below": below}


def rope_log_probabilities(marginal: Marginal, rope: Rope) -> dict[str, float]:
    below, above = marginal.log_sides(rope.low)[0], marginal.log_sides(rope.high)[1]
    return {
        "within": marginal.log_prob_between(rope.low, rope.high),
        "outside": min(float(np.logaddexp(below, above)), 0.0),
        "below": below,
        "above": above,
    }


def rope_values(marginal: Marginal, rope: Rope) -> dict[str, Any]:
    """A range's JSON."""
    logs = rope_log_probabilities(marginal, rope)
    probabilities = {f"p_{where}": math.exp(log) for where, log in logs.items()}
    return {"scale": rope.scale.key, "low": rope.low, "high": rope.high, **probabilities}
