"""Stopping boundaries, and the posterior and predictive probabilities that they are drawn on.

Both probabilities are found for a whole tile of possible results at once. They rise with the
treatment arm's responses and fall with the control arm's, under any prior, because the binomial
has a monotone likelihood ratio.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import special

from likelier.analyses.planning.arm_models import (
    BLOCK,
    ArmModel,
    Arms,
    BetaRisk,
    as_array,
    bulk,
    gauss_rule,
    log_likelihood,
    transition,
)
from likelier.analyses.planning.claims import Claim
from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_sum_exp

# From a range of treatment responses to probabilities shaped (control responses, treatment
# responses).
Tiles = Callable[[range], Floats]
_LAST_EXACT_LOG_ODDS = 600.0


class DecisionProbability(Protocol):
    @property
    def sizes(self) -> Arms[int]: ...

    def given(self, control: range) -> Tiles: ...


def chance_at(chances: DecisionProbability, responses: Arms[int]) -> float:
    treatment, control = (range(count, count + 1) for count in responses)
    return float(np.clip(chances.given(control)(treatment)[0, 0], 0, 1))


@dataclass(frozen=True)
class PosteriorProbability:
    """The posterior probability of the claim: control's density times treatment's tail, summed.

    All results share the nodes, so a tile is one matrix product.
    """

    claim: Claim
    priors: Arms[BetaRisk]
    sizes: Arms[int]

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        """Nodes in control's log odds, and log weights that include its prior."""
        treatment, control = self.priors
        nodes, weights = gauss_rule(
            control.panel_ends(self.sizes.control),
            self.claim.control_at_edge(treatment.panel_ends(self.sizes.treatment)),
        )
        return nodes, np.log(weights) + control.prior.log_odds.log_density(control.sign * nodes)

    def given(self, control: range) -> Tiles:
        if self.claim.is_single_arm:
            edge = self.claim.sign * special.logit([self.claim.threshold.value])
            return lambda treatment: self._tails(as_array(treatment), edge).T
        responses = as_array(control)
        lowest, highest = map(bulk, self._masses(responses[[0, -1]], slice(None)))
        used = slice(lowest.start, highest.stop)
        masses, edges = self._masses(responses, used), self.claim.edge(self._rule[0][used])
        return lambda treatment: masses @ self._tails(as_array(treatment), edges).T

    def _masses(self, responses: Ints, used: slice) -> Floats:
        (nodes, log_weights), n = self._rule, self.sizes.control
        log_evidence = self.priors.control.log_sequence(responses, n)[:, None]
        return np.exp(log_likelihood(responses, n, nodes[used]) + log_weights[used] - log_evidence)

    def _tails(self, responses: Ints, edges: Floats) -> Floats:
        prior, n = self.priors.treatment, self.sizes.treatment
        parts = prior.log_parts(responses, n)
        shares = np.exp(parts - log_sum_exp(parts)[:, None])
        tails = np.zeros((len(responses), len(edges)))
        for share, (a, b) in zip(shares.T, prior.shapes, strict=True):
            tails += share[:, None] * _beta_tails(a + responses, b + (n - responses), edges)
        return tails


def _beta_tails(a: Floats, b: Floats, edges: Floats) -> Floats:
    """P(log odds > edge) for a run of betas in which each has one more response than the last.

    Only the first needs the incomplete beta function; each step adds a binomial term.
    """
    low = edges < 0
    near, far = np.where(low, a[0], b[0]), np.where(low, b[0], a[0])
    held = np.minimum(np.abs(edges), _LAST_EXACT_LOG_ODDS)
    outer = special.betainc(near, far, special.expit(-held)) * np.exp(near * (held - np.abs(edges)))
    responses, non_responses = a[:-1], b[1:]
    log_ways = (
        special.gammaln(a[0] + b[0]) - special.gammaln(responses + 1) - special.gammaln(b[:-1])
    )
    steps = np.outer(responses, special.log_expit(edges)) + np.outer(
        non_responses, special.log_expit(-edges)
    )
    return np.vstack([np.where(low, 1 - outer, outer), np.exp(steps + log_ways[:, None])]).cumsum(0)


@dataclass(frozen=True)
class PredictiveProbability:
    """The probability of succeeding at `final` sizes, from a result at `sizes`.

    `needed` gives the treatment responses that success takes, for a range of control's final ones.
    """

    models: Arms[ArmModel]
    sizes: Arms[int]
    final: Arms[int]
    needed: Callable[[range], Ints]

    def given(self, control: range) -> Tiles:
        totals, moves = transition(
            self.models.control, control, self.sizes.control, self.final.control
        )
        needed = self.needed(totals)
        return lambda treatment: moves @ self._reaches(treatment, needed).T

    def _reaches(self, responses: range, needed: Ints) -> Floats:
        totals, moves = transition(
            self.models.treatment, responses, self.sizes.treatment, self.final.treatment
        )
        at_least = np.zeros((len(responses), len(totals) + 1))
        at_least[:, :-1] = moves[:, ::-1].cumsum(axis=1)[:, ::-1]
        return at_least.take(needed - totals.start, axis=1, mode="clip")


@dataclass(frozen=True, eq=False)
class Boundary:
    """For each count of control responses, the fewest with treatment whose chance exceeds `cutoff`.

    That is one more than the arm's size where no count will do. The line only climbs, so it is
    followed tile by tile, and only as far as it is asked for.
    """

    chances: DecisionProbability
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

        def first_row_passes(responses: int) -> bool:
            return bool(tiles(range(responses, responses + 1))[0, 0] > self.cutoff)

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
