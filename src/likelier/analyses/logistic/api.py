"""`logistic`: Bayesian logistic regression from a formula."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial

from likelier.analyses.logistic.answers.crude import (
    crude_odds_ratios,
    crude_section,
    reversal_notes,
)
from likelier.analyses.logistic.answers.loo import Loo, leave_one_out
from likelier.analyses.logistic.answers.refits import Refits
from likelier.analyses.logistic.answers.risks import Population
from likelier.analyses.logistic.answers.treatment import Treatment
from likelier.analyses.logistic.assembly import assemble
from likelier.analyses.logistic.display import sections
from likelier.analyses.logistic.fit import LogisticFit
from likelier.analyses.logistic.methods.estimation import estimate, without_aliased
from likelier.analyses.logistic.model.observations import read_observations
from likelier.analyses.logistic.model.priors import Priors
from likelier.analyses.logistic.model.regression import build_regression
from likelier.analyses.logistic.options import LogisticRequest
from likelier.analyses.logistic.parameters import Reported
from likelier.analyses.logistic.settings import Settings
from likelier.analyses.questions.choice import choice_section
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.sensitivity import sensitivity_section
from likelier.analyses.questions.thresholds import thresholds_by_parameter
from likelier.analyses.questions.verdicts import term_tests_section
from likelier.analyses.registry import analysis
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.data.formula.terms import Formula, read_formula
from likelier.data.options import FileOptions, Missing
from likelier.data.reading import read_table
from likelier.data.table import Table


@analysis(LogisticRequest)
def logistic(request: LogisticRequest) -> LogisticFit:
    """Fit a formula such as "low ~ age + smoke + C(race)" to a file or a data frame."""
    questions, file_options = Questions.of(request), request.part(FileOptions).stated
    settings = Settings(**{each.name: getattr(request, each.name) for each in fields(Settings)})
    table = read_table(request.data, **file_options)
    weights, matched, missing = request.weights, request.matched, request.missing

    own, rivals = _read_formulas(request.formula, request.versus, table, (weights, matched))
    also = [name for rival in rivals for name in rival.columns()] + ([matched] if matched else [])
    observations = read_observations(
        table, own, also, event=request.event, weights=weights, missing=missing
    )
    arms = (
        Treatment.find(observations.table, own, request.arm, request.treatment, request.control)
        if request.arm
        else None
    )
    controls = {arms.column: arms.control} if arms else {}
    regression = build_regression(own, observations, matched, controls)
    priors = Priors.read(
        regression.fixed, request.prior_slope, request.prior_intercept, request.prior_group
    )
    if settings.method == "asymptotic":
        regression = without_aliased(regression)
    population = Population.of(regression, questions)

    reported = Reported(regression, estimate(regression, priors, settings), population, arms)
    fit = assemble(reported, priors, settings, questions)
    if request.crude:
        fit.crude = crude_odds_ratios(reported, priors, settings)
        fit.add(crude_section(fit.crude, reported, fit.level))
        fit.remarks += reversal_notes(fit.crude, reported, fit.level)
    _answer(fit, Refits(reported, priors, settings, questions))
    if request.loo or rivals:
        others = {rival.text: _rival(fit, rival, priors, controls) for rival in rivals}
        fit.add(sections.loo_section({own.text: fit.loo()} | others))
    if request.calibration:
        fit.add(sections.calibration_section(fit.calibration(), fit.level))
    if request.predict is not None:
        _predict(fit, read_table(request.predict, decimal=request.decimal), missing)
    return fit


def _read_formulas(
    formula: str, versus: str | Sequence[str] | None, table: Table, reserved: Sequence[str | None]
) -> tuple[Formula, list[Formula]]:
    """The model and its rivals. A `.` in them does not stand for the `reserved` columns."""
    taken = {table.find(name) for name in reserved if name}
    available = [name for name in table.variables if name not in taken]
    texts = [formula, *([versus] if isinstance(versus, str) else versus or ())]
    own, *rivals = (read_formula(text, available) for text in texts)
    if any(rival.outcome != own.outcome for rival in rivals):
        raise OptionError(f"Each --versus formula must have the outcome {own.outcome.text}.")
    return own, rivals


def _answer(fit: LogisticFit, refits: Refits) -> None:
    reported, questions = fit.reported, refits.questions
    if questions.thresholds or questions.rope:
        fit.add(thresholds_by_parameter(questions, reported.on_scale))
    if questions.event_is and reported.risks:
        fit.add(partial(choice_section, fit["risk_difference"], fit.wording, fit.level))
    if questions.test:
        tests, notes = refits.tests()
        fit.add(term_tests_section(tests))
        fit.remarks += notes
    if questions.sensitivity:
        effect = refits.effect()
        wording = (
            fit.wording if reported.treatment else replace(fit.wording, treatment=str(effect.term))
        )
        fit.add(sensitivity_section(effect, questions, wording))
        if reported.treatment is None and len(reported.readable) > 1:
            message = f"Sensitivity is for the first slope, {effect.term}; --arm chooses another."
            fit.remarks.append(Note("sensitivity-term", message))
    elif reported.treatment and reported.estimate.method == "importance":
        # Refits by chains are too slow unasked, and an interaction has no one prior to vary.
        with suppress(OptionError):
            effect = refits.effect()
            fit.for_report.append(partial(sensitivity_section, effect, questions, fit.wording))
    fit.remarks += refits.troubles[:1]


def _predict(fit: LogisticFit, new: Table, missing: Missing | None) -> None:
    formula = fit.reported.regression.encoding.formula
    needed = formula.predictors(groups=False)  # without a column of groups, all are new ones
    new = new.complete([x for x in formula.predictors() if x in needed or x in new], missing)
    fit.remarks += [replace(note, message=f"To predict: {note.message}") for note in new.notes]
    fit.add(sections.predictions_section(new.rows, fit.risks_of(new), fit.level))


def _rival(fit: LogisticFit, formula: Formula, priors: Priors, controls: dict[str, str]) -> Loo:
    own = fit.reported.regression
    regression = build_regression(formula, own.observations, own.matched, controls)
    found = estimate(regression, priors, replace(fit.settings, method="auto"))
    fit.remarks += [
        replace(n, message=f"For {formula.text}: {n.message}") for n in found.notes if n.urgent
    ]
    return leave_one_out(regression, found.sample)
