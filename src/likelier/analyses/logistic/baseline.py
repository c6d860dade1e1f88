"""Keeping the randomised patients who lack a baseline covariate, by the missing-indicator method.

Each gap is filled with one typical value, and a 0/1 column marks the gaps. Randomisation makes both
independent of the arm, so the treatment's effect is not biased, however the gaps arose (White and
Thompson 2005). In an observational study it would be, since confounding is left in.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.logistic.options import LogisticRequest
from likelier.analyses.logistic.reference_grid import as_in_rows
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.column import Column
from likelier.data.formula.syntax import named
from likelier.data.formula.terms import Formula
from likelier.data.table import DataTable

_METHODS = (
    "Patients who lacked a baseline covariate were kept by the missing-indicator method (White and "
    "Thompson 2005): each gap was given the median or the commonest level of both arms together, "
    "and a term marked the gaps."
)


@dataclass(frozen=True)
class FilledBaseline:
    """`indicators` names the column that marks each covariate's gaps. Like gaps share one."""

    table: DataTable
    indicators: dict[str, str]

    @classmethod
    def of(
        cls, table: DataTable, formulas: Sequence[Formula], request: LogisticRequest
    ) -> "FilledBaseline":
        if request.arm is None:
            return cls(table, {})
        pieces = (piece for formula in formulas for term in formula.terms for piece in term)
        read = dict.fromkeys(table.find(name) for piece in pieces for name in piece.names())
        covariates = [name for name in read if name != table.find(request.arm)]
        if request.fill_baseline:
            return cls._filled(table, [name for name in covariates if table[name].missing.any()])
        try:
            table.complete(covariates, request.missing)
        except DataError as error:
            keep = f"In a randomised trial, {mention('fill_baseline', True)} keeps those patients."
            raise DataError(f"{error.message} {keep}", cells=error.cells) from None
        return cls(table, {})

    @classmethod
    def _filled(cls, table: DataTable, names: list[str]) -> "FilledBaseline":
        if not names:
            return cls(table.noted(Note("baseline-filled", "No covariate had a gap to fill.")), {})
        alike: dict[bytes, list[str]] = {}
        indicators: dict[str, str] = {}
        filled, said = table, []
        for name in names:
            gaps, row = table[name].missing, _typical_row(table, name)
            donors = np.where(gaps, row, np.arange(len(table)))
            filled = as_in_rows(filled, name, table[name], donors)
            alike.setdefault(gaps.tobytes(), []).append(name)
            value = table[name].take(np.array([row])).labels()[0]
            said.append(f"{name} = {value} for {plural(gaps.sum(), 'patient')}")
        for group in alike.values():
            indicator = f"{' and '.join(group)} missing"
            while indicator in filled:
                indicator += "*"
            marks = Column(table[group[0]].missing.astype(float))
            filled = replace(filled, columns={**filled.columns, indicator: marks})
            indicators |= dict.fromkeys(group, indicator)
        message = (
            f"Gaps at baseline were filled ({listed(said, 10, '; ')}) and marked by terms of their "
            "own. That is sound only if the arms were randomised after these were measured."
        )
        return cls(filled.noted(Note("baseline-filled", message, methods=_METHODS)), indicators)

    def marked(self, formula: Formula) -> Formula:
        """Beside each term that reads a filled covariate, the same with its indicator instead."""
        terms = list(formula.terms)
        for name, indicator in self.indicators.items():
            for term in list(terms):
                rest = [x for x in term if name not in map(self.table.find, x.names())]
                marked = tuple(dict.fromkeys([*rest, named(indicator)]))
                if len(rest) < len(term) and set(marked) not in map(set, terms):
                    terms.append(marked)
        return replace(formula, terms=tuple(sorted(terms, key=len)))


def without_gaps(table: DataTable, indicators: Iterable[str]) -> DataTable:
    """New rows to predict, whose covariates are known."""
    zeros = {name: Column(np.zeros(len(table))) for name in indicators if name not in table}
    return replace(table, columns={**table.columns, **zeros})


def _typical_row(table: DataTable, name: str) -> int:
    """One with the median, or the commonest level. Any transform then takes its value."""
    column = table[name]
    if not (known := np.flatnonzero(~column.missing)).size:
        raise DataError(f"{table.where(name)} has no values. Leave it out of the formula.")
    if column.is_numeric:
        return int(known[np.argsort(column.numbers.values[known])[(len(known) - 1) // 2]])
    codes = table.take(known).factor(name).codes
    return int(known[np.argmax(codes == np.bincount(codes).argmax())])
