"""The result of the `random` and `common` models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from likelier.analyses.meta import effect_charts, effect_words
from likelier.analyses.meta.cautions import few_studies_notes, heterogeneity_notes
from likelier.analyses.meta.historical import VAGUE_WEIGHT, HistoricalPrior, historical_prior
from likelier.analyses.meta.measures import interval_of
from likelier.analyses.meta.review import Review
from likelier.analyses.meta.study_data import by_label, interval_values, study_values
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import OptionError
from likelier.core.joint import LATTICE_SIZE, Joint
from likelier.core.marginals import Marginal, Transformed
from likelier.core.notes import Note
from likelier.data.studies import SingleArms
from likelier.inference.hierarchical.points import even_points, mean_and_spread
from likelier.inference.hierarchical.posterior import Posterior
from likelier.inference.hierarchical.prediction import (
    new_study_marginal,
    study_estimates,
    study_marginals,
)
from likelier.results.charts import Chart, Interval
from likelier.results.fit import Fit
from likelier.results.sections import Description
from likelier.results.sketch import MOST_ROWS


@dataclass(kw_only=True, eq=False, repr=False)
class EffectFit(Fit):
    review: Review
    posterior: Posterior
    wording: Wording

    @property
    def has_spread(self) -> bool:
        return bool(self.posterior.spreads.any())

    @cached_property
    def studies(self) -> dict[str, Marginal]:
        """Each study's own true value, shrunk towards the others'; the common one without τ."""
        measure, labels = self.review.measure, self.review.labels
        if not self.has_spread:
            return dict.fromkeys(labels, self[measure.key])
        found = zip(labels, study_marginals(self.posterior), strict=True)
        return {label: measure.natural(linear) for label, linear in found if linear}

    @cached_property
    def study_intervals(self) -> dict[str, Interval]:
        """Their medians and intervals."""
        measure, labels = self.review.measure, self.review.labels
        if not self.has_spread:
            return dict.fromkeys(labels, interval_of(self[measure.key], self.level))
        with np.errstate(over="ignore"):
            values = measure.transform.forward(study_estimates(self.posterior, self.level))
        return by_label(labels, values)

    def historical_prior(self, vague_weight: float = VAGUE_WEIGHT) -> HistoricalPrior:
        """From single arms: the risk in a new study, as a prior for `compare`'s control arm."""
        if not (isinstance(self.review.data, SingleArms) and self.has_spread):
            raise OptionError("a historical prior comes from single arms, under --model random")
        return historical_prior(new_study_marginal(self.posterior), vague_weight)

    @property
    def notes(self) -> list[Note]:
        return [*super().notes, *self._later_notes]

    @cached_property
    def _later_notes(self) -> list[Note]:
        spread = heterogeneity_notes(self.review, self.parameters.get("tau"))
        return spread + few_studies_notes(self.review, self.posterior, self.level)

    def describe(self) -> Description:
        return effect_words.describe(self)

    def sketched_chart(self) -> Chart:
        return effect_charts.forest(self, with_studies=len(self.review.data) < MOST_ROWS - 1)

    def main_charts(self) -> Sequence[Chart]:
        return effect_charts.charts(self)

    def charts(self) -> Sequence[Chart]:
        """With subgroups, their forest is the main figure."""
        return sorted(super().charts(), key=lambda chart: chart.name != "subgroups")

    def details(self) -> Mapping[str, Any]:
        review, measure = self.review, self.review.measure
        rows = study_values(review.data)
        intervals = effect_charts.observed_intervals(review, self.level)
        for row, interval in zip(rows, intervals, strict=True):
            row["observed"] = interval_values(interval, "estimate")
            row[measure.key] = interval_values(self.study_intervals.get(row["study"]))
        return {"studies": rows}

    @np.errstate(over="ignore")
    def make_joint(self) -> Joint:
        measure = self.review.measure
        first, second, third = even_points(LATTICE_SIZE, 3)
        mean, tau = mean_and_spread(self.posterior, first, second)
        new = mean + tau * ndtri(third)
        columns = {measure.linear: mean, "tau": tau, "effect_new_study": new}
        columns[f"{measure.key}_new_study"] = measure.transform.forward(new)
        sources = {name: columns[name] for name in (measure.linear, "tau") if name in self}
        columns[measure.key] = measure.transform.forward(mean)
        # The rest are increasing functions of the mean or of τ.
        for name, parameter in self.parameters.items():
            for source, values in sources.items():
                if isinstance(m := parameter.marginal, Transformed) and m.base is self[source]:
                    columns[name] = m.function.forward(values)
        return Joint({name: columns[name] for name in columns if name in self}, sampled=False)
