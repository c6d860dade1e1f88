"""The probabilities on which a rule decides, for a whole tile of possible results at once.

Both rise with the treatment arm's hits and fall with the control arm's, under any prior,
because the binomial has a monotone likelihood ratio.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import special

from likelier.analyses.planning.claims import Claim
from likelier.analyses.planning.laws import (
    Arms,
    BetaRisk,
    Law,
    as_array,
    bulk,
    log_likelihood,
    transition,
)
from likelier.analyses.planning.panels import gauss_rule
from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_sum_exp

# From a range of treatment hits to probabilities shaped (control hits, treatment hits).
Tiles = Callable[[range], Floats]
_LAST_EXACT_LOG_ODDS = 600.0


class Chances(Protocol):
    @property
    def sizes(self) -> Arms[int]: ...

    def given(self, control: range) -> Tiles: ...


def chance_at(chances: Chances, hits: Arms[int]) -> float:
    treatment, control = (range(count, count + 1) for count in hits)
    return float(np.clip(chances.given(control)(treatment)[0, 0], 0, 1))


@dataclass(frozen=True)
class Posterior:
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
        hits = as_array(control)
        lowest, highest = map(bulk, self._masses(hits[[0, -1]], slice(None)))
        used = slice(lowest.start, highest.stop)
        masses, edges = self._masses(hits, used), self.claim.edge(self._rule[0][used])
        return lambda treatment: masses @ self._tails(as_array(treatment), edges).T

    def _masses(self, hits: Ints, used: slice) -> Floats:
        (nodes, log_weights), n = self._rule, self.sizes.control
        log_evidence = self.priors.control.log_sequence(hits, n)[:, None]
        return np.exp(log_likelihood(hits, n, nodes[used]) + log_weights[used] - log_evidence)

    def _tails(self, hits: Ints, edges: Floats) -> Floats:
        prior, n = self.priors.treatment, self.sizes.treatment
        parts = prior.log_parts(hits, n)
        shares = np.exp(parts - log_sum_exp(parts)[:, None])
        tails = np.zeros((len(hits), len(edges)))
        for share, (a, b) in zip(shares.T, prior.shapes, strict=True):
            tails += share[:, None] * _beta_tails(a + hits, b + (n - hits), edges)
        return tails


def _beta_tails(a: Floats, b: Floats, edges: Floats) -> Floats:
    """P(log odds > edge) for a run of betas in which each has one more hit than the last.

    Only the first needs the incomplete beta function; each step adds a binomial term.
    """
    low = edges < 0
    near, far = np.where(low, a[0], b[0]), np.where(low, b[0], a[0])
    held = np.minimum(np.abs(edges), _LAST_EXACT_LOG_ODDS)
    outer = special.betainc(near, far, special.expit(-held)) * np.exp(near * (held - np.abs(edges)))
    hits, misses = a[:-1], b[1:]
    log_ways = special.gammaln(a[0] + b[0]) - special.gammaln(hits + 1) - special.gammaln(b[:-1])
    steps = np.outer(hits, special.log_expit(edges)) + np.outer(misses, special.log_expit(-edges))
    return np.vstack([np.where(low, 1 - outer, outer), np.exp(steps + log_ways[:, None])]).cumsum(0)


@dataclass(frozen=True)
class Predictive:
    """The probability of succeeding at `final` sizes, from a result at `sizes`.

    `needed` gives the treatment hits that success takes, for a range of final control hits.
    """

    laws: Arms[Law]
    sizes: Arms[int]
    final: Arms[int]
    needed: Callable[[range], Ints]

    def given(self, control: range) -> Tiles:
        totals, moves = transition(
            self.laws.control, control, self.sizes.control, self.final.control
        )
        needed = self.needed(totals)
        return lambda treatment: moves @ self._reaches(treatment, needed).T

    def _reaches(self, hits: range, needed: Ints) -> Floats:
        totals, moves = transition(
            self.laws.treatment, hits, self.sizes.treatment, self.final.treatment
        )
        at_least = np.zeros((len(hits), len(totals) + 1))
        at_least[:, :-1] = moves[:, ::-1].cumsum(axis=1)[:, ::-1]
        return at_least.take(needed - totals.start, axis=1, mode="clip")
