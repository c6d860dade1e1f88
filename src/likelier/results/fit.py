"""A finished analysis, or several, with the ways to show and save them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from likelier.core.options import Options
from likelier.core.values import FilePath
from likelier.results import exports
from likelier.results.charts import Chart
from likelier.results.files import write_bytes, write_text
from likelier.results.outputs import REPORT_SUFFIXES, check_suffix, figure_call
from likelier.results.overview import overview_forest
from likelier.results.records import FitRecord, FitRecords, Recorded
from likelier.results.result import DEFAULT_WIDTH, Result
from likelier.results.sections import Table
from likelier.results.text import fit_text, fits_text

if TYPE_CHECKING:
    import pandas as pd

    from likelier.results.report.contents import Page


class Reportable(Result):
    """A result that has tables and a report. Each is saved too if a path is given."""

    @property
    def _record(self) -> Recorded:
        return cast(Recorded, self)

    def summary(self) -> "pd.DataFrame":
        """A row for each parameter."""
        return exports.to_frame(self._record)

    def to_csv(self, path: FilePath | None = None) -> str:
        """The summary as CSV."""
        text = exports.to_csv(self._record)
        # Without a byte-order mark, Excel reads a CSV file in the computer's old code page.
        return _saved(text, path, "utf-8" if text.isascii() else "utf-8-sig")

    def tables(self) -> list[Table]:
        """The tables as they are printed, each with a title."""
        return exports.main_tables(self._record)

    def to_markdown(self, path: FilePath | None = None) -> str:
        """The main tables as Markdown."""
        return _saved("\n".join(map(exports.markdown_table, self.tables())), path)

    def to_latex(self, path: FilePath | None = None) -> str:
        """The main tables as LaTeX."""
        return _saved("\n".join(map(exports.latex_table, self.tables())), path)

    # The libraries behind the rest are slow to import.

    def to_word(self, path: FilePath) -> None:
        """Save the main tables as a Word document."""
        from likelier.results.report.word import word_tables

        write_bytes(path, word_tables(self.tables()))

    def to_excel(self, path: FilePath) -> None:
        """Save the main tables, and every parameter unrounded, as an Excel workbook."""
        from likelier.results.workbook import workbook

        write_bytes(path, workbook(self.tables(), *exports.parameter_rows(self._record)))

    def page(self) -> "Page":
        from likelier.results.report.contents import full_contents

        return full_contents(self._record, self.command)

    def report(self, path: FilePath | None = None, **options: Any) -> str:
        """A self-contained HTML page. If `path` ends in .docx, a Word document is saved instead.

        `options` are the analysis's own for figures, such as `greyscale=True`.
        """
        if path:
            check_suffix("report", path, REPORT_SUFFIXES)
        return self.report_for(figure_call(options, report=path or ""))

    def report_for(self, request: Options) -> str:
        """The report that a request asks for."""
        (page, adjuster), path = self.page_for(request), request.stated["report"] or None
        adjuster.refuse_idle([adjuster])
        if path is not None and Path(path).suffix.lower() == ".docx":
            from likelier.results.report.word import word_report

            write_bytes(path, word_report(page))
            return ""
        from likelier.results.report.html import html_report

        return _saved(html_report(page), path)

    def _repr_html_(self) -> str:
        from likelier.results.report.contents import brief_contents
        from likelier.results.report.html import html_fragment

        return html_fragment(brief_contents(self._record))


def _saved(text: str, path: FilePath | None, encoding: str = "utf-8") -> str:
    if path is not None:
        write_text(path, text, encoding)
    return text


@dataclass(kw_only=True, eq=False, repr=False)
class Fit(FitRecord, Reportable):
    """A finished analysis. `fit[name]` is the posterior of a parameter."""

    def entries(self) -> list[dict[str, Any]]:
        return [self.to_dict()]

    def finish(self) -> None:
        """Work out all that its text and JSON show. A subclass then lets go of what that took."""
        self.to_dict()
        self.describe()

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        return fit_text(self, width)

    def to_arviz(self) -> Any:
        """The joint posterior as ArviZ holds it. Needs the `arviz` extra."""
        from likelier.results.inference_data import to_arviz

        return to_arviz(self)

    def _charts_in_turn(self) -> Iterator[Chart]:
        """So that a further section is not worked out for the sake of the main figure."""
        yield from self.main_charts()
        yield from self.charts()

    def names(self) -> list[str]:
        return [self.outcome] if self.outcome else []


class Fits(FitRecords[Fit], Reportable):
    """Several outcomes or models, which print, plot and export as one."""

    def charts(self) -> Sequence[Chart]:
        return overview_forest(self)

    def entries(self) -> list[dict[str, Any]]:
        return [item.to_dict() for item in self.items]

    def _unmade_entries(self) -> Sequence[Any]:
        return self.items

    def to_dict(self) -> dict[str, Any]:
        """The whole JSON document."""
        return self.document()

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        return fits_text(self, width)

    def names(self) -> list[str]:
        return [name for fit in self.fits for name in fit.names()]

    def chart_named(self, name: str | None) -> Chart:
        """A name such as "death/funnel" is one fit's own figure."""
        label, slash, own = (name or "").rpartition("/")
        return self[label].chart_named(own) if slash else super().chart_named(name)

    def _chart_names(self) -> list[str]:
        own = [f"{self.label(fit)}/{name}" for fit in self.fits[:1] for name in fit._chart_names()]
        return [*super()._chart_names(), *own]
