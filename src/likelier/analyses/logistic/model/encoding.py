"""How rows become standardised columns, remembered so that new rows get the same treatment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import LimitError, ModelError
from likelier.data.formula.bases import moments
from likelier.data.formula.design import Column, Encoder
from likelier.data.formula.syntax import Node
from likelier.data.formula.terms import Formula, GroupTerm, Term
from likelier.data.formula.transforms import Evaluator, codes_under
from likelier.data.levels import Factor
from likelier.data.table import Table
from likelier.inference.glm.draws import DesignRows, Membership

MAX_GROUP_EFFECTS = 8
# A column whose range is this small a share of its size differs only by rounding.
CONSTANT = 1e-13


@dataclass(frozen=True)
class Scaled:
    """Columns less their `means`, over their `scales`: the sample sd, or 1 for a 0/1 column."""

    columns: tuple[Column, ...]
    means: Floats
    scales: Floats

    @classmethod
    def learn(
        cls, columns: Sequence[Column], x: Floats, subjects: Floats, centred: bool
    ) -> tuple["Scaled", Bools]:
        """Also which columns are constant, and so say nothing beside an intercept."""
        means, scales = np.zeros(len(columns)), np.ones(len(columns))
        constant = np.zeros(len(columns), bool)
        for j, (column, values) in enumerate(zip(columns, x.T, strict=True)):
            low, high = values.min(), values.max()
            if high - low <= CONSTANT * max(-low, high):
                constant[j] = bool(column.parts) and (centred or high == 0)
                scales[j] = abs(high) or 1.0
                continue
            if not 1e-100 < high - low < 1e100:
                raise ModelError(f"{column.name} spans {high - low:.0e}. Give it in other units.")
            mean, sd = moments(values, subjects)
            indicator = (low, high) == (0, 1) and ((values == 0) | (values == 1)).all()
            means[j], scales[j] = mean if centred else 0.0, 1.0 if indicator else sd
        return cls(tuple(columns), means, scales), constant

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def has_intercept(self) -> bool:
        return bool(self.columns) and not self.columns[0].parts

    def of_columns(self, kept: Ints) -> "Scaled":
        return Scaled(tuple(self.columns[j] for j in kept), self.means[kept], self.scales[kept])

    def standardise(self, x: Floats) -> Floats:
        """In place, since the matrix may be most of the memory in use."""
        x -= self.means
        x /= self.scales
        return x

    def matrix(self, encoder: Encoder) -> Floats:
        return self.standardise(encoder.matrix(self.columns))

    @property
    def to_units(self) -> Floats:
        """The matrix that takes standardised coefficients to the data's own units."""
        matrix = np.diag(1 / self.scales)
        if self.has_intercept:
            matrix[0] -= self.means / self.scales
        return matrix


@dataclass(frozen=True)
class Grouping:
    """The groups of one `(effects | group)` term; a group's index is its place in `labels`."""

    name: str
    term: Term
    factors: tuple[Factor, ...]
    keys: Mapping[tuple[int, ...], int]
    effects: Scaled
    correlated: bool

    @classmethod
    def learn(cls, spec: GroupTerm, encoder: Encoder) -> "Grouping":
        name = ":".join(node.text for node in spec.group)
        factors = tuple(encoder.evaluator.levels(node) for node in spec.group)
        found = np.unique(np.column_stack([factor.codes for factor in factors]), axis=0)
        if len(found) < 2:
            raise ModelError(f"{name} has one level, and a group effect needs at least two.")
        columns = encoder.columns(spec.effects)
        if len(columns) > MAX_GROUP_EFFECTS:
            raise LimitError(
                f"{len(columns)} effects vary by {name}; the limit is {MAX_GROUP_EFFECTS} in one "
                "bracket. Let fewer vary."
            )
        x = encoder.matrix(columns)
        effects, _ = Scaled.learn(columns, x, encoder.evaluator.subjects, centred=False)
        keys = {tuple(key): index for index, key in enumerate(found.tolist())}
        return cls(name, spec.group, factors, keys, effects, spec.correlated)

    @property
    def labels(self) -> list[str]:
        return [
            ":".join(factor.levels[code] for factor, code in zip(self.factors, key, strict=True))
            for key in self.keys
        ]

    def codes(self, evaluator: Evaluator) -> Ints:
        """Each row's group; -1 for one that the fitted data did not hold, or that is not named."""
        if not all(name in evaluator.table for node in self.term for name in node.names()):
            return np.full(len(evaluator.table), -1)
        levels = [
            codes_under(known, evaluator.levels(node))
            for known, node in zip(self.factors, self.term, strict=True)
        ]
        return np.array(
            [self.keys.get(key, -1) for key in zip(*(x.tolist() for x in levels), strict=True)]
        )


@dataclass(frozen=True)
class Encoding:
    formula: Formula
    fixed: Scaled
    groupings: tuple[Grouping, ...]
    memory: dict[tuple[str, str], Any]

    def rows(self, table: Table, shift: float = 0.0) -> DesignRows:
        """Any rows with the columns that the formula reads; `shift` is added to their logits."""
        encoder = Encoder(Evaluator(table, np.ones(len(table)), self.memory))
        rows = self.around(self.fixed.matrix(encoder), encoder)
        return replace(rows, offset=rows.offset + shift)

    def around(self, x: Floats, encoder: Encoder) -> DesignRows:
        """The offset and groups that go with standardised columns."""
        memberships = tuple(
            Membership(
                g.codes(encoder.evaluator), g.effects.matrix(encoder), len(g.keys), g.correlated
            )
            for g in self.groupings
        )
        return DesignRows(x, _offset(self.formula.offsets, encoder.evaluator), memberships)


def _offset(nodes: Sequence[Node], evaluator: Evaluator) -> Floats:
    return sum((evaluator.numbers(node) for node in nodes), np.zeros(len(evaluator.table)))
