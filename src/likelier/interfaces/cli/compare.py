"""`likelier compare`."""

from typing import Any

import click

import likelier as lk
from likelier.interfaces.cli.options import output_options, prior_option, question_options
from likelier.interfaces.cli.output import run
from likelier.interfaces.cli.table_options import count_options
from likelier.interfaces.cli.worker_options import worker_options


# Unknown options reach the arguments, so that -1/10 is reported as a bad count.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("data", nargs=-1, required=True, metavar="TREATMENT CONTROL | FILE")
@prior_option("--prior-risk", "Prior on each arm's risk.  [default: beta(1, 1)]")
@prior_option("--prior-control", "Prior on the control arm's risk alone.")
@prior_option("--prior-effect", "Prior on the log odds ratio, in place of priors on the risks.")
@prior_option(
    "--prior-baseline",
    "Prior on the mean log odds, for --prior-effect, --test and --sensitivity.  "
    "[default: normal(0, 10)]",
)
@question_options
@output_options
@count_options
@worker_options
def compare(data: tuple[str, ...], **options: Any) -> None:
    """Compare two arms of one trial, exactly.

    Give events/total for treatment and then control, or a file with a row per outcome or a row
    per patient.

    \b
      likelier compare 252/304 238/303 --event-is good
      likelier compare patients.csv --response died --arm group --control placebo
    """
    for argument in data:
        if argument.startswith("-") and argument[1:].lstrip("-")[:1].isalpha():
            flags = [flag for parameter in compare.params for flag in parameter.opts]
            raise click.NoSuchOption(argument.partition("=")[0], possibilities=flags)
    if len(data) > 2:
        raise click.UsageError("give two counts, such as 252/304 238/303, or one file")
    run(lk.compare, *data, **options)
