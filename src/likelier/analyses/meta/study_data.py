"""The studies as they were given: in words, as cells of a table, and as JSON."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.data.studies import SingleArms, StudyData, TwoArms
from likelier.results.charts import Interval
from likelier.results.fit import fingerprint
from likelier.results.numbers import plural


def columns_of(data: StudyData) -> dict[str, np.ndarray]:
    if isinstance(data, TwoArms):
        names = ("events_treatment", "n_treatment", "events_control", "n_control")
        return {name: getattr(data, name) for name in names}
    if isinstance(data, SingleArms):
        return {"events": data.events, "n": data.n}
    return {"estimate": data.estimates, "se": data.standard_errors}


def data_fingerprint(data: StudyData) -> str:
    return fingerprint(*columns_of(data).values())


def data_values(data: StudyData) -> dict[str, Any]:
    """The JSON's `data`: the totals, and how they were read."""
    totals = {name: int(c.sum()) for name, c in columns_of(data).items() if c.dtype.kind == "i"}
    return {
        "studies": len(data),
        **totals,
        **(data.reading.to_dict() if data.reading.source else {}),
    }


def study_values(data: StudyData) -> list[dict[str, Any]]:
    columns = {name: column.tolist() for name, column in columns_of(data).items()}
    return [
        {"study": label, **{name: column[row] for name, column in columns.items()}}
        for row, label in enumerate(data.labels)
    ]


def by_label(labels: Sequence[str], estimates: Floats) -> dict[str, Interval]:
    """Rows of median, lower and upper limit; without the studies that have none."""
    rows = zip(labels, estimates.tolist(), strict=True)
    return {label: Interval(*row) for label, row in rows if not math.isnan(row[0])}


def interval_values(interval: Interval | None, centre: str = "median") -> dict[str, float] | None:
    return dict(zip((centre, "lower", "upper"), interval, strict=True)) if interval else None


def what_was_read(data: StudyData, wording: Wording) -> list[str]:
    studies = plural(len(data), "study", "studies")
    if isinstance(data, TwoArms):
        treated, control = count_cells(data, slice(None), " of ")
        totals = f"Events: {wording.treatment} {treated}; {wording.control} {control}."
    elif isinstance(data, SingleArms):
        totals = f"Events: {count_cells(data, slice(None), ' of ')[0]}."
    else:
        return [*data.reading.sentences(), f"{studies}, each an estimate with a standard error."]
    return [*data.reading.sentences(), f"{studies}. {totals}"]


def count_headings(data: StudyData) -> tuple[str, ...]:
    if isinstance(data, TwoArms):
        return "Treatment\nevents/n", "Control\nevents/n"
    return ("Events/n",) if isinstance(data, SingleArms) else ()


def count_cells(data: StudyData, rows: Any, between: str = "/") -> tuple[str, ...]:
    """Events over total in each arm, summed over these rows."""
    counts = [int(c[rows].sum()) for c in columns_of(data).values() if c.dtype.kind == "i"]
    return tuple(f"{e:,}{between}{n:,}" for e, n in zip(counts[::2], counts[1::2], strict=True))
