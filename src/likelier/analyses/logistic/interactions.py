"""Two predictors together, as Knol and VanderWeele (2012) ask for them to be reported.

Every combination is set against one reference, each predictor's effect is given within each level
of the other, and the interaction is measured on the multiplicative and the additive scale. The
additive measures are Rothman's: the relative excess risk due to interaction (RERI) and the
proportion attributable to it. They are defined on risks. Odds ratios stand in only where the design
gives no risks, since with a common outcome they can show an excess where there is none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from likelier.analyses.logistic.crude import (
    NOT_ESTIMABLE,
    REFERENCE,
    Ratio,
    odds_ratio_of,
    outcome_headings,
    ratio_text,
    ratio_values,
)
from likelier.analyses.logistic.parameters import UNBOUNDED, RegressionParameters
from likelier.analyses.logistic.reference_grid import Profile
from likelier.core.arrays import Floats
from likelier.core.errors import LimitError, OptionError
from likelier.core.spelling import mention
from likelier.inference.likelihood import MAX_EXPONENT
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

# Combinations in all: about two pages, and each may need a risk averaged over every subject.
MOST_CELLS = 100

Cell = tuple[int, int]


@dataclass(frozen=True)
class JointEffects:
    """Cell (i, j) has the i-th profile of one predictor and the j-th of the other; 0 is the
    reference. Any further predictors that they interact with are `held` at typical values."""

    reported: RegressionParameters
    names: tuple[str, str]
    sides: tuple[Sequence[Profile], Sequence[Profile]]
    held: Profile

    @classmethod
    def all_in(cls, reported: RegressionParameters) -> list["JointEffects"]:
        ratios, grid = reported.ratios, reported.ratios.grid
        terms = ([grid.reads([part]) for part in grid.parts(first)] for first in grid.firsts)
        products = (frozenset().union(*term) for term in terms if len(term) > 1)
        found = []
        for names in dict.fromkeys(names for names in products if len(names) == 2):
            first, second = grid.in_order(names)
            others = {x for name in names for x in ratios.partners(frozenset([name]))} - names
            sides = cls._side(reported, first), cls._side(reported, second)
            if min(map(len, sides)) > 1:
                held = grid.typical(grid.in_order(others))
                found.append(cls(reported, (first, second), sides, held))
        return found

    @staticmethod
    def _side(reported: RegressionParameters, name: str) -> list[Profile]:
        """The levels with the reference first, or a number's lower and upper quartile."""
        profiles = list(reported.ratios.grid.profiles(name))
        if categories := reported.ratios.grid.categories(name):
            return [profiles.pop(categories.reference), *profiles]
        return [profiles[0], *profiles[1:][-1:]]

    @property
    def cells(self) -> list[Cell]:
        return list(product(range(len(self.sides[0])), range(len(self.sides[1]))))

    def profile(self, cell: Cell) -> Profile:
        return self.sides[0][cell[0]] | self.sides[1][cell[1]]

    def _weights(self, cell: Cell, against: Cell = (0, 0)) -> Floats | None:
        own, other = (self.profile(each) | self.held for each in (cell, against))
        return self.reported.ratios.grid.contrast(own, other)

    def odds_ratios(self, cell: Cell) -> list[Ratio]:
        """Against the one reference; then each predictor's, at this level of the other."""
        return [
            REFERENCE if cell == other else odds_ratio_of(self.reported, self._weights(cell, other))
            for other in ((0, 0), (0, cell[1]), (cell[0], 0))
        ]

    @cached_property
    def risks(self) -> dict[Cell, Floats]:
        """For each draw, the mean risk if every subject were in the cell; none without a design
        that gives risks."""
        reported, risks = self.reported, {}
        if (population := reported.population) is None:
            return {}
        for cell in self.cells:
            if self._weights(cell, cell) is not None:
                everyone = reported.ratios.grid.everyone(self.profile(cell) | self.held)
                rows = reported.regression.encoding.rows(everyone, population.shift)
                risks[cell] = reported.estimate.sample.average_risk(rows, population.weights)
        return risks

    @cached_property
    def measures(self) -> dict[Cell, dict[str, Parameter]]:
        """Of each cell that has neither reference; empty where the data cannot give them."""
        return {cell: self._measures(cell) for cell in self.cells if all(cell)}

    def _measures(self, cell: Cell) -> dict[str, Parameter]:
        reported, corners = self.reported, (cell, (cell[0], 0), (0, cell[1]))
        gaps = [gap for corner in corners if (gap := self._weights(corner)) is not None]
        if len(gaps) < len(corners):
            return {}
        if self.risks:
            base = np.maximum(self.risks[0, 0], 1e-300)
            both, first, second = (self.risks[corner] / base for corner in corners)
        else:
            logs = np.array(gaps) @ reported.values
            both, first, second = np.exp(logs.clip(-MAX_EXPONENT / 2, MAX_EXPONENT / 2))
        excess, subject = both - first - second + 1, self.profile(cell) | self.held
        measures = {
            "reri": Parameter(reported.marginal(excess), f"RERI of {subject}", null=0.0),
            "attributable_proportion": Parameter(
                reported.marginal(excess / both), f"Attributable proportion of {subject}", null=0.0
            ),
        }
        for each in measures.values():  # differences of ratios: the far tails would set these
            each.marginal.moments = UNBOUNDED
        if self.risks:
            marginal = reported.marginal(excess * base, bounds=(-2, 2))
            label = f"Interaction contrast of {subject}"
            measures["interaction_contrast"] = Parameter(marginal, label, "difference", 0.0)
        ratio = odds_ratio_of(reported, gaps[0] - gaps[1] - gaps[2])
        if isinstance(ratio, Parameter):
            label = f"Ratio of odds ratios of {subject}"
            measures["ratio_of_odds_ratios"] = replace(ratio, label=label)
        return measures

    def parameters(self) -> Iterator[tuple[str, Parameter]]:
        for cell, measures in self.measures.items():
            for name, parameter in measures.items():
                yield f"{name}[{self.profile(cell)}]", parameter

    def _counts(self, cell: Cell) -> tuple[float, float] | None:
        """None at a value of a number, which is no group of subjects."""
        grid, profile = self.reported.ratios.grid, self.profile(cell) | self.held
        data = self.reported.regression.observations
        return None if profile.numbers else data.counts(grid.members(profile))

    def _risk(self, cell: Cell) -> Ratio:
        if cell not in self.risks:
            return NOT_ESTIMABLE
        return Parameter(self.reported.marginal(self.risks[cell], bounds=(0, 1)), "", "risk")

    @property
    def _title(self) -> str:
        return " and ".join(self.names) + (f", where {self.held}" if self.held.words else "")

    def joint_table(self, level: float) -> Table:
        is_counted = self._counts((0, 0)) is not None
        rows = [
            (
                str(self.profile(cell)),
                *["{:,.0f}/{:,.0f}".format(*self._counts(cell) or (0, 0))] * is_counted,
                *[ratio_text(self._risk(cell), level)] * bool(self.risks),
                *(ratio_text(ratio, level) for ratio in self.odds_ratios(cell)),
            )
            for cell in self.cells
        ]
        first, second = self.names
        columns = (
            "",
            *["/\n".join(outcome_headings(self.reported))] * is_counted,
            *["Standardised risk"] * bool(self.risks),
            "Odds ratio against\none reference",
            f"Odds ratio of {first}\nwithin {second}",
            f"Odds ratio of {second}\nwithin {first}",
        )
        footnote = f"Medians with {format_level(level)} credible intervals, from the whole model."
        if self.profile((0, 0)).numbers:
            footnote += " A number is taken at its lower and upper quartile."
        return Table(columns, rows, f"Joint effects of {self._title}", footnote=footnote)

    def interaction_table(self, level: float) -> Table:
        headings = {
            "ratio_of_odds_ratios": "Ratio of\nodds ratios",
            "reri": "RERI",
            "attributable_proportion": "Attributable\nproportion",
            **(
                {"interaction_contrast": "Difference of risk\ndifferences (points)"}
                if self.risks
                else {}
            ),
        }
        rows = [
            (
                str(self.profile(cell)),
                *(ratio_text(found.get(name, NOT_ESTIMABLE), level) for name in headings),
                found["reri"].tail_text(above=True) if found else "",
            )
            for cell, found in self.measures.items()
        ]
        footnote = (
            f"Against {self.profile((0, 0))}. A ratio of 1 means that the odds ratios multiply. "
            "RERI is the relative excess risk due to interaction: 0 means that the two effects on "
            "risk add, and more that together they exceed their sum. The attributable proportion "
            "is that excess as a share of the risk with both."
        )
        if not self.risks:
            footnote += (
                " Odds ratios stand in for risk ratios here, which needs a rare outcome or "
                "controls sampled from those at risk."
            )
        if self._has_protective():
            footnote += (
                " One of the two lowers the odds on its own. RERI and the proportion are usually "
                "quoted against the levels with the lowest risk, which C(x, ref=...) sets."
            )
        columns = ("", *headings.values(), "P(RERI > 0)")
        return Table(columns, rows, f"Interaction of {self._title}", footnote=footnote)

    def _has_protective(self) -> bool:
        alone = (self.odds_ratios(cell)[0] for cell in self.cells if not all(cell))
        return any(ratio.marginal.median < 1 for ratio in alone if not isinstance(ratio, str))

    def to_dict(self, level: float) -> dict[str, Any]:
        cells = []
        for cell in self.cells:
            ratios = ("odds_ratio", "odds_ratio_of_first", "odds_ratio_of_second")
            found: dict[str, Ratio] = dict(zip(ratios, self.odds_ratios(cell), strict=True))
            found |= {"risk": self._risk(cell), **self.measures.get(cell, {})}
            cells.append(
                {"levels": self.profile(cell).words}
                | dict(
                    zip(("events", "non_events"), self._counts(cell) or (None, None), strict=True)
                )
                | {name: ratio_values(each, level) for name, each in found.items()}
            )
        return {
            "predictors": self.names,
            "where": str(self.held) or None,
            "additive_from": "risks" if self.risks else "odds ratios",
            "cells": cells,
        }


def fit_on_a_page(pairs: Sequence[JointEffects]) -> bool:
    return 0 < sum(len(pair.sides[0]) * len(pair.sides[1]) for pair in pairs) <= MOST_CELLS


def require_interactions(pairs: Sequence[JointEffects]) -> None:
    option = mention("interactions", True)
    if not pairs:
        raise OptionError(f"{option} needs two predictors that interact, as in alcohol*smoking.")
    if not fit_on_a_page(pairs):
        raise LimitError(
            f"{option} takes at most {MOST_CELLS} combinations of levels in all. Join some levels "
            "by giving them one label, as in C(x, labels=c('low', 'low', 'high'))."
        )


def interactions_section(pairs: Sequence[JointEffects], level: float) -> Section:
    basis = "risks standardised over the subjects" if pairs[0].risks else "odds ratios"
    return Section(
        title="Interactions",
        content=[
            x for pair in pairs for x in (pair.joint_table(level), pair.interaction_table(level))
        ],
        values={"interactions": [pair.to_dict(level) for pair in pairs]},
        methods="Interactions are reported on the multiplicative and the additive scale (Knol and "
        f"VanderWeele 2012). The relative excess risk due to interaction was found from {basis} "
        "in each posterior draw.",
    )
