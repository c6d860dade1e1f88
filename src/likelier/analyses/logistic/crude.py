"""The usual table: each level's subjects, and its odds ratio alone and adjusted (STROBE 16a)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.analyses.logistic.estimation import estimate
from likelier.analyses.logistic.odds_ratios import MOST_SIMPLE_EFFECTS, OddsRatio, OddsRatioCurve
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.reference_grid import (
    QUARTILES,
    Categories,
    Profile,
    crossed,
    plain_name,
)
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.transforms import EXP
from likelier.core.words import listed
from likelier.data.cells import text_of
from likelier.data.formula.transforms import quantiles
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

REFERENCE, NOT_ESTIMABLE = "1 (reference)", "not estimable"
SPREAD, PER_UNIT = "median (quartiles)", "per unit"
# Spaces that a page, a document and a spreadsheet all keep.
INDENT = 2 * "\N{NO-BREAK SPACE}"

Ratio = Parameter | str
"""An odds ratio, or the words that stand in its place."""


def crude_fits(
    adjusted: RegressionParameters, priors: Priors, settings: EstimationOptions
) -> list[RegressionParameters]:
    """On the same rows and under the same priors, with no other predictor and no group effects.

    Predictors that interact stay together, so that each crude odds ratio holds where its adjusted
    one does.
    """
    regression = adjusted.regression.without_groups()
    fixed = regression.fixed
    if not (fixed.has_intercept or regression.matched):
        raise OptionError(f"{mention('crude', True)} needs a formula with an intercept.")
    settings = settings if settings.approximate else settings.replace(method="auto")
    models = (
        regression.of_columns(np.r_[0, columns] if fixed.has_intercept else columns)
        for columns in adjusted.ratios.separable
    )
    return [RegressionParameters(alone, estimate(alone, priors, settings)) for alone in models]


def crude_odds_ratios(fits: Sequence[RegressionParameters]) -> dict[str, Parameter]:
    return {name: ratio for fit in fits for name, ratio in fit.odds_ratios.items()}


def odds_ratio_of(fit: RegressionParameters, weights: Floats | None) -> Ratio:
    """From weights on its coefficients, in the data's units; None if the data cannot give it."""
    if weights is None or not weights.any():
        return NOT_ESTIMABLE
    return Parameter(
        fit.contrast(weights / fit.regression.fixed.scales).transform(EXP), "", "ratio", 1.0
    )


def ratio_text(ratio: Ratio, level: float) -> str:
    return ratio if isinstance(ratio, str) else ratio.text(level)


def ratio_values(ratio: Ratio, level: float) -> dict[str, Any] | None:
    return None if isinstance(ratio, str) else ratio.summary(level)


@dataclass(frozen=True)
class LevelRow:
    """`counts` are of those with the event and without; `quartiles` are a number's among each."""

    predictor: str
    level: str
    where: str = ""
    counts: tuple[float, float] | None = None
    totals: tuple[float, float] = (0, 0)
    quartiles: Sequence[Floats] = ()
    crude: Ratio = ""
    adjusted: Ratio = ""
    words: str = ""
    """The predictor for a reader, if that is not its name."""

    def subjects(self, by_outcome: bool) -> list[str]:
        if self.counts is None:
            spreads = [
                "" if np.isnan(median) else f"{_short(median)} ({_short(low)} to {_short(high)})"
                for low, median, high in self.quartiles
            ]
            return spreads or ["", ""]
        # Risks mean nothing where subjects were chosen by outcome, so shares are then of a column.
        wholes = self.totals if by_outcome else [sum(self.counts)] * 2
        return [
            f"{count:,.0f} ({count / whole:.1%})" if whole else "0"
            for count, whole in zip(self.counts, wholes, strict=True)
        ]

    def to_dict(self, level: float) -> dict[str, Any]:
        entry: dict[str, Any] = {"predictor": self.predictor, "level": self.level}
        entry |= {"where": self.where or None, "is_reference": self.adjusted == REFERENCE}
        entry |= zip(("events", "non_events"), self.counts or (None, None), strict=True)
        entry |= zip(("quartiles_events", "quartiles_non_events"), self.quartiles, strict=False)
        return entry | {x: ratio_values(getattr(self, x), level) for x in ("crude", "adjusted")}


def _short(value: float) -> str:
    return text_of(float(f"{value:.4g}"))


@dataclass(frozen=True)
class LevelTable:
    """The rows of each predictor, in the order of the formula."""

    adjusted: RegressionParameters
    alone: Sequence[RegressionParameters]

    def rows(self) -> Iterator[LevelRow]:
        ratios, crude = self.adjusted.ratios, crude_odds_ratios(self.alone)
        grid, shown = ratios.grid, set()
        for name in grid.in_order(x for piece in grid.pieces for x in grid.names_in(piece)):
            if categories := grid.categories(name):
                yield from self._of_categories(name, categories)
                continue
            own = [x for x in ratios.listed if name in x.of_predictors and not x.of_ratios]
            for subject in dict.fromkeys(x.subject for x in own if x.subject not in shown):
                shown.add(subject)
                yield from self._of_slope([x for x in own if x.subject == subject], crude)
            for curve in ratios.curves:
                if name == grid.in_order(curve.reads)[0]:
                    yield from self._of_curve(curve, crude)

    def _of_categories(self, name: str, own: Categories) -> Iterator[LevelRow]:
        """In an interaction, once for each stratum of the predictors that it interacts with."""
        ratios = self.adjusted.ratios
        grid, others = ratios.grid, ratios.partners(frozenset([name]))
        strata = crossed(list(map(grid.profiles, others)), MOST_SIMPLE_EFFECTS)
        strata = strata or [grid.typical(others)]
        if at_numbers := bool(strata[0].numbers):  # which are no groups of subjects to count
            yield from self._counted(name, own, Profile())
        for stratum in strata:
            for k, row in enumerate(self._counted(name, own, stratum)):
                pair: tuple[Ratio, Ratio] = REFERENCE, REFERENCE
                if k != own.reference:
                    pair = self._pair(*(stratum | own.profiles[i] for i in (k, own.reference)))
                counts = None if at_numbers else row.counts
                yield replace(row, counts=counts, crude=pair[0], adjusted=pair[1])

    def _counted(self, name: str, own: Categories, stratum: Profile) -> Iterator[LevelRow]:
        data, grid = self.adjusted.regression.observations, self.adjusted.ratios.grid
        totals = data.counts(grid.members(stratum))
        for label, profile in zip(own.labels, own.profiles, strict=True):
            counts = data.counts(grid.members(stratum | profile))
            yield LevelRow(name, label, str(stratum), counts, totals)

    def _pair(self, profile: Profile, reference: Profile) -> tuple[Ratio, Ratio]:
        weights = self.adjusted.ratios.grid.contrast(profile, reference)
        if weights is None or not weights.any():
            return NOT_ESTIMABLE, NOT_ESTIMABLE
        names = self.adjusted.regression.fixed.names
        used = names[np.flatnonzero(weights)[0]]
        alone = next(fit for fit in self.alone if used in fit.regression.fixed.names)
        own = weights[np.isin(names, alone.regression.fixed.names)]
        return odds_ratio_of(alone, own), odds_ratio_of(self.adjusted, weights)

    def _of_slope(self, own: list[OddsRatio], crude: dict[str, Parameter]) -> Iterator[LevelRow]:
        """A column's one odds ratio or, in an interaction, that of each stratum."""
        grid, subject = self.adjusted.ratios.grid, own[0].subject
        piece = next((x for x in grid.pieces if x.text == subject and not grid.is_step(x)), None)
        name = plain_name(piece) if piece else own[0].words
        spread = [] if piece is None else self._quartiles(grid.fitted.evaluator.numbers(piece))
        if spread and own[0].where:
            yield LevelRow(subject, SPREAD, quartiles=spread, words=name)
        for ratio in [x for x in own if not x.extrapolated] or own:
            yield LevelRow(
                subject,
                PER_UNIT if spread else "",
                ratio.where,
                quartiles=[] if ratio.where else spread,
                crude=crude[ratio.name],
                adjusted=self.adjusted.odds_ratios[ratio.name],
                words=name,
            )

    def _of_curve(self, curve: OddsRatioCurve, crude: dict[str, Parameter]) -> Iterator[LevelRow]:
        name, where = curve.predictor, str(curve.profile)
        spread = self._quartiles(curve.values, curve.grid.members(curve.profile))
        yield LevelRow(name, SPREAD, where, quartiles=spread)
        for value in sorted({*curve.points, curve.reference}):
            pair: tuple[Ratio, Ratio] = REFERENCE, REFERENCE
            if point := curve.points.get(value):
                pair = crude[point.name], self.adjusted.odds_ratios[point.name]
            yield LevelRow(name, f"at {text_of(value)}", where, crude=pair[0], adjusted=pair[1])

    def _quartiles(self, values: Floats, rows: Bools | bool = True) -> list[Floats]:
        data = self.adjusted.regression.observations
        return [
            quantiles(values, side, QUARTILES) if side.any() else np.full(3, np.nan)
            for side in (data.cases * rows, (data.subjects - data.cases) * rows)
        ]


def outcome_headings(reported: RegressionParameters) -> tuple[str, str]:
    return ("Cases", "Controls") if reported.is_case_control else ("Event", "No event")


def crude_section(
    alone: Sequence[RegressionParameters], adjusted: RegressionParameters, level: float
) -> Section:
    rows, previous = list(LevelTable(adjusted, alone).rows()), ""
    cells: list[tuple[str, ...]] = []
    for row in rows:
        where = f", where {row.where}" if row.where else ""
        name = row.words or row.predictor
        heading, label = name + where, INDENT + row.level
        if row.counts is None and row.level in ("", PER_UNIT):
            heading = label = f"{name} {row.level}".strip() + where
        elif heading != previous:
            cells.append((heading, "", "", "", ""))
        ratios = (ratio_text(ratio, level) for ratio in (row.crude, row.adjusted))
        cells.append((label, *row.subjects(adjusted.is_case_control), *ratios))
        previous = heading
    data, interval = adjusted.regression.observations, f"({format_level(level)} CrI)"
    totals = zip(outcome_headings(adjusted), data.counts(), strict=True)
    columns = (
        *("", *(f"{heading}\n(n = {total:,.0f})" for heading, total in totals)),
        *(f"{kind} odds ratio\n{interval}" for kind in ("Crude", "Adjusted")),
    )
    crude = {name: ratio.summary(level) for name, ratio in crude_odds_ratios(alone).items()}
    but = " (or with those that it interacts with)" * any(row.where for row in rows)
    return Section(
        title="Crude and adjusted odds ratios",
        content=[Table(columns, cells, footnote=_footnote(rows, adjusted))],
        values={"crude": crude, "levels": [row.to_dict(level) for row in rows]},
        methods=f"Each crude odds ratio is from a model of its predictor alone{but}, on the "
        "same rows.",
    )


def _footnote(rows: Sequence[LevelRow], adjusted: RegressionParameters) -> str:
    regression, sentences = adjusted.regression, []
    if any(row.counts for row in rows):
        whole = "cases and of controls" if adjusted.is_case_control else "each row"
        sentences.append(f"Counts, with percentages of {whole}.")
    if any(row.quartiles for row in rows):
        sentences.append("A number has its median (quartiles).")
    formula = regression.encoding.formula
    terms = [" × ".join(plain_name(x) for x, _ in c.parts) for c in adjusted.ratios.grid.firsts]
    terms += [f"the groups by {g.name}" for g in regression.encoding.groupings]
    sentences.append(f"Adjusted odds ratios are from one model with {listed(terms)}.")
    if formula.offsets:
        sentences.append("Both columns keep the offset.")
    if regression.matched:
        sentences.append(
            f"Both columns are conditional on the matched sets ({regression.matched})."
        )
    if any(row.adjusted == NOT_ESTIMABLE for row in rows):
        sentences.append(
            f"{NOT_ESTIMABLE.capitalize()}: a level has no subjects, or the data cannot tell its "
            "effect from others."
        )
    return " ".join([*sentences, "CrI, credible interval."])


def reversal_notes(
    crude: dict[str, Parameter], adjusted: RegressionParameters, level: float
) -> list[Note]:
    notes = []
    effects = (x for x in adjusted.ratios.listed if not (x.extrapolated or x.of_ratios))
    for name in [ratio.name for ratio in effects]:
        before, after = crude[name], adjusted.odds_ratios[name]
        leans = [np.exp(ratio.marginal.log_sides(1.0)[1]) - 0.5 for ratio in (before, after)]
        # Within a few points of even, Monte Carlo error alone could change the side.
        if leans[0] * leans[1] < 0 and min(map(abs, leans)) > 0.02:
            message = (
                f"Adjustment reverses the odds ratio of {after.label}, from {before.text(level)} "
                f"to {after.text(level)} (Simpson's paradox). Which of them answers your question "
                "depends on whether the other terms are confounders."
            )
            notes.append(Note("adjustment-reverses", message))
    return notes
