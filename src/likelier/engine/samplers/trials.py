"""What a stretch of a plan's draws says of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean, mean_ranks
from likelier.engine.samplers.plans import SamplingPlan

# Effective draws per iteration that give the usual 20,000 draws four times the 400 it needs.
_GOOD_MIXING = 0.08
_RELIABLE_ESS = 15  # per chain; below about this, the estimate of it means little
# Chains in separate modes have no effective draws under any plan, and yet one must be chosen. So
# this share of their effective draws within the modes is counted.
_APART = 0.1
# A stuck chain's effective size is overestimated, so its price may be this much higher.
_DISTRUST = 4
_ANTITHETIC = -0.2  # a lower autocorrelation helps a mean, but not an interval
_DISAGREEMENT = 6.0  # standard errors: so many, as short trials understate them


@dataclass(frozen=True)
class PlanTrial:
    """The watched nodes' draws (node, chain, draw) over `length` iterations in all, their counted
    work, and what trajectories met. No node counts for less than `least` effective draws in an
    iteration. `funnel` says that the model has random effects of unknown spread."""

    plan: SamplingPlan
    draws: Floats
    length: int
    least: float
    funnel: bool
    work: float
    divergences: int
    strains: int
    walls: int
    refusals: int

    @property
    def cost(self) -> float:
        """The work of an iteration."""
        return self.work / self.length

    @property
    def efficiency(self) -> float:
        """The worst node's effective draws per iteration."""
        return self.ess.min() / self.length

    @property
    def price(self) -> float:
        """The work for each effective draw of the worst node."""
        return self.cost / self.efficiency

    @property
    def mixes(self) -> bool:
        return self.efficiency > _GOOD_MIXING

    @property
    def reliable(self) -> bool:
        least = _RELIABLE_ESS * self.draws.shape[1]
        if self.least:  # its price then rests on the cost alone
            return self.length > 4 * least
        return self.length > least and self.ess.min() > least

    @property
    def trusted(self) -> bool:
        """Gibbs sticks whenever a spread gets small, and a slow chain may be yet to show that."""
        exposed = self.funnel and not (self.plan.nuts or self.mixes or self.least)
        return self.reliable and not exposed

    @property
    def wary_price(self) -> float:
        return self.price * (1 if self.trusted else _DISTRUST)

    @property
    def doubtful(self) -> bool:
        """Whether NUTS may be missing a narrow region. Effects that it cannot non-centre make a
        funnel, whose neck it can miss with no divergence to show for it."""
        nuts = self.plan.nuts
        return self.divergences > 0 or bool(nuts and nuts.coordinates.centred_effects)

    @cached_property
    def autocorrelations(self) -> Floats:
        """Each node's, at lag 1. A short trial tells these far better than effective sizes."""
        ranks = self._ranks - self._ranks.mean(axis=(1, 2), keepdims=True)
        jumps, spreads = (np.diff(ranks) ** 2).mean(axis=(1, 2)), (ranks**2).mean(axis=(1, 2))
        return 1 - np.divide(jumps, 2 * spreads, out=np.full(len(jumps), 2.0), where=spreads > 0)

    @property
    def mobility(self) -> float:
        """The worst node's efficiency, were it an autoregression."""
        slowest = max(self.autocorrelations.max(), _ANTITHETIC)
        return (1 - slowest) / (1 + slowest)

    @cached_property
    def _ranks(self) -> Floats:
        """By ranks, a scale is judged as its logarithm would be."""
        return mean_ranks(self.draws.reshape(len(self.draws), -1)).reshape(self.draws.shape)

    @cached_property
    def ess(self) -> Floats:
        ranks = self._ranks
        ess = self._effective(ranks)
        if ess.min() < _APART * self.length:
            # The estimate never falls far below one for each chain, however little they move. So
            # it is scaled by the share of the variance that a chain covers.
            within = ranks - ranks.mean(axis=2, keepdims=True)
            own, whole = within.var(axis=(1, 2)), ranks.var(axis=(1, 2))
            covered = np.divide(own, whole, out=np.ones(len(own)), where=own > 0)
            ess = np.maximum(ess * covered, _APART * self._effective(within))
        return np.maximum(ess, self.least * self.length)

    def _effective(self, draws: Floats) -> Floats:
        """A node that is constant, as a share of a Dirichlet can be, holds nothing back."""
        return np.minimum(np.nan_to_num(ess_mean(draws), nan=self.length), self.length)

    def disagrees_with(self, other: "PlanTrial") -> bool:
        """Whether the two plans put a node's median in clearly different places."""
        a, b = (trial.draws.reshape(len(trial.draws), -1) for trial in (self, other))
        median = np.median(np.hstack([a, b]), axis=1, keepdims=True)
        gap = (a > median).mean(axis=1) - (b > median).mean(axis=1)
        error = 0.5 * np.sqrt(1 / self.ess + 1 / other.ess)
        return not self.least and bool((np.abs(gap) > _DISAGREEMENT * error).any())
