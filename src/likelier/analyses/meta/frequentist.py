"""Moved to likelier.inference.frequentist."""

from operator import attrgetter

from likelier.inference.frequentist import (
    dersimonian_laird,
    inverse_variance,
    mantel_haenszel,
    observed_effects as observed,
)

cells_of = attrgetter("cells")
__all__ = ["cells_of", "dersimonian_laird", "inverse_variance", "mantel_haenszel", "observed"]
