"""The studies of one outcome, validated and ready for an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import LikelierError
from likelier.core.notes import Note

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
class Studies:
    """What every kind of study data has. Arrays and tuples hold one entry per study.

    `labels` are distinct. A covariate is an array of numbers or a tuple of labels.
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

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoArms(Studies):
    """Events and totals in a treatment arm and a control arm. An arm may be empty (0/0)."""

    events_treatment: Ints
    n_treatment: Ints
    events_control: Ints
    n_control: Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class SingleArms(Studies):
    """Events and totals with no comparison."""

    events: Ints
    n: Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimates(Studies):
    """Estimates with positive standard errors.

    `ratio` names the ratio whose logarithms they are ("odds ratio"), where that is known.
    """

    estimates: Floats
    standard_errors: Floats
    ratio: str | None = None


@dataclass(frozen=True)
class Unreadable:
    """Stands in for an outcome whose rows cannot be used, so that the others still can."""

    outcome: str | None
    error: LikelierError


StudyData = TwoArms | SingleArms | Estimates
