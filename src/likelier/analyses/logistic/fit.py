"""A fitted logistic regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from likelier.analyses.logistic import charts
from likelier.analyses.logistic.baseline import without_gaps
from likelier.analyses.logistic.cautions import PULL, cautions
from likelier.analyses.logistic.checks import Calibration, check_calibration, leave_one_out
from likelier.analyses.logistic.crude import crude_odds_ratios
from likelier.analyses.logistic.description import describe, lead
from likelier.analyses.logistic.odds_ratios import OddsRatioCurve
from likelier.analyses.logistic.options import EstimationOptions, LogisticRequest
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.posterior_chart import posterior_charts
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.risk_ratio_results import risk_ratio_forest
from likelier.analyses.logistic.risks import require_risks, summarise_risks
from likelier.analyses.questions.prior_conflict import has_conflict
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.core.errors import DataError, OptionError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal, PointsMarginal
from likelier.data.options import TableOptions
from likelier.data.reading import Source, read_table
from likelier.inference.glm.draws import DesignRows
from likelier.inference.loo import Loo
from likelier.results.charts import Chart
from likelier.results.curves import chain_charts
from likelier.results.fit import Fit
from likelier.results.parameter import Parameter
from likelier.results.records import EvidenceBasis, fingerprint
from likelier.results.sections import Description

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticFit(Fit):
    """A Fit that can also predict, and check itself. It keeps the rows that it was fitted to."""

    reported: RegressionParameters
    model_priors: Priors
    settings: EstimationOptions
    wording: Wording
    alone: Sequence[RegressionParameters] = ()
    """A fit of each predictor alone, if crude odds ratios were asked for."""
    indicators: Sequence[str] = ()
    """The columns that mark where a baseline covariate was filled in."""

    @property
    def crude(self) -> dict[str, Parameter]:
        return crude_odds_ratios(self.alone)

    def predict(self, rows: "Source | None" = None, **options: Any) -> "pd.DataFrame":
        """Each row's risk: median, mean and interval. Without `rows`, those that were fitted.

        A row in a group that the fit has not seen, or with no group column, is in a new group.
        The `options` are those for reading a file.
        """
        import pandas as pd

        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(self.risks_of(rows, **options), index=index)

    def risks_of(self, rows: "Source | None", **options: Any) -> dict[str, Floats]:
        """`predict`, as plain arrays."""
        return summarise_risks(
            self.reported.estimate.sample, self._encoded(rows, **options), self.level
        )

    def risk(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Marginal:
        """The whole posterior of one subject's risk: `fit.risk(age=25, smoke=1)`."""
        row = {name: [value] for name, value in {**(values or {}), **named}.items()}
        logits = self.reported.estimate.sample.logits(self._encoded(row or {"": [0]}))
        return self.reported.marginal(expit(logits[0]), bounds=(0, 1))

    def loo(self) -> Loo:
        """Leave-one-out cross-validation; `a.loo().difference(b.loo())` compares two models."""
        found = self.reported.estimate.exact or self.reported.estimate
        return leave_one_out(self.reported.regression, found, self.model_priors, self.settings)

    def calibration(self) -> Calibration:
        """Observed against replicated events, in bands of predicted risk."""
        regression, sample = self.reported.regression, self.reported.estimate.sample
        return check_calibration(regression, sample, self.level, self.settings.rng("calibration"))

    def group_effects(self) -> "pd.DataFrame":
        """How far each group is from the average, in log odds."""
        import pandas as pd

        effects = self.reported.group_effects()
        if not effects:
            raise OptionError("This model has no group effects. Add some, as in + (1|study).")
        weights = self.reported.estimate.sample.weights
        rows = [
            Parameter(PointsMarginal(draws, weights), "").summary(self.level)
            for draws in effects.values()
        ]
        return pd.DataFrame(
            rows, pd.MultiIndex.from_tuples(effects, names=["by", "group", "effect"])
        )

    @cached_property
    def computation(self) -> dict[str, Any]:
        return self.reported.computation(self.level)

    def details(self) -> Mapping[str, Any]:
        curves = [self._curve_values(curve) for curve in self.reported.ratios.curves]
        return {"computation": self.computation} | ({"odds_ratio_curves": curves} if curves else {})

    def _curve_values(self, curve: OddsRatioCurve) -> dict[str, Any]:
        points = []
        for value, ratio in curve.points.items():
            lower, median, upper = self[ratio.name].estimate(self.level)
            points.append(
                {
                    "value": value,
                    "parameter": ratio.name,
                    "median": median,
                    "lower": lower,
                    "upper": upper,
                }
            )
        where = str(curve.profile) or None
        return {
            "predictor": curve.predictor,
            "reference": curve.reference,
            "where": where,
            "points": points,
        }

    def describe(self) -> Description:
        priors = self.model_priors
        weak = priors.slope.per_sd and not priors.named and not has_conflict(self.remarks)
        weak = weak and all(note.code != PULL for note in self.remarks)
        return describe(self.reported, self.wording, self.level, self.outcome, weak)

    def sketched_chart(self) -> Chart | None:
        if self.reported.risk_ratios:
            return risk_ratio_forest(self.reported, self.wording, self.level)
        listed = self.reported.ratios.listed
        return charts.forest(self.reported, self.alone, self.level) if listed else None

    def main_charts(self) -> Sequence[Chart]:
        return self._charts

    def charts(self) -> Sequence[Chart]:
        """A trial's report leaves out the risk against its covariates, but it can be drawn."""
        return [*super().charts(), *(self._risk_curves if self.reported.treatment else ())]

    @cached_property
    def _risk_curves(self) -> Sequence[Chart]:
        population = self.reported.population
        return charts.risk_curves(self.reported, population, self.level) if population else []

    @cached_property
    def _charts(self) -> list[Chart]:
        reported, population = self.reported, self.reported.population
        made: list[Chart] = list(filter(None, [self.sketched_chart()]))
        if len(reported.risk_ratios) == 1:  # the posterior says more than a forest of one line
            made = []
        made += posterior_charts(reported, self.wording)
        made += charts.odds_ratio_curves(reported, self.alone, self.level)
        if reported.treatment is None:
            made += self._risk_curves
        if not reported.regression.matched:
            by_outcome = population is None or population.shift != 0
            made.append(charts.calibration_chart(self.calibration(), self.level, by_outcome))
        if reported.estimate.sample.chains:
            draws = [self.joint.columns[name] for name in reported.sampled]
            details = reported.estimate.details
            first = details["adapt"] + details["burn_in"] + 1
            made += chain_charts(list(reported.sampled), draws, first)
        return made

    def make_joint(self) -> Joint:
        reported, sample = self.reported, self.reported.estimate.sample
        columns = dict(
            zip(reported.coefficients, map(reported.shaped, reported.values), strict=True)
        )
        with np.errstate(over="ignore"):
            for ratio in (*reported.ratios.all, *reported.log_risk_ratios):
                columns[ratio.name] = reported.shaped(np.exp(ratio.of(reported.values)))
        for name, parameter in (reported.spreads | reported.risks).items():
            columns[name] = reported.shaped(parameter.marginal.points()[0])
        for (by, group, effect), draws in reported.group_effects().items():
            columns[f"{effect}|{by}[{group}]"] = reported.shaped(draws)
        return Joint(columns, None if sample.chains else sample.weights)

    def _encoded(self, rows: "Source | None", **options: Any) -> DesignRows:
        regression = self.reported.regression
        population = require_risks(self.reported.population, "Prediction")
        table = (
            regression.observations.table
            if rows is None
            else read_table(rows, **TableOptions(**options).stated)
        )
        if not len(table):
            raise DataError(f"{table.source} has no rows to predict.")
        return regression.encoding.rows(without_gaps(table, self.indicators), population.shift)


def assemble(
    reported: RegressionParameters, priors: Priors, request: LogisticRequest
) -> LogisticFit:
    regression, estimate, arms = reported.regression, reported.estimate, reported.treatment
    data, evidence = regression.observations, estimate.evidence
    described = priors.describe(regression.fixed, bool(regression.memberships))
    totals = [
        data.cases.sum(),
        data.subjects.sum(),
        round(data.log_choices, 6),
        regression.matched_sets,
    ]
    vague = {"intercept": str(priors.intercept)} if regression.fixed.has_intercept else {}
    wording = Wording(event=data.event)
    if arms:
        wording = Wording(request.event_is, *arms.labels, data.event)
    return LogisticFit(
        analysis="logistic",
        model=_model(regression),
        method=estimate.method,
        parameters=reported.parameters,
        priors={} if estimate.method == "asymptotic" else described,
        data=_data(reported, request),
        event_is=request.event_is,
        level=request.level,
        lead=ratio.name if (ratio := lead(reported)) else next(iter(reported.risk_ratios), None),
        log_evidence=evidence.value if evidence else None,
        log_evidence_error=evidence.error if evidence else None,
        evidence_basis=EvidenceBasis(fingerprint(totals), vague),
        seed=request.seed,
        reported=reported,
        model_priors=priors,
        settings=request.part(EstimationOptions),
        wording=wording,
        remarks=[*cautions(reported, priors, request), *priors.notes],
    )


def _model(regression: Regression) -> str:
    if regression.matched:
        return "conditional"
    return "multilevel" if regression.memberships else "logistic"


def _data(reported: RegressionParameters, request: LogisticRequest) -> dict[str, Any]:
    regression, arms = reported.regression, reported.treatment
    data = regression.observations
    read: dict[str, Any] = {
        "source": data.table.source,
        "formula": regression.encoding.formula.text,
        "rows": len(data.table),
        "subjects": int(data.subjects.sum()),
        "events": int(data.cases.sum()),
        "event": data.event,
        "reference_levels": regression.references,
        "case_control": request.case_control or bool(regression.matched),
    }
    if reported.risk_ratios:
        read["measure"] = reported.measure.key
    if request.prevalence is not None:
        read["prevalence"] = request.prevalence
    if regression.matched:
        read["matched"] = {"column": regression.matched, "sets": regression.matched_sets}
    if regression.memberships:
        read["groups"] = {g.name: len(g.keys) for g in regression.encoding.groupings}
    if arms:
        read["arm"] = {"column": arms.column, "treatment": arms.treated, "control": arms.control}
    return read
