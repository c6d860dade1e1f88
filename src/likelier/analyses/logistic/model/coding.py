"""Notes on columns that were fitted as quantities but may hold codes."""

from collections.abc import Iterator

import numpy as np

from likelier.analyses.logistic.model.regression import Regression
from likelier.core.arrays import Floats
from likelier.core.notes import Note
from likelier.data.cells import listed, quoted, text_of

MOST_CODES = 12
# Codes repeat: on average, each is shared by at least this many subjects.
SUBJECTS_PER_CODE = 5
FIRST_ROWS = 200


def coding_notes(regression: Regression) -> Iterator[Note]:
    table, subjects = regression.observations.table, regression.observations.subjects.sum()
    parts = (part for column in regression.fixed.columns for part in column.parts)
    names = (node.value for node, level in parts if node.kind == "name" and level is None)
    few = {}
    for name in dict.fromkeys(names):
        values, labels = table.numbers(name), table[name].value_labels
        if len(codes := _codes(values)) > 2 and subjects >= SUBJECTS_PER_CODE * len(codes):
            few[name] = f"{name} ({listed(codes)})"
        if used := [f"{text_of(x)} ({quoted(labels[x])})" for x in labels if (values == x).any()]:
            message = (
                f"{name} was fitted as a quantity, its labelled values included: {listed(used)}. "
                "If one of them means no answer, declare it missing in the file."
            )
            yield Note("labelled-numbers", message)
    if few:
        message = (
            f"Fitted as a trend, with one odds ratio per unit: {listed(list(few.values()), 5)}. "
            f"If the values are codes, make a factor of them, as in C({next(iter(few))})."
        )
        yield Note("codes-as-numbers", message)


def _codes(values: Floats) -> list[str]:
    """The values, if they are a few whole numbers. The first rows rule out most measurements."""
    for part in (values[:FIRST_ROWS], values):
        if (part % 1).any() or len(distinct := np.unique(part)) > MOST_CODES:
            return []
    return [text_of(value) for value in distinct.tolist()]
