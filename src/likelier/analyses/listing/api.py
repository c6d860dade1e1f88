"""`analyses`: what is in this review's file?"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from likelier.analyses.listing.options import ListingRequest
from likelier.analyses.registry import analysis
from likelier.core.spelling import mention
from likelier.data.options import FileOptions
from likelier.data.reviews import selection
from likelier.results import terminal
from likelier.results.charts import Chart
from likelier.results.result import DEFAULT_WIDTH, Result
from likelier.results.sections import Table

_HINT = (
    "`likelier meta FILE` runs every dichotomous analysis. "
    f"For one analysis or subgroup, add {mention('analysis', 'NUMBER')}."
)


class Listing(Result, list[Any]):
    """The analyses, as a list that prints as a table for each comparison."""

    def entries(self) -> list[dict[str, Any]]:
        return [each.to_dict() for each in self]

    def charts(self) -> Sequence[Chart]:
        return ()

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        blocks = []
        for comparison, group in groupby(self, lambda each: each.comparison):
            rows = [row for each in group for row in _rows(each)]
            table = Table(["Number", "Analysis", "Type", "Studies"], rows, comparison, labels=3)
            blocks.append(terminal.table(table, width))
        return "\n\n".join(map("\n".join, [*blocks, terminal.paragraph(_HINT, width)]))

    def _repr_html_(self) -> Any:
        return None  # a notebook then shows the text


def _rows(analysis: Any) -> Iterator[list[str]]:
    yield [analysis.number, analysis.name, analysis.kind, str(len(analysis.rows))]
    for group in analysis.subgroups:
        name = group.name.removeprefix(f"{analysis.name}: ")
        yield [group.number, name, "subgroup", str(len(group.rows))]


@analysis(ListingRequest)
def list_analyses(request: ListingRequest) -> Listing:
    """The analyses in a RevMan or Cochrane export, of every kind."""
    return Listing(selection.list_analyses(request.source, **request.part(FileOptions).stated))
