"""What every kind of study has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import LikelierError, OptionError
from likelier.core.measures import MEASURES, EffectMeasure
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.studies.further_columns import StudyColumns
from likelier.data.studies.reviewed import AsReviewed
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
    **{
        f"{quantity}_{arm}": f"{arm} {words}"
        for quantity, words in (("mean", "mean"), ("sd", "sd"), ("se", "se"), ("time", "time"))
        for arm in ("treatment", "control")
    },
    "o_minus_e": "O−E",
    "tp": "true positives",
    "fp": "false positives",
    "fn": "false negatives",
    "tn": "true negatives",
    "n_diseased": "people with the condition",
    "n_healthy": "people without it",
    "index_test": "test",
    "better": "which values are better",
    "icc": "intra-class correlation",
    "cluster_size": "mean cluster size",
    "cluster_design_effect": "design effect",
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
    further_columns: StudyColumns = field(default_factory=StudyColumns)
    design_effects: Floats | None = None  # by which the figures of cluster trials were divided
    subsets: tuple["Subset", ...] = ()
    notes: tuple[Note, ...] = ()
    reading: Reading = field(default_factory=Reading)
    review: AsReviewed | None = None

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
    def measures(self) -> tuple[str, ...]:
        """The keys of those that they can be combined on."""
        return (self.measure(None).key,)

    @property
    def reviews_measure(self) -> str | None:
        """The key of the one that their review uses. Peto's is an odds ratio like any other."""
        stated = self.review and self.review.settings.measure
        key = "or" if stated == "peto" else stated
        return key if key in self.measures else None

    @property
    def is_swapped(self) -> bool:
        """Whether the events counted are a review's non-events."""
        return self.review is not None and self.review.settings.swapped

    def _offered(self, key: str) -> EffectMeasure:
        if key not in self.measures:
            raise OptionError(
                f"Studies with {self.kind} give no {MEASURES[key].name}. Leave out "
                f"{mention('measure')}, or give it {' or '.join(self.measures)}.",
                option="measure",
                candidates=self.measures,
            )
        return MEASURES[key]

    @property
    def is_measurement(self) -> bool:
        """Whether the outcome is higher or lower, and not an event."""
        return False

    def scale_of_priors(self, measure: EffectMeasure) -> str:
        """In words, what sets the unit of a measure that has its own."""
        return f"the typical size of these estimates, {measure.prior_unit / 2:.3g}"

    @property
    def totals(self) -> Mapping[str, float]:
        """The sums of those columns that can be summed."""
        return {}

    @property
    def participants(self) -> int | None:
        """In all the arms together, if that is known."""
        sizes = [column for name, column in self.columns.items() if name.partition("_")[0] == "n"]
        effects = 1 if self.design_effects is None else self.design_effects
        return round(sum(float((n * effects).sum()) for n in sizes)) or None

    @property
    def as_two_arms(self) -> Any:
        """As `TwoArms`, for the analyses that need each arm's own counts; or else None."""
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

    def as_revman(self, measure: EffectMeasure, method: str) -> tuple[Observed, Pooled | None]:
        """Each study's estimate and the common one, by RevMan's method of that name."""
        observed = self.observed(measure)
        return observed, frequentist.inverse_variance(observed)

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
        return replace(self, further_columns=self.further_columns.take(rows), **changes)

    def named(self, chosen: Bools) -> str:
        """These studies in a message: "2 studies (Ash; Box)"."""
        labels = [*dict.fromkeys(self.labels[row] for row in np.flatnonzero(chosen))]
        return f"{plural(len(labels), 'study', 'studies')} ({listed(labels, 6, '; ')})"


@dataclass(frozen=True)
class Subset:
    """An outcome's studies under a condition on the table's rows; None if it leaves none.

    The one that `is_main` only holds the place of the studies that it belongs to.
    """

    name: str
    condition: str
    studies: Studies | None = None
    is_main: bool = False


@dataclass(frozen=True)
class Unreadable:
    """Stands in for an outcome whose rows cannot be used, so that the others still can."""

    outcome: str | None
    error: LikelierError
