"""The probability of passing a threshold, and of lying in a range too small to matter."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Rope, Threshold
from likelier.core.marginals import Marginal
from likelier.core.measures import EffectMeasure
from likelier.core.spelling import mention
from likelier.results.numbers import format_log_probability, format_tail
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

TITLE = "Thresholds"
PLACES = ("within", "outside", "below", "above")

# The parameters, by name, that a scale stands for. The text mentions the option to blame for none.
Selector = Callable[[EffectMeasure, str], Mapping[str, Parameter]]


def threshold_section(effect: Effect, questions: Questions) -> Section:
    """For an analysis with one effect."""
    rows, cells = [], {}
    values: dict[str, Any] = {}
    for threshold in questions.thresholds:
        marginal = effect.contrast(threshold.scale, "threshold")
        for above in threshold.sides:
            chance = format_tail(marginal, threshold.value, above=above)
            rows.append((threshold.claim(above=above), chance))
            cells[threshold.heading(above=above)] = chance
        values.setdefault("thresholds", []).append(threshold_values(marginal, threshold))
    if rope := questions.rope:
        chances, values["rope"] = _rope_answer(effect.contrast(rope.scale, "rope"), rope)
        within = f"{rope.scale.name.capitalize()} {rope}"
        claims = (within, "Outside that range", "  below it", "  above it")
        for claim, chance in zip(claims, chances, strict=True):
            rows.append((claim, chance))
            cells[claim.strip().replace(" between", "\nbetween")] = chance
    table = Table(("", "Probability"), rows)
    return Section(title=TITLE, content=[table], values=values, overviews=[Overview(TITLE, cells)])


def thresholds_by_parameter(questions: Questions, select: Selector) -> Section:
    """For an analysis in which one scale may stand for many parameters: a row for each."""
    tables = []
    values: dict[str, Any] = {}
    for threshold in questions.directed(questions.event_is).thresholds:
        scale, value, rows = threshold.scale, threshold.value, []
        for name, each in select(scale, mention("threshold")).items():
            sides = (format_tail(each.marginal, value, above=above) for above in (False, True))
            rows.append((each.label, *sides))
            entry = {"parameter": name, **threshold_values(each.marginal, threshold)}
            values.setdefault("thresholds", []).append(entry)
        title = f"Probability that {scale.subject} is on each side of {scale.value_text(value)}"
        tables.append(Table(("", "Below", "Above"), rows, title))
    if rope := questions.rope:
        rows, values["rope"] = [], {}
        for name, each in select(rope.scale, mention("rope")).items():
            chances, values["rope"][name] = _rope_answer(each.marginal, rope)
            rows.append((each.label, *chances))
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


def _rope_answer(marginal: Marginal, rope: Rope) -> tuple[list[str], dict[str, Any]]:
    """The probability of each of `PLACES` as text, and the range's JSON."""
    below, above = marginal.log_sides(rope.low)[0], marginal.log_sides(rope.high)[1]
    outside = min(float(np.logaddexp(below, above)), 0.0)
    logs = marginal.log_prob_between(rope.low, rope.high), outside, below, above
    values = {"scale": rope.scale.key, "low": rope.low, "high": rope.high}
    values |= {f"p_{place}": math.exp(log) for place, log in zip(PLACES, logs, strict=True)}
    return [format_log_probability(log, marginal.resolution) for log in logs], values
