"""`meta`: what do several studies say together?"""

from dataclasses import dataclass, replace

from likelier.analyses.each import analyse_outcomes
from likelier.analyses.meta.fit import fit_effects
from likelier.analyses.meta.options import MODELS, STRATIFIED, MetaRequest, ModelOptions
from likelier.analyses.meta.outcomes import Company, Outcome, suited
from likelier.analyses.meta.summary_of_findings import Certainty, read_certainties
from likelier.analyses.questions.options import Questions
from likelier.analyses.running import analysis
from likelier.analyses.workers import Workers
from likelier.core.marginals import Marginal
from likelier.data.layouts.recognition import studies_of
from likelier.data.options import several
from likelier.data.studies import Studies
from likelier.results.fit import Fit, Fits


@analysis(MetaRequest)
def meta(request: MetaRequest) -> Fit | Fits:
    """Combine studies, by numerical integration.

    `data` is a path or a data frame with counts, means, rates, O−E, estimates or a row for each
    patient, or a review's export. Several outcomes, or `all_models`, give `Fits`.
    """
    covariates, order = several(request.covariates), request.cumulative_by
    only_orders = order not in (None, *covariates)
    reading = request
    if only_orders and (covariates or not isinstance(request.data, Studies)):
        reading = request.replace(covariates=[*covariates, order])
    outcomes = studies_of(
        request.data, reading, measure=request.measure, only_binary=request.model not in STRATIFIED
    )
    ratings = read_certainties(request.certainty or (), [each.outcome for each in outcomes])
    company = Company.of([each for each in outcomes if isinstance(each, Studies)])
    asked = request.part(ModelOptions), Questions.of(request)
    analyse = _Analyser(*asked, only_orders, ratings, company)
    return analyse_outcomes(analyse, outcomes, request.part(Workers))


@dataclass(frozen=True)
class _Analyser:
    """What is done to each outcome. With `only_orders`, one covariate is not for regression."""

    options: ModelOptions
    questions: Questions
    only_orders: bool
    ratings: dict[str | None, Certainty]
    company: Company

    def __call__(self, studies: Studies) -> Fit | Fits:
        outcome = suited(studies, self.options, self.questions, self.company)
        return self._every_model(outcome) if self.options.all_models else self._fit(outcome)

    def _fit(self, outcome: Outcome, within_studies: Marginal | None = None) -> Fit:
        studies, options = outcome.studies, outcome.options
        asked = options, outcome.questions, outcome.wording
        if options.model not in STRATIFIED:
            from likelier.analyses.meta.across_studies import fit_arms

            return fit_arms(studies, *asked, within_studies)
        ordering = options.cumulative_by if self.only_orders else None
        regressors = [name for name in studies.covariates if name != ordering]
        fit = fit_effects(studies, *asked, regressors, self.ratings.get(studies.outcome))
        is_among_others = self.company.is_varied or studies.review is not None
        fit.shares_columns = is_among_others and not self.options.all_models
        return fit

    def _every_model(self, outcome: Outcome) -> Fits:
        has_arms = outcome.studies.as_two_arms is not None and not outcome.questions.case_control
        if not has_arms and not self.company.is_varied:
            outcome.options.refuse(
                ("prior_control", "prior_sigma", "sigma"),
                "is for the models that compare two arms' risks, which these studies do not allow",
            )
        fits: dict[str, Fit] = {}
        for model in MODELS if has_arms else STRATIFIED:
            random = fits.get("random")
            within = random["odds_ratio"] if random and "odds_ratio" in random else None
            fits[model] = self._fit(_for_model(outcome, model, has_arms), within)
        return Fits(fits.values())


def _for_model(outcome: Outcome, model: str, has_arm_models: bool) -> Outcome:
    """One of several models side by side, without what was meant for the others."""
    options, questions = outcome.options.replace(model=model, all_models=None), outcome.questions
    if model in STRATIFIED and has_arm_models:
        options = options.replace(prior_risk=None)
    if model in STRATIFIED and questions.tests_separate_risks:
        questions = replace(questions, test_prior=None)
    if model == "hierarchical":  # which has no prior on an effect to test under, or to lean
        questions = replace(questions, planned_odds_ratio=None, test_prior=None, under={})
    return replace(outcome, options=options, questions=questions)
