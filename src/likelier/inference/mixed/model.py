"""What a mixed model is, and what its fit gives.

Row i has the predictor

    offset[i] + fixed[i] @ coefficients + effects[i] @ u[groups[i]],

where each group's u is normal round 0. Random intercepts and slopes, shrunken subgroups, network
meta-analysis and the bivariate model of diagnostic accuracy are all of this form.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_normal_density, softmax
from likelier.core.marginals import DrawsMarginal
from likelier.core.measures import RiskContrast
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.inference.importance import stratified_normals
from likelier.inference.likelihood import log_choose, softplus

# The share of the effective draws that must remain without a group: 15% more Monte Carlo error.
LEAST_KEPT = 0.75
# Rows that have no groups are worked in runs of this many.
RUN = 256


@dataclass(frozen=True, eq=False)
class UnknownSd:
    """An unknown standard deviation. Whatever holds the same object has the same one."""

    prior: Prior

    @property
    def guess(self) -> float:
        """A middling sd in log odds to start from, if the prior allows it."""
        return float(np.clip(0.5, *self.prior.quantile([0.2, 0.8])))


class Outcomes(NamedTuple):
    """Rows whose log likelihood at a predictor x is

    constant + total * x - trials * log(1 + exp(x)) - precision * x² / 2.

    A binomial row has no precision and a normal row no trials, so one model can hold both.
    """

    total: Floats
    trials: Floats
    precision: Floats
    constant: Floats

    @classmethod
    def binomial(cls, events: ArrayLike, trials: ArrayLike) -> "Outcomes":
        """The predictor is the log odds. A row of no trials says nothing."""
        events, trials = np.asarray(events, float), np.asarray(trials, float)
        return cls(events, trials, np.zeros_like(events), log_choose(trials, events))

    @classmethod
    def normal(cls, estimates: ArrayLike, variances: ArrayLike) -> "Outcomes":
        """The predictor is the mean."""
        estimates, precision = np.asarray(estimates, float), 1 / np.asarray(variances, float)
        constant = log_normal_density(estimates * np.sqrt(precision)) + np.log(precision) / 2
        return cls(estimates * precision, np.zeros_like(estimates), precision, constant)

    @classmethod
    def joined(cls, *parts: "Outcomes") -> "Outcomes":
        return cls(*np.hstack(parts))

    def log_likelihood(self, x: Floats) -> Floats:
        """Of each row, at predictors with the rows on their last axis."""
        bent = self.trials * softplus(x) + self.precision * x * x / 2
        return self.constant + self.total * x - bent


class Bend(NamedTuple):
    """An effect on the risk ratio or risk difference, which is not linear in the log odds.

    The predictor is then the baseline m, and a row's log odds are m + h(m, y), as `measure`
    defines h, with y = design @ coefficients. So `design` has +1 for a treated row and -1 for a
    control, in the column of the effect, and `fixed` has 0 there.
    """

    measure: RiskContrast
    design: Floats


@dataclass(frozen=True, eq=False)
class MixedModel:
    outcomes: Outcomes
    fixed: Floats
    """(row, coefficient)."""
    priors: Sequence[Prior | UnknownSd]
    """Of each coefficient. An `UnknownSd` makes it normal round 0, with that sd."""
    groups: Ints | None = None
    """The group of each row, numbered from 0 with no gaps, in any order."""
    effects: Floats | None = None
    """(row, effect). A group lacks the last effects if their columns are 0 in all its rows."""
    sds: Sequence[float | UnknownSd] = ()
    """Of each effect between groups."""
    concentration: float | None = None
    """Of the LKJ prior on the effects' correlations: 1 is uniform. None makes them independent."""
    offset: Floats | float = 0.0
    bend: Bend | None = None

    @cached_property
    def scales(self) -> list[UnknownSd]:
        return list(dict.fromkeys(x for x in (*self.sds, *self.priors) if isinstance(x, UnknownSd)))

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The effects that are correlated."""
        return list(combinations(range(len(self.sds)), 2)) if self.concentration else []

    @cached_property
    def shrunken(self) -> dict[UnknownSd, Ints]:
        """The coefficients that have each `UnknownSd`."""
        columns = {x: np.flatnonzero([prior is x for prior in self.priors]) for x in self.scales}
        return {scale: found for scale, found in columns.items() if found.size}

    def in_groups(self) -> "MixedModel":
        """The same model with its rows in order of their groups."""
        rows = len(self.fixed)
        if self.groups is None or self.effects is None:
            return replace(self, groups=np.arange(rows) // RUN, effects=np.zeros((rows, 0)))
        order = np.argsort(self.groups, kind="stable")
        return replace(
            self,
            outcomes=Outcomes(*(each[order] for each in self.outcomes)),
            fixed=self.fixed[order],
            groups=self.groups[order],
            effects=self.effects[order],
            offset=np.broadcast_to(self.offset, rows)[order],
            bend=self.bend and self.bend._replace(design=self.bend.design[order]),
        )

    def predictors(self, coefficients: Floats, effects: Floats | None = None) -> Floats:
        """Each row's log odds or mean, shaped (row, draw). Without `effects`, these are 0."""
        x = self.fixed @ coefficients + np.reshape(self.offset, (-1, 1))
        if effects is not None and self.effects is not None:
            for column, of_groups in zip(self.effects.T, effects, strict=True):
                x += column[:, None] * of_groups[self.groups]
        if self.bend:
            x += self.bend.measure.half_log_odds_ratio(x, self.bend.design @ coefficients)
        return x


@dataclass(frozen=True, eq=False)
class MixedDraws:
    """Draws lie on the last axis: independent and weighted, or from `chains` laid end to end."""

    model: MixedModel
    coefficients: Floats
    scales: Mapping[UnknownSd, Floats]
    correlations: Floats
    """A row for each of the model's `pairs`."""
    weights: Floats
    """They sum to 1."""
    log_evidence: float
    log_evidence_error: float
    effects: Callable[[Ints], Floats]
    """The groups' effects at these draws, shaped (effect, group, draw). It may cost as much as
    the fit, so ask once, and for few draws where few will do."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """For a fit's `computation`."""
    chains: int = 0
    notes: tuple[Note, ...] = ()
    group_log_likelihood: Callable[[int], Floats] | None = None
    """One group's at every draw, but for a constant. Markov chains do not give it."""

    def __len__(self) -> int:
        return len(self.weights)

    def weights_without(self, group: int) -> Floats | None:
        """Case-deletion weights (Gelfand, Dey and Chang 1992), unless too few draws would count."""
        if self.group_log_likelihood is None:
            return None
        with np.errstate(all="ignore"):  # far in the tails, where the weights are 0
            logs = np.log(self.weights) - self.group_log_likelihood(group)
            weights = softmax(np.where(self.weights > 0, logs, -np.inf))
        is_enough = LEAST_KEPT * (weights @ weights) <= self.weights @ self.weights
        return weights if is_enough else None

    @property
    def method(self) -> str:
        return "nuts" if self.chains else "importance"

    @property
    def computed(self) -> str:
        """How, in words that can end "The posterior was computed by"."""
        if self.chains:
            each = len(self) // self.chains
            return f"Markov chain Monte Carlo, in {self.chains} chains of {each:,} draws"
        inner = ", with group effects integrated out by quadrature" if self.model.sds else ""
        return (
            f"importance sampling{inner}: {len(self):,} independent draws, "
            f"worth {self.details['effective_draws']:,.0f}"
        )

    def marginal(self, values: Floats, **known: Any) -> DrawsMarginal:
        """The posterior of any function of the draws; `known` are its bounds, tails or moments."""
        if self.chains:
            return DrawsMarginal(values.reshape(self.chains, -1), **known)
        return DrawsMarginal(values, self.weights, **known)

    @property
    def sds(self) -> Floats:
        """(effect, draw)."""
        each = (self.scales[x] if isinstance(x, UnknownSd) else x for x in self.model.sds)
        return np.array([np.broadcast_to(sd, len(self)) for sd in each]).reshape(-1, len(self))

    def new_effects(self, rng: np.random.Generator) -> Floats:
        """Those of a group that is not in the data, shaped (effect, draw)."""
        return normal_effects(self.sds, self.correlations, rng)


def partial_shape(concentration: float | None, size: int, first: int) -> float:
    """Both shapes of the beta prior on a partial correlation of this effect with a later one.

    These make the LKJ prior (Lewandowski, Kurowicka and Joe 2009).
    """
    return (concentration or 1) + (size - 2 - first) / 2


def normal_effects(sds: Floats, correlations: Floats, rng: np.random.Generator) -> Floats:
    """One draw of the effects for each column of their sds and correlations."""
    size, count = sds.shape
    scores = np.array([stratified_normals(count, rng) for _ in range(size)]).reshape(sds.shape)
    if not len(correlations):
        return sds * scores
    matrices = np.tile(np.eye(size) * (1 + 1e-12), (count, 1, 1))
    for (k, m), correlation in zip(combinations(range(size), 2), correlations, strict=True):
        matrices[:, m, k] = matrices[:, k, m] = correlation
    return sds * np.matvec(np.linalg.cholesky(matrices), scores.T).T
