"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.core.priors import OnLogOdds, log_odds_prior
from likelier.core.measures import ODDS_RATIO
from likelier.inference.hierarchical.two_arms import _baseline_prior


def baseline_prior(value, t, c):
    return _baseline_prior(value, ODDS_RATIO, t, c)
