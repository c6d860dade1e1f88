"""The result of the `pooled` and `hierarchical` models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from likelier.analyses.compare.fit import arms_panel, contrast_panel
from likelier.analyses.meta import effect_words
from likelier.analyses.meta.cautions import disagreement_notes
from likelier.analyses.meta.effect_charts import forest_of, study_row
from likelier.analyses.meta.frequentist import cells_of, observed
from likelier.analyses.meta.hierarchical import ARMS, difference
from likelier.analyses.meta.measures import ODDS_RATIO, RISK_DIFFERENCE, interval_of
from likelier.analyses.meta.options import Settings
from likelier.analyses.meta.review import review_of
from likelier.analyses.meta.study_data import (
    by_label,
    count_cells,
    count_headings,
    interval_values,
    study_values,
    what_was_read,
)
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.wording import Wording
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.data.studies import TwoArms
from likelier.inference.hierarchical.marginals import mean_marginal
from likelier.inference.hierarchical.posterior import Posterior, integrate
from likelier.inference.hierarchical.prediction import study_estimates, study_marginals
from likelier.results.charts import Axis, Chart, Densities, DensityPanel, Forest, ForestRow
from likelier.results.fit import Fit
from likelier.results.numbers import format_level
from likelier.results.parameter import estimates_table
from likelier.results.sections import Description, Table

_TITLES = {"pooled": "counts summed over studies", "hierarchical": "each arm hierarchical"}
_SUMMED = (
    "Each arm had one risk in all the studies, with a beta prior, so its posterior is that of the "
    "counts summed over studies. The arms were independent."
)
_SPREAD = (
    "The events in each arm of each study were binomial. Within an arm, the studies' risks were "
    "normal with location θ and standard deviation σ, truncated to lie between 0 and 1. The arms "
    "were independent, and the contrasts are those of their locations."
)
_LOCATION = (
    "The contrasts are of the locations θ. Study risks are normal round θ but cut off at 0 and 1, "
    "so θ can lie well away from the average study's risk."
)
_CONTRASTS = ("risk_treatment", "risk_control", "risk_difference", "risk_ratio", "odds_ratio")
_FURTHER = ("average_risk_{}", "risk_{}_new_study", "sigma_{}")


@dataclass(kw_only=True, eq=False, repr=False)
class ArmsFit(Fit):
    """`posteriors` holds each arm's, if its risk varies between studies.

    `stratified` is the odds ratio under the random-effects model, if that has been fitted too.
    """

    studies_read: TwoArms
    wording: Wording
    build_joint: Callable[[], Joint]
    posteriors: tuple[Posterior, ...] = ()
    stratified: Marginal | None = None

    @cached_property
    def studies(self) -> dict[str, dict[str, Marginal]]:
        """Each study's own risks, shrunk towards the others', and their difference."""
        labels = self.studies_read.labels
        if not self.posteriors:
            return {label: {name: self[name] for name in _CONTRASTS[:3]} for label in labels}
        arms = zip(labels, *map(study_marginals, self.posteriors), strict=True)
        return {
            label: dict(zip(_CONTRASTS, (first, second, difference(first, second)), strict=False))
            for label, first, second in arms
            if first and second
        }

    @property
    def notes(self) -> list[Note]:
        return [*self._disagreement, *super().notes]

    @cached_property
    def _disagreement(self) -> list[Note]:
        within = self.stratified
        if within is None:
            review = review_of(self.studies_read, Settings(), Questions())
            posterior = integrate(review.curves, review.prior_effect, review.prior_tau)
            within = ODDS_RATIO.natural(mean_marginal(posterior))
        return disagreement_notes(self["odds_ratio"], within, self.level)

    def make_joint(self) -> Joint:
        joint = self.build_joint()
        return replace(joint, columns={name: joint.columns[name] for name in self.parameters})

    def details(self) -> Mapping[str, Any]:
        return {"studies": self._study_values}

    @cached_property
    def _study_values(self) -> list[dict[str, Any]]:
        rows, labels = study_values(self.studies_read), self.studies_read.labels
        for arm, name in enumerate(_CONTRASTS[:2]):
            if self.posteriors:
                risks = by_label(labels, study_estimates(self.posteriors[arm], self.level))
            else:
                risks = dict.fromkeys(labels, interval_of(self[name], self.level))
            for row in rows:
                row[name] = interval_values(risks.get(row["study"]))
        return rows

    def describe(self) -> Description:
        main, level = self.parameters["risk_difference"], self.level
        name = "difference in location" if self.posteriors else "risk difference"
        verdict = self.wording.verdict(main.marginal, 0.0)
        shown = [self.parameters["odds_ratio"], RISK_DIFFERENCE.parameter(main.marginal)]
        return Description(
            title=effect_words.title(_TITLES[self.model or ""], self.outcome),
            read=what_was_read(self.studies_read, self.wording),
            answer=f"{verdict} {effect_words.size(main, name, level)}",
            tables=self._tables(),
            accuracy=effect_words.accuracy(self.numerical_error or 0.0),
            methods=_SPREAD if self.posteriors else _SUMMED,
            overview={"Studies": f"{len(self.studies_read):,}"}
            | effect_words.overview_cells(shown, level)
            | self.wording.overview(main.marginal, 0.0),
        )

    def _tables(self) -> list[Table]:
        first = estimates_table([self.parameters[name] for name in _CONTRASTS], self.level)
        if not self.posteriors:
            return [first]
        names = [name.format(arm) for name in _FURTHER for arm in (*ARMS, "difference")]
        second = estimates_table([self.parameters[n] for n in names if n in self], self.level)
        return [replace(first, footnote=_LOCATION), second]

    def sketched_chart(self) -> Chart:
        return self._densities([])

    def main_charts(self) -> Sequence[Chart]:
        arms = arms_panel(self, self.wording)
        if self.posteriors:
            arms = replace(arms, axis=Axis("Location θ of the studies' risks (%)", percent=True))
        return [self._forest(), self._densities([arms])]

    def _densities(self, before: list[DensityPanel]) -> Densities:
        return Densities(
            name="posterior",
            title=self.outcome or "Posterior distributions",
            caption="Posterior densities. The shaded area is the probability written on it.",
            panels=[*before, contrast_panel(self.parameters["risk_difference"], self.wording)],
        )

    def _forest(self) -> Forest:
        data, level, percent = self.studies_read, self.level, format_level(self.level)
        z, seen = -ndtri((1 - level) / 2), observed(cells_of(data), "rd")
        rows = []
        for row, (label, estimate, error) in enumerate(zip(data.labels, *seen, strict=True)):
            crude = RISK_DIFFERENCE.interval(estimate, z * error) if np.isfinite(estimate) else None
            risks = self.studies.get(label) if self.posteriors else None
            own = interval_of(risks["risk_difference"], level) if risks else None
            size = float(data.n_treatment[row] + data.n_control[row])
            rows.append(study_row(label, own, crude, count_cells(data, row), size))
        overall = interval_of(self["risk_difference"], level)
        totals = count_cells(data, slice(None))
        label = "Locations θ" if self.posteriors else "Summed counts"
        rows.append(ForestRow(label, overall, cells=totals, kind="summary"))
        if self.posteriors:
            average = interval_of(self["average_risk_difference"], level)
            new = interval_of(self["risk_difference_new_study"], level)
            rows += [ForestRow("Average risks", average, kind="summary")]
            rows += [ForestRow("New study", new, kind="prediction")]
        chart = forest_of(
            rows,
            RISK_DIFFERENCE,
            self.wording,
            level,
            name="forest",
            title=self.outcome or "Risk difference in each study, and overall",
            caption=f"A study's own estimate has a {percent} confidence interval; the rest are "
            "posterior medians with credible intervals. Arms are compared across studies.",
        )
        heading = (
            f"Shrunken\n({percent} CrI)" if self.posteriors else f"Estimate\n({percent} interval)"
        )
        return replace(chart, columns=count_headings(data), estimate_heading=heading)
