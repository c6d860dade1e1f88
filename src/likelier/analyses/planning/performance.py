"""The result of `simulate`: measures of performance, each with its Monte Carlo error."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.results.fit import Fit
from likelier.results.numbers import format_level, format_number
from likelier.results.sections import Description, Table

LABELS = {
    "estimate": "Average median",
    "bias": "Bias of the median",
    "rmse": "Root mean squared error",
    "width": "Average interval width",
    "coverage": "Interval holds the truth",
    "above_null": "Interval wholly above no effect",
    "below_null": "Interval wholly below no effect",
}


class Measured(NamedTuple):
    """An average over the runs, and its Monte Carlo standard error."""

    value: float
    mcse: float
    is_share: bool = False

    @classmethod
    def mean(cls, values: Floats | Bools) -> "Measured":
        values = np.asarray(values, dtype=float)
        with np.errstate(all="ignore"):
            mean = values.mean()
            error = np.sqrt(((values - mean) ** 2).sum() / (len(values) * (len(values) - 1)))
        return cls(float(mean), float(error), bool(np.isin(values, (0, 1)).all()))

    def root(self) -> "Measured":
        """The square root, with its error by the delta method."""
        root = math.sqrt(self.value)
        return Measured(root, self.mcse / (2 * root) if root else 0.0)

    def cells(self) -> tuple[str, str]:
        if self.is_share:
            decimals = 1 if self.mcse >= 5e-4 or not self.mcse else 3
            return f"{100 * self.value:.{decimals}f}%", f"{100 * self.mcse:.{decimals}f}%"
        width = 10 * self.mcse
        return format_number(self.value, width=width), format_number(self.mcse, width=width)


@dataclass(kw_only=True, eq=False, repr=False)
class Simulation(Fit):
    """`values` holds each measure's value in every run that did not fail.

    `estimates` holds, by parameter, a row for each such run: the lower limit, the median, the
    upper limit, the truth and the value of no effect, the last two NaN where there is none.
    """

    runs: int
    failures: int
    estimates: Mapping[str, Floats]
    values: Mapping[str, Floats]

    @cached_property
    def measures(self) -> dict[str, Measured]:
        return {name: Measured.mean(values) for name, values in self.values.items()}

    @cached_property
    def performance(self) -> dict[str, dict[str, Measured]]:
        """By parameter, those of `LABELS` that apply."""
        return {name: _performance(*rows.T) for name, rows in self.estimates.items()}

    def details(self) -> Mapping[str, Any]:
        def entries(found: Mapping[str, Measured]) -> dict[str, dict[str, float]]:
            return {name: {"value": m.value, "mcse": m.mcse} for name, m in found.items()}

        return {
            "runs": self.runs,
            "failures": self.failures,
            "measures": entries(self.measures),
            "performance": {name: entries(found) for name, found in self.performance.items()},
        }

    def describe(self) -> Description:
        rows = [(name, "Average", *found.cells()) for name, found in self.measures.items()]
        rows += [
            (name, LABELS[key], *each.cells())
            for name, found in self.performance.items()
            for key, each in found.items()
        ]
        footnote = "MCSE is the Monte Carlo standard error."
        if self.estimates:
            level = format_level(self.level)
            footnote = f"Intervals are equal-tailed {level} credible intervals. {footnote}"
        columns = ("Quantity", "Measure", "Value", "MCSE")
        repeated = f"The analysis ({self.model}) was repeated on {self.runs:,} simulated data sets."
        return Description(
            title="Simulation",
            read=[repeated],
            tables=[Table(columns, rows, labels=2, footnote=footnote)],
            accuracy=f"Computed by simulation, with seed {self.seed}.",
            methods=repeated,
        )


def _performance(
    lower: Floats, median: Floats, upper: Floats, truth: Floats, null: Floats
) -> dict[str, Measured]:
    with np.errstate(all="ignore"):
        found = {"estimate": Measured.mean(median), "width": Measured.mean(upper - lower)}
        if not np.isnan(truth).any():
            found["bias"] = Measured.mean(median - truth)
            found["rmse"] = Measured.mean((median - truth) ** 2).root()
    found = {key: each._replace(is_share=False) for key, each in found.items()}
    if "bias" in found:
        found["coverage"] = Measured.mean((lower <= truth) & (truth <= upper))
    if not np.isnan(null).any():
        found["above_null"] = Measured.mean(lower > null)
        found["below_null"] = Measured.mean(upper < null)
    return {key: found[key] for key in LABELS if key in found}
