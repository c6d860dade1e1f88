"""A marginal with the words and units in which it is reported."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from likelier.core.logs import LOG_TEN
from likelier.core.marginals import Marginal
from likelier.core.measures import Unit
from likelier.core.notes import Note
from likelier.core.words import listed
from likelier.results.numbers import (
    format_estimate,
    format_from_log,
    format_interval,
    format_level,
    format_number,
    format_tail,
)
from likelier.results.sections import Table

NO_MOMENT = "n/a"


@dataclass(frozen=True)
class Parameter:
    """`null` is the value of no effect, where there is one."""

    marginal: Marginal
    label: str
    unit: Unit = "plain"
    null: float | None = None

    def summary(self, level: float) -> dict[str, float | None]:
        marginal = self.marginal
        lower, median, upper = marginal.estimate(level)
        summary: dict[str, float | None] = {
            "mean": marginal.mean,
            "sd": marginal.sd,
            "median": median,
            "lower": lower,
            "upper": upper,
        }
        if self.null is not None:
            below, above = marginal.log_sides(self.null)
            summary["p_above"], summary["p_below"] = math.exp(above), math.exp(below)
            summary["log10_p_above"], summary["log10_p_below"] = above / LOG_TEN, below / LOG_TEN
            if marginal.diagnostics:
                summary["p_resolution"] = min(marginal.resolution, 1.0)
        return summary | marginal.diagnostics

    def text(self, level: float) -> str:
        """The median with its interval."""
        return format_estimate(self.marginal, self.unit, level)

    def tail_text(self, *, above: bool) -> str:
        return "" if self.null is None else format_tail(self.marginal, self.null, above=above)


def estimates_table(parameters: Iterable[Parameter], level: float, title: str = "") -> Table:
    """The usual table: median and interval first, then the mean and sd."""
    rows = []
    for parameter in parameters:
        marginal, unit = parameter.marginal, parameter.unit
        lower, median, upper = marginal.estimate(level)
        middle, mean = (format_number(x, unit, upper - lower) for x in (median, marginal.mean))
        sd = format_number(marginal.sd, "plain" if unit == "ratio" else unit, upper - lower)
        moments = (NO_MOMENT if "infinite" in cell else cell for cell in (mean, sd))
        rows.append((parameter.label, middle, format_interval(lower, upper, unit), *moments))
    lacks_moment = any(NO_MOMENT in row[-2:] for row in rows)
    footnote = f"{NO_MOMENT}: the far tail alone would set it, so quote the median." * lacks_moment
    headings = ("", "Median", f"{format_level(level)} credible\ninterval", "Mean", "SD")
    return Table(headings, rows, title, footnote=footnote)


def unrepresentable(parameters: Mapping[str, Parameter], level: float) -> list[Note]:
    """Notes on the numbers that JSON cannot hold."""
    no_mean = [p.label for p in parameters.values() if not math.isfinite(p.marginal.mean)]
    no_sd = [
        p.label
        for p in parameters.values()
        if math.isfinite(p.marginal.mean) and not math.isfinite(p.marginal.sd)
    ]
    notes = []
    if no_mean or no_sd:
        lacks = [
            f"no usable {what} for {listed([repr(name) for name in names], 6)}"
            for what, names in (("mean or sd", no_mean), ("sd", no_sd))
            if names
        ]
        message = f"There is {', and '.join(lacks)}: infinite, or set by the far tail alone."
        notes.append(
            Note("infinite-moment", f"{message} Report medians and intervals.", for_programs=True)
        )
    for name, parameter in parameters.items():
        if parameter.unit in ("ratio", "risk"):
            notes += _beyond_doubles(name, parameter.marginal, level)
    return notes


def _beyond_doubles(name: str, marginal: Marginal, level: float) -> list[Note]:
    lower, upper = marginal.interval(level)
    if (lower > 0 and upper < math.inf) or marginal.resolution:
        return []
    limits = (format_from_log(marginal.log_quantile((1 + s * level) / 2), 6) for s in (-1, 1))
    message = (
        f"The interval of {name} is {' to '.join(limits)}, beyond floating point, "
        "so it is shown as 0 or infinite elsewhere. The prior is very nearly improper."
    )
    return [Note("beyond-floating-point", message)]
