"""The two arms of one trial: with a beta prior each, or linked by a prior on their effect."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from likelier.analyses.questions.effect import (
    EFFECT_SD,
    Effect,
    LazyContrasts,
    Refit,
    SeparateRisks,
    contrasts_in,
)
from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import LogitBeta, Marginal, mixture
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, RiskContrast
from likelier.core.priors import Flat, Normal, Point, Prior, RiskPrior
from likelier.core.transforms import EXP, EXPIT
from likelier.data.counts import Counts
from likelier.inference.contrasts import contrasts

if TYPE_CHECKING:
    from likelier.analyses.compare.single_trial import SingleTrial


@dataclass(frozen=True)
class Arm:
    """One risk's posterior under a beta prior, in closed form.

    `log_evidence` includes the binomial coefficient, and is None under an improper prior.
    """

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
        return SeparateRisks(treatment_prior, control_prior, self.separate, self.shared, self.shift)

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


@dataclass(frozen=True)
class LinkedArms:
    """Two arms with a prior on `measure`, and one on the mean of their log odds.

    `shift` moves both log odds, to correct a case-control sample. Unless the sample
    `gives_risks`, refits have only that one measure.
    """

    treatment: Counts
    control: Counts
    prior_baseline: Prior | str
    shift: float
    gives_risks: bool = True
    measure: RiskContrast = ODDS_RATIO

    def trial(self, prior: Prior) -> "SingleTrial":
        return self._first.refit(prior)

    @property
    def baseline(self) -> Prior:
        """`prior_baseline`, read and checked."""
        return self._first.baseline.prior

    def log_evidence(self, trial: "SingleTrial", prior: Prior) -> float | None:
        return trial.log_evidence if prior.proper and self.baseline.proper else None

    def refit(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        trial = self.trial(prior)
        log_evidence = self.log_evidence(trial, prior)
        if isinstance(prior, Point):
            return Refit(log_evidence)
        return Refit(log_evidence, LazyContrasts(self.keys, trial.contrast))

    @property
    def keys(self) -> list[str]:
        return [*RISK_CONTRASTS] if self.gives_risks else [self.measure.key]

    @cached_property
    def _first(self) -> "SingleTrial":
        """Under the usual prior; its integrals serve any other."""
        # Imported late, so that the usual comparison does not load the integrator.
        from likelier.analyses.compare.single_trial import SingleTrial
        from likelier.inference.hierarchical.two_arms import two_arm_likelihoods

        likelihoods = two_arm_likelihoods(
            self.measure, self.treatment, self.control, self.prior_baseline, self.shift
        )
        return SingleTrial.of(likelihoods, Normal(0, EFFECT_SD * self.measure.prior_unit))


@dataclass(frozen=True)
class AnchoredArms:
    """The same arms when the control risk has a prior of its own, which takes the baseline's place.

    A beta(a, b) prior is a flat one on the log odds after a more events in a + b more patients,
    so each part of the prior is `LinkedArms` with those counts added. That holds only for the
    odds ratio: beside a free control risk, a risk ratio or difference could be impossible.
    """

    linked: LinkedArms
    control_prior: RiskPrior

    def refit(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        trials = [part.trial(prior) for _, part in self._parts]
        log_weights = np.add([scale for scale, _ in self._parts], [t.log_evidence for t in trials])
        log_evidence = float(log_sum_exp(log_weights)) if self.control_prior.proper else None
        if isinstance(prior, Point):
            return Refit(log_evidence)
        contrast = partial(_mixed_contrast, log_weights, trials)
        return Refit(log_evidence, LazyContrasts(self.linked.keys, contrast))

    @cached_property
    def _parts(self) -> list[tuple[float, LinkedArms]]:
        """Each part, after the log of the factor that makes its evidence a share of the whole."""
        control, parts = self.linked.control, []
        for weight, beta in self.control_prior.components:
            events, n = control.events + beta.a, control.n + beta.a + beta.b
            # Over a flat log odds, those counts alone have the evidence n / (events × non-events).
            alone = Arm.of(control, beta).log_evidence or 0.0
            log_scale = math.log(weight * events * (n - events) / n) + alone
            added = Counts(events, n)  # type: ignore[arg-type]  # the likelihood takes fractions
            parts.append((log_scale, replace(self.linked, control=added, prior_baseline=Flat())))
        return parts


def _mixed_contrast(log_weights: Floats, trials: list["SingleTrial"], key: str) -> Marginal:
    if key == ODDS_RATIO.key:
        return mixture(log_weights, [trial.effect for trial in trials]).transform(EXP)
    return mixture(log_weights, [trial.contrast(key) for trial in trials])


def with_linked_arms(effect: Effect, linked: LinkedArms) -> Effect:
    """The effect of two arms, made ready to take other priors, on any measure that can have one."""
    risks = effect.risks
    if risks and risks.control_prior != risks.treatment_prior:
        keeps = f"the prior {risks.control_prior} on the control risk"
        anchored = AnchoredArms(linked, risks.control_prior)
        return replace(effect, refit=anchored.refit, refit_keeps=keeps)
    keeps = f"the prior {linked.prior_baseline} on the mean of the arms' log odds"
    return replace(
        effect,
        refit=linked.refit,
        refit_keeps=None if effect.prior else keeps,  # a fit with a prior on its effect shows it
        measure=linked.measure,
        on=partial(_on_measure, effect, linked),
        other_measures="Each prior went with the exact binomial model for its own measure "
        "(Richardson, Robins and Wang 2017).",
    )


def _on_measure(effect: Effect, linked: LinkedArms, measure: RiskContrast) -> Effect:
    return with_linked_arms(replace(effect, prior=None), replace(linked, measure=measure))
