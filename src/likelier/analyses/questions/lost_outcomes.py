"""Patients whose outcome is not known: how many in each arm, and what they could change.

The analysis is repeated with events given to some of them: to none or all (the extreme cases),
and to as many as would change its conclusion (the tipping points of Yan, Lee and Li 2009).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.wording import Wording
from likelier.core.marginals import Marginal
from likelier.core.measures import RiskContrast
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.results.charts import Axis, Panel, Panels, Points, Region
from likelier.results.numbers import format_level
from likelier.results.sections import Overview, Section, Table

TITLE = "Missing data"
# The figure's boundary is found at so many counts for the controls; it is nearly straight between.
BOUNDARY_POINTS = 7

Events = tuple[int, int]
"""Among the lost patients of the treatment arm, and of the control arm."""
Completed = Callable[[Events, RiskContrast], Marginal]
"""The posterior of a measure, had the lost patients had these events."""


class ArmLosses(NamedTuple):
    """The `lost` lack only their outcome, and the `incomplete` lack something else."""

    name: str
    events: int
    analysed: int
    lost: int
    incomplete: int = 0

    @property
    def patients(self) -> int:
        return self.analysed + self.lost + self.incomplete

    @property
    def expected(self) -> int:
        """Events among the lost, if they were like the rest."""
        return round(self.lost * self.events / max(self.analysed, 1))

    def share(self, count: int) -> str:
        return f"{count:,} ({count / self.patients:.1%})" if count else "0"


def losses_section(arms: tuple[ArmLosses, ArmLosses], *remarks: str) -> Section:
    """Only the counts."""
    columns = ["", "Patients", "Analysed", "No outcome", "No covariate"]
    rows = [
        (x.name, f"{x.patients:,}", f"{x.analysed:,}", x.share(x.lost), x.share(x.incomplete))
        for x in arms
    ]
    table = Table(columns[:-1], [row[:-1] for row in rows], "Losses by arm")
    if any(arm.incomplete for arm in arms):
        footnote = (
            "Patients who lack a covariate, with or without an outcome, are in no analysis. "
            f"If it was measured at baseline, {mention('fill_baseline', True)} keeps them."
        )
        table = Table(columns, rows, table.title, footnote=footnote)
    sides = zip(("treatment", "control"), arms, strict=True)
    values = {side: {**arm._asdict(), "patients": arm.patients} for side, arm in sides}
    return Section(title=TITLE, content=[table, *remarks], values={"missing": values})


@dataclass(frozen=True)
class LostOutcomes:
    """`found` has the fit's own posterior of a ratio, and then of the risk difference."""

    arms: tuple[ArmLosses, ArmLosses]
    found: dict[RiskContrast, Marginal]
    completed: Completed
    wording: Wording
    level: float
    who_first: str = ""
    """For the methods, where it matters which of an arm's lost patients get the events."""

    def section(self) -> Section:
        losses = losses_section(self.arms)
        extremes, cases = self._extremes()
        tipping = _TippingPoints(self)
        varied = [side for side in (0, 1) if self.arms[side].lost]
        points = [tipping.values(side) for side in varied]
        cells = {
            f"Lost with\n{side}": arm.share(arm.lost)
            for side, arm in zip(("treatment", "control"), self.arms, strict=True)
        }
        cells |= {f"{extremes.columns[-1]},\n{x[0].lower()}": x[-1] for x in extremes.rows[-2:]}
        return Section(
            title=TITLE,
            content=[*losses.content, extremes, " ".join(tipping.sentences(varied))],
            charts=[tipping.chart()] if len(varied) == 2 else [],
            values={"missing": {**losses.values["missing"], "extremes": cases, "tipping": points}},
            overviews=[Overview(TITLE, cells)],
            methods="Patients with no outcome were left out of the main analysis, which assumes "
            "that they were like the others in their arm with the same covariates, if any. It was "
            "repeated with the event given to none or all of them in each arm, and to as many as "
            "would change whether the credible interval includes no effect (the tipping point)"
            f"{self.who_first}.",
        )

    def _extremes(self) -> tuple[Table, list[dict[str, Any]]]:
        treated, controls = (arm.lost for arm in self.arms)
        event_is, level = self.wording.event_is, self.level
        names = ["Best case", "Worst case"] if event_is else ["Lowest ratio", "Highest ratio"]
        lowest, highest = names[::-1] if event_is == "good" else names
        cases = {"No events": (0, 0), "All events": (treated, controls)}
        if not (treated and controls):  # they would repeat the two below
            cases = {}
        cases |= {lowest: (0, controls), highest: (treated, 0)}
        ratio, rows, values = next(iter(self.found)), [], []

        def row(name: str, counts: list[str], found: dict[RiskContrast, Marginal]) -> list[str]:
            texts = [parameter_of(measure, x).text(level) for measure, x in found.items()]
            return [name, *counts, *texts, *self.wording.overview(found[ratio], 1.0).values()]

        for name, events in cases.items():
            found = {measure: self.completed(events, measure) for measure in self.found}
            counts = [f"{k:,}/{arm.lost:,}" for k, arm in zip(events, self.arms, strict=True)]
            rows.append(row(name, counts, found))
            summaries = {m.parameter: parameter_of(m, x).summary(level) for m, x in found.items()}
            values.append({"name": name.lower(), "events": events, **summaries})
        (chance,) = self.wording.overview(self.found[ratio], 1.0)
        columns = ("", "Treatment", "Control", ratio.label, "Risk difference\n(% points)", chance)
        footnote = (
            "The counts are the events given to the patients with no outcome. Posterior medians "
            f"with {format_level(level)} credible intervals."
        )
        rows.insert(0, row("As analysed", ["", ""], self.found))
        return Table(columns, rows, "Extreme cases", footnote=footnote), values


class _TippingPoints:
    """The conclusion is whether the ratio's interval lies below 1, includes it, or lies above."""

    def __init__(self, lost: LostOutcomes) -> None:
        self.arms, self.level = lost.arms, lost.level
        self.ratio, found = next(iter(lost.found.items()))
        lower, upper = found.interval(lost.level)
        self.side = int(lower > 1) - int(upper < 1)
        self.conclusion = ("includes 1", "lies above 1", "lies below 1")[self.side]
        self.limits = cache(lambda x: np.log(lost.completed(x, self.ratio).interval(lost.level)))

    def standing(self, side: int, other: int) -> range:
        """The events among one arm's lost that keep the conclusion, given the other arm's."""
        lost, sign = self.arms[side].lost, 1 - 2 * side  # events among controls lower the ratio

        def crossing(limit: int) -> int:
            pair = (lambda k: (other, k)) if side else (lambda k: (k, other))
            return _first_positive(lambda k: sign * self.limits(pair(k))[limit], lost)

        first, second = (1, 0)[::sign]  # the order in which the limits pass 1
        if self.side == 0:
            return range(crossing(first), crossing(second))
        return range(crossing(first)) if self.side == -sign else range(crossing(second), lost + 1)

    def values(self, side: int) -> dict[str, Any]:
        other = self.arms[1 - side].expected
        kept = self.standing(side, other)
        return {
            "arm": ("treatment", "control")[side],
            "events_in_other_arm": other,
            "conclusion_stands": [kept[0], kept[-1]] if kept else None,
        }

    def sentences(self, varied: list[int]) -> list[str]:
        said = [
            f"Tipping point: as analysed, the {format_level(self.level)} credible interval of the "
            f"{self.ratio.name} {self.conclusion}."
        ]
        lost = [arm.lost for arm in self.arms]
        tipped = [other for other in (0, lost[1]) if not self._never_tips(0, other)]
        if not tipped:
            return [*said, "It does so whatever the missing outcomes, so there is none."]
        if all(self._never_tips(side, self.arms[1 - side].expected) for side in varied):
            said.append("That stands if the lost patients of either arm were like the rest of it.")
            return said + [
                f"But if {'all' if other else 'none'} of the {lost[1]:,} lost with "
                f"{self.arms[1].name} had the event, {self._outcome(0, other)}"
                for other in tipped
            ]
        return said + [self._sentence(side) for side in varied]

    def _never_tips(self, side: int, other: int) -> bool:
        return len(self.standing(side, other)) > self.arms[side].lost

    def _outcome(self, side: int, other: int) -> str:
        arm, kept, changes = self.arms[side], self.standing(side, other), []
        whom = f"the {plural(arm.lost, 'patient')} lost with {arm.name} had the event"
        for count, words in ((kept.start - 1, "at most"), (kept.stop, "at least")):
            if 0 <= count <= arm.lost:
                changes.append(f"{words} {count:,} ({count / arm.lost:.0%})")
        rest = arm.events / max(arm.analysed, 1)
        if not kept or not changes:
            return f"the conclusion {'stands' if kept else 'changes'} however many of {whom}."
        return (
            f"the conclusion changes if {' or '.join(changes)} of {whom}, "
            f"against {rest:.1%} of the rest of that arm."
        )

    def _sentence(self, side: int) -> str:
        other = self.arms[1 - side]
        outcome = self._outcome(side, other.expected)
        if not other.lost:
            return outcome[0].upper() + outcome[1:]
        return (
            f"If those lost with {other.name} were like the rest of their arm "
            f"({plural(other.expected, 'event')} in {other.lost:,}), {outcome}"
        )

    def chart(self) -> Panels:
        treated, control = self.arms
        counts = {*np.linspace(0, control.lost, BOUNDARY_POINTS).round().astype(int).tolist()}
        for edge in filter(None, (self.standing(1, 0), self.standing(1, treated.lost))):
            counts |= {edge[0], edge[-1]}  # where the boundary meets the bottom and the top
        kept = {count: rows for count in sorted(counts) if (rows := self.standing(0, count))}
        layers: list[Region | Points] = []
        if kept:
            # Each count is a cell, which reaches half a patient to each side.
            across = [min(kept) - 0.5, *kept, max(kept) + 0.5]
            ranges = [kept[min(kept)], *kept.values(), kept[max(kept)]]
            up = [x.start - 0.5 for x in ranges] + [x.stop - 0.5 for x in reversed(ranges)]
            layers.append(Region(across + across[::-1], up, f"Interval {self.conclusion}"))
        layers.append(Points([control.expected], [treated.expected], "Lost like the rest"))
        x, y = (
            Axis(f"Events in {a.lost:,} lost, {a.name}", limits=(-0.5, a.lost + 0.5), whole=True)
            for a in (control, treated)
        )
        return Panels(
            name="tipping-points",
            title="Tipping points for the missing outcomes",
            caption=f"In the shaded region the {format_level(self.level)} credible interval of the "
            f"{self.ratio.name} {self.conclusion}, as it does without the lost patients.",
            panels=[Panel(x, y, layers)],
        )


def _first_positive(rising: Callable[[int], float], last: int) -> int:
    """The least count from 0 to `last` at which it is positive, or one more; by false position."""
    low, high = 0, last
    if rising(low) > 0 or rising(high) <= 0:
        return 0 if rising(low) > 0 else last + 1
    while high - low > 1:
        guess = low + round((high - low) * rising(low) / (rising(low) - rising(high)))
        guess = min(max(guess, low + 1), high - 1)
        low, high = (low, guess) if rising(guess) > 0 else (guess, high)
    return high
