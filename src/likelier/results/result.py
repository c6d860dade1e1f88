"""What any result can do: print itself, give its JSON, and draw a figure."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from likelier.core.errors import OptionError
from likelier.core.options import FilePath as FilePath
from likelier.core.requests import Request
from likelier.core.spelling import mention
from likelier.core.version import __version__
from likelier.results.charts import Chart
from likelier.results.outputs import FIGURE_SUFFIXES
from likelier.results.records import jsonable as jsonable
from likelier.results.report.contents import Article, Page, Part
from likelier.results.terminal import encodable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_WIDTH = 100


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

    def document(self) -> dict[str, Any]:
        return {"likelier": __version__, "results": self.entries()}

    def to_json(self) -> str:
        """What the command line prints as JSON."""
        return json.dumps(self.document(), indent=2, allow_nan=False)

    def plot(self, name: str | None = None, path: FilePath | None = None) -> "Figure":
        """The main figure, or the one named, saved as SVG, PDF or PNG if a path is given."""
        chart = self._chart_named(name)
        from likelier.results.figures import draw, save  # matplotlib is slow to import

        figure = draw(chart)
        if path is not None:
            save(figure, path)
        return figure

    def page(self) -> Page:
        """What a report holds of it."""
        return Page(Article(title="", parts=[Part("", [self.text() + "\n", *self.charts()])]))

    def _charts_in_turn(self) -> Iterable[Chart]:
        return self.charts()

    def _chart_names(self) -> list[str]:
        return [chart.name for chart in self.charts()]

    def _chart_named(self, name: str | None) -> Chart:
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
