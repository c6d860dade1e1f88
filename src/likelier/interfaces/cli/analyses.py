"""`likelier analyses`."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from likelier.core.version import __version__
from likelier.data.reviews.listing import Analysis
from likelier.data.reviews.selection import list_analyses
from likelier.interfaces.cli.options import json_option
from likelier.interfaces.cli.output import terminal_width
from likelier.interfaces.cli.table_options import file_options
from likelier.results import terminal
from likelier.results.sections import Table

_HINT = (
    "`likelier meta FILE` runs every dichotomous analysis. "
    "For one analysis or subgroup, add --analysis NUMBER."
)


@click.command()
@click.argument("file")
@file_options
@json_option
def analyses(file: str, **options: Any) -> None:
    """List the analyses in a RevMan 5 export or a Cochrane data package.

    \b
      likelier analyses review.zip
      likelier meta review.zip --analysis 1.2
    """
    as_json = options.pop("json")
    found = list_analyses(file, **options)
    if as_json:
        results = [analysis.to_dict() for analysis in found]
        click.echo(json.dumps({"likelier": __version__, "results": results}, indent=2))
        return
    for comparison, group in groupby(found, lambda analysis: analysis.comparison):
        rows = [row for analysis in group for row in _rows(analysis)]
        table = Table(["Number", "Analysis", "Type", "Studies"], rows, comparison, labels=3)
        click.echo("\n".join(terminal.table(table, terminal_width())) + "\n")
    click.echo("\n".join(terminal.paragraph(_HINT, terminal_width())))


def _rows(analysis: Analysis) -> Iterator[list[str]]:
    yield [analysis.number, analysis.name, analysis.kind, str(len(analysis.rows))]
    for group in analysis.subgroups:
        name = group.name.removeprefix(f"{analysis.name}: ")
        yield [group.number, name, "subgroup", str(len(group.rows))]
