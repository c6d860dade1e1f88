"""The likelihood when each group has a normal intercept of its own, with those integrated out.

Given the coefficients and the sd between groups, the groups are independent, so the integral is a
product of one-dimensional ones. Here they are taken by quadrature, at one point at a time.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import expit

from likelier.analyses.logistic.model.likelihood import Binomial, Expansion, softplus
from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_sum_exp

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(11)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
MAX_STEPS = 50
# Of a Newton step, in posterior sds. Quadrature needs to know the centre only roughly.
CLOSE_ENOUGH = 0.1


@dataclass(frozen=True)
class GroupNormals:
    """A normal stand-in for each group's likelihood of its intercept u, whose log is

    u * (pull - coupling @ coefficients) - information * u^2 / 2.
    """

    information: Floats
    pull: Floats
    coupling: Floats

    def posterior(self, coefficients: Floats, sd: Floats, groups: int | slice) -> Floats:
        """The mean and sd of the intercepts of `groups`."""
        variance = 1 / (self.information[groups] + sd**-2)
        mean = (self.pull[groups] - self.coupling[groups] @ coefficients) * variance
        return np.array([mean, np.sqrt(variance)])


@dataclass(frozen=True)
class Intercepts:
    """Rows in order of their groups, which are numbered from 0 by `codes`."""

    data: Binomial
    codes: Ints

    @classmethod
    def of(cls, data: Binomial, codes: Ints) -> "Intercepts":
        order = np.argsort(codes, kind="stable")
        return cls(replace(data.of_rows(order), constant=data.constant), codes[order])

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.codes, prepend=-1))

    @cached_property
    def groups(self) -> list[Binomial]:
        limits = pairwise([*self.starts, len(self.codes)])
        return [self.data.of_rows(slice(*limit)) for limit in limits]

    def log_joint(self, coefficients: Floats, sd: float, nodes: Floats) -> Floats:
        """Each group's log likelihood and log prior, at intercepts shaped (node, group).

        The normal's constant, log(2 pi) / 2, is left out.
        """
        logits = self.data.x @ coefficients + self.data.offset + nodes[:, self.codes]
        rows = self.data.events * logits - self.data.trials * softplus(logits)
        return self._totals(rows) - np.square(nodes / sd) / 2 - np.log(sd)

    def expand(self, coefficients: Floats, sd: float) -> tuple[Expansion, GroupNormals]:
        """By adaptive Gauss-Hermite quadrature.

        The information is that of the normal stand-ins: a little too high, but never negative.
        """
        x, trials = self.data.x, self.data.trials
        logits = x @ coefficients + self.data.offset
        modes, spreads = self._modes(logits, sd)
        nodes = modes + spreads * NODES[:, None]
        terms = self.log_joint(coefficients, sd, nodes)
        terms += (np.log(NODE_WEIGHTS) + NODES**2 / 2)[:, None] + np.log(spreads)
        integrals = log_sum_exp(terms, axis=0)
        shares = np.exp(terms - integrals)

        risks = expit(logits + nodes[:, self.codes])
        shared = shares[:, self.codes] * risks
        residuals = self.data.events - trials * shared.sum(axis=0)
        weights = trials * (shared * (1 - risks)).sum(axis=0)
        information, coupling = self._totals(weights), self._totals(x.T * weights).T
        means, precisions = (shares * nodes).sum(axis=0), information + sd**-2
        follow = coupling / precisions[:, None]
        # Exact integrals would leave no slope in an intercept; what is left is quadrature's error.
        slopes = self._totals(residuals) - means / sd**2
        expansion = Expansion(
            self.data.constant + float(integrals.sum()),
            residuals @ x - slopes @ follow,
            (x.T * weights) @ x - coupling.T @ follow,
        )
        pull = means * precisions + coupling @ coefficients
        return expansion, GroupNormals(information, pull, coupling)

    def _modes(self, logits: Floats, sd: float) -> tuple[Floats, Floats]:
        """The most probable intercept of each group, and the sd of Laplace's normal there."""
        modes = np.zeros(len(self.starts))
        for _ in range(MAX_STEPS):
            risks = expit(logits + modes[self.codes])
            slopes = self._totals(self.data.events - self.data.trials * risks) - modes / sd**2
            variances = 1 / (self._totals(self.data.trials * risks * (1 - risks)) + sd**-2)
            steps = slopes * variances
            modes += np.sign(steps) * safe_step(np.abs(steps))
            if (steps * slopes).max() < CLOSE_ENOUGH**2:
                break
        return modes, np.sqrt(variances)

    def _totals(self, rows: Floats) -> Floats:
        """Sums within each group, along the last axis."""
        return np.add.reduceat(rows, self.starts, axis=-1)


def safe_step(reach: Floats) -> Floats:
    """How far to move the logits when Newton's method would move them by `reach`.

    A logistic curvature changes by at most exp(distance), so this never overshoots.
    """
    return np.log1p(reach)
