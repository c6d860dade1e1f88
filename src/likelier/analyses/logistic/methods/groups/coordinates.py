"""Coordinates in which the coefficients and the sd between groups are nearly standard normal.

The sd is measured by its normal score under its prior, so that every prior looks the same. At a few
scores, the knots, Laplace's method gives the coefficients' centre, spread and evidence. Between
knots these are interpolated, which follows the funnel that few groups make. Errors here cost draws,
never accuracy.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from likelier.analyses.logistic.methods.groups.quadrature import (
    MAX_STEPS,
    GroupNormals,
    Intercepts,
    safe_step,
)
from likelier.analyses.logistic.model.mode import Mode, covariance_root
from likelier.analyses.logistic.model.posterior import CoefficientPriors, Posterior
from likelier.core.arrays import Floats
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density
from likelier.core.priors import Prior

# Falls in log density from the highest knot: the most to its neighbours, and the least to the ends.
NEAR, FAR = 2.0, 14.0
# Beyond this a normal probability rounds to 1.
MAX_SCORE = 8
MAX_KNOTS = 60
CELLS_BETWEEN_KNOTS = 16
# Keeps 1 / sd^2 finite under priors that pile up at 0, and is no different from 0.
SMALLEST_SD = 1e-50
# Of the squared length of a Newton step, in posterior sds. The step is still taken.
TOLERANCE = 0.25


def sd_at(prior: Prior, score: Floats | float) -> Floats:
    return np.maximum(prior.quantile(ndtr(score)), SMALLEST_SD)


@dataclass(frozen=True)
class Knot:
    """The posterior of the coefficients, and of the groups' intercepts, at one sd."""

    score: float
    mode: Mode
    normals: GroupNormals

    @property
    def log_density(self) -> float:
        return self.mode.log_evidence - self.score**2 / 2


@dataclass(frozen=True)
class Coordinates:
    """`knots` are in order of score."""

    knots: list[Knot]
    sd_prior: Prior

    @classmethod
    def fitted_to(cls, data: Intercepts, posterior: Posterior, sd_prior: Prior) -> "Coordinates":
        def knot_at(score: float, start: Floats) -> Knot:
            sd = float(sd_at(sd_prior, score))
            return Knot(score, *_climb(data, posterior.priors, sd, start))

        knots = [knot_at(0.0, posterior.mode.point)]
        while (score := _next_score(knots)) is not None:
            if abs(score) > MAX_SCORE or len(knots) > MAX_KNOTS:
                raise NumericalError("the sd between groups lies far out in its prior")
            nearest = min(knots, key=lambda knot: abs(knot.score - score))
            knots = sorted([*knots, knot_at(score, nearest.mode.point)], key=lambda k: k.score)
        return cls(knots, sd_prior)

    @property
    def highest(self) -> Knot:
        return max(self.knots, key=lambda knot: knot.log_density)

    def place(self, white: Floats) -> tuple[Floats, Floats, Floats]:
        """Coefficients and sds, from rows of coordinates with that of the sd last.

        Also the log of the sd's prior density times the Jacobian.
        """
        edges, below = self._cells
        shares = ndtr(white[:, -1])
        scores = np.interp(shares, below, edges)
        cells = np.searchsorted(below[1:-1], shares)
        log_factor = log_normal_density(scores) + log_normal_density(white[:, -1])
        log_factor += np.log(np.diff(edges)[cells] / np.diff(below)[cells])

        coefficients, diagonals = np.zeros((2, *white[:, :-1].T.shape))
        for knot, only in zip(self.knots, np.eye(len(self.knots)), strict=True):
            nearness = np.interp(scores, [each.score for each in self.knots], only)
            (near,), mode = np.nonzero(nearness), knot.mode
            moved = mode.point[:, None] + mode.root @ white[near, :-1].T
            coefficients[:, near] += nearness[near] * moved
            diagonals[:, near] += nearness[near] * np.diag(mode.root)[:, None]
        log_factor += np.log(diagonals).sum(axis=0)
        return coefficients, sd_at(self.sd_prior, scores), log_factor

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        """A histogram of the score's posterior: the edges, and the probability below each."""
        scores = [knot.score for knot in self.knots]
        edges = np.unique(
            [np.linspace(*ends, CELLS_BETWEEN_KNOTS + 1) for ends in pairwise(scores)]
        )
        middles = (edges[:-1] + edges[1:]) / 2
        evidence = np.interp(middles, scores, [knot.mode.log_evidence for knot in self.knots])
        log_density = evidence - middles**2 / 2
        mass = np.exp(log_density - log_density.max()) * np.diff(edges)
        below = np.r_[0, np.cumsum(mass + 1e-12 * mass.sum())]  # so that no cell rounds to empty
        return edges, below / below[-1]


def _next_score(knots: list[Knot]) -> float | None:
    """Where a knot is still needed: outwards until both ends are negligible, then round the top."""
    top = max(range(len(knots)), key=lambda k: knots[k].log_density)
    falls = [knots[top].log_density - knot.log_density for knot in knots]
    if falls[0] < FAR:
        return knots[0].score - 1
    if falls[-1] < FAR:
        return knots[-1].score + 1
    for neighbour in (top - 1, top + 1):
        if falls[neighbour] > NEAR:
            return (knots[top].score + knots[neighbour].score) / 2
    return None


def _climb(
    data: Intercepts, priors: CoefficientPriors, sd: float, point: Floats
) -> tuple[Mode, GroupNormals]:
    """Newton's method with safe steps: quadrature's heights are too rough for a line search."""
    for _ in range(MAX_STEPS):
        likelihood, normals = data.expand(point, sd)
        here = priors.add_to(likelihood, point)
        try:
            root = covariance_root(here.information)
        except np.linalg.LinAlgError:
            break
        step = root @ (here.gradient @ root)
        if (decrement := float(step @ here.gradient)) < TOLERANCE:
            return Mode(point + step, here.value + decrement / 2, root), normals
        reach = np.abs(data.data.x @ step).max()
        point = point + step * safe_step(reach) / reach
    raise NumericalError(f"no peak was found at an sd between groups of {sd:.2g}")
