"""The probability of passing a threshold, and of lying in a range too small to matter."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from likelier.analyses.questions.effect import Effect
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.measures import MEASUREMENTS, MEASURES, RISK, EffectMeasure
from likelier.core.spelling import mention
from likelier.results.numbers import format_log_probability, format_tail
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

TITLE = "Thresholds"
_SCALES = "rd, rr or or (risk for one arm; for other outcomes, md, smd, rom, irr or hr)"
PLACES = ("within", "outside", "below", "above")

# The parameters, by name, that a scale stands for. The text mentions the option to blame for none.
Selector = Callable[[EffectMeasure, str], Mapping[str, Parameter]]


# From the name before the colon to its scale, or to None if there is no such scale.
ScaleReader = Callable[[str], EffectMeasure | None]


def named_scale(name: str) -> EffectMeasure | None:
    return RISK if name.lower() == RISK.key else MEASURES.get(name.lower())


@dataclass(frozen=True)
class Threshold:
    """One given `towards` benefit or harm has a size, but no side until it is `directed`."""

    scale: EffectMeasure
    value: float
    towards: str | None = None
    above: bool = True  # whether the side that is asked about, and reported first, is the upper

    @classmethod
    def parse(cls, text: str, read_scale: ScaleReader = named_scale) -> "Threshold":
        given = mention("threshold", text)
        name, (value,) = _named_numbers(text, given, "rd:0.02")
        first, _, rest = name.partition(":")
        towards = first.lower() if rest and first.lower() in ("benefit", "harm") else None
        scale = _checked(read_scale(rest.strip() if towards else name), [value], given)
        if towards and not scale.has_null:
            raise OptionError(f"{given}: {scale.subject} has no such side; drop '{first}:'")
        if towards and scale.unit != "ratio" and value < 0:
            raise OptionError(f"{given}: give the size of the {towards} without a sign")
        return cls(scale, value, towards)

    def directed(self, event_is: str | None) -> "Threshold":
        """On the side of no effect where its benefit or harm lies, for a good or a bad event."""
        if self.towards is None:
            return self
        if event_is is None and self.scale.key in MEASUREMENTS:
            raise OptionError(
                f"A {mention('threshold')} of {self.towards} needs to know which values are "
                f"better; add {mention('better', 'higher')} or {mention('better', 'lower')}",
                option="better",
                candidates=("higher", "lower"),
            )
        if event_is is None:
            raise OptionError(
                f"A {mention('threshold')} of {self.towards} needs to know whether the event is "
                f"wanted; add {mention('event_is', 'good')} or {mention('event_is', 'bad')}",
                option="event_is",
                candidates=("good", "bad"),
            )
        above = (self.towards == "benefit") == (event_is == "good")
        return replace(self, value=self.scale.on_side(self.value, above=above), above=above)

    @property
    def sides(self) -> tuple[bool, bool]:
        """Whether each side, in the order of reporting, is the one above."""
        return self.above, not self.above

    def claim(self, *, above: bool) -> str:
        """That the effect lies on one side, in words."""
        side = "above" if above else "below"
        words = f"{self.scale.name.capitalize()} {side} {self.scale.value_text(self.value)}"
        return f"{words} ({self.towards})" if self.towards and above == self.above else words

    def heading(self, *, above: bool) -> str:
        """For a column of the probabilities of one side. It does not depend on the direction."""
        scale = self.scale
        name = scale.key.upper() if scale.key in MEASURES.keys() - {scale.name} else scale.name
        if self.towards is None:
            gap = "\n" if scale.unit == "difference" else " "
            return f"P({name} {'>' if above else '<'}{gap}{scale.value_text(self.value)})"
        size = scale.value_text(float(f"{scale.on_side(self.value, above=True):.3g}"))
        size += f"-fold in {name}" if scale.unit == "ratio" else ""
        return f"P({self.towards} {'>' if above == self.above else '<'}\n{size})"


@dataclass(frozen=True)
class Rope:
    """A region of practical equivalence: effects too small to matter."""

    scale: EffectMeasure
    low: float
    high: float

    @classmethod
    def parse(cls, text: str, read_scale: ScaleReader = named_scale) -> "Rope":
        given = mention("rope", text)
        name, (low, high) = _named_numbers(text, given, "or:0.9,1.1")
        scale = _checked(read_scale(name), [low, high], given)
        if low >= high:
            raise OptionError(f"{given}: give the lower limit and then the upper")
        if low > scale.null or high < scale.null:
            raise OptionError(
                f"{given}: give limits on either side of {scale.null:g}, which is no effect"
            )
        return cls(scale, low, high)

    def __str__(self) -> str:
        return f"between {self.scale.value_text(self.low)} and {self.scale.value_text(self.high)}"


def _named_numbers(text: str, given: str, example: str) -> tuple[str, list[float]]:
    name, _, numbers = str(text).replace("−", "-").rpartition(":")
    try:
        values = [float(part) for part in numbers.split(",")]
    except ValueError:
        values = []
    if not name.strip() or len(values) != example.count(",") + 1:
        raise OptionError(
            f"{given}: write it like {example}, on the scale {_SCALES}; "
            "for a JAGS model, a node takes the place of the scale"
        )
    if not all(map(math.isfinite, values)):
        raise OptionError(f"{given}: give finite numbers, like {example}")
    return name.strip(), values


def _checked(scale: EffectMeasure | None, values: list[float], given: str) -> EffectMeasure:
    if scale is None:
        raise OptionError(f"{given}: the scale must be {_SCALES}")
    if scale.unit == "ratio" and min(values) <= 0:
        raise OptionError(f"{given}: a ratio is above zero; give the ratio, not its log")
    if scale.unit == "difference" and max(map(abs, values)) >= 1:
        raise OptionError(f"{given}: give a proportion; 2 percentage points is rd:0.02")
    if scale.unit == "risk" and not 0 < min(values) <= max(values) < 1:
        raise OptionError(f"{given}: give a proportion; 20% is risk:0.2")
    return scale


def parse_thresholds(
    given: Sequence[str] | None, read_scale: ScaleReader = named_scale
) -> tuple[Threshold, ...]:
    return tuple(Threshold.parse(text, read_scale) for text in given or ())


@dataclass(frozen=True)
class ThresholdQuestions:
    """The questions that any posterior can answer, with no refit."""

    event_is: str | None = None
    thresholds: tuple[Threshold, ...] = ()
    rope: Rope | None = None

    def directed(self, event_is: str | None) -> Self:
        """With each threshold of benefit or harm on the side that this kind of event gives it."""
        thresholds = tuple(each.directed(event_is) for each in self.thresholds)
        return replace(self, event_is=event_is, thresholds=thresholds)

    @property
    def scales_asked(self) -> list[str]:
        """The key of each threshold's scale, and of the range's."""
        return [each.scale.key for each in (*self.thresholds, self.rope) if each]


def threshold_section(effect: Effect, questions: ThresholdQuestions) -> Section:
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


def thresholds_by_parameter(questions: ThresholdQuestions, select: Selector) -> Section:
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
