"""`likelier examples`."""

import click

import likelier as lk


@click.command()
@click.argument("folder", default="examples")
def examples(folder: str) -> None:
    """Copy the manual's example data into a new folder, by default `examples`."""
    click.echo(f"Wrote the examples to {lk.examples(folder)}; its README.md says what each holds.")
