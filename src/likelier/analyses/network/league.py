"""Every treatment against every other. Each cell reads one way: the row against the column."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.analyses.network.posterior import Comparison, NetworkPosterior
from likelier.analyses.network.tables import as_overviews
from likelier.analyses.questions.effect import parameter_of
from likelier.core.measures import EFFECT
from likelier.results.charts import HeatMap
from likelier.results.numbers import format_interval, format_level, format_number
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

TITLE = "League table"
COLUMNS = 4  # in one table: as many as fit across a page or a terminal
MOST_BOTH_WAYS = 8  # treatments; with more, the tables give each pair once
MOST_DRAWN = 40


def league_section(found: NetworkPosterior) -> Section:
    league = _League(found, {each: _entry(found, each) for each in found.comparisons})
    tables = [table for part in found.parts for table in league.tables(part)]
    marks = found.marks_meaning(found.comparisons)
    tables[-1] = tables[-1].footnoted(marks)
    pairs = [(found.versus(each), league.text(each)) for each in found.comparisons]
    listing = Table(("Comparison", found.estimate_heading), pairs, footnote=marks)
    return Section(
        title=TITLE,
        content=[league.how_to_read(), *tables] if len(pairs) > 1 else [],
        charts=[league.chart()] if 2 < len(found.names) <= MOST_DRAWN else [],
        values={"league": list(league.entries.values())},
        overviews=as_overviews(listing, f"Every comparison: {found.measure.name}"),
    )


def _entry(found: NetworkPosterior, comparison: Comparison) -> dict[str, Any]:
    measure, level, linear = found.measure, found.level, found.linear(comparison)
    entry: dict[str, Any] = {
        "treatment": found.names[comparison[0]],
        "against": found.names[comparison[1]],
        "studies": int(found.geometry.links[comparison]),
        "prior_share": found.prior_shares[comparison],
        measure.linear_parameter: Parameter(linear, "", null=0.0).summary(level),
        measure.parameter: parameter_of(measure, found.natural(linear)).summary(level),
    }
    if found.model.has_spread:
        new = found.natural(found.linear(comparison, new_study=True)).estimate(level)
        names = ("lower", "median", "upper")
        entry[f"{measure.parameter}_new_study"] = dict(zip(names, new, strict=True))
    return entry


@dataclass(frozen=True)
class _League:
    found: NetworkPosterior
    entries: dict[Comparison, dict[str, Any]]

    def linear(self, comparison: Comparison) -> np.ndarray:
        """The lower limit, the median and the upper limit."""
        if comparison not in self.entries:
            return -self.linear(comparison[::-1])[::-1]
        summary = self.entries[comparison][self.found.measure.linear_parameter]
        return np.array([summary[name] for name in ("lower", "median", "upper")])

    def numbers(self, comparison: Comparison) -> list[float]:
        return self.found.measure.transform.forward(self.linear(comparison)).tolist()

    def text(self, comparison: Comparison) -> str:
        (lower, median, upper), unit = self.numbers(comparison), self.found.measure.unit
        interval = format_interval(lower, upper, unit)
        middle = format_number(median, unit, upper - lower)
        return f"{middle} ({interval}){self.found.mark(comparison)}"

    def how_to_read(self) -> str:
        found, measure = self.found, self.found.measure
        is_of_events = not found.wording.is_measurement and measure.key != EFFECT.key
        higher = "more events" if is_of_events else "higher values"
        meaning = f"has {higher}" if not found.sign else "is better"
        first = min(found.basic, key=found.mark)
        return (
            f"Each cell is the {measure.name} of its row's treatment against its column's, with "
            f"the {format_level(found.level)} credible interval. "
            f"{'Below' if found.sign < 0 else 'Above'} {measure.null:g}, the row's treatment "
            f"{meaning}. For example, {found.versus(first)} is {self.text(first)}."
        )

    def tables(self, part: list[int]) -> Iterator[Table]:
        names, is_square = self.found.names, len(part) <= MOST_BOTH_WAYS
        against = part if is_square else part[:-1]

        def cell(b: int, a: int) -> str:
            is_shown = (b, a) in self.entries or (is_square and a != b)
            return self.text((b, a)) if is_shown else "–" * is_square

        for block in np.array_split(against, math.ceil(len(against) / COLUMNS)):
            columns, start = block.tolist(), part.index(block[0])
            rows = [
                (names[b], *(cell(b, a) for a in columns))
                for b in (part if is_square else part[start + 1 :])
            ]
            title = f"{self.found.measure.label}, row against column" + ", continued" * bool(start)
            headings = ("Treatment", *(f"vs\n{names[a]}" for a in columns))
            yield Table(headings, rows, title, continues=bool(start))

    def chart(self) -> HeatMap:
        found, order = self.found, [each for part in self.found.parts for each in part]
        cells, medians = [[""] * len(order) for _ in order], np.zeros((len(order),) * 2)
        width = float(np.median([np.ptp(self.linear(each)) for each in self.entries]))
        width *= 1 if len(order) <= MOST_BOTH_WAYS else 5  # a digit fewer in smaller cells
        for pair in [*self.entries, *(each[::-1] for each in self.entries)]:
            row, column = map(order.index, pair)
            lower, median, upper = (self._brief(x, width) for x in self.numbers(pair))
            between = " to " if len(order) <= MOST_BOTH_WAYS else "\n"
            cells[row][column] = f"{median}{found.mark(pair)}\n{lower}{between}{upper}"
            ends = self.linear(pair)
            medians[row, column] = ends[1] * (ends[0] * ends[2] > 0)
        sides = (
            ("Row is better", "Column is better")
            if found.sign
            else ("Row is higher", "Column is higher")
        )
        level = format_level(found.level)
        return HeatMap(
            name="league",
            title=f"{found.measure.label} of each row's treatment against each column's",
            caption=f"Each cell has the posterior median, and then its {level} credible interval.",
            treatments=[found.names[each] for each in order],
            columns=[f"vs {found.names[each]}" for each in order],
            cells=cells,
            shades=(found.sign or 1)
            * np.sign(medians)
            * (0.15 + 0.85 * np.abs(medians) / (np.abs(medians).max() or 1)),
            sides=sides,
            footnote=f"Shaded where the {level} credible interval excludes {found.measure.null:g}, "
            "and darker for a larger effect. " + found.marks_meaning(self.entries),
        )

    def _brief(self, value: float, width: float) -> str:
        """In the same few digits throughout, as so small a cell needs."""
        unit = self.found.measure.unit
        if unit == "ratio" and 0.01 <= value < 1000:
            return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"
        return format_number(value, unit, width).replace("-", "−")
