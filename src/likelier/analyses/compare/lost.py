"""A trial's counts, completed with outcomes for the patients who were lost."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from likelier.analyses.compare.models import TrialPriors, fit_trial
from likelier.analyses.compare.trials import Trial
from likelier.analyses.questions.lost_outcomes import ArmLosses, Events, LostOutcomes
from likelier.analyses.questions.options import Questions
from likelier.core.measures import RISK_DIFFERENCE, RISK_RATIO
from likelier.data.counts import Counts
from likelier.results.fit import Fit
from likelier.results.parameter import Parameter
from likelier.results.sections import Section


def lost_section(
    trial: Trial, priors: TrialPriors, questions: Questions, found: Mapping[str, Parameter]
) -> Section:
    treated = ArmLosses(trial.wording.treatment, *trial.treatment, trial.lost[0])
    control = ArmLosses(trial.wording.control, *trial.control, trial.lost[1])

    @cache
    def completed(events: Events) -> Fit:
        first = Counts(treated.events + events[0], treated.patients)
        second = Counts(control.events + events[1], control.patients)
        return fit_trial(replace(trial, treatment=first, control=second), priors, questions)[0]

    return LostOutcomes(
        (treated, control),
        {measure: found[measure.parameter].marginal for measure in (RISK_RATIO, RISK_DIFFERENCE)},
        lambda events, measure: completed(events)[measure.parameter],
        trial.wording,
        questions.level,
    ).section()
