"""Carries the probability of every possible result from look to look."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.planning.chances import Predictive, chance_at
from likelier.analyses.planning.design import Design, Look
from likelier.analyses.planning.laws import NEGLIGIBLE, Arms, KnownRisk, Law, as_array, bulk
from likelier.analyses.planning.limits import MAX_STATES
from likelier.analyses.planning.moves import moves_between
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
        arms = zip(laws, self.hits, self.sizes, sizes, strict=True)
        treatment, control = (moves_between(*arm) for arm in arms)
        totals = Arms(treatment[-1].totals, control[-1].totals)
        if len(totals.treatment) * len(totals.control) > MAX_STATES:
            raise LimitError(
                f"a look at {sum(sizes):,} patients has more than {MAX_STATES:,} possible results, "
                "which is the limit; narrow the design priors, or leave out --looks"
            )
        # The arms move in turn, so that both are thinned before either is spread out again.
        for across, down in zip_longest(treatment, control):
            if across:
                self.mass = across.apply(self.mass.T).T
            if down:
                self.mass = down.apply(self.mass)
        self.hits, self.sizes = totals, sizes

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
        if by_control.sum() < 4 * NEGLIGIBLE:  # the tails that are cut off could overlap
            return False
        rows, columns = bulk(by_control), bulk(self.mass.sum(axis=0))
        self.mass = self.mass[rows, columns]
        self.hits = Arms(self.hits.treatment[columns], self.hits.control[rows])
        return True
