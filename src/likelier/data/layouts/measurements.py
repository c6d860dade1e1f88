"""The figures of outcomes that are not yes or no: means, events over person-time, and O−E.

As with counts, faults are collected and not raised, so a bad row stops only its own outcome.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import count_text
from likelier.data.cells import MISSING_NUMBERS, infer_decimal, quoted
from likelier.data.column import Column, Parsed, objects
from likelier.data.counts import narrowed
from likelier.data.layouts.arms import ArmFigures
from likelier.data.layouts.count_columns import Findings
from likelier.data.layouts.headers import in_words
from likelier.data.studies import Studies, TwoMeans, TwoRates
from likelier.data.studies.means import MEAN_ROLES
from likelier.data.studies.rates import RATE_ROLES
from likelier.data.table import DataTable

_NUMBER = r"[-−–+]?(?:\d[\d.,]*|[.,]\d+)"
_WITH_SPREAD = re.compile(
    rf"({_NUMBER}) ?(?:(?:±|\+/?[-−]) ?({_NUMBER})|[(\[] ?(?:(?:SD|±) ?[=:]? ?)?({_NUMBER}) ?[)\]])"
    r"[*†‡§¶]*",
    re.IGNORECASE,
)
_SAYS_ERROR = re.compile(r"(?<![a-z])(?:s\.?e\.?m?|std\.? ?err\w*|standard errors?)(?![a-z])")
_SAYS_QUANTILES = re.compile(r"(?<![a-z])(?:medians?|iqr|interquartile|range)(?![a-z])")
_BOTH_NEEDED = "is not a mean with its sd, such as 12.3 (4.5) or 12.3 ± 4.5"
_NEGATIVE = (
    "an sd cannot be negative; check for a stray minus sign, or for the mean and the sd in each "
    "other's place"
)
_NO_SPREAD = (
    "an sd of 0 would give the study all the weight; if the sd was not reported, borrow one from "
    "a similar study, or empty the cell and give " + mention("missing", "drop")
)
# A standard error given as an sd is this many times smaller than every other study's sds, and
# within the second factor of their median once multiplied by √n. Among 13,570 rows of means in 250
# Cochrane reviews, real differences in spread or in scale come up to the first.
_SMALLER, _ALIKE = 4.0, 1.5


def _says(pattern: re.Pattern[str], header: str) -> bool:
    return bool(pattern.search(in_words(header)))


def holds_spreads(column: Column, sign: str = "") -> bool:
    """Whether most cells give a mean and its spread together, and have `sign` between them."""
    texts = [] if column.holds_numbers else [x for x in column.texts if re.search(r"\d", x)]
    joined = sum(sign in text and bool(_WITH_SPREAD.fullmatch(narrowed(text))) for text in texts)
    return 2 * joined >= max(len(texts), 1)


class MeanFigures(ArmFigures):
    """Mean, standard deviation and number of patients."""

    width = 3
    counts_patients = True
    combined = "combined into one group"
    deflated = "numbers of patients"

    def __init__(self, *, allows_zeros: bool = False) -> None:
        """A review leaves an sd or a size at 0 where it has none."""
        self.allows_zeros = allows_zeros

    def read(
        self,
        table: DataTable,
        roles: Mapping[str, str],
        arm: str,
        findings: Findings,
        effective: Bools,
    ) -> Sequence[Floats]:
        name, size = roles["mean" + arm], roles["n" + arm]
        spread = roles.get("sd" + arm) or roles.get("se" + arm) or name
        _check_headers(table, roles, arm)
        columns = (
            _split(table[name], name, findings) if spread == name else (table[name], table[spread])
        )
        means = findings.admit(name, columns[0].numbers)
        sds = findings.admit(spread, columns[1].numbers)
        n = findings.admit(size, _sizes(table[size], effective))
        findings.object_where(sds < 0, f"in {quoted(spread)}, {_NEGATIVE}")
        least = 0 if self.allows_zeros else 1
        findings.object_where(n < least, f"in {quoted(size)}, an arm needs a patient at least")
        if not self.allows_zeros:
            findings.object_where(sds == 0, f"in {quoted(spread)}, {_NO_SPREAD}")
        is_error = "se" + arm in roles or (spread == name and _says(_SAYS_ERROR, name))
        return [means, sds * np.sqrt(np.abs(n)) if is_error else sds, n]

    def studies(self, columns: Floats, fields: dict[str, Any]) -> Studies:
        return TwoMeans(
            **dict(zip(MEAN_ROLES, np.ascontiguousarray(columns), strict=True)), **fields
        )

    def doubts(self, table: DataTable, rows: Ints, lines: Floats) -> list[Note]:
        """Where a study's sds look like standard errors.

        A study whose means are smaller too is on another scale, and is let be.
        """
        if len(rows) < 3:
            return []
        sizes, sds, n = np.abs(lines[:, ::3]), lines[:, 1::3], lines[:, 2::3]
        by_spread = np.argsort(sds.max(axis=1))
        # Several studies may have the same slip, so long as most have not.
        below = by_spread[: (len(rows) - 1) // 2]
        least_above = np.minimum.accumulate(sds[by_spread[::-1]].min(axis=1))[::-1][1:]
        gaps = np.flatnonzero(_SMALLER * sds[below].max(axis=1) < least_above[: len(below)])
        if not gaps.size:
            return []
        small, rest = np.split(by_spread, [gaps[-1] + 1])
        typical = np.median(sds[rest])
        is_restored = np.abs(np.log(sds[small] * np.sqrt(n[small]) / typical)) < np.log(_ALIKE)
        on_same_scale = 2 * sizes[small].mean(axis=1) > np.median(sizes[rest])
        if not len(suspects := np.sort(small[is_restored.all(axis=1) & on_same_scale])):
            return []
        first, second = sds[suspects[0]]
        message = (
            f"In {table.row_list(rows[suspects])} the sds ({first:.3g} and {second:.3g}) look like "
            f"standard errors: the other studies' are about {typical:.3g}, and so are these once "
            "multiplied by √n. Check the paper, and if they are, enter sd = SE × √n. As it stands, "
            "such a study has far too much weight."
        )
        return [Note("se-as-sd", message, urgent=True, caution="SE given as sd?")]

    def combine(self, arms: Floats) -> Floats:
        """Those of all the patients together (Cochrane Handbook, table 6.5.a)."""
        means, sds, sizes = arms.T
        n = sizes.sum()
        mean = sizes @ means / max(n, 1)
        squares = np.maximum(sizes - 1, 0) @ sds**2 + sizes @ (means - mean) ** 2
        return np.array([mean, np.sqrt(squares / max(n - 1, 1)), n])

    def deflate(self, arms: Floats, design_effects: Floats) -> Floats:
        return np.column_stack([arms[:, :-1], arms[:, -1] / design_effects])

    def summable(self, lines: Floats) -> Floats:
        is_size = np.arange(lines.shape[1]) % self.width == self.width - 1
        return np.where(is_size, lines, np.nan)

    def is_distinctive(self, arm: Sequence[float]) -> bool:
        return arm[0] % 1 > 0 and arm[1] % 1 > 0

    def words(self, arm: Sequence[float]) -> str:
        return f"{arm[0]:g} (sd {arm[1]:g}) in {count_text(arm[2])}"


def _check_headers(table: DataTable, roles: Mapping[str, str], arm: str) -> None:
    for name in filter(None, (roles.get(role + arm) for role in ("mean", "sd", "se"))):
        if _says(_SAYS_QUANTILES, name):
            raise DataError(
                f"{table.where(name)} seems by its header to hold medians or ranges, and means "
                "and sds are needed. Convert them (Cochrane Handbook, section 6.5.2), or if they "
                "are means and sds already, rename the column."
            )
    # Beside Sc, Se is the experimental arm's sd.
    if (sd := roles.get("sd" + arm)) and _says(_SAYS_ERROR, sd) and "sc" not in table:
        raise DataError(
            f"{table.where(sd)} seems by its header to hold standard errors, not sds. Name it "
            f"with {mention('se' + arm)}, and they are converted; or else rename the column."
        )


def _sizes(column: Column, effective: Bools) -> Parsed:
    """An effective size need not be whole. If none is, the column holds something else."""
    faults = column.counts.faults
    has_whole = len(faults) < np.count_nonzero(~column.missing)
    if not faults or not (has_whole or effective.any()):
        return column.counts
    values = column.counts.values.copy()
    values[list(faults)] = column.numbers.values[list(faults)]
    return Parsed(values, {row: x for row, x in column.numbers.faults.items() if row in faults})


def _split(column: Column, name: str, findings: Findings) -> tuple[Column, Column]:
    """The means and the spreads of cells that hold both."""
    texts = column.labels()
    found = [_WITH_SPREAD.fullmatch(narrowed(text)) for text in texts]
    for row, (text, match) in enumerate(zip(texts, found, strict=True)):
        if not match and text.casefold() not in MISSING_NUMBERS:
            findings.object_to(row, f"in {quoted(name)}, {quoted(text)} {_BOTH_NEEDED}")
    means = [match[1] if match else "" for match in found]
    spreads = [match[2] or match[3] if match else "" for match in found]
    decimal = infer_decimal([*means, *spreads], column.decimal)
    return Column(objects(means), decimal=decimal), Column(objects(spreads), decimal=decimal)


class RateFigures(ArmFigures):
    """Events and person-time."""

    deflated = "events and person-time"

    def read(
        self,
        table: DataTable,
        roles: Mapping[str, str],
        arm: str,
        findings: Findings,
        effective: Bools,
    ) -> Sequence[Floats]:
        name, span = roles["events" + arm], roles["time" + arm]
        events = findings.admit(
            name, table[name].numbers if effective.all() else table[name].counts
        )
        time = findings.admit(span, table[span].numbers)
        findings.object_where(events < 0, f"in {quoted(name)}, a count cannot be negative")
        fault = f"in {quoted(span)}, person-time must be above 0; give the arm's total follow-up"
        findings.object_where(time <= 0, fault)
        return [events, time]

    def studies(self, columns: Floats, fields: dict[str, Any]) -> Studies:
        return TwoRates(
            **dict(zip(RATE_ROLES, np.ascontiguousarray(columns), strict=True)), **fields
        )


MEANS, RATES = MeanFigures(), RateFigures()


def o_minus_e(table: DataTable, roles: Mapping[str, str], findings: Findings) -> Floats:
    """O−E and its variance, with a line for each row. A study without events has 0 for both."""
    names = roles["o_minus_e"], roles["variance"]
    excess, variance = (findings.admit(name, table[name].numbers) for name in names)
    fault = f"in {quoted(names[1])}, the variance must be above 0; are the two columns swapped?"
    findings.object_where((variance < 0) | ((variance == 0) & (np.abs(excess) > 0)), fault)
    return np.column_stack([excess, variance])
