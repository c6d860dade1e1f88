"""Options that say where many analyses run."""

import click

from likelier.interfaces.cli.options import together

worker_options = together(
    click.option(
        "--workers", type=int, metavar="N", help="Share the outcomes among N local processes."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Or send them to this Dask scheduler."),
)
