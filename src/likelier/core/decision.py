"""The arithmetic of odds and loss, for any Bayes factor."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from likelier.core.logs import LOG_TEN


@dataclass(frozen=True)
class Stakes:
    """The prior odds of H1, and the loss of each wrong choice.

    `alpha` is the loss of accepting H1 when H0 is true; `beta`, of accepting H0 when H1 is true.
    """

    prior_odds: float = 1.0
    alpha: float = 1.0
    beta: float = 1.0


@dataclass(frozen=True)
class Decision:
    """Kept in logs, since a Bayes factor can lie far beyond floating point."""

    log_bayes_factor: float
    stakes: Stakes = Stakes()

    @property
    def log_posterior_odds(self) -> float:
        return self.log_bayes_factor + math.log(self.stakes.prior_odds)

    @property
    def log_probabilities(self) -> tuple[float, float]:
        """Of H0 and of H1."""
        odds = self.log_posterior_odds
        return float(special.log_expit(-odds)), float(special.log_expit(odds))

    @property
    def log_expected_losses(self) -> tuple[float, float]:
        """Of accepting H0 and of accepting H1."""
        h0, h1 = self.log_probabilities
        return math.log(self.stakes.beta) + h1, math.log(self.stakes.alpha) + h0

    @property
    def log_turning_odds(self) -> float:
        """The prior odds above which H1 is accepted."""
        return math.log(self.stakes.alpha) - math.log(self.stakes.beta) - self.log_bayes_factor

    @property
    def choice(self) -> str:
        """The hypothesis with the smaller expected loss; H0 when they are level."""
        return "H1" if math.log(self.stakes.prior_odds) > self.log_turning_odds + 1e-12 else "H0"

    @property
    def more_probable(self) -> str:
        """The choice under 0-1 loss."""
        return Decision(self.log_bayes_factor, Stakes(self.stakes.prior_odds)).choice

    def to_dict(self) -> dict[str, Any]:
        h0, h1 = self.log_probabilities
        loss_h0, loss_h1 = self.log_expected_losses
        logs = {
            "bayes_factor_10": self.log_bayes_factor,
            "bayes_factor_01": -self.log_bayes_factor,
            "posterior_odds": self.log_posterior_odds,
            "posterior_probability_h0": h0,
            "posterior_probability_h1": h1,
            "expected_loss_h0": loss_h0,
            "expected_loss_h1": loss_h1,
            "turning_prior_odds": self.log_turning_odds,
        }
        with np.errstate(over="ignore"):
            values = {name: float(np.exp(value)) for name, value in logs.items()}
        return values | {
            "log10_bayes_factor_10": self.log_bayes_factor / LOG_TEN,
            "prior_odds": self.stakes.prior_odds,
            "loss": {"alpha": self.stakes.alpha, "beta": self.stakes.beta},
            "decision": self.choice,
            "decision_zero_one_loss": self.more_probable,
        }
