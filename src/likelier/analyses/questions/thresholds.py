"""The probability of passing a threshold, and of lying in a range too small to matter."""

import math
from typing import Any

import numpy as np

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Rope
from likelier.core.marginals import Marginal
from likelier.results.numbers import format_log_probability, format_tail
from likelier.results.sections import Section, Table


def threshold_section(effect: Effect, questions: Questions) -> Section:
    rows = []
    values: dict[str, Any] = {}
    for threshold in questions.thresholds:
        scale, value = threshold.scale, threshold.value
        marginal = effect.contrast(scale, "--threshold")
        for side in ("above", "below"):
            claim = f"{scale.name.capitalize()} {side} {scale.value_text(value)}"
            rows.append((claim, format_tail(marginal, value, above=side == "above")))
        below, above = map(math.exp, marginal.log_sides(value))
        entry = {"scale": scale.key, "value": value, "p_above": above, "p_below": below}
        values.setdefault("thresholds", []).append(entry)
    if rope := questions.rope:
        marginal = effect.contrast(rope.scale, "--rope")
        logs = rope_log_probabilities(marginal, rope)
        claims = {
            "within": f"{rope.scale.name.capitalize()} {rope}",
            "outside": "Outside that range",
            "below": "  below it",
            "above": "  above it",
        }
        for where, claim in claims.items():
            rows.append((claim, format_log_probability(logs[where], marginal.resolution)))
        values["rope"] = rope_values(marginal, rope)
    return Section(title="Thresholds", content=[Table(("", "Probability"), rows)], values=values)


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
