"""Estimates with a standard error, a variance or a confidence interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError, OptionError
from likelier.data.cells import name_key, quoted
from likelier.data.layouts import headers
from likelier.data.layouts.figures import Findings
from likelier.data.options import ESTIMATE_SCALES
from likelier.data.table import Table

_RATIOS = {"or": "odds ratio", "rr": "risk ratio", "hr": "hazard ratio"}
# The share of an interval below its estimate: a half, give or take rounding and exact methods.
_LOPSIDED = 0.15


class EstimateColumns:
    """Every row's estimate and standard error, on the log scale if the estimates are ratios."""

    def __init__(
        self, table: Table, roles: Mapping[str, str], options: Mapping[str, Any], findings: Findings
    ) -> None:
        self._object = findings.object_where
        self._names = roles
        used = [role for role in ("estimate", "se", "variance", "lower", "upper") if role in roles]
        self._values = {r: findings.admit(roles[r], table[roles[r]].numbers) for r in used}
        self._scale = options.get("estimate_is") or self._scale_from_header(table, options)
        if self._scale not in ESTIMATE_SCALES:
            raise OptionError(f"--estimate-is must be one of {', '.join(ESTIMATE_SCALES)}.")
        self.ratio = _RATIOS.get(self._scale.removeprefix("log-"))
        self.remarks = [self._scale_in_words()]
        self.lopsided = np.zeros(len(table), bool)
        self.estimates = self._transformed("estimate")
        if "se" in roles:
            self.standard_errors = self._positive("se")
        elif "variance" in roles:
            self.standard_errors = np.sqrt(self._positive("variance"))
        else:
            self.standard_errors = self._from_interval(options.get("ci_level", 0.95))

    def _scale_from_header(self, table: Table, options: Mapping[str, Any]) -> str:
        name = self._names["estimate"]
        scale = headers.SCALES.get(name_key(name))
        if "lower" in self._values:
            if scale is None and not (self._values["lower"] < 0).any():
                raise DataError(
                    f"{table.where(name)} could hold ratios or differences. Give --estimate-is "
                    "or, rr or hr for ratios, or linear to take the values as they are."
                )
        elif scale in _RATIOS and name_key(self._names.get("se", "")) not in headers.SE_OF_LOG:
            raise DataError(
                f"{table.where(name)} holds ratios, whose standard error may or may not be that of "
                f"the logarithm. If it is, give --estimate-is {scale}; if not, --lower and --upper."
            )
        return scale or "linear"

    def _scale_in_words(self) -> str:
        if self._scale in _RATIOS:
            return f"The estimates are {self.ratio}s, and are analysed as logarithms."
        if self.ratio:
            return f"The estimates are log {self.ratio}s."
        return "The estimates are analysed on the scale that they are given on."

    def _transformed(self, role: str) -> Floats:
        return np.log(self._positive(role)) if self._scale in _RATIOS else self._values[role]

    def _positive(self, role: str) -> Floats:
        values = self._values[role]
        self._object(values <= 0, f"{quoted(self._names[role])} must be above 0")
        return np.where(values > 0, values, np.nan)

    def _from_interval(self, level: float) -> Floats:
        from scipy.special import ndtri

        if not 0 < level < 1:
            raise OptionError(f"--ci-level must lie between 0 and 1, such as 0.95, not {level}.")
        lower, upper = self._transformed("lower"), self._transformed("upper")
        self._object(lower >= upper, "the lower limit is not below the upper; are they swapped?")
        outside = (lower < upper) & ((self.estimates < lower) | (self.estimates > upper))
        self._object(outside, "the estimate lies outside its interval")
        width = upper - lower
        self.lopsided = np.abs(self.estimates - (lower + upper) / 2) > _LOPSIDED * width
        self.remarks.append(
            f"Standard errors come from the width of the {100 * level:g}% intervals."
        )
        return width / (2 * ndtri((1 + level) / 2))
