"""A risk's posterior and evidence from binomial counts and a beta prior, in closed form."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.analyses.questions.effect import Refit, SeparateRisks
from likelier.analyses.questions.scales import contrasts_in
from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import LogitBeta, Marginal, mixture
from likelier.core.priors import RiskPrior
from likelier.core.transforms import EXPIT
from likelier.data.counts import Counts
from likelier.inference.contrasts import contrasts


@dataclass(frozen=True)
class Arm:
    """`log_evidence` includes the binomial coefficient, and is None under an improper prior."""

    log_odds: Marginal
    log_evidence: float | None

    @classmethod
    def of(cls, counts: Counts, prior: RiskPrior) -> "Arm":
        events, others = counts.events, counts.n - counts.events
        weights, betas = zip(*prior.components, strict=True)
        if any(beta.a + events == 0 or beta.b + others == 0 for beta in betas):
            raise PriorError(
                f"{prior} is improper, and {events}/{counts.n} leaves it so; "
                "give shapes above zero, such as beta(0.5, 0.5)"
            )
        posteriors = [LogitBeta(beta.a + events, beta.b + others) for beta in betas]
        if not prior.proper:
            return cls(posteriors[0], None)
        # Prior times likelihood over posterior, at any one point; the mode keeps the most digits.
        modes = np.array([posterior.mode for posterior in posteriors])
        log_weights = np.log(weights) + log_binomial(counts, modes)
        for part, (beta, posterior) in enumerate(zip(betas, posteriors, strict=True)):
            log_weights[part] += beta.log_odds.log_density(modes[part]) - posterior.log_height
        return cls(mixture(log_weights, posteriors), float(log_sum_exp(log_weights)))


def both_arms(treatment: Counts, control: Counts) -> Counts:
    return Counts(treatment.events + control.events, treatment.n + control.n)


def log_binomial(counts: Counts, log_odds: Floats) -> Floats:
    """The log probability of the counts, through a beta density that is exact for any n."""
    density = LogitBeta(counts.events + 1, counts.n - counts.events + 1).log_density(log_odds)
    return density - EXPIT.log_slope(log_odds) - math.log(counts.n + 1)


@dataclass(frozen=True)
class BetaArms:
    """Two independent arms. `shift` moves both log odds, to correct a case-control sample."""

    treatment: Counts
    control: Counts
    shift: float = 0.0

    def posterior(
        self, treatment_prior: RiskPrior, control_prior: RiskPrior
    ) -> tuple[Marginal, Marginal, float | None]:
        """Both arms' log odds, and the log evidence."""
        arms = Arm.of(self.treatment, treatment_prior), Arm.of(self.control, control_prior)
        first, second = (arm.log_evidence for arm in arms)
        log_evidence = None if first is None or second is None else first + second
        treatment, control = (
            a.log_odds.shifted(self.shift) if self.shift else a.log_odds for a in arms
        )
        return treatment, control, log_evidence

    def separate_risks(self, treatment_prior: RiskPrior, control_prior: RiskPrior) -> SeparateRisks:
        return SeparateRisks(treatment_prior, control_prior, self.separate, self.shared)

    def separate(self, treatment_prior: RiskPrior, control_prior: RiskPrior) -> Refit:
        treatment, control, log_evidence = self.posterior(treatment_prior, control_prior)
        return Refit(log_evidence, contrasts_in(contrasts(treatment, control)))

    def shared(self, prior: RiskPrior) -> float:
        """The log evidence when both arms have one risk."""
        both = both_arms(self.treatment, self.control)
        pooled = Arm.of(both, prior).log_evidence
        assert pooled is not None  # a test has already refused improper priors
        # The likelihoods differ only by their binomial coefficients, so any point gives the gap.
        at = np.array(special.logit((both.events + 1) / (both.n + 2)))
        split = log_binomial(self.treatment, at) + log_binomial(self.control, at)
        return pooled + float(split - log_binomial(both, at))
