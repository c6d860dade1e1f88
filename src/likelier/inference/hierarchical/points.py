"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.inference.importance import even_points
from likelier.inference.hierarchical.marginals import mean_and_spread
