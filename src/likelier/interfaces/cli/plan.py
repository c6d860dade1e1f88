"""`likelier plan`."""

from typing import Any

import click

import likelier as lk
from likelier.interfaces.cli.options import event_is_option, output_options, prior_option
from likelier.interfaces.cli.output import run


@click.command()
@click.argument("so_far", nargs=-1, metavar="[TREATMENT CONTROL]")
@click.option("--patients", type=int, metavar="N", help="Patients in both arms together.")
@click.option("--power", type=float, metavar="P", help="Or find the size that gives this power.")
@click.option("--assurance", type=float, metavar="P", help="Or the size with this assurance.")
@click.option("--allocation", metavar="T:C", help="Treatment to control.  [default: 1:1]")
@click.option("--risk-treatment", metavar="RISK,..", help="True risk; any more join the table.")
@click.option("--risk-control", metavar="RISK,..", help="The same for control.")
@prior_option("--design-treatment", "For assurance: a beta prior on the true treatment risk.")
@prior_option("--design-control", "The same for control.")
@prior_option("--design-effect", "Or a prior on the true log odds ratio.")
@event_is_option
@click.option(
    "--threshold",
    metavar="SCALE:X",
    help="A margin to pass, such as rr:0.9, benefit:rd:0.02 or, for non-inferiority, harm:rd:0.05.",
)
@click.option("--success", type=float, metavar="P", help="Probability to exceed.  [default: 0.975]")
@click.option("--alpha", type=float, metavar="P", help="Or find it, from a false-positive rate.")
@click.option("--looks", metavar="N|SHARE,..", help="Interim looks: how many, or 0.5,0.75.")
@click.option(
    "--interim-success",
    metavar="P,..",
    help="Probability to exceed at a look; 1 for never.  [default: as at the end]",
)
@click.option("--futility", metavar="P,..", help="Stop at a look if the probability is below this.")
@click.option(
    "--futility-predictive",
    metavar="P,..",
    help="Or if the predictive probability of final success is below this.",
)
@prior_option("--prior-risk", "The analysis's prior on each risk.  [default: beta(1, 1)]")
@prior_option("--prior-control", "Its prior on the control arm's risk alone.")
@output_options
def plan(so_far: tuple[str, ...], **options: Any) -> None:
    """Find a two-arm trial's power, false-positive rate, assurance or sample size, exactly.

    The trial succeeds when the probability that treatment is better exceeds --success. Give a
    running trial's events/total for treatment and control to find its chance of success.

    \b
      likelier plan --risk-control 0.3 --risk-treatment 0.2 --power 0.8
      likelier plan --risk-control 0.3 --risk-treatment 0.2 --patients 700 --looks 2
      likelier plan 31/150 42/150 --patients 600 --event-is bad
    """
    if len(so_far) > 2:
        raise click.UsageError("give two counts, such as 31/150 42/150, or none")
    run(lk.plan, *so_far, **options)
