"""A fitted logistic regression."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from scipy.special import expit

from likelier.analyses.logistic.answers.calibration import Calibration, check_calibration
from likelier.analyses.logistic.answers.loo import leave_one_out
from likelier.analyses.logistic.answers.risks import require_risks, summarise_risks
from likelier.analyses.logistic.display import charts
from likelier.analyses.logistic.display.description import describe
from likelier.analyses.logistic.parameters import Reported
from likelier.analyses.logistic.settings import Settings
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats
from likelier.core.errors import DataError, OptionError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal, PointsMarginal
from likelier.data.options import FileOptions
from likelier.data.reading import Source, read_table
from likelier.inference.loo import Loo
from likelier.results.charts import Chart
from likelier.results.curves import chain_charts
from likelier.results.fit import Fit
from likelier.results.parameter import Parameter
from likelier.results.sections import Description

if TYPE_CHECKING:
    import pandas as pd

    from likelier.analyses.logistic.model.encoding import DesignRows


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticFit(Fit):
    """A Fit that can also predict, and check itself. It keeps the rows that it was fitted to."""

    reported: Reported
    settings: Settings
    wording: Wording
    crude: dict[str, Parameter] = field(default_factory=dict)

    def predict(
        self, rows: "Source | None" = None, **options: Unpack[FileOptions]
    ) -> "pd.DataFrame":
        """Each row's risk: median, mean and interval. Without `rows`, those that were fitted.

        A row in a group that the fit has not seen, or with no group column, is in a new group.
        """
        import pandas as pd

        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(self.risks_of(rows, **options), index=index)

    def risks_of(self, rows: "Source | None", **options: Unpack[FileOptions]) -> dict[str, Floats]:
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
        estimate = self.reported.estimate
        return leave_one_out(self.reported.regression, (estimate.exact or estimate).sample)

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

    @property
    def sampled(self) -> dict[str, Parameter]:
        """The parameters by which the draws are judged."""
        spreads = {name: p for name, p in self.reported.spreads.items() if "_new[" not in name}
        return self.reported.coefficients | spreads

    @cached_property
    def convergence(self) -> tuple[float, float]:
        """The largest R-hat and the smallest effective sample size; stuck chains have the worst."""
        found = [parameter.marginal.diagnostics for parameter in self.sampled.values()]
        rhat = max(each["rhat"] or math.inf for each in found)
        return rhat, min(each[kind] or 0.0 for each in found for kind in ("ess_bulk", "ess_tail"))

    @cached_property
    def distance_from_exact(self) -> tuple[str, float]:
        """For a normal approximation: the coefficient furthest out, and by how many exact sds."""
        assert self.reported.estimate.exact is not None
        exact = replace(self.reported, estimate=self.reported.estimate.exact).coefficients
        distances = {}
        for name, parameter in exact.items():
            truth = parameter.marginal
            # Read from quantiles, since long tails may leave no finite sd.
            sd = np.diff(truth.quantile([0.1587, 0.8413]))[0] / 2
            gaps = np.subtract(self[name].estimate(self.level), truth.estimate(self.level))
            distances[name] = float(np.abs(gaps).max() / sd)
        return max(distances.items(), key=lambda item: item[1])

    @property
    def computation(self) -> dict[str, Any]:
        estimate = self.reported.estimate
        values = dict(estimate.details)
        if estimate.evidence:
            values["evidence_by"] = estimate.evidence.method
        if estimate.normal is not None:
            values["distance_from_exact"] = self.distance_from_exact[1]
        if estimate.normal is not None and estimate.method == "asymptotic":
            values["log_likelihood"] = estimate.normal.value
            values["aic"] = 2 * (len(estimate.normal.mode) - estimate.normal.value)
        return values

    def details(self) -> Mapping[str, Any]:
        return {"computation": self.computation}

    def describe(self) -> Description:
        return describe(self)

    def sketched_chart(self) -> Chart | None:
        return (
            charts.forest(self.reported, self.crude, self.level) if self.reported.readable else None
        )

    def main_charts(self) -> Sequence[Chart]:
        return self._charts

    @cached_property
    def _charts(self) -> list[Chart]:
        reported, population = self.reported, self.reported.population
        made: list[Chart] = list(filter(None, [self.sketched_chart()]))
        if population is not None:
            made += charts.risk_curves(reported, population, self.level)
        if not reported.regression.matched:
            by_outcome = population is None or population.shift != 0
            made.append(charts.calibration_chart(self.calibration(), self.level, by_outcome))
        if reported.estimate.sample.chains:
            draws = [self.joint.columns[name] for name in self.sampled]
            details = reported.estimate.details
            first = details["adapt"] + details["burn_in"] + 1
            made += chain_charts(list(self.sampled), draws, first)
        return made

    def make_joint(self) -> Joint:
        reported, sample = self.reported, self.reported.estimate.sample
        columns = dict(
            zip(reported.coefficients, map(reported.shaped, reported.values), strict=True)
        )
        with np.errstate(over="ignore"):
            columns |= {name: np.exp(columns[p.label]) for name, p in reported.odds_ratios.items()}
        for name, parameter in (reported.spreads | reported.risks).items():
            columns[name] = reported.shaped(parameter.marginal.points()[0])
        for (by, group, effect), draws in reported.group_effects().items():
            columns[f"{effect}|{by}[{group}]"] = reported.shaped(draws)
        return Joint(columns, None if sample.chains else sample.weights)

    def _encoded(self, rows: "Source | None", **options: Unpack[FileOptions]) -> "DesignRows":
        regression = self.reported.regression
        population = require_risks(self.reported.population, "Prediction")
        table = regression.observations.table if rows is None else read_table(rows, **options)
        if not len(table):
            raise DataError(f"{table.source} has no rows to predict.")
        return regression.encoding.rows(table, population.shift)
