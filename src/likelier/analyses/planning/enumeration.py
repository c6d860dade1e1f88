"""Carries the probability of every possible result from look to look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.planning.arm_models import (
    BLOCK,
    NEGLIGIBLE,
    ArmModel,
    Arms,
    KnownRisk,
    as_array,
    bulk,
    transition,
)
from likelier.analyses.planning.boundaries import PredictiveProbability, chance_at
from likelier.analyses.planning.design import Look, TrialDesign
from likelier.analyses.planning.options import MAX_STATES
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import LimitError
from likelier.core.spelling import mention

# Summing every s-th term of a hypergeometric law, times s, errs by 2 exp(-sd² (1 - cos(2π/s))) or
# so. With s from 4 to this many sds, that is below 1e-13.
SDS_PER_STRIDE = 0.7
SHORTEST_STRIDE = 4
# The counts that a block of a thinned move takes in or gives out.
THIN_BLOCK = 32


@dataclass(frozen=True)
class Transition:
    """A transition matrix. It is a band, so it is held as blocks of rows, each with its totals."""

    totals: range
    blocks: Sequence[tuple[range, Floats]]

    @classmethod
    def of(
        cls, model: ArmModel, responses: range, before: int, after: int, stride: int = 1
    ) -> "Transition":
        """To every `stride`-th total, which then stands for those around it."""
        rows = max(BLOCK, THIN_BLOCK * stride * responses.step) // responses.step
        blocks = []
        for row in range(0, len(responses), rows):
            totals, chances = transition(model, responses[row : row + rows], before, after, stride)
            blocks.append((totals, stride * chances))
        start = min(totals.start for totals, _ in blocks)
        return cls(range(start, max(totals.stop for totals, _ in blocks), stride), blocks)

    def apply(self, mass: Floats) -> Floats:
        """Move along the first axis."""
        moved, row = np.zeros((len(self.totals), mass.shape[1])), 0
        for totals, matrix in self.blocks:
            start = self.totals.index(totals.start)
            moved[start : start + len(totals)] += matrix.T @ mass[row : row + len(matrix)]
            row += len(matrix)
        return moved


def transitions_between(
    model: ArmModel, responses: range, before: int, after: int
) -> list[Transition]:
    """One move, or for many patients two much smaller ones that meet half way.

    Given the responses at both ends, those half way are hypergeometric under any model. That is so
    smooth that a thinned set of them gives the same sum, and about 70 serve for any size of trial.
    """
    stride = _stride(model, responses, before, after) if len(responses) > BLOCK else 1
    if stride < SHORTEST_STRIDE:
        return [Transition.of(model, responses, before, after)]
    half_way = (before + after) // 2
    thinning = Transition.of(model, responses, before, half_way, stride)
    return [thinning, Transition.of(model, thinning.totals, half_way, after)]


def _stride(model: ArmModel, responses: range, before: int, after: int) -> int:
    """Set by the narrowest hypergeometric, which has the fewest new responses or non-responses."""
    lowest, _ = transition(model, responses[:1], before, after)
    highest, _ = transition(model, responses[-1:], before, after)
    more = after - before
    fewest = min(lowest[0] - responses[0], more - (highest[-1] - responses[-1]))
    variance = fewest * (more - fewest) / (4 * more) if more else 0
    return int(SDS_PER_STRIDE * math.sqrt(variance))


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


def known_risks(design: TrialDesign, treatment: float, control: float) -> Arms[ArmModel]:
    sign = design.claim.sign
    return Arms(*(KnownRisk(sign * special.logit(risk)) for risk in (treatment, control)))


def false_positive_rate(design: TrialDesign, control_risk: float) -> float:
    risks = known_risks(design, design.claim.null_risk(control_risk), control_risk)
    return enumerate_trials(design, risks).p_success


def enumerate_trials(
    design: TrialDesign,
    models: Arms[ArmModel],
    responses: Arms[int] = NOBODY,
    sizes: Arms[int] = NOBODY,
) -> Characteristics:
    """What becomes of a trial that has so far seen `responses` in `sizes` patients."""
    looks = [*(look for look in design.looks[:-1] if _ahead(look, sizes)), design.looks[-1]]
    success, futility = np.zeros((2, len(looks)))
    if len(looks) == 1:  # the arms are still independent, so no table of pairs is needed
        success[0] = chance_at(
            PredictiveProbability(models, sizes, design.sizes, looks[0].success.needed), responses
        )
    else:
        running = _Running(np.ones((1, 1)), Arms(*(range(x, x + 1) for x in responses)), sizes)
        for index, look in enumerate(looks):
            running.recruit(models, look.sizes)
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
    """The chance of still running with each pair of responses, shaped (control, treatment)."""

    mass: Floats
    responses: Arms[range]
    sizes: Arms[int]

    def recruit(self, models: Arms[ArmModel], sizes: Arms[int]) -> None:
        arms = zip(models, self.responses, self.sizes, sizes, strict=True)
        treatment, control = (transitions_between(*arm) for arm in arms)
        totals = Arms(treatment[-1].totals, control[-1].totals)
        if len(totals.treatment) * len(totals.control) > MAX_STATES:
            raise LimitError(
                f"a look at {sum(sizes):,} patients has more than {MAX_STATES:,} possible results, "
                f"which is the limit; narrow the design priors, or leave out {mention('looks')}"
            )
        # The arms move in turn, so that both are thinned before either is spread out again.
        for across, down in zip_longest(treatment, control):
            if across:
                self.mass = across.apply(self.mass.T).T
            if down:
                self.mass = down.apply(self.mass)
        self.responses, self.sizes = totals, sizes

    def stop(self, look: Look) -> tuple[float, float]:
        """Remove the trials that succeed and then those that are futile, and total each."""
        treatment, control = as_array(self.responses.treatment), self.responses.control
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
        self.responses = Arms(self.responses.treatment[columns], self.responses.control[rows])
        return True
