"""`likelier graph`."""

from typing import Any

import click

import likelier as lk
from likelier.interfaces.cli.options import json_option, plot_option
from likelier.interfaces.cli.output import run
from likelier.interfaces.cli.table_options import file_options


@click.command()
@click.argument("source", metavar="MODEL_OR_EDGES")
@click.argument("more_given", nargs=-1, metavar="")
@click.option("--data", metavar="FILE", multiple=True, help="The model's data; may be repeated.")
@click.option("--parents", metavar="X", help="What X depends on directly.")
@click.option("--children", metavar="X", help="What depends directly on X.")
@click.option("--ancestors", metavar="X", help="Everything that X depends on.")
@click.option("--descendants", metavar="X", help="Everything that depends on X.")
@click.option("--non-descendants", metavar="X", help="Everything that does not depend on X.")
@click.option("--blanket", metavar="X", help="The Markov blanket of X.")
@click.option("--full-conditional", metavar="X", multiple=True, help="X given all other nodes.")
@click.option("--full-conditionals", is_flag=True, help="That of every unobserved variable.")
@click.option("--factorise", "--factorize", is_flag=True, help="The joint density as a product.")
@click.option("--local-markov", is_flag=True, help="What each node is independent of.")
@click.option("--independent", nargs=2, metavar="X Y", help="Whether X and Y are independent.")
@click.option("--given", metavar="Z", multiple=True, help="The nodes known, for --independent.")
@click.option("--dot", is_flag=True, help="Print the graph for Graphviz, with plates.")
@file_options
@json_option
@plot_option
def graph(source: str, more_given: tuple[str, ...], given: tuple[str, ...], **options: Any) -> None:
    """Ask about the graph of a JAGS model, or of a list of edges.

    X, Y and Z are nodes such as b, b[2] or b[1:3], or several with commas between them.

    \b
      likelier graph model.bug --data data.csv --blanket beta_0
      likelier graph "A->B; B->C" --independent A C --given B
    """
    if more_given and not given:
        raise click.UsageError(f"Got an extra argument ({more_given[0]}). Put edges in quotes.")
    run(lk.graph, source, given=given + more_given, **options)
