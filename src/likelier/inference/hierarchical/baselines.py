"""Priors on a log odds: a study's baseline, or a risk stated as a beta."""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.priors import Prior, RiskPrior, parse_prior, real_prior
from likelier.core.priors.roles import DEFAULT_BASELINE
from likelier.inference.hierarchical.curves import Binomials


@dataclass(frozen=True)
class OnLogOdds(Prior):
    """A beta prior for a risk, as a prior for its log odds."""

    risk: RiskPrior

    def __post_init__(self) -> None:
        if not self.risk.proper:
            raise PriorError(
                f"{self.risk} is improper; give shapes above zero, like beta(0.5, 0.5)"
            )

    def __str__(self) -> str:
        return str(self.risk)

    @property
    def tail_rate(self) -> float:
        return min(self.risk.log_odds.tail_rates)

    def _logpdf(self, x: Floats) -> Floats:
        return self.risk.log_odds.log_density(x)

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(self.risk.log_odds.cdf(x))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.risk.log_odds.quantile(p))


def log_odds_prior(value: Prior | str, option: str) -> Prior:
    """A prior for a log odds, which may be stated as a beta for the risk."""
    try:
        prior = parse_prior(value) if isinstance(value, str) else value
    except PriorError as error:
        raise PriorError(f"{option}: {error.message}") from None
    return OnLogOdds(prior) if isinstance(prior, RiskPrior) else real_prior(prior, option)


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
