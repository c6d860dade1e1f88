"""The probability of passing a threshold, and of lying in a range too small to matter."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Rope, Scale, Threshold
from likelier.core.marginals import Marginal
from likelier.results.numbers import format_log_probability, format_tail
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

TITLE = "Thresholds"
PLACES = ("within", "outside", "below", "above")

# The parameters, by name, that a scale stands for. The text is the option to blame for none.
Selector = Callable[[Scale, str], Mapping[str, Parameter]]


def threshold_section(effect: Effect, questions: Questions) -> Section:
    """For an analysis with one effect."""
    rows, cells = [], {}
    values: dict[str, Any] = {}
    for threshold in questions.thresholds:
        marginal = effect.contrast(threshold.scale, "--threshold")
        for above in threshold.sides:
            chance = format_tail(marginal, threshold.value, above=above)
            rows.append((threshold.claim(above=above), chance))
            cells[threshold.heading(above=above)] = chance
        values.setdefault("thresholds", []).append(threshold_values(marginal, threshold))
    if rope := questions.rope:
        marginal = effect.contrast(rope.scale, "--rope")
        within = f"{rope.scale.name.capitalize()} {rope}"
        claims = (within, "Outside that range", "  below it", "  above it")
        for claim, chance in zip(claims, _rope_chances(marginal, rope), strict=True):
            rows.append((claim, chance))
            cells[claim.strip().replace(" between", "\nbetween")] = chance
        values["rope"] = rope_values(marginal, rope)
    table = Table(("", "Probability"), rows)
    return Section(title=TITLE, content=[table], values=values, overviews=[Overview(TITLE, cells)])


def thresholds_by_parameter(questions: Questions, select: Selector) -> Section:
    """For an analysis in which one scale may stand for many parameters: a row for each."""
    tables = []
    values: dict[str, Any] = {}
    for threshold in questions.directed(questions.event_is).thresholds:
        scale, value, rows = threshold.scale, threshold.value, []
        for name, each in select(scale, "--threshold").items():
            sides = (format_tail(each.marginal, value, above=above) for above in (False, True))
            rows.append((each.label, *sides))
            entry = {"parameter": name, **threshold_values(each.marginal, threshold)}
            values.setdefault("thresholds", []).append(entry)
        title = f"Probability that {scale.subject} is on each side of {scale.value_text(value)}"
        tables.append(Table(("", "Below", "Above"), rows, title))
    if rope := questions.rope:
        chosen = select(rope.scale, "--rope")
        rows = [(each.label, *_rope_chances(each.marginal, rope)) for each in chosen.values()]
        values["rope"] = {name: rope_values(each.marginal, rope) for name, each in chosen.items()}
        title = f"Probability that {rope.scale.subject} is {rope}"
        tables.append(Table(("", *map(str.capitalize, PLACES)), rows, title))
    return Section(title=TITLE, content=tables, values=values)


def threshold_values(marginal: Marginal, threshold: Threshold) -> dict[str, Any]:
    """A threshold's JSON."""
    below, above = map(math.exp, marginal.log_sides(threshold.value))
    values = {"scale": threshold.scale.key, "value": threshold.value}
    values |= {"p_above": above, "p_below": below}
    if threshold.towards:
        values[f"p_{threshold.towards}"] = above if threshold.above else below
    return values


def rope_log_probabilities(marginal: Marginal, rope: Rope) -> dict[str, float]:
    below, above = marginal.log_sides(rope.low)[0], marginal.log_sides(rope.high)[1]
    within, outside = marginal.log_prob_between(rope.low, rope.high), np.logaddexp(below, above)
    return dict(zip(PLACES, (within, min(float(outside), 0.0), below, above), strict=True))


def _rope_chances(marginal: Marginal, rope: Rope) -> list[str]:
    logs = rope_log_probabilities(marginal, rope).values()
    return [format_log_probability(log, marginal.resolution) for log in logs]


def rope_values(marginal: Marginal, rope: Rope) -> dict[str, Any]:
    """A range's JSON."""
    logs = rope_log_probabilities(marginal, rope)
    probabilities = {f"p_{where}": math.exp(log) for where, log in logs.items()}
    return {"scale": rope.scale.key, "low": rope.low, "high": rope.high, **probabilities}
