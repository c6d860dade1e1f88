"""Until logistic imports these from their new home."""

from likelier.inference.convergence import MAX_RHAT, MIN_ESS

__all__ = ["MAX_RHAT", "MIN_ESS"]
