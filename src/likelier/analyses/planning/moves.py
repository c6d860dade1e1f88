"""Moves one arm's hits on from one look to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likelier.analyses.planning.laws import BLOCK, Law, transition
from likelier.core.arrays import Floats

# Summing every s-th term of a hypergeometric law, times s, errs by 2 exp(-sd² (1 - cos(2π/s))) or
# so. With s from 4 to this many sds, that is below 1e-13.
SDS_PER_STRIDE = 0.7
SHORTEST_STRIDE = 4
# The counts that a block of a thinned move takes in or gives out.
THIN_BLOCK = 32


@dataclass(frozen=True)
class Move:
    """A transition matrix. It is a band, so it is held as blocks of rows, each with its totals."""

    totals: range
    blocks: Sequence[tuple[range, Floats]]

    @classmethod
    def of(cls, law: Law, hits: range, before: int, after: int, stride: int = 1) -> "Move":
        """To every `stride`-th total, which then stands for those around it."""
        rows = max(BLOCK, THIN_BLOCK * stride * hits.step) // hits.step
        blocks = []
        for row in range(0, len(hits), rows):
            totals, chances = transition(law, hits[row : row + rows], before, after, stride)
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


def moves_between(law: Law, hits: range, before: int, after: int) -> list[Move]:
    """One move, or for many patients two much smaller ones that meet half way.

    Given the hits at both ends, those half way are hypergeometric under any law. That is so smooth
    that a thinned set of them gives the same sum, and about 70 serve for a trial of any size.
    """
    stride = _stride(law, hits, before, after) if len(hits) > BLOCK else 1
    if stride < SHORTEST_STRIDE:
        return [Move.of(law, hits, before, after)]
    half_way = (before + after) // 2
    thinning = Move.of(law, hits, before, half_way, stride)
    return [thinning, Move.of(law, thinning.totals, half_way, after)]


def _stride(law: Law, hits: range, before: int, after: int) -> int:
    """Set by the narrowest hypergeometric, which has the fewest new hits or the fewest misses."""
    lowest, _ = transition(law, hits[:1], before, after)
    highest, _ = transition(law, hits[-1:], before, after)
    more = after - before
    fewest = min(lowest[0] - hits[0], more - (highest[-1] - hits[-1]))
    variance = fewest * (more - fewest) / (4 * more) if more else 0
    return int(SDS_PER_STRIDE * math.sqrt(variance))
