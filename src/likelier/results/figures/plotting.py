"""Choosing one of a result's figures, and saving it."""

from collections.abc import Iterator
from pathlib import Path

from likelier.core.errors import OptionError
from likelier.results.charts import Chart
from likelier.results.figures.canvas import Figure
from likelier.results.figures.drawing import FILE_OPTIONS, draw, encode
from likelier.results.files import replacing
from likelier.results.fit import Fit
from likelier.results.fits import Fits
from likelier.results.result import FilePath, Result


def plot(result: Result, name: str | None = None, path: FilePath | None = None) -> Figure:
    """The main figure or the one named. Among several fits, "death/funnel" names one's own."""
    figure = draw(_choose(result, name))
    if path is not None:
        save(figure, path)
    return figure


def save(figure: Figure, path: FilePath) -> None:
    """Write an SVG, PDF or PNG file, as the name says."""
    if (kind := _kind(path)) not in FILE_OPTIONS:
        raise OptionError(f"--plot {path}: the name must end in .svg or .pdf or .png")
    with replacing(path) as scratch:
        scratch.write_bytes(encode(figure, kind))


def _choose(result: Result, name: str | None) -> Chart:
    if isinstance(result, Fits) and name and "/" in name:
        label, _, name = name.rpartition("/")
        result = result[label]
    names = []
    for chart in _charts(result):
        if name is None or chart.name == name:
            return chart
        names.append(chart.name)
    if isinstance(result, Fits) and result.fits:
        first = result.fits[0]
        names += [f"{result.label(first)}/{chart.name}" for chart in _charts(first)]
    if not names:
        raise OptionError("this result has no figure; leave out --plot")
    problem = (
        "there is no one figure of all these results"
        if name is None
        else f"there is no figure {name!r}"
    )
    is_file = _kind(name or "") in FILE_OPTIONS
    hint = f"; to save the main one, use plot(path={name!r})" if is_file else ""
    raise OptionError(f"{problem}; --figure takes {', '.join(names)}{hint}")


def _kind(path: FilePath) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def _charts(result: Result) -> Iterator[Chart]:
    """In order, so that a further section is not worked out for the sake of the main figure."""
    if isinstance(result, Fit):
        yield from result.main_charts()
        yield from (chart for section in result.sections for chart in section.charts)
    else:
        yield from result.charts()
