"""The result of `accuracy` for one test, and for several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from likelier.analyses.accuracy import comparisons, practice, refits
from likelier.analyses.accuracy.densities import heterogeneity_chart, posterior_chart
from likelier.analyses.accuracy.description import (
    accuracy_notes,
    across_tests,
    describe_accuracy,
    new_study_section,
    study_section,
)
from likelier.analyses.accuracy.forests import StudyPairs, forest_of_analyses
from likelier.analyses.accuracy.options import AccuracyOptions
from likelier.analyses.accuracy.posterior import Accuracy, AccuracyModel, Bivariate
from likelier.analyses.accuracy.regression import regression
from likelier.analyses.accuracy.roc import curve_section, roc_plane
from likelier.analyses.meta.synthesis import FurtherAnalysis
from likelier.core.joint import Joint
from likelier.core.values import items_of
from likelier.data.studies.diagnostic import DiagnosticStudies
from likelier.results.charts import Chart
from likelier.results.fit import Fit, Fits
from likelier.results.records import FitRecords
from likelier.results.sections import Description

# More series than there are colours could not be told apart.
MOST_IN_ONE_PLANE = 7


@dataclass(kw_only=True, eq=False, repr=False)
class AccuracyFit(Fit):
    posterior: Accuracy
    pairs: StudyPairs

    def describe(self) -> Description:
        return describe_accuracy(self.posterior, self.level)

    def main_charts(self) -> Sequence[Chart]:
        found, plane = self.posterior, roc_plane({"": self.posterior}, self.level)
        if isinstance(found, Bivariate):
            return [self.pairs.showing(), plane, heterogeneity_chart(found)]
        return [posterior_chart(found), plane]

    def sketched_chart(self) -> None:
        return None

    def overview_charts(self, fits: FitRecords[Any]) -> Sequence[Chart]:
        found = {fits.label(fit): fit.posterior for fit in fits.fits}
        rows = [refits.Summarised.of(name, each, self.level).row for name, each in found.items()]
        title, heading = "Sensitivity and specificity", fits.label_heading
        forest = forest_of_analyses(
            rows, self.level, "overview", f"{title} by {heading.lower()}", heading
        )
        forest = replace(forest, columns=["Studies"])
        return (
            [forest, roc_plane(found, self.level)] if len(found) <= MOST_IN_ONE_PLANE else [forest]
        )

    def make_joint(self) -> Joint:
        return self.posterior.joint()

    def details(self) -> Mapping[str, Any]:
        if not isinstance(self.posterior, Bivariate):
            return {}
        curve = curve_section(self.posterior, self.level)
        return {"computation": self.posterior.draws.details, **curve.values}

    def names(self) -> list[str]:
        return [*super().names(), *self.posterior.studies.labels]

    def include(self, further: FurtherAnalysis) -> None:
        if further.section:
            self.add(further.section)
        self.parameters |= further.parameters
        self.priors = {**self.priors, **further.priors}
        self.remarks += further.notes


class AccuracyFits(Fits):
    @property
    def label_heading(self) -> str:
        return "Test"

    def lead(self) -> str:
        """No test comes before the others."""
        found = {self.label(x): x.posterior for x in self.fits if isinstance(x, AccuracyFit)}
        return across_tests(found, self.fits[0].level) if len(found) > 1 else super().lead()


def fit_test(
    model: AccuracyModel, asked: AccuracyOptions, studies: DiagnosticStudies
) -> AccuracyFit:
    found, level = model.fit(studies), asked.level
    draws = found.draws if isinstance(found, Bivariate) else None
    groups = comparisons.fit_subgroups(found) if draws and studies.subgroups else {}
    totals = {cell: counts.sum() for cell, counts in studies.two_by_two.items()}
    fit = AccuracyFit(
        analysis="accuracy",
        model="bivariate" if draws else "one study",
        method=draws.method if draws else "exact",
        parameters=dict(found.parameters),
        priors=found.priors,
        data={"studies": len(studies), **totals, **studies.reading.to_dict()},
        outcome=studies.outcome,
        level=level,
        seed=model.seed if draws else None,
        remarks=accuracy_notes(found, asked),
        posterior=found,
        pairs=StudyPairs(found, level, groups),
    )
    if draws and studies.outcome:
        fit.add(new_study_section(found, level))
    if asked.prevalence:
        fit.include(practice.at_prevalences(found, items_of(asked.prevalence), level))
    if asked.threshold:
        fit.add(practice.threshold_section(found, practice.read_thresholds(asked.threshold)))
    if groups:
        section = comparisons.subgroup_section(groups, asked.reference, level)
        fit.include(FurtherAnalysis(section, notes=comparisons.subgroup_notes(found, groups)))
    if draws and studies.covariates:
        fit.include(regression(found, asked.prior_slope, level))
    if studies.subsets:
        fit.add(partial(refits.selections, found, level))
    if isinstance(found, Bivariate) and asked.leave_one_out:
        fit.add(refits.leave_one_out(found, level))
    fit.offer(partial(refits.prior_sensitivity, found, level), asked=asked.sensitivity)
    fit.add(partial(study_section, fit.pairs))
    if isinstance(found, Bivariate):
        fit.for_report.append(partial(curve_section, found, level))
    return fit
