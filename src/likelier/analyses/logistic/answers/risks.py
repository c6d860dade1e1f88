"""The risks of rows, in the population that the subjects stand for."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.questions.options import Questions
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError
from likelier.data.column import Column
from likelier.data.table import Table
from likelier.inference.glm.draws import DesignRows, RegressionDraws


@dataclass(frozen=True)
class Population:
    """Whom risks describe: the subjects as they are or, if they were chosen by outcome, reweighted.

    `shift` moves the sample's logits to the population's, and `weights` has one for each row.
    """

    shift: float
    weights: Floats

    @classmethod
    def of(cls, regression: Regression, questions: Questions) -> "Population | None":
        """None where the design says nothing about risks."""
        data, prevalence = regression.observations, questions.prevalence
        if prevalence is None:
            withheld = questions.case_control or regression.matched
            return None if withheld else cls(0.0, data.subjects)
        if not regression.fixed.has_intercept:
            raise OptionError("--prevalence corrects the intercept, and this formula has none.")
        shift = questions.log_odds_shift(data.cases.sum(), data.subjects.sum())
        cases, controls = data.cases, data.subjects - data.cases
        weights = prevalence * cases / cases.sum() + (1 - prevalence) * controls / controls.sum()
        return cls(shift, weights)


def as_in_rows(table: Table, name: str, column: Column, rows: Ints) -> Table:
    """The table with the values of `name` taken from these rows of a column instead."""
    return replace(table, columns={**table.columns, table.find(name): column.take(rows)})


def require_risks(population: Population | None, wanted: str) -> Population:
    if population is None:
        raise OptionError(
            f"{wanted} needs risks, which subjects sampled by their outcome do not give. "
            "For an unmatched study, add --prevalence."
        )
    return population


def summarise_risks(sample: RegressionDraws, rows: DesignRows, level: float) -> dict[str, Floats]:
    """The median, mean and interval of each row's risk."""
    first, kind = rows.kinds()
    even, tails = sample.resampled(len(sample)), np.array([1 - level, 1, 1 + level]) / 2
    found = []
    for block in even.row_blocks(len(first)):
        risks = np.sort(expit(even.logits(rows[first[block]])))
        found.append([risks.mean(axis=1), *risks[:, (tails * len(even)).astype(int)].T])
    mean, lower, median, upper = np.hstack(found)[:, kind]
    return {"median": median, "mean": mean, "lower": lower, "upper": upper}
