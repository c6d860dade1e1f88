"""`analyses`: what is in this review's file?"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from likelier.analyses.listing.options import ListingRequest
from likelier.analyses.running import analysis
from likelier.core.spelling import mention
from likelier.data.options import FileOptions
from likelier.data.reading import read_table
from likelier.data.reviews.analyses import ReviewAnalysis
from likelier.data.reviews.selection import analyses_in
from likelier.results import terminal
from likelier.results.charts import Chart
from likelier.results.report.contents import Article, Page, Part
from likelier.results.result import DEFAULT_WIDTH, Result
from likelier.results.sections import Table

_COLUMNS = ("Number", "Analysis", "Type", "Pooled", "Studies")
_HINT = (
    "`likelier meta FILE` runs every analysis as the review does. "
    f"For one analysis or subgroup, add {mention('analysis', 'NUMBER')}."
)


class ReviewListing(Result, list[ReviewAnalysis]):
    """A review's analyses, as a list that prints as a table for each comparison."""

    def entries(self) -> list[dict[str, Any]]:
        return [each.to_dict() for each in self]

    def charts(self) -> Sequence[Chart]:
        return ()

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        blocks = [terminal.table(table, width) for table in self._tables()]
        return "\n\n".join(map("\n".join, [*blocks, terminal.paragraph(_HINT, width)]))

    def page(self) -> Page:
        parts = [Part("", [*self._tables(), _HINT])]
        return Page(Article(title="The review’s analyses", parts=parts))

    def _tables(self) -> Iterator[Table]:
        for comparison, group in groupby(self, lambda each: each.comparison):
            rows = [row for each in group for row in _rows(each)]
            yield Table(_COLUMNS, rows, comparison, labels=4)

    def _repr_html_(self) -> Any:
        return None  # a notebook then shows the text


def _rows(whole: ReviewAnalysis) -> Iterator[list[str]]:
    pooling = whole.pooling if len(whole.rows) > 1 else ""
    yield [whole.number, whole.name, whole.kind, pooling, str(len(whole.rows))]
    for group in whole.subgroups:
        yield [group.number, group.subgroup, "subgroup", "", str(len(group.rows))]


@analysis(ListingRequest)
def list_analyses(request: ListingRequest) -> ReviewListing:
    """The analyses in a RevMan or Cochrane export, of every kind."""
    table = read_table(request.source, **request.part(FileOptions).stated)
    return ReviewListing(analyses_in(table))
