"""`accuracy`: how often is a diagnostic test right?"""

from dataclasses import replace
from functools import partial

from likelier.analyses.accuracy.comparisons import (
    TESTS_COMPARED,
    comparison_section,
    reference_among,
)
from likelier.analyses.accuracy.fit import AccuracyFit, AccuracyFits, fit_test
from likelier.analyses.accuracy.options import AccuracyOptions, AccuracyRequest
from likelier.analyses.accuracy.posterior import AccuracyModel
from likelier.analyses.each import analyse_all
from likelier.analyses.running import analysis
from likelier.analyses.workers import Workers
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.layouts.diagnostic_rows import read_diagnostic
from likelier.data.options import DiagnosticOptions
from likelier.data.studies import Unreadable
from likelier.data.studies.diagnostic import DiagnosticStudies
from likelier.results.fit import Fit, Fits
from likelier.results.sections import Section

_OF_SEVERAL_STUDIES = ("leave_one_out", "prior_tau", "prior_correlation", "draws")


@analysis(AccuracyRequest)
def accuracy(request: AccuracyRequest) -> Fit | Fits:
    """Combine studies of a test's sensitivity and specificity, with the bivariate model.

    `data` is a path or a data frame with each study's true and false positives and negatives, or
    one study's (TP, FP, FN, TN). Several tests give `Fits`.
    """
    tests = read_diagnostic(request.data, request.part(DiagnosticOptions))
    readable = [each for each in tests if isinstance(each, DiagnosticStudies)]
    if isinstance(tests[0], Unreadable) and len(tests) == 1:
        raise tests[0].error
    compares = request.compare_tests or any(map(_traits_of_tests, readable))
    _refuse_idle(request, readable, compares)
    tests = [_without_traits_of_tests(x) if isinstance(x, DiagnosticStudies) else x for x in tests]
    asked = request.part(AccuracyOptions)
    if compares:
        names = [each.outcome or "" for each in readable]
        reference = reference_among(names, asked.reference)
        asked = asked.replace(reference=None)
    analyse = partial(fit_test, AccuracyModel.of(asked), asked)
    if len(tests) == 1:
        return analyse(readable[0])
    fits = AccuracyFits(analyse_all(analyse, tests, request.part(Workers)))
    if compares:
        _compare(fits, reference)
    else:
        message = f"Each test is analysed alone; {mention('compare_tests', True)} compares them."
        for fit in fits.fits:
            fit.remarks.append(Note("several-tests", message))
    return fits


def _traits_of_tests(studies: DiagnosticStudies) -> set[str]:
    """The subgroup and covariate that are the column of tests, and so ask to compare those."""
    columns = studies.reading.columns
    traits = {name: studies.further_columns.find(name).name for name in studies.covariates}
    traits[""] = columns.get("subgroup", "")
    return {name for name, column in traits.items() if column == columns.get("index_test")}


def _without_traits_of_tests(studies: DiagnosticStudies) -> DiagnosticStudies:
    idle = _traits_of_tests(studies)
    covariates = {name: x for name, x in studies.covariates.items() if name not in idle}
    return replace(
        studies, covariates=covariates, subgroups=None if "" in idle else studies.subgroups
    )


def _refuse_idle(request: AccuracyRequest, tests: list[DiagnosticStudies], compares: bool) -> None:
    if compares and len(tests) < 2:
        raise DataError(
            "There is only one test that can be analysed, so none to compare it with. If a column "
            f"holds the tests' names, give it as {mention('index_test')}."
        )
    if not compares and not any(each.subgroups for each in tests):
        request.refuse(
            ["reference"], f"needs {mention('subgroup')} or {mention('compare_tests', True)}."
        )
    if tests and all(len(each) == 1 for each in tests):
        traits = () if compares else ("subgroup", "covariates", "seed")
        request.refuse((*_OF_SEVERAL_STUDIES, *traits), "needs at least two studies of a test.")


def _compare(fits: Fits, reference: str) -> None:
    other = fits[reference]
    for fit in fits.fits:
        assert isinstance(fit, AccuracyFit) and isinstance(other, AccuracyFit)
        fit.seed = fit.posterior.model.seed  # even exact posteriors are paired at random
        if fit is other:
            fit.add(Section(title="", methods=TESTS_COMPARED, asked=False))
        else:
            fit.add(comparison_section(fit.posterior, other.posterior, fit.level))
