"""`each`: one analysis for every outcome, or for every group of rows."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from likelier.analyses.running import repeats_an_analysis
from likelier.analyses.workers import Workers
from likelier.core.errors import LikelierError, OptionError
from likelier.data import limits
from likelier.data.options import FileOptions, TableOptions
from likelier.data.studies import Unreadable
from likelier.results.fit import Fit, Fits
from likelier.results.records import Failure

Item = TypeVar("Item")
Analysis = Callable[..., Fit | Fits]


@repeats_an_analysis
def each(analysis: Analysis, table: Any, /, by: str = "outcome", **options: Any) -> Fits:
    """Run `analysis` on the rows that share each value of the column `by`.

    For `compare` and `meta`, "outcome" means the outcomes of any layout that they read. A
    `formula` is passed ahead of the rows, as `logistic` takes it. `executor`, `workers` or
    `scheduler` says where to run; `plot`, `report` and `table` save the whole; and every other
    keyword goes to the analysis. A group that fails becomes a `Failure`.
    """
    from likelier.data.conditions import rows_where
    from likelier.data.reading import read_table

    if not callable(analysis):
        raise OptionError("give the analysis first, as in lk.each(lk.meta, table)")
    if by == "outcome" and keywords_of(analysis) >= Workers.declared.keys():
        # An analysis that can share out outcomes also finds them, in layouts that have no column.
        result = analysis(table, **options)
        return result if isinstance(result, Fits) else Fits([result])

    workers = Workers.take(options)
    formula = [options.pop("formula")] if "formula" in options else []
    bound = partial(analysis, *formula, **options)  # nested partials are flattened
    rows = read_table(table, **FileOptions.take(bound.keywords).stated)
    conditions = TableOptions.take(bound.keywords).where
    rows = rows_where(rows, conditions, bound.keywords.get("missing"))
    groups = rows.groups(by)
    remedy = "Give a column that says which analysis each row belongs to."
    limits.check_limit(rows.where(by), len(groups), limits.MAX_OUTCOMES, "values", remedy)
    return analyse_all(bound, [rows.take(part) for part in groups.values()], workers, list(groups))


def keywords_of(analysis: Callable[..., Any]) -> set[str]:
    return set(inspect.signature(analysis).parameters)


def analyse_outcomes(
    analysis: Callable[[Item], Fit | Fits], outcomes: Sequence[Item | Unreadable], workers: Workers
) -> Fit | Fits:
    """A file's outcomes side by side; or its only one, whose error is then the request's."""
    if len(outcomes) > 1:
        return analyse_all(analysis, outcomes, workers)
    (only,) = outcomes
    if isinstance(only, Unreadable):
        raise only.error
    return analysis(only)


def analyse_all(
    analysis: Callable[[Item], Fit | Fits],
    items: Sequence[Item | Unreadable | Failure],
    workers: Workers,
    labels: Sequence[str] | None = None,
) -> Fits:
    """The fits of all items in order, summaries computed, with a `Failure` for each that fails.

    Items are named by their own `outcome`, unless there are `labels`.
    """
    jobs = [(labels[index] if labels else None, item) for index, item in enumerate(items)]
    results = workers.for_outcomes(len(jobs)).map(partial(_analyse, analysis), jobs, "Analyses")
    fits = Fits(entry for result in results for entry in result)
    complaints = [each.error for each in fits.failures if isinstance(each.error, OptionError)]
    # One complaint about an option, and no fit at all, is no fault of the data.
    if not fits.fits and len(set(map(str, complaints))) == 1:
        raise complaints[0]
    return fits


def _analyse(
    analysis: Callable[[Any], Fit | Fits], job: tuple[str | None, Any]
) -> list[Fit | Failure]:
    label, item = job
    if isinstance(item, Unreadable | Failure):
        return [Failure(item.outcome, item.error)]
    try:
        result = analysis(item)
        if not isinstance(result, Fit | Fits):
            raise TypeError(f"an analysis must return a Fit, not {type(result).__name__}")
        entries = result.items if isinstance(result, Fits) else [result]
        return [_finished(entry, label) for entry in entries]
    except LikelierError as error:
        return [Failure(label or getattr(item, "outcome", None), error.with_traceback(None))]


def _finished(entry: Fit | Failure, label: str | None) -> Fit | Failure:
    """Named, and with its lazy summaries computed here, where the cores are."""
    outcome = ", ".join(dict.fromkeys(filter(None, (label, entry.outcome)))) or None
    if isinstance(entry, Failure):
        return replace(entry, outcome=outcome)
    entry.outcome = outcome
    entry.finish()
    return entry
