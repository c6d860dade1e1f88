"""Studies that count the patients with an event, in two arms or in one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy import special

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.measures import (
    MEASURES,
    ODDS_RATIO,
    RISK,
    RISK_CONTRASTS,
    EffectMeasure,
)
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.core.words import count_text, plural
from likelier.data.studies.base import Rows, Studies
from likelier.inference import frequentist
from likelier.inference.frequentist import Observed, Pooled

if TYPE_CHECKING:  # the integrator is slow to import, and reading a file does not need it
    from likelier.inference.hierarchical import StudyLikelihoods

COUNT_ROLES = ("events_treatment", "n_treatment", "events_control", "n_control")


class _EventCounts(Studies):
    """Events among the patients of each arm. `columns` alternate between events and totals."""

    likelihood = "binomial"

    @property
    def totals(self) -> dict[str, float]:
        return {name: column.sum().item() for name, column in self.columns.items()}

    @property
    def arms(self) -> list[tuple[Ints, Ints]]:
        """The events and the totals of each arm."""
        columns = list(self.columns.values())
        return list(zip(columns[::2], columns[1::2], strict=True))

    def table_cells(self, rows: Rows, between: str = "/") -> tuple[str, ...]:
        return tuple(between.join(count_text(x[rows].sum()) for x in arm) for arm in self.arms)

    def imprecision(self) -> tuple[str, Floats]:
        """A standard error from counts rises with the effect's own size; 1/√n owes it nothing."""
        return "1/√(patients)", np.sum([n for _, n in self.arms], axis=0) ** -0.5

    def without_empty(self, *, keep_lone_arms: bool = False) -> Self:
        is_empty = np.array([n == 0 for _, n in self.arms])
        idle = is_empty.sum(axis=0) >= (len(is_empty) if keep_lone_arms else 1)
        if not idle.any():
            return self
        where = "no patients" if is_empty[:, idle].all() else "an arm with no patients"
        if idle.all():
            raise DataError(f"Every study has {where}, so there is nothing to combine.")
        note = Note("empty-arms", f"Left out, having {where}: {self.named(idle)}.")
        return replace(self.take(np.flatnonzero(~idle)), notes=(*self.notes, note))

    def _all_alike(self, what: str) -> list[Note]:
        events, n = np.sum(self.arms, axis=(0, 2))
        return _all_alike(events, n, "any study", what, "")


def _all_alike(events: int, n: int, where: str, what: str, briefly: str) -> list[Note]:
    if 0 < events < n:
        return []
    lacking = "non-events" if events else "events"
    message = f"There are no {lacking} in {where}, so {what} comes largely from the prior."
    return [Note("prior-dominates", message, caution=f"no {lacking}{briefly}")]


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoArms(_EventCounts):
    """Events and totals in a treatment arm and a control arm. An arm may be empty (0/0).

    The arrays hold floats if some are effective counts, which need not be whole.
    """

    events_treatment: Ints
    n_treatment: Ints
    events_control: Ints
    n_control: Ints
    lost: Ints | None = None  # (study, arm): further patients, whose outcome is not known

    kind = "counts in two arms"
    headings: ClassVar[tuple[str, ...]] = ("Treatment\nevents/n", "Control\nevents/n")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in COUNT_ROLES}

    @property
    def cells(self) -> Floats:
        """Events and non-events with treatment, then with control: shaped (4, study)."""
        return np.array([cell for events, n in self.arms for cell in (events, n - events)], float)

    @property
    def as_two_arms(self) -> Self:
        return self

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(RISK_CONTRASTS)

    def measure(self, asked: str | None) -> EffectMeasure:
        return self._offered(asked or ODDS_RATIO.key)

    def as_revman(self, measure: EffectMeasure, method: str) -> tuple[Observed, Pooled | None]:
        observed = frequentist.observed_effects(self.cells, measure.key, as_revman=True)
        if method == "MH":
            return observed, frequentist.mantel_haenszel(self.cells, measure.key, as_revman=True)
        if method == "PETO":
            observed = frequentist.peto_odds_ratios(self.cells)
        return observed, frequentist.inverse_variance(observed)

    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        from likelier.inference.hierarchical import two_arm_likelihoods

        treatment, control = self.arms
        found = two_arm_likelihoods(RISK_CONTRASTS[measure.key], treatment, control, prior_baseline)
        return found, found.prior_baseline

    def observed(self, measure: EffectMeasure) -> Observed:
        return frequentist.observed_effects(self.cells, measure.key)

    def observed_remarks(self, measure: EffectMeasure) -> list[str]:
        exists, remarks = self.observed(measure).exists, []
        if (self.cells[:, exists] == 0).any():
            values = "intervals" if measure.is_linear else "values"
            remarks.append(
                f"Observed {values} add 0.5 to each cell of a study with a zero; "
                "the model does not."
            )
        if not exists.all():
            remarks.append(f"A study with no {measure.name} of its own still counts.")
        return remarks

    def frequentist_estimates(self, measure: EffectMeasure) -> dict[str, Pooled | None]:
        revman = frequentist.mantel_haenszel(self.cells, measure.key, as_revman=True)
        observed = frequentist.observed_effects(self.cells, measure.key, as_revman=True)
        return super().frequentist_estimates(measure) | {
            "mantel_haenszel": frequentist.mantel_haenszel(self.cells, measure.key),
            "mantel_haenszel_revman": revman,
            "dersimonian_laird_revman": revman and frequentist.dersimonian_laird(observed, revman),
        }

    def control_risk(self, log_odds_shift: Callable[[int, int], float]) -> float:
        """That of all the control arms together, by Laplace's rule, so that it is never 0 or 1."""
        risk = (self.events_control.sum() + 1) / (self.n_control.sum() + 2)
        shift = log_odds_shift(*np.sum(self.arms, axis=(0, 2)))
        return float(special.expit(special.logit(risk) + shift))

    def cautions(self, treatment: str, control: str) -> list[Note]:
        if notes := self._all_alike("the effect"):
            return notes
        for name, (events, n) in zip((treatment, control), self.arms, strict=True):
            what = "the far limit of the effect"
            notes += _all_alike(events.sum(), n.sum(), f"any {name} arm", what, " in one arm")
        if count := int((self.events_treatment + self.events_control == 0).sum()):
            message = (
                f"No events in either arm of {plural(count, 'study', 'studies')}. Such studies are "
                "kept, and nothing is added to any count."
            )
            notes.append(Note("double-zero", message))
        return notes

    def summary(self, treatment: str, control: str) -> str:
        first, second = self.table_cells(slice(None), " of ")
        studies = plural(len(self), "study", "studies")
        what = "Without the event" if self.is_swapped else "Events"
        return f"{studies}. {what}: {treatment} {first}; {control} {second}."

    def methods(self, measure: EffectMeasure) -> str:
        if measure.key == ODDS_RATIO.key:
            arms = (
                "The events in each arm were binomial, with log odds m + δ/2 under treatment and "
                "m − δ/2 under control."
            )
        else:
            arms = (
                f"The events in each arm were binomial. A study's two risks were set by its "
                f"{measure.linear_name} δ and by m, the mean of its arms' log odds, which keeps "
                "both between 0 and 1 (Richardson, Robins and Wang 2017)."
            )
        return (
            f"{arms} Each study had its own baseline m, so arms were compared only within studies. "
            "No continuity correction was made, and studies without events were kept."
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class SingleArms(_EventCounts):
    """Events and totals with no comparison."""

    events: Ints
    n: Ints

    kind = "single arms"
    headings = ("Events/n",)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"events": self.events, "n": self.n}

    def measure(self, asked: str | None) -> EffectMeasure:
        if asked:
            raise OptionError(
                f"A {MEASURES[asked].name} needs studies with two arms, and these are single "
                f"arms. Leave out {mention('measure')}, and state any prior on the log odds."
            )
        return RISK

    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        from likelier.inference.hierarchical import LogOddsLikelihoods

        return LogOddsLikelihoods.of(self.events, self.n), None

    def observed(self, measure: EffectMeasure) -> Observed:
        return frequentist.observed_log_odds(*np.array([self.events, self.n], float))

    def confidence_intervals(self, measure: EffectMeasure, z: float) -> Floats:
        return frequentist.wilson_intervals(self.events.astype(float), self.n.astype(float), z)

    def cautions(self, treatment: str, control: str) -> list[Note]:
        return self._all_alike("the risk")

    def summary(self, treatment: str, control: str) -> str:
        (events,) = self.table_cells(slice(None), " of ")
        return f"{plural(len(self), 'study', 'studies')}. Events: {events}."

    def methods(self, measure: EffectMeasure) -> str:
        return "The events in each study were binomial."
