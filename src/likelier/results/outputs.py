"""The files that an analysis is asked to write: checked before it runs, and written one by one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from likelier.core.errors import LikelierError, LimitError, OptionError
from likelier.core.options import Heading, Options, OutputFile, Saving, either, option
from likelier.core.spelling import mention
from likelier.results import analysis_file
from likelier.results.files import check_writable

FIGURE_SUFFIXES = (".svg", ".pdf", ".png")
_TABLE_WRITERS = {
    ".docx": "to_word",
    ".xlsx": "to_excel",
    ".csv": "to_csv",
    ".md": "to_markdown",
    ".tex": "to_latex",
}


def _save_table(result: Any, request: Any) -> None:
    getattr(result, _TABLE_WRITERS[Path(request.table).suffix.lower()])(request.table)


def _save_plot(result: Any, request: Options) -> None:
    result.plot(request.stated.get("figure"), request.stated["plot"])


class SaveOptions(Options, heading=Heading.OUTPUT):
    save_analysis: OutputFile = option(
        "Save all that was asked, for `likelier batch` to run again.",
        metavar="FILE.toml",
        saving=Saving(
            lambda result, request: analysis_file.save(request),
            (".toml",),
            check=analysis_file.check_savable,
        ),
    )


class PlotOptions(SaveOptions, heading=Heading.OUTPUT):
    plot: OutputFile = option(
        "Save a figure as .svg, .pdf or .png.", saving=Saving(_save_plot, FIGURE_SUFFIXES)
    )


class DocumentOptions(Options, heading=Heading.OUTPUT):
    table: OutputFile = option(
        "Save the tables as .docx, .xlsx, .md or .tex, or every parameter as .csv.",
        saving=Saving(_save_table, tuple(_TABLE_WRITERS)),
    )
    report: OutputFile = option(
        "Save a report, with methods, tables and figures, as .docx or .html.",
        saving=Saving(
            lambda result, request: result.report(request.report), (".docx", ".html", ".htm")
        ),
    )


class OutputOptions(DocumentOptions, PlotOptions, heading=Heading.OUTPUT):
    figure: str | None = option(
        f"The figure for {mention('plot')}.", usual="the main one", metavar="NAME", needs=("plot",)
    )


def inputs_of(request: Options) -> list[object]:
    return [value for name, value in request.stated.items() if request.declared[name].is_input]


def check_outputs(
    request: Options, further_inputs: Iterable[object] = (), taken: dict[Path, str] | None = None
) -> None:
    """Refuse whatever could not be written, or would destroy an input or another output.

    `taken` gathers the files that other requests of the same run will write, and who writes each.
    """
    inputs, taken = [*further_inputs, *inputs_of(request)], {} if taken is None else taken
    for name, value in request.stated.items():
        if (saving := request.declared[name].saving) is None:
            continue
        asked = mention(name, value)
        if saving.suffixes and Path(value).suffix.lower() not in saving.suffixes:
            raise OptionError(f"{asked}: the name must end in {either(saving.suffixes)}.")
        for path in (check_writable(path, inputs) for path in saving.paths(value)):
            if path in taken:
                raise OptionError(
                    f"{taken[path]} and {asked} would write one file; give two names."
                )
            taken[path] = asked
        saving.check(request)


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
