"""`meta`: what do several studies say together?"""

from dataclasses import dataclass, replace

from likelier.analyses.batches import Workers
from likelier.analyses.each import analyse_all
from likelier.analyses.meta.across_studies import fit_arms
from likelier.analyses.meta.fit import fit_effects
from likelier.analyses.meta.options import MODELS, STRATIFIED, MetaRequest, ModelOptions
from likelier.analyses.meta.summary_of_findings import Certainty, read_certainties
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.wording import Wording
from likelier.analyses.registry import analysis
from likelier.core.marginals import Marginal
from likelier.data.layouts.recognition import studies_of
from likelier.data.options import several
from likelier.data.studies import Studies, Unreadable
from likelier.results.fit import Fit
from likelier.results.fits import Fits


@analysis(MetaRequest)
def meta(request: MetaRequest) -> Fit | Fits:
    """Combine studies, by numerical integration.

    `data` is a path or a data frame with counts in two arms, single arms, estimates with standard
    errors, or a row for each patient. Several outcomes, or `all_models`, give `Fits`.
    """
    covariates, order = several(request.covariates), request.cumulative_by
    only_orders = order not in (None, *covariates)
    reading = request
    if only_orders and (covariates or not isinstance(request.data, Studies)):
        reading = request.replace(covariates=[*covariates, order])
    outcomes = studies_of(request.data, reading)
    ratings = read_certainties(request.certainty or (), [each.outcome for each in outcomes])
    analyse = _Analyser(request.part(ModelOptions), Questions.of(request), only_orders, ratings)
    if len(outcomes) > 1:
        return analyse_all(analyse, outcomes, request.part(Workers))
    (only,) = outcomes
    if isinstance(only, Unreadable):
        raise only.error
    return analyse(only)


@dataclass(frozen=True)
class _Analyser:
    """What is done to each outcome. With `only_orders`, one covariate is not for regression."""

    options: ModelOptions
    questions: Questions
    only_orders: bool
    ratings: dict[str | None, Certainty]

    def __call__(self, studies: Studies) -> Fit | Fits:
        return self._every_model(studies) if self.options.all_models else self._fit(studies)

    def _fit(self, studies: Studies, within_studies: Marginal | None = None) -> Fit:
        options, questions = self.options, self.questions
        wording = replace(Wording.of(studies), event_is=questions.direction(studies.event_is))
        if options.model not in STRATIFIED:
            return fit_arms(studies, options, questions, wording, within_studies)
        ordering = options.cumulative_by if self.only_orders else None
        regressors = [name for name in studies.covariates if name != ordering]
        return fit_effects(
            studies, options, questions, wording, regressors, self.ratings.get(studies.outcome)
        )

    def _every_model(self, studies: Studies) -> Fits:
        has_arm_models = studies.as_two_arms is not None and not self.questions.case_control
        if not has_arm_models:
            self.options.refuse(
                ("prior_control", "prior_sigma", "sigma"),
                "is for the models that compare two arms' risks, which these studies do not allow",
            )
        fits: dict[str, Fit] = {}
        for model in MODELS if has_arm_models else STRATIFIED:
            random = fits.get("random")
            within = random["odds_ratio"] if random and "odds_ratio" in random else None
            fits[model] = self._for_model(model, has_arm_models)._fit(studies, within)
        return Fits(fits.values())

    def _for_model(self, model: str, has_arm_models: bool) -> "_Analyser":
        """One of several models side by side, without what was meant for the others."""
        options, questions = self.options.replace(model=model, all_models=None), self.questions
        if model in STRATIFIED and has_arm_models:
            options = options.replace(prior_risk=None)
        if model in STRATIFIED and questions.test_prior == "independent":
            questions = replace(questions, test_prior=None)
        if model == "hierarchical":  # which has no prior on an effect to test under, or to lean
            questions = replace(questions, planned_odds_ratio=None, test_prior=None)
        return replace(self, options=options, questions=questions)
