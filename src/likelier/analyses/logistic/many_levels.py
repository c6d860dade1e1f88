"""A factor with many levels, such as the sites of a trial, fitted as groups with a known sd.

A level with few events has a skewed posterior, and a hundred of them defeat one joint proposal.
Given the other coefficients the levels are independent, so each is integrated out instead, and then
drawn. The model and its priors are those of the regression.
"""

from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.logistic.mixed import MixedRegression
from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Ints
from likelier.core.errors import NumericalError
from likelier.core.priors import Point
from likelier.inference.glm.draws import Membership
from likelier.inference.glm.posterior import CoefficientPriors
from likelier.inference.importance import WeightedDraws
from likelier.inference.mixed.sampling import HARMLESS_WEIGHT, sample_mixed

# With fewer columns than this, one joint proposal is about as quick.
FEWEST_COLUMNS = 30
# The share of the effective draws that must be left when the intercept gets its real prior.
MIN_EFFICIENCY = 0.9


@dataclass(frozen=True)
class ManyLevels:
    """`codes` has 0 for a row at the reference level, and k for one in the k-th of `columns`."""

    regression: Regression
    priors: CoefficientPriors
    columns: Ints
    codes: Ints

    @classmethod
    def find(cls, regression: Regression, priors: CoefficientPriors) -> "ManyLevels | None":
        """It must make up most of the model, and its levels share one normal prior round 0."""
        fixed = regression.fixed
        if regression.memberships or not (fixed.has_intercept and regression.terms):
            return None
        term, columns = max(regression.terms.items(), key=lambda item: len(item[1]))
        if len(columns) < max(FEWEST_COLUMNS, len(fixed.columns) / 2):
            return None
        each = priors.of_columns(columns)
        if each.centre.any() or (each.flat | each.student).any() or np.ptp(each.scale):
            return None
        x = regression.likelihood.x[:, columns] + fixed.means[columns]
        members = np.abs(x - 1) < 1e-9
        counts = members.sum(axis=1)
        is_factor = (members | (np.abs(x) < 1e-9)).all() and set(counts) == {0, 1}
        if not is_factor or regression.measure_of(term).key != "or":
            return None
        return cls(regression, priors, columns, counts * (members.argmax(axis=1) + 1))

    def sample(self, rng: np.random.Generator, count: int | None) -> WeightedDraws:
        """Raises a NumericalError, with the reason, if the draws could not be trusted."""
        columns, size = self.columns, len(self.priors.centre)
        rest, sd = np.setdiff1d(np.arange(size), columns), float(self.priors.scale[columns[0]])
        has_effect = (self.codes[:, None] > 0).astype(float)
        groups = Membership(self.codes, has_effect, len(columns) + 1, False)
        grouped = replace(self.regression.of_columns(rest), memberships=(groups,))
        model = MixedRegression.of(grouped, self.priors.of_columns(rest), Point(sd)).model
        found = sample_mixed(replace(model, sds=[sd]), rng, count, len(columns))
        draws = np.empty((size, len(found)))
        draws[rest], draws[columns] = (
            found.coefficients,
            found.effects(np.arange(len(found)))[0, 1:],
        )
        # That intercept is the reference level's. The prior is meant for the levels' average.
        draws[0] += self.regression.fixed.means[columns] @ draws[columns]
        intercept = self.priors.each[0]
        logs = np.log(np.maximum(found.weights * len(found), 1e-300)) + found.log_evidence
        logs += intercept.logpdf(draws[0]) - intercept.logpdf(found.coefficients[0])
        weighted = WeightedDraws(draws.T, logs, logs, harmless_weight=HARMLESS_WEIGHT)
        if weighted.ess < MIN_EFFICIENCY * found.details["effective_draws"]:
            raise NumericalError("the intercept's prior ties the levels together")
        return weighted.trusted()
