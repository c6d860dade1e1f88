"""How one arm's responses come about: from a known risk, or from one that is itself uncertain.

A response is the outcome that a successful trial has more of with treatment (see `Claim`). An
uncertain risk is integrated out by composite Gauss-Legendre quadrature in its log odds.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import special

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


class ArmModel(Protocol):
    def log_sequence(self, responses: Ints, n: int) -> Floats:
        """For increasing `responses`, the log probability of one order of them in `n`."""


@dataclass(frozen=True)
class KnownRisk:
    log_odds: float

    def log_sequence(self, responses: Ints, n: int) -> Floats:
        return log_likelihood(responses, n, np.array([self.log_odds]))[:, 0]


@dataclass(frozen=True)
class BetaRisk:
    """A prior on the risk of an event; `sign` is -1 where responses are non-events."""

    prior: RiskPrior
    sign: int

    @cached_property
    def shapes(self) -> Floats:
        """A row for each component: its imagined responses and non-responses."""
        return np.array([(beta.a, beta.b)[:: self.sign] for _, beta in self.prior.components])

    def panel_ends(self, n: int) -> Floats:
        return panel_ends(n + self.shapes.sum(axis=1).max(), self.shapes.min())

    def log_parts(self, responses: Ints, n: int) -> Floats:
        """Each component's share of `log_sequence`, shaped (responses, component)."""
        a, b = self.shapes.T
        scale = np.log([weight for weight, _ in self.prior.components]) - special.betaln(a, b)
        return scale + special.betaln(a + responses[:, None], b + (n - responses[:, None]))

    def log_sequence(self, responses: Ints, n: int) -> Floats:
        return log_sum_exp(self.log_parts(responses, n))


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

    def log_sequence(self, responses: Ints, n: int) -> Floats:
        # Risks more than 10 sd from a count add nothing; on the arcsine scale the sd is constant.
        angles = np.arcsin(np.sqrt(special.expit(self.log_odds)))
        reach = 5 / np.sqrt(max(n, 1e-2))
        logs = []
        for block in np.split(responses, range(BLOCK, len(responses), BLOCK)):
            ends = np.arcsin(np.sqrt(block[[0, -1]] / max(n, 1))) + np.array([-reach, reach])
            first, last = np.searchsorted(angles, ends)
            near = slice(max(first - 1, 0), last + 1)
            terms = log_likelihood(block, n, self.log_odds[near]) + self.log_weights[near]
            logs.append(log_sum_exp(terms))
        return np.concatenate(logs)


def log_likelihood(responses: Ints, n: int, log_odds: Floats) -> Floats:
    """Shaped (responses, log odds), without the binomial coefficient."""
    response, non_response = special.log_expit(log_odds), special.log_expit(-log_odds)
    return np.outer(responses, response) + np.outer(n - responses, non_response)


def transition(
    model: ArmModel, responses: range, before: int, after: int, stride: int = 1
) -> tuple[range, Floats]:
    """The totals that `responses` in `before` patients can grow to in `after`, and their chances.

    The matrix has a row for each of `responses`, and a column for each total that `stride` divides.
    """
    more, counts = after - before, as_array(responses)
    log_choose = _log_choose(more)
    log_now = model.log_sequence(counts, before)
    log_then = model.log_sequence(np.arange(responses.start, responses[-1] + more + 1), after)
    # More responses now mean more responses later, so the first and last rows bound all the others.
    lowest = bulk(np.exp(log_choose[1:-1] + log_then[: more + 1] - log_now[0]))
    highest = bulk(np.exp(log_choose[1:-1] + log_then[-more - 1 :] - log_now[-1]))
    first = math.ceil((responses.start + lowest.start) / stride) * stride
    totals = range(first, responses[-1] + highest.stop, stride)
    columns = as_array(totals)
    ways = log_choose.take(columns - counts[:, None] + 1, mode="clip")
    return totals, np.exp(ways + log_then[columns - responses.start] - log_now[:, None])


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


SDS_PER_PANEL = 4.0
TAIL_GROWTH = 1.5
TAIL_DEPTH = 30.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)


def panel_ends(weight: float, least_shape: float) -> Floats:
    """Ends of panels for every beta whose shapes sum to `weight` or less.

    On the arcsine scale such betas all have one sd, so the panels are even there. Beyond the last
    of them a density falls exponentially, no slower than `least_shape`, and the panels grow.
    """
    count = math.ceil(math.pi * math.sqrt(weight + 16) / SDS_PER_PANEL / 2)
    angles = np.linspace(0, math.pi / 4, count + 1)[1:]
    body = special.logit(np.sin(angles) ** 2)
    steps = math.ceil(math.log(TAIL_DEPTH / min(least_shape, 1), TAIL_GROWTH))
    tail = body[0] - np.cumsum(TAIL_GROWTH ** np.arange(steps) / TAIL_GROWTH)
    left = np.concatenate([tail[::-1], body[:-1]])
    return np.concatenate([left, [0.0], -left[::-1]])


def gauss_rule(*ends: Floats) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on the panels that all these ends make together."""
    merged = np.unique(np.concatenate(ends))
    merged = merged[np.isfinite(merged)]
    half = np.diff(merged)[:, None] / 2
    return (merged[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
