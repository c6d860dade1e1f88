"""The patients whom a trial's regression left out, and its refits with outcomes for them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from likelier.analyses.logistic.estimation import estimate
from likelier.analyses.logistic.fit import LogisticFit
from likelier.analyses.logistic.options import EstimationOptions, LogisticRequest
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.regression import Observations, Regression, build_regression
from likelier.analyses.logistic.risk_ratio import on_risk_ratio
from likelier.analyses.logistic.risks import Population, Treatment
from likelier.analyses.questions.lost_outcomes import (
    TITLE,
    ArmLosses,
    Events,
    LostOutcomes,
    losses_section,
)
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError
from likelier.core.logs import softmax
from likelier.core.marginals import DrawsMarginal, Marginal
from likelier.core.measures import RISK_DIFFERENCE, RISK_RATIO, RiskContrast
from likelier.core.spelling import mention
from likelier.data.layouts.arm_rows import CONTROL, TREATMENT
from likelier.data.layouts.count_columns import read_counts
from likelier.data.table import DataTable
from likelier.results.sections import Section

# The share of a fit's effective draws that must be left, for it to serve other outcomes too.
MIN_EFFICIENCY = 0.5


def add_losses(fit: LogisticFit, table: DataTable, request: LogisticRequest) -> None:
    """`table` has every patient. If none is lost, only a report says so."""
    reported, data = fit.reported, fit.reported.regression.observations
    is_trial = not (request.case_control or request.matched or (data.trials != 1).any())
    if reported.treatment is None or not is_trial:
        return
    losses = None
    if len(table) > len(data.table):
        losses = _losses(table, reported, fit.model_priors, request, fit.wording)
    if losses:
        fit.add(losses)
    elif not request.blank:
        said = "Every subject whom the data place in these two arms has a known outcome."
        fit.for_report.append(partial(Section, title=TITLE, content=[said]))


def _losses(
    table: DataTable,
    reported: RegressionParameters,
    priors: Priors,
    request: LogisticRequest,
    wording: Wording,
) -> Callable[[], Section] | None:
    """None unless some in the two arms lack a value."""
    regression, arms = reported.regression, reported.treatment
    data, formula = regression.observations, regression.encoding.formula
    assert arms is not None
    outcome = list(formula.outcome.names())
    if request.blank:
        table = table.with_blanks(outcome[0], request.blank)
    table = table.take(~_lacks(table, [arms.column, *filter(None, [request.weights])]))
    counts = read_counts(table, request.weights) if request.weights else np.ones(len(table), int)
    sides = arms.sides(table)
    analysed = np.isin(table.rows, data.table.rows)
    lost = _lacks(table, outcome) & ~_lacks(table, formula.predictors())
    cases = np.bincount(sides[analysed], data.cases, 2)
    treated, control = (
        ArmLosses(
            name,
            int(cases[side]),
            *(int(counts @ (x & (sides == side))) for x in (analysed, lost, ~(analysed | lost))),
        )
        for side, name in enumerate(arms.labels)
    )
    if treated.patients + control.patients == treated.analysed + control.analysed:
        return None
    losses = partial(losses_section, (treated, control))
    if not (treated.lost or control.lost):
        return losses
    if reported.estimate.sample.chains and not request.sensitivity:
        asked = mention("sensitivity", True)
        return partial(losses, f"Refits are slow here, so the extreme cases need {asked}.")
    of_arms = [np.flatnonzero(lost & (sides == side)) for side in (TREATMENT, CONTROL)]
    rows = np.concatenate([np.flatnonzero(analysed), *(x.repeat(counts[x]) for x in of_arms)])
    try:
        whole = _with_lost(regression, arms, table.take(rows))
    except DataError as error:  # in a row that the analysis itself does not need
        return partial(losses, f"The extreme cases could not be found. {error.message}")
    settings = request.part(EstimationOptions).replace(method="auto")
    completed = CompletedFits(whole, arms, (treated.lost, control.lost), priors, settings)
    ratio = RISK_RATIO if reported.treatment_ratio is None else reported.measure
    found = {measure: _contrast(reported, measure) for measure in (ratio, RISK_DIFFERENCE)}
    first = ", those at highest predicted risk first"
    return LostOutcomes((treated, control), found, completed, wording, request.level, first).section


def _lacks(table: DataTable, names: list[str]) -> Bools:
    return np.logical_or.reduce([table[name].missing for name in names])


def _with_lost(regression: Regression, arms: Treatment, table: DataTable) -> Regression:
    """The rows that were analysed, and then one for each lost patient, as yet with no event."""
    data = regression.observations
    ones = np.ones(len(table) - len(data.table))
    padded = np.r_[data.events, 0 * ones], np.r_[data.trials, ones], np.r_[data.frequency, ones]
    whole = build_regression(
        regression.encoding.formula,
        Observations(table, *padded, data.event),
        controls={arms.column: arms.control},
    )
    return on_risk_ratio(whole, arms) if regression.measure == RISK_RATIO else whole


def _contrast(reported: RegressionParameters, measure: RiskContrast) -> Marginal:
    """The treatment's coefficient where it is this measure, or else the averaged contrast."""
    own = reported.treatment_ratio if measure == reported.measure else None
    return own or reported.risks[measure.parameter].marginal


@dataclass
class CompletedFits:
    """Posteriors with events for some of the `lost`, who are the last rows of `regression`.

    In each arm the events go first to those at highest risk. An event multiplies the likelihood by
    that patient's odds, so the draws of one fit can be reweighted to the counts round it.
    """

    regression: Regression
    arms: Treatment
    lost: Events
    priors: Priors
    settings: EstimationOptions
    fits: dict[Events, RegressionParameters] = field(default_factory=dict)
    queues: list[Ints] = field(default_factory=list)

    def __call__(self, events: Events, measure: RiskContrast) -> Marginal:
        if not self.fits:
            self._start()
        nearest = min(self.fits, key=lambda fitted: np.hypot(*np.subtract(fitted, events)))
        sample = self.fits[nearest].estimate.sample
        gained = self._outcomes(events) - self._outcomes(nearest)
        changed, log_weights = np.flatnonzero(gained), np.log(np.maximum(sample.weights, 1e-300))
        for block in sample.row_blocks(len(changed)):
            log_weights += gained[changed[block]] @ sample.logits(self._rows[changed[block]])
        weights = softmax(log_weights)
        if MIN_EFFICIENCY * (weights @ weights) > sample.weights @ sample.weights:
            return _contrast(self._fit(events), measure)
        return DrawsMarginal(_contrast(self.fits[nearest], measure).points()[0], weights)

    def _start(self) -> None:
        self._rows = self.regression.rows()
        logits = self._fit((0, 0)).estimate.sample.mean().logits(self._rows)[:, 0]
        lost = np.arange(len(logits) - sum(self.lost), len(logits))
        self.queues = [x[np.argsort(-logits[x])] for x in np.split(lost, self.lost[:1])]

    def _outcomes(self, events: Events) -> Floats:
        outcomes = self.regression.observations.events.copy()
        for queue, count in zip(self.queues, events, strict=False):
            outcomes[queue[:count]] = 1
        return outcomes

    def _fit(self, events: Events) -> RegressionParameters:
        data = replace(self.regression.observations, events=self._outcomes(events))
        regression = replace(self.regression, observations=data).encoded(self.regression.encoding)
        found = estimate(regression, self.priors, self.settings)
        population = Population(0.0, data.subjects)
        self.fits[events] = RegressionParameters(regression, found, population, self.arms)
        return self.fits[events]
