"""The studies of a network, by what they report: counts, means or estimates.

Any two arms of a study are a study of the kind that `meta` knows, which gives the measures.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import gammaln

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.measures import RATIO_OF_MEANS, STANDARDISED_DIFFERENCE, EffectMeasure
from likelier.core.notes import Note
from likelier.data.layouts.arms import COUNTS, ArmFigures
from likelier.data.layouts.measurements import MEANS
from likelier.data.studies import Estimates, Reading, Studies
from likelier.data.studies.further_columns import StudyColumns


class PairsOfArms(NamedTuple):
    """Pairs of arms: their study, and the places of the two among its arms."""

    study: Ints
    treated: Ints
    control: Ints


def diagonal(variances: Floats) -> Floats:
    """The covariances of independent arms."""
    return variances[..., None] * np.eye(variances.shape[-1])


@dataclass(frozen=True, kw_only=True, eq=False)
class TreatmentNetwork(ABC):
    """One outcome's studies.

    `arms` is shaped (study, arm), and holds each arm's place among `treatments`, in rising order,
    and then -1. `figures` is shaped (study, arm, figure).
    """

    treatments: tuple[str, ...]
    arms: Ints
    figures: Floats
    labels: tuple[str, ...]
    outcome: str | None = None
    event_is: str | None = None
    covariates: Mapping[str, Floats | tuple[str, ...]] = field(default_factory=dict)
    further_columns: StudyColumns = field(default_factory=StudyColumns)
    notes: tuple[Note, ...] = ()
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def present(self) -> Bools:
        return self.arms >= 0

    @cached_property
    def sizes(self) -> Ints:
        """The number of each study's arms."""
        return self.present.sum(axis=1)

    @cached_property
    def pairs(self) -> PairsOfArms:
        """Every pair of arms within a study, with the earlier treatment as the control."""
        return PairsOfArms(
            *np.nonzero(np.tril(self.present[:, :, None] & self.present[:, None], -1))
        )

    @cached_property
    def compared(self) -> tuple[Ints, Ints]:
        """The two treatments of each of those pairs."""
        study, treated, control = self.pairs
        return self.arms[study, treated], self.arms[study, control]

    def pairwise(self, swapped: Bools | bool = False) -> Studies:
        """Each pair as a study of two arms, which change places where they are `swapped`."""
        study, *arms = self.pairs
        labels = tuple(self.labels[each] for each in study.tolist())
        known = {"labels": labels, "outcome": self.outcome, "event_is": self.event_is}
        return self._pairwise(PairsOfArms(study, *np.where(swapped, arms[::-1], arms)), known)

    @abstractmethod
    def _pairwise(self, pairs: PairsOfArms, known: dict[str, Any]) -> Studies: ...

    @abstractmethod
    def normal(self, measure: EffectMeasure) -> tuple[Floats, Floats] | None:
        """Each arm's value and their covariance in each study, if the likelihood is normal.

        Only contrasts between a study's arms mean anything.
        """

    @property
    def patients(self) -> Floats | None:
        """In each arm."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class _OfArms(TreatmentNetwork):
    kind: ClassVar[ArmFigures]

    def _pairwise(self, pairs: PairsOfArms, known: dict[str, Any]) -> Studies:
        both = np.hstack([self.figures[pairs.study, arm] for arm in pairs[1:]])
        return self.kind.studies(both.T, known)

    @property
    def patients(self) -> Floats:
        return self.figures[..., -1]


class CountNetwork(_OfArms):
    """Each arm's events and total."""

    kind = COUNTS

    def normal(self, measure: EffectMeasure) -> None:
        return None


class MeanNetwork(_OfArms):
    """Each arm's mean, standard deviation and size."""

    kind = MEANS

    def normal(self, measure: EffectMeasure) -> tuple[Floats, Floats]:
        """With two arms these are the estimates of `meta`. Hedges's g pools the sd of them all."""
        mean, sd, n = np.where(self.present, np.moveaxis(self.figures, -1, 0), 1.0)
        if measure.key == RATIO_OF_MEANS.key:
            return np.log(mean), diagonal((sd / mean) ** 2 / n)
        if measure.key != STANDARDISED_DIFFERENCE.key:
            return mean, diagonal(sd**2 / n)
        degrees = (n - 1).sum(axis=1, keepdims=True)
        pooled = np.sqrt(((n - 1) * sd**2).sum(axis=1, keepdims=True) / degrees)
        unbiased = np.exp(gammaln(degrees / 2) - gammaln((degrees - 1) / 2)) / np.sqrt(degrees / 2)
        g = unbiased * (mean - mean[:, :1]) / pooled
        of_the_sd = g[:, :, None] * g[:, None] / (2 * self.patients.sum(axis=1))[:, None, None]
        return g, diagonal(1 / n) + of_the_sd


@dataclass(frozen=True, kw_only=True, eq=False)
class EstimateNetwork(TreatmentNetwork):
    """An arm's figures are its value, and then its covariance with each arm of its study.

    `ratio` and `difference` say what the estimates are, as for `Estimates`.
    """

    ratio: str | None = None
    difference: str | None = None

    def normal(self, measure: EffectMeasure | None = None) -> tuple[Floats, Floats]:
        return self.figures[..., 0], self.figures[..., 1:]

    def _pairwise(self, pairs: PairsOfArms, known: dict[str, Any]) -> Studies:
        (values, covariance), (study, a, b) = self.normal(), pairs
        variances = covariance[study, a, a] + covariance[study, b, b] - 2 * covariance[study, a, b]
        return Estimates(
            estimates=values[study, a] - values[study, b],
            standard_errors=np.sqrt(variances),
            ratio=self.ratio,
            difference=self.difference,
            **known,
        )
