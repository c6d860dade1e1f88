"""A regression restated so that the treatment's coefficients are log risk ratios."""

from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.logistic.reference_grid import as_in_rows
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.risks import Treatment
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.data.formula.design import DesignEncoder, Encoding, ScaledColumns
from likelier.data.table import DataTable
from likelier.inference.glm.draws import DesignRows

_RR = mention("measure", "rr")


@dataclass(frozen=True)
class RiskRatioEncoding(Encoding):
    """A column that reads the `arm` holds its value less that in the other arm.

    Its coefficient then means what it does in a logistic regression, with risks for odds. `arms`
    has a row in each arm.
    """

    arm: str
    arms: DataTable

    def around(self, x: Floats, encoder: DesignEncoder) -> DesignRows:
        effect = _reads(self.fixed, self.arms, self.arm)
        columns, table = self.fixed.of_columns(np.flatnonzero(effect)), encoder.evaluator.table
        x[:, effect] *= 2
        for row in (0, 1):  # one of these is a row's own arm, and the other is not
            everyone = as_in_rows(table, self.arm, self.arms[self.arm], np.full(len(table), row))
            x[:, effect] -= columns.matrix(self.encoder(everyone, encoder.evaluator.given))
        return replace(super().around(x, encoder), effect=effect)


def on_risk_ratio(regression: Regression, treatment: Treatment) -> Regression:
    encoding, table = regression.encoding, regression.observations.table
    arm, fixed = treatment.column, encoding.fixed
    if len((arms := table.factor(arm)).levels) > 2:
        both = f"{arm} in ({treatment.treated!r}, {treatment.control!r})"
        raise OptionError(
            f"{_RR} compares two arms, and {arm} has {arms.tally()}. Choose two, as with "
            f"{mention('where', both)}."
        )
    if not fixed.has_intercept:
        raise OptionError(f"{_RR} needs a formula with an intercept.")
    for grouping in encoding.groupings:
        if _reads(grouping.effects, table, arm).any():
            raise OptionError(
                f"With {_RR}, write (1|{grouping.name}), and let the effect of {arm} vary with "
                f"{mention('subgroup', grouping.name)}."
            )
    # The intercept is then the mean of the arms' log odds, however many patients each arm has.
    fixed = replace(fixed, means=np.where(_reads(fixed, table, arm), 0.0, fixed.means))
    parts = encoding.formula, fixed, encoding.groupings, encoding.memory
    return regression.encoded(RiskRatioEncoding(*parts, arm, table.take(np.array(treatment.rows))))


def _reads(scaled: ScaledColumns, table: DataTable, name: str) -> Bools:
    return np.array([name in map(table.find, column.reads()) for column in scaled.columns], bool)
