"""Made-up subjects, for asking what the model predicts when only chosen predictors change."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from operator import or_

import numpy as np

from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.data.cells import text_of
from likelier.data.column import Column
from likelier.data.formula.design import DesignEncoder
from likelier.data.formula.transforms import BASES, quantiles
from likelier.data.table import DataTable

QUARTILES = np.array([0.25, 0.5, 0.75])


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


@dataclass(frozen=True)
class ReferenceGrid:
    """Profiles of a regression's predictors, and the rows of its design matrix that they make."""

    regression: Regression
    _categorical: dict[str, bool] = field(default_factory=dict)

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

    def profiles(self, name: str) -> list[Profile]:
        """Each level of a predictor, or the quartiles of a number."""
        data = self.regression.observations
        if not self.is_categorical(name):
            values = round_quantiles(data.table.numbers(name), data.subjects, QUARTILES)
            return [at_number(name, value) for value in np.unique(values).tolist()]
        factor = data.table.factor(name)
        firsts = np.unique(factor.codes, return_index=True)[1].tolist()
        return [
            Profile({name: row}, {}, (f"{name} = {factor.levels[factor.codes[row]]}",))
            for row in firsts
        ]

    def typical(self, names: Iterable[str]) -> Profile:
        """Each predictor at its commonest level, or its median."""
        data, found = self.regression.observations, Profile()
        for name in map(data.table.find, names):
            if self.is_categorical(name):
                counts = np.bincount(data.table.factor(name).codes, data.subjects)
                found |= self.profiles(name)[counts[counts > 0].argmax()]
            else:
                median = round_quantiles(data.table.numbers(name), data.subjects, QUARTILES)[1]
                found |= at_number(name, float(median))
        return found

    def occurs(self, profile: Profile) -> bool:
        """Whether any subject has all the levels of a profile together."""
        table = self.regression.observations.table
        codes = {
            name: table.factor(name).codes for name in profile.rows if self.is_categorical(name)
        }
        alike = [codes[name] == codes[name][profile.rows[name]] for name in codes]
        return not alike or bool(np.all(alike, axis=0).any())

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
