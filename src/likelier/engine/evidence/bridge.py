"""Until logistic calls Mcmc.log_evidence."""

from typing import Any

from likelier.engine.marginal_likelihood import MarginalLikelihood

Evidence = MarginalLikelihood


def log_evidence(model: Any, draws: int, seed: int) -> MarginalLikelihood:
    return model._mcmc.log_evidence(draws)
