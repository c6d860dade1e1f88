"""Importance weights for large data, from a few hundred passes over it rather than ten thousand.

With many rows the log likelihood is nearly a parabola. Every draw is weighted by that stand-in,
and a random share of the draws by the exact likelihood too. Their corrections are scaled up to
stand for the rest, so the weights stay unbiased. The share grows until no weight is negative: the
worse the stand-in, the nearer this comes to ordinary importance sampling.
"""

from dataclasses import dataclass

import numpy as np

from likelier.analyses.logistic.methods.proposal import Proposal
from likelier.analyses.logistic.model.likelihood import Expansion, Likelihood, blocks, logit_sd
from likelier.core.arrays import Floats

FIRST_CHECKS = 192
# The share of the total weight that may be negative, and is then taken as 0.
NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Surrogate:
    """A parabola for most rows, and the exact likelihood of the few whose logits are uncertain."""

    exact: Likelihood
    influential: Likelihood
    centre: Floats
    parabola: Expansion

    @classmethod
    def of(cls, likelihood: Likelihood, proposal: Proposal) -> "Surrogate":
        centre, root, count = proposal.centre, proposal.root, len(likelihood.x)
        spread = np.concatenate([logit_sd(likelihood.x[rows], root) for rows in blocks(count)])
        typical, extreme = np.quantile(spread, [0.5, 0.95])
        influential = likelihood.of_rows(np.flatnonzero(spread > max(3 * typical, extreme)))
        whole, part = likelihood.smoothed(centre, root), influential.smoothed(centre, root)
        rest = Expansion(0.0, whole.gradient - part.gradient, whole.information - part.information)
        return cls(likelihood, influential, centre, rest)

    def at(self, draws: Floats) -> Floats:
        """The stand-in, up to a constant."""
        steps = draws - self.centre
        slopes = self.parabola.gradient - steps @ self.parabola.information / 2
        return np.vecdot(steps, slopes) + self.influential.at(draws, self.centre)

    def weigh(self, draws: Floats, log_ratio: Floats) -> tuple[Floats, Floats]:
        """Log weights of all draws, and the exact ones of those checked.

        `log_ratio` is the log of the prior over the proposal.
        """
        rough = self.at(draws) + log_ratio
        guess = np.exp(rough - rough.max())
        exact, count = np.zeros(0), FIRST_CHECKS
        while True:
            fresh = slice(len(exact), count)
            exact = np.r_[exact, self.exact.at(draws[fresh], self.centre) + log_ratio[fresh]]
            if count >= len(draws):
                return exact, exact
            checked = np.exp(exact - exact.max())
            weights = guess * checked.sum() / max(guess[:count].sum(), 1e-200)
            weights[:count] += (checked - weights[:count]) * len(draws) / count
            if -weights[weights < 0].sum() < NEGLIGIBLE * weights.sum():
                return np.log(np.maximum(weights, 1e-300)) + exact.max(), exact
            count += count // 2
