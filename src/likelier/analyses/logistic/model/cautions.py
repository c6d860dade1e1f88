"""What a reader must be told about data that leave part of the answer to the prior."""

from dataclasses import dataclass

import numpy as np

from likelier.analyses.logistic.model.identification import (
    dependencies,
    escape,
    exponential_moments,
    involved,
)
from likelier.analyses.logistic.model.likelihood import Binomial, Likelihood
from likelier.analyses.logistic.model.posterior import Posterior
from likelier.analyses.logistic.model.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import PriorError
from likelier.core.notes import Note
from likelier.data.cells import listed


@dataclass(frozen=True)
class Gaps:
    """Among some columns: those that others add up to, and those that separate the outcomes."""

    dependent: dict[int, list[int]]
    separating: Ints

    @classmethod
    def among(cls, likelihood: Likelihood, columns: Ints, start: Floats) -> "Gaps":
        found = dependencies(_part(likelihood, columns).x)
        dependent = {int(columns[j]): columns[others].tolist() for j, others in found.items()}
        free = np.setdiff1d(columns, list(dependent))
        direction = escape(_part(likelihood, free), start[free])
        return cls(dependent, free[:0] if direction is None else free[involved(direction)])

    @property
    def loose(self) -> Ints:
        """The columns that the likelihood leaves unbounded in some direction."""
        tied = [k for j, others in self.dependent.items() for k in (j, *others)]
        return np.union1d(self.separating, tied).astype(int)


def _part(likelihood: Likelihood, columns: Ints) -> Likelihood:
    return likelihood if len(columns) == likelihood.x.shape[1] else likelihood.of_columns(columns)


def require_proper(regression: Regression, posterior: Posterior) -> None:
    """Flat priors leave a posterior only where the data pin every one of their coefficients."""
    flat = posterior.priors.flat
    if not flat.any():
        return
    gaps = Gaps.among(regression.likelihood, np.flatnonzero(flat), np.zeros(len(flat)))
    if gaps.dependent or gaps.separating.size:
        problem = _collinearity(regression, gaps) or separation(regression, gaps)
        raise PriorError(
            f"{problem}, so under a flat prior there is no posterior. Use proper priors, such as "
            "the defaults of --prior-slope and --prior-intercept."
        )


def identification_notes(regression: Regression, posterior: Posterior) -> list[Note]:
    start = posterior.mode.point
    gaps, notes = Gaps.among(regression.likelihood, np.arange(len(start)), start), []
    if gaps.dependent:
        message = (
            f"{_collinearity(regression, gaps)}. The data inform only their sum; how it splits "
            "between them is the prior, so their wide intervals do not mean no effect."
        )
        notes.append(Note("collinear", message))
    if _constant_outcome(regression):
        message = f"{separation(regression, gaps)}: the odds ratios are little more than the prior."
        notes.append(Note("constant-outcome", message))
    elif gaps.separating.size:
        message = (
            f"{separation(regression, gaps)}. The data put no limit on the size of that effect, "
            "so the prior sets the outer limit of its interval."
        )
        notes.append(Note("separation", message))
    return notes


def separation(regression: Regression, gaps: Gaps) -> str:
    if _constant_outcome(regression):
        some = regression.observations.cases.any()
        return f"{'Every' if some else 'No'} subject has the event"
    columns = regression.fixed.columns
    slopes = [j for j in gaps.separating if columns[j].parts] or list(gaps.separating)
    alone = [j for j in slopes if _separates_alone(regression.likelihood, j)]
    names = listed([columns[j].name for j in alone or slopes])
    verb = "each separate" if alone else "together separate"
    if len(alone or slopes) == 1:
        verb = "separates"
    return f"{names} {verb} the events from the non-events"


def _constant_outcome(regression: Regression) -> bool:
    data = regression.observations
    return data.cases.sum() in (0, data.subjects.sum())


def _separates_alone(likelihood: Likelihood, column: int) -> bool:
    if not isinstance(likelihood, Binomial):
        return escape(likelihood.of_columns(np.array([column])), np.zeros(1)) is not None
    x = likelihood.x[:, column]
    cases, others = x[likelihood.events > 0], x[likelihood.events < likelihood.trials]
    return bool(cases.min() >= others.max() or cases.max() <= others.min())


def _collinearity(regression: Regression, gaps: Gaps) -> str:
    names = regression.fixed.names
    sets = [
        f"{names[j]} is fixed by {listed([names[k] for k in by])}"
        for j, by in gaps.dependent.items()
    ]
    return f"Some predictors are collinear: {listed(sets, 5)}" if sets else ""


def tail_orders(regression: Regression, posterior: Posterior) -> tuple[Floats, Floats]:
    """For each coefficient, and for its odds ratio: moments of lower order than this exist.

    Normal priors keep every moment finite. Under t and flat priors only the likelihood can.
    """
    priors = posterior.priors
    own, ratio = np.full((2, len(priors.df)), np.inf)
    heavy = np.flatnonzero(priors.flat | priors.student)
    if not heavy.size:
        return own, ratio
    gaps = Gaps.among(regression.likelihood, heavy, np.zeros(len(own)))
    loose, tied = gaps.loose, bool(gaps.dependent)
    own[loose], ratio[heavy] = priors.df[loose], 0
    # A separating coefficient may run off downwards only; the others are judged without it.
    subsets = [np.setdiff1d(heavy, loose)]
    if loose.size and not tied:
        subsets.append(heavy)
    for columns in subsets:
        if columns.size:
            likelihood, rates = _part(regression.likelihood, columns), 1 / regression.fixed.scales
            moments = exponential_moments(likelihood, posterior.mode.point[columns], rates[columns])
            orders = np.where(moments == 2, np.inf, moments + 1)
            ratio[columns] = np.maximum(ratio[columns], orders)
    return own, ratio
