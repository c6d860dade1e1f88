"""Importance sampling that checks itself, and goes on until its error is small enough."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from likelier.analyses.logistic.methods.proposal import Proposal
from likelier.analyses.logistic.methods.surrogate import Surrogate
from likelier.analyses.logistic.model.posterior import Posterior
from likelier.core.arrays import Floats
from likelier.inference.pareto import pareto_k

# The Monte Carlo error of a mean is then 1% of the posterior sd.
TARGET_ESS = 10_000
MAX_DRAWS = 250_000
MAX_VALUES = 40_000_000
# Between these the weights can be used, but a better proposal is worth looking for.
GOOD_PARETO_K, MAX_PARETO_K = 0.5, 0.7
# Pareto k ignores scale: where no weight is this many times the mean, any k is harmless.
HARMLESS_WEIGHT = 4.0
# In rows. Below this, weighting every draw exactly takes a few hundredths of a second.
MIN_SURROGATE_WORK = 2_000
# For each proposal in turn: the draws that try it out, and the efficiency that it must show.
ATTEMPTS = ((1_000, 0.5), (4_000, 0.2), (10_000, 0.05))


@dataclass(frozen=True)
class WeightedDraws:
    """Draws shaped (draw, coefficient). `checked` holds the log weights that are exact.

    `effects`, shaped (group, draw), are group effects that were drawn along with the weights.
    """

    draws: Floats
    log_weights: Floats
    checked: Floats
    effects: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def __add__(self, other: "WeightedDraws") -> "WeightedDraws":
        return WeightedDraws(
            np.concatenate([self.draws.T, other.draws.T], axis=1).T,
            np.concatenate([self.log_weights, other.log_weights]),
            np.concatenate([self.checked, other.checked]),
            np.hstack([self.effects, other.effects]),
        )

    @cached_property
    def weights(self) -> Floats:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @cached_property
    def ess(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @cached_property
    def worst_ess(self) -> float:
        """The smallest of the weights' effective size and that of each coefficient's mean."""
        squares = np.square(self.draws - self.weights @ self.draws)
        with np.errstate(divide="ignore", invalid="ignore"):
            sizes = (self.weights @ squares) / (np.square(self.weights) @ squares)
        return float(np.fmin.reduce(sizes, initial=self.ess))

    @cached_property
    def pareto_k(self) -> float:
        return float(pareto_k(self.checked))

    @property
    def reliable(self) -> bool:
        efficient = self.ess >= ATTEMPTS[-1][1] * len(self.draws)
        return efficient and self.tail_below(MAX_PARETO_K)

    def tail_below(self, k: float) -> bool:
        harmless = np.exp(self.checked - self.checked.max()).mean() * HARMLESS_WEIGHT > 1
        return bool(harmless or self.pareto_k < k)

    @property
    def log_evidence(self) -> float:
        return float(self.log_weights.max() - np.log(self.weights.max() * len(self.weights)))

    @property
    def log_evidence_error(self) -> float:
        return float(np.sqrt(max(1 / self.ess - 1 / len(self.weights), 0.0)))


Weigh = Callable[[Floats, Floats], WeightedDraws]
"""From draws, and the proposal's log density at each."""


def importance_sample(
    posterior: Posterior, rng: np.random.Generator, count: int | None = None
) -> WeightedDraws:
    """Of a regression with no group effects."""
    proposal, likelihood = Proposal.fitted_to(posterior), posterior.likelihood
    large = likelihood.work >= MIN_SURROGATE_WORK
    surrogate = Surrogate.of(likelihood, proposal) if large else None

    def weigh(draws: Floats, log_proposal: Floats) -> WeightedDraws:
        log_ratio = posterior.priors.logpdf(draws) - log_proposal
        if surrogate:
            return WeightedDraws(draws, *surrogate.weigh(draws, log_ratio))
        log_weights = likelihood.at(draws, proposal.centre) + log_ratio
        return WeightedDraws(draws, log_weights, log_weights)

    return sample_until_accurate(proposal, weigh, rng, count, len(proposal.centre))


def sample_until_accurate(
    proposal: Proposal, weigh: Weigh, rng: np.random.Generator, count: int | None, values: int
) -> WeightedDraws:
    """`count` draws, or by default enough for TARGET_ESS. See `reliable` before using them.

    Each draw holds `values` numbers. A proposal that does poorly is refitted to its own draws.
    """
    most = min(MAX_DRAWS, MAX_VALUES // values)

    def batch(size: int) -> WeightedDraws:
        return weigh(*proposal.draw(rng, size))

    passable = None
    for size, efficiency in ATTEMPTS:
        trial = min(size, most)
        sample = batch(trial)
        if sample.ess >= efficiency * trial:
            if count is not None:
                sample = sample + batch(count - trial) if count > trial else batch(count)
            while count is None and sample.worst_ess < TARGET_ESS and len(sample.draws) < most:
                drawn = len(sample.draws)
                reached = sample.ess if sample.ess < TARGET_ESS else sample.worst_ess
                wanted = min(int(1.05 * drawn * TARGET_ESS / reached), most)
                sample += batch(wanted - drawn)
            if sample.reliable and sample.tail_below(GOOD_PARETO_K):
                return sample
            passable = sample if sample.reliable else passable
        proposal = proposal.refitted(sample.draws, sample.weights)
    return passable or sample
