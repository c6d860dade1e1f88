"""The c-statistic: how often a subject with the event has the higher predicted risk of a pair.

Its interval is the Bayesian bootstrap's (Rubin 1981; Gu, Ghosal and Roy 2008). The coefficients'
draws could not give one: with a single predictor, every draw ranks the subjects alike.
"""

from dataclasses import dataclass

import numpy as np

from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError
from likelier.core.marginals import DrawsMarginal
from likelier.inference.glm.draws import RegressionDraws
from likelier.results.charts import Axis, Line, Panel, Panels
from likelier.results.numbers import format_level
from likelier.results.sections import Section

# The limits are then good to about 0.04 of the sd.
REPLICATES = 4_000
# Neighbouring scores share a weight beyond this many, which leaves the sd right to under 1%.
MOST_BANDS = 200


@dataclass(frozen=True, eq=False)
class Discrimination:
    """`roc` is the false and the true positive rate at each threshold. Matched sets have none."""

    c: float
    draws: Floats
    roc: tuple[Floats, Floats] | None


def discrimination(
    regression: Regression, sample: RegressionDraws, rng: np.random.Generator
) -> Discrimination:
    """Of the log odds at the posterior mean. A tie counts as half."""
    data = regression.observations
    if not all(data.counts()):
        raise DataError("The c-statistic needs subjects both with and without the event.")
    scores = sample.mean().logits(regression.rows())[:, 0].round(10)
    ranks = np.unique(scores, return_inverse=True)[1]
    sides = data.cases, data.subjects - data.cases
    if regression.matched:
        return _within_sets(data.table.factor(regression.matched).codes, ranks, *sides, rng)
    cases, controls = _totals(ranks, *sides)
    c = float(_concordance(cases, controls))
    if len(cases) > MOST_BANDS:
        # Equal steps along the curve, so that the rarer side is not lumped together.
        along = (np.cumsum(cases) / cases.sum() + np.cumsum(controls) / controls.sum()) / 2
        bands = (along * MOST_BANDS).astype(int)
        cases, controls = _totals(bands, cases, controls)
    weights = (rng.standard_gamma(side, (REPLICATES, len(side))) for side in (cases, controls))
    draws = _concordance(*weights) + (c - float(_concordance(cases, controls)))
    false, true = (np.r_[0, np.cumsum(side[::-1])] / side.sum() for side in (controls, cases))
    return Discrimination(c, draws.clip(0, 1), (false, true))


def _totals(places: Ints, *counts: Floats) -> list[Floats]:
    return [np.bincount(places, each).astype(float) for each in counts]


def _concordance(cases: Floats, controls: Floats) -> Floats:
    """From their weights at each score, in rising order along the last axis."""
    below = np.cumsum(controls, axis=-1) - controls / 2
    return np.vecdot(cases, below) / (cases.sum(axis=-1) * controls.sum(axis=-1))


def _within_sets(
    sets: Ints, ranks: Ints, cases: Floats, controls: Floats, rng: np.random.Generator
) -> Discrimination:
    """Only a case and a control of one set make a pair, and whole sets are reweighted."""
    size = ranks.max() + 1
    keys, place = np.unique(sets * size + ranks, return_inverse=True)
    sets, (cases, controls) = keys // size, _totals(place, cases, controls)
    in_set = np.bincount(sets, controls)
    below = np.cumsum(controls) - controls / 2 - (np.cumsum(in_set) - in_set)[sets]
    tallies = np.column_stack([np.bincount(sets, cases * below), np.bincount(sets, cases) * in_set])
    kinds, times = np.unique(tallies[tallies[:, 1] > 0], axis=0, return_counts=True)
    concordant, pairs = (rng.standard_gamma(times, (REPLICATES, len(times))) @ kinds).T
    return Discrimination(float(np.divide(*tallies.sum(axis=0))), concordant / pairs, None)


def discrimination_section(
    regression: Regression, sample: RegressionDraws, rng: np.random.Generator, level: float
) -> Section:
    found = discrimination(regression, sample, rng)
    lower, upper = DrawsMarginal(found.draws, bounds=(0, 1)).interval(level)
    estimate = f"{found.c:.3f} ({format_level(level)} credible interval {lower:.3f} to {upper:.3f})"
    among = " from one matched set" if regression.matched else ""
    groups = ", and with their own groups' effects" if regression.memberships else ""
    return Section(
        title="Discrimination",
        content=[
            f"The c-statistic is {estimate}. Of the pairs{among} in which one subject had the "
            "event and one did not, that is the share that the model ranks rightly; 0.5 is chance. "
            f"It was measured on the subjects that the model was fitted to{groups}, so expect less "
            "in new ones."
        ],
        charts=[_roc_chart(*found.roc, estimate)] if found.roc else [],
        values={"c_statistic": {"estimate": found.c, "lower": lower, "upper": upper}},
        methods="The apparent c-statistic is that of the linear predictor at the posterior mean, "
        "with an interval from the Bayesian bootstrap.",
    )


def _roc_chart(false: Floats, true: Floats, estimate: str) -> Panels:
    x, y = (
        Axis(f"{label} (%)", percent=True, limits=(0, 1))
        for label in ("100 − specificity", "Sensitivity")
    )
    return Panels(
        name="roc",
        title="ROC curve",
        caption=f"The area under the curve is the c-statistic, {estimate}. The diagonal is chance.",
        panels=[Panel(x, y, [Line(false, true), Line([0, 1], [0, 1], guide=True)])],
    )
