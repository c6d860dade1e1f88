"""`compare`: how probable is it that one arm did better, and by how much?"""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from likelier.analyses.batches import WorkerOptions, Workers
from likelier.analyses.compare.fit import CompareFit
from likelier.analyses.compare.models import TrialPriors, fit_trial
from likelier.analyses.compare.trials import Trial, read_trials
from likelier.analyses.each import analyse_all
from likelier.analyses.questions.answers import answer
from likelier.analyses.questions.options import QuestionOptions, Questions
from likelier.core.errors import OptionError
from likelier.core.priors import Prior
from likelier.data.options import TableOptions
from likelier.results.fit import Fit
from likelier.results.fits import Failure, Fits
from likelier.results.outputs import public_analysis


class CompareOptions(QuestionOptions, TableOptions, WorkerOptions, total=False):
    pass


@public_analysis
def compare(
    data: Any,
    control_counts: tuple[int, int] | str | None = None,
    /,
    *,
    prior_risk: Prior | str | None = None,
    prior_control: Prior | str | None = None,
    prior_effect: Prior | str | None = None,
    prior_baseline: Prior | str | None = None,
    **options: Unpack[CompareOptions],
) -> Fit | Fits:
    """Compare a treatment arm with a control arm, exactly.

    Give each arm as (events, total) or "events/total", treatment first; or give a path or data
    frame with a row per outcome or per patient. Several outcomes give `Fits`.

    Each arm's risk has the prior `prior_risk`, beta(1, 1) by default, unless the control arm has
    its own, `prior_control`. With `prior_effect`, the priors are instead on the log odds ratio
    and on the mean of the two log odds (`prior_baseline`).
    """
    rest: dict[str, Any] = dict(options)
    workers = Workers.take(rest)
    questions, reading = Questions.split(rest, TableOptions.__annotations__)
    if prior_baseline and not (prior_effect or questions.test or questions.sensitivity):
        raise OptionError(
            "--prior-baseline goes with --prior-effect, --test or --sensitivity; "
            "for a prior on each arm's risk use --prior-risk"
        )
    priors = TrialPriors.of(prior_risk, prior_control, prior_effect, prior_baseline)
    trials = read_trials(data, control_counts, reading)
    compare_one = partial(_compare_one, priors=priors, questions=questions)
    if len(trials) > 1:
        return analyse_all(compare_one, trials, workers)
    if isinstance(trials[0], Failure):
        raise trials[0].error
    return compare_one(trials[0])


def _compare_one(trial: Trial, priors: TrialPriors, questions: Questions) -> CompareFit:
    wording = replace(trial.wording, event_is=questions.direction(trial.wording.event_is))
    if questions.case_control:
        wording = wording.of_exposure()
    fit, effect = fit_trial(replace(trial, wording=wording), priors, questions)
    answer(fit, effect, questions, wording)
    return fit
