"""The line that divides the results that pass a rule from those that do not."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from likelier.analyses.planning.chances import Chances
from likelier.analyses.planning.laws import BLOCK
from likelier.core.arrays import Ints


@dataclass(frozen=True, eq=False)
class Boundary:
    """For each count of control hits, the fewest treatment hits with a chance above `cutoff`.

    That is one more than the arm's size where no count will do. The line only climbs, so it is
    followed tile by tile, and only as far as it is asked for.
    """

    chances: Chances
    cutoff: float
    _blocks: dict[int, Ints] = field(default_factory=dict, init=False)

    def needed(self, control: range) -> Ints:
        first, last = control.start // BLOCK, control[-1] // BLOCK
        for block in range(first, last + 1):
            if block not in self._blocks:
                self._blocks[block] = self._follow(block)
        joined = np.concatenate([self._blocks[block] for block in range(first, last + 1)])
        return joined[control.start - first * BLOCK :][: len(control)]

    def needed_beside(self, control: int) -> int:
        return int(self.needed(range(control, control + 1))[0])

    def _follow(self, block: int) -> Ints:
        sizes = self.chances.sizes
        control = range(sizes.control + 1)[block * BLOCK : (block + 1) * BLOCK]
        treatment = range(sizes.treatment + 1)
        if self.cutoff >= 1:
            return np.full(len(control), len(treatment))
        tiles = self.chances.given(control)

        def first_row_passes(hits: int) -> bool:
            return bool(tiles(range(hits, hits + 1))[0, 0] > self.cutoff)

        if block - 1 in self._blocks:
            start = int(self._blocks[block - 1][-1])
        else:
            start = bisect_left(treatment, True, key=first_row_passes)
        needed = np.full(len(control), start)
        width = BLOCK + BLOCK // 4  # so that one tile usually holds the whole climb
        for left in range(start, len(treatment), width):
            fails = tiles(treatment[left : left + width]) <= self.cutoff
            needed += fails.sum(axis=1)
            if not fails[-1, -1]:
                break
        return needed
