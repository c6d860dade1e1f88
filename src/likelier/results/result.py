"""What any result can do: print itself, give its JSON, and draw a figure."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from likelier.core.errors import LikelierError, OptionError
from likelier.core.options import Options
from likelier.core.requests import Request
from likelier.core.spelling import mention
from likelier.core.values import FilePath
from likelier.core.version import __version__
from likelier.results.charts import Chart
from likelier.results.outputs import FIGURE_SUFFIXES, figure_call
from likelier.results.terminal import encodable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from likelier.results.adjustments import Adjuster
    from likelier.results.report.contents import Page

DEFAULT_WIDTH = 100
_TOKENS_IN_PIECE = 20_000


class Result(ABC):
    request: Request | None = None  # what was asked, with every default in reach
    command: str = ""  # the command line or Python call that reruns it

    @abstractmethod
    def entries(self) -> list[dict[str, Any]]:
        """The `results` of the JSON document."""

    @abstractmethod
    def charts(self) -> Iterable[Chart]:
        """Every figure on offer, the main one first."""

    @abstractmethod
    def text(self, width: int = DEFAULT_WIDTH) -> str:
        """What the command line prints."""

    def __str__(self) -> str:
        """The text, in the characters that `print` can write just now."""
        return encodable(self.text(), getattr(sys.stdout, "encoding", None) or "utf-8")

    __repr__ = __str__

    def _unmade_entries(self) -> Sequence[Any]:
        """The `entries`, of which any may be left as something that has a `to_dict`."""
        return self.entries()

    def beside_entries(self) -> dict[str, Any]:
        """Further keys of the JSON document."""
        return {}

    def document(self) -> dict[str, Any]:
        return self._document_of(self.entries())

    def _document_of(self, entries: Sequence[Any]) -> dict[str, Any]:
        return {"likelier": __version__, "results": entries, **self.beside_entries()}

    def json_pieces(self) -> Iterator[str]:
        """The JSON in turn, so that thousands of entries are never all in memory."""
        encoder = json.JSONEncoder(indent=2, allow_nan=False, default=methodcaller("to_dict"))
        tokens = encoder.iterencode(self._document_of(self._unmade_entries()))
        while piece := "".join(islice(tokens, _TOKENS_IN_PIECE)):
            yield piece

    def to_json(self) -> str:
        """What the command line prints as JSON."""
        return "".join(self.json_pieces())

    def plot(
        self, name: str | None = None, path: FilePath | None = None, **options: Any
    ) -> "Figure":
        """The main figure, or the one named, saved as SVG, PDF, PNG, TIFF or EPS if given a path.

        `options` are the analysis's own for figures, such as `width=84`. Of a forest that is saved
        in several pages, the first is returned.
        """
        return self.plot_for(figure_call(options, plot=path or "", figure=name))

    def plot_for(self, request: Options) -> "Figure":
        """The figure that a request asks for."""
        return plot_chart(self.chart_named(request.stated.get("figure")), request, self.names())

    def page_for(self, request: Options) -> tuple["Page", "Adjuster"]:
        """Its `page` with the figures as asked, and the record of the options that they used."""
        from likelier.results.adjustments import Adjuster

        asked, adjuster = request.stated, Adjuster(request, self.names())
        if "plot" in asked and adjuster.options.stated:
            with suppress(LikelierError):  # which saving the figure reports
                adjuster.figure(self.chart_named(asked.get("figure")))
        return adjuster.page(self.page()), adjuster

    def names(self) -> list[str]:
        """The user's own names of outcomes and studies, within which no word is renamed."""
        return []

    def page(self) -> "Page":
        """What a report holds of it."""
        from likelier.results.report.contents import Article, Page, Part

        return Page(Article(title="", parts=[Part("", [self.text() + "\n", *self.charts()])]))

    def _charts_in_turn(self) -> Iterable[Chart]:
        return self.charts()

    def _chart_names(self) -> list[str]:
        return [chart.name for chart in self.charts()]

    def chart_named(self, name: str | None) -> Chart:
        """The figure of this name, or else the main one."""
        for chart in self._charts_in_turn():
            if name in (None, chart.name):
                return chart
        if not (names := self._chart_names()):
            raise OptionError(f"this result has no figure; leave out {mention('plot')}")
        problem = f"no figure {name!r}" if name else "no one figure of all these results"
        is_file = Path(name or "").suffix.lower() in FIGURE_SUFFIXES
        hint = f"; to save the main one, use plot(path={name!r})" if is_file else ""
        raise OptionError(
            f"there is {problem}; {mention('figure')} takes {', '.join(names)}{hint}",
            candidates=names,
        )


def plot_chart(chart: Chart, request: Options, names: Iterable[str] = ()) -> "Figure":
    """The chart as the request asks for it, and saved unless its `plot` is empty."""
    from likelier.results.adjustments import Adjuster
    from likelier.results.figures import draw, save  # matplotlib is slow to import

    adjuster, path = Adjuster(request, names), request.stated["plot"]
    chart = adjuster.figure(chart)
    if not request.has("report"):  # whose figures may have a use for the other options
        Adjuster.refuse_idle([adjuster])
    return save(chart, path) if path else draw(chart)
