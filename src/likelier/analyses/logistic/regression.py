"""A formula applied to its observations: everything about a regression but the priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from likelier.analyses.logistic.options import LogisticRequest
from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, LimitError, ModelError, OptionError
from likelier.core.measures import ODDS_RATIO, RISK_RATIO, RiskContrast
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.formula.design import DesignEncoder, Encoding, Grouping, ScaledColumns
from likelier.data.formula.syntax import Expression
from likelier.data.formula.terms import Formula
from likelier.data.formula.transforms import TermEvaluator
from likelier.data.layouts.clusters import regression_notes
from likelier.data.layouts.count_columns import events_and_totals, holds_fractions, read_counts
from likelier.data.layouts.double_counting import check_repeats
from likelier.data.layouts.patient_rows import refuse_frequencies
from likelier.data.levels import Factor
from likelier.data.table import DataTable
from likelier.data.totals import margin_rows
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import DesignRows, Membership
from likelier.inference.glm.risk_ratio import RiskRatioLikelihood
from likelier.inference.likelihood import Likelihood, LogisticLikelihood, log_choose

# Counts are expanded to a row for each subject.
MAX_MATCHED_SUBJECTS = 2_000_000


@dataclass(frozen=True)
class Observations:
    """Row i has `events[i]` out of `trials[i]`, and occurs `frequency[i]` times."""

    table: DataTable
    events: Floats
    trials: Floats
    frequency: Floats
    event: str
    """What was counted, in words such as "died = yes"."""

    @property
    def subjects(self) -> Floats:
        return self.trials * self.frequency

    @property
    def cases(self) -> Floats:
        return self.events * self.frequency

    def counts(self, rows: Bools | slice = slice(None)) -> tuple[float, float]:
        """The subjects in these rows with the event, and without."""
        cases = float(self.cases[rows].sum())
        return cases, float(self.subjects[rows].sum()) - cases

    @property
    def log_choices(self) -> float:
        """The log of the binomial coefficients, of the counts as supplied."""
        counted = self.trials > 1
        return float(
            self.frequency[counted] @ log_choose(self.trials[counted], self.events[counted])
        )

    def without(self, rows: Bools, code: str, why: str) -> "Observations":
        if not rows.any():
            return self
        note = Note(code, f"Left out {self.table.row_list(np.flatnonzero(rows))}: {why}.")
        events, trials, frequency = (x[~rows] for x in (self.events, self.trials, self.frequency))
        return Observations(
            self.table.take(~rows).noted(note), events, trials, frequency, self.event
        )


def read_observations(
    table: DataTable, formula: Formula, request: LogisticRequest, rivals: Sequence[Formula] = ()
) -> Observations:
    """Only the columns that a formula or an option names need be complete."""
    outcome = formula.outcome
    if outcome.calls("factor", "as.factor", "C") and len(outcome.children) == 1:
        outcome = outcome.children[0]
    if outcome.kind == "name" and table.find(outcome.value) in map(
        table.find, formula.predictors()
    ):
        raise ModelError(f"{outcome.text} is on both sides of the formula.")
    response = _response(table, outcome, request)
    if response:
        table = table.with_blanks(response, request.blank, request.event)
    weights, matched = request.weights, request.matched
    names = [name for each in (formula, *rivals) for name in each.columns()]
    names += filter(None, (matched, weights))
    table = table.complete(names, request.missing)
    if not len(table):
        raise DataError(f"{table.source} has no rows.")
    if response:
        found = table.yes_no(response, request.event, request.non_event)
        table, words = table.noted(*found.notes), f"{response} = {found.event}"
        events, trials = found.values.astype(float), np.ones(len(table))
    else:
        events, trials, words = _outcome(table, outcome)
    frequency = read_counts(table, weights).astype(float) if weights else np.ones(len(table))
    data = Observations(table, events, trials, frequency, words)
    if not data.subjects.any():
        raise DataError(f"{table.source} has no subjects: every row has a total or weight of 0.")
    if counted := bool(weights or (trials != 1).any()):
        margins = margin_rows(table, np.column_stack([data.cases, data.subjects]))
        data = data.without(margins, "total-row", "the total of other rows")
    else:
        refuse_frequencies(table, map(table.find, names), "weights")
    groups = [[x for piece in each.group for x in piece.names()] for each in formula.groups]
    takes_groups = not (matched or request.approximate)
    table = check_repeats(
        data.table,
        request.repeats,
        groups=[[matched]] if matched else groups,
        counted=counted,
        remedy="Or allow for that with (1|{}) in the formula." if takes_groups else "",
    )
    if not (groups or matched):
        table = table.noted(*regression_notes(table, names))
    data = replace(data, table=table)
    return data.without(data.subjects == 0, "empty-rows", "a total or weight of 0 is no subjects")


def _response(table: DataTable, outcome: Expression, request: LogisticRequest) -> str | None:
    """The column of yes and no, unless the outcome is counts or is worked out."""
    if outcome.kind == "name" and (request.event or not holds_fractions(table[outcome.value])):
        return table.find(outcome.value)
    reason = f"is for a column of yes and no, and the outcome is {outcome.text}."
    request.refuse(["event", "non_event", "blank"], reason)
    return None


def _outcome(table: DataTable, node: Expression) -> tuple[Floats, Floats, str]:
    """Events, trials, and what was counted."""
    ones = np.ones(len(table))
    if node.kind == "name":
        name = table.find(node.value)
        return *events_and_totals(table, {"events": name}), name
    if node.calls("prop", "cbind") and len(node.children) == 2:
        if all(child.kind == "name" for child in node.children):
            first, other = (table.find(child.value) for child in node.children)
            roles = {"events": first, "n" if node.calls("prop") else "non_events": other}
            return *events_and_totals(table, roles), node.children[0].text
        events, second = (_counts(table, child) for child in node.children)
        trials = second if node.calls("prop") else events + second
        if (over := np.flatnonzero(events > trials)).size:
            raise table.error(
                {int(i): f"{events[i]:.0f} events out of {trials[i]:.0f}" for i in over},
                remedy="prop() takes events and their total; cbind() takes events and non-events.",
            )
        return events, trials, node.children[0].text
    values = TermEvaluator(table, ones).numbers(node)
    if not np.isin(values, (0, 1)).all():
        raise ModelError(
            f"The outcome {node.text} is not yes or no. Give a yes/no column, a comparison such "
            "as I(weight < 2500), or counts as prop(events, total) or cbind(events, non_events)."
        )
    return np.array(values), ones, node.text


def _counts(table: DataTable, node: Expression) -> Floats:
    if node.kind == "name":
        return read_counts(table, node.value).astype(float)
    values = np.array(TermEvaluator(table, np.ones(len(table))).numbers(node))
    if (bad := np.flatnonzero((values < 0) | (values % 1 != 0))).size:
        raise table.error(
            {int(i): f"{node.text} is {values[i]:g}" for i in bad},
            remedy="A count is a whole number, and not negative.",
        )
    return values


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
    def fixed(self) -> ScaledColumns:
        return self.encoding.fixed

    @property
    def measure(self) -> RiskContrast:
        """Whose logarithm the treatment's coefficient is."""
        return RISK_RATIO if isinstance(self.likelihood, RiskRatioLikelihood) else ODDS_RATIO

    def measure_of(self, name: str) -> RiskContrast:
        """That of a column or a term: only the treatment's can be the risk ratio."""
        effect = self.likelihood.effect if isinstance(self.likelihood, RiskRatioLikelihood) else ()
        is_named = (name in (x.name, x.term) for x in compress(self.fixed.columns, effect))
        return RISK_RATIO if any(is_named) else ODDS_RATIO

    @cached_property
    def terms(self) -> dict[str, Ints]:
        """The columns of each term but the intercept."""
        terms: dict[str, list[int]] = {}
        for j, column in enumerate(self.fixed.columns):
            if column.parts:
                terms.setdefault(column.term, []).append(j)
        return {term: np.array(columns) for term, columns in terms.items()}

    @property
    def matched_sets(self) -> int:
        """Those that hold both a case and a control."""
        return self.likelihood.sets if isinstance(self.likelihood, ConditionalLikelihood) else 0

    def rows(self) -> DesignRows:
        """The rows as supplied. They are encoded afresh, so that a fit holds them only once."""
        return self.encoding.rows(self.observations.table)

    def encoded(self, encoding: Encoding) -> "Regression":
        """The same observations, which are not matched, with other columns."""
        return replace(self, encoding=encoding).with_rows(encoding.rows(self.observations.table))

    def with_rows(self, rows: DesignRows) -> "Regression":
        """With the likelihood of these rows, one for each observation."""
        likelihood, memberships = _binomial(rows, self.observations)
        return replace(self, likelihood=likelihood, memberships=memberships)

    def of_columns(self, kept: Ints) -> "Regression":
        encoding = replace(self.encoding, fixed=self.fixed.of_columns(kept))
        return replace(self, encoding=encoding, likelihood=self.likelihood.of_columns(kept))

    def without_one(self, index: int) -> "Regression":
        """Less one occurrence of a row, or one matched set. The columns keep their scaling."""
        if isinstance(self.likelihood, ConditionalLikelihood):
            return replace(self, likelihood=self.likelihood.without_set(index))
        frequency = self.observations.frequency
        data = replace(
            self.observations, frequency=frequency - (np.arange(len(frequency)) == index)
        )
        return replace(self, observations=data).encoded(self.encoding)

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
        raise OptionError(
            f"{mention('matched')} cannot go with group effects: the sets are the groups."
        )
    encoder = DesignEncoder(TermEvaluator(data.table, data.subjects, controls=controls or {}))
    # Each matched set has an intercept of its own, which the conditional likelihood removes.
    terms = ((), *filter(None, formula.terms)) if matched else formula.terms
    columns = [column for column in encoder.columns(terms) if column.parts or not matched]
    if not columns:
        raise ModelError(f"'{formula.text}' has no coefficient to estimate. Add a predictor.")
    x = encoder.matrix(columns)
    fixed, constant = ScaledColumns.learn(columns, x, data.subjects, centred=() in terms)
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
    parts = merged.x, merged.offset, events, trials, data.log_choices
    if rows.effect is None:
        return LogisticLikelihood(*parts), merged.memberships
    return RiskRatioLikelihood(*parts, effect=rows.effect), merged.memberships


def _conditional(
    rows: DesignRows, data: Observations, matched: str
) -> tuple[Likelihood, tuple[Membership, ...]]:
    if data.subjects.sum() > MAX_MATCHED_SUBJECTS:
        raise LimitError(f"{mention('matched')} takes at most {MAX_MATCHED_SUBJECTS:,} subjects.")
    counts = np.r_[data.cases, data.subjects - data.cases].astype(int)
    subject = np.repeat(np.arange(len(counts)), counts)
    row, case = subject % len(rows), subject < len(rows)
    sets = data.table.factor(matched).codes[row]
    return ConditionalLikelihood.of(rows.x[row], rows.offset[row], case, sets), ()
