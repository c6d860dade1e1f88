"""The comparisons that were asked for, from typed counts or from a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from likelier.analyses.compare.arms import both_arms
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.data.counts import Counts, parse_counts
from likelier.data.options import CountOptions
from likelier.data.studies import Reading, SingleArms, Studies, Unreadable
from likelier.results.records import Failure

_MISTYPED = re.compile(r"\w+/\d+|\d+/\w+")  # such as 1O/40, with a letter for a nought
_COUNTS = re.compile(r"-?[\d ,.]+(/|(out )?of)[\d ,.]+(\([\d ,.%]+\))?")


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


@dataclass(frozen=True)
class SingleArm:
    """One outcome in one arm."""

    counts: Counts
    outcome: str | None = None
    wording: Wording = field(default_factory=Wording)
    reading: Reading = field(default_factory=Reading)
    notes: tuple[Note, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return self.counts._asdict() | (self.reading.to_dict() if self.reading.source else {})


Item = Trial | SingleArm | Failure


def read_trials(data: Any, control: Any, options: CountOptions) -> list[Item]:
    """From a table, or from the treatment arm's counts and any control arm's."""
    is_text = isinstance(data, str) and (
        _COUNTS.fullmatch(data) or (_MISTYPED.fullmatch(data) and not Path(data).exists())
    )
    if control is not None or is_text or isinstance(data, tuple):
        arms = {"": data} if control is None else {"Treatment": data, "Control": control}
        if options.stated:
            return _cluster_trial(arms, options)
        counts = [parse_counts(arm, name or "The counts") for name, arm in arms.items()]
        return [SingleArm(counts[0]) if control is None else Trial(counts[0], counts[1])]
    from likelier.data.layouts.recognition import studies_of

    return [trial for item in studies_of(data, options, pooled=False) for trial in _each_row(item)]


def _cluster_trial(arms: dict[str, Any], options: CountOptions) -> list[Item]:
    """Typed counts are read as a table of one row, so that clusters have one set of rules."""
    from likelier.data.layouts.clusters import CLUSTER_OPTIONS
    from likelier.data.layouts.recognition import studies_of

    others = (name for name in options.stated if name not in CLUSTER_OPTIONS)
    options.refuse(others, "is for reading a file, not for counts")
    row: dict[str, list[int]] = {}
    for name, arm in arms.items():
        counts = parse_counts(arm, name or "The counts", effective=options.effective_counts)
        suffix = name and f"_{name.lower()}"
        row |= {f"events{suffix}": [counts.events], f"n{suffix}": [counts.n]}
    (item,) = studies_of(row, options, pooled=False)
    return [x if isinstance(x, Failure) else replace(x, reading=Reading()) for x in _each_row(item)]


def _each_row(item: Studies | Unreadable) -> Iterator[Item]:
    if isinstance(item, Unreadable):
        yield Failure(item.outcome, item.error)
        return
    if (studies := item if isinstance(item, SingleArms) else item.as_two_arms) is None:
        raise DataError(f"compare needs counts of events; for {item.kind} use meta")
    wording, notes = Wording.of(studies), studies.notes
    if len(studies) > 1:
        message = "Each study is analysed on its own. To combine them, use likelier meta."
        notes += (Note("several-studies", message),)
    for row, label in enumerate(studies.labels):
        names = (studies.outcome, label if len(studies) > 1 else None)
        about = ", ".join(filter(None, names)) or None, wording, studies.reading, notes
        arms = [Counts(events[row].item(), n[row].item()) for events, n in studies.arms]
        if isinstance(studies, SingleArms):
            yield SingleArm(arms[0], *about)
            continue
        lost = studies.lost if studies.design_effects is None else None
        yield Trial(arms[0], arms[1], *about, () if lost is None else tuple(lost[row].tolist()))
