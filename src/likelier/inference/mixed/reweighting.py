"""A model in which a few groups have one more coefficient, from the draws of the model without it.

Each draw is given a value of that coefficient, and weighted by the ratio of those groups'
likelihoods in the two models. The other groups cancel, so it costs only the few. This extends the
case-deletion weights of Gelfand, Dey and Chang (1992), and like them it serves only where the
few groups are a small part of the evidence.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.marginals import DrawsMarginal
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.inference.importance import GOOD_PARETO_K, StudentProposal, WeightedDraws
from likelier.inference.mixed.covariance import Spreads
from likelier.inference.mixed.integrals import GroupBlock, ParameterDraws
from likelier.inference.mixed.model import MixedDraws, MixedModel
from likelier.inference.mixed.rule_choice import TRIALS, Quadrature, for_ratios
from likelier.inference.mixed.stand_ins import StandIns

# Draws that show how many will be needed, or that all of them would be too few.
PILOT = 1_000


class Reweighted(NamedTuple):
    """As in `MixedDraws`."""

    coefficients: Floats
    weights: Floats
    notes: tuple[Note, ...] = ()

    def marginal(self, values: Floats) -> DrawsMarginal:
        return DrawsMarginal(values, self.weights)


def reweighted(
    draws: MixedDraws,
    before: MixedModel,
    after: MixedModel,
    watched: Floats,
    effective: float,
    rng: np.random.Generator,
) -> Reweighted | None:
    """None unless they are worth `effective` draws, also for the mean and sd of each `watched`.

    `before` and `after` are models of those groups alone. `watched` has combinations of the
    coefficients, shaped (combination, coefficient).
    """
    if draws.chains or draws.model.pairs or len(draws) <= max(PILOT, effective):
        return None
    with np.errstate(all="ignore"):  # far in the tails, where the weights are 0
        ratio = _Ratio.of(draws, before, after, rng)
        # The draws are independent, so the first of them are a sample too.
        sample = ratio.weigh(slice(PILOT), rng)
        while (worth := _worth(sample, watched)) < effective:
            drawn = len(sample.draws)
            if not (wanted := drawn * effective / worth) < len(draws):
                return None
            sample += ratio.weigh(slice(drawn, int(1.05 * wanted)), rng)
    return Reweighted(sample.draws.T, sample.weights) if sample.tail_below(GOOD_PARETO_K) else None


def _worth(sample: WeightedDraws, watched: Floats) -> float:
    values = sample.draws @ watched.T
    squares = np.square(values - sample.weights @ values)
    return WeightedDraws.exact(np.hstack([values, squares]), sample.log_weights).worst_ess


@dataclass(frozen=True)
class _Ratio:
    """Given the other coefficients, the new one is drawn round `line @ [coefficients, 1]`."""

    draws: MixedDraws
    spreads: Spreads
    prior: Prior
    line: Floats
    scatter: StudentProposal
    before: Quadrature
    after: Quadrature

    @classmethod
    def of(
        cls, draws: MixedDraws, before: MixedModel, after: MixedModel, rng: np.random.Generator
    ) -> "_Ratio":
        spreads = Spreads(draws.model, np.reshape([*draws.scales.values()], (-1, len(draws))))
        typical = Spreads(draws.model, spreads.values @ draws.weights[:, None])
        old, new = (StandIns.near(model.in_groups(), typical) for model in (before, after))
        # The root is lower triangular, so its last row is that regression and its residual sd.
        normal = new.moments(typical).coefficients
        slopes = np.linalg.solve(normal.root[:-1, :-1].T, normal.root[-1, :-1])
        line = np.r_[slopes, normal.mode[-1] - slopes @ normal.mode[:-1]]
        scatter = StudentProposal.like_normal(np.zeros(1), normal.root[-1:, -1:])

        first = ParameterDraws.of(draws.coefficients[:, :TRIALS], spreads[:TRIALS])
        extended = _extended(first, line @ first.coefficients + scatter.draw(rng, TRIALS)[0][:, 0])
        rules = (
            for_ratios(GroupBlock.all_of(stand_ins), trials, rng)
            for stand_ins, trials in ((old, first), (new, extended))
        )
        prior = after.priors[-1]
        assert isinstance(prior, Prior)
        return cls(draws, spreads, prior, line, scatter, *rules)

    def weigh(self, part: slice, rng: np.random.Generator) -> WeightedDraws:
        old = ParameterDraws.of(self.draws.coefficients[:, part], self.spreads[part])
        residuals, log_proposal = self.scatter.draw(rng, old.size)
        new = _extended(old, values := self.line @ old.coefficients + residuals[:, 0])
        logs = np.log(self.draws.weights[part]) + self.prior.logpdf(values) - log_proposal
        logs += self.after.log_likelihood(new, rng) - self.before.log_likelihood(old, rng)
        return WeightedDraws.exact(new.coefficients[:-1].T, np.where(np.isnan(logs), -np.inf, logs))


def _extended(draws: ParameterDraws, values: Floats) -> ParameterDraws:
    return draws._replace(coefficients=np.insert(draws.coefficients, -1, values, axis=0))
