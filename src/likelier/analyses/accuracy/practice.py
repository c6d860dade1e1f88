"""What the accuracy means in use: predictive values, 1,000 people tested, and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.accuracy.posterior import NEGATIVE, POSITIVE, RATIOS, Accuracy, measures_at
from likelier.analyses.meta.synthesis import FurtherAnalysis, interval_values
from likelier.analyses.questions.thresholds import TITLE, Threshold, threshold_values
from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.measures import RISK, EffectMeasure
from likelier.core.spelling import mention
from likelier.core.transforms import EXP, Transform
from likelier.data.studies.diagnostic import SIDES
from likelier.results.charts import Axis, Interval, Line, Panel, Panels, Rule
from likelier.results.numbers import format_level, format_probability
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

PEOPLE = 1000
MOST_PREVALENCES = 10


@dataclass(frozen=True)
class AfterTest(Transform):
    """From a likelihood ratio to the probability of the condition, by Bayes's rule."""

    prevalence: float

    def forward(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return special.expit(special.logit(self.prevalence) + np.log(np.maximum(x, 0)))

    def inverse(self, y: Floats) -> Floats:
        return np.exp(special.logit(y) - special.logit(self.prevalence))

    def log_slope(self, x: Floats) -> Floats:
        odds = self.prevalence / (1 - self.prevalence)
        return np.log(odds) - 2 * np.log1p(odds * x)


def at_prevalences(found: Accuracy, prevalences: Sequence[float], level: float) -> FurtherAnalysis:
    """The first prevalence gives the parameters."""
    if len(prevalences) > MOST_PREVALENCES:
        raise OptionError(f"{mention('prevalence')} takes at most {MOST_PREVALENCES} numbers.")
    predictive = [_predictive_values(found, prevalence) for prevalence in prevalences]
    columns, values, overviews = [], [], []
    for prevalence, parameters in zip(prevalences, predictive, strict=True):
        people = _people(found, prevalence, level)
        cells = {each.label: each.text(level) for each in parameters.values()}
        cells |= {name: _people_text(each) for name, each in people.items()}
        columns.append(cells)
        title = (
            f"At a prevalence of {RISK.value_text(prevalence)}, and for {PEOPLE:,} people tested"
        )
        overviews.append(Overview(title, {k.replace(" ", "\n", 1): v for k, v in cells.items()}))
        counts = {name.lower().replace(" ", "_"): interval_values(x) for name, x in people.items()}
        summaries = {name: each.summary(level) for name, each in parameters.items()}
        values.append({"prevalence": prevalence, **summaries, "per_1000": counts})
    table = Table(
        ("", *(f"Prevalence {RISK.value_text(each)}" for each in prevalences)),
        [(name, *(cells[name] for cells in columns)) for name in columns[0]],
        footnote=f"Medians with {format_level(level)} credible intervals. The counts are those "
        f"expected among {PEOPLE:,} people tested.",
    )
    section = Section(
        title=f"Predictive values, and the results for {PEOPLE:,} people",
        content=[table],
        charts=[_after_test(found, prevalences, level)],
        values={"at_prevalence": values},
        overviews=overviews,
        methods="Predictive values were derived from the joint posterior at an assumed prevalence "
        f"of {', '.join(map(RISK.value_text, prevalences))}.",
    )
    return FurtherAnalysis(section, predictive[0])


def _predictive_values(found: Accuracy, prevalence: float) -> dict[str, Parameter]:
    """The negative value is the probability of health after a result whose ratio is 1 / LR−."""
    ratios = {"positive": found.marginals[POSITIVE], "negative": found.reciprocal_negative}
    before = prevalence, 1 - prevalence
    return {
        f"{result}_predictive_value": Parameter(
            ratio.transform(AfterTest(p)), f"{result.capitalize()} predictive value", "risk"
        )
        for (result, ratio), p in zip(ratios.items(), before, strict=True)
    }


def _people(found: Accuracy, prevalence: float, level: float) -> dict[str, Interval]:
    diseased = PEOPLE * prevalence
    groups = (
        (diseased, "True positives", "False negatives"),
        (PEOPLE - diseased, "True negatives", "False positives"),
    )
    people = {}
    for side, (n, right, wrong) in zip(SIDES, groups, strict=True):
        low, median, high = (n * share for share in found.marginals[side].estimate(level))
        people[right] = Interval(median, low, high)
        people[wrong] = Interval(n - median, n - high, n - low)
    return people


def _people_text(people: Interval) -> str:
    """Whole people, unless so few are expected that rounding would hide the interval."""
    median, low, high = people
    digits = 0 if high - low >= 5 else 1 if high - low >= 0.5 else 2
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _after_test(found: Accuracy, prevalences: Sequence[float], level: float) -> Panels:
    before = np.sin(np.linspace(0, np.pi / 2, 101)) ** 2
    layers: list[Line | Rule] = []
    for name, label in ((POSITIVE, "Positive result"), (NEGATIVE, "Negative result")):
        logs = np.log(found.marginals[name].estimate(level))[:, None]
        low, median, high = special.expit(special.logit(before) + logs)
        layers.append(Line(before, median, label, low, high))
    layers += [Rule("x", p, "" if i else "Prevalence assumed") for i, p in enumerate(prevalences)]
    x, y = (
        Axis(f"Probability {when} the test (%)", percent=True, limits=(0, 1))
        for when in ("before", "after")
    )
    return Panels(
        name="predictive",
        title="Probability of the condition after the test",
        caption=f"Posterior medians, in {format_level(level)} credible bands.",
        panels=[Panel(x, y, layers)],
    )


def _scale(key: str, name: str) -> EffectMeasure:
    if name in SIDES:
        return EffectMeasure(key, name, name, name, RISK.transform, "risk", np.nan)
    return EffectMeasure(key, name.replace("_", " "), name, name, EXP, "ratio", 1.0)


_NAMES = dict(zip((*SIDES, "lr+", "lr-", "dor"), (*SIDES, *RATIOS), strict=True))
_SCALES = {word: _scale(key, name) for key, name in _NAMES.items() for word in (key, name)}


def read_thresholds(given: Sequence[str]) -> list[Threshold]:
    """Each is on its better side, which is the lower only for the negative likelihood ratio."""
    thresholds = []
    for text in given:
        try:
            threshold = Threshold.parse(text, lambda name: _SCALES.get(name.lower()))
        except OptionError:
            threshold = None
        if threshold is None or threshold.towards:
            raise OptionError(
                f"{mention('threshold', text)}: write it like sensitivity:0.9, specificity:0.8, "
                "lr+:10, lr-:0.1 or dor:20, with a proportion between 0 and 1 or a ratio above 0."
            )
        above = threshold.scale.parameter != NEGATIVE
        thresholds.append(Threshold(threshold.scale, threshold.value, above=above))
    return thresholds


def threshold_section(found: Accuracy, thresholds: Sequence[Threshold]) -> Section:
    claims = [each.claim(above=each.above) for each in thresholds]
    if len(claims) > 1:
        claims.append("Both together" if len(claims) == 2 else "All together")
    marginals = [found.marginals[each.scale.parameter] for each in thresholds]
    entries = list(map(threshold_values, marginals, thresholds))
    typical = _chances(found, found.log_odds, thresholds)
    for i, (each, entry) in enumerate(zip(thresholds, entries, strict=True)):
        typical[i] = entry["p_above" if each.above else "p_below"]  # which may be exact
    columns = {"Probability": typical}
    together = {"probability": typical[-1] if len(claims) > 1 else typical[0]}
    if found.new_log_odds is not None:
        new = _chances(found, found.new_log_odds, thresholds)
        columns = {"In the\ntypical study": typical, "In a\nnew study": new}
        together["probability_new_study"] = new[-1]
        for entry, each, p in zip(entries, thresholds, new, strict=False):
            entry[f"p_{'above' if each.above else 'below'}_new_study"] = p
    resolution = _resolution(found, marginals[0])
    texts = [[format_probability(p, resolution) for p in column] for column in columns.values()]
    rows = list(zip(claims, *texts, strict=False))
    values: dict[str, Any] = {"thresholds": entries, "thresholds_together": together}
    return Section(
        title=TITLE,
        content=[Table(("", *columns), rows)],
        values=values,
        overviews=[Overview(TITLE, {claim: p for claim, p, *_ in rows})],
    )


def _chances(found: Accuracy, log_odds: Floats, thresholds: Sequence[Threshold]) -> list[float]:
    """Of passing each threshold, and then all."""
    measures = measures_at(log_odds)
    passes = [(measures[each.scale.parameter] > each.value) == each.above for each in thresholds]
    return np.minimum(np.array([*passes, np.all(passes, axis=0)]) @ found.weights, 1).tolist()


def _resolution(found: Accuracy, marginal: Marginal) -> float:
    return max(marginal.resolution, 3 / found.weights.size)
