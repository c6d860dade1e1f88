"""The studies of one outcome, validated and ready for an analysis.

A kind of study is one subclass of `Studies`: its columns, its measures, its likelihood and each
study's own estimate. An analysis asks for those, and never which kind it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, LikelierError, OptionError
from likelier.core.measures import (
    EFFECT,
    ODDS_RATIO,
    RATIO,
    RISK,
    RISK_CONTRASTS,
    RISK_DIFFERENCE,
    RISK_RATIO,
    EffectMeasure,
)
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.inference import frequentist
from likelier.inference.frequentist import Observed, Pooled

if TYPE_CHECKING:  # the integrator is slow to import, and reading a file does not need it
    from likelier.inference.hierarchical import StudyLikelihoods

Rows = Ints | slice | int
EventIs = Literal["good", "bad"]


@dataclass(frozen=True)
class Reading:
    """Where the data came from, and which column was taken for what.

    `columns` maps a role, named as its option is (`n_control`), to a column.
    """

    source: str = ""
    layout: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "layout": self.layout,
            "columns": dict(self.columns),
            "remarks": list(self.remarks),
        }

    def sentences(self) -> tuple[str, ...]:
        """The same in words; nothing for data that came from no table."""
        if not self.source:
            return ()
        taken = ", ".join(
            column if column == role else f"{column!r} as {_ROLE_WORDS.get(role, role)}"
            for role, column in self.columns.items()
        )
        return (f"Read {self.source} ({self.layout}); columns {taken}.", *self.remarks)


_ROLE_WORDS = {
    "events_treatment": "treatment events",
    "n_treatment": "treatment total",
    "non_events_treatment": "treatment non-events",
    "events_control": "control events",
    "n_control": "control total",
    "non_events_control": "control non-events",
    "n": "total",
    "non_events": "non-events",
    "se": "standard error",
    "lower": "lower limit",
    "upper": "upper limit",
    "event_is": "whether the event is good or bad",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Studies(ABC):
    """What every kind of study has. Arrays and tuples hold one entry per study.

    `labels` are distinct. A covariate is an array of numbers or a tuple of labels. A study that
    lacks a covariate or a subgroup is kept, with NaN or "" in its place.
    """

    labels: tuple[str, ...]
    outcome: str | None = None
    event_is: EventIs | None = None
    event_name: str | None = None
    treatment_name: str | None = None
    control_name: str | None = None
    subgroups: tuple[str, ...] | None = None
    covariates: Mapping[str, Floats | tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    reading: Reading = field(default_factory=Reading)

    kind: ClassVar[str]  # in words, for a message
    likelihood: ClassVar[str]  # its name in the JSON
    headings: ClassVar[tuple[str, ...]] = ()  # of a forest's columns of data

    def __len__(self) -> int:
        return len(self.labels)

    @property
    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """The data, by their names in the JSON."""

    @abstractmethod
    def measure(self, asked: str | None) -> EffectMeasure:
        """The measure to combine them on, given the key of one that was asked for."""

    @abstractmethod
    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        """Each study's likelihood on the measure's linear scale, and any baseline's prior."""

    @abstractmethod
    def observed(self, measure: EffectMeasure) -> Observed:
        """Each study's own estimate and standard error, on the linear scale."""

    @abstractmethod
    def imprecision(self) -> tuple[str, Floats]:
        """What small-study effects are regressed on, after its name."""

    @abstractmethod
    def summary(self, treatment: str, control: str) -> str:
        """How many there are and what they hold, given the names of the arms."""

    @abstractmethod
    def methods(self, measure: EffectMeasure) -> str:
        """The likelihood, for a paper."""

    @property
    def totals(self) -> dict[str, int]:
        """The sums of those columns that can be summed."""
        return {}

    @property
    def as_two_arms(self) -> "TwoArms | None":
        """For the analyses that need each arm's own counts."""
        return None

    def table_cells(self, rows: Rows) -> tuple[str, ...]:
        """What goes under `headings` for one study, or for several together."""
        return ()

    def confidence_intervals(self, measure: EffectMeasure, z: float) -> Floats:
        """Each study's own estimate, and its limits z standard errors away: shaped (study, 3)."""
        estimate, error = self.observed(measure)
        with np.errstate(over="ignore"):
            return measure.transform.forward(estimate[:, None] + np.outer(error, [0, -z, z]))

    def observed_remarks(self, measure: EffectMeasure) -> list[str]:
        """Where those estimates treat the data otherwise than the model does."""
        return []

    def frequentist_estimates(self, measure: EffectMeasure) -> dict[str, Pooled | None]:
        """By method; None where it gives no estimate."""
        observed = self.observed(measure)
        return {
            "inverse_variance": frequentist.inverse_variance(observed),
            "dersimonian_laird": frequentist.dersimonian_laird(observed),
        }

    def control_risk(self, log_odds_shift: Callable[[int, int], float]) -> float | None:
        """A typical one, if the data show it, with its log odds moved by f(events, patients)."""
        return None

    def cautions(self, treatment: str, control: str) -> list[Note]:
        """Where the data leave the answer to the prior."""
        return []

    def without_empty(self) -> Self:
        """Less any study that says nothing of the effect for lack of patients, and with a note."""
        return self

    def take(self, rows: Ints) -> Self:
        """Only these studies."""

        def cut(values: Any) -> Any:
            is_array = isinstance(values, np.ndarray)
            return values[rows] if is_array else tuple(values[row] for row in rows)

        own = {each.name: getattr(self, each.name) for each in fields(self)}
        changes: dict[str, Any] = {
            name: cut(values) for name, values in own.items() if isinstance(values, np.ndarray)
        }
        changes["labels"] = cut(self.labels)
        changes["subgroups"] = self.subgroups and cut(self.subgroups)
        changes["covariates"] = {name: cut(values) for name, values in self.covariates.items()}
        return replace(self, **changes)

    def named(self, chosen: Bools) -> str:
        """These studies in a message: "2 studies (Ash; Box)"."""
        labels = [self.labels[row] for row in np.flatnonzero(chosen)]
        return f"{plural(len(labels), 'study', 'studies')} ({listed(labels, 6, '; ')})"


class _EventCounts(Studies):
    """Events among the patients of each arm. `columns` alternate between events and totals."""

    likelihood = "binomial"

    @property
    def totals(self) -> dict[str, int]:
        return {name: int(column.sum()) for name, column in self.columns.items()}

    @property
    def arms(self) -> list[tuple[Ints, Ints]]:
        """The events and the totals of each arm."""
        columns = list(self.columns.values())
        return list(zip(columns[::2], columns[1::2], strict=True))

    def table_cells(self, rows: Rows, between: str = "/") -> tuple[str, ...]:
        return tuple(f"{events[rows].sum():,}{between}{n[rows].sum():,}" for events, n in self.arms)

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
    """Events and totals in a treatment arm and a control arm. An arm may be empty (0/0)."""

    events_treatment: Ints
    n_treatment: Ints
    events_control: Ints
    n_control: Ints

    kind = "counts in two arms"
    headings = ("Treatment\nevents/n", "Control\nevents/n")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        names = ("events_treatment", "n_treatment", "events_control", "n_control")
        return {name: getattr(self, name) for name in names}

    @property
    def cells(self) -> Floats:
        """Events and non-events with treatment, then with control: shaped (4, study)."""
        return np.array([cell for events, n in self.arms for cell in (events, n - events)], float)

    @property
    def as_two_arms(self) -> Self:
        return self

    def measure(self, asked: str | None) -> EffectMeasure:
        return RISK_CONTRASTS[asked or ODDS_RATIO.key]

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
        return f"{studies}. Events: {treatment} {first}; {control} {second}."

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
                f"A {RISK_CONTRASTS[asked].name} needs studies with two arms, and these are single "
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


@dataclass(frozen=True)
class Unreadable:
    """Stands in for an outcome whose rows cannot be used, so that the others still can."""

    outcome: str | None
    error: LikelierError
