"""The figures of one arm, and what multi-arm and cluster trials do to them.

Figures are held with a line for each arm. Its size, in patients or person-time, comes last.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.words import count_text
from likelier.data.layouts.count_columns import Findings, arm_counts
from likelier.data.studies import SingleArms, Studies, TwoArms
from likelier.data.table import Table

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
        self, table: Table, roles: Mapping[str, str], arm: str, findings: Findings, effective: Bools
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

    def words(self, arm: Sequence[float]) -> str:
        return "/".join(map(count_text, arm)).replace(",", "")


class CountFigures(ArmFigures):
    """Events and total."""

    counts_patients = True

    def read(
        self, table: Table, roles: Mapping[str, str], arm: str, findings: Findings, effective: Bools
    ) -> Sequence[Floats]:
        return arm_counts(table, roles, arm, findings, effective)

    def studies(self, columns: Floats, fields: dict[str, Any]) -> Studies:
        counts: Any = np.ascontiguousarray(columns, float if (columns % 1).any() else np.int64)
        if len(counts) == 2:
            return SingleArms(events=counts[0], n=counts[1], **fields)
        names = ("events_treatment", "n_treatment", "events_control", "n_control")
        return TwoArms(**dict(zip(names, counts, strict=True)), **fields)


class MeanFigures(ArmFigures):
    """Mean, standard deviation and number of patients."""

    width = 3
    counts_patients = True
    combined = "combined into one group"
    deflated = "numbers of patients"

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


COUNTS = CountFigures()
