"""Each term's odds ratios on their own, beside those adjusted for the rest of the model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from likelier.analyses.logistic.methods.estimation import estimate
from likelier.analyses.logistic.model.priors import Priors
from likelier.analyses.logistic.parameters import Reported
from likelier.analyses.logistic.settings import Settings
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table


def crude_odds_ratios(
    adjusted: Reported, priors: Priors, settings: Settings
) -> dict[str, Parameter]:
    """On the same rows and under the same priors, with no other term and no group effects.

    A term that shares a predictor with another has none: beside a:b or I(a^2), the coefficient of
    a is its effect at one place only.
    """
    regression = adjusted.regression.without_groups()
    fixed = regression.fixed
    if not (fixed.has_intercept or regression.matched):
        raise OptionError("--crude needs a formula with an intercept.")
    firsts = [fixed.columns[columns[0]] for columns in regression.terms.values()]
    uses = Counter(name for column in firsts for name in column.reads())
    settings = settings if settings.approximate else replace(settings, method="auto")
    crude: dict[str, Parameter] = {}
    for first, columns in zip(firsts, regression.terms.values(), strict=True):
        if len(first.parts) == 1 and all(uses[name] == 1 for name in first.reads()):
            alone = regression.of_columns(np.r_[0, columns] if fixed.has_intercept else columns)
            crude |= Reported(alone, estimate(alone, priors, settings)).odds_ratios
    return crude


def crude_section(crude: dict[str, Parameter], adjusted: Reported, level: float) -> Section:
    rows = [
        (
            ratio.label,
            crude[name].text(level) if name in crude else "tied to other terms",
            ratio.text(level),
        )
        for name, ratio in adjusted.odds_ratios.items()
    ]
    interval = f"({format_level(level)} interval)"
    return Section(
        title="Crude and adjusted odds ratios",
        content=[Table(("", f"Crude {interval}", f"Adjusted {interval}"), rows)],
        values={"crude": {name: ratio.summary(level) for name, ratio in crude.items()}},
        methods="Each crude odds ratio is from a model with that term alone, on the same rows.",
    )


def reversal_notes(crude: dict[str, Parameter], adjusted: Reported, level: float) -> list[Note]:
    notes = []
    for name in [name for name in crude if name in adjusted.readable]:
        before, after = crude[name], adjusted.readable[name]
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
