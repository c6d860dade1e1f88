"""The `likelier` command: finds the subcommand, and turns errors into messages."""

import gc
import io
import sys
from importlib import import_module

import click

from likelier.core.errors import LikelierError
from likelier.core.version import __version__
from likelier.interfaces.cli.help import GroupedCommand

BAD_INPUT = 2

# Summaries live here so that `likelier --help` imports no analysis.
COMMANDS = {
    "compare": "Compare two arms of one trial.",
    "meta": "Combine several studies.",
    "logistic": "Fit a logistic regression from a formula.",
    "run": "Run a model written for JAGS.",
    "graph": "Ask about a model's graph.",
    "decide": "Turn a Bayes factor into a decision.",
    "plan": "Find a trial's power, assurance or sample size.",
    "analyses": "List the analyses in a RevMan or Cochrane export.",
    "examples": "Copy the example data into a folder.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return GroupedCommand.of(
            getattr(import_module(f"likelier.interfaces.cli.{cmd_name}"), cmd_name)
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except LikelierError as error:
            from likelier.results.terminal import printable  # late, so --help loads no NumPy

            message = "\n".join(map(printable, error.message.split("\n")))
            click.echo(f"Error: {message}", err=True)
            ctx.exit(BAD_INPUT)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="likelier")
def likelier() -> None:
    """Bayesian analysis of yes/no outcomes: how likely is it that the treatment works?"""


def main() -> None:
    # A pipe on Windows is otherwise Windows-1252, which has no τ.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        likelier(prog_name="likelier")
    finally:
        gc.freeze()  # or Python searches all of NumPy and SciPy for garbage on its way out
