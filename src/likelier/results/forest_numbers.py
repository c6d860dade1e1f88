"""The numbers of a forest, written with the same decimals down a column, as journals want."""

import math
from statistics import median

from likelier.results.charts import Forest, ForestRow, Interval
from likelier.results.numbers import format_number, percent_decimals
from likelier.results.sections import Table

MOST_DECIMALS = 5
LARGE = 1e4


def interval_texts(chart: Forest) -> tuple[list[str], list[str]]:
    """Each row's estimate and each row's observation, as "0.47 (0.32 to 0.69)"."""
    factor = 100 if chart.axis.percent else 1
    null = math.nan if chart.null is None else factor * chart.null
    widths = [
        width
        for row in chart.rows
        if (i := row.estimate or row.observed) and 0 < (width := i.upper - i.lower) < math.inf
    ]
    usual = _decimals(factor * median(widths) / 2) if widths and not chart.axis.log else 2

    def text(interval: Interval | None) -> str:
        if interval is None:
            return ""
        centre, lower, upper = (factor * value for value in interval)
        width = upper - lower
        decimals = usual
        if chart.decimals is not None:
            decimals = percent_decimals(centre, chart.decimals)
        elif 0 < width < math.inf:
            decimals = max(usual, _decimals(2 * width))
            if not chart.axis.log:  # a far wider interval than the rest needs no more than 4 digits
                decimals = min(decimals, _decimals(width / 100))
        ends = (
            _number(x, _decimals_beside(null, x, decimals), width, chart.axis.log)
            for x in (lower, upper)
        )
        middle = _number(centre, decimals, width, chart.axis.log)
        limits = f"[{', '.join(ends)}]" if chart.style == "revman" else f"({' to '.join(ends)})"
        return f"{middle} {limits}".replace("-", "−")

    def is_blank(row: ForestRow) -> bool:
        return row.kind == "item" and not (row.estimate or row.observed)

    estimates = ["Not estimable" if is_blank(row) else text(row.estimate) for row in chart.rows]
    observations = [text(row.observed) for row in chart.rows]
    if any(observations):
        absent = ("–" if row.kind == "item" else "" for row in chart.rows)
        observations = [given or dash for given, dash in zip(observations, absent, strict=True)]
    return estimates, observations


def interval_columns(chart: Forest) -> list[tuple[str, list[str]]]:
    """The heading and the texts of the observations, and then of the estimates."""
    estimates, observations = interval_texts(chart)
    return [(chart.observed_heading, observations), (chart.estimate_heading, estimates)]


def forest_table(chart: Forest) -> Table:
    """All that the forest prints, for those who would copy it or cannot see it."""
    rows = chart.rows

    def cells(headings: list[str], texts: list[list[str]]) -> list[tuple[str, list[str]]]:
        return [(h, [t[c] if c < len(t) else "" for t in texts]) for c, h in enumerate(headings)]

    intervals = [column for each in chart.by_axis() for column in interval_columns(each)]
    columns = [
        (chart.label_heading, [row.label for row in rows]),
        *cells(list(chart.columns), [list(row.cells) for row in rows]),
        *((heading, texts) for heading, texts in intervals if any(texts)),
        *cells(list(chart.columns_after), [list(row.after) for row in rows]),
        *cells(list(chart.bias_domains), [[each or "" for each in row.bias] for row in rows]),
    ]
    headings, texts = zip(*columns, strict=True)
    return Table(headings, list(zip(*texts, strict=True)), footnote=chart.footnote)


def _decimals(size: float) -> int:
    """The decimals that give a number of this size two digits."""
    return max(1 - math.floor(math.log10(size)), 0)


def _decimals_beside(null: float, limit: float, decimals: int) -> int:
    """More than usual if the limit would seem to touch the null, yet lies to one side of it."""
    enough = (d for d in range(decimals, MOST_DECIMALS + 1) if round(limit, d) != null)
    return next(enough, decimals)


def _number(value: float, decimals: int, width: float, ratio: bool) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if ratio and 0 < value < 0.01:
        decimals = max(decimals, _decimals(value) - 1)
    elif ratio and value >= 100 and width >= 100:
        decimals = 0
    if abs(value) >= LARGE or decimals > MOST_DECIMALS or math.isnan(value):
        return format_number(value, "ratio" if ratio else "plain", width)
    return f"{value:z.{decimals}f}"
