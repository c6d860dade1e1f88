"""What the rows of an analysis show of its settings, where the file that states them is missing.

Each row holds the weight and the estimate that RevMan worked out for it. The weights show what was
added up, and the estimates show which figures they came from, and by which measure.
"""

import re
from functools import cached_property

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.measures import MEASUREMENTS
from likelier.data.table import DataTable
from likelier.inference.frequentist import observed_means

DICHOTOMOUS, CONTINUOUS, O_MINUS_E = "dichotomous", "continuous", "O-E and variance"
GENERIC = ("contrast level", "inverse variance")  # in RevMan Web and in RevMan 5
COUNT_COLUMNS = ("Experimental cases", "Experimental N", "Control cases", "Control N")

MEAN_COLUMNS = tuple(
    f"{arm} {x}" for arm in ("Experimental", "Control") for x in ("mean", "SD", "N")
)

_OTHER_DATA = (
    "O-E",
    "GIV Mean",
    "GIV SE",
    "Experimental mean",
    "Experimental SD",
    "Control mean",
    "Control SD",
)
_NOT_ZERO = re.compile(r"[-+−(0., ]*[1-9]")
_MEASURES = ("or", "rr", "rd", "peto")
# Estimates are stored to six decimals or more. They still agree once rounded to two, and are told
# apart when they differ by more than the sixth.
_AGREEMENT, _TIE = 0.006, 2e-6
# Weights are percentages. A hundred of them, rounded to one decimal, still add up to within this.
_WEIGHT_SLACK = 1.0


def figures(table: DataTable, *names: str) -> Floats:
    """Columns that an export may lack, shaped (name, row), with NaN for what is not a number."""
    absent = np.full(len(table), np.nan)
    return np.array([table[name].numbers.values if name in table else absent for name in names])


def counts_in(table: DataTable, *names: str) -> Floats:
    """As `figures`, for whole numbers, in which a comma can only group thousands."""
    absent = np.full(len(table), np.nan)
    return np.array([table[name].counts.values if name in table else absent for name in names])


class RowEvidence:
    """The figures of a table of data rows. Methods take the positions of one analysis's rows.

    A cell that an analysis does not use is blank in some exports and 0 in others.
    """

    def __init__(self, table: DataTable) -> None:
        self._table = table

    def kind(self, rows: Ints) -> str:
        """The type of data. Other types may keep counts too, which the review does not use."""
        o_minus_e, contrast, contrast_error, *means = map(np.any, self._filled[:, rows])
        counts = np.nan_to_num(self._counts[:, rows])
        has_events = counts[::2].any()
        # Peto's method stores the O-E of the counts, so O-E alone does not tell.
        if o_minus_e and not self._best_fits(rows):
            return O_MINUS_E
        if contrast:
            return GENERIC[0]
        if any(means):
            return CONTINUOUS
        if has_events or (counts.any() and self._is_without_events(rows)):
            return DICHOTOMOUS
        return GENERIC[0] if contrast_error else "not stated"

    def is_blank(self, rows: Ints) -> bool:
        """Whether there are neither events nor estimates, as when any type is left unfilled."""
        _, lower, upper = self._stored[:, rows]
        return not (self._counts[::2, rows] > 0).any() and not (lower < upper).any()

    def measure(self, rows: Ints) -> tuple[str | None, bool]:
        """The measure, if only one gives the stored estimates; and whether they are non-events'."""
        fits = self._best_fits(rows)
        measures = {_MEASURES[fit % len(_MEASURES)] for fit in fits}
        swapped = bool(fits) and min(fits) >= len(_MEASURES)
        return (measures.pop() if len(measures) == 1 else None), swapped

    def measure_of_means(self, rows: Ints) -> str | None:
        """The measure that gives the stored estimates from the means."""
        estimate, lower, upper = self._stored[:, rows]
        if not (shown := lower < upper).any():
            return None
        arms = self._means[:, rows[shown]].reshape(2, 3, -1)
        stored, misfits = np.array([estimate, upper])[:, shown], {}
        for key, measure in MEASUREMENTS.items():
            with np.errstate(all="ignore"):
                own, error = observed_means(arms, key, as_revman=True)
                found = measure.transform.forward(np.array([own, own + 1.96 * error]))
            gaps = np.fmin(np.abs(found - stored) / (1 + np.abs(stored)), 1).sum(axis=1)
            # The intervals may be of another level, so they only break a tie, as at equal means.
            misfits[key] = gaps[0] + _AGREEMENT * gaps[1]
        return min(misfits, key=misfits.__getitem__)

    def are_ratios(self, rows: Ints) -> bool | None:
        """Whether the stored intervals are symmetric in their logarithms; None without any."""
        estimate, lower, upper = self._stored[:, rows]
        if not (shown := lower < upper).any():
            return None
        middles = np.array([np.sqrt(np.abs(lower * upper)), (lower + upper) / 2])
        as_ratios, as_given = np.abs(middles - estimate)[:, shown].sum(axis=1)
        return bool(as_ratios < as_given and (lower[shown] >= 0).all())

    def totals(self, subgroups: list[Ints]) -> tuple[bool | None, bool | None]:
        """Whether the review makes a total and subtotals; None where the rows do not show.

        Weights add up to 100 over whatever is pooled, and are 0 where nothing is. They show
        nothing about a subgroup without events, whose studies have no weight either way.
        """
        rows = np.concatenate(subgroups)
        if "Weight" not in self._table:
            # Not as exported, then. A total counts nobody twice if no study recurs.
            studies = [{self._studies[row] for row in each.tolist()} for each in subgroups]
            return (len(set().union(*studies)) == sum(map(len, studies))) or None, None
        sums = np.array([np.nansum(self._weights[each]) for each in subgroups])
        weighted = sums[sums > 0]
        if not len(weighted):
            is_off = (self._weights[rows] == 0).any() and not self.is_blank(rows)
            return (False, False) if is_off else (None, None)
        if weighted.sum() > 100 + _WEIGHT_SLACK:
            # Two subgroups of one name cannot be told apart, and so have no subtotal either.
            return False, bool(weighted.max() < 100 + _WEIGHT_SLACK)
        if len(subgroups) == 1 or (len(weighted) > 1 and weighted.sum() > 100 - _WEIGHT_SLACK):
            return True, None
        return None, None

    @cached_property
    def _studies(self) -> list[str]:
        return self._table.labels("Study")

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(figures(self._table, "Weight")[0])

    @cached_property
    def _counts(self) -> Floats:
        return counts_in(self._table, *COUNT_COLUMNS)

    @cached_property
    def _means(self) -> Floats:
        return figures(self._table, *MEAN_COLUMNS)

    @cached_property
    def _stored(self) -> Floats:
        return figures(self._table, "Mean", "CI start", "CI end")

    @cached_property
    def _filled(self) -> Bools:
        """Which cells of `_OTHER_DATA` hold a figure other than 0, which needs no parsing."""
        table, absent = self._table, np.zeros(len(self._table), bool)
        return np.array([table[x].where(_is_figure) if x in table else absent for x in _OTHER_DATA])

    @cached_property
    def _misfits(self) -> Floats:
        """How far each measure is from the stored estimate: of the events, then the non-events."""
        a, n1, c, n0 = self._counts
        stored = self._stored[0]
        with np.errstate(all="ignore"):
            found = np.array([*_estimates(a, n1, c, n0), *_estimates(n1 - a, n1, n0 - c, n0)])
            return np.asarray(np.fmin(np.abs(found - stored) / (1 + np.abs(stored)), _AGREEMENT))

    def _best_fits(self, rows: Ints) -> list[int]:
        """The lines of `_misfits` that agree best. A few corrected counts do not spoil that."""
        estimate, lower, upper = self._stored[:, rows]
        estimated = rows[np.isfinite(estimate) & (lower != upper)]
        if not len(estimated):
            return []
        misfits = self._misfits[:, estimated].mean(axis=1)
        best = misfits.min()
        return np.flatnonzero(misfits < best + _TIE).tolist() if best < _AGREEMENT / 2 else []

    def _is_without_events(self, rows: Ints) -> bool:
        """Whether any stored intervals are those of no events, not of a typed-in estimate of 0.

        Only the risk difference and the non-events' risk ratio have one, and about the same.
        """
        _, lower, upper = self._stored[:, rows]
        n = self._counts[1::2, rows]
        with np.errstate(all="ignore"):
            z = (upper - lower) / 2 / np.sqrt((0.5 * (n + 0.5) / (n + 1) ** 3).sum(axis=0))
        # RevMan's intervals are of 90%, 95% or 99%, so z is from 1.64 to 2.58.
        return bool((((z > 1.5) & (z < 3)) | ~(lower < upper)).all())


def _is_figure(text: str) -> bool:
    return bool(_NOT_ZERO.match(text))


def _estimates(a: Floats, n1: Floats, c: Floats, n0: Floats) -> list[Floats]:
    """`_MEASURES` as RevMan has them: the odds and risk ratio add 0.5 where a cell is empty.

    Where everybody had the event, its risk ratio is exactly 1.
    """
    n, events = n1 + n0, a + c
    peto = (a - n1 * events / n) * n**2 * (n - 1) / (n1 * n0 * events * (n - events))
    difference = a / n1 - c / n0
    half = 0.5 * (a * c * (n1 - a) * (n0 - c) == 0)
    a, b, c, d = a + half, n1 - a + half, c + half, n0 - c + half
    risk_ratio = np.where(events == n, 1.0, a * (c + d) / (c * (a + b)))
    return [a * d / (b * c), risk_ratio, difference, np.exp(peto)]
