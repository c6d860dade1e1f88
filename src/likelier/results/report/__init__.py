"""A result as HTML: a report that stands alone, or a fragment for a notebook."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from likelier.core.version import __version__
from likelier.results.records import Recorded
from likelier.results.report.contents import brief_contents, full_contents
from likelier.results.sections import Table
from likelier.results.terminal import printable

__all__ = ["fragment", "report"]

# The characters of numbers that fit across a phone beside a label, across it under a label, and
# across paper; and the style sheet's class for a table that needs more.
BREADTHS = {"vast crowded": 85, "crowded": 52, "wide": 28}


def report(result: Recorded, command: str) -> str:
    template = _templates().get_template("report.html")
    return template.render(page=full_contents(result, command), version=__version__)


def fragment(result: Recorded) -> str:
    """The answer, its tables and its main figure, with styles that touch nothing else."""
    return _templates().get_template("fragment.html").render(page=brief_contents(result))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["breadth"] = _breadth
    templates.tests["table"] = lambda part: isinstance(part, Table)
    return templates


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) or not isinstance(value, str) else printable(value)


def _breadth(table: Table) -> str:
    """The classes that tell the style sheet how much room a table's columns need."""
    columns = list(zip(table.columns, *table.rows, strict=True))[1:]
    needs = (max(map(len, [*heading.split(), *cells, ""])) for heading, *cells in columns)
    total = sum(min(need, 26) + 1 for need in needs)
    return next((name for name, most in BREADTHS.items() if total > most), "")
