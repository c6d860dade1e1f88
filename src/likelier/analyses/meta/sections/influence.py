"""The analysis repeated without each study in turn, and with the studies added one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.analyses.meta.effect_charts import forest_of
from likelier.analyses.meta.effect_fit import EffectFit
from likelier.analyses.meta.measures import interval_of
from likelier.analyses.meta.study_data import interval_values
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError, PriorError
from likelier.inference.hierarchical.marginals import mean_marginal, spread_marginal
from likelier.inference.hierarchical.posterior import Posterior, integrate
from likelier.results.charts import ForestRow, Interval
from likelier.results.numbers import format_estimate, format_level, format_number
from likelier.results.progress import Progress
from likelier.results.sections import Section, Table


class _Words(NamedTuple):
    key: str
    title: str
    heading: str
    caption: str


class _Summary(NamedTuple):
    interval: Interval
    text: str
    tau: float | None
    error: float


def leave_one_out_section(fit: EffectFit) -> Section:
    count = len(fit.review.labels)
    if count < 2:
        raise OptionError("--leave-one-out needs at least two studies")
    fit.review.check_enough(count - 1, ", as --leave-one-out leaves")
    caption = "The overall estimate when the study named is left out."
    words = _Words("leave_one_out", "Leaving out one study", "Without", caption)
    summaries = _summarise(fit, fit.posterior.without_each(), words)
    return _section(fit, fit.review.labels, summaries, words)


def cumulative_section(fit: EffectFit, by: Floats | None) -> Section:
    """Studies are added in the order of `by`, or else as they were listed."""
    review = fit.review
    if not (review.prior_effect.proper and review.prior_tau.proper):
        raise PriorError("--cumulative starts from a single study, so it needs proper priors")
    count = len(review.labels)
    order = np.arange(count) if by is None else np.argsort(by[review.included], kind="stable")
    caption = "The overall estimate from the study named and all those above it."
    words = _Words("cumulative", "Adding the studies one at a time", "Up to", caption)
    summaries = _summarise(fit, _shortening(fit.posterior, order), words)
    return _section(fit, [review.labels[study] for study in order], summaries[::-1], words)


def _shortening(whole: Posterior, order: Ints) -> Iterator[Posterior]:
    """From all the studies down to the first. A grid serves until it has lost many of them."""
    priors = whole.mean.prior, whole.spread.prior
    source, size = integrate(whole.surface.curves, *priors, order), order.size
    for count in range(order.size, 0, -1):
        if count < 0.7 * size:
            source, size = integrate(whole.surface.curves, *priors, order[:count]), count
        posterior = source.without(np.arange(count, size))
        if posterior.surface.nodes is not source.surface.nodes:  # it had to move; so would the next
            source, size = posterior, count
        yield posterior


def _summarise(fit: EffectFit, posteriors: Iterable[Posterior], words: _Words) -> list[_Summary]:
    measure, level, summaries = fit.review.measure, fit.level, []
    with Progress(words.title, len(fit.review.labels)) as progress:
        for posterior in posteriors:
            effect = measure.natural(mean_marginal(posterior))
            tau = spread_marginal(posterior).median if "tau" in fit else None
            text = format_estimate(effect, measure.unit, level)
            summaries.append(_Summary(interval_of(effect, level), text, tau, posterior.error))
            progress.advance()
    return summaries


def _section(
    fit: EffectFit, labels: Sequence[str], summaries: Sequence[_Summary], words: _Words
) -> Section:
    measure, level, tau = fit.review.measure, fit.level, fit.parameters.get("tau")
    key, title, heading, caption = words
    rows, cells, values = [], [], []
    for label, (interval, text, spread, error) in zip(labels, summaries, strict=True):
        after = (format_number(spread, tau.unit, 1),) if tau and spread is not None else ()
        rows.append(ForestRow(label, interval, after=after))
        cells.append((label, text, *after))
        limits = interval_values(interval)
        values.append(
            {"study": label, measure.key: limits, "tau": spread, "numerical_error": error}
        )
    rows.append(ForestRow("All studies", interval_of(fit[measure.key], level), kind="summary"))
    name, extra = key.replace("_", "-"), ("τ",) if tau else ()
    chart = forest_of(rows, measure, fit.wording, level, name=name, title=title, caption=caption)
    columns = (heading, f"{measure.label}\n({format_level(level)} interval)", *extra)
    return Section(
        title=title,
        content=[Table(columns, cells)],
        charts=[replace(chart, label_heading=heading, columns_after=extra)],
        values={key: values},
    )
