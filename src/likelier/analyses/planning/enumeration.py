"""Carries the probability of every possible result from look to look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.planning.chances import Predictive, chance_at
from likelier.analyses.planning.design import Design, Look
from likelier.analyses.planning.laws import (
    BLOCK,
    NEGLIGIBLE,
    Arms,
    KnownRisk,
    Law,
    as_array,
    bulk,
    transition,
)
from likelier.analyses.planning.limits import MAX_STATES
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import LimitError

NOBODY = Arms(0, 0)


@dataclass(frozen=True)
class Characteristics:
    """For each look, its patients and the chance that the trial ends there in each way.

    At the final look, `futility` is the chance of ending without success.
    """

    patients: tuple[int, ...]
    success: tuple[float, ...]
    futility: tuple[float, ...]

    @property
    def p_success(self) -> float:
        return min(sum(self.success), 1.0)

    @property
    def expected_patients(self) -> float:
        return float(np.add(self.success, self.futility) @ self.patients)

    def to_dict(self) -> dict[str, Any]:
        return {
            "p_success": self.p_success,
            "expected_patients": self.expected_patients,
            "success_by_look": self.success,
            "futility_by_look": self.futility,
        }


def known_risks(design: Design, treatment: float, control: float) -> Arms[Law]:
    sign = design.claim.sign
    return Arms(*(KnownRisk(sign * special.logit(risk)) for risk in (treatment, control)))


def false_positive_rate(design: Design, control_risk: float) -> float:
    risks = known_risks(design, design.claim.null_risk(control_risk), control_risk)
    return enumerate_trials(design, risks).p_success


def enumerate_trials(
    design: Design, laws: Arms[Law], hits: Arms[int] = NOBODY, sizes: Arms[int] = NOBODY
) -> Characteristics:
    """What becomes of a trial that has so far seen `hits` in `sizes` patients."""
    looks = [*(look for look in design.looks[:-1] if _ahead(look, sizes)), design.looks[-1]]
    success, futility = np.zeros((2, len(looks)))
    if len(looks) == 1:  # the arms are still independent, so no table of pairs is needed
        success[0] = chance_at(Predictive(laws, sizes, design.sizes, looks[0].success.needed), hits)
    else:
        running = _Running(np.ones((1, 1)), Arms(*(range(x, x + 1) for x in hits)), sizes)
        for index, look in enumerate(looks):
            running.recruit(laws, look.sizes)
            success[index], futility[index] = running.stop(look)
            if not running.trim():
                break
    futility[-1] = max(0.0, 1 - success.sum() - futility.sum())
    patients = tuple(sum(look.sizes) for look in looks)
    return Characteristics(patients, tuple(success.tolist()), tuple(futility.tolist()))


def _ahead(look: Look, sizes: Arms[int]) -> bool:
    return look.sizes != sizes and all(np.greater_equal(look.sizes, sizes))


@dataclass
class _Running:
    """The chance of still running with each pair of hits, shaped (control, treatment)."""

    mass: Floats
    hits: Arms[range]
    sizes: Arms[int]

    def recruit(self, laws: Arms[Law], sizes: Arms[int]) -> None:
        moves = [_Moves.of(*arm) for arm in zip(laws, self.hits, self.sizes, sizes, strict=True)]
        treatment, control = moves
        if len(treatment.totals) * len(control.totals) > MAX_STATES:
            raise LimitError(
                f"a look at {sum(sizes):,} patients has more than {MAX_STATES:,} possible results, "
                "which is the limit; narrow the design priors, or leave out --looks"
            )
        self.mass = control.apply(treatment.apply(self.mass.T).T)
        self.hits, self.sizes = Arms(treatment.totals, control.totals), sizes

    def stop(self, look: Look) -> tuple[float, float]:
        """Remove the trials that succeed and then those that are futile, and total each."""
        treatment, control = as_array(self.hits.treatment), self.hits.control
        success = self._remove(treatment >= look.success.needed(control)[:, None])
        if look.futility is None:
            return success, 0.0
        return success, self._remove(treatment < look.futility.needed(control)[:, None])

    def _remove(self, stops: Bools) -> float:
        total = float(self.mass.sum(where=stops))
        np.copyto(self.mass, 0.0, where=stops)
        return total

    def trim(self) -> bool:
        """Drop the counts that have no chance left, and say whether any remain."""
        by_control = self.mass.sum(axis=1)
        if by_control.sum() < 4 * NEGLIGIBLE:
            return False
        rows, columns = bulk(by_control), bulk(self.mass.sum(axis=0))
        self.mass = self.mass[rows, columns]
        self.hits = Arms(self.hits.treatment[columns], self.hits.control[rows])
        return True


@dataclass(frozen=True)
class _Moves:
    """One arm's transition matrix. It is a band, so it is held as blocks of rows."""

    totals: range
    blocks: Sequence[tuple[range, Floats]]

    @classmethod
    def of(cls, law: Law, hits: range, before: int, after: int) -> "_Moves":
        starts = range(0, len(hits), BLOCK)
        blocks = [transition(law, hits[row : row + BLOCK], before, after) for row in starts]
        reached = [totals for totals, _ in blocks]
        return cls(range(min(r.start for r in reached), max(r.stop for r in reached)), blocks)

    def apply(self, mass: Floats) -> Floats:
        """Move along the first axis."""
        moved = np.zeros((len(self.totals), mass.shape[1]))
        for index, (totals, matrix) in enumerate(self.blocks):
            start = totals.start - self.totals.start
            moved[start : start + len(totals)] += matrix.T @ mass[index * BLOCK :][:BLOCK]
        return moved
