"""Paired forests of sensitivity and specificity: of the studies, and of several analyses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likelier.analyses.accuracy.posterior import Accuracy, Bivariate
from likelier.analyses.meta.synthesis import interval_of, intervals_in
from likelier.core.arrays import Floats
from likelier.core.marginals import Marginal
from likelier.data.studies.diagnostic import SIDES, DiagnosticStudies
from likelier.results.charts import Axis, Forest, ForestRow, SecondAxis, StudyDetails
from likelier.results.numbers import format_level

LEGEND = "TP, true positives; FP, false positives; FN, false negatives; TN, true negatives."


def paired_forest(
    rows: Sequence[ForestRow],
    name: str,
    title: str,
    caption: str,
    estimate: str,
    observed: str = "",
) -> Forest:
    """`estimate` and `observed` go under each side's name, in the headings of its numbers."""
    first, second = (
        SecondAxis(
            Axis(f"{side} (%)", percent=True, limits=(0, 1)),
            f"{side} (%)\n{estimate}",
            f"{side} (%)\n{observed}",
        )
        for side in map(str.capitalize, SIDES)
    )
    return Forest(
        name=name, title=title, caption=caption, rows=rows, second=second, decimals=1, **vars(first)
    )


def posterior_row(
    label: str, marginals: Mapping[str, Marginal], level: float, suffix: str = ""
) -> ForestRow:
    first, second = (interval_of(marginals[side + suffix], level) for side in SIDES)
    return ForestRow(label, first, second=ForestRow("", second))


def forest_of_analyses(
    rows: Sequence[ForestRow], level: float, name: str, title: str, heading: str = ""
) -> Forest:
    """Its axes fit the intervals, since the differences between the rows are what matters."""
    percent = format_level(level)
    caption = f"Posterior medians with {percent} credible intervals (CrI)."
    chart = paired_forest(rows, name, title, caption, f"({percent} CrI)")
    assert chart.second
    second = replace(chart.second, axis=replace(chart.second.axis, limits=None))
    return replace(
        chart, axis=replace(chart.axis, limits=None), second=second, label_heading=heading
    )


@dataclass(frozen=True, eq=False)
class StudyPairs:
    """The forest of the studies, under the heading of each of any `groups`."""

    found: Accuracy
    level: float
    groups: Mapping[str, Accuracy]

    @cached_property
    def shrunken(self) -> Floats | None:
        return self.found.shrunken(self.level) if isinstance(self.found, Bivariate) else None

    def showing(self, shown: str = "observed") -> Forest:
        studies, percent = self.found.studies, format_level(self.level)
        items = self._items(studies, shown)
        rows = [] if self.groups else items
        places = {label: place for place, label in enumerate(studies.labels)}
        for name, group in self.groups.items():
            rows += [
                ForestRow(name, kind="heading"),
                *(items[places.pop(x)] for x in group.studies.labels),
            ]
            rows.append(replace(self._summary("Subgroup", group), kind="subtotal"))
        if self.groups and places:
            rows += [ForestRow("No subgroup", kind="heading"), *(items[i] for i in places.values())]
        own = f"each study's own proportions, with exact {percent} confidence intervals (CI)."
        true = f"true values, given all the studies, with {percent} credible intervals (CrI)."
        caption = {
            "observed": f"Squares are {own}",
            "shrunken": f"Squares are each study's {true}",
            "both": f"Hollow marks are {own} Squares are its {true}",
        }[shown] + " A square's area follows the number of people."
        choices = ["observed"]
        if isinstance(self.found, Bivariate):
            choices += ["shrunken", "both"]
            new = posterior_row("New study", self.found.marginals, self.level, "_new_study")
            rows += [self._summary("Summary", self.found), replace(new, kind="prediction")]
            caption += (
                " A diamond is the typical study, and a bar the true value in a new one (medians "
                f"with {percent} credible intervals)."
            )
        estimate = f"({percent} interval)" if shown == "observed" else f"Shrunken ({percent} CrI)"
        of_test = f" of {studies.outcome}" if studies.outcome else ""
        title = f"Sensitivity and specificity{of_test} in each study"
        return replace(
            paired_forest(rows, "forest", title, caption, estimate, f"Observed ({percent} CI)"),
            label_heading="Study",
            columns=studies.headings,
            footnote=LEGEND,
            studies=StudyDetails(studies.further_columns, "", choices, self.showing),
        )

    def _items(self, studies: DiagnosticStudies, shown: str) -> list[ForestRow]:
        own = studies.exact_intervals(self.level)
        squares = own if shown == "observed" or self.shrunken is None else self.shrunken
        hollow = own if shown == "both" else np.full_like(own, np.nan)
        firsts, seconds = (
            [
                ForestRow(label, estimate, observed, weight=n)
                for label, estimate, observed, n in zip(
                    studies.labels, *map(intervals_in, intervals), tested.tolist(), strict=True
                )
            ]
            for *intervals, tested in zip(squares, hollow, studies.tested, strict=True)
        )
        return [
            replace(first, cells=studies.table_cells(i), study=i, second=second)
            for i, (first, second) in enumerate(zip(firsts, seconds, strict=True))
        ]

    def _summary(self, label: str, found: Accuracy) -> ForestRow:
        return replace(posterior_row(label, found.marginals, self.level), kind="summary")
