"""`meta`: what do several studies say together?"""

from dataclasses import replace
from functools import partial

from likelier.analyses.batches import Workers
from likelier.analyses.each import analyse_all
from likelier.analyses.meta.arm_models import fit_arms
from likelier.analyses.meta.arms_fit import ArmsFit
from likelier.analyses.meta.effect_fit import EffectFit
from likelier.analyses.meta.effect_model import effect_of, fit_effects
from likelier.analyses.meta.historical import VAGUE_WEIGHT
from likelier.analyses.meta.options import MODELS, STRATIFIED, MetaRequest, Settings
from likelier.analyses.meta.review import review_of
from likelier.analyses.meta.sections.history import history_section
from likelier.analyses.meta.sections.influence import cumulative_section, leave_one_out_section
from likelier.analyses.meta.sections.moderators import add_regression, add_small_studies
from likelier.analyses.meta.sections.risk_priors import single_arms_sensitivity
from likelier.analyses.meta.sections.subgroups import add_subgroups
from likelier.analyses.meta.sections.usual import usual_section
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Scale
from likelier.analyses.questions.thresholds import thresholds_by_parameter
from likelier.analyses.questions.wording import Wording
from likelier.analyses.registry import analysis
from likelier.core.errors import DataError, OptionError
from likelier.data.layouts.recognition import read_studies
from likelier.data.options import StudyOptions, several
from likelier.data.studies import SingleArms, StudyData, TwoArms, Unreadable
from likelier.results.fit import Fit
from likelier.results.fits import Fits
from likelier.results.parameter import Parameter


@analysis(MetaRequest)
def meta(request: MetaRequest) -> Fit | Fits:
    """Combine studies, by numerical integration.

    `data` is a path or a data frame with counts in two arms, single arms, estimates with standard
    errors, or a row for each patient. Several outcomes, or `all_models`, give `Fits`.
    """
    settings, reading = request.part(Settings), request.part(StudyOptions).stated
    covariates = several(request.covariates)
    only_orders = request.cumulative_by not in (None, *covariates)
    if only_orders:
        reading["covariates"] = [*covariates, request.cumulative_by]
    outcomes = read_studies(request.data, **reading)
    analyse = partial(
        _fit_models, settings=settings, questions=Questions.of(request), only_orders=only_orders
    )
    if len(outcomes) > 1:
        return analyse_all(analyse, outcomes, request.part(Workers))
    if isinstance(outcomes[0], Unreadable):
        raise outcomes[0].error
    return analyse(outcomes[0])


def _fit_models(
    data: StudyData, settings: Settings, questions: Questions, only_orders: bool
) -> Fit | Fits:
    if not settings.all_models:
        return _fit(data, settings, questions, only_orders)
    has_arm_models = isinstance(data, TwoArms) and not questions.case_control
    if not has_arm_models:
        reason = "is for the models that compare two arms' risks, which these studies do not allow"
        settings.refuse(("prior_control", "prior_sigma", "sigma"), reason)
    fits: list[Fit] = []
    for model in MODELS if has_arm_models else STRATIFIED:
        unused = ["prior_risk"] if has_arm_models and model in STRATIFIED else []
        asked = questions
        if model == "hierarchical":  # which has no prior on an effect to test under, or to lean
            asked = replace(questions, planned_odds_ratio=None, test_prior=None)
        elif model in STRATIFIED and questions.test_prior == "independent":
            asked = replace(questions, test_prior=None)
        fit = _fit(
            data,
            settings.replace(model=model, all_models=False, **dict.fromkeys(unused)),
            asked,
            only_orders,
        )
        if isinstance(fit, ArmsFit) and "odds_ratio" in fits[0]:
            fit.stratified = fits[0]["odds_ratio"]
        fits.append(fit)
    return Fits(fits)


def _fit(data: StudyData, settings: Settings, questions: Questions, only_orders: bool) -> Fit:
    wording = replace(Wording.of(data), event_is=questions.direction(data.event_is))
    _check_questions(data, settings, questions)
    if settings.model not in STRATIFIED:
        if not isinstance(data, TwoArms):
            raise OptionError(
                f"--model {settings.model} needs counts in two arms; use random or common"
            )
        return fit_arms(data, settings, questions, wording)

    fit = fit_effects(
        review_of(data, settings, questions), settings.model, wording, questions.level
    )
    if isinstance(data, SingleArms):
        _answer_about_risk(fit, questions)
    else:
        answer(fit, effect_of(fit), questions, wording)
    _add_sections(fit, settings, only_orders)
    return fit


def _answer_about_risk(fit: EffectFit, questions: Questions) -> None:
    def select(scale: Scale, option: str) -> dict[str, Parameter]:
        if scale.key != "risk":
            raise OptionError(f"{option}: single arms have no {scale.name}; use risk: instead")
        return {name: fit.parameters[name] for name in ("risk", "risk_new_study") if name in fit}

    if questions.thresholds or questions.rope:
        fit.add(thresholds_by_parameter(questions, select))
    fit.offer(partial(single_arms_sensitivity, fit), asked=questions.sensitivity)


def _check_questions(data: StudyData, settings: Settings, questions: Questions) -> None:
    is_single = isinstance(data, SingleArms)
    if is_single and questions.test:
        raise OptionError(
            "--test is about an effect, and single arms have none; for the probability that the "
            "risk passes some value, use --threshold risk:0.2"
        )
    if questions.planned_odds_ratio and (is_single or settings.model == "hierarchical"):
        raise OptionError(
            "--planned-odds-ratio sets priors on an effect, which this model has not; "
            "use --sensitivity alone"
        )
    is_odds_ratio = settings.model in STRATIFIED and settings.measure in (None, "or")
    if questions.case_control and not (isinstance(data, TwoArms) and is_odds_ratio):
        raise OptionError(
            "--case-control needs two arms' counts, --model random or common, and --measure or"
        )


def _add_sections(fit: EffectFit, settings: Settings, only_orders: bool) -> None:
    data, covariates = fit.review.data, dict(fit.review.data.covariates)
    order = covariates.get(settings.cumulative_by or "")
    if isinstance(order, tuple) or (settings.cumulative_by and order is None):
        raise DataError(
            f"--cumulative-by needs a column of numbers, and {settings.cumulative_by!r} is not one."
        )
    if only_orders:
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
