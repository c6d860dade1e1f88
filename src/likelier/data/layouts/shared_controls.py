"""What becomes of an arm that several rows share: it is joined, kept as split, or asked about."""

from collections import Counter
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted, text_of, word_key
from likelier.data.layouts.assembly import Assembly
from likelier.data.layouts.double_counting import SharedArm, shared_arms
from likelier.data.table import DataTable

_IF_REPEATED = (
    "If it is one arm, repeated for each comparison, give "
    f"{mention('shared_control', 'repeated')}: it then counts once, against the other arms added "
    "together."
)
_IF_SPLIT = (
    "If it has been shared out between the rows already, or they are different people, give "
    f"{mention('shared_control', 'split')}. If a row was entered twice, delete it."
)
_IF_BOTH = "To answer for each study, write repeated or split in a column headed shared_control."
_SHARINGS = ("repeated", "split")
_AS_SPLIT = "It was taken as already shared out between them."


def without_shared_arms(
    assembly: Assembly, rows: Ints, counts: Floats, notes: list[Note]
) -> tuple[Ints, Floats]:
    """Two-arm studies in which no arm is counted twice; `counts` has a line for each.

    Where an arm was repeated for each comparison, the other arms are added together, as the
    Cochrane Handbook recommends (section 23.3.4).
    """
    unanswered: dict[int, tuple[SharedArm, Ints, str]] = {}
    split: dict[int, str] = {}
    as_split: set[int] = set()
    column = _sharing_column(assembly.table)
    treatment, control = slice(assembly.figures.width), slice(assembly.figures.width, None)
    for arm, shared, other in (
        ("control", control, treatment),
        ("treatment", treatment, control),
    ):
        arms = list(map(tuple, counts[:, shared].tolist()))
        if len(set(arms)) == len(arms):
            continue
        joined: list[int] = []
        labels = [assembly.labels[row] for row in rows.tolist()]
        for each in shared_arms(labels, arms, assembly.figures.is_distinctive):
            first, own = each.places[0], rows[each.places]
            words = f"{assembly.table.row_list(own)} have the same {arm} arm"
            words += f", {assembly.figures.words(arms[first])}"
            if (choice := _sharing(assembly, column, own)) == "repeated":
                counts[first, other] = assembly.figures.combine(counts[each.places, other])
                joined += each.places[1:]
                done = assembly.join(own)
                notes.append(replace(_sharing_note(words, done), methods=assembly.combining))
            elif choice == "split":
                split.setdefault(own[0], words)
                as_split.update(own.tolist())
            else:
                unanswered.setdefault(own[0], (each, own, words))
        if joined:
            rows, counts = np.delete(rows, joined), np.delete(counts, joined, axis=0)
    if any(each.likely for each, _, _ in unanswered.values()):
        lines = [
            f"{words} ({listed([quoted(assembly.labels[row]) for row in own], 5)})"
            for _, own, words in unanswered.values()
        ]
        remedies = [_IF_REPEATED, _IF_SPLIT, *[_IF_BOTH] * (len(lines) > 1)]
        raise DataError(
            f"{assembly.table.source}: {listed(lines, separator='; ')}. {' '.join(remedies)}",
            candidates=_SHARINGS,
        )
    done = f"Each counts as a study. {_IF_REPEATED}"
    notes += [_sharing_note(words, done) for _, _, words in unanswered.values()]
    notes += [_sharing_note(words, _AS_SPLIT) for words in split.values()]
    notes += _unjoined_notes(assembly, column, rows, counts, as_split)
    return rows, counts


def _sharing_column(table: DataTable) -> str | None:
    """Under that header, a column may also just mark the studies with a yes."""
    for name in table.names_by_key.get("sharedcontrol", ()):
        if any(word_key(text) in _SHARINGS for text in table[name].texts):
            return name
    return None


def _sharing(assembly: Assembly, name: str | None, rows: Ints) -> str | None:
    """Whether an arm of these studies is repeated or split: as they say, or else the option."""
    if name is None:
        return assembly.options.shared_control
    column = assembly.table[name]
    own = assembly.with_followers(rows.tolist())
    said = {row: text_of(column.cell(row)) for row in own if not column.missing[row]}
    choices = set(map(word_key, said.values()))
    if len(choices) > 1 or choices.difference(_SHARINGS):
        faults = {row: f"says {quoted(word)}" for row, word in said.items()}
        remedy = "It must be repeated or split, and the same in all the rows that share an arm."
        raise assembly.table.error(faults, name, remedy)
    return choices.pop() if choices else assembly.options.shared_control


def _unjoined_notes(
    assembly: Assembly, column: str | None, rows: Ints, counts: Floats, as_split: set[int]
) -> list[Note]:
    """The user who says that controls are repeated may mean these too."""
    controls = list(map(tuple, counts[:, assembly.figures.width :].tolist()))
    times = Counter(controls)
    alike = [
        row
        for row in rows[[times[control] > 1 for control in controls]].tolist()
        if row not in as_split and _sharing(assembly, column, np.array([row])) == "repeated"
    ]
    if not alike:
        return []
    message = (
        f"The control arms of {assembly.table.row_list(alike)} were taken as alike by chance. "
        "To have rows joined, start their labels with one name and year."
    )
    return [Note("controls-alike", message)]


def _sharing_note(found: str, done: str) -> Note:
    return Note("shared-control", f"{found.capitalize()}. {done}")
