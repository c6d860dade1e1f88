"""Several fits shown together: the outcomes of a trial or a review, or models side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from likelier.core.errors import LikelierError
from likelier.core.joint import UnknownParameterError
from likelier.core.spelling import spelled
from likelier.results.charts import Chart
from likelier.results.fit import Fit
from likelier.results.numbers import format_level
from likelier.results.overview import overview_forest
from likelier.results.result import DEFAULT_WIDTH, Result
from likelier.results.sections import Overview, Table
from likelier.results.text import fits_text


@dataclass(frozen=True)
class Failure:
    """Stands in for an outcome that could not be analysed, so that the others are delivered."""

    outcome: str | None
    error: LikelierError

    def to_dict(self) -> dict[str, Any]:
        return {"outcome": self.outcome, "error": spelled(self.error.message)}


class Fits(Result):
    """Fits and failures in order. Index it by position, by outcome or by model."""

    def __init__(self, items: Iterable[Fit | Failure]) -> None:
        self.items = tuple(items)
        self.fits = [item for item in self.items if isinstance(item, Fit)]
        self.failures = [item for item in self.items if isinstance(item, Failure)]
        self._by_outcome = any(item.outcome is not None for item in self.items)
        self._by_model = len({fit.model for fit in self.fits}) > 1

    def label(self, item: Fit | Failure) -> str:
        """What tells this item from the others."""
        outcome = item.outcome if self._by_outcome else None
        model = item.model if self._by_model and isinstance(item, Fit) else None
        return ", ".join(part for part in (outcome, model) if part) or "(unnamed)"

    @property
    def label_heading(self) -> str:
        if self._by_outcome and self._by_model:
            return "Outcome, model"
        return "Model" if self._by_model else "Outcome"

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Fit | Failure]:
        return iter(self.items)

    def __getitem__(self, key: int | str) -> Fit:
        """The fit; for an outcome that failed, its error is raised."""
        if isinstance(key, str):
            named = {self.label(item): item for item in self.items}
            if key not in named:
                raise UnknownParameterError.of(key, named)
            item = named[key]
        else:
            item = self.items[key]
        if isinstance(item, Failure):
            raise item.error
        return item

    def overview(self) -> Table:
        """A row for each fit."""
        level = format_level(self.fits[0].level) if self.fits else ""
        footnote = f"Posterior medians with equal-tailed {level} credible intervals."
        table = self._side_by_side([(fit, fit.describe().overview) for fit in self.fits])
        return replace(table, footnote=footnote)

    def section_overviews(self) -> list[Table]:
        """A table for each further question, with a row for each fit that answers it."""
        by_title: dict[str, list[tuple[Fit, Overview]]] = {}
        for fit in self.fits:
            for overview in (each for section in fit.sections for each in section.overviews):
                by_title.setdefault(overview.title, []).append((fit, overview))
        tables = []
        for title, rows in by_title.items():
            table = self._side_by_side([(fit, overview.cells) for fit, overview in rows])
            said = dict.fromkeys(note for _, overview in rows for note in overview.footnotes)
            tables.append(replace(table, title=title, footnote=" ".join(said)))
        return tables

    def _side_by_side(self, cells: Sequence[tuple[Fit, Mapping[str, str]]]) -> Table:
        columns = list(dict.fromkeys(column for _, row in cells for column in row))
        rows = [(self.label(fit), *(row.get(name, "") for name in columns)) for fit, row in cells]
        return Table((self.label_heading, *columns), rows)

    def charts(self) -> Sequence[Chart]:
        """One forest of the quantity that every fit leads with, or else of the odds ratio."""
        for name in (*(fit.lead for fit in self.fits[:1]), "odds_ratio"):
            if name and self.fits and all(name in fit for fit in self.fits):
                labels = [self.label(fit) for fit in self.fits]
                return [overview_forest(self.fits, labels, self.label_heading, name)]
        return []

    def entries(self) -> list[dict[str, Any]]:
        return [item.to_dict() for item in self.items]

    def to_dict(self) -> dict[str, Any]:
        """The whole JSON document."""
        return self.document()

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        return fits_text(self, width)
