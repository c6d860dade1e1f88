"""The files that an analysis is asked to write: checked before it runs, and written one by one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from likelier.core.errors import LikelierError, LimitError, OptionError
from likelier.core.options import INPUT, Heading, Options, OutputFile, Saving, either, option
from likelier.core.spelling import mention
from likelier.results.files import check_writable

FIGURE_SUFFIXES = (".svg", ".pdf", ".png")
_TABLE_WRITERS = {".csv": "to_csv", ".md": "to_markdown", ".tex": "to_latex"}


def _save_table(result: Any, request: Any) -> None:
    getattr(result, _TABLE_WRITERS[Path(request.table).suffix.lower()])(request.table)


def _save_plot(result: Any, request: Options) -> None:
    result.plot(request.stated.get("figure"), request.stated["plot"])


class PlotOptions(Options, heading=Heading.OUTPUT):
    plot: OutputFile = option(
        "Save a figure as .svg, .pdf or .png.", saving=Saving(_save_plot, FIGURE_SUFFIXES)
    )


class OutputOptions(PlotOptions, heading=Heading.OUTPUT):
    table: OutputFile = option(
        "Save the summary as .csv, .md or .tex.", saving=Saving(_save_table, tuple(_TABLE_WRITERS))
    )
    report: OutputFile = option(
        "Save a self-contained report.",
        metavar="FILE.html",
        saving=Saving(lambda result, request: result.report(request.report), (".html", ".htm")),
    )
    figure: str | None = option(
        f"The figure for {mention('plot')}.", usual="the main one", metavar="NAME", needs=("plot",)
    )


def check_outputs(request: Options, further_inputs: Iterable[object] = ()) -> None:
    """Refuse whatever could not be written, or would destroy an input or another output."""
    given = [(request.declared[name], value) for name, value in request.stated.items()]
    inputs = [*further_inputs, *(value for each, value in given if each.kind.name == INPUT.name)]
    writers: dict[Path, str] = {}
    for declared, value in given:
        if (saving := declared.saving) is None:
            continue
        asked = mention(declared.name, value)
        if saving.suffixes and Path(value).suffix.lower() not in saving.suffixes:
            raise OptionError(f"{asked}: the name must end in {either(saving.suffixes)}.")
        for path in saving.paths(value):
            if (first := writers.setdefault(check_writable(path, inputs), asked)) != asked:
                raise OptionError(f"{first} and {asked} would write one file; give two names.")


def write_outputs(request: Options, result: Any) -> None:
    """One that fails costs no other. The error then holds the result, so that it is not lost."""
    failures = []
    for name in request.stated:
        if saving := request.declared[name].saving:
            try:
                saving.write(result, request)
            except LikelierError as error:
                failures.append(error)
            except MemoryError:
                failures.append(LimitError(f"{mention(name)} needs more memory than there is."))
    if failures:
        first = failures[0]
        first.message = "\n".join(error.message for error in failures)
        first.result = result
        raise first
