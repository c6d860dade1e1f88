"""A treatment's effect on risk: everyone treated against everyone not (standardisation)."""

from dataclasses import dataclass

import numpy as np

from likelier.analyses.logistic.answers.risks import Population, as_in_rows
from likelier.analyses.logistic.model.regression import Regression
from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.data.cells import TRUTHS
from likelier.data.formula.terms import Formula
from likelier.data.layouts.arm_rows import choose_arms
from likelier.data.options import Level
from likelier.data.table import Table
from likelier.inference.glm.draws import DesignRows, RegressionDraws


@dataclass(frozen=True)
class Treatment:
    """Two levels of a column, each with a row that has it."""

    column: str
    treated: str
    control: str
    rows: tuple[int, int]

    @classmethod
    def find(
        cls,
        table: Table,
        formula: Formula,
        arm: str,
        treatment: Level | None,
        control: Level | None,
    ) -> "Treatment":
        """Of 0 and 1, or no and yes, the first is the control unless the user says otherwise."""
        column = table.find(arm)
        if column not in map(table.find, formula.predictors(groups=False)):
            raise OptionError(f"--arm {arm}: that column is not a predictor in the formula.")
        factor = table.factor(column)
        truths = {TRUTHS.get(level.casefold()): level for level in factor.levels}
        if treatment is None and control is None and set(truths) == {False, True}:
            control = truths[False]
        named = {"treatment": treatment, "control": control}
        arms = choose_arms(table, column, {k: v for k, v in named.items() if v is not None})
        treated, untreated = (factor.code_of(level) for level in (arms.treatment, arms.control))
        rows = int(np.argmax(factor.codes == treated)), int(np.argmax(factor.codes == untreated))
        return cls(column, factor.levels[treated], factor.levels[untreated], rows)

    @property
    def labels(self) -> tuple[str, str]:
        return f"{self.column} = {self.treated}", f"{self.column} = {self.control}"

    def risks(
        self, regression: Regression, sample: RegressionDraws, population: Population
    ) -> dict[str, Floats]:
        """For each draw, the mean risk in each arm, and their difference and ratio."""
        treated, control = (
            sample.average_risk(
                self._everyone(regression, row, population.shift), population.weights
            )
            for row in self.rows
        )
        return {
            "risk_treatment": treated,
            "risk_control": control,
            "risk_difference": treated - control,
            "risk_ratio": treated / np.maximum(control, 1e-300),
        }

    def contrast(self, regression: Regression) -> Floats | None:
        """Weights on the coefficients that give the log odds ratio; None if it varies by row."""
        gaps = self._everyone(regression, self.rows[0]).x
        gaps -= self._everyone(regression, self.rows[1]).x
        if np.ptp(gaps, axis=0).max() >= 1e-9:
            return None
        return np.where(np.abs(gaps[0]) > 1e-9, gaps[0], 0)

    def _everyone(self, regression: Regression, row: int, shift: float = 0.0) -> DesignRows:
        table = regression.observations.table
        everyone = as_in_rows(table, self.column, table[self.column], np.full(len(table), row))
        return regression.encoding.rows(everyone, shift)
