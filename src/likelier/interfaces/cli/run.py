"""`likelier run`."""

from typing import Any

import click

import likelier as lk
from likelier.interfaces.cli import output
from likelier.interfaces.cli.options import level_option, output_options, sampling_options
from likelier.interfaces.cli.table_options import file_options


@click.command()
@click.argument("model", metavar="MODEL")
@click.option(
    "--data",
    metavar="FILE",
    multiple=True,
    help="A table, JSON, an R dump or WinBUGS data. Repeat it to combine files.",
)
@click.option(
    "--inits", metavar="FILE", multiple=True, help="Initial values; repeat it for each chain."
)
@click.option(
    "--monitor",
    metavar="NODES",
    multiple=True,
    help="Nodes to report, such as OR,b[1:2],deviance.  [default: all unobserved ~ nodes]",
)
@click.option("--adapt", type=int, help="Iterations in which samplers are tuned.  [default: 1000]")
@click.option("--burn-in", type=int, help="Iterations discarded after that.  [default: 1000]")
@click.option("--thin", type=int, help="Iterations for each draw that is kept.  [default: 1]")
@sampling_options
@click.option(
    "--method",
    type=click.Choice(["auto", "gibbs", "nuts"]),
    help="gibbs updates node by node; nuts moves all continuous nodes at once.  [default: auto]",
)
@click.option("--samplers", is_flag=True, help="List how each node was updated.")
@click.option("--dic", is_flag=True, help="The deviance information criterion.")
@click.option("--evidence", is_flag=True, help="The log marginal likelihood, by bridge sampling.")
@click.option("--coda", metavar="STEM", help="Save the draws as STEMindex.txt, STEMchain1.txt...")
@click.option("--save-draws", metavar="FILE.csv", help="Save the draws, one in each row.")
@level_option
@click.option(
    "--threshold", metavar="NODE:X", multiple=True, help="Probability on each side, such as OR:2."
)
@click.option("--rope", metavar="NODE:LOW,HIGH", help="Probability within, such as OR:0.9,1.1.")
@output_options
@file_options
def run(model: str, **options: Any) -> None:
    """Run a model written for JAGS.

    \b
      likelier run model.bug --data data.csv --monitor OR,beta_1
      likelier run model.bug --data data.R --inits inits.R --burn-in 5000 --draws 10000
    """
    output.run(lk.run, model, **options)
