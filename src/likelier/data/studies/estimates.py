"""Studies that give an estimate and its standard error."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError, OptionError
from likelier.core.measures import (
    EFFECT,
    ODDS_RATIO,
    RATIO,
    RISK_DIFFERENCE,
    RISK_RATIO,
    EffectMeasure,
)
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.data.studies.base import Studies
from likelier.inference import frequentist
from likelier.inference.frequentist import Observed

if TYPE_CHECKING:  # the integrator is slow to import, and reading a file does not need it
    from likelier.inference.hierarchical import StudyLikelihoods


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimates(Studies):
    """Estimates with positive standard errors.

    `ratio` names the ratio whose logarithms they are ("odds ratio"), where that is known.
    """

    estimates: Floats
    standard_errors: Floats
    ratio: str | None = None

    kind = "estimates"
    likelihood = "normal"

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"estimate": self.estimates, "se": self.standard_errors}

    def measure(self, asked: str | None) -> EffectMeasure:
        """Whatever they are, they are called `effect` on the scale that they are combined on."""
        if self.ratio:
            known = {measure.name: measure for measure in (ODDS_RATIO, RISK_RATIO)}
            measure = known.get(self.ratio) or replace(RATIO, name=self.ratio)
        elif asked == RISK_DIFFERENCE.key:
            if np.abs(self.estimates).max() > 1:
                raise DataError(
                    "A risk difference lies between -1 and 1; divide percentages by 100."
                )
            measure = RISK_DIFFERENCE
        else:
            measure = replace(EFFECT, prior_unit=own_unit(self.observed(EFFECT)))
        if asked not in (None, measure.key):
            raise OptionError(
                f"Estimates cannot be turned into another measure ({asked}); say what they are "
                f"with {mention('estimate_is')}."
            )
        return replace(measure, linear_parameter=EFFECT.parameter)

    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        from likelier.inference.hierarchical import NormalLikelihoods

        return NormalLikelihoods.of(self.estimates, self.standard_errors), None

    def observed(self, measure: EffectMeasure) -> Observed:
        return Observed(self.estimates, self.standard_errors)

    def imprecision(self) -> tuple[str, Floats]:
        return "Standard error", self.standard_errors

    def summary(self, treatment: str, control: str) -> str:
        return f"{plural(len(self), 'study', 'studies')}, each an estimate with a standard error."

    def methods(self, measure: EffectMeasure) -> str:
        return (
            f"Each study's {measure.linear_name}, as reported, was normal with a known "
            "standard error."
        )


def own_unit(observed: Observed) -> float:
    """What stands for a log odds ratio of 1 in the stock priors, when the data have their own unit.

    It is twice the size of a typical study's estimate, so the default prior on τ has that size as
    its scale. Both the mean and τ are part of the size, so neither can lie far out in its prior.
    """
    return 2 * frequentist.typical_size(observed)
