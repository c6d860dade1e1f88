"""Each group's likelihood with its effects integrated out, at many draws of everything else.

A rule's nodes are placed by the group's normal stand-in, and weighted by its real likelihood.
Groups of one shape are worked together, in tiles that stay in the processor's cache.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.measures import RiskContrast
from likelier.inference.likelihood import blocks, softplus
from likelier.inference.mixed.covariance import Spreads, StandardEffects
from likelier.inference.mixed.rules import Cubature
from likelier.inference.mixed.stand_ins import StandIns

# Nodes in a tile, over its groups and draws; and the rows of a group that are taken at a time.
TILE, ROWS = 1 << 15, 8
# Up to this many subjects, single precision gives a group's log likelihood to about 0.003.
MAX_QUICK_TRIALS = 20_000
# Single precision overflows at exp(88). A risk is 1 to all its digits long before.
MAX_QUICK_LOGIT = 40


class ParameterDraws(NamedTuple):
    """`coefficients` end with a row of ones, for the offset. `root` is that of the effects."""

    coefficients: Floats
    root: Floats

    @classmethod
    def of(cls, coefficients: Floats, spreads: Spreads) -> "ParameterDraws":
        return cls(np.vstack([coefficients, np.ones(len(spreads))]), spreads.root)

    @property
    def size(self) -> int:
        return self.coefficients.shape[1]


class _Arrays(NamedTuple):
    """Of the groups in a block, which are the first axis; then rows, or effects."""

    design: Floats
    effects: Floats
    bend: Floats
    outcomes: Floats
    information: Floats
    pull: Floats


@dataclass(frozen=True)
class GroupBlock:
    """Groups with the same number of effects, and padded to the same number of rows."""

    groups: Ints
    arrays: _Arrays
    measure: RiskContrast | None

    @classmethod
    def all_of(cls, stand_ins: StandIns) -> list["GroupBlock"]:
        model = stand_ins.model
        assert model.groups is not None and model.effects is not None
        sizes = np.bincount(model.groups)
        starts = sizes.cumsum() - sizes
        used = (model.effects != 0) * np.arange(1, len(model.sds) + 1)
        dimensions = np.maximum.reduceat(used.max(axis=1, initial=0), starts)
        padded = np.ceil(1.26 ** np.ceil(np.log(sizes) / np.log(1.26))).astype(int)
        padded = np.where(sizes <= 4, sizes, padded)
        _, trials, precision, _ = np.add.reduceat(model.outcomes, starts, axis=1)
        exact = (trials > MAX_QUICK_TRIALS) | (precision > 0)
        design = np.column_stack([model.fixed, np.broadcast_to(model.offset, len(model.fixed))])
        bend = model.bend.design if model.bend else design[:, :0]
        found = []
        for dimension, length, is_exact in sorted(set(zip(dimensions, padded, exact, strict=True))):
            (groups,) = np.nonzero(
                (dimensions == dimension) & (padded == length) & (exact == is_exact)
            )
            places = np.arange(sizes[groups].max())
            real = places < sizes[groups, None]
            rows = starts[groups, None] + places * real
            arrays = (
                design[rows],
                model.effects[rows, :dimension],
                bend[rows],
                np.stack([each[rows] * real for each in model.outcomes[:3]], axis=1),
                stand_ins.information[groups, :dimension, :dimension],
                stand_ins.pull[groups, :dimension],
            )
            dtype: Any = np.float64 if is_exact else np.float32
            measure = model.bend.measure if model.bend else None
            found.append(cls(groups, _Arrays(*(x.astype(dtype) for x in arrays)), measure))
        return found

    def __getitem__(self, groups: slice | Bools) -> "GroupBlock":
        arrays = _Arrays(*(each[groups] for each in self.arrays))
        return GroupBlock(self.groups[groups], arrays, self.measure)

    def in_double_precision(self) -> "GroupBlock":
        arrays = _Arrays(*(each.astype(float) for each in self.arrays))
        return GroupBlock(self.groups, arrays, self.measure)

    @property
    def rows(self) -> int:
        return self.arrays.effects.shape[1]

    @property
    def dimension(self) -> int:
        return self.arrays.effects.shape[2]

    def log_integrals(
        self, rule: Cubature, draws: ParameterDraws, rng: np.random.Generator
    ) -> Floats:
        """(group, draw), without the rows' constants."""
        found = np.empty((len(self.groups), draws.size))
        for place, terms, _ in self._tiles(rule, draws, rng):
            found[place] = _log_total(terms)
        return found

    def log_likelihood(
        self, rule: Cubature, draws: ParameterDraws, rng: np.random.Generator
    ) -> Floats:
        """The sum of those over the groups."""
        found = np.zeros(draws.size)
        for (_, part), terms, _ in self._tiles(rule, draws, rng):
            found[part] += _log_total(terms).sum(axis=0, dtype=float)
        return found

    def draw_effects(
        self, rule: Cubature, draws: ParameterDraws, rng: np.random.Generator, out: Floats
    ) -> None:
        """Picks one node by its share of each integral. `out` is (effect, any group, draw)."""
        for (groups, part), terms, effects in self._tiles(rule, draws, rng):
            running = np.exp(terms - terms.max(axis=0))
            for k in range(1, rule.size):  # NumPy's cumsum is slow along the first axis
                running[k] += running[k - 1]
            cut = rng.random(running.shape[1:], np.float32) * running[-1]
            picked = np.count_nonzero(running[:-1] <= cut, axis=0)
            chosen = np.take_along_axis(effects, picked[None, None], axis=1)[:, 0]
            out[: self.dimension, self.groups[groups], part] = chosen

    def _tiles(
        self, rule: Cubature, draws: ParameterDraws, rng: np.random.Generator
    ) -> Iterator[tuple[tuple[slice, slice], Floats, Floats]]:
        """Log terms of the integrals (node, group, draw), and the effects at those nodes."""
        dtype, dimension = self.arrays.design.dtype, self.dimension
        width = min(draws.size, max(TILE // rule.size // min(len(self.groups), 8), 16))
        parts = blocks(len(self.groups), TILE // rule.size // width)
        tiles = [(groups, self[groups]) for groups in parts]
        for part in blocks(draws.size, width):
            coefficients = draws.coefficients[:, part].astype(dtype)
            root = draws.root[:dimension, :dimension, part].astype(dtype)
            for groups, tile in tiles:
                standard = StandardEffects(tile.arrays.information, root)
                centres = standard.whitened(_product(tile.arrays.pull, coefficients))
                shape = len(tile.groups), coefficients.shape[1]
                effects, log_weights = rule.nodes(rng, shape, dtype)
                for nodes, centre in zip(effects, centres, strict=True):
                    nodes += centre
                terms = log_weights + standard.log_volume - standard.place(effects) / 2
                tile._add_rows(terms, coefficients, effects)
                yield (groups, part), terms, effects

    def _add_rows(self, terms: Floats, coefficients: Floats, effects: Floats) -> None:
        """Adds the rows' log likelihood, with the groups first so that matmul can stack them."""
        arrays, terms = self.arrays, terms.swapaxes(0, 1)
        effects = effects.transpose(2, 1, 0, 3)
        for rows in blocks(self.rows, max(ROWS, 4 * TILE // terms.size)):
            x = arrays.effects[:, None, rows] @ effects
            x += _product(arrays.design[:, rows], coefficients).swapaxes(0, 1)[:, None]
            if self.measure:
                effect = _product(arrays.bend[:, rows], coefficients[:-1]).swapaxes(0, 1)
                x = self._bent(x, effect[:, None])
            total, trials, precision = arrays.outcomes[:, :, None, None, rows].swapaxes(0, 1)
            if x.dtype == np.float64:
                terms += (total @ x - trials @ softplus(x) - precision @ (x * x) / 2)[:, :, 0]
                continue
            np.minimum(x, MAX_QUICK_LOGIT, out=x)
            terms += (total @ x)[:, :, 0]
            np.exp(x, out=x)
            x += 1
            terms -= (trials @ np.log(x, out=x))[:, :, 0]

    def _bent(self, baseline: Floats, effect: Floats) -> Floats:
        assert self.measure
        if baseline.dtype == np.float32:
            np.clip(baseline, -MAX_QUICK_LOGIT, MAX_QUICK_LOGIT, out=baseline)
            np.clip(effect, -MAX_QUICK_LOGIT, MAX_QUICK_LOGIT, out=effect)
        return baseline + self.measure.half_log_odds_ratio(baseline, effect)


def _product(stacked: Floats, coefficients: Floats) -> Floats:
    """(group, row, coefficient) times (coefficient, draw) in one product, as (row, group, draw)."""
    groups, rows, size = stacked.shape
    flat = stacked.reshape(groups * rows, size) @ coefficients
    return flat.reshape(groups, rows, coefficients.shape[1]).swapaxes(0, 1)


def _log_total(terms: Floats) -> Floats:
    if len(terms) == 1:
        return terms[0]
    peak = terms.max(axis=0)
    terms -= peak
    return np.log(np.exp(terms, out=terms).sum(axis=0)) + peak
