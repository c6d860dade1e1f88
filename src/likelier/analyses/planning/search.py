"""Finds the sample size that reaches a target, and the cutoff that holds false positives down."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from likelier.analyses.planning.design import Design
from likelier.analyses.planning.enumeration import false_positive_rate
from likelier.analyses.planning.laws import Arms
from likelier.analyses.planning.limits import MAX_PER_ARM
from likelier.core.errors import LimitError, OptionError
from likelier.results.numbers import format_level, format_probability
from likelier.results.progress import Progress

# Counts are whole, so power climbs in a sawtooth. A size is taken only if this many after it
# also reach the target.
STEADY = 10
FIRST_TRY = 32


@dataclass(frozen=True)
class Target:
    """A `level` of "power" or "assurance", and how to find what a design achieves."""

    name: str
    level: float
    achieved: Callable[[Design], float]


def resized(design: Design, smaller_arm: int, allocation: float) -> Design:
    larger_arm = round(smaller_arm * max(allocation, 1 / allocation))
    sizes = Arms(larger_arm, smaller_arm) if allocation >= 1 else Arms(smaller_arm, larger_arm)
    return replace(design, sizes=sizes)


def find_size(design: Design, target: Target, allocation: float) -> Design:
    """A size that reaches the target, as the next `STEADY` do and the one before does not."""
    usual_tries = MAX_PER_ARM.bit_length() + STEADY
    with Progress("Trying sizes", usual_tries) as progress:
        return _search_sizes(design, target, allocation, progress)


def _search_sizes(design: Design, target: Target, allocation: float, progress: Progress) -> Design:
    @cache
    def achieved(n: int) -> float:
        progress.advance()
        return target.achieved(resized(design, n, allocation))

    def reaches(n: int) -> bool:
        return achieved(n) >= target.level

    def out_of_reach(n: int) -> LimitError:
        return LimitError(
            f"--{target.name} {target.level:g} is out of reach: "
            f"{resized(design, n, allocation).patients:,} patients give "
            f"{format_probability(achieved(n))}, and a much larger trial is past the limit. "
            "Lower the target, or check the risks and the rule."
        )

    most = int(MAX_PER_ARM / max(allocation, 1 / allocation))
    low, high = 0, min(FIRST_TRY, most)
    try:
        while not reaches(high) and high < most:
            low, high = high, min(2 * high, most)
    except LimitError:
        raise out_of_reach(low) from None
    if not reaches(high):
        raise out_of_reach(high)
    n = bisect_left(range(high), True, low + 1, key=reaches)
    while short := [size for size in range(n, min(n + STEADY, most) + 1) if not reaches(size)]:
        if (n := short[-1] + 1) > most:
            raise out_of_reach(most)
    return resized(design, n, allocation)


def find_cutoff(design: Design, alpha: float, control_risk: float) -> Design:
    """The design with the lowest cutoff whose false-positive rate is at most `alpha`.

    Stops for futility are left out, so that the rate holds even if one is overruled.
    """
    steps = 10 ** (2 - math.floor(math.log10(alpha)))
    cutoffs = range(steps // 2, steps)

    def holds(cutoff: int) -> bool:
        progress.advance()
        tried = replace(design.without_futility(), success=cutoff / steps)
        return false_positive_rate(tried, control_risk) <= alpha

    with Progress("Trying cutoffs", len(cutoffs).bit_length()) as progress:
        found = bisect_left(cutoffs, True, key=holds)
    if found == len(cutoffs):
        raise OptionError(
            f"--alpha {alpha:g}: no cutoff keeps false positives to {format_level(alpha)}; "
            "raise --interim-success, or weaken the priors"
        )
    return replace(design, success=cutoffs[found] / steps)


def find_both(
    design: Design, target: Target, allocation: float, alpha: float, control_risk: float
) -> Design:
    """Size and cutoff in turn. After the first round the cutoff only rises, so this ends."""
    design = find_size(replace(design, success=1 - alpha), target, allocation)
    while True:
        design = find_size(find_cutoff(design, alpha, control_risk), target, allocation)
        if false_positive_rate(design.without_futility(), control_risk) <= alpha:
            return design
