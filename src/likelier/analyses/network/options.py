"""What `network` can be asked."""

from typing import Annotated, Literal

from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.options import DirectionOptions, IntervalOptions, SeedOptions, WorkerOptions
from likelier.core.options import PROPORTION, Heading, Range, Saving, argument, option
from likelier.core.requests import Request
from likelier.core.values import LEVEL, ColumnName, Input, OutputFile, PriorText
from likelier.data.networks.options import NetworkTableOptions
from likelier.results.outputs import OutputOptions


def _save_contributions(result: object, request: "NetworkRequest") -> None:
    from likelier.analyses.network import csv_files

    csv_files.save(result, csv_files.contributions, request.save_contributions)


def _save_draws(result: object, request: "NetworkRequest") -> None:
    from likelier.analyses.network import csv_files

    csv_files.save(result, csv_files.draws, request.save_draws)


class NetworkOptions(DirectionOptions, IntervalOptions, SeedOptions):
    """The model, and the further analyses of it."""

    reference: Annotated[str | float | None, LEVEL._replace(metavar="TREATMENT")] = option(
        "The treatment that the others are reported against. It changes no comparison.",
        usual="placebo or the like, or else the most studied",
    )
    model: Literal["random", "common"] = option(
        "Whether the true effects vary between studies, or are the same in all.", "random"
    )
    measure: Literal["or", "md", "smd", "rom"] | None = option(
        "Scale on which the studies are combined. Counts: odds ratio. Means: their difference, "
        "standardised difference or ratio.",
        usual="or for counts, and md for means",
        metavar="MEASURE",
    )
    better: Literal["higher", "lower"] | None = ModelOptions.better
    baseline_risk: float | None = option(
        "Risk with the reference, at which to state absolute effects.",
        usual="the data's",
        within=PROPORTION,
    )
    inconsistency: bool = option(
        "Do the direct and the indirect evidence agree? For each comparison, and overall.", False
    )
    contributions: bool = option("How much each study contributes to each estimate.", False)
    contributions_by: ColumnName = option(
        "Add those up by a column of the studies, such as their risk of bias.",
        implies="contributions",
    )
    prior_effect: PriorText = option(
        "Prior on the effect of any treatment against any other: normal, and centred on 0.",
        usual="normal(0, 2.5)",
        heading=Heading.PRIORS,
    )
    prior_tau: PriorText = option(
        "Prior on the effects' sd across studies, or turner(OUTCOME, COMPARISON).",
        usual="halfnormal(0.5)",
        needs=("model=random",),
        heading=Heading.PRIORS,
    )
    prior_baseline: PriorText = option(
        "Normal prior on the mean of a study's arms' log odds.",
        usual="normal(0, 10)",
        heading=Heading.PRIORS,
    )
    prior_slope: PriorText = option(
        "Prior on each covariate's slope, per unit.",
        usual="normal(0, 2.5) per sd",
        needs=("covariates",),
        heading=Heading.PRIORS,
    )
    sensitivity: bool = option(
        "Repeat the analysis under other priors.", False, heading=Heading.PRIORS
    )
    draws: int | None = option(
        "Number of draws.",
        usual="enough to be worth 10,000 independent ones",
        within=Range(1_000, 250_000),
        heading=Heading.SAMPLING,
    )


class NetworkRequest(Request, NetworkOptions, OutputOptions, NetworkTableOptions, WorkerOptions):
    name = "network"
    examples = (
        "arms.csv --reference placebo --event-is bad --inconsistency",
        "arms.csv --figure network --plot network.svg",
        "arms.csv --event-is good --contributions-by rob --report review.docx",
    )

    data: Input = argument("The studies.", kw_only=False)
    save_contributions: OutputFile = option(
        "Save the percentage that each study contributes to each estimate, as .csv.",
        saving=Saving(_save_contributions, (".csv",)),
        heading=Heading.OUTPUT,
    )
    save_draws: OutputFile = option(
        "Save draws of all the effects together, as for an economic model.",
        metavar="FILE.csv",
        saving=Saving(_save_draws, (".csv",)),
        heading=Heading.OUTPUT,
    )
