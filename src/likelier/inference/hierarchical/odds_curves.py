"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.core.measures import ODDS_RATIO
from likelier.inference.hierarchical.two_arms import two_arm_likelihoods


class OddsRatioCurves:
    of = staticmethod(
        lambda t, c, p: two_arm_likelihoods(ODDS_RATIO, (t.events, t.n), (c.events, c.n), p)
    )
