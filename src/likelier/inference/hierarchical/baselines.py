"""Priors on a log odds: a study's baseline, or a risk stated as a beta."""

import numpy as np

from likelier.core.errors import PriorError
from likelier.core.priors import OnLogOdds as OnLogOdds, Prior, log_odds_prior
from likelier.core.priors.roles import DEFAULT_BASELINE
from likelier.inference.hierarchical.curves import Binomials


def baseline_prior(value: Prior | str | None, treatment: Binomials, control: Binomials) -> Prior:
    """The prior of each study's log odds midway between its arms."""
    prior = log_odds_prior(DEFAULT_BASELINE if value is None else value, "--prior-baseline")
    if np.isfinite(prior.support).any():
        raise PriorError(
            f"--prior-baseline: {prior} rules out some log odds; use one without bounds, "
            "like normal(0, 10), or a beta for the risk"
        )
    events, n = treatment.events + control.events, treatment.n + control.n
    if not prior.proper and ((events == 0) | (events == n)).any():
        raise PriorError(
            "--prior-baseline: a flat prior has no posterior in a study where nobody, or "
            "everybody, had the event; use a proper one, like normal(0, 10)"
        )
    return prior
