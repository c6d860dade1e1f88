"""What `logistic` can be asked."""

import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Union

from likelier.analyses.options import QuestionOptions, SamplingOptions
from likelier.core.options import Heading, Range, amended, argument, option
from likelier.core.requests import Request
from likelier.core.values import PRIOR, ColumnName, ColumnNames, Input, PriorText, Texts
from likelier.data.options import PatientOptions
from likelier.results.outputs import OutputOptions

if TYPE_CHECKING:
    import numpy as np

    from likelier.core.priors import Prior

_Prior = Union["Prior", str]


def _slope_priors(given: object) -> object:
    if isinstance(given, Mapping):
        return {name: PRIOR.read(prior) for name, prior in given.items()}
    return PRIOR.several().read(given)


SlopePriors = Annotated[
    _Prior | Sequence[_Prior] | Mapping[str, _Prior] | None,
    PRIOR._replace(read=_slope_priors, metavar="[NAME=]PRIOR", repeats=True),
]


class EstimationOptions(SamplingOptions):
    """How a regression is to be computed."""

    method: Literal["auto", "asymptotic", "laplace", "gibbs", "nuts"] = option(
        "auto draws from the posterior; asymptotic equals R's glm; laplace is the normal at the "
        "mode; gibbs and nuts run Markov chains.",
        "auto",
    )
    draws = amended(usual="as many as an error of 1% needs", within=Range(100, 5_000_000))
    chains = amended(default=4, within=Range(1, 64))
    burn_in = amended(within=Range(0, 10_000_000))

    @property
    def approximate(self) -> bool:
        return self.method in ("asymptotic", "laplace")

    @property
    def independent_draws(self) -> int | None:
        """Independent draws need no more than one chain."""
        return self.draws and self.draws * self.stated.get("chains", 1)

    def rng(self, purpose: str) -> "np.random.Generator":
        """A stream for each purpose, so that asking for one result never changes another."""
        import numpy as np

        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])


class LogisticRequest(Request, QuestionOptions, EstimationOptions, OutputOptions, PatientOptions):
    name = "logistic"
    examples = (
        '"low ~ age + smoke + C(race)" births.csv',
        '"died ~ drug + age + (1|site)" trial.csv --arm drug --control placebo --measure rr',
        '"prop(events, n) ~ dose" counts.csv',
    )

    formula: str = argument(
        "The outcome and its predictors, as in y ~ x.", kw_only=False, metavar="FORMULA"
    )
    data: Input = argument("A row for each subject, or for each group of them.", kw_only=False)
    weights: ColumnName = option("Column of how many times each row occurs.")
    matched: ColumnName = option("Column of matched sets, to condition on.")
    arm = amended(help="The treatment's column: gives averaged risks.", heading="")
    control = amended(
        help="The arm that is the control.", usual="0 or no", needs=("arm",), heading=""
    )
    treatment = amended(help="The arm that is the treatment.", needs=("arm",), heading="")
    measure: Literal["or", "rr"] = option(
        "The treatment's effect as an odds ratio or a risk ratio, which its prior is then on.",
        "or",
        needs=("arm",),
        excludes=("matched", "case_control", "method=gibbs"),
    )
    subgroup: ColumnNames = option(
        "The treatment's effect in each level of a column, or for a condition such as age >= 65, "
        "as observed and shrunken. Use commas for several.",
        needs=("arm",),
        excludes=("matched", "case_control", "method=asymptotic", "method=laplace"),
    )
    fill_baseline: bool = option(
        "In a randomised trial, keep the patients who lack a baseline covariate.",
        False,
        needs=("arm",),
        excludes=("matched", "case_control"),
    )
    crude: bool = option("Each level's subjects, with its crude and adjusted odds ratio.", False)
    interactions: bool = option(
        "Joint effects of predictors that interact, and the additive scale (RERI).",
        False,
        excludes=("measure=rr",),
    )
    c_statistic: bool = option("The c-statistic, and the ROC curve.", False)
    predict: Input = option("Give the risk of each row of another file.")
    calibration: bool = option("Check observed against predicted events.", False)
    loo: bool = option("Leave-one-out cross-validation.", False)
    versus: Texts = option(
        "Another model to compare by leave-one-out, on the same rows.",
        metavar="FORMULA",
    )
    prior_slope: SlopePriors = option(
        "Normal, t or flat prior on all slopes or on one, per unit of the data.",
        usual="normal(0, 2.5) per sd",
        heading=Heading.PRIORS,
    )
    prior_intercept: PriorText = option(
        "Prior on the log odds with the predictors at their means.",
        "normal(0, 10)",
        heading=Heading.PRIORS,
    )
    prior_group: PriorText = option(
        "Prior on each sd between groups.", "halfnormal(1)", heading=Heading.PRIORS
    )
    prior_subgroup: PriorText = option(
        "Prior on the sd of the treatment's log ratio between the levels of a subgroup.",
        "halfnormal(0.5)",
        needs=("subgroup",),
        heading=Heading.PRIORS,
    )
    prevalence = amended(excludes=("matched",))
