"""What a plan assumes about the true risks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from likelier.analyses.planning.design import Design
from likelier.analyses.planning.enumeration import known_risks
from likelier.analyses.planning.laws import Arms, BetaRisk, Law, ShiftedRisk
from likelier.analyses.planning.options import Given, check_beta, proportions
from likelier.core.errors import OptionError, PriorError
from likelier.core.priors import Point, Prior, RiskPrior, effect_prior, risk_prior
from likelier.data.options import flag

# A design prior's median stands in for a true risk, which cannot be 0 or 1.
SMALLEST_RISK = 1e-12


@dataclass(frozen=True)
class Truth:
    """The true risks to try, the first of each being assumed, and any design priors on them."""

    risks: Arms[tuple[float, ...]]
    priors: Arms[RiskPrior | None]
    effect: Prior | None

    @classmethod
    def of(cls, given: Given) -> "Truth":
        priors = Arms(*(_beta(given, f"design_{arm}") for arm in Arms._fields))
        treatment, control = (
            proportions(given, f"risk_{arm}") or _median(prior)
            for arm, prior in zip(Arms._fields, priors, strict=True)
        )
        effect = _effect(given, control) if "design_effect" in given else None
        if effect is not None and not treatment:
            log_odds = special.logit(control[0]) + effect.quantile(0.5)
            treatment = (_possible(special.expit(log_odds)),)
        if (treatment and not control) or (priors.control and not treatment):
            lacking = "treatment" if control else "control"
            raise OptionError(f"give the {lacking} arm's true risk too, with --risk-{lacking}")
        return cls(Arms(treatment, control), priors, effect)

    @property
    def assumed(self) -> Arms[float] | None:
        return Arms(*(risks[0] for risks in self.risks)) if all(self.risks) else None

    @property
    def design_priors(self) -> dict[str, Prior]:
        named = {**self.priors._asdict(), "effect": self.effect}
        return {name: prior for name, prior in named.items() if prior is not None}

    def known(self, design: Design) -> Arms[Law]:
        """The assumed risks."""
        assert self.assumed is not None
        return known_risks(design, *self.assumed)

    def laws(self, design: Design) -> Arms[Law]:
        """The design priors; an arm without one has its assumed risk."""
        sign, known = design.claim.sign, self.known(design)
        if self.effect is not None:
            control, n = self.risks.control[0], design.sizes.treatment
            return Arms(ShiftedRisk.of(control, self.effect, sign, n), known.control)
        pairs = zip(self.priors, known, strict=True)
        return Arms(*(law if prior is None else BetaRisk(prior, sign) for prior, law in pairs))


def _beta(given: Given, name: str) -> RiskPrior | None:
    if name not in given:
        return None
    prior = risk_prior(given[name], flag(name))
    check_beta(prior, flag(name))
    return prior


def _median(prior: RiskPrior | None) -> tuple[float, ...]:
    return () if prior is None else (_possible(prior.quantile(0.5)),)


def _possible(risk: ArrayLike) -> float:
    return float(np.clip(risk, SMALLEST_RISK, 1 - SMALLEST_RISK))


def _effect(given: Given, control: tuple[float, ...]) -> Prior:
    if "design_treatment" in given or "design_control" in given or not control:
        raise OptionError(
            "--design-effect acts on a known control risk: give --risk-control, "
            "and leave out --design-treatment and --design-control"
        )
    effect = effect_prior(given["design_effect"], "--design-effect", control[0])
    if isinstance(effect, Point) or not effect.proper:
        raise PriorError(f"--design-effect {effect}: give a spread, as in normal(-0.4, 0.2)")
    return effect
