"""Studies that share a label. They stay separate studies, and the reader is told."""

from collections import Counter
from collections.abc import Hashable, Iterable

from likelier.core.notes import Note
from likelier.data.cells import listed, quoted


def distinct_labels(labels: list[str]) -> tuple[str, ...]:
    """The labels, numbered where they repeat; a study without one is called by its place."""
    labels = [label or f"Study {place}" for place, label in enumerate(labels, 1)]
    times = Counter(labels)
    used: Counter[str] = Counter()
    for place, label in enumerate(labels):
        if times[label] > 1:
            while labels[place] in times:
                used[label] += 1
                labels[place] = f"{label} ({used[label]})"
    return tuple(labels)


def duplicate_notes(labels: list[str], figures: list[list[float]], rows: list[int]) -> list[Note]:
    """Notes on repeated labels, and on patients who may be counted twice."""
    if len(set(labels)) == len(labels):
        return []
    notes = []
    if repeated := [quoted(label) for label, n in Counter(labels).items() if label and n > 1]:
        message = f"More than one row is labelled {listed(repeated)}; each is a study of its own."
        notes.append(Note("duplicate-labels", message))
    studies = list(zip(labels, figures, rows, strict=True))
    whole = _repeats(((label, *values), row) for label, values, row in studies)
    if whole:
        message = f"Rows {listed(whole)} are the same: those patients may be counted twice."
        notes.append(Note("double-counting", message))
    controls = _repeats(((x, *v[2:]), row) for x, v, row in studies if x and len(v) == 4)
    if shared := sorted(set(controls) - set(whole)):
        message = (
            f"Rows {listed(shared)} have the same label and control arm, which may be counted "
            "twice. If so, add the treatment arms together, or share the control arm out."
        )
        notes.append(Note("double-counting", message))
    return notes


def _repeats(keyed_rows: Iterable[tuple[Hashable, int]]) -> list[str]:
    """Such as "2 and 5", for each key that several rows have."""
    rows: dict[Hashable, list[str]] = {}
    for key, row in keyed_rows:
        rows.setdefault(key, []).append(str(row))
    return [f"{listed(same[:-1])} and {same[-1]}" for same in rows.values() if len(same) > 1]
