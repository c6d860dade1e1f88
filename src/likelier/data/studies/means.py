"""Studies of a measurement: the mean, standard deviation and size of each of two arms."""

import math
from dataclasses import dataclass, replace

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.core.measures import (
    MEAN_DIFFERENCE,
    MEASUREMENTS,
    RATIO_OF_MEANS,
    STANDARDISED_DIFFERENCE,
    EffectMeasure,
)
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.data.studies.base import Rows
from likelier.data.studies.estimates import NormalStudies, own_unit
from likelier.inference import frequentist
from likelier.inference.frequentist import Observed, Pooled

MEAN_ROLES = tuple(f"{x}_{arm}" for arm in ("treatment", "control") for x in ("mean", "sd", "n"))
_FEWEST_FOR_HEDGES = 3  # patients: his correction needs a degree of freedom
_METHODS = {
    MEAN_DIFFERENCE.key: "Each study's difference of means was normal, with the standard error "
    "that its two standard deviations give.",
    STANDARDISED_DIFFERENCE.key: "Each study's difference of means was divided by its pooled "
    "standard deviation and corrected for small samples (Hedges's g), and was normal with its "
    "large-sample standard error (Hedges 1981).",
    RATIO_OF_MEANS.key: "The logarithm of each study's ratio of means was normal, with its "
    "standard error by the delta method (Hedges, Gurevitch and Curtis 1999).",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoMeans(NormalStudies):
    """The standard deviations and sizes are positive. An effective size need not be whole."""

    mean_treatment: Floats
    sd_treatment: Floats
    n_treatment: Floats
    mean_control: Floats
    sd_control: Floats
    n_control: Floats

    kind = "means in two arms"
    headings = ("Treatment\nmean (SD)", "Treatment\nn", "Control\nmean (SD)", "Control\nn")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in MEAN_ROLES}

    @property
    def arms(self) -> Floats:
        """Shaped (arm, figure, study)."""
        return np.array(list(self.columns.values()), float).reshape(2, 3, -1)

    @property
    def totals(self) -> dict[str, int]:
        return {name: round(getattr(self, name).sum()) for name in ("n_treatment", "n_control")}

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(MEASUREMENTS)

    @property
    def is_measurement(self) -> bool:
        return True

    def measure(self, asked: str | None) -> EffectMeasure:
        """One sd among patients stands for a log odds ratio of 1, as it does once standardised.

        Where the differences are larger than that, they set the unit, so no prior holds them back.
        """
        measure = self._offered(asked or MEAN_DIFFERENCE.key)
        self._check_defined(measure)
        if measure.key == STANDARDISED_DIFFERENCE.key:
            return measure
        means, sds, _ = self.arms.swapaxes(0, 1)
        spread = np.median(sds if measure.is_linear else sds / np.abs(means))
        unit = max(float(spread), own_unit(self.observed(measure)))
        return replace(measure, prior_unit=unit, has_own_unit=True)

    def _check_defined(self, measure: EffectMeasure) -> None:
        if measure.key == RATIO_OF_MEANS.key:
            undefined = (self.mean_treatment <= 0) | (self.mean_control <= 0)
            needed = "means above 0"
        else:
            is_small = self.n_treatment + self.n_control < _FEWEST_FOR_HEDGES
            undefined = is_small & (measure.key == STANDARDISED_DIFFERENCE.key)
            needed = f"at least {_FEWEST_FOR_HEDGES} patients"
        if undefined.any():
            raise DataError(
                f"A {measure.name} needs {needed}, which {self.named(undefined)} cannot give. "
                f"Use {mention('measure', 'md')}, or leave such studies out."
            )

    def scale_of_priors(self, measure: EffectMeasure) -> str:
        relative = "" if measure.is_linear else " as a share of the mean"
        is_by_effects = measure.prior_unit == own_unit(self.observed(measure))
        if is_by_effects:
            return super().scale_of_priors(measure)
        return f"the typical sd among patients{relative}, {measure.prior_unit:.3g}"

    def observed(self, measure: EffectMeasure) -> Observed:
        return frequentist.observed_means(self.arms, measure.key)

    def as_revman(self, measure: EffectMeasure, method: str) -> tuple[Observed, Pooled | None]:
        observed = frequentist.observed_means(self.arms, measure.key, as_revman=True)
        return observed, frequentist.inverse_variance(observed)

    def frequentist_estimates(self, measure: EffectMeasure) -> dict[str, Pooled | None]:
        observed, common = self.as_revman(measure, "IV")
        return super().frequentist_estimates(measure) | {
            "inverse_variance_revman": common,
            "dersimonian_laird_revman": frequentist.dersimonian_laird(observed),
        }

    def imprecision(self) -> tuple[str, Floats]:
        """The standard error of Hedges's g rises with g itself, and this part of it does not."""
        return "√(1/n₁ + 1/n₂)", np.sqrt(1 / self.n_treatment + 1 / self.n_control)

    def table_cells(self, rows: Rows) -> tuple[str, ...]:
        """Means of different studies are not added up."""
        cells: list[str] = []
        for mean, sd, n in self.arms[:, :, rows]:
            own = "" if np.ndim(n) else f"{_figure(mean, sd)} ({_figure(sd, sd)})"
            cells += [own, f"{n.sum():,.0f}"]
        return tuple(cells)

    def summary(self, treatment: str, control: str) -> str:
        _, first, _, second = self.table_cells(slice(None))
        studies = plural(len(self), "study", "studies")
        return f"{studies} with means and sds. Patients: {treatment} {first}; {control} {second}."

    def methods(self, measure: EffectMeasure) -> str:
        return _METHODS[measure.key]


def _figure(value: float, sd: float) -> str:
    """As it was typed, up to the fourth digit of the sd: further ones come from a conversion."""
    return f"{round(value, 3 - math.floor(math.log10(sd))):z.10g}"
