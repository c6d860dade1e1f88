"""Runs an analysis with the options that were given, and delivers its result."""

import shlex
import shutil
from collections.abc import Callable
from typing import Any

import click

from likelier.interfaces.cli.main import BAD_INPUT
from likelier.results.fits import Fits
from likelier.results.outputs import Outputs
from likelier.results.result import DEFAULT_WIDTH, Result


def terminal_width() -> int:
    return max(shutil.get_terminal_size((DEFAULT_WIDTH, 24)).columns, 40)


def run(analysis: Callable[..., Result], /, *arguments: Any, **options: Any) -> None:
    """Options left unset are not passed on, so each default is written once, in the library."""
    as_json = options.pop("json", False)
    outputs = Outputs.take(options, arguments)
    given = {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }
    result = analysis(*arguments, **given)

    context = click.get_current_context()
    result.command = shlex.join(["likelier", *context.meta["arguments"]])
    click.echo(result.to_json() if as_json else result.text(terminal_width()))
    outputs.write(result)
    if isinstance(result, Fits) and result.failures:
        click.echo(f"Error: {len(result.failures)} of {len(result)} analyses failed.", err=True)
        context.exit(BAD_INPUT)
