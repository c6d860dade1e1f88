"""A normal stand-in for each row's likelihood and each prior, by expectation propagation.

Given the sds, a mixed model of stand-ins is normal throughout, and has closed forms. Each stand-in
is chosen so that putting the real factor back in its place would move neither the mean nor the
variance (Minka 2001). Unlike a parabola at the mode, that suits a row with no events. They only
shape the proposal, so their errors cost draws and not accuracy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_normal_density, softmax
from likelier.core.priors import Normal, Prior
from likelier.inference.hierarchical.marginal_likelihood import like_normal
from likelier.inference.likelihood import Binomials, blocks
from likelier.inference.mixed.covariance import Spreads, StandardEffects
from likelier.inference.mixed.model import MixedModel, UnknownSd
from likelier.inference.newton import LaplaceApproximation, covariance_root, damping
from likelier.inference.quadrature.gauss_hermite import gauss_hermite

# Twelve nodes find the moments well enough, even at the cliff that a row of no events makes.
NODES = gauss_hermite(np.zeros(1), np.ones(1), 12)
# The share of each update that is taken, since all rows are updated at once.
DAMPING = 0.8
# Numbers in the largest temporary array.
ROOM = 1 << 19


class Parabolas(NamedTuple):
    """Log densities pull * x - precision * x² / 2."""

    pull: Floats
    precision: Floats

    def matched(self, real: Callable[[Floats], Floats], mean: Floats, sd: Floats) -> "Parabolas":
        """Moved towards the `real` log densities, where the posterior has this mean and sd."""
        z, log_weights = NODES
        x = mean + sd * z
        logs = real(x) - x * (self.pull - self.precision * x / 2)
        shares = softmax(np.maximum(logs, -1e300) + log_weights + log_normal_density(z), axis=0)
        shift = z[:, 0] @ shares
        # Beyond these bounds the nodes could not have measured it.
        ratio = np.clip(z[:, 0] ** 2 @ shares - shift**2, 0.3, 3)
        gain = np.maximum((1 / ratio - 1) / sd**2, -self.precision)
        pull = gain * mean + (gain + sd**-2) * sd * np.clip(shift, -2, 2)
        return Parabolas(self.pull + DAMPING * pull, self.precision + DAMPING * gain)


class LinearRows(NamedTuple):
    """The rows' log odds as `design @ [coefficients, 1] + effects @ u`, near some point."""

    design: Floats
    effects: Floats


@dataclass(frozen=True)
class StandIns:
    """The model's rows must be in order of their groups."""

    model: MixedModel
    linear: LinearRows
    rows: Parabolas
    priors: Parabolas
    """Of the coefficients; nothing for those with an `UnknownSd`."""

    @classmethod
    def first(cls, model: MixedModel, spreads: Spreads) -> "StandIns":
        """By a few rounds of iteratively reweighted least squares, from the rows' own estimates."""
        outcomes, counts = model.outcomes, Binomials(*model.outcomes[:2])
        known = [(0.0, 0.0) if isinstance(x, UnknownSd) else like_normal(x) for x in model.priors]
        centre, precision = np.reshape(known, (-1, 2)).T
        x = np.where(outcomes.trials > 0, counts.rough_logit()[0], 0.0)
        priors = Parabolas(centre * precision, precision)
        linear = _linearised(model, np.zeros(len(centre)), x)
        for _ in range(2):
            score, information = counts.slopes(x)
            rows = Parabolas(score + information * x, information + outcomes.precision)
            found = cls(model, linear, rows, priors)
            step = found.moments(spreads).rows - x
            x = x + step * damping(np.abs(step))
        return found

    @classmethod
    def near(cls, model: MixedModel, spreads: Spreads) -> "StandIns":
        """Two rounds on from the `first`, for spreads that are known well enough."""
        found = cls.first(model, spreads)
        for _ in range(2):
            found = found.improved(found.moments(spreads))
        return found

    def improved(self, moments: "NormalPosterior") -> "StandIns":
        """One round of expectation propagation."""
        model, normal = self.model, moments.coefficients
        rows = self.rows.matched(model.outcomes.log_likelihood, moments.rows, moments.row_sds)
        # A normal row is its own stand-in, and rounding alone could move it.
        rows = Parabolas(*np.where(model.outcomes.trials > 0, rows, self.rows))
        priors = np.array(self.priors)
        for j, prior in enumerate(model.priors):
            if isinstance(prior, Prior) and prior.proper and not isinstance(prior, Normal):
                own, at = Parabolas(*priors[:, j, None]), slice(j, j + 1)
                priors[:, at] = own.matched(prior.logpdf, normal.mode[at], normal.sd[at])
        linear = _linearised(model, normal.mode, moments.rows) if model.bend else self.linear
        return replace(self, linear=linear, rows=rows, priors=Parabolas(*priors))

    @cached_property
    def _weighted(self) -> Floats:
        """The slope of each stand-in is minus this times [coefficients, 1], at effects of 0."""
        weighted = self.linear.design * self.rows.precision[:, None]
        weighted[:, -1] -= self.rows.pull
        return weighted

    @cached_property
    def information(self) -> Floats:
        """About each group's effects: (group, effect, effect)."""
        effects = self.linear.effects
        return self._by_group(effects * self.rows.precision[:, None], effects)

    @cached_property
    def pull(self) -> Floats:
        """Times [coefficients, 1], the slope in each group's effects at 0: (group, effect, ...)."""
        return -self._by_group(self.linear.effects, self._weighted)

    @cached_property
    def _without_effects(self) -> Floats:
        """The information about the coefficients, with minus their score at 0 in a last column."""
        return self.linear.design[:, :-1].T @ self._weighted

    @cached_property
    def _starts(self) -> Ints:
        assert self.model.groups is not None
        return np.flatnonzero(np.diff(self.model.groups, prepend=-1))

    def _by_group(self, left: Floats, right: Floats) -> Floats:
        sums = np.empty((len(self._starts), left.shape[1], right.shape[1]))
        for k, column in enumerate(left.T):
            sums[:, k] = np.add.reduceat(column[:, None] * right, self._starts)
        return sums

    def given(self, spreads: Spreads) -> LaplaceApproximation:
        """The coefficients' posterior at each point. Its evidence lacks one constant for all."""
        size = len(self.model.priors)
        parts = blocks(len(spreads), ROOM // (self.pull.size + size * size + 1))
        found = zip(*(self._given(spreads[part]) for part in parts), strict=True)
        return LaplaceApproximation(*map(np.concatenate, found))

    def _given(self, spreads: Spreads) -> tuple[Floats, Floats, Floats]:
        size, count = len(self.model.priors), len(spreads)
        effects = StandardEffects(self.information, spreads.root)
        explained = np.zeros((count, size + 1, size + 1))
        for white in effects.whitened(self.pull.transpose(1, 2, 0)[..., None]):
            white = np.ascontiguousarray(white.transpose(2, 0, 1))
            explained += white @ white.mT
        value = explained[:, -1, -1] / 2 + np.sum(effects.log_volume, axis=0)
        system = self._without_effects - explained[:, :-1]
        precision = np.tile(self.priors.precision, (count, 1))
        for scale, columns in self.model.shrunken.items():
            precision[:, columns] = spreads.of(scale)[:, None] ** -2
            value -= len(columns) * np.log(spreads.of(scale))
        information = system[..., :-1]
        information[:, np.arange(size), np.arange(size)] += precision
        root = covariance_root(information)
        white = np.vecmat(self.priors.pull - system[..., -1], root)
        return np.matvec(root, white), value + np.vecdot(white, white) / 2, root

    def moments(self, spreads: Spreads) -> "NormalPosterior":
        """At a single point."""
        mode, value, root = (each[0] for each in self._given(spreads))
        lower, (design, effects) = spreads.root[..., 0], self.linear
        precision = np.eye(len(lower)) + lower.T @ self.information @ lower
        covariance = lower @ np.linalg.solve(precision, lower.T)
        follow, groups = covariance @ self.pull, self.model.groups
        for k, column in enumerate(effects.T):
            design = design + column[:, None] * follow[groups, k]
        variance = np.square(design[:, :-1] @ root).sum(axis=1)
        variance += np.einsum("ik,ikm,im->i", effects, covariance[groups], effects)
        normal = LaplaceApproximation(mode, value, root)
        return NormalPosterior(
            normal, design @ np.r_[mode, 1], np.sqrt(np.maximum(variance, 1e-12))
        )


class NormalPosterior(NamedTuple):
    """The posterior under stand-ins, of the coefficients and of each row's log odds."""

    coefficients: LaplaceApproximation
    rows: Floats
    row_sds: Floats


def _linearised(model: MixedModel, coefficients: Floats, log_odds: Floats) -> LinearRows:
    design = np.column_stack([model.fixed, np.broadcast_to(model.offset, len(log_odds))])
    assert model.effects is not None
    if not model.bend:
        return LinearRows(design, model.effects)
    measure, effect = model.bend.measure, model.bend.design @ coefficients
    # The other arm's log odds differ by the effect on the link, so a few steps find the baseline.
    baseline = log_odds
    for _ in range(3):
        half = measure.expand(baseline, effect)
        slope = np.maximum(1 + half.m, 0.05)
        baseline = baseline + np.clip((log_odds - baseline - half.h) / slope, -1, 1)
    half = measure.expand(baseline, effect)
    design *= 1 + half.m[:, None]
    design[:, :-1] += half.y[:, None] * model.bend.design
    design[:, -1] += half.h - half.m * baseline - half.y * effect
    return LinearRows(design, model.effects * (1 + half.m[:, None]))
