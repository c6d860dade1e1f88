"""Separation and collinearity, in the names of the model's columns."""

import numpy as np

from likelier.analyses.logistic.regression import Regression
from likelier.core.errors import PriorError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.inference.glm.identification import Unidentified, separates_alone
from likelier.inference.glm.posterior import CoefficientPosterior
from likelier.inference.glm.risk_ratio import RiskRatioLikelihood


def identification_notes(regression: Regression, posterior: CoefficientPosterior) -> list[Note]:
    start = posterior.laplace.mode
    gaps, notes = Unidentified.among(regression.likelihood, np.arange(len(start)), start), []
    if gaps.dependent:
        message = (
            f"{_collinearity(regression, gaps)}. The data inform only their sum; how it splits "
            "between them is the prior, so their wide intervals do not mean no effect."
        )
        notes.append(Note("collinear", message))
    if _constant_outcome(regression):
        message = f"{separation(regression, gaps)}: the odds ratios are little more than the prior."
        notes.append(Note("constant-outcome", message))
    elif (
        isinstance(regression.likelihood, RiskRatioLikelihood)
        and regression.likelihood.has_full_arm
    ):
        message = (
            "Every subject in one arm has the event. The data still limit the risk ratio, but the "
            "other coefficients rest on their priors."
        )
        notes.append(Note("separation", message))
    elif gaps.separating.size:
        message = (
            f"{separation(regression, gaps)}. The data put no limit on the size of that effect, "
            "so the prior sets the outer limit of its interval."
        )
        notes.append(Note("separation", message))
    return notes


def require_proper(regression: Regression, posterior: CoefficientPosterior) -> None:
    """Flat priors leave a posterior only where the data pin every one of their coefficients."""
    flat = posterior.priors.flat
    if not flat.any():
        return
    gaps = Unidentified.among(regression.likelihood, np.flatnonzero(flat), np.zeros(len(flat)))
    if gaps.dependent or gaps.separating.size:
        problem = _collinearity(regression, gaps) or separation(regression, gaps)
        raise PriorError(
            f"{problem}, so under a flat prior there is no posterior. Use proper priors, such as "
            f"the defaults of {mention('prior_slope')} and {mention('prior_intercept')}."
        )


def separation(regression: Regression, gaps: Unidentified) -> str:
    if _constant_outcome(regression):
        some = regression.observations.cases.any()
        return f"{'Every' if some else 'No'} subject has the event"
    columns = regression.fixed.columns
    slopes = [j for j in gaps.separating if columns[j].parts] or list(gaps.separating)
    alone = [j for j in slopes if separates_alone(regression.likelihood, j)]
    names = listed([columns[j].name for j in alone or slopes])
    verb = "each separate" if alone else "together separate"
    if len(alone or slopes) == 1:
        verb = "separates"
    return f"{names} {verb} the events from the non-events"


def _constant_outcome(regression: Regression) -> bool:
    data = regression.observations
    return data.cases.sum() in (0, data.subjects.sum())


def _collinearity(regression: Regression, gaps: Unidentified) -> str:
    names = regression.fixed.names
    sets = [
        f"{names[j]} is fixed by {listed([names[k] for k in by])}"
        for j, by in gaps.dependent.items()
    ]
    return f"Some predictors are collinear: {listed(sets, 5)}" if sets else ""
