"""What a result says, as plain text and tables. Each renderer escapes it in its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from likelier.results.charts import Chart


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `labels` columns hold words, and the rest numbers.

    One that `continues` the table before it shares that table's number.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    labels: int = 1
    footnote: str = ""
    continues: bool = False

    def footnoted(self, *sentences: str) -> "Table":
        """With these before any footnote that it has."""
        return replace(self, footnote=" ".join(filter(None, [*sentences, self.footnote])))


@dataclass(frozen=True)
class Overview:
    """One fit's cells, by column heading, in the table of several fits that has this title.

    `footnotes` are about this fit, and the `glossary` about the table. The first `labels` cells
    hold words.
    """

    title: str
    cells: Mapping[str, str]
    footnotes: Sequence[str] = ()
    glossary: Sequence[str] = ()
    labels: int = 0


@dataclass(frozen=True, kw_only=True)
class Section:
    """A further answer, such as a test or a sensitivity table.

    `content` is paragraphs and tables in reading order, `values` is merged into the fit's JSON,
    and `methods` joins its methods paragraph. When several fits are printed together, a section
    gives way to its `overviews`; one without any is printed only if it was `asked` for. One
    `about_patients` never enters a report.
    """

    title: str
    content: Sequence[str | Table] = ()
    charts: Sequence[Chart] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    methods: str = ""
    overviews: Sequence[Overview] = ()
    asked: bool = True
    about_patients: bool = False


@dataclass(frozen=True, kw_only=True)
class Description:
    """A fit in words, in reading order.

    `source` says which file and columns were read, which a paper leaves out of its results.
    `read` says what the data were, `answer` is the sentence that answers the question, `tables`
    hold the estimates, and `accuracy` says how they were computed and how well. `methods` is a
    paragraph for a paper: the model and its parameterisation, and why these priors; the priors
    themselves, the accuracy, the version and the seed are added to it. `overview` is this fit's
    row, by column heading, in a table of several fits.
    """

    title: str
    answer: str = ""
    source: Sequence[str] = ()
    read: Sequence[str] = ()
    tables: Sequence[Table] = ()
    accuracy: str = ""
    methods: str = ""
    overview: Mapping[str, str] = field(default_factory=dict)
