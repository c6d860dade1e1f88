"""The ways in which any result, of one fit or of several, can be shown and saved."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from likelier.core.spelling import spelled
from likelier.core.version import __version__
from likelier.results.charts import Chart

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from likelier.core.requests import Request

FilePath = str | PathLike[str]
DEFAULT_WIDTH = 100


class Result(ABC):
    """Each renderer is imported when first used, since most are slow to import."""

    request: "Request | None" = None  # what was asked, with every default in reach
    command: str = ""  # the command line or Python call that reruns it

    @abstractmethod
    def entries(self) -> list[dict[str, Any]]:
        """The `results` of the JSON document."""

    @abstractmethod
    def charts(self) -> Sequence[Chart]:
        """Every figure on offer, the main one first."""

    @abstractmethod
    def text(self, width: int = DEFAULT_WIDTH) -> str:
        """What the command line prints."""

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text()

    def document(self) -> dict[str, Any]:
        return {"likelier": __version__, "results": self.entries()}

    def to_json(self) -> str:
        """What `--json` prints."""
        return json.dumps(self.document(), indent=2, allow_nan=False)

    def summary(self) -> "pd.DataFrame":
        """A row for each parameter."""
        from likelier.results.exports import to_frame

        return to_frame(self)

    def to_csv(self, path: FilePath | None = None) -> str:
        """The summary as CSV, saved too if a path is given."""
        return self._export("csv", path)

    def to_markdown(self, path: FilePath | None = None) -> str:
        """The main tables as Markdown, saved too if a path is given."""
        return self._export("markdown", path)

    def to_latex(self, path: FilePath | None = None) -> str:
        """The main tables as LaTeX, saved too if a path is given."""
        return self._export("latex", path)

    def plot(self, name: str | None = None, path: FilePath | None = None) -> "Figure":
        """The main figure, or the one named, saved as SVG, PDF or PNG if a path is given."""
        from likelier.results.figures import plot

        return plot(self, name, path)

    def report(self, path: FilePath | None = None) -> str:
        """A self-contained HTML report, saved too if a path is given."""
        from likelier.results.report import report

        return report(self, path)

    def _export(self, kind: str, path: FilePath | None) -> str:
        from likelier.results.exports import export

        return export(self, kind, path)

    def _repr_html_(self) -> str:
        from likelier.results.report import fragment

        return fragment(self)


def jsonable(value: Any) -> Any:
    """The same data in JSON's own types, with null for what is not finite."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str):
        return spelled(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return str(value)
