"""Finds the sample size that reaches a target, and the cutoff that holds false positives down."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from scipy import special

from likelier.analyses.planning.design import TrialDesign
from likelier.analyses.planning.enumeration import enumerate_trials, false_positive_rate
from likelier.analyses.planning.options import MAX_PER_ARM
from likelier.analyses.planning.truth import Truth
from likelier.core.errors import LimitError, OptionError
from likelier.core.spelling import mention
from likelier.results.numbers import format_level, format_probability
from likelier.results.progress import Progress

# Counts are whole, so power climbs in a sawtooth. A size is taken only if this many larger ones
# also reach the target.
STEADY = 10
FIRST_TRY = 32
# No estimate moves a size, or a cutoff's distance from 1, by more than this factor.
LARGEST_FACTOR = 8
# How many designs a search usually tries, for its progress bar.
USUAL_SIZES, USUAL_CUTOFFS = 2 * STEADY, 6


@dataclass(frozen=True)
class PowerTarget:
    """A `level` of "power" or "assurance", to be reached under `truth`."""

    name: str
    level: float
    truth: Truth

    def achieved(self, design: TrialDesign) -> float:
        models = self.truth.models(design) if self.name == "assurance" else self.truth.known(design)
        return enumerate_trials(design, models).p_success

    def spacing(self, design: TrialDesign) -> int:
        """The gap between the larger sizes that are checked, so that they span a whole tooth.

        The boundary moves by one event about every 1 / risk patients.
        """
        assert self.truth.assumed is not None
        treatment, control = self.truth.assumed
        risk = (treatment + design.claim.null_risk(control)) / 2
        return math.ceil(1 / (STEADY * min(risk, 1 - risk)))


def find_size(design: TrialDesign, target: PowerTarget, allocation: float) -> TrialDesign:
    """A size that reaches the target, as `STEADY` larger ones do and the one before does not.

    Sizes are those of the smaller arm. The search starts from the design's own, if it has one.
    """
    most, spacing = int(MAX_PER_ARM / max(allocation, 1 / allocation)), target.spacing(design)
    progress = Progress("Trying sizes", USUAL_SIZES)
    tried: dict[int, float] = {}

    def achieved(n: int) -> float:
        if n not in tried:
            tried[n] = target.achieved(design.resized(n, allocation))
            progress.advance()
        return tried[n]

    def reaches(n: int) -> bool:
        return achieved(n) >= target.level

    def estimate(n: int) -> int:
        # The expected z statistic is the sum of two normal quantiles, and grows as the root of n.
        needed, now = special.ndtri([target.level, achieved(n)]) + special.ndtri(design.success)
        return round(n * _bounded((needed / now) ** 2 if now > 0 else math.inf))

    def search() -> int:
        n = min(design.arm_sizes) or FIRST_TRY
        while n < most and estimate(n) == LARGEST_FACTOR * n:
            n = min(estimate(n), most)
        n = _crossing(reaches, range(1, most + 1), *_home_in(estimate, range(1, most + 1), n))
        while True:
            larger = range(n + spacing, most + 1, spacing)[:STEADY]
            short = next((size for size in reversed(larger) if not reaches(size)), None)
            if short is None:
                return n
            n = _crossing(reaches, range(short, most + 1), short)

    try:
        with progress:
            if (found := search()) <= most:
                return design.resized(found, allocation)
    except LimitError:  # a trial with looks can pass the limit on results before that on patients
        if not tried:
            raise
    largest = max(tried)
    raise LimitError(
        f"{mention(target.name, target.level)} is out of reach: "
        f"{design.resized(largest, allocation).patients:,} patients give "
        f"{format_probability(tried[largest])}, and a much larger trial is past the limit. "
        "Lower the target, or check the risks and the rule."
    )


def find_cutoff(design: TrialDesign, alpha: float, control_risk: float) -> TrialDesign:
    """The design with the lowest cutoff whose false-positive rate is at most `alpha`.

    Stops for futility are left out, so that the rate holds even if one is overruled.
    """
    steps = 10 ** (2 - math.floor(math.log10(alpha)))  # two digits finer than alpha's first
    cutoffs = range(steps // 2, steps)
    progress = Progress("Trying cutoffs", USUAL_CUTOFFS)

    @cache
    def rate(cutoff: int) -> float:
        progress.advance()
        tried = replace(design.without_futility(), success=cutoff / steps)
        return false_positive_rate(tried, control_risk)

    def estimate(cutoff: int) -> int:
        # False positives are roughly in proportion to the cutoff's distance from 1.
        factor = alpha / rate(cutoff) if rate(cutoff) else math.inf
        return steps - round((steps - cutoff) * _bounded(factor))

    with progress:
        near = _home_in(estimate, cutoffs, round(design.success * steps))
        found = _crossing(lambda cutoff: rate(cutoff) <= alpha, cutoffs, *near)
    if found not in cutoffs:
        raise OptionError(
            f"{mention('alpha', alpha)}: no cutoff keeps false positives to {format_level(alpha)}; "
            f"raise {mention('interim_success')}, or weaken the priors"
        )
    return replace(design, success=found / steps)


def find_both(
    design: TrialDesign, target: PowerTarget, allocation: float, alpha: float, control_risk: float
) -> TrialDesign:
    """Cutoff and size in turn, until a cutoff recurs; then the smallest design that met both.

    There is one, since each design with too many false positives is followed by a higher cutoff.
    """
    design = replace(design, sizes=find_size(design.without_looks(), target, allocation).sizes)
    sized: dict[float, TrialDesign] = {}
    while (design := find_cutoff(design, alpha, control_risk)).success not in sized:
        design = find_size(design, target, allocation)
        sized[design.success] = design
    smallest_first = sorted(sized.values(), key=lambda each: (each.patients, each.success))
    return next(
        each
        for each in smallest_first
        if false_positive_rate(each.without_futility(), control_risk) <= alpha
    )


def _bounded(factor: float) -> float:
    return min(max(factor, 1 / LARGEST_FACTOR), LARGEST_FACTOR)


def _home_in(estimate: Callable[[int], int], candidates: range, start: int) -> tuple[int, int]:
    """Follow the estimates while they converge. Gives the last, and how far out it may be."""
    guess, last_move = start, math.inf
    while True:
        better = min(max(estimate(guess), candidates[0]), candidates[-1])
        guess, move = better, abs(better - guess)
        if move <= 1 or move > last_move / 2:
            return guess, max(move, 1)
        last_move = move


def _crossing(passes: Callable[[int], bool], candidates: range, start: int, step: int = 1) -> int:
    """A candidate near `start` that passes, as the one before it does not; `stop` if none does."""
    low = high = start
    while passes(low):
        if low == candidates[0]:
            return low
        low, high, step = max(low - step, candidates[0]), low, 2 * step
    while not passes(high):
        if high == candidates[-1]:
            return candidates.stop
        low, high, step = high, min(high + step, candidates[-1]), 2 * step
    return bisect_left(range(high), True, low + 1, key=passes)
