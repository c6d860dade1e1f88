"""Made-up subjects, for asking what the model predicts when only chosen predictors change."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from operator import or_

import numpy as np

from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Bools, Floats, Ints
from likelier.data.cells import text_of
from likelier.data.column import Column
from likelier.data.formula.arguments import argument_of
from likelier.data.formula.design import DesignColumn, DesignEncoder
from likelier.data.formula.syntax import Expression
from likelier.data.formula.transforms import BASES, FACTORS, multiplicands, quantiles
from likelier.data.levels import Factor
from likelier.data.table import DataTable

QUARTILES = np.array([0.25, 0.5, 0.75])

Names = frozenset[str]
Part = tuple[Expression, int | None]


@dataclass(frozen=True)
class Profile:
    """Values for some predictors: a level by a row that has it, and a number as it is."""

    rows: Mapping[str, int] = field(default_factory=dict)
    numbers: Mapping[str, float] = field(default_factory=dict)
    words: tuple[str, ...] = ()

    def __or__(self, other: "Profile") -> "Profile":
        rows, numbers = {**self.rows, **other.rows}, {**self.numbers, **other.numbers}
        return Profile(rows, numbers, self.words + other.words)

    def __str__(self) -> str:
        return " and ".join(self.words)


@dataclass(frozen=True, eq=False)
class Categories:
    """A predictor as the model divides it: subject i has `labels[codes[i]]`. Each has a profile."""

    codes: Ints
    labels: Sequence[str]
    profiles: Sequence[Profile]
    reference: int


@dataclass(frozen=True)
class ReferenceGrid:
    """Profiles of a regression's predictors, and the rows of its design matrix that they make."""

    regression: Regression
    _categorical: dict[str, bool] = field(default_factory=dict)
    _categories: dict[str, Categories | None] = field(default_factory=dict)

    def is_categorical(self, name: str) -> bool:
        """Whether the model knows only the values that the data hold."""
        if name not in self._categorical:
            self._categorical[name] = self._has_levels(name)
        return self._categorical[name]

    def _has_levels(self, name: str) -> bool:
        table = self.regression.observations.table
        as_factor = any(
            index is not None
            and not piece.calls(*BASES, "cut")
            and table.find(name) in map(table.find, piece.names())
            for column in self.regression.fixed.columns
            for piece, index in column.parts
        )
        return as_factor or not table.is_numeric(name) or len(np.unique(table.numbers(name))) <= 2

    def categories(self, name: str) -> Categories | None:
        """A predictor's levels in order, or the bands of a number that is only cut into bands."""
        if name not in self._categories:
            self._categories[name] = self._divided(name)
        return self._categories[name]

    def _divided(self, name: str) -> Categories | None:
        own = [piece for piece in self.pieces if name in self.names_in(piece)]
        is_alone = len(own) == 1 and len(self.names_in(own[0])) == 1
        value = self.fitted.value(own[0]) if is_alone else None
        if isinstance(value, Factor):
            factor, reference = self.fitted.evaluator.levels(own[0]), value.levels[0]
            words = [self.level(own[0], value.levels.index(label)) for label in factor.levels]
        elif self.is_categorical(name):
            factor = self.regression.observations.table.factor(name)
            reference, words = factor.levels[0], [f"{name} = {label}" for label in factor.levels]
        elif is_alone and self.is_step(own[0]):
            words = [self.level(own[0], 0), self.level(own[0], 1)]
            factor, reference = Factor(np.asarray(value, int), tuple(words), (), ""), words[0]
        else:
            return None
        seen, rows, codes = np.unique(factor.codes, return_index=True, return_inverse=True)
        labels = [factor.levels[code] for code in seen]
        profiles = [
            Profile({name: int(row)}, {}, (words[code],))
            for code, row in zip(seen, rows, strict=True)
        ]
        return Categories(codes, labels, profiles, labels.index(reference) if rows[1:].size else 0)

    def profiles(self, name: str) -> Sequence[Profile]:
        """Each category of a predictor, or the quartiles of a number."""
        if categories := self.categories(name):
            return categories.profiles
        data = self.regression.observations
        values = round_quantiles(data.table.numbers(name), data.subjects, QUARTILES)
        return [at_number(name, value) for value in np.unique(values).tolist()]

    def typical(self, names: Iterable[str]) -> Profile:
        """Each predictor at its commonest level, or its median."""
        data, found = self.regression.observations, Profile()
        for name in map(data.table.find, names):
            if self.is_categorical(name) and (own := self.categories(name)):
                found |= own.profiles[int(np.bincount(own.codes, data.subjects).argmax())]
            else:
                median = round_quantiles(data.table.numbers(name), data.subjects, QUARTILES)[1]
                found |= at_number(name, float(median))
        return found

    def members(self, profile: Profile) -> Bools:
        """The rows that are in all the categories of a profile, whatever its numbers are."""
        found = np.ones(len(self.regression.observations.table), bool)
        for name, row in profile.rows.items():
            if own := self.categories(name):
                found &= own.codes == own.codes[row]
        return found

    def everyone(self, profile: Profile) -> DesignEncoder:
        """The subjects as if all had this profile, and were otherwise as they are."""
        table = self.regression.observations.table
        for name, row in profile.rows.items():
            table = as_in_rows(table, name, table[name], np.full(len(table), row))
        given = {name: np.full(len(table), x) for name, x in profile.numbers.items()}
        return self.regression.encoding.encoder(table, given)

    def encoder(self, profiles: Sequence[Profile]) -> DesignEncoder:
        """A row for each profile. All of them set the same predictors; the rest do not vary."""
        table = self.regression.observations.table
        made = table.take(np.zeros(len(profiles), int))
        for name in profiles[0].rows:
            made = as_in_rows(made, name, table[name], np.array([p.rows[name] for p in profiles]))
        given = {x: np.array([p.numbers[x] for p in profiles]) for x in profiles[0].numbers}
        return self.regression.encoding.encoder(made, given)

    def gaps(self, profiles: Sequence[Profile], reference: Profile) -> Floats:
        """Weights on the coefficients that give each profile's log odds ratio to the reference."""
        x = self.encoder([reference, *profiles]).matrix(self.regression.fixed.columns)
        return x[1:] - x[0]

    def contrast(self, profile: Profile, reference: Profile) -> Floats | None:
        """The gap, unless either has no subjects or it needs a column that had to be left out."""
        absent = self.encoder([reference, profile]).matrix(self._left_out)
        if (absent[0] != absent[1]).any():
            return None
        is_seen = self.members(profile).any() and self.members(reference).any()
        return self.gaps([profile], reference)[0] if is_seen else None

    @cached_property
    def _left_out(self) -> list[DesignColumn]:
        terms, kept = self.regression.encoding.formula.terms, set(self.regression.fixed.names)
        terms = ((), *filter(None, terms)) if self.regression.matched else terms
        return [column for column in self.fitted.columns(terms) if column.name not in kept]

    def level(self, piece: Expression, index: int) -> str:
        """In words, as "race = 2"."""
        value = self.fitted.value(piece)
        if not isinstance(value, Factor):
            if piece.kind == "name":
                return f"{piece.text} = {index}"
            claim = piece.children[0] if piece.calls("I") else piece
            return f"{claim.text} is {'true' if index else 'false'}"
        x, verb = piece, "="
        while x.calls(*FACTORS, "cut"):
            x, verb = argument_of(x), "is" if x.calls("cut") else verb
        return f"{x.text} {verb} {value.levels[index]}"

    def in_words(self, parts: Sequence[Part], are_cells: bool = False) -> str:
        """What a product of parts compares, as "race: black (against white) × age".

        Where every level has a column, they `are_cells`, and none is a reference.
        """
        return " × ".join(self._compared(*part, are_cells) for part in parts)

    def _compared(self, piece: Expression, index: int | None, is_cell: bool) -> str:
        value = self.fitted.value(piece)
        if isinstance(value, Factor) and index is not None:
            against = f" (against {value.levels[0]})" if index and not is_cell else ""
            return f"{plain_name(piece)}: {value.levels[index]}{against}"
        inner = piece.children[0] if piece.calls("I") else piece
        if inner.kind == "operation" and inner.value == ("/",):
            x, step = inner.children
            if x.kind == "name" and step.kind == "constant":
                return f"{plain_name(x)} per {step.text}"
        return plain_name(piece)

    def is_step(self, piece: Expression) -> bool:
        value = self.fitted.value(piece)
        return isinstance(value, Factor) or bool(((value == 0) | (value == 1)).all())

    def parts(self, column: DesignColumn) -> list[Part]:
        """With I(a*b) and I(a & b) taken apart, since they are interactions too."""
        parts: list[Part] = []
        for part in column.parts:
            factors = [(each, None) for each in multiplicands(part[0]) if any(each.names())]
            parts += factors if len({self.reads([each]) for each in factors}) > 1 else [part]
        return parts

    def reads(self, parts: Iterable[Part]) -> Names:
        table = self.regression.observations.table
        return frozenset(table.find(name) for piece, _ in parts for name in piece.names())

    def names_in(self, piece: Expression) -> Names:
        return self.reads([(piece, None)])

    def in_order(self, names: Iterable[str]) -> list[str]:
        """In the order of the formula."""
        table, formula = self.regression.observations.table, self.regression.encoding.formula
        return sorted(set(names), key=[table.find(name) for name in formula.predictors()].index)

    @cached_property
    def references(self) -> str:
        """Each factor's reference level, as "race = white, stage = 1"."""
        regression, fitted = self.regression, self.fitted
        titles = {fitted.name_of((piece, None)): plain_name(piece) for piece in self.pieces}
        return ", ".join(f"{titles.get(x, x)} = {at}" for x, at in regression.references.items())

    @cached_property
    def firsts(self) -> list[DesignColumn]:
        """A column of each term."""
        return [self.regression.fixed.columns[js[0]] for js in self.regression.terms.values()]

    @cached_property
    def pieces(self) -> list[Expression]:
        return list(dict.fromkeys(piece for c in self.firsts for piece, _ in self.parts(c)))

    @cached_property
    def fitted(self) -> DesignEncoder:
        """Of the rows that were fitted."""
        return self.regression.encoding.encoder(self.regression.observations.table)


def plain_name(piece: Expression) -> str:
    """Without the calls that only say how it is coded: race for C(race, ref='white')."""
    while piece.calls(*FACTORS, "cut", "I"):
        piece = argument_of(piece)
    return piece.value if piece.kind == "name" else piece.text


def crossed(profiles: Sequence[Sequence[Profile]], most: int) -> list[Profile]:
    """Every combination of one from each list; none at all if there are more than `most`."""
    if math.prod(map(len, profiles)) > most:
        return []
    return [reduce(or_, each, Profile()) for each in product(*profiles)]


def at_number(name: str, value: float) -> Profile:
    return Profile({}, {name: value}, (f"{name} = {text_of(value)}",))


def round_quantiles(values: Floats, subjects: Floats, shares: Floats) -> Floats:
    """Quantiles to the fewest digits that tell them apart, as a table of them would be written."""
    low, high, *found = quantiles(values, subjects, np.r_[0.1, 0.9, shares])
    spread = high - low or np.ptp(values) or 1.0
    rounded = np.round(found, -math.floor(math.log10(spread / 5)))
    return np.clip(rounded, values.min(), values.max()) + 0.0


def as_in_rows(table: DataTable, name: str, column: Column, rows: Ints) -> DataTable:
    """The table with the values of `name` taken from these rows of a column instead."""
    return replace(table, columns={**table.columns, table.find(name): column.take(rows)})
