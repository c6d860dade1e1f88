"""Importance sampling of a mixed model, with the groups' effects integrated out.

Normal stand-ins (`stand_ins`) give a proposal for the coefficients, sds and correlations
(`proposal`). Each draw is weighted by the real priors and by each group's real likelihood
(`integrals`), on as many nodes as that group needs (`rule_choice`).
"""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import log_normal_density
from likelier.core.priors import Prior
from likelier.inference.importance import (
    TARGET_ESS,
    StudentProposal,
    WeightedDraws,
    sample_until_accurate,
)
from likelier.inference.mixed.covariance import Spreads
from likelier.inference.mixed.integrals import GroupBlock, ParameterDraws
from likelier.inference.mixed.model import MixedDraws, MixedModel
from likelier.inference.mixed.proposal import Proposal
from likelier.inference.mixed.rule_choice import TRIALS, for_effects, for_weights

# A random rule now and then gives a weight of several times the mean, wherever the draw lies. That
# raises Pareto k but biases nothing, and this much is a fifth of one percent of a usual sample.
HARMLESS_WEIGHT = 25.0


def sample_mixed(
    model: MixedModel, rng: np.random.Generator, count: int | None = None, kept: int = 0
) -> MixedDraws:
    """Raises a NumericalError, with the reason, if the draws could not be trusted.

    `kept` is how many more numbers the caller will keep for each draw, which limits the draws.
    """
    try:
        with np.errstate(all="ignore"):  # far in the tails, where the weights are 0
            return _sample(model, rng, count, kept)
    except np.linalg.LinAlgError:
        raise NumericalError("no normal approximation to the posterior was found") from None


def _sample(
    model: MixedModel, rng: np.random.Generator, count: int | None, kept: int
) -> MixedDraws:
    proposal = Proposal.of(model.in_groups())
    blocks, size = GroupBlock.all_of(proposal.stand_ins), proposal.size
    trials = ParameterDraws.of(*proposal.place(rng.standard_normal((size, TRIALS)))[:2])
    quadrature = for_weights(blocks, trials, count or TARGET_ESS, rng)
    constant = model.outcomes.constant.sum()

    def weigh(white: Floats, log_proposal: Floats) -> WeightedDraws:
        coefficients, spreads, log_factor = proposal.place(white.T)
        logs = quadrature.log_likelihood(ParameterDraws.of(coefficients, spreads), rng) + constant
        logs += _log_prior(coefficients, spreads) + log_factor - log_proposal
        logs[np.isnan(logs)] = -np.inf
        placed = np.vstack([coefficients, spreads.values])
        return WeightedDraws(white, logs, logs, placed, HARMLESS_WEIGHT)

    standard = StudentProposal.like_normal(np.zeros(size), np.eye(size))
    weighted = sample_until_accurate(standard, weigh, rng, count, size + kept).trusted()
    coefficients, values = np.split(weighted.placed, [len(model.priors)])
    spreads = Spreads(model, values)
    groups = _Groups(blocks, trials, coefficients, spreads, int(rng.integers(2**63)))
    return MixedDraws(
        model,
        coefficients,
        dict(zip(model.scales, values, strict=False)),
        spreads.correlations,
        weighted.weights,
        weighted.log_evidence,
        weighted.log_evidence_error,
        groups.effects,
        weighted.details,
        group_log_likelihood=groups.log_likelihood,
    )


@dataclass(frozen=True)
class _Groups:
    """What the fit integrated out, worked again for whoever asks."""

    blocks: list[GroupBlock]
    trials: ParameterDraws
    coefficients: Floats
    spreads: Spreads
    seed: int

    def effects(self, picked: Ints) -> Floats:
        rng, model = np.random.default_rng(self.seed), self.spreads.model
        spreads = Spreads(model, self.spreads.values[:, picked])
        with np.errstate(all="ignore"):
            quadrature = for_effects(self.blocks, self.trials, rng)
            return quadrature.effects(ParameterDraws.of(self.coefficients[:, picked], spreads), rng)

    def log_likelihood(self, group: int) -> Floats:
        rng = np.random.default_rng([self.seed, group])
        own = [block[block.groups == group] for block in self.blocks if group in block.groups]
        quadrature = for_effects(own, self.trials, rng)
        return quadrature.log_likelihood(ParameterDraws.of(self.coefficients, self.spreads), rng)


def _log_prior(coefficients: Floats, spreads: Spreads) -> Floats:
    total = np.zeros(len(spreads))
    for prior, values in zip(spreads.model.priors, coefficients, strict=True):
        if isinstance(prior, Prior):
            total += prior.logpdf(values)
    for scale, columns in spreads.model.shrunken.items():
        sd = spreads.of(scale)
        total += log_normal_density(coefficients[columns] / sd).sum(axis=0)
        total -= len(columns) * np.log(sd)
    return total
