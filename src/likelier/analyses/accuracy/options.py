"""What `accuracy` can be asked."""

from likelier.analyses.options import IntervalOptions, SeedOptions, WorkerOptions
from likelier.core.options import PROPORTION, Heading, Range, argument, option
from likelier.core.requests import Request
from likelier.core.values import Input, Numbers, PriorText, Texts
from likelier.data.options import DiagnosticOptions
from likelier.results.figure_options import StudyRowOptions
from likelier.results.outputs import OutputOptions

# Each study that is left out costs a pass over the draws, and an influential one a fit.
MOST_LEFT_OUT = 1_000


class AccuracyOptions(SeedOptions):
    """All that is asked about each test."""

    prevalence: Numbers = option(
        "Share of those tested who have the condition, which gives predictive values and the "
        "results for 1,000 people. Use commas for several.",
        within=PROPORTION,
        metavar="P,..",
    )
    leave_one_out: bool = option("Repeat without each study in turn.", False)
    compare_tests: bool = option(
        "Give the differences between the tests in the file.", False, excludes=("pool_tests",)
    )
    reference: str | None = option(
        "The test or subgroup with which the others are compared.",
        usual="the first",
        metavar="NAME",
    )
    level: float = IntervalOptions.level
    threshold: Texts = option(
        "Probability of being better than a value, such as sensitivity:0.9, specificity:0.8, "
        "lr+:10, lr-:0.1 or dor:20. Several are also taken together.",
        metavar="SCALE:X",
        heading=Heading.QUESTIONS,
    )
    prior_sensitivity: PriorText = option(
        "Prior on the typical study's sensitivity: a beta, or a prior on its log odds.",
        usual="beta(1, 1)",
        heading=Heading.PRIORS,
    )
    prior_specificity: PriorText = option(
        "The same for specificity.", usual="beta(1, 1)", heading=Heading.PRIORS
    )
    prior_tau: PriorText = option(
        "Prior on the sd across studies of each of those log odds.",
        usual="halfnormal(1)",
        heading=Heading.PRIORS,
    )
    prior_correlation: float = option(
        "Shape of the LKJ prior on their correlation: 1 is uniform, and more favours 0.",
        2.0,
        usual="2",
        within=Range(1, 100),
        metavar="SHAPE",
        heading=Heading.PRIORS,
    )
    prior_slope: PriorText = option(
        "Prior on each covariate's slopes, per unit.",
        usual="normal(0, 2.5) per sd",
        needs=("covariates",),
        heading=Heading.PRIORS,
    )
    sensitivity: bool = option(
        "Repeat the analysis under other priors.", False, heading=Heading.PRIORS
    )
    draws: int | None = option(
        "Draws from the posterior.",
        usual="enough to be worth 10,000",
        within=Range(1_000, 2_000_000),
        heading=Heading.SAMPLING,
    )


class AccuracyRequest(
    Request, AccuracyOptions, StudyRowOptions, OutputOptions, DiagnosticOptions, WorkerOptions
):
    name = "accuracy"
    examples = (
        "studies.csv --prevalence 0.1 --report review.docx",
        "studies.csv --threshold sensitivity:0.9 --threshold specificity:0.8",
        "tests.csv --compare-tests --plot roc.svg",
        "45 10 5 90",
    )

    data: Input = argument(
        "The studies, or one study's counts in the order TP FP FN TN.",
        kw_only=False,
        default=None,
        metavar="FILE|TP FP FN TN",
        spare=True,
    )
