"""The record of a plan's trial, by which plans are compared.

Plans are judged by the effective draws of their worst node per unit of counted work. The clock
plays no part, so a seed always leads to the same choice.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean, mean_ranks
from likelier.engine.samplers.plans import Plan

# Gibbs sweeps this good (effective draws per sweep) are far cheaper than any trajectory.
_GOOD_MIXING = 0.08
_DISAGREEMENT = 6.0  # standard errors


@dataclass(frozen=True)
class Trial:
    """The watched nodes' draws (node, chain, draw), their cost, and what trajectories met."""

    plan: Plan
    draws: Floats
    work: float
    divergences: int
    strained: bool
    walled: bool
    refusals: int

    @property
    def length(self) -> int:
        return self.draws.shape[1] * self.draws.shape[2]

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
    def has_funnel(self) -> bool:
        """Effects that NUTS cannot recentre make a funnel, whose neck it can miss with nothing to
        show for it."""
        return self.plan.nuts is not None and bool(self.plan.nuts.coordinates.centred_effects)

    @property
    def doubtful(self) -> bool:
        """Whether NUTS may be missing a narrow region."""
        return self.divergences > 0 or self.has_funnel

    @property
    def crawls(self) -> bool:
        return not self.mixes and self.mobility < _GOOD_MIXING

    @cached_property
    def ess(self) -> Floats:
        return self._effective(self._ranks)

    @cached_property
    def mobility(self) -> float:
        """The efficiency if the chains agreed. More sweeps do not join separate modes."""
        centred = self._ranks - self._ranks.mean(axis=2, keepdims=True)
        return self._effective(centred).min() / self.length

    @cached_property
    def _ranks(self) -> Floats:
        """By ranks, a scale is judged as its logarithm would be."""
        return mean_ranks(self.draws.reshape(len(self.draws), -1)).reshape(self.draws.shape)

    def _effective(self, draws: Floats) -> Floats:
        """A node that is constant, as a share of a Dirichlet can be, holds nothing back."""
        return np.minimum(np.nan_to_num(ess_mean(draws), nan=self.length), self.length)

    def disagrees_with(self, other: "Trial") -> bool:
        """Whether the two plans put a node's median in clearly different places."""
        a, b = (trial.draws.reshape(len(trial.draws), -1) for trial in (self, other))
        median = np.median(np.hstack([a, b]), axis=1, keepdims=True)
        gap = (a > median).mean(axis=1) - (b > median).mean(axis=1)
        error = 0.5 * np.sqrt(1 / self.ess + 1 / other.ess)
        return bool((np.abs(gap) > _DISAGREEMENT * error).any())
