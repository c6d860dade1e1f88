"""Whether the data contradict a default prior, which was meant to leave room for anything.

This is Box's (1980) prior predictive check, made from the posterior. On the scale where the prior
is a standard normal, a posterior with mean m and variance v comes from an estimate that lies
m / √(1 − v) predictive standard deviations from the prior's centre.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy import special

from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.results.numbers import format_number

CONFLICT = "prior-conflict"
SURPRISE = 0.01  # of the data sets that a prior predicts, the share that would be flagged
# Where the data have barely narrowed the prior, m / √(1 − v) is one small number over another.
_LEAST_LEARNT = 0.25
_LEVEL = 0.95  # the interval that is reported anyway, so that the check costs nothing more


def prior_conflict(subject: str, option: str, prior: Prior, posterior: Marginal) -> list[Note]:
    """An urgent note if the data lie far out in this default prior; otherwise none.

    `subject` is what the prior is on ("the log odds ratio"), `option` is the keyword that sets it,
    and `posterior` is on the prior's own scale.
    """
    if not conflicts(prior, posterior):
        return []
    message = (
        f"The data conflict with the default prior on {subject}, {prior}: they point to "
        f"{format_number(posterior.median)} or beyond, where it leaves little room. It holds the "
        f"results back, so check the data and, if they are right, give a wider {mention(option)}."
    )
    return [Note(CONFLICT, message, urgent=True, caution="prior conflicts")]


def has_conflict(notes: Iterable[Note]) -> bool:
    """If so, the methods must not say that the default priors leave room for the data."""
    return any(note.code == CONFLICT for note in notes)


def conflicts(prior: Prior, posterior: Marginal) -> bool:
    """A prior on a standard deviation is highest at zero, so only its upper tail counts."""
    low, high = prior.support
    if not prior.proper or math.isfinite(high):
        return False
    shares = prior.cdf(posterior.estimate(_LEVEL))
    lower, centre, upper = special.ndtri(np.clip(shares, 1e-15, 1 - 1e-15))
    sd = (upper - lower) / (2 * special.ndtri((1 + _LEVEL) / 2))
    z = centre / math.sqrt(max(1 - sd * sd, _LEAST_LEARNT))
    chance = special.ndtr(-z) if math.isfinite(low) else 2 * special.ndtr(-abs(z))
    return bool(chance < SURPRISE)
