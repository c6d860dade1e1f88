"""Each predictor's odds ratios on their own, beside those adjusted for the rest of the model."""

from collections.abc import Sequence

import numpy as np

from likelier.analyses.logistic.estimation import estimate
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import Priors
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table


def crude_fits(
    adjusted: RegressionParameters, priors: Priors, settings: EstimationOptions
) -> list[RegressionParameters]:
    """On the same rows and under the same priors, with no other predictor and no group effects.

    A predictor in an interaction has none, since it has no one adjusted odds ratio to compare.
    """
    regression = adjusted.regression.without_groups()
    fixed = regression.fixed
    if not (fixed.has_intercept or regression.matched):
        raise OptionError(f"{mention('crude', True)} needs a formula with an intercept.")
    settings = settings if settings.approximate else settings.replace(method="auto")
    models = (
        regression.of_columns(np.r_[0, columns] if fixed.has_intercept else columns)
        for columns in adjusted.ratios.separable
    )
    return [RegressionParameters(alone, estimate(alone, priors, settings)) for alone in models]


def crude_odds_ratios(fits: Sequence[RegressionParameters]) -> dict[str, Parameter]:
    return {name: ratio for fit in fits for name, ratio in fit.odds_ratios.items()}


def crude_section(
    crude: dict[str, Parameter], adjusted: RegressionParameters, level: float
) -> Section:
    rows = [
        (
            ratio.label,
            crude[name].text(level) if name in crude else "tied to other terms",
            ratio.text(level),
        )
        for name, ratio in adjusted.odds_ratios.items()
    ]
    interval = f"({format_level(level)} credible interval)"
    return Section(
        title="Crude and adjusted odds ratios",
        content=[Table(("", f"Crude {interval}", f"Adjusted {interval}"), rows)],
        values={"crude": {name: ratio.summary(level) for name, ratio in crude.items()}},
        methods="Each crude odds ratio is from a model of its predictor alone, on the same rows.",
    )


def reversal_notes(
    crude: dict[str, Parameter], adjusted: RegressionParameters, level: float
) -> list[Note]:
    notes = []
    for name in [ratio.name for ratio in adjusted.ratios.listed if ratio.name in crude]:
        before, after = crude[name], adjusted.odds_ratios[name]
        leans = [np.exp(ratio.marginal.log_sides(1.0)[1]) - 0.5 for ratio in (before, after)]
        # Within a few points of even, Monte Carlo error alone could change the side.
        if leans[0] * leans[1] < 0 and min(map(abs, leans)) > 0.02:
            message = (
                f"Adjustment reverses the odds ratio of {after.label}, from {before.text(level)} "
                f"to {after.text(level)} (Simpson's paradox). Which of them answers your question "
                "depends on whether the other terms are confounders."
            )
            notes.append(Note("adjustment-reverses", message))
    return notes
