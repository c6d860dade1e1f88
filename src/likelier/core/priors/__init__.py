"""Priors, as values and as text."""

from likelier.core.priors.base import Flat, Point, Prior, Truncated
from likelier.core.priors.positive import (
    Exponential,
    Gamma,
    HalfNormal,
    InvGamma,
    LogNormal,
)
from likelier.core.priors.real import Logistic, Normal, StudentT, Uniform
from likelier.core.priors.risk import Beta, BetaMixture, OnLogRiskRatio, RiskPrior
from likelier.core.priors.roles import effect_prior, real_prior, risk_prior, spread_prior
from likelier.core.priors.text import parse_prior

__all__ = [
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
    "OnLogRiskRatio",
    "Point",
    "Prior",
    "RiskPrior",
    "StudentT",
    "Truncated",
    "Uniform",
    "effect_prior",
    "parse_prior",
    "real_prior",
    "risk_prior",
    "spread_prior",
]
