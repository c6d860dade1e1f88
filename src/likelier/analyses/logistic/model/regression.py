"""A formula applied to its observations: everything about a regression but the priors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likelier.analyses.logistic.model.encoding import Encoding, Grouping, Scaled
from likelier.analyses.logistic.model.observations import Observations
from likelier.core.arrays import Ints
from likelier.core.errors import LimitError, ModelError, OptionError
from likelier.core.notes import Note
from likelier.data.cells import listed
from likelier.data.formula.design import Encoder
from likelier.data.formula.terms import Formula
from likelier.data.formula.transforms import Evaluator
from likelier.data.levels import Factor
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import DesignRows, Membership
from likelier.inference.likelihood import Likelihood, LogisticLikelihood

MAX_MATCHED_SUBJECTS = 2_000_000


@dataclass(frozen=True)
class Regression:
    """`likelihood` has equal rows merged, and `memberships` follow its rows."""

    observations: Observations
    encoding: Encoding
    likelihood: Likelihood
    memberships: tuple[Membership, ...]
    references: dict[str, str]
    matched: str | None
    notes: tuple[Note, ...]

    @property
    def fixed(self) -> Scaled:
        return self.encoding.fixed

    @cached_property
    def terms(self) -> dict[str, Ints]:
        """The columns of each term but the intercept."""
        terms: dict[str, list[int]] = {}
        for j, column in enumerate(self.fixed.columns):
            if column.parts:
                terms.setdefault(column.term, []).append(j)
        return {term: np.array(columns) for term, columns in terms.items()}

    def rows(self) -> DesignRows:
        """The rows as supplied. They are encoded afresh, so that a fit holds them only once."""
        return self.encoding.rows(self.observations.table)

    def of_columns(self, kept: Ints) -> "Regression":
        encoding = replace(self.encoding, fixed=self.fixed.of_columns(kept))
        return replace(self, encoding=encoding, likelihood=self.likelihood.of_columns(kept))

    def without_groups(self) -> "Regression":
        return replace(self, encoding=replace(self.encoding, groupings=()), memberships=())

    def leaving_out(self, columns: Ints, code: str, why: str) -> "Regression":
        if not len(columns):
            return self
        note = Note(code, f"Left out {listed([self.fixed.names[j] for j in columns])}: {why}.")
        kept = np.setdiff1d(np.arange(len(self.fixed.columns)), columns)
        if not kept.size:
            raise ModelError(f"The model has nothing to estimate. {note.message}")
        return replace(self.of_columns(kept), notes=(*self.notes, note))


def build_regression(
    formula: Formula,
    data: Observations,
    matched: str | None = None,
    controls: dict[str, str] | None = None,
) -> Regression:
    if matched and formula.groups:
        raise OptionError("--matched cannot go with group effects: the sets are the groups.")
    encoder = Encoder(Evaluator(data.table, data.subjects, controls=controls or {}))
    # Each matched set has an intercept of its own, which the conditional likelihood removes.
    terms = ((), *filter(None, formula.terms)) if matched else formula.terms
    columns = [column for column in encoder.columns(terms) if column.parts or not matched]
    if not columns:
        raise ModelError(f"'{formula.text}' has no coefficient to estimate. Add a predictor.")
    x = encoder.matrix(columns)
    fixed, constant = Scaled.learn(columns, x, data.subjects, centred=() in terms)
    groupings = tuple(Grouping.learn(spec, encoder) for spec in formula.groups)
    _refuse_repeats(groupings)
    encoding = Encoding(formula, fixed, groupings, encoder.evaluator.memory)
    rows = encoding.around(fixed.standardise(x), encoder)
    likelihood, memberships = (
        _conditional(rows, data, matched) if matched else _binomial(rows, data)
    )
    factors = [value for value in encoder.values.values() if isinstance(value, Factor)]
    notes = tuple(note for factor in factors for note in factor.notes)
    references = encoder.references(columns)
    regression = Regression(data, encoding, likelihood, memberships, references, matched, notes)
    why = "the same in every row"
    if matched:
        constant, why = np.abs(likelihood.x).max(axis=0) < 1e-9, "the same within each matched set"
    return regression.leaving_out(np.flatnonzero(constant), "constant-predictor", why)


def _refuse_repeats(groupings: tuple[Grouping, ...]) -> None:
    varying = [f"{name} by {g.name}" for g in groupings for name in g.effects.names]
    if twice := [effect for effect in varying if varying.count(effect) > 1]:
        raise ModelError(
            f"The formula varies {twice[0]} twice. A bracket has an intercept unless it starts "
            "with 0, as in (0 + x|study)."
        )


def _binomial(rows: DesignRows, data: Observations) -> tuple[Likelihood, tuple[Membership, ...]]:
    merged, (events, trials) = rows.merged(data.cases, data.subjects)
    return LogisticLikelihood(
        merged.x, merged.offset, events, trials, data.log_choices
    ), merged.memberships


def _conditional(
    rows: DesignRows, data: Observations, matched: str
) -> tuple[Likelihood, tuple[Membership, ...]]:
    if data.subjects.sum() > MAX_MATCHED_SUBJECTS:
        raise LimitError(f"--matched takes at most {MAX_MATCHED_SUBJECTS:,} subjects.")
    counts = np.r_[data.cases, data.subjects - data.cases].astype(int)
    subject = np.repeat(np.arange(len(counts)), counts)
    row, case = subject % len(rows), subject < len(rows)
    sets = data.table.factor(matched).codes[row]
    return ConditionalLikelihood.of(rows.x[row], rows.offset[row], case, sets), ()
