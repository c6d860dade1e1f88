"""Which odds ratios a model has, and where each of them holds.

A coefficient is a log odds ratio only if its predictor enters the model alone. In an interaction
it is the effect at one value of the other predictors, so that is stated, and the simple effects at
other values are added. The columns of a spline or polynomial mean nothing one by one, so they give
way to a curve of odds ratios against a reference value.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likelier.analyses.logistic.reference_grid import (
    Names,
    Profile,
    ReferenceGrid,
    at_number,
    crossed,
    round_quantiles,
)
from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError, ModelError
from likelier.data.cells import text_of
from likelier.data.formula.arguments import (
    REPORTING,
    Arguments,
    argument_of,
    arguments_of,
    constant,
    constants,
)
from likelier.data.formula.design import DesignColumn
from likelier.data.formula.syntax import Expression, named
from likelier.data.formula.transforms import BASES
from likelier.data.levels import Factor

# Where a curve is tabulated: the middle 95% of the subjects, beyond which it is poorly known.
CURVE_QUANTILES = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
# As many as a reader can take in: simple effects of one term, curves in a figure, conditions.
MOST_SIMPLE_EFFECTS, MOST_CURVES, MOST_CONDITIONS = 12, 6, 3


@dataclass(frozen=True, eq=False)
class OddsRatio:
    """The exponential of `weights` times the coefficients or, without any, of that of `column`."""

    name: str
    subject: str
    words: str
    """The subject as a reader is told it: "race: black (against white)" for C(race)[black]."""
    of_predictors: Names
    """Those that are compared, without those that say where."""
    where: str = ""
    column: int = 0
    weights: Floats | None = None
    of_ratios: bool = False
    """Whether it is an interaction's ratio of two odds ratios."""
    extrapolated: bool = False

    def of(self, coefficients: Floats) -> Floats:
        """Its logarithm, from coefficients in the data's units, shaped (coefficient, draw)."""
        return coefficients[self.column] if self.weights is None else self.weights @ coefficients

    @property
    def title(self) -> str:
        return self._placed(self.words)

    @property
    def coefficient_title(self) -> str:
        """By the name that options and programs use."""
        return self._placed(self.subject)

    def _placed(self, what: str) -> str:
        return f"{what}, where {self.where}" if self.where else what

    @property
    def label(self) -> str:
        remarks = {"ratio of odds ratios": self.of_ratios, "beyond the data": self.extrapolated}
        said = "; ".join(remark for remark, holds in remarks.items() if holds)
        return f"{self.title} ({said})" if said else self.title


def _contrast(subject: str, words: str, of: Names, profile: Profile, weights: Floats) -> OddsRatio:
    name = f"odds_ratio[{subject} | {profile}]" if profile.words else f"odds_ratio[{subject}]"
    return OddsRatio(name, subject, words, of, str(profile), weights=weights)


@dataclass(frozen=True, eq=False)
class OddsRatioCurve:
    """The odds at each value of a predictor against those at `reference`, for one `profile`."""

    grid: ReferenceGrid
    predictor: str
    reads: Names
    values: Floats
    reference: float
    tabulated: Floats
    limits: tuple[float, float]
    profile: Profile
    at_median: bool = True
    """Otherwise the formula states the reference."""

    @property
    def title(self) -> str:
        where = f", where {self.profile}" if self.profile.words else ""
        return f"by {self.predictor}, against {text_of(self.reference)}{where}"

    def weights(self, values: Floats) -> Floats:
        reference, *profiles = (
            self.profile | at_number(self.predictor, x) for x in [self.reference, *values.tolist()]
        )
        return self.grid.gaps(profiles, reference)

    @cached_property
    def points(self) -> dict[float, OddsRatio]:
        """At each tabulated value but the reference."""
        values, points = self.tabulated[self.tabulated != self.reference], {}
        for value, weights in zip(values.tolist(), self.weights(values), strict=True):
            subject = f"{self.predictor} = {text_of(value)} vs {text_of(self.reference)}"
            if weights.any():
                points[value] = _contrast(subject, subject, self.reads, self.profile, weights)
        return points


@dataclass(frozen=True)
class OddsRatios:
    """The odds ratios of a regression. The data are read only for predictors in several places."""

    regression: Regression

    @cached_property
    def of_columns(self) -> dict[int, OddsRatio]:
        """Each coefficient that is the log of an odds ratio, or of a ratio of them."""
        return {
            j: self._of_column(j, column)
            for j, column in enumerate(self.regression.fixed.columns)
            if not (column.baseline or self._curved(column))
        }

    @cached_property
    def listed(self) -> list[OddsRatio]:
        """All but the points of curves, in the formula's order."""
        listed = []
        for columns in self.regression.terms.values():
            own = [self.of_columns[j] for j in columns if j in self.of_columns]
            listed += own + (self._simple_effects(columns) if own and own[0].where else [])
        return listed

    @cached_property
    def curves(self) -> list[OddsRatioCurve]:
        """One for each curved predictor and, in an interaction, for each profile of the others."""
        curves = []
        for predictor, (values, reads) in self._axes.items():
            others = self.partners(reads)
            profiles = crossed(list(map(self.grid.profiles, others)), MOST_CURVES) or [
                self.grid.typical(others)
            ]
            curves += [self._curve(predictor, values, reads, profile) for profile in profiles]
        return curves

    @cached_property
    def all(self) -> list[OddsRatio]:
        return self.listed + [point for curve in self.curves for point in curve.points.values()]

    @cached_property
    def separable(self) -> list[Ints]:
        """The columns of each predictor alone, or of those that interact, and so go together."""
        together: dict[Names, list[int]] = {}
        for first, columns in zip(self.grid.firsts, self.regression.terms.values(), strict=True):
            own = self.grid.reads(first.parts)
            joined = [names for names in together if names & own]
            earlier = [j for names in joined for j in together.pop(names)]
            together[own.union(*joined)] = sorted([*earlier, *columns.tolist()])
        return [np.array(columns) for columns in together.values()]

    def partners(self, own: Names) -> list[str]:
        """The predictors with which these interact."""
        return self.grid.in_order(x for names in self._terms if names > own for x in names - own)

    def _of_column(self, j: int, column: DesignColumn) -> OddsRatio:
        own, parts = self.grid.reads(column.parts), self.grid.parts(column)
        # As f in f/x, a factor says where the effect holds if the rest of its term has no effect.
        strata = [
            part
            for part in parts
            if len(parts) > 1
            and own - self.grid.reads([part]) not in self._terms
            and self.grid.is_step(part[0])
        ]
        compared = [part for part in parts if part not in strata]
        subject, where = column.name, []
        words = self.grid.in_words(column.parts, are_cells=not compared)
        if strata and compared:
            words = self.grid.in_words(compared)
            subject = ":".join(self.grid.fitted.name_of(part) for part in compared)
            where = [
                self.grid.level(piece, 1 if index is None else index) for piece, index in strata
            ]
        zeros = self._zeros(own)
        where += dict.fromkeys(self._zero(piece) for piece in zeros)
        where += (
            f"{piece.text} is held fixed" for names, piece in self._blends if own and names > own
        )
        if len(where) > MOST_CONDITIONS:
            where = [f"{len(where)} other terms are 0 or at their reference levels"]
        return OddsRatio(
            f"odds_ratio[{column.name}]",
            subject,
            words,
            self.grid.reads(compared or parts),
            " and ".join(where),
            column=j,
            of_ratios=len(compared) > 1,
            extrapolated=not all(map(self._reaches_zero, zeros)),
        )

    def _zeros(self, own: Names) -> list[Expression]:
        """The pieces that multiply these predictors in terms of higher order."""
        higher = (column for names, column in self._interactions if own and names > own)
        parts = (part for column in higher for part in self.grid.parts(column))
        return list(dict.fromkeys(part[0] for part in parts if not self.grid.reads([part]) & own))

    def _zero(self, piece: Expression) -> str:
        """In words, where all the columns of a piece are 0."""
        if self.grid.is_step(piece):
            return self.grid.level(piece, 0)
        if not piece.calls("center", "scale", *BASES):
            return f"({piece.text}) = 0" if piece.kind == "operation" else f"{piece.text} = 0"
        x = argument_of(piece)
        if piece.calls("ns", "bs"):
            return f"{x.text} = {text_of(float(self.grid.fitted.evaluator.numbers(x).min()))}"
        if not piece.calls("poly"):
            return f"{x.text} is at its mean"
        # Orthogonal polynomials are never 0 together, but each has a mean of 0.
        orthogonal = ("basis", piece.text) in self.regression.encoding.memory
        return f"{x.text} is averaged over" if orthogonal else f"{x.text} = 0"

    def _reaches_zero(self, piece: Expression) -> bool:
        value = self.grid.fitted.value(piece)
        return isinstance(value, Factor) or bool(value.min() <= 0 <= value.max())

    def _simple_effects(self, columns: Ints) -> list[OddsRatio]:
        """A main effect at each profile of the predictors that it interacts with."""
        fixed = self.regression.fixed.columns
        first = fixed[columns[0]]
        own, piece = self.grid.reads(first.parts), first.parts[0][0]
        others = self.partners(own)
        rivals = [
            each for each in self.grid.pieces if each != piece and self.grid.names_in(each) & own
        ]
        name = min(own)
        # Where the predictor enters in another form too, a step in this piece has no one effect.
        if len(own) > 1 or not others or (rivals and not self.grid.is_categorical(name)):
            return []
        x = self.grid.fitted.matrix([fixed[j] for j in columns])
        low, highs = int(x.sum(axis=1).argmin()), x.argmax(axis=0).tolist()
        effects = []
        for profile in crossed(
            list(map(self.grid.profiles, others)), MOST_SIMPLE_EFFECTS // len(columns)
        ):
            reference, *steps = (profile | Profile({name: row}) for row in (low, *highs))
            for j, step, gap in zip(columns, steps, self.grid.gaps(steps, reference), strict=True):
                # Otherwise it is the coefficient itself, which is listed already.
                if gap[j] and np.count_nonzero(gap) > 1:
                    words = self.of_columns[j].words
                    ratio = _contrast(fixed[j].name, words, own, profile, gap / gap[j])
                    observed = self.grid.members(step).any() and self.grid.members(reference).any()
                    effects.append(replace(ratio, extrapolated=not observed))
        return effects

    def _curve(
        self, predictor: str, values: Floats, reads: Names, profile: Profile
    ) -> OddsRatioCurve:
        subjects, distinct = self.regression.observations.subjects, np.unique(values)
        spots = round_quantiles(values, subjects, CURVE_QUANTILES)
        observed = distinct[np.abs(distinct[:, None] - spots).argmin(axis=0)]
        few, limits = len(distinct) <= len(spots), (float(distinct[0]), float(distinct[-1]))
        stated = self._reporting(predictor, limits)

        def through(spots: Floats) -> OddsRatioCurve:
            tabulated = distinct if few else np.unique(spots)
            if len(tabulated) < 3:  # nearly everyone has one value
                tabulated = distinct[np.linspace(0, len(distinct) - 1, len(spots)).astype(int)]
            if "at" in stated:
                tabulated = np.unique(constants(stated["at"]))
            at_median = "ref" not in stated
            reference = float(spots[len(spots) // 2]) if at_median else constant(stated["ref"])
            return OddsRatioCurve(
                self.grid,
                predictor,
                reads,
                values,
                reference,
                tabulated,
                limits,
                profile,
                at_median,
            )

        with suppress(DataError):  # a round value may be one that a piece lacks, as 0 is for 1/x
            if not few and (curve := through(spots)).points:
                return curve
        return through(observed)

    def _reporting(self, predictor: str, limits: tuple[float, float]) -> Arguments:
        """The reference and the values to tabulate, where the formula states them."""
        stated: Arguments = {}
        for piece in self._curved_pieces:
            is_own = piece.calls(*BASES) and self._axis(piece).text == predictor
            for name, node in arguments_of(piece).items() if is_own else ():
                if name not in REPORTING:
                    continue
                if stated.setdefault(name, node) != node:
                    raise ModelError(f"The curve in {predictor} has {name}= twice. Give it once.")
                if not all(limits[0] <= value <= limits[1] for value in constants(node)):
                    raise ModelError(
                        f"In {piece.text}, {name} must lie within the data, where {predictor} "
                        f"runs from {text_of(limits[0])} to {text_of(limits[1])}."
                    )
        return stated

    @cached_property
    def _axes(self) -> dict[str, tuple[Floats, Names]]:
        """What each curve is a curve in: its values, and the predictors that they come from."""
        axes = {self._axis(piece): self.grid.names_in(piece) for piece in self._curved_pieces}
        return {x.text: (self.grid.fitted.evaluator.numbers(x), reads) for x, reads in axes.items()}

    def _axis(self, piece: Expression) -> Expression:
        """What a piece is a function of: x for log(x), and w/h^2 for ns(w/h^2)."""
        if len(reads := self.grid.names_in(piece)) == 1:
            return named(min(reads))
        varying = [child for child in piece.children if any(child.names())]
        return self._axis(varying[0]) if len(varying) == 1 else piece

    @cached_property
    def _curved_pieces(self) -> list[Expression]:
        """Bases, and pieces such as x and I(x^2) that bend a predictor between them."""
        by_axis: dict[Expression, list[Expression]] = {}
        for piece in self.grid.pieces:
            by_axis.setdefault(self._axis(piece), []).append(piece)
        curved = {piece for piece in self.grid.pieces if piece.calls(*BASES)}
        for pieces in by_axis.values():
            if len(pieces) > 1:
                smooth = [piece for piece in pieces if not self.grid.is_step(piece)]
                if curved.intersection(smooth) or not self._are_one_line(smooth):
                    curved.update(smooth)
        return [piece for piece in self.grid.pieces if piece in curved]

    def _are_one_line(self, pieces: Sequence[Expression]) -> bool:
        """As x and center(x) are."""
        values = [self.grid.fitted.evaluator.numbers(piece) for piece in pieces]
        varying = [each for each in values if np.ptp(each)]
        return len(varying) < 2 or bool(np.abs(np.corrcoef(varying)).min() > 1 - 1e-12)

    def _curved(self, column: DesignColumn) -> bool:
        return any(piece in self._curved_pieces for piece, _ in self.grid.parts(column))

    @cached_property
    def _terms(self) -> set[Names]:
        return {self.grid.reads(column.parts) for column in self.grid.firsts}

    @cached_property
    def _interactions(self) -> list[tuple[Names, DesignColumn]]:
        return [
            (self.grid.reads(c.parts), c) for c in self.grid.firsts if len(self.grid.parts(c)) > 1
        ]

    @cached_property
    def _blends(self) -> list[tuple[Names, Expression]]:
        """Pieces such as I(weight/height^2), which join predictors in no way that comes apart."""
        pairs = ((self.grid.names_in(piece), piece) for piece in self.grid.pieces)
        return [(names, piece) for names, piece in pairs if len(names) > 1]

    @cached_property
    def grid(self) -> ReferenceGrid:
        return ReferenceGrid(self.regression)
