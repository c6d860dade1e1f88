"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.inference.hierarchical.likelihoods import (
    LogOddsLikelihoods as ArmCurves,
    StudyLikelihoods as Curves,
    NormalLikelihoods as NormalCurves,
    RiskLikelihoods as RiskCurves,
)
from likelier.inference.likelihood import Binomials
