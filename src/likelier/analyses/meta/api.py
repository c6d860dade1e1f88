"""`meta`: what do several studies say together?"""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from likelier.analyses.batches import WorkerOptions, Workers
from likelier.analyses.each import analyse_all
from likelier.analyses.meta.arm_models import fit_arms
from likelier.analyses.meta.effect_fit import EffectFit
from likelier.analyses.meta.effect_model import effect_of, fit_effects
from likelier.analyses.meta.historical import VAGUE_WEIGHT
from likelier.analyses.meta.options import MODELS, STRATIFIED, ModelOptions, Settings
from likelier.analyses.meta.review import review_of
from likelier.analyses.meta.sections.history import history_section
from likelier.analyses.meta.sections.influence import cumulative_section, leave_one_out_section
from likelier.analyses.meta.sections.moderators import add_regression, add_small_studies
from likelier.analyses.meta.sections.subgroups import add_subgroups
from likelier.analyses.meta.sections.usual import usual_section
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.options import QuestionOptions, Questions
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.results.fit import Fit
from likelier.results.fits import Fits
from likelier.results.outputs import public_analysis
from likelier.tables.layouts.recognition import read_studies
from likelier.tables.options import TableOptions
from likelier.tables.studies import SingleArms, StudyData, TwoArms, Unreadable


class MetaOptions(ModelOptions, QuestionOptions, TableOptions, WorkerOptions, total=False):
    pass


@public_analysis
def meta(data: Any, /, **options: Unpack[MetaOptions]) -> Fit | Fits:
    """Combine studies, by numerical integration.

    `data` is a path or a data frame with counts in two arms, single arms, estimates with standard
    errors, or a row per patient. Several outcomes, or `all_models`, give `Fits`.

    `model` is "random" (the default), "common", "pooled" or "hierarchical". The first two have the
    priors `prior_effect`, `prior_tau` and `prior_baseline`, and the last two `prior_risk` and
    `prior_sigma`. Every other keyword is the command-line option of the same name.
    """
    rest: dict[str, Any] = dict(options)
    workers = Workers.take(rest)
    questions, reading = Questions.split(
        rest, [*ModelOptions.__annotations__, *TableOptions.__annotations__]
    )
    settings = Settings.take(reading)
    outcomes = read_studies(data, **reading)
    analyse = partial(_fit_models, settings=settings, questions=questions)
    if len(outcomes) > 1:
        return analyse_all(analyse, outcomes, workers)
    if isinstance(outcomes[0], Unreadable):
        raise outcomes[0].error
    return analyse(outcomes[0])


def _fit_models(data: StudyData, settings: Settings, questions: Questions) -> Fit | Fits:
    if not settings.all_models:
        return _fit(data, settings, questions)
    fits = []
    for model in MODELS if isinstance(data, TwoArms) else STRATIFIED:
        unused = ["prior_risk"] if isinstance(data, TwoArms) and model in STRATIFIED else []
        asked = questions
        if model == "hierarchical":  # which has no prior on an effect to test under, or to vary
            asked = replace(questions, sensitivity=False, test_prior=None)
        elif model in STRATIFIED and questions.test_prior == "independent":
            asked = replace(questions, test_prior=None)
        fits.append(_fit(data, settings.for_model(model, *unused), asked))
        if questions.sensitivity and not asked.sensitivity:
            message = "This model has no prior on the effect, so it has no sensitivity table."
            fits[-1].remarks.append(Note("no-sensitivity", message))
    return Fits(fits)


def _fit(data: StudyData, settings: Settings, questions: Questions) -> Fit:
    wording = replace(Wording.of(data), event_is=questions.direction(data.event_is))
    _check_questions(data, settings, questions)
    if settings.model not in STRATIFIED:
        if not isinstance(data, TwoArms):
            raise OptionError(
                f"--model {settings.model} needs counts in two arms; use random or common"
            )
        arms, effect = fit_arms(data, settings, questions, wording)
        answer(arms, effect, questions, wording)
        return arms

    fit = fit_effects(
        review_of(data, settings, questions), settings.model, wording, questions.level
    )
    if not isinstance(data, SingleArms):
        answer(fit, effect_of(fit), questions, wording)
    _add_sections(fit, settings)
    return fit


def _check_questions(data: StudyData, settings: Settings, questions: Questions) -> None:
    if isinstance(data, SingleArms) and (
        questions.test or questions.sensitivity or questions.thresholds or questions.rope
    ):
        raise OptionError(
            "--test, --sensitivity, --threshold and --rope are about an effect, and single arms "
            "have none; in Python, ask fit['risk'].prob_above(x)"
        )
    is_odds_ratio = settings.model in STRATIFIED and settings.measure in (None, "or")
    if questions.case_control and not (isinstance(data, TwoArms) and is_odds_ratio):
        raise OptionError(
            "--case-control needs two arms' counts, --model random or common, and --measure or"
        )


def _add_sections(fit: EffectFit, settings: Settings) -> None:
    data, covariates = fit.review.data, dict(fit.review.data.covariates)
    order = covariates.get(settings.cumulative_by or "")
    if isinstance(order, tuple) or (settings.cumulative_by and order is None):
        raise DataError(
            f"--cumulative-by needs a column of numbers, and {settings.cumulative_by!r} is not one."
        )
    if settings.only_orders:
        covariates.pop(settings.cumulative_by or "", None)

    add_subgroups(fit)
    if covariates:
        add_regression(fit, covariates, settings.prior_slope)
    if settings.small_studies:
        add_small_studies(fit)
    if settings.leave_one_out:
        fit.add(leave_one_out_section(fit))
    if settings.cumulative or settings.cumulative_by:
        fit.add(cumulative_section(fit, order))
    if isinstance(data, SingleArms) and fit.has_spread:
        weight = VAGUE_WEIGHT if settings.vague_weight is None else settings.vague_weight
        fit.add(partial(history_section, fit, weight))
    fit.add(partial(usual_section, fit.review, fit.level))
