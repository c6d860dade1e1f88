"""Studies with counts in two arms, beside studies that report only an estimate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import DataError, OptionError
from likelier.core.measures import RISK_CONTRASTS, EffectMeasure
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.data.studies.base import Rows, Studies
from likelier.data.studies.counts import COUNT_ROLES, TwoArms
from likelier.inference.frequentist import Observed

if TYPE_CHECKING:  # the integrator is slow to import, and reading a file does not need it
    from likelier.inference.hierarchical import StudyLikelihoods

_Kind = TypeVar("_Kind", bound=Studies)


def recast(studies: Studies, kind: type[_Kind], **own: Any) -> _Kind:
    """Another kind, with whatever fields the two share."""
    shared = {each.name for each in fields(kind)} & {each.name for each in fields(studies)}
    return kind(**{name: getattr(studies, name) for name in shared} | own)


@dataclass(frozen=True, kw_only=True, eq=False)
class CountsAndEstimates(Studies):
    """Each study has events or an estimate, and NaN for the other. Either may have totals.

    The estimates are of the measure whose key is `reported`, on its linear scale.
    """

    events_treatment: Floats
    n_treatment: Floats
    events_control: Floats
    n_control: Floats
    estimates: Floats
    standard_errors: Floats
    reported: str

    kind = "counts and estimates"
    likelihood = "binomial and normal"
    headings = TwoArms.headings

    @property
    def has_counts(self) -> Bools:
        return np.isnan(self.estimates)

    @cached_property
    def _counted(self) -> TwoArms:
        return recast(self.take(np.flatnonzero(self.has_counts)), TwoArms)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        counts = {name: getattr(self, name) for name in COUNT_ROLES}
        return counts | {"estimate": self.estimates, "se": self.standard_errors}

    @property
    def totals(self) -> Mapping[str, float]:
        return self._counted.totals

    @property
    def participants(self) -> int | None:
        return None if np.isnan(self.n_treatment + self.n_control).any() else super().participants

    @property
    def measures(self) -> tuple[str, ...]:
        """Those of its counts, so that asking for another than the estimates' is never ignored."""
        return tuple(RISK_CONTRASTS)

    def measure(self, asked: str | None) -> EffectMeasure:
        measure = RISK_CONTRASTS[self.reported]
        if asked not in (None, self.reported):
            raise OptionError(
                f"Only the {measure.name} is given for {self.named(~self.has_counts)}, so all must "
                f"be combined on that. Leave out {mention('measure')} and any prior on another "
                f"scale, or leave those studies out with {mention('where')}.",
                candidates=[self.reported],
            )
        if measure.is_linear and np.nanmax(np.abs(self.estimates)) > 1:
            raise DataError("A risk difference lies between -1 and 1; divide percentages by 100.")
        return measure

    def likelihoods(
        self, measure: EffectMeasure, prior_baseline: Prior | str | None
    ) -> tuple["StudyLikelihoods", Prior | None]:
        from likelier.inference.hierarchical.mixed import mixed_likelihoods

        exact, prior = self._counted.likelihoods(measure, prior_baseline)
        others = ~self.has_counts
        reported = self.estimates[others], self.standard_errors[others]
        return mixed_likelihoods(exact, *reported, self.has_counts), prior

    def observed(self, measure: EffectMeasure) -> Observed:
        both = np.array([self.estimates, self.standard_errors])
        both[:, self.has_counts] = self._counted.observed(measure)
        return Observed(*both)

    def observed_remarks(self, measure: EffectMeasure) -> list[str]:
        remark = "A study without counts reports only its estimate, and adds nothing to the totals."
        return [remark, *self._counted.observed_remarks(measure)]

    def table_cells(self, rows: Rows) -> tuple[str, ...]:
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        places = (np.cumsum(self.has_counts) - 1)[chosen[self.has_counts[chosen]]]
        return self._counted.table_cells(places) if places.size else ("–", "–")

    def imprecision(self) -> tuple[str, Floats]:
        """As for counts, where every study gives its size."""
        sizes = self.n_treatment + self.n_control
        if not np.isnan(sizes).any():
            return "1/√(patients)", sizes**-0.5
        return "Standard error", self.likelihoods(self.measure(None), None)[0].error

    def control_risk(self, log_odds_shift: Callable[[int, int], float]) -> float | None:
        return self._counted.control_risk(log_odds_shift)

    def without_empty(self) -> Self:
        idle = self.has_counts & (self.n_treatment * self.n_control == 0)
        if not idle.any():
            return self
        notes = self._counted.without_empty().notes
        return replace(self.take(np.flatnonzero(~idle)), notes=notes)

    def cautions(self, treatment: str, control: str) -> list[Note]:
        """An estimate bounds the effect, however few events the other studies have."""
        if not self.has_counts.any():
            return []
        notes = self._counted.cautions(treatment, control)
        return notes if self.has_counts.all() else [note for note in notes if not note.caution]

    def summary(self, treatment: str, control: str) -> str:
        first, second = self._counted.table_cells(slice(None), " of ")
        return (
            f"{plural(len(self), 'study', 'studies')}: {len(self._counted):,} with counts, and "
            f"{len(self) - len(self._counted):,} with only an estimate. "
            f"Events where counted: {treatment} {first}; {control} {second}."
        )

    def methods(self, measure: EffectMeasure) -> str:
        return (
            f"For {self.named(~self.has_counts)} with no counts, the {measure.linear_name} as "
            "reported was normal with a known standard error. The others were analysed from their "
            f"counts. {self._counted.methods(measure)}"
        )
