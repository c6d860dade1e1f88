"""Studies of a test's accuracy: a two-by-two table for each."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.core.arrays import Floats, Ints
from likelier.core.notes import Note
from likelier.core.words import plural
from likelier.data.studies.base import Rows
from likelier.data.studies.counts import TwoArms

SIDES = ("sensitivity", "specificity")
GROUPS = ("with the condition", "without the condition")


@dataclass(frozen=True, kw_only=True, eq=False)
class DiagnosticStudies(TwoArms):
    """The arms are the people with and without the condition, and an event is a correct result."""

    kind = "two-by-two tables"
    headings = ("TP", "FP", "FN", "TN")

    @property
    def correct(self) -> Ints:
        """True positives and true negatives, shaped (side, study)."""
        return np.array([self.events_treatment, self.events_control])

    @property
    def tested(self) -> Ints:
        return np.array([self.n_treatment, self.n_control])

    @property
    def two_by_two(self) -> dict[str, Ints]:
        (tp, tn), (fn, fp) = self.correct, self.tested - self.correct
        return {"tp": tp, "fp": fp, "fn": fn, "tn": tn}

    def table_cells(self, rows: Rows, between: str = "") -> tuple[str, ...]:
        groups = zip(self.two_by_two.values(), self.tested[[0, 1, 0, 1]], strict=True)
        return tuple(f"{x[rows].sum():,}" if n[rows].any() else "–" for x, n in groups)

    def exact_intervals(self, level: float) -> Floats:
        """Each proportion with Clopper and Pearson's limits, shaped (side, study, 3); or NaN."""
        right, wrong, tail = self.correct, self.tested - self.correct, (1 - level) / 2
        lower = np.where(right > 0, special.betaincinv(right, wrong + 1, tail), 0)
        upper = np.where(wrong > 0, special.betaincinv(right + 1, wrong, 1 - tail), 1)
        found = np.stack([right / np.maximum(self.tested, 1), lower, upper], axis=-1)
        return np.where(self.tested[..., None] > 0, found, np.nan)

    def summary(self, treatment: str = GROUPS[0], control: str = GROUPS[1]) -> str:
        diseased, healthy = self.tested.sum(axis=1)
        return (
            f"{plural(len(self), 'study', 'studies')} of "
            f"{plural(diseased + healthy, 'person', 'people')}: {diseased:,} {treatment} and "
            f"{healthy:,} {control}."
        )

    def cautions(self, treatment: str = GROUPS[0], control: str = GROUPS[1]) -> list[Note]:
        """On the studies that inform only one side."""
        notes = []
        for side, group, tested in zip(SIDES, (treatment, control), self.tested, strict=True):
            if not tested.any():
                message = f"There is nobody {group}, so the {side} is only its prior."
                notes.append(Note("no-data", message, urgent=True, caution=f"no data on {side}"))
            elif not tested.all():
                message = (
                    f"There are no results for people {group} in {self.named(tested == 0)}. "
                    f"Such a study gives no {side}, and its other results are used."
                )
                notes.append(Note("one-side-only", message))
        return notes
