"""Studies that give an estimate and its standard error."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError, OptionError
from likelier.core.measures import (
    EFFECT,
    MEAN_DIFFERENCE,
    MEASUREMENTS,
    MEASURES,
    RATIO,
    RISK_DIFFERENCE,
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
class NormalStudies(Studies):
    """Any kind whose own estimates are taken as normal, with known standard errors.

    `patients` are each study's, where they are known although the estimate does not need them.
    """

    patients: Floats | None = None

    likelihood = "normal"

    @property
    def participants(self) -> int | None:
        return super().participants if self.patients is None else round(self.patients.sum())

    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        from likelier.inference.hierarchical import NormalLikelihoods

        return NormalLikelihoods.of(*self.observed(measure)), None


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimates(NormalStudies):
    """Estimates with positive standard errors.

    `ratio` names the ratio whose logarithms they are ("odds ratio"), where that is known;
    `difference` is the key of the measure that they are ("md"), if it is no ratio.
    """

    estimates: Floats
    standard_errors: Floats
    ratio: str | None = None
    difference: str | None = None

    kind = "estimates"

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"estimate": self.estimates, "se": self.standard_errors}

    @property
    def is_measurement(self) -> bool:
        """A review's typed-in estimates nearly always are, unless they are ratios."""
        (key,) = self.measures
        return key in MEASUREMENTS or (key == EFFECT.key and self.review is not None)

    def measure(self, asked: str | None) -> EffectMeasure:
        """Whatever they are, they are called `effect` on the scale that they are combined on."""
        if self.ratio:
            known = {each.name: each for each in MEASURES.values() if each.unit == "ratio"}
            measure = known.get(self.ratio) or replace(RATIO, name=self.ratio)
        else:
            key = self.difference or asked
            measure = MEASURES[key] if key and MEASURES[key].is_linear else EFFECT
        if asked not in (None, measure.key):
            raise OptionError(
                f"Estimates cannot be turned into another measure ({asked}); say what they are "
                f"with {mention('estimate_is')}."
            )
        if measure.key == RISK_DIFFERENCE.key and np.abs(self.estimates).max() > 1:
            raise DataError("A risk difference lies between -1 and 1; divide percentages by 100.")
        if measure.key in (EFFECT.key, MEAN_DIFFERENCE.key):
            unit = own_unit(self.observed(measure))
            measure = replace(measure, prior_unit=unit, has_own_unit=True)
        return replace(measure, linear_parameter=EFFECT.parameter)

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
