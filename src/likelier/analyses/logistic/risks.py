"""Risks: of given rows, and averaged over the subjects with and without a treatment."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from likelier.analyses.logistic.reference_grid import as_in_rows
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.wording import arm_name
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.data.cells import TRUTHS
from likelier.data.formula.terms import Formula
from likelier.data.layouts.arm_rows import choose_arms
from likelier.data.options import PatientOptions
from likelier.data.table import DataTable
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
            raise OptionError(
                f"{mention('prevalence')} corrects the intercept, and this formula has none."
            )
        shift = questions.log_odds_shift(data.cases.sum(), data.subjects.sum())
        cases, controls = data.cases, data.subjects - data.cases
        weights = prevalence * cases / cases.sum() + (1 - prevalence) * controls / controls.sum()
        return cls(shift, weights)


def require_risks(population: Population | None, wanted: str) -> Population:
    if population is None:
        raise OptionError(
            f"{wanted} needs risks, which subjects sampled by their outcome do not give. "
            f"For an unmatched study, add {mention('prevalence')}."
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


@dataclass(frozen=True)
class Treatment:
    """Two levels of a column, each with a row that has it.

    Its effect on risk is by standardisation (g-computation): everyone treated against everyone not.
    """

    column: str
    treated: str
    control: str
    rows: tuple[int, int]

    @classmethod
    def find(
        cls, table: DataTable, formula: Formula, options: PatientOptions
    ) -> "Treatment | None":
        """Of 0 and 1, or no and yes, the first is the control unless the user says otherwise."""
        arm, treatment, control = options.arm, options.treatment, options.control
        if arm is None:
            return None
        column = table.find(arm)
        if column not in map(table.find, formula.predictors(groups=False)):
            raise OptionError(
                f"{mention('arm', arm)}: that column is not a predictor in the formula.",
                candidates=formula.predictors(groups=False),
            )
        factor = table.factor(column)
        truths = {TRUTHS.get(level.casefold()): level for level in factor.levels}
        if treatment is None and control is None and set(truths) == {False, True}:
            control = (truths[False],)
        arms = choose_arms(table, column, treatment, control)
        if arms.are_combined:
            raise OptionError(
                f"A regression compares one level of {column} with one other. Name one on each "
                "side; or, to combine arms, add a column in which they share a name."
            )
        treated, untreated = (factor.code_of(level) for level in (arms.treatment, arms.control))
        rows = int(np.argmax(factor.codes == treated)), int(np.argmax(factor.codes == untreated))
        return cls(column, factor.levels[treated], factor.levels[untreated], rows)

    @property
    def labels(self) -> tuple[str, str]:
        return arm_name(self.column, self.treated), arm_name(self.column, self.control)

    def sides(self, table: DataTable) -> Ints:
        """Of each row: TREATMENT, CONTROL, or neither."""
        return choose_arms(table, self.column, (self.treated,), (self.control,)).sides

    def risks(
        self, regression: Regression, sample: RegressionDraws, population: Population
    ) -> dict[str, Floats]:
        """For each draw, the mean risk in each arm, and their difference and ratio."""
        treated, control = (
            sample.average_risk(
                regression.encoding.rows(everyone, population.shift), population.weights
            )
            for everyone in self.everyone(regression)
        )
        return {
            "risk_treatment": treated,
            "risk_control": control,
            "risk_difference": treated - control,
            "risk_ratio": treated / np.maximum(control, 1e-300),
        }

    def contrast(self, regression: Regression) -> Floats | None:
        """Weights on the coefficients that give the log of its ratio; None if that varies."""
        gaps = self.gaps(regression)
        if np.ptp(gaps, axis=0).max() >= 1e-9:
            return None
        return np.where(np.abs(gaps[0]) > 1e-9, gaps[0], 0)

    def gaps(self, regression: Regression) -> Floats:
        """What treatment adds to each row's columns."""
        encoders = map(regression.encoding.encoder, self.everyone(regression))
        gaps, control = map(regression.fixed.matrix, encoders)
        gaps -= control
        return gaps

    def everyone(self, regression: Regression) -> list[DataTable]:
        """The subjects as if all were treated, and as if all were controls."""
        table, name = regression.observations.table, self.column
        return [as_in_rows(table, name, table[name], np.full(len(table), row)) for row in self.rows]
