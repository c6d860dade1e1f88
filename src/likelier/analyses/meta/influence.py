"""The analysis repeated without each study in turn, and with the studies added one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from likelier.analyses.meta.charts import forest_of
from likelier.analyses.meta.model import MetaModel
from likelier.analyses.meta.synthesis import (
    FurtherAnalysis,
    Synthesis,
    interval_of,
    interval_values,
)
from likelier.core.arrays import Ints
from likelier.core.errors import DataError, OptionError, PriorError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.inference.hierarchical import RandomEffectsPosterior, mean_marginal, spread_marginal
from likelier.results.charts import ForestRow, Interval
from likelier.results.numbers import format_estimate, format_level, format_number
from likelier.results.progress import Progress
from likelier.results.sections import Section, Table


class _Words(NamedTuple):
    key: str
    title: str
    heading: str
    caption: str


class _Refit(NamedTuple):
    interval: Interval
    text: str
    tau: float | None
    error: float


def leave_one_out(found: Synthesis) -> FurtherAnalysis:
    model, labels = found.model, found.studies.labels
    if len(labels) < 2:
        raise OptionError(f"{mention('leave_one_out')} needs at least two studies")
    model.tau_prior_for(len(labels) - 1, f", as {mention('leave_one_out')} leaves")
    caption = "The overall estimate when the study named is left out."
    words = _Words("leave_one_out", "Leaving out one study", "Without", caption)
    posteriors = found.posterior.without_each()
    if len(labels) == 2:
        posteriors = (model.posterior(np.array([other])) for other in (1, 0))
    refits = _summarise(found, posteriors, len(labels), words)
    return FurtherAnalysis(_section(found, labels, refits, words))


def cumulative(found: Synthesis, column: str | None) -> FurtherAnalysis:
    """Studies are added in the order of the covariate `column`, or else as they were listed."""
    model, studies = found.model, found.studies
    if not (model.prior_effect.proper and model.prior_tau.proper):
        raise PriorError(
            f"{mention('cumulative')} starts from a single study, so it needs proper priors"
        )
    by = np.arange(len(studies)) if column is None else studies.covariates.get(column)
    if by is None or isinstance(by, tuple) or np.isnan(by).all():
        raise DataError(
            f"{mention('cumulative_by')} needs a column of numbers, and {column!r} is not one."
        )
    gaps, notes = np.isnan(by), []
    order = np.argsort(by, kind="stable")[: len(studies) - gaps.sum()]  # NaN sorts last
    if gaps.any():
        message = (
            f"Counted overall, but left out of the cumulative analysis for lack of {column!r}: "
            f"{studies.named(gaps)}."
        )
        notes.append(Note("no-order", message))
    caption = "The overall estimate from the study named and all those above it."
    words = _Words("cumulative", "Adding the studies one at a time", "Up to", caption)
    refits = _summarise(found, _shortening(model, order), order.size, words)[::-1]
    labels = [studies.labels[row] for row in order]
    return FurtherAnalysis(_section(found, labels, refits, words), notes=notes)


def _shortening(model: MetaModel, order: Ints) -> Iterator[RandomEffectsPosterior]:
    """From all the studies down to the first, which may stand alone."""
    if order.size > 1:
        yield from islice(model.posterior(order).without_last(), order.size - 1)
    yield model.posterior(order[:1])


def _summarise(
    found: Synthesis, posteriors: Iterable[RandomEffectsPosterior], count: int, words: _Words
) -> list[_Refit]:
    measure, level, refits = found.measure, found.level, []
    with Progress(words.title, count) as progress:
        for posterior in posteriors:
            effect = measure.natural(mean_marginal(posterior))
            tau = None if posterior.spread.is_fixed else spread_marginal(posterior).median
            text = format_estimate(effect, measure.unit, level)
            refits.append(_Refit(interval_of(effect, level), text, tau, posterior.error))
            progress.advance()
    return refits


def _section(
    found: Synthesis, labels: Sequence[str], refits: Sequence[_Refit], words: _Words
) -> Section:
    measure, level, tau = found.measure, found.level, found.tau
    key, title, heading, caption = words
    rows, cells, values = [], [], []
    for label, (interval, text, spread, error) in zip(labels, refits, strict=True):
        after = ["" if spread is None else format_number(spread, tau.unit, 1)] if tau else []
        rows.append(ForestRow(label, interval, after=after))
        cells.append((label, text, *after))
        limits = interval_values(interval)
        values.append(
            {"study": label, measure.parameter: limits, "tau": spread, "numerical_error": error}
        )
    overall = interval_of(found.overall.marginal, level)
    rows.append(ForestRow("All studies", overall, kind="summary"))
    name, extra = key.replace("_", "-"), ("τ",) if tau else ()
    chart = forest_of(rows, measure, found.wording, level, name=name, title=title, caption=caption)
    columns = (heading, f"{measure.label}\n({format_level(level)} credible interval)", *extra)
    return Section(
        title=title,
        content=[Table(columns, cells)],
        charts=[
            replace(
                chart, label_heading=heading, columns_after=extra, is_sequence=key == "cumulative"
            )
        ],
        values={key: values},
    )
