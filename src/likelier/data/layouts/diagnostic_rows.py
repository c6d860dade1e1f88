"""Tables with a row for each study of a test's accuracy, and one study's counts as typed.

Programs put the four counts in different orders, so in a table they are found only by name.
"""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.data.counts import narrowed, parse_counts
from likelier.data.layouts.assembly import Assembly, Item
from likelier.data.layouts.count_columns import Findings, arm_counts, holds_fractions
from likelier.data.layouts.headers import by_header
from likelier.data.layouts.recognition import with_something_left
from likelier.data.layouts.roles import (
    Roles,
    candidates,
    first_of,
    named_columns,
    settled,
    with_descriptions,
)
from likelier.data.layouts.subsets import with_subsets
from likelier.data.layouts.written_once import filled_down
from likelier.data.options import DiagnosticOptions, FileOptions, StudyOptions
from likelier.data.reading import Source, read_table
from likelier.data.studies import Reading, Studies
from likelier.data.studies.counts import COUNT_ROLES
from likelier.data.studies.diagnostic import DiagnosticStudies
from likelier.data.table import DataTable

CELLS = ("tp", "fp", "fn", "tn")
# For the people with the condition, and for those without: correct results, wrong ones, and all.
_GROUPS = (("tp", "fn", "n_diseased"), ("tn", "fp", "n_healthy"))
_HEADERS = by_header(
    {
        "tp": "tp truepositive truepositives truepos",
        "fp": "fp falsepositive falsepositives falsepos",
        "fn": "fn falsenegative falsenegatives falseneg",
        "tn": "tn truenegative truenegatives trueneg",
        "n_diseased": "np diseased ndiseased totaldiseased dis ndis cases ncases withdisease",
        "n_healthy": "nn healthy nhealthy totalhealthy nondiseased nnondiseased totalnondiseased "
        "nondis controls ncontrols noncases withoutdisease",
    }
)
# As in "True positives (TP)", "TP (n)" and "n_TP".
_HEADERS |= {
    form: role
    for header, role in _HEADERS.items()
    if role in CELLS
    for form in (header + role, role + header, f"{header}n", f"n{header}", f"numberof{header}")
}
# These count only if their cells read 45/50.
_FRACTIONS = by_header(
    {"tp": "sensitivity sens sensitivitynn", "tn": "specificity spec specificitynn"}
)
_TESTS = ("indextest", "test", "testname", "modality")
_TYPED = re.compile(r"[-\d\s.,;/]*[\s,;/][-\d\s.,;/]*|\d+")
_HOW_TO_TYPE = (
    "Give a table; or four counts in the order TP FP FN TN, such as 45 10 5 90; or the correct "
    "results among people with the condition and without it, such as 45/50 90/100."
)


def read_diagnostic(source: Source, asked: DiagnosticOptions) -> list[Item]:
    """The studies of each test, in order of appearance; `outcome` is the test's name."""
    if (typed := _typed(source, asked)) is not None:
        return [typed]
    table = read_table(source, **asked.part(FileOptions).stated)
    roles = _roles(table, asked)

    def read(options: StudyOptions) -> list[Item]:
        return with_something_left(_read_rows(table, roles, options))

    # Counts of tests are never cluster trials', so a column headed ICC is left alone.
    options = StudyOptions.of({**asked.stated, "effective_counts": True})
    has_subsets = options.where or options.also_where
    return with_subsets(read(options), read, table, options) if has_subsets else read(options)


def _typed(source: Any, asked: DiagnosticOptions) -> DiagnosticStudies | None:
    if source is None:
        given = [getattr(asked, cell) for cell in CELLS if asked.has(cell)]
    elif isinstance(source, str) and _TYPED.fullmatch(narrowed(source)):
        given = re.split(r"[\s;]+|,\s+" if " " in source else "[,;]", narrowed(source).strip())
    elif isinstance(source, tuple | list) and all(map(np.isscalar, source)):
        given = list(source)
    else:
        return None
    of_tables = DiagnosticOptions.declared.keys() - set(CELLS if source is None else ())
    asked.refuse(sorted(of_tables), "is for a table of studies, and none was given.")
    if len(given) == 2 and all("/" in str(each) for each in given):
        (tp, diseased), (tn, healthy) = map(parse_counts, given)
    elif len(given) == len(CELLS):
        # The last of a pair is checked as a count, and against nothing.
        tp, fp, fn, tn = (
            parse_counts((0, x), c.upper()).n for c, x in zip(CELLS, given, strict=True)
        )
        diseased, healthy = tp + fn, tn + fp
    else:
        raise DataError(_HOW_TO_TYPE)
    return _studies(np.array([[tp, diseased, tn, healthy]]), {"labels": ("Study",)})


def _roles(table: DataTable, asked: DiagnosticOptions) -> Roles:
    """The test's column has the role `outcome`, by which `Assembly` divides the rows."""
    wanted = (*_GROUPS[0], *_GROUPS[1], "study", "index_test", "subgroup")
    named = named_columns(table, {role: getattr(asked, role) for role in wanted})
    found = candidates(table, _FRACTIONS, named)
    found = {role: names for role, names in found.items() if holds_fractions(table[names[0]])}
    found |= candidates(table, _HEADERS, named)
    roles = settled(table, {r: names for r, names in found.items() if r not in named}) | named
    lacking = [
        group
        for group in _GROUPS
        if sum(role in roles for role in group) < 2
        and not (group[0] in roles and holds_fractions(table[roles[group[0]]]))
    ]
    if lacking:
        cells = [mention(role) for role in CELLS if role not in roles and role in sum(lacking, ())]
        raise DataError(
            f"{table.source}: not all the counts were found, and their order is never guessed. "
            f"Head the columns TP, FP, FN and TN, or name them with {either(cells, 'and')}; totals "
            f"can stand in for the wrong results, with {mention('n_diseased')} and "
            f"{mention('n_healthy')}. {table.column_list()}",
            candidates=table.names,
        )
    others = [name for role, name in roles.items() if role != "subgroup"]
    if test := roles.pop("index_test", None) or first_of(table, _TESTS, others):
        roles["outcome"] = test
    roles = with_descriptions(table, roles, row_per_study=True)
    if asked.pool_tests and roles.pop("outcome", None) is None:
        raise OptionError(
            f"{table.source} has no column of tests; leave out {mention('pool_tests')}."
        )
    return {role: name for role, name in roles.items() if role not in ("event_is", "better")}


def _read_rows(table: DataTable, roles: Roles, options: StudyOptions) -> list[Item]:
    table = filled_down(table, roles, "outcome", "subgroup")
    assembly = Assembly(table, roles, options, "a row per study")
    columns = assembly.reading.columns
    columns = {"index_test" if role == "outcome" else role: columns[role] for role in columns}
    reading = Reading(table.source, assembly.reading.layout, columns)
    counts = _counts(table, roles, assembly.findings)

    def build(rows: Ints, test: str | None) -> Studies:
        notes: list[Note] = []
        rows = assembly.usable(rows[assembly.without_totals(rows, counts[rows], notes)], notes)
        # With a fifth figure, no two of them are taken for a control arm that rows may share.
        fields = assembly.fields(rows, np.pad(counts[rows], ((0, 0), (0, 1))), notes)
        fields["notes"] = tuple(
            _on_independence(assembly, rows, note) if note.code == "duplicate-labels" else note
            for note in fields["notes"]
        )
        return _studies(counts[rows], fields | {"outcome": test, "reading": reading})

    return assembly.each_outcome(build)


def _counts(table: DataTable, roles: Roles, findings: Findings) -> Floats:
    """A line for each row: the correct results and the total, in each group.

    A study may report only one group, and leave all the cells of the other empty.
    """
    columns, blanks = [], []
    for right, wrong, total in _GROUPS:
        counted, other = (right, wrong) if right in roles else (wrong, right)
        own = {"events": counted, "non_events": other, "n": total}
        own = {quantity: roles[role] for quantity, role in own.items() if role in roles}
        events, n = arm_counts(table, own, "", findings)
        is_blank = np.all([table[name].missing for name in own.values()], axis=0)
        columns += [
            np.where(is_blank, 0, x) for x in (events if counted == right else n - events, n)
        ]
        blanks.append(is_blank)
    counts = np.transpose(columns)
    for row in np.flatnonzero((blanks[0] != blanks[1]) & ~np.isnan(counts).any(axis=1)).tolist():
        findings.gaps.pop(row, None)
    return counts


def _studies(counts: Floats, fields: dict[str, Any]) -> DiagnosticStudies:
    studies = DiagnosticStudies(
        **dict(zip(COUNT_ROLES, counts.T.astype(np.int64), strict=True)), **fields
    )
    return studies.without_empty(keep_lone_arms=True)


def _on_independence(assembly: Assembly, rows: Ints, note: Note) -> Note:
    times = Counter(assembly.labels[row] for row in rows.tolist())
    repeated = [
        row for row in rows.tolist() if assembly.labels[row] and times[assembly.labels[row]] > 1
    ]
    names = listed([*dict.fromkeys(quoted(assembly.labels[row]) for row in repeated)], 6)
    message = (
        f"A study is repeated in {assembly.table.row_list(repeated)} ({names}), and each row "
        "counts as an independent study. Rows for several thresholds, readers or tests in the same "
        "people are not independent, and make the intervals too narrow. If so, keep one row for "
        f"each study with {mention('where')}, or name the column of tests with "
        f"{mention('index_test')}."
    )
    return replace(note, message=message, caution="studies repeated")
