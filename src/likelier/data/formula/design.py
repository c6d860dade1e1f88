"""From terms to the columns of a design matrix, with treatment contrasts as in R."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import LimitError, ModelError
from likelier.data.formula.syntax import Node
from likelier.data.formula.terms import MAX_COLUMNS, Term
from likelier.data.formula.transforms import Evaluator, Value
from likelier.data.levels import Factor

INTERCEPT = "Intercept"
MAX_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Column:
    """A product of parts: each a piece of the formula, and which level or basis column of it.

    A `baseline` has a log odds for its coefficient, not a log odds ratio: it is the intercept, or
    a cell of the factors that stand in for one.
    """

    name: str
    term: str
    parts: tuple[tuple[Node, int | None], ...]
    baseline: bool

    @property
    def curved(self) -> bool:
        """Whether it is one of a curve's columns, which mean little one by one."""
        return any(node.calls("ns", "bs", "poly") for node, _ in self.parts)

    def reads(self) -> set[str]:
        return {name for node, _ in self.parts for name in node.names()}


class Encoder:
    """Evaluates each piece of a formula once, and multiplies pieces into columns."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.values: dict[Node, Value] = {}

    def value(self, node: Node) -> Value:
        if node not in self.values:
            self.values[node] = self.evaluator.value(node)
        return self.values[node]

    def columns(self, terms: Sequence[Term]) -> list[Column]:
        columns: list[Column] = []
        spanned = {frozenset(term) for term in terms}
        for term in terms:
            choices = [list(self._choices(node, term, spanned)) for node in term]
            self._check_size(len(columns) + math.prod(map(len, choices)), term)
            title = ":".join(map(_title, term)) or INTERCEPT
            # The cells of one factor or of several add up to an intercept.
            cells = all(isinstance(self.value(node), Factor) for node in term)
            baseline = not term or (cells and frozenset() not in spanned)
            for reverse in product(*reversed(choices)):
                name = ":".join(label for label, _ in reversed(reverse)) or INTERCEPT
                parts = tuple(zip(term, (k for _, k in reversed(reverse)), strict=True))
                columns.append(Column(name, title, parts, baseline))
            if cells:
                spanned.add(frozenset())
        names = [column.name for column in columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ModelError(
                f"Two columns of the model are both called {twice}. Drop or rename one."
            )
        return columns

    def matrix(self, columns: Sequence[Column]) -> Floats:
        x = np.ones((len(self.evaluator.table), len(columns)), order="F")
        for out, column in zip(x.T, columns, strict=True):
            for node, index in column.parts:
                value = self.value(node)
                if isinstance(value, Factor):
                    out *= value.codes == index
                else:
                    out *= value if index is None else value[:, index]
        return x

    def references(self, columns: Sequence[Column]) -> dict[str, str]:
        """The level that each factor's other levels are compared with."""
        used = {part for column in columns for part in column.parts}
        return {
            _title(node): value.levels[0]
            for node, value in self.values.items()
            if isinstance(value, Factor) and (node, 1) in used and (node, 0) not in used
        }

    def _choices(
        self, node: Node, term: Term, spanned: set[frozenset[Node]]
    ) -> Iterator[tuple[str, int | None]]:
        value, title = self.value(node), _title(node)
        if isinstance(value, Factor):
            # The reference level gets a column only if the rest of the term is not in the model.
            has_reference = frozenset(term) - {node} in spanned and len(value.levels) > 1
            levels = [(f"{title}[{level}]", k) for k, level in enumerate(value.levels)]
            yield from levels[1:] if has_reference else levels
        elif value.ndim == 2:
            yield from ((f"{title}[{k + 1}]", k) for k in range(value.shape[1]))
        else:
            yield title, None

    def _check_size(self, columns: int, term: Term) -> None:
        if columns > MAX_COLUMNS or columns * len(self.evaluator.table) > MAX_CELLS:
            name = ":".join(map(_title, term))
            raise LimitError(
                f"With {name} the model has {columns:,} columns; the limits are {MAX_COLUMNS:,} "
                f"columns and {MAX_CELLS:,} cells. If it names patients or sites, "
                f"leave it out or make it a group effect: (1|{name})."
            )


def _title(node: Node) -> str:
    """A piece's name in results. The choice of reference level is reported on its own."""
    if node.calls("C", "factor", "relevel") and node.children[0].kind != "keyword":
        inner = _title(node.children[0])
        return inner if node.calls("relevel") else f"{node.value}({inner})"
    return f"cut({node.children[0].text})" if node.calls("cut") else node.text
