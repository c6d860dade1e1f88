"""From terms to a standardised design matrix, with treatment contrasts as in R."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import LimitError, ModelError
from likelier.data.formula.arguments import REPORTING
from likelier.data.formula.syntax import Expression
from likelier.data.formula.terms import MAX_COLUMNS, Formula, GroupTerm, Term
from likelier.data.formula.transforms import BASES, TermEvaluator, TermValue, codes_under, moments
from likelier.data.levels import Factor
from likelier.data.table import DataTable
from likelier.inference.glm.draws import DesignRows, Membership

INTERCEPT = "Intercept"
# 8 GB.
MAX_CELLS = 1_000_000_000

# Their correlations already number 28.
MAX_GROUP_EFFECTS = 8
# A column whose range is this small a share of its size differs only by rounding.
CONSTANT = 1e-13


@dataclass(frozen=True)
class DesignColumn:
    """A product of parts: each a piece of the formula, and which level or basis column of it.

    A `baseline` has a log odds for its coefficient, not a log odds ratio: it is the intercept, or
    a cell of the factors that stand in for one.
    """

    name: str
    term: str
    parts: tuple[tuple[Expression, int | None], ...]
    baseline: bool

    def reads(self) -> set[str]:
        return {name for node, _ in self.parts for name in node.names()}


class DesignEncoder:
    """Evaluates each piece of a formula once, and multiplies pieces into columns."""

    def __init__(self, evaluator: TermEvaluator) -> None:
        self.evaluator = evaluator
        self.values: dict[Expression, TermValue] = {}

    def value(self, node: Expression) -> TermValue:
        if node not in self.values:
            self.values[node] = self.evaluator.value(node)
        return self.values[node]

    def columns(self, terms: Sequence[Term]) -> list[DesignColumn]:
        columns: list[DesignColumn] = []
        spanned = {frozenset(term) for term in terms}
        for term in terms:
            choices = [self._indices(node, term, spanned) for node in term]
            self._check_size(len(columns) + math.prod(map(len, choices)), term)
            title = ":".join(map(_title, term)) or INTERCEPT
            # The cells of one factor or of several add up to an intercept.
            cells = all(isinstance(self.value(node), Factor) for node in term)
            baseline = not term or (cells and frozenset() not in spanned)
            for reverse in product(*reversed(choices)):
                parts = tuple(zip(term, reversed(reverse), strict=True))
                name = ":".join(map(self.name_of, parts)) or INTERCEPT
                columns.append(DesignColumn(name, title, parts, baseline))
            if cells:
                spanned.add(frozenset())
        names = [column.name for column in columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ModelError(
                f"Two columns of the model are both called {twice}. Drop or rename one."
            )
        return columns

    def matrix(self, columns: Sequence[DesignColumn]) -> Floats:
        x = np.ones((len(self.evaluator.table), len(columns)), order="F")
        for out, column in zip(x.T, columns, strict=True):
            for node, index in column.parts:
                value = self.value(node)
                if isinstance(value, Factor):
                    out *= value.codes == index
                else:
                    out *= value if index is None else value[:, index]
        return x

    def references(self, columns: Sequence[DesignColumn]) -> dict[str, str]:
        """The level that each factor's other levels are compared with."""
        used = {part for column in columns for part in column.parts}
        return {
            _title(node): value.levels[0]
            for node, value in self.values.items()
            if isinstance(value, Factor) and (node, 1) in used and (node, 0) not in used
        }

    def name_of(self, part: tuple[Expression, int | None]) -> str:
        node, index = part
        if index is None:
            return _title(node)
        value = self.value(node)
        return f"{_title(node)}[{value.levels[index] if isinstance(value, Factor) else index + 1}]"

    def _indices(
        self, node: Expression, term: Term, spanned: set[frozenset[Expression]]
    ) -> Sequence[int | None]:
        value = self.value(node)
        if isinstance(value, Factor):
            # The reference level gets a column only if the rest of the term is not in the model.
            has_reference = frozenset(term) - {node} in spanned and len(value.levels) > 1
            return range(int(has_reference), len(value.levels))
        return range(value.shape[1]) if value.ndim == 2 else [None]

    def _check_size(self, columns: int, term: Term) -> None:
        if columns > MAX_COLUMNS or columns * len(self.evaluator.table) > MAX_CELLS:
            name = ":".join(map(_title, term))
            raise LimitError(
                f"With {name} the model has {columns:,} columns; the limits are {MAX_COLUMNS:,} "
                f"columns and {MAX_CELLS:,} cells. If it names patients or sites, "
                f"leave it out or make it a group effect: (1|{name})."
            )


def _title(node: Expression) -> str:
    """A piece's name in results. The choice of reference level is reported on its own."""
    if node.calls(*BASES):
        kept = (c for c in node.children if c.kind != "keyword" or c.value not in REPORTING)
        return f"{node.value}({', '.join(child.text for child in kept)})"
    if node.calls("C", "factor", "relevel") and node.children[0].kind != "keyword":
        inner = _title(node.children[0])
        return inner if node.calls("relevel") else f"{node.value}({inner})"
    return f"cut({node.children[0].text})" if node.calls("cut") else node.text


@dataclass(frozen=True)
class ScaledColumns:
    """Columns less their `means`, over their `scales`: the sample sd, or 1 for a 0/1 column."""

    columns: tuple[DesignColumn, ...]
    means: Floats
    scales: Floats

    @classmethod
    def learn(
        cls, columns: Sequence[DesignColumn], x: Floats, subjects: Floats, centred: bool
    ) -> tuple["ScaledColumns", Bools]:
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

    def of_columns(self, kept: Ints) -> "ScaledColumns":
        return ScaledColumns(
            tuple(self.columns[j] for j in kept), self.means[kept], self.scales[kept]
        )

    def standardise(self, x: Floats) -> Floats:
        """In place, since the matrix may be most of the memory in use."""
        x -= self.means
        x /= self.scales
        return x

    def matrix(self, encoder: DesignEncoder) -> Floats:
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
    effects: ScaledColumns
    correlated: bool

    @classmethod
    def learn(cls, spec: GroupTerm, encoder: DesignEncoder) -> "Grouping":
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
        effects, _ = ScaledColumns.learn(columns, x, encoder.evaluator.subjects, centred=False)
        keys = {tuple(key): index for index, key in enumerate(found.tolist())}
        return cls(name, spec.group, factors, keys, effects, spec.correlated)

    @property
    def labels(self) -> list[str]:
        return [
            ":".join(factor.levels[code] for factor, code in zip(self.factors, key, strict=True))
            for key in self.keys
        ]

    def codes(self, evaluator: TermEvaluator) -> Ints:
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
    """How rows become standardised columns, remembered so that new rows get the same treatment."""

    formula: Formula
    fixed: ScaledColumns
    groupings: tuple[Grouping, ...]
    memory: dict[tuple[str, str], Any]

    def encoder(self, table: DataTable, given: Mapping[str, Floats] | None = None) -> DesignEncoder:
        """For any rows with the columns that the formula reads, as the fitted rows were encoded."""
        return DesignEncoder(
            TermEvaluator(table, np.ones(len(table)), self.memory, given=given or {})
        )

    def rows(self, source: DataTable | DesignEncoder, shift: float = 0.0) -> DesignRows:
        """`shift` is added to their logits."""
        encoder = self.encoder(source) if isinstance(source, DataTable) else source
        rows = self.around(self.fixed.matrix(encoder), encoder)
        return replace(rows, offset=rows.offset + shift)

    def around(self, x: Floats, encoder: DesignEncoder) -> DesignRows:
        """The offset and groups that go with standardised columns."""
        memberships = tuple(
            Membership(
                g.codes(encoder.evaluator), g.effects.matrix(encoder), len(g.keys), g.correlated
            )
            for g in self.groupings
        )
        return DesignRows(x, _offset(self.formula.offsets, encoder.evaluator), memberships)


def _offset(nodes: Sequence[Expression], evaluator: TermEvaluator) -> Floats:
    return sum((evaluator.numbers(node) for node in nodes), np.zeros(len(evaluator.table)))
