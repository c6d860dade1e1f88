"""`compare`: how probable is it that one arm did better, and by how much?"""

from dataclasses import replace
from functools import partial

from likelier.analyses.compare.models import TrialPriors, fit_trial
from likelier.analyses.compare.options import CompareRequest, TrialOptions
from likelier.analyses.compare.trials import SingleArm, Trial, read_trials
from likelier.analyses.each import analyse_all
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.options import Questions
from likelier.analyses.running import analysis
from likelier.analyses.workers import Workers
from likelier.core.spelling import mention
from likelier.data.options import CountOptions
from likelier.results.fit import Fit, Fits
from likelier.results.records import Failure


@analysis(CompareRequest)
def compare(request: CompareRequest) -> Fit | Fits:
    """Compare a treatment arm with a control arm, by numerical integration.

    Give each arm as (events, total) or "events/total", treatment first; or give a path or data
    frame with a row for each outcome or patient. Several outcomes give `Fits`. One arm alone
    gives its risk.
    """
    questions, options = Questions.of(request), request.part(TrialOptions)
    trials = read_trials(request.data, request.control_counts, request.part(CountOptions))
    # Priors from a file depend on the outcome. The rest are read once, and refused at once.
    from_files = any(options.declared[name].files(x) for name, x in options.stated.items())
    priors = None if from_files else TrialPriors.of(options)
    compare_one = partial(_compare_one, options=options, priors=priors, questions=questions)
    if len(trials) > 1:
        return analyse_all(compare_one, trials, request.part(Workers))
    if isinstance(trials[0], Failure):
        raise trials[0].error
    return compare_one(trials[0])


def _compare_one(
    trial: Trial | SingleArm,
    options: TrialOptions,
    priors: TrialPriors | None,
    questions: Questions,
) -> Fit:
    wording = replace(trial.wording, event_is=questions.direction(trial.wording.event_is))
    if isinstance(trial, SingleArm):
        from likelier.analyses.compare.one_arm import fit_one_arm

        return fit_one_arm(replace(trial, wording=wording), options, questions)
    options.refuse(["null_risk"], f"is for one arm; with two, use {mention('test')}")
    priors = priors or TrialPriors.of(options, trial.outcome)
    if questions.case_control:
        wording = wording.of_exposure()
    fit, effect = fit_trial(replace(trial, wording=wording), priors, questions)
    answer(fit, effect, questions, wording)
    if any(trial.lost) and not questions.case_control:
        from likelier.analyses.compare.lost import lost_section

        fit.add(partial(lost_section, fit.trial, priors, questions, fit.parameters))
    return fit
