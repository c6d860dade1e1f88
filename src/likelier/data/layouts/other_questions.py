"""Tables that were made for another analysis: a network's, or a diagnostic test's."""

from dataclasses import replace

from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted, word_key
from likelier.data.studies import Studies
from likelier.data.table import DataTable

_STEMS = ("treat", "treatment", "trt", "t")


def other_analysis(table: DataTable) -> str:
    """A sentence for an error about the columns, with its space after it, or else nothing."""
    if table.names_by_key.keys() >= {"tp", "fp", "fn", "tn"}:
        return "If these are the results of a diagnostic test, use `likelier accuracy`. "
    if _treatment_columns(table):
        return "If the studies compare different treatments, use `likelier network`. "
    return ""


def noting_mixed_comparisons(studies: Studies) -> Studies:
    """Several drugs may be pooled against placebo on purpose, but none can be on both sides."""
    columns = studies.further_columns
    if columns.table is None or not (names := _treatment_columns(columns.table)):
        return studies
    rows = [row for own in columns.rows for row in own]
    first, second = (
        {word_key(labels[row]): labels[row] for row in rows if not column.missing[row]}
        for column in (columns.table[name] for name in names)
        for labels in [column.labels()]
    )
    if not (both := [quoted(label) for key, label in first.items() if key in second]):
        return studies
    message = (
        "These rows compare different treatments, so their average means nothing: "
        f"{quoted(names[0])} and {quoted(names[1])} both hold {listed(both, 4)}. "
        f"Use `likelier network`, or keep one comparison with {mention('where')}."
    )
    note = Note("mixed-comparisons", message, urgent=True, caution="mixed comparisons")
    return replace(studies, notes=(note, *studies.notes))


def _treatment_columns(table: DataTable) -> list[str]:
    """Those that name each row's first and second treatments, as netmeta's and WinBUGS's do."""
    for stem in _STEMS:
        names = [name for arm in "12" for name in table.names_by_key.get(stem + arm, ())[:1]]
        # Numbers under a bare t1 and t2 are more often times.
        if len(names) == 2 and not (names[0].lower() == "t1" and table.is_numeric(names[0])):
            return names
    return []
