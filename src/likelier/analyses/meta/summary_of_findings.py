"""The summary-of-findings table of a review, in the form that GRADE and Cochrane use.

Each outcome gives its own rows, and the overview of several fits sets them in one table.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.analyses.meta.synthesis import (
    FurtherAnalysis,
    Synthesis,
    interval_of,
    interval_values,
)
from likelier.analyses.questions.thresholds import Threshold, ThresholdQuestions
from likelier.analyses.questions.wording import with_article
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.measures import RISK_DIFFERENCE
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import word_key
from likelier.data.studies.reviewed import SWAPPED
from likelier.results.charts import Interval
from likelier.results.numbers import format_level, format_probability
from likelier.results.sections import Overview, Section, Table

TITLE = "Summary of findings"
PER = 1000
RATINGS = {"high": "⊕⊕⊕⊕", "moderate": "⊕⊕⊕○", "low": "⊕⊕○○", "very low": "⊕○○○"}
_RATED = re.compile(
    rf"(?:(?P<outcome>.*?)=)?\s*(?P<rating>{'|'.join(RATINGS)})\s*(?::\s*(?P<reason>.*))?",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Certainty:
    """The user's own rating of one outcome's evidence, which no analysis can supply."""

    rating: str
    reason: str


def read_certainties(
    texts: Sequence[str], outcomes: Sequence[str | None]
) -> dict[str | None, Certainty]:
    """By outcome, each named in full or by the number that a review gives it."""
    found: dict[str | None, Certainty] = {}
    for text in texts:
        given = mention("certainty", text)
        if not (match := _RATED.fullmatch(text.strip())):
            raise OptionError(
                f"{given}: write OUTCOME=RATING, or OUTCOME=RATING: REASON, where the rating is "
                "high, moderate, low or very low."
            )
        name = word_key(match["outcome"] or "")
        chosen = [each for each in outcomes if not name or name in _names(each or "")]
        if len(chosen) != 1:
            names = [each for each in outcomes if each]
            remedy = (
                f"Name one of: {listed(names, 12, '; ')}." if names else "Give the rating alone."
            )
            raise OptionError(f"{given} does not name one outcome. {remedy}", candidates=names)
        if chosen[0] in found:
            raise OptionError(f"{given}: that outcome has a rating already.")
        found[chosen[0]] = Certainty(match["rating"].lower(), match["reason"] or "")
    return found


def _names(outcome: str) -> list[str]:
    plain = outcome.removesuffix(SWAPPED)
    parts = re.fullmatch(r"(\d+(?:\.\d+)+):? (.*)", plain, re.DOTALL)
    return [word_key(name) for name in (outcome, plain, *(parts.groups() if parts else ()))]


def summary_of_findings(
    found: Synthesis,
    questions: ThresholdQuestions,
    control_risks: Any,
    certainty: Certainty | None,
) -> FurtherAnalysis:
    """A row for each control risk; just one where the effect implies no risks."""
    measure, studies, level = found.measure, found.studies, found.level
    risks: list[float | None] = [None]
    if _difference(found, 0.5) is not None:
        risks = list(control_risks or [found.model.control_risk])
    elif control_risks and not found.studies.outcome:
        raise OptionError(f"{mention('control_risks')}: the {measure.name} implies no risks.")
    sides = _what_matters(found, questions)
    rows = [_Row.of(found, risk, sides) for risk in risks]

    count = studies.participants
    size = f"{len(studies):,}" + (f" ({count:,})" if count else "")
    name = measure.key.upper() if len(measure.key) <= 3 else measure.name.capitalize()
    unit = " points" if measure.unit == "difference" else ""
    head = {
        "Studies\n(participants)": size,
        f"Effect\n({format_level(level)} CrI)": f"{name} {found.overall.text(level)}{unit}",
    }
    rating = (
        f"{RATINGS[certainty.rating]} {certainty.rating.capitalize()}" if certainty else "Not rated"
    )
    cells = [
        (head if first else dict.fromkeys(head, ""))
        | row.cells()
        | {"Certainty\n(GRADE)": rating if first else ""}
        for row in rows
        for first in [row is rows[0]]
    ]
    footnotes = _footnotes(found, sides, certainty, is_assumed=bool(control_risks))
    glossary = [f"Medians with {format_level(level)} credible intervals (CrI)."]
    glossary += [f"{name}: {measure.name}."] * name.isupper()
    columns = [name for name in cells[0] if any(row[name] for row in cells)]
    lines = [[row[name] for name in columns] for row in cells]
    table = Table(columns, lines, labels=0, footnote=" ".join([*glossary, *footnotes]))
    values = {
        "studies": len(studies),
        "participants": count,
        "measure": measure.name,
        "effect": interval_values(interval_of(found.overall.marginal, level)),
        "absolute": [row.values() for row in rows],
        "certainty": certainty and certainty.rating,
        "certainty_reason": certainty and certainty.reason,
    }
    section = Section(
        title=TITLE,
        content=[table],
        values={"summary_of_findings": values},
        methods="Absolute effects were found by applying the posterior of the average effect to "
        "each control risk, which was taken as known." * (risks != [None]),
        overviews=[Overview(TITLE, row, footnotes, glossary) for row in cells],
    )
    return FurtherAnalysis(section)


def _difference(found: Synthesis, risk: float) -> Marginal | None:
    """The risk difference at a control risk, if the effect gives one."""
    if found.measure.key == RISK_DIFFERENCE.key:
        return found.mean
    to_difference = found.measure.at_control_risk(risk).get(RISK_DIFFERENCE.key)
    return found.mean.transform(to_difference) if to_difference else None


def _what_matters(found: Synthesis, questions: ThresholdQuestions) -> dict[str, Threshold]:
    """The least benefit and the least harm that matter: the user's, or else any at all."""
    measure, event_is = found.measure, found.wording.event_is
    if not (measure.has_null and event_is):
        return {}
    scales = {measure.key, *measure.at_control_risk(0.5)}
    sides = {}
    for side in ("benefit", "harm"):
        given = [t for t in questions.thresholds if t.towards == side and t.scale.key in scales]
        if len(given) > 1:
            raise OptionError(
                f"A summary of findings has room for one {mention('threshold')} of {side}."
            )
        sides[side] = (given or [Threshold(measure, measure.null, side)])[0].directed(event_is)
    return sides


@dataclass(frozen=True)
class _Row:
    """The absolute effect at one control risk, and the probability of each side that matters."""

    control_risk: float | None
    difference: Interval | None
    chances: dict[str, float]
    level: float

    @classmethod
    def of(cls, found: Synthesis, risk: float | None, sides: dict[str, Threshold]) -> "_Row":
        restated = found.measure.at_control_risk(risk) if risk else {}
        chances = {}
        for side, threshold in sides.items():
            if threshold.scale.key == found.measure.key:
                effect = found.overall.marginal
            elif threshold.scale.key in restated:
                effect = found.mean.transform(restated[threshold.scale.key])
            else:
                continue
            chances[side] = math.exp(effect.log_sides(threshold.value)[threshold.above])
        difference = None
        if risk and (marginal := _difference(found, risk)):
            # A difference that other control risks allow may take this one past 0 or 1.
            limits = np.clip(interval_of(marginal, found.level), -risk, 1 - risk)
            difference = Interval(*limits.tolist())
        return cls(risk, difference, chances, found.level)

    @property
    def treated(self) -> Interval | None:
        risk = self.control_risk or 0
        return self.difference and Interval(*(risk + each for each in self.difference))

    def cells(self) -> dict[str, str]:
        control = treated = difference = ""
        if self.control_risk and self.difference and self.treated:
            least = min(self.control_risk, self.difference.upper - self.difference.lower)
            decimals = max(0, math.ceil(-math.log10(max(least, 1e-9) * PER / 5)))

            def count(risk: float) -> str:
                return f"{PER * risk:z,.{decimals}f}"

            def change(size: float) -> str:
                return f"{count(abs(size))} {'fewer' if size < 0 else 'more'}"

            control = count(self.control_risk)
            treated = "{} ({} to {})".format(*map(count, self.treated))
            difference = "{} ({} to {})".format(*map(change, self.difference))
        chances = {
            side: format_probability(self.chances[side], 0.001) if side in self.chances else ""
            for side in ("benefit", "harm")
        }
        return {
            f"With control,\nper {PER:,}": control,
            f"With treatment,\nper {PER:,}": treated,
            f"Difference\nper {PER:,}": difference,
            **{f"Chance of\n{side}": text for side, text in chances.items()},
        }

    def values(self) -> dict[str, Any]:
        return {
            "risk_control": self.control_risk,
            "risk_treatment": interval_values(self.treated),
            "risk_difference": interval_values(self.difference),
            **{f"p_{side}": self.chances.get(side) for side in ("benefit", "harm")},
        }


def _footnotes(
    found: Synthesis, sides: dict[str, Threshold], certainty: Certainty | None, is_assumed: bool
) -> list[str]:
    measure, wording = found.measure, found.wording
    # This table is often published alone, so it carries what casts doubt on its numbers.
    doubts = (*found.studies.notes, *found.studies.cautions(wording.treatment, wording.control))
    notes = [note.message for note in doubts if note.code == "prior-dominates" or note.urgent]
    if found.model.control_risk and not (is_assumed or "baseline_risk" in found.model.given):
        prevalence = found.model.prevalence
        corrected = f", corrected to a prevalence of {prevalence:g}" if prevalence else ""
        notes.append(f"The risk with control is that of the control arms together{corrected}.")
    if any_size := [side for side, each in sides.items() if each.value == each.scale.null]:
        notes.append(f"A {' or '.join(any_size)} of any size counts.")
    for side, threshold in sides.items():
        if side in any_size:
            continue
        scale = threshold.scale
        size = scale.value_text(abs(threshold.value))
        what = f"of {size} or more" if scale.is_linear else f"beyond {size}"
        what = f"{with_article(scale.name)} {what}"
        if scale.unit == "ratio":
            least = scale.value_text(float(f"{scale.on_side(threshold.value, above=True):.3g}"))
            what = f"a {least}-fold change or more in the {scale.name.removesuffix(' ratio')}"
        what += " in treatment's favour" if side == "benefit" else " against treatment"
        notes.append(f"{side.capitalize()} means {what}.")
    if found.studies.is_swapped:
        notes.append("As in the review, the risks are those of not having the event.")
    if measure.has_null and not sides:
        direction = mention("better" if found.wording.is_measurement else "event_is")
        notes.append(f"The chances of benefit and harm need {direction}.")
    if certainty and certainty.reason:
        notes.append(f"Certainty: {certainty.reason.rstrip('.')}.")
    return notes
