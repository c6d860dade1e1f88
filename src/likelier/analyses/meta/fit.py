"""The result of the `random` and `common` models, put together from all that was asked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from likelier.analyses.meta import charts, description
from likelier.analyses.meta.as_reviewed import beside_review
from likelier.analyses.meta.frequentist_check import frequentist_section
from likelier.analyses.meta.historical import (
    HistoricalPrior,
    historical_prior,
    historical_section,
)
from likelier.analyses.meta.model import MetaModel
from likelier.analyses.meta.options import VAGUE_WEIGHT, ModelOptions
from likelier.analyses.meta.subgroups import members_of, subgroups
from likelier.analyses.meta.summary_of_findings import Certainty, summary_of_findings
from likelier.analyses.meta.synthesis import (
    FurtherAnalysis,
    Synthesis,
    interval_values,
    observed_intervals,
)
from likelier.analyses.questions.answers import add_sensitivity, answer
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.thresholds import thresholds_by_parameter
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import OptionError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, EffectMeasure
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.studies import Studies
from likelier.results.charts import Chart, Forest
from likelier.results.fit import Fit
from likelier.results.parameter import Parameter
from likelier.results.records import EvidenceBasis, fingerprint
from likelier.results.sections import Description
from likelier.results.sketch import MOST_ROWS


@dataclass(kw_only=True, eq=False, repr=False)
class MetaFit(Fit):
    """A forest `by_subgroup` takes the place of the plain one, which is then drawn if named."""

    synthesis: Synthesis
    by_subgroup: Callable[[], Forest] | None = None
    shares_columns: bool = False  # in an overview, with outcomes on other measures

    @property
    def studies(self) -> dict[str, Marginal]:
        """Each study's own true value, shrunk towards the others'; the common one without τ."""
        return self.synthesis.study_posteriors

    def historical_prior(self, vague_weight: float = VAGUE_WEIGHT) -> HistoricalPrior:
        """From single arms: the risk in a new study, as a prior for `compare`'s control arm."""
        return historical_prior(self.synthesis, vague_weight)

    @property
    def all_notes(self) -> list[Note]:
        return [*super().all_notes, *self._prior_notes]

    @cached_property
    def _prior_notes(self) -> list[Note]:
        """Made only when wanted, since one of them takes a second fit."""
        return description.prior_notes(self.synthesis)

    def describe(self) -> Description:
        return description.describe(self.synthesis, self.remarks, self.shares_columns)

    def finish(self) -> None:
        _ = self.synthesis.study_intervals, self.all_notes, self.sections
        for parameter in self.parameters.values():
            parameter.summary(self.level)
        self.synthesis.posterior.release()

    def sketched_chart(self) -> Chart:
        fits_screen = len(self.synthesis.studies) < MOST_ROWS - 1
        return charts.forest(self.synthesis, with_studies=fits_screen)

    def main_charts(self) -> Sequence[Chart]:
        main = self.by_subgroup() if self.by_subgroup else charts.forest(self.synthesis)
        return charts.main_charts(self.synthesis, main)

    def charts(self) -> Sequence[Chart]:
        main, *rest = super().charts()
        return [main, *([charts.forest(self.synthesis)] if self.by_subgroup else []), *rest]

    def names(self) -> list[str]:
        studies = self.synthesis.studies
        return [*super().names(), *studies.labels, *(studies.subgroups or ())]

    def details(self) -> Mapping[str, Any]:
        found, name = self.synthesis, self.synthesis.measure.parameter
        observed = observed_intervals(found.studies, found.measure, self.level)
        rows = zip(study_values(found.studies), observed, found.study_intervals, strict=True)
        return {
            "studies": [
                row | {"observed": interval_values(seen, "estimate"), name: interval_values(own)}
                for row, seen, own in rows
            ]
        }

    def make_joint(self) -> Joint:
        return self.synthesis.joint()


def fit_effects(
    studies: Studies,
    options: ModelOptions,
    questions: Questions,
    wording: Wording,
    regressors: Sequence[str],
    certainty: Certainty | None = None,
) -> MetaFit:
    """`regressors` names the covariates that the mean effect is regressed on."""
    model = MetaModel.of(studies, options, questions)
    _check_questions(model, questions)
    studies, members = model.studies, members_of(model.studies)
    found = Synthesis(model, model.posterior(), wording, questions.level)
    by_subgroup = subgroups(found, members)
    further = [by_subgroup, beside_review(found, by_subgroup.parameters)]
    further += _further_analyses(found, options, questions, regressors)
    if options.summary_of_findings:
        further.append(summary_of_findings(found, questions, options.control_risks, certainty))
    risk, baseline = model.control_risk, model.prior_baseline
    fit = MetaFit(
        analysis="meta",
        model=model.name,
        method="quadrature",
        synthesis=found,
        by_subgroup=by_subgroup.forest,
        parameters=found.parameters
        | {k: p for each in further for k, p in each.parameters.items()},
        priors=found.priors | {k: p for each in further for k, p in each.priors.items()},
        data=data_values(studies)
        | {"measure": model.measure.name, "likelihood": studies.likelihood}
        | ({} if risk is None else {"baseline_risk": risk}),
        outcome=studies.outcome,
        event_is=wording.event_is,
        is_measurement=wording.is_measurement,
        level=questions.level,
        lead=model.measure.parameter,
        log_evidence=model.log_evidence(found.posterior),
        evidence_basis=evidence_basis(studies, {"baseline": str(baseline)} if baseline else {}),
        numerical_error=found.posterior.error,
        remarks=[
            *description.accuracy_notes(found.posterior.error),
            *studies.notes,
            *studies.cautions(wording.treatment, wording.control),
            *(note for each in further for note in each.notes),
        ],
    )
    if model.measure.has_null:
        answer(fit, found.effect(), questions, wording)
    else:
        _answer_about_risk(fit, found, questions)
    for section in filter(None, (each.section for each in further)):
        fit.add(section)
    if found.has_spread and not model.measure.has_null:
        fit.add(partial(historical_section, found, options.vague_weight))
    fit.add(partial(frequentist_section, studies, model.measure, fit.level))
    return fit


def _further_analyses(
    found: Synthesis, options: ModelOptions, questions: Questions, regressors: Sequence[str]
) -> list[FurtherAnalysis]:
    """Each is imported only if it is asked for, so that the usual run does not wait for it."""
    further = []
    if found.studies.subsets:
        from likelier.analyses.meta.selections import selections

        further.append(selections(found))
    if regressors:
        from likelier.analyses.meta.meta_regression import regression

        further.append(regression(found, regressors, options.prior_slope))
    if options.small_studies:
        from likelier.analyses.meta.meta_regression import small_studies

        further.append(small_studies(found))
    if options.publication_bias:
        from likelier.analyses.meta.publication_bias.section import publication_bias

        further.append(publication_bias(found, options, questions))
    if options.control_risk_regression:
        from likelier.analyses.meta.control_risk import control_risk_regression

        further.append(control_risk_regression(found, options))
    if options.leave_one_out:
        from likelier.analyses.meta.influence import leave_one_out

        further.append(leave_one_out(found))
    if options.cumulative:
        from likelier.analyses.meta.influence import cumulative

        further.append(cumulative(found, options.cumulative_by))
    return further


def _check_questions(model: MetaModel, questions: Questions) -> None:
    if not model.measure.has_null and questions.test:
        raise OptionError(
            f"{mention('test')} is about an effect, and {model.studies.kind} have none; for the "
            f"probability that the risk passes some value, use {mention('threshold', 'risk:0.2')}"
        )
    if not model.measure.has_null:
        refuse_planned_effect(questions)
    if model.measure.key != ODDS_RATIO.key or model.studies.as_two_arms is None:
        refuse_case_control(questions)


def refuse_planned_effect(questions: Questions) -> None:
    if questions.planned_odds_ratio:
        raise OptionError(
            f"{mention('planned_odds_ratio')} sets priors on an effect, which this model has not; "
            f"use {mention('sensitivity')} alone"
        )


def refuse_case_control(questions: Questions) -> None:
    if questions.case_control:
        raise OptionError(
            f"{mention('case_control')} needs two arms' counts, {mention('model', 'random')} or "
            "common, and the odds ratio as the measure and as what any prior is on"
        )


def _answer_about_risk(fit: MetaFit, found: Synthesis, questions: Questions) -> None:
    own = found.measure

    def select(measure: EffectMeasure, option: str) -> dict[str, Parameter]:
        if measure.key != own.key:
            raise OptionError(
                f"{option}: {found.studies.kind} have no {measure.name}; use {own.key}: instead"
            )
        names = own.parameter, f"{own.parameter}_new_study"
        return {name: found.parameters[name] for name in names if name in found.parameters}

    if questions.thresholds or questions.rope:
        fit.add(thresholds_by_parameter(questions, select))
    if questions.under:
        add_sensitivity(fit, found.effect(), questions, found.wording)
    else:
        from likelier.analyses.meta.sensitivity import single_arms_sensitivity

        fit.offer(partial(single_arms_sensitivity, found), asked=questions.sensitivity)


def evidence_basis(studies: Studies, vague_priors: Mapping[str, str]) -> EvidenceBasis:
    return EvidenceBasis(fingerprint(*studies.columns.values()), vague_priors)


def data_values(studies: Studies) -> dict[str, Any]:
    """The JSON's `data`: the totals, and how they were read."""
    reading = studies.reading.to_dict() if studies.reading.source else {}
    return {"studies": len(studies), **studies.totals, **reading}


def study_values(studies: Studies) -> list[dict[str, Any]]:
    """The start of the JSON's `studies`: each one's own data."""
    effects = {} if studies.design_effects is None else {"design_effect": studies.design_effects}
    columns = {name: column.tolist() for name, column in (studies.columns | effects).items()}
    return [
        {"study": label, **{name: column[row] for name, column in columns.items()}}
        for row, label in enumerate(studies.labels)
    ]
