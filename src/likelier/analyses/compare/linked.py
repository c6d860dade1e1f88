"""The two arms tied by a prior on their log odds ratio: a common-effect model of one study."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from likelier.analyses.compare.arms import Arm
from likelier.analyses.questions.effect import Refit
from likelier.analyses.questions.scales import contrasts_in
from likelier.core.joint import Joint
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import Marginal, PointsMarginal, mixture
from likelier.core.priors import Flat, Normal, Point, Prior, RiskPrior
from likelier.core.transforms import EXP
from likelier.data.counts import Counts
from likelier.inference.contrasts import risk_columns

if TYPE_CHECKING:
    from likelier.analyses.compare.single_trial import SingleTrial


@dataclass(frozen=True)
class LinkedArms:
    """`shift` moves both log odds, to correct a case-control sample.

    `with_risks` is whether refits need the risk difference and ratio, which cost far more.
    """

    treatment: Counts
    control: Counts
    prior_baseline: Prior | str
    shift: float
    with_risks: bool

    def trial(self, prior: Prior) -> "SingleTrial":
        return self._first.refit(prior)

    @property
    def baseline(self) -> Prior:
        """`prior_baseline`, read and checked."""
        return self._first.likelihoods.prior_baseline

    def log_evidence(self, trial: "SingleTrial", prior: Prior) -> float | None:
        return trial.log_evidence if prior.proper and self.baseline.proper else None

    def refit(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        trial = self.trial(prior)
        log_evidence = self.log_evidence(trial, prior)
        if isinstance(prior, Point):
            return Refit(log_evidence)
        return Refit(log_evidence, self.risk_contrasts(trial) | {"or": trial.effect.transform(EXP)})

    def risk_contrasts(self, trial: "SingleTrial") -> dict[str, Marginal]:
        return contrasts_in(self.marginals(trial)) if self.with_risks else {}

    def marginals(self, trial: "SingleTrial") -> dict[str, Marginal]:
        if not self.shift:
            return trial.marginals
        columns = self.joint(trial).columns
        risks = {name: PointsMarginal(columns[name]) for name in columns if "risk" in name}
        return trial.marginals | risks

    def joint(self, trial: "SingleTrial") -> Joint:
        joint = trial.joint()
        if not self.shift:
            return joint
        # A risk near 1 has lost its log odds, so start from the lower arm.
        lower = np.minimum(joint.columns["risk_control"], joint.columns["risk_treatment"])
        effect = joint.columns["log_odds_ratio"]
        control = special.logit(lower.clip(1e-300, 1 - 1e-16)) + np.maximum(-effect, 0) + self.shift
        shifted = risk_columns(control + effect, control)
        return Joint({**joint.columns, **shifted}, sampled=False)

    @cached_property
    def _first(self) -> "SingleTrial":
        # Imported late, so that the usual comparison does not load the integrator.
        from likelier.analyses.compare.single_trial import SingleTrial

        return SingleTrial.of(self.treatment, self.control, Normal(0, 2.5), self.prior_baseline)


@dataclass(frozen=True)
class AnchoredArms:
    """The same arms when the control risk has a prior of its own, which takes the baseline's place.

    A beta(a, b) prior is a flat one on the log odds after a more events in a + b more patients,
    so each part of the prior is `LinkedArms` with those counts added.
    """

    linked: LinkedArms
    control_prior: RiskPrior

    def refit(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        trials = [part.trial(prior) for _, part in self._parts]
        log_weights = np.add([scale for scale, _ in self._parts], [t.log_evidence for t in trials])
        log_evidence = float(log_sum_exp(log_weights)) if self.control_prior.proper else None
        if isinstance(prior, Point):
            return Refit(log_evidence)
        parts = [self.linked.risk_contrasts(trial) for trial in trials]
        risks = {key: mixture(log_weights, [part[key] for part in parts]) for key in parts[0]}
        effect = mixture(log_weights, [trial.effect for trial in trials])
        return Refit(log_evidence, risks | {"or": effect.transform(EXP)})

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


def refit_of(
    linked: LinkedArms, treatment_prior: RiskPrior, control_prior: RiskPrior
) -> tuple[Callable[[Prior, Prior | None], Refit], str]:
    """How two independent arms take a prior on their effect, and the prior that goes with it."""
    if control_prior != treatment_prior:
        anchored = AnchoredArms(linked, control_prior)
        return anchored.refit, f"the prior {control_prior} on the control risk"
    return linked.refit, f"the prior {linked.prior_baseline} on the mean of the arms' log odds"
