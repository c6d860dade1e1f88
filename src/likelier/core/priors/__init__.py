"""Priors, as values and as text."""

from likelier.core.priors.base import Flat, Point, Prior, Truncated
from likelier.core.priors.families import (
    Exponential,
    Gamma,
    HalfNormal,
    InvGamma,
    Logistic,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from likelier.core.priors.mixture import NormalMixture
from likelier.core.priors.risk import (
    Beta,
    BetaMixture,
    OnLogOdds,
    OnLogRiskRatio,
    OnRiskDifference,
    RiskPrior,
)
from likelier.core.priors.roles import (
    DEFAULT_BASELINE,
    confined,
    effect_prior,
    log_odds_prior,
    prior_on,
    real_prior,
    risk_prior,
    spread_prior,
    stated_measure,
)
from likelier.core.priors.text import marked, parse_prior

__all__ = [
    "DEFAULT_BASELINE",
    "Beta",
    "BetaMixture",
    "Exponential",
    "Flat",
    "Gamma",
    "HalfNormal",
    "InvGamma",
    "LogNormal",
    "Logistic",
    "Normal",
    "NormalMixture",
    "OnLogOdds",
    "OnLogRiskRatio",
    "OnRiskDifference",
    "Point",
    "Prior",
    "RiskPrior",
    "StudentT",
    "Truncated",
    "Uniform",
    "confined",
    "effect_prior",
    "log_odds_prior",
    "marked",
    "parse_prior",
    "prior_on",
    "real_prior",
    "risk_prior",
    "spread_prior",
    "stated_measure",
]
