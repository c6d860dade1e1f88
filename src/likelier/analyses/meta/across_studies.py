"""The `pooled` and `hierarchical` models: each arm on its own, across studies, then contrasted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from likelier.analyses.compare.arms import BetaArms, LinkedArms, with_linked_arms
from likelier.analyses.compare.fit import (
    arms_panel,
    contrast_panel,
    posterior_chart,
    risk_parameters,
)
from likelier.analyses.meta import description
from likelier.analyses.meta.charts import StudyForest, forest_of, study_rows
from likelier.analyses.meta.fit import (
    data_values,
    evidence_basis,
    refuse_case_control,
    refuse_planned_effect,
    study_values,
)
from likelier.analyses.meta.hierarchical import ARMS, HierarchicalArms, difference
from likelier.analyses.meta.model import MetaModel
from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.sensitivity import hierarchical_sensitivity
from likelier.analyses.meta.synthesis import (
    interval_of,
    interval_values,
    intervals_in,
    observed_intervals,
)
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.effect import Effect, SeparateRisks, contrasts_in, parameter_of
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import OptionError, PriorError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, RISK_DIFFERENCE
from likelier.core.notes import Note
from likelier.core.priors import (
    DEFAULT_BASELINE,
    Beta,
    Point,
    Prior,
    RiskPrior,
    risk_prior,
    spread_prior,
)
from likelier.core.spelling import mention, spelled
from likelier.data.counts import Counts
from likelier.data.studies import Studies, TwoArms
from likelier.inference.contrasts import contrasts, independent_joint
from likelier.inference.hierarchical import (
    RandomEffectsPosterior,
    mean_marginal,
    study_estimates,
    study_marginals,
)
from likelier.inference.likelihood import log_choose
from likelier.results.charts import Axis, Chart, Densities, DensityPanel, Forest, ForestRow
from likelier.results.fit import Fit
from likelier.results.numbers import format_estimate, format_level
from likelier.results.parameter import Parameter, estimates_table
from likelier.results.sections import Description, Table

_TITLES = {"pooled": "counts summed over studies", "hierarchical": "each arm hierarchical"}
_SUMMED = (
    "Each arm had one risk in all the studies, with a beta prior, so its posterior is that of the "
    "counts summed over studies. The arms were independent."
)
_SPREAD = (
    "The events in each arm of each study were binomial. Within an arm, the studies' risks were "
    "normal with location θ and standard deviation σ, truncated to lie between 0 and 1. The arms "
    "were independent, and the contrasts are those of their locations."
)
_LOCATION = (
    "The contrasts are of the locations θ. Study risks are normal round θ but cut off at 0 and 1, "
    "so θ can lie well away from the average study's risk."
)
_ACROSS = (
    "This model compares the arms across studies, not within them, which can mislead when studies "
    f"differ in risk or in allocation. {mention('model', 'random')} does not."
)
_CONTRASTS = ("risk_treatment", "risk_control", "risk_difference", "risk_ratio", "odds_ratio")
_FURTHER = ("average_risk_{}", "risk_{}_new_study", "sigma_{}")
_MATERIAL_SHIFT = 0.1  # in the probability that the odds ratio is above 1


@dataclass(kw_only=True, eq=False, repr=False)
class AcrossStudiesFit(Fit):
    """`posteriors` holds each arm's, if its risk varies between studies.

    `within_studies` is the odds ratio under the random-effects model, if that has been fitted too.
    """

    counts: TwoArms
    wording: Wording
    build_joint: Callable[[], Joint]
    posteriors: tuple[RandomEffectsPosterior, ...] = ()
    within_studies: Marginal | None = None

    @cached_property
    def studies(self) -> dict[str, dict[str, Marginal]]:
        """Each study's own risks, shrunk towards the others', and their difference."""
        labels = self.counts.labels
        if not self.posteriors:
            return {label: {name: self[name] for name in _CONTRASTS[:3]} for label in labels}
        arms = zip(labels, *map(study_marginals, self.posteriors), strict=True)
        return {
            label: dict(zip(_CONTRASTS, (first, second, difference(first, second)), strict=False))
            for label, first, second in arms
            if first and second
        }

    @property
    def all_notes(self) -> list[Note]:
        return [*self._disagreement, *super().all_notes]

    @cached_property
    def _disagreement(self) -> list[Note]:
        within = self.within_studies
        if within is None:
            if not (self.counts.n_treatment * self.counts.n_control.astype(bool)).any():
                return []  # no study has both arms
            model = MetaModel.of(self.counts, ModelOptions(), Questions())
            within = ODDS_RATIO.natural(mean_marginal(model.posterior()))
        return _disagreement_notes(self["odds_ratio"], within, self.level)

    def make_joint(self) -> Joint:
        joint = self.build_joint()
        return replace(joint, columns={name: joint.columns[name] for name in self.parameters})

    def details(self) -> Mapping[str, Any]:
        return {"studies": self._study_values}

    @cached_property
    def _study_values(self) -> list[dict[str, Any]]:
        rows = study_values(self.counts)
        for arm, name in enumerate(_CONTRASTS[:2]):
            if self.posteriors:
                risks = intervals_in(study_estimates(self.posteriors[arm], self.level))
            else:
                risks = [interval_of(self[name], self.level)] * len(rows)
            for row, risk in zip(rows, risks, strict=True):
                row[name] = interval_values(risk)
        return rows

    def describe(self) -> Description:
        main, level = self.parameters["risk_difference"], self.level
        name = "difference in location" if self.posteriors else "risk difference"
        verdict = self.wording.verdict(main.marginal, 0.0)
        shown = [self.parameters["odds_ratio"], parameter_of(RISK_DIFFERENCE, main.marginal)]
        return Description(
            title=description.title(_TITLES[self.model or ""], self.outcome),
            source=self.counts.reading.sentences(),
            read=[self.counts.summary(self.wording.treatment, self.wording.control)],
            answer=f"{verdict} {description.size(main, name, level)}",
            tables=self._tables(),
            accuracy=description.accuracy(self.numerical_error or 0.0),
            methods=_SPREAD if self.posteriors else _SUMMED,
            overview=description.overview_cells(self.counts, shown, level)
            | self.wording.overview(main.marginal, 0.0),
        )

    def _tables(self) -> list[Table]:
        first = estimates_table([self.parameters[name] for name in _CONTRASTS], self.level)
        if not self.posteriors:
            return [first]
        names = [name.format(arm) for name in _FURTHER for arm in (*ARMS, "difference")]
        second = estimates_table([self.parameters[n] for n in names if n in self], self.level)
        return [first.footnoted(_LOCATION), second]

    def names(self) -> list[str]:
        return [*super().names(), *self.counts.labels]

    def sketched_chart(self) -> Chart:
        return self._densities([])

    def main_charts(self) -> Sequence[Chart]:
        arms = arms_panel(self, self.wording)
        if self.posteriors:
            arms = replace(arms, axis=Axis("Location θ of the studies' risks (%)", percent=True))
        return [self._forest(), self._densities([arms])]

    def _densities(self, before: list[DensityPanel]) -> Densities:
        contrast = contrast_panel(self.parameters["risk_difference"], self.wording)
        return posterior_chart(self.outcome, [*before, contrast])

    def _forest(self) -> Forest:
        counts, level, shrunken = self.counts, self.level, None
        if self.posteriors:
            own = map(self.studies.get, counts.labels)
            shrunken = [
                interval_of(each["risk_difference"], level) if each else None for each in own
            ]
        observed = observed_intervals(counts, RISK_DIFFERENCE, level)
        rows = study_rows(counts, observed, shrunken, 1.0 * counts.n_treatment + counts.n_control)
        overall = interval_of(self["risk_difference"], level)
        label = "Locations θ" if self.posteriors else "Summed counts"
        rows.append(
            ForestRow(label, overall, cells=counts.table_cells(slice(None)), kind="summary")
        )
        if self.posteriors:
            average = interval_of(self["average_risk_difference"], level)
            new = interval_of(self["risk_difference_new_study"], level)
            rows += [ForestRow("Average risks", average, kind="summary")]
            rows += [ForestRow("New study", new, kind="prediction")]
        chart = forest_of(
            rows,
            RISK_DIFFERENCE,
            self.wording,
            level,
            name="forest",
            title=self.outcome or "Risk difference in each study, and overall",
            caption=f"The rest are posterior medians with {format_level(level)} credible "
            "intervals. Arms are compared across studies.",
        )
        meaning = "true value, given all the studies" if self.posteriors else ""
        weights = "Weights are each study's share of all the patients."
        return StudyForest(chart, counts, self.wording, level, meaning, weights).showing()


def _disagreement_notes(across: Marginal, within: Marginal, level: float) -> list[Note]:
    """Compare odds ratios found across studies and within them."""
    low, high = within.interval(level)

    def excludes_one(odds_ratio: Marginal) -> bool:
        lower, upper = odds_ratio.interval(level)
        return lower > 1 or upper < 1

    opposed = (across.median - 1) * (within.median - 1) < 0
    shift = abs(across.prob_above(1) - within.prob_above(1))
    if low <= across.median <= high and shift < _MATERIAL_SHIFT:
        return []
    message = spelled(
        f"Comparing the arms within each study ({mention('model', 'random')}) gives another "
        f"answer: an odds ratio of {format_estimate(within, 'ratio', level)}, not "
        f"{format_estimate(across, 'ratio', level)}. That one respects the randomisation."
    )
    is_reversal = opposed and (excludes_one(across) or excludes_one(within))
    return [Note("stratified-disagrees", message, is_reversal, caution="differs within studies")]


@dataclass(frozen=True)
class _Estimated:
    """What either model finds."""

    parameters: dict[str, Parameter]
    effect: Effect
    log_evidence: float | None
    build_joint: Callable[[], Joint]
    error: float | None = None


def fit_arms(
    studies: Studies,
    options: ModelOptions,
    questions: Questions,
    wording: Wording,
    within_studies: Marginal | None,
) -> AcrossStudiesFit:
    refuse_case_control(questions)
    if options.model == "hierarchical":
        refuse_planned_effect(questions)
    if studies.as_two_arms is None:
        raise OptionError(
            f"{mention('model', options.model)} needs counts in two arms; use random or common",
            candidates=("random", "common"),
        )
    # Only `hierarchical` is for unpaired series, in which a study has just one of the arms.
    counts = studies.as_two_arms.without_empty(keep_lone_arms=options.model == "hierarchical")
    each = risk_prior(options.prior_risk or Beta(1, 1), "prior_risk")
    own = risk_prior(options.prior_control or each, "prior_control")
    priors: dict[str, Prior] = {"risk_treatment": each, "risk_control": own}
    if options.model == "hierarchical":
        priors["sigma"] = _sigma_prior(options)
    sigma, arms = priors.get("sigma", Point(0)), None
    if sigma == Point(0):
        found = _pooled(counts, each, own, questions, wording)
    else:
        arms = HierarchicalArms.of(counts, each, own, sigma)
        found = _hierarchical(arms, each, own, wording)
    fit = AcrossStudiesFit(
        analysis="meta",
        model=options.model,
        method="quadrature",
        counts=counts,
        wording=wording,
        build_joint=found.build_joint,
        posteriors=arms.posteriors if arms else (),
        within_studies=within_studies,
        parameters=found.parameters,
        priors=priors,
        data=data_values(counts),
        outcome=counts.outcome,
        event_is=wording.event_is,
        level=questions.level,
        lead="odds_ratio",
        log_evidence=found.log_evidence,
        evidence_basis=evidence_basis(counts, {}),
        numerical_error=found.error,
        remarks=[
            *description.accuracy_notes(found.error or 0.0),
            *([] if options.has("prior_sigma") else _conflict_notes(found, sigma, wording)),
            *counts.notes,
            Note("across-studies", _ACROSS),
        ],
    )
    answer(fit, found.effect, replace(questions, sensitivity=False) if arms else questions, wording)
    if arms:
        fit.offer(partial(hierarchical_sensitivity, arms, fit.level), asked=questions.sensitivity)
    return fit


def _sigma_prior(options: ModelOptions) -> Prior:
    if options.sigma is not None:
        return Point(options.sigma)
    prior = spread_prior(options.prior_sigma or "", "prior_sigma")
    if not prior.proper:
        raise PriorError(
            f"{mention('prior_sigma', prior)} has no posterior; use one like halfnormal(0.1)"
        )
    return prior


def _conflict_notes(found: _Estimated, sigma: Prior, wording: Wording) -> list[Note]:
    notes = []
    for arm, name in zip(ARMS, (wording.treatment, wording.control), strict=True):
        if spread := found.parameters.get(f"sigma_{arm}"):
            subject = f"the spread σ with {name}"
            notes += prior_conflict(subject, "prior_sigma", sigma, spread.marginal)
    return notes


def _pooled(
    counts: TwoArms, each: RiskPrior, own: RiskPrior, questions: Questions, wording: Wording
) -> _Estimated:
    first, second = (Counts(events.sum().item(), n.sum().item()) for events, n in counts.arms)
    arms = BetaArms(first, second)
    treatment, control, log_evidence = arms.posterior(each, own)
    if log_evidence is not None:  # of the counts as given, not of their sums
        for events, n in np.array(counts.arms, float):
            log_evidence += float(log_choose(n, events).sum() - log_choose(n.sum(), events.sum()))
    marginals = contrasts(treatment, control)
    linked = LinkedArms(first, second, DEFAULT_BASELINE, 0.0)
    effect = Effect(
        contrasts=contrasts_in(marginals),
        refit=None,
        risks=replace(arms.separate_risks(each, own), by_default=True),
        control_risk=counts.control_risk(questions.log_odds_shift),
        outcome=counts.outcome,
    )
    effect = with_linked_arms(effect, linked)
    joint = partial(independent_joint, treatment, control)
    return _Estimated(risk_parameters(marginals, wording), effect, log_evidence, joint)


def _hierarchical(
    arms: HierarchicalArms, each: RiskPrior, own: RiskPrior, wording: Wording
) -> _Estimated:
    parameters = arms.parameters(wording)
    effect = Effect(
        contrasts=contrasts_in({name: p.marginal for name, p in parameters.items()}),
        refit=None,
        risks=SeparateRisks(each, own, arms.separate, arms.shared, by_default=True),
    )
    error = sum(posterior.error for posterior in arms.posteriors)
    return _Estimated(parameters, effect, arms.log_evidence, arms.joint, error)
