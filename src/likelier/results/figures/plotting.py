"""Choosing one of a result's figures, and saving it."""

from collections.abc import Iterator
from pathlib import Path

from likelier.core.errors import OptionError
from likelier.results.charts import Chart
from likelier.results.figures.drawing import KINDS, compose, encode
from likelier.results.files import replacing
from likelier.results.fit import Fit
from likelier.results.fits import Fits
from likelier.results.result import FilePath, Result


def save(chart: Chart, path: FilePath) -> None:
    """Write an SVG, PDF or PNG file, as the name says."""
    if (kind := _kind(path)) not in KINDS:
        raise OptionError(f"--plot {path}: the name must end in .svg or .pdf or .png")
    with replacing(path) as scratch:
        scratch.write_bytes(encode(compose(chart), kind))


def choose(result: Result, name: str | None) -> Chart:
    """The main chart or the one named. Among several fits, "death/funnel" names one's own."""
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
    hint = f"; to save the main one, use plot(path={name!r})" if _kind(name or "") in KINDS else ""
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
