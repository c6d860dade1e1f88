"""What an observational study's report adds to its regression."""

from functools import partial

from likelier.analyses.logistic.crude import crude_fits, crude_section, reversal_notes
from likelier.analyses.logistic.discrimination import discrimination_section
from likelier.analyses.logistic.fit import LogisticFit
from likelier.analyses.logistic.interactions import (
    JointEffects,
    fit_on_a_page,
    interactions_section,
    require_interactions,
)
from likelier.analyses.logistic.options import LogisticRequest
from likelier.results.sections import Section


def add_observational(fit: LogisticFit, request: LogisticRequest) -> None:
    """Each part if it is asked for. The report of a study without arms has the last two unasked."""
    reported, regression = fit.reported, fit.reported.regression
    unasked = reported.treatment is None and bool(regression.terms)
    if request.crude and not reported.risk_ratios:
        fit.alone = crude_fits(reported, fit.model_priors, fit.settings)
        fit.add(crude_section(fit.alone, reported, fit.level))
        fit.remarks += reversal_notes(fit.crude, reported, fit.level)
    if request.interactions:
        require_interactions(pairs := JointEffects.all_in(reported))
        fit.add(interactions_section(pairs, fit.level))
        fit.parameters = fit.parameters | {k: x for pair in pairs for k, x in pair.parameters()}
    elif unasked and fit_on_a_page(pairs := JointEffects.all_in(reported)):
        fit.for_report.append(partial(interactions_section, pairs, fit.level))
    if request.c_statistic or (unasked and all(regression.observations.counts())):
        fit.offer(partial(_discrimination, fit), asked=request.c_statistic)


def _discrimination(fit: LogisticFit) -> Section:
    regression, sample = fit.reported.regression, fit.reported.estimate.sample
    return discrimination_section(regression, sample, fit.settings.rng("c-statistic"), fit.level)
