"""`compare`: how probable is it that one arm did better, and by how much?"""

from dataclasses import replace
from functools import partial

from likelier.analyses.compare.fit import CompareFit
from likelier.analyses.compare.lost import lost_section
from likelier.analyses.compare.models import TrialPriors, fit_trial
from likelier.analyses.compare.options import CompareRequest
from likelier.analyses.compare.trials import Trial, read_trials
from likelier.analyses.each import analyse_all
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.options import Questions
from likelier.analyses.running import analysis
from likelier.analyses.workers import Workers
from likelier.data.options import CountOptions
from likelier.results.fit import Fit, Fits
from likelier.results.records import Failure


@analysis(CompareRequest)
def compare(request: CompareRequest) -> Fit | Fits:
    """Compare a treatment arm with a control arm, by numerical integration.

    Give each arm as (events, total) or "events/total", treatment first; or give a path or data
    frame with a row for each outcome or patient. Several outcomes give `Fits`.
    """
    questions = Questions.of(request)
    priors = TrialPriors.of(
        request.prior_risk, request.prior_control, request.prior_effect, request.prior_baseline
    )
    trials = read_trials(request.data, request.control_counts, request.part(CountOptions))
    compare_one = partial(_compare_one, priors=priors, questions=questions)
    if len(trials) > 1:
        return analyse_all(compare_one, trials, request.part(Workers))
    if isinstance(trials[0], Failure):
        raise trials[0].error
    return compare_one(trials[0])


def _compare_one(trial: Trial, priors: TrialPriors, questions: Questions) -> CompareFit:
    wording = replace(trial.wording, event_is=questions.direction(trial.wording.event_is))
    if questions.case_control:
        wording = wording.of_exposure()
    fit, effect = fit_trial(replace(trial, wording=wording), priors, questions)
    answer(fit, effect, questions, wording)
    if any(trial.lost) and not questions.case_control:
        fit.add(partial(lost_section, fit.trial, priors, questions, fit.parameters))
    return fit
