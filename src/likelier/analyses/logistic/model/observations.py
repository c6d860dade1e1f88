"""The rows that a regression uses, and how many events and subjects each stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import DataError, ModelError, OptionError
from likelier.core.notes import Note
from likelier.data.formula.syntax import Node
from likelier.data.formula.terms import Formula
from likelier.data.formula.transforms import Evaluator
from likelier.data.layouts.crosstabs import margin_rows, refuse_frequencies
from likelier.data.layouts.figures import Findings, arm_counts, holds_fractions
from likelier.data.options import Level, Missing
from likelier.data.table import Table
from likelier.inference.likelihood import log_choose


@dataclass(frozen=True)
class Observations:
    """Row i has `events[i]` out of `trials[i]`, and occurs `frequency[i]` times."""

    table: Table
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
    table: Table,
    formula: Formula,
    also: Sequence[str] = (),
    *,
    event: Level | None = None,
    weights: str | None = None,
    missing: Missing | None = None,
) -> Observations:
    """Only the formula's columns, the weights and those in `also` need be complete."""
    outcome = {table.find(name) for name in formula.outcome.names()}
    if formula.outcome.kind == "name" and outcome & set(map(table.find, formula.predictors())):
        raise ModelError(f"{formula.outcome.text} is on both sides of the formula.")
    names = [*formula.columns(), *also, *([weights] if weights else [])]
    table = table.complete(names, missing)
    if not len(table):
        raise DataError(f"{table.source} has no rows.")
    events, trials, words = _outcome(table, formula.outcome, event)
    frequency = table.counts(weights).astype(float) if weights else np.ones(len(table))
    data = Observations(table, events, trials, frequency, words)
    if not data.subjects.any():
        raise DataError(f"{table.source} has no subjects: every row has a total or weight of 0.")
    if weights or (trials != 1).any():
        margins = margin_rows(table, np.column_stack([data.cases, data.subjects]))
        data = data.without(margins, "total-row", "the total of other rows")
    else:
        refuse_frequencies(table, map(table.find, names), "--weights")
    return data.without(data.subjects == 0, "empty-rows", "a total or weight of 0 is no subjects")


def _outcome(table: Table, node: Node, event: Level | None) -> tuple[Floats, Floats, str]:
    ones = np.ones(len(table))
    if node.calls("factor", "as.factor", "C") and len(node.children) == 1:
        node = node.children[0]
    if node.kind == "name" and event is None and holds_fractions(table[node.value]):
        findings, name = Findings(), table.find(node.value)
        events, trials = arm_counts(table, {"events": name}, "", findings)
        if faults := dict.fromkeys(findings.gaps, "a count is missing") | findings.faults:
            raise table.error(faults)
        return events, trials, name
    if node.kind == "name":
        response = table.yes_no(node.value, event)
        return response.values.astype(float), ones, f"{table.find(node.value)} = {response.event}"
    if event is not None:
        raise OptionError(f"--event names a level of a column, and the outcome is {node.text}.")
    if node.calls("prop", "cbind") and len(node.children) == 2:
        events, second = (_counts(table, child) for child in node.children)
        trials = second if node.calls("prop") else events + second
        if (over := np.flatnonzero(events > trials)).size:
            raise table.error(
                {int(i): f"{events[i]:.0f} events out of {trials[i]:.0f}" for i in over},
                remedy="prop() takes events and their total; cbind() takes events and non-events.",
            )
        return events, trials, node.children[0].text
    values = Evaluator(table, ones).numbers(node)
    if not np.isin(values, (0, 1)).all():
        raise ModelError(
            f"The outcome {node.text} is not yes or no. Give a yes/no column, a comparison such "
            "as I(weight < 2500), or counts as prop(events, total) or cbind(events, non_events)."
        )
    return np.array(values), ones, node.text


def _counts(table: Table, node: Node) -> Floats:
    if node.kind == "name":
        return table.counts(node.value).astype(float)
    values = np.array(Evaluator(table, np.ones(len(table))).numbers(node))
    if (bad := np.flatnonzero((values < 0) | (values % 1 != 0))).size:
        raise table.error(
            {int(i): f"{node.text} is {values[i]:g}" for i in bad},
            remedy="A count is a whole number, and not negative.",
        )
    return values
