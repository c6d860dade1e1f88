"""One arm on its own: its risk, against thresholds, a stated risk, or what history expects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from likelier.analyses.compare.arms import Arm, log_binomial
from likelier.analyses.compare.fit import area_of, counts_text
from likelier.analyses.compare.options import TWO_ARM_OPTIONS, TrialOptions
from likelier.analyses.compare.trials import SingleArm
from likelier.analyses.questions.answers import add_sensitivity, add_test
from likelier.analyses.questions.bayes_factors import test_of_risk
from likelier.analyses.questions.beliefs import Belief
from likelier.analyses.questions.effect import Effect, Refit, parameter_of
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.thresholds import Threshold, threshold_section
from likelier.analyses.questions.wording import estimate_in_words
from likelier.core.errors import OptionError
from likelier.core.joint import Joint, lattice, many_quantiles
from likelier.core.measures import RISK
from likelier.core.notes import Note
from likelier.core.priors import OnLogOdds, Point, Prior
from likelier.core.spelling import mention
from likelier.core.words import count_text
from likelier.data.counts import Counts
from likelier.results.charts import Axis, Chart, Densities, DensityPanel
from likelier.results.curves import density_of
from likelier.results.fit import Fit
from likelier.results.numbers import format_tail
from likelier.results.parameter import estimates_table
from likelier.results.records import EvidenceBasis, fingerprint
from likelier.results.sections import Description

_METHODS = (
    "The events were binomial, and their risk had the prior {risk}; a beta(a, b) prior weighs as "
    "much as a + b patients."
)


@dataclass(kw_only=True, eq=False, repr=False)
class OneArmFit(Fit):
    """`bar` is the risk that the answer speaks of passing, if one was stated."""

    arm: SingleArm
    bar: float | None

    def make_joint(self) -> Joint:
        return Joint({"risk": many_quantiles(self["risk"], lattice()[0])}, sampled=False)

    def describe(self) -> Description:
        risk, counts = self.parameters["risk"], self.arm.counts
        size = estimate_in_words(risk.marginal, risk.unit, self.level)
        answer = f"The risk of {self.arm.wording.event} is {size}."
        if self.bar is not None:
            side, chance = self._passes(self.bar)
            answer += f" The probability that it is {side} is {chance}."
        return Description(
            title="One arm" + (f": {self.outcome}" if self.outcome else ""),
            source=self.arm.reading.sentences(),
            read=[f"Events: {counts_text(counts)}."],
            answer=answer,
            tables=[estimates_table([risk], self.level)],
            accuracy="Computed in closed form, with no simulation.",
            methods=_METHODS.format_map(self.priors),
            overview={
                "Events": "/".join(map(count_text, counts)).replace(",", ""),
                risk.label: risk.text(self.level),
            },
        )

    def _passes(self, bar: float) -> tuple[str, str]:
        above = self.arm.wording.leads_above(self["risk"], bar)
        side = f"{'above' if above else 'below'} {RISK.value_text(bar)}"
        return side, format_tail(self["risk"], bar, above=above)

    def main_charts(self) -> Sequence[Chart]:
        panel = DensityPanel(Axis.of(RISK.label, RISK.unit), [density_of(self["risk"])])
        if self.bar is not None:
            side, chance = self._passes(self.bar)
            area = area_of(f"risk {side}", chance, self.bar, above=side.startswith("above"))
            panel = replace(panel, areas=[area], null=self.bar)
        chart = Densities(
            name="posterior",
            title=self.outcome or "Posterior of the risk",
            caption="Posterior density. Any shaded area is the probability written on it.",
            panels=[panel],
        )
        return [chart]


def fit_one_arm(arm: SingleArm, options: TrialOptions, questions: Questions) -> OneArmFit:
    _refuse_contrasts(options, questions)
    belief = Belief.read(options.prior_risk or "beta(1, 1)", "prior_risk", RISK, arm.outcome)
    refit = partial(_refit, arm.counts)
    found, null = refit(belief.prior, None), options.null_risk
    if null is not None and all(each.value != null for each in questions.thresholds):
        questions = replace(questions, thresholds=(Threshold(RISK, null), *questions.thresholds))
    questions = questions.directed(arm.wording.event_is)
    fit = OneArmFit(
        analysis="compare",
        model="one arm",
        method="closed form",
        arm=arm,
        bar=null or next((each.value for each in questions.thresholds), None),
        parameters={"risk": parameter_of(RISK, found.contrasts["risk"])},
        priors={"risk": belief.prior},
        data=arm.to_dict(),
        outcome=arm.outcome,
        event_is=arm.wording.event_is,
        level=questions.level,
        lead="risk",
        log_evidence=found.log_evidence,
        evidence_basis=EvidenceBasis(fingerprint(*arm.counts)),
        remarks=[*arm.notes, *belief.notes("The prior")],
    )
    if arm.counts.n == 0:
        fit.remarks.append(Note("prior-dominates", "There are no patients, so this is the prior."))
    effect = Effect(
        contrasts=found.contrasts,
        refit=refit,
        measure=RISK,
        prior=belief.prior,
        is_prior_chosen=options.has("prior_risk"),
        outcome=arm.outcome,
    )
    if questions.thresholds or questions.rope:
        fit.add(threshold_section(effect, questions))
    if questions.test:
        add_test(fit, test_of_risk(effect, questions, null))
    add_sensitivity(fit, effect, questions, arm.wording)
    return fit


def _refuse_contrasts(options: TrialOptions, questions: Questions) -> None:
    reason = "compares two arms; give the control arm's counts too, such as 252/304 238/303"
    options.refuse(TWO_ARM_OPTIONS, reason)
    for name in ("planned_odds_ratio", "case_control"):
        if getattr(questions, name):
            raise OptionError(f"{mention(name)} {reason}")
    if scales := set(questions.scales_asked) - {RISK.key}:
        raise OptionError(
            f"A threshold or range on {min(scales)}: {reason}. For one arm, use one like "
            f"{mention('threshold', 'risk:0.2')}"
        )


def _refit(counts: Counts, prior: Prior, _: Prior | None) -> Refit:
    if isinstance(prior, Point):
        return Refit(float(log_binomial(counts, np.asarray(prior.value))))
    assert isinstance(prior, OnLogOdds)  # as every prior on a risk is read
    found = Arm.of(counts, prior.risk)
    return Refit(found.log_evidence, {RISK.key: RISK.natural(found.log_odds)})
