"""Averaging over four models: an effect or none, by heterogeneity or none."""

from dataclasses import dataclass

import numpy as np

from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Scale
from likelier.core.arrays import Floats
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import Marginal, Mixture
from likelier.core.priors import Point, Prior


@dataclass(frozen=True)
class Averaging:
    """Arrays are indexed [has an effect, has heterogeneity].

    Heterogeneity is as likely as not beforehand; the effect has the prior odds of the test.
    """

    log_evidence: Floats
    prior_odds: float
    tau_prior: Prior
    scale: Scale
    given_effect: Marginal
    level: float

    @property
    def _log_weights(self) -> Floats:
        return self.log_evidence + np.log([[1.0], [self.prior_odds]])

    @property
    def probabilities(self) -> Floats:
        return np.exp(self._log_weights - log_sum_exp(self._log_weights.ravel()))

    @property
    def log_inclusion_effect(self) -> float:
        without, with_effect = log_sum_exp(self.log_evidence, axis=1)
        return float(with_effect - without)

    @property
    def log_inclusion_heterogeneity(self) -> float:
        without, with_heterogeneity = log_sum_exp(self._log_weights, axis=0)
        return float(with_heterogeneity - without)


def average_models(effect: Effect, prior: Prior, questions: Questions) -> Averaging | None:
    """None unless the model has a proper prior on heterogeneity that could be switched off."""
    tau = effect.tau_prior
    if tau is None or isinstance(tau, Point) or not tau.proper:
        return None
    none = Point(0.0)
    refits = [[effect.under(d, spread) for spread in (none, tau)] for d in (none, prior)]
    log_evidence = np.array([[refit.log_evidence for refit in row] for row in refits], dtype=float)
    parts = [refit.contrasts[effect.scale.key] for refit in refits[1]]
    given_effect = Mixture(log_evidence[1], parts)
    prior_odds = questions.stakes.prior_odds
    return Averaging(log_evidence, prior_odds, tau, effect.scale, given_effect, questions.level)
