"""Files for other programs: contributions for CINeMA's judgements, draws for an economic model."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from likelier.analyses.network.contributions import study_shares
from likelier.analyses.network.posterior import NetworkPosterior
from likelier.inference.importance import systematic_resample
from likelier.results.exports import csv_text
from likelier.results.files import write_text
from likelier.results.fit import Fits

SAVED_DRAWS = 10_000

Rows = Iterator[dict[str, Any]]


def contributions(found: NetworkPosterior) -> Rows:
    """In percentages, with a row for each estimate and a column for each study."""
    for comparison, shares in zip(found.comparisons, study_shares(found)[0], strict=True):
        own = zip(found.model.network.labels, (100 * shares).round(4).tolist(), strict=True)
        yield {"(estimate)": found.versus(comparison), **dict(own)}


def draws(found: NetworkPosterior) -> Rows:
    """Of equal weight and in random order, so that any run of rows is a fair sample."""
    picked = systematic_resample(found.draws.weights, found.model.draws or SAVED_DRAWS)
    np.random.default_rng([found.model.seed, 2]).shuffle(picked)
    columns = [each.marginal.points()[0][picked] for each in found.parameters.values()]
    for row in np.transpose(columns):
        yield dict(zip(found.parameters, row.tolist(), strict=True))


def save(result: Any, rows_of: Callable[[NetworkPosterior], Rows], path: Any) -> None:
    """Each outcome's rows go below the last's."""
    fits: Any = result.fits if isinstance(result, Fits) else [result]
    rows = [
        {"(outcome)": fit.outcome} | row if fit.outcome else row
        for fit in fits
        for row in rows_of(fit.posterior)
    ]
    text = csv_text(list(dict.fromkeys(name for row in rows for name in row)), rows)
    write_text(path, text, "utf-8" if text.isascii() else "utf-8-sig")
