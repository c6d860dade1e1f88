"""Studies of how often or how soon an event comes: events over person-time, and O−E."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.core.measures import EFFECT, HAZARD_RATIO, ODDS_RATIO, RATE_RATIO, EffectMeasure
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.words import plural
from likelier.data.studies.base import Rows, Studies
from likelier.data.studies.estimates import NormalStudies
from likelier.inference import frequentist
from likelier.inference.frequentist import Observed, Pooled

if TYPE_CHECKING:  # the integrator is slow to import, and reading a file does not need it
    from likelier.inference.hierarchical import StudyLikelihoods

RATE_ROLES = ("events_treatment", "time_treatment", "events_control", "time_control")


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoRates(Studies):
    """Events and positive person-time in two arms. A patient may have several events."""

    events_treatment: Floats
    time_treatment: Floats
    events_control: Floats
    time_control: Floats

    kind = "events over person-time"
    likelihood = "poisson"
    headings = ("Treatment\nevents/time", "Control\nevents/time")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in RATE_ROLES}

    @property
    def arms(self) -> Floats:
        """Shaped (arm, figure, study)."""
        return np.array(list(self.columns.values()), float).reshape(2, 2, -1)

    @property
    def totals(self) -> dict[str, int]:
        return {name: round(getattr(self, name).sum()) for name in RATE_ROLES[::2]}

    @property
    def measures(self) -> tuple[str, ...]:
        return (RATE_RATIO.key,)

    def measure(self, asked: str | None) -> EffectMeasure:
        return self._offered(asked or RATE_RATIO.key)

    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        from likelier.inference.hierarchical import RateRatioLikelihoods

        return RateRatioLikelihoods.of(*self.arms.reshape(4, -1)), None

    def observed(self, measure: EffectMeasure) -> Observed:
        return frequentist.observed_rate_ratios(self.arms)

    def observed_remarks(self, measure: EffectMeasure) -> list[str]:
        empty_arms, remarks = (self.arms[:, 0] == 0).sum(axis=0), []
        if (empty_arms == 1).any():
            remarks.append(
                "Observed values add 0.5 to both counts of a study with a zero; the model does not."
            )
        if (empty_arms == 2).any():
            remarks.append("A study without events has no rate ratio of its own.")
        return remarks

    def frequentist_estimates(self, measure: EffectMeasure) -> dict[str, Pooled | None]:
        common = frequentist.mantel_haenszel_rates(self.arms)
        return super().frequentist_estimates(measure) | {"mantel_haenszel": common}

    def imprecision(self) -> tuple[str, Floats]:
        """The likelihood is conditional on this total, so it owes nothing to the estimate."""
        return "1/√(events + 1)", (self.events_treatment + self.events_control + 1) ** -0.5

    def cautions(self, treatment: str, control: str) -> list[Note]:
        events, notes = self.arms[:, 0], []
        if not events.any():
            message = "There are no events in any study, so the effect comes from the prior."
            return [Note("prior-dominates", message, caution="no events")]
        for name, own in zip((treatment, control), events, strict=True):
            if not own.any():
                message = (
                    f"There are no events in any {name} arm, so the far limit of the effect comes "
                    "largely from the prior."
                )
                notes.append(Note("prior-dominates", message, caution="no events in one arm"))
        if count := int((~events.any(axis=0)).sum()):
            message = (
                f"No events in either arm of {plural(count, 'study', 'studies')}. Such studies are "
                "kept, but say nothing of a ratio of rates; nothing is added to any count."
            )
            notes.append(Note("double-zero", message))
        return notes

    def table_cells(self, rows: Rows, between: str = "/") -> tuple[str, ...]:
        sums = [(events.sum(), time.sum()) for events, time in self.arms[:, :, rows]]
        return tuple(f"{_figure(events)}{between}{_figure(time)}" for events, time in sums)

    def summary(self, treatment: str, control: str) -> str:
        first, second = self.table_cells(slice(None), " in ")
        studies = plural(len(self), "study", "studies")
        return f"{studies}. Events in person-time: {treatment} {first}; {control} {second}."

    def methods(self, measure: EffectMeasure) -> str:
        return (
            "The events in each arm were Poisson, in proportion to its person-time. Each study had "
            "its own baseline rate, which was removed exactly by conditioning on its total of "
            "events (Stijnen, Hamza and Özdemir 2010). No continuity correction was made, and "
            "arms without events were kept."
        )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


@dataclass(frozen=True, kw_only=True, eq=False)
class ObservedMinusExpected(NormalStudies):
    """The treatment arm's observed less its expected events, with the variance of that.

    They come from a log-rank test and give a hazard ratio, or from counts and give Peto's odds
    ratio. `stated` is the key of one of those, where the source says which.
    """

    o_minus_e: Floats
    variance: Floats
    stated: str | None = None

    kind = "O−E and variance"
    headings = ("O−E", "Variance")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"o_minus_e": self.o_minus_e, "variance": self.variance}

    @property
    def measures(self) -> tuple[str, ...]:
        return (self.stated,) if self.stated else (HAZARD_RATIO.key, ODDS_RATIO.key)

    def measure(self, asked: str | None) -> EffectMeasure:
        measure = self._offered(asked or self.measures[0])
        return replace(measure, linear_parameter=EFFECT.parameter)

    def observed(self, measure: EffectMeasure) -> Observed:
        return frequentist.one_step(self.o_minus_e, self.variance)

    def without_empty(self) -> Self:
        if not (idle := self.variance == 0).any():
            return self
        if idle.all():
            raise DataError("Every study has a variance of 0, so there is nothing to combine.")
        note = Note("empty-arms", f"Left out, having a variance of 0: {self.named(idle)}.")
        return replace(self.take(np.flatnonzero(~idle)), notes=(*self.notes, note))

    def imprecision(self) -> tuple[str, Floats]:
        return "Standard error", self.variance**-0.5

    def table_cells(self, rows: Rows) -> tuple[str, ...]:
        return tuple(f"{column[rows].sum():z,.2f}" for column in self.columns.values())

    def summary(self, treatment: str, control: str) -> str:
        return (
            f"{plural(len(self), 'study', 'studies')}, each with the observed less the expected "
            f"events (O−E) under {treatment}, and their variance."
        )

    def methods(self, measure: EffectMeasure) -> str:
        return (
            f"Each study's {measure.linear_name} was estimated by Peto's method as (O−E)/V, which "
            "was normal with variance 1/V (Yusuf and others 1985)."
        )
