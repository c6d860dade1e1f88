"""What a plan assumes about the true risks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from likelier.analyses.planning.arm_models import ArmModel, Arms, BetaRisk, ShiftedRisk
from likelier.analyses.planning.design import TrialDesign
from likelier.analyses.planning.enumeration import known_risks
from likelier.analyses.planning.options import MAX_PRIOR_WEIGHT, MAX_RISKS, PlanRequest
from likelier.analyses.questions.beliefs import Belief
from likelier.core.errors import LimitError, OptionError, PriorError
from likelier.core.measures import ODDS_RATIO
from likelier.core.notes import Note
from likelier.core.priors import Point, Prior, RiskPrior, effect_prior, marked, risk_prior
from likelier.core.spelling import mention
from likelier.core.values import FROM_FILE

# A design prior's median stands in for a true risk, which cannot be 0 or 1.
SMALLEST_RISK = 1e-12


@dataclass(frozen=True)
class Truth:
    """The true risks to try, the first of each being assumed, and any design priors on them."""

    risks: Arms[tuple[float, ...]]
    priors: Arms[RiskPrior | None]
    effect: Prior | None
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, request: PlanRequest, to_beat: float | None) -> "Truth":
        """A single-arm trial has a risk `to_beat`, which stands for control's."""
        priors = Arms(*(_beta(request, f"design_{arm}") for arm in Arms._fields))
        treatment, control = (
            numbers(request, f"risk_{arm}") or _median(prior)
            for arm, prior in zip(Arms._fields, priors, strict=True)
        )
        control = control if to_beat is None else (to_beat,)
        given = request.design_effect
        effect, notes = _effect(given, control[0]) if given else (None, ())
        if effect is not None and not treatment:
            log_odds = special.logit(control[0]) + effect.quantile(0.5)
            treatment = (_possible(special.expit(log_odds)),)
        if (treatment and not control) or (priors.control and not treatment):
            lacking = "treatment" if control else "control"
            raise OptionError(
                f"give the {lacking} arm's true risk too, with {mention('risk_' + lacking)}"
            )
        return cls(Arms(treatment, control), priors, effect, notes)

    @property
    def assumed(self) -> Arms[float] | None:
        return Arms(*(risks[0] for risks in self.risks)) if all(self.risks) else None

    @property
    def design_priors(self) -> dict[str, Prior]:
        named = {**self.priors._asdict(), "effect": self.effect}
        return {name: prior for name, prior in named.items() if prior is not None}

    def known(self, design: TrialDesign) -> Arms[ArmModel]:
        """The assumed risks."""
        assert self.assumed is not None
        return known_risks(design, *self.assumed)

    def models(self, design: TrialDesign) -> Arms[ArmModel]:
        """The design priors; an arm without one has its assumed risk."""
        sign, known = design.claim.sign, self.known(design)
        if self.effect is not None:
            control, n = self.risks.control[0], design.sizes.treatment
            return Arms(ShiftedRisk.of(control, self.effect, sign, n), known.control)
        pairs = zip(self.priors, known, strict=True)
        return Arms(*(model if prior is None else BetaRisk(prior, sign) for prior, model in pairs))


def _beta(request: PlanRequest, name: str) -> RiskPrior | None:
    if not request.has(name):
        return None
    prior = risk_prior(getattr(request, name), name)
    check_beta(prior, name)
    return prior


def _median(prior: RiskPrior | None) -> tuple[float, ...]:
    return () if prior is None else (_possible(prior.quantile(0.5)),)


def _possible(risk: ArrayLike) -> float:
    return float(np.clip(risk, SMALLEST_RISK, 1 - SMALLEST_RISK))


def _effect(given: Prior | str, control: float) -> tuple[Prior, tuple[Note, ...]]:
    notes = []
    if isinstance(given, str) and FROM_FILE.fullmatch(given):
        belief = Belief.read(given, "design_effect", ODDS_RATIO)
        given, notes = marked(belief.prior, belief.measure.key), belief.notes("The design prior")
    effect = effect_prior(given, "design_effect", control)
    if isinstance(effect, Point) or not effect.proper:
        raise PriorError(
            f"{mention('design_effect', effect)}: give a spread, as in normal(-0.4, 0.2)"
        )
    return effect, tuple(notes)


def numbers(request: PlanRequest, name: str) -> tuple[float, ...]:
    values = getattr(request, name) or ()
    if len(values) > MAX_RISKS:
        raise LimitError(f"{mention(name)} is limited to {MAX_RISKS} numbers")
    return values


def check_beta(prior: RiskPrior, option: str) -> None:
    if not prior.proper:
        raise PriorError(
            f"{mention(option)}: {prior} is improper, and a trial with no events would leave it "
            "so; give shapes above zero, such as beta(0.5, 0.5)"
        )
    if max(beta.a + beta.b for _, beta in prior.components) > MAX_PRIOR_WEIGHT:
        raise LimitError(
            f"{mention(option)}: a beta's shapes may sum to {MAX_PRIOR_WEIGHT:,} at most"
        )
