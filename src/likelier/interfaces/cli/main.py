"""The `likelier` command: finds the subcommand, prints its result, and turns errors into a line."""

import io
import os
import shutil
import sys
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import click

import likelier as lk
from likelier.analyses.registry import Analysis, analyses
from likelier.core.cores import OWNS_COMPUTER
from likelier.core.errors import LikelierError
from likelier.core.version import __version__
from likelier.interfaces.cli.startup import cached_dataclasses, defer_unused_scipy, few_collections

if TYPE_CHECKING:
    from likelier.core.requests import Request
    from likelier.results.result import Result

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
NARROWEST, USUAL_WIDTH = 40, 100


class Commands(click.Group):
    """A command for each analysis in the registry, made when it is wanted, and then the rest."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*analyses(), *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if analysis := analyses().get(cmd_name):
            from likelier.interfaces.cli.commands import RequestCommand

            return RequestCommand(analysis.request, analysis.help, partial(_run, analysis))
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        texts = {name: each.help for name, each in analyses().items()}
        texts |= {name: command.help or "" for name, command in self.commands.items()}
        with formatter.section("Commands"):
            formatter.write_dl([(name, text.split("\n")[0]) for name, text in texts.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except LikelierError as error:
            _fail(error.message, BAD_INPUT)
        except KeyboardInterrupt:
            _fail("interrupted.", INTERRUPTED)
        except MemoryError:
            _fail("this computer ran out of memory. Close other programs, or ask for less.", FAILED)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": USUAL_WIDTH},
)
@click.version_option(__version__, prog_name="likelier")
def likelier() -> None:
    """Bayesian analysis of yes/no outcomes: how likely is it that the treatment works?"""


@likelier.command()
@click.argument("folder", default="examples")
def examples(folder: str) -> None:
    """Copy the manual's example data into a new folder."""
    click.echo(f"Wrote the examples to {lk.examples(folder)}; its README.md says what each holds.")


@likelier.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def app(port: int, no_browser: bool) -> None:
    """Open likelier in your browser. No data leave this computer."""
    from likelier.interfaces.app.launch import serve

    serve(port, browser=not no_browser)


def _run(analysis: Analysis, request: "Request", as_json: bool) -> None:
    from likelier.interfaces.cli.commands import command_line

    def show(result: "Result") -> None:
        result.command = command_line(request)
        width = max(shutil.get_terminal_size((USUAL_WIDTH, 24)).columns, NARROWEST)
        for piece in result.json_pieces() if as_json else [result.text(width)]:
            click.echo(piece, nl=False)
        click.echo()

    defer_unused_scipy()
    result = analysis.run(request, show)
    if isinstance(result, lk.Fits) and result.failures:
        _fail(f"{len(result.failures)} of {len(result)} analyses failed.", BAD_INPUT)


def _fail(message: str, status: int) -> NoReturn:
    from likelier.results.terminal import printable

    click.echo("Error: " + "\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(status)


def main() -> None:
    OWNS_COMPUTER.set(True)
    # A pipe on Windows is otherwise Windows-1252, which has no τ.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        # On Windows click would take trials[1].csv for a pattern, and read trials1.csv.
        with few_collections(), cached_dataclasses():
            likelier(prog_name="likelier", windows_expand_args=False)
    except OSError as error:  # a full disk behind standard output, most likely
        with suppress(OSError):  # or Python would try to flush it again, and fail aloud
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _fail(f"{error.filename or 'cannot print the result'}: {error.strerror}", FAILED)
