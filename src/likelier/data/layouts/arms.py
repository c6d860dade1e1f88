"""The figures of one arm, and what multi-arm and cluster trials do to them.

Figures are held with a line for each arm. Its size, in patients or person-time, comes last.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.notes import Note
from likelier.core.words import count_text
from likelier.data.layouts.count_columns import Findings, arm_counts
from likelier.data.studies import SingleArms, Studies, TwoArms
from likelier.data.studies.counts import COUNT_ROLES
from likelier.data.table import DataTable

# Unrelated trials often have the same small or round arm: in 250 Cochrane reviews, some 180
# sets of trials had the same control arm. In none did an arm of no round size reach both of these.
_LARGE_ARM, _MANY_EVENTS = 100, 10


class ArmFigures(ABC):
    """What a table gives for each arm. Unless overridden, figures add up, as events and time do."""

    width: ClassVar[int] = 2
    counts_patients: ClassVar[bool] = False
    combined: ClassVar[str] = "added together"
    deflated: ClassVar[str] = "events and totals"

    @abstractmethod
    def read(
        self,
        table: DataTable,
        roles: Mapping[str, str],
        arm: str,
        findings: Findings,
        effective: Bools,
    ) -> Sequence[Floats]:
        """A column for each figure. `arm` ends the names of the roles: "_control", or "".

        In the rows that are `effective`, counts need not be whole.
        """

    @abstractmethod
    def studies(self, columns: Floats, fields: dict[str, Any]) -> Studies:
        """From a line for each figure, the treatment's first."""

    def combine(self, arms: Floats) -> Floats:
        """One arm from several."""
        return arms.sum(axis=0)

    def deflate(self, arms: Floats, design_effects: Floats) -> Floats:
        """As if each were smaller by its design effect."""
        return arms / design_effects[:, None]

    def summable(self, lines: Floats) -> Floats:
        """With NaN for the figures that a row of totals does not add up."""
        return lines

    def is_distinctive(self, arm: Sequence[float]) -> bool:
        """Whether two unrelated trials would hardly ever have this arm."""
        events, n = arm
        return n >= _LARGE_ARM and n % 5 > 0 and min(events, n - events) >= _MANY_EVENTS

    def doubts(self, table: DataTable, rows: Ints, lines: Floats) -> list[Note]:
        """Warnings of figures that are possible, but look like a slip beside the other studies'."""
        return []

    def words(self, arm: Sequence[float]) -> str:
        return "/".join(map(count_text, arm)).replace(",", "")


class CountFigures(ArmFigures):
    """Events and total."""

    counts_patients = True

    def read(
        self,
        table: DataTable,
        roles: Mapping[str, str],
        arm: str,
        findings: Findings,
        effective: Bools,
    ) -> Sequence[Floats]:
        return arm_counts(table, roles, arm, findings, effective)

    def studies(self, columns: Floats, fields: dict[str, Any]) -> Studies:
        counts: Any = np.ascontiguousarray(columns, float if (columns % 1).any() else np.int64)
        if len(counts) == 2:
            return SingleArms(events=counts[0], n=counts[1], **fields)
        return TwoArms(**dict(zip(COUNT_ROLES, counts, strict=True)), **fields)


COUNTS = CountFigures()
