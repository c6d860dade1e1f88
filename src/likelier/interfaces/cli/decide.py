"""`likelier decide`."""

from typing import Any

import click

import likelier as lk
from likelier.interfaces.cli.options import decision_options, json_option
from likelier.interfaces.cli.output import run


@click.command()
@click.option("--bayes-factor", type=float, required=True, help="The Bayes factor, H1 over H0.")
@decision_options
@json_option
def decide(**options: Any) -> None:
    """Turn a Bayes factor from anywhere into probabilities and a decision.

    \b
      likelier decide --bayes-factor 2.9 --prior-odds 1 --loss 4,1
    """
    run(lk.decide, **options)
