"""The files that an analysis is asked to write: checked before it runs, and written one by one."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from likelier.core.errors import LikelierError, LimitError, OptionError
from likelier.core.options import Heading, Options, Saving, either, option
from likelier.core.spelling import mention
from likelier.core.values import FilePath, OutputFile, expanded
from likelier.results import analysis_file
from likelier.results.figure_options import (
    OF_DOTS,
    AxisOptions,
    FigureOptions,
    ForestOptions,
    StudyForestOptions,
    has_idle_dpi,
)
from likelier.results.files import check_writable

FIGURE_SUFFIXES = (".svg", ".pdf", ".png", ".tiff", ".tif", ".eps")
REPORT_SUFFIXES = (".docx", ".html", ".htm")
_LATER_PAGE = re.compile(r"(.*)-page([2-9]|[1-9]\d+)", re.S)
_TABLE_WRITERS = {
    ".docx": "to_word",
    ".xlsx": "to_excel",
    ".csv": "to_csv",
    ".md": "to_markdown",
    ".tex": "to_latex",
}


def _save_table(result: Any, request: Any) -> None:
    getattr(result, _TABLE_WRITERS[Path(request.table).suffix.lower()])(request.table)


class JointReport(str):
    """The name of a report that holds this analysis among others, and that it does not write."""

    __slots__ = ()


def page_path(path: FilePath, page: int) -> Path:
    """Where a format without pages puts each of them: forest.png, forest-page2.png and so on."""
    first = expanded(path)
    return first if page == 1 else first.with_stem(f"{first.stem}-page{page}")


def later_pages(path: FilePath) -> list[Path]:
    """Those that there are now, which saving the figure will replace or remove."""
    first = expanded(path)
    if first.suffix.lower() == ".pdf":
        return []
    found = ((each, _LATER_PAGE.fullmatch(each.stem)) for each in first.parent.glob("*-page*"))
    return sorted(each for each, page in found if page and each == page_path(first, int(page[2])))


def _check_figures(request: Options) -> None:
    """Refuse what is wrong with the figure options whatever the data may be."""
    asked = request.stated
    plot = Path(asked.get("plot", ""))
    if plot.suffix.lower() != ".pdf" and _LATER_PAGE.fullmatch(plot.stem):
        raise OptionError(
            f"{mention('plot', plot)}: such names are kept for the later pages of a long figure. "
            "Choose another."
        )
    if has_idle_dpi(request):
        raise OptionError(
            f"{mention('dpi')} is for {either(OF_DOTS)} files; the others are sharp at any size. "
            "Leave it out."
        )
    if "page_height" in asked and asked.get("plot") == "":
        raise OptionError(f"{mention('page_height')} is for a figure that is saved. Give a path.")
    if "font" in asked:
        from likelier.results.figures.lettering import find_family  # imports matplotlib

        find_family(asked["font"])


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


class PlotOptions(SaveOptions, FigureOptions, heading=Heading.OUTPUT):
    plot: OutputFile = option(
        "Save a figure as .svg, .pdf, .png, .tiff or .eps.",
        saving=Saving(
            lambda result, request: result.plot_for(request),
            FIGURE_SUFFIXES,
            lambda path: [path, *later_pages(path)],
            _check_figures,
        ),
    )


class DocumentOptions(Options, heading=Heading.OUTPUT):
    table: OutputFile = option(
        "Save the tables as .docx, .xlsx, .md or .tex, or every parameter as .csv.",
        saving=Saving(_save_table, tuple(_TABLE_WRITERS)),
    )
    report: OutputFile = option(
        "Save a report, with methods, tables and figures, as .docx or .html.",
        saving=Saving(
            lambda result, request: result.report_for(request),
            REPORT_SUFFIXES,
            check=_check_figures,
        ),
    )


class ReportOptions(AxisOptions, DocumentOptions, PlotOptions, heading=Heading.OUTPUT):
    figure: str | None = option(
        f"The figure for {mention('plot')}.", usual="the main one", metavar="NAME", needs=("plot",)
    )


class OutputOptions(ForestOptions, ReportOptions):
    """For an analysis that may draw a forest plot."""


class _FigureCall(StudyForestOptions):
    plot: str | None = option("The figure's file, or nothing.")
    report: str | None = option("The report's file, or nothing.")
    figure: str | None = option("The figure's name.")


def figure_call(keywords: Mapping[str, Any], **own: FilePath | None) -> Options:
    """The keywords of a result's `plot` or `report`, checked as those of an analysis are."""
    for name in keywords:
        StudyForestOptions.declaration(name)
    given: dict[str, Any] = {
        name: os.fspath(value) for name, value in own.items() if value is not None
    }
    request = _FigureCall(**keywords, **given)
    _check_figures(request)
    return request


def _savings(request: Options) -> Iterator[tuple[str, Any, Saving]]:
    for name, value in request.stated.items():
        if (saving := request.declared[name].saving) and not isinstance(value, JointReport):
            yield name, value, saving


def inputs_of(request: Options) -> list[object]:
    stated = request.stated.items()
    return [file for name, value in stated for file in request.declared[name].files(value)]


def check_suffix(name: str, path: FilePath, suffixes: Sequence[str]) -> None:
    if suffixes and Path(path).suffix.lower() not in suffixes:
        raise OptionError(f"{mention(name, path)}: the name must end in {either(suffixes)}.")


def check_outputs(
    request: Options, further_inputs: Iterable[object] = (), taken: dict[Path, str] | None = None
) -> None:
    """Refuse whatever could not be written, or would destroy an input or another output.

    `taken` gathers the files that other requests of the same run will write, and who writes each.
    """
    inputs, taken = [*further_inputs, *inputs_of(request)], {} if taken is None else taken
    for name, value, saving in _savings(request):
        asked = mention(name, value)
        check_suffix(name, value, saving.suffixes)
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
    for name, _, saving in _savings(request):
        try:
            saving.write(result, request)
        except LikelierError as error:
            failures.append(error)
        except MemoryError:
            failures.append(LimitError(f"{mention(name)} needs more memory than there is."))
    if failures:
        first = failures[0]
        first.message = "\n".join(dict.fromkeys(error.message for error in failures))
        first.result = result
        raise first
