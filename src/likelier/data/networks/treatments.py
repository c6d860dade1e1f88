"""The names of the treatments: as the user renames them, and with none spelt in two ways."""

import re
from collections.abc import Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.cells import quoted, word_key
from likelier.data.levels import factor_of
from likelier.data.table import DataTable
from likelier.results.figure_options import renaming

MAX_TREATMENTS = 100
# In a shorter word one letter is no slip: t-PA and r-PA, CBT and DBT, drug A and drug B.
_SHORTEST_MISSPELT = 5
_JOINS = re.compile(r"(?<=\w)\s*(?:\+|&|\bplus\b|\band\b)\s*(?=\w)")
_WITHIN_A_NAME = re.compile(r"(?<=[^\W\d])[-\s./]+(?=\w)|(?<=\d)[-\s]+(?=[^\W\d])")


class Treatments(NamedTuple):
    """Row i has the treatment `names[codes[i]]`. `given` tells apart those that were merged."""

    names: tuple[str, ...]
    codes: Ints
    given: Ints
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, table: DataTable, column: str, renamed: Sequence[str]) -> "Treatments":
        factor = factor_of(table[column], table.where(column), fold_case=True)
        new: dict[int, str] = {}
        for old, name in map(renaming, renamed):
            if new.setdefault(factor.code_of(old, "treatment_name"), name) != name:
                raise OptionError(f"{mention('treatment_name')} gives {old!r} two names.")
        called = [new.get(code, level) for code, level in enumerate(factor.levels)]
        spelt = {word_key(name): name for name in [*called, *new.values()]}
        places = {key: place for place, key in enumerate(spelt)}
        codes = np.array([places[word_key(name)] for name in called])
        notes = list(factor.notes)
        for code in np.flatnonzero(np.bincount(codes) > 1).tolist():
            merged = [quoted(factor.levels[each]) for each in np.flatnonzero(codes == code)]
            said = f"The treatments {' and '.join(merged)} were counted as one."
            notes.append(Note("treatments-combined", said, methods=said))
        return cls(tuple(spelt.values()), codes[factor.codes], factor.codes, tuple(notes))


def check_names(source: str, names: Sequence[str], arms: Ints, are_distinct: bool) -> None:
    """Stop at too many, or at two that look like one and that no study has both of."""
    remedy = f"Check that {mention('arm')} names the column of treatments, or merge some."
    limits.check_limit(source, len(names), MAX_TREATMENTS, "treatments", remedy)
    keys = [] if are_distinct else [_key(name) for name in names]
    alike = [
        [names[x] for x in sorted((a, b), key=lambda x: (arms == x).sum())]  # the rarer first
        for a, b in combinations(range(len(keys)), 2)
        if (keys[a] == keys[b] or _is_slip(names[a].casefold(), names[b].casefold()))
        and not ((arms == a).any(axis=1) & (arms == b).any(axis=1)).any()
    ]
    if alike:
        pairs = listed([" and ".join(map(quoted, pair)) for pair in alike], 10, "; ")
        raise DataError(
            f"{source}: {pairs} look like one treatment spelt in two ways. Correct the file, or "
            f"give {mention('treatment_name', '='.join(alike[0]))}. If they are different "
            f"treatments, give {mention('similar_names', 'distinct')}.",
            option="similar_names",
            candidates=["distinct"],
        )


def _key(name: str) -> list[str]:
    """The same for t-PA and tPA, and for A + B and B plus A."""
    return sorted(_WITHIN_A_NAME.sub("", part) for part in _JOINS.split(name.casefold()))


def _is_slip(first: str, second: str) -> bool:
    """Whether a long word has one letter added, changed, or swapped with its neighbour."""
    if abs(len(first) - len(second)) > 1:
        return False
    start = _in_common(first, second)
    end = _in_common(first[start:][::-1], second[start:][::-1])
    one, other = first[start : len(first) - end], second[start : len(second) - end]
    is_small = max(len(one), len(other)) == 1 or (len(one) == 2 and one == other[::-1])
    before, after = re.split(r"[\W\d]", first[:start]), re.split(r"[\W\d]", first[start:])
    is_long = len(before[-1] + after[0]) >= _SHORTEST_MISSPELT
    return is_small and (one + other).isalpha() and is_long


def _in_common(first: str, second: str) -> int:
    """The length of the start that they share."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))
