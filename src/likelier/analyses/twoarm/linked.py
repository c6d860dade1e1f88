"""The two arms tied by a prior on their log odds ratio: a common-effect model of one study."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from scipy import special

from likelier.analyses.questions.effect import Refit
from likelier.analyses.questions.scales import contrasts_in
from likelier.core.contrasts import risk_columns
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal, PointsMarginal
from likelier.core.priors import Normal, Point, Prior
from likelier.core.transforms import EXP
from likelier.tables.counts import Counts

if TYPE_CHECKING:
    from likelier.analyses.meta.single_trial import SingleTrial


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

    def refit(self, prior: Prior, tau_prior: Prior | None) -> Refit:
        trial = self.trial(prior)
        if isinstance(prior, Point):
            return Refit(trial.log_evidence)
        if self.with_risks:
            return Refit(trial.log_evidence, contrasts_in(self.marginals(trial)))
        return Refit(trial.log_evidence, {"or": trial.effect.transform(EXP)})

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
        control = special.logit(joint.columns["risk_control"]) + self.shift
        shifted = risk_columns(control + joint.columns["log_odds_ratio"], control)
        return Joint({**joint.columns, **shifted}, sampled=False)

    @cached_property
    def _first(self) -> "SingleTrial":
        # Imported late, so that the usual comparison does not load the integrator.
        from likelier.analyses.meta.single_trial import SingleTrial

        return SingleTrial.of(self.treatment, self.control, Normal(0, 2.5), self.prior_baseline)
