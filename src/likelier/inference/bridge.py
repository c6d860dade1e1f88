"""The normalising constant of a density, from draws of it, by bridge sampling.

The bridge is Meng and Wong's (1996) optimal one, between a normal and the target made symmetric
about its mean (Warp-III of Meng and Schilling 2002), which takes away skewness. Its error is
Frühwirth-Schnatter's (2004), with the chains' autocorrelation allowed for.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from likelier.core.arrays import Floats
from likelier.core.diagnostics import chain_diagnostics, ess_mean
from likelier.core.errors import NumericalError
from likelier.core.logs import log_sum_exp
from likelier.core.spelling import mention

# Above this many coordinates, correlations cost more to estimate than they are worth.
MOST_CORRELATED = 1000
# The iteration usually settles in under ten steps, far inside the Monte Carlo error.
_MOST_STEPS = 1000
_TOLERANCE = 1e-9


class BridgeEstimate(NamedTuple):
    """`rhat` is the largest over the coordinates: chains that disagree do not show the target."""

    log_constant: float
    error: float
    rhat: float


class _NormalProposal:
    """A normal fitted to draws shaped (chain, draw, coordinate)."""

    def __init__(self, draws: Floats) -> None:
        points = draws.reshape(-1, draws.shape[2])
        self.mean, self.sd = points.mean(axis=0), points.std(axis=0)
        if not (np.isfinite(self.sd) & (self.sd > 0)).all():
            raise NumericalError("the evidence cannot be found, as some nodes never moved")
        self.axes: Floats | None = None
        self.lengths = np.ones(len(self.sd))
        if len(self.sd) <= MOST_CORRELATED:
            self._correlate((points - self.mean) / self.sd)

    def _correlate(self, scores: Floats) -> None:
        """Axes from all the draws; lengths along them checked on draws that did not choose them.

        Sample eigenvalues are too widely spread, the more so the more coordinates there are.
        """
        self.axes = np.linalg.eigh(scores.T @ scores)[1]
        halves = np.array_split(scores, 2)
        held_out = [
            ((other @ np.linalg.eigh(half.T @ half)[1]) ** 2).mean(axis=0)
            for half, other in (halves, halves[::-1])
        ]
        self.lengths = np.sqrt(np.mean(held_out, axis=0))

    def standardised(self, points: Floats) -> Floats:
        scores = (points - self.mean) / self.sd
        return scores if self.axes is None else scores @ self.axes / self.lengths

    def offsets(self, scores: Floats) -> Floats:
        return self.sd * (scores if self.axes is None else (scores * self.lengths) @ self.axes.T)

    def log_density(self, scores: Floats) -> Floats:
        log_volume = np.log(self.sd * self.lengths * math.sqrt(2 * math.pi)).sum()
        return -0.5 * np.einsum("ij,ij->i", scores, scores) - log_volume


def bridge_sampling(
    draws: Floats, log_density: Callable[[Floats], Floats], rng: np.random.Generator
) -> BridgeEstimate:
    """`draws` is shaped (chain, draw, coordinate); `log_density` takes a point in each row.

    The first half of each chain shapes the normal, and only the second enters the estimate.
    """
    early, late = np.array_split(draws, 2, axis=1)
    normal = _NormalProposal(early)

    def log_ratios(scores: Floats) -> Floats:
        offsets = normal.offsets(scores)
        both = np.logaddexp(log_density(normal.mean + offsets), log_density(normal.mean - offsets))
        return both - math.log(2) - normal.log_density(scores)

    at_draws = np.array([log_ratios(normal.standardised(chain)) for chain in late])
    at_proposals = np.concatenate([log_ratios(rng.standard_normal(chain.shape)) for chain in late])
    if not (np.isfinite(at_draws).all() and np.isfinite(at_proposals).any()):
        raise NumericalError(
            "the evidence cannot be found, as the posterior is too far from normal"
        )
    rhat = np.nanmax(chain_diagnostics(np.moveaxis(draws, 2, 0)).rhat)
    return BridgeEstimate(*_solve(at_draws, at_proposals), float(rhat))


def _effective(values: Floats) -> float:
    return float(np.nan_to_num(ess_mean(values), nan=values.size).clip(1, values.size))


def _solve(at_draws: Floats, at_proposals: Floats) -> tuple[float, float]:
    """Iterate to the fixed point, given log(target / normal) at both sets of points."""
    log_odds = math.log(_effective(at_draws) / at_proposals.size)
    estimate = float(np.median(at_draws))
    for _ in range(_MOST_STEPS):
        above = log_sum_exp(-np.logaddexp(0, estimate - at_proposals.ravel() - log_odds)) - log_odds
        below = log_sum_exp(-np.logaddexp(0, at_draws.ravel() - estimate + log_odds))
        step = float(above - below) + math.log(at_draws.size / at_proposals.size)
        estimate += step
        if abs(step) < _TOLERANCE:
            break
    else:
        raise NumericalError(f"bridge sampling did not settle; raise {mention('draws')}")
    numerators = expit(at_proposals - estimate + log_odds)
    denominators = expit(estimate - at_draws - log_odds)
    variance = numerators.var() / numerators.mean() ** 2 / numerators.size
    variance += denominators.var() / denominators.mean() ** 2 / _effective(denominators)
    return estimate, math.sqrt(variance)
