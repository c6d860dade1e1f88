"""`likelier logistic`."""

from typing import Any

import click

import likelier as lk
from likelier.analyses.logistic.settings import METHODS
from likelier.interfaces.cli.options import (
    output_options,
    prior_option,
    question_options,
    sampling_options,
)
from likelier.interfaces.cli.output import run
from likelier.interfaces.cli.table_options import event_option, file_options, missing_option


@click.command()
@click.argument("formula")
@click.argument("data", metavar="FILE")
@event_option
@click.option("--weights", metavar="COLUMN", help="Column of how many times each row occurs.")
@click.option("--matched", metavar="COLUMN", help="Column of matched sets, to condition on.")
@click.option("--arm", metavar="COLUMN", help="The treatment's column: gives averaged risks.")
@click.option("--control", metavar="LEVEL", help="Its control level, unless that is 0 or no.")
@click.option("--treatment", metavar="LEVEL", help="Its treated level, if there are several.")
@click.option("--crude", is_flag=True, help="Show each odds ratio unadjusted too.")
@click.option("--predict", metavar="FILE", help="Give the risk of each row of another file.")
@click.option("--calibration", is_flag=True, help="Check observed against predicted events.")
@click.option("--loo", is_flag=True, help="Leave-one-out cross-validation.")
@click.option(
    "--versus",
    metavar="FORMULA",
    multiple=True,
    help="Another model to compare by leave-one-out, on the same rows. Repeat it for several.",
)
@click.option(
    "--prior-slope",
    metavar="[NAME=]PRIOR",
    multiple=True,
    help="Normal, t or flat prior on all slopes or on one, per unit of the data.  "
    "[default: normal(0, 2.5) per sd]",
)
@prior_option("--prior-intercept", "With predictors at their means.  [default: normal(0, 10)]")
@prior_option("--prior-group", "Prior on each sd between groups.  [default: halfnormal(1)]")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="auto is exact; asymptotic equals R's glm; laplace is the normal at the mode.",
)
@click.option("--burn-in", type=int, help="Draws discarded from each chain after it has adapted.")
@sampling_options
@question_options
@output_options
@missing_option
@file_options
def logistic(formula: str, data: str, **options: Any) -> None:
    """Fit a logistic regression from a formula.

    \b
      likelier logistic "low ~ age + smoke + C(race)" births.csv
      likelier logistic "died ~ drug + age + (1|site)" trial.csv --arm drug --control placebo
      likelier logistic "prop(events, n) ~ dose" counts.csv

    In a formula, a*b adds an interaction, C(x, ref='A') makes a factor, ns(x, df=3) a spline,
    I(x^2) does arithmetic, and offset(x) adds a known term.
    """
    run(lk.logistic, formula, data, **options)
