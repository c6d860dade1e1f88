"""`logistic`: Bayesian logistic regression from a formula."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from likelier.analyses.logistic.baseline import FilledBaseline, without_gaps
from likelier.analyses.logistic.checks import calibration_section, leave_one_out
from likelier.analyses.logistic.description import predictions_section
from likelier.analyses.logistic.estimation import estimate, without_aliased
from likelier.analyses.logistic.fit import LogisticFit, assemble
from likelier.analyses.logistic.lost import add_losses
from likelier.analyses.logistic.mixed import suits_importance
from likelier.analyses.logistic.observational import add_observational
from likelier.analyses.logistic.options import EstimationOptions, LogisticRequest
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.refits import Refits, troubles_of
from likelier.analyses.logistic.regression import Regression, build_regression, read_observations
from likelier.analyses.logistic.risk_ratio import on_risk_ratio
from likelier.analyses.logistic.risk_ratio_results import crude_risk_ratio_section
from likelier.analyses.logistic.risks import Population, Treatment
from likelier.analyses.logistic.subgroup_results import add_subgroups
from likelier.analyses.questions.answers import add_sensitivity
from likelier.analyses.questions.bayes_factor_sections import term_tests_section
from likelier.analyses.questions.choice import choice_section
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.thresholds import thresholds_by_parameter
from likelier.analyses.running import analysis
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.conditions import rows_where
from likelier.data.formula.terms import Formula, read_formula
from likelier.data.options import FileOptions
from likelier.data.reading import read_table
from likelier.data.table import DataTable
from likelier.inference.loo import Loo
from likelier.results.cross_validation import loo_section


@analysis(LogisticRequest)
def logistic(request: LogisticRequest) -> LogisticFit:
    """Fit a formula such as "low ~ age + smoke + C(race)" to a file or a data frame."""
    questions, settings = Questions.of(request), request.part(EstimationOptions)
    table = read_table(request.data, **request.part(FileOptions).stated)
    table = rows_where(table, request.where, request.missing)
    formula, others = _read_formulas(request, table)
    baseline = FilledBaseline.of(table, (formula, *others), request)
    formula, *others = map(baseline.marked, (formula, *others))
    observations = read_observations(baseline.table, formula, request, others)
    arms = Treatment.find(observations.table, formula, request)
    controls = {arms.column: arms.control} if arms else {}
    regression, *rivals = (
        build_regression(each, observations, request.matched, controls)
        for each in (formula, *others)
    )
    if arms and request.measure == "rr":
        regression, *rivals = (on_risk_ratio(each, arms) for each in (regression, *rivals))
    priors = Priors.read(regression, request, arms)
    _refuse_idle_priors(request, [regression, *rivals])
    if settings.method == "asymptotic":
        regression = without_aliased(regression)
    population = Population.of(regression, questions)

    reported = RegressionParameters(
        regression, estimate(regression, priors, settings), population, arms
    )
    _refuse_idle_options(request, questions, reported, rivals)
    fit = assemble(reported, priors, request)
    fit.indicators = list(baseline.indicators.values())
    if request.crude and reported.risk_ratios:
        fit.add(crude_risk_ratio_section(reported, priors, settings, fit.level))
    add_observational(fit, request)
    _answer(fit, Refits(reported, priors, settings, questions))
    add_subgroups(fit, table, request)
    add_losses(fit, baseline.table, request)
    if request.loo or rivals:
        compared = {rival.encoding.formula.text: _loo_of(rival, fit) for rival in rivals}
        fit.add(loo_section({formula.text: fit.loo()} | compared))
    if request.calibration:
        fit.add(calibration_section(fit.calibration(), fit.level))
    if request.predict is not None:
        _predict(fit, request)
    return fit


def _read_formulas(request: LogisticRequest, table: DataTable) -> tuple[Formula, list[Formula]]:
    """The model and its rivals. A `.` in them stands for neither weights nor matched sets."""
    taken = {table.find(name) for name in (request.weights, request.matched) if name}
    available = [name for name in table.variables if name not in taken]
    own, *rivals = (
        read_formula(text, available) for text in (request.formula, *(request.versus or ()))
    )
    if any(rival.outcome != own.outcome for rival in rivals):
        raise OptionError(
            f"Each {mention('versus')} formula must have the outcome {own.outcome.text}."
        )
    if any(rival.text == own.text for rival in rivals):
        raise OptionError(f"{mention('versus')} repeats the model itself. Give another formula.")
    return own, rivals


def _refuse_idle_priors(request: LogisticRequest, models: Sequence[Regression]) -> None:
    if not any(model.memberships for model in models):
        request.refuse(["prior_group"], "is for group effects, such as (1|site). There are none.")
    if not any(model.fixed.has_intercept for model in models):
        request.refuse(["prior_intercept"], "is for an intercept, and this model has none.")
    if not any(model.terms for model in models):
        request.refuse(["prior_slope"], "is for predictors, and this model has none.")


def _refuse_idle_options(
    request: LogisticRequest,
    questions: Questions,
    reported: RegressionParameters,
    rivals: Sequence[Regression],
) -> None:
    """Only the fit shows whether there were Markov chains, as they take over if need be."""
    found = reported.estimate.exact or reported.estimate
    if not found.sample.chains and all(map(suits_importance, rivals)):
        request.refuse(
            ["burn_in"] if request.draws else ["burn_in", "chains"],
            "is for Markov chains, and this model needs none. Leave it out, or give "
            f"{mention('method', 'nuts')}.",
        )
    if not request.event_is or any(threshold.towards for threshold in questions.thresholds):
        return
    if reported.treatment is None:
        request.refuse(
            ["event_is"], f"says which treatment is better. Name its column with {mention('arm')}."
        )
    elif reported.population is None and reported.treatment_ratio is None:
        request.refuse(
            ["event_is"],
            "needs one effect of the treatment. Here its odds ratio differs between subjects, and "
            "there are no risks to average. Leave it out.",
        )


def _answer(fit: LogisticFit, refits: Refits) -> None:
    reported, questions = fit.reported, refits.questions
    if questions.thresholds or questions.rope:
        fit.add(thresholds_by_parameter(questions, reported.on_scale))
    if questions.event_is and reported.risks:
        fit.add(partial(choice_section, fit["risk_difference"], fit.wording, fit.level))
    if questions.test:
        tests, notes = refits.tests()
        fit.add(term_tests_section(tests, refits.term_labels))
        fit.remarks += notes
    if questions.varies_prior:
        effect = refits.effect()
        wording = (
            fit.wording if reported.treatment else replace(fit.wording, treatment=str(effect.term))
        )
        add_sensitivity(fit, effect, questions, wording)
        if reported.treatment is None and len(slopes := reported.ratios.of_columns) > 1:
            others = list(slopes.values())[1:]
            can_choose = any(not (other.where or other.of_ratios) for other in others)
            advice = f"; {mention('arm')} chooses another" if can_choose else ""
            message = f"Sensitivity is for the first slope, {effect.term}{advice}."
            fit.remarks.append(Note("sensitivity-term", message))
    elif reported.treatment and reported.estimate.method == "importance":
        # Refits by chains are too slow unasked, and an interaction has no one prior to vary.
        with suppress(OptionError):
            effect = refits.effect()
            add_sensitivity(fit, effect, questions, fit.wording)
    fit.remarks += refits.troubles[:1]


def _predict(fit: LogisticFit, request: LogisticRequest) -> None:
    new = read_table(request.predict, **request.part(FileOptions).replace(sheet=None).stated)
    new, formula = without_gaps(new, fit.indicators), fit.reported.regression.encoding.formula
    needed = formula.predictors(groups=False)  # without a column of groups, all are new ones
    new = new.complete(
        [x for x in formula.predictors() if x in needed or x in new], request.missing
    )
    fit.remarks += [replace(note, message=f"To predict: {note.message}") for note in new.notes]
    fit.add(predictions_section(new.rows, fit.risks_of(new), fit.level))


def _loo_of(rival: Regression, fit: LogisticFit) -> Loo:
    found = estimate(rival, fit.model_priors, fit.settings.replace(method="auto"))
    for note in troubles_of(rival, found):
        fit.remarks.append(
            replace(note, message=f"For {rival.encoding.formula.text}: {note.message}")
        )
    return leave_one_out(rival, found, fit.model_priors, fit.settings)
