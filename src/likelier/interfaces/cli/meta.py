"""`likelier meta`."""

from typing import Any

import click

import likelier as lk
from likelier.interfaces.cli.options import output_options, prior_option, question_options
from likelier.interfaces.cli.output import run
from likelier.interfaces.cli.table_options import study_options
from likelier.interfaces.cli.worker_options import worker_options


@click.command()
@click.argument("data", metavar="FILE")
@click.option(
    "--model",
    type=click.Choice(["random", "common", "pooled", "hierarchical"]),
    help="random and common compare the arms within each study; pooled and hierarchical, "
    "across studies.  [default: random]",
)
@click.option("--all-models", is_flag=True, help="Set the models side by side.")
@click.option(
    "--measure",
    type=click.Choice(["or", "rr", "rd"]),
    help="Scale on which studies are combined; rr and rd are approximate.  [default: or]",
)
@click.option(
    "--baseline-risk",
    type=float,
    help="Control risk at which to state the risk ratio and difference.  [default: the data's]",
)
@prior_option("--prior-effect", "Prior on the mean log odds ratio.  [default: normal(0, 2.5)]")
@prior_option(
    "--prior-tau",
    "Prior on its sd across studies, or turner(OUTCOME, COMPARISON).  [default: halfnormal(0.5)]",
)
@prior_option("--prior-baseline", "Prior on each study's mean log odds.  [default: normal(0, 10)]")
@prior_option(
    "--prior-risk", "Prior on a risk: pooled, hierarchical, single arms.  [default: beta(1, 1)]"
)
@prior_option("--prior-control", "The same for the control arm alone.")
@prior_option(
    "--prior-sigma", "hierarchical: prior on the sd of risks.  [default: halfnormal(0.1)]"
)
@click.option("--sigma", type=float, help="hierarchical: fix that sd.")
@prior_option(
    "--prior-slope", "Prior on each covariate's slope, per unit.  [default: normal(0, 2.5) per sd]"
)
@click.option("--small-studies", is_flag=True, help="Does the effect change with study size?")
@click.option("--leave-one-out", is_flag=True, help="Repeat without each study in turn.")
@click.option("--cumulative", is_flag=True, help="Add the studies one at a time, as listed.")
@click.option("--cumulative-by", metavar="COLUMN", help="The same, in the order of this column.")
@click.option(
    "--vague-weight",
    type=float,
    help="Single arms: the uniform share of the prior for a new trial.  [default: 0.2]",
)
@question_options
@output_options
@study_options
@worker_options
def meta(data: str, **options: Any) -> None:
    """Combine several studies, by numerical integration.

    FILE has counts in two arms, single arms, estimates with standard errors or intervals, or a
    row per patient; or is an export from RevMan or the Cochrane Library.

    \b
      likelier meta trials.csv --event-is bad --plot forest.svg
      likelier meta trials.csv --all-models
      likelier meta trials.csv --subgroup dose --covariates year --leave-one-out
    """
    run(lk.meta, data, **options)
