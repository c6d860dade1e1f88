"""How one arm's hits come about: from a known risk, or from a risk that is itself uncertain."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import special

from likelier.analyses.planning.panels import gauss_rule, panel_ends
from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_sum_exp
from likelier.core.priors import Prior, RiskPrior

T_co = TypeVar("T_co", covariant=True)

# The probability that may be cut from each tail at each step.
NEGLIGIBLE = 1e-13
# Counts are taken this many at a time, so that the work stays near a boundary or a band.
BLOCK = 128
_FARTHEST_LOG_ODDS = 40.0


class Arms(NamedTuple, Generic[T_co]):
    treatment: T_co
    control: T_co


class Law(Protocol):
    def log_sequence(self, hits: Ints, n: int) -> Floats:
        """For increasing `hits`, the log probability of any one order of them in `n` patients."""


@dataclass(frozen=True)
class KnownRisk:
    log_odds: float

    def log_sequence(self, hits: Ints, n: int) -> Floats:
        return log_likelihood(hits, n, np.array([self.log_odds]))[:, 0]


@dataclass(frozen=True)
class BetaRisk:
    """A prior on the risk of an event; `sign` is -1 where hits are non-events."""

    prior: RiskPrior
    sign: int

    @cached_property
    def shapes(self) -> Floats:
        """A row for each component: its imagined hits and misses."""
        return np.array([(beta.a, beta.b)[:: self.sign] for _, beta in self.prior.components])

    def panel_ends(self, n: int) -> Floats:
        return panel_ends(n + self.shapes.sum(axis=1).max(), self.shapes.min())

    def log_parts(self, hits: Ints, n: int) -> Floats:
        """Each component's share of `log_sequence`, shaped (hits, component)."""
        a, b = self.shapes.T
        scale = np.log([weight for weight, _ in self.prior.components]) - special.betaln(a, b)
        return scale + special.betaln(a + hits[:, None], b + (n - hits[:, None]))

    def log_sequence(self, hits: Ints, n: int) -> Floats:
        return log_sum_exp(self.log_parts(hits, n))


@dataclass(frozen=True, eq=False)
class ShiftedRisk:
    """Known log odds plus an uncertain log odds ratio, as a fine mixture of known risks."""

    log_odds: Floats
    log_weights: Floats

    @classmethod
    def of(cls, control_risk: float, effect: Prior, sign: int, n: int) -> "ShiftedRisk":
        """Fine enough for `n` patients. The nodes are quantiles, so any prior is exact in mass."""
        base = special.logit(control_risk)
        own = np.concatenate([[0.0, 1.0], special.ndtr(np.arange(-7, 7.5, 0.5))])
        levels, weights = gauss_rule(own, effect.cdf(panel_ends(n, 1.0) - base))
        kept = (levels > 0) & (levels < 1) & (weights > 0)
        log_odds = sign * (base + effect.quantile(levels[kept]))
        log_odds = np.clip(log_odds, -_FARTHEST_LOG_ODDS, _FARTHEST_LOG_ODDS)
        return cls(log_odds[::sign], np.log(weights[kept])[::sign])

    def log_sequence(self, hits: Ints, n: int) -> Floats:
        # Risks more than 10 sd from a count add nothing; on the arcsine scale the sd is constant.
        angles = np.arcsin(np.sqrt(special.expit(self.log_odds)))
        reach = 5 / np.sqrt(max(n, 1e-2))
        logs = []
        for block in np.split(hits, range(BLOCK, len(hits), BLOCK)):
            ends = np.arcsin(np.sqrt(block[[0, -1]] / max(n, 1))) + np.array([-reach, reach])
            first, last = np.searchsorted(angles, ends)
            near = slice(max(first - 1, 0), last + 1)
            terms = log_likelihood(block, n, self.log_odds[near]) + self.log_weights[near]
            logs.append(log_sum_exp(terms))
        return np.concatenate(logs)


def log_likelihood(hits: Ints, n: int, log_odds: Floats) -> Floats:
    """Shaped (hits, log odds), without the binomial coefficient."""
    hit, miss = special.log_expit(log_odds), special.log_expit(-log_odds)
    return np.outer(hits, hit) + np.outer(n - hits, miss)


def transition(
    law: Law, hits: range, before: int, after: int, stride: int = 1
) -> tuple[range, Floats]:
    """The totals that `hits` in `before` patients can grow to in `after`, and their chances.

    The matrix has a row for each of `hits`, and a column for each total that `stride` divides.
    """
    more, counts = after - before, as_array(hits)
    log_choose = _log_choose(more)
    log_now = law.log_sequence(counts, before)
    log_then = law.log_sequence(np.arange(hits.start, hits[-1] + more + 1), after)
    # More hits now mean more hits later, so the first and last rows bound all the others.
    lowest = bulk(np.exp(log_choose[1:-1] + log_then[: more + 1] - log_now[0]))
    highest = bulk(np.exp(log_choose[1:-1] + log_then[-more - 1 :] - log_now[-1]))
    first = math.ceil((hits.start + lowest.start) / stride) * stride
    totals = range(first, hits[-1] + highest.stop, stride)
    columns = as_array(totals)
    ways = log_choose.take(columns - counts[:, None] + 1, mode="clip")
    return totals, np.exp(ways + log_then[columns - hits.start] - log_now[:, None])


def bulk(masses: Floats) -> slice:
    """All but a negligible mass at each end."""
    start = np.searchsorted(np.cumsum(masses), NEGLIGIBLE)
    stop = len(masses) - np.searchsorted(np.cumsum(masses[::-1]), NEGLIGIBLE)
    return slice(int(start), int(stop))


def as_array(counts: range) -> Ints:
    return np.arange(counts.start, counts.stop, counts.step)


@lru_cache(maxsize=16)
def _log_choose(n: int) -> Floats:
    """log C(n, k) for k from -1 to n + 1."""
    log_factorials = special.gammaln(np.arange(1, n + 2))
    inside = log_factorials[-1] - log_factorials - log_factorials[::-1]
    return np.concatenate([[-np.inf], inside, [-np.inf]])
