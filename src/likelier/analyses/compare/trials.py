"""The comparisons that were asked for, from typed counts or from a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from likelier.analyses.compare.arms import both_arms
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.counts import Counts, parse_counts
from likelier.data.options import CountOptions
from likelier.data.studies import Reading, Studies, Unreadable
from likelier.results.records import Failure

_COUNTS = re.compile(r"[\d ,.]+/[\d ,.]+")


@dataclass(frozen=True)
class Trial:
    """One outcome in two arms."""

    treatment: Counts
    control: Counts
    outcome: str | None = None
    wording: Wording = field(default_factory=Wording)
    reading: Reading = field(default_factory=Reading)
    notes: tuple[Note, ...] = ()
    lost: tuple[int, ...] = ()
    """The further patients of each arm, whose outcome is not known."""

    @property
    def total(self) -> Counts:
        return both_arms(self.treatment, self.control)

    def to_dict(self) -> dict[str, Any]:
        counts = {
            "events_treatment": self.treatment.events,
            "n_treatment": self.treatment.n,
            "events_control": self.control.events,
            "n_control": self.control.n,
        }
        return counts | (self.reading.to_dict() if self.reading.source else {})


def read_trials(data: Any, control: Any, options: CountOptions) -> list[Trial | Failure]:
    """From a table, or from the treatment arm's counts and the control arm's."""
    if control is not None:
        if options.stated:
            return _cluster_trial(data, control, options)
        return [Trial(parse_counts(data, "Treatment"), parse_counts(control, "Control"))]
    if isinstance(data, tuple) or (isinstance(data, str) and _COUNTS.fullmatch(data)):
        raise DataError("give the control arm's counts too, such as 252/304 238/303")
    from likelier.data.layouts.recognition import studies_of

    return [trial for item in studies_of(data, options, pooled=False) for trial in _each_row(item)]


def _cluster_trial(treatment: Any, control: Any, options: CountOptions) -> list[Trial | Failure]:
    """Typed counts are read as a table of one row, so that clusters have one set of rules."""
    from likelier.data.layouts.clusters import CLUSTER_OPTIONS
    from likelier.data.layouts.recognition import studies_of

    others = (name for name in options.stated if name not in CLUSTER_OPTIONS)
    options.refuse(others, "is for reading a file, not for counts")
    row: dict[str, list[int]] = {}
    for name, arm in (("Treatment", treatment), ("Control", control)):
        counts = parse_counts(arm, name, effective=options.effective_counts)
        row |= {f"events_{name.lower()}": [counts.events], f"n_{name.lower()}": [counts.n]}
    (item,) = studies_of(row, options, pooled=False)
    return [replace(x, reading=Reading()) if isinstance(x, Trial) else x for x in _each_row(item)]


def _each_row(item: Studies | Unreadable) -> Iterator[Trial | Failure]:
    if isinstance(item, Unreadable):
        yield Failure(item.outcome, item.error)
        return
    if (studies := item.as_two_arms) is None:
        raise DataError("compare needs counts in two arms; for estimates or single arms use meta")
    wording, notes = Wording.of(studies), studies.notes
    if len(studies) > 1:
        message = "Each study is analysed on its own. To combine them, use likelier meta."
        notes += (Note("several-studies", message),)
    has_losses = studies.lost is not None and studies.design_effects is None
    for row, label in enumerate(studies.labels):
        names = (studies.outcome, label if len(studies) > 1 else None)
        yield Trial(
            Counts(studies.events_treatment[row].item(), studies.n_treatment[row].item()),
            Counts(studies.events_control[row].item(), studies.n_control[row].item()),
            ", ".join(filter(None, names)) or None,
            wording,
            studies.reading,
            notes,
            tuple(studies.lost[row].tolist()) if has_losses else (),
        )
