"""Patients who would be counted twice: in several rows of their own, or in a shared arm."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import MISSING_LEVELS, name_key, quoted, text_of
from likelier.data.column import Column
from likelier.data.layouts import headers
from likelier.data.table import DataTable

# Patients with several rows

# A trait is taken as fixed despite this share of slips. Among strangers, sex differs in half.
_SLIPS = 0.1
# So many strangers agree in sex one time in a thousand.
_TELLING_REPEATS = 10
# A column of fewer different words than this is a trait, and not people's names or initials.
_FEWEST_NAMES = 8
# A header such as "study ID" needs so many values, with so many rows for each on average. Fewer
# are ties in a measurement, and more are a trait or the studies of a pooled file.
_FEWEST_PATIENTS, _FEWEST_VISITS, _MOST_VISITS = 12, 1.5, 12
_OF_PATIENTS = headers.PATIENT | headers.PERSON


def check_repeats(
    table: DataTable,
    repeats: str | None,
    *,
    groups: Iterable[Sequence[str]] = (),
    study: str | None = None,
    pooled: bool = True,
    counted: bool = False,
    remedy: str = "",
) -> DataTable:
    """Stop if a patient has several rows, unless `repeats` says to take them as independent.

    `groups` are the sets of columns within which a model lets rows be alike. `study` is a column
    of studies, which may share patients unless they are `pooled`. In a `counted` table a row may be
    many patients, so a plain "id" is not theirs. `remedy` is the analysis's own, with {} for the
    identifier or {occasion} for the column of visits.
    """
    identifiers = _identifiers(table, study, counted)
    found = _patients(table, identifiers, study, pooled) if identifiers else None
    if found is None:
        return table
    names, patients = found
    for group in groups:
        if set(map(table.find, group)) == set(identifiers) or _is_by_patient(
            table, group, patients
        ):
            return table
    firsts = _first_rows(patients)
    is_first = firsts == np.arange(len(table))
    tally = (
        f"{' and '.join(map(quoted, names))}, "
        f"the {len(table):,} rows are from {is_first.sum():,} patients"
    )
    if repeats == "independent":
        message = (
            f"By {tally}. Each row was counted as a patient, as asked; if one patient's rows are "
            "alike, the intervals are wrong."
        )
        return table.noted(Note("repeats-independent", message))
    row = int(firsts[is_first.argmin()])
    rows = table.row_list(np.flatnonzero(firsts == row))
    occasions = _varying(table, _headed(table, headers.OCCASION), firsts)
    sentences = (
        f"{table.source}: by {tally} ({quoted(table[names[-1]].cell(row))} is in {rows}), and each "
        "row would count as a patient. Keep one row for each patient.",
        remedy.format(":".join(names), occasion=quoted(occasions[0]) if occasions else "visit"),
        f"If the rows are different people, give {mention('repeats', 'independent')}.",
    )
    raise DataError(" ".join(filter(None, sentences)), option="repeats", candidates=["independent"])


def _headed(table: DataTable, keys: Collection[str]) -> list[str]:
    return [name for key, names in table.names_by_key.items() if key in keys for name in names]


def _identifiers(table: DataTable, study: str | None, counted: bool) -> list[str]:
    """The columns that most surely name the patient. Beside them, "id" may be anything."""
    kinds: list[tuple[set[str], Callable[[Column], bool]]] = [
        (headers.UNIQUE_PATIENT, lambda _: True),
        (headers.PATIENT, lambda _: True),
        (headers.PERSON, _names_people),
    ]
    if not counted:
        # A plain "id" that never repeats may only number the rows.
        kinds.append((headers.RECORD, lambda column: not _all_differ(column)))
        kinds.append((headers.PERHAPS_PATIENT, _numbers_people))
    for keys, fits in kinds:
        if names := [x for x in _headed(table, keys) if x != study and fits(table[x])]:
            return names
    return []


def _names_people(column: Column) -> bool:
    """Whether these are names or codes, and not the few words or the 0 and 1 of a trait."""
    cells = column.distinct[0]
    if len(cells) >= _FEWEST_NAMES:
        return True
    texts = [text for text in map(text_of, cells) if text.casefold() not in MISSING_LEVELS]
    return len(texts) > 2 and all(re.search(r"\d|^.$", text) for text in texts)


def _numbers_people(column: Column) -> bool:
    """Whether there are many values, with a few rows for each, and they are no measurements."""
    values = len(column.distinct[0])
    if values < _FEWEST_PATIENTS or not _FEWEST_VISITS <= len(column) / values <= _MOST_VISITS:
        return False
    return not (column.is_numeric and (column.numbers.values % 1 > 0).any())


def _patients(
    table: DataTable, names: list[str], study: str | None, pooled: bool
) -> tuple[list[str], Ints] | None:
    """The columns that tell patients apart, and each row's patient; None if nobody repeats.

    Numbers may start again in each study or site. But a site can also be a part of the body, or
    a place that the patient moved to, so the same age or sex under a number settles it.
    """
    if any(_all_differ(table[name]) for name in names):
        return None
    unknown = np.logical_or.reduce([table[name].missing for name in names])
    key = name_key(names[0])
    within = _headed(table, headers.NUMBERED_WITHIN)
    if study and not pooled:
        names = [study, *names]
    elif study and study not in (*within, *_headed(table, headers.OCCASION)):
        within.append(study)
    firsts = _first_rows(_codes(table, names))
    within = _varying(table, within, firsts)
    # Only strangers show that each arm has its own numbers, for a crossover looks just the same.
    for scope in ([], within, within + _headed(table, headers.ARM)):
        patients = np.where(unknown, -1 - np.arange(len(table)), _codes(table, scope + names))
        firsts = _first_rows(patients)
        later = np.flatnonzero(firsts != np.arange(len(table)))
        if not len(later):
            return None
        same = key in headers.UNIQUE_PATIENT or _same_people(table, later, firsts[later])
        if same or (same is None and len(scope) >= len(within)):
            return scope + names, patients
    # Strangers under one plain "id" are a family or a matched set, unless they come for visits.
    has_visits = _varying(table, _headed(table, headers.VISIT), firsts)
    return (scope + names, patients) if has_visits or key in _OF_PATIENTS else None


def _all_differ(column: Column) -> bool:
    """The usual case, so it is settled without numbering the cells."""
    cells = column.cells
    if column.codes is not None:
        return len(cells) == len(column)
    if column.holds_numbers:
        return bool((np.diff(np.sort(cells)) != 0).all())
    with suppress(TypeError):  # Cells that are lists cannot be hashed.
        return len(set(cells.tolist())) == len(cells)
    return False


def _same_people(table: DataTable, rows: Ints, earlier: Ints) -> bool | None:
    """Whether by sex, birth or age these rows are the same people as the earlier; None if open."""
    verdict = None
    fixed = _headed(table, headers.FIXED_TRAIT)
    for name in fixed + _headed(table, headers.AGE):
        column, codes = table[name], _codes(table, [name])
        given = ~column.missing[rows] & ~column.missing[earlier]
        now, before = codes[rows[given]], codes[earlier[given]]
        slips = int((now != before).sum())
        if name in fixed and slips > max(1, _SLIPS * len(now)):
            return False
        # A trait that nearly everyone shares agrees among strangers too.
        if len(now) >= _TELLING_REPEATS and slips <= _SLIPS * len(now):
            is_varied = np.bincount(now).max() < (1 - 2 * _SLIPS) * len(now)
            verdict = True if is_varied else verdict
    return verdict


def _varying(table: DataTable, names: list[str], firsts: Ints) -> list[str]:
    """The columns in which some row differs from the row that `firsts` gives for it."""
    codes = {name: table[name].distinct[1] for name in names}
    return [name for name in names if (codes[name] != codes[name][firsts]).any()]


def _codes(table: DataTable, names: Sequence[str]) -> Ints:
    """A number for each combination of these columns' values, small enough to index by."""
    codes = np.zeros(len(table), np.int64)
    for name in names:
        cells, own = table[name].distinct
        codes = codes * len(cells) + own
        if codes.max() > 4 * len(table):
            codes = np.unique(codes, return_inverse=True)[1]
    return codes


def _first_rows(codes: Ints) -> Ints:
    """For each row, the first that has its code."""
    codes = codes - codes.min()
    firsts = np.full(codes.max() + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts[codes]


def _is_by_patient(table: DataTable, group: Sequence[str], patients: Ints) -> bool:
    """Whether these columns join a patient's rows and no others, as a site would not."""
    known = patients >= 0
    firsts, patients = _first_rows(_codes(table, group)[known]), patients[known]
    return bool((patients[firsts] == patients).all() and (firsts != np.arange(len(firsts))).any())


# Studies with a label or an arm in common

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d| ?(?:[mµμ]?g|iu|u)\b)")
_DOSE = re.compile(
    r"\d+(?:[.,]\d+)? ?(?:[mµμun]?g|mcg|ml|iu|u|gy|%|h|d|w|wk|(?:day|week|month)s?)(?![a-z])"
)
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
# Words that begin the labels of unrelated studies.
_GENERIC = re.compile(
    "study|trial|rct|site|centre|center|hospital|clinic|cohort|stratum|the|de|van|von|der|al|el|st"
)


class SharedArm(NamedTuple):
    """The places of studies with the same counts in one arm, and how sure it is that it is one."""

    places: list[int]
    likely: bool


def shared_arms(
    labels: Sequence[str],
    arms: Sequence[tuple[float, ...]],
    is_distinctive: Callable[[Sequence[float]], bool],
) -> list[SharedArm]:
    """The sets of rows that seem to hold one arm; `arms` are each row's figures, its size last.

    The same counts are evidence only under labels of one trial, or if too large for chance.
    Large counts without telling labels are not `likely`: they may be as a review shared them out.
    """
    found = []
    for places in _alike((arm, place) for place, arm in enumerate(arms) if arm[-1]):
        trials = [(trial_of(labels[place]), place) for place in places]
        related = _alike((trial, place) for trial, place in trials if trial)
        if is_distinctive(arms[places[0]]):
            named = all(re.search(r"[^\W\d]{2}", trial) for trial, _ in trials)
            found.append(SharedArm(places, named or bool(related)))
        else:
            found += [SharedArm(each, True) for each in related]
    return found


@lru_cache(maxsize=1024)
def trial_of(label: str) -> str:
    """The part of a label that a trial's comparisons share: its first name, numbers and year.

    It is "ash 2011" for "Ash et al. 2011b" and "Ash low dose (2011)", and "isis 2" for "ISIS-2".
    """
    text = label.casefold()
    year = _YEAR.search(text)
    bare = _DOSE.sub(" dose ", re.sub(r"[(\[].*", "", _YEAR.sub(" year ", text)))
    tokens = [token for token in _TOKEN.findall(bare) if not _GENERIC.fullmatch(token)]
    if not tokens or tokens[0] == "year":
        return text
    return " ".join([tokens[0], *takewhile(str.isdigit, tokens[1:]), year[0] if year else ""])


def joint_label(labels: Sequence[str]) -> str:
    """One label for rows that were added together: the words that they all start with."""
    pieces = zip(*(re.findall(rf"{_TOKEN.pattern}|.", label) for label in labels), strict=False)
    common = "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, pieces))
    common = common.rstrip(" ([-–,:;_/")
    is_whole = {trial_of(common)} == set(map(trial_of, labels))
    return common if is_whole else " + ".join(labels)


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
    """Notes on repeated labels, and on patients who may be counted twice under one."""
    if len(set(labels)) == len(labels):
        return []
    notes = []
    if repeated := [quoted(label) for label, n in Counter(labels).items() if label and n > 1]:
        message = f"More than one row is labelled {listed(repeated)}; each is a study of its own."
        notes.append(Note("duplicate-labels", message))
    studies = list(zip(labels, figures, rows, strict=True))
    whole = _alike(((label, *values), row) for label, values, row in studies)
    if whole:
        message = f"Rows {_sets(whole)} are the same: those patients may be counted twice."
        notes.append(Note("double-counting", message))
    controls = _alike(((x, *v[2:]), row) for x, v, row in studies if x and len(v) == 4)
    if shared := [each for each in controls if each not in whole]:
        message = (
            f"Rows {_sets(shared)} have the same label and control arm. Unless it was shared out "
            "between them, those patients are counted twice."
        )
        notes.append(Note("double-counting", message))
    return notes


def _alike(keyed: Iterable[tuple[Hashable, int]]) -> list[list[int]]:
    """The numbers that have each key, where there are several."""
    groups: dict[Hashable, list[int]] = {}
    for key, number in keyed:
        groups.setdefault(key, []).append(number)
    return [group for group in groups.values() if len(group) > 1]


def _sets(groups: list[list[int]]) -> str:
    return listed([f"{listed(list(map(str, rows[:-1])))} and {rows[-1]}" for rows in groups])
