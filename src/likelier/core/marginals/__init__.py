"""The posterior of one quantity, whether a formula, a grid or draws lie behind it."""

from likelier.core.marginals.base import Marginal, Moments, Transformed
from likelier.core.marginals.beta import LogitBeta
from likelier.core.marginals.draws import DrawsMarginal, PointsMarginal
from likelier.core.marginals.grid import GridMarginal
from likelier.core.marginals.mixture import Mixture, mixture
from likelier.core.marginals.normal import NormalMarginal, NormalMixtureMarginal
from likelier.core.marginals.smooth import SmoothMarginal

__all__ = [
    "DrawsMarginal",
    "GridMarginal",
    "LogitBeta",
    "Marginal",
    "Mixture",
    "Moments",
    "NormalMarginal",
    "NormalMixtureMarginal",
    "PointsMarginal",
    "SmoothMarginal",
    "Transformed",
    "mixture",
]
